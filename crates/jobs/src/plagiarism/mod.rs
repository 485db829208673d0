//! `plagiarism`: the passages that submissions share with sources or with each other.
//!
//! ```
//! use formats::documents::Document;
//! use jobs::plagiarism::{Input, Options, run};
//!
//! let shared = "the ferry leaves at six in summer and at eight in winter unless the wind is in the north, \
//!     when it does not leave at all";
//! let document = |id: &str, start: &str| Document { id: id.into(), text: format!("{start} {shared}.") };
//! let input = Input::new(vec![document("first", "They say"), document("second", "In short,")]);
//!
//! let overlap = run(&input, &Options::default(), &lp_core::Control::new())?.report()?;
//! assert_eq!((&*overlap.matches[0].document, &*overlap.matches[0].source), ("second", "first"));
//! assert_eq!(overlap.matches[0].passages[0].start, "In short, ".len());
//! # Ok::<(), jobs::Error>(())
//! ```

mod characters;
mod input;
mod page;
mod report;
mod summary;

use formats::options::{choice, default};
use std::path::Path;

use foldhash::HashMap;
use formats::{Message, message};
use lp_core::Control;
use lsh::passages::{self, Archive, Findings, angle};
use serde::{Deserialize, Serialize};

pub use input::{Input, NotChecked, Role, Sources, TextList};
pub use lsh::passages::Mark;
pub use report::{Checked, Group, Guarantee, Match, Member, Overlap, Passage};

use crate::{Error, Host, Report, Result};

/// How documents are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Passages, verbatim or lightly reworded.
    #[default]
    Passages,
    /// The angle between the word counts of whole documents.
    Angle,
}

/// What counts as overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, clap::Args)]
#[serde(default)]
#[group(skip)]
pub struct Options {
    /// Find passages, or compare the word counts of whole documents
    #[arg(long, value_parser = choice::<Method>(), default_value = default::<Method>())]
    pub method: Method,
    /// The fewest matched words in a passage [default: 20]
    #[arg(long, value_name = "N", help_heading = "Method passages")]
    pub min_words: Option<usize>,
    /// A short phrase in this many sources does not count; a long passage in this many submissions makes a
    /// group [default: 5]
    #[arg(long, value_name = "N", help_heading = "Method passages")]
    pub many: Option<usize>,
    /// List the pairs within this angle [default: 1]
    #[arg(long, value_name = "DEGREES", help_heading = "Method angle")]
    pub near: Option<f64>,
    /// Ignore the pairs beyond this angle [default: 10]
    #[arg(long, value_name = "DEGREES", help_heading = "Method angle")]
    pub far: Option<f64>,
    /// The accepted chance that a near pair is missed [default: 0.0001]
    #[arg(long, value_name = "CHANCE", help_heading = "Method angle")]
    pub miss: Option<f64>,
    /// The seed of all random choices.
    #[arg(from_global)]
    pub seed: u64,
}

impl Options {
    /// Refuses an option that the method would ignore, so that no input is read in vain.
    pub fn check(&self) -> Result<()> {
        match self.method {
            Method::Passages if self.near.or(self.far).or(self.miss).is_some() => {
                Err(Error::invalid(message!("<near>, <far> and <miss> need <method=angle>")))
            }
            Method::Angle if self.min_words.or(self.many).is_some() => {
                Err(Error::invalid(message!("<min_words> and <many> need <method=passages>")))
            }
            _ => Ok(()),
        }
    }
}

/// A finished check, from which the [report](Self::report) and the [page](Self::page) are made.
pub struct Outcome<'a> {
    input: &'a Input,
    archive: Option<Archive<'a>>,
    guarantee: Guarantee,
    findings: Findings,
    /// The names of the sources that the findings mention.
    source_names: HashMap<usize, String>,
}

/// Compares, and writes the page to `html`.
pub fn execute(
    input: &Input,
    options: &Options,
    html: Option<&Path>,
    host: &mut impl Host,
) -> Result<Report<Overlap>> {
    // Opened after reading, so that its temporary file is never met in a folder of submissions.
    let html = host.output(html)?;
    let outcome = host.without_partial_answer(|| run(input, options, &host.control()))?;
    let report = host.report(outcome.report()?, outcome.notices());
    if let Some(html) = html {
        let page = outcome.page()?;
        html.fill(|out| page.write(out))?;
    }
    Ok(report)
}

/// Compares the submissions with the sources, or with each other.
pub fn run<'a>(input: &'a Input, options: &Options, control: &Control) -> Result<Outcome<'a>> {
    options.check()?;
    input.validate()?;
    let archive = input.sources.archive()?;
    let are_namesakes = |document: usize, source: usize| {
        input
            .source_name(source)
            .is_ok_and(|name| input::are_one_name(&input.submissions[document].id, &name))
    };
    let sources = match &archive {
        Some(archive) => passages::Sources::Archive { archive, are_namesakes: &are_namesakes },
        None => passages::Sources::EachOther,
    };
    let (findings, guarantee) =
        find(input, &sources, options, control).map_err(|error| input.sources.error(error))?;

    let mut source_names = HashMap::default();
    let own_entries = findings.documents.iter().filter_map(|checked| checked.own_entry);
    for source in findings.matches.iter().map(|found| found.source).chain(own_entries) {
        source_names.insert(source, input.source_name(source)?);
    }
    Ok(Outcome { input, archive, guarantee, findings, source_names })
}

fn find(
    input: &Input,
    sources: &passages::Sources,
    options: &Options,
    control: &Control,
) -> passages::Result<(Findings, Guarantee)> {
    let &Options { method, min_words, many, near, far, miss, seed } = options;
    let (texts, templates) = (input::texts(&input.submissions), &input::texts(&input.templates));
    if method == Method::Passages {
        let usual = passages::Options::default();
        let (min_words, many) = (min_words.unwrap_or(usual.min_words), many.unwrap_or(usual.many));
        let options = passages::Options { templates, min_words, many };
        let guarantee = Guarantee::Passages { min_words, many, sure_run: options.sure_run() };
        return Ok((passages::check(&texts, sources, &options, control)?, guarantee));
    }
    let usual = angle::Options::default();
    let (near, far) = (near.unwrap_or(usual.near), far.unwrap_or(usual.far));
    let options = angle::Options { templates, near, far, miss: miss.unwrap_or(usual.miss), seed };
    let (findings, chosen) = angle::check(&texts, sources, &options, control)?;
    let angle::Guarantee { p1, p2, bands, miss_probability, far_probability } = chosen;
    let (tables, hyperplanes) = (bands.bands, bands.rows);
    Ok((
        findings,
        Guarantee::Angle { near, far, seed, p1, p2, tables, hyperplanes, miss_probability, far_probability },
    ))
}

impl Outcome<'_> {
    /// What was passed over, and what could not be found.
    pub fn notices(&self) -> Vec<Message> {
        let mut notices = self.input.notices.clone();
        if self.archive.is_none() && self.input.submissions.len() == 1 {
            notices.push(message!(
                "one submission has nothing to be compared with; name sources with <sources>"
            ));
        }
        if let Guarantee::Passages { min_words, .. } = self.guarantee {
            let is_short = |&document: &usize| self.findings.documents[document].words < min_words;
            let short = self
                .ranking()
                .into_iter()
                .filter(is_short)
                .map(|document| &self.input.submissions[document].id);
            let short = Some(crate::phrase::list(short, 3)).filter(|names| !names.is_empty());
            notices.extend(
                short.map(|names| message!("too short to hold a passage of {} words: {}", min_words, names)),
            );
        }
        notices
    }

    /// The submissions that have any words, most overlap first.
    fn ranking(&self) -> Vec<usize> {
        let checked = &self.findings.documents;
        let mut ranking: Vec<_> =
            (0..checked.len()).filter(|&document| checked[document].words > 0).collect();
        ranking.sort_by(|&a, &b| {
            let [a, b] = [&checked[a], &checked[b]];
            b.unmarked_coverage.total_cmp(&a.unmarked_coverage).then(b.coverage.total_cmp(&a.coverage))
        });
        ranking
    }

    /// Each submission's place in a ranking.
    fn ranks(&self, ranking: &[usize]) -> Vec<usize> {
        let mut ranks = vec![usize::MAX; self.input.submissions.len()];
        ranking.iter().enumerate().for_each(|(rank, &document)| ranks[document] = rank);
        ranks
    }

    fn source_text(&self, source: usize) -> Result<&str> {
        match &self.archive {
            Some(archive) => archive.text(source).map_err(|error| self.input.sources.error(error.into())),
            None => Ok(&self.input.submissions[source].text),
        }
    }
}

impl From<passages::Error> for Error {
    fn from(error: passages::Error) -> Self {
        if error == passages::Error::Interrupted { Self::Interrupted } else { Self::invalid(error) }
    }
}
