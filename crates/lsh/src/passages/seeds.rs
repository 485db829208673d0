//! Where in the archive a document is worth aligning.

use std::ops::Range;

use lp_core::top_k;
use rayon::prelude::*;

use super::archive::{Archive, CELL};
use super::postings::{Posting, cell_of};
use super::winnow::{GRAM, WINDOW, Winnower};
use crate::store;

/// A fingerprint with more postings is followed only to the first so many, and to those near a rarer one's.
/// This bounds the work on stock phrases, and on a passage that a whole class shares.
pub(super) const MAX_POSTINGS: usize = 32;
/// Hits belong together within this many bytes of the source, which is many times what a sure run takes.
pub(super) const NEAR_BYTES: usize = 768;
const NEAR_CELLS: u32 = (NEAR_BYTES / CELL) as u32;
/// Hits belong together within this many words of the document.
const NEAR_WORDS: u32 = 48;
/// A sure run has two fingerprints that start so many words apart.
const SURE_DISTANCE: Range<u32> = GRAM as u32..(GRAM + WINDOW) as u32;
/// So many hits together are a passage beyond doubt.
const EVIDENT_HITS: usize = 24;
/// Weak seeds that are tried for any document, and the words for which it gets one more. More of them find
/// more rewording, at a few microseconds each.
const WEAK_SEEDS: usize = 32;
const WORDS_PER_WEAK_SEED: usize = 128;
/// A lone fingerprint with more than four postings is a stock phrase, and no seed.
const MIN_WEIGHT: f32 = 0.25;
/// Looking up every phrase, not only the fingerprints, finds a little more rewording in four times the time.
/// It is done while the archive has at most so many postings, or the document so many words.
const THOROUGH_POSTINGS: usize = 1 << 20;
const THOROUGH_WORDS: usize = 2000;
/// Lookups that are worth handing to another thread.
const LOOKUPS_PER_TASK: usize = 512;

/// How strongly a seed suggests a passage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Strength {
    /// There is one.
    Evident,
    /// A sure run would look like this.
    Sure,
    /// Only rewording would. The rarer its fingerprints, the higher the weight.
    Weak(f32),
}

/// Fingerprints that lie together in the document and in one source.
#[derive(Clone, Debug)]
pub(super) struct Seed {
    pub source: usize,
    pub words: Range<usize>,
    pub source_bytes: Range<usize>,
    pub strength: Strength,
}

/// A phrase of the document, by its first word, and where the archive has it.
#[derive(Clone, Copy)]
pub(super) struct Lookup<'a> {
    pub word: u32,
    pub postings: &'a [Posting],
}

#[derive(Clone, Copy)]
struct Hit {
    cell: u32,
    word: u32,
    /// The postings of its fingerprint.
    frequency: u32,
}

/// The seeds of a document of so many `words` in every source but `itself`: all that are evident or sure, and the best weak ones.
///
/// A run of [`SURE_RUN`](super::SURE_RUN) words gives a sure or evident seed, unless two of its fingerprints
/// each have more than [`MAX_POSTINGS`] postings.
pub(super) fn seeds(lookups: &[Lookup], words: usize, archive: &Archive, itself: Option<usize>) -> Vec<Seed> {
    let mut hits = hits(lookups);
    let own_cells = itself.map_or(0..0, |source| archive.cells(source));
    hits.retain(|hit| !own_cells.contains(&hit.cell));
    hits.par_sort_unstable_by_key(|hit| u64::from(hit.cell) << 32 | u64::from(hit.word));

    let (mut seeds, mut weak) = (Vec::new(), Vec::new());
    for stretch in hits.chunk_by_mut(are_near_in_archive) {
        stretch.sort_unstable_by_key(|hit| (hit.word, hit.cell));
        for together in stretch.chunk_by_mut(|a, b| b.word - a.word <= NEAR_WORDS) {
            together.sort_unstable_by_key(|hit| (hit.cell, hit.word));
            for cluster in together.chunk_by_mut(are_near_in_archive) {
                match strength(cluster) {
                    Strength::Weak(weight) => {
                        weak.extend((weight >= MIN_WEIGHT).then_some((weight, &*cluster)))
                    }
                    _ => seeds.extend(by_source(cluster, archive)),
                }
            }
        }
    }
    let allowed = WEAK_SEEDS + words / WORDS_PER_WEAK_SEED;
    top_k::keep_first(&mut weak, allowed, |a, b| b.0.total_cmp(&a.0));
    seeds.extend(weak.into_iter().flat_map(|(_, cluster)| by_source(cluster, archive)));
    seeds
}

/// The sources, in order, in which these phrases alone show a passage beyond doubt.
pub(super) fn evident_sources(lookups: &[Lookup], archive: &Archive) -> Vec<usize> {
    if lookups.len() < EVIDENT_HITS {
        return Vec::new();
    }
    let evident =
        seeds(lookups, 0, archive, None).into_iter().filter(|seed| seed.strength == Strength::Evident);
    let mut sources: Vec<_> = evident.map(|seed| seed.source).collect();
    sources.sort_unstable();
    sources.dedup();
    sources
}

fn are_near_in_archive(a: &Hit, b: &Hit) -> bool {
    b.cell - a.cell <= NEAR_CELLS
}

/// The document's phrases that the archive has, in order.
pub(super) fn look_up<'a>(words: &[u64], archive: &'a Archive) -> store::Result<Vec<Lookup<'a>>> {
    let mut winnower = Winnower::default();
    let phrases = winnower.read(words);
    let chosen = if archive.fingerprints() <= THOROUGH_POSTINGS || words.len() <= THOROUGH_WORDS {
        (0..phrases as u32).collect()
    } else {
        winnower.winnow();
        winnower.chosen().to_vec()
    };
    let look_up = |words: &[u32]| {
        let keys: Vec<_> = words.iter().map(|&word| winnower.key(word as usize)).collect();
        let found =
            words.iter().zip(archive.postings.of(&keys)?).filter(|(_, postings)| !postings.is_empty());
        Ok(found.map(|(&word, postings)| Lookup { word, postings }).collect())
    };
    let found: Vec<Vec<_>> =
        chosen.par_chunks(LOOKUPS_PER_TASK).map(look_up).collect::<store::Result<_>>()?;
    Ok(found.into_iter().flatten().collect())
}

fn hits(lookups: &[Lookup]) -> Vec<Hit> {
    let mut hits =
        Vec::with_capacity(lookups.iter().map(|lookup| lookup.postings.len().min(MAX_POSTINGS + 1)).sum());
    for (place, &Lookup { word, postings }) in lookups.iter().enumerate() {
        let hit = |&posting: &Posting| Hit { cell: cell_of(posting), word, frequency: postings.len() as u32 };
        let (first, rest) = postings.split_at(postings.len().min(MAX_POSTINGS));
        // In a row of zeros every phrase is a fingerprint, and the same one. Those that do not overlap suffice.
        let mut recent = lookups[place.saturating_sub(GRAM)..place].iter();
        if !rest.is_empty()
            && !word.is_multiple_of(GRAM as u32)
            && recent.any(|earlier| std::ptr::eq(earlier.postings, postings))
        {
            continue;
        }
        hits.extend(first.iter().map(hit));
        if rest.is_empty() {
            continue;
        }
        let reach = SURE_DISTANCE.end as usize;
        for other in &lookups[place.saturating_sub(reach)..lookups.len().min(place + reach)] {
            if other.postings.len() <= MAX_POSTINGS && SURE_DISTANCE.contains(&other.word.abs_diff(word)) {
                hits.extend(other.postings.iter().filter_map(|&rare| nearest(rest, cell_of(rare))).map(hit));
            }
        }
    }
    hits
}

/// The posting nearest to `cell`, if it is near.
fn nearest(postings: &[Posting], cell: u32) -> Option<&Posting> {
    let next = postings.partition_point(|&posting| cell_of(posting) < cell);
    let distance = |posting: &&Posting| cell_of(**posting).abs_diff(cell);
    let around = &postings[next.saturating_sub(1)..postings.len().min(next + 1)];
    around.iter().min_by_key(distance).filter(|posting| distance(posting) <= NEAR_CELLS)
}

#[inline]
fn strength(hits: &[Hit]) -> Strength {
    let weight = |hit: &Hit| 1.0 / hit.frequency as f32;
    if let [only] = hits {
        return Strength::Weak(weight(only));
    }
    let mut words: Vec<u32> = hits.iter().map(|hit| hit.word).collect();
    words.sort_unstable();
    words.dedup();
    let has_partner = |(place, word): (usize, &u32)| {
        words[place..].iter().take(GRAM + 1).any(|later| SURE_DISTANCE.contains(&(later - word)))
    };
    if words.len() >= EVIDENT_HITS {
        Strength::Evident
    } else if words.iter().enumerate().any(has_partner) {
        Strength::Sure
    } else {
        Strength::Weak(hits.iter().map(weight).sum())
    }
}

/// The seeds of a cluster in the order of its cells, which may run on from one source into the next.
fn by_source(mut cluster: &[Hit], archive: &Archive) -> impl Iterator<Item = Seed> {
    std::iter::from_fn(move || {
        let source = archive.source_of(cluster.first()?.cell);
        let cells = archive.cells(source);
        let hits = cluster.split_off(..cluster.partition_point(|hit| hit.cell < cells.end).max(1))?;
        let words = hits.iter().map(|hit| hit.word as usize);
        let byte = |hit: &Hit| (hit.cell - cells.start) as usize * CELL;
        Some(Seed {
            source,
            words: words.clone().min()?..words.max()? + GRAM,
            source_bytes: byte(hits.first()?)..byte(hits.last()?) + CELL,
            strength: strength(hits),
        })
    })
}
