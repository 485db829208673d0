//! The names of the documents, in bounded memory.

use std::io;

use super::count_min::CountMin;
use super::sorter::Sorter;
use super::space::NAMES;
use super::spill::{ListBuffer, ListWindow, SpillLists, SpillVec, Window};
use super::{Result, Space};

/// A name for each document, in the order of their numbers.
pub struct Names {
    space: Space,
    lists: SpillLists<u8>,
    hashes: SpillVec<u64>,
    pending: ListBuffer<u8>,
}

/// The names that an earlier document has too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repeats {
    /// How many documents have such a name.
    pub count: usize,
    /// The name of the first of them.
    pub first: String,
}

impl Names {
    /// No names yet. They have their own share of the `space` of a [`Deduplicator`](super::Deduplicator).
    pub fn new(space: &Space) -> Self {
        let third = space.share(NAMES) / 3;
        let (lists, hashes) = (SpillLists::new(space, 2 * third), SpillVec::new(space, third));
        Self { space: space.clone(), lists, hashes, pending: ListBuffer::default() }
    }

    /// Appends names.
    pub fn extend<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let hash_and_push = |name: &str| {
            self.pending.push(name.as_bytes());
            twox_hash::XxHash3_64::oneshot(name.as_bytes())
        };
        self.hashes.extend(&names.into_iter().map(hash_and_push).collect::<Vec<_>>())?;
        Ok(self.lists.append(&mut self.pending)?)
    }

    /// What looks names up.
    pub fn reader(&self) -> NameReader<'_> {
        NameReader { lists: &self.lists, window: ListWindow::default() }
    }

    /// Finds repeated names by their 64-bit hashes.
    pub fn repeats(&self) -> Result<Option<Repeats>> {
        /// With fewer counters, more names are sorted in vain.
        const COUNTERS_PER_NAME: usize = 4;
        let (mut window, count) = (Window::default(), self.hashes.len());
        let mut hash = |number| self.hashes.get(number..number + 1, &mut window).map(|hashes| hashes[0]);
        let mut counts = CountMin::new(&self.space, COUNTERS_PER_NAME * count)?;
        let mut suspects = Sorter::new(&self.space);
        for number in 0..count {
            counts.add(&[hash(number)?]);
        }
        for number in 0..count {
            let hash = hash(number)?;
            if counts.count(hash) > 1 {
                suspects.push(u128::from(hash) << 64 | number as u128)?;
            }
        }
        let (mut suspects, mut previous, mut count, mut first) = (suspects.finish()?, None, 0, u32::MAX);
        while let Some(entry) = suspects.take_if(|_| true)? {
            if previous.replace(entry >> 64) == previous {
                (count, first) = (count + 1, first.min(entry as u32));
            }
        }
        (count > 0).then(|| Ok(Repeats { count, first: self.reader().get(first)?.into() })).transpose()
    }
}

/// Looks up [`Names`], fastest in rising order.
pub struct NameReader<'a> {
    lists: &'a SpillLists<u8>,
    window: ListWindow<u8>,
}

impl NameReader<'_> {
    /// The name of a document.
    ///
    /// # Panics
    /// If there is no such document.
    pub fn get(&mut self, number: u32) -> Result<&str> {
        assert!((number as usize) < self.lists.len(), "no document has this number");
        Ok(str::from_utf8(self.lists.get(number as usize, &mut self.window)?).map_err(io::Error::other)?)
    }
}
