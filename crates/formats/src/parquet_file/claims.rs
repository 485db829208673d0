//! Checks the sizes and nesting that a Parquet file declares, before the library recurses or allocates by them.
//! The numbers of the fields are those of `parquet.thrift`.

use std::io::{self, Read};
use std::sync::Arc;

use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::reader::ChunkReader;

use super::{MAGIC, delta, thrift};
use crate::input::{ALWAYS_ALLOWED_BYTES, MAX_STREAMED_EXPANSION};

/// A list inside a list takes four levels.
const MAX_SCHEMA_DEPTH: usize = 64;
/// Any file may hold this many values; a larger one, [`VALUES_PER_BYTE`].
const ALWAYS_ALLOWED_VALUES: u64 = 1 << 26;
/// A table that is zero but for one cell in a thousand comes near this.
const VALUES_PER_BYTE: u64 = 200;

/// Fails if the columns are nested too deeply.
pub(super) fn check_nesting(source: &impl ChunkReader) -> io::Result<()> {
    const TAIL: u64 = 8;
    let cut_short = || io::Error::other("it has no footer; is it cut short?");
    let end = source.len().checked_sub(TAIL).ok_or_else(cut_short)?;
    let tail = source.get_bytes(end, TAIL as usize)?;
    // The library has better words for an encrypted footer.
    let Some((&length, _)) = tail.split_first_chunk().filter(|(_, magic)| *magic == MAGIC) else {
        return Ok(());
    };
    let length = u64::from(u32::from_le_bytes(length));
    let footer = source.get_read(end.checked_sub(length).ok_or_else(cut_short)?)?.take(length);

    // The schema is a tree in preorder. This has the children still to come of each open group.
    let (mut open, mut deepest) = (Vec::<i64>::new(), 0);
    thrift::walk(footer, |field, value| match field {
        // A node's name, and then the number of its children.
        [2, 4] => {
            while open.pop_if(|children| *children == 0).is_some() {}
            open.last_mut().into_iter().for_each(|children| *children -= 1);
        }
        [2, 5] if value > 0 => {
            open.push(value);
            deepest = deepest.max(open.len());
        }
        _ => {}
    })?;
    require(deepest <= MAX_SCHEMA_DEPTH, || {
        format!("its columns are nested more than {MAX_SCHEMA_DEPTH} deep")
    })
}

/// Fails if the footer claims rows that the pages lack, or the pages claim to expand implausibly.
pub(super) fn check_sizes(source: &Arc<impl ChunkReader>, footer: &ParquetMetaData) -> io::Result<()> {
    let (size, claimed) = (source.len(), footer.file_metadata().num_rows());
    let misfit = || format!("its footer announces {claimed} rows, and its pages have another number");
    let rows = footer.row_groups().iter().map(|group| i128::from(group.num_rows())).sum::<i128>();
    require(rows == claimed.into(), misfit)?;

    let most_values = ALWAYS_ALLOWED_VALUES.max(size.saturating_mul(VALUES_PER_BYTE));
    let most_bytes = ALWAYS_ALLOWED_BYTES.max(size.saturating_mul(MAX_STREAMED_EXPANSION));
    let mut total = Sizes::default();
    for group in footer.row_groups() {
        for column in group.columns() {
            let before = total.values;
            let has_delta_strings = total.add_pages(&**source, column)?;
            require(total.stored <= size, || "its columns take more room than the file has".into())?;
            require(total.values.saturating_add(total.words) <= most_values, || {
                format!(
                    "it holds over {VALUES_PER_BYTE} values for each of its bytes; if that is intended, save it as npz or CSV"
                )
            })?;
            require(total.unpacked <= most_bytes, || {
                format!(
                    "it expands more than {MAX_STREAMED_EXPANSION} times; if that is intended, save it uncompressed"
                )
            })?;
            // A row has one value in a plain column, and at least one in a column of lists.
            let (values, rows) = (total.values - before, group.num_rows() as u64);
            require(values == rows || (values > rows && column.column_descr().max_rep_level() > 0), misfit)?;
            if has_delta_strings {
                delta::check_counts(source, column)?;
            }
        }
    }
    Ok(())
}

#[derive(Default)]
struct Sizes {
    stored: u64,
    unpacked: u64,
    values: u64,
    /// The entries of dictionaries.
    words: u64,
}

impl Sizes {
    /// Says whether any of the pages holds delta-coded strings.
    fn add_pages(&mut self, source: &impl ChunkReader, column: &ColumnChunkMetaData) -> io::Result<bool> {
        let mut has_delta_strings = false;
        let (mut place, length) = column.byte_range();
        let end = place.saturating_add(length);
        while place < end {
            let mut stored = 0;
            let header = thrift::walk(source.get_read(place)?.take(end - place), |field, value| {
                let sum = match field {
                    [2] => &mut self.unpacked,
                    [3] => &mut stored,
                    [5 | 8, 1] => &mut self.values,
                    [7, 1] => &mut self.words,
                    // The encodings `DELTA_LENGTH_BYTE_ARRAY` and `DELTA_BYTE_ARRAY`.
                    [5, 2] | [8, 4] => return has_delta_strings |= matches!(value as i32, 6 | 7),
                    _ => return,
                };
                *sum = sum.saturating_add(value as u64);
            })?;
            place = place.saturating_add(header).saturating_add(stored);
        }
        self.stored = self.stored.saturating_add(length);
        Ok(has_delta_strings)
    }
}

fn require(holds: bool, cause: impl FnOnce() -> String) -> io::Result<()> {
    if holds { Ok(()) } else { Err(io::Error::other(cause())) }
}
