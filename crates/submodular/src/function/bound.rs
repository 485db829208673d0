//! Upper bounds on a maximum. All have one shape: a constant, plus the best sum of scores that the constraints
//! allow.

use lp_core::rounding::{add_up, gamma};
use lp_core::top_k::highest;

use crate::function::{Constraints, Oracle};

/// The share of a sum of gains that is allowed for the oracle's own rounding.
pub(crate) const ORACLE_ERROR: f64 = 1e-10;

/// A bound on the maximum of any submodular function, from its gains at the set `anchor` (Nemhauser, Wolsey and
/// Fisher 1978): f(T) ≤ f(S) + Σ gain(j | S) over T ∖ S − Σ (f(N) − f(N − j)) over S ∖ T. For a monotone f the
/// last sum is left out.
///
/// ```
/// use submodular::{Constraints, Control, FromFn, bound, greedy};
///
/// let mut capped = FromFn::monotone(10, |set: &[usize]| set.iter().sum::<usize>().min(15) as f64);
/// let two = Constraints::count(10, 2)?;
/// let picks = greedy::lazy(&mut capped, &two, &Control::new());
/// assert!((15.0..15.001).contains(&bound::marginal_gains(&mut capped, &two, &picks)));
/// # Ok::<(), submodular::Error>(())
/// ```
pub fn marginal_gains(oracle: &mut impl Oracle, constraints: &Constraints, anchor: &[usize]) -> f64 {
    Linear::of_marginal_gains(oracle, anchor).bound(constraints).value
}

/// The claim that f(T) ≤ `constant` + Σ `scores` over T, for every set T.
#[derive(Clone, Debug)]
pub(crate) struct Linear {
    pub constant: f64,
    pub scores: Vec<f64>,
    /// The rounding errors in the constant and in each score are at most this share of their size.
    pub error: f64,
}

/// A bound on the optimum, as a certificate gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    /// No set is better.
    pub value: f64,
    /// The distance from it within which an objective is put down to rounding.
    pub margin: f64,
}

impl Linear {
    /// For a constant and scores that are each a sum of at most `terms` terms of one sign.
    pub fn of_sums(constant: f64, scores: Vec<f64>, terms: usize) -> Self {
        Self { constant, scores, error: gamma(terms + 8) }
    }

    pub fn of_marginal_gains(oracle: &mut impl Oracle, anchor: &[usize]) -> Self {
        let mut scores = vec![0.0; oracle.items()];
        if !oracle.is_monotone() && !anchor.is_empty() {
            oracle.evaluate(&(0..scores.len()).collect::<Vec<_>>());
            anchor.iter().for_each(|&member| scores[member] = oracle.loss(member));
        }
        let constant = oracle.evaluate(anchor) - scores.iter().sum::<f64>();
        let others = oracle.set().others();
        others.iter().zip(oracle.gain_bounds(&others)).for_each(|(&item, gain)| scores[item] = gain);
        Self { constant, scores, error: ORACLE_ERROR }
    }

    pub fn bound(&self, constraints: &Constraints) -> Bound {
        let best = constraints.best(&self.scores);
        let size: f64 = best.shares.iter().map(|&(item, share)| share * self.scores[item].abs()).sum();
        let margin = self.error * (self.constant.abs() + size);
        Bound { value: add_up(add_up(self.constant, best.total), margin), margin }
    }

    /// Replaces scores that are only upper estimates by `exact` ones, until those that make up the bound are all
    /// exact, or `exact` gives up. The bound is valid at every step.
    pub fn settle(&mut self, constraints: &Constraints, mut exact: impl FnMut(&[usize]) -> Option<Vec<f64>>) {
        let mut is_exact = vec![false; self.scores.len()];
        // The runners-up are likely to be next, so ever more of them go along: few rounds, and little waste.
        for round in 0.. {
            let best = constraints.best(&self.scores).shares;
            let mut items: Vec<usize> =
                best.iter().map(|share| share.0).filter(|&item| !is_exact[item]).collect();
            if items.is_empty() {
                return;
            }
            items.iter().for_each(|&item| is_exact[item] = true);
            let open = (0..is_exact.len()).filter(|&item| !is_exact[item]).collect();
            let runners_up = highest(open, (1 + items.len() / 8) << round.min(24), |item| self.scores[item]);
            runners_up.iter().for_each(|&item| is_exact[item] = true);
            items = crate::numeric::union(&[&items, &runners_up]);
            let Some(scores) = exact(&items) else { return };
            items.iter().zip(scores).for_each(|(&item, score)| self.scores[item] = score);
        }
    }
}
