//! The named items of a function.

use foldhash::HashMap;
use lp_core::excerpt;

use super::description::{self, Name, PerItem};
use crate::error::ensure;
use crate::{Error, Result};

/// A count of items allocates before any of them is seen, so it has a limit: a 4,096 × 4,096 image.
const MAX_ITEMS: usize = 1 << 24;

#[cold]
pub(super) fn unknown(name: &Name<'_>) -> Error {
    Error::Invalid(format!("{} is not an item", excerpt(&*name.text())))
}

/// The names of the items, and their numbers from 0.
#[derive(Clone, Debug)]
pub struct Items {
    count: usize,
    /// Empty if each item is called by its number.
    names: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl Items {
    pub(super) fn new(items: description::Items<'_>) -> Result<Self> {
        let text = |name: Name<'_>| name.text().into_owned();
        match items {
            description::Items::Count(count) => Self::named(count, Vec::new()),
            description::Items::Names(names) => {
                Self::named(names.len(), names.into_iter().map(text).collect())
            }
        }
    }

    pub(super) fn named(count: usize, names: Vec<String>) -> Result<Self> {
        ensure!(count <= MAX_ITEMS, Invalid, "there are {count} items, and the limit is {MAX_ITEMS}");
        let numbers: HashMap<String, usize> = names.iter().cloned().zip(0..).collect();
        for (name, number) in names.iter().zip(0..) {
            ensure!(numbers[name] == number, Invalid, "{} is listed twice", excerpt(name));
        }
        Ok(Self { count, names, numbers })
    }

    /// The number of items.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The name of an item.
    pub fn name(&self, item: usize) -> String {
        self.names.get(item).cloned().unwrap_or_else(|| item.to_string())
    }

    /// The names of some items.
    pub fn names(&self, items: &[usize]) -> Vec<String> {
        items.iter().map(|&item| self.name(item)).collect()
    }

    #[inline]
    pub(super) fn number(&self, name: &Name<'_>) -> Option<u32> {
        let found = match (name, self.names.is_empty()) {
            (&Name::Number(number), true) => usize::try_from(number).ok(),
            (Name::Text(text), true) => text.parse().ok(),
            (name, false) => self.numbers.get(&*name.text()).copied(),
        };
        found.filter(|&item| item < self.count).map(|item| item as u32)
    }

    pub(super) fn find_all<'n>(&self, names: impl IntoIterator<Item = Name<'n>>) -> Result<Vec<usize>> {
        let find = |name| self.number(&name).map(|item| item as usize).ok_or_else(|| unknown(&name));
        let items: Vec<usize> = names.into_iter().map(find).collect::<Result<_>>()?;
        let mut sorted = items.clone();
        sorted.sort_unstable();
        for pair in sorted.windows(2) {
            ensure!(pair[0] != pair[1], Invalid, "{} is listed twice", excerpt(self.name(pair[0])));
        }
        Ok(items)
    }

    /// The numbers of the items with these names. Refuses one that is unknown or repeated.
    pub fn find(&self, names: &[String]) -> Result<Vec<usize>> {
        self.find_all(names.iter().map(|name| Name::Text(name.into())))
    }

    /// An entry for each item; the default for one that an object leaves out.
    pub(super) fn spread<T: Clone + Default>(&self, entries: PerItem<'_, T>) -> Result<Vec<T>> {
        match entries {
            PerItem::List(list) => {
                let (length, count) = (list.len(), self.count);
                ensure!(length == count, Invalid, "the list has {length} entries for {count} items");
                Ok(list)
            }
            PerItem::Named(entries) => {
                let (names, values): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
                let mut list = vec![T::default(); self.count];
                self.find_all(names)?.into_iter().zip(values).for_each(|(item, value)| list[item] = value);
                Ok(list)
            }
        }
    }
}
