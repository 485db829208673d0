//! The items that a query may find.

use std::borrow::Cow;

use lp_core::simd::set_bits;

/// A set of items, by their numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subset {
    bits: Vec<u64>,
    count: usize,
}

impl Subset {
    /// All the items with numbers below `count`.
    pub fn below(count: usize) -> Self {
        let mut bits = vec![u64::MAX; count / 64];
        bits.push((1 << (count % 64)) - 1);
        Self { bits, count }
    }

    /// Those of the `items` that are below `count`, and in `others` if there are such.
    pub(super) fn of(items: &[u32], count: usize, others: Option<&Self>) -> Self {
        let mut bits = vec![0; count.div_ceil(64)];
        items
            .iter()
            .filter(|&&item| (item as usize) < count)
            .for_each(|item| bits[*item as usize / 64] |= 1 << (item % 64));
        if let Some(others) = others {
            bits.iter_mut().enumerate().for_each(|(word, bits)| *bits &= others.word(word));
        }
        Self::from_bits(bits)
    }

    /// The set that has a bit for each item, from the lowest of the first word.
    pub(super) fn from_bits(bits: Vec<u64>) -> Self {
        Self { count: bits.iter().map(|word| word.count_ones() as usize).sum(), bits }
    }

    /// The bits of the items from 64 times `word` on.
    #[inline]
    pub(super) fn word(&self, word: usize) -> u64 {
        self.bits.get(word).copied().unwrap_or(0)
    }

    /// Its items below `first`, and the others as numbered from `first`.
    fn split_at(&self, first: u32) -> (Self, Self) {
        let (word, bit) = (first as usize / 64, first % 64);
        let below = (0..word).map(|word| self.word(word)).chain([self.word(word) & ((1 << bit) - 1)]);
        let shifted =
            |word| ((u128::from(self.word(word + 1)) << 64 | u128::from(self.word(word))) >> bit) as u64;
        (Self::from_bits(below.collect()), Self::from_bits((word..self.bits.len()).map(shifted).collect()))
    }

    /// The number of items in it.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether it has this item.
    #[inline]
    pub fn contains(&self, item: u32) -> bool {
        self.bits.get(item as usize / 64).is_some_and(|word| word >> (item % 64) & 1 == 1)
    }

    /// Puts an item in, or takes it out.
    pub fn set(&mut self, item: u32, is_in: bool) {
        if self.contains(item) != is_in {
            let word = item as usize / 64;
            self.bits.resize(self.bits.len().max(word + 1), 0);
            self.bits[word] ^= 1 << (item % 64);
            self.count = if is_in { self.count + 1 } else { self.count - 1 };
        }
    }

    /// Its items, in rising order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.bits
            .iter()
            .zip(0..)
            .flat_map(|(&bits, word)| set_bits(bits).map(move |bit| 64 * word + bit as u32))
    }
}

/// The items that a search may find.
pub(super) enum Among<'a> {
    All,
    Marked(Cow<'a, Subset>),
    /// A few, in rising order.
    Listed(Vec<u32>),
}

impl Among<'_> {
    #[inline]
    pub fn marks(&self) -> Option<&Subset> {
        if let Self::Marked(marks) = self { Some(marks) } else { None }
    }

    /// Those below `first`, and the others as numbered from `first`.
    pub fn split_at(&self, first: u32) -> (Among<'static>, Among<'static>) {
        match self {
            Self::All => (Among::All, Among::All),
            Self::Marked(marks) => {
                let (below, others) = marks.split_at(first);
                (Among::Marked(Cow::Owned(below)), Among::Marked(Cow::Owned(others)))
            }
            Self::Listed(items) => {
                let (below, others) = items.split_at(items.partition_point(|&item| item < first));
                (
                    Among::Listed(below.to_vec()),
                    Among::Listed(others.iter().map(|item| item - first).collect()),
                )
            }
        }
    }
}

impl FromIterator<u32> for Subset {
    fn from_iter<I: IntoIterator<Item = u32>>(items: I) -> Self {
        let mut subset = Self::default();
        items.into_iter().for_each(|item| subset.set(item, true));
        subset
    }
}
