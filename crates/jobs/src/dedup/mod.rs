//! `dedup`: removes each document that is a near-duplicate of an earlier kept one.
//!
//! [`run`] takes documents that are in memory. For files of any size, [`Job::read`] streams them, [`Job::solve`]
//! decides, and [`Answer::write`] copies the kept ones.
//!
//! ```
//! use jobs::dedup::{Options, run};
//!
//! let documents = [("a", "Fish and chips"), ("b", "Fish and rice"), ("c", "FISH  and chips")];
//! let mut removals = Vec::new();
//! let answer = run(&documents, &Options::default(), &Default::default(), |pair| {
//!     removals.push(format!("{} for {}", pair.second, pair.first));
//!     Ok(())
//! })?;
//! assert_eq!((answer.summary.kept, &removals[..]), (2, &["c for a".to_owned()][..]));
//! # Ok::<(), jobs::Error>(())
//! ```

mod archive;
mod job;
mod lists;
mod options;
mod report;

use formats::documents::{Corpus, Destination};
use formats::{Message, message};
use lp_core::{Control, Progress};
use lsh::dedup::Bits;

pub use job::Job;
pub use lists::Lists;
pub use options::{DEFAULT_MEMORY, Options};
pub use report::Summary;

use crate::{Error, Result};

/// Two documents at or above the threshold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair<'a> {
    /// The id of the earlier one, which may be in the index of [`Options::against`].
    pub first: &'a str,
    /// The id of the later one.
    pub second: &'a str,
    /// The places of the two in the input, from 0. A document of the index has one past the input's.
    pub places: [u32; 2],
    /// Their exact Jaccard similarity.
    pub similarity: f64,
    /// Whether `second` is removed for `first`.
    pub removes: bool,
}

/// Which documents stay.
pub struct Answer {
    /// The body of the report.
    pub summary: Summary,
    /// What was passed over, or may surprise.
    pub notices: Vec<Message>,
    removed: Bits,
    write_buffer: usize,
}

/// Deduplicates ids with texts. `found` gets each removal or, with [`Options::all_pairs`], each pair.
pub fn run(
    documents: &[(&str, &str)],
    options: &Options,
    control: &Control,
    found: impl FnMut(Pair<'_>) -> Result<()> + Send,
) -> Result<Answer> {
    Job::of_documents(documents, options, control)?.solve(control, found)
}

impl Answer {
    /// Whether the entry at this place in the input, from 0, stays.
    pub fn keeps(&self, entry: u32) -> bool {
        !self.removed.contains(entry)
    }

    /// Copies the kept records of the corpus that was read.
    pub fn write(&self, corpus: &Corpus, destination: Destination, control: &Control) -> Result<()> {
        const REPORT_EVERY: u32 = 1 << 10;
        let (mut entry, entries) = (0, self.summary.documents + self.summary.invalid);
        corpus.copy_kept(destination, self.write_buffer, || {
            if entry % REPORT_EVERY == 0 {
                control.report(Progress::stage("writing").steps(entry as usize, entries));
            }
            entry += 1;
            if control.is_cancelled() { Err(Error::Interrupted) } else { Ok(self.keeps(entry - 1)) }
        })
    }
}

impl From<lsh::dedup::Error> for Error {
    fn from(error: lsh::dedup::Error) -> Self {
        match error {
            lsh::dedup::Error::Interrupted => Self::Interrupted,
            lsh::dedup::Error::Space(_) => {
                Self::invalid(message!("{}; name another folder with <temp_dir>", error))
            }
            _ => Self::invalid(error),
        }
    }
}
