//! Set cover and hitting set, with a lower bound that can be checked.
//!
//! ```
//! use set_cover::{Control, Options, Problem};
//!
//! let sets = [vec![0, 1, 2], vec![2, 3], vec![3, 4], vec![0, 4], vec![1]];
//! let problem = Problem::from_sets(vec![3.0, 1.0, 2.0, 2.5, 1.0], sets)?;
//! let solution = set_cover::solve(&problem, &Options::default(), &Control::new())?;
//! assert_eq!(solution.selected, [1, 3, 4]);
//! println!("cost {}; no cover costs under {}", solution.value, solution.bound);
//! set_cover::verify(&problem, &solution)?;
//! # Ok::<(), set_cover::Error>(())
//! ```
//!
//! One 0/1 matrix serves both problems: its *rows* are to be covered, and its *columns* are chosen at a cost. In
//! set cover the columns are the sets. In [hitting set](Problem::hitting_set) they are the elements. A
//! [`Problem`] can also require or forbid columns, ask for rows to be covered several times, and leave a share
//! of the rows uncovered; or it can ask for [a partition](Problem::with_exact_rows), or for the most weight
//! [within a budget](Problem::with_budget). [`Method`] lists the algorithms.

mod error;
mod options;
mod problem;
mod search;
mod solution;
#[cfg(test)]
mod tests;
mod verify;

pub use error::{Error, Result};
pub use lp_core::{Control, Lists, Outcome, Progress, Sense, ShapeError, Status, Stopped};
pub use options::{Method, Options};
pub use problem::{Budget, LARGEST_COST, Problem};
pub use search::{Stage, duals, order, solve};
pub use solution::{
    Answer, Certificate, Clique, Guarantee, MAX_DEPTH, MAX_PROOF_SIZE, Move, Multipliers, Solution, Step,
};
pub use verify::{certified_bound, cost_of_cover, value_of, verify};
