//! `topics`: groups of documents, each named by a few words.

mod library;
mod page;

use std::fmt;
use std::io::Write;
use std::path::Path;

use formats::options::positive;
use formats::{Message, message};
use lp_core::{Control, Dense, Matrix, Progress, Sparse};
use serde::{Deserialize, Serialize};
use sparse_pca::{Component, Deflation, Grouping, Method, Preprocessing, Problem};
use text::vocabulary::{Counts, Uninformative, uninformative};

use crate::pca::{names_or_numbers, weighting};
use crate::phrase::{count, list};
use crate::{Body, Error, Host, Report, Result};
pub use library::{Library, Reading};

/// The most groups. Each has a component, with a loading for every word.
const MAX_GROUPS: usize = 1000;
/// Components beyond one for each group. Some of the first go to style or to parts of a subject.
const SPARE_COMPONENTS: usize = 10;
/// Each spare component needs this many documents, or it is noise.
const DOCUMENTS_PER_SPARE: usize = 30;
/// The most passes over all words after clustering on dense components. Later ones move few documents.
const REFINEMENTS: usize = 6;
/// The typical documents that are listed for each group.
const TYPICAL: usize = 3;

/// The options of [`execute`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Number of groups
    #[arg(long, value_name = "N", value_parser = positive)]
    pub groups: usize,
    /// Group on sparse components of at most this many words [default: dense ones, which group better]
    #[arg(short = 'k', long, value_parser = positive)]
    #[serde(rename = "k")]
    pub nonzeros: Option<usize>,
    /// Number of components [default: up to ten more than groups]
    #[arg(long, value_name = "N", value_parser = positive)]
    pub components: Option<usize>,
    /// Number of words that name a group
    #[arg(long, value_name = "N", default_value_t = Options::new(1).words, value_parser = positive)]
    pub words: usize,
    /// Keep stop words, and words that are in one document or in nearly all
    #[arg(long)]
    pub all_words: bool,
    /// The seed of all random choices.
    #[arg(from_global)]
    pub seed: u64,
}

impl Options {
    /// This many groups on dense components, each named by eight words.
    pub fn new(groups: usize) -> Self {
        Self { groups, nonzeros: None, components: None, words: 8, all_words: false, seed: 0 }
    }
}

/// The report of `topics`.
#[derive(Clone, Debug, Serialize)]
pub struct Topics {
    /// The most words in each component, if they are sparse.
    pub k: Option<usize>,
    /// The number of components that the documents were grouped on.
    pub components: usize,
    /// The seed.
    pub seed: u64,
    /// The formats that were read.
    pub format: Vec<String>,
    /// The number of documents.
    pub documents: usize,
    /// The words that were used, and those that were not.
    pub vocabulary: Vocabulary,
    /// The groups, largest first.
    pub groups: Vec<Group>,
    /// Each document's id, or its number from 1.
    pub ids: Vec<String>,
    /// Each document's group, from 0.
    pub assignments: Vec<usize>,
    #[serde(skip)]
    space: Space,
}

/// Numbers of distinct words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Vocabulary {
    /// Used.
    pub used: usize,
    /// Left out as English function words, numbers or single letters.
    pub stop_words: usize,
    /// Left out for being in nearly every document.
    pub common: usize,
    /// Left out for being in one document at most.
    pub rare: usize,
}

/// One group.
#[derive(Clone, Debug, Serialize)]
pub struct Group {
    /// The number of its documents.
    pub size: usize,
    /// The words that set it apart, most telling first.
    pub words: Vec<String>,
    /// Its most typical documents, by their places from 0.
    pub typical: Vec<usize>,
}

/// What the page draws on.
#[derive(Clone, Debug)]
struct Space {
    words: Vec<String>,
    weights: Sparse<'static>,
    components: Vec<Component>,
    scores: Dense<'static, f64>,
}

/// Groups the documents, and writes the page to `html`.
pub fn execute(
    library: &Library<'_>,
    options: &Options,
    html: Option<&Path>,
    host: &mut impl Host,
) -> Result<Report<Topics>> {
    // Opened after reading, so that its temporary file is not among those of an input folder.
    let page = host.output(html)?;
    let (body, notices) = host.without_partial_answer(|| run(library, options, &host.control()))?;
    let report = host.report(body, library.notices()).with_notices(notices);
    page.map(|page| page.fill(|out| out.write_all(report.body.page(library).as_bytes()))).transpose()?;
    Ok(report)
}

/// Weighs the words by tf-idf, finds components, and clusters the documents' scores. Also returns notices.
pub fn run(library: &Library<'_>, options: &Options, control: &Control) -> Result<(Topics, Vec<Message>)> {
    let ids = library.ids();
    if !(1..=MAX_GROUPS.min(ids.len())).contains(&options.groups) || options.words == 0 {
        let (documents, groups) = (count(ids.len(), "document"), count(options.groups, "group"));
        return Err(Error::invalid(format!(
            "cannot make {groups} of {documents}; a group needs a document and a word, and there are at most {MAX_GROUPS}"
        )));
    }
    control.report(Progress::stage("counting words"));
    let (words, weights, vocabulary) = weigh(library, options.all_words)?;
    let space = Space::new(words, weights, options, control)?;
    control.report(Progress::stage("grouping"));
    let refinements = if options.nonzeros.is_some() { 0 } else { REFINEMENTS };
    let grouping =
        Grouping { count: options.groups, nonzeros: options.words, refinements, seed: options.seed };
    let found = sparse_pca::groups(&space.weights, &space.scores, grouping, control);
    let mut assignments = vec![0; ids.len()];
    for (number, group) in found.iter().enumerate() {
        group.members.iter().for_each(|&member| assignments[member] = number);
    }
    let describe = |group: sparse_pca::Group| Group {
        size: group.members.len(),
        words: group.variables.iter().map(|&(word, _)| space.words[word].clone()).collect(),
        typical: group.members.into_iter().take(TYPICAL).collect(),
    };
    let topics = Topics {
        k: options.nonzeros,
        components: space.components.len(),
        seed: options.seed,
        format: library.formats(),
        documents: ids.len(),
        vocabulary,
        groups: found.into_iter().map(describe).collect(),
        ids,
        assignments,
        space,
    };
    let notices = topics.notices(options);
    Ok((topics, notices))
}

/// The words that are worth keeping, and their tf-idf weights.
fn weigh(library: &Library<'_>, all_words: bool) -> Result<(Vec<String>, Sparse<'static>, Vocabulary)> {
    let (counts, spellings) = match library {
        Library::Counts(table) => (weighting::counts(&table.matrix)?, table.column_names.clone()),
        Library::Documents(collection) => {
            let texts = Vec::from_iter(collection.documents.iter().map(|document| document.text.as_str()));
            let Counts { words, starts, columns, values } = Counts::of(&texts);
            (Sparse::new(words.len(), starts, columns, values).map_err(Error::invalid)?, Some(words))
        }
    };
    let (mut vocabulary, mut kept) = (Vocabulary::default(), Vec::new());
    for (word, frequency) in weighting::document_frequencies(&counts).into_iter().enumerate() {
        let spelling = spellings.as_ref().map(|spellings| spellings[word].as_str());
        match uninformative(spelling, frequency, counts.rows()).filter(|_| !all_words) {
            Some(Uninformative::StopWord) => vocabulary.stop_words += 1,
            Some(Uninformative::Common) => vocabulary.common += 1,
            Some(Uninformative::Rare) => vocabulary.rare += 1,
            None => kept.push(word),
        }
    }
    if kept.is_empty() {
        return Err(Error::invalid(match counts.columns() {
            0 => "the documents have no words".into(),
            _ => message!(
                "no word is left without stop words and those in one or nearly all documents; <all_words=true> keeps them"
            ),
        }));
    }
    let mut names = names_or_numbers(spellings.as_deref(), counts.columns());
    let words = kept.iter().map(|&word| std::mem::take(&mut names[word])).collect();
    let counts = counts.select_columns(&kept);
    let inverse_frequencies = weighting::inverse_frequencies(&counts);
    Ok((
        words,
        weighting::weighed(counts, &inverse_frequencies),
        Vocabulary { used: kept.len(), ..vocabulary },
    ))
}

impl Space {
    fn new(
        words: Vec<String>,
        weights: Sparse<'static>,
        options: &Options,
        control: &Control,
    ) -> Result<Self> {
        let spare = SPARE_COMPONENTS.min(weights.rows() / DOCUMENTS_PER_SPARE);
        let wanted = options.components.unwrap_or((options.groups + spare).max(2)).min(words.len());
        let found = match options.nonzeros {
            None => sparse_pca::rough_components(&weights, wanted, options.seed, control),
            Some(nonzeros) => sparse_components(&weights, &vec![nonzeros; wanted], options.seed, control),
        };
        let (components, scores) = found.map_err(|error| match error {
            sparse_pca::Error::NoVariance => Error::invalid("the documents all have the same words"),
            other => other.into(),
        })?;
        Ok(Self { words, weights, components, scores })
    }
}

/// A component for each number of non-zeros, and the documents' scores.
fn sparse_components(
    weights: &Sparse<'_>,
    nonzeros: &[usize],
    seed: u64,
    control: &Control,
) -> sparse_pca::Result<(Vec<Component>, Dense<'static, f64>)> {
    let records = Matrix::from(weights.view());
    let problem = Problem::from_records(&records, Preprocessing::default())?;
    let solver =
        sparse_pca::Options { method: Method::Heuristic, seed, tight_bound: false, ..Default::default() };
    let found = sparse_pca::solve_several(&problem, nonzeros, Deflation::Schur, &solver, control)?;
    let components = Vec::from_iter(found.into_iter().map(|found| found.answer.component));
    let scores = sparse_pca::scores(&records, problem.standardisation(), &components)?;
    Ok((components, scores))
}

impl Topics {
    fn notices(&self, options: &Options) -> Vec<Message> {
        let mut notices = Vec::new();
        let wordless =
            self.ids.iter().zip(self.space.weights.iter_rows()).filter(|(_, (words, _))| words.is_empty());
        let wordless = Vec::from_iter(wordless.map(|(id, _)| id));
        if !wordless.is_empty() {
            let documents = count(wordless.len(), "document");
            notices.push(message!(
                "the group is arbitrary for {} with no word that was used: {}",
                documents,
                list(wordless, 5)
            ));
        }
        if self.groups.len() < options.groups {
            notices
                .push(message!("the documents differ enough for only {}", count(self.groups.len(), "group")));
        }
        notices
    }

    fn scope(&self) -> String {
        let components = match self.k {
            Some(k) => {
                format!("{} of at most {}", count(self.components, "sparse component"), count(k, "word"))
            }
            None => count(self.components, "principal component"),
        };
        let (documents, groups) = (count(self.documents, "document"), count(self.groups.len(), "group"));
        format!("{documents} in {groups}, by {components} from {}.", count(self.vocabulary.used, "word"))
    }
}

impl Body for Topics {
    const COMMAND: &'static str = "topics";
}

impl fmt::Display for Topics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n\nGroup  Documents  Words", self.scope())?;
        for (number, Group { size, words, typical }) in self.groups.iter().enumerate() {
            writeln!(f, "{number:5}  {size:9}  {}", words.join(", "))?;
            writeln!(
                f,
                "{:18}typical: {}",
                "",
                list(typical.iter().map(|&document| &self.ids[document]), TYPICAL)
            )?;
        }
        Ok(())
    }
}
