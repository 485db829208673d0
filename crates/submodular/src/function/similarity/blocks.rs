//! Many similarities at once, in `f64`, from matrix products.

use std::ops::Range;

use lp_core::linalg::set_product;
use lp_core::simd::vectorised;
use lp_core::{Dense, Matrix};
use rayon::prelude::*;

use super::Similarity;
use crate::Metric;
use crate::numeric::{greater, sum_pairs};

/// The rows on each side of a block, which then stays in the second-level cache.
const SIDE: usize = 160;
/// A squared distance that is this many times smaller than the squared norms has lost too many digits.
const MAX_CANCELLATION: f64 = 256.0;
/// Strips whose sums across the diagonal are held at a time.
const STRIPS_TOGETHER: usize = 32;

/// A similarity, ready to be computed in blocks.
pub(crate) struct Blocks<'s> {
    similarity: &'s Similarity<'s>,
    /// The centred points and their squared norms, where products apply.
    points: Option<(Dense<'static, f64>, Vec<f64>)>,
}

impl Similarity<'_> {
    pub(crate) fn blocks(&self) -> Blocks<'_> {
        let side = &self.distances.from;
        let has_products = !matches!(side.matrix, Matrix::Sparse(_))
            && !matches!(self.distances.metric(), Metric::Precomputed | Metric::Haversine);
        let centred = || {
            let (mut points, mut mean) =
                (Dense::zeros(side.count(), side.dimensions()), vec![0.0; side.dimensions()]);
            for row in 0..side.count() {
                side.point(row, points.row_mut(row));
                mean.iter_mut().zip(points.row(row)).for_each(|(mean, x)| *mean += x / side.count() as f64);
            }
            points.values_mut().iter_mut().zip(mean.iter().cycle()).for_each(|(x, mean)| *x -= mean);
            let norms = points.iter_rows().map(|point| sum_pairs(point, point, |x, _| x * x)).collect();
            (points, norms)
        };
        Blocks { similarity: self, points: has_products.then(centred) }
    }
}

impl Blocks<'_> {
    /// The bytes of its copy of the data.
    pub fn footprint(&self) -> usize {
        self.points.as_ref().map_or(0, |points| size_of_val(points.0.values()))
    }

    /// Calls `visit(place among the items, first other, similarities)` for runs of `others`.
    fn for_each_line(
        &self,
        items: &[usize],
        others: Range<usize>,
        mut visit: impl FnMut(usize, usize, &[f64]),
    ) {
        let Similarity { distances, decay, .. } = self.similarity;
        let (metric, mut block) = (distances.metric(), vec![0.0; items.len() * SIDE]);
        let points = self.points.as_ref().map(|(points, norms)| (points.select_rows(items), points, norms));
        for run in others.clone().step_by(SIDE).map(|first| first..others.end.min(first + SIDE)) {
            let block = &mut block[..items.len() * run.len()];
            if let Some((ours, points, _)) = &points {
                set_product(block, ours.factor(), points.slice_rows(run.clone()).factor().transpose());
            }
            for (place, (line, &item)) in block.chunks_mut(run.len()).zip(items).enumerate() {
                let Some((_, _, norms)) = &points else {
                    line.iter_mut()
                        .zip(run.clone())
                        .for_each(|(entry, other)| *entry = self.similarity.get(item, other));
                    visit(place, run.start, line);
                    continue;
                };
                let mut is_inexact = [false; SIDE];
                vectorised!({
                    for ((entry, norm), is_inexact) in
                        line.iter_mut().zip(&norms[run.clone()]).zip(&mut is_inexact)
                    {
                        *entry = greater(norms[item] + norm - 2.0 * *entry, 0.0);
                        *is_inexact = MAX_CANCELLATION * *entry <= norms[item] + norm;
                    }
                    match metric {
                        Metric::Cosine => {
                            line.iter_mut().for_each(|entry| *entry = greater(1.0 - 0.25 * *entry, 0.0))
                        }
                        Metric::Euclidean => {
                            line.iter_mut().for_each(|entry| *entry = exp(-decay * entry.sqrt()))
                        }
                        _ => line.iter_mut().for_each(|entry| *entry = exp(-decay * *entry)),
                    }
                });
                if is_inexact != [false; SIDE] {
                    (0..line.len())
                        .filter(|&other| is_inexact[other])
                        .for_each(|other| line[other] = self.similarity.get(item, run.start + other));
                }
                visit(place, run.start, line);
            }
        }
    }

    /// The similarities of `items` to all items.
    pub fn rows(&self, items: &[usize]) -> Dense<'static, f64> {
        let count = self.similarity.items();
        let mut rows = Dense::zeros(items.len(), count);
        rows.values_mut().par_chunks_mut(SIDE * count).zip(items.par_chunks(SIDE)).for_each(
            |(rows, items)| {
                self.for_each_line(items, 0..count, |place, first, line| {
                    rows[place * count + first..][..line.len()].copy_from_slice(line)
                });
            },
        );
        rows
    }

    /// For each item, the sum of `of_run(first other, similarities)` over runs of all items.
    pub fn sums(&self, of_run: impl Fn(usize, &[f64]) -> f64 + Sync) -> Vec<f64> {
        let all = Vec::from_iter(0..self.similarity.items());
        let of_strip = |items: &[usize]| {
            let mut sums = vec![0.0; items.len()];
            self.for_each_line(items, 0..all.len(), |place, first, line| sums[place] += of_run(first, line));
            sums
        };
        all.par_chunks(SIDE).flat_map_iter(of_strip).collect()
    }

    /// Each item's similarity to all items, from the blocks on and above the diagonal.
    pub fn degrees(&self) -> Vec<f64> {
        let all = Vec::from_iter(0..self.similarity.items());
        let of_strip = |items: &[usize]| {
            let mut sums = vec![0.0; all.len()];
            self.for_each_line(items, items[0]..all.len(), |place, first, line| {
                sums[items[place]] += sum_pairs(line, line, |entry, _| entry);
                if first > items[0] {
                    sums[first..].iter_mut().zip(line).for_each(|(sum, entry)| *sum += entry);
                }
            });
            sums
        };
        let mut degrees = vec![0.0; all.len()];
        for strips in all.chunks(STRIPS_TOGETHER * SIDE) {
            for sums in strips.par_chunks(SIDE).map(of_strip).collect::<Vec<_>>() {
                degrees.iter_mut().zip(sums).for_each(|(degree, sum)| *degree += sum);
            }
        }
        degrees
    }
}

/// eˣ for x ≤ 0, to 13 digits down to e⁻⁷⁰⁰. Unlike the library's, it vectorises.
#[inline(always)]
fn exp(x: f64) -> f64 {
    /// Adding this leaves a small whole number in the last bits of the sum.
    const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
    const FACTORIALS: [f64; 12] =
        [1.0, 1.0, 2.0, 6.0, 24.0, 120.0, 720.0, 5040.0, 40320.0, 362880.0, 3628800.0, 39916800.0];
    let x = greater(x, -700.0);
    let shifted = x * std::f64::consts::LOG2_E + ROUNDER;
    let y = x - (shifted - ROUNDER) * std::f64::consts::LN_2;
    // Even and odd powers apart, so that a step need not wait for the one before.
    let half = |first: usize| {
        (0..5).rev().fold(1.0 / FACTORIALS[10 + first], |sum, step| {
            sum * (y * y) + 1.0 / FACTORIALS[2 * step + first]
        })
    };
    (half(0) + y * half(1)) * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

#[test]
fn the_vector_exponential_is_the_library_s() {
    for x in (0..70_000).map(|step| f64::from(step) / -100.3) {
        assert!((exp(x) / x.exp() - 1.0).abs() < 2e-13, "{x}");
    }
}
