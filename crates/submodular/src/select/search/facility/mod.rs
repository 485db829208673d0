//! Facility location without an n × n matrix.
//!
//! Good picks give each target a radius, a little past its second-nearest pick. One pass over all distances keeps
//! the pairs within the radii, about 2/k of them, and both the swaps and the multipliers work on those. No
//! multiplier exceeds its radius, so the bound holds for all pairs.
//!
//! A round is repeated with wider radii if many targets end up outside theirs. If the pairs do not fit in memory,
//! only some candidates are listed; a further pass then scores all of them, which gives the bound and the
//! candidates for the next round.

mod assignment;
mod dual;
pub(super) mod fast;
mod greedy;
mod likely;
mod listing;
mod order;
mod picks;
mod search;

use std::sync::Arc;
use std::time::Instant;

use lp_core::Progress;

pub(super) use assignment::Assignment;
pub use likely::CONFIDENCE;
pub use likely::Prices;
pub(super) use likely::{Likely, Sample, cap_for};
pub(super) use order::most_alike;
pub(super) use picks::{Assessed, assign};

use super::{Found, Proof, Task};
use crate::Result;
use crate::function::Distances;
use crate::function::builtin::NearPairs;
use crate::select::search::tiles::Tiles;

/// Radii are widened while the listed pairs understate the cost by more than this share.
const HIDDEN_SHARE: f64 = 4e-3;
/// A radius of this many times the whole cost is cut back, since rounding at its scale hides what matters.
const MAX_OVERREACH: f32 = 100.0;
/// Unlisted candidates are worth another round while they weaken the bound by more than this share of the cost.
const UNLISTED_SHARE: f64 = 2e-3;
/// The most rounds without a deadline. Each can cost one or two passes.
const MAX_ROUNDS: usize = 5;
/// When searching until a deadline, rounds become twice as long after this many.
const ROUNDS_PER_DOUBLING: usize = 4;
/// The time kept back from a deadline to order and value the last picks, in passes over the picks' distances.
const FINISHING_PASSES: u32 = 6;
/// Until such a pass can be timed, the reserve is the time that making the tiles took, times 1 + k over this.
const PICKS_PER_PREPARATION: f64 = 300.0;

pub(super) fn solve(distances: &Distances, task: Task) -> Result<Found> {
    let clock = Instant::now();
    let tiles = Tiles::new(distances, task.constraints.most_picks());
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
    let searched = if distances.targets() < 2 * best.picks.len() { distances.candidates() } else { 0 };
    let passes = f64::from(FINISHING_PASSES) + searched as f64 / best.picks.len() as f64;
    let control = task.control.reserving(clock.elapsed().mul_f64(passes));
    let mut rounds = Rounds::new(&tiles, Task { control: &control, ..task }, max_pairs, best);
    rounds.run(is_random, pairs);
    let mut picks =
        if task.may_swap() { rounds.best.ordered(&tiles, task.constraints) } else { rounds.best.picks };
    let value = |picks: &[usize]| {
        if distances.is_weighted() {
            assign(distances, picks)
        } else {
            picks::assign_by(&tiles, picks, distances)
        }
        .trace()
    };
    let mut trace = value(&picks);
    // Among the targets themselves, a pick is idle only once every row has an equal among the picks.
    let has_other_targets =
        !Arc::ptr_eq(&distances.from, &distances.to) || distances.candidates() != distances.targets();
    if has_other_targets
        && distances.penalties.is_none()
        && distances.listed().is_none()
        && trace.represents.contains(&0)
    {
        picks = order::refill(distances, task.constraints, &picks, &trace.represents);
        trace = value(&picks);
    }
    let mut penalties = 0.0;
    for (value, &pick) in trace.values.iter_mut().zip(&picks) {
        penalties += distances.penalty(pick);
        *value += penalties;
    }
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

    /// Improves the picks, widens the radii to suit what it finds, and says whether the old ones were far off.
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
        let most = (2.0 * self.best.cost) as f32;
        let is_too_wide = most > 0.0 && self.radii.iter().any(|&radius| radius > MAX_OVERREACH * most);
        if is_too_wide {
            self.radii.iter_mut().for_each(|radius| *radius = radius.min(most));
        }
        is_too_narrow || is_too_wide
    }

    fn is_proved(&self) -> bool {
        self.proof.meets(-self.best.cost * self.tiles.unit, self.is_whole, self.task.constraints)
    }
}
