//! The search: folding, components, and rounds of growing length that are shared out among those still open.

use std::sync::Arc;
use std::time::Duration;

use lp_core::{Control, Progress};
use rayon::prelude::*;

use super::component::{Component, Piece, Round};
use super::{Incumbent, REDUCING_SHARE, Setting};
use crate::search::components;
use crate::search::effort::has_time_for;
use crate::search::instance::Instance;
use crate::search::proof::{self, Proof};
use crate::search::reduce::Kernel;
use crate::search::relaxation::Relaxation;
use crate::{Method, Result};

/// The workers of a run without a deadline. The number is fixed, so that the answer does not depend on the threads.
const WORKERS: usize = 4;
/// The work of a run without a deadline: so much for each entry, within this range, and then a little for each.
const WORK_PER_ENTRY: usize = 20_000;
const WORK_RANGE: (usize, usize) = (100_000_000, 4_000_000_000);
const MIN_WORK_PER_ENTRY: usize = 1000;
/// An exact solve turns to HiGHS after this part of that work, unless its own tree looks like finishing.
const EXACT_DIVISOR: usize = 4;
/// HiGHS's share of the time that is left then. It writes no proof and finds poor covers, so it gets little.
const PROVING_SHARE: f64 = 0.2;
/// Short rounds notice a proof early; long ones lose less in waiting for the slowest worker.
const FIRST_ROUND: usize = 1_000_000;
const LONGEST_ROUND: usize = 100_000_000;
/// The work, for each entry, of setting the search up and of ending a round. Neither can be stopped.
const SET_UP_WORK: usize = 100;
const MERGING_WORK: usize = 20;
/// The work, for each entry, of checking the folds and the components' multipliers at the end.
const CHECKING_WORK: usize = 40;

/// Improves the cover and the bound of `incumbent`, and returns the best proof that the components give.
pub(super) fn search(
    instance: &Arc<Instance>,
    relaxation: &Relaxation,
    incumbent: &mut Incumbent,
    setting: Setting<'_>,
    control: &Control,
) -> Result<Option<Proof>> {
    let size = instance.working_size();
    if !has_time_for(SET_UP_WORK * size, control) {
        return Ok(None);
    }
    let control = &control.reserving(Duration::from_nanos(((MERGING_WORK + CHECKING_WORK) * size) as u64));
    let may_fold = instance.row_lengths.iter().filter(|&&length| length == 2).count() > 1
        && !instance.is_wide()
        && instance.is_plain();
    let folded = if may_fold {
        Kernel::of(instance, true, &control.portion(REDUCING_SHARE))
    } else {
        Kernel::unchanged(instance)
    };
    let parts = components::split(&folded.part.instance);
    let pieces: Vec<Piece> = match &parts[..] {
        [only] if Arc::ptr_eq(&only.instance, instance) => {
            vec![Piece::whole(instance, relaxation, &incumbent.best)]
        }
        _ => {
            let (start, control) = (relaxation.within(&folded.part), control.portion(REDUCING_SHARE));
            parts
                .par_iter()
                .map(|part| Piece::prepare(&part.instance, start.within(part), &control))
                .collect()
        }
    };
    let component = |(number, piece)| Component::new(piece, setting.options.seed, number, control);
    let components = pieces.par_iter().enumerate().map(component).collect();

    let mut search = Search { components, offset: folded.offset(instance), incumbent, setting, control };
    let is_exact = setting.options.method == Method::Exact;
    search.run_rounds(size, is_exact, is_exact);
    if is_exact && search.is_open("proving") {
        let open = search.components.par_iter_mut().filter(|component| component.incumbent.is_open());
        let proving = control.portion(PROVING_SHARE);
        open.try_for_each(|component| component.prove(&proving))?;
        search.run_rounds(size, true, false);
    }

    let (covers, bound) = (parts.iter().zip(&search.components), search.totals().1);
    let columns: Vec<u32> =
        covers.flat_map(|(part, component)| part.lift(&component.incumbent.best.columns)).collect();
    let proofs: Vec<Proof> = search.components.into_iter().map(Component::into_proof).collect();
    incumbent.best.keep_cheaper(instance.cover(folded.lift(instance, &columns)));
    incumbent.bound = bound;

    let written = proofs.iter().fold(folded.offset(instance), |sum, proof| sum + proof.bound);
    let proofs = parts.iter().zip(proofs.into_iter().map(|proof| proof.steps));
    let steps = proof::join(Vec::new(), &folded.part.instance, proofs);
    Ok(Some(Proof { steps: folded.lift_proof(instance, steps), bound: written }))
}

struct Search<'a> {
    components: Vec<Component<'a>>,
    /// The cost that folding has settled.
    offset: f64,
    /// What was known before the search.
    incumbent: &'a Incumbent,
    setting: Setting<'a>,
    control: &'a Control,
}

impl Search<'_> {
    /// Rounds that come `before_highs` end early, unless they look like finding a proof.
    fn run_rounds(&mut self, size: usize, is_exact: bool, before_highs: bool) {
        let control = self.control;
        let workers = if control.has_deadline() { rayon::current_num_threads() } else { WORKERS };
        let fixed = (WORK_PER_ENTRY * size).clamp(WORK_RANGE.0, WORK_RANGE.1) + MIN_WORK_PER_ENTRY * size;
        let allowed = if before_highs {
            fixed / EXACT_DIVISOR
        } else if control.has_deadline() {
            usize::MAX
        } else {
            fixed
        };
        let (mut spent, mut work) = (0, FIRST_ROUND + 2 * MERGING_WORK * size);
        while self.is_open("searching") {
            let (control, is_outdone) = (&self.working(), self.is_outdone());
            let mut open: Vec<_> =
                self.components.iter_mut().filter(|component| component.incumbent.is_open()).collect();
            let may_finish =
                before_highs && spent < 4 * fixed && open.iter().all(|component| component.may_be_proved());
            if spent >= allowed && !may_finish {
                return;
            }
            let open_size: usize = open.iter().map(|component| component.size()).sum();
            open.par_iter_mut().for_each(|component| {
                let work = (work as f64 * component.size() as f64 / open_size as f64) as usize;
                component.advance(Round { workers, work, is_exact, is_outdone, control });
            });
            spent += workers * work;
            work = (work + work / 4).min(LONGEST_ROUND + 5 * MERGING_WORK * size);
        }
    }

    /// The control, less the time that it will take to check the trees.
    fn working(&self) -> Control {
        let checking: usize = self.components.iter().map(Component::checking_work).sum();
        self.control.reserving(Duration::from_nanos(checking as u64))
    }

    /// The best cost and bound.
    fn totals(&self) -> (f64, f64) {
        let (value, bound) =
            (self.sum(|incumbent| incumbent.best.cost), self.sum(|incumbent| incumbent.bound));
        (value.min(self.incumbent.best.cost), bound.max(self.incumbent.bound))
    }

    fn sum(&self, figure: fn(&Incumbent) -> f64) -> f64 {
        self.components.iter().fold(self.offset, |sum, component| sum + figure(&component.incumbent))
    }

    /// Whether the earlier bound, which has cliques, closes most of the gap that the components leave.
    fn is_outdone(&self) -> bool {
        self.incumbent.bound > self.sum(|incumbent| incumbent.bound).midpoint(self.totals().0)
    }

    /// Reports progress, and says whether there is reason and time to go on.
    fn is_open(&self, stage: &'static str) -> bool {
        let (value, bound) = self.totals();
        self.control
            .report(Progress::stage(stage).best(self.setting.offset + value, self.setting.offset + bound));
        let has_open_component = self.components.iter().any(|component| component.incumbent.is_open());
        has_open_component
            && self.incumbent.bound <= self.incumbent.grain.limit(value)
            && !self.working().should_stop()
    }
}
