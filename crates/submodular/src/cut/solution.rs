//! A cut, and the proof of how good it is.

use lp_core::Outcome;
use serde::{Deserialize, Serialize};

/// A cut with its bound, which is always the certified one.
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
    /// A tree of cases, depth first.
    Steps(Vec<Step>),
}

/// The dual of the semidefinite relaxation (Goemans and Williamson, 1995) of a graph with the matrix of weights J.
///
/// An edge takes part if its ends have positive diagonals and lie in one block. On those edges Diag(d) + J is
/// positive semidefinite, so they give a cut at most half their weight plus Σd/4. Any other edge gives at most
/// its weight, or nothing if that is negative.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dual {
    /// d, for each vertex.
    pub diagonal: Vec<f64>,
    /// The number of each vertex's block, unless all are in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocks: Option<Vec<u32>>,
}

/// What a proof does with the graph of its present case. Vertices that are tied become one, and the vertices are
/// then numbered afresh, in the order of their first members.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// Ties each vertex at which one edge outweighs all the others as that edge would have it, in rounds.
    Reduce,
    /// Makes two cases: first that these vertices are on one side, and then that they are on opposite sides.
    Branch(u32, u32),
    /// Ends a case by trying all its cuts.
    Enumerate,
    /// Ends a case by a bound.
    Close(Relaxation),
}

/// Inequalities that every cut meets. Their slacks are added to the objective, which changes its weights.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Relaxation {
    /// On the way through these literals and on to the opposite of the first, the side changes at least once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cycles: Vec<Inequality>,
    /// Of the pairs among k literals, at most ⌊k²/4⌋ are on different sides.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cliques: Vec<Inequality>,
    /// Bounds the changed graph. Without it, the positive weights do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dual: Option<Dual>,
}

/// A multiplier that is not negative, and the literals of its inequality.
pub type Inequality = (f64, Vec<Literal>);

/// 2v stands for the side of vertex v, and 2v + 1 for the other side.
pub type Literal = u32;
