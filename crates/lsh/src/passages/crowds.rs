//! Long passages that very many sources hold. Aligning a document with each would take quadratic time in a class
//! that copied one text, so the first few sources stand for the rest.

use std::ops::Range;

use super::archive::Archive;
use super::chain::Aligner;
use super::prose::{Prose, inside, stretches};
use super::seeds::{Lookup, MAX_POSTINGS, evident_sources};
use super::{GRAM, LONG_PASSAGE};
use crate::store;

/// The postings of each frequent phrase that propose sources in one round.
const PROPOSING_POSTINGS: usize = 3;
/// Each round takes sources for the phrases that those of the earlier rounds lack.
const MAX_ROUNDS: usize = 4;
/// A rare phrase belongs to the crowd's passage if a frequent one lies within this many words.
const REACH: usize = 24;

/// Finds the first sources of such passages, and drops the `lookups` of the phrases that these have word for word.
/// What the document adds or changes is still looked up, so a source that shares that too is found.
pub(super) fn take_first_sources(
    lookups: &mut Vec<Lookup>,
    document: &Prose,
    archive: &Archive,
    is_excluded: &dyn Fn(usize) -> bool,
) -> store::Result<Vec<usize>> {
    let is_frequent = |lookup: &&Lookup| lookup.postings.len() > MAX_POSTINGS;
    let around = |lookup: &Lookup| (lookup.word as usize).saturating_sub(REACH)..lookup.word as usize + REACH;
    let crowded = stretches(lookups.iter().filter(is_frequent).map(around), 1);
    let (mut tried, mut sources, mut aligner) = (Vec::new(), Vec::new(), None);
    for _ in 0..MAX_ROUNDS {
        let first = lookups.iter().filter(is_frequent);
        let first =
            first.map(|lookup| Lookup { postings: &lookup.postings[..PROPOSING_POSTINGS], ..*lookup });
        let mut proposed = evident_sources(&first.collect::<Vec<_>>(), archive);
        proposed.retain(|&source| !tried.contains(&source) && !is_excluded(source));
        if proposed.is_empty() {
            break;
        }
        // The first words of the phrases that lie in a verbatim run.
        let mut shared: Vec<Range<usize>> = Vec::new();
        for &source in &proposed {
            let aligner: &mut Aligner = aligner.get_or_insert_default();
            let prose = aligner.source(archive.text(source)?);
            let chains = aligner.align(document, 0..document.words.len(), &prose, LONG_PASSAGE);
            sources.extend((!chains.is_empty()).then_some(source));
            let runs = chains.iter().flat_map(|chain| &chain.runs).filter(|run| run.words.len() >= GRAM);
            shared.extend(runs.map(|run| run.words.start..run.words.end - (GRAM - 1)));
        }
        let shared = stretches(shared, 1);
        lookups.retain(|lookup| {
            let word = lookup.word as usize..lookup.word as usize + 1;
            inside(&shared, &word) == 0 || inside(&crowded, &word) == 0
        });
        tried.extend(proposed);
    }
    Ok(sources)
}
