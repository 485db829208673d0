//! How to solve a [`Problem`](crate::Problem).

/// The way to pick. Each comes with a bound.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Method {
    /// A start that is improved by swaps, and the tightest bound.
    #[default]
    Auto,
    /// The exact greedy sequence: see [`greedy::lazy`](crate::greedy::lazy).
    Greedy,
    /// Facility location among dense rows, with a count and no other limit, in time that is linear in the rows. It
    /// certifies nothing, and has a likely bound instead.
    Fast,
    /// Greedy on random samples: see [`greedy::stochastic`](crate::greedy::stochastic).
    Stochastic {
        /// Between 0 and 1. Smaller means larger samples.
        epsilon: f64,
    },
}

/// The settings of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Options {
    /// The way to pick.
    pub method: Method,
    /// The seed of all random choices.
    pub seed: u64,
    /// The bytes that facility location, log-det or saturated coverage may take, the data included. By default it takes what the data and its
    /// copies need, and up to 1.2 GB for pairs; log-det has no limit.
    pub memory: Option<usize>,
}
