//! The best candidates of one query, by estimate.

use lp_core::simd::Instructions;

use super::estimates::{count_at_most, for_each_at_most};
use super::layout::Layout;
use crate::store;

/// Bisection steps in the search for a first limit, among the estimates of a query's first cell.
const HALVINGS: usize = 7;

/// The places with the least estimates so far.
pub struct Shortlist {
    length: usize,
    /// No greater estimate can be among the best.
    limit: f32,
    /// The bits of an estimate in the high half and its place in the low half, so that keys sort by estimate.
    keys: Vec<u64>,
}

impl Shortlist {
    pub fn new(length: usize) -> Self {
        Self { length, limit: f32::MAX, keys: Vec::with_capacity(3 * length) }
    }

    #[inline(always)]
    pub fn offer<S: Instructions>(&mut self, simd: S, first: usize, estimates: &[f32]) {
        if self.limit == f32::MAX && estimates.len() > 2 * self.length {
            self.limit = self.first_limit(simd, estimates);
        }
        for_each_at_most(simd, estimates, self.limit, |place| {
            self.keys.push(u64::from(estimates[place].max(0.0).to_bits()) << 32 | (first + place) as u64);
        });
        if self.keys.len() >= 2 * self.length {
            self.cut();
        }
    }

    /// A limit that a few more than enough of these estimates meet, found without sorting them.
    #[inline(always)]
    fn first_limit<S: Instructions>(&self, simd: S, estimates: &[f32]) -> f32 {
        let bits = estimates.iter().map(|estimate| estimate.to_bits() as i32);
        let mut low = bits.clone().fold(i32::MAX, i32::min).max(0) as u32;
        let mut high = bits.take(self.length).fold(0, i32::max) as u32;
        for _ in 0..HALVINGS {
            let middle = low.midpoint(high);
            if count_at_most(simd, estimates, f32::from_bits(middle)) >= self.length {
                high = middle
            } else {
                low = middle
            }
        }
        f32::from_bits(high).min(f32::MAX)
    }

    fn cut(&mut self) {
        if self.keys.len() > self.length {
            let worst = *self.keys.select_nth_unstable(self.length - 1).1;
            self.keys.truncate(self.length);
            self.limit = f32::from_bits((worst >> 32) as u32);
        }
    }

    /// Appends the best items, the very best first if they must be `in_order`.
    pub fn finish(mut self, in_order: bool, layout: &Layout, items: &mut Vec<u32>) -> store::Result<()> {
        self.cut();
        if in_order {
            self.keys.sort_unstable();
        }
        for &key in &self.keys {
            items.push(layout.item(key as u32 as usize)?);
        }
        Ok(())
    }
}
