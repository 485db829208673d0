//! Picks, what they are worth, and the proof of how good that is.

use lp_core::Outcome;
use serde::{Deserialize, Serialize};

/// What a bound is recomputed from. `docs/certificates.md` gives the formulas.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Certificate {
    /// Lagrange multipliers: one for each target of facility location, or each column of features.
    Multipliers {
        /// None is negative.
        multipliers: Vec<f64>,
    },
    /// The gains at a set, for log-det and graph cut.
    MarginalGains {
        /// The set.
        anchor: Vec<usize>,
    },
    /// The gains of log-det beside some probes, each a weighted sum of the anchor's members in the kernel's own space.
    Probes {
        /// The set.
        anchor: Vec<usize>,
        /// For each probe, a weight for each member.
        weights: Vec<Vec<f64>>,
    },
    /// The tangent of log-det in some directions, and Hadamard's inequality in all others.
    Subspace {
        /// The set.
        anchor: Vec<usize>,
        /// For each direction, a weight for each member. The weighted sums are about orthonormal in the kernel's own space.
        weights: Vec<Vec<f64>>,
        /// For each direction, the eigenvalue at which the tangent touches.
        levels: Vec<f64>,
    },
    /// The tangent of graph cut at a set, which needs a positive semidefinite similarity.
    Tangent {
        /// The set.
        anchor: Vec<usize>,
    },
    /// For facility location on a stream: half the sum of bounds on batches of consecutive rows.
    Batches {
        /// The rows in a batch.
        rows: usize,
        /// How many batches count, from the first.
        batches: usize,
    },
}

/// The value of a list of picks, step by step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// The objective of the first pick, of the first two, and so on.
    pub values: Vec<f64>,
    /// For facility location, how many targets each pick is the nearest to; a tie goes to the earlier pick.
    /// Empty for the other objectives.
    pub represents: Vec<usize>,
}

impl Trace {
    /// The objective of all the picks.
    pub fn value(&self) -> f64 {
        self.values.last().copied().unwrap_or(0.0)
    }
}

/// Picks, in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// Distinct items: those already chosen, then the others with the more useful first.
    pub picks: Vec<usize>,
    /// What each pick adds.
    pub trace: Trace,
    /// For facility location by [`Method::Fast`](crate::Method) or on a stream: a bound from a random sample, which
    /// holds with a chance of at least [`CONFIDENCE`](super::CONFIDENCE). It is no certificate.
    pub likely_bound: Option<f64>,
}

/// The best picks that were found, with a bound on all that meet the constraints.
pub type Solution = Outcome<Answer, Certificate>;

/// The fewest picks that were found to reach a value. Its `value` and `bound` are numbers of picks, and its
/// certificate shows that one fewer than `bound` fall short.
pub type Fewest = Outcome<Answer, Certificate>;
