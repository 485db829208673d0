//! A cut, and the proof of how good it is.

use lp_core::Outcome;
use lp_core::linalg::cut_sdp::Dual;
use serde::{Deserialize, Serialize};

/// A cut with its bounds. `bound` is below the certified one only if every cut that could be better was tried.
pub type Solution = Outcome<Answer, Certificate>;

/// The cut that was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// For each vertex, whether it is in S.
    pub sides: Vec<bool>,
}

/// A proof that no cut exceeds some weight. If all weights are whole, that bound is rounded down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Certificate {
    /// No cut exceeds the sum of the positive weights.
    PositiveWeights {},
    /// The dual of a digraph's linear relaxation. Each arc of positive weight pays a share of it to its tail and
    /// the rest to its head, and a vertex can keep what it has as a tail or what it has as a head, but not both.
    Lp {
        /// The tail's share of each arc, from 0 to 1.
        shares: Vec<f64>,
    },
    /// The dual of the semidefinite relaxation. A digraph's has one more vertex, at the end.
    Sdp(Dual),
}
