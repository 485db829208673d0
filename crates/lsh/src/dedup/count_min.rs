//! Rough counts of hashes in fixed memory: a count-min sketch (Cormode and Muthukrishnan 2005) that raises only
//! the least of a key's counters.
//!
//! Counts only steer the work. A count that is too high costs time, and never changes the result.

use std::io;

use memmap2::MmapMut;

use super::space::{COUNTERS, Space, pages};

/// Up to here a count is never too low. Past it, each [`DOUBLING`] more stand for twice as many (Morris 1978).
const EXACT: u8 = 128;
const DOUBLING: u8 = 6;
/// A key's two counters lie in one cache line.
const LINE: usize = 64;

pub struct CountMin {
    counters: MmapMut,
    random: u64,
}

impl CountMin {
    /// One with about so many counters, if the memory allows. Keys must be well mixed.
    pub fn new(space: &Space, counters: usize) -> io::Result<Self> {
        let size = counters.min(space.share(COUNTERS));
        Ok(Self { counters: pages((size / LINE + 1) * LINE)?, random: 0 })
    }

    #[inline]
    pub fn add(&mut self, keys: &[u64]) {
        let lines = self.counters.as_chunks_mut::<LINE>().0;
        for &key in keys {
            let (line, first, second) = places(key, lines.len());
            let line = &mut lines[line];
            let count = line[first].min(line[second]);
            if count >= EXACT {
                self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
                if (self.random ^ key).leading_zeros() < u32::from((count - EXACT) / DOUBLING) {
                    continue;
                }
            }
            line[first] = line[first].max(count.saturating_add(1));
            line[second] = line[second].max(count.saturating_add(1));
        }
    }

    #[inline]
    pub fn count(&self, key: u64) -> u8 {
        let lines = self.counters.as_chunks::<LINE>().0;
        let (line, first, second) = places(key, lines.len());
        lines[line][first].min(lines[line][second])
    }

    /// The highest count to expect for a key that was added so many `times`, once collisions are allowed for.
    pub fn allowing_for_noise(&self, times: u8) -> u8 {
        let mut sample = self.counters[..self.counters.len().min(16 * LINE)].to_vec();
        let middle = sample.len() / 2;
        times.saturating_add(sample.select_nth_unstable(middle).1.saturating_mul(2)).min(EXACT - 1)
    }
}

#[inline(always)]
fn places(key: u64, lines: usize) -> (usize, usize, usize) {
    let line = (u128::from(key) * lines as u128) >> u64::BITS;
    (line as usize, key as usize % LINE, key as usize / LINE % LINE)
}
