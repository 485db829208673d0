//! A softmax under the constraints: a fractional best set, whose shares change smoothly with the scores.

use std::collections::BTreeMap;

use super::Constraints;
use crate::numeric::{lesser, sum_pairs, upper_exp2};

/// A score this many temperatures above the last one in the best set has a whole share, whatever the others.
const SATURATION: f64 = 12.0;

impl Constraints {
    /// For each of `items`, a share of at most 1 that grows as exp(score / `temperature`). The shares take as much
    /// of the count, the budget and each full quota as the best set among `items` does.
    pub(crate) fn soft_best(&self, items: &[usize], scores: &[f64], temperature: f64) -> Vec<f64> {
        let best = self.best_among(items.iter().copied(), scores, 1);
        let net = |item: usize| scores[item] - best.price * self.cost(item);
        let is_by_cost = self.limits.count.is_none() && best.price > 0.0;
        let mut room: Vec<f64> = self.room_in_groups(&[]).into_iter().map(|room| room as f64).collect();
        best.shares.iter().for_each(|&(item, share)| room[self.group(item)] -= share);
        // Items compete within their group if it is full, and otherwise with those of all other open groups.
        let class = |item: usize| Some(self.group(item)).filter(|&group| room[group] < 1e-6);
        let size = |item: usize| if is_by_cost && class(item).is_none() { self.cost(item) } else { 1.0 };
        let mut classes = BTreeMap::<Option<usize>, Class>::new();
        for &(item, share) in best.shares.iter().filter(|share| !self.is_chosen(share.0)) {
            let class = classes.entry(class(item)).or_insert(Class {
                last: f64::INFINITY,
                total: 0.0,
                places: Vec::new(),
            });
            (class.last, class.total) = (class.last.min(net(item)), class.total + share * size(item));
        }
        for (place, &item) in items.iter().enumerate().filter(|(_, item)| !self.is_chosen(**item)) {
            classes.get_mut(&class(item)).into_iter().for_each(|class| class.places.push(place));
        }
        let mut shares: Vec<f64> = items.iter().map(|&item| f64::from(self.is_chosen(item))).collect();
        for Class { last, total, places } in classes.into_values() {
            let exponent = |&place: &usize| {
                ((lesser((net(items[place]) - last) / temperature, SATURATION) - SATURATION)
                    * std::f64::consts::LOG2_E) as f32
            };
            let exponents: Vec<f32> = places.iter().map(exponent).collect();
            let weights: Vec<f64> = exponents.iter().map(|&exponent| upper_exp2(exponent).into()).collect();
            let sizes: Vec<f64> = places.iter().map(|&place| size(items[place])).collect();
            let factor = filling_factor(&weights, &sizes, total);
            places
                .iter()
                .zip(weights)
                .for_each(|(&place, weight)| shares[place] = lesser(factor * weight, 1.0));
        }
        shares
    }
}

/// Items that compete for the same room.
struct Class {
    /// The lowest score among those in the best set, and the room that they take.
    last: f64,
    total: f64,
    places: Vec<usize>,
}

/// The t at which Σ size·min(1, t·weight) is about `total`. The sum is concave, so Newton's steps rise to it.
fn filling_factor(weights: &[f64], sizes: &[f64], total: f64) -> f64 {
    let mut factor = 0.0;
    loop {
        let filled = sum_pairs(weights, sizes, |weight, size| size * lesser(factor * weight, 1.0));
        let slope =
            sum_pairs(weights, sizes, |weight, size| if factor * weight < 1.0 { size * weight } else { 0.0 });
        if filled >= total * (1.0 - 1e-6) || slope == 0.0 {
            return factor;
        }
        factor += (total - filled) / slope;
    }
}
