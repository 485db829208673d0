//! Principal components, plain or with at most k non-zeros, and a proof that no sparse one has more variance.
//!
//! ```
//! use lp_core::{Control, Dense, Status};
//! use sparse_pca::{Options, Preprocessing, Problem};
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
//! | Plain components | [`principal_components`], [`principal_components_of`]; [`rough_components`] for clustering |
//! | Records in their coordinates, and groups of them | [`scores`], [`groups`] |
//! | One raw draw of the randomized rounding | [`sparsify`] |

mod certificate;
mod error;
mod gershgorin;
mod groups;
mod heuristic;
mod l1;
mod largest;
mod neighbours;
mod options;
mod plain;
mod problem;
mod rough;
mod rounding;
mod scores;
mod sdp;
mod search;
mod several;
mod solution;
mod solve;
mod verify;
mod wide;

pub use certificate::{Certificate, Dual, Level, Narrowing};
pub use error::{Error, Result};
pub use groups::{Group, Grouping, groups};
pub use options::{MOST_NONZEROS, Method, Options};
pub use plain::{MOST_COMPONENTS, Principal, principal_components, principal_components_of};
pub use problem::{Preprocessing, Problem, Standardisation};
pub use rough::rough_components;
pub use rounding::{Sparsity, sparsify};
pub use scores::scores;
pub use several::{Deflation, adjusted_variances, solve_several, verify_several};
pub use solution::{Component, Solution};
pub use solve::solve;
pub use verify::{Checked, verify};
