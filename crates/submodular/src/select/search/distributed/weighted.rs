//! Facility location on weighted rows: swaps from the first child's picks, on the pairs that are near enough to
//! matter.

use std::sync::Arc;

use lp_core::lists::WeightedLists;
use lp_core::random::stream;
use lp_core::top_k::highest;

use super::Task;
use crate::Result;
use crate::function::builtin::{FacilityLocation, NearPairs};
use crate::function::swap::Search;
use crate::function::{Constraints, Distances};
use crate::numeric::union;
use crate::select::search::central;
use crate::select::search::facility::Assessed;
use crate::select::search::tiles::Tiles;

/// In few dimensions the best picks for all rows lie between those for a part. So a round also tries this many rows
/// from anywhere, and as many that are central to its picks' clusters; or, if that is more, this many for each pick.
const FURTHER_CANDIDATES: (usize, usize) = (128, 10);
/// A row's pairs reach to this many of its nearest picks. More let the swaps see more moves, and take more memory.
const RANKS: usize = 3;
/// Each round finds candidates and pairs anew, around the picks of the last.
const MAX_ROUNDS: usize = 6;
/// A round that lowers the cost by less than this share is the last.
const MIN_PROGRESS: f64 = 1e-3;
/// Sweeps over all candidates, before and after annealing.
const FULL_SWEEPS: usize = 3;
/// Annealing tries so many candidates for each pick, in so many sweeps, from this share of a pick's average loss.
const ANNEALING: (usize, usize, f64) = (8, 12, 0.05);

/// The picks as places among the rows, with the more useful first.
pub(super) fn picks(rows: &Distances, is_pick: &[bool], weights: &[f64], task: &Task) -> Result<Vec<usize>> {
    let all: Vec<usize> = (0..weights.len()).collect();
    let inherited: Vec<usize> = all.iter().copied().filter(|&row| is_pick[row]).collect();
    let count = task.tree.count.min(inherited.len());
    let further = FURTHER_CANDIDATES.0.max(FURTHER_CANDIDATES.1 * count);
    let (mut picks, mut close) = (inherited[..count].to_vec(), Vec::new());
    for round in 0..MAX_ROUNDS {
        let scattered: Vec<usize> = (round..all.len()).step_by(all.len().div_ceil(further)).collect();
        let candidates = union(&[&picks, &inherited, &close, &scattered]);
        let distances = rows.restricted(&candidates, &all);
        let tiles = Tiles::new(&distances, count);
        let places = picks.iter().map(|&pick| candidates.partition_point(|&row| row < pick));
        let start = Assessed::<RANKS>::weighted(&tiles, places.collect(), weights);
        let Some(pairs) = near_pairs(&tiles, weights, &start, task) else { break };
        let constraints = Constraints::count(candidates.len(), count)?;
        let swapped =
            swap(&mut FacilityLocation::on(Arc::new(pairs)), &constraints, &start.picks, round, task);
        let (found, before) = (Assessed::weighted(&tiles, swapped, weights), start.cost);
        let best = if found.cost < before { found } else { start };
        picks = best.by_weight(weights).into_iter().map(|place| candidates[place]).collect();
        if round > 0 && best.cost >= (1.0 - MIN_PROGRESS) * before {
            break;
        }
        let centres = central::centres(rows, weights, &picks, 1)?;
        close = central::nearest(&rows.from.matrix, &centres, rows.metric(), further / count)?;
    }
    Ok(picks)
}

impl Assessed<RANKS> {
    /// The picks that stand for the most rows first.
    fn by_weight(&self, weights: &[f64]) -> Vec<usize> {
        let mut picks: Vec<(usize, f64)> = self.picks.iter().map(|&pick| (pick, 0.0)).collect();
        self.nearest.iter().zip(weights).for_each(|(nearest, weight)| picks[nearest.owner].1 += weight);
        picks.sort_by(|a, b| b.1.total_cmp(&a.1));
        picks.into_iter().map(|pick| pick.0).collect()
    }
}

/// The pairs within each row's radius, with distance and radius times its weight; `None` if the run is stopped.
fn near_pairs(
    tiles: &Tiles,
    weights: &[f64],
    around: &Assessed<RANKS>,
    task: &Task,
) -> Option<NearPairs<f64>> {
    let last = around.picks.len().min(RANKS) - 1;
    let mut radii: Vec<f32> = around.nearest.iter().map(|nearest| nearest.entries[last]).collect();
    if around.picks.len() < RANKS {
        // No two rows are further apart than this, under a metric or its square.
        let widest = 4.0 * radii.iter().fold(0.0, |most, radius| radius.max(most));
        radii.fill(widest);
    }
    let candidates: Vec<usize> = (0..tiles.distances.candidates()).collect();
    let (near, mut lists) =
        (tiles.lists(&candidates, &radii, usize::MAX, task.control)?, WeightedLists::default());
    for &candidate in &candidates {
        let list = near.get(candidate);
        let weighed: Vec<f64> = list.iter().map(|(row, entry)| weights[row] * f64::from(entry)).collect();
        lists.push(list.numbers, &weighed);
        lists.end_list();
    }
    let radii = radii.iter().zip(weights).map(|(&radius, weight)| weight * f64::from(radius)).collect();
    Some(NearPairs::new(candidates.len(), candidates, lists, radii))
}

fn swap(
    oracle: &mut FacilityLocation,
    constraints: &Constraints,
    start: &[usize],
    round: usize,
    task: &Task,
) -> Vec<usize> {
    let ((for_each, sweeps, temperature), all) = (ANNEALING, (0..constraints.items()).collect::<Vec<_>>());
    let mut search = Search::new(oracle, constraints, start, task.control);
    search.descend(&all, FULL_SWEEPS);
    let promising = highest(all.clone(), for_each * start.len(), |item| search.changes()[item]);
    let mut rng = stream(task.options.seed, "weighted annealing", round as u64);
    search.anneal(&union(&[&promising, &search.picks()]), sweeps, temperature, &mut rng);
    search.descend(&all, FULL_SWEEPS);
    search.picks()
}
