//! The exact overlap of sets that are given as slices with repeats.

/// The sizes of the intersection and the union of two sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overlap {
    /// The elements in both.
    pub shared: usize,
    /// The elements in either.
    pub union: usize,
}

impl Overlap {
    /// The Jaccard similarity, correctly rounded. That of two empty sets is 0.
    pub fn similarity(self) -> f64 {
        self.shared as f64 / self.union.max(1) as f64
    }

    /// 1 − the similarity, correctly rounded.
    pub fn distance(self) -> f64 {
        (self.union.max(1) - self.shared) as f64 / self.union.max(1) as f64
    }
}

/// Compares one set with others. Keep one for each thread: it reuses its buffers.
///
/// ```
/// let mut comparer = lsh::minhash::Comparer::default();
/// assert_eq!(comparer.of(&[1, 2, 3, 1]).overlap(&[4, 3, 2, 4]).similarity(), 0.5);
/// ```
#[derive(Debug, Default)]
pub struct Comparer {
    table: Table,
    /// For each element that came before, its place and that of the first.
    repeats: Vec<(u32, u32)>,
    is_shared: Vec<bool>,
    unshared: Vec<u64>,
    unshared_table: Table,
}

/// A set that is ready to be compared.
pub struct Prepared<'a> {
    set: &'a [u64],
    buffers: &'a mut Comparer,
}

impl Comparer {
    /// Prepares a set of fewer than 2³² elements.
    pub fn of<'a>(&'a mut self, set: &'a [u64]) -> Prepared<'a> {
        self.repeats.clear();
        self.table.fill(set, |place, first| self.repeats.push((place, first)));
        Prepared { set, buffers: self }
    }

    /// The set that was last given to [`of`](Self::of), without preparing it again.
    pub(crate) fn again<'a>(&'a mut self, set: &'a [u64]) -> Prepared<'a> {
        Prepared { set, buffers: self }
    }
}

impl Prepared<'_> {
    /// The number of different elements.
    pub fn size(&self) -> usize {
        self.set.len() - self.buffers.repeats.len()
    }

    /// Appends each element once, in order.
    pub fn distinct(&self, out: &mut Vec<u64>) {
        let mut start = 0;
        for &(repeat, _) in &self.buffers.repeats {
            out.extend_from_slice(&self.set[start..repeat as usize]);
            start = repeat as usize + 1;
        }
        out.extend_from_slice(&self.set[start..]);
    }

    /// The overlap with `other`.
    pub fn overlap(&mut self, other: &[u64]) -> Overlap {
        let shared = self.shared(other);
        let Comparer { unshared, unshared_table, .. } = self.buffers;
        let mut only_other = unshared.len();
        unshared_table.fill(unshared, |_, _| only_other -= 1);
        Overlap { shared, union: self.size() + only_other }
    }

    /// The number of different elements that `other` has too.
    ///
    /// Similar texts share their shingles in long runs, so only the start of a run is looked up.
    pub fn shared(&mut self, mut other: &[u64]) -> usize {
        let Comparer { table, repeats, is_shared, unshared, .. } = self.buffers;
        is_shared.clear();
        is_shared.resize(self.set.len(), false);
        unshared.clear();
        while let [element, rest @ ..] = other {
            match table.find(self.set, *element) {
                Ok(place) => {
                    let run = 1 + common_start(&self.set[place + 1..], rest);
                    is_shared[place..place + run].fill(true);
                    other = &other[run..];
                }
                Err(_) => {
                    unshared.push(*element);
                    other = rest;
                }
            }
        }
        for &(repeat, first) in &*repeats {
            is_shared[first as usize] |= std::mem::take(&mut is_shared[repeat as usize]);
        }
        is_shared.iter().map(|&is_shared| u32::from(is_shared)).sum::<u32>() as usize
    }
}

#[inline]
fn common_start(a: &[u64], b: &[u64]) -> usize {
    const STEP: usize = 4;
    let steps = a.as_chunks::<STEP>().0.iter().zip(b.as_chunks::<STEP>().0);
    let whole = STEP * steps.take_while(|(a, b)| a == b).count();
    whole + a[whole..].iter().zip(&b[whole..]).take_while(|(a, b)| a == b).count()
}

/// The places of a slice's elements, by open addressing. It is mostly empty, so that its branches are predictable.
#[derive(Debug, Default)]
struct Table {
    /// A place + 1, or zero.
    slots: Vec<u32>,
    shift: u32,
}

impl Table {
    /// A larger table leaves the cache, which costs more than the collisions that it saves.
    const MAX_SPARSE_SLOTS: usize = 1 << 16;

    #[inline]
    fn fill(&mut self, elements: &[u64], mut on_repeat: impl FnMut(u32, u32)) {
        let slots =
            (8 * elements.len()).min(Self::MAX_SPARSE_SLOTS).max(2 * elements.len() + 2).next_power_of_two();
        self.slots.clear();
        self.slots.resize(slots, 0);
        self.shift = u64::BITS - slots.ilog2();
        for (place, &element) in (0..).zip(elements) {
            match self.find(elements, element) {
                Ok(first) => on_repeat(place, first as u32),
                Err(slot) => self.slots[slot] = place + 1,
            }
        }
    }

    /// The first place of `element`, or else the slot for it.
    #[inline(always)]
    fn find(&self, elements: &[u64], element: u64) -> Result<usize, usize> {
        let mut slot = (element.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize;
        while let Some(place) = (self.slots[slot] as usize).checked_sub(1) {
            if elements[place] == element {
                return Ok(place);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        Err(slot)
    }
}
