//! Coverage and the other sums of concave curves over columns: greedy, swaps, and multipliers for the columns.

use std::time::Instant;

use lp_core::Control;
use lp_core::lists::WeightedLists;
use lp_core::random::stream;

use super::multipliers::{self, Goal, Relaxation};
use super::{Found, Proof, Task, bounds};
use crate::function::bound::Linear;
use crate::function::builtin::{ConcaveOverFeatures, Curve, Features};
use crate::function::swap::Search;
use crate::function::{Oracle, greedy};
use crate::numeric::lesser;
use crate::select::{Objective, verify};
use crate::{Result, entries};

/// Swaps are sought among this many items for each pick, and this many more.
const SHORTLIST: (usize, usize) = (2, 100);
/// The first temperature of annealing, as a share of a pick's average loss.
const TEMPERATURE: f64 = 0.02;
/// Entries that annealing may read in the first round, and the most sweeps that this buys.
const ANNEALING: (usize, usize) = (100_000, 50);
/// The multipliers take as many steps in this range as read about [`STEP_WORK`] entries.
const STEPS: (usize, usize) = (96, 600);
const STEP_WORK: usize = 5_000_000;

pub(super) fn solve(features: &Features, task: Task) -> Result<Found> {
    let Task { constraints, control, .. } = task;
    let (objective, mut oracle) = (Objective::Features(features.clone()), features.oracle());
    let clock = Instant::now();
    let mut picks = task.greedy().run(&mut oracle, constraints, control);
    // Putting the last picks in order takes no longer than finding the first did.
    let control = &control.reserving(clock.elapsed());
    let task = Task { control, ..task };
    let mut multipliers = first_multipliers(features, oracle.totals());
    let mut proof = Proof::of_multipliers(multipliers.clone(), bounds::of_features(features, &multipliers));
    if features.curve != Curve::Root {
        let constant = features.caps.iter().sum();
        let all_caps = Linear::of_sums(constant, vec![0.0; features.items()], multipliers.len());
        proof = proof.tighter(Proof::of_multipliers(vec![0.0; multipliers.len()], all_caps), constraints);
    }
    if task.may_swap() && !control.should_stop() {
        let is_whole = objective.is_whole();
        for (round, effort) in task.rounds().enumerate() {
            if proof.meets(oracle.value(), is_whole, constraints) || control.should_stop() {
                break;
            }
            let (value, steps, work) =
                (oracle.value(), (effort * STEPS.0, effort * STEPS.1), effort * STEP_WORK);
            let enough = multipliers::enough(value, is_whole);
            let goal = Goal { constraints, picks: &picks, value, enough, caps: &features.caps, steps, work };
            let linear;
            (multipliers, linear) =
                multipliers::minimise(features, multipliers, &goal, &control.portion(0.5));
            picks = improve(features, &mut oracle, &picks, &linear.scores, task, (round, effort));
            proof = proof.tighter(Proof::of_multipliers(multipliers.clone(), linear), constraints);
        }
        picks = greedy::ordered(&mut features.oracle(), constraints, &picks, &Control::new());
    }
    Ok(Found { trace: verify::trace(&objective, &picks)?, picks, proof, cut_short: control.stop_reason() })
}

/// Swaps with the items that score highest under the multipliers, which any near-optimal set draws on.
fn improve(
    features: &Features,
    oracle: &mut ConcaveOverFeatures,
    picks: &[usize],
    scores: &[f64],
    task: Task,
    (round, effort): (usize, usize),
) -> Vec<usize> {
    let shortlist = task.constraints.promising(scores, picks, SHORTLIST);
    let entries = shortlist.len() * entries::stored(&features.matrix).div_ceil(features.items());
    let mut search = Search::new(oracle, task.constraints, picks, task.control);
    search.descend(&shortlist, 3);
    let sweeps = (effort * ANNEALING.0 / entries.max(1)).min(effort * ANNEALING.1);
    if sweeps >= 5 {
        search.anneal(
            &shortlist,
            sweeps,
            TEMPERATURE,
            &mut stream(task.options.seed, "annealing", round as u64),
        );
    }
    search.picks()
}

/// Multipliers that fit the totals of a good set: the tangent of a root, and for a cap, half of it where the
/// column has just reached it.
fn first_multipliers(features: &Features, totals: &[f64]) -> Vec<f64> {
    let multiplier = |(&total, &cap): (&f64, &f64)| match features.curve {
        Curve::Root => total.sqrt() / 2.0,
        Curve::Covered | Curve::Capped => (1.5 * cap - total).clamp(0.0, cap),
    };
    totals.iter().zip(&*features.caps).map(multiplier).collect()
}

/// A weight is the root of an entry, or its share of the cap.
impl Relaxation for Features<'_> {
    type Weight = f64;
    const STRIDE: f64 = 3.0;

    fn constant_slope(&self) -> f64 {
        if self.curve == Curve::Root { 1.0 } else { -1.0 }
    }

    fn price(&self, multipliers: &[f64]) -> Linear {
        bounds::of_features(self, multipliers)
    }

    fn push_entries(&self, item: usize, lists: &mut WeightedLists<f64>) {
        self.for_each_amount(item, |column, amount| {
            let weight = if self.curve == Curve::Root {
                amount.sqrt()
            } else {
                lesser(amount / self.caps[column], 1.0)
            };
            lists.push(&[column as u32], &[weight]);
        });
        lists.end_list();
    }

    #[inline(always)]
    fn term(&self, multiplier: f64, weight: f64) -> f64 {
        if self.curve == Curve::Root { bounds::root_term(multiplier, weight) } else { multiplier * weight }
    }

    #[inline(always)]
    fn steepness(&self, multiplier: f64, weight: f64) -> f64 {
        if self.curve == Curve::Root { lesser(weight / (2.0 * multiplier), 1.0).powi(2) } else { weight }
    }
}
