//! The most that a sum of scores can reach within the limits.

use lp_core::rounding::{add_up, mul_down, mul_up, sub_up, sum_down, sum_up};

use crate::select::problem::Limits;

/// The budget is raised by this share, which is twice what the picks may exceed it by.
const BUDGET_ALLOWANCE: f64 = 2e-9;

/// The number of picks, those already chosen included.
#[derive(Clone, Copy)]
pub(super) enum Count {
    Exactly(usize),
    AtMost(usize),
}

/// No set that meets `count` and the other `limits` has a higher sum of `scores`.
pub(super) fn best_sum(limits: &Limits, count: Count, scores: &[f64]) -> f64 {
    let cost = |item: usize| limits.budget.as_ref().map_or(0.0, |budget| budget.costs[item]);
    let group = |item: usize| limits.quotas.as_ref().map_or(0, |quotas| quotas.groups[item]);
    let budget = limits.budget.as_ref().map_or(0.0, |budget| budget.limit * (1.0 + BUDGET_ALLOWANCE));
    let money = sub_up(budget, sum_down(limits.chosen.iter().map(|&item| cost(item))));
    let mut room = limits.quotas.as_ref().map_or(vec![usize::MAX], |quotas| quotas.limits.clone());
    let mut is_open: Vec<bool> = (0..scores.len()).map(|item| cost(item) <= money).collect();
    for &item in &limits.chosen {
        is_open[item] = false;
        room[group(item)] -= 1;
    }
    let (Count::Exactly(most) | Count::AtMost(most)) = count;

    // With costs charged at any price instead of being limited, the highest scores in turn are the best set. This
    // gives its sum with the budget's worth, which is a bound, and whether it costs too much.
    let at_price = |price: f64| {
        let net = |item: usize| (sub_up(scores[item], mul_down(price, cost(item))), item);
        let mut ranked: Vec<(f64, usize)> =
            (0..scores.len()).filter(|&item| is_open[item]).map(net).collect();
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut room = room.clone();
        ranked.retain(|&(net, item)| {
            let is_taken = room[group(item)] > 0 && (net > 0.0 || matches!(count, Count::Exactly(_)));
            room[group(item)] -= usize::from(is_taken);
            is_taken
        });
        ranked.truncate(most - limits.chosen.len());
        let spent: f64 = ranked.iter().map(|pick| cost(pick.1)).sum();
        (add_up(sum_up(ranked.iter().map(|pick| pick.0)), mul_up(price, money)), spent > money)
    };

    // The bound is convex in the price, so bisection finds the best. Floats are in the order of their bits.
    let (mut best, is_too_dear) = at_price(0.0);
    let (mut low, mut high) = (0, if is_too_dear { (1e290 / budget.max(1.0)).to_bits() } else { 0 });
    while low + 1 < high {
        let middle = u64::midpoint(low, high);
        let (bound, is_too_dear) = at_price(f64::from_bits(middle));
        best = best.min(bound);
        *(if is_too_dear { &mut low } else { &mut high }) = middle;
    }
    add_up(best, sum_up(limits.chosen.iter().map(|&item| scores[item])))
}
