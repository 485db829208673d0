//! A set of item numbers with constant-time changes.

use crate::error::ensure;
use crate::{Error, Result};

const ABSENT: u32 = u32::MAX;

/// A subset of the items `0..items`.
#[derive(Clone, Debug)]
pub struct Subset {
    members: Vec<usize>,
    places: Vec<u32>,
}

impl Subset {
    /// The empty subset of this many items, which are fewer than 2³².
    pub fn empty(items: usize) -> Self {
        Self { members: Vec::new(), places: vec![ABSENT; items] }
    }

    /// The subset with these members. Refuses a repeated or unknown one.
    pub fn of(items: usize, members: &[usize]) -> Result<Self> {
        let mut set = Self::empty(items);
        for &item in members {
            ensure!(item < items, Invalid, "there is no item {item}: the {items} items are numbered from 0");
            ensure!(!set.contains(item), Invalid, "item {item} is listed twice");
            set.insert(item);
        }
        Ok(set)
    }

    /// The same for a list in a solution, where such a fault is a false claim.
    pub(crate) fn claimed(items: usize, members: &[usize]) -> Result<Self> {
        Self::of(items, members).map_err(|error| Error::Refuted(error.to_string()))
    }

    /// The number of items in the ground set.
    #[inline]
    pub fn items(&self) -> usize {
        self.places.len()
    }

    /// The members, in the order of insertion until one is removed.
    #[inline]
    pub fn members(&self) -> &[usize] {
        &self.members
    }

    /// The items that are not members, in increasing order.
    pub fn others(&self) -> Vec<usize> {
        (0..self.items()).filter(|&item| !self.contains(item)).collect()
    }

    /// Whether `item` is a member.
    #[inline]
    pub fn contains(&self, item: usize) -> bool {
        self.places[item] != ABSENT
    }

    /// A running value, or exactly 0 if the set is empty, so that rounding errors do not outlive the set.
    pub(crate) fn value_or_zero(&self, value: f64) -> f64 {
        if self.members.is_empty() { 0.0 } else { value }
    }

    /// Adds an item that is not a member.
    pub fn insert(&mut self, item: usize) {
        assert!(!self.contains(item), "item {item} is in the set already");
        self.places[item] = self.members.len() as u32;
        self.members.push(item);
    }

    /// Removes a member. The last member takes its place.
    pub fn remove(&mut self, item: usize) {
        assert!(self.contains(item), "item {item} is not in the set");
        let place = std::mem::replace(&mut self.places[item], ABSENT);
        self.members.swap_remove(place as usize);
        if let Some(&moved) = self.members.get(place as usize) {
            self.places[moved] = place;
        }
    }
}
