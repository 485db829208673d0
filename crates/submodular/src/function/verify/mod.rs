//! How the checkers of `maximize` and `minimize` see a function. A described one is computed from its formula, and
//! never by the oracles that the search runs on.

mod ball;
mod formula;
mod links;

use crate::Result;
use crate::function::{Bound, Oracle, Subset};
pub use ball::Ball;
pub use formula::Plain;
pub use links::{Linear, Link};

/// An item whose gain is asked for. If it `joins`, it is outside the set, and inside from then on.
#[derive(Clone, Copy)]
pub struct Turn {
    pub item: usize,
    pub joins: bool,
}

impl Turn {
    pub fn all(items: &[usize], joins: bool) -> Vec<Self> {
        items.iter().map(|&item| Self { item, joins }).collect()
    }
}

/// A set function. A set is given by whether each item is inside.
pub trait Values {
    fn items(&self) -> usize;

    fn value(&mut self, inside: &[bool]) -> Ball;

    /// For each turn, f(S + item) − f(S − item), where S grows from `start`. No item has two turns.
    fn gains(&mut self, start: &[bool], turns: &[Turn]) -> Vec<Ball>;

    fn sizes(&mut self) -> Sizes;

    /// The set that a solution lists.
    fn claimed(&self, members: &[usize]) -> Result<Vec<bool>> {
        Subset::claimed(self.items(), members)?;
        Ok(flags(self.items(), members))
    }

    /// Its value, which is refused unless it is known to six digits.
    fn claimed_value(&mut self, members: &[usize]) -> Result<f64> {
        let value = self.value(&self.claimed(members)?);
        let is_known =
            value.radius <= 1e-6 * value.high.abs() || value.radius <= 1e-6 * self.sizes().smallest;
        crate::error::ensure!(
            is_known,
            Refuted,
            "rounding leaves the set's value unknown, anywhere from {} to {}; scale the largest numbers down",
            value.lower(),
            value.upper()
        );
        Ok(value.rounded())
    }
}

pub fn flags(items: usize, members: &[usize]) -> Vec<bool> {
    let mut inside = vec![false; items];
    members.iter().for_each(|&item| inside[item] = true);
    inside
}

pub fn members(inside: &[bool]) -> Vec<usize> {
    (0..inside.len()).filter(|&item| inside[item]).collect()
}

/// The sizes of the terms that make up a function.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// The least that is not 0, or 1 if that is less.
    pub smallest: f64,
    pub total: f64,
}

impl Sizes {
    const NONE: Self = Self { smallest: 1.0, total: 0.0 };

    fn with(self, terms: impl Iterator<Item = f64>) -> Self {
        terms.map(f64::abs).fold(self, |Self { smallest, total }, size| Self {
            smallest: if size > 0.0 && size < smallest { size } else { smallest },
            total: total + size,
        })
    }

    /// A relative gap cannot close at a value of 0, so some difference must count as none. Neither a large weight nor
    /// a certificate can raise it.
    pub fn margin(self) -> f64 {
        1e-9 * self.smallest
    }

    pub fn bound(self, value: f64) -> Bound {
        Bound { value, margin: self.margin() }
    }

    /// Whether a search that has reached `value` can stop, with a bound that is better by `gap`. This is far stricter
    /// than the status, so that a huge weight in the answer does not excuse the choice of the other items.
    pub fn is_closed(self, value: Ball, gap: Ball) -> bool {
        let size = value.high.abs();
        gap.upper()
            <= (self.margin() / 2.0).max((1e-12 * size).min(1e-7)) + (2.0 * gap.radius).min(1e-8 * size)
    }
}

/// A function that is known only by its oracle, whose answers are taken to be right but for their last bits.
pub struct Asked<O>(pub O);

impl<O: Oracle> Values for Asked<O> {
    fn items(&self) -> usize {
        self.0.items()
    }

    fn value(&mut self, inside: &[bool]) -> Ball {
        let set = self.0.set();
        let is_there = (0..inside.len()).all(|item| set.contains(item) == inside[item]);
        let value = if is_there { self.0.value() } else { self.0.evaluate(&members(inside)) };
        Ball::near(value, f64::EPSILON * value.abs())
    }

    fn gains(&mut self, start: &[bool], turns: &[Turn]) -> Vec<Ball> {
        let mut value = self.value(start).high;
        let take = |&Turn { item, joins }: &Turn| {
            let gain = if joins {
                self.0.add(item);
                let before = std::mem::replace(&mut value, self.0.value());
                value - before
            } else if start[item] {
                self.0.loss(item)
            } else {
                self.0.gain(item)
            };
            Ball::near(gain, 2.0 * f64::EPSILON * (value.abs() + gain.abs()))
        };
        turns.iter().map(take).collect()
    }

    fn sizes(&mut self) -> Sizes {
        let all = Vec::from_iter(0..self.items());
        let gains = self.gains(&vec![false; all.len()], &Turn::all(&all, false));
        Sizes::NONE.with(gains.iter().map(|gain| gain.high))
    }
}
