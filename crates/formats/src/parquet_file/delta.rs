//! Pages of delta-coded strings. Their runs of lengths state their own counts, which the library allocates by.

use std::sync::Arc;

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;

use super::thrift::varint;

/// Fails if a run of lengths is longer than its page has values. This unpacks the column.
pub(super) fn check_counts(source: &Arc<impl ChunkReader>, column: &ColumnChunkMetaData) -> Result<()> {
    for page in SerializedPageReader::new(source.clone(), column, column.num_values() as usize, None)? {
        let page = page?;
        let runs = match page.encoding() {
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => continue,
        };
        let pass_runs = |values| (0..runs).try_fold(values, |rest, _| past_run(rest, page.num_values()));
        // A page of nulls may have no runs at all.
        if past_levels(&page, column).is_none_or(|values| !values.is_empty() && pass_runs(values).is_none()) {
            return Err(ParquetError::General("the lengths of a page's strings are damaged".into()));
        }
    }
    Ok(())
}

/// What follows a page's repetition and definition levels.
fn past_levels<'a>(page: &'a Page, column: &ColumnChunkMetaData) -> Option<&'a [u8]> {
    match *page {
        Page::DataPage { ref buf, num_values, rep_level_encoding, def_level_encoding, .. } => {
            let (kind, mut rest) = (column.column_descr(), &buf[..]);
            let levels =
                [(kind.max_rep_level(), rep_level_encoding), (kind.max_def_level(), def_level_encoding)];
            for (highest, encoding) in levels.into_iter().filter(|&(highest, _)| highest > 0) {
                let size = match encoding {
                    Encoding::RLE => 4 + u32::from_le_bytes(*rest.first_chunk()?) as usize,
                    _ => (num_values as usize * (highest.ilog2() as usize + 1)).div_ceil(8),
                };
                rest = rest.get(size..)?;
            }
            Some(rest)
        }
        Page::DataPageV2 { ref buf, rep_levels_byte_len, def_levels_byte_len, .. } => {
            buf.get(rep_levels_byte_len as usize + def_levels_byte_len as usize..)
        }
        Page::DictionaryPage { .. } => Some(&[]),
    }
}

/// What follows a run in the encoding `DELTA_BINARY_PACKED`, unless it is damaged or has over `max_count` numbers.
fn past_run(mut rest: &[u8], max_count: u32) -> Option<&[u8]> {
    let mut number = || varint(&mut rest).ok();
    let (block, parts, count, _first) = (number()?, number()?, number()?, number()?);
    let per_part = block.checked_div(parts).filter(|_| count <= max_count.into())?;
    let mut left = count.saturating_sub(1);
    while left > 0 {
        let _least_step = varint(&mut rest).ok()?;
        for &bits in rest.split_off(..usize::try_from(parts).ok()?)? {
            // Parts past the last number have a width, but no bytes.
            if left > 0 {
                rest =
                    rest.get(usize::try_from(per_part.checked_mul(bits.into())? / 8).ok()?..).unwrap_or(&[]);
                left = left.saturating_sub(per_part);
            }
        }
    }
    Some(rest)
}

#[cfg(test)]
mod tests {
    use arrow_array::{ArrayRef, RecordBatch, StringArray};
    use bytes::Bytes;
    use parquet::arrow::ArrowWriter;
    use parquet::file::properties::{WriterProperties, WriterVersion};

    use super::*;

    fn written(rows: usize, encoding: Encoding, version: WriterVersion) -> Vec<u8> {
        let texts = (0..rows).map(|row| (row % 5 != 0).then(|| "ab".repeat(row * row % 37)));
        let column: ArrayRef = Arc::new(StringArray::from_iter(texts));
        let batch = RecordBatch::try_from_iter([("text", column)]).unwrap();
        let properties = WriterProperties::builder().set_dictionary_enabled(false);
        let properties = properties.set_encoding(encoding).set_writer_version(version).build();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
        writer.write(&batch).unwrap();
        writer.into_inner().unwrap()
    }

    #[test]
    fn a_run_may_count_no_more_than_its_page() {
        // Blocks of 128 in four parts, and then a count of 80.
        const HEADER: [u8; 4] = [0x80, 1, 4, 80];
        let open = |file: Vec<u8>| super::super::open("texts", Bytes::from(file)).map(drop);
        for (encoding, runs) in [(Encoding::DELTA_LENGTH_BYTE_ARRAY, 1), (Encoding::DELTA_BYTE_ARRAY, 2)] {
            for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
                for rows in [1, 2, 3, 42, 100, 162, 50_000] {
                    open(written(rows, encoding, version)).unwrap();
                }
                let file = written(100, encoding, version);
                let headers = Vec::from_iter(memchr::memmem::find_iter(&file, &HEADER));
                assert_eq!(headers.len(), runs);
                for header in headers {
                    let mut damaged = file.clone();
                    damaged[header + 3..][..8]
                        .copy_from_slice(&[0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1]);
                    assert!(open(damaged).unwrap_err().to_string().contains("strings are damaged"));
                }
            }
        }
    }
}
