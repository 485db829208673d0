//! Vectors as bytes on a common grid, with a bound on how much that lengthens a distance.
//!
//! Clipping to the grid's box moves no two points apart, and rounding moves each by a known amount. So the
//! distance between bytes, less both roundings, is a lower bound on the true one. Cosine is Euclidean
//! distance between unit vectors.
//!
//! An inner product is that of the bytes, and at most each rounding times the other's length more. Queries are scaled so
//! that those lengths have a common bound, which lets each item's share be added to its score beforehand.

use lp_core::distance::dot;
use lp_core::simd::{MAX_SIGNED, vectorised};

use super::tiles::Scanned;
use crate::store;
use crate::vectors::Metric;
use crate::vectors::points::Point;

/// Items that the box is fitted to. Any box is right; one that holds most items rejects more.
const FITTED_ITEMS: usize = 256;
const TOP: f64 = u8::MAX as f64;
/// Covers the rounding of exact distances, which may be summed in single precision.
const ROUNDING: f64 = 1e-4;
/// For an inner product, the most that the root mean square of a query's bytes is. More rounds the queries finer, and
/// leaves more doubt from the items' rounding.
const QUERY_SIZE: f64 = 20.0;
/// An item whose initial score would be higher gets this one. That passes every floor, and no sum overflows.
const HIGHEST_START: f64 = (3 << 29) as f64;
const HIGHEST_FLOOR: f64 = ((1 << 30) - 1) as f64;

pub struct Quantiser {
    metric: Metric,
    /// The corner of the box.
    lows: Vec<f64>,
    levels_per_unit: f64,
}

/// What turns a bound on a query's distance into a floor for its scores.
#[derive(Clone, Copy)]
pub struct Terms {
    /// The most that rounding the query and an item adds to their distance, in levels.
    slack: f64,
    /// The query's own part of the distance between bytes.
    constant: f64,
    /// For an inner product, the score that adds 1 to it.
    scale: f64,
}

impl Quantiser {
    pub fn fit(items: Scanned<'_>) -> store::Result<Self> {
        // The second most extreme values, so that one outlier does not coarsen the grid.
        let mut ranges = vec![([f64::MAX; 2], [f64::MIN; 2]); items.points.dimension()];
        for item in (0..items.count()).step_by(items.count().div_ceil(FITTED_ITEMS).max(1)) {
            let point = items.get(item)?;
            let shrink = point.shrink();
            point.vector.for_each(|column, value| {
                let (value, (least, greatest)) = (value * shrink, &mut ranges[column]);
                *least = [least[0].min(value), least[1].min(least[0].max(value))];
                *greatest = [greatest[0].max(value), greatest[1].max(greatest[0].min(value))];
            });
        }
        let ranges = ranges.iter().map(|(least, greatest)| (least[1], greatest[1]));
        // A side far above the rounding error of the coordinates keeps that error out of the levels.
        let side =
            ranges.clone().fold(1e-100, |side: f64, (low, high)| side.max(high - low).max(1e-7 * low.abs()));
        let lows = ranges.map(|(low, high)| low / 2.0 + high / 2.0 - side / 2.0).collect();
        Ok(Self { metric: items.points.metric, lows, levels_per_unit: TOP / side })
    }

    /// Writes an item's bytes, and returns its initial score.
    pub fn item(&self, point: &Point<'_>, bytes: &mut [u8]) -> i32 {
        /// Adding this rounds a small number, and leaves it in the lowest bits.
        const ROUNDER: f64 = (1_u64 << 52) as f64;
        let (shrink, lows, scale) = (point.shrink(), &self.lows[..bytes.len()], self.levels_per_unit);
        vectorised!({
            point.vector.write_with(bytes, lows, |value, low| {
                (level(value * shrink, low, scale) + ROUNDER).to_bits() as u8
            });
            match self.metric {
                Metric::L1 => -(bytes.iter().map(|&byte| i32::from(byte)).sum::<i32>() / 2),
                Metric::Dot => self.doubt(point, bytes),
                _ => -(square(bytes) / 4),
            }
        })
    }

    /// The most that rounding lowers an item's score for an inner product.
    fn doubt(&self, point: &Point<'_>, bytes: &[u8]) -> i32 {
        let (root, mut errors) = ((bytes.len() as f64).sqrt(), vec![0.0; bytes.len()]);
        let (lows, scale) = (&self.lows[..bytes.len()], self.levels_per_unit);
        point
            .vector
            .write(&mut errors, |column, value| (value - lows[column]) * scale - f64::from(bytes[column]));
        let error = dot(&errors, &errors).sqrt() + ROUNDING * point.vector.length() * scale;
        ((error * QUERY_SIZE + f64::from(square(bytes)).sqrt() / 2.0) * root + 1.0).min(HIGHEST_START) as i32
    }

    /// Writes a query's signed bytes for an inner product.
    fn factors(&self, point: &Point<'_>, bytes: &mut [u8]) -> Terms {
        let mut step = (point.vector.length() / (QUERY_SIZE * (bytes.len() as f64).sqrt())).max(1e-150);
        point.vector.for_each(|_, value| step = step.max(value.abs() / f64::from(MAX_SIGNED)));
        let (scale, mut constant) = (self.levels_per_unit / step, 0.0);
        point.vector.for_each(|column, value| {
            let factor = (value / step).round();
            bytes[column] = factor as i8 as u8;
            constant += 128.0 * factor - (self.lows[column] * self.levels_per_unit + 128.0) * (value / step);
        });
        Terms { slack: 0.0, constant, scale }
    }

    /// Writes a query's bytes. For ℓ1 they are levels; otherwise, signed halves of the level less 128.
    pub fn query(&self, point: &Point<'_>, bytes: &mut [u8]) -> Terms {
        if self.metric == Metric::Dot {
            return self.factors(point, bytes);
        }
        let (shrink, dimension) = (point.shrink(), bytes.len() as f64);
        let (mut error, mut constant) = (0.0, 0.0);
        point.vector.for_each(|column, value| {
            let level = level(value * shrink, self.lows[column], self.levels_per_unit);
            let step = if self.metric == Metric::L1 { 1.0 } else { 2.0 };
            let byte = (level / step + 0.5) as u8;
            let rounded = f64::from(byte) * step;
            if self.metric == Metric::L1 {
                bytes[column] = byte;
                (error, constant) = (error + (level - rounded).abs(), constant + rounded);
            } else {
                bytes[column] = byte.wrapping_sub(MAX_SIGNED as u8);
                (error, constant) =
                    (error + (level - rounded).powi(2), constant + rounded * rounded - 128.0 * 128.0);
            }
        });
        let slack = if self.metric == Metric::L1 {
            error + dimension / 2.0
        } else {
            error.sqrt() + dimension.sqrt() / 2.0
        };
        Terms { slack, constant, scale: 0.0 }
    }

    /// An item within `bound` of the query scores above this.
    ///
    /// For ℓ1 the score is Σ min(x, q) − Σ x/2, and the distance between bytes is `constant − 2·score`.
    /// For an inner product it is Σ x·s and the item's doubt.
    /// Otherwise it is Σ x·s − Σ (x − 128)²/4, and the squared distance is `constant − 4·score`.
    #[inline]
    pub fn floor(&self, terms: &Terms, bound: f64) -> i32 {
        if self.metric == Metric::Dot {
            // A distance is rounded when the product is taken from 1.
            let product = 1.0 - bound - 4.0 * f64::EPSILON * (1.0 + bound.abs());
            return (product * terms.scale + terms.constant - 2.0).min(HIGHEST_FLOOR) as i32;
        }
        let length = if self.metric == Metric::Cosine { (2.0 * (bound + ROUNDING)).sqrt() } else { bound };
        let levels = (length * self.levels_per_unit + terms.slack) * (1.0 + ROUNDING);
        let least = match self.metric {
            Metric::L1 => (terms.constant - levels) / 2.0,
            _ => (terms.constant - levels * levels) / 4.0,
        };
        (least - 2.0) as i32
    }
}

/// The squared distance from the box's centre, in levels.
#[inline(always)]
fn square(bytes: &[u8]) -> i32 {
    bytes.iter().map(|&byte| (i32::from(byte) - 128).pow(2)).sum()
}

/// A coordinate's place in the box, from 0 to 255.
#[inline(always)]
fn level(value: f64, low: f64, levels_per_unit: f64) -> f64 {
    ((value - low) * levels_per_unit).clamp(0.0, TOP)
}
