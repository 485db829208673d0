//! Where each fingerprint occurs: one sorted array, and a directory that leads into it.

use lp_core::lists::counting_sort;
use rayon::prelude::*;

use crate::entries::{PARTS, fill_directory, look_up, part_of, slot_of, sort_part};
use crate::store::{self, Builder, Section, Store, ensure};

/// Postings for each slot of the directory: few while the directory is small, and at most a quarter of a block.
const SLOT_POSTINGS: [usize; 2] = [8, 128];
/// The slots of a directory that still counts as small.
const SMALL_DIRECTORY: usize = 1 << 18;

/// A fingerprint's key in the high half, and the cell of the archive in which it starts in the low half.
pub(super) type Posting = u64;

#[inline]
pub(super) fn cell_of(posting: Posting) -> u32 {
    posting as u32
}

/// Postings that were made together, dealt into parts.
pub(super) struct Batch {
    postings: Vec<Posting>,
    starts: [u32; PARTS + 1],
}

impl Batch {
    /// `postings` must be in the order of their cells, at least among those of one key.
    pub fn new(postings: &[Posting]) -> Self {
        let mut batch = Self { postings: vec![0; postings.len()], starts: [0; PARTS + 1] };
        counting_sort(postings, &mut batch.postings, &mut batch.starts, part_of);
        batch
    }

    pub fn len(&self) -> usize {
        self.postings.len()
    }

    fn part(&self, part: usize) -> &[Posting] {
        &self.postings[self.starts[part] as usize..self.starts[part + 1] as usize]
    }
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
            let mut rest = &mut *sorted;
            for piece in batches.iter().map(|batch| batch.part(part)) {
                rest.split_off_mut(..piece.len()).expect("the sizes add up").copy_from_slice(piece);
            }
            sort_part(sorted, spare);
            let slot = |&posting: &Posting| slot_of(posting, slots_per_part * PARTS) - part * slots_per_part;
            fill_directory(ends, start as u32, sorted.iter().map(slot).zip(start as u32 + 1..));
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
    pub fn of(&self, keys: &[u32]) -> store::Result<Vec<&[Posting]>> {
        look_up(&self.sorted, &self.directory, keys)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::entries::entry;

    #[test]
    fn merging_is_sorting_and_every_key_finds_its_own_postings() {
        let mut random = lp_core::random::stream(1, "postings", 0);
        for count in [0, 1, 5000, 600_000] {
            let keys: Vec<u32> = (0..count / 3).map(|_| random.random()).chain([0, u32::MAX]).collect();
            let mut all: Vec<_> =
                (0..count).map(|cell| entry(keys[random.random_range(..keys.len())], cell)).collect();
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
