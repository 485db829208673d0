//! Facility location without an n × n matrix.
//!
//! Good picks give each target a radius, a little past its second-nearest pick. One pass over all distances keeps
//! the pairs within the radii, about 2/k of them, and both the swaps and the multipliers work on those. No
//! multiplier exceeds its radius, so the bound holds for all pairs.
//!
//! A round is repeated with wider radii if many targets end up outside theirs. If the pairs do not fit in memory,
//! only some candidates are listed; a further pass then scores all of them, which gives the bound and the
//! candidates for the next round.

mod dual;
mod greedy;
mod listing;
mod picks;
mod search;

use std::sync::Arc;
use std::time::Instant;

use lp_core::Progress;

pub(super) use picks::{Assessed, assign};

use super::{Found, Proof, Task};
use crate::Result;
use crate::function::Distances;
use crate::function::builtin::NearPairs;
use crate::select::search::tiles::{Precision, Tiles};

/// Radii are widened while the listed pairs understate the cost by more than this share.
const HIDDEN_SHARE: f64 = 4e-3;
/// Unlisted candidates are worth another round while they weaken the bound by more than this share of the cost.
const UNLISTED_SHARE: f64 = 2e-3;
/// The most rounds without a deadline. Each can cost one or two passes.
const MAX_ROUNDS: usize = 5;
/// When searching until a deadline, rounds become twice as long after this many.
const ROUNDS_PER_DOUBLING: usize = 4;
/// The time kept back from a deadline to value the last picks, in passes over the picks' distances.
const FINISHING_PASSES: u32 = 4;
/// Until such a pass can be timed, the reserve is the time that making the tiles took, times 1 + k over this.
const PICKS_PER_PREPARATION: f64 = 300.0;

pub(super) fn solve(distances: &Distances, task: Task) -> Result<Found> {
    let clock = Instant::now();
    let tiles = Tiles::new(distances, task.constraints.most_picks(), Precision::Fastest);
    let finishing =
        clock.elapsed().mul_f64(1.0 + task.constraints.most_picks() as f64 / PICKS_PER_PREPARATION);
    let starting = Task { control: &task.control.reserving(finishing), ..task };
    let (tiles, max_pairs) = listing::prepare(tiles, starting)?;
    let ((start, is_random), pairs) = if task.may_swap() {
        (search::start(&tiles, starting, max_pairs), None)
    } else {
        let (picks, pairs) = greedy::picks(&tiles, starting, max_pairs);
        ((picks, false), pairs)
    };
    let start_cut_short = starting.control.stop_reason();
    let clock = Instant::now();
    let best = Assessed::new(&tiles, start);
    let control = task.control.reserving(FINISHING_PASSES * clock.elapsed());
    let mut rounds = Rounds::new(&tiles, Task { control: &control, ..task }, max_pairs, best);
    rounds.run(is_random, pairs);
    let picks =
        if task.may_swap() { rounds.best.ordered(&tiles, task.constraints) } else { rounds.best.picks };
    let trace = picks::assign_by(&tiles, &picks).trace();
    Ok(Found { picks, trace, proof: rounds.proof, cut_short: control.stop_reason().or(start_cut_short) })
}

/// The state that is carried from round to round. Distances are in the tiles' units, except in the proof.
struct Rounds<'a> {
    tiles: &'a Tiles<'a>,
    task: Task<'a>,
    max_pairs: usize,
    best: Assessed,
    radii: Vec<f32>,
    /// The last multipliers, and every candidate's score under them.
    prices: Option<(Vec<f64>, Vec<f64>)>,
    proof: Proof,
    is_whole: bool,
}

impl<'a> Rounds<'a> {
    fn new(tiles: &'a Tiles, task: Task<'a>, max_pairs: usize, best: Assessed) -> Self {
        let (radii, proof, is_whole) =
            (best.radii(tiles), dual::trivial(tiles.distances), tiles.distances.is_whole());
        Self { tiles, task, max_pairs, best, radii, prices: None, proof, is_whole }
    }

    fn run(&mut self, is_random: bool, wide_pairs: Option<NearPairs<f32>>) {
        let until_deadline = self.task.until_deadline && self.task.may_swap();
        let (mut effort, mut pairs) = (1, wide_pairs.map(|pairs| Arc::new(pairs.tightened(&self.radii))));
        for round in (0..).take_while(|&round| until_deadline || round < MAX_ROUNDS) {
            let Some(listed) = pairs.take().or_else(|| self.list(round)) else { return };
            let is_too_narrow =
                self.task.may_swap() && self.search(&listed, round, effort, is_random && round == 0);
            // With a deadline a bound comes first, in case there is no time for another round.
            if is_too_narrow
                && listed.lists_all()
                && round + 1 < MAX_ROUNDS
                && !self.task.control.has_deadline()
            {
                continue;
            }
            let unlisted_gap = self.prove(&listed, effort);
            let (cost, bound) =
                (self.best.cost * self.tiles.unit, -self.proof.linear.bound(self.task.constraints).value);
            self.task.control.report(Progress::stage("swaps").best(cost, bound));
            let is_settled = !is_too_narrow && unlisted_gap <= UNLISTED_SHARE * self.best.cost;
            if self.is_proved() || self.task.control.should_stop() || (is_settled && !until_deadline) {
                return;
            }
            if is_settled {
                effort = 1 << (round / ROUNDS_PER_DOUBLING).min(12);
                pairs = (listed.lists_all() && listed.radii == self.radii).then_some(listed);
            }
        }
    }

    /// Improves the picks, widens the radii to suit what it finds, and says whether the old ones understated its cost by much.
    fn search(&mut self, pairs: &Arc<NearPairs<f32>>, round: usize, effort: usize, is_random: bool) -> bool {
        let control = self.task.control.portion(0.5);
        let plan = search::Plan {
            round,
            effort,
            is_random,
            scores: self.prices.as_ref().map(|prices| &prices.1[..]),
        };
        let (picks, seen_cost) =
            search::improve(pairs, &self.best.picks, plan, Task { control: &control, ..self.task });
        let found =
            if picks == self.best.picks { self.best.clone() } else { Assessed::new(self.tiles, picks) };
        self.radii
            .iter_mut()
            .zip(found.radii(self.tiles))
            .for_each(|(radius, wanted)| *radius = radius.max(wanted));
        let is_too_narrow = found.cost - seen_cost > HIDDEN_SHARE * found.cost;
        if found.cost < self.best.cost {
            self.best = found;
        }
        is_too_narrow
    }

    fn is_proved(&self) -> bool {
        self.proof.meets(-self.best.cost * self.tiles.unit, self.is_whole, self.task.constraints)
    }
}
