//! Set functions, and the methods that need nothing of one but its values.

pub mod bound;
pub mod builtin;
pub(crate) mod constraints;
pub mod diminishing_returns;
pub(crate) mod distances;
pub mod extensions;
pub mod greedy;
mod oracle;
mod sieve;
mod similarity;
pub mod swap;
pub mod wrappers;

pub use constraints::{Budget, Constraints, Limits, Quotas};
pub use distances::{Distances, Metric};
pub use oracle::{FromFn, Oracle};
pub use sieve::Sieve;
pub use similarity::Similarity;
