//! Linear algebra on faer. Results can differ in the last bits between CPUs, but never with the number of
//! threads: faer runs sequentially, on pieces of a fixed size.

mod eigen;
pub mod kmeans;
mod product;
pub mod spectral;
pub mod subspace;

pub use eigen::{Eigenpairs, NoConvergence, symmetric_eigen};
pub use product::{Real, View, add_product, product, set_product};
