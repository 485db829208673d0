//! From the picks' own distances: their cost, the radii and their exact value.

use super::Assignment;
use crate::function::Distances;
use crate::select::search::tiles::{Nearest, SIDE, Tile, Tiles, for_each_below};

/// The nearest picks that are noted for each target.
const RANKS: usize = 5;
/// A radius lies this far from one pick to the next. Measuring in gaps, not in shares of the distance, keeps the
/// number of pairs steady when all distances are nearly equal, as they are in many dimensions.
const PAST_THE_PICK: f32 = 0.5;
/// Radii reach past more picks than two, so that the swaps see more moves, while the pairs stay under this many or
/// this share of all.
const CHEAP_PAIRS: (f64, f64) = (5e5, 0.01);

/// Picks with each target's `N` nearest among them, and their cost in the tiles' units.
#[derive(Clone)]
pub(crate) struct Assessed<const N: usize = RANKS> {
    pub picks: Vec<usize>,
    pub nearest: Vec<Nearest<N>>,
    pub cost: f64,
}

impl<const N: usize> Assessed<N> {
    pub fn weighted<'w>(
        tiles: &Tiles,
        picks: Vec<usize>,
        weights: impl IntoIterator<Item = &'w f64>,
    ) -> Self {
        let nearest = tiles.nearest(&picks);
        let costs =
            nearest.iter().zip(weights).map(|(nearest, weight)| weight * f64::from(nearest.entries[0]));
        let penalties = picks.iter().map(|&pick| tiles.distances.penalty(pick) / tiles.unit);
        Self { cost: costs.chain(penalties).sum(), picks, nearest }
    }
}

impl Assessed {
    pub fn new(tiles: &Tiles, picks: Vec<usize>) -> Self {
        Self::weighted(tiles, picks, std::iter::repeat(&1.0))
    }

    /// For each target, a radius within which it is likely to find its nearest pick in any good solution.
    pub fn radii(&self, tiles: &Tiles) -> Vec<f32> {
        let pairs = tiles.distances.candidates() as f64 * self.nearest.len() as f64;
        let affordable = (CHEAP_PAIRS.0 / pairs).max(CHEAP_PAIRS.1) * self.picks.len() as f64;
        let rank = (affordable as usize).clamp(2, RANKS - 1);
        // No better picks leave a target further away than these cost in all. Without this, a few huge distances would
        // drown all other differences.
        let most = (2.0 * self.cost) as f32;
        if rank >= self.picks.len() {
            // Under a metric, or its square, no distance is more than four times the farthest from a pick.
            let farthest = self
                .nearest
                .iter()
                .fold(0.0, |most, nearest| nearest.entries[self.picks.len() - 1].max(most));
            return (0..self.nearest.len())
                .map(|target| most.min(4.0 * farthest).min(tiles.reach(target)))
                .collect();
        }
        let radius = |Nearest { entries, .. }: &Nearest<RANKS>| {
            most.min(entries[rank - 1] + PAST_THE_PICK * (entries[rank] - entries[rank - 1]))
        };
        self.nearest.iter().map(radius).collect()
    }
}

/// The exact distance from each target to its nearest pick.
pub(crate) fn assign(distances: &Distances, picks: &[usize]) -> Assignment {
    let from_picks = distances.unweighted().with_candidates(picks);
    assign_by(&Tiles::new(&from_picks, picks.len()), &Vec::from_iter(0..picks.len()), distances)
}

/// The same, computing a distance only where a tile shows that it could be a target's nearest so far. The tiles
/// have no weights, and those of `weighted` count.
pub(super) fn assign_by(tiles: &Tiles, picks: &[usize], weighted: &Distances) -> Assignment {
    if let Some(near) = tiles.distances.listed() {
        let mut all = Assignment::empty(picks.len());
        let mut best: Vec<_> =
            (0..near.columns()).map(|target| (tiles.distances.get(picks[0], target), 0)).collect();
        for (place, (targets, distances)) in picks.iter().map(|&pick| near.row(pick)).enumerate() {
            for (target, &distance) in targets.iter().map(|&target| target as usize).zip(distances) {
                all.offer(&mut best[target], place, distance, weighted.weight(target));
            }
        }
        best.into_iter().enumerate().for_each(|(target, best)| all.close(best, weighted.weight(target)));
        return all;
    }
    let start = |block: usize| {
        let targets = (tiles.distances.targets() - block * SIDE).min(SIDE);
        let limits = std::array::from_fn(|place| if place < targets { f32::INFINITY } else { 0.0 });
        (Assignment::empty(picks.len()), vec![(f64::INFINITY, 0); targets], limits)
    };
    let step = |(part, best, limits): &mut (Assignment, Vec<(f64, usize)>, [f32; SIDE]), tile: &Tile| {
        for (line, place) in tile.lines.iter().zip(tile.strip * SIDE..) {
            for_each_below(line, &limits.clone(), |target| {
                part.offer(
                    &mut best[target],
                    place,
                    tiles.distances.get(picks[place], tile.block * SIDE + target),
                    weighted.weight(tile.block * SIDE + target),
                );
                limits[target] = tiles.limit_for(best[target].0);
            });
        }
    };
    let close = |(block, (mut part, best, _)): (usize, (Assignment, Vec<_>, _))| {
        best.into_iter()
            .zip(block * SIDE..)
            .for_each(|(best, target)| part.close(best, weighted.weight(target)));
        part
    };
    tiles
        .fold_blocks(picks, start, step)
        .into_iter()
        .enumerate()
        .map(close)
        .fold(Assignment::empty(picks.len()), Assignment::join)
}
