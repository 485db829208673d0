//! A set of least value, and the proof that it is.

use lp_core::Outcome;
use serde::{Deserialize, Serialize};

/// A set, with a lower bound on every set that meets its value unless the run was stopped.
pub type Solution<C = Certificate> = Outcome<Answer, C>;

/// The set that was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// Its items, in increasing order.
    pub selected: Vec<usize>,
}

/// A proof that no set is below some value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Certificate {
    /// For any function.
    MinimumNorm(Orders),
    /// For any function, where one set of orders cannot be exact enough.
    Stages(Vec<Stage>),
    /// For a [`Network`](super::Network): the flow along each edge, and then perhaps further such lists to add to it.
    Flows(Vec<f64>),
}

/// Orders of the items that are still free, and what follows from them. A stage with none of the rest is a last one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    /// The orders.
    #[serde(flatten)]
    pub orders: Orders,
    /// Items that are in the set from here on.
    pub inside: Vec<usize>,
    /// Items that are not.
    pub outside: Vec<usize>,
    /// An item to try both ways: the stages with it come first, and then those without.
    pub branch: Option<usize>,
}

/// Orders of all the items, with their weights.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Orders {
    /// Each lists every item once.
    pub orders: Vec<Vec<usize>>,
    /// Not negative; they count in proportion to their sum.
    pub weights: Vec<f64>,
}
