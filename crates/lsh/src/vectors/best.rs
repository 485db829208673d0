//! The wanted neighbours of one query, among those offered so far.

use std::collections::BinaryHeap;

use super::points::{Point, Points};
use crate::{Neighbour, Wanted, store};

/// Candidates that are being fetched while an earlier one is measured. More hide more of the memory's latency,
/// until the fetches wait for each other.
const FETCHED_AHEAD: usize = 8;

pub struct Best {
    count: usize,
    bound: f64,
    /// A distance above an item. Distances are not negative, so their bits order as they do; and one number is
    /// compared without a branch.
    heap: BinaryHeap<u128>,
}

impl Best {
    pub fn new(wanted: &Wanted) -> Self {
        Self { count: wanted.count, bound: wanted.radius, heap: BinaryHeap::new() }
    }

    /// No item beyond this distance is wanted any more.
    #[inline]
    pub fn bound(&self) -> f64 {
        self.bound
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.heap.len() == self.count
    }

    #[inline]
    pub fn offer(&mut self, item: usize, distance: f64) {
        if distance <= self.bound {
            let entry = u128::from(distance.to_bits()) << 64 | item as u128;
            if !self.is_full() {
                self.heap.push(entry);
            } else if let Some(mut worst) = self.heap.peek_mut().filter(|worst| entry < **worst) {
                *worst = entry;
            }
            if let Some(worst) = self.heap.peek().filter(|_| self.is_full()) {
                self.bound = neighbour(*worst).distance;
            }
        }
    }

    /// The neighbours, in no order.
    pub fn into_neighbours(self) -> impl Iterator<Item = Neighbour> {
        self.heap.into_iter().map(neighbour)
    }
}

#[inline]
fn neighbour(entry: u128) -> Neighbour {
    Neighbour { item: entry as u32, distance: f64::from_bits((entry >> 64) as u64) }
}

/// The wanted neighbours among distinct candidates, by their exact distances.
pub fn rank(
    items: &Points<'_>,
    query: &Point<'_>,
    candidates: &[u32],
    wanted: &Wanted,
) -> store::Result<Vec<Neighbour>> {
    const BATCH: usize = 64;
    query.prefetch();
    let mut found = Vec::with_capacity(candidates.len());
    let mut points = Vec::with_capacity(candidates.len().min(BATCH));
    for batch in candidates.chunks(BATCH) {
        points.clear();
        for &item in batch {
            points.push(items.get(item as usize)?);
        }
        points.iter().take(FETCHED_AHEAD).for_each(Point::prefetch);
        for (place, (point, &item)) in points.iter().zip(batch).enumerate() {
            points.get(place + FETCHED_AHEAD).inspect(|later| later.prefetch());
            found.push(Neighbour { item, distance: items.metric.distance(point, query) });
        }
    }
    wanted.select(&mut found);
    if found.capacity() > BATCH {
        found.shrink_to_fit();
    }
    Ok(found)
}
