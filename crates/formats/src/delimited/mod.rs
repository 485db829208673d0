//! Delimited text as people save it: any usual separator, decimal commas, empty rows, a title above the table.

mod dialect;
mod number;
mod rows;
mod table;
mod titles;

pub(crate) use dialect::Dialect;
pub use number::{DecimalMark, parse_number};
pub(crate) use number::{is_missing, is_number, is_whole_number, is_word, parse_list};
pub(crate) use rows::{Row, Rows, pieces, whole_lines};
pub(crate) use table::{FirstRow, SAMPLE_ROWS, Table, ambiguous_header};
pub(crate) use titles::{Columns, Titles, are_placeholders, count_start, is_id_name};
