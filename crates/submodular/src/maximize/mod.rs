//! Maximising a submodular function that may fall when an item is added.
//!
//! Double greedy and the bounds follow a growing and a shrinking set at once, so they take two oracles of the same
//! function. For the cut of a graph, [`cut`](crate::cut) is far stronger.
//!
//! ```
//! use submodular::maximize::{self, Options};
//! use submodular::{Control, FromFn, Status};
//!
//! // A concave benefit, less a price for each item.
//! let profit = |set: &[usize]| 4.0 * (set.len() as f64).sqrt() - set.len() as f64;
//! let mut oracles = [FromFn::new(9, profit), FromFn::new(9, profit)];
//! let solution = maximize::solve(&mut oracles, &Options::default(), &Control::new())?;
//! assert_eq!((solution.selected.len(), solution.value, solution.status()), (4, 4.0, Status::Optimal));
//! let checked = maximize::certified_bound(&mut oracles, None, &solution.certificate)?;
//! assert_eq!(checked.value, solution.certified_bound);
//! # Ok::<(), submodular::Error>(())
//! ```

mod options;
mod search;
mod solution;
#[cfg(test)]
mod tests;
mod verify;

pub use crate::function::unconstrained::{Method, double_greedy, random_half, randomised_double_greedy};
pub use options::Options;
pub use search::{solve, solve_function};
pub use solution::{Answer, Certificate, Plane, Solution};
pub use verify::{certified_bound, recompute};
