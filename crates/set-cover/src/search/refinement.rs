//! Column fixing and refinement, after Caprara, Fischetti and Toth (1999), for instances whose LP is a good guide.
//!
//! Each attempt may keep a part of the best cover and solve the LP of what is left, may dive by taking the columns
//! that the LP favours, and ends with a row-weighting search on a core. Attempts draw their settings at random,
//! because no core size or depth suits every instance.

use std::ops::Range;
use std::sync::Arc;

use lp_core::random::Stream;
use rand::{RngExt, SeedableRng};

use super::effort::Effort;
use super::greedy;
use super::indices::{ABSENT, flags, pick};
use super::instance::{Cover, Grain, Instance};
use super::node::{Node, others};
use super::relaxation::pricing::{self, reduced_cost};
use super::relaxation::{Goal, Relaxation};
use super::weighting::{Policy, Search};

/// Columns of each row that attempts may use, and the range of those that a search uses.
const POOL_PER_ROW: usize = 30;
const CORE_PER_ROW: Range<usize> = 3..21;
/// How often an attempt keeps columns of the best cover, which intensifies, and what share of them.
const KEEPING_CHANCE: f64 = 0.65;
const KEPT_SHARE: Range<f64> = 0.2..0.7;
/// How often such an attempt looks past the pool, whose columns suit the whole instance and not what is left.
const REPRICING_CHANCE: f64 = 0.08;
/// A column's waste is its share of the gap between a cover and the bound. A reduced cost under this share of the
/// mean waste counts as zero.
const NEGLIGIBLE_WASTE: f64 = 0.1;
/// With many such columns, how often an attempt draws a new pool for the worst part of the best cover, and what share
/// it keeps. Among few open rows the LP can tell the columns apart again.
const RENEWING_CHANCE: f64 = 0.8;
const RENEWING_KEPT_SHARE: Range<f64> = 0.6..0.95;
/// The noise on a column's waste in choosing those, in multiples of the mean waste.
const KEEPING_NOISE: f64 = 2.0;
/// The odds that an attempt frees only a patch, for a cover of the largest patch's size. They rise steeply with
/// the cover, since patches get cheaper beside other attempts and it takes more of them to visit it all.
const PATCH_ODDS: f64 = 0.4;
/// The columns of the best cover that a patch frees.
const PATCH_COLUMNS: Range<usize> = 20..100;
/// Columns of each row along which a patch grows.
const LINKS_PER_ROW: usize = 5;
/// How often an attempt dives, and at what share of the rows it stops.
const DIVING_CHANCE: f64 = 0.35;
const DIVING_END: Range<f64> = 0.2..0.8;
/// A step of a dive rounds up this share of the LP's columns, in all. Smaller steps are better and slower.
const DIVING_STEP: f32 = 0.01;
const DIVING_NOISE: f32 = 0.3;
/// The mean weight of a row at the start. The higher it is, the longer the search follows the multipliers.
const MEAN_WEIGHTS: [f64; 4] = [20.0, 20.0, 60.0, 300.0];
/// The work of a search for each entry of its core. One in eight runs eight times as long, for hard plateaus.
const SEARCH_WORK: usize = 700;
const PATCH_SEARCH_WORK: usize = 200;
const LONG_SEARCH: u32 = 8;

/// A warm LP needs little, and only has to rank columns.
fn rough(epochs: usize, limit: f64) -> Goal {
    Goal { tolerance: 2e-4, limit, epoch: 40, epochs }
}

/// An instance, its LP, and the columns that are worth trying.
pub(crate) struct Guide<'a> {
    instance: &'a Instance,
    relaxation: &'a Relaxation,
    grain: Grain,
    /// Columns with their reduced costs.
    pool: Vec<(u32, f64)>,
    /// The best few of them, which say what rows belong together.
    links: Arc<Instance>,
    /// Whether the LP finds far more columns equally good than the pool holds, so that the pool is a mere sample.
    is_degenerate: bool,
}

impl<'a> Guide<'a> {
    pub fn new(instance: &'a Instance, relaxation: &'a Relaxation, grain: Grain, first: &Cover) -> Self {
        let columns = relaxation.core_columns(instance, POOL_PER_ROW).1;
        let reduced = |column: u32| reduced_cost(instance, &relaxation.dual, column);
        let slight = NEGLIGIBLE_WASTE * (first.cost - relaxation.bound) / first.columns.len() as f64;
        let ties = (0..instance.column_count() as u32).filter(|&j| reduced(j) <= slight).count();
        let is_degenerate = ties > 2 * columns.len();
        let pool = columns.into_iter().map(|j| (j, reduced(j))).collect();
        let links = relaxation.core(instance, LINKS_PER_ROW).1.instance;
        Self { instance, relaxation, grain, pool, links, is_degenerate }
    }

    /// One attempt at a cover that is better than `best`, or as good and different.
    pub fn attempt(&self, best: &Cover, rng: &mut Stream, effort: &mut Effort) -> Option<Cover> {
        let (kept, free, search_work) = self.draw(best, rng, effort);
        let mut node = self.open(best, kept, free, effort)?;
        if rng.random_bool(DIVING_CHANCE) {
            let end = (node.part.rows.len() as f64 * rng.random_range(DIVING_END)) as usize;
            while node.part.rows.len() > end && effort.is_left() {
                let child = dive(&node, self.left_of(best.cost, &node), rng, effort);
                let limit = self.grain.limit(best.cost);
                match child.filter(|child| child.relaxation.bound <= self.left_of(limit, child)) {
                    Some(child) => node = child,
                    None => break,
                }
            }
        }
        let cover = effort.is_left().then(|| search_core(&node, self.grain, search_work, rng, effort))?;
        Some(greedy::prune(self.instance, node.part.lift(&cover), &[]))
    }

    /// What the node may still spend of this cost.
    fn left_of(&self, cost: f64, node: &Node) -> f64 {
        cost - self.instance.cost_of(&node.part.taken)
    }

    /// The columns of `best` that an attempt keeps, those that it may add, and its search's work for each entry.
    fn draw(&self, best: &Cover, rng: &mut Stream, effort: &mut Effort) -> (Vec<u32>, Vec<u32>, usize) {
        if self.is_degenerate && rng.random_bool(RENEWING_CHANCE) {
            let kept = self.least_wasteful(best, RENEWING_KEPT_SHARE, rng);
            let free = self.pool_beside(&kept);
            effort.spend(2 * self.instance.size());
            return (kept, free, PATCH_SEARCH_WORK);
        }
        let patches = best.columns.len() as f64 / PATCH_COLUMNS.end as f64;
        let patch_odds = PATCH_ODDS * patches * patches.sqrt();
        let (kept, search_work) = if rng.random_bool(patch_odds / (1.0 + patch_odds)) {
            (self.all_but_a_patch(best, rng), PATCH_SEARCH_WORK)
        } else if rng.random_bool(KEEPING_CHANCE) {
            (self.least_wasteful(best, KEPT_SHARE, rng), SEARCH_WORK)
        } else {
            (Vec::new(), SEARCH_WORK)
        };
        // Only columns that can be in a cover as good as `best`.
        let free = if !kept.is_empty() && rng.random_bool(REPRICING_CHANCE) {
            effort.spend(2 * self.instance.size());
            self.relaxation.fix(self.instance, best.cost).0
        } else {
            let room = best.cost - self.relaxation.bound;
            self.pool.iter().filter(|&&(_, reduced)| reduced <= room).map(|&(column, _)| column).collect()
        };
        (kept, free, search_work)
    }

    /// The best of all columns for the rows that `kept` leave open.
    fn pool_beside(&self, kept: &[u32]) -> Vec<u32> {
        let rows = self.relaxation.dual.iter().zip(self.instance.demands_after(kept));
        let dual: Vec<f64> = rows.map(|(&y, demand)| if demand > 0 { y } else { 0.0 }).collect();
        pricing::core(self.instance, &dual, POOL_PER_ROW).1
    }

    /// What is left once `kept` are taken, among `free` and the rest of `best`, with its LP.
    fn open(&self, best: &Cover, kept: Vec<u32>, mut free: Vec<u32>, effort: &mut Effort) -> Option<Node> {
        let keeps = !kept.is_empty();
        let [is_in_best, is_kept] =
            [&best.columns, &kept].map(|listed| flags(listed, self.instance.column_count()));
        free.retain(|&column| !is_in_best[column as usize]);
        free.extend(best.columns.iter().filter(|&&column| !is_kept[column as usize]));
        effort.spend(3 * free.len() * self.instance.size() / self.instance.column_count());
        let mut node = Node::new(self.instance, self.relaxation, &free, kept)?;
        if keeps {
            node.relaxation.improve(&node.part.instance, rough(4, self.left_of(best.cost, &node)), effort);
        }
        Some(node)
    }

    /// The best cover without a patch of columns that could trade rows, grown from a random one.
    fn all_but_a_patch(&self, best: &Cover, rng: &mut Stream) -> Vec<u32> {
        let (columns, links) = (&self.instance.columns, &self.links);
        let mut owners = vec![ABSENT; self.instance.row_count()];
        best.columns
            .iter()
            .for_each(|&column| columns[column].iter().for_each(|&row| owners[row as usize] = column));
        let size = rng.random_range(PATCH_COLUMNS);
        let mut any = |list: &[u32]| list[rng.random_range(0..list.len())];
        let mut patch = vec![any(&best.columns)];
        for _ in 0..20 * size {
            let member = any(&patch);
            let row = any(&columns[member]);
            let link = any(&links.rows()[row]);
            let owner = owners[any(&links.columns[link]) as usize];
            if owner != ABSENT && patch.len() < size && !patch.contains(&owner) {
                patch.push(owner);
            }
        }
        patch.sort_unstable();
        best.columns.iter().copied().filter(|column| patch.binary_search(column).is_err()).collect()
    }

    /// Columns of the best cover that waste little: they have a low reduced cost, and overlap little with others.
    fn least_wasteful(&self, best: &Cover, share: Range<f64>, rng: &mut Stream) -> Vec<u32> {
        let (instance, dual) = (self.instance, &self.relaxation.dual);
        let mut counts = vec![0.0; instance.row_count()];
        best.columns
            .iter()
            .flat_map(|&column| &instance.columns[column])
            .for_each(|&row| counts[row as usize] += 1.0);
        let overlap =
            |row: usize| dual[row] * (1.0 - f64::from(instance.demands[row]) / counts[row]).max(0.0);
        let noise = KEEPING_NOISE * (best.cost - self.relaxation.bound) / best.columns.len() as f64;
        let waste = |&column: &u32| {
            let overlaps: f64 = instance.columns[column].iter().map(|&row| overlap(row as usize)).sum();
            (reduced_cost(instance, dual, column).max(0.0) + overlaps + noise * rng.random::<f64>(), column)
        };
        let mut ranked: Vec<(f64, u32)> = best.columns.iter().map(waste).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.truncate((rng.random_range(share) * ranked.len() as f64) as usize);
        ranked.into_iter().map(|(_, column)| column).collect()
    }
}

/// Takes a few of the columns that the LP favours, drops those that `limit` rules out, and solves the LP again.
fn dive(node: &Node, limit: f64, rng: &mut Stream, effort: &mut Effort) -> Option<Node> {
    let (instance, Relaxation { primal, dual, bound, .. }) = (node.instance(), &node.relaxation);
    let used = (0..).zip(primal).filter(|&(_, &x)| x > 0.0);
    let mut ranked: Vec<(f32, u32)> =
        used.map(|(j, x)| (x * (1.0 + DIVING_NOISE * rng.random::<f32>()), j)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut demands, mut taken, mut step) =
        (instance.demands.clone(), Vec::new(), DIVING_STEP * primal.iter().sum::<f32>());
    for (_, column) in ranked {
        let (x, rows) = (primal[column as usize], &instance.columns[column]);
        // Fractional columns that share a row are alternatives in the LP, so only one is taken.
        if x < 0.9 && rows.iter().any(|&row| demands[row as usize] == 0) {
            continue;
        }
        rows.iter().for_each(|&row| demands[row as usize] = demands[row as usize].saturating_sub(1));
        taken.push(column);
        step -= 1.0 - x;
        if step <= 0.0 {
            break;
        }
    }
    let mut free = others(instance, &taken);
    free.retain(|&j| primal[j as usize] > 0.0 || reduced_cost(instance, dual, j) <= limit - bound);
    let mut child = (!taken.is_empty()).then(|| node.child(&free, taken)).flatten()?;
    child.relaxation.improve(&child.part.instance, rough(2, f64::INFINITY), effort);
    effort.spend(4 * instance.size());
    Some(child)
}

/// A cover of the node, from a row-weighting search on a core with weights that follow the multipliers.
fn search_core(node: &Node, grain: Grain, work: usize, rng: &mut Stream, effort: &mut Effort) -> Vec<u32> {
    if node.is_covered() {
        return Vec::new();
    }
    // The lesser of two draws: small cores usually do best, and a few instances need a large one.
    let per_row = rng.random_range(CORE_PER_ROW).min(rng.random_range(CORE_PER_ROW));
    let core = node.relaxation.core(node.instance(), per_row).1;
    let start = node.relaxation.within(&core).rounded(&core.instance);
    let dual = pick(&node.relaxation.dual, &core.rows);
    let scale =
        MEAN_WEIGHTS[rng.random_range(0..MEAN_WEIGHTS.len())] * dual.len() as f64 / dual.iter().sum::<f64>();
    let weights: Vec<i32> = dual.iter().map(|y| (1.0 + scale * y) as i32).collect();
    let policy = Policy::for_core(&core.instance);
    let mut search = Search::new(&core.instance, &start.columns, &weights, policy, Stream::from_rng(rng));
    let length = if rng.random_ratio(1, LONG_SEARCH) { LONG_SEARCH as usize } else { 1 };
    let enough = grain.round_up(node.relaxation.bound);
    let found = effort.part(length * work * core.instance.size(), |effort| search.run(enough, effort));
    core.lift(&found.unwrap_or(start).columns)
}
