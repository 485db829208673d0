//! Sums of weights.

use crate::Result;
use crate::error::{LARGEST_NUMBER, ensure};
use crate::function::{Oracle, Subset};

/// f(S) = Σ wᵢ over the items of S, with weights of either sign.
#[derive(Clone, Debug)]
pub struct Modular {
    weights: Vec<f64>,
    set: Subset,
    value: f64,
    is_monotone: bool,
}

impl Modular {
    /// The function with one weight for each item.
    pub fn new(weights: Vec<f64>) -> Result<Self> {
        for (item, weight) in weights.iter().enumerate() {
            ensure!(weight.abs() <= LARGEST_NUMBER, Invalid, "the weight of item {item} is {weight:?}");
        }
        let is_monotone = weights.iter().all(|&weight| weight >= 0.0);
        Ok(Self { set: Subset::empty(weights.len()), weights, value: 0.0, is_monotone })
    }
}

impl Oracle for Modular {
    fn set(&self) -> &Subset {
        &self.set
    }

    fn is_monotone(&self) -> bool {
        self.is_monotone
    }

    fn value(&self) -> f64 {
        self.value
    }

    fn gain(&mut self, item: usize) -> f64 {
        self.weights[item]
    }

    fn loss(&mut self, item: usize) -> f64 {
        self.weights[item]
    }

    fn overlaps(&mut self, item: usize, _: &mut Vec<(usize, f64)>) -> f64 {
        self.weights[item]
    }

    fn add(&mut self, item: usize) {
        self.set.insert(item);
        self.value += self.weights[item];
    }

    fn remove(&mut self, item: usize) {
        self.set.remove(item);
        self.value = self.set.value_or_zero(self.value - self.weights[item]);
    }
}
