//! How to solve.

use serde::{Deserialize, Serialize};

/// The algorithm. Each ends by pruning the columns that turn out redundant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Reductions, a first-order LP bound, and the local searches that suit the instance, on all threads.
    #[default]
    Auto,
    /// The column of least cost per newly covered row, again and again: within H(longest column) of the optimum.
    Greedy,
    /// Every column with xⱼ ≥ 1/f in the LP's optimum: within f of the LP, for the longest row f.
    LpRound,
    /// Random draws from the LP's optimum: within 4·max(1, ln 2m) of the LP, for m rows.
    LpRandom,
    /// `Auto`, and then HiGHS's MIP on what is left, until the optimum is proved.
    Exact,
}

/// How to solve.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The algorithm.
    pub method: Method,
    /// The seed of all random choices.
    pub seed: u64,
    /// Whether to solve the LP exactly and return [its solution](crate::Answer::fractional), whatever the method.
    pub fractional: bool,
    /// Columns to start from. They need not be a whole answer; if they are one, the result is no worse.
    pub start: Vec<usize>,
}
