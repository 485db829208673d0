//! Where each fingerprint occurs: one sorted array, and a directory that leads into it.

use rayon::prelude::*;

use crate::store::{self, Builder, Section, Store, ensure};

/// Postings are first dealt into parts by this many top bits of their key, so that each part sorts in cache.
const PART_BITS: u32 = 10;
const PARTS: usize = 1 << PART_BITS;
/// The rest of the key is sorted in two passes of this many bits.
const DIGIT_BITS: u32 = (u32::BITS - PART_BITS) / 2;
/// Smaller parts sort faster by comparison.
const SMALLEST_RADIX_SORTED: usize = 400;
/// Postings for each slot of the directory: few while the directory is small, and at most a quarter of a block.
const SLOT_POSTINGS: [usize; 2] = [8, 128];
/// The slots of a directory that still counts as small.
const SMALL_DIRECTORY: usize = 1 << 18;

/// A fingerprint's key in the high half, and the cell of the archive in which it starts in the low half.
pub(super) type Posting = u64;

#[inline]
pub(super) fn posting(key: u32, cell: u32) -> Posting {
    u64::from(key) << 32 | u64::from(cell)
}

#[inline]
pub(super) fn cell_of(posting: Posting) -> u32 {
    posting as u32
}

#[inline]
fn part_of(posting: Posting) -> usize {
    (posting >> (u64::BITS - PART_BITS)) as usize
}

/// Postings that were made together, dealt into parts.
pub(super) struct Batch {
    postings: Vec<Posting>,
    starts: [u32; PARTS + 1],
}

impl Batch {
    /// `postings` must be in the order of their cells, at least among those of one key.
    pub fn new(postings: &[Posting]) -> Self {
        let mut dealt = vec![0; postings.len()];
        Self { starts: deal(&[postings], &mut dealt, part_of), postings: dealt }
    }

    pub fn len(&self) -> usize {
        self.postings.len()
    }

    fn part(&self, part: usize) -> &[Posting] {
        &self.postings[self.starts[part] as usize..self.starts[part + 1] as usize]
    }
}

/// A stable counting sort of `pieces` into `sorted`. Returns where each digit starts, and the last one ends.
#[inline(always)]
fn deal<const ENDS: usize>(
    pieces: &[&[Posting]],
    sorted: &mut [Posting],
    digit: impl Fn(Posting) -> usize,
) -> [u32; ENDS] {
    let mut starts = [0; ENDS];
    pieces.iter().copied().flatten().for_each(|&posting| starts[digit(posting) + 1] += 1);
    (1..ENDS).for_each(|digit| starts[digit] += starts[digit - 1]);
    let mut next = starts;
    pieces.iter().copied().flatten().for_each(|&posting| {
        let place = &mut next[digit(posting)];
        sorted[*place as usize] = posting;
        *place += 1;
    });
    starts
}

/// All the postings of an archive.
#[derive(Debug)]
pub(super) struct Postings {
    sorted: Section<Posting>,
    /// Where each equal share of the keys starts in `sorted`, and the last one ends.
    directory: Section<u32>,
}

impl Postings {
    /// Merges batches that are in the order of their cells. There must be fewer than 2³² postings.
    pub fn merge(batches: &[Batch]) -> Self {
        let count: usize = batches.iter().map(Batch::len).sum();
        let slots = (count / SLOT_POSTINGS[0]).min(SMALL_DIRECTORY).max(count / SLOT_POSTINGS[1]);
        let slots_per_part = slots.div_ceil(PARTS).max(1);
        let (mut sorted, mut directory) = (vec![0; count], vec![0; slots_per_part * PARTS + 1]);

        let (mut parts, mut rest) = (Vec::new(), &mut sorted[..]);
        for part in 0..PARTS {
            let size = batches.iter().map(|batch| batch.part(part).len()).sum();
            parts.push((part, count - rest.len(), rest.split_off_mut(..size).expect("the sizes add up")));
        }
        let tasks = parts.into_par_iter().zip(directory[1..].par_chunks_mut(slots_per_part));
        tasks.for_each_init(Vec::new, |spare, ((part, start, sorted), ends)| {
            sort_part(&batches.iter().map(|batch| batch.part(part)).collect::<Vec<_>>(), sorted, spare);
            for (end, &posting) in (start as u32 + 1..).zip(&*sorted) {
                ends[slot_of((posting >> 32) as u32, slots_per_part * PARTS) - part * slots_per_part] = end;
            }
            ends.iter_mut().fold(start as u32, |earlier, end| {
                *end = earlier.max(*end);
                *end
            });
        });
        Self { sorted: sorted.into(), directory: directory.into() }
    }

    pub fn open(store: &Store) -> store::Result<Self> {
        let (sorted, directory) = (store.section("passages.postings")?, store.section("passages.directory")?);
        ensure(directory.len() > 1, "postings")?;
        Ok(Self { sorted, directory })
    }

    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) -> store::Result<()> {
        builder.section("passages.postings", self.sorted.all()?);
        builder.section("passages.directory", self.directory.all()?);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.sorted.len()
    }

    pub fn all(&self) -> store::Result<&[Posting]> {
        self.sorted.all()
    }

    /// The postings of each key, in the order of their cells.
    ///
    /// Each step is taken for all the keys before the next, so that their cache misses overlap.
    pub fn of(&self, keys: &[u32]) -> store::Result<Vec<&[Posting]>> {
        let bounds = |&key: &u32| {
            let slot = slot_of(key, self.directory.len() - 1);
            self.directory.get(slot..slot + 2).map(|bounds| bounds[0] as usize..bounds[1] as usize)
        };
        let spans = keys.iter().map(bounds).collect::<store::Result<Vec<_>>>()?;
        let mut found = Vec::with_capacity(keys.len());
        for (place, span) in spans.iter().enumerate() {
            spans.get(place + 1).inspect(|next| self.sorted.prefetch(next.start));
            found.push(self.sorted.get(span.clone())?);
        }
        let touch = |slot: &&[Posting]| slot.get(slot.len() / 2).copied().unwrap_or(0);
        std::hint::black_box(found.iter().map(touch).fold(0, |all, one| all ^ one));
        for (slot, &key) in found.iter_mut().zip(keys) {
            let start = slot.partition_point(|&other| other < posting(key, 0));
            let end = slot.partition_point(|&other| other <= posting(key, u32::MAX));
            *slot = &slot[start.min(end)..end];
        }
        Ok(found)
    }
}

#[inline]
fn slot_of(key: u32, slots: usize) -> usize {
    ((u64::from(key) * slots as u64) >> 32) as usize
}

fn sort_part(pieces: &[&[Posting]], sorted: &mut [Posting], spare: &mut Vec<Posting>) {
    const ENDS: usize = (1 << DIGIT_BITS) + 1;
    if sorted.len() < SMALLEST_RADIX_SORTED {
        sorted.copy_from_slice(&pieces.concat());
        return sorted.sort_unstable();
    }
    let digit =
        |posting: Posting, pass: u32| (posting >> (32 + pass * DIGIT_BITS)) as usize % (1 << DIGIT_BITS);
    spare.resize(sorted.len(), 0);
    deal::<ENDS>(pieces, spare, |posting| digit(posting, 0));
    deal::<ENDS>(&[spare], sorted, |posting| digit(posting, 1));
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn merging_is_sorting_and_every_key_finds_its_own_postings() {
        let mut random = lp_core::random::stream(1, "postings", 0);
        for count in [0, 1, 5000, 600_000] {
            let keys: Vec<u32> = (0..count / 3).map(|_| random.random()).chain([0, u32::MAX]).collect();
            let mut all: Vec<_> =
                (0..count).map(|cell| posting(keys[random.random_range(..keys.len())], cell)).collect();
            let postings = Postings::merge(&all.chunks(70_000).map(Batch::new).collect::<Vec<_>>());
            all.sort_unstable();
            assert_eq!(postings.all().unwrap(), all);
            for same_key in all.chunk_by(|a, b| a >> 32 == b >> 32) {
                assert_eq!(postings.of(&[(same_key[0] >> 32) as u32]).unwrap(), [same_key]);
            }
            assert!(postings.of(&[12345]).unwrap()[0].is_empty());
        }
    }
}
