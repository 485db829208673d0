//! Which searches suit a component, and one lane's run of them.

use lp_core::Control;
use lp_core::random::Stream;
use rand::{RngExt, SeedableRng};

use super::Standing;
use crate::budget::{Budget, has_time_for};
use crate::instance::{Cover, Instance};
use crate::refinement::Guide;
use crate::regions::Map;
use crate::relaxation::Relaxation;
use crate::weighting::{Policy, Search};
use crate::{crossover, greedy};

/// An LP whose bound is under this share of its rounding's cost says little about which columns to use.
const WEAK_LP: f64 = 0.7;
/// Scoring pairs reads every column of a row. Past this many entries for a row, steps are too few to matter.
const MOST_PAIR_WORK: usize = 100_000;
/// The work, for each entry, of starting a search of the whole component, which cannot be stopped.
const SET_UP_WORK: usize = 20;
/// A search has stalled after as much work as led to its last gain, and this much more for each entry. Less gives
/// more draws, each of them poorer.
const STALLED_WORK: usize = 6000;

/// What a lane does.
#[derive(Clone, Copy)]
enum Task {
    /// Attempts that the LP guides.
    Refine,
    /// One long search of the whole component.
    Weigh(Policy),
    /// Sweeps of regions, which use all threads by themselves.
    Sweep(Policy),
}

/// The tasks that the lanes take in turn, and what they share.
pub(super) struct Plan<'a> {
    instance: &'a Instance,
    tasks: Vec<Task>,
    guide: Option<Guide<'a>>,
    map: Option<Map<'a>>,
}

impl<'a> Plan<'a> {
    /// Chooses by the component's shape. With many columns for each row, or with different costs, reduced costs
    /// tell the columns that matter. With equal costs the LP can be nearly flat, and then only weights can steer.
    pub fn choose(
        instance: &'a Instance,
        relaxation: &'a Relaxation,
        standing: &Standing,
        rng: &mut Stream,
    ) -> Self {
        let [gentle, eager, patient] =
            [Policy::gentle, Policy::eager, Policy::patient].map(|policy| policy(instance));
        let pair_work =
            (instance.size() / instance.row_count()) * (instance.size() / instance.column_count());
        let is_flat = relaxation.bound < WEAK_LP * standing.best.cost && pair_work <= MOST_PAIR_WORK;
        let map = Map::of(instance, rng);
        let tasks = match (instance.is_wide(), gentle.scores_pairs) {
            _ if map.is_some() => vec![Task::Sweep(gentle)],
            (true, true) if is_flat => vec![Task::Refine, Task::Weigh(patient), Task::Weigh(patient)],
            (true, _) => vec![Task::Refine],
            (false, true) => [gentle, eager, patient].map(Task::Weigh).into(),
            (false, false) => vec![Task::Refine, Task::Weigh(gentle)],
        };
        let guide = matches!(tasks[0], Task::Refine)
            .then(|| Guide::new(instance, relaxation, standing.grain, &standing.best));
        Self { instance, tasks, guide, map }
    }

    /// The number of lanes, where `wanted` would keep the threads busy. The first two tasks always run.
    pub fn lanes(&self, wanted: usize) -> usize {
        if matches!(self.tasks[0], Task::Sweep(_)) { 1 } else { wanted.max(self.tasks.len().min(2)) }
    }
}

pub(super) struct Lane<'a> {
    number: usize,
    rng: Stream,
    walk: Option<Walk<'a>>,
    /// The searches that it has given up.
    restarts: usize,
    /// The work by which earlier rounds were overrun, since an attempt or a sweep is never cut short.
    debt: usize,
}

/// A search of the whole component, with the work that it has had in all and until its last gain.
struct Walk<'a> {
    search: Search<'a>,
    work: usize,
    fruitful_work: usize,
}

impl<'a> Lane<'a> {
    pub fn new(number: usize, rng: Stream) -> Self {
        Self { number, rng, walk: None, restarts: 0, debt: 0 }
    }

    /// A cover that is no worse than the best one, after about this much work.
    pub fn run(&mut self, plan: &Plan<'a>, standing: &Standing, work: usize, control: &Control) -> Cover {
        let Plan { instance, guide, map, .. } = plan;
        let (mut cover, mut budget) =
            (standing.best.clone(), Budget::for_round(work.saturating_sub(self.debt), control));
        while budget.is_left() && standing.bound <= standing.grain.limit(cover.cost) {
            let mut whole = Budget::new(usize::MAX, control);
            let found = match plan.tasks[self.number % plan.tasks.len()] {
                Task::Refine => {
                    guide.as_ref().and_then(|guide| guide.attempt(&cover, &mut self.rng, &mut whole))
                }
                Task::Sweep(policy) => {
                    map.as_ref().map(|map| map.sweep(&cover, policy, &mut self.rng, &mut whole))
                }
                Task::Weigh(_)
                    if self.walk.is_none() && !has_time_for(SET_UP_WORK * instance.size(), control) =>
                {
                    break;
                }
                Task::Weigh(policy) => self.weigh(instance, policy, &cover, standing.bound, &mut budget),
            };
            if let Some(found) = found {
                cover = crossover::merge(instance, &cover, &found);
            }
            budget.spend(whole.spent() + instance.row_count() + instance.column_count());
        }
        if !control.has_deadline() {
            self.debt = (self.debt + budget.spent()).saturating_sub(work);
        }
        cover
    }

    /// Goes on with the lane's search, which at first follows the best cover of all lanes. Once it has stalled, each
    /// lane but the first starts afresh, on its own and with another policy: on a regular instance a search soon
    /// settles on one pattern, and more time does less than another draw.
    fn weigh(
        &mut self,
        instance: &'a Instance,
        policy: Policy,
        best: &Cover,
        enough: f64,
        budget: &mut Budget,
    ) -> Option<Cover> {
        let (restarts, before) = (self.restarts, budget.spent());
        let walk = self.walk.get_or_insert_with(|| {
            let (policy, start) = if restarts == 0 {
                (policy, best.clone())
            } else {
                let policies = [Policy::patient, Policy::gentle, Policy::patient, Policy::eager];
                let first = self.rng.random_range(0..instance.column_count() as u32);
                (policies[(restarts - 1) % policies.len()](instance), greedy::complete(instance, vec![first]))
            };
            let (weights, rng) = (policy.even_weights(instance), Stream::from_rng(&mut self.rng));
            Walk {
                search: Search::new(instance, &start.columns, &weights, policy, rng),
                work: 0,
                fruitful_work: 0,
            }
        });
        if restarts == 0 {
            walk.search.adopt(&best.columns);
        }
        let found = walk.search.run(enough, budget);
        walk.work += budget.spent() - before;
        if found.is_some() {
            walk.fruitful_work = walk.work;
        }
        if self.number > 0 && walk.work > 2 * walk.fruitful_work + STALLED_WORK * instance.size() {
            (self.walk, self.restarts) = (None, restarts + 1);
        }
        found
    }
}
