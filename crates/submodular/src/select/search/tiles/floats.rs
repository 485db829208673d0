//! Squared distances as ‖x‖² + ‖y‖² − 2x·y in `f32`, on points that were centred in `f64`.
//!
//! With u = 2⁻²⁴ and d dimensions, rounding the points moves the result by at most 4u(‖x‖² + ‖y‖²), the product
//! by du(‖x‖² + ‖y‖²) in any order of summation, and the rest by 8u times the same. The stored squared norms are
//! lowered by that much.

use std::sync::Arc;

use lp_core::linalg::{View, set_product};
use lp_core::simd::vectorised;
use rayon::prelude::*;

use super::choice::Extent;
use super::{Kernel, Line, MAX_ENTRY, SIDE, Strip};
use crate::function::Distances;
use crate::function::distances::Points;
use crate::numeric::{greater, sum_pairs};

/// The share of ‖x‖² + ‖y‖² that covers the rounding of a product with this many terms.
pub(super) fn rounding_share(terms: usize) -> f64 {
    let share = (terms + 12) as f64 * f64::from(f32::EPSILON) / 2.0;
    (share / (1.0 - share).max(0.0)).min(1.0)
}

/// A squared norm less its share of the margin, and less enough to cover products that underflow.
pub(super) fn lowered(squared_norm: f64, terms: usize) -> f32 {
    (squared_norm * (1.0 - rounding_share(terms)) - 1e-30) as f32
}

/// The typical margin of an entry among points with these squared norms; infinite if one could overflow.
pub(super) fn margin(norms: [&[f32]; 2], terms: usize) -> f64 {
    let mean = |norms: &[f32]| norms.iter().map(|&norm| f64::from(norm)).sum::<f64>() / norms.len() as f64;
    let share = rounding_share(terms);
    let is_safe = share < 0.5 && norms.iter().all(|norms| norms.iter().all(|&norm| norm < MAX_ENTRY / 8.0));
    if is_safe { share * (mean(norms[0]) + mean(norms[1])) } else { f64::INFINITY }
}

/// Turns products into distances.
#[inline(always)]
pub(super) fn finish(line: &mut Line, own_norm: f32, norms: &[f32]) {
    for (entry, &norm) in line.iter_mut().zip(norms) {
        *entry = greater(own_norm + norm - 2.0 * *entry, 0.0);
    }
}

/// Points padded with zeros to whole blocks, and their lowered squared norms.
struct Centred {
    coordinates: Vec<f32>,
    norms: Vec<f32>,
}

pub(super) struct Floats {
    dimensions: usize,
    candidates: Arc<Centred>,
    targets: Arc<Centred>,
}

impl Floats {
    pub fn new(distances: &Distances, extent: &Extent, unit: f64) -> Self {
        let centred = |points| Arc::new(Centred::new(points, &extent.mean, unit.sqrt().recip()));
        let candidates = centred(&distances.from);
        let targets = if distances.is_symmetric() { candidates.clone() } else { centred(&distances.to) };
        Self { dimensions: extent.mean.len(), candidates, targets }
    }

    pub fn margin(&self) -> f64 {
        margin([&self.candidates.norms, &self.targets.norms], self.dimensions)
    }

    fn point<'s>(&self, side: &'s Centred, row: usize) -> &'s [f32] {
        &side.coordinates[row * self.dimensions..][..self.dimensions]
    }
}

impl Kernel for Floats {
    fn strip<'s>(&'s self, candidates: &'s [usize]) -> Strip<'s> {
        let points =
            candidates.iter().map(|&row| self.point(&self.candidates, row)).collect::<Vec<_>>().concat();
        Box::new(move |block, lines| {
            let targets =
                &self.targets.coordinates[block * SIDE * self.dimensions..][..SIDE * self.dimensions];
            set_product(
                lines.as_flattened_mut(),
                View::from_row_major_slice(&points, candidates.len(), self.dimensions),
                View::from_row_major_slice(targets, SIDE, self.dimensions).transpose(),
            );
            let norms = &self.targets.norms[block * SIDE..][..SIDE];
            vectorised!({
                for (line, &row) in lines.iter_mut().zip(candidates) {
                    finish(line, self.candidates.norms[row], norms);
                }
            });
        })
    }

    fn footprint(&self) -> usize {
        let targets =
            if Arc::ptr_eq(&self.candidates, &self.targets) { 0 } else { self.targets.coordinates.len() };
        size_of::<f32>() * (self.candidates.coordinates.len() + targets)
    }
}

impl Centred {
    fn new(points: &Points, mean: &[f64], scale: f64) -> Self {
        let (rows, dimensions) = (points.count().next_multiple_of(SIDE), mean.len());
        let (mut coordinates, mut norms) = (vec![0.0; rows * dimensions], vec![0.0; rows]);
        let centre = |point: &mut Vec<f64>, (row, (out, norm)): (usize, (&mut [f32], &mut f32))| {
            vectorised!({
                points.point(row, point);
                out.iter_mut()
                    .zip(&*point)
                    .zip(mean)
                    .for_each(|((out, x), mean)| *out = ((x - mean) * scale) as f32);
            });
            *norm = lowered(sum_pairs(out, out, |x, _| f64::from(x).powi(2)), dimensions);
        };
        let places =
            coordinates.par_chunks_exact_mut(dimensions).zip(&mut norms).take(points.count()).enumerate();
        places.for_each_init(|| vec![0.0; dimensions], centre);
        Self { coordinates, norms }
    }
}
