//! Delimited text as people save it: any usual separator, decimal commas, empty rows, a title above the table.
//!
//! ```
//! use formats::delimited::Dialect;
//!
//! let text = b"Prices in March\n\nitem;cost\n;\n\"nuts; salted\";1,5\n";
//! let dialect = Dialect::of(text);
//! let mut rows = dialect.rows("prices.csv", text, dialect.start..text.len());
//! assert_eq!(rows.read()?.unwrap().cell(1), b"cost");
//! let row = rows.read()?.unwrap();
//! assert_eq!((row.cell(0), row.line()), (&b"nuts; salted"[..], 5));
//! # Ok::<(), formats::Error>(())
//! ```

mod dialect;
mod number;
mod rows;
mod titles;

pub use dialect::Dialect;
pub use number::{DecimalMark, is_missing, is_number, parse_number};
pub(crate) use number::{is_whole_number, is_word};
pub use rows::{Row, Rows};
pub(crate) use rows::{pieces, whole_lines};
pub(crate) use titles::{Titles, are_placeholders, count_start};
