//! MinHash: the least random value over a set's elements, which two sets share with a chance equal to their
//! Jaccard similarity (Broder 1997).
//!
//! An element is any `u64`, such as a number or a hash from a [`Shingler`](crate::Shingler). A set is a slice, in which order
//! and repeats do not count.
//!
//! ```
//! use lsh::minhash::Permutations;
//!
//! let permutations = Permutations::new(256, 0);
//! let low = permutations.sketch(&(0..600).collect::<Vec<_>>());
//! let mut all = permutations.sketch(&(600..1000).collect::<Vec<_>>());
//! all.merge(&low)?;
//! assert!(low.similarity(&all)?.interval(0.999).contains(&0.6));
//!
//! let other_seed = Permutations::new(256, 1).sketch(&[1, 2, 3]);
//! assert!(low.similarity(&other_seed).is_err());
//! # Ok::<(), lsh::minhash::SketchError>(())
//! ```

mod binomial;
mod index;
mod overlap;
mod permutations;
mod postings;
mod products;
mod sketch;
#[cfg(test)]
mod tests;

pub(crate) use binomial::chance_of_fewer;
pub use index::{Search, SetIndex};
pub use overlap::{Comparer, Overlap, Prepared};
pub use permutations::Permutations;
pub use sketch::{Estimate, Sketch, SketchError};

use crate::Family;

/// The family for the Jaccard distance, which is 1 − the similarity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MinHash;

impl Family for MinHash {
    type Point<'a> = &'a [u64];
    type Functions = Permutations;

    fn collision_probability(&self, distance: f64) -> f64 {
        (1.0 - distance).clamp(0.0, 1.0)
    }

    fn draw(&self, count: usize, seed: u64) -> Permutations {
        Permutations::new(count, seed)
    }

    fn hash(permutations: &Permutations, sets: &[&[u64]], out: &mut [u32]) {
        out.fill(u32::MAX);
        for (set, minima) in sets.iter().zip(out.chunks_exact_mut(permutations.count())) {
            permutations.lower(set, minima);
        }
    }
}
