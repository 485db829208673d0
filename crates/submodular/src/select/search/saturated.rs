//! Saturated coverage without all n² similarities: it picks among as many rows as there are memory and time for.

use std::time::Instant;

use super::{Found, Proof, Task, features};
use crate::Result;
use crate::function::Similarity;
use crate::function::bound::{Linear, ORACLE_ERROR};
use crate::function::builtin::{Curve, Features};
use crate::numeric::{lesser, sum_pairs};
use crate::select::Certificate;

/// The bytes for the candidates' similarities when no limit is given.
const DEFAULT_BYTES: usize = 1 << 30;
/// The multipliers' core holds up to about so many rows for each pick and so many more, at 12 bytes an entry.
const CORE_ROWS: (usize, usize) = (8, 200);
/// Solving on a row takes about this many times as long as computing it.
const SOLVING_FACTOR: f64 = 16.0;

pub(super) fn solve(similarity: &Similarity, share: f64, task: Task) -> Result<Found> {
    let (clock, items, count) = (Instant::now(), similarity.items(), task.constraints.most_picks());
    let blocks = similarity.blocks();
    let caps: Vec<f64> = blocks.degrees().iter().map(|degree| share * degree).collect();
    // The degrees take only the pairs on one side of the diagonal.
    let pass = 2 * clock.elapsed();
    let data = similarity.distances.footprint()
        + blocks.footprint()
        + 12 * items * (CORE_ROWS.0 * count + CORE_ROWS.1).min(items);
    let room = task.room_for(8 * items, data, "saturated coverage")?.unwrap_or(DEFAULT_BYTES / (8 * items));
    let in_time =
        task.control.remaining().map_or(f64::INFINITY, |left| left.div_duration_f64(pass) / SOLVING_FACTOR);
    let (pool, constraints) = task.pool(room.min((in_time * items as f64) as usize).max(2 * count))?;
    let features = Features {
        matrix: lp_core::Matrix::from(blocks.rows(&pool)).into(),
        curve: Curve::Capped,
        caps: caps.into(),
    };
    let is_whole = pool.len() == items;
    let can_price = !is_whole && !task.control.reserving(3 * pass).should_stop();
    let control = task.control.reserving(if can_price { 3 * pass / 2 } else { pass / 20 });
    let mut found =
        features::solve(&features, Task { constraints: &constraints, control: &control, ..task })?;
    found.picks.iter_mut().for_each(|pick| *pick = pool[*pick]);
    if let Certificate::Multipliers { multipliers } = found.proof.certificate.clone()
        && !is_whole
    {
        let all_caps = Linear::of_sums(features.caps.iter().sum(), vec![0.0; items], items);
        let (constant, mut proof) =
            (found.proof.linear.constant, Proof::of_multipliers(vec![0.0; items], all_caps));
        if can_price && multipliers.iter().any(|&multiplier| multiplier > 0.0) {
            let slopes: Vec<[f64; 2]> = multipliers
                .iter()
                .zip(&*features.caps)
                .map(|(multiplier, &cap)| [multiplier / cap, cap])
                .collect();
            let scores = blocks.sums(|first, line| {
                sum_pairs(&slopes[first..][..line.len()], line, |[slope, cap], entry| {
                    slope * lesser(entry, cap)
                })
            });
            proof = proof.tighter(
                Proof::of_multipliers(multipliers, Linear::of_sums(constant, scores, items)),
                task.constraints,
            );
        }
        found.proof = proof;
    }
    // The similarities and the caps are rounded too.
    found.proof.linear.error += 2.0 * ORACLE_ERROR;
    Ok(found)
}
