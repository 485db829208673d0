//! The portfolio of searches that suit a component, and the workers that run them.

use std::sync::OnceLock;

use lp_core::Control;
use lp_core::random::Stream;
use rand::{RngExt, SeedableRng};

use super::Incumbent;
use crate::search::contraction::Contraction;
use crate::search::effort::{Effort, has_time_for};
use crate::search::instance::{Cover, Instance};
use crate::search::refinement::Guide;
use crate::search::regions::Regions;
use crate::search::relaxation::Relaxation;
use crate::search::weighting::{Policy, Search};
use crate::search::{crossover, greedy, symmetry};
use Strategy::{Contracted, Refine, RowWeighting, Sweep};

/// An LP whose bound is under this share of its rounding's cost says little about which columns to use.
const WEAK_LP: f64 = 0.7;
/// Scoring pairs reads every column of a row. Past this many entries for a row, steps are too few to matter.
const MAX_PAIR_WORK: usize = 100_000;
/// The work, for each entry, of starting a search of the whole component, which cannot be stopped.
const SET_UP_WORK: usize = 20;
/// A search has stalled after as much work as led to its last gain, and this much more for each entry. Less gives
/// more restarts, each with a poorer result.
const STALLED_WORK: usize = 6000;

/// The kind of search that a worker runs.
#[derive(Clone, Copy)]
enum Strategy {
    /// Column fixing and refinement, guided by the LP.
    Refine,
    /// One long search of the whole component.
    RowWeighting(Policy),
    /// The same, of the component with its cliques contracted.
    Contracted(Policy),
    /// Sweeps of regions, which use all threads by themselves.
    Sweep(Policy),
}

/// The strategies that the workers take in turn, and what they share.
pub(super) struct Portfolio<'a> {
    instance: &'a Instance,
    strategies: Vec<Strategy>,
    guide: Option<Guide<'a>>,
    regions: Option<Regions<'a>>,
    contraction: Option<&'a Contraction>,
}

impl<'a> Portfolio<'a> {
    /// Chooses by the component's shape. With many columns for each row, or with different costs, reduced costs
    /// tell the columns that matter. With equal costs the LP can be nearly flat, and then only weights can steer.
    pub fn choose(
        instance: &'a Instance,
        relaxation: &'a Relaxation,
        contraction: &'a OnceLock<Option<Contraction>>,
        incumbent: &Incumbent,
        rng: &mut Stream,
    ) -> Self {
        let [gentle, eager, patient] =
            [Policy::gentle, Policy::eager, Policy::patient].map(|policy| policy(instance));
        let pair_work =
            (instance.size() / instance.row_count()) * (instance.size() / instance.column_count());
        let is_flat = relaxation.bound < WEAK_LP * incumbent.best.cost && pair_work <= MAX_PAIR_WORK;
        let regions = Regions::of(instance, rng);
        let may_contract =
            regions.is_none() && !instance.is_wide() && instance.is_plain() && gentle.scores_pairs;
        let contraction =
            contraction.get_or_init(|| may_contract.then(|| Contraction::of(instance))?).as_ref();
        let strategies = match (instance.is_wide(), gentle.scores_pairs) {
            _ if regions.is_some() => vec![Sweep(gentle)],
            _ if contraction.is_some() => vec![Contracted(eager), Contracted(gentle), RowWeighting(gentle)],
            (true, true) if is_flat => {
                vec![Refine, RowWeighting(patient), RowWeighting(patient)]
            }
            (true, _) => vec![Refine],
            (false, true) => [gentle, eager, patient].map(RowWeighting).into(),
            (false, false) => vec![Refine, RowWeighting(gentle)],
        };
        let guide = matches!(strategies[0], Refine)
            .then(|| Guide::new(instance, relaxation, incumbent.grain, &incumbent.best));
        Self { instance, strategies, guide, regions, contraction }
    }

    /// The number of workers, where `wanted` would keep the threads busy. The first two strategies always run.
    pub fn workers(&self, wanted: usize) -> usize {
        if matches!(self.strategies[0], Sweep(_)) { 1 } else { wanted.max(self.strategies.len().min(2)) }
    }
}

pub(super) struct Worker<'a> {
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
    gained_at: usize,
}

impl<'a> Worker<'a> {
    pub fn new(number: usize, rng: Stream) -> Self {
        Self { number, rng, walk: None, restarts: 0, debt: 0 }
    }

    /// A cover that is no worse than the best one, after about this much work.
    pub fn run(
        &mut self,
        portfolio: &Portfolio<'a>,
        incumbent: &Incumbent,
        work: usize,
        control: &Control,
    ) -> Cover {
        let Portfolio { instance, guide, regions, contraction, .. } = portfolio;
        let (mut cover, mut effort) =
            (incumbent.best.clone(), Effort::for_round(work.saturating_sub(self.debt), control));
        while effort.is_left() && incumbent.bound <= incumbent.grain.limit(cover.cost) {
            let mut whole = Effort::new(usize::MAX, control);
            let found = match portfolio.strategies[self.number % portfolio.strategies.len()] {
                Refine => guide.as_ref().and_then(|guide| guide.attempt(&cover, &mut self.rng, &mut whole)),
                Sweep(policy) => {
                    regions.as_ref().map(|regions| regions.sweep(&cover, policy, &mut self.rng, &mut whole))
                }
                RowWeighting(_) | Contracted(_)
                    if self.walk.is_none() && !has_time_for(SET_UP_WORK * instance.size(), control) =>
                {
                    break;
                }
                RowWeighting(policy) => self.resume(instance, policy, &cover, incumbent.bound, &mut effort),
                Contracted(policy) => contraction.and_then(|inner| {
                    let found = self.resume(&inner.instance, policy, &inner.first, 0.0, &mut effort)?;
                    Some(inner.lift(instance, &found))
                }),
            };
            if let Some(found) = found {
                cover = crossover::merge(instance, &cover, &found);
            }
            effort.spend(whole.spent() + instance.row_count() + instance.column_count());
        }
        if !control.has_deadline() {
            self.debt = (self.debt + effort.spent()).saturating_sub(work);
        }
        cover
    }

    /// Goes on with the worker's search, which at first follows the best cover of all workers. Once it has stalled,
    /// each worker but the first starts afresh with another policy: on a regular instance a search soon
    /// settles on one pattern, and more time gains less than a restart. Every other restart is from a symmetric
    /// cover, if there are any.
    fn resume(
        &mut self,
        instance: &'a Instance,
        policy: Policy,
        best: &Cover,
        enough: f64,
        effort: &mut Effort,
    ) -> Option<Cover> {
        let restarts = self.restarts;
        let symmetric = (self.walk.is_none() && restarts % 2 == 1)
            .then(|| {
                let mut whole = Effort::new(usize::MAX, effort.control());
                let cover = symmetry::symmetric_cover(instance, &mut self.rng, &mut whole);
                effort.spend(whole.spent());
                cover
            })
            .flatten();
        let before = effort.spent();
        let walk = self.walk.get_or_insert_with(|| {
            let (policy, start) = if restarts == 0 {
                (policy, best.clone())
            } else if let Some(start) = &symmetric {
                (Policy::patient(instance), start.clone())
            } else {
                let policies = [Policy::patient, Policy::gentle, Policy::patient, Policy::eager];
                let first = self.rng.random_range(0..instance.column_count() as u32);
                (policies[(restarts - 1) % policies.len()](instance), greedy::complete(instance, vec![first]))
            };
            let (weights, rng) = (policy.even_weights(instance), Stream::from_rng(&mut self.rng));
            Walk {
                search: Search::new(instance, &start.columns, &weights, policy, rng),
                work: 0,
                gained_at: 0,
            }
        });
        if restarts == 0 {
            walk.search.adopt(&best.columns);
        }
        let found = walk.search.run(enough, effort);
        walk.work += effort.spent() - before;
        if found.is_some() {
            walk.gained_at = walk.work;
        }
        if self.number > 0 && walk.work > 2 * walk.gained_at + STALLED_WORK * instance.size() {
            (self.walk, self.restarts) = (None, restarts + 1);
        }
        found.or(symmetric)
    }
}
