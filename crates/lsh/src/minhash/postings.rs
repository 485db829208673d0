//! An inverted index from elements to the sets that hold them.

use lp_core::simd::prefetch;
use rayon::prelude::*;

use crate::entries::{PARTS, entry, fill_directory, look_up, part_of, retained, slot_of, sort_part};
use crate::family::mix;
use crate::store::{self, Builder, Section, Store, ensure};

/// Entries for each slot of the directory. Fewer make it larger; more make a search longer.
const ENTRIES_PER_SLOT: usize = 16;
/// More tasks share uneven sets better, and each writes to a thousand places of its own.
const TASKS_PER_THREAD: usize = 4;
/// The entries in a cache line.
const FETCHED_AHEAD: usize = 8;

/// An element is known by a 32-bit key, so a list can name sets that lack the element, but never leaves one out.
#[derive(Debug)]
pub struct Postings {
    /// `key << 32 | item` for every element of every set, in increasing order.
    entries: Section<u64>,
    /// Where each equal share of the keys starts among the entries, and the last one ends.
    directory: Section<u64>,
}

impl Postings {
    pub fn new() -> Self {
        Self::from_entries(Vec::new())
    }

    pub fn open(store: &Store) -> store::Result<Self> {
        let (entries, directory) = (store.section("postings.entries")?, store.section("postings.directory")?);
        ensure(directory.len() >= 2, "postings")?;
        Ok(Self { entries, directory })
    }

    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) -> store::Result<()> {
        builder.section("postings.entries", self.entries.all()?);
        builder.section("postings.directory", self.directory.all()?);
        Ok(())
    }

    /// Adds sets that are numbered from `first` on.
    pub fn insert(&mut self, first: usize, sets: &[&[u64]]) -> store::Result<()> {
        let (mut entries, before) = (sorted_entries(first, sets), self.entries.all()?);
        if !before.is_empty() {
            entries = [before, &entries].concat();
            // The stable sort finds the two sorted runs and merges them.
            entries.sort();
        }
        *self = Self::from_entries(entries);
        Ok(())
    }

    pub fn retain(&mut self, keep: &[bool]) -> store::Result<()> {
        *self = Self::from_entries(retained(self.entries.all()?, keep));
        Ok(())
    }

    /// The entries for each element; [`item`] tells their sets.
    pub fn lists(&self, elements: impl Iterator<Item = u64>) -> store::Result<Vec<&[u64]>> {
        look_up(&self.entries, &self.directory, &Vec::from_iter(elements.map(key)))
    }

    fn from_entries(entries: Vec<u64>) -> Self {
        let slots = (entries.len() / ENTRIES_PER_SLOT + 1).min(u32::MAX as usize);
        let mut directory = vec![0; slots + 1];
        fill_directory(&mut directory[1..], 0, entries.iter().map(|&entry| slot_of(entry, slots)).zip(1..));
        Self { entries: entries.into(), directory: directory.into() }
    }
}

#[inline]
pub fn item(entry: u64) -> usize {
    entry as u32 as usize
}

#[inline]
fn key(element: u64) -> u32 {
    (mix(element) >> 32) as u32
}

/// The entries of sets that are numbered from `first` on. Each is made in the part that it is then sorted in.
fn sorted_entries(first: usize, sets: &[&[u64]]) -> Vec<u64> {
    let per_task = sets.len().div_ceil(TASKS_PER_THREAD * rayon::current_num_threads()).max(1);
    let count = |sets: &[&[u64]]| {
        let mut sizes = [0; PARTS];
        sets.iter().copied().flatten().for_each(|&element| sizes[part_of(entry(key(element), 0))] += 1);
        sizes
    };
    let sizes: Vec<[usize; PARTS]> = sets.par_chunks(per_task).map(count).collect();
    let mut entries = vec![0; sizes.as_flattened().iter().sum()];

    let (mut cursors, mut rest) = (Vec::from_iter(sizes.iter().map(|_| Vec::new())), &mut entries[..]);
    for part in 0..PARTS {
        for (cursors, sizes) in cursors.iter_mut().zip(&sizes) {
            cursors.push(rest.split_off_mut(..sizes[part]).expect("the sizes add up").iter_mut());
        }
    }
    sets.par_chunks(per_task).zip(cursors).enumerate().for_each(|(task, (sets, mut cursors))| {
        for (item, set) in (first + task * per_task..).zip(sets) {
            for entry in set.iter().map(|&element| entry(key(element), item as u32)) {
                let cursor = &mut cursors[part_of(entry)];
                *cursor.next().expect("it was counted") = entry;
                // The hardware prefetcher cannot follow so many parts at once.
                prefetch(cursor.as_slice(), FETCHED_AHEAD);
            }
        }
    });

    let (mut parts, mut rest) = (Vec::new(), &mut entries[..]);
    for part in 0..PARTS {
        parts.extend(rest.split_off_mut(..sizes.iter().map(|sizes| sizes[part]).sum()));
    }
    parts.into_par_iter().for_each_init(Vec::new, |spare, part| sort_part(part, spare));
    entries
}
