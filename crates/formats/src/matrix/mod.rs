//! Matrices whose rows are records: tables, arrays, sparse matrices and vectors, in a file or a folder of parts.
//!
//! ```
//! use formats::{Content, matrix};
//!
//! let content = Content::from_bytes("plants.csv", "name;height;width\nfern;1,5;2\nmoss;0,1;3\n")?;
//! let table = matrix::read(&content, &matrix::Options::default())?;
//! assert_eq!((table.matrix.rows(), table.matrix.columns()), (2, 2));
//! assert_eq!(table.row_names.unwrap(), ["fern", "moss"]);
//! # Ok::<(), formats::Error>(())
//! ```

mod blocks;
mod cells;
mod columns;
mod csv;
mod json;
mod lines;
pub(crate) mod market;
mod npy;
mod npz;
mod parquet;
mod parts;
mod reshape;
mod side;
mod tenx;
#[cfg(test)]
mod tests;
mod vecs;

use std::io::{self, Read, Write};
use std::path::Path;

use arrow_array::RecordBatch;
use lp_core::Matrix;
use serde::{Deserialize, Serialize};

pub use self::blocks::Blocks;
pub use self::columns::{Choice, Kind};
pub use self::csv::write_csv;
pub use self::side::read_side_column;
use crate::delimited::DecimalMark;
use crate::options::{HeaderSwitches, choice};
use crate::{Content, Error, Message, Result, Source, message, parquet_file, workbook};

/// The layout of a matrix file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// Delimited text, with or without a header and row names.
    Csv,
    /// A NumPy array.
    Npy,
    /// A SciPy sparse matrix, or an archive of one NumPy array.
    Npz,
    /// MatrixMarket.
    Mtx,
    /// Apache Parquet.
    Parquet,
    /// A sheet of an Excel workbook.
    Xlsx,
    /// Records in a JSON array, or one a line.
    Json,
    /// Sparse rows, as libsvm and SVMlight have them.
    Libsvm,
    /// A word and its vector on each line, as word2vec, fastText and GloVe write text.
    Word2vec,
    /// Vectors of 32-bit floats, each after its length.
    Fvecs,
    /// The same, of 32-bit integers.
    Ivecs,
    /// The same, of bytes.
    Bvecs,
}

/// What to do with a value that is missing or not finite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Missing {
    /// Leave out its row.
    Drop,
    /// Fill in the mean of its column.
    Mean,
}

impl Missing {
    fn advice() -> Message {
        message!("give <missing=drop> or <missing=mean>")
    }
}

impl Format {
    /// The format of a file that starts with `head`.
    pub fn of(head: &[u8]) -> Self {
        /// Enough for a few lines of long vectors.
        const TEXT_BYTES: usize = 1 << 17;
        let text = encoding_rs::UTF_8.decode(&head[..head.len().min(TEXT_BYTES)]).0;
        match () {
            () if head.starts_with(npy::MAGIC) => Self::Npy,
            () if workbook::is_workbook(head) => Self::Xlsx,
            () if head.starts_with(npz::MAGIC) => Self::Npz,
            () if head.starts_with(parquet_file::MAGIC) => Self::Parquet,
            () if market::has_banner(&text) => Self::Mtx,
            () if json::has_start(&text) => Self::Json,
            () if lines::is_libsvm(&text) => Self::Libsvm,
            () if lines::is_word2vec(&text) => Self::Word2vec,
            () => vecs::format_of(head).unwrap_or(Self::Csv),
        }
    }
}

/// How to read a matrix. A report records this, so that `verify` reads the same matrix.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[group(skip)]
#[command(next_help_heading = "Reading the matrix", no_header = "The first line of the CSV is a record")]
pub struct Options {
    /// The input's format [default: told from the content]
    #[arg(long, value_parser = choice::<Format>())]
    pub format: Option<Format>,
    /// The first line of the CSV names the columns, even if the names are numbers
    #[arg(long)]
    pub header: Option<bool>,
    /// The decimal mark of the CSV [default: told from the content]
    #[arg(long, value_parser = choice::<DecimalMark>(), value_name = "MARK")]
    pub decimal: Option<DecimalMark>,
    /// Use only these columns: names, numbers from 1 or ranges such as 3-7, separated by commas
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    pub columns: Vec<String>,
    /// Leave out these columns
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    pub exclude: Vec<String>,
    /// Leave out rows with a missing value, or fill in the column's mean [default: refuse them]
    #[arg(long, value_parser = choice::<Missing>(), value_name = "HOW")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Missing>,
    /// The records are the file's columns
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub transpose: bool,
    /// The sheet of a workbook that has several
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// Columns to leave out of the matrix and return in [`Table::side_columns`], such as costs or groups.
    #[arg(skip)]
    pub side_columns: Vec<String>,
    /// Whether the columns of labels that are set aside follow those, under [`Table::label_names`].
    #[arg(skip)]
    #[serde(skip)]
    pub keep_labels: bool,
}

/// A matrix of finite numbers, with the names that came with it.
#[derive(Clone, Debug, PartialEq)]
pub struct Table<'a> {
    /// The numbers. They are borrowed from the file where its layout allows.
    pub matrix: Matrix<'a>,
    /// A name for each row, if the input has them.
    pub row_names: Option<Vec<String>>,
    /// A name for each column, if the input has them.
    pub column_names: Option<Vec<String>>,
    /// The cells of each column in [`Options::side_columns`], as text.
    pub side_columns: Vec<Vec<String>>,
    /// The names of the last of those, which [`Options::keep_labels`] added.
    pub label_names: Vec<String>,
    /// The input's rows, from 0 and in order, that [`Missing::Drop`] left out.
    pub dropped: Vec<usize>,
    /// The layout that was read, if this came from a file.
    pub format: Option<Format>,
    /// What the reader set aside or assumed, for the user to see.
    pub notices: Vec<Message>,
}

impl<'a> From<Matrix<'a>> for Table<'a> {
    fn from(matrix: Matrix<'a>) -> Self {
        Self {
            matrix,
            row_names: None,
            column_names: None,
            side_columns: Vec::new(),
            label_names: Vec::new(),
            dropped: Vec::new(),
            format: None,
            notices: Vec::new(),
        }
    }
}

/// Reads a whole matrix, which has at least one row and one column, from a file or a folder of parts.
pub fn read<'a>(content: &'a Content, options: &Options) -> Result<Table<'a>> {
    parts::read(content, options)?.finished(content.name(), options, 0)
}

/// Reads Arrow batches of one schema as those of a Parquet file. `name` is what errors call them.
pub fn from_batches(name: &str, batches: Vec<RecordBatch>, options: &Options) -> Result<Table<'static>> {
    parquet::Reader::new(name, parquet::Batches::of(batches), options)?
        .read(usize::MAX)?
        .finished(name, options, 0)
}

/// Fails if [`write_rows`] cannot copy the records of this input, so that no work is done in vain.
pub fn require_copyable(source: &Source, options: &Options) -> Result<()> {
    let mut head = Vec::new();
    let first = source.files()?.map_or(Some(source.clone()), |files| files.into_iter().next());
    let Some(first) = first.filter(|first| first.path().is_some_and(|path| path.is_file())) else {
        return Ok(());
    };
    refuse_partitions(&source.to_string(), &first.to_string())?;
    first.stream()?.take(1 << 17).read_to_end(&mut head).map_err(|error| source.error(error))?;
    copyable_format(&head, options).map(drop).map_err(|cause| source.error(cause))
}

/// Fails if a part lies in a folder such as `year=2020`, since a copy of its rows would lack that column.
fn refuse_partitions(folder: &str, part: &str) -> Result<()> {
    let between = Path::new(part).strip_prefix(folder).ok().and_then(Path::parent);
    let Some((name, _)) = between.into_iter().flatten().find_map(|name| name.to_str()?.split_once('='))
    else {
        return Ok(());
    };
    let cause = message!(
        "a copy of its rows would lose {}, which is in the names of folders; save it as one file",
        name
    );
    Err(Error::new(folder, cause))
}

fn copyable_format(head: &[u8], options: &Options) -> std::result::Result<Format, Message> {
    match options.format_of(head) {
        _ if options.transpose => {
            Err(message!("with <transpose=true> the records cannot be copied; <json> lists the picks"))
        }
        Format::Xlsx => {
            Err(message!("a workbook's rows cannot be copied; save the sheet as CSV, or use <json>"))
        }
        format => Ok(format),
    }
}

/// Writes these rows of the matrix, in this order, in the input's format and with all its columns.
pub fn write_rows(
    content: &Content,
    options: &Options,
    rows: &[usize],
    out: &mut (dyn Write + Send),
) -> io::Result<()> {
    let files = parts::files_of(content)?;
    files.iter().try_for_each(|file| refuse_partitions(content.name(), file.name()))?;
    let format = copyable_format(files[0].bytes(), options).map_err(|cause| content.error(cause))?;
    let dropped =
        if options.missing == Some(Missing::Drop) { read(content, options)?.dropped } else { Vec::new() };
    let kept_before: Vec<usize> = dropped.iter().enumerate().map(|(earlier, row)| row - earlier).collect();
    let rows: Vec<usize> =
        rows.iter().map(|&row| row + kept_before.partition_point(|&kept| kept <= row)).collect();
    let (only, file, bytes) = (files[0], files[0].name(), files[0].bytes());
    match format {
        _ if files.iter().any(|file| content.files().is_some() && tenx::is_gene_list(file.name())) => {
            Err(content
                .error(message!("a 10x folder's cells cannot be copied; <json> lists the picks"))
                .into())
        }
        Format::Csv | Format::Xlsx => csv::write_rows(&files, options, &rows, out),
        Format::Parquet => parquet::write_rows(&files, &rows, out),
        Format::Json => json::write_rows(&files, &rows, out),
        Format::Libsvm => lines::write_libsvm(&files, &rows, out),
        _ if files.len() > 1 => Err(content
            .error(message!("rows cannot be copied from parts in this format; <json> lists the picks"))
            .into()),
        Format::Npy => npy::write_rows(file, bytes, &rows, out),
        Format::Npz => npz::write(&npz::read(only)?.select_rows(&rows), out),
        Format::Mtx => market::write(&market::read(file, &only.text()?)?.select_rows(&rows), out),
        Format::Word2vec => lines::write_word2vec(&only.text()?, &rows, out),
        Format::Fvecs | Format::Ivecs | Format::Bvecs => vecs::write_rows(bytes, format, &rows, out),
    }
}

impl Options {
    fn format_of(&self, head: &[u8]) -> Format {
        self.format.unwrap_or_else(|| Format::of(head))
    }
}

impl Table<'_> {
    /// The same table, no longer borrowed from its file.
    pub fn into_owned(self) -> Table<'static> {
        let Self { matrix, row_names, column_names, side_columns, label_names, dropped, format, notices } =
            self;
        let matrix = matrix.into_owned();
        Table { matrix, row_names, column_names, side_columns, label_names, dropped, format, notices }
    }
}

/// Refuses a sparse matrix that claims far more rows or columns than its entries could use.
fn check_sparse_shape(rows: usize, columns: usize, entries: usize) -> std::result::Result<(), String> {
    /// Empty records beyond eight for each entry. Every command works on each record, so they are not free.
    const SPARE_ROWS: usize = 1 << 20;
    /// Room for the widest hashed feature spaces in use.
    const SPARE_COLUMNS: usize = 1 << 24;
    for (count, spare, side) in [(rows, SPARE_ROWS, "rows"), (columns, SPARE_COLUMNS, "columns")] {
        let limit = entries.saturating_mul(8).saturating_add(spare).min(u32::MAX as usize);
        if count > limit {
            return Err(format!(
                "{rows} × {columns} is too large: with {entries} entries, it can have {limit} {side} at most"
            ));
        }
    }
    Ok(())
}
