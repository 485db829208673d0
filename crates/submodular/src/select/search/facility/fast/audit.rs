//! The likely bound from the pairs that meet in cells.
//!
//! Under any multipliers λ, the Lagrangian bound on those pairs would be a true bound if they were all the near pairs and
//! had their exact distances. A target i can cost less than it allows for by at most its shortfall: the most, over all
//! candidates, by which the exact distance is under both λᵢ and the listed one. That is a sum over single targets, whatever the
//! picks. So once λ is fixed, an audit of a few targets against all rows bounds it.
//!
//! With many rows for each pick, the targets themselves are a sample, as in [`likely`](super::super::likely).

use lp_core::random::{Stream, stream};
use lp_core::{Control, Progress};
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;

use super::cells::{Cells, MAX_PROBES, Targets};
use super::lanes::{for_each_within, panels};
use super::picks::Picked;
use super::space::{ROWS_PER_TASK, Space, could_be_within};
use crate::function::builtin::NearPairs;
use crate::select::search::facility::likely::{CONFIDENCE, Dual, MAX_PAIRS, cap_for, carried_over};

/// The targets that meet all rows.
const AUDITED: usize = 768;
/// The share of its capital that the test of the audit's mean stakes on each target.
const STAKE: f64 = 0.85;
/// The chance that the audit misleads, and also that the sample of targets does.
pub(super) const RISK: f64 = (1.0 - CONFIDENCE) / 2.0;
/// With up to so many rows for each pick all are targets: in bytes, and in floats, whose multipliers reach more pairs.
const ALL_ROWS: (usize, usize) = (160, 48);
/// Otherwise so many for each pick are.
const SAMPLED: usize = 40;

/// What no picks cost less than, with a chance of [`CONFIDENCE`]; `None` if stopped. `listed` has the pairs of all rows that each
/// visit so many cells, if there are any yet.
pub(super) fn likely_bound(
    (space, cells): (&Space, &Cells),
    Picked { picks, assignment, seconds }: &Picked,
    listed: Option<(&NearPairs<f32>, usize)>,
    (seed, control): (u64, &Control),
) -> Option<f64> {
    let (all, count) = (Vec::from_iter(0..space.cloud.len() as u32), picks.len());
    let (mut rng, unit) = (stream(seed, "likely bound", 0), space.unit());
    let is_sampled = all.len() > count * if space.cloud.has_bytes() { ALL_ROWS.0 } else { ALL_ROWS.1 };
    let (mut rows, mut cap) = (all.clone(), f64::INFINITY);
    if is_sampled {
        rows = rand::seq::index::sample(&mut rng, all.len(), SAMPLED * count)
            .iter()
            .map(|row| row as u32)
            .collect();
        rows.sort_unstable();
        cap = cap_for(&assignment.nearest, |_| 1.0);
    }
    // Good multipliers reach to the nearest pick or, in few dimensions, to the second. Where picks are many, their own count too.
    let (probes, floor) =
        listed.map_or((MAX_PROBES, 0.0), |listed| (listed.1, assignment.cost / all.len() as f64));
    let limit = |&row: &u32| {
        let first = space.chord(assignment.nearest[row as usize].0.max(floor)).powi(2);
        seconds
            .get(row as usize)
            .map_or(first, |second| second.max(first))
            .min(space.chord(cap).powi(2))
            .min(f32::MAX)
    };
    let limits = Vec::from_iter(rows.iter().map(limit));
    let radius = |(target, &limit): (usize, &f32)| {
        f64::from(space.entry(limit).min(listed.map_or(f32::MAX, |listed| listed.0.radii[target])))
            .min(cap / unit)
    };
    let cost = rows.iter().map(|&row| assignment.nearest[row as usize].0.min(cap) / unit).sum();
    let mut dual = Dual::new(limits.iter().enumerate().map(radius).collect(), count, cost);
    if space.cloud.has_bytes() {
        // In many dimensions the audit takes back most of what a higher multiplier gains, so they are tuned briefly, and as
        // if for more picks, which keeps them low.
        dual.tuning = (if listed.is_some() { count } else { 3 * count }, 24);
    }
    // In a sample, a row does not stand for itself.
    let is_left_out = |candidate: u32, target: usize| is_sampled && rows[target] == candidate;
    if let Some((pairs, _)) = listed {
        dual.offer((0..all.len()).map(|row| pairs.of(row).iter()), control);
    } else {
        // Each chunk is spread over all rows, since the multipliers may be fixed after the first.
        let chunks = if is_sampled { (SAMPLED * all.len()).div_ceil(2 * MAX_PAIRS) } else { 1 };
        for first in 0..chunks {
            control.report(Progress::stage("likely bound").steps(first, chunks));
            let candidates = Vec::from_iter(all[first..].iter().copied().step_by(chunks));
            let lists = cells.pairs(
                space,
                &candidates,
                Targets { rows: &rows, limits: &limits, probes },
                true,
                control,
            )?;
            let list = |(place, &row): (usize, &u32)| {
                lists.get(place).iter().filter(move |pair| !is_left_out(row, pair.0))
            };
            dual.offer(candidates.iter().enumerate().map(list), control);
        }
    }
    let on_pairs = dual.bound(control);
    let is_listed = |candidate: u32, target: usize| cells.meet(candidate, rows[target], probes);
    let shortfall = shortfall(space, (&rows, &dual.multipliers), is_listed, is_left_out, &mut rng, control)?;
    let on_targets = (on_pairs - shortfall).max(0.0) * unit;
    Some(if is_sampled {
        cap * carried_over(on_targets / cap, rows.len(), all.len(), count, RISK)
    } else {
        on_targets
    })
}

/// At least the sum of the targets' shortfalls, in units, but for a chance of [`RISK`].
pub(super) fn shortfall(
    space: &Space,
    (rows, multipliers): (&[u32], &[f64]),
    is_listed: impl Fn(u32, usize) -> bool + Sync,
    is_left_out: impl Fn(u32, usize) -> bool + Sync,
    rng: &mut Stream,
    control: &Control,
) -> Option<f64> {
    let Ok(chances) = WeightedIndex::new(multipliers) else { return Some(0.0) };
    let (targets, unit) = (Vec::from_iter(chances.sample_iter(rng).take(AUDITED)), space.unit());
    let points = Vec::from_iter(targets.iter().map(|&target| rows[target]));
    let reach = |&target: &usize| space.chord(multipliers[target] * unit) + space.cloud.error(rows[target]);
    let (columns, reaches) = (space.cloud.columns(&points), panels(targets.iter().map(reach), 0.0));
    let worst = |candidates: &[u32]| {
        let mut worst = vec![0.0_f64; AUDITED];
        space.cloud.scan(candidates, &columns, |place, line| {
            let (candidate, error) = (candidates[place], space.cloud.error(candidates[place]));
            for_each_within(line, (error, &reaches), could_be_within, |column, squared| {
                let target = targets[column];
                let listed = if is_listed(candidate, target) { space.entry(squared) } else { f32::INFINITY };
                let allowed = multipliers[target].min(listed.into());
                let matters = space.chord((allowed - worst[column]).max(0.0) * unit)
                    + space.cloud.error(points[column]);
                if squared <= could_be_within(matters, error) && !is_left_out(candidate, target) {
                    let exact = space.distances.at_least(candidate as usize, points[column] as usize);
                    worst[column] = worst[column].max(allowed - exact / unit);
                }
                error
            });
        });
        (!control.should_stop()).then_some(worst)
    };
    let worse = |a: Vec<f64>, b: Vec<f64>| Some(a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect());
    let all = Vec::from_iter(0..space.cloud.len() as u32);
    let worst = all.par_chunks(16 * ROWS_PER_TASK).map(worst).try_reduce(|| vec![0.0; AUDITED], worse)?;
    let kept = Vec::from_iter(
        worst.iter().zip(&targets).map(|(worst, &target)| (1.0 - worst / multipliers[target]).max(0.0)),
    );
    Some((1.0 - least_mean(&kept)) * multipliers.iter().sum::<f64>())
}

/// The least mean that these independent draws, none of which is negative, leave likely. At the true mean μ, the product of
/// the 1 − b + b·x/μ has a mean of 1 for a stake b, so by Markov's inequality it seldom reaches 1/[`RISK`] (Waudby-Smith and Ramdas 2024).
pub(super) fn least_mean(draws: &[f64]) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..40 {
        let mean = f64::midpoint(low, high);
        let growth: f64 = draws.iter().map(|draw| (STAKE * (draw / mean - 1.0)).ln_1p()).sum();
        *(if growth >= -RISK.ln() { &mut low } else { &mut high }) = mean;
    }
    low
}
