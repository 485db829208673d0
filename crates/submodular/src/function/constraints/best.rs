//! The most that a sum of scores can reach under the constraints. Every bound in this crate ends with this.

use lp_core::rounding::{add_up, mul_down, mul_up, sub_up, sum_up};
use lp_core::top_k::highest;

use super::{BUDGET_TOLERANCE, Constraints};
use crate::numeric::union;

/// The search for the price of the budget ends on a breakpoint within a few steps; this is only a backstop.
const MAX_PRICES: usize = 60;

/// The optimum of the linear relaxation of "maximise the sum of the picks' scores".
#[derive(Clone, Debug)]
pub(crate) struct Best {
    /// No allowed set has a higher sum. It is rounded up.
    pub total: f64,
    /// The items of the optimum, each with its share; shares are 1 unless there is a budget.
    pub shares: Vec<(usize, f64)>,
    /// What a unit of the budget is worth.
    pub price: f64,
}

/// The best set when costs are charged at a price instead of being limited.
struct Priced {
    picks: Vec<usize>,
    score: f64,
    cost: f64,
    /// Σ (score − price·cost) + price·budget, which bounds every set within the budget.
    bound: f64,
}

/// The choice among the items that are not chosen already.
struct Choice<'a> {
    constraints: &'a Constraints,
    scores: &'a [f64],
    items: Vec<usize>,
    count: Option<usize>,
    room: Vec<usize>,
    money: f64,
}

impl Constraints {
    /// The best of all items. `scores` has one finite number for each.
    pub(crate) fn best(&self, scores: &[f64]) -> Best {
        self.best_among(0..self.items(), scores, 1)
    }

    /// `picks`, and the items that score best under the constraints when there is room for `factor` times as many
    /// and about `extra` more.
    pub(crate) fn promising(
        &self,
        scores: &[f64],
        picks: &[usize],
        (factor, extra): (usize, usize),
    ) -> Vec<usize> {
        let wide = self.best_among(0..self.items(), scores, factor + extra / picks.len().max(1));
        union(&[&wide.shares.iter().map(|share| share.0).collect::<Vec<_>>(), picks])
    }

    /// The best of some items, with count, budget and quotas multiplied by `widening`.
    pub(crate) fn best_among(
        &self,
        items: impl Iterator<Item = usize>,
        scores: &[f64],
        widening: usize,
    ) -> Best {
        let chosen = &self.limits.chosen;
        // Twice the tolerance, so that rounding here excludes nothing that `check` accepts.
        let money = self.money_left(chosen, 2.0 * BUDGET_TOLERANCE);
        let choice = Choice {
            constraints: self,
            scores,
            items: items.filter(|&item| !self.is_chosen(item) && self.cost(item) <= money).collect(),
            count: self.limits.count.map(|count| (count - chosen.len()).saturating_mul(widening)),
            room: self.room_in_groups(chosen).iter().map(|room| room.saturating_mul(widening)).collect(),
            money: if money.is_finite() { money * widening as f64 } else { f64::MAX },
        };
        let mut best = choice.solve();
        best.total = add_up(best.total, sum_up(chosen.iter().map(|&item| scores[item])));
        best.shares.extend(chosen.iter().map(|&item| (item, 1.0)));
        best
    }
}

impl Choice<'_> {
    /// Minimises the bound over the price. It is convex and piecewise linear, so each step goes to where the
    /// lines of the last set over the budget and the last one within it cross.
    fn solve(&self) -> Best {
        let whole = |picks: &[usize], share| picks.iter().map(|&item| (item, share)).collect::<Vec<_>>();
        let mut over = self.at_price(0.0);
        let (mut total, mut best_price) = (over.bound, 0.0);
        if over.cost <= self.money {
            return Best { total, shares: whole(&over.picks, 1.0), price: 0.0 };
        }
        let mut within = self.summed(self.pick(|item| -self.constraints.cost(item)), 0.0);
        for _ in 0..MAX_PRICES {
            let price = (over.score - within.score) / (over.cost - within.cost);
            if !(price.is_finite() && price > 0.0) {
                break;
            }
            let next = self.at_price(price);
            if next.bound < total {
                (total, best_price) = (next.bound, price);
            }
            let crossing = within.score + price * (self.money - within.cost);
            if next.bound - crossing <= 1e-12 * crossing.abs() {
                break;
            }
            let side = if next.cost > self.money { &mut over } else { &mut within };
            *side = next;
        }
        let spread = (over.cost - within.cost).max(f64::MIN_POSITIVE);
        let share = ((self.money - within.cost) / spread).clamp(0.0, 1.0);
        Best {
            total,
            shares: [whole(&over.picks, share), whole(&within.picks, 1.0 - share)].concat(),
            price: best_price,
        }
    }

    fn at_price(&self, price: f64) -> Priced {
        if price == 0.0 {
            return self.summed(self.pick(|item| self.scores[item]), 0.0);
        }
        let mut net = vec![0.0; self.scores.len()];
        self.items.iter().for_each(|&item| net[item] = self.net(item, price));
        self.summed(self.pick(|item| net[item]), price)
    }

    fn net(&self, item: usize, price: f64) -> f64 {
        sub_up(self.scores[item], mul_down(price, self.constraints.cost(item)))
    }

    /// The set with the highest sum under count and quotas. They form a matroid, so greedy is exact.
    fn pick(&self, worth: impl Fn(usize) -> f64) -> Vec<usize> {
        let mut items = self.items.clone();
        if self.count.is_none() || self.constraints.bounds_fewer {
            items.retain(|&item| worth(item) > 0.0);
        }
        if self.constraints.limits.quotas.is_some() {
            items.sort_by(|&a, &b| worth(b).total_cmp(&worth(a)));
            self.constraints.keep_within_quotas(&mut items, self.room.clone());
        }
        highest(items, self.count.unwrap_or(usize::MAX), worth)
    }

    fn summed(&self, picks: Vec<usize>, price: f64) -> Priced {
        Priced {
            score: picks.iter().map(|&item| self.scores[item]).sum(),
            cost: picks.iter().map(|&item| self.constraints.cost(item)).sum(),
            bound: add_up(sum_up(picks.iter().map(|&item| self.net(item, price))), mul_up(price, self.money)),
            picks,
        }
    }
}
