//! How many hashes must all agree, and how many chances a pair gets.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Family;
use crate::family::mix;

/// The most hash functions that [`Bands::choose`] uses. Time to hash and the size of the functions grow with it.
const MAX_FUNCTIONS: usize = 1 << 14;
/// The most tables that [`Bands::choose`] uses. Each takes 8.5 bytes for every item.
const MAX_BANDS: usize = 256;
/// Points that are hashed together. More reuse the functions better; fewer keep the hashes in cache.
const POINTS_PER_TASK: usize = 96;

/// What tables should tell apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Goal {
    /// Pairs within this distance should become candidates.
    pub near: f64,
    /// Pairs beyond this distance should not.
    pub far: f64,
    /// The accepted chance that a near pair is missed.
    pub miss: f64,
    /// About how many items there will be. With more, each far pair must be less likely to collide.
    pub items: usize,
}

/// No bands within the limit meet the goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no tables of a workable size find near pairs so surely; accept more misses or a smaller distance")]
pub struct Unreachable;

/// A pair is a candidate if all the `rows` hashes of at least one of the `bands` agree.
///
/// ```
/// let bands = lsh::Bands::with_rows(5, 0.8, 0.001).unwrap();
/// assert_eq!(bands.bands, 18);
/// assert!(bands.miss_probability(0.8) < 0.001);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bands {
    /// The number of tables.
    pub bands: usize,
    /// The hashes in the key of each.
    pub rows: usize,
}

impl Bands {
    /// The bands that meet the goal with the least expected work for a query: its hashes, and its collisions
    /// if every item lay at the far distance.
    pub fn choose(family: &impl Family, goal: &Goal) -> Result<Self, Unreachable> {
        let (near, far) =
            (family.collision_probability(goal.near), family.collision_probability_at_most(goal.far));
        let work = |bands: &Self| {
            bands.bands as f64 * (bands.rows as f64 + goal.items as f64 * far.powi(bands.rows as i32))
        };
        (1..=MAX_FUNCTIONS)
            .map_while(|rows| {
                Self::with_rows(rows, near, goal.miss).ok().filter(|bands| bands.bands <= MAX_BANDS)
            })
            .min_by(|a, b| work(a).total_cmp(&work(b)))
            .ok_or(Unreachable)
    }

    /// The fewest bands of so many rows that miss a pair of this collision probability at most so often.
    pub fn with_rows(rows: usize, collision: f64, miss: f64) -> Result<Self, Unreachable> {
        let in_band = collision.powf(rows as f64);
        let bands = if in_band >= 1.0 { 1.0 } else { (miss.ln() / (-in_band).ln_1p()).ceil() };
        let is_reachable = in_band > 0.0 && bands * rows as f64 <= MAX_FUNCTIONS as f64;
        is_reachable.then_some(Self { bands: (bands as usize).max(1), rows }).ok_or(Unreachable)
    }

    /// The number of hashes of each item.
    pub fn functions(self) -> usize {
        self.bands * self.rows
    }

    /// The chance that a pair of this collision probability shares no band: (1 − p^rows)^bands.
    pub fn miss_probability(self, collision: f64) -> f64 {
        (self.bands as f64 * (-collision.powf(self.rows as f64)).ln_1p()).exp()
    }

    /// The key of each point in every band, point after point, under [`functions`](Self::functions) of a family.
    pub fn keys_of<F: Family>(self, functions: &F::Functions, points: &[F::Point<'_>]) -> Vec<u32> {
        let mut keys = vec![0; points.len() * self.bands];
        // A stored index may have more functions than are ever chosen.
        let together = POINTS_PER_TASK.div_ceil(self.functions().div_ceil(MAX_FUNCTIONS));
        let tasks = keys.par_chunks_mut(together * self.bands).zip(points.par_chunks(together));
        tasks.for_each_init(Vec::new, |hashes, (keys, points)| {
            hashes.resize(points.len() * self.functions(), 0);
            F::hash(functions, points, hashes);
            self.keys(hashes, keys);
        });
        keys
    }

    /// Turns each band of `hashes` into one key. The keys are the same on every CPU and in every release.
    #[inline]
    pub fn keys(self, hashes: &[u32], keys: &mut [u32]) {
        const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
        let absorb =
            |state: u64, &hash: &u32| (state.rotate_left(29) ^ u64::from(hash)).wrapping_mul(MULTIPLIER);
        for (key, band) in keys.iter_mut().zip(hashes.chunks_exact(self.rows)) {
            *key = mix(band.iter().fold(MULTIPLIER, absorb)) as u32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Hyperplanes;

    #[test]
    fn the_chosen_bands_are_the_fewest_that_meet_the_goal_and_shut_out_far_pairs() {
        let goal = Goal { near: 1_f64.to_radians(), far: 10_f64.to_radians(), miss: 1e-3, items: 100_000 };
        let Bands { bands, rows } = Bands::choose(&Hyperplanes::Sparse, &goal).unwrap();
        let miss = |bands: usize, p: f64| (1.0 - p.powi(rows as i32)).powi(bands as i32);
        assert!(miss(bands, 179.0 / 180.0) <= 1e-3 && miss(bands - 1, 179.0 / 180.0) > 1e-3);
        assert!(miss(bands, 170.0 / 180.0) > 0.99);
        approx::assert_relative_eq!(
            Bands { bands, rows }.miss_probability(0.99),
            miss(bands, 0.99),
            epsilon = 1e-12
        );
    }

    #[test]
    fn impossible_goals_are_refused() {
        for (collision, miss) in [(0.0, 0.1), (0.5, 0.0), (1e-9, 0.1), (f64::NAN, 0.1), (0.5, f64::NAN)] {
            assert_eq!(Bands::with_rows(1, collision, miss), Err(Unreachable));
        }
        assert_eq!(Bands::with_rows(9, 1.0, 0.0), Ok(Bands { bands: 1, rows: 9 }));
    }
}
