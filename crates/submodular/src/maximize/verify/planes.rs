//! Linear functions that lie above a submodular one, and the bound that a mixture of them gives.
//!
//! Run double greedy with its choices made in advance, so that it ends at X. Let aᵢ be what item i would have added
//! to the growing set in its turn, and bᵢ what dropping it would have added to the shrinking one. Steering any set T
//! to X one turn at a time shows that f(T) ≤ f(X) + Σ aᵢ over T ∖ X + Σ bᵢ over X ∖ T. With the members of X first or
//! last, these are the two inequalities of Nemhauser, Wolsey and Fisher (1978).

use lp_core::Control;
use lp_core::top_k::highest;

use crate::Result;
use crate::error::ensure;
use crate::function::bound::{Bound, ORACLE_ERROR};
use crate::function::{Oracle, Subset};
use crate::maximize::Plane;

/// The bound that `planes` give on a submodular function, for sets of at most `most` items.
pub fn certified_bound(
    oracles: &mut [impl Oracle; 2],
    most: Option<usize>,
    planes: &[Plane],
) -> Result<Bound> {
    let items = oracles[0].items();
    ensure!(!planes.is_empty(), Refuted, "the certificate has no planes");
    // Weights that are all tiny could make the function's values underflow.
    let unit = planes.iter().map(|plane| plane.weight).fold(0.0, f64::max).min(1.0);
    let mut mixture = Mixture::new(items);
    for plane in planes {
        ensure!((1e-100..=1e100).contains(&plane.weight), Refuted, "a plane has the weight {}", plane.weight);
        Subset::claimed(items, &plane.set)?;
        Subset::claimed(items, &plane.order)?;
        ensure!(plane.order.len() == items, Refuted, "a plane's order leaves out items");
        mixture.add(oracles, &Plane { weight: plane.weight / unit, ..plane.clone() }, &Control::new());
    }
    Ok(mixture.bound(most))
}

/// The weighted sum of some planes.
#[derive(Clone, Debug)]
pub struct Mixture {
    weight: f64,
    constant: f64,
    scores: Vec<f64>,
    /// The size of all that went into the constant, before anything cancelled.
    size: f64,
}

impl Mixture {
    pub fn new(items: usize) -> Self {
        Self { weight: 0.0, constant: 0.0, scores: vec![0.0; items], size: 0.0 }
    }

    /// What each item adds to the mixture.
    pub fn scores(&self) -> Vec<f64> {
        self.scores.iter().map(|score| score / self.weight).collect()
    }

    /// Returns false, and is of no further use, if `control` stops it.
    pub fn add(&mut self, [low, high]: &mut [impl Oracle; 2], plane: &Plane, control: &Control) -> bool {
        let Plane { weight, order, set } = plane;
        let mut is_member = vec![false; order.len()];
        set.iter().for_each(|&item| is_member[item] = true);
        // The shrinking set is needed only up to the last member's turn.
        let turns = order.iter().rposition(|&item| is_member[item]).map_or(0, |last| last + 1);
        if turns > 0 {
            high.evaluate(&order.iter().rev().copied().collect::<Vec<_>>());
            self.size += weight * high.value().abs();
        }
        low.evaluate(&[]);
        for (turn, &item) in order.iter().enumerate() {
            if turn % 16 == 0 && control.should_stop() {
                return false;
            }
            if is_member[item] {
                let loss = weight * high.loss(item);
                self.scores[item] += loss;
                (self.constant, self.size) = (self.constant - loss, self.size + loss.abs());
                low.add(item);
            } else {
                self.scores[item] += weight * low.gain(item);
                if turn < turns {
                    high.remove(item);
                }
            }
        }
        self.constant += weight * low.value();
        self.size += weight * low.value().abs();
        self.weight += weight;
        true
    }

    pub fn bound(&self, most: Option<usize>) -> Bound {
        let best = best_items(&self.scores, most);
        let gain: f64 = best.iter().map(|&item| self.scores[item]).sum();
        let allowance = ORACLE_ERROR * (self.size + gain) / self.weight;
        Bound { value: (self.constant + gain) / self.weight + allowance, margin: 2.0 * allowance }
    }
}

/// The items with positive scores, or the `most` highest of them.
pub fn best_items(scores: &[f64], most: Option<usize>) -> Vec<usize> {
    let positive = (0..scores.len()).filter(|&item| scores[item] > 0.0).collect();
    highest(positive, most.unwrap_or(usize::MAX), |item| scores[item])
}
