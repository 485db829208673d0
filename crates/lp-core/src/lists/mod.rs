//! Many short lists of numbers in one array: the rows or the columns of a 0/1 matrix.

mod weighted;

use std::ops::Index;

pub use weighted::{WeightedList, WeightedLists};

use crate::ShapeError;

/// Lists, by default of numbers, stored one after another. They hold fewer than 2³² items in all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lists<T = u32> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl Default for Lists {
    fn default() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }
}

impl<T: Copy + Default> Lists<T> {
    /// Room for lists of these lengths, which are valid once [`fill`](Self::fill) has given each all its items.
    pub fn with_room(counts: &[u32]) -> Self {
        // Entry k + 1 is the next free place of list k, and so ends as the start of list k + 1.
        let mut starts = Vec::with_capacity(counts.len() + 2);
        starts.extend([0, 0]);
        starts.extend(counts.iter().scan(0, |end, &count| {
            *end += count;
            Some(*end)
        }));
        Self { items: vec![T::default(); starts.pop().unwrap_or(0) as usize], starts }
    }

    /// Gives a list [with room](Self::with_room) its next item.
    #[inline(always)]
    pub fn fill(&mut self, list: u32, item: T) {
        let place = &mut self.starts[list as usize + 1];
        self.items[*place as usize] = item;
        *place += 1;
    }

    /// The starts and the items, as [`new`](Lists::new) takes them.
    pub fn into_parts(self) -> (Vec<u32>, Vec<T>) {
        (self.starts, self.items)
    }
}

impl Lists {
    /// List k is `items[starts[k]..starts[k + 1]]`, as in a compressed sparse matrix.
    pub fn new(starts: Vec<u32>, items: Vec<u32>) -> Result<Self, ShapeError> {
        let spans_items =
            starts.first() == Some(&0) && starts.last().map(|&end| end as usize) == Some(items.len());
        if !spans_items || !starts.is_sorted() {
            return Err(ShapeError("the lists' starts must rise from 0 to the number of items".into()));
        }
        Ok(Self { starts, items })
    }

    /// `count` lists, from (list, item) pairs in any order. Each list keeps the order of its items.
    pub fn grouped(count: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut counts = vec![0; count];
        pairs.clone().for_each(|(list, _)| counts[list as usize] += 1);
        let mut lists = Self::with_room(&counts);
        pairs.for_each(|(list, item)| lists.fill(list, item));
        lists
    }

    /// The number of lists.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there are no lists.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The lists in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> + Clone {
        self.starts.windows(2).map(|span| &self.items[span[0] as usize..span[1] as usize])
    }

    /// Each (list, item), in order.
    pub fn pairs(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(self.iter()).flat_map(|(number, list)| list.iter().map(move |&item| (number, item)))
    }

    /// All the lists' numbers.
    pub fn items(&self) -> &[u32] {
        &self.items
    }

    /// Appends a list.
    pub fn push(&mut self, list: impl IntoIterator<Item = u32>) {
        self.items.extend(list);
        self.starts.push(u32::try_from(self.items.len()).expect("lists hold fewer than 2^32 numbers"));
    }

    /// Appends a list, unless one of its items is an error.
    #[inline]
    pub fn try_push<E>(&mut self, list: impl IntoIterator<Item = Result<u32, E>>) -> Result<(), E> {
        let start = self.items.len();
        for item in list {
            match item {
                Ok(item) => self.items.push(item),
                Err(error) => {
                    self.items.truncate(start);
                    return Err(error);
                }
            }
        }
        self.push([]);
        Ok(())
    }

    /// Appends `list` with each number replaced through `map`, less those that map to [`ABSENT`]. Appends
    /// nothing, and says so, if none is left.
    pub fn push_mapped(&mut self, list: &[u32], map: &[u32]) -> bool {
        let start = self.items.len();
        self.items.resize(start + list.len(), 0);
        let (out, mut kept) = (&mut self.items[start..], 0);
        for &item in list {
            let mapped = map[item as usize];
            out[kept] = mapped;
            kept += usize::from(mapped != ABSENT);
        }
        self.items.truncate(start + kept);
        if kept > 0 {
            self.push([]);
        }
        kept > 0
    }

    /// How often each number below `range` occurs.
    pub fn counts(&self, range: usize) -> Vec<u32> {
        let mut counts = vec![0; range];
        self.items.iter().for_each(|&item| counts[item as usize] += 1);
        counts
    }

    /// For each number, the lists that hold it, in rising order. `counts` are the [`counts`](Self::counts).
    pub fn transposed(&self, counts: &[u32]) -> Self {
        let mut holders = Self::with_room(counts);
        for (number, list) in (0..).zip(self.iter()) {
            list.iter().for_each(|&item| holders.fill(item, number));
        }
        holders
    }

    /// Drops repeats within each list and returns the counts, or else the first list with a number past `range`.
    pub fn make_distinct(&mut self, range: usize) -> Result<Vec<u32>, (usize, u32)> {
        let mut seen = vec![(ABSENT, 0); range];
        let (mut from, mut kept) = (0, 0);
        for (list, end) in (0..).zip(&mut self.starts[1..]) {
            for place in from..*end as usize {
                let item = self.items[place];
                let (last_list, count) = seen.get_mut(item as usize).ok_or((list as usize, item))?;
                if *last_list != list {
                    (*last_list, *count) = (list, *count + 1);
                    self.items[kept] = item;
                    kept += 1;
                }
            }
            (from, *end) = (*end as usize, kept as u32);
        }
        self.items.truncate(kept);
        Ok(seen.into_iter().map(|(_, count)| count).collect())
    }
}

/// A stable counting sort of fewer than 2³² items into `sorted`. `starts` comes as zeros, one more than there are
/// keys, and leaves with where each key starts and the last one ends.
#[inline(always)]
pub fn counting_sort<T: Copy>(items: &[T], sorted: &mut [T], starts: &mut [u32], key: impl Fn(T) -> usize) {
    let next = &mut starts[1..];
    items.iter().for_each(|&item| next[key(item)] += 1);
    next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    for &item in items {
        let place = &mut next[key(item)];
        sorted[*place as usize] = item;
        *place += 1;
    }
}

/// In a map from old numbers to new ones: this one is gone.
pub const ABSENT: u32 = u32::MAX;

impl Index<u32> for Lists {
    type Output = [u32];

    #[inline(always)]
    fn index(&self, list: u32) -> &[u32] {
        let list = list as usize;
        let end = self.starts[list + 1];
        &self.items[self.starts[list] as usize..end as usize]
    }
}

impl<L: IntoIterator<Item = u32>> FromIterator<L> for Lists {
    fn from_iter<I: IntoIterator<Item = L>>(lists: I) -> Self {
        let mut all = Self::default();
        lists.into_iter().for_each(|list| all.push(list));
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_go_and_the_transpose_lists_the_holders() {
        let mut lists = Lists::from_iter([vec![2, 0, 2], vec![], vec![2, 2]]);
        assert_eq!(lists.clone().make_distinct(2), Err((0, 2)));
        let counts = lists.make_distinct(4).unwrap();
        assert_eq!(lists, Lists::from_iter([vec![2, 0], vec![], vec![2]]));
        assert_eq!(lists.transposed(&counts), Lists::from_iter([vec![0], vec![], vec![0, 2], vec![]]));
        assert!(Lists::new(vec![0, 2, 1], vec![7]).is_err());
    }
}
