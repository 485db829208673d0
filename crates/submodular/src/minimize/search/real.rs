//! The two precisions in which Wolfe's method runs.

use std::iter::Sum;
use std::ops::{Add, Div, Mul, Sub};

use crate::function::verify::Ball;

pub(super) trait Real:
    Copy + From<f64> + Sum + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// The relative error of an operation.
    const EPSILON: f64;
    /// The time that an operation takes, beside one in `f64`.
    const COST: usize;

    fn of(number: Ball) -> Self;

    /// The number, taken as exact.
    fn exact(self) -> Ball;

    fn root(self) -> Self;

    fn rough(self) -> f64 {
        self.exact().high
    }

    fn dot(a: &[Self], b: &[Self]) -> Self {
        a.iter().zip(b).map(|(&a, &b)| a * b).sum()
    }

    fn add_multiple(sums: &mut [Self], factor: Self, terms: &[Self]) {
        sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum = *sum + factor * term);
    }
}

impl Real for f64 {
    const EPSILON: f64 = f64::EPSILON;
    const COST: usize = 1;

    fn of(number: Ball) -> Self {
        number.high
    }

    fn exact(self) -> Ball {
        self.into()
    }

    fn root(self) -> Self {
        self.sqrt()
    }

    fn dot(a: &[Self], b: &[Self]) -> Self {
        lp_core::distance::dot(a, b)
    }

    fn add_multiple(sums: &mut [Self], factor: Self, terms: &[Self]) {
        lp_core::simd::add_scaled(sums, factor, terms);
    }
}

/// Only the centres are used: over many steps the radii grow far beyond the true errors.
impl Real for Ball {
    const EPSILON: f64 = f64::EPSILON * f64::EPSILON;
    const COST: usize = 32;

    fn of(number: Ball) -> Self {
        number.exact()
    }

    fn exact(self) -> Ball {
        Self { radius: 0.0, ..self }
    }

    fn root(self) -> Self {
        self.sqrt()
    }
}
