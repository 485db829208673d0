//! Raising a component's bound rung by rung, in the way that suits its shape. Each rung is a whole proof, and costs
//! several times the one before, so that little is lost by beginning anew.

use lp_core::Control;

use super::Incumbent;
use crate::Step;
use crate::search::branch::Tree;
use crate::search::crossover;
use crate::search::effort::{Effort, has_time_for};
use crate::search::elimination::{self, Ordering, Tabulated};
use crate::search::instance::{Cover, Grain, Instance};
use crate::search::proof::Proof;
use crate::search::relaxation::Relaxation;
use crate::verify::enumeration::{self, Enumeration};

/// The work that is expected of the first rung.
const FIRST_WORK: usize = 1_000_000;
/// A rung that cannot be paused is given up at this many times its expected work, unless the credit reaches further.
const OVERRUN: usize = 10;
/// Any rung may cost this many times the credit.
const MIN_PATIENCE: usize = 2;
/// The cells that enumeration looks at in a unit of work, and how much dearer each further column makes it.
const CELLS_PER_WORK: usize = 32;
const ENUMERATION_GROWTH: usize = 50;
/// The work, for each entry, of beginning to order the rows, and of the first tables.
const ORDERING_WORK: usize = 100;
const TABLES_WORK: usize = 1500;
/// The limit on a table's states quadruples from rung to rung, within this range.
const STATES: (usize, usize) = (512, 1 << 17);
const TABLES_GROWTH: usize = 4;
/// A tree aims to close this share of the gap, and at least one grain.
const TREE_STRIDE: f64 = 1.0 / 16.0;

/// What the ladder may spend in one round.
#[derive(Clone, Copy)]
pub(super) struct Grant<'a> {
    pub work: usize,
    /// A rung that looks like closing the gap may cost this many times the credit.
    pub patience: usize,
    /// Whether trees, which gain slowly, are worth their work.
    pub has_trees: bool,
    pub control: &'a Control,
}

/// How far the ladder has come with dynamic programming.
enum Tables {
    Untried,
    Ordering(Ordering),
    Ready { order: Vec<u32>, states: usize, may_close: bool },
    Unsuited,
}

struct Account {
    /// The work that the ladder has been granted and has not used.
    credit: isize,
    /// The work that the next rung looks like taking, if it cannot be paused.
    expected: usize,
}

impl Account {
    /// Runs a rung that cannot be paused, if the credit allows. The next is expected to take `growth` times as much.
    fn attempt<T>(
        &mut self,
        may_close: bool,
        growth: usize,
        grant: Grant<'_>,
        rung: impl FnOnce(&mut Effort) -> Option<T>,
    ) -> Option<T> {
        let allowed = self.credit as usize * if may_close { grant.patience } else { MIN_PATIENCE };
        if self.expected > allowed || !has_time_for(self.expected, grant.control) {
            return None;
        }
        let mut effort = Effort::new(allowed.max(OVERRUN * self.expected), grant.control);
        let outcome = rung(&mut effort);
        self.credit -= effort.spent() as isize;
        self.expected = effort.spent() * if outcome.is_some() { growth } else { 2 };
        outcome
    }
}

pub(super) struct Ladder<'a> {
    instance: &'a Instance,
    relaxation: &'a Relaxation,
    account: Account,
    tables: Tables,
    tree: Option<Tree>,
    has_outgrown_trees: bool,
    /// The work of checking the last tree that was finished.
    checking_work: usize,
}

impl<'a> Ladder<'a> {
    pub fn new(instance: &'a Instance, relaxation: &'a Relaxation) -> Self {
        let (tree, has_outgrown_trees) = (None, false);
        Self {
            instance,
            relaxation,
            account: Account { credit: 0, expected: FIRST_WORK },
            tables: if elimination::suits(instance) { Tables::Untried } else { Tables::Unsuited },
            tree,
            has_outgrown_trees,
            checking_work: 0,
        }
    }

    /// The work that the next rung looks like taking, if it is of a kind that may close the gap.
    pub fn expected_work(&self, best: &Cover) -> Option<usize> {
        let may_close = match &self.tables {
            Tables::Untried => true,
            Tables::Ordering(ordering) => ordering.is_narrow(),
            Tables::Ready { may_close, .. } => *may_close,
            Tables::Unsuited => self.can_enumerate(best),
        };
        may_close.then_some(self.account.expected)
    }

    /// Whether it will use its grant in this very round, and not save it for a rung that cannot be paused.
    pub fn works_steadily(&self, best: &Cover, grant: Grant<'_>) -> bool {
        match self.tables {
            Tables::Unsuited => !self.can_enumerate(best) && grant.has_trees && !self.has_outgrown_trees,
            Tables::Ordering(_) => true,
            Tables::Untried | Tables::Ready { .. } => false,
        }
    }

    pub fn checking_work(&self) -> usize {
        self.checking_work + self.tree.as_ref().map_or(0, Tree::checking_work)
    }

    /// Works on a proof of more than the `written` bound. It may find a cover that is better than `best`.
    pub fn climb(
        &mut self,
        incumbent: &Incumbent,
        written: f64,
        best: &mut Cover,
        grant: Grant<'_>,
    ) -> Option<Proof> {
        self.account.credit += grant.work as isize;
        if self.account.credit <= 0 {
            None
        } else if !matches!(self.tables, Tables::Unsuited) {
            self.tabulate(incumbent.grain, best, grant)
        } else if self.can_enumerate(best) {
            self.enumerate(written, best, grant)
        } else if grant.has_trees && !self.has_outgrown_trees {
            self.branch(incumbent, written, best, grant)
        } else {
            None
        }
    }

    fn can_enumerate(&self, best: &Cover) -> bool {
        let instance = self.instance;
        enumeration::fits(instance.row_count(), instance.column_count(), best.columns.len() as u32)
            && instance.is_plain()
            && instance.has_equal_costs()
    }

    /// Orders the rows, and then runs the dynamic programme with ever larger tables.
    fn tabulate(&mut self, grain: Grain, best: &mut Cover, grant: Grant<'_>) -> Option<Proof> {
        let instance = self.instance;
        if matches!(self.tables, Tables::Untried)
            && self.account.credit as usize >= ORDERING_WORK * instance.size()
        {
            self.account.credit -= (ORDERING_WORK * instance.size()) as isize;
            self.tables = Tables::Ordering(Ordering::new(instance));
        }
        if let Tables::Ordering(ordering) = &mut self.tables {
            let mut effort = Effort::new(grant.work, grant.control);
            if let Some(order) = ordering.run(&mut effort) {
                self.account.expected = TABLES_WORK * instance.size();
                self.tables = Tables::Ready { order, states: STATES.0, may_close: ordering.is_narrow() };
            } else if ordering.is_hopeless() {
                self.tables = Tables::Unsuited;
            }
            self.account.credit -= effort.spent() as isize;
            return None;
        }
        let Tables::Ready { order, states, may_close } = &mut self.tables else { return None };
        let Tabulated { moves, bound, cover } =
            self.account.attempt(*may_close, TABLES_GROWTH, grant, |effort| {
                elimination::tabulate(instance, &self.relaxation.dual, order, *states, effort)
            })?;
        *best = crossover::merge(instance, best, &cover);
        *states *= 4;
        if *states > STATES.1 || bound <= self.relaxation.bound {
            self.tables = Tables::Unsuited;
        }
        // The tables round costs down in their last bits.
        let shown = if bound >= best.cost * (1.0 - 1e-8) { best.cost } else { grain.round_up(bound) };
        Some(Proof::rounded(grain, vec![Step::Tabulate { moves, bound }], shown))
    }

    /// Tries every choice of as many columns as the bound allows.
    fn enumerate(&mut self, written: f64, best: &mut Cover, grant: Grant<'_>) -> Option<Proof> {
        let (instance, cost) = (self.instance, self.instance.costs[0]);
        let count = (written / cost - 1e-6).ceil() as u32;
        let found = self.account.attempt(
            count as usize + 1 >= best.columns.len(),
            ENUMERATION_GROWTH,
            grant,
            |effort| {
                effort.spend(instance.row_count() * instance.column_count());
                Enumeration::new(&instance.columns, &vec![true; instance.row_count()]).cover(
                    count,
                    &mut |cells| {
                        effort.spend(cells / CELLS_PER_WORK);
                        effort.is_left()
                    },
                )
            },
        )?;
        let Some(columns) = found else {
            return Some(Proof { steps: vec![Step::Enumerate(count)], bound: f64::from(count + 1) * cost });
        };
        best.keep_cheaper(instance.cover(columns));
        None
    }

    /// Goes on with a tree that aims a little above the bound.
    fn branch(
        &mut self,
        incumbent: &Incumbent,
        written: f64,
        best: &mut Cover,
        grant: Grant<'_>,
    ) -> Option<Proof> {
        let (instance, grain) = (self.instance, incumbent.grain);
        if self.tree.is_none() {
            let stride = (TREE_STRIDE * (best.cost - written)).max(grain.step().unwrap_or(0.0));
            let target = grain.round_up(written + stride);
            // The component's own tree aims at the best cover.
            if target > grain.limit(best.cost) {
                self.has_outgrown_trees = true;
                return None;
            }
            self.tree = Tree::new(instance, self.relaxation, grain, target);
            self.account.credit -= 4 * instance.size() as isize;
        }
        let work = self.account.credit.clamp(0, grant.work as isize) as usize;
        let mut effort = Effort::for_round(work, grant.control);
        self.tree.iter_mut().for_each(|tree| tree.run(instance, grain, best, &mut effort));
        self.account.credit -= effort.spent().max(work) as isize;
        self.tree.take_if(|tree| !tree.is_written());
        self.has_outgrown_trees = self.tree.is_none();
        let tree = self.tree.take_if(|tree| tree.is_exhausted())?;
        self.checking_work = tree.checking_work();
        Some(tree.into_proof(grain, best))
    }
}
