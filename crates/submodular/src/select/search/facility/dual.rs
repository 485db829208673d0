//! The Lagrangian bound: no picks cost less than Σ λᵢ − the best sum over picks j of Σᵢ max(0, λᵢ − dᵢⱼ)
//! (Cornuéjols, Fisher and Nemhauser 1977).

use lp_core::lists::WeightedLists;
use rayon::prelude::*;

use super::Rounds;
use crate::function::Distances;
use crate::function::bound::Linear;
use crate::function::builtin::NearPairs;
use crate::numeric::greater;
use crate::select::search::Proof;
use crate::select::search::bounds;
use crate::select::search::multipliers::{self, Goal, Relaxation};
use crate::select::search::tiles::Nearest;

/// The first multipliers give each pick this share of the lower quartile of the costs of removing a pick.
const FIRST_SHARE: f64 = 0.8;
/// The multipliers take as many steps in this range as read each pair eight times, or a number of entries in the second.
const STEPS: (usize, usize) = (96, 1000);
const STEP_WORK: (usize, usize) = (1_000_000, 10_000_000);

/// The proof that no cost is negative.
pub(super) fn trivial(distances: &Distances) -> Proof {
    let multipliers = vec![0.0; distances.targets()];
    let linear = bounds::with_facility_scores(&multipliers, vec![0.0; distances.candidates()]);
    Proof::of_multipliers(multipliers, linear)
}

impl Rounds<'_> {
    /// Optimises the multipliers on `pairs`, and keeps their proof if it is the best so far. Returns by how much
    /// the candidates that are not listed weaken it.
    pub(super) fn prove(&mut self, pairs: &NearPairs<f32>, effort: usize) -> f64 {
        let (constraints, unit) = (self.task.constraints, self.tiles.unit);
        let (multipliers, on_pairs) = self.optimise(pairs, effort);
        let levels: Vec<f64> = multipliers.iter().map(|multiplier| multiplier * unit).collect();
        let linear = match pairs.lists_all() {
            true => Some(bounds::with_facility_scores(
                &levels,
                on_pairs.scores.iter().map(|score| score * unit).collect(),
            )),
            false => bounds::estimate_for_facilities(self.tiles, &levels, self.task.control),
        };
        let Some(mut linear) = linear else { return 0.0 };
        let unlisted_gap = linear.bound(constraints).value / unit - on_pairs.bound(constraints).value;
        self.prices = Some((multipliers, linear.scores.clone()));
        linear.settle(constraints, |items| {
            Some(bounds::net(self.tiles.distances, items, self.exact_savings(pairs, items, &levels)?))
        });
        self.proof = self.proof.clone().tighter(Proof::of_multipliers(levels, linear), constraints);
        unlisted_gap
    }

    fn optimise(&self, pairs: &NearPairs<f32>, effort: usize) -> (Vec<f64>, Linear) {
        let caps: Vec<f64> = pairs.radii.iter().map(|&radius| radius.into()).collect();
        let fresh = self.first_multipliers(&pairs.radii);
        let start = self
            .prices
            .as_ref()
            .map_or(fresh, |prices| prices.0.iter().zip(&caps).map(|(last, &cap)| last.min(cap)).collect());
        // Without swaps most of the gap is the picks' own, and a finer bound would not show.
        let steps = |usual: usize| if self.task.may_swap() { effort * usual } else { usual / 2 };
        let goal = Goal {
            constraints: self.task.constraints,
            picks: &self.best.picks,
            value: -self.best.cost,
            enough: multipliers::enough(-self.best.cost * self.tiles.unit, self.is_whole) / self.tiles.unit,
            caps: &caps,
            steps: (steps(STEPS.0), steps(STEPS.1)),
            work: effort
                * (8 * caps.len()).saturating_mul(pairs.candidates()).clamp(STEP_WORK.0, STEP_WORK.1),
        };
        multipliers::minimise(
            pairs,
            start,
            &goal,
            &self.task.control.portion(if pairs.lists_all() { 0.9 } else { 0.3 }),
        )
    }

    /// Each multiplier lies between its target's nearest pick and the second, such that the picks score alike. In
    /// an optimal dual none scores much above the rest, or it would pay to double it.
    fn first_multipliers(&self, radii: &[f32]) -> Vec<f64> {
        // With one pick, the larger the multipliers the better.
        if self.best.picks.len() == 1 {
            return radii.iter().map(|&radius| radius.into()).collect();
        }
        let ranges = || {
            let range = |(nearest, &radius): (&Nearest<_>, &f32)| {
                (nearest.owner, [0, 1].map(|rank| f64::from(radius.min(nearest.entries[rank]))))
            };
            self.best.nearest.iter().zip(radii).map(range)
        };
        let mut losses = vec![f64::MIN_POSITIVE; self.best.picks.len()];
        ranges().for_each(|(owner, [first, second])| losses[owner] += second - first);
        let mut sorted = losses.clone();
        let score = FIRST_SHARE * *sorted.select_nth_unstable_by(losses.len() / 4, f64::total_cmp).1;
        ranges()
            .map(|(owner, [first, second])| first + (score / losses[owner]).min(1.0) * (second - first))
            .collect()
    }

    fn exact_savings(&self, pairs: &NearPairs<f32>, items: &[usize], levels: &[f64]) -> Option<Vec<f64>> {
        let (tiles, control) = (self.tiles, self.task.control);
        if !pairs.lists_all() {
            return tiles.exact_savings(items, levels, control);
        }
        let score = |&item: &usize| {
            let near = pairs
                .of(item)
                .iter()
                .filter(|&(target, entry)| f64::from(entry) * tiles.unit < levels[target]);
            let savings =
                near.map(|(target, _)| (levels[target] - tiles.distances.at_least(item, target)).max(0.0));
            (!control.should_stop()).then(|| savings.sum())
        };
        items.par_iter().map(score).collect()
    }
}

impl Relaxation for NearPairs<f32> {
    type Weight = f32;
    const STRIDE: f64 = 1.0;

    fn constant_slope(&self) -> f64 {
        -1.0
    }

    fn price(&self, multipliers: &[f64]) -> Linear {
        let score = |item| {
            self.of(item).sum(multipliers, |multiplier, distance| self.term(multiplier, distance))
                - self.penalty(item)
        };
        bounds::with_facility_scores(multipliers, (0..self.candidates()).into_par_iter().map(score).collect())
    }

    fn offset(&self, item: usize) -> f64 {
        -self.penalty(item)
    }

    fn push_entries(&self, item: usize, lists: &mut WeightedLists<f32>) {
        lists.push(self.of(item).numbers, self.of(item).weights);
        lists.end_list();
    }

    #[inline(always)]
    fn term(&self, multiplier: f64, distance: f32) -> f64 {
        greater(multiplier - f64::from(distance), 0.0)
    }

    #[inline(always)]
    fn steepness(&self, multiplier: f64, distance: f32) -> f64 {
        f64::from(multiplier > distance.into())
    }
}
