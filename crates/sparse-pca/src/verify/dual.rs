//! Checks a point of the semidefinite relaxation's dual.
//!
//! A unit vector v with k non-zeros has ‖v‖₁² ≤ k, so vᵀAv ≤ λmax(A − U) + k·max|Uᵢⱼ| for any symmetric U.

use lp_core::Dense;
use lp_core::rounding::{add_up, gamma, mul_up, sub_up};

use super::arithmetic::confirm_eigenvalue;
use super::{Covariance, Entries, are_variables, require};
use crate::solution::certificate::MAX_CORE;
use crate::{Dual, Error, Result};

/// A − U, which is diagonal but for one block.
pub(crate) struct Split {
    pub block: Dense<'static, f64>,
    /// The largest diagonal entry outside the block.
    outside: f64,
}

impl Split {
    /// The block holds the listed variables, and those for which `is_coupled` says that an entry exceeds the
    /// limit. `None` if they are too many.
    pub fn new(problem: &impl Entries, dual: &Dual, is_coupled: &[bool]) -> Option<Self> {
        let rank = |variable: usize| dual.variables.binary_search(&variable).ok();
        let (inside, outside): (Vec<usize>, Vec<usize>) =
            (0..is_coupled.len()).partition(|&variable| is_coupled[variable] || rank(variable).is_some());
        if inside.len() > MAX_CORE {
            return None;
        }
        let (matrix, ranks) =
            (problem.block(&inside), Vec::from_iter(inside.iter().map(|&variable| rank(variable))));
        let entry = |row: usize, column: usize| {
            let original = matrix.row(row)[column];
            let chosen = match (ranks[row], ranks[column]) {
                _ if row == column => dual.limit,
                (Some(i), Some(j)) => dual.entries[i * (i - 1) / 2 + j],
                _ => original,
            };
            original - chosen.clamp(-dual.limit, dual.limit)
        };
        let largest = outside.iter().map(|&variable| sub_up(problem.variances()[variable], dual.limit));
        Some(Self {
            block: Dense::from_fn(inside.len(), inside.len(), |i, j| entry(i.max(j), i.min(j))),
            outside: largest.fold(f64::MIN, f64::max),
        })
    }

    /// The bound, given one on the block's eigenvalues.
    pub fn bound(&self, problem: &impl Entries, nonzeros: usize, limit: f64, eigenvalue: f64) -> f64 {
        let penalty = mul_up(nonzeros as f64, mul_up(limit, 1.0 + gamma(4)));
        add_up(add_up(eigenvalue.max(self.outside), penalty), problem.rounding_margin(nonzeros))
    }
}

pub(super) fn check(problem: &Covariance, nonzeros: usize, dual: &Dual) -> Result<f64> {
    let listed = dual.variables.len();
    let is_usable = are_variables(problem, &dual.variables)
        && dual.entries.len() == listed * listed.saturating_sub(1) / 2
        && (0.0..1e140).contains(&dual.limit)
        && dual.eigenvalue.abs() < 1e140;
    require(is_usable, || "the dual is malformed".into())?;
    let exceeds = |_, row: &mut [f64]| row.iter().any(|entry| entry.abs() > dual.limit);
    let is_coupled = problem.map_rows(&Vec::from_iter(0..problem.variables()), exceeds);
    let split = Split::new(problem, dual, &is_coupled)
        .ok_or_else(|| Error::Refuted(format!("the dual couples more than {MAX_CORE} variables")))?;
    let eigenvalue = confirm_eigenvalue(&split.block, dual.eigenvalue)
        .ok_or_else(|| Error::Refuted(format!("A − U has an eigenvalue above {}", dual.eigenvalue)))?;
    Ok(split.bound(problem, nonzeros, dual.limit, eigenvalue))
}
