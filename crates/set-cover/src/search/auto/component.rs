//! The search of one component. In each round several workers start from the same best cover and work apart; then
//! their covers are merged in a fixed order, so that the result does not depend on the threads.

use std::sync::{Arc, OnceLock};

use lp_core::{Control, random};
use rayon::prelude::*;

use super::Incumbent;
use super::ladder::{Grant, Ladder};
use super::worker::{Portfolio, Worker};
use crate::Result;
use crate::search::branch::Tree;
use crate::search::contraction::Contraction;
use crate::search::effort::Effort;
use crate::search::instance::{Cover, Instance};
use crate::search::proof::{self, FULL_BITS, Proof};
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
/// The ladder gets a round's work divided by this, unless the tree looks like finishing.
const LADDER_DIVISOR: usize = 12;
const EXACT_LADDER_DIVISOR: usize = 2;
/// Its patience where time is given or a proof is asked for, and elsewhere.
const LADDER_PATIENCE: usize = 20;
const QUICK_LADDER_PATIENCE: usize = 4;

/// A component with its LP and a first cover.
pub(super) struct Piece {
    instance: Arc<Instance>,
    relaxation: Relaxation,
    first: Cover,
    /// Made when the search begins.
    contraction: OnceLock<Option<Contraction>>,
}

impl Piece {
    pub fn whole(instance: &Arc<Instance>, relaxation: &Relaxation, first: &Cover) -> Self {
        Self {
            instance: Arc::clone(instance),
            relaxation: relaxation.clone(),
            first: first.clone(),
            contraction: OnceLock::new(),
        }
    }

    /// Brings a point from the whole instance's LP up to date, and rounds it.
    pub fn prepare(instance: &Arc<Instance>, mut relaxation: Relaxation, control: &Control) -> Self {
        relaxation.improve(
            instance,
            Goal::precise(f64::INFINITY),
            &mut Effort::new(LP_WORK * instance.size(), control),
        );
        Self {
            instance: Arc::clone(instance),
            first: relaxation.rounded(instance),
            relaxation,
            contraction: OnceLock::new(),
        }
    }
}

/// What a component may spend in one round.
#[derive(Clone, Copy)]
pub(super) struct Round<'a> {
    pub workers: usize,
    /// For each worker.
    pub work: usize,
    pub is_exact: bool,
    /// Whether a bound from outside the components is so far above theirs that no tree will reach it.
    pub is_outdone: bool,
    pub control: &'a Control,
}

pub(super) struct Component<'a> {
    instance: &'a Instance,
    relaxation: &'a Relaxation,
    contraction: &'a OnceLock<Option<Contraction>>,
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
    ladder: Ladder<'a>,
    /// The best bound that is written down. It has no steps while it is the LP's.
    written: Proof,
    /// The work of checking the tree, once it is finished.
    checking_work: usize,
}

impl<'a> Component<'a> {
    pub fn new(piece: &'a Piece, seed: u64, number: usize, control: &Control) -> Self {
        let Piece { instance, relaxation, first, contraction } = piece;
        let incumbent = Incumbent::new(instance, first.clone(), relaxation.bound);
        let mut component = Self {
            instance,
            relaxation,
            contraction,
            written: Proof { steps: Vec::new(), bound: incumbent.bound },
            incumbent,
            seed,
            number: number as u64,
            search: None,
            work: 0,
            tree: None,
            tree_cost: f64::INFINITY,
            tree_credit: 0,
            ladder: Ladder::new(instance, relaxation),
            checking_work: 0,
        };
        if component.incumbent.is_open() && instance.size() <= SMALL && !control.should_stop() {
            let Incumbent { best, grain, .. } = &mut component.incumbent;
            let mut effort = Effort::new(SMALL_TREE_WORK * instance.size(), control);
            component.tree = Tree::new(instance, relaxation, *grain, best.cost);
            component.tree.iter_mut().for_each(|tree| tree.run(instance, *grain, best, &mut effort));
            component.accept_tree();
            component.tree = None;
        }
        component
    }

    /// The best proof that is written down.
    pub fn into_proof(self) -> Proof {
        let Self { relaxation: Relaxation { dual, bound, .. }, incumbent, written, .. } = self;
        if written.steps.is_empty() {
            Proof::by_duality(incumbent.grain, proof::multipliers(dual, FULL_BITS), *bound)
        } else {
            written
        }
    }

    /// The work of checking its proof, or the one that may soon replace it.
    pub fn checking_work(&self) -> usize {
        let tree = self.tree.as_ref().filter(|_| self.is_tree_promising(false));
        tree.map_or(self.checking_work, Tree::checking_work).max(self.ladder.checking_work())
    }

    fn accept(&mut self, proof: Proof) {
        self.incumbent.bound = self.incumbent.bound.max(proof.bound);
        if proof.bound > self.written.bound && !proof.steps.is_empty() {
            self.written = proof;
        }
    }

    fn accept_tree(&mut self) {
        if let Some(tree) = self.tree.take_if(|tree| tree.is_exhausted()) {
            self.checking_work = tree.checking_work();
            self.accept(tree.into_proof(self.incumbent.grain, &self.incumbent.best));
        }
    }

    pub fn size(&self) -> usize {
        self.instance.working_size()
    }

    /// Whether the tree or the ladder looks like finishing within the patience of an exact solve.
    pub fn may_be_proved(&self) -> bool {
        self.is_tree_promising(true)
            || self
                .ladder
                .expected_work(&self.incumbent.best)
                .is_some_and(|work| self.can_wait_for(work as f64, true))
    }

    fn is_tree_promising(&self, is_exact: bool) -> bool {
        self.tree.as_ref().is_some_and(|tree| self.can_wait_for(tree.expected_work(), is_exact))
    }

    fn can_wait_for(&self, work: f64, is_exact: bool) -> bool {
        work < if is_exact { EXACT_PATIENCE } else { PATIENCE } * self.work.max(MIN_WORK_SO_FAR) as f64
    }

    /// Hands the component to HiGHS.
    pub fn prove(&mut self, control: &Control) -> Result<()> {
        let Incumbent { best, bound, grain } = &mut self.incumbent;
        *bound = bound.max(mip::prove(self.instance, self.relaxation, *grain, best, control)?);
        Ok(())
    }

    /// One round of the workers, with the tree and the ladder beside them.
    pub fn advance(&mut self, round: Round<'_>) {
        let tree_work = self.prepare_tree(round);
        let grant = self.grant(round);
        let steady = grant.filter(|&grant| self.ladder.works_steadily(&self.incumbent.best, grant));
        let ladder_work = steady.map_or(0, |grant| grant.work);
        let (ladder, written) = (&mut self.ladder, self.written.bound);
        let Self { instance, relaxation, contraction, ref incumbent, seed, number, .. } = *self;
        let (portfolio, workers) = self.search.get_or_insert_with(|| {
            let stream = |worker: usize| random::stream(seed, "search", number << 16 | worker as u64);
            let portfolio = Portfolio::choose(
                instance,
                relaxation,
                contraction,
                incumbent,
                &mut random::stream(seed, "plan", number),
            );
            let workers = (0..portfolio.workers(round.workers))
                .map(|worker| Worker::new(worker, stream(worker)))
                .collect();
            (portfolio, workers)
        });
        // The tree runs first on the first worker's thread, and the workers share out what is left.
        let (worker_work, mut from_tree) =
            (round.work * round.workers / workers.len(), incumbent.best.clone());
        let tree = self.tree.as_mut().filter(|_| tree_work > 0);
        let proving = tree_work + ladder_work;
        let work_of = |worker: usize| (worker_work * (worker + 1)).saturating_sub(proving).min(worker_work);
        let ((tree_spent, rung), covers): (_, Vec<Cover>) = rayon::join(
            || {
                let mut effort = Effort::for_round(tree_work, round.control);
                tree.into_iter()
                    .for_each(|tree| tree.run(instance, incumbent.grain, &mut from_tree, &mut effort));
                let rung = grant.and_then(|grant| ladder.climb(incumbent, written, &mut from_tree, grant));
                (effort.spent(), rung)
            },
            || {
                let workers = workers.par_iter_mut().enumerate();
                workers
                    .map(|(number, worker)| worker.run(portfolio, incumbent, work_of(number), round.control))
                    .collect()
            },
        );
        self.tree_credit -= tree_spent.max(tree_work) as isize;
        for cover in
            covers.iter().chain([&from_tree].into_iter().filter(|_| tree_work > 0 || grant.is_some()))
        {
            self.incumbent.best = crossover::merge(instance, &self.incumbent.best, cover);
        }
        rung.into_iter().for_each(|proof| self.accept(proof));
        self.accept_tree();
        if !self.incumbent.is_open() {
            (self.search, self.tree) = (None, None);
        }
    }

    /// The ladder's share of the round, if it has one.
    fn grant<'b>(
        &self,
        Round { workers, work, is_exact, is_outdone, control }: Round<'b>,
    ) -> Option<Grant<'b>> {
        let is_patient = is_exact || control.has_deadline();
        let is_needed =
            !self.is_tree_promising(is_exact) || self.ladder.expected_work(&self.incumbent.best).is_some();
        let is_alone = is_exact && !is_outdone && !self.is_tree_promising(true);
        (is_needed && self.work >= WORK_BEFORE_TREE * self.size()).then_some(Grant {
            work: workers * work / if is_alone { EXACT_LADDER_DIVISOR } else { LADDER_DIVISOR },
            patience: if is_patient { LADDER_PATIENCE } else { QUICK_LADDER_PATIENCE },
            has_trees: control.has_deadline() && !is_outdone,
            control,
        })
    }

    /// Begins the tree again if a better cover may make it much smaller, and returns its work for this round.
    fn prepare_tree(&mut self, Round { workers, work, is_exact, .. }: Round<'_>) -> usize {
        self.work += workers * work;
        let is_promising = self.is_tree_promising(is_exact);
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
            self.tree =
                Tree::new(self.instance, self.relaxation, self.incumbent.grain, self.incumbent.best.cost);
            self.tree_cost = self.incumbent.best.cost;
            self.tree_credit -= 2 * self.instance.size() as isize;
        }
        self.tree.as_ref().map_or(0, |_| self.tree_credit.clamp(0, most as isize) as usize)
    }
}
