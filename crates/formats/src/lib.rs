//! Readers and atomic writers for the files that nearopt takes and makes. An error names the file, the line
//! and the cause.
//!
//! ```
//! use formats::Content;
//!
//! let content = Content::from_bytes("notes.txt", b"fine\nnot \xff fine".to_vec())?;
//! let error = content.text().unwrap_err();
//! assert!(error.to_string().starts_with("notes.txt, line 2: "));
//! # Ok::<(), formats::Error>(())
//! ```

mod cell;
mod compression;
pub mod cover;
pub mod delimited;
pub mod documents;
mod encoding;
mod error;
pub mod extract;
pub mod graph;
mod guard;
mod input;
mod kinds;
pub mod matrix;
mod message;
mod names;
pub mod options;
mod output;
mod parquet_file;
mod parts;
mod scanner;
mod spelling;
pub mod submissions;
mod workbook;

pub use cell::{inert_cell, quoted_cell};
pub use encoding::Encoding;
pub use error::{Error, Result};
pub use guard::quiet_panic_hook;
pub use input::{Content, Source};
pub use lp_core::excerpt;
pub use message::{Message, Setting};
pub use output::{
    Output, discard_unfinished, is_standard_output, refuse_overwrite, require_name, write_file,
};
pub use spelling::composed;
