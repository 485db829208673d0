//! The report in a few lines, for a person.

use std::fmt;

use foldhash::HashSet;

use super::{Checked, Group, Guarantee, Overlap};
use crate::phrase::{count, list, number, percent};

/// The submissions and groups that the summary lists. Flags and files that were not checked are all listed.
const MAX_LISTED: usize = 20;

/// What was compared with what, and what is sure to be found.
pub(super) fn scope(
    submissions: usize,
    sources: Option<usize>,
    not_checked: usize,
    guarantee: &Guarantee,
) -> Vec<String> {
    let sources = sources.map_or("each other".into(), |sources| count(sources, "source"));
    let promise = match *guarantee {
        Guarantee::Passages { sure_run, .. } => {
            format!(
                "Every run of {sure_run} words in a row is found, apart from templates and common phrases."
            )
        }
        Guarantee::Angle { near, far, p1, p2, tables, hyperplanes, miss_probability, .. } => format!(
            "Pairs within {}° are listed. With p₁ = {p1:.5}, p₂ = {p2:.5} at {}°, and {} of {}, such a pair is \
             missed with probability at most {miss_probability:.1e}.",
            number(near),
            number(far),
            count(tables, "table"),
            count(hyperplanes, "hyperplane"),
        ),
    };
    let left_out = match not_checked {
        0 => String::new(),
        _ => format!("; {} could not be checked", count(not_checked, "document")),
    };
    vec![format!("Compared {} with {sources}{left_out}.", count(submissions, "submission")), promise]
}

/// The one group that all the passages of a match are in. Between submissions, such a match is named after the
/// group, since its first member is no more the origin than any other.
pub(super) fn sole_group(mut groups: impl Iterator<Item = Option<usize>>) -> Option<usize> {
    let first = groups.next()?;
    first.filter(|_| groups.all(|group| group == first))
}

fn describe(group: &Group) -> String {
    let opening = group.text.split_whitespace().take(8).collect::<Vec<_>>().join(" ");
    let members =
        list(group.members.chunk_by(|a, b| a.document == b.document).map(|same| &same[0].document), 3);
    format!("\"{} …\", {} words, in {members}", &opening[..opening.floor_char_boundary(90)], group.words)
}

impl fmt::Display for Overlap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scope = scope(self.documents.len(), self.sources, self.not_checked.len(), &self.guarantee);
        writeln!(f, "{}", scope.join("\n"))?;
        let overlapping = self.documents.iter().take_while(|document| document.coverage > 0.0).count();
        if !self.documents.is_empty() {
            writeln!(f, "\nWith overlap: {overlapping} of {}", self.documents.len())?;
        }
        for document in &self.documents[..overlapping.min(MAX_LISTED)] {
            self.write_document(f, document)?;
        }
        if overlapping > MAX_LISTED {
            writeln!(f, "  and {} more; see --html or --json", overlapping - MAX_LISTED)?;
        }
        if !self.groups.is_empty() {
            writeln!(f, "\nPassages that many share: {}", self.groups.len())?;
        }
        for (number, group) in (1..=MAX_LISTED).zip(&self.groups) {
            writeln!(f, "  group {number}: {}", describe(group))?;
        }
        let clusters = Vec::from_iter(self.clusters.iter().filter(|cluster| cluster.len() > 2));
        if !clusters.is_empty() {
            writeln!(f, "\nLinked by shared passages, directly or through one another:")?;
        }
        clusters
            .into_iter()
            .take(MAX_LISTED)
            .try_for_each(|cluster| writeln!(f, "  {}", list(cluster, 6)))?;
        if !self.common.is_empty() {
            writeln!(f, "\nCommon phrases, which are not counted: {}", self.common.len())?;
        }
        self.common.iter().take(MAX_LISTED).try_for_each(|phrase| writeln!(f, "  {}", describe(phrase)))?;
        let flagged = Vec::from_iter(self.documents.iter().filter(|document| !document.flags.is_empty()));
        if !flagged.is_empty() {
            writeln!(f, "\nFlagged: {}", flagged.len())?;
        }
        for Checked { id, flags, .. } in flagged {
            flags.iter().try_for_each(|flag| writeln!(f, "  {id}: {}", flag.detail))?;
        }
        let with_own_entry = self.documents.iter().filter(|document| document.own_entry.is_some());
        if with_own_entry.clone().next().is_some() {
            let ids = list(with_own_entry.map(|document| &document.id), 3);
            writeln!(f, "\nNot compared with their own entries among the sources: {ids}")?;
        }
        if !self.not_checked.is_empty() {
            writeln!(f, "\nNot checked: {}", self.not_checked.len())?;
        }
        self.not_checked
            .iter()
            .try_for_each(|file| writeln!(f, "  {}: {}", file.label(&file.id), file.cause.with_flags()))
    }
}

impl Overlap {
    fn write_document(&self, f: &mut fmt::Formatter<'_>, document: &Checked) -> fmt::Result {
        write!(f, "  {:>6}  {}", percent(document.coverage), document.id)?;
        if document.unmarked_coverage < document.coverage {
            write!(f, " ({} without quotations and references)", percent(document.unmarked_coverage))?;
        }
        let partners = self.matches.iter().filter_map(|found| match &document.id {
            id if *id == found.document => Some((&found.source, found.coverage, found)),
            id if *id == found.source && self.sources.is_none() => {
                Some((&found.document, found.source_coverage, found))
            }
            _ => None,
        });
        let mut partners: Vec<_> = partners.collect();
        partners.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut named_groups = HashSet::default();
        let described = partners.into_iter().filter_map(|(id, coverage, found)| {
            let group = sole_group(found.passages.iter().map(|passage| passage.group));
            match (self.guarantee, group.filter(|_| self.sources.is_none())) {
                (Guarantee::Angle { .. }, _) => Some(format!("{id} ({:.2}°)", found.angle)),
                (_, Some(group)) => {
                    named_groups.insert(group).then(|| format!("group {} ({})", group + 1, percent(coverage)))
                }
                (_, None) => Some(format!("{id} ({})", percent(coverage))),
            }
        });
        writeln!(f, "\n          with {}", list(described, 3))
    }
}
