//! The checker: recomputes values from the objectives' definitions, and bounds from certificates, in plain `f64`.
//! It reads the problem's data and shares no code with the search. `docs/certificates.md` specifies it.

mod best;
mod bounds;
mod distances;
mod values;

use std::ops::RangeInclusive;

use lp_core::Sense;
use lp_core::rounding::{add_up, gamma};

pub(super) use bounds::{MAX_PROBE, MAX_PROBES, Scores, of_subspace, scores};
pub(super) use values::trace;

use crate::error::{Error, Result, ensure};
use crate::select::problem::{Distances, Metric, Objective, Problem};
use crate::select::solution::{Certificate, Solution, Trace};
use best::Count;

/// A claim may differ from its recomputed figure by this share, as sums in another order do.
const TOLERANCE: f64 = 1e-9;
/// A value and a bound that differ by this share of the value have no gap.
const MARGIN: f64 = 5e-10;

/// What follows from the data, the picks and the certificate.
#[derive(Clone, Debug, PartialEq)]
pub struct Recomputed {
    /// The value of the picks.
    pub trace: Trace,
    /// For facility location, how many targets each pick can be the nearest to, whichever way rounding decides ties.
    pub represents: Vec<RangeInclusive<usize>>,
    /// The bound that the certificate gives.
    pub bound: f64,
    /// A value and a bound that are closer than this have no gap.
    pub margin: f64,
}

/// Refutes `solution` unless its picks meet the constraints and have its value, and its certificate gives its
/// bound or a tighter one.
pub fn verify(problem: &Problem, solution: &Solution) -> Result<()> {
    let Recomputed { trace, bound, margin, .. } = recompute(problem, &solution.picks, &solution.certificate)?;
    let (value, slack) = (trace.value(), |figure: f64| margin + TOLERANCE * figure.abs());
    ensure!(
        (value - solution.value).abs() <= slack(value),
        Refuted,
        "the picks are worth {value}, not {}",
        solution.value
    );
    let is_shown = problem.objective.sense().advantage(bound, solution.bound) <= slack(bound);
    ensure!(is_shown, Refuted, "the certificate gives the bound {bound}, not {}", solution.bound);
    Ok(())
}

/// The value of `picks`, which must meet the constraints, and the bound that `certificate` gives.
pub fn recompute(problem: &Problem, picks: &[usize], certificate: &Certificate) -> Result<Recomputed> {
    let (Problem { objective, constraints }, values) = (problem, checked_values(problem, picks)?);
    let count = constraints.limits().count;
    let scores =
        scores(objective, certificate, picks.len(), count.map(|count| (count, &values.nearest[..])))?;
    let bound = bound(problem, &scores, count.map_or(Count::AtMost(usize::MAX), Count::Exactly));
    let margin = margin(objective, &values.trace);
    Ok(Recomputed { trace: values.trace, represents: values.represents, bound, margin })
}

/// For a [`Fewest`](crate::Fewest): the value of `picks`, which must meet the constraints and reach `value`. The
/// bound is the least count that `certificate` shows to be needed.
pub fn recompute_fewest(
    problem: &Problem,
    value: f64,
    picks: &[usize],
    certificate: &Certificate,
) -> Result<Recomputed> {
    let (Problem { objective, constraints }, values) = (problem, checked_values(problem, picks)?);
    let reached = values.trace.value();
    // Twice the search's allowance, so that a sum in another order refutes nothing.
    let is_reached = objective.sense().advantage(value, reached) <= 2e-12 * value.abs();
    ensure!(is_reached, Refuted, "the picks reach {reached}, not {value}");
    let scores = scores(objective, certificate, picks.len(), None)?;
    let least = constraints.limits().chosen.len().max(objective.least_picks());
    let falls_short =
        |&count: &usize| !reaches(objective, bound(problem, &scores, Count::AtMost(count)), value);
    let bound = (least + Vec::from_iter(least..picks.len()).partition_point(falls_short)) as f64;
    Ok(Recomputed { trace: values.trace, represents: values.represents, bound, margin: 0.0 })
}

fn checked_values(Problem { objective, constraints }: &Problem, picks: &[usize]) -> Result<values::Values> {
    constraints.check(picks)?;
    ensure!(picks.len() >= objective.least_picks(), Refuted, "there is no pick");
    values::values(objective, picks).map_err(|error| Error::Refuted(error.to_string()))
}

/// The bound on the sets of this size that meet the problem's other limits.
fn bound(Problem { objective, constraints }: &Problem, scores: &Scores, count: Count) -> f64 {
    let most = add_up(scores.constant, best::best_sum(constraints.limits(), count, &scores.items));
    let most = if objective.is_whole() { most.floor() } else { most };
    if objective.sense() == Sense::Min { (0.0 - most).max(0.0) } else { most }
}

/// It depends on the picks alone, so no certificate can widen it.
pub(super) fn margin(objective: &Objective, trace: &Trace) -> f64 {
    match objective {
        Objective::FacilityLocation(distances) => {
            let lightest =
                (0..distances.targets()).map(|target| distances.weight(target)).fold(f64::MAX, f64::min);
            cost_margin(distances, trace.value(), lightest * distances.targets() as f64)
        }
        // The gains of graph cut have either sign, and can cancel.
        _ => MARGIN * trace.values.iter().fold(0.0, |largest, value| value.abs().max(largest)),
    }
}

/// Under the cosine, rounding leaves a distance even between parallel rows. It is allowed for so many `targets`.
pub(super) fn cost_margin(distances: &Distances, cost: f64, targets: f64) -> f64 {
    let noise = 2.0 * gamma(distances.from.matrix.columns().min(1000) + 8).powi(2);
    MARGIN * cost + if distances.metric() == Metric::Cosine { noise * targets } else { 0.0 }
}

/// Whether `value` is as good as `wanted`, but for rounding.
pub(super) fn reaches(objective: &Objective, value: f64, wanted: f64) -> bool {
    objective.sense().advantage(wanted, value) <= 1e-12 * wanted.abs()
}
