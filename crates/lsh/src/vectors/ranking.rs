//! The exact ranking of a query's candidates.

use lp_core::simd::prefetch_slice;

use super::points::{Point, Points};
use crate::{Neighbour, Wanted, store};

/// Candidates that are being fetched while an earlier one is measured. More hide more of the memory's latency,
/// until the fetches wait for each other.
const FETCHED_AHEAD: usize = 8;

/// The wanted neighbours among distinct candidates, by their exact distances.
pub fn rank(
    items: &Points<'_>,
    query: &Point<'_>,
    candidates: &[u32],
    wanted: &Wanted,
) -> store::Result<Vec<Neighbour>> {
    Ok(select(measure(items, query, candidates)?, wanted))
}

/// The exact distances of candidates, in their order.
pub fn measure(items: &Points<'_>, query: &Point<'_>, candidates: &[u32]) -> store::Result<Vec<Neighbour>> {
    query.prefetch();
    let fetch =
        |&item: &u32| items.memory(item as usize).map(|parts| parts.into_iter().for_each(prefetch_slice));
    candidates.iter().take(FETCHED_AHEAD).try_for_each(fetch)?;
    let mut found = Vec::with_capacity(candidates.len());
    for (place, &item) in candidates.iter().enumerate() {
        candidates.get(place + FETCHED_AHEAD).map(fetch).transpose()?;
        found.push(Neighbour { item, distance: items.metric.distance(&items.get(item as usize)?, query) });
    }
    Ok(found)
}

/// The wanted neighbours among distinct ones. Many answers are held at once, so it keeps little room to spare.
pub fn select(mut found: Vec<Neighbour>, wanted: &Wanted) -> Vec<Neighbour> {
    wanted.select(&mut found);
    found.shrink_to(64);
    found
}
