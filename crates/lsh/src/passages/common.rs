//! Short phrases that many sources hold, which do not count.

use std::ops::Range;

use super::archive::Archive;
use super::chain::Chain;
use super::prose::{inside, stretches};
use super::runs::Run;
use super::winnow::{GRAM, Winnower};
use super::{LONG_PASSAGE, Options, SURE_RUN};
use crate::store;

/// What is known of the common phrases in one document.
#[derive(Default)]
pub(super) struct Common {
    /// The words that were matched in many sources.
    stretches: Vec<Range<usize>>,
}

impl Common {
    /// From the chains that were found in each source, in the order of the sources.
    pub fn new(chains: &[(usize, Chain)], many: usize) -> Self {
        let matched = |chains: &[(usize, Chain)]| {
            stretches(chains.iter().flat_map(|(_, chain)| &chain.runs).map(|run| run.words.clone()), 1)
        };
        Self { stretches: stretches(chains.chunk_by(|a, b| a.0 == b.0).flat_map(matched), many) }
    }

    /// Whether a chain of the document `words` is long, or has enough words that are not common.
    pub fn accepts(
        &self,
        chain: &Chain,
        words: &[u64],
        archive: &Archive,
        options: &Options,
    ) -> store::Result<bool> {
        if chain.matched() >= LONG_PASSAGE {
            return Ok(true);
        }
        let uncommon = |run: &Run| run.words.len() - inside(&self.stretches, &run.words);
        let mut counted: usize = chain.runs.iter().map(uncommon).sum();
        // An aligned chain may be a word or two short in the document, which splits its letters differently.
        let needed = options.min_words.min(chain.matched());
        let mut winnower = Winnower::default();
        for run in chain.runs.iter().filter(|run| (GRAM..SURE_RUN).contains(&run.words.len())) {
            if counted >= needed
                && is_stock_phrase(&words[run.words.clone()], archive, options.many, &mut winnower)?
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
