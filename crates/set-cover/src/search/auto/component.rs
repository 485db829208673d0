//! The search of one component. In each round several workers start from the same best cover and work apart; then
//! their covers are merged in a fixed order, so that the result does not depend on the threads.

use std::sync::Arc;

use lp_core::{Control, random};
use rayon::prelude::*;

use super::Incumbent;
use super::worker::{Portfolio, Worker};
use crate::Result;
use crate::search::branch::Tree;
use crate::search::effort::Effort;
use crate::search::instance::{Cover, Instance};
use crate::search::relaxation::{Goal, Relaxation};
use crate::search::{crossover, mip};

/// The work, for each entry, of bringing a component's LP up to date.
const LP_WORK: usize = 50;
/// A component with up to this many entries first gets a short branch and bound, with this much work for each.
const SMALL: usize = 1000;
const SMALL_TREE_WORK: usize = 2000;
/// Branch and bound goes on if its estimated work is no more than this many times the work so far.
const PATIENCE: f64 = 10.0;
const EXACT_PATIENCE: f64 = 100.0;
const MIN_WORK_SO_FAR: usize = 30_000_000;
/// Any other tree gets one worker's work divided by this, to improve the estimate of its size.
const PROBING_DIVISOR: usize = 16;
/// The work, for each entry, before the first tree: it needs a good cover, and its root is not cheap.
const WORK_BEFORE_TREE: usize = 200;

/// A component with its LP and a first cover.
pub(super) struct Piece {
    instance: Arc<Instance>,
    relaxation: Relaxation,
    first: Cover,
}

impl Piece {
    pub fn whole(instance: &Arc<Instance>, relaxation: &Relaxation, first: &Cover) -> Self {
        Self { instance: Arc::clone(instance), relaxation: relaxation.clone(), first: first.clone() }
    }

    /// Brings a point from the whole instance's LP up to date, and rounds it.
    pub fn prepare(instance: &Arc<Instance>, mut relaxation: Relaxation, control: &Control) -> Self {
        relaxation.improve(
            instance,
            Goal::precise(f64::INFINITY),
            &mut Effort::new(LP_WORK * instance.size(), control),
        );
        Self { instance: Arc::clone(instance), first: relaxation.rounded(instance), relaxation }
    }
}

/// What a component may spend in one round.
#[derive(Clone, Copy)]
pub(super) struct Round<'a> {
    pub workers: usize,
    /// For each worker.
    pub work: usize,
    pub is_exact: bool,
    pub control: &'a Control,
}

pub(super) struct Component<'a> {
    instance: &'a Instance,
    relaxation: &'a Relaxation,
    pub incumbent: Incumbent,
    seed: u64,
    number: u64,
    /// Made at the first round, which most small components never reach.
    search: Option<(Portfolio<'a>, Vec<Worker<'a>>)>,
    work: usize,
    tree: Option<Tree>,
    /// The best cost when the tree was last begun.
    tree_cost: f64,
    /// The work that the tree has been granted and has not used.
    tree_credit: isize,
}

impl<'a> Component<'a> {
    pub fn new(piece: &'a Piece, seed: u64, number: usize, control: &Control) -> Self {
        let Piece { instance, relaxation, first } = piece;
        let mut incumbent = Incumbent::new(instance, first.clone(), relaxation.bound);
        if incumbent.is_open()
            && instance.size() <= SMALL
            && !control.should_stop()
            && let Some(mut tree) = Tree::new(instance, relaxation, incumbent.limit())
        {
            let mut effort = Effort::new(SMALL_TREE_WORK * instance.size(), control);
            tree.run(instance, incumbent.grain, &mut incumbent.best, &mut effort);
            if tree.is_exhausted() {
                incumbent.bound = incumbent.best.cost;
            }
        }
        let (number, tree_cost) = (number as u64, f64::INFINITY);
        Self {
            instance,
            relaxation,
            incumbent,
            seed,
            number,
            search: None,
            work: 0,
            tree: None,
            tree_cost,
            tree_credit: 0,
        }
    }

    pub fn size(&self) -> usize {
        self.instance.working_size()
    }

    /// Whether the tree looks like finishing.
    pub fn may_be_proved(&self, is_exact: bool) -> bool {
        let patience = if is_exact { EXACT_PATIENCE } else { PATIENCE };
        self.tree
            .as_ref()
            .is_some_and(|tree| tree.expected_work() < patience * self.work.max(MIN_WORK_SO_FAR) as f64)
    }

    /// Hands the component to HiGHS.
    pub fn prove(&mut self, control: &Control) -> Result<()> {
        let Incumbent { best, bound, grain } = &mut self.incumbent;
        *bound = bound.max(mip::prove(self.instance, self.relaxation, *grain, best, control)?);
        Ok(())
    }

    /// One round of the workers, with the tree beside them.
    pub fn advance(&mut self, round: Round<'_>) {
        let tree_work = self.prepare_tree(round);
        let Self { instance, relaxation, ref incumbent, seed, number, .. } = *self;
        let (portfolio, workers) = self.search.get_or_insert_with(|| {
            let stream = |worker: usize| random::stream(seed, "search", number << 16 | worker as u64);
            let portfolio =
                Portfolio::choose(instance, relaxation, incumbent, &mut random::stream(seed, "plan", number));
            let workers = (0..portfolio.workers(round.workers))
                .map(|worker| Worker::new(worker, stream(worker)))
                .collect();
            (portfolio, workers)
        });
        // The tree runs first on the first worker's thread, and the workers share out what is left.
        let (worker_work, mut from_tree) =
            (round.work * round.workers / workers.len(), incumbent.best.clone());
        let tree = self.tree.as_mut().filter(|_| tree_work > 0);
        let work_of = |worker: usize| (worker_work * (worker + 1)).saturating_sub(tree_work).min(worker_work);
        let (tree_spent, covers): (usize, Vec<Cover>) = rayon::join(
            || {
                let mut effort = Effort::for_round(tree_work, round.control);
                tree.into_iter()
                    .for_each(|tree| tree.run(instance, incumbent.grain, &mut from_tree, &mut effort));
                effort.spent()
            },
            || {
                let workers = workers.par_iter_mut().enumerate();
                workers
                    .map(|(number, worker)| worker.run(portfolio, incumbent, work_of(number), round.control))
                    .collect()
            },
        );
        self.tree_credit -= tree_spent.max(tree_work) as isize;
        for cover in covers.iter().chain([&from_tree].into_iter().filter(|_| tree_work > 0)) {
            self.incumbent.best = crossover::merge(instance, &self.incumbent.best, cover);
        }
        if self.tree.as_ref().is_some_and(Tree::is_exhausted) {
            self.incumbent.bound = self.incumbent.best.cost;
        }
        if !self.incumbent.is_open() {
            (self.search, self.tree) = (None, None);
        }
    }

    /// Begins the tree again if a better cover may make it much smaller, and returns its work for this round.
    fn prepare_tree(&mut self, Round { workers, work, is_exact, .. }: Round<'_>) -> usize {
        self.work += workers * work;
        let is_promising = self.may_be_proved(is_exact);
        let most = match (is_promising, is_exact) {
            (true, true) => work * workers * 3 / 4,
            (true, false) => work.min(work * workers / 2),
            (false, _) => work / PROBING_DIVISOR,
        };
        if self.work < WORK_BEFORE_TREE * self.size() {
            return 0;
        }
        self.tree_credit += most as isize;
        if self.tree_credit > 0 && self.incumbent.best.cost < self.tree_cost && !is_promising {
            self.tree = Tree::new(self.instance, self.relaxation, self.incumbent.limit());
            self.tree_cost = self.incumbent.best.cost;
            self.tree_credit -= 2 * self.instance.size() as isize;
        }
        self.tree.as_ref().map_or(0, |_| self.tree_credit.clamp(0, most as isize) as usize)
    }
}
