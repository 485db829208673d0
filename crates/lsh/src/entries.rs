//! Sorted arrays of entries that have a uniform 32-bit key in their high half, with a directory that tells where each
//! equal share of the keys starts. Inverted indexes are kept so.

use bytemuck::Pod;
use lp_core::lists::counting_sort;
use lp_core::simd::prefetch_slice;

use crate::store::{self, Section};

/// Entries are first dealt into parts by this many top bits of their key, so that each part sorts in cache.
const PART_BITS: u32 = 10;
pub const PARTS: usize = 1 << PART_BITS;
/// The rest of the key is sorted in two passes of this many bits.
const DIGIT_BITS: u32 = (u32::BITS - PART_BITS) / 2;
/// Smaller parts sort faster by comparison.
const SMALLEST_RADIX_SORTED: usize = 400;
/// The entries in the middle of a slot that are fetched before it is searched. A search reads few of any more.
const MAX_FETCHED: usize = 32;

#[inline]
pub fn entry(key: u32, value: u32) -> u64 {
    u64::from(key) << 32 | u64::from(value)
}

#[inline]
pub fn part_of(entry: u64) -> usize {
    (entry >> (u64::BITS - PART_BITS)) as usize
}

/// The share of the keys that an entry lies in.
#[inline]
pub fn slot_of(entry: u64, slots: usize) -> usize {
    ((entry >> 32).wrapping_mul(slots as u64) >> 32) as usize
}

/// Writes where each slot ends into `ends`, which come as zeros. `entries` yields the slot of each sorted entry and the
/// place after it. The first one lies at `start`.
#[inline]
pub fn fill_directory<D: Copy + Ord>(
    ends: &mut [D],
    mut start: D,
    entries: impl Iterator<Item = (usize, D)>,
) {
    entries.for_each(|(slot, end)| ends[slot] = end);
    for end in ends {
        start = start.max(*end);
        *end = start;
    }
}

/// The entries of the items to `keep`, which are renumbered.
pub fn retained(entries: &[u64], keep: &[bool]) -> Vec<u64> {
    let mut unused = 0..;
    let numbers = Vec::from_iter(keep.iter().map(|&is_kept| if is_kept { unused.next() } else { None }));
    entries
        .iter()
        .filter_map(|&old| Some(entry((old >> 32) as u32, (*numbers.get(old as u32 as usize)?)?)))
        .collect()
}

/// Sorts the entries of one part, among which those of each key are in order already.
pub fn sort_part(part: &mut [u64], spare: &mut Vec<u64>) {
    const ENDS: usize = (1 << DIGIT_BITS) + 1;
    if !(SMALLEST_RADIX_SORTED..u32::MAX as usize).contains(&part.len()) {
        return part.sort_unstable();
    }
    let digit = |entry: u64, pass: u32| (entry >> (32 + pass * DIGIT_BITS)) as usize % (1 << DIGIT_BITS);
    spare.resize(part.len(), 0);
    counting_sort(part, spare, &mut [0; ENDS], |entry| digit(entry, 0));
    counting_sort(spare, part, &mut [0; ENDS], |entry| digit(entry, 1));
}

/// The entries of each key. The directory has at least two places.
///
/// Each step is taken for all the keys before the next, so that their cache misses overlap.
pub fn look_up<'a, D: Pod + Into<u64>>(
    entries: &'a Section<u64>,
    directory: &Section<D>,
    keys: &[u32],
) -> store::Result<Vec<&'a [u64]>> {
    let mut spans = Vec::with_capacity(keys.len());
    for &key in keys {
        let slot = slot_of(entry(key, 0), directory.len() - 1);
        spans.push(directory.get(slot..slot + 2).inspect(|span| prefetch_slice(span))?);
    }
    let mut found = Vec::with_capacity(keys.len());
    for (place, span) in spans.iter().enumerate() {
        spans.get(place + 1).inspect(|next| entries.prefetch(next[0].into() as usize));
        let slot = entries.get(span[0].into() as usize..span[1].into() as usize)?;
        let ends = slot.len().saturating_sub(MAX_FETCHED) / 2;
        prefetch_slice(&slot[ends..slot.len() - ends]);
        // A slot starts anywhere in a cache line, so its end may be in one more.
        prefetch_slice(&slot[slot.len().saturating_sub(1)..]);
        found.push(slot);
    }
    for (slot, &key) in found.iter_mut().zip(keys) {
        let start = slot.partition_point(|&other| other < entry(key, 0));
        let end = slot.partition_point(|&other| other <= entry(key, u32::MAX));
        *slot = &slot[start.min(end)..end];
    }
    Ok(found)
}
