//! The report: the findings with names, and with places in characters.

use foldhash::HashMap;
use lsh::passages::{self, Mark};
use serde::Serialize;

use super::characters::Characters;
use super::{Flag, NotChecked, Outcome, Role, Status};
use crate::{Body, Result};

/// The report of `plagiarism`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Overlap {
    /// The method, its options and what it is sure to find.
    #[serde(flatten)]
    pub guarantee: Guarantee,
    /// The number of sources, or `None` if the submissions were compared with each other.
    pub sources: Option<usize>,
    /// The ids of the templates.
    pub templates: Vec<String>,
    /// The submissions that were checked, most overlap first.
    pub documents: Vec<Checked>,
    /// The pairs worth inspecting, in the order of `documents` and then by coverage.
    pub matches: Vec<Match>,
    /// The long passages that many submissions share.
    pub groups: Vec<Group>,
    /// The ids of submissions that are linked by other unmarked passages, directly or through one another.
    pub clusters: Vec<Vec<String>>,
    /// The short passages that do not count because many sources hold them.
    pub common: Vec<Group>,
    /// The submissions and sources that gave no text, and the sources that gave only a part.
    pub not_checked: Vec<NotChecked>,
}

impl Body for Overlap {
    const COMMAND: &'static str = "plagiarism";
}

/// A method, its options and what it is sure to find.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "method", rename_all = "kebab-case")]
pub enum Guarantee {
    /// Passages.
    Passages {
        /// The fewest matched words in a passage.
        min_words: usize,
        /// The sources that make a short phrase common, and the submissions that make a group.
        many: usize,
        /// The words of the shortest verbatim run that is sure to be found.
        sure_run: usize,
    },
    /// Angles, through hyperplane tables.
    Angle {
        /// Pairs within this many degrees are matches.
        near: f64,
        /// Pairs beyond this many degrees seldom cost any work.
        far: f64,
        /// The seed of the hyperplanes.
        seed: u64,
        /// The chance that one hyperplane leaves a pair at the near angle on the same side.
        p1: f64,
        /// The same at the far angle.
        p2: f64,
        /// The number of tables.
        tables: usize,
        /// The hyperplanes of each table.
        hyperplanes: usize,
        /// The chance that a pair at the near angle is missed.
        miss_probability: f64,
        /// The chance that a pair at the far angle is compared.
        far_probability: f64,
    },
}

/// A submission that was checked.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Checked {
    /// Its id.
    pub id: String,
    /// Its length in words.
    pub words: usize,
    /// How many of them are a template's.
    pub template_words: usize,
    /// The share of the others that lie in any passage.
    pub coverage: f64,
    /// The share that lie in a passage with no mark.
    pub unmarked_coverage: f64,
    /// The result in a word.
    pub status: Status,
    /// What is unusual about it.
    pub flags: Vec<Flag>,
    /// The source that was taken for its own entry in the archive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_entry: Option<String>,
}

/// A submission and a source that are worth inspecting together.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Match {
    /// The submission's id.
    pub document: String,
    /// The source's id.
    pub source: String,
    /// The share of the submission's words that lie in the passages.
    pub coverage: f64,
    /// The share of the source's words that do.
    pub source_coverage: f64,
    /// The angle between their word counts, in degrees.
    pub angle: f64,
    /// The passages, in the submission's order.
    pub passages: Vec<Passage>,
}

/// A stretch of a submission that follows a stretch of a source. Places are in Unicode characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Passage {
    /// Its first character in the submission.
    pub start: usize,
    /// The character after its last.
    pub end: usize,
    /// Its first character in the source.
    pub source_start: usize,
    /// The character after its last there.
    pub source_end: usize,
    /// Its length in words.
    pub words: usize,
    /// How many of them are the same in the source.
    pub matched_words: usize,
    /// How the submission presents it, if as borrowed.
    pub mark: Option<Mark>,
    /// Its place among the groups, from 0.
    pub group: Option<usize>,
}

/// A passage that submissions share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Group {
    /// The passage, as the first member has it.
    pub text: String,
    /// Its length in words.
    pub words: usize,
    /// The first source that has it, unless the submissions were compared with each other.
    pub source: Option<String>,
    /// The submissions that have it.
    pub members: Vec<Member>,
}

/// Where one submission has the passage of a group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Member {
    /// The submission's id.
    pub document: String,
    /// The passage's first character.
    pub start: usize,
    /// The character after its last.
    pub end: usize,
}

impl Outcome<'_> {
    /// The report.
    pub fn report(&self) -> Result<Overlap> {
        let (input, ranking) = (self.input, self.ranking());
        let here: Vec<_> = input.submissions.iter().map(|document| Characters::of(&document.text)).collect();
        let there =
            self.source_names.keys().map(|&source| Ok((source, Characters::of(self.source_text(source)?))));
        let there = there.collect::<Result<HashMap<_, _>>>()?;

        let (mut matches, ranks) = (Vec::from_iter(&self.findings.matches), self.ranks(&ranking));
        matches.sort_by(|a, b| {
            ranks[a.document].cmp(&ranks[b.document]).then(b.coverage.total_cmp(&a.coverage))
        });
        let ids = |members: Vec<usize>| {
            members.iter().map(|&member| input.submissions[member].id.clone()).collect()
        };
        Ok(Overlap {
            guarantee: self.guarantee,
            sources: input.sources.count(),
            templates: input.templates.iter().map(|template| template.id.clone()).collect(),
            documents: ranking.iter().map(|&document| self.checked(document)).collect(),
            matches: matches
                .iter()
                .map(|found| self.named(found, &here[found.document], &there[&found.source]))
                .collect(),
            groups: self.findings.groups.iter().map(|group| self.group(group, &here)).collect(),
            clusters: self.clusters(&ranking).into_iter().map(ids).collect(),
            common: self.findings.common.iter().map(|group| self.group(group, &here)).collect(),
            not_checked: self.not_checked(),
        })
    }

    /// The files that gave no text, and the submissions whose text has no word.
    pub(super) fn not_checked(&self) -> Vec<NotChecked> {
        let documents = self.input.submissions.iter().zip(&self.findings.documents);
        let empty = documents.filter(|(_, checked)| checked.words == 0);
        let empty = empty.map(|(document, _)| NotChecked::empty(document, Role::Submission));
        empty.chain(self.input.not_checked.iter().cloned()).collect()
    }

    fn checked(&self, document: usize) -> Checked {
        let passages::Checked { words, template_words, coverage, unmarked_coverage, own_entry, .. } =
            self.findings.documents[document];
        let own_entry = own_entry.map(|source| self.source_names[&source].clone());
        let flags = self.flags(document);
        Checked {
            id: self.input.submissions[document].id.clone(),
            words,
            template_words,
            coverage,
            unmarked_coverage,
            status: self.status(document, &flags),
            flags,
            own_entry,
        }
    }

    fn named(&self, found: &passages::Match, here: &Characters, there: &Characters) -> Match {
        let passage = |&passages::Passage { ref document, ref source, matched_words, group, .. }| {
            let ([start, end], [source_start, source_end]) =
                (here.range(&document.bytes), there.range(&source.bytes));
            let (words, mark) = (document.words.len(), document.mark);
            Passage { start, end, source_start, source_end, words, matched_words, mark, group }
        };
        Match {
            document: self.input.submissions[found.document].id.clone(),
            source: self.source_names[&found.source].clone(),
            coverage: found.coverage,
            source_coverage: found.source_coverage,
            angle: found.angle,
            passages: found.passages.iter().map(passage).collect(),
        }
    }

    fn group(&self, group: &passages::Group, characters: &[Characters]) -> Group {
        let (first, submissions) = (&group.members[0], &self.input.submissions);
        let member = |member: &passages::Member| {
            let [start, end] = characters[member.document].range(&member.bytes);
            Member { document: submissions[member.document].id.clone(), start, end }
        };
        Group {
            text: submissions[first.document].text[first.bytes.clone()].into(),
            words: first.words.len(),
            source: group.source.map(|source| self.source_names[&source].clone()),
            members: group.members.iter().map(member).collect(),
        }
    }
}
