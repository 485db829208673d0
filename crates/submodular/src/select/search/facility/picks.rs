//! From the picks' own distances: their cost, the radii, their order and their exact value.

use lp_core::{Control, Dense};

use crate::function::builtin::FacilityLocation;
use crate::function::{Constraints, Distances, Limits, greedy};
use crate::select::search::tiles::{Nearest, Precision, SIDE, Tile, Tiles, for_each_below};
use crate::select::verify::values::Assignment;

/// The nearest picks that are noted for each target.
const RANKS: usize = 5;
/// A radius lies this far from one pick to the next. Measuring in gaps, not in shares of the distance, keeps the
/// number of pairs steady when all distances are nearly equal, as they are in many dimensions.
const PAST_THE_PICK: f32 = 0.5;
/// Radii reach past more picks than two, so that the swaps see more moves, while the pairs stay under this many or
/// this share of all.
const CHEAP_PAIRS: (f64, f64) = (5e5, 0.01);
/// The picks with the most targets are put in greedy order, up to this many; the rest follow by size.
const MAX_ORDERED: usize = 256;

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
        Self { cost: costs.sum(), picks, nearest }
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
        if rank >= self.picks.len() {
            // Under a metric, or its square, no distance is more than four times the farthest from a pick.
            let farthest = self
                .nearest
                .iter()
                .fold(0.0, |most, nearest| nearest.entries[self.picks.len() - 1].max(most));
            return vec![4.0 * farthest; self.nearest.len()];
        }
        let radius = |Nearest { entries, .. }: &Nearest<RANKS>| {
            entries[rank - 1] + PAST_THE_PICK * (entries[rank] - entries[rank - 1])
        };
        self.nearest.iter().map(radius).collect()
    }

    /// The picks in an order whose prefixes are good answers for smaller counts. It is the greedy order when each
    /// pick's targets are moved to the nearest of them.
    pub fn ordered(&self, tiles: &Tiles, constraints: &Constraints) -> Vec<usize> {
        let mut clusters: Vec<Cluster> =
            self.picks.iter().map(|&pick| Cluster { pick, size: 0, centre: (f32::INFINITY, 0) }).collect();
        for (target, nearest) in self.nearest.iter().enumerate() {
            let cluster = &mut clusters[nearest.owner];
            cluster.size += 1;
            if nearest.entries[0] < cluster.centre.0 {
                cluster.centre = (nearest.entries[0], target);
            }
        }
        let chosen = &constraints.limits().chosen;
        clusters.sort_by_key(|cluster| {
            (!constraints.is_chosen(cluster.pick), std::cmp::Reverse(cluster.size), cluster.pick)
        });
        let (head, tail) = clusters.split_at(clusters.len().min(MAX_ORDERED));
        let table = savings_table(tiles.distances, head);
        let limits = Limits {
            count: Some(head.len()),
            chosen: (0..chosen.len().min(head.len())).collect(),
            ..Limits::default()
        };
        let mut oracle = FacilityLocation::new(&table.into()).expect("savings are finite and not negative");
        let order = greedy::lazy(
            &mut oracle,
            &Constraints::new(head.len(), limits).expect("all can be picked"),
            &Control::new(),
        );
        let picks = order.into_iter().map(|place| &head[place]).chain(tail).map(|cluster| cluster.pick);
        chosen.iter().copied().chain(picks.filter(|&pick| !constraints.is_chosen(pick))).collect()
    }
}

struct Cluster {
    pick: usize,
    size: usize,
    /// The distance to the nearest of the pick's targets, and that target.
    centre: (f32, usize),
}

/// What each pick saves each cluster against the farthest distance, as a share of that distance.
fn savings_table(distances: &Distances, clusters: &[Cluster]) -> Dense<'static, f64> {
    let count = clusters.len();
    let table =
        Dense::from_fn(count, count, |from, to| distances.get(clusters[from].pick, clusters[to].centre.1));
    let farthest = table.values().iter().fold(f64::MIN_POSITIVE, |most, &distance| distance.max(most));
    Dense::from_fn(count, count, |from, to| clusters[to].size as f64 * (1.0 - table.row(from)[to] / farthest))
}

/// The exact distance from each target to its nearest pick.
pub(crate) fn assign(distances: &Distances, picks: &[usize]) -> Assignment {
    let targets: Vec<usize> = (0..distances.targets()).collect();
    let from_picks = distances.restricted(picks, &targets);
    assign_by(
        &Tiles::new(&from_picks, picks.len(), Precision::Fastest),
        &(0..picks.len()).collect::<Vec<_>>(),
    )
}

/// The same, computing a distance only where a tile shows that it could be a target's nearest so far.
pub(super) fn assign_by(tiles: &Tiles, picks: &[usize]) -> Assignment {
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
                );
                limits[target] = tiles.limit_for(best[target].0);
            });
        }
    };
    let close = |(mut part, best, _): (Assignment, Vec<(f64, usize)>, _)| {
        best.into_iter().for_each(|best| part.close(best));
        part
    };
    tiles
        .fold_blocks(picks, start, step)
        .into_iter()
        .map(close)
        .fold(Assignment::empty(picks.len()), Assignment::join)
}
