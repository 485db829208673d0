//! What an optimiser's report claims, and the check of those claims that all optimisers share.

use std::fmt;

use lp_core::{OPTIMAL_GAP, Outcome, Sense, Status, Stopped};
use serde::{Deserialize, Serialize};

use crate::phrase::{number, percent};
use crate::{Error, Result};

/// How far a claim may lie from its recomputed figure, relatively: sums differ in their last bits between CPUs.
const TOLERANCE: f64 = 1e-9;

/// What can be recomputed from the input, the answer and the certificate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence {
    /// The objective's direction.
    pub sense: Sense,
    /// The objective of the answer.
    pub value: f64,
    /// The bound that the certificate gives.
    pub certified_bound: f64,
    /// The certificate's absolute rounding margin. A value and a bound that are closer than this have no gap, so it
    /// must stay far below the smallest term that could tell two answers apart.
    pub margin: f64,
}

impl Evidence {
    fn gap(&self, value: f64, bound: f64) -> f64 {
        if (value - bound).abs() <= self.margin { 0.0 } else { lp_core::gap(value, bound) }
    }

    fn slack(&self, figure: f64) -> f64 {
        self.margin + TOLERANCE * figure.abs()
    }
}

/// The fields that every optimiser's report has. `Display` says how good the answer is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    /// The objective's direction.
    pub sense: Sense,
    /// The objective of the answer.
    pub value: f64,
    /// No answer is better than this.
    pub bound: f64,
    /// The bound that the certificate gives; weaker than `bound` where a search proved more than it wrote down.
    pub certified_bound: f64,
    /// The relative distance from `value` to `bound`.
    pub gap: f64,
    /// Whether the gap is closed.
    pub status: Status,
    /// Why the solver returned.
    pub stopped: Stopped,
}

impl Claims {
    /// The claims of a solver's outcome.
    pub fn of<A, C>(outcome: &Outcome<A, C>) -> Self {
        let &Outcome { sense, value, bound, certified_bound, margin, stopped, .. } = outcome;
        Self::new(Evidence { sense, value, certified_bound, margin }, bound, stopped)
    }

    /// The claims of a run that proved `bound` and wrote down `evidence`.
    fn new(evidence: Evidence, bound: f64, stopped: Stopped) -> Self {
        let Evidence { sense, value, certified_bound, .. } = evidence;
        let status_at = |bound| Status::from_gap(evidence.gap(value, bound));
        // An unwritten gain that changes nothing is not worth a report that `verify` cannot pass.
        let adds_nothing = lp_core::gap(bound, certified_bound) <= OPTIMAL_GAP
            && status_at(bound) == status_at(certified_bound);
        let bound = if adds_nothing { certified_bound } else { bound };
        let gap = evidence.gap(value, bound);
        let status = Status::from_gap(gap);
        let stopped = match (status, stopped) {
            (Status::Optimal, _) => Stopped::Proved,
            (Status::Feasible, Stopped::Proved) => Stopped::Finished,
            (Status::Feasible, other) => other,
        };
        Self { sense, value, bound, certified_bound, gap, status, stopped }
    }

    /// Whether the certificate alone shows that the answer is optimal.
    pub(crate) fn is_certified_optimal(&self) -> bool {
        self.status == Status::Optimal && self.certified_bound == self.bound
    }

    /// Refutes any claim that the evidence contradicts, and lists those that it leaves open.
    pub(crate) fn check(&self, evidence: &Evidence) -> Result<Open> {
        let &Self { sense, value, bound, certified_bound, gap, status, stopped } = self;
        let require = |holds: bool, fault: String| if holds { Ok(()) } else { Err(Error::refuted(fault)) };
        // A bound is tighter than another when it is the worse objective.
        let is_no_tighter = |a: f64, b: f64| sense.advantage(b, a) <= evidence.slack(a);
        require(sense == evidence.sense, "the objective has the other sense".into())?;
        require(
            (value - evidence.value).abs() <= evidence.slack(value),
            format!("the answer's value is {}, not {value}", evidence.value),
        )?;
        require(
            is_no_tighter(certified_bound, evidence.certified_bound),
            format!("the certificate gives the bound {}, not {certified_bound}", evidence.certified_bound),
        )?;
        require(is_no_tighter(bound, value), format!("the answer is better than the bound {bound}"))?;
        require(
            is_no_tighter(certified_bound, bound),
            format!("the bound {bound} is weaker than the certified one"),
        )?;
        // Earlier releases allowed more for rounding, and gave no gap within that. The evidence must then close it.
        let is_closed =
            Status::from_gap(evidence.gap(evidence.value, evidence.certified_bound)) == Status::Optimal;
        let true_gap = if gap == 0.0 && is_closed { 0.0 } else { evidence.gap(value, bound) };
        require((gap - true_gap).abs() <= TOLERANCE, format!("the gap is {true_gap}, not {gap}"))?;
        require(
            status == Status::from_gap(true_gap),
            format!("the status does not follow from the gap {true_gap}"),
        )?;
        require(
            stopped != Stopped::Proved || status == Status::Optimal,
            "a proof is claimed, with a gap".into(),
        )?;
        let mut open = Open::default();
        if !is_no_tighter(bound, evidence.certified_bound) {
            let rest = if status == Status::Optimal { "the claim of optimality" } else { "the gap" };
            let bound = number(bound);
            open.not_shown.push(format!(
                "the bound {bound} and {rest}, which rest on a search that was not written down"
            ));
        }
        Ok(open)
    }
}

/// What a check neither showed nor refuted.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Open {
    /// Claims about `bound`, `gap` or `status`. A report with any is not verified.
    pub not_shown: Vec<String>,
    /// Remarks and assumptions, which leave the report verified.
    pub not_checked: Vec<String>,
}

impl Open {
    /// Adds what is open in one part of the report, with each entry after `prefix`.
    pub(crate) fn add(&mut self, prefix: &str, part: Self) {
        self.not_shown.extend(part.not_shown.iter().map(|claim| format!("{prefix}{claim}")));
        self.not_checked.extend(part.not_checked.iter().map(|claim| format!("{prefix}{claim}")));
    }
}

impl fmt::Display for Claims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Status::Optimal if self.is_certified_optimal() => f.write_str("proved optimal")?,
            Status::Optimal => {
                write!(f, "optimal by search (certified bound {})", number(self.certified_bound))?
            }
            Status::Feasible => write!(f, "within {} of the optimum", percent(self.gap))?,
        }
        match self.stopped {
            Stopped::TimeLimit => f.write_str("; stopped at the time limit"),
            Stopped::Interrupted => f.write_str("; interrupted"),
            Stopped::Proved | Stopped::Finished => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EVIDENCE: Evidence = Evidence { sense: Sense::Min, value: 10.0, certified_bound: 8.0, margin: 0.0 };

    #[test]
    fn each_false_claim_is_refuted() {
        let honest = Claims::new(EVIDENCE, 8.0, Stopped::Finished);
        assert!(honest.check(&EVIDENCE).unwrap().not_shown.is_empty());
        for false_claims in [
            Claims { sense: Sense::Max, ..honest },
            Claims { value: 9.0, gap: 1.0 / 9.0, ..honest },
            Claims { bound: 9.0, certified_bound: 9.0, gap: 0.1, ..honest },
            Claims { bound: 11.0, gap: 1.0 / 11.0, ..honest },
            Claims { bound: 7.0, gap: 0.3, ..honest },
            Claims { gap: 0.1, ..honest },
            Claims { status: Status::Optimal, ..honest },
            Claims { stopped: Stopped::Proved, ..honest },
        ] {
            assert!(false_claims.check(&EVIDENCE).is_err(), "{false_claims:?}");
        }
    }

    #[test]
    fn only_a_certificate_earns_the_word_proved() {
        let searched = Claims::new(EVIDENCE, 10.0, Stopped::Proved);
        assert_eq!(searched.check(&EVIDENCE).unwrap().not_shown.len(), 1);
        assert_eq!(searched.to_string(), "optimal by search (certified bound 8)");
        let certified = Claims::new(Evidence { certified_bound: 10.0, ..EVIDENCE }, 10.0, Stopped::Proved);
        assert_eq!(certified.to_string(), "proved optimal");
    }
}
