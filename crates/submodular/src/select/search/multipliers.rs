//! Choosing Lagrange multipliers. Any multipliers give a valid bound, so nothing here needs to be exact.
//!
//! The bound is a constant plus the best sum of scores. Subgradient methods zigzag on it when many items are
//! nearly alike, because the best k then all lie in one place. So the best sum is smoothed with a temperature that
//! falls (Nesterov 2005), and minimised by gradient steps with momentum, each scaled by a bound on the curvature
//! in its multiplier.
//!
//! Few items are ever near the top, so steps see only a core of them. All are priced now and then, which gives
//! the true bound and the next core.

use lp_core::lists::WeightedLists;
use lp_core::random::stream;
use lp_core::simd::vectorised;
use lp_core::top_k::highest;
use lp_core::{Control, Element, OPTIMAL_GAP, Progress};
use rand::RngExt;
use rayon::prelude::*;

use crate::function::Constraints;
use crate::function::bound::Linear;
use crate::numeric::{greater, lesser, sum_pairs, union};

/// The core draws this many times as many items as a solution has, and this many more. A larger core makes slower
/// steps; a smaller one lets the items outside it rise unseen.
const CORE: (usize, usize) = (4, 100);
/// Items are drawn for the core at this many times the temperature, so that it reaches wherever scores are high.
const CORE_SPREAD: f64 = 2.0;
/// The noise of that draw repeats after this many items, which saves two logarithms for each of the others.
const NOISE_PERIOD: usize = 4093;
const STEPS_PER_PRICING: usize = 12;
/// The first and the last temperature, as shares of the gap for each pick. Steps are in proportion to it, and so
/// is the error that smoothing leaves.
const TEMPERATURE: (f64, f64) = (0.6, 0.06);
/// The share of the last step that the next one keeps.
const MOMENTUM: f64 = 0.8;
/// A multiplier's curvature falls by at most this factor a step, so that its steps stay short when no item uses it.
const FADING: f64 = 0.9;
/// An item with a smaller share than this is left out of the gradient.
const MIN_SHARE: f64 = 1e-3;
/// Entries of the core that one thread takes at a time.
const ENTRIES_PER_TASK: usize = 50_000;

/// A bound of the form: a constant that is linear in the multipliers, plus the best sum of the items' scores,
/// where a score is a sum of convex terms in single multipliers, with slopes from −1 to 1.
pub(super) trait Relaxation: Sync {
    type Weight: Element;

    /// The first step size, as a multiple of the largest that is always stable. Where items overlap little, longer ones
    /// are too; they are shortened if the bound rises.
    const STRIDE: f64;

    /// The constant's derivative in each multiplier: 1 or −1.
    fn constant_slope(&self) -> f64;
    /// The bound with every item's score.
    fn price(&self, multipliers: &[f64]) -> Linear;
    /// The part of an item's score that no multiplier changes.
    fn offset(&self, _item: usize) -> f64 {
        0.0
    }
    /// Appends the list of an item's multipliers and weights.
    fn push_entries(&self, item: usize, lists: &mut WeightedLists<Self::Weight>);
    fn term(&self, multiplier: f64, weight: Self::Weight) -> f64;
    /// The size of the term's derivative in the multiplier. Its sign is opposite to the constant's.
    fn steepness(&self, multiplier: f64, weight: Self::Weight) -> f64;
}

/// What the multipliers are optimised for.
pub(super) struct Goal<'a> {
    pub constraints: &'a Constraints,
    /// The best known set, and its value.
    pub picks: &'a [usize],
    pub value: f64,
    /// A bound this low ends the search.
    pub enough: f64,
    /// Each multiplier lies between 0 and this.
    pub caps: &'a [f64],
    /// The number of steps is within this range, and as many as read about `work` entries.
    pub steps: (usize, usize),
    pub work: usize,
}

/// A bound at or under this shows that `value` is optimal.
pub(super) fn enough(value: f64, is_whole: bool) -> f64 {
    value + (0.5 * OPTIMAL_GAP * value.abs()).max(if is_whole { 0.99 } else { 0.0 })
}

/// The best multipliers that were priced, and their bound.
pub(super) fn minimise<R: Relaxation>(
    relaxation: &R,
    start: Vec<f64>,
    goal: &Goal,
    control: &Control,
) -> (Vec<f64>, Linear) {
    let mut linear = relaxation.price(&start);
    let mut best = (linear.bound(goal.constraints).value, start.clone(), linear.clone());
    let (mut descent, mut in_use, mut done) = (Descent::new(start, R::STRIDE), Vec::new(), 0.0);
    for round in 0.. {
        if best.0 <= goal.enough || done >= 1.0 || control.should_stop() {
            break;
        }
        control.report(Progress { done: Some(done), ..Progress::stage("bound") });
        let gap =
            (best.0 - goal.value).min(goal.value.abs().max(best.0.abs())) / goal.picks.len().max(1) as f64;
        let temperature = (gap * TEMPERATURE.0 * (TEMPERATURE.1 / TEMPERATURE.0).powf(done)).max(1e-300);
        let mut core = Core::new(relaxation, goal, linear.scores, &in_use, temperature, round);
        for _ in (0..STEPS_PER_PRICING).take_while(|_| !control.should_stop()) {
            in_use = descent.step(&mut core);
        }
        let steps =
            (goal.work / (core.lists.entries() + 2 * goal.caps.len())).clamp(goal.steps.0, goal.steps.1);
        done += STEPS_PER_PRICING as f64 / steps as f64;
        linear = relaxation.price(&descent.multipliers);
        let bound = linear.bound(goal.constraints).value;
        if bound < best.0 {
            best = (bound, descent.multipliers.clone(), linear.clone());
        } else {
            descent.stride = (descent.stride / 2.0).max(1.0);
        }
    }
    (best.1, best.2)
}

/// The items that steps look at.
struct Core<'a, R: Relaxation> {
    relaxation: &'a R,
    goal: &'a Goal<'a>,
    temperature: f64,
    items: Vec<usize>,
    lists: WeightedLists<R::Weight>,
    /// By item; up to date for those in the core.
    scores: Vec<f64>,
}

impl<'a, R: Relaxation> Core<'a, R> {
    fn new(
        relaxation: &'a R,
        goal: &'a Goal,
        scores: Vec<f64>,
        in_use: &[usize],
        temperature: f64,
        round: u64,
    ) -> Self {
        // The highest scores after Gumbel noise are a sample in proportion to exp(score / its scale).
        let mut rng = stream(0, "core", round);
        let noise: Vec<f64> = (0..NOISE_PERIOD.min(scores.len()))
            .map(|_| -CORE_SPREAD * temperature * (-rng.random_range(1e-9..1.0_f64).ln()).ln())
            .collect();
        let noisy: Vec<f64> =
            scores.iter().zip(noise.iter().cycle()).map(|(score, noise)| score + noise).collect();
        let drawn = goal.constraints.promising(&noisy, goal.picks, CORE);
        let kept = highest(in_use.to_vec(), drawn.len(), |item| scores[item]);
        let (items, mut lists) = (union(&[&drawn, &kept]), WeightedLists::default());
        items.iter().for_each(|&item| relaxation.push_entries(item, &mut lists));
        Self { relaxation, goal, temperature, items, lists, scores }
    }

    /// Each item's share in the smoothed best set.
    fn shares(&mut self, multipliers: &[f64]) -> Vec<f64> {
        let Self { relaxation, lists, items, .. } = self;
        let score = |place| {
            lists.get(place).sum(multipliers, |multiplier, weight| relaxation.term(multiplier, weight))
        };
        let per_task = (ENTRIES_PER_TASK * items.len() / lists.entries().max(1)).max(1);
        let scores: Vec<f64> = (0..items.len()).into_par_iter().with_min_len(per_task).map(score).collect();
        items
            .iter()
            .zip(scores)
            .for_each(|(&item, score)| self.scores[item] = score + relaxation.offset(item));
        self.goal.constraints.soft_best(items, &self.scores, self.temperature)
    }
}

/// The state of the accelerated gradient descent.
struct Descent {
    multipliers: Vec<f64>,
    stride: f64,
    velocities: Vec<f64>,
    /// For each multiplier, the curvature times the temperature.
    curvatures: Vec<f64>,
    /// For each multiplier, Σ share · steepness over the items, and the same sum weighted by each item's total steepness.
    pulls: Vec<[f64; 2]>,
}

impl Descent {
    fn new(multipliers: Vec<f64>, stride: f64) -> Self {
        let count = multipliers.len();
        Self {
            multipliers,
            stride,
            velocities: vec![0.0; count],
            curvatures: vec![0.0; count],
            pulls: vec![[0.0; 2]; count],
        }
    }

    /// Takes one step, and returns the items that had a share in it.
    fn step<R: Relaxation>(&mut self, core: &mut Core<R>) -> Vec<usize> {
        let (mut in_use, mut steepnesses) = (Vec::new(), Vec::new());
        let (mut total_share, mut total_steepness) = (f64::MIN_POSITIVE, 0.0);
        for (place, share) in
            core.shares(&self.multipliers).into_iter().enumerate().filter(|share| share.1 >= MIN_SHARE)
        {
            let list = core.lists.get(place);
            steepnesses.clear();
            steepnesses.extend(
                list.iter()
                    .map(|(number, weight)| core.relaxation.steepness(self.multipliers[number], weight)),
            );
            let whole = sum_pairs(&steepnesses, &steepnesses, |steepness, _| steepness);
            for (&number, steepness) in list.numbers.iter().zip(&steepnesses) {
                let [pull, weighted] = &mut self.pulls[number as usize];
                (*pull, *weighted) = (*pull + steepness * share, *weighted + steepness * (share * whole));
            }
            (total_share, total_steepness) = (total_share + share, total_steepness + share * whole);
            in_use.push(core.items[place]);
        }
        if self.curvatures.first() == Some(&0.0) {
            self.curvatures.fill(total_steepness / total_share);
        }
        self.advance(core.relaxation.constant_slope() * self.stride * core.temperature, core.goal.caps);
        in_use
    }

    /// Nesterov's step, in the form that keeps only the point at which the next gradient is taken.
    fn advance(&mut self, stride: f64, caps: &[f64]) {
        let states = self
            .multipliers
            .iter_mut()
            .zip(&mut self.velocities)
            .zip(&mut self.curvatures)
            .zip(&mut self.pulls)
            .zip(caps);
        vectorised!({
            for ((((multiplier, velocity), curvature), pulls), &cap) in states {
                let [pull, weighted] = std::mem::take(pulls);
                *curvature = greater(greater(weighted, FADING * *curvature), 1.0);
                let push = stride * (pull - 1.0) / *curvature;
                *velocity = MOMENTUM * *velocity + push;
                let free = *multiplier + MOMENTUM * *velocity + push;
                *multiplier = lesser(greater(free, 0.0), cap);
                *velocity = if *multiplier == free { *velocity } else { 0.0 };
            }
        });
    }
}
