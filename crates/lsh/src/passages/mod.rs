//! Passages that documents share with sources or with each other, verbatim or lightly reworded.
//!
//! ```
//! use lsh::Control;
//! use lsh::passages::{Archive, Options, Sources, check};
//!
//! let source = "The keeper trimmed the wick at dusk, wound the clockwork that turned the lens, and wrote the \
//!     state of the sea in a ledger that nobody read.";
//! let essay = format!("Lighthouses were lonely places. {} Then came electricity.", source.to_uppercase());
//!
//! let archive = Archive::of(&["Something else entirely.", source])?;
//! let sources = Sources::Archive { archive: &archive, are_namesakes: &|_, _| false };
//! let findings = check(&[&essay], &sources, &Options::default(), &Control::new())?;
//!
//! let found = &findings.matches[0];
//! assert_eq!(found.source, 1);
//! assert!(essay[found.passages[0].document.bytes.clone()].starts_with("THE KEEPER TRIMMED"));
//! # Ok::<(), lsh::passages::Error>(())
//! ```
//!
//! An [`Archive`] holds the sources and their winnowed fingerprints. For each document, fingerprints that it
//! shares with a source at nearby places are *seeds*. A small window around each seed is aligned, and a source
//! in which that finds a passage is aligned in full: verbatim *runs* of three words or more are joined into
//! *chains*. [`angle`] is the classical alternative, which compares whole documents.

pub mod angle;
mod archive;
mod chain;
mod check;
mod common;
mod counts;
mod crowds;
mod findings;
mod groups;
mod joining;
mod look_alikes;
mod marks;
mod options;
mod pair;
mod postings;
mod prose;
mod runs;
mod screen;
mod seeds;
mod template;
#[cfg(test)]
mod tests;
mod winnow;

pub use archive::{Archive, LARGEST_ARCHIVE};
pub use check::check;
pub use findings::{Checked, Findings, Group, Match, Member, Passage, Place};
pub use marks::Mark;
pub use options::{LONG_PASSAGE, Options, SHORTEST_PASSAGE};
pub use winnow::{GRAM, SURE_RUN, WINDOW};

/// What documents are compared with.
#[derive(Clone, Copy)]
pub enum Sources<'a> {
    /// The texts of an archive.
    Archive {
        /// The sources.
        archive: &'a Archive<'a>,
        /// Whether a document and a source, given by number, bear one name. Such a source is the document's
        /// own entry, and no match, if it also holds most of the document.
        are_namesakes: &'a (dyn Fn(usize, usize) -> bool + Sync),
    },
    /// Each other: each pair once, with the earlier document as the source.
    EachOther,
}

/// The result of indexing or checking.
pub type Result<T> = std::result::Result<T, Error>;

/// Why texts could not be indexed or checked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A saved archive cannot be read.
    #[error(transparent)]
    Store(#[from] crate::store::Error),
    /// A text is longer than [`text::LONGEST_TEXT`].
    #[error("a document has more than {} MiB of text", text::LONGEST_TEXT >> 20)]
    LongText,
    /// The archive would pass [`LARGEST_ARCHIVE`].
    #[error("an archive holds at most {} GiB of text; split it", LARGEST_ARCHIVE >> 30)]
    LargeArchive,
    /// An option is out of its range.
    #[error("{0}")]
    Options(String),
    /// The run was cancelled. Part of a check would pass for a clean result, so there is none.
    #[error("interrupted")]
    Interrupted,
}

fn refuse_long_texts(texts: &[&str]) -> Result<()> {
    if texts.iter().any(|text| text.len() > text::LONGEST_TEXT) { Err(Error::LongText) } else { Ok(()) }
}
