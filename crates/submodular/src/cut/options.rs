//! How to look for a cut.

use serde::{Deserialize, Serialize};

use super::Problem;
use crate::function::unconstrained::Method as Classical;

/// The method that finds the cut. Only the default adds inequalities to the bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Simulated annealing of many replicas, whose best parts are merged.
    #[default]
    Auto,
    /// Each vertex with probability ½.
    RandomHalf,
    /// Randomised double greedy.
    DoubleGreedy,
    /// Double greedy.
    DeterministicDoubleGreedy,
    /// Random hyperplanes through the vectors of the semidefinite relaxation.
    Hyperplane,
}

impl Method {
    /// The share of the optimum that one draw reaches in expectation, if no weight is negative.
    pub fn guarantee(self, problem: &Problem<'_>) -> Option<f64> {
        match (self, problem.is_directed()) {
            (Self::RandomHalf, false) => Some(0.5),
            (Self::Hyperplane, false) => Some(0.878),
            (Self::Hyperplane, true) => Some(0.796),
            _ => self.for_any_oracle().and_then(Classical::guarantee),
        }
    }

    /// The same method, if it is a classical one that needs no graph.
    pub(super) fn for_any_oracle(self) -> Option<Classical> {
        match self {
            Self::RandomHalf => Some(Classical::RandomHalf),
            Self::DoubleGreedy => Some(Classical::DoubleGreedy),
            Self::DeterministicDoubleGreedy => Some(Classical::DeterministicDoubleGreedy),
            Self::Auto | Self::Hyperplane => None,
        }
    }
}

/// How to look for a cut.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The method.
    pub method: Method,
    /// The draws of a classical method, of which the best is kept. By default 64 hyperplanes, and otherwise one.
    pub repeats: Option<usize>,
    /// Seeds every random choice.
    pub seed: u64,
}
