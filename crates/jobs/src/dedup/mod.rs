//! `dedup`: removes each document that is a near-duplicate of an earlier kept one.
//!
//! [`Job::of_texts`] takes documents that are in memory. [`open`] and [`execute`] stream files of any size.
//!
//! ```
//! use jobs::dedup::{Job, Options};
//!
//! let texts = ["Fish and chips", "Fish and rice", "FISH  and chips"].map(Some);
//! let (control, mut removals) = (lp_core::Control::new(), Vec::new());
//! let answer = Job::of_texts(&texts, &Options::default(), &control)?.solve(&control, |pair| {
//!     removals.push(format!("{} for {}", pair.second, pair.first));
//!     Ok(())
//! })?;
//! assert_eq!((answer.summary.kept, &removals[..]), (2, &["2 for 0".to_owned()][..]));
//! # Ok::<(), jobs::Error>(())
//! ```

mod archive;
mod job;
mod lists;
mod options;
mod report;

use std::path::{Path, PathBuf};

use formats::documents::{self, Corpus, Destination};
use formats::{Message, Output, message};
use lp_core::{Control, Progress};
use lsh::dedup::Bits;

pub use job::Job;
pub use lists::Lists;
pub use options::Options;
pub use report::Summary;

use crate::{Error, Host, Result, Seconds};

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

/// The documents in files and folders. Fails if one of the `outputs` would overwrite an input.
pub fn open(
    paths: &[PathBuf],
    layout: &documents::Options,
    options: &Options,
    outputs: &[Option<&Path>],
) -> Result<Corpus> {
    let corpus = Corpus::open(paths, layout)?.with_temporary_folder(options.temporary_folder());
    formats::refuse_overwrite(
        corpus.files().chain(options.against.as_deref()),
        outputs.iter().flatten().copied(),
    )?;
    Ok(corpus)
}

/// Reads, [solves](Job::solve) and writes the kept records to `output`. Also returns the time before the writing.
pub fn execute(
    mut corpus: Corpus,
    options: &Options,
    output: Option<&Path>,
    host: &mut impl Host,
    found: impl FnMut(Pair<'_>) -> Result<()> + Send,
) -> Result<(Answer, Seconds)> {
    // The host must know if standard output is taken. Any other path may be meant for a folder.
    let stdout = host.output(output.filter(|path| path.as_os_str() == "-"))?;
    let open = |path| corpus.destination(path, || stdout.map_or_else(|| Output::create(path), Ok));
    let (destination, control) = (host.read(|| output.map(open)).transpose()?, host.control());
    let job = host.read(|| Job::read(&corpus, options, &control))?;
    let answer = host.without_partial_answer(|| job.solve(&control, found))?;
    let seconds = host.seconds();
    destination.map(|destination| answer.write(&corpus, destination, &control)).transpose()?;
    Ok((answer, seconds))
}

impl Answer {
    /// Whether the entry at this place in the input, from 0, stays.
    pub fn keeps(&self, entry: u32) -> bool {
        !self.removed.contains(entry)
    }

    /// Copies the kept records of the corpus that was read.
    fn write(&self, corpus: &Corpus, destination: Destination, control: &Control) -> Result<()> {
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
