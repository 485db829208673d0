//! The reverse question: how few picks reach a value?

use std::time::{Duration, Instant};

use lp_core::{Control, Sense, Stopped};

use super::{Found, Task};
use crate::error::ensure;
use crate::function::bound::Linear;
use crate::function::{Constraints, Oracle};
use crate::select::verify::{self, reaches};
use crate::select::{Answer, Certificate, Fewest, Objective, Options, Problem};
use crate::{Error, Result};

/// The count is doubled until some picks reach the value, even past the deadline. Once this share of the time is
/// spent, each count gets only its first picks, with no search.
const DOUBLING_SHARE: f64 = 0.5;

/// Finds as few picks as it can whose objective is as good as `value`, and shows that some number is needed. The
/// problem has no count; its other limits apply.
///
/// It doubles and then bisects the count. Each solution's certificate rules out a range of counts, so few
/// problems are solved.
pub fn fewest(problem: &Problem, value: f64, options: &Options, control: &Control) -> Result<Fewest> {
    let Problem { objective, constraints } = problem;
    ensure!(
        constraints.limits().count.is_none(),
        Invalid,
        "give either a count or a value to reach, not both"
    );
    ensure!(value.is_finite(), Invalid, "the value to reach must be a number, not {value}");
    if let Objective::Features(features) = objective {
        let most = features.oracle().evaluate(&(0..features.items()).collect::<Vec<_>>());
        ensure!(
            reaches(objective, most, value),
            Infeasible,
            "no picks reach {value}: all rows together reach {most}"
        );
    }
    let run = |constraints: &Constraints, control: &Control| {
        Task { constraints, options, control, until_deadline: false }.run(objective)
    };
    let mut bracket = Bracket { problem, value, picks: None, least: None, failed: 0, best_value: None };
    // Under a budget more picks can be worse, so the best set of any size is tried too.
    if constraints.limits().budget.is_some() {
        bracket.note(run(constraints, control)?, 0);
    }
    let (doubling, mut last) = (control.portion(DOUBLING_SHARE), Duration::ZERO);
    while let Some(count) = bracket.next_count() {
        // Even a run that is stopped at once takes time, so none is begun that could end after the deadline.
        let (in_time, is_doubling) = (control.reserving(last), bracket.picks.is_none());
        if !is_doubling && in_time.should_stop() {
            return bracket.finish(&in_time);
        }
        let clock = Instant::now();
        bracket.note(
            run(&constraints.with_count(count)?, if is_doubling { &doubling } else { control })?,
            count,
        );
        last = clock.elapsed();
        if is_doubling && bracket.picks.is_some() && doubling.should_stop() {
            // Counts that failed without a search may be enough after all.
            bracket.failed = bracket.least.as_ref().map_or(0, |least| least.0.saturating_sub(1));
        }
    }
    bracket.finish(control)
}

/// The least count at which `linear` lets a set reach `value`; one more than the most picks if there is none.
fn least_count(objective: &Objective, constraints: &Constraints, linear: &Linear, value: f64) -> usize {
    let least = constraints.limits().chosen.len().max(objective.least_picks());
    let (counts, is_whole) = (Vec::from_iter(least..=constraints.most_picks()), objective.is_whole());
    let falls_short = |&count: &usize| {
        let bound = objective.bound(linear, is_whole, &constraints.with_at_most(count));
        // The checker's bound can be a little looser, and must rule out the same counts.
        let allowance = if is_whole { 0.0 } else { objective.signed(1e-9 * bound.abs()) };
        !reaches(objective, bound + allowance, value)
    };
    least + counts.partition_point(falls_short)
}

/// What is known about the fewest picks.
struct Bracket<'a> {
    problem: &'a Problem<'a>,
    value: f64,
    /// The shortest list that reaches the value.
    picks: Option<Vec<usize>>,
    /// The highest count that is shown to be needed.
    least: Option<(usize, Certificate)>,
    /// Counts up to this are not worth trying.
    failed: usize,
    best_value: Option<f64>,
}

impl Bracket<'_> {
    fn smallest(&self) -> usize {
        self.problem.constraints.limits().chosen.len().max(self.problem.objective.least_picks())
    }

    fn next_count(&self) -> Option<usize> {
        let lowest = (self.failed + 1).max(self.smallest());
        let most = self.problem.constraints.most_picks();
        match &self.picks {
            _ if self.least.is_none() => Some(lowest),
            Some(picks) => (lowest < picks.len()).then(|| lowest.midpoint(picks.len() - 1)),
            None => (lowest <= most).then(|| (2 * self.failed).clamp(lowest, most)),
        }
    }

    fn note(&mut self, Found { picks, trace, proof, .. }: Found, count: usize) {
        let Problem { objective, constraints } = self.problem;
        let value_of = |length: usize| length.checked_sub(1).map_or(0.0, |last| trace.values[last]);
        match (self.smallest()..=picks.len()).find(|&length| reaches(objective, value_of(length), self.value))
        {
            Some(length) if self.picks.as_ref().is_none_or(|best| length < best.len()) => {
                self.picks = Some(picks[..length].to_vec())
            }
            _ => self.failed = self.failed.max(count),
        }
        let least = least_count(objective, constraints, &proof.linear, self.value);
        self.failed = self.failed.max(least.saturating_sub(1));
        if self.least.as_ref().is_none_or(|best| least > best.0) {
            self.least = Some((least, proof.certificate));
        }
        self.best_value =
            self.best_value.filter(|&best| reaches(objective, best, trace.value())).or(Some(trace.value()));
    }

    fn finish(self, control: &Control) -> Result<Fewest> {
        let (least_count, certificate) = self.least.expect("at least one count is tried");
        let Some(picks) = self.picks else {
            let is_proved = least_count > self.problem.constraints.most_picks();
            let verdict = if is_proved { "no picks reach" } else { "no picks were found that reach" };
            let best = self.best_value.unwrap_or_default();
            return Err(Error::Infeasible(format!(
                "{verdict} {}; the best that were tried reach {best}",
                self.value
            )));
        };
        let trace = match &self.problem.objective {
            Objective::FacilityLocation(distances) => super::assign(distances, &picks).trace(),
            other => verify::trace(other, &picks)?,
        };
        let (value, bound) = (picks.len() as f64, least_count.min(picks.len()) as f64);
        let (answer, sense, stopped) = (
            Answer { picks, trace, likely_bound: None },
            Sense::Min,
            Stopped::of(value, least_count as f64, control),
        );
        Ok(Fewest { answer, sense, value, bound, certified_bound: bound, margin: 0.0, certificate, stopped })
    }
}
