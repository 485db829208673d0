//! The exact greedy sequence. Tiles bound the gains, and only the leading ones are computed exactly.

use lp_core::Control;
use rayon::prelude::*;

use crate::Subset;
use crate::function::builtin::NearPairs;
use crate::function::constraints::Tally;
use crate::function::greedy::Greedy;
use crate::function::{Distances, Metric, Oracle};
use crate::numeric::greater;
use crate::select::search::Task;
use crate::select::search::tiles::{SIDE, Tiles};

/// Listing a pair costs as much as this many multiplications in a tile, counting how often lazy greedy returns
/// to it. The pairs that can still gain are listed once their share is small enough to pay for that.
const LISTING_COST: f64 = 1200.0;
/// The range of that share of all pairs.
const LISTED_SHARE: (f64, f64) = (0.02, 0.6);
/// Reading a stored entry costs as much as this many, so with over twice as many dimensions tiles are stored.
const READING_COST: usize = 60;
/// A set that needs a few new bounds mostly needs many, so a pass over stored tiles comes this many times sooner.
const STORED_PASS_FACTOR: usize = 4;
/// Pairs are reused for the bound if at most one in so many picks was made before they were listed. The multipliers
/// of those early picks' targets cannot rise above their distances, which weakens the bound.
const PICKS_PER_EARLY_PICK: usize = 50;
/// Exact distances that one thread takes at a time.
const DISTANCES_PER_TASK: usize = 512;

/// Whether computing the tiles once and reading them back is faster than computing them at each pass.
pub(super) fn gains_from_storing(distances: &Distances) -> bool {
    distances.metric() != Metric::Precomputed && distances.from.dimensions() > 2 * READING_COST
}

/// The multiplications that an entry costs in a pass over all tiles.
fn cost_in_a_pass(tiles: &Tiles) -> usize {
    if tiles.is_stored() { READING_COST } else { tiles.distances.from.dimensions() }
}

/// The empty set has an infinite cost, so the first pick is the best single one, or the cheapest when ranking by cost.
///
/// Also returns the pairs that were listed on the way, if they are wide enough to serve for the bound.
pub(super) fn picks(tiles: &Tiles, task: Task, max_pairs: usize) -> (Vec<usize>, Option<NearPairs<f32>>) {
    let mut pairs = None;
    let Task { constraints, control, .. } = task;
    let run = |per_cost: bool| {
        pairs = None;
        let mut tally = Tally::new(constraints);
        if tally.picks().is_empty() {
            let admitted = (0..constraints.items()).filter(|&item| tally.admits(item));
            let first = match per_cost {
                true => admitted.min_by(|&a, &b| constraints.cost(a).total_cmp(&constraints.cost(b))),
                false => best_single(tiles, admitted.collect(), control),
            };
            tally.fill(first);
        }
        let mut oracle = Savings::new(tiles, max_pairs, control);
        oracle.evaluate(tally.picks());
        task.greedy().extend(&mut oracle, &mut tally, per_cost, control, &mut |_| false);
        pairs =
            oracle.pairs.take().filter(|_| oracle.counted_at * PICKS_PER_EARLY_PICK <= tally.picks().len());
        (tally.picks().to_vec(), oracle.value())
    };
    let (picks, _) = Greedy::best_ranking(constraints, run);
    (picks, pairs)
}

/// The candidate with the least sum of distances.
fn best_single(tiles: &Tiles, mut candidates: Vec<usize>, control: &Control) -> Option<usize> {
    let distances = tiles.distances;
    let Some(mut sums) = tiles.totals(control) else { return candidates.first().copied() };
    sums.iter_mut().enumerate().for_each(|(candidate, sum)| *sum += distances.penalty(candidate));
    candidates.sort_by(|&a, &b| sums[a].total_cmp(&sums[b]));
    let mut best = (f64::INFINITY, *candidates.first()?);
    for candidate in candidates {
        if sums[candidate] >= best.0 || control.should_stop() {
            break;
        }
        let cost: f64 = (0..distances.targets()).map(|target| distances.get(candidate, target)).sum::<f64>()
            + distances.penalty(candidate);
        if (cost, candidate) < best {
            best = (cost, candidate);
        }
    }
    Some(best.1)
}

/// Minus the cost, for a set that only grows and is not empty when it is asked.
struct Savings<'a> {
    tiles: &'a Tiles<'a>,
    control: &'a Control,
    nearest: Vec<f64>,
    /// The same in units, rounded up.
    limits: Vec<f32>,
    /// Once they are few enough, the pairs that could still gain.
    pairs: Option<NearPairs<f32>>,
    max_pairs: usize,
    /// The size of the set when the pairs were last counted.
    counted_at: usize,
    /// For this set: how many bounds came from tiles a few at a time, and all bounds if a pass has found them.
    asked: usize,
    bounds: Option<Vec<f64>>,
    /// For this set, the item with the highest gain so far.
    leader: Option<Leader>,
    set: Subset,
}

struct Leader {
    item: usize,
    gain: f64,
    improvements: Vec<(usize, f64)>,
}

impl<'a> Savings<'a> {
    fn new(tiles: &'a Tiles, max_pairs: usize, control: &'a Control) -> Self {
        let (candidates, targets) = (tiles.distances.candidates(), tiles.distances.targets());
        let share = (cost_in_a_pass(tiles) as f64 / LISTING_COST).clamp(LISTED_SHARE.0, LISTED_SHARE.1);
        let max_pairs = max_pairs.min((share * candidates as f64 * targets as f64) as usize);
        let (nearest, limits) = (vec![f64::INFINITY; targets], vec![f32::INFINITY; targets]);
        Self {
            tiles,
            control,
            nearest,
            limits,
            pairs: None,
            max_pairs,
            counted_at: 0,
            asked: 0,
            bounds: None,
            leader: None,
            set: Subset::empty(candidates),
        }
    }

    /// The targets that `item` is nearer to than any member, with its distances.
    fn improvements(&self, item: usize) -> Vec<(usize, f64)> {
        let targets: Vec<usize> = match &self.pairs {
            Some(pairs) => pairs
                .of(item)
                .iter()
                .filter(|&(target, entry)| entry < self.limits[target])
                .map(|pair| pair.0)
                .collect(),
            None if self.nearest[0].is_finite() => {
                let near = self.tiles.lists(&[item], &self.limits, usize::MAX, &Control::new());
                near.iter().flat_map(|near| near.get(0).iter()).map(|pair| pair.0).collect()
            }
            None => (0..self.nearest.len()).collect(),
        };
        let distances = targets
            .into_par_iter()
            .with_min_len(DISTANCES_PER_TASK)
            .map(|target| (target, self.tiles.distances.get(item, target)));
        distances.filter(|&(target, distance)| distance < self.nearest[target]).collect()
    }

    fn list_if_few(&mut self) {
        let size = self.set.members().len();
        if self.pairs.is_none() && 4 * size > 5 * self.counted_at && !self.control.should_stop() {
            self.counted_at = size;
            let all = &(0..self.items()).collect::<Vec<_>>();
            if self.tiles.estimate_pairs(all, &self.limits) <= 0.85 * self.max_pairs as f64 {
                let lists = self.tiles.lists(all, &self.limits, self.max_pairs, self.control);
                self.pairs =
                    lists.map(|lists| self.tiles.near_pairs(all.to_vec(), lists, self.limits.clone()));
            }
        }
    }

    /// Bounds from the tiles. Once those for one set have cost as much as a pass would, a pass finds all the rest.
    fn bounds_from_tiles(&mut self, items: &[usize]) -> Option<Vec<f64>> {
        let distances = self.tiles.distances;
        let pass = self.items() * cost_in_a_pass(self.tiles) / if distances.is_symmetric() { 2 } else { 1 };
        self.asked += items.len() * if self.tiles.is_stored() { STORED_PASS_FACTOR } else { 1 };
        if self.bounds.is_none() && self.asked * distances.from.dimensions() > pass {
            self.bounds =
                self.tiles.savings(&(0..self.items()).collect::<Vec<_>>(), &self.limits, self.control);
        }
        match &self.bounds {
            Some(bounds) => Some(items.iter().map(|&item| bounds[item]).collect()),
            None => self.tiles.savings(items, &self.limits, self.control),
        }
    }
}

impl Oracle for Savings<'_> {
    fn set(&self) -> &Subset {
        &self.set
    }

    fn is_monotone(&self) -> bool {
        true
    }

    fn value(&self) -> f64 {
        -self
            .nearest
            .iter()
            .copied()
            .chain(self.set.members().iter().map(|&member| self.tiles.distances.penalty(member)))
            .sum::<f64>()
    }

    fn gain(&mut self, item: usize) -> f64 {
        let improvements = self.improvements(item);
        let gain =
            improvements.iter().map(|&(target, distance)| self.nearest[target] - distance).sum::<f64>()
                - self.tiles.distances.penalty(item);
        if self.leader.as_ref().is_none_or(|leader| gain > leader.gain) {
            self.leader = Some(Leader { item, gain, improvements });
        }
        gain
    }

    fn gain_bounds(&mut self, items: &[usize]) -> Vec<f64> {
        self.list_if_few();
        let bounds = match &self.pairs {
            Some(pairs) => {
                let bound = |&item: &usize| {
                    pairs
                        .of(item)
                        .sum(&self.limits, |limit, entry| greater(f64::from(limit) - f64::from(entry), 0.0))
                };
                Some(if items.len() < SIDE {
                    items.iter().map(bound).collect()
                } else {
                    items.par_iter().map(bound).collect()
                })
            }
            None => self.bounds_from_tiles(items),
        };
        bounds
            .unwrap_or_else(|| vec![1.0; items.len()])
            .into_iter()
            .zip(items)
            .map(|(bound, &item): (f64, _)| bound * self.tiles.unit - self.tiles.distances.penalty(item))
            .collect()
    }

    fn batch(&self) -> usize {
        if self.pairs.is_some() { 4 } else { SIDE / 2 }
    }

    fn add(&mut self, item: usize) {
        self.set.insert(item);
        (self.asked, self.bounds) = (0, None);
        let known = self.leader.take().filter(|leader| leader.item == item).map(|leader| leader.improvements);
        // After a stop no gain is asked for again, so there is no need to keep up.
        if !self.control.should_stop() {
            for (target, distance) in known.unwrap_or_else(|| self.improvements(item)) {
                (self.nearest[target], self.limits[target]) = (distance, self.tiles.limit_for(distance));
            }
        }
    }

    fn remove(&mut self, item: usize) {
        self.set.remove(item);
        let members = self.set.members().to_vec();
        *self = Self::new(self.tiles, self.max_pairs, self.control);
        members.into_iter().for_each(|member| self.add(member));
    }
}
