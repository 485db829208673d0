//! How to maximise.

use serde::{Deserialize, Serialize};

use crate::function::Function;
use crate::function::unconstrained::Classical;

/// The arithmetic operations that each stage may do on a [`Function`] without a deadline: about half a second.
const WORK_PER_STAGE: usize = 1 << 29;

/// The method that finds the set. All get the same certificate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Double greedy and annealing or, under a limit, greedy and swaps; then branch and bound.
    #[default]
    Auto,
    /// [`random_half`](super::random_half).
    RandomHalf,
    /// [`randomised_double_greedy`](super::randomised_double_greedy).
    DoubleGreedy,
    /// [`double_greedy`](super::double_greedy).
    DeterministicDoubleGreedy,
}

impl Method {
    /// The share of the optimum that one draw of a classical method reaches in expectation, if f ≥ 0.
    pub fn guarantee(self) -> Option<f64> {
        self.classical().map(Classical::guarantee)
    }

    pub(super) fn classical(self) -> Option<Classical> {
        match self {
            Self::Auto => None,
            Self::RandomHalf => Some(Classical::RandomHalf),
            Self::DoubleGreedy => Some(Classical::DoubleGreedy),
            Self::DeterministicDoubleGreedy => Some(Classical::DeterministicDoubleGreedy),
        }
    }
}

/// How to maximise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The method.
    pub method: Method,
    /// The most items that the set may have. Only [`Method::Auto`] takes such a limit.
    pub most: Option<usize>,
    /// The draws of a classical method, of which the best is kept.
    pub repeats: usize,
    /// The oracle calls that each stage may make without a deadline. Lower it for a costly oracle.
    pub calls: usize,
    /// Seeds every random choice.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { method: Method::Auto, most: None, repeats: 1, calls: 10_000_000, seed: 0 }
    }
}

impl Options {
    /// The defaults, with as many calls as the function's cost allows.
    pub fn for_function(function: &Function) -> Self {
        Self { calls: WORK_PER_STAGE / function.cost(), ..Self::default() }
    }
}
