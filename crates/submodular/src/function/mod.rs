//! Set functions, and the methods that need nothing of one but its values.
//!
//! A function is an [`Oracle`], a [`Network`] if it is made of cuts, or a [`Function`], which is compiled from a
//! description and gives either.

mod algebra;
pub mod bound;
pub mod builtin;
pub(crate) mod constraints;
pub mod diminishing_returns;
pub(crate) mod distances;
pub mod extensions;
pub mod greedy;
pub(crate) mod network;
mod oracle;
mod sieve;
mod similarity;
mod subset;
pub mod swap;
pub(crate) mod unconstrained;
pub(crate) mod verify;
pub mod wrappers;

pub(crate) use algebra::{Columns, Formula, Node, Worth};
pub use algebra::{Description, Function, Items, LARGEST_VALUE, Point, too_deep};
pub use bound::Bound;
pub use constraints::{Budget, Constraints, Limits, Quotas};
pub use distances::{Distances, Metric};
pub use network::{Edge, Network};
pub use oracle::{FromFn, Oracle};
pub use sieve::Sieve;
pub use similarity::Similarity;
pub use subset::Subset;
