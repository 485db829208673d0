//! What to solve for, and how.

use serde::{Deserialize, Serialize};

/// The most non-zeros of a sparse component. Its block of the covariance is decomposed many times.
pub const MAX_NONZEROS: usize = 2048;

/// How a sparse component is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// The heuristic, then an exact search. If that does not finish, the best bound that can be had.
    #[default]
    Auto,
    /// The truncated power method and swaps, with the weighted Gershgorin bound.
    Heuristic,
    /// Randomized rounding of the semidefinite relaxation, whose dual gives a bound.
    SdpRound,
    /// Randomized rounding of a stationary point of the ℓ1 relaxation, with the weighted Gershgorin bound.
    L1Round,
}

/// How a component is kept from repeating the earlier ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deflation {
    /// It maximises the variance that the earlier scores do not predict: its adjusted variance.
    #[default]
    Schur,
    /// It maximises its variance on the variables that no earlier component uses.
    Disjoint,
    /// All are fitted together, for the most adjusted variance in total: see [`solve_joint`](crate::solve_joint).
    Joint,
}

/// The options of [`solve`](crate::solve).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// The method.
    pub method: Method,
    /// The seed of the roundings and of the eigenvalue iterations.
    pub seed: u64,
    /// The work that the exact search may do when there is no deadline, as a multiple of its usual limit.
    pub effort: f64,
    /// Whether to work for a tight bound. Without one, the heuristic never goes through the whole covariance.
    pub tight_bound: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { method: Method::Auto, seed: 0, effort: 1.0, tight_bound: true }
    }
}
