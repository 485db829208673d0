//! Linear functions that lie above a submodular one, and the bound that a mixture of them gives.
//!
//! Run double greedy with its choices made in advance, so that it ends at X. Let aᵢ be what item i would have added
//! to the growing set in its turn, and bᵢ what dropping it would have added to the shrinking one. Steering any set T
//! to X one turn at a time shows that f(T) ≤ f(X) + Σ aᵢ over T ∖ X + Σ bᵢ over X ∖ T. With the members of X first or
//! last, these are the two inequalities of Nemhauser, Wolsey and Fisher (1978).

use crate::Result;
use crate::error::ensure;
use crate::function::verify::{Ball, Linear, Turn, Values, flags};
use crate::maximize::Plane;

/// The bound that `planes` give on sets of at most `room` items.
pub fn bound(values: &mut dyn Values, room: usize, planes: &[Plane]) -> Result<Ball> {
    ensure!(!planes.is_empty(), Refuted, "the certificate has no planes");
    let mut mixture = Mixture::new(values.items());
    for plane in planes {
        ensure!((1e-100..=1e100).contains(&plane.weight), Refuted, "a plane has the weight {}", plane.weight);
        values.claimed(&plane.set)?;
        ensure!(!values.claimed(&plane.order)?.contains(&false), Refuted, "a plane's order leaves out items");
        mixture.add(values, plane);
    }
    Ok(mixture.bound(room))
}

/// The weighted sum of some planes.
pub struct Mixture {
    weight: Ball,
    pub sum: Linear,
}

impl Mixture {
    pub fn new(items: usize) -> Self {
        Self { weight: Ball::ZERO, sum: Linear { constant: Ball::ZERO, scores: vec![Ball::ZERO; items] } }
    }

    pub fn add(&mut self, values: &mut dyn Values, Plane { weight, order, set }: &Plane) {
        let (weight, is_member) = (Ball::from(*weight), flags(order.len(), set));
        let growing = Vec::from_iter(order.iter().map(|&item| Turn { item, joins: is_member[item] }));
        for (turn, gain) in growing.iter().zip(values.gains(&flags(order.len(), &[]), &growing)) {
            if !turn.joins {
                self.sum.scores[turn.item] += weight * gain;
            }
        }
        self.sum.constant += weight * values.value(&is_member);
        // Seen from the last turn, the shrinking set grows from X. It is needed only as far as the first member.
        let backwards =
            growing.iter().skip_while(|turn| !turn.joins).map(|turn| Turn { joins: !turn.joins, ..*turn });
        let mut backwards = Vec::from_iter(backwards);
        backwards.reverse();
        for (turn, loss) in backwards.iter().zip(values.gains(&is_member, &backwards)) {
            if !turn.joins {
                self.sum.scores[turn.item] += weight * loss;
                self.sum.constant += -(weight * loss);
            }
        }
        self.weight += weight;
    }

    pub fn bound(&self, room: usize) -> Ball {
        (self.sum.constant + highest_sum(&self.sum.scores, room)) / self.weight
    }
}

/// The most that `room` or fewer of the scores add up to. For any t ≥ 0 that is at most room·t plus the parts of the
/// scores above t, and the best t is the highest score that is left out.
pub fn highest_sum(scores: &[Ball], room: usize) -> Ball {
    let mut parts =
        Vec::from_iter(scores.iter().copied().filter(|score| score.high + 2.0 * score.radius > 0.0));
    if parts.len() <= room {
        return parts.into_iter().map(|score| score.max(Ball::ZERO)).sum();
    }
    let left_out = *parts.select_nth_unstable_by(room, |a, b| b.compare_centres(a)).1;
    let level = Ball { radius: 0.0, ..left_out }.max(Ball::ZERO);
    level * (room as f64).into() + parts.into_iter().map(|score| (score - level).max(Ball::ZERO)).sum()
}
