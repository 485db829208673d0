//! The order of the picks, and what becomes of those that no target needs.

use lp_core::top_k::{keep_first, keep_first_sorted};
use rayon::prelude::*;

use super::picks::Assessed;
use crate::function::constraints::Tally;
use crate::function::{Constraints, Distances};
use crate::numeric::{greater, lesser, sum_pairs};
use crate::select::search::tiles::{SIDE, Tile, Tiles};

/// So many picks are put in greedy order, on as many evenly spaced targets as make so many entries.
const MAX_ORDERED: usize = 256;
const MAX_ENTRIES: usize = 2_000_000;
/// The targets' nearest candidates are searched for up to this many rows for each pick, if limits refuse the first.
const MAX_OFFERS: usize = 128;

impl Assessed {
    /// The picks in an order whose prefixes are good answers for smaller counts: greedy's among those that would be
    /// missed most, and then the rest by how much they would be missed.
    pub fn ordered(&self, tiles: &Tiles, constraints: &Constraints) -> Vec<usize> {
        let mut losses: Vec<(usize, f64)> = self.picks.iter().map(|&pick| (pick, 0.0)).collect();
        self.nearest.iter().for_each(|own| losses[own.owner].1 += f64::from(own.entries[1] - own.entries[0]));
        losses.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let chosen = &constraints.limits().chosen;
        let others = losses.iter().map(|loss| loss.0).filter(|&pick| !constraints.is_chosen(pick));
        let mut picks: Vec<usize> = chosen.iter().copied().chain(others).collect();
        if chosen.len() < MAX_ORDERED {
            order_greedily(tiles, &mut picks[..self.picks.len().min(MAX_ORDERED)], chosen.len());
        }
        picks
    }
}

/// Lazy greedy among `picks`, of which the first `fixed` stay.
fn order_greedily(tiles: &Tiles, picks: &mut [usize], fixed: usize) {
    let targets = tiles.distances.targets();
    let stride = (picks.len() * targets).div_ceil(MAX_ENTRIES);
    let keep = |kept: &mut Vec<Vec<f32>>, tile: &Tile| {
        let first = tile.block * SIDE;
        let places = || (first.next_multiple_of(stride)..targets.min(first + SIDE)).step_by(stride);
        kept.extend(tile.lines.iter().map(|line| places().map(|target| line[target - first]).collect()));
    };
    let blocks = tiles.fold_blocks(picks, |_| Vec::new(), keep);
    let line = |(place, &pick): (usize, &usize)| {
        (f64::INFINITY, pick, blocks.iter().flat_map(|block| &block[place]).copied().collect::<Vec<f32>>())
    };
    let mut open: Vec<_> = picks.par_iter().enumerate().map(line).collect();
    let mut nearest = vec![f32::MAX; open[0].2.len()];
    for (place, out) in picks.iter_mut().enumerate() {
        let mut best = (f64::MIN, 0);
        for (rank, (bound, pick, line)) in open.iter_mut().enumerate().filter(|_| place >= fixed) {
            let penalty = tiles.distances.penalty(*pick) / (tiles.unit * stride as f64);
            if place == 0 {
                best = greater((-sum_pairs(line, line, |entry, _| entry.into()) - penalty, rank), best);
            } else if *bound > best.0 {
                *bound = sum_pairs(&nearest, line, |nearest, entry| greater(nearest - entry, 0.0).into())
                    - penalty;
                best = if *bound > best.0 { (*bound, rank) } else { best };
            }
        }
        let (_, pick, line) = open.remove(best.1);
        nearest.iter_mut().zip(line).for_each(|(nearest, entry)| *nearest = lesser(*nearest, entry));
        open.sort_by(|a, b| b.0.total_cmp(&a.0));
        *out = pick;
    }
}

/// Replaces the picks that are no target's nearest, and so change no cost, by rows that resemble the targets.
pub(super) fn refill(
    distances: &Distances,
    constraints: &Constraints,
    picks: &[usize],
    represents: &[usize],
) -> Vec<usize> {
    let needed = || picks.iter().zip(represents).filter(|pick| *pick.1 > 0).map(|pick| *pick.0);
    let mut offers = 2;
    loop {
        let mut tally = Tally::new(constraints);
        tally.fill(needed());
        let is_kept = needed().all(|pick| tally.set().contains(pick));
        for row in most_alike(distances, offers * picks.len()) {
            if tally.picks().len() < picks.len() {
                tally.try_add(row);
            }
        }
        if tally.picks().len() == picks.len() || offers >= MAX_OFFERS {
            tally.fill(picks.iter().copied());
            return if is_kept && constraints.check(tally.picks()).is_ok() { tally.picks() } else { picks }
                .to_vec();
        }
        offers *= 8;
    }
}

/// About `count` candidates, with repeats: each target's nearest, then each one's second nearest, and so on.
pub(crate) fn most_alike(distances: &Distances, count: usize) -> Vec<usize> {
    let (plain, all) = (distances.unweighted(), Vec::from_iter(0..distances.candidates()));
    let (targets, ranks) = (plain.targets(), count.div_ceil(plain.targets()));
    let by_entry = |a: &(f32, usize), b: &(f32, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
    let start = |block: usize| vec![(f32::INFINITY, Vec::new()); SIDE.min(targets - block * SIDE)];
    let step = |lists: &mut Vec<(f32, Vec<(f32, usize)>)>, tile: &Tile| {
        for (line, row) in tile.lines.iter().zip(tile.strip * SIDE..) {
            for ((limit, list), &entry) in lists.iter_mut().zip(line).filter(|(list, entry)| **entry < list.0)
            {
                list.push((entry, row));
                if list.len() > 2 * ranks {
                    keep_first(list, ranks, by_entry);
                    *limit = list.iter().fold(0.0, |most, kept| kept.0.max(most));
                }
            }
        }
    };
    let lists = Tiles::new(&plain, all.len()).fold_blocks(&all, start, step).into_iter().flatten();
    let mut ranked = Vec::new();
    for (_, (_, mut list)) in lists.enumerate().filter(|&(target, _)| distances.weight(target) > 0.0) {
        keep_first_sorted(&mut list, ranks, by_entry);
        ranked.extend(list.into_iter().enumerate());
    }
    ranked.sort_by(|a, b| a.0.cmp(&b.0).then(by_entry(&a.1, &b.1)));
    ranked.into_iter().map(|(_, (_, row))| row).collect()
}
