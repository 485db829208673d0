//! What a query asks for, and what it gets.

use std::collections::BinaryHeap;

use lp_core::top_k;

const SIGN: u64 = 1 << 63;

/// An item that was found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    /// Its number, from 0 in the order of insertion.
    pub item: u32,
    /// Its exact distance from the query.
    pub distance: f64,
}

/// Which neighbours to return: the `count` nearest of those within `radius`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wanted {
    /// The most neighbours for each query.
    pub count: usize,
    /// The greatest distance, inclusive.
    pub radius: f64,
}

impl Wanted {
    /// The `count` nearest, however far.
    pub fn nearest(count: usize) -> Self {
        Self { count, radius: f64::INFINITY }
    }

    /// All within `radius`, however many.
    pub fn within(radius: f64) -> Self {
        Self { count: usize::MAX, radius }
    }

    /// Leaves those of `found` that are wanted, nearest first. Ties go to the earlier item.
    pub fn select(&self, found: &mut Vec<Neighbour>) {
        found.retain(|neighbour| neighbour.distance <= self.radius);
        top_k::keep_first_sorted(found, self.count, |a, b| {
            a.distance.total_cmp(&b.distance).then(a.item.cmp(&b.item))
        });
    }
}

impl Neighbour {
    /// The distance above the item, in bits that order as distances do: one number is compared without a branch.
    #[inline]
    pub(crate) fn key(item: usize, distance: f64) -> u128 {
        let bits = distance.to_bits();
        u128::from(bits ^ ((bits as i64 >> 63) as u64 | SIGN)) << 64 | item as u128
    }

    #[inline]
    pub(crate) fn from_key(key: u128) -> Self {
        let bits = (key >> 64) as u64;
        Self { item: key as u32, distance: f64::from_bits(bits ^ ((!bits as i64 >> 63) as u64 | SIGN)) }
    }
}

/// The wanted neighbours among those offered so far. Unlike [`top_k`], it has a bound to prune with after each offer.
pub(crate) struct Best {
    count: usize,
    bound: f64,
    keys: BinaryHeap<u128>,
}

impl Best {
    pub fn new(wanted: &Wanted) -> Self {
        Self { count: wanted.count, bound: wanted.radius, keys: BinaryHeap::new() }
    }

    /// No item beyond this distance is wanted any more.
    #[inline]
    pub fn bound(&self) -> f64 {
        self.bound
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.keys.len() == self.count
    }

    /// Whether a neighbour within the radius that has this [key](Neighbour::key) would be kept.
    pub fn would_keep(&self, key: u128) -> bool {
        !self.is_full() || self.keys.peek().is_some_and(|&worst| key < worst)
    }

    #[inline]
    pub fn offer(&mut self, item: usize, distance: f64) {
        if distance <= self.bound {
            let key = Neighbour::key(item, distance);
            if !self.is_full() {
                self.keys.push(key);
            } else if let Some(mut worst) = self.keys.peek_mut().filter(|worst| key < **worst) {
                *worst = key;
            }
            if let Some(&worst) = self.keys.peek().filter(|_| self.is_full()) {
                self.bound = Neighbour::from_key(worst).distance;
            }
        }
    }

    /// The neighbours, in no order.
    pub fn into_neighbours(self) -> impl Iterator<Item = Neighbour> {
        self.keys.into_iter().map(Neighbour::from_key)
    }

    /// The neighbours, nearest first.
    pub fn into_sorted(self) -> Vec<Neighbour> {
        let mut keys = self.keys.into_vec();
        keys.sort_unstable();
        keys.into_iter().map(Neighbour::from_key).collect()
    }
}
