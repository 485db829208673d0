//! Candidate pairs, gathered from all threads and sorted.

use std::io;
use std::sync::{Mutex, PoisonError};

use super::Work;
use super::sorter::{Sorted, Sorter};

/// The place of the later document in the high half, and that of the earlier one in the low half.
pub(super) type Pair = u64;

#[inline]
pub(super) fn pair(first: u32, second: u32) -> Pair {
    u64::from(second) << 32 | u64::from(first)
}

pub(super) struct Pairs(Mutex<Sorter<Pair>>);

impl Pairs {
    pub fn new(work: &Work<'_>) -> Self {
        Self(Mutex::new(Sorter::new(work.space)))
    }

    /// Empties `pairs`.
    pub fn append(&self, pairs: &mut Vec<Pair>) -> io::Result<()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(pairs.drain(..))
    }

    /// Those whose two documents are wanted.
    pub fn filtered(self, work: &Work<'_>, is_wanted: impl Fn(u32, u32) -> bool) -> io::Result<Self> {
        let (mut all, mut wanted) = (self.sorted()?, Sorter::new(work.space));
        while let Some(pair) = all.take_if(|_| true)? {
            wanted.extend(is_wanted(pair as u32, (pair >> 32) as u32).then_some(pair))?;
        }
        Ok(Self(Mutex::new(wanted)))
    }

    /// Each pair once, in the order of the later document and then of the earlier.
    pub fn sorted(self) -> io::Result<Sorted<Pair>> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner).finish()
    }
}
