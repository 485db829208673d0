//! From documents that share a key to pairs, in linear time.
//!
//! Keys are dealt into partitions that each fit the cache, and go to a file when the memory is full. The threads
//! then take one partition at a time.

use std::io;

use rayon::prelude::*;

use super::pairs::{Pairs, pair};
use super::spill::{SpillVec, Window};
use super::{Bits, Result, Work};

/// A key's two halves, a document that has it, and the low half of that document's previous key, or zero. Documents
/// that share the previous key too are paired there and not here, or copies would be paired once for every key.
type Entry = [u32; 4];

/// The entries that a partition writes at once. The first tells where the partition's previous chunk is.
const CHUNK: usize = 128;
/// The entries of a partition whose counters stay in the cache.
const CACHED_ENTRIES: usize = 1 << 13;
/// Dealing into more partitions misses the cache as well, so they grow to [`MAX_PARTITION_ENTRIES`] before there are more.
const CACHED_PARTITIONS: usize = 1024;
const MAX_PARTITION_ENTRIES: usize = 1 << 18;
/// With fewer counters, more keys that came once look as if they came twice, and are sorted in vain.
const COUNTERS_PER_ENTRY: usize = 16;
/// The pairs that a thread gathers before it takes the lock.
const PAIRS_PER_LOCK: usize = 1 << 12;

pub(super) struct Buckets {
    full: SpillVec<Entry>,
    /// The last chunk of each partition, and how much of it is in use.
    chunks: Vec<[Entry; CHUNK]>,
    used: Vec<u8>,
    entries: usize,
    memory: usize,
}

/// Takes the pairs of small buckets, and the documents of large ones.
pub(super) struct PairSink<'a, F> {
    /// If a key has more than about so many documents, they are added to `crowded` and make no pairs.
    pub largest: u8,
    pub crowded: &'a Bits,
    pub is_wanted: F,
    pub pairs: &'a Pairs,
}

#[derive(Default)]
struct Buffers {
    window: Window<Entry>,
    counts: Vec<u8>,
    repeated: Vec<u128>,
    pairs: Vec<u64>,
}

impl Buckets {
    /// Empty buckets for at most about so many entries.
    pub fn new(work: &Work<'_>, entries: usize, memory: usize) -> Self {
        let affordable = memory / 2 / size_of::<[Entry; CHUNK]>();
        let partitions = (entries / CACHED_ENTRIES)
            .min(CACHED_PARTITIONS)
            .max(entries / MAX_PARTITION_ENTRIES)
            .min(affordable)
            .max(1);
        let full = SpillVec::new(work.space, memory / 2);
        Self {
            full,
            chunks: vec![[[0; 4]; CHUNK]; partitions],
            used: vec![1; partitions],
            entries: 0,
            memory,
        }
    }

    /// Adds all keys of a document.
    #[inline]
    pub fn add(&mut self, document: u32, keys: &[u64]) -> io::Result<()> {
        let mut before = 0;
        keys.iter()
            .try_for_each(|&key| self.add_one(key, document, std::mem::replace(&mut before, key as u32)))
    }

    #[inline(always)]
    fn add_one(&mut self, key: u64, document: u32, before: u32) -> io::Result<()> {
        let partition = ((u64::from(key as u32) * self.used.len() as u64) >> 32) as usize;
        let (chunk, used) = (&mut self.chunks[partition], &mut self.used[partition]);
        chunk[usize::from(*used) % CHUNK] = [key as u32, (key >> 32) as u32, document, before];
        *used += 1;
        if usize::from(*used) == CHUNK {
            self.full.extend(chunk)?;
            let end = self.full.len() as u64;
            (chunk[0], *used) = ([end as u32, (end >> 32) as u32, 0, 0], 1);
            self.entries += CHUNK;
        }
        Ok(())
    }

    /// Pairs every two documents that have the same key, unless both are earlier ones.
    pub fn pair_up(
        self,
        work: &Work<'_>,
        sink: PairSink<'_, impl Fn(u32, u32) -> bool + Sync>,
    ) -> Result<()> {
        let PairSink { largest, crowded, is_wanted, pairs } = sink;
        let is_wanted = |first, second| second >= work.documents.earlier && is_wanted(first, second);
        let wanted = COUNTERS_PER_ENTRY * (self.entries / self.used.len() + CHUNK);
        let counters =
            1 << wanted.min(self.memory / 8 / rayon::current_num_threads()).max(CACHED_ENTRIES).ilog2();
        let largest =
            largest.saturating_add((wanted / COUNTERS_PER_ENTRY / counters).min(u8::MAX.into()) as u8);
        let threads = rayon::current_num_threads();
        (0..threads).into_par_iter().try_for_each(|thread| {
            let mut buffers = Buffers { counts: vec![0; counters], ..Buffers::default() };
            for partition in (thread..self.used.len()).step_by(threads) {
                work.reached("pairing", partition, self.used.len())?;
                self.sift(partition, largest, crowded, &mut buffers)?;
                buffers.pair_up(is_wanted, pairs)?;
            }
            Ok(pairs.append(&mut buffers.pairs)?)
        })
    }

    /// Sorts the entries of a partition whose keys may come more than once, and are not crowded.
    fn sift(&self, partition: usize, largest: u8, crowded: &Bits, buffers: &mut Buffers) -> io::Result<()> {
        let Buffers { window, counts, repeated, .. } = buffers;
        let (mask, counts) = (counts.len() - 1, &mut counts[..]);
        counts.fill(0);
        self.each_chunk(partition, window, |entries| {
            for &[_, high, ..] in entries {
                counts[high as usize & mask] = counts[high as usize & mask].saturating_add(1);
            }
        })?;
        repeated.clear();
        let mut chosen = [[0; 4]; CHUNK];
        self.each_chunk(partition, window, |entries| {
            // Which keys came once cannot be predicted, so they are dropped without a branch.
            let mut count = 0;
            for &entry in entries {
                chosen[count % CHUNK] = entry;
                count += usize::from(counts[entry[1] as usize & mask] > 1);
            }
            for &[low, high, document, before] in &chosen[..count] {
                if counts[high as usize & mask] > largest {
                    crowded.insert(document);
                } else {
                    repeated.push(
                        [high, low, before, document]
                            .into_iter()
                            .fold(0, |all, part| all << 32 | u128::from(part)),
                    );
                }
            }
        })?;
        repeated.sort_unstable();
        Ok(())
    }

    fn each_chunk(
        &self,
        partition: usize,
        window: &mut Window<Entry>,
        mut visit: impl FnMut(&[Entry]),
    ) -> io::Result<()> {
        let mut chunk = &self.chunks[partition][..self.used[partition].into()];
        loop {
            visit(&chunk[1..]);
            match (u64::from(chunk[0][0]) | u64::from(chunk[0][1]) << 32) as usize {
                0 => return Ok(()),
                end => chunk = self.full.get(end - CHUNK..end, window)?,
            }
        }
    }
}

impl Buffers {
    fn pair_up(&mut self, is_wanted: impl Fn(u32, u32) -> bool, pairs: &Pairs) -> io::Result<()> {
        for bucket in self.repeated.chunk_by(|a, b| a >> 64 == b >> 64) {
            let mut others = 0;
            for (place, &entry) in bucket.iter().enumerate().skip(1) {
                // Entries with the same previous key lie together, and were paired under that key.
                if entry >> 32 != bucket[place - 1] >> 32 || (entry >> 32) as u32 == 0 {
                    others = place;
                }
                for &other in &bucket[..others] {
                    let (first, second) =
                        ((other as u32).min(entry as u32), (other as u32).max(entry as u32));
                    self.pairs
                        .extend((first != second && is_wanted(first, second)).then(|| pair(first, second)));
                }
            }
            if self.pairs.len() >= PAIRS_PER_LOCK {
                pairs.append(&mut self.pairs)?;
            }
        }
        Ok(())
    }
}
