//! Locality-sensitive hashing: near-duplicates, nearest neighbours and copied passages.
//!
//! ```
//! use lsh::{Goal, Hyperplanes, TableIndex, Vector};
//!
//! // Find vectors within 1° of each other, and waste no time on those beyond 10°.
//! let goal = Goal { near: 1_f64.to_radians(), far: 10_f64.to_radians(), miss: 1e-6, items: 1000 };
//! let mut index = TableIndex::new(&Hyperplanes::Dense(3), &goal, 0)?;
//! index.insert(&[Vector::U8(&[200, 3, 0]), Vector::U8(&[0, 9, 9]), Vector::U8(&[100, 1, 0])])?;
//! assert_eq!(index.tables().pairs()?, [(0, 2)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bands;
pub mod dedup;
mod entries;
mod family;
pub mod minhash;
mod neighbours;
pub mod ngrams;
pub mod passages;
pub mod store;
mod tables;
pub mod vectors;

pub use bands::{Bands, Goal, Unreachable};
pub use family::{Cuts, Family, Hyperplanes, Lines, Normals, Projections, ShiftedGrid, Vector};
pub use lp_core::{Control, Dense, Matrix, Progress, Sparse};
pub use neighbours::{Neighbour, Wanted};
pub use tables::{TableIndex, Tables};
pub use text::{Shingler, Shingling, Unit};
