//! What every optimiser returns: an answer, how good it is, and why the solver stopped.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// An answer with its bounds. It dereferences to the answer, so `outcome.selected` is `outcome.answer.selected`.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome<A, C> {
    /// The best answer that was found.
    pub answer: A,
    /// The objective's direction.
    pub sense: Sense,
    /// The objective of the answer.
    pub value: f64,
    /// No answer is better than this.
    pub bound: f64,
    /// The bound that the certificate gives; weaker than `bound` where a search proved more than it wrote down.
    pub certified_bound: f64,
    /// The absolute allowance for rounding. A value and a bound that are closer than this have no gap.
    pub margin: f64,
    /// The proof of `certified_bound`.
    pub certificate: C,
    /// Why the solver returned.
    pub stopped: Stopped,
}

impl<A, C> Outcome<A, C> {
    /// The relative distance from the value to the bound.
    pub fn gap(&self) -> f64 {
        if (self.value - self.bound).abs() <= self.margin { 0.0 } else { gap(self.value, self.bound) }
    }

    /// Whether the gap is closed.
    pub fn status(&self) -> Status {
        Status::from_gap(self.gap())
    }

    /// The same outcome, with its answer and its certificate in other forms.
    pub fn map<B, D>(self, convert: impl FnOnce(A, C) -> (B, D)) -> Outcome<B, D> {
        let Self { answer, sense, value, bound, certified_bound, margin, certificate, stopped } = self;
        let (answer, certificate) = convert(answer, certificate);
        Outcome { answer, sense, value, bound, certified_bound, margin, certificate, stopped }
    }
}

impl<A, C> Deref for Outcome<A, C> {
    type Target = A;

    fn deref(&self) -> &A {
        &self.answer
    }
}

/// The largest [`gap`] that counts as optimal.
pub const OPTIMAL_GAP: f64 = 1e-6;

/// The distance from `value` to `bound`, relative to the larger of the two in size.
pub fn gap(value: f64, bound: f64) -> f64 {
    if value == bound { 0.0 } else { (value - bound).abs() / value.abs().max(bound.abs()) }
}

/// Whether the objective is minimised or maximised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sense {
    /// Lower is better, and a bound lies below the value.
    Min,
    /// Higher is better, and a bound lies above the value.
    Max,
}

impl Sense {
    /// By how much the objective `a` is better than `b`; negative if it is worse.
    pub fn advantage(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Min => b - a,
            Self::Max => a - b,
        }
    }
}

/// What the bound says of the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// The gap is at most [`OPTIMAL_GAP`].
    Optimal,
    /// A better answer may exist.
    Feasible,
}

impl Status {
    /// The status that `gap` allows.
    pub fn from_gap(gap: f64) -> Self {
        if gap <= OPTIMAL_GAP { Self::Optimal } else { Self::Feasible }
    }
}

/// Why a solver returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stopped {
    /// The bound met the value.
    Proved,
    /// The method ended, or used up its effort.
    Finished,
    /// The deadline passed.
    TimeLimit,
    /// The caller cancelled.
    Interrupted,
}

impl Stopped {
    /// Why a run that ends now, with this value and bound, has ended.
    pub fn of(value: f64, bound: f64, control: &crate::Control) -> Self {
        match Status::from_gap(gap(value, bound)) {
            Status::Optimal => Self::Proved,
            Status::Feasible => control.stop_reason().unwrap_or(Self::Finished),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gap_is_relative_to_the_larger_side() {
        assert_eq!(gap(4.0, 3.0), 0.25);
        assert_eq!(gap(-3.0, -4.0), 0.25);
        assert_eq!(gap(0.0, 5.0), 1.0);
        assert_eq!(gap(0.0, 0.0), 0.0);
    }
}
