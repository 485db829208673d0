//! Checks several components that were fitted together, and the bound on their total adjusted variance.
//!
//! A component's adjusted variance is at most its variance, and so at most the bound for its number of non-zeros. It is
//! also at most the variance of its part that is orthogonal to any of the earlier ones. So if A ⪯ μI + WᵀW, any t of
//! the components have at most t·μ + ‖W‖² together.

use lp_core::Dense;
use lp_core::rounding::{add_up, gamma, mul_up, sum_up};

use super::arithmetic::{confirm_eigenvalue, subtract_multiple};
use super::{
    Checked, Covariance, Entries, check_component, compare, require, single_bound, trace_bound, value_margin,
};
use crate::solution::certificate::MAX_CORE;
use crate::{Ceiling, Certificate, Component, Error, JointSolution, Result};

impl Covariance {
    /// Checks the result of [`solve_joint`](crate::solve_joint), as [`verify`](crate::verify()) does a single component.
    pub fn verify_joint(&self, solution: &JointSolution) -> Result<Checked> {
        let Certificate::Joint { singles, ceiling } = &solution.certificate else {
            return Err(Error::Refuted("the certificate is for a single component".into()));
        };
        let nonzeros = Vec::from_iter(solution.nonzeros.iter().map(|&count| count.min(self.variables())));
        require(solution.components.len() <= nonzeros.len(), || {
            "there are more components than k has".into()
        })?;
        require(!nonzeros.contains(&0), || "a component has no non-zeros".into())?;
        solution
            .components
            .iter()
            .zip(&nonzeros)
            .try_for_each(|(one, &count)| check_component(self, one, count))?;
        let mut used = Vec::from_iter(solution.components.iter().flat_map(|one| one.indices.iter().copied()));
        used.sort_unstable();
        used.dedup();
        let (mut rest, mut value) = (self.restricted(&used), 0.0);
        for Component { indices, loadings } in &solution.components {
            let indices = indices.iter().map(|index| used.partition_point(|other| other < index)).collect();
            value += rest.deflate(&Component { indices, loadings: loadings.clone() }).max(0.0);
        }
        let sizes = distinct(&nonzeros);
        require(singles.len() == sizes.len(), || "each different k needs one certificate".into())?;
        let bounds =
            sizes.iter().zip(singles).map(|(&count, certificate)| single_bound(self, count, certificate));
        let certified_bound =
            joint_bound(self, &nonzeros, &bounds.collect::<Result<Vec<_>>>()?, ceiling.as_ref())
                .ok_or_else(|| Error::Refuted("the ceiling does not lie above the covariance".into()))?;
        let margin = value_margin(self, used.len(), value);
        compare(Checked { value, certified_bound, margin }, solution.value, solution.certified_bound)
    }
}

/// The different numbers of non-zeros, in increasing order.
pub(crate) fn distinct(nonzeros: &[usize]) -> Vec<usize> {
    Vec::from_iter(std::collections::BTreeSet::from_iter(nonzeros.iter().copied()))
}

/// `singles` bound one component of each [`distinct`] size. `None` if the ceiling is false.
pub(crate) fn joint_bound(
    matrix: &impl Entries,
    nonzeros: &[usize],
    singles: &[f64],
    ceiling: Option<&Ceiling>,
) -> Option<f64> {
    let (level, excess) = ceiling.map_or(Some((f64::MAX, 0.0)), |ceiling| confirm(matrix, ceiling))?;
    let sizes = distinct(nonzeros);
    let each =
        nonzeros.iter().map(|count| singles[sizes.partition_point(|size| size < count)].min(level).max(0.0));
    let trace = trace_bound(matrix, matrix.variances().len()).unwrap_or(f64::MAX);
    Some(add_up(sum_up(each), excess).min(trace))
}

/// μ and ‖W‖², raised for rounding.
fn confirm(matrix: &impl Entries, Ceiling { level, factor }: &Ceiling) -> Option<(f64, f64)> {
    let size = matrix.variances().len();
    let fits = size <= MAX_CORE && factor.len() <= size && factor.iter().all(|row| row.len() == size);
    let mut rest: Dense<'_, f64> = fits.then(|| matrix.block(&Vec::from_iter(0..size)))?;
    for row in factor {
        (0..size).for_each(|i| subtract_multiple(rest.row_mut(i), row[i], row));
    }
    let excess = sum_up(factor.iter().flatten().map(|&entry| mul_up(entry, entry)));
    let error = add_up(matrix.rounding_margin(size), mul_up(gamma(factor.len() + 2), excess));
    Some((add_up(confirm_eigenvalue(&rest, *level)?, error), excess))
}
