//! Recomputes values from the objectives' definitions, and bounds from certificates. No search is involved.

pub(super) mod bounds;
pub(super) mod values;

use crate::error::ensure;
use crate::function::Constraints;
use crate::function::bound::{Bound, Linear};
use crate::select::{Certificate, Objective, Problem, Solution, Trace};
use crate::{Error, Result};

/// A claim may differ from its recomputed figure by this share, as sums in another order do.
const TOLERANCE: f64 = 1e-9;
/// The most that a margin may be of the value's size. It is too little to pass for a closed gap.
const MAX_MARGIN: f64 = 1e-7;

/// What follows from the data, the picks and the certificate.
#[derive(Clone, Debug, PartialEq)]
pub struct Recomputed {
    /// The value of the picks.
    pub trace: Trace,
    /// The bound that the certificate gives.
    pub bound: f64,
    /// How much of the bound is allowance for rounding.
    pub margin: f64,
}

/// Refutes `solution` unless its picks meet the constraints and have its value, and its certificate gives its
/// bound or a tighter one.
pub fn verify(problem: &Problem, solution: &Solution) -> Result<()> {
    let Recomputed { trace, bound, margin } = recompute(problem, &solution.picks, &solution.certificate)?;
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
    let trace = checked_trace(problem, picks)?;
    let Problem { objective, constraints } = problem;
    let linear = match (objective, certificate) {
        (Objective::FacilityLocation(distances), &Certificate::Batches { rows, batches }) => {
            bounds::of_batches(distances, picks, constraints.most_picks(), rows, batches)?
        }
        _ => bounds::linear(objective, constraints, certificate)?,
    };
    let Bound { value: bound, margin } = objective.bound(&linear, objective.is_whole(), constraints);
    Ok(Recomputed { margin: capped_margin(objective, &trace, margin), trace, bound })
}

/// The part of a bound's `margin` within which differences count as none. Huge multipliers make that margin as
/// wide as one likes, so it is held to what the picks alone allow.
pub(super) fn capped_margin(objective: &Objective, trace: &Trace, margin: f64) -> f64 {
    let most = MAX_MARGIN * trace.value().abs();
    margin.min(match objective {
        Objective::FacilityLocation(distances) => {
            most + distances.error().absolute * distances.targets() as f64
        }
        // Its gains have either sign, and can cancel.
        Objective::GraphCut { redundancy, .. } => {
            let largest = trace.values.iter().fold(0.0, |largest, value| value.abs().max(largest));
            MAX_MARGIN * (largest + redundancy * trace.values.len() as f64)
        }
        Objective::Features(_) | Objective::LogDet(_) => most,
    })
}

/// For a [`Fewest`](crate::Fewest): the value of `picks`, which must meet the constraints and reach `value`, and
/// the least count that `certificate` shows, up to the one that is `claimed`.
pub fn recompute_fewest(
    problem: &Problem,
    value: f64,
    picks: &[usize],
    certificate: &Certificate,
    claimed: usize,
) -> Result<(Trace, usize)> {
    let trace = checked_trace(problem, picks)?;
    let Problem { objective, constraints } = problem;
    ensure!(
        reaches(objective, trace.value(), value),
        Refuted,
        "the picks reach {}, not {value}",
        trace.value()
    );
    let fewer = constraints
        .with_at_most(claimed.saturating_sub(1).clamp(constraints.limits().chosen.len(), picks.len()));
    let linear = bounds::linear(objective, &fewer, certificate)?;
    Ok((trace, least_count(objective, constraints, &linear, value).min(claimed)))
}

fn checked_trace(Problem { objective, constraints }: &Problem, picks: &[usize]) -> Result<Trace> {
    constraints.check(picks)?;
    ensure!(picks.len() >= objective.least_picks(), Refuted, "there is no pick");
    values::trace(objective, picks).map_err(|error| Error::Refuted(error.to_string()))
}

/// Whether `value` is as good as `wanted`, but for rounding.
pub(super) fn reaches(objective: &Objective, value: f64, wanted: f64) -> bool {
    objective.sense().advantage(wanted, value) <= 1e-12 * wanted.abs()
}

/// The least count at which `linear` lets a set reach `value`; one more than the most picks if there is none.
pub(super) fn least_count(
    objective: &Objective,
    constraints: &Constraints,
    linear: &Linear,
    value: f64,
) -> usize {
    let least = constraints.limits().chosen.len().max(objective.least_picks());
    let (counts, is_whole) = ((least..=constraints.most_picks()).collect::<Vec<_>>(), objective.is_whole());
    let falls_short = |&count: &usize| {
        !reaches(objective, objective.bound(linear, is_whole, &constraints.with_at_most(count)).value, value)
    };
    least + counts.partition_point(falls_short)
}
