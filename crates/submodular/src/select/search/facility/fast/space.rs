//! The rows as a [`Cloud`], and the way between its squared distances and those of the metric.

use lp_core::Control;
use lp_core::Progress;
use lp_core::simd::vectorised;
use rayon::prelude::*;

use super::cloud::{Cloud, MAX_BYTES, Precision};
use super::lanes::{for_each_within, minima, panels};
use crate::function::distances::EARTH_RADIUS;
use crate::function::{Distances, Metric};
use crate::numeric::sum_pairs;
use crate::select::search::facility::Assignment;
use crate::select::search::tiles::typical_distance;

/// The origin, the scale and the rounding error come from so many evenly spaced rows.
const SURVEYED: usize = 255;
/// Bytes are used if the error of a point is at most this share of the distance to its nearest pick, and the noise that
/// this gives a squared distance at most the second.
const MAX_ERROR: (f64, f64) = (0.1, 0.01);
/// Picks that meet the rows together, and stay in the second-level cache.
const PICKS_TOGETHER: usize = 512;
/// Rows that one thread takes at a time.
pub(super) const ROWS_PER_TASK: usize = 1536;

/// The rows as points, moved and scaled so that they keep their digits.
pub(super) struct Space<'a> {
    pub distances: &'a Distances<'a>,
    pub cloud: Cloud,
    scale: f64,
    /// The error of a distance between points beyond that of their rounding: a share, and a length.
    margins: (f64, f64),
}

impl<'a> Space<'a> {
    /// One that is accurate at the distance from a row to the nearest of `count` picks.
    pub fn new(distances: &'a Distances<'a>, count: usize) -> Self {
        let (points, rows, dimensions) = (&*distances.from, distances.targets(), distances.from.dimensions());
        let mut surveyed = vec![vec![0.0; dimensions]; SURVEYED];
        surveyed
            .iter_mut()
            .enumerate()
            .for_each(|(place, point)| points.point(place * rows / SURVEYED, point));
        let median = |mut numbers: Vec<f64>| *numbers.select_nth_unstable_by(SURVEYED / 2, f64::total_cmp).1;
        let origin = Vec::from_iter(
            (0..dimensions).map(|axis| median(surveyed.iter().map(|point| point[axis]).collect())),
        );
        let length = |point: &Vec<f64>| sum_pairs(point, &origin, |x, origin| (x - origin).powi(2)).sqrt();
        let spread = surveyed.iter().map(length).fold(0.0, f64::max);
        let scale = if spread > 1e-100 { spread.recip() } else { 1.0 };
        let cloud = |count: usize, precision| {
            Cloud::new((count, dimensions), precision, || {
                let (mut point, origin) = (origin.clone(), &origin);
                move |place: usize, out: &mut [f32]| {
                    vectorised!({
                        points.point(place * rows / count, &mut point);
                        for ((out, x), origin) in out.iter_mut().zip(&point).zip(origin) {
                            // A far outlier must not overflow a sum of squares. Clamping lengthens no distance.
                            *out = (((x - origin) * scale) as f32).clamp(-1e12, 1e12);
                        }
                    })
                }
            })
        };
        let of_unit_vectors = if matches!(distances.metric(), Metric::Cosine | Metric::Haversine) {
            1e-12 * scale
        } else {
            0.0
        };
        let margins = ((dimensions + 16) as f64 * f64::from(f32::EPSILON), of_unit_vectors + 1e-15);
        let trial = Self { distances, cloud: cloud(SURVEYED, Precision::SmallBytes), scale, margins };
        let error = median((0..SURVEYED as u32).map(|point| trial.cloud.error(point).into()).collect());
        let share = error / f64::from(trial.chord(typical_distance(distances, count)));
        let has_bytes = (16..MAX_BYTES).contains(&dimensions)
            && share <= MAX_ERROR.0.min(MAX_ERROR.1 * (dimensions as f64 / 8.0).sqrt());
        Self { cloud: cloud(rows, if has_bytes { Precision::bytes() } else { Precision::Floats }), ..trial }
    }

    /// At least the length between the unrounded points of two rows that are this far apart.
    #[inline]
    pub fn chord(&self, distance: f64) -> f32 {
        let chord = match self.distances.metric() {
            Metric::Euclidean => distance,
            Metric::Haversine => distance / EARTH_RADIUS,
            Metric::Cosine => (2.0 * distance).sqrt(),
            Metric::Sqeuclidean | Metric::Precomputed => distance.sqrt(),
        };
        (chord * self.scale * (1.0 + self.margins.0) + self.margins.1) as f32
    }

    /// A squared distance between points, as about a distance in [`unit`](Self::unit)s. On the globe it is the chord.
    #[inline]
    pub fn entry(&self, squared: f32) -> f32 {
        if matches!(self.distances.metric(), Metric::Euclidean | Metric::Haversine) {
            squared.sqrt()
        } else {
            squared
        }
    }

    /// The distance that an entry of 1 stands for.
    pub fn unit(&self) -> f64 {
        match self.distances.metric() {
            Metric::Euclidean => self.scale.recip(),
            Metric::Haversine => EARTH_RADIUS / self.scale,
            Metric::Cosine => 0.5 / self.scale.powi(2),
            Metric::Sqeuclidean | Metric::Precomputed => self.scale.powi(-2),
        }
    }

    /// The exact distance from each of these `rows` to its nearest pick and, without bytes, about the squared distance between
    /// points to its second nearest. An exact distance is computed only where the rounded one could be the row's least so far.
    pub fn assign(&self, picks: &[usize], rows: &[u32], control: &Control) -> (Assignment, Vec<f32>) {
        let (cloud, exact) = (&self.cloud, self.distances.with_candidates(picks));
        let block = |picks: &[usize]| {
            let points = Vec::from_iter(picks.iter().map(|&pick| pick as u32));
            (cloud.columns(&points), panels(points.iter().map(|&pick| cloud.error(pick)), 0.0))
        };
        let blocks = Vec::from_iter(picks.chunks(PICKS_TOGETHER).map(block));
        let assign = |some: &[u32]| {
            control.report(Progress::stage("valuing").steps(some[0] as usize, cloud.len()));
            let (mut part, mut best) = (Assignment::empty(picks.len()), vec![(f64::INFINITY, 0); some.len()]);
            let mut two_least = vec![(u64::MAX, u64::MAX); if cloud.has_bytes() { 0 } else { some.len() }];
            for (first, (columns, errors)) in (0..).step_by(PICKS_TOGETHER).zip(&blocks) {
                cloud.scan(some, columns, |place, line| {
                    let (row, best) = (some[place], &mut best[place]);
                    let reach = |best: f64| self.chord(best) + cloud.error(row);
                    for_each_within(line, (reach(best.0), errors), could_be_within, |column, _| {
                        part.offer(best, first + column, exact.plain(first + column, row as usize), 1.0);
                        reach(best.0)
                    });
                    if let Some(two) = two_least.get_mut(place) {
                        *two = minima::<16>(line)
                            .into_iter()
                            .fold(*two, |(a, b), key| (a.min(key), b.min(a.max(key))));
                    }
                });
            }
            best.into_iter().for_each(|best| part.close(best, 1.0));
            (part, Vec::from_iter(two_least.into_iter().map(|two| f32::from_bits((two.1 >> 32) as u32))))
        };
        let (mut all, mut seconds) = (Assignment::empty(picks.len()), Vec::new());
        // In rounds, since each part has sums for every pick.
        for round in rows.chunks(64 * ROWS_PER_TASK) {
            for (part, more) in round.par_chunks(ROWS_PER_TASK).map(assign).collect::<Vec<_>>() {
                all = all.join(part);
                seconds.extend(more);
            }
        }
        (all, seconds)
    }
}

/// The greatest squared distance between rounded points at which the true ones could be within a chord. The chord and
/// the two errors are split in any way between `ours` and `theirs`.
#[inline(always)]
pub(super) fn could_be_within(ours: f32, theirs: f32) -> f32 {
    (ours + theirs) * (ours + theirs)
}
