//! What the solvers of nearopt share: matrices, run control, status and gap, seeded random streams and
//! rounding towards the safe side.
//!
//! ```
//! use lp_core::{Control, Status, gap, rounding};
//! use std::time::Duration;
//!
//! let control = Control::new().with_time_limit(Duration::from_secs(60));
//! assert!(!control.should_stop());
//!
//! // A bound that is summed downwards never claims too much.
//! let bound = rounding::sum_down([0.1, 0.2]);
//! assert!(bound < 0.1 + 0.2);
//! assert_eq!(Status::from_gap(gap(0.3, bound)), Status::Optimal);
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `highs` | LP and MIP through HiGHS, which is built from source with cmake, a C++ compiler and libclang |
//! | `linalg` | Products, eigenpairs, truncated PCA, k-means, verified Cholesky and SDP solvers, on faer |

mod allocator;
mod control;
pub mod distance;
mod excerpt;
#[cfg(feature = "highs")]
pub mod highs;
#[cfg(feature = "linalg")]
pub mod linalg;
pub mod lists;
mod matrix;
mod outcome;
pub mod random;
pub mod rounding;
pub mod simd;
pub mod top_k;
mod union_find;

pub use allocator::HugePages;
pub use control::{Control, Progress};
pub use excerpt::excerpt;
pub use lists::Lists;
pub use matrix::{Dense, Element, Matrix, ShapeError, Sparse};
pub use outcome::{OPTIMAL_GAP, Outcome, Sense, Status, Stopped, gap};
pub use union_find::{Parity, UnionFind};
