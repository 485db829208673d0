//! Picks the sources that are worth reading whole, by aligning a small window around each seed.

use std::ops::Range;

use rayon::prelude::*;

use super::archive::Archive;
use super::chain::Aligner;
use super::common::{Common, Sighting, are_most};
use super::crowds::take_first_sources;
use super::pair::Document;
use super::prose::Prose;
use super::seeds::{NEAR_BYTES, Seed, Strength, look_up, seeds};
use super::{Options, SURE_RUN};
use crate::store;

/// The words on each side of a seed that are aligned: enough to tell a long passage from a short one.
const MARGIN_WORDS: usize = 96;
/// Windows that are worth handing to another thread.
const SEEDS_PER_TASK: usize = 32;

/// What screening found for one document.
pub(super) struct Screened {
    /// The sources that may share a passage with it, in order.
    pub sources: Vec<usize>,
    pub common: Common,
    /// The words that would be passages if they were not common.
    pub discounted: Vec<Range<usize>>,
}

/// `itself` is the document's own place in the archive, and `may_be_itself` holds of the sources with its name.
pub(super) fn screen(
    checked: &Document,
    archive: &Archive,
    itself: Option<usize>,
    may_be_itself: &dyn Fn(usize) -> bool,
    options: &Options,
) -> store::Result<Screened> {
    let (document, min_words) = (&checked.prose, options.min_words);
    let mut lookups = look_up(&document.words, archive)?;
    let mut sources = take_first_sources(&mut lookups, document, archive, may_be_itself)?;
    let mut seeds = seeds(&lookups, document.words.len(), archive, itself);
    sources.extend(seeds.extract_if(.., |seed| seed.strength == Strength::Evident).map(|seed| seed.source));
    sources.sort_unstable();
    seeds.retain(|seed| sources.binary_search(&seed.source).is_err());
    seeds.sort_by_key(|seed| seed.source);

    // A window may hold only part of a passage, so the user's limit is left to the whole alignment.
    let options = Options { min_words: options.min_words.min(SURE_RUN), ..*options };
    let align = |aligner: &mut Aligner, seed: &Seed| {
        align_window(aligner, document, archive, seed, options.min_words)
    };
    let found: Vec<_> = seeds
        .par_iter()
        .with_min_len(SEEDS_PER_TASK)
        .map_init(Aligner::default, align)
        .collect::<store::Result<_>>()?;
    let sightings: Vec<_> = found.into_iter().flatten().collect();

    let (mut common, mut discounted) = (Common::new(&sightings, options.many), Vec::new());
    for Sighting { source, chain, .. } in &sightings {
        if sources.last() == Some(source) || common.accepts(chain, &document.words, archive, &options)? {
            sources.push(*source);
        } else if chain.matched() >= min_words {
            discounted.push(chain.words());
        }
    }
    if are_most(&discounted, checked) {
        (common.is_most, discounted) = (true, Vec::new());
        sources.extend(sightings.iter().map(|sighting| sighting.source));
    }
    sources.sort_unstable();
    sources.dedup();
    Ok(Screened { sources, common, discounted })
}

fn align_window(
    aligner: &mut Aligner,
    document: &Prose,
    archive: &Archive,
    seed: &Seed,
    min_words: usize,
) -> store::Result<Vec<Sighting>> {
    let bytes = seed.source_bytes.start.saturating_sub(NEAR_BYTES)..seed.source_bytes.end + NEAR_BYTES;
    let window = aligner.source(archive.excerpt(seed.source, bytes)?);
    let words = seed.words.start.saturating_sub(MARGIN_WORDS)
        ..document.words.len().min(seed.words.end + MARGIN_WORDS);
    Ok(aligner
        .align(document, words, &window, min_words)
        .into_iter()
        .map(|chain| Sighting::new(seed.source, chain, &window))
        .collect())
}
