//! Picks rows of a matrix, with a certificate.

mod options;
mod problem;
mod search;
mod solution;
#[cfg(test)]
mod tests;
pub mod verify;

pub use options::{Method, Options};
pub use problem::{Objective, Problem};
pub use search::{Evaluator, Tally, distributed, fewest, solve, stream};
pub use solution::{Answer, Certificate, Fewest, Solution, Trace};
pub use verify::verify;
