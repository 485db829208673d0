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
mod flags;
mod gradebook;
mod identity;
mod input;
mod names;
mod page;
mod report;
mod student_page;
mod summary;

use formats::options::{choice, default};
use std::path::PathBuf;

use foldhash::HashMap;
use formats::{Message, message};
use lp_core::{Control, UnionFind};
use lsh::passages::{self, Archive, Findings, angle};
use serde::{Deserialize, Serialize};

pub use flags::{Flag, FlagKind, Status};
pub use input::{Input, NotChecked, Role, Sources, TextList};
pub use lsh::passages::Mark;
pub use report::{Checked, Group, Guarantee, Match, Member, Overlap, Passage};

use self::identity::{Namesakes, is_counter};
use crate::phrase::list;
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

/// The files that a check writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[group(skip)]
pub struct Outputs {
    /// Write a row for each submission, for a gradebook: CSV, or TSV if the name ends in .tsv
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write a page with the passages beside their sources
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write a page for each student, with their whole text and nobody else's name
    #[arg(long, value_name = "FOLDER")]
    pub student_pages: Option<PathBuf>,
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

/// Compares, and writes the outputs.
pub fn execute(
    input: &Input,
    options: &Options,
    outputs: &Outputs,
    host: &mut impl Host,
) -> Result<Report<Overlap>> {
    let Outputs { output, html, student_pages } = outputs;
    let pages = student_pages.as_ref().map_or_else(Vec::new, |folder| student_page::paths(folder, input));
    let written = output.iter().chain(html).chain(&pages).map(PathBuf::as_path);
    formats::documents::refuse_overwrite(&input.files, written)?;
    let separator = output.as_deref().map(gradebook::separator).transpose()?;
    // Opened after reading, so that their temporary files are never met in a folder of submissions.
    let (table, html) = (host.output(output.as_deref())?, host.output(html.as_deref())?);

    let outcome = host.without_partial_answer(|| run(input, options, &host.control()))?;
    let (overlap, mut notices) = (outcome.report()?, outcome.notices());
    if let Some(folder) = student_pages {
        notices.extend(outcome.clear_student_pages(folder, &pages)?);
    }
    let report = host.report(overlap, notices);
    if student_pages.is_some() {
        outcome.write_student_pages(&pages)?;
    }
    if let Some((table, separator)) = table.zip(separator) {
        table.fill(|out| gradebook::write(&report.body, separator, out))?;
    }
    if let Some(html) = html {
        let page = outcome.page()?;
        html.fill(|out| page.write(out))?;
    }
    Ok(report)
}

/// Compares the submissions with the sources, or with each other.
pub fn run<'a>(input: &'a Input, options: &Options, control: &Control) -> Result<Outcome<'a>> {
    options.check()?;
    let archive = input.sources.archive()?;
    input.validate(archive.as_ref())?;
    let namesakes = Namesakes::new(input, |source| source_text(input, archive.as_ref(), source))?;
    let are_namesakes = |document: usize, source: usize| namesakes.contains(document, source);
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
        let id = |document: usize| &self.input.submissions[document].id;
        let short =
            list(self.ranking().into_iter().filter(|&document| self.is_too_short(document)).map(id), 3);
        if let (Guarantee::Passages { min_words, .. }, false) = (self.guarantee, short.is_empty()) {
            notices.push(message!("too short to hold a passage of {} words: {}", min_words, short));
        }
        let matches =
            self.findings.matches.iter().map(|found| (id(found.document), &self.source_names[&found.source]));
        let numbered =
            list(matches.filter(|(id, source)| id == source && is_counter(id)).map(|(id, _)| id), 3);
        if !numbered.is_empty() {
            notices.push(message!(
                "matched with a source of the same number, which is taken for someone else's: {}",
                numbered
            ));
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
        source_text(self.input, self.archive.as_ref(), source)
    }

    /// The submissions that are linked by passages which neither side marks as borrowed, and which are no group's.
    /// Larger clusters come first, and members in the order of `ranking`.
    fn clusters(&self, ranking: &[usize]) -> Vec<Vec<usize>> {
        let mut linked = UnionFind::<()>::new(self.input.submissions.len());
        let is_private = |passage: &passages::Passage| {
            passage.group.is_none() && passage.document.mark.or(passage.source.mark).is_none()
        };
        for found in self.findings.matches.iter().filter(|_| self.archive.is_none()) {
            if found.passages.is_empty() || found.passages.iter().any(is_private) {
                linked.union(found.document as u32, found.source as u32);
            }
        }
        let (mut clusters, mut places) = (Vec::<Vec<usize>>::new(), HashMap::default());
        for &document in ranking {
            let place = *places.entry(linked.find(document as u32)).or_insert(clusters.len());
            clusters.resize(clusters.len().max(place + 1), Vec::new());
            clusters[place].push(document);
        }
        clusters.retain(|cluster| cluster.len() > 1);
        clusters.sort_by_key(|cluster| std::cmp::Reverse(cluster.len()));
        clusters
    }
}

fn source_text<'a>(input: &'a Input, archive: Option<&'a Archive>, source: usize) -> Result<&'a str> {
    match archive {
        Some(archive) => archive.text(source).map_err(|error| input.sources.error(error.into())),
        None => Ok(&input.submissions[source].text),
    }
}

impl From<passages::Error> for Error {
    fn from(error: passages::Error) -> Self {
        if error == passages::Error::Interrupted { Self::Interrupted } else { Self::invalid(error) }
    }
}
