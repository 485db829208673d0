//! Each objective, written out from its definition.

use std::ops::RangeInclusive;

use lp_core::linalg::{View, set_product};
use lp_core::rounding::gamma;
use rayon::prelude::*;

use super::distances::{BLOCK, Geometry, Kernel, for_each_entry, sum_over};
use crate::error::{Result, ensure};
use crate::select::problem::{Curve, Distances, Features, Metric, Objective};
use crate::select::solution::Trace;

/// Columns of a Cholesky factor that are found together.
const PANEL: usize = 48;
/// A value of log-det is refused if rounding could move it by more than this share.
const MAX_ERROR: f64 = 1e-6;

/// What some picks are worth. All but the trace is for facility location.
#[derive(Default)]
pub(super) struct Values {
    pub trace: Trace,
    pub represents: Vec<RangeInclusive<usize>>,
    /// Each target's distance to its nearest pick, times its weight.
    pub nearest: Vec<f64>,
}

/// The value of each prefix of `picks`, which are distinct items.
pub(crate) fn trace(objective: &Objective, picks: &[usize]) -> Result<Trace> {
    Ok(values(objective, picks)?.trace)
}

pub(super) fn values(objective: &Objective, picks: &[usize]) -> Result<Values> {
    let mut values = match objective {
        Objective::FacilityLocation(distances) => return Ok(facility_location(distances, picks)),
        Objective::Features(features) => feature_gains(features, picks),
        Objective::SaturatedCoverage { similarity, share } => {
            let kernel = Kernel::new(similarity);
            let (caps, mut totals) = (saturation(&kernel, *share), vec![0.0; similarity.items()]);
            let gain = |&pick: &usize| {
                let mut gain = 0.0;
                for (item, (total, &cap)) in totals.iter_mut().zip(&caps).enumerate() {
                    let added = kernel.get(pick, item).min(cap - *total).max(0.0);
                    (gain, *total) = (gain + added, *total + added);
                }
                gain
            };
            picks.iter().map(gain).collect()
        }
        Objective::GraphCut { similarity, redundancy } => {
            let kernel = Kernel::new(similarity);
            let gain = |(place, (&pick, degree)): (usize, (&usize, f64))| {
                let to_earlier: f64 = picks[..place].iter().map(|&earlier| kernel.get(pick, earlier)).sum();
                degree - redundancy * (2.0 * to_earlier + kernel.get(pick, pick))
            };
            picks
                .par_iter()
                .zip(sums(&kernel, picks, |_, similarity| similarity))
                .enumerate()
                .map(gain)
                .collect()
        }
        Objective::LogDet(similarity) => {
            let kernel = Kernel::new(similarity);
            let gains = log_det_gains(picks.len(), picks.len(), |a, b| kernel.get(picks[a], picks[b]));
            let has_value = gains.iter().all(|gain| gain.is_finite());
            ensure!(
                has_value,
                Invalid,
                "log-det needs similarities that are positive semidefinite, and these are not"
            );
            ensure!(
                similarity.is_kernel()
                    || log_det_error(&kernel, picks) <= MAX_ERROR * gains.iter().sum::<f64>().abs() + 1e-20,
                Invalid,
                "the picks' similarities are so large and so nearly singular that log-det loses its digits; scale them down"
            );
            gains
        }
    };
    (1..values.len()).for_each(|place| values[place] += values[place - 1]);
    Ok(Values { trace: Trace { values, represents: Vec::new() }, ..Values::default() })
}

fn facility_location(distances: &Distances, picks: &[usize]) -> Values {
    let (geometry, targets) = (Geometry::new(distances), distances.targets());
    // For each target, the picks that were its nearest so far, or within rounding of that, with their distances.
    let contenders = |first: usize| {
        let block = first..targets.min(first + BLOCK);
        let mut nearest: Vec<f64> = block.clone().map(|target| geometry.distance(picks[0], target)).collect();
        let mut lists: Vec<Vec<(usize, f64)>> = nearest.iter().map(|&distance| vec![(0, distance)]).collect();
        geometry.for_each_pair(picks, block, |place, target, rough| {
            let nearest = &mut nearest[target - first];
            if place > 0 && rough - 3.0 * geometry.error(rough) <= *nearest {
                let distance = geometry.distance(picks[place], target);
                lists[target - first].push((place, distance));
                *nearest = nearest.min(distance);
            }
        });
        lists
    };
    let is_exact = distances.metric() == Metric::Precomputed || distances.is_whole();
    let (mut savings, mut nearest) = (vec![0.0; picks.len()], Vec::new());
    let [mut represents, mut surely, mut possibly] = [(); 3].map(|()| vec![0; picks.len()]);
    for firsts in Vec::from_iter((0..targets).step_by(BLOCK)).chunks(64) {
        for list in firsts.par_iter().flat_map_iter(|&first| contenders(first)).collect::<Vec<_>>() {
            let (weight, mut best) = (distances.weight(nearest.len()), list[0]);
            for &(place, distance) in &list {
                if distance < best.1 {
                    savings[place] += weight * (best.1 - distance);
                    best = (place, distance);
                }
            }
            let is_tied = |other: &&(usize, f64)| {
                **other == best || (!is_exact && other.1 - best.1 <= geometry.error(best.1))
            };
            list.iter().filter(is_tied).for_each(|tied| possibly[tied.0] += 1);
            surely[best.0] += usize::from(list.iter().filter(is_tied).count() == 1);
            represents[best.0] += 1;
            nearest.push(weight * best.1);
        }
    }
    // Summed from the last pick back, so that no large cost is subtracted from another.
    let mut values = vec![nearest.iter().sum(); picks.len()];
    (1..values.len()).rev().for_each(|place| values[place - 1] = values[place] + savings[place]);
    let mut penalties = 0.0;
    for (value, &pick) in values.iter_mut().zip(picks) {
        penalties += distances.penalty(pick);
        *value += penalties;
    }
    let ranges = surely.into_iter().zip(possibly).map(|(least, most)| least..=most).collect();
    Values { trace: Trace { values, represents }, represents: ranges, nearest }
}

fn feature_gains(Features { matrix, curve, caps }: &Features, picks: &[usize]) -> Vec<f64> {
    let worth = |column: usize, total: f64| {
        if *curve == Curve::Root { total.sqrt() } else { total.min(caps[column]) }
    };
    let mut totals = vec![0.0; caps.len()];
    let gain = |&pick: &usize| {
        let mut gain = 0.0;
        for_each_entry(matrix, pick, |column, entry| {
            let total = totals[column] + if *curve == Curve::Covered { caps[column] } else { entry };
            gain += worth(column, total) - worth(column, totals[column]);
            totals[column] = total;
        });
        gain
    };
    picks.iter().map(gain).collect()
}

/// The similarity to the picks that saturates each item.
pub(super) fn saturation(kernel: &Kernel, share: f64) -> Vec<f64> {
    sums(kernel, &Vec::from_iter(0..kernel.items()), |_, similarity| similarity)
        .iter()
        .map(|total| share * total)
        .collect()
}

/// For each of `items`, Σ `term(other, similarity)` over all others. The term is 0 where the similarity is.
pub(super) fn sums(kernel: &Kernel, items: &[usize], term: impl Fn(usize, f64) -> f64 + Sync) -> Vec<f64> {
    let of_block = |items: &[usize]| {
        let mut sums = vec![0.0; items.len()];
        kernel.for_each_pair(items, |place, other, similarity| sums[place] += term(other, similarity));
        sums
    };
    items.par_chunks(BLOCK).flat_map_iter(of_block).collect()
}

/// How far rounding can move log det A, for A = I + K on the `picks`. Cholesky's factor is exact for entries within
/// γ·√(AᵢᵢAⱼⱼ), which to first order moves it by at most γ·(Σ √(Aᵢᵢ·A⁻¹ᵢᵢ))². The gains leave out the 1, and so does this.
fn log_det_error(kernel: &Kernel, picks: &[usize]) -> f64 {
    /// A further item whose only similarity is the root of this share of Aᵢᵢ gains about minus that times A⁻¹ᵢᵢ.
    const SHARE: f64 = 1e-20;
    let (count, diagonal) = (picks.len(), |place: usize| 1.0 + kernel.get(picks[place], picks[place]));
    let entry = |a: usize, b: usize| match a.checked_sub(count) {
        None => kernel.get(picks[a], picks[b]),
        Some(place) if place == b => (SHARE * diagonal(place)).sqrt(),
        Some(_) => 0.0,
    };
    let root = |(place, gain): (usize, &f64)| (-gain / SHARE - diagonal(place).recip()).abs().sqrt();
    gamma(count + 2)
        * log_det_gains(2 * count, count, entry)[count..].iter().enumerate().map(root).sum::<f64>().powi(2)
}

/// What each of `count` items adds to log det(I + K) on those before it among the first `base`, by a Cholesky
/// factorisation. `entry(a, b)` gives K for a ≥ b.
pub(super) fn log_det_gains(
    count: usize,
    base: usize,
    entry: impl Fn(usize, usize) -> f64 + Sync,
) -> Vec<f64> {
    let (width, dot) = (base.max(1), |a: &[f64], b: &[f64]| sum_over(a, b, |a, b| a * b));
    let mut factor = vec![0.0; count * width];
    // Completes the columns of a panel in some rows, the first of which is `first_row`. `above` has the panel's own.
    let eliminate = |rows: &mut [f64], first_row: usize, first: usize, above: &[f64]| {
        let (height, columns) = (rows.len() / width, PANEL.min(base - first));
        let earlier = |rows| View::from_row_major_slice(rows, rows.len() / width, width).subcols(0, first);
        let mut known = vec![0.0; height * columns];
        set_product(
            &mut known,
            earlier(rows),
            earlier(if above.is_empty() { rows } else { above }).transpose(),
        );
        for place in 0..height {
            let (before, row) = rows.split_at_mut(place * width);
            let (row, panel) = (&mut row[..width], if above.is_empty() { &*before } else { above });
            for (theirs, column) in panel.chunks(width).zip(first..) {
                let rest = entry(first_row + place, column) - known[place * columns + column - first];
                row[column] = (rest - dot(&row[first..column], &theirs[first..column])) / theirs[column];
            }
            if above.is_empty() {
                let own = first + place;
                row[own] = (1.0 + entry(own, own) - dot(&row[..own], &row[..own])).sqrt();
            }
        }
    };
    for first in (0..base).step_by(PANEL) {
        let (panel, below) = factor[first * width..].split_at_mut(PANEL.min(base - first) * width);
        eliminate(panel, first, first, &[]);
        let first_rows = (first + panel.len() / width..count).into_par_iter().step_by(BLOCK);
        below
            .par_chunks_mut(BLOCK * width)
            .zip(first_rows)
            .for_each(|(rows, first_row)| eliminate(rows, first_row, first, panel));
    }
    let gain = |(item, row): (usize, &[f64])| {
        let left = &row[..item.min(base)];
        (entry(item, item) - dot(left, left)).ln_1p()
    };
    factor.par_chunks(width).enumerate().map(gain).collect()
}
