//! The semidefinite relaxation on a working set of variables, with its dual extended to all of them.

use lp_core::linalg::spectral::leading_eigenpairs;
use lp_core::linalg::spectral::sparse_sdp::{self, PrimalDual};
use lp_core::top_k::ranked;
use lp_core::{Control, Dense};

use super::Bound;
use super::neighbours::{Neighbours, Row};
use crate::verify::Split;
use crate::{Certificate, Component, Dual, Problem, Result};

/// A problem of up to this many variables is relaxed whole. A step takes time in the cube of this.
const WHOLE: usize = 320;
/// The size of the working set of a larger problem, unless k needs more.
const WORKING_SET: usize = 200;
/// The largest working set.
const MAX_WORKING: usize = 512;
/// A cautious rate for the work of verifying the extended dual, counted as the cube of its size.
const CUBES_PER_SECOND: f64 = 1e10;

pub(crate) struct Relaxation {
    /// The leading eigenvector of X.
    pub direction: Component,
    /// The dual's bound, unless the extended dual is too large to verify, or there is no time to.
    pub bound: Option<Bound>,
}

/// Solves the relaxation on the variables that go best with the component `near`.
pub(crate) fn relax(
    problem: &Problem,
    nonzeros: usize,
    near: &Component,
    neighbours: &Neighbours,
    control: &Control,
) -> Result<Relaxation> {
    let variables = working_set(problem, nonzeros, near, neighbours);
    let PrimalDual { primal, dual } =
        sparse_sdp::solve(&problem.block(&variables), nonzeros as f64, &control.portion(0.8))?;
    let leading = leading_eigenpairs(&primal, 1, 0, control)?;
    let direction = Component::new(variables.iter().copied().zip(leading.vectors.row(0).iter().copied()));
    Ok(Relaxation { direction, bound: extend(problem, nonzeros, variables, &dual, neighbours, control)? })
}

/// Half for the component at hand, and half for the rows with the largest entries, which may belong to other good supports.
fn working_set(problem: &Problem, nonzeros: usize, near: &Component, neighbours: &Neighbours) -> Vec<usize> {
    if problem.variables() <= WHOLE {
        return (0..problem.variables()).collect();
    }
    let size = (3 * nonzeros).clamp(WORKING_SET, MAX_WORKING).min(problem.variables());
    let pull: Vec<f64> = problem.times(near).iter().map(|entry| entry.abs()).collect();
    let row_sum = |(row, variance): (&Row, &f64)| {
        variance + row.entries.iter().take(nonzeros - 1).map(|entry| entry.size).sum::<f64>()
    };
    let mut sums: Vec<f64> = neighbours.rows.iter().zip(problem.variances()).map(row_sum).collect();
    ranked(&pull, size / 2).into_iter().for_each(|variable| sums[variable] = f64::INFINITY);
    let mut variables = ranked(&sums, size);
    variables.sort_unstable();
    variables
}

/// Outside the working set, U is A clipped to the size of its largest entry.
fn extend(
    problem: &Problem,
    nonzeros: usize,
    variables: Vec<usize>,
    matrix: &Dense<'_, f64>,
    neighbours: &Neighbours,
    control: &Control,
) -> Result<Option<Bound>> {
    let limit = matrix.row(0)[0];
    let entries =
        matrix.iter_rows().enumerate().flat_map(|(row, entries)| &entries[..row]).copied().collect();
    let mut dual = Dual { limit, variables, entries, eigenvalue: 0.0 };
    // The checker computes its own entries, and must not find more of them above the limit.
    let margin = 2.0 * problem.rounding_margin(2);
    let is_coupled: Vec<bool> = neighbours.rows.iter().map(|row| row.size(0) + margin > limit).collect();
    let size = is_coupled.iter().filter(|&&is_coupled| is_coupled).count() as f64;
    let has_time =
        control.remaining().is_none_or(|left| left.as_secs_f64() + 0.01 > size.powi(3) / CUBES_PER_SECOND);
    let Some(split) = has_time.then(|| Split::new(problem, &dual, &is_coupled)).flatten() else {
        return Ok(None);
    };
    let (claim, confirmed) = sparse_sdp::confirmed_eigenvalue(&split.block, control)?;
    dual.eigenvalue = claim;
    Ok(Some(Bound::certified(split.bound(problem, nonzeros, limit, confirmed), Certificate::Sdp(dual))))
}
