//! The options, and the sketches and filters that follow from them.

use super::{Batch, Error, Result};
use crate::Bands;
use crate::family::mix;
use crate::minhash::{Permutations, chance_of_fewer};

/// Under this, so many hashes are needed that they no longer help.
pub const MIN_THRESHOLD: f64 = 0.1;

/// The fewest and most rows. A band must fit into 128 bits, and needs 32 so that it does not collide by chance.
const ROWS: (usize, usize) = (2, 8);
/// From this many rows on, unrelated texts hardly ever collide, and more hashes would only cost time.
const ENOUGH_ROWS: usize = 5;
/// The most hashes to spend on bands of enough rows, and on shorter ones.
const HASHES: (usize, usize) = (128, 256);

/// What counts as a duplicate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// The least Jaccard similarity, from [`MIN_THRESHOLD`] to 1.
    pub threshold: f64,
    /// The accepted chance that a pair at the threshold is overlooked.
    pub miss: f64,
    /// The seed of the hashes.
    pub seed: u64,
    /// Whether to find every match. There are quadratically many in a group of copies.
    pub all_pairs: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { threshold: 0.8, miss: 1e-4, seed: 0, all_pairs: false }
    }
}

/// How documents are sketched, and which sketches make a pair worth comparing.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(super) options: Options,
    bands: Bands,
    permutations: Permutations,
    min_agreement: usize,
    masks: Vec<BandMask>,
}

/// Where a band lies in a sketch: in the eight hashes from `start` on, under `mask`.
#[derive(Clone, Copy, Debug)]
struct BandMask {
    start: usize,
    mask: u128,
    salt: u64,
}

impl Plan {
    /// Half of the miss probability is spent on the bands, and half on the least number of hashes that must agree.
    pub fn new(options: &Options) -> Result<Self> {
        let Options { threshold, miss, seed, .. } = *options;
        if !(MIN_THRESHOLD..=1.0).contains(&threshold) {
            return Err(Error::Threshold(threshold));
        }
        let is_affordable = |bands: &Bands| {
            bands.rows == ROWS.0
                || bands.functions() <= if bands.rows >= ENOUGH_ROWS { HASHES.0 } else { HASHES.1 }
        };
        let mut choices =
            (ROWS.0..=ROWS.1).rev().flat_map(|rows| Bands::with_rows(rows, threshold, miss / 2.0));
        let bands =
            choices.find(is_affordable).filter(|_| (1e-12..=0.5).contains(&miss)).ok_or(Error::Miss(miss))?;
        let width = bands.functions().max(ROWS.1);
        let min_agreement =
            (1..=width).take_while(|&least| chance_of_fewer(least, width, threshold) <= miss / 2.0).count();
        let band_mask = |band: usize| {
            let start = (band * bands.rows).min(width - ROWS.1);
            let mask = u128::MAX >> (16 * (ROWS.1 - bands.rows)) << (16 * (band * bands.rows - start));
            BandMask { start, mask, salt: mix(band as u64 + 1) }
        };
        let (permutations, masks) =
            (Permutations::new(width, seed), (0..bands.bands).map(band_mask).collect());
        Ok(Self { options: *options, bands, permutations, min_agreement, masks })
    }

    /// The bands.
    pub fn bands(&self) -> Bands {
        self.bands
    }

    /// An upper bound on the chance that a pair at the threshold is overlooked. Closer pairs are overlooked less.
    pub fn miss_probability(&self) -> f64 {
        let threshold = self.options.threshold;
        self.bands.miss_probability(threshold) + chance_of_fewer(self.min_agreement, self.width(), threshold)
    }

    /// Adds a document to `batch`. Repeated shingles count once. A document with none matches nothing.
    pub fn add(&self, shingles: &[u64], batch: &mut Batch) {
        self.sketch(shingles, batch);
        batch.shingles.push(shingles);
    }

    /// Appends just a sketch, in which each hash is folded to 16 bits. That can only add agreement.
    pub(super) fn sketch(&self, shingles: &[u64], batch: &mut Batch) {
        batch.minima.clear();
        batch.minima.resize(self.width(), u32::MAX);
        self.permutations.lower(shingles, &mut batch.minima);
        batch.sketches.extend(batch.minima.iter().map(|&hash| (hash ^ hash >> 16) as u16));
    }

    /// The number of hashes in a sketch.
    #[inline]
    pub(super) fn width(&self) -> usize {
        self.permutations.count()
    }

    /// A well-mixed key for each band.
    #[inline]
    pub(super) fn keys(&self, sketch: &[u16]) -> impl Iterator<Item = u64> {
        self.masks.iter().map(move |mask| {
            let band = mask.of(sketch);
            mix(band as u64 ^ ((band >> 64) as u64 ^ mask.salt).wrapping_mul(0x9e37_79b9_7f4a_7c15))
        })
    }

    /// Whether the documents with these sketches are compared.
    #[inline]
    pub(super) fn admits(&self, first: &[u16], second: &[u16]) -> bool {
        let agreement: u16 = first.iter().zip(second).map(|(first, second)| u16::from(first == second)).sum();
        usize::from(agreement) >= self.min_agreement
            && self.masks.iter().any(|mask| mask.of(first) == mask.of(second))
    }
}

impl BandMask {
    #[inline(always)]
    fn of(self, sketch: &[u16]) -> u128 {
        let hashes: [u16; ROWS.1] = sketch[self.start..][..ROWS.1].try_into().expect("eight hashes");
        u128::from_le_bytes(bytemuck::cast(hashes)) & self.mask
    }
}
