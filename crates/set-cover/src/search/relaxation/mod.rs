//! The LP relaxation, solved approximately by a first-order method on a core of promising columns.
//!
//! Any multipliers give a valid bound, so the method can stop at any point.

mod pdhg;
pub(crate) mod pricing;
mod sliced;

use crate::search::effort::Effort;
use crate::search::greedy;
use crate::search::indices::{indices_where, pick};
use crate::search::instance::{Cover, Instance, Part};
use pdhg::Pdhg;

/// Columns of each row in the LP's core. More make each iteration dearer, fewer need more rounds of pricing.
const CORE_PER_ROW: usize = 5;
/// The work, for each entry, of cutting out an instance and laying it out in slices.
const SET_UP_WORK: usize = 10;
/// Epochs lengthen by a quarter of the first each time, up to this many times its length.
const LONGEST_EPOCH: usize = 6;
/// The most work in one epoch, which cannot be stopped.
const MAX_EPOCH_WORK: usize = 25_000_000;
/// Rounding takes the columns that the LP uses more than this. It is above ½, which every vertex of a graph gets.
const MOSTLY_TAKEN: f32 = 0.55;

/// When to stop improving.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal {
    /// Stop when the bound is within this share of the estimate.
    pub tolerance: f64,
    /// Stop when the bound is above this.
    pub limit: f64,
    /// The iterations between restarts, at first.
    pub epoch: usize,
    /// Stop after this many restarts.
    pub epochs: usize,
}

impl Goal {
    /// For the bound that is reported.
    pub fn precise(limit: f64) -> Self {
        Self { tolerance: 5e-5, limit, epoch: 40, epochs: 60 }
    }
}

/// An approximate solution of an instance's LP and its dual.
#[derive(Clone, Debug)]
pub(crate) struct Relaxation {
    pub primal: Vec<f32>,
    /// The best multipliers so far.
    pub dual: Vec<f64>,
    /// For a partial cover, the share of each row that the LP leaves uncovered.
    waived: Vec<f32>,
    /// What `dual` proves, or −∞ before it is evaluated.
    pub bound: f64,
    /// About what the LP's optimum is, seen from `primal`.
    pub estimate: f64,
    balance: Option<f32>,
}

impl Relaxation {
    /// Prices each row at the least cost per row of its columns, which overloads no column.
    pub fn start(instance: &Instance) -> Self {
        let mut dual = vec![f64::MAX; instance.row_count()];
        for (rows, cost) in instance.columns.iter().zip(&instance.costs) {
            let price = cost / rows.len() as f64;
            for &row in rows {
                if price < dual[row as usize] {
                    dual[row as usize] = price;
                }
            }
        }
        let bound = pricing::row_terms(instance, &dual).0;
        Self { bound, ..Self::from_point(vec![0.0; instance.column_count()], dual) }
    }

    /// A start from known values.
    pub fn from_point(primal: Vec<f32>, dual: Vec<f64>) -> Self {
        let (bound, estimate) = (f64::NEG_INFINITY, f64::INFINITY);
        Self { primal, dual, waived: Vec::new(), bound, estimate, balance: None }
    }

    /// A start for a part of the instance.
    pub fn within(&self, part: &Part) -> Self {
        let waived = if self.waived.is_empty() { Vec::new() } else { pick(&self.waived, &part.rows) };
        let point = Self::from_point(pick(&self.primal, &part.columns), pick(&self.dual, &part.rows));
        Self { waived, balance: self.balance, ..point }
    }

    /// Iterates until the goal is met or the effort is spent. Afterwards `bound` is that of `dual`.
    pub fn improve(&mut self, instance: &Instance, goal: Goal, effort: &mut Effort) {
        if instance.row_count() == 0 {
            (self.bound, self.estimate) = (0.0, 0.0);
        } else if effort.is_left() && instance.is_wide() {
            self.improve_on_cores(instance, goal, effort);
        } else if effort.is_left() {
            self.improve_on_all(instance, goal, effort);
        }
        if self.bound == f64::NEG_INFINITY {
            self.bound = pricing::bound(instance, &self.dual);
        }
    }

    /// The same without a core, for an instance that is one already.
    pub fn improve_on_all(&mut self, instance: &Instance, goal: Goal, effort: &mut Effort) {
        let mut pdhg = Pdhg::new(instance, self);
        effort.spend(SET_UP_WORK * instance.size());
        for epoch in 0..goal.epochs {
            let mut latest = run_epoch(&mut pdhg, instance, goal, epoch, effort);
            latest.bound = pricing::bound(instance, &latest.dual);
            self.absorb(latest);
            if self.has_met(goal) || !effort.is_left() {
                break;
            }
        }
    }

    fn improve_on_cores(&mut self, instance: &Instance, goal: Goal, effort: &mut Effort) {
        let mut latest = self.clone();
        for epoch in 0..=goal.epochs {
            let core;
            (latest.bound, core) = latest.core(instance, CORE_PER_ROW);
            effort.spend(2 * instance.size() + SET_UP_WORK * core.instance.size());
            let start = latest.within(&core);
            self.absorb(latest);
            if self.has_met(goal) || !effort.is_left() || epoch == goal.epochs {
                break;
            }
            latest = run_epoch(&mut Pdhg::new(&core.instance, &start), &core.instance, goal, epoch, effort);
            let mut primal = vec![0.0; instance.column_count()];
            core.columns.iter().zip(&latest.primal).for_each(|(&column, &x)| primal[column as usize] = x);
            latest.primal = primal;
        }
    }

    /// Moves to the latest point, but keeps the better multipliers.
    fn absorb(&mut self, latest: Self) {
        let earlier = std::mem::replace(self, latest);
        if earlier.bound > self.bound || self.bound.is_nan() {
            (self.dual, self.bound) = (earlier.dual, earlier.bound);
        }
    }

    fn has_met(&self, goal: Goal) -> bool {
        self.bound > goal.limit || (self.estimate - self.bound).abs() <= goal.tolerance * self.bound
    }

    /// The bound, and each row's `per_row` columns of least reduced cost together with those that the LP uses.
    pub fn core_columns(&self, instance: &Instance, per_row: usize) -> (f64, Vec<u32>) {
        let (bound, mut columns) = pricing::core(instance, &self.dual, per_row);
        columns.extend(indices_where(self.primal.len(), |column| self.primal[column] > 0.0));
        columns.sort();
        columns.dedup();
        (bound, columns)
    }

    /// The same, with the columns cut out.
    pub fn core(&self, instance: &Instance, per_row: usize) -> (f64, Part) {
        let (bound, columns) = self.core_columns(instance, per_row);
        (bound, instance.part(&columns, Vec::new()).expect("a core has enough columns in every row"))
    }

    /// A cover: the columns that the LP mostly takes, completed greedily, from the core if the instance is wide.
    pub fn rounded(&self, instance: &Instance) -> Cover {
        let round = |instance, primal: &[f32]| {
            greedy::complete(instance, indices_where(primal.len(), |j| primal[j] > MOSTLY_TAKEN))
        };
        if !instance.is_wide() {
            return round(instance, &self.primal);
        }
        let core = self.core(instance, CORE_PER_ROW).1;
        instance.cover(core.lift(&round(&core.instance, &pick(&self.primal, &core.columns)).columns))
    }

    /// Splits the columns by what their reduced costs say of the covers that cost at most `limit`: into those
    /// still open, and those that every such cover holds. No such cover holds any other.
    pub fn fix(&self, instance: &Instance, limit: f64) -> (Vec<u32>, Vec<u32>) {
        let (mut free, mut taken, room) = (Vec::new(), Vec::new(), limit - self.bound);
        for column in 0..instance.column_count() as u32 {
            let reduced = pricing::reduced_cost(instance, &self.dual, column);
            if reduced < -room {
                taken.push(column);
            } else if reduced <= room {
                free.push(column);
            }
        }
        (free, taken)
    }
}

fn run_epoch(
    pdhg: &mut Pdhg,
    instance: &Instance,
    goal: Goal,
    epoch: usize,
    effort: &mut Effort,
) -> Relaxation {
    let wanted = (goal.epoch + goal.epoch * epoch / 4).min(LONGEST_EPOCH * goal.epoch);
    let iterations = wanted.min((MAX_EPOCH_WORK / pdhg.iteration_work()).max(8));
    pdhg.epoch(iterations);
    effort.spend((iterations + 4) * pdhg.iteration_work());
    pdhg.read(instance)
}
