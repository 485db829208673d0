//! The row sums of the pairwise bound at one point, and the gradient of their mean.
//!
//! With pᵢⱼ = min(|rᵢⱼ|·wⱼ/wᵢ, rᵢⱼ²/θⱼ), row i sums to at most rᵢᵢ + (k − 1)·θᵢ + Σⱼ max(pᵢⱼ − θᵢ, 0), which needs no sorting.

use lp_core::Dense;
use lp_core::linalg::product;
use lp_core::simd::{Simd, WithSimd, arch};
use rayon::prelude::*;

use crate::largest::largest;

/// The number of variables is a multiple of this, and so of the length of any vector register.
pub(super) const PADDING: usize = 16;
/// Rows that one thread takes, at least.
const ROWS_PER_TASK: usize = 128;

pub(super) struct Rows {
    /// R = A + LLᵀ, with zeros on its diagonal.
    entries: Dense<'static, f32>,
    diagonal: Vec<f32>,
    pub weights: Vec<f32>,
    pub floors: Vec<f32>,
    over_weights: Vec<f32>,
    over_floors: Vec<f32>,
    /// k − 1.
    others: usize,
}

impl Rows {
    /// For L = 0. There are no sums until the point is [`set`](Self::set).
    pub fn new(matrix: &Dense<'static, f32>, nonzeros: usize) -> Self {
        let mut entries = matrix.clone();
        let diagonal = (0..matrix.rows()).map(|i| std::mem::take(&mut entries.row_mut(i)[i])).collect();
        let [weights, floors, over_weights, over_floors] = Default::default();
        Self { entries, diagonal, weights, floors, over_weights, over_floors, others: nonzeros - 1 }
    }

    /// The best floor of a row by itself: its largest term under these weights that does not count.
    pub fn largest_left_out(&self, row: usize, weights: &[f32]) -> f32 {
        let terms =
            Vec::from_iter(self.entries.row(row).iter().zip(weights).map(|(entry, weight)| entry * weight));
        largest(&terms, self.others + 1).get(self.others).map_or(0.0, |term| term.size as f32 / weights[row])
    }

    pub fn set(
        &mut self,
        matrix: &Dense<'_, f32>,
        factor: &Dense<'_, f32>,
        log_weights: &[f32],
        log_floors: &[f32],
    ) {
        for (i, shift) in product(factor.factor(), factor.factor().transpose()).iter_rows().enumerate() {
            let row = self.entries.row_mut(i);
            row.iter_mut()
                .zip(matrix.row(i))
                .zip(shift)
                .for_each(|((entry, plain), shift)| *entry = plain + shift);
            self.diagonal[i] = std::mem::take(&mut row[i]);
        }
        [self.weights, self.floors] =
            [log_weights, log_floors].map(|logs| logs.iter().map(|log| log.exp()).collect());
        [self.over_weights, self.over_floors] =
            [&self.weights, &self.floors].map(|values| values.iter().map(|value| value.recip()).collect());
    }

    pub fn sums(&self) -> Vec<f32> {
        let sum = |row: usize| {
            self.diagonal[row]
                + self.others as f32 * self.floors[row]
                + arch().dispatch(Excess { rows: self, row })
        };
        (0..self.diagonal.len()).into_par_iter().with_min_len(ROWS_PER_TASK).map(sum).collect()
    }

    /// The gradients of Σ multiplier × sum in the logarithms of the weights and of the floors. That in L is `slopes`·L.
    pub fn gradients(
        &self,
        multipliers: &[f32],
        smoothing: f32,
        slopes: &mut Dense<'_, f32>,
    ) -> [Vec<f32>; 2] {
        let (shifted, sharpness) = (slopes.rows(), smoothing.recip());
        let mut outputs = Vec::from_iter(slopes.values_mut().chunks_exact_mut(shifted));
        outputs.resize_with(multipliers.len(), Default::default);
        let of_row = |(row, slopes): (usize, &mut [f32])| {
            let [of_weight, counted, relieved] =
                arch().dispatch(Gradient { rows: self, row, multipliers, sharpness, slopes: &mut *slopes });
            if let Some(slope) = slopes.get_mut(row) {
                *slope = 2.0 * multipliers[row];
            }
            (of_weight, self.floors[row] * (multipliers[row] * self.others as f32 - counted) - relieved)
        };
        let (of_weights, of_floors) =
            outputs.into_par_iter().enumerate().with_min_len(ROWS_PER_TASK).map(of_row).unzip();
        [of_weights, of_floors]
    }
}

#[inline(always)]
fn vectors<S: Simd>(values: &[f32]) -> &[S::f32s] {
    S::as_simd_f32s(values).0
}

/// Σⱼ max(pᵢⱼ − θᵢ, 0).
struct Excess<'a> {
    rows: &'a Rows,
    row: usize,
}

impl WithSimd for Excess<'_> {
    type Output = f32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f32 {
        let Self { rows, row } = self;
        let (over_weight, floor) =
            (simd.splat_f32s(rows.over_weights[row]), simd.splat_f32s(rows.floors[row]));
        let mut sum = simd.splat_f32s(0.0);
        let others = vectors::<S>(&rows.weights).iter().zip(vectors::<S>(&rows.over_floors));
        for (&entry, (&weight, &over_floor)) in vectors::<S>(rows.entries.row(row)).iter().zip(others) {
            let size = simd.abs_f32s(entry);
            let share = simd.min_f32s(simd.mul_f32s(weight, over_weight), simd.mul_f32s(size, over_floor));
            sum = simd.add_f32s(sum, simd.sub_f32s(simd.max_f32s(simd.mul_f32s(size, share), floor), floor));
        }
        simd.reduce_sum_f32s(sum)
    }
}

/// All that depends on one variable, in its own row and in the others'. R is symmetric, so one row of it serves both.
struct Gradient<'a> {
    rows: &'a Rows,
    row: usize,
    multipliers: &'a [f32],
    sharpness: f32,
    /// Receives the first derivatives in the row's entries.
    slopes: &'a mut [f32],
}

/// One term pᵢⱼ, times its row's multiplier as far as it lies above the floor.
struct Term<S: Simd> {
    counted: S::f32s,
    /// The derivative in |rᵢⱼ|.
    slope: S::f32s,
    /// The term as far as the weights set it, and as far as the other row's floor does.
    by_weights: S::f32s,
    by_floor: S::f32s,
}

/// What a term needs of a variable.
#[derive(Clone, Copy)]
struct End<V> {
    weight: V,
    over_weight: V,
    over_floor: V,
    multiplier: V,
}

impl Gradient<'_> {
    /// A step from 0 to 1 where `ratio` passes one, rounded off.
    #[inline(always)]
    fn above<S: Simd>(&self, simd: S, ratio: S::f32s) -> S::f32s {
        let line = simd.mul_add_e_f32s(
            ratio,
            simd.splat_f32s(self.sharpness),
            simd.splat_f32s(0.5 - self.sharpness),
        );
        simd.min_f32s(simd.max_f32s(line, simd.splat_f32s(0.0)), simd.splat_f32s(1.0))
    }

    #[inline(always)]
    fn term<S: Simd>(&self, simd: S, size: S::f32s, own: End<S::f32s>, other: End<S::f32s>) -> Term<S> {
        let (ratio, cap) =
            (simd.mul_f32s(other.weight, own.over_weight), simd.mul_f32s(size, other.over_floor));
        let is_uncapped = self.above(simd, simd.mul_f32s(cap, simd.mul_f32s(own.weight, other.over_weight)));
        let share = simd.min_f32s(ratio, cap);
        let is_counted = self.above(simd, simd.mul_f32s(simd.mul_f32s(size, share), own.over_floor));
        let counted = simd.mul_f32s(is_counted, own.multiplier);
        let whole = simd.mul_f32s(counted, share);
        let uncapped = simd.mul_f32s(whole, is_uncapped);
        let capped = simd.sub_f32s(whole, uncapped);
        let (by_weights, by_floor) = (simd.mul_f32s(uncapped, size), simd.mul_f32s(capped, size));
        Term { counted, slope: simd.add_f32s(whole, capped), by_weights, by_floor }
    }
}

impl WithSimd for Gradient<'_> {
    /// The gradient in the weight's logarithm; the row's own terms that count; the others' terms that its floor sets.
    type Output = [f32; 3];

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> [f32; 3] {
        let (rows, row, slopes) =
            (self.rows, self.row, S::as_mut_simd_f32s(std::mem::take(&mut self.slopes)).0);
        let own = End {
            weight: simd.splat_f32s(rows.weights[row]),
            over_weight: simd.splat_f32s(rows.over_weights[row]),
            over_floor: simd.splat_f32s(rows.over_floors[row]),
            multiplier: simd.splat_f32s(self.multipliers[row]),
        };
        let (weights, over_weights) = (vectors::<S>(&rows.weights), vectors::<S>(&rows.over_weights));
        let (over_floors, multipliers) = (vectors::<S>(&rows.over_floors), vectors::<S>(self.multipliers));
        let [mut of_weight, mut counted, mut relieved] = [simd.splat_f32s(0.0); 3];
        for (place, &entry) in vectors::<S>(rows.entries.row(row)).iter().enumerate() {
            let other = End {
                weight: weights[place],
                over_weight: over_weights[place],
                over_floor: over_floors[place],
                multiplier: multipliers[place],
            };
            let size = simd.abs_f32s(entry);
            let (here, there) = (self.term(simd, size, own, other), self.term(simd, size, other, own));
            of_weight = simd.add_f32s(of_weight, simd.sub_f32s(there.by_weights, here.by_weights));
            counted = simd.add_f32s(counted, here.counted);
            relieved = simd.add_f32s(relieved, there.by_floor);
            if let Some(slope) = slopes.get_mut(place) {
                let sign = simd.and_f32s(entry, simd.splat_f32s(-0.0));
                *slope = simd.or_f32s(simd.add_f32s(here.slope, there.slope), sign);
            }
        }
        [simd.reduce_sum_f32s(of_weight), simd.reduce_sum_f32s(counted), simd.reduce_sum_f32s(relieved)]
    }
}
