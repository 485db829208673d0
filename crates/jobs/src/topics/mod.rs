//! `topics`: groups of documents, each named by a few words.

mod library;
mod page;
mod words;

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use formats::options::positive;
use formats::{Message, message};
use lp_core::{Control, Dense, Matrix, Progress, Sparse};
use serde::{Deserialize, Serialize};
use sparse_pca::{Component, Deflation, Grouping, Method, Preprocessing, Problem};
use text::vocabulary::Boilerplate;

use crate::phrase::{count, list};
use crate::{Body, Error, Host, Report, Result};
pub use library::{Library, Reading};

/// The most groups. Each has a component, with a loading for every word.
const MAX_GROUPS: usize = 1000;
/// The numbers of groups that are tried if none is given.
const TRIED_GROUPS: [usize; 14] = [2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40];
/// Each group needs this many documents on average for its number to be tried.
const DOCUMENTS_PER_GROUP: usize = 3;
/// The fewest groups that reach this share of the best score are chosen, since the score is flat near its top.
const GOOD_ENOUGH: f64 = 0.99;
/// Components beyond one for each group. Some of the first go to style or to parts of a subject.
const SPARE_COMPONENTS: usize = 10;
/// Each spare component needs this many documents, or it is noise.
const DOCUMENTS_PER_SPARE: usize = 30;
/// The most passes over all words after clustering on dense components. Later ones move few documents.
const REFINEMENTS: usize = 6;
/// The typical documents that are listed for each group.
const TYPICAL: usize = 3;

/// The options of [`execute`].
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Number of groups [default: chosen by the score, up to 40]
    #[arg(long, value_name = "N", value_parser = positive)]
    pub groups: Option<usize>,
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
    /// A file of further words to leave out
    #[arg(long, value_name = "FILE")]
    pub stop_words: Option<PathBuf>,
    /// Keep function words, shared passages, and words that are in one document or in nearly all
    #[arg(long)]
    pub all_words: bool,
    /// The seed of all random choices.
    #[arg(from_global)]
    pub seed: u64,
}

impl Options {
    fn components_for(&self, groups: usize, documents: usize) -> usize {
        self.components.unwrap_or((groups + SPARE_COMPONENTS.min(documents / DOCUMENTS_PER_SPARE)).max(2))
    }

    /// This many groups on dense components, each named by eight words.
    pub fn new(groups: usize) -> Self {
        Self {
            groups: Some(groups),
            nonzeros: None,
            components: None,
            stop_words: None,
            words: 8,
            all_words: false,
            seed: 0,
        }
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
    /// How well the groups are separated. Higher is better, among runs on the same words.
    pub score: f64,
    /// The groups, largest first.
    pub groups: Vec<Group>,
    /// Each document's id, or its number from 1.
    pub ids: Vec<String>,
    /// Each document's group, from 0.
    pub assignments: Vec<usize>,
    #[serde(skip)]
    space: Space,
    #[serde(skip)]
    boilerplate: Boilerplate,
}

/// Numbers of distinct words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Vocabulary {
    /// Used.
    pub used: usize,
    /// Left out as function words, numbers, single letters or the user's stop words.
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

/// Groups the documents, and writes the page to `html` and each document's group to `output`.
pub fn execute(
    library: &Library<'_>,
    options: &Options,
    [html, output]: [Option<&Path>; 2],
    host: &mut impl Host,
) -> Result<Report<Topics>> {
    // Opened after reading, so that its temporary file is not among those of an input folder.
    let (page, table) = (host.output(html)?, host.output(output)?);
    let (body, notices) = host.without_partial_answer(|| run(library, options, &host.control()))?;
    let report = host.report(body, library.notices()).with_notices(notices);
    page.map(|page| page.fill(|out| out.write_all(report.body.page(library).as_bytes()))).transpose()?;
    table.map(|table| table.fill(|out| report.body.write_assignments(out))).transpose()?;
    Ok(report)
}

/// Weighs the words by tf-idf, finds components, and clusters the documents' scores. Also returns notices.
pub fn run(library: &Library<'_>, options: &Options, control: &Control) -> Result<(Topics, Vec<Message>)> {
    let ids = library.ids();
    let chosen =
        TRIED_GROUPS.into_iter().filter(|&count| count == 2 || count * DOCUMENTS_PER_GROUP <= ids.len());
    let tried = options.groups.map_or_else(|| Vec::from_iter(chosen), |count| vec![count]);
    let most = tried[tried.len() - 1];
    if !(1..=MAX_GROUPS.min(ids.len())).contains(&most) || options.words == 0 {
        let (documents, groups) = (count(ids.len(), "document"), count(most, "group"));
        return Err(Error::invalid(format!(
            "cannot make {groups} of {documents}; a group needs a document and a word, and there are at most {MAX_GROUPS}"
        )));
    }
    control.report(Progress::stage("counting words"));
    let boilerplate = match library {
        Library::Documents(collection) if !options.all_words => Boilerplate::of(&Vec::from_iter(
            collection.documents.iter().map(|document| document.text.as_str()),
        )),
        _ => Boilerplate::default(),
    };
    let (words, weights, vocabulary) = words::weigh(library, &boilerplate, options)?;
    let mut space = Space::new(words, weights, options.components_for(most, ids.len()), options, control)?;
    let (score, found, components) = space.best_groups(&tried, options, control);
    space.components.truncate(components);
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
        score,
        groups: found.into_iter().map(describe).collect(),
        ids,
        assignments,
        space,
        boilerplate,
    };
    let notices = topics.notices(options);
    Ok((topics, notices))
}

impl Space {
    fn new(
        words: Vec<String>,
        weights: Sparse<'static>,
        wanted: usize,
        options: &Options,
        control: &Control,
    ) -> Result<Self> {
        let wanted = wanted.min(words.len());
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

    /// The score, the groups and the number of components for the best of these increasing numbers of groups.
    fn best_groups(
        &self,
        tried: &[usize],
        options: &Options,
        control: &Control,
    ) -> (f64, Vec<sparse_pca::Group>, usize) {
        let refinements = if options.nonzeros.is_some() { 0 } else { REFINEMENTS };
        let (mut runs, mut best) = (Vec::new(), f64::MIN);
        for (done, &count) in tried.iter().enumerate() {
            control.report(Progress::stage("grouping").steps(done, tried.len()));
            let components = options.components_for(count, self.weights.rows()).min(self.components.len());
            let scores = self.scores.select_columns(&Vec::from_iter(0..components));
            let grouping = Grouping { count, nonzeros: options.words, refinements, seed: options.seed };
            let groups = sparse_pca::groups(&self.weights, &scores, grouping, control);
            let score = sparse_pca::separation(&self.weights, &groups);
            runs.push((score, groups, components));
            best = best.max(score);
            if control.should_stop() {
                break;
            }
        }
        runs.swap_remove(runs.iter().position(|run| run.0 >= GOOD_ENOUGH * best).unwrap_or(0))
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
        if options.groups.is_some_and(|asked| self.groups.len() < asked) {
            notices
                .push(message!("the documents differ enough for only {}", count(self.groups.len(), "group")));
        }
        notices
    }

    fn write_assignments(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(["id", "group", "words"])?;
        let names = Vec::from_iter(self.groups.iter().map(|group| group.words.join(" ")));
        for (id, &group) in self.ids.iter().zip(&self.assignments) {
            writer.serialize((formats::inert_cell(id), group, formats::inert_cell(&names[group])))?;
        }
        writer.flush()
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
        writeln!(
            f,
            "{}\nScore {:.3}; higher is better.\n\nGroup  Documents  Words",
            self.scope(),
            self.score
        )?;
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
