//! `dedup`: removes each document that is a near-duplicate of an earlier kept one.
//!
//! [`Job::of_texts`] takes documents that are in memory. [`execute`] streams files of any size.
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
mod overview;
mod report;
mod template;
pub mod vectors;

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use formats::documents::{self, Corpus, Destination, Entry, Scanned};
use formats::{Message, Output, message};
use lp_core::Control;
use lsh::dedup::Bits;

pub use job::Job;
pub use lists::{List, Lists};
pub use options::{Metric, Options};
use overview::Overview;
pub use report::{Comparison, Group, Indexed, Recall, Summary};

use crate::{Error, Host, Result, Seconds};

/// Two documents at or above the threshold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair<'a> {
    /// The id of the earlier one, which may be in an index of [`Options::against`].
    pub first: &'a str,
    /// The id of the later one.
    pub second: &'a str,
    /// The places of the two in the input, from 0. A document of the index has one past the input's.
    pub places: [u32; 2],
    /// Their exact Jaccard similarity, or cosine.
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
    /// The HTML page, if [`execute`] was asked for it.
    pub page: Option<String>,
    removed: Bits,
    overview: Overview,
}

/// Fails if one of the `outputs` would overwrite a file that the run reads.
pub fn refuse_overwrite(paths: &[PathBuf], options: &Options, outputs: &[Option<&Path>]) -> Result<()> {
    let inputs = [paths, &options.template, &options.against].concat();
    Ok(documents::refuse_overwrite(&inputs, outputs.iter().flatten().copied())?)
}

/// Reads files and folders, [solves](Job::solve) and writes the kept records to `output`. Also returns the time before
/// the writing.
pub fn execute(
    (paths, layout): (&[PathBuf], &documents::Options),
    options: &Options,
    output: Option<&Path>,
    has_page: bool,
    host: &mut impl Host,
    found: impl FnMut(Pair<'_>) -> Result<()> + Send,
) -> Result<(Answer, Seconds)> {
    options.check()?;
    if options.metric == Metric::Cosine {
        let (answer, seconds) = vectors::execute(paths, layout, options, output, host, found)?;
        return Ok((Answer { page: has_page.then(|| answer.page(|_| None)), ..answer }, seconds));
    }
    let layout = documents::Options { rank_field: options.rank_field(), ..layout.clone() };
    let mut corpus = Corpus::open(paths, &layout)?.with_temporary_folder(options.temporary_folder());
    if has_page {
        host.read(|| corpus.make_rereadable())?;
    }
    let (destination, control) = (destination(&mut corpus, output, host)?, host.control());
    let (job, scanned) = host.read(|| Job::read(&corpus, &layout.text_field, options, &control))?;
    let mut answer = host.without_partial_answer(|| job.solve(&control, found))?;
    let seconds = host.seconds();
    if has_page {
        let texts = host.without_partial_answer(|| {
            texts_at(&corpus, &answer.overview.sampled().collect(), options, &control)
        })?;
        answer.page = Some(answer.page(|place| texts.get(&place).map(String::as_str)));
    }
    options.on_threads(|| {
        write_kept(&corpus, destination, &scanned, &control, |entry| answer.keeps(entry as u32))
    })?;
    Ok((answer, seconds))
}

impl Answer {
    /// Whether the entry at this place in the input, from 0, stays.
    pub fn keeps(&self, entry: u32) -> bool {
        !self.removed.contains(entry)
    }

    /// The HTML page, given the text at each place in the input.
    pub fn page<'a>(&self, text: impl Fn(u32) -> Option<&'a str>) -> String {
        self.overview.page(&self.summary, text)
    }
}

/// Opens the output for the kept records, if one was asked for.
pub(crate) fn destination(
    corpus: &mut Corpus,
    output: Option<&Path>,
    host: &mut impl Host,
) -> Result<Option<Destination>> {
    // The host must know if standard output is taken. Any other path may be meant for a folder.
    let stdout = host.output(output.filter(|path| formats::is_standard_output(path)))?;
    let open = |path| corpus.destination(path, || stdout.map_or_else(|| Output::create(path), Ok));
    Ok(host.read(|| output.map(open)).transpose()?)
}

pub(crate) fn write_kept(
    corpus: &Corpus,
    destination: Option<Destination>,
    scanned: &Scanned,
    control: &Control,
    keeps: impl Fn(usize) -> bool + Sync,
) -> Result<()> {
    let Some(destination) = destination else { return Ok(()) };
    corpus.copy_kept(destination, scanned, control, keeps)?.then_some(()).ok_or(Error::Interrupted)
}

/// Reads the corpus again for the texts at these places.
fn texts_at(
    corpus: &Corpus,
    places: &HashSet<u32>,
    options: &Options,
    control: &Control,
) -> Result<HashMap<u32, String>> {
    let (mut texts, mut place) = (HashMap::default(), 0);
    let own =
        |entry: Entry<'_>, batch: &mut Vec<String>| batch.push(entry.map_or("", |record| record.text).into());
    corpus.scan(
        options.pace(),
        || own,
        |batch, _| {
            for text in batch.drain(..) {
                texts.extend(places.contains(&place).then_some((place, text)));
                place += 1;
            }
            if control.is_cancelled() { Err(Error::Interrupted) } else { Ok(()) }
        },
    )?;
    Ok(texts)
}

/// A value of [`Options::keep_by`]'s field. One that is missing is NaN, which comes last.
fn parse_rank(text: &str) -> Option<f64> {
    match text.trim() {
        "" | "NA" => Some(f64::NAN),
        text => text.parse().ok(),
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
