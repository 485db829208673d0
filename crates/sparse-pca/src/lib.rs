//! Principal components, plain or with at most k non-zeros, and a proof that no sparse one has more variance.
//!
//! ```
//! use sparse_pca::{Control, Dense, Options, Preprocessing, Problem, Status};
//!
//! // Four records of three variables. The first and the last move together.
//! let records = Dense::new(4, 3, vec![1.0, 0.0, 2.0, 2.0, 3.0, 4.0, 3.0, 3.0, 6.0, 4.0, 0.0, 8.0])?;
//! let problem = Problem::from_records(&records.into(), Preprocessing::default())?;
//! let solution = sparse_pca::solve(&problem, 2, &Options::default(), &Control::new())?;
//! assert_eq!(solution.component.indices, [0, 2]);
//! assert_eq!(solution.status(), Status::Optimal);
//! sparse_pca::verify(&problem, &solution)?; // uses no solver code
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To get | Call |
//! |---|---|
//! | One sparse component, by any [`Method`] | [`solve`], [`verify`] |
//! | Several | [`solve_several`], [`verify_several`], [`adjusted_variances`] |
//! | Several that are fitted together | [`solve_joint`], [`Covariance::verify_joint`] |
//! | Plain components | [`principal_components`], [`principal_components_of`]; [`rough_components`] for clustering |
//! | Records in their coordinates, and groups of them | [`scores`], [`groups`] |
//! | One raw draw of the randomized rounding | [`sparsify`] |

mod error;
mod groups;
mod largest;
mod options;
mod plain;
mod problem;
mod search;
mod solution;
mod verify;

pub use error::{Error, Result};
pub use groups::{Group, Grouping, groups, separation};
pub use lp_core::{
    Control, Dense, Matrix, Outcome, Progress, Sense, ShapeError, Sparse, Status, Stopped, random,
};
pub use options::{Deflation, MAX_NONZEROS, Method, Options};
pub use plain::{MAX_COMPONENTS, Principal, principal_components, principal_components_of, rough_components};
pub use problem::{Moments, Preprocessing, Problem, Standardisation, adjusted_variances};
pub use search::{Sparsity, solve, solve_joint, solve_several, sparsify};
pub use solution::certificate::{Ceiling, Certificate, Dual, Level, Narrowing};
pub use solution::scores::scores;
pub use solution::{Answer, Component, Joint, JointSolution, Solution};
pub use verify::{Checked, Covariance, verify, verify_several};
