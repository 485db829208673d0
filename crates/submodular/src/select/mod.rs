//! Picks rows of a matrix, with a certificate.

mod options;
mod problem;
mod search;
mod solution;
#[cfg(test)]
mod tests;
pub mod verify;
#[cfg(test)]
mod verify_tests;

pub use options::{Method, Options};
pub use problem::{Objective, Problem};
pub use search::{
    CONFIDENCE, Evaluator, Tally, assignments, distributed, fewest, solve, stream, within_radius,
};
pub use solution::{Answer, Certificate, Fewest, Solution, Trace};
pub use verify::verify;
