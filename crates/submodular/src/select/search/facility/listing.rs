//! Keeping the near pairs within the memory that is allowed.

use std::sync::Arc;

use lp_core::random::stream;
use rand::RngExt;

use super::{Rounds, greedy};
use crate::Result;
use crate::error::ensure;
use crate::function::builtin::NearPairs;
use crate::numeric::union;
use crate::select::Method;
use crate::select::search::tiles::Tiles;
use crate::select::search::{FIXED_BYTES, Task};

/// The pairs when no limit is given, which take about 1.2 GB. Pairs that do not fit cost further passes.
const DEFAULT_PAIRS: usize = 125_000_000;
/// A pair takes 8 bytes in its list. The rest is for those that wait to be sorted, and for the multipliers' core.
const BYTES_PER_PAIR: usize = 13;
/// The state of the swaps and of the multipliers, for each target and each candidate.
const BYTES_PER_TARGET: usize = 300;
const BYTES_PER_CANDIDATE: usize = 150;
/// The least room that is worth working in, in pairs for each target.
const MIN_PAIRS_PER_TARGET: usize = 20;
/// An estimate of the pairs may be too low, so only this share of the room is planned for.
const PLANNED_SHARE: f64 = 0.85;
/// If a screen takes more than this share of the time to make, no pass would finish and use it.
const SCREEN_TIME: f64 = 0.2;

/// The tiles with what speeds them up for this task, and how many pairs there is then room for.
pub(super) fn prepare<'d>(mut tiles: Tiles<'d>, task: Task) -> Result<(Tiles<'d>, usize)> {
    let (least, footprint) = (MIN_PAIRS_PER_TARGET * tiles.distances.targets(), tiles.footprint());
    let most = max_pairs(&tiles, task)?;
    let spare = (most - least) * BYTES_PER_PAIR;
    if task.options.method == Method::Greedy && greedy::gains_from_storing(tiles.distances) {
        tiles.store(spare / 2, task.control);
    }
    if !tiles.is_stored() {
        let room = if task.options.memory.is_some() { spare / 4 } else { usize::MAX };
        tiles.add_screen(room, &task.control.portion(SCREEN_TIME));
    }
    let is_counted = tiles.is_stored() || task.options.memory.is_some();
    let taken = if is_counted { tiles.footprint() - footprint } else { 0 };
    Ok((tiles, most - taken / BYTES_PER_PAIR))
}

/// How many pairs there is room for.
fn max_pairs(tiles: &Tiles, task: Task) -> Result<usize> {
    let (candidates, targets) = (tiles.distances.candidates(), tiles.distances.targets());
    let least = MIN_PAIRS_PER_TARGET * targets;
    let Some(memory) = task.options.memory else { return Ok(least.max(DEFAULT_PAIRS)) };
    let taken =
        FIXED_BYTES + tiles.footprint() + BYTES_PER_TARGET * targets + BYTES_PER_CANDIDATE * candidates;
    let needed = taken + BYTES_PER_PAIR * least;
    ensure!(
        memory >= needed,
        Invalid,
        "facility location needs at least {}M of memory for this input; allow that, or pick from a stream",
        needed.div_ceil(1 << 20)
    );
    Ok((memory - taken) / BYTES_PER_PAIR)
}

/// Lists the picks and as many of the candidates in `order` as there is room for. `None` if `task` is stopped.
pub(super) fn list(
    tiles: &Tiles,
    order: &[usize],
    picks: &[usize],
    radii: &[f32],
    max_pairs: usize,
    task: Task,
) -> Option<NearPairs<f32>> {
    let (mut count, room) = (order.len(), PLANNED_SHARE * max_pairs as f64);
    loop {
        while count.saturating_mul(radii.len()) > max_pairs && !task.control.should_stop() {
            let expected = tiles.estimate_pairs(&order[..count], radii);
            if expected <= room {
                break;
            }
            // Half of the candidates take as many tiles as all do, since only those can be mirrored.
            count = ((count as f64 * 0.95 * room / expected) as usize).min(order.len() / 2);
        }
        let listed = union(&[&order[..count], picks]);
        // The picks alone list each target only a few times.
        match tiles.lists(&listed, radii, if count == 0 { usize::MAX } else { max_pairs }, task.control) {
            Some(lists) => return Some(tiles.near_pairs(listed, lists, radii.to_vec())),
            None if task.control.should_stop() => return None,
            None => count /= 2,
        }
    }
}

impl Rounds<'_> {
    pub(super) fn list(&self, round: usize) -> Option<Arc<NearPairs<f32>>> {
        list(self.tiles, &self.priority(round), &self.best.picks, &self.radii, self.max_pairs, self.task)
            .map(Arc::new)
    }

    /// The candidates in a random order, in which one of rank r by score is among the first c with a chance of
    /// about c/r. The best alone would crowd into a few places, and leave the multipliers free elsewhere.
    fn priority(&self, round: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.tiles.distances.candidates()).collect();
        if let Some((_, scores)) = &self.prices {
            order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        }
        let mut rng = stream(self.task.options.seed, "listing", round as u64);
        let mut key =
            |rank: usize| rng.random::<f64>() * if self.prices.is_some() { (rank + 1) as f64 } else { 1.0 };
        let mut keyed: Vec<(f64, usize)> =
            order.iter().enumerate().map(|(rank, &item)| (key(rank), item)).collect();
        keyed.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        keyed.into_iter().map(|(_, item)| item).collect()
    }
}
