//! Sorting in bounded memory: sorted runs go to a file, and are merged as they are read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io;
use std::ops::Range;

use bytemuck::Pod;
use rayon::prelude::*;

use super::space::{SORTER, Space};
use super::spill::SpillVec;

/// However little memory there is, a run is written and read in at least so many values at a time.
const MIN_TRANSFER: usize = 64;

/// Up to here, one thread sorts sooner than several.
const MAX_SEQUENTIAL: usize = 1 << 17;

/// Takes values in any order. Repeats are dropped.
pub struct Sorter<T> {
    buffer: Vec<T>,
    capacity: usize,
    spilled: SpillVec<T>,
    runs: Vec<Range<usize>>,
}

impl<T: Pod + Ord + Send> Sorter<T> {
    pub fn new(space: &Space) -> Self {
        let capacity = (space.share(SORTER) / size_of::<T>()).max(MIN_TRANSFER);
        Self { buffer: Vec::new(), capacity, spilled: SpillVec::new(space, 0), runs: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, value: T) -> io::Result<()> {
        self.buffer.push(value);
        if self.buffer.len() == self.capacity { self.spill() } else { Ok(()) }
    }

    pub fn extend(&mut self, values: impl IntoIterator<Item = T>) -> io::Result<()> {
        values.into_iter().try_for_each(|value| self.push(value))
    }

    pub fn finish(mut self) -> io::Result<Sorted<T>> {
        if self.runs.is_empty() {
            if self.buffer.len() > MAX_SEQUENTIAL {
                self.buffer.par_sort_unstable()
            } else {
                self.buffer.sort_unstable()
            }
            self.runs.push(0..0);
        } else {
            self.spill()?;
            self.buffer = Vec::new();
        }
        let step = (self.capacity / self.runs.len()).max(MIN_TRANSFER);
        let mut runs: Vec<_> =
            self.runs.into_iter().map(|unread| Run { loaded: Vec::new(), at: 0, unread }).collect();
        runs[0].loaded = self.buffer;
        let mut heads = BinaryHeap::new();
        for (number, run) in runs.iter_mut().enumerate() {
            heads.extend(run.next(&self.spilled, step)?.map(|head| Reverse((head, number))));
        }
        Ok(Sorted { spilled: self.spilled, runs, heads, step })
    }

    #[cold]
    fn spill(&mut self) -> io::Result<()> {
        // On this thread alone: the caller may hold a lock that rayon's other tasks wait for.
        self.buffer.sort_unstable();
        self.buffer.dedup();
        let start = self.spilled.len();
        self.spilled.extend(&self.buffer)?;
        self.runs.push(start..self.spilled.len());
        self.buffer.clear();
        Ok(())
    }
}

/// Gives the values in increasing order.
pub struct Sorted<T> {
    spilled: SpillVec<T>,
    runs: Vec<Run<T>>,
    heads: BinaryHeap<Reverse<(T, usize)>>,
    step: usize,
}

impl<T: Pod + Ord> Sorted<T> {
    #[inline]
    pub fn peek(&self) -> Option<T> {
        self.heads.peek().map(|head| head.0.0)
    }

    /// Takes the next value, if there is one and it `is_wanted`.
    #[inline]
    pub fn take_if(&mut self, is_wanted: impl FnOnce(T) -> bool) -> io::Result<Option<T>> {
        let Some(value) = self.peek().filter(|&value| is_wanted(value)) else { return Ok(None) };
        while let Some(mut head) = self.heads.peek_mut().filter(|head| head.0.0 == value) {
            match self.runs[head.0.1].next(&self.spilled, self.step)? {
                Some(next) => head.0.0 = next,
                None => drop(PeekMut::pop(head)),
            }
        }
        Ok(Some(value))
    }
}

struct Run<T> {
    loaded: Vec<T>,
    at: usize,
    unread: Range<usize>,
}

impl<T: Pod> Run<T> {
    #[inline]
    fn next(&mut self, spilled: &SpillVec<T>, step: usize) -> io::Result<Option<T>> {
        if self.at == self.loaded.len() {
            self.loaded.resize(step.min(self.unread.len()), T::zeroed());
            spilled.read(self.unread.start, &mut self.loaded)?;
            (self.at, self.unread.start) = (0, self.unread.start + self.loaded.len());
        }
        self.at += 1;
        Ok(self.loaded.get(self.at - 1).copied())
    }
}

#[test]
fn values_come_out_sorted_and_once_in_any_memory() {
    for (memory, count) in [(0, 0), (0, 64), (0, 20_000), (100_000, 20_000), (usize::MAX, 20_000)] {
        let values: Vec<u64> = (0..count).map(|value| crate::family::mix(value) % 15_000).collect();
        let mut sorter = Sorter::new(&Space::capped(memory, || Ok(io::Cursor::new(Vec::new()))));
        sorter.extend(values.clone()).unwrap();
        let mut sorted = sorter.finish().unwrap();
        let expected = std::collections::BTreeSet::from_iter(values);
        assert!(std::iter::from_fn(|| sorted.take_if(|_| true).unwrap()).eq(expected));
    }
}
