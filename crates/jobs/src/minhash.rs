//! MinHash sketches of users' sets and texts.
//!
//! ```
//! use jobs::minhash::{Sketcher, element};
//!
//! let sketcher = Sketcher::new(128, 0)?;
//! let [fruit, same] = [["fig", "plum"], ["plum", "fig"]].map(|set| sketcher.of_set(&set.map(element)));
//! assert_eq!(fruit.similarity(&same).unwrap().value(), 1.0);
//! # Ok::<(), jobs::Error>(())
//! ```

use lp_core::Control;
use lsh::minhash::Permutations;
pub use lsh::minhash::Sketch;
use rayon::prelude::*;
use text::Shingler;

use crate::index::jaccard::{require_usable, shingling};
use crate::{Error, Result};

/// With this many hashes the standard error is 0.0005; more would only be a mistake.
const MAX_HASHES: usize = 1 << 20;

/// The element that a string or bytes stand for. Stored sketches depend on it, so it must never change.
#[inline]
pub fn element(bytes: impl AsRef<[u8]>) -> u64 {
    twox_hash::XxHash3_64::oneshot(bytes.as_ref())
}

/// Makes sketches that can be compared with each other.
pub struct Sketcher(Permutations);

impl Sketcher {
    /// For sketches of this many hashes.
    pub fn new(hashes: usize, seed: u64) -> Result<Self> {
        if !(1..=MAX_HASHES).contains(&hashes) {
            return Err(Error::invalid(format!("hashes must be from 1 to {MAX_HASHES}, not {hashes}")));
        }
        Ok(Self(Permutations::new(hashes, seed)))
    }

    /// The sketch of one set, on this thread.
    pub fn of_set(&self, set: &[u64]) -> Sketch {
        self.0.sketch(set)
    }

    /// The sketch of each set.
    pub fn of_sets(&self, sets: &[&[u64]]) -> Vec<Sketch> {
        sets.par_iter().map(|set| self.of_set(set)).collect()
    }

    /// The sketch of each text's shingles, which are those of `dedup --words-only`, so that stored sketches stay comparable.
    pub fn of_texts(
        &self,
        texts: &[&str],
        ngram: Option<usize>,
        characters: bool,
        control: &Control,
    ) -> Result<Vec<Sketch>> {
        let shingling = shingling(ngram, characters, true)?;
        let shingler = || Shingler::new(shingling);
        let sketches = texts.par_iter().map_init(shingler, |shingler, text| {
            require_usable(text, control).map(|()| self.of_set(shingler.shingles(text)))
        });
        sketches.collect()
    }
}
