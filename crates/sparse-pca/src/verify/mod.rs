//! The checker. It computes its own [`Covariance`], and shares no arithmetic with the solvers.
//!
//! Each bound is first shown for the entries as computed, and then raised by a margin that covers their rounding.

mod arithmetic;
mod covariance;
mod dual;
mod gershgorin;
mod joint;
mod records;
mod screen;
mod tree;

use lp_core::rounding::{add_up, gamma, mul_up};

use crate::{Certificate, Component, Deflation, Error, Level, Problem, Result, Solution};
use arithmetic::sum_of_largest;
pub use covariance::Covariance;
pub(crate) use covariance::{Entries, SAFE_VARIANCES, SIGNAL_TO_NOISE, Stored};
pub(crate) use dual::Split;
pub(crate) use gershgorin::Gershgorin;
pub(crate) use joint::{distinct, joint_bound};

/// How far a claim may lie from its recomputed figure, relatively: sums differ in their last bits between CPUs.
const TOLERANCE: f64 = 1e-9;

/// Covers the rounding of a test or sum of up to 100,000 terms that are not negative.
const SAFETY: f64 = 1e-10;

/// What the checker recomputed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Checked {
    /// The variance along the component.
    pub value: f64,
    /// The bound that the certificate gives.
    pub certified_bound: f64,
    /// The absolute rounding error that the value may have.
    pub margin: f64,
}

/// Checks that the component is feasible, that it has the value claimed, and that the certificate gives the
/// certified bound. A tighter `bound` is not checked. A false claim is [`Error::Refuted`].
///
/// This takes the centred numbers from the problem. [`Covariance::of`] goes back to the input.
pub fn verify(problem: &Problem, solution: &Solution) -> Result<Checked> {
    Covariance::from(problem).verify(solution)
}

/// [`verify`] for each result of [`solve_several`](crate::solve_several), on the problem that the earlier components leave.
pub fn verify_several(
    problem: &Problem,
    solutions: &[Solution],
    deflation: Deflation,
) -> Result<Vec<Checked>> {
    Covariance::from(problem).verify_several(solutions, deflation)
}

impl Covariance {
    /// As [`verify`].
    pub fn verify(&self, solution: &Solution) -> Result<Checked> {
        let nonzeros = solution.nonzeros.min(self.variables());
        check_component(self, &solution.component, nonzeros)?;
        let value = self.times(&solution.component).1;
        let certified_bound = single_bound(self, nonzeros, &solution.certificate)?;
        let margin = value_margin(self, nonzeros, value);
        compare(Checked { value, certified_bound, margin }, solution.value, solution.certified_bound)
    }

    /// As [`verify_several`].
    pub fn verify_several(mut self, solutions: &[Solution], deflation: Deflation) -> Result<Vec<Checked>> {
        let mut left = Vec::from_iter(0..self.variables());
        let check = |(number, solution): (usize, &Solution)| {
            let fault = |cause: String| match solutions.len() {
                1 => Error::Refuted(cause),
                _ => Error::Refuted(format!("component {}: {cause}", number + 1)),
            };
            let mut local = solution.clone();
            for index in &mut local.answer.component.indices {
                let place = left.binary_search(index);
                *index = place
                    .map_err(|_| fault(format!("the index {index} is not that of a column it may use")))?;
            }
            let checked = self.verify(&local).map_err(|error| fault(error.to_string()))?;
            if deflation == Deflation::Disjoint {
                let free =
                    Vec::from_iter((0..left.len()).filter(|place| !local.component.indices.contains(place)));
                (self, left) = (self.restricted(&free), free.iter().map(|&place| left[place]).collect());
            } else {
                self.deflate(&local.component);
            }
            Ok(checked)
        };
        solutions.iter().enumerate().map(check).collect()
    }
}

/// Holds a claimed value and bound to the recomputed ones.
fn compare(checked: Checked, claimed_value: f64, claimed_bound: f64) -> Result<Checked> {
    let Checked { value, certified_bound, margin } = checked;
    let slack = margin + TOLERANCE * value.abs();
    require((claimed_value - value).abs() <= slack, || {
        format!("the component's variance is {value}, not {claimed_value}")
    })?;
    require(claimed_bound >= value - slack, || "the component is better than the bound".into())?;
    require(claimed_bound >= certified_bound - slack, || {
        format!("the certificate gives the bound {certified_bound}, not {claimed_bound}")
    })?;
    Ok(checked)
}

fn single_bound(problem: &Covariance, nonzeros: usize, certificate: &Certificate) -> Result<f64> {
    let fault = |cause: &str| Error::Refuted(cause.into());
    match certificate {
        Certificate::Trace => trace_bound(problem, nonzeros)
            .ok_or_else(|| fault("the trace bounds nothing in a matrix that may be indefinite")),
        Certificate::Gershgorin { weights, floors, factor } => {
            Gershgorin::new(weights, floors, factor).check(problem, nonzeros)
        }
        Certificate::Sdp(dual) => dual::check(problem, nonzeros, dual),
        Certificate::Search { levels } => check_levels(problem, nonzeros, levels),
        Certificate::Joint { .. } => Err(fault("the certificate is for several components together")),
    }
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Refuted(fault())) }
}

/// Whether these are distinct variables of the problem, in increasing order.
fn are_variables(problem: &Covariance, indices: &[usize]) -> bool {
    indices.is_sorted_by(|a, b| a < b) && indices.last().is_none_or(|&last| last < problem.variables())
}

fn check_component(
    problem: &Covariance,
    Component { indices, loadings }: &Component,
    nonzeros: usize,
) -> Result<()> {
    require(are_variables(problem, indices), || {
        "the indices are not distinct columns in increasing order".into()
    })?;
    require(indices.len() == loadings.len(), || "indices and loadings differ in number".into())?;
    require(indices.len() <= nonzeros, || format!("the component has more than {nonzeros} non-zeros"))?;
    let square: f64 = loadings.iter().map(|loading| loading * loading).sum();
    require((square - 1.0).abs() <= TOLERANCE, || {
        format!("the loadings have the squared length {square}, not 1")
    })
}

/// The rounding margin, but never so much that it could pass for a closed gap.
pub(crate) fn value_margin(problem: &impl Entries, nonzeros: usize, value: f64) -> f64 {
    problem.rounding_margin(nonzeros).min(1e-7 * value.abs())
}

/// No eigenvalue of a semidefinite block exceeds its trace.
pub(crate) fn trace_bound(problem: &impl Entries, nonzeros: usize) -> Option<f64> {
    let variances: Vec<f64> = problem.variances().iter().map(|variance| variance.max(0.0)).collect();
    let trace = mul_up(sum_of_largest(&variances, nonzeros), 1.0 + SAFETY);
    problem.is_semidefinite().then(|| add_up(trace, problem.rounding_margin(nonzeros)))
}

/// The bound for one non-zero.
pub(crate) fn single_variable_bound(problem: &impl Entries) -> f64 {
    add_up(problem.variances().iter().copied().fold(f64::MIN, f64::max), problem.rounding_margin(1))
}

/// The bound that follows from a finished search of `core` variables.
///
/// Eliminating them in floating point is exact for a matrix whose entries have changed by at most
/// γ·√(mᵢᵢ·mⱼⱼ), so a block of it has changed by at most γ times its trace.
pub(crate) fn level_bound(problem: &impl Entries, nonzeros: usize, threshold: f64, core: usize) -> f64 {
    let lowest = problem.variances().iter().copied().fold(0.0, f64::min);
    let elimination = 2.0 * gamma(core + 16) * nonzeros as f64 * (threshold - lowest);
    add_up(threshold, add_up(elimination, problem.rounding_margin(nonzeros)))
}

/// A level with its number of non-zeros.
struct Rung<'a> {
    level: &'a Level,
    nonzeros: usize,
    /// A lower bound on τ − λmax for every smaller support, true and as computed, if the level before gives one.
    room: Option<f64>,
}

fn check_levels(problem: &Covariance, nonzeros: usize, levels: &[Level]) -> Result<f64> {
    require(levels.len() < nonzeros && (nonzeros == 1 || !levels.is_empty()), || {
        format!("{} levels cannot lead to {nonzeros} non-zeros", levels.len())
    })?;
    let first = nonzeros + 1 - levels.len();
    let mut bound = if first == 2 { single_variable_bound(problem) } else { f64::INFINITY };
    let mut rungs = Vec::new();
    for (level, nonzeros) in levels.iter().zip(first..) {
        let mut lists = level.narrowings.iter().map(|narrowing| &narrowing.kept).chain([&level.core]);
        let is_usable =
            lists.all(|list| are_variables(problem, list)) && (1e-140..1e140).contains(&level.threshold);
        require(is_usable, || format!("the level for {nonzeros} non-zeros is malformed"))?;
        let room = (level.threshold - bound - 2.0 * problem.rounding_margin(nonzeros)) * (1.0 - SAFETY);
        rungs.push(Rung { level, nonzeros, room: (room > 0.0).then_some(room) });
        bound = level_bound(problem, nonzeros, level.threshold, level.searched().len());
    }
    screen::check(problem, &rungs)?;
    for rung in &rungs {
        screen::check_narrowings(problem, rung)?;
        tree::check(problem, rung)?;
    }
    Ok(bound)
}
