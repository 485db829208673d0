//! The default method: reduce, bound, split into components, and search each in the way that suits it.

mod component;
mod ladder;
mod rounds;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use lp_core::{Control, Progress};

use crate::search::Found;
use crate::search::effort::{Effort, has_time_for};
use crate::search::instance::{Cover, Grain, Instance};
use crate::search::proof::{self, FULL_BITS, Proof};
use crate::search::reduce::Kernel;
use crate::search::relaxation::{Goal, Relaxation};
use crate::search::{cliques, greedy, start};
use crate::{Options, Result};

/// The share of the time left that reductions may take. They rarely need it.
const REDUCING_SHARE: f64 = 0.25;

/// What a stage of the bound may spend: a share of the time left, and a fixed work plus some for each entry.
struct Allowance {
    share: f64,
    work: usize,
    work_per_entry: usize,
}

impl Allowance {
    fn effort(&self, instance: &Instance, control: &Control) -> Effort {
        Effort::new(self.work + self.work_per_entry * instance.size(), &control.portion(self.share))
    }
}

/// Where the LP steers the search, it comes first.
const GUIDING_LP: Allowance = Allowance { share: 0.85, work: 100_000_000, work_per_entry: 400 };
/// Where it only gives the bound, the search needs the time more.
const BOUNDING_LP: Allowance = Allowance { share: 0.15, work: 20_000_000, work_per_entry: 150 };
const CLIQUES: Allowance = Allowance { share: 0.15, work: 30_000_000, work_per_entry: 150 };

/// The work, for each entry, of the steps of a stage that cannot be stopped. Without time for them it is left out.
const ROUNDING_WORK: usize = 25;
const CLIQUES_WORK: usize = 300;
/// The work, for each entry, of checking the reductions and the cliques at the end.
const CHECKING_WORK: usize = 10;
const CLIQUE_CHECKING_WORK: usize = 60;

/// What the method needs to know beyond the instance.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub options: &'a Options,
    /// The caller's own cover.
    pub start: Option<&'a Cover>,
    /// The cost of what is already chosen, for progress reports.
    pub offset: f64,
}

/// The best cover of an instance so far, and the best bound.
struct Incumbent {
    best: Cover,
    /// No cover costs less. It is rounded up to the grain.
    bound: f64,
    grain: Grain,
}

impl Incumbent {
    fn new(instance: &Instance, best: Cover, bound: f64) -> Self {
        let grain = Grain::of(&instance.costs);
        Self { best, bound: grain.round_up(bound), grain }
    }

    /// The most that a better cover can cost.
    fn limit(&self) -> f64 {
        self.grain.limit(self.best.cost)
    }

    /// Whether a better cover may exist.
    fn is_open(&self) -> bool {
        self.bound <= self.limit() && self.best.cost > 0.0
    }

    fn raise_bound(&mut self, bound: f64) {
        self.bound = self.bound.max(self.grain.round_up(bound));
    }
}

pub(crate) fn solve(instance: &Arc<Instance>, setting: Setting<'_>, control: &Control) -> Result<Found> {
    control.report(Progress::stage("reducing"));
    let kernel = Kernel::of(instance, false, &control.portion(REDUCING_SHARE));
    let (reduced, offset) = (&kernel.part.instance, kernel.offset(instance));

    control.report(Progress::stage("bounding"));
    let (relaxation, mut incumbent) = relax(reduced, control);
    if let Some(start) = setting.start.and_then(|start| start::within(&kernel.part, &start.columns)) {
        incumbent.best.keep_cheaper(start);
    }
    let grain = incumbent.grain;
    let mut written =
        Proof::by_duality(grain, proof::multipliers(&relaxation.dual, FULL_BITS), relaxation.bound);
    let mut checking = CHECKING_WORK * instance.size();
    if reduced.is_plain() && incumbent.is_open() && has_time_for(CLIQUES_WORK * reduced.size(), control) {
        let (goal, mut effort) = (Goal::precise(incumbent.limit()), CLIQUES.effort(reduced, control));
        if let Some((multipliers, bound)) = cliques::strengthen(reduced, &relaxation, goal, &mut effort) {
            written = Proof::by_duality(grain, multipliers, bound);
            incumbent.raise_bound(bound);
            checking += CLIQUE_CHECKING_WORK * reduced.size();
        }
    }
    if incumbent.is_open() {
        let control = &control.reserving(Duration::from_nanos(checking as u64));
        let setting = Setting { offset: setting.offset + offset, ..setting };
        let searched = rounds::search(reduced, &relaxation, &mut incumbent, setting, control)?;
        written = searched.filter(|searched| searched.bound > written.bound).unwrap_or(written);
    }
    Ok(Found {
        cover: kernel.lift(instance, &incumbent.best.columns),
        dual: kernel.lift_dual(instance, &relaxation.dual),
        is_optimal: !incumbent.is_open(),
        proof: Proof { bound: offset + written.bound, steps: kernel.lift_proof(instance, written.steps) },
    })
}

/// A first cover at once, then the LP and the cover that it rounds to.
fn relax(instance: &Instance, control: &Control) -> (Relaxation, Incumbent) {
    let (first, mut relaxation) =
        rayon::join(|| greedy::first_cover(instance), || Relaxation::start(instance));
    let mut incumbent = Incumbent::new(instance, first, relaxation.bound);
    let rounding_work = ROUNDING_WORK * instance.working_size();
    if incumbent.is_open() && has_time_for(2 * rounding_work, control) {
        let allowance =
            if instance.is_wide() || !instance.has_equal_costs() { GUIDING_LP } else { BOUNDING_LP };
        relaxation.improve(
            instance,
            Goal::precise(incumbent.limit()),
            &mut allowance.effort(instance, control),
        );
        incumbent.raise_bound(relaxation.bound);
        if incumbent.is_open() && has_time_for(rounding_work / 4, control) {
            incumbent.best.keep_cheaper(relaxation.rounded(instance));
        }
    }
    (relaxation, incumbent)
}
