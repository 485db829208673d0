//! All distances, a square tile at a time, as `f32` lower bounds. Unless they are few and are stored, no tile
//! outlives its use, so no n × n matrix is held.
//!
//! A tile's entry never exceeds the true distance divided by [`Tiles::unit`], whatever the rounding. At the
//! distances between targets and their nearest picks it is within 0.5% of that, and mostly far closer.

mod choice;
mod floats;
#[cfg(target_arch = "x86_64")]
mod grid;
mod listed;
mod mask;
mod passes;
mod plain;
mod sparse;
mod stored;
mod sweep;
#[cfg(test)]
mod tests;

use lp_core::Control;
use lp_core::lists::WeightedLists;
use lp_core::simd::{CacheLine, vectorised};
use rayon::prelude::*;

pub(crate) use choice::typical_distance;
pub(crate) use mask::for_each_below;
pub(crate) use passes::Nearest;
use stored::{Coded, Stored};

use crate::function::builtin::NearPairs;
use crate::function::{Distances, Metric};
use crate::numeric::{greater, lesser};

/// The side of a tile. A tile and its candidates' coordinates stay in the second-level cache, and it is a
/// multiple of every kernel's register block.
pub(crate) const SIDE: usize = 192;
/// Entries are capped here, so that sums of them stay finite.
const MAX_ENTRY: f32 = 1e30;

/// One number for each row or column of a tile.
pub(crate) type Line = [f32; SIDE];

/// Computes the tiles of some candidates: for a block of targets, it fills one line for each candidate.
type Strip<'s> = Box<dyn Fn(usize, &mut [Line]) + Send + Sync + 's>;

/// A way to compute tiles. Those for rows as points give squared distances.
trait Kernel: Sync {
    /// Prepares for at most [`SIDE`] candidates.
    fn strip<'s>(&'s self, candidates: &'s [usize]) -> Strip<'s>;

    /// The bytes of the kernel's own copy of the data.
    fn footprint(&self) -> usize;

    /// Makes a screen in at most `room` bytes, if the kernel has one that could pay for itself over `pairs`.
    fn add_screen(&mut self, _pairs: f64, _room: usize, _control: &Control) {}

    /// Prepares for at most [`SIDE`] candidates, if there is a screen.
    fn screened<'s>(&'s self, _candidates: &'s [usize]) -> Option<Screened<'s>> {
        None
    }
}

/// A faster way to the tiles of some candidates, when only the few entries under some limits matter.
struct Screened<'s> {
    /// Gives no more than the kernel's entries.
    bounds: Strip<'s>,
    refine: Refine<'s>,
    /// The share of entries up to which refining them is faster than computing all.
    break_even: f64,
}

/// For a block of targets, writes the kernel's entries at some places, each a line and a column.
type Refine<'s> = Box<dyn Fn(usize, &[[u8; 2]], &mut [Line]) + Send + Sync + 's>;

/// A computed tile.
pub(crate) struct Tile<'t> {
    /// A line for each candidate. Places past the last target hold [`f32::MAX`].
    pub lines: &'t [Line],
    /// The 16-bit lines of a stored tile, if the pass can read them. `lines` is then empty.
    coded: Option<&'t [Coded]>,
    /// The candidates are `strip`·[`SIDE`] and on, in the caller's list.
    pub strip: usize,
    /// The targets are `block`·[`SIDE`] and on.
    pub block: usize,
    /// The limits of its targets, padded with zeros.
    pub limits: Line,
    /// If the tile also stands for its mirror image, the limits that its candidates have as targets.
    pub mirror_limits: Option<Line>,
}

/// The tiles of some [`Distances`].
pub(crate) struct Tiles<'d> {
    pub distances: &'d Distances<'d>,
    /// The distance that an entry of 1 stands for; a power of two.
    pub unit: f64,
    /// The squared distance between points that an entry of 1 from the kernel stands for.
    squared_unit: f64,
    /// What each target's entries are multiplied by; empty without weights.
    weights: Vec<f32>,
    kernel: Box<dyn Kernel + 'd>,
    stored: Option<Stored>,
}

impl Tiles<'_> {
    /// The bytes that the data and its copies take.
    pub fn footprint(&self) -> usize {
        self.distances.footprint()
            + self.kernel.footprint()
            + if self.is_stored() { self.stored_size() } else { 0 }
    }

    /// Speeds up the passes that look for near pairs, in at most `room` more bytes. Their results stay the same.
    pub fn add_screen(&mut self, room: usize, control: &Control) {
        let pairs = self.distances.candidates() as f64 * self.distances.targets() as f64;
        // A screen knows nothing of weights.
        if self.weights.is_empty() {
            self.kernel.add_screen(pairs, room, control);
        }
    }

    /// The least limit that takes in every entry whose true distance is under `distance`.
    pub fn limit_for(&self, distance: f64) -> f32 {
        let scaled = distance / self.unit;
        let rounded = scaled as f32;
        if f64::from(rounded) < scaled { rounded.next_up() } else { rounded }
    }

    /// The pairs in the `lists` of the `listed` candidates, with the penalties in units.
    pub fn near_pairs(
        &self,
        listed: Vec<usize>,
        lists: WeightedLists<f32>,
        radii: Vec<f32>,
    ) -> NearPairs<f32> {
        let mut pairs = NearPairs::new(self.distances.candidates(), listed, lists, radii);
        pairs.penalties.extend(
            self.distances.penalties.iter().flat_map(|all| all.iter()).map(|penalty| penalty / self.unit),
        );
        pairs
    }

    fn blocks(&self) -> usize {
        self.distances.targets().div_ceil(SIDE)
    }

    /// Turns a kernel's entries into those of a tile.
    fn finish(&self, block: usize, lines: &mut [Line]) {
        let (metric, quarter) = (self.distances.metric(), (self.squared_unit / 4.0) as f32);
        vectorised!({
            let entries = lines.as_flattened_mut().iter_mut();
            match metric {
                Metric::Euclidean => {
                    entries.for_each(|entry| *entry = entry.sqrt() * (1.0 - 2.0 * f32::EPSILON))
                }
                Metric::Haversine => {
                    entries.for_each(|entry| *entry = entry.sqrt() * arc_per_chord(*entry * quarter))
                }
                _ => {}
            }
            if let Some(weights) = self.weights.as_chunks::<SIDE>().0.get(block) {
                for (entry, weight) in lines.iter_mut().flat_map(|line| line.iter_mut().zip(weights)) {
                    *entry = lesser(greater(*entry * weight - f32::MIN_POSITIVE, 0.0), MAX_ENTRY);
                }
            }
        });
        self.pad(block, lines);
    }

    /// Marks the places past the last target.
    fn pad(&self, block: usize, lines: &mut [Line]) {
        let targets = self.distances.targets() - block * SIDE;
        if targets < SIDE {
            lines.iter_mut().for_each(|line| line[targets..].fill(f32::MAX));
        }
    }

    /// For each block of targets, on all threads: folds the lines of `candidates`, in order, into a state that
    /// begins as `start(block)`.
    pub fn fold_blocks<T: Send>(
        &self,
        candidates: &[usize],
        start: impl Fn(usize) -> T + Sync,
        step: impl Fn(&mut T, &Tile) + Sync,
    ) -> Vec<T> {
        let strips: Vec<Strip> = candidates.chunks(SIDE).map(|chunk| self.kernel.strip(chunk)).collect();
        let run_block = |buffer: &mut Buffer, block| {
            let mut state = start(block);
            for (number, (strip, chunk)) in strips.iter().zip(candidates.chunks(SIDE)).enumerate() {
                let lines = &mut buffer.lines()[..chunk.len()];
                strip(block, lines);
                self.finish(block, lines);
                step(
                    &mut state,
                    &Tile {
                        lines,
                        coded: None,
                        strip: number,
                        block,
                        limits: [0.0; SIDE],
                        mirror_limits: None,
                    },
                );
            }
            state
        };
        (0..self.blocks())
            .into_par_iter()
            .map_init(|| Buffer::new(candidates.len().min(SIDE)), run_block)
            .collect()
    }
}

/// Just under the ratio of an arc to its chord, given the squared sine of half its angle. Halving the angle twice
/// leaves a series that converges fast, and unlike the library's arcsine this vectorises.
#[inline(always)]
fn arc_per_chord(squared_sine: f32) -> f32 {
    let squared_sine = lesser(squared_sine * (1.0 - 4.0 * f32::EPSILON), 1.0);
    // Each is 4cos² of half the angle before, and divides its squared sine.
    let first = 2.0 + 2.0 * (1.0 - squared_sine).sqrt();
    let second = 2.0 + first.sqrt();
    let small = squared_sine / (first * second);
    let series =
        1.0 + small * (1.0 / 6.0 + small * (3.0 / 40.0 + small * (5.0 / 112.0 + small * (35.0 / 1152.0))));
    4.0 / (first * second).sqrt() * series * (1.0 - 8.0 * f32::EPSILON)
}

/// Room for a tile.
struct Buffer(Vec<CacheLine>);

impl Buffer {
    fn new(lines: usize) -> Self {
        Self(vec![CacheLine::default(); lines * size_of::<Line>() / size_of::<CacheLine>()])
    }

    fn lines(&mut self) -> &mut [Line] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
