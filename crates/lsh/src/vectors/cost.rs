//! Rough times of the steps of a query, to choose between ways of answering. The unit is a product of two bytes.

use super::points::Points;
use crate::Bands;

/// Waiting for memory, with some of the waits overlapping.
const LATENCY: f64 = 12_000.0;
/// Reading a byte of a vector that is not in the cache.
const PER_BYTE: f64 = 14.0;

/// Fetching and measuring one item.
pub fn ranking(items: &Points<'_>) -> f64 {
    LATENCY + PER_BYTE * items.rows.bytes_each() as f64
}

/// Estimating one item's distance from the signs of so many directions, with its share of the later steps.
pub fn estimating(directions: usize) -> f64 {
    directions as f64 + 60.0
}

/// One query's share of a full scan for so many neighbours, in a large batch.
pub fn scanning(items: &Points<'_>, neighbours: usize) -> f64 {
    let count = items.count() as f64;
    count * items.dimension() as f64 + neighbours as f64 * count.ln() * ranking(items)
}

/// Hashing a query, and finding its bucket in every table.
pub fn looking_up(items: &Points<'_>, bands: Bands) -> f64 {
    /// A directory, and then the entries; the waits for one do not overlap those for the other.
    const PER_TABLE: f64 = 4.0 * LATENCY;
    (bands.functions() * items.rows.bytes_each()) as f64 + bands.bands as f64 * PER_TABLE
}
