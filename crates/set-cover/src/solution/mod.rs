//! An answer, and what is known of its quality.

pub(crate) mod encoding;
mod proof;

use lp_core::Outcome;
use serde::{Deserialize, Serialize};

pub use proof::{MAX_DEPTH, MAX_PROOF_SIZE, Move, Multipliers, Step};

/// A cover, with its cost and a lower bound on that of any other.
pub type Solution = Outcome<Answer, Certificate>;

/// A cover.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// The chosen columns, in rising order.
    pub selected: Vec<usize>,
    /// What a textbook method promises and what it gave.
    pub guarantee: Option<Guarantee>,
    /// The LP's optimal xⱼ for each column, if it was [asked for](crate::Options::fractional) and found in time.
    pub fractional: Option<Vec<f64>>,
}

/// Lagrange multipliers and a proof, from which [`certified_bound`](crate::certified_bound) computes a bound.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Certificate {
    /// A multiplier for each row. Only that of an exact row may be negative.
    pub dual: Vec<f64>,
    /// Further inequalities, with their multipliers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cliques: Vec<Clique>,
    /// The multiplier of the budget, not negative.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub price: f64,
    /// The steps that prove more than these multipliers do, if any. Serialised as Base64.
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "encoding")]
    pub proof: Vec<Step>,
}

fn is_zero(price: &f64) -> bool {
    *price == 0.0
}

/// Columns of which each two make up a row on their own, so that a cover leaves out one of them at most.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clique {
    /// The columns, from 0.
    pub columns: Vec<u32>,
    /// The inequality's multiplier, not negative.
    pub multiplier: f64,
}

/// What a textbook method promises and what it gave.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guarantee {
    /// `before_pruning` is at most this many times the LP's optimum, and so the best cover's cost. `None` where
    /// the theorem does not reach the problem, or the method was stopped and the cover finished greedily.
    pub factor: Option<f64>,
    /// The cost of the method's own cover.
    pub before_pruning: f64,
    /// The cost without the redundant columns.
    pub after_pruning: f64,
    /// The LP's optimum, if the method solved it.
    pub lp_value: Option<f64>,
}
