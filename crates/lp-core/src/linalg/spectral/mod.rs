//! Leading eigenpairs of an operator, verified eigenvalue bounds and semidefinite programs.

mod cholesky;
mod lanczos;
mod operator;
mod panel;
pub mod sparse_sdp;

pub use cholesky::{factorises, verify_largest_eigenvalue};
pub use lanczos::{Accuracy, leading_eigenpairs, leading_eigenpairs_to};
pub use operator::{LANES, Operator, PanelRow, dense_times, sparse_gram_times, sparse_times};
