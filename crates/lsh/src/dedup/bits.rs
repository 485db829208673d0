//! One bit for each document.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A set of document numbers.
#[derive(Debug)]
pub struct Bits(Vec<AtomicU64>);

impl Bits {
    /// An empty set, for numbers under `documents`.
    pub fn with_capacity(documents: u32) -> Self {
        Self((0..documents.div_ceil(u64::BITS)).map(|_| AtomicU64::new(0)).collect())
    }

    /// Adds `document`.
    #[inline]
    pub fn insert(&self, document: u32) {
        // Looking first spares the threads from fighting over the cache line.
        if !self.contains(document) {
            self.0[(document / u64::BITS) as usize].fetch_or(1 << (document % u64::BITS), Relaxed);
        }
    }

    /// Whether `document` is in the set.
    #[inline]
    pub fn contains(&self, document: u32) -> bool {
        let bits = self.0.get((document / u64::BITS) as usize);
        bits.is_some_and(|bits| bits.load(Relaxed) >> (document % u64::BITS) & 1 == 1)
    }

    /// The size of the set.
    pub fn count(&self) -> usize {
        self.0.iter().map(|bits| bits.load(Relaxed).count_ones() as usize).sum()
    }
}
