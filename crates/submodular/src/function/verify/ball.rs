//! Numbers of about 32 digits that carry a bound on their own error.
//!
//! Only errors that really occur are counted, so a huge weight that is added and taken away again leaves none.

use std::cmp::Ordering;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use lp_core::rounding::{add_down, add_up};

/// Covers the few roundings in computing a radius.
const WIDER: f64 = 1.0 + 8.0 * f64::EPSILON;
/// Below this size the error of a product can underflow.
const TINY: f64 = 1e-280;

/// The exact number lies within `radius` of `high` + `low`, and `low` is below the last digit of `high`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ball {
    pub high: f64,
    pub low: f64,
    pub radius: f64,
}

/// A rounded sum, and exactly what the rounding lost (Knuth).
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let taken = sum - a;
    (sum, (a - (sum - taken)) + (b - taken))
}

impl Ball {
    pub const ZERO: Self = Self::near(0.0, 0.0);

    pub const fn near(centre: f64, radius: f64) -> Self {
        Self { high: centre, low: 0.0, radius }
    }

    #[inline(always)]
    fn of_parts(a: f64, b: f64, radius: f64) -> Self {
        let (high, low) = two_sum(a, b);
        Self { high, low, radius: radius * WIDER }
    }

    /// The nearest float, which is never −0.
    pub fn rounded(self) -> f64 {
        self.high + 0.0
    }

    pub fn upper(self) -> f64 {
        add_up(self.high, add_up(self.low, self.radius))
    }

    pub fn lower(self) -> f64 {
        add_down(self.high, add_down(self.low, -self.radius)) + 0.0
    }

    pub fn compare_centres(&self, other: &Self) -> Ordering {
        let key = |ball: &Self| (ball.high, ball.low);
        key(self).partial_cmp(&key(other)).unwrap_or(Ordering::Equal)
    }

    /// A number that is surely the lesser passes on none of its error.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        let (greater, lesser) =
            if self.compare_centres(&other).is_ge() { (self, other) } else { (other, self) };
        if lesser.radius <= greater.radius || (greater - lesser).lower() >= 0.0 {
            return greater;
        }
        Self { radius: lesser.radius, ..greater }
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        -(-self).max(-other)
    }

    /// Of a number that is not negative, by one step of Newton's method.
    #[inline]
    pub fn sqrt(self) -> Self {
        if self.high <= TINY {
            return Self::near(0.0, (self.high.abs() + self.radius).sqrt() * WIDER);
        }
        let root = self.high.sqrt();
        let step = ((-root).mul_add(root, self.high) + self.low) / (2.0 * root);
        Self::of_parts(root, step, 4.0 * f64::EPSILON * step.abs() + self.radius / root)
    }
}

impl From<f64> for Ball {
    #[inline(always)]
    fn from(number: f64) -> Self {
        Self::near(number, 0.0)
    }
}

impl Neg for Ball {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low, ..self }
    }
}

impl Add for Ball {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let ((high, carry), (low, lost)) = (two_sum(self.high, other.high), two_sum(self.low, other.low));
        let (low, also_lost) = two_sum(carry, low);
        Self::of_parts(high, low, self.radius + other.radius + lost.abs() + also_lost.abs())
    }
}

impl Sub for Ball {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Ball {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let (a, b) = (self, other);
        let (product, cross) = (a.high * b.high, [a.high * b.low, a.low * b.high]);
        let (low, lost) = two_sum(a.high.mul_add(b.high, -product), cross[0] + cross[1]);
        let may_underflow = product.abs() < TINY && a != Self::ZERO && b != Self::ZERO;
        let rounding = lost.abs() + 2.0 * f64::EPSILON * (cross[0].abs() + cross[1].abs());
        let inherited = a.high.abs() * b.radius + (b.high.abs() + b.radius) * a.radius;
        Self::of_parts(
            product,
            low,
            rounding + inherited + if may_underflow { f64::MIN_POSITIVE } else { 0.0 },
        )
    }
}

impl Div for Ball {
    type Output = Self;

    /// Long division, by a number that is surely not 0. What remains bounds the error.
    fn div(self, other: Self) -> Self {
        let first = self.high / other.high;
        let rest = self - other * first.into();
        let second = rest.high / other.high;
        let rest = rest - other * second.into();
        Self::of_parts(first, second, (rest.high.abs() + rest.radius) / (other.high.abs() - other.radius))
    }
}

impl AddAssign for Ball {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Ball {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// Whole numbers of up to 125 bits are too long for a ball, and exact in an `i128`.
    #[test]
    fn results_hold_those_of_integer_arithmetic() {
        let rng = &mut crate::tests::rng(0);
        let ball = |n: i128| {
            (0..3).map(move |at| Ball::from((((n.abs() >> (43 * at)) % (1 << 43)) << (43 * at)) as f64))
        };
        let ball = |n: i128| ball(n).sum::<Ball>() * (n.signum() as f64).into();
        let holds = |found: Ball, exact: i128| {
            let error = ((found.high as i128 + found.low as i128 - exact) as f64
                + found.high.fract()
                + found.low.fract())
            .abs();
            assert!(
                error <= found.radius && found.radius <= 1e-29 * (exact as f64).abs(),
                "{found:?}, {exact}"
            );
        };
        for _ in 0..5000 {
            let [a, b] = [(); 2].map(|()| i128::from(rng.random::<i64>() >> rng.random_range(1..20)) | 1);
            holds(ball(a) * ball(b), a * b);
            holds(ball(a * a) + ball(b * b), a * a + b * b);
            holds(ball(a * b) / ball(b), a);
            holds(ball(a * a).sqrt(), a.abs());
            holds(ball(a * b).max(ball(a)), (a * b).max(a));
        }
    }
}
