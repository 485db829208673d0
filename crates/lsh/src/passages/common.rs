//! Short phrases that many sources hold. They do not count, but are listed.

use std::ops::Range;

use foldhash::HashMap;

use super::archive::Archive;
use super::chain::Chain;
use super::pair::Document;
use super::prose::{Prose, covered, inside, shared, stretches};
use super::runs::Run;
use super::winnow::{GRAM, Winnower};
use super::{Group, LONG_PASSAGE, Member, Options, SURE_RUN};
use crate::store;

/// Sources that agree in this many words on each side of a phrase are copies of one text, and count once.
const CONTEXT_WORDS: usize = 12;

/// A chain between a document and a window of a source.
pub(super) struct Sighting {
    pub source: usize,
    pub chain: Chain,
    /// The source's words before and after the chain.
    context: Vec<u64>,
}

impl Sighting {
    pub fn new(source: usize, chain: Chain, window: &Prose) -> Self {
        let (start, end) = (chain.runs[0].source.start, chain.runs[chain.runs.len() - 1].source.end);
        let before = &window.words[start.saturating_sub(CONTEXT_WORDS)..start];
        let after = &window.words[end..window.words.len().min(end + CONTEXT_WORDS)];
        Self { source, chain, context: [before, after].concat() }
    }
}

/// What is known of the common phrases in one document.
#[derive(Default)]
pub(super) struct Common {
    /// The words that were matched in many sources.
    stretches: Vec<Range<usize>>,
    /// The words that were matched in several copies of one text, and the number of copies.
    copies: Vec<(Range<usize>, usize)>,
    /// Whether the document is mostly common phrases. They are then what was handed in, and count.
    pub is_most: bool,
}

impl Common {
    /// `sightings` are in the order of their sources.
    pub fn new(sightings: &[Sighting], many: usize) -> Self {
        let mut holders = HashMap::<_, Vec<usize>>::default();
        let mut distinct = Vec::new();
        for Sighting { source, chain, context } in sightings {
            let holders = holders.entry((chain.words(), context)).or_default();
            distinct.extend(holders.is_empty().then_some((*source, chain)));
            if holders.last() != Some(source) {
                holders.push(*source);
            }
        }
        let matched = |chains: &[(usize, &Chain)]| {
            stretches(chains.iter().flat_map(|(_, chain)| &chain.runs).map(|run| run.words.clone()), 1)
        };
        let copied = holders.into_iter().filter(|(_, holders)| holders.len() > 1);
        Self {
            stretches: stretches(distinct.chunk_by(|a, b| a.0 == b.0).flat_map(matched), many),
            copies: copied.map(|((words, _), holders)| (words, holders.len())).collect(),
            is_most: false,
        }
    }

    /// Whether a chain of the document `words` is long, or has enough words that are not common.
    pub fn accepts(
        &self,
        chain: &Chain,
        words: &[u64],
        archive: &Archive,
        options: &Options,
    ) -> store::Result<bool> {
        if self.is_most || chain.matched() >= LONG_PASSAGE {
            return Ok(true);
        }
        let uncommon = |run: &Run| run.words.len() - inside(&self.stretches, &run.words);
        let mut counted: usize = chain.runs.iter().map(uncommon).sum();
        // An aligned chain may be a word or two short in the document, which splits its letters differently.
        let needed = options.min_words.min(chain.matched());
        let copies = self.copies.iter().filter(|(copied, _)| shared(copied, &chain.words()) > 0);
        let many = options.many.saturating_mul(copies.map(|&(_, copies)| copies).max().unwrap_or(1));
        let mut winnower = Winnower::default();
        for run in chain.runs.iter().filter(|run| (GRAM..SURE_RUN).contains(&run.words.len())) {
            if counted >= needed && is_stock_phrase(&words[run.words.clone()], archive, many, &mut winnower)?
            {
                counted -= uncommon(run);
            }
        }
        Ok(counted >= needed)
    }
}

/// A phrase that is too short to be aligned on its own is judged by its fingerprints: it is common if most of
/// them are in many sources.
fn is_stock_phrase(
    words: &[u64],
    archive: &Archive,
    many: usize,
    winnower: &mut Winnower,
) -> store::Result<bool> {
    let (mut known, mut common) = (0, 0);
    let keys: Vec<_> = (0..winnower.read(words)).map(|word| winnower.key(word)).collect();
    for postings in archive.postings.of(&keys)? {
        known += usize::from(!postings.is_empty());
        common += usize::from(archive.spans_sources(postings, many));
    }
    Ok(2 * common > known)
}

/// Whether these words are most of what a document has besides a template's.
pub(super) fn are_most(words: &[Range<usize>], document: &Document) -> bool {
    2 * covered(words.iter().cloned()) > document.own_words()
}

/// The words of each document that were discounted, with the same phrase in several documents as one group.
pub(super) fn gather(discounted: Vec<Vec<Range<usize>>>, documents: &[Document]) -> Vec<Group> {
    let (mut groups, mut places, mut winnower) = (Vec::new(), HashMap::default(), Winnower::default());
    for (document, (discounted, Document { prose, .. })) in discounted.into_iter().zip(documents).enumerate()
    {
        for words in discounted {
            // The least and the greatest hash of its phrases name it. A chance word more changes at most one.
            let keys = (0..winnower.read(&prose.words[words.clone()])).map(|word| winnower.key(word));
            let names = [keys.clone().min(), keys.max()];
            let place = names.iter().find_map(|name| places.get(name).copied()).unwrap_or(groups.len());
            places.extend(names.map(|name| (name, place)));
            groups.resize_with(groups.len().max(place + 1), || Group { source: None, members: Vec::new() });
            groups[place].members.push(Member { document, bytes: prose.bytes(&words), words });
        }
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.members.len()));
    groups
}
