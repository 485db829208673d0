//! Matrices whose rows are records: CSV, npy, SciPy's npz, MatrixMarket and Parquet.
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
mod columns;
mod csv;
pub(crate) mod market;
mod npy;
mod npz;
mod parquet;
mod side;
#[cfg(test)]
mod tests;

use std::io::{self, Write};

use arrow_array::RecordBatch;
use lp_core::Matrix;
use serde::{Deserialize, Serialize};

pub use self::blocks::Blocks;
pub use self::csv::write_csv;
pub use self::side::read_side_column;
use crate::delimited::DecimalMark;
use crate::options::{HeaderSwitches, choice};
use crate::{Content, Error, Message, Result, parquet_file};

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
}

impl Format {
    /// The format of a file that starts with `head`.
    pub fn of(head: &[u8]) -> Self {
        if head.starts_with(npy::MAGIC) {
            Self::Npy
        } else if head.starts_with(npz::MAGIC) {
            Self::Npz
        } else if head.starts_with(parquet_file::MAGIC) {
            Self::Parquet
        } else if market::has_banner(&encoding_rs::UTF_8.decode(&head[..head.len().min(256)]).0) {
            Self::Mtx
        } else {
            Self::Csv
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
    /// Columns to leave out of the matrix and return in [`Table::side_columns`], such as costs or groups.
    #[arg(skip)]
    pub side_columns: Vec<String>,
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
            format: None,
            notices: Vec::new(),
        }
    }
}

/// Reads a whole matrix, which has at least one row and one column.
pub fn read<'a>(content: &'a Content, options: &Options) -> Result<Table<'a>> {
    let (file, format) = (content.name(), options.format_of(content.bytes()));
    let table = match format {
        Format::Csv => csv::read(file, content.text()?.as_bytes(), options)?,
        Format::Npy => columns::choose_unnamed(file, npy::read(file, content.bytes())?, options)?,
        Format::Npz => columns::choose_unnamed(file, npz::read(content)?, options)?,
        Format::Mtx => columns::choose_unnamed(file, market::read(file, &content.text()?)?, options)?,
        Format::Parquet => parquet::read(content, options)?,
    };
    table.checked(file, format, 0)
}

/// Reads Arrow batches of one schema as those of a Parquet file. `name` is what errors call them.
pub fn from_batches(name: &str, batches: Vec<RecordBatch>, options: &Options) -> Result<Table<'static>> {
    let filled = batches.into_iter().filter(|batch| batch.num_rows() > 0).map(Ok);
    let table = parquet::Reader::new(name, Box::new(filled), options)?.read(usize::MAX)?;
    Ok(Table { format: None, ..table.checked(name, Format::Parquet, 0)? })
}

/// Writes these rows of the input, in this order, in its format and with all its columns.
pub fn write_rows(
    content: &Content,
    options: &Options,
    rows: &[usize],
    out: &mut (dyn Write + Send),
) -> io::Result<()> {
    let (file, bytes) = (content.name(), content.bytes());
    match options.format_of(bytes) {
        Format::Csv => csv::write_rows(file, content.text()?.as_bytes(), options, rows, out),
        Format::Npy => npy::write_rows(file, bytes, rows, out),
        Format::Npz => npz::write(&npz::read(content)?.select_rows(rows), out),
        Format::Mtx => market::write(&market::read(file, &content.text()?)?.select_rows(rows), out),
        Format::Parquet => parquet::write_rows(content, rows, out),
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
        let Self { matrix, row_names, column_names, side_columns, format, notices } = self;
        Table { matrix: matrix.into_owned(), row_names, column_names, side_columns, format, notices }
    }

    /// Refuses an empty table or a cell that is not finite. `rows_before` the table were read earlier.
    fn checked(mut self, file: &str, format: Format, rows_before: usize) -> Result<Self> {
        if self.matrix.rows() == 0 || self.matrix.columns() == 0 {
            return Err(Error::new(file, "it holds no numbers"));
        }
        if let Some((row, column)) = self.matrix.find_non_finite() {
            let (row, column) =
                (rows_before + row + 1, columns::describe(self.column_names.as_deref(), column));
            return Err(Error::new(file, format!("row {row}, {column}: the value is missing or not finite")));
        }
        self.side_columns.iter_mut().for_each(|cells| side::unify(cells, &mut self.notices));
        Ok(Self { format: Some(format), ..self })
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
