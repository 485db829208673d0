//! Long passages that many documents share, each reported once.

use std::ops::Range;

use super::common::are_most;
use super::pair::Document;
use super::prose::{covered, shared, stretches};
use super::{Group, LONG_PASSAGE, Match, Member, Options};

/// The groups found so far, and those of each document with the words that it has them at.
struct Registry<'a> {
    documents: &'a [Document<'a>],
    groups: Vec<Group>,
    of_document: Vec<Vec<(usize, Range<usize>)>>,
}

/// Finds the groups and labels their passages. Among `peers`, the pairs that share nothing else are dropped,
/// except with the group's first member, so that a class of n gives n − 1 matches and not n(n − 1)/2.
///
/// Every holder of a passage is matched with its first source, so many matches overlap on it there.
pub(super) fn gather(
    matches: &mut Vec<Match>,
    documents: &[Document],
    are_peers: bool,
    options: &Options,
) -> Vec<Group> {
    let mut registry =
        Registry { documents, groups: Vec::new(), of_document: vec![Vec::new(); documents.len()] };
    let mut by_source: Vec<&Match> = matches.iter().collect();
    by_source.sort_by_key(|found| found.source);
    let holders_needed = options.many - usize::from(are_peers);
    for matches in
        by_source.chunk_by(|a, b| a.source == b.source).filter(|matches| matches.len() >= holders_needed)
    {
        let source = matches[0].source;
        let held =
            |found: &&Match| stretches(found.passages.iter().map(|passage| passage.source.words.clone()), 1);
        for stretch in stretches(matches.iter().flat_map(held), holders_needed) {
            // A short passage that many have was counted only because it is most of a document.
            if stretch.len() < LONG_PASSAGE
                && !(are_peers && are_most(std::slice::from_ref(&stretch), &documents[source]))
            {
                continue;
            }
            let mut holders: Vec<_> = matches.iter().filter_map(|found| holder(found, &stretch)).collect();
            if holders.len() >= holders_needed {
                holders.extend(are_peers.then_some((source, stretch)));
                registry.enter((!are_peers).then_some(source), holders);
            }
        }
    }
    for found in matches.iter_mut() {
        for passage in &mut found.passages {
            passage.group = registry.group_at(found.document, &passage.document.words);
        }
    }
    registry.groups.iter_mut().for_each(|group| group.members.sort_by_key(|member| member.document));
    matches.retain(|found| !are_peers || !registry.is_implied(found, options.min_words));
    registry.groups
}

/// The document of a match, and its words that follow a stretch of the source, if they are enough.
fn holder(found: &Match, stretch: &Range<usize>) -> Option<(usize, Range<usize>)> {
    let passage = found.passages.iter().max_by_key(|passage| shared(&passage.source.words, stretch))?;
    let runs = passage.chain.runs.iter().filter_map(|run| run.reversed().within(stretch));
    let words = runs.map(|run| run.source).reduce(|first, last| first.start..last.end)?;
    (2 * words.len() >= LONG_PASSAGE.min(stretch.len())).then_some((found.document, words))
}

impl Registry<'_> {
    /// Adds holders to the group that most of them are in already, or else to a new one.
    fn enter(&mut self, source: Option<usize>, holders: Vec<(usize, Range<usize>)>) {
        let mut known: Vec<_> =
            holders.iter().filter_map(|(document, words)| self.group_at(*document, words)).collect();
        known.sort_unstable();
        let majority = known.chunk_by(|a, b| a == b).find(|same| 2 * same.len() > holders.len());
        let group = majority.map_or(self.groups.len(), |same| same[0]);
        if majority.is_none() {
            self.groups.push(Group { source, members: Vec::new() });
        }
        for (document, words) in holders {
            if self.of_document[document].iter().all(|(other, _)| *other != group) {
                self.of_document[document].push((group, words.clone()));
                let bytes = self.documents[document].prose.bytes(&words);
                self.groups[group].members.push(Member { document, words, bytes });
            }
        }
    }

    /// The first group that takes up most of these words of a document.
    fn group_at(&self, document: usize, words: &Range<usize>) -> Option<usize> {
        let mut groups = self.of_document[document].iter();
        groups.find(|(_, held)| 2 * shared(held, words) > words.len()).map(|(group, _)| *group)
    }

    /// Whether a pair shares next to nothing but passages of groups that its source does not lead.
    fn is_implied(&self, found: &Match, min_words: usize) -> bool {
        let is_led_by_another = |group: usize| {
            let place =
                self.groups[group].members.binary_search_by_key(&found.source, |member| member.document);
            place.is_ok_and(|place| place > 0)
        };
        let implied = self.of_document[found.document].iter().filter(|(group, _)| is_led_by_another(*group));
        let implied = stretches(implied.map(|(_, words)| words.clone()), 1);
        let runs = found.passages.iter().flat_map(|passage| &passage.chain.runs).map(|run| run.words.clone());
        let all = covered(implied.iter().cloned().chain(runs));
        found
            .passages
            .iter()
            .all(|passage| implied.iter().any(|words| shared(words, &passage.document.words) > 0))
            && all - covered(implied) < min_words
    }
}
