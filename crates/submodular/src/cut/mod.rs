//! Maximum cut and maximum directed cut, with weights of either sign.
//!
//! ```
//! use submodular::cut::{self, Options, Problem};
//! use submodular::Control;
//!
//! let pentagon: Vec<_> = (0..5).map(|vertex| (vertex, (vertex + 1) % 5, 1.0)).collect();
//! let problem = Problem::undirected(5, pentagon)?;
//! let solution = cut::solve(&problem, &Options::default(), &Control::new());
//! assert_eq!((solution.value, solution.certified_bound), (4.0, 4.0));
//! cut::verify(&problem, &solution)?;
//! # Ok::<(), submodular::Error>(())
//! ```

mod anneal;
mod couplings;
mod options;
mod problem;
mod search;
mod solution;
#[cfg(test)]
mod tests;
pub(crate) mod verify;

pub use crate::function::Edge;
pub use options::{Method, Options};
pub use problem::Problem;
pub use search::solve;
pub use solution::{Answer, Certificate, Dual, Inequality, Literal, Relaxation, Solution, Step};
pub use verify::{certified_bound, verify};
