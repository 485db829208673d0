//! Exact minimisation of submodular functions: any oracle by the [`minimum_norm_point`], and a sum of cuts, coverage
//! and a modular function, as a [`Network`], by maximum flow.

mod options;
mod search;
mod solution;
#[cfg(test)]
pub(crate) mod tests;
mod verify;

pub use crate::function::Network;
pub use options::Method;
pub use search::{minimum_norm_point, solve};
pub use solution::{Answer, Certificate, Orders, Solution, Stage};
pub use verify::recompute;
