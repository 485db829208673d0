//! Picks the sources that are worth reading whole, by aligning a small window around each seed.

use rayon::prelude::*;

use super::archive::Archive;
use super::chain::{Aligner, Chain};
use super::common::Common;
use super::prose::Prose;
use super::seeds::{NEAR_BYTES, Seed, Strength, seeds};
use super::{Options, SURE_RUN};
use crate::store;

/// The words on each side of a seed that are aligned: enough to tell a long passage from a short one.
const MARGIN_WORDS: usize = 96;
/// Windows that are worth handing to another thread.
const SEEDS_PER_TASK: usize = 32;

/// The sources that may share a passage with `document`, in order, and its common phrases.
pub(super) fn screen(
    document: &Prose,
    archive: &Archive,
    itself: Option<usize>,
    options: &Options,
) -> store::Result<(Vec<usize>, Common)> {
    let mut seeds = seeds(&document.words, archive, itself)?;
    let mut sources: Vec<_> =
        seeds.extract_if(.., |seed| seed.strength == Strength::Evident).map(|seed| seed.source).collect();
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
    let chains: Vec<_> = found.into_iter().flatten().collect();

    let common = Common::new(&chains, options.many);
    for (source, chain) in &chains {
        if sources.last() != Some(source) && common.accepts(chain, &document.words, archive, &options)? {
            sources.push(*source);
        }
    }
    sources.sort_unstable();
    sources.dedup();
    Ok((sources, common))
}

fn align_window(
    aligner: &mut Aligner,
    document: &Prose,
    archive: &Archive,
    seed: &Seed,
    min_words: usize,
) -> store::Result<Vec<(usize, Chain)>> {
    let bytes = seed.source_bytes.start.saturating_sub(NEAR_BYTES)..seed.source_bytes.end + NEAR_BYTES;
    let window = aligner.source(archive.excerpt(seed.source, bytes)?);
    let words = seed.words.start.saturating_sub(MARGIN_WORDS)
        ..document.words.len().min(seed.words.end + MARGIN_WORDS);
    Ok(aligner
        .align(document, words, &window, min_words)
        .into_iter()
        .map(|chain| (seed.source, chain))
        .collect())
}
