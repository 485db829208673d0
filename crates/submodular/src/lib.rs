//! Submodular functions and subset selection, with a bound that can be checked.
//!
//! ```
//! use lp_core::Dense;
//! use submodular::{Control, Distances, Limits, Metric, Objective, Options, Problem};
//!
//! // Which two of these six numbers stand best for all of them?
//! let rows = Dense::new(6, 1, vec![0.0, 1.0, 2.0, 10.0, 11.0, 12.0])?;
//! let objective = Objective::FacilityLocation(Distances::new(rows.into(), Metric::Sqeuclidean)?);
//! let problem = Problem::new(objective, Limits { count: Some(2), ..Limits::default() })?;
//! let solution = submodular::solve(&problem, &Options::default(), &Control::new())?;
//! assert!(solution.picks.contains(&1) && solution.picks.contains(&4));
//! assert_eq!((solution.value, solution.bound), (4.0, 4.0));
//! submodular::verify(&problem, &solution)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Pick rows of a matrix, with a certificate | [`Problem`], [`solve`], [`fewest`], [`verify()`]; [`stream`] for one pass; [`distributed`] for many machines |
//! | Define a function | [`functions`], [`wrappers`], [`FromFn`], or your own [`Oracle`] |
//! | Maximise any function under [`Constraints`] | [`greedy`], [`Sieve`], [`swap`], [`bound`] |
//! | Study one | [`extensions`], [`diminishing_returns`] |
//! | Maximise without constraints, or minimise | [`nonmonotone`], [`cut`], [`minimize`] |

pub mod bound;
mod constraints;
pub mod cut;
pub mod diminishing_returns;
mod distances;
pub mod distributed;
mod entries;
mod error;
pub mod extensions;
pub mod functions;
pub mod greedy;
mod lists;
pub mod minimize;
pub mod nonmonotone;
mod numeric;
mod options;
mod oracle;
mod problem;
mod sieve;
mod similarity;
mod solution;
mod solve;
pub mod stream;
mod subset;
pub mod swap;
#[cfg(test)]
mod tests;
mod tiles;
pub mod verify;
pub mod wrappers;

pub use constraints::{Budget, Constraints, Limits, Quotas};
pub use distances::{Distances, Metric};
pub use error::{Error, Result};
pub use lp_core::Control;
pub use options::{Method, Options};
pub use oracle::{FromFn, Oracle};
pub use problem::{Objective, Problem};
pub use sieve::Sieve;
pub use similarity::Similarity;
pub use solution::{Certificate, Fewest, Solution, Trace};
pub use solve::{fewest, solve};
pub use subset::Subset;
pub use verify::verify;
