//! The items that a query may find.

use lp_core::simd::set_bits;

/// A set of items, by their numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subset {
    bits: Vec<u64>,
    count: usize,
}

impl Subset {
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

impl FromIterator<u32> for Subset {
    fn from_iter<I: IntoIterator<Item = u32>>(items: I) -> Self {
        let mut subset = Self::default();
        items.into_iter().for_each(|item| subset.set(item, true));
        subset
    }
}
