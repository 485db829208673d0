//! A set of high value, and the proof of how good it is.

use lp_core::Outcome;
use serde::{Deserialize, Serialize};

use crate::cut;

/// A set with its bounds. `bound` is below the certified one only if an exact search was too long to write down.
pub type Solution = Outcome<Answer, Certificate>;

/// The set that was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// Its items, in increasing order.
    pub selected: Vec<usize>,
    /// The [guarantee](super::Method::guarantee) of the method, unless the function was seen to be negative.
    pub guarantee: Option<f64>,
}

/// A proof that no set exceeds some value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Certificate {
    /// For any function.
    Planes(Vec<Plane>),
    /// For any function: the steps of a branch and bound, as the manual's page on certificates has them.
    Tree(String),
    /// For a cut plus a modular function: that of the maximum cut to which it reduces.
    Cut(cut::Certificate),
}

/// A linear function that lies above the submodular one, with its weight in the mixture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plane {
    /// Weights are positive, and count in proportion to their sum.
    pub weight: f64,
    /// All the items, in the order of their turns.
    pub order: Vec<usize>,
    /// The set at which the two are equal.
    pub set: Vec<usize>,
}
