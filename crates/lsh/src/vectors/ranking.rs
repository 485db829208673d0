//! The exact ranking of a query's candidates.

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
