//! Short lists of numbered entries, one for each item, stored end to end.

use crate::Element;
use crate::simd::prefetch;

/// Lists longer than this are prefetched, since the hardware starts too late.
const LONG: usize = 64;
/// How far ahead.
const ENTRIES_AHEAD: usize = 512;
/// The numbers in a cache line.
const RUN: usize = 16;

/// For each item, the numbers of some columns or targets and a weight for each.
#[derive(Clone, Debug)]
pub struct WeightedLists<W> {
    starts: Vec<usize>,
    numbers: Vec<u32>,
    weights: Vec<W>,
}

impl<W> Default for WeightedLists<W> {
    fn default() -> Self {
        Self { starts: vec![0], numbers: Vec::new(), weights: Vec::new() }
    }
}

impl<W: Element> WeightedLists<W> {
    /// Sorts `(list, number, weight)` entries into `count` lists, keeping their order within each.
    pub fn grouped(count: usize, entries: impl Iterator<Item = (usize, u32, W)> + Clone) -> Self {
        let mut lists = Self::default();
        lists.push_grouped(count, entries);
        lists
    }

    /// The same, as `count` more lists.
    pub fn push_grouped(&mut self, count: usize, entries: impl Iterator<Item = (usize, u32, W)> + Clone) {
        let mut next = vec![0; count];
        let (next, mut end) = (&mut next[..], self.entries());
        entries.clone().for_each(|(list, ..)| next[list] += 1);
        self.starts.extend(next.iter_mut().map(|next| {
            end += std::mem::replace(next, end);
            end
        }));
        self.numbers.resize(end, 0);
        self.weights.resize(end, W::default());
        let (numbers, weights) = (&mut self.numbers[..end], &mut self.weights[..end]);
        entries.for_each(move |(list, number, weight)| {
            let place = next[list];
            (numbers[place], weights[place], next[list]) = (number, weight, place + 1);
        });
    }

    /// Makes room for this many more entries.
    pub fn reserve(&mut self, entries: usize) {
        self.numbers.reserve(entries);
        self.weights.reserve(entries);
    }

    /// Appends entries to the list that is being written.
    #[inline]
    pub fn push(&mut self, numbers: &[u32], weights: &[W]) {
        self.numbers.extend_from_slice(numbers);
        self.weights.extend_from_slice(weights);
    }

    /// Ends that list, and starts the next.
    pub fn end_list(&mut self) {
        self.starts.push(self.numbers.len());
    }

    /// Drops the entries that fail `keep`, in place.
    pub fn retain(&mut self, keep: impl Fn(u32, W) -> bool) {
        let (mut read, mut written) = (0, 0);
        let (numbers, weights) = (&mut self.numbers[..], &mut self.weights[..]);
        for end in &mut self.starts[1..] {
            for place in read..*end {
                let (number, weight) = (numbers[place], weights[place]);
                (numbers[written], weights[written]) = (number, weight);
                written += usize::from(keep(number, weight));
            }
            read = std::mem::replace(end, written);
        }
        self.numbers.truncate(written);
        self.weights.truncate(written);
    }

    /// The number of entries in all lists.
    pub fn entries(&self) -> usize {
        self.numbers.len()
    }

    /// Where each list starts and the last one ends, the numbers and the weights.
    pub fn into_parts(self) -> (Vec<usize>, Vec<u32>, Vec<W>) {
        (self.starts, self.numbers, self.weights)
    }

    /// One list.
    #[inline]
    pub fn get(&self, list: usize) -> WeightedList<'_, W> {
        let span = self.starts[list]..self.starts[list + 1];
        WeightedList { numbers: &self.numbers[span.clone()], weights: &self.weights[span] }
    }
}

/// One of the [`WeightedLists`].
#[derive(Clone, Copy, Debug, Default)]
pub struct WeightedList<'a, W> {
    /// The entries' numbers.
    pub numbers: &'a [u32],
    /// Their weights.
    pub weights: &'a [W],
}

impl<'a, W: Element> WeightedList<'a, W> {
    /// Each number with its weight.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (usize, W)> + Clone + 'a {
        self.numbers.iter().zip(self.weights).map(|(&number, &weight)| (number as usize, weight))
    }

    /// Calls `visit(number, weight)` on each entry. On long lists it is faster than [`iter`](Self::iter).
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize, W)) {
        for (run, (numbers, weights)) in self.numbers.chunks(RUN).zip(self.weights.chunks(RUN)).enumerate() {
            self.fetch_ahead(run * RUN);
            for (number, weight) in (WeightedList { numbers, weights }).iter() {
                visit(number, weight);
            }
        }
    }

    #[inline(always)]
    fn fetch_ahead(self, place: usize) {
        if self.numbers.len() > LONG {
            prefetch(self.numbers, place + ENTRIES_AHEAD);
            prefetch(self.weights, place + ENTRIES_AHEAD);
        }
    }

    /// The sum of `term(table[number], weight)` over the entries.
    #[inline(always)]
    pub fn sum<T: Copy>(self, table: &[T], term: impl Fn(T, W) -> f64) -> f64 {
        // Separate sums, so that each addition need not wait for the last.
        let mut sums = [0.0; 4];
        let ((long_numbers, numbers), (long_weights, weights)) =
            (self.numbers.as_chunks::<RUN>(), self.weights.as_chunks::<RUN>());
        for (run, (numbers, weights)) in long_numbers.iter().zip(long_weights).enumerate() {
            self.fetch_ahead(run * RUN);
            for place in 0..RUN {
                sums[place % 4] += term(table[numbers[place] as usize], weights[place]);
            }
        }
        let ((numbers, last_numbers), (weights, last_weights)) =
            (numbers.as_chunks::<4>(), weights.as_chunks::<4>());
        for (numbers, weights) in numbers.iter().zip(weights) {
            for lane in 0..4 {
                sums[lane] += term(table[numbers[lane] as usize], weights[lane]);
            }
        }
        let rest = last_numbers.iter().zip(last_weights);
        rest.fold(sums.iter().sum(), |sum, (&number, &weight)| sum + term(table[number as usize], weight))
    }
}
