//! Picks rows of a matrix, with a certificate.

pub mod distributed;
mod options;
mod problem;
pub(crate) mod search;
mod solution;
pub mod stream;
pub mod verify;

pub use options::{Method, Options};
pub use problem::{Objective, Problem};
pub use search::{fewest, solve};
pub use solution::{Certificate, Fewest, Solution, Trace};
pub use verify::verify;
