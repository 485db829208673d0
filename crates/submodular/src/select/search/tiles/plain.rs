//! Kernels in `f64` that subtract before they square, and so lose nothing to cancellation.

use lp_core::simd::vectorised;
use rayon::prelude::*;

use super::{Kernel, MAX_ENTRY, SIDE, Strip};
use crate::function::{Distances, Metric};
use crate::numeric::lesser;

/// An entry that is at most `scaled`. Rounding is relative down to where `f32` underflows, and 0 from there.
#[inline(always)]
pub(super) fn rounded_down(scaled: f64) -> f32 {
    let entry = lesser(scaled * (1.0 - f64::from(f32::EPSILON)), MAX_ENTRY.into()) as f32;
    if entry < f32::MIN_POSITIVE { 0.0 } else { entry }
}

/// Asks [`Distances::get`] for each entry.
pub(super) struct OneByOne<'d> {
    distances: &'d Distances<'d>,
    per_unit: f64,
}

impl<'d> OneByOne<'d> {
    pub fn new(distances: &'d Distances, unit: f64) -> Self {
        Self { distances, per_unit: unit.recip() }
    }
}

impl Kernel for OneByOne<'_> {
    fn strip<'s>(&'s self, candidates: &'s [usize]) -> Strip<'s> {
        let (distances, error) = (self.distances, self.distances.error());
        Box::new(move |block, lines| {
            for (line, &candidate) in lines.iter_mut().zip(candidates) {
                for (entry, target) in line.iter_mut().zip(block * SIDE..distances.targets()) {
                    let distance = error.lower(distances.plain(candidate, target));
                    let squared = match distances.metric() {
                        Metric::Euclidean => distance * distance,
                        Metric::Cosine => 2.0 * distance,
                        Metric::Sqeuclidean | Metric::Precomputed => distance,
                        Metric::Haversine => unreachable!("places are dense"),
                    };
                    *entry = rounded_down(squared * self.per_unit);
                }
            }
        })
    }

    fn footprint(&self) -> usize {
        0
    }
}

/// Sums squared differences, for many targets at once.
pub(super) struct Differences<'d> {
    distances: &'d Distances<'d>,
    /// For each block, and in it for each axis, the targets' coordinates.
    targets: Vec<[f64; SIDE]>,
    per_unit: f64,
}

impl<'d> Differences<'d> {
    /// Targets whose sums stay in registers.
    const WIDTH: usize = 32;

    pub fn new(distances: &'d Distances, unit: f64) -> Self {
        let (points, dimensions) = (&distances.to, distances.to.dimensions());
        let mut targets = vec![[0.0; SIDE]; points.count().div_ceil(SIDE) * dimensions];
        targets.par_chunks_mut(dimensions).enumerate().for_each(|(block, axes)| {
            let mut point = vec![0.0; dimensions];
            for (place, row) in (block * SIDE..points.count()).take(SIDE).enumerate() {
                points.point(row, &mut point);
                axes.iter_mut().zip(&point).for_each(|(axis, &coordinate)| axis[place] = coordinate);
            }
        });
        Self { distances, targets, per_unit: unit.recip() }
    }
}

impl Kernel for Differences<'_> {
    fn strip<'s>(&'s self, candidates: &'s [usize]) -> Strip<'s> {
        let dimensions = self.distances.from.dimensions();
        let mut points = vec![0.0; candidates.len() * dimensions];
        points
            .chunks_exact_mut(dimensions)
            .zip(candidates)
            .for_each(|(point, &row)| self.distances.from.point(row, point));
        let error = self.distances.squared_error();
        Box::new(move |block, lines| {
            let axes = &self.targets[block * dimensions..][..dimensions];
            let used = (self.distances.targets() - block * SIDE).min(SIDE);
            vectorised!({
                for first in (0..used).step_by(Self::WIDTH) {
                    for (line, point) in lines.iter_mut().zip(points.chunks_exact(dimensions)) {
                        let mut sums = [0.0; Self::WIDTH];
                        for (axis, coordinate) in axes.iter().zip(point) {
                            for (sum, other) in sums.iter_mut().zip(&axis[first..first + Self::WIDTH]) {
                                *sum += (coordinate - other).powi(2);
                            }
                        }
                        for (entry, sum) in line[first..first + Self::WIDTH].iter_mut().zip(sums) {
                            *entry = rounded_down(error.lower(sum) * self.per_unit);
                        }
                    }
                }
            });
        })
    }

    fn footprint(&self) -> usize {
        size_of_val(&self.targets[..])
    }
}
