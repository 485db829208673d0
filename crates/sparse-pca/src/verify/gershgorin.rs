//! Checks Gershgorin's bound, in which the two rows of an entry share it.
//!
//! R = A + LLᵀ lies above A. If pᵢⱼ·pⱼᵢ ≥ rᵢⱼ², then 2·|rᵢⱼ·vᵢ·vⱼ| ≤ pᵢⱼ·vᵢ² + pⱼᵢ·vⱼ², so no unit vector with k non-zeros
//! has more variance than the largest rᵢᵢ + (top k − 1 of pᵢⱼ). That holds for pᵢⱼ = max(θᵢ, min(|rᵢⱼ|·wⱼ/wᵢ, rᵢⱼ²/θⱼ)):
//! either both take the first term of the minimum, or one takes the second and the other is at least its floor.

use lp_core::rounding::{add_up, gamma, mul_up};

use super::arithmetic::sum_of_largest;
use super::{Covariance, Entries, require};
use crate::Result;

pub(crate) struct Gershgorin<'a> {
    weights: &'a [f64],
    floors: &'a [f64],
    factor: &'a [Vec<f64>],
    /// The variables whose rows of the factor are not empty.
    shifted: Vec<usize>,
}

impl<'a> Gershgorin<'a> {
    pub fn new(weights: &'a [f64], floors: &'a [f64], factor: &'a [Vec<f64>]) -> Self {
        Self {
            weights,
            floors,
            factor,
            shifted: (0..factor.len()).filter(|&i| !factor[i].is_empty()).collect(),
        }
    }

    pub(super) fn check(&self, problem: &Covariance, nonzeros: usize) -> Result<f64> {
        let size = problem.variables();
        let are_usable = self.weights.iter().all(|weight| (1e-30..=1e30).contains(weight));
        require(are_usable && self.weights.len() == size, || {
            "the certificate needs a weight from 1e-30 to 1e30 for each column".into()
        })?;
        let are_usable =
            [self.floors.len(), self.factor.len()].iter().all(|length| [0, size].contains(length))
                && self.floors.iter().all(|floor| floor.is_sign_positive() && *floor < 1e140)
                && self.factor.iter().flatten().all(|entry| entry.abs() < 1e70);
        require(are_usable, || "the floors or the factor are malformed".into())?;
        let rows = problem.map_rows(&Vec::from_iter(0..size), |variable, row| {
            self.row_sum(variable, problem.variances()[variable], row, nonzeros)
        });
        Ok(add_up(rows.into_iter().fold(f64::MIN, f64::max), self.margin(problem, nonzeros)))
    }

    /// rᵢᵢ + (top k − 1 of pᵢⱼ), from row i of A, which is overwritten.
    pub fn row_sum(&self, variable: usize, variance: f64, row: &mut [f64], nonzeros: usize) -> f64 {
        let own = self.factor.get(variable).map_or(&[][..], Vec::as_slice);
        if !own.is_empty() {
            self.shifted.iter().for_each(|&other| row[other] += dot(own, &self.factor[other]));
        }
        row[variable] = 0.0;
        let (scale, floor) =
            (self.weights[variable].recip(), self.floors.get(variable).copied().unwrap_or(0.0));
        if self.floors.is_empty() {
            row.iter_mut().zip(self.weights).for_each(|(entry, weight)| *entry *= weight * scale);
        }
        for ((entry, weight), other_floor) in row.iter_mut().zip(self.weights).zip(self.floors) {
            // 0/0 is NaN, which `min` passes over.
            *entry = (entry.abs() * (weight * scale).min(entry.abs() / other_floor)).max(floor);
        }
        let sum = mul_up(sum_of_largest(row, nonzeros - 1), 1.0 + gamma(nonzeros + 8));
        add_up(add_up(variance, dot(own, own)), sum)
    }

    /// For the rounding of A, of LLᵀ and of their sum.
    pub fn margin(&self, problem: &impl Entries, nonzeros: usize) -> f64 {
        let squares = Vec::from_iter(self.factor.iter().map(|row| dot(row, row)));
        let rank = self.factor.iter().map(Vec::len).max().unwrap_or(0);
        add_up(problem.rounding_margin(nonzeros), mul_up(gamma(rank + 8), sum_of_largest(&squares, nonzeros)))
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}
