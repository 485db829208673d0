//! The commands of nearopt, one module each, from data with names to a report. Every front end calls these, so
//! that all give the same answer.
//!
//! A command's module has its options, `run`, and the [`Body`] of its report, whose `Display` is the summary for a
//! person. Where reading and writing are more than a call each, `execute` does the whole command for a [`Host`]. An
//! optimiser's module also has `verify`. Options are declared as [`formats::options`] describes.

mod amounts;
mod claims;
pub mod cover;
pub mod cut;
pub mod decontaminate;
pub mod dedup;
pub mod distributed;
mod error;
pub mod function;
mod host;
pub mod index;
mod invalid_records;
#[cfg(doctest)]
mod manual;
pub mod minhash;
pub mod pca;
pub mod phrase;
mod places;
pub mod plagiarism;
mod report;
mod saved;
pub mod select;
pub mod topics;
pub mod verify;

pub use claims::{Claims, Evidence, Open};
pub use error::{Error, Result};
pub use host::Host;
pub use report::{Body, FurtherInput, Report, SCHEMA, Seconds, Stopwatch};

/// More threads than any machine has cores; a typing mistake should not exhaust the process table.
pub const MAX_THREADS: i64 = 4096;
