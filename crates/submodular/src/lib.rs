//! Submodular functions and subset selection, with a bound that can be checked.
//!
//! ```
//! use submodular::{Control, Dense, Distances, Limits, Metric, Objective, Options, Problem};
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
//! | Define a function | [`functions`], [`wrappers`], [`FromFn`], your own [`Oracle`], or a described [`function::Function`] |
//! | Maximise any function under [`Constraints`] | [`greedy`], [`Sieve`], [`swap`], [`bound`] |
//! | Study one | [`extensions`], [`diminishing_returns`] |
//! | Maximise without constraints, or minimise | [`maximize`], [`cut`], [`minimize`] |

pub mod cut;
mod entries;
mod error;
pub mod function;
pub mod maximize;
pub mod minimize;
mod numeric;
pub mod select;
#[cfg(test)]
mod tests;

pub use error::{Error, Result};
pub use function::{
    Budget, Constraints, Distances, FromFn, Limits, Metric, Oracle, Quotas, Sieve, Similarity, Subset, bound,
    builtin as functions, diminishing_returns, extensions, greedy, swap, wrappers,
};
pub use lp_core::{Control, Dense, Matrix, Outcome, Sense, Sparse, Status, Stopped};
pub use maximize as nonmonotone;
pub use select::{
    Certificate, Fewest, Method, Objective, Options, Problem, Solution, Trace, distributed, fewest, solve,
    stream, verify,
};
