//! Arithmetic that rounds towards a chosen side, for bounds that must hold exactly.
//!
//! Each operation finds its own rounding error and steps to the next float only if the error went the wrong
//! way, so exact results, such as sums of small integers, stay exact. Inputs are finite.

/// The largest relative error of one `f64` operation.
pub const UNIT_ROUNDOFF: f64 = f64::EPSILON / 2.0;

/// Below this size the error of a product or quotient can underflow, and is not trusted.
const TINY: f64 = f64::MIN_POSITIVE / UNIT_ROUNDOFF / UNIT_ROUNDOFF;

/// A bound on the relative error of `operations` roundings in a row, such as a dot product of that length
/// summed in any order: γₙ = n·u / (1 − n·u), for the unit roundoff u.
pub fn gamma(operations: usize) -> f64 {
    let share = operations as f64 * UNIT_ROUNDOFF;
    div_up(share, sub_down(1.0, share))
}

/// A float that is at most a + b.
#[inline]
pub fn add_down(a: f64, b: f64) -> f64 {
    // Knuth's two-sum: `error` is exactly (a + b) − sum, or NaN after an overflow.
    let sum = a + b;
    let b_part = sum - a;
    let error = (a - (sum - b_part)) + (b - b_part);
    if error >= 0.0 { sum } else { sum.next_down() }
}

/// A float that is at least a + b.
#[inline]
pub fn add_up(a: f64, b: f64) -> f64 {
    0.0 - add_down(-a, -b)
}

/// A float that is at most a − b.
#[inline]
pub fn sub_down(a: f64, b: f64) -> f64 {
    add_down(a, -b)
}

/// A float that is at least a − b.
#[inline]
pub fn sub_up(a: f64, b: f64) -> f64 {
    add_up(a, -b)
}

/// A float that is at most a·b.
#[inline]
pub fn mul_down(a: f64, b: f64) -> f64 {
    let product = a * b;
    let is_safe = a == 0.0 || b == 0.0 || (product.abs() >= TINY && a.mul_add(b, -product) >= 0.0);
    if is_safe { product } else { product.next_down() }
}

/// A float that is at least a·b.
#[inline]
pub fn mul_up(a: f64, b: f64) -> f64 {
    0.0 - mul_down(-a, b)
}

/// A float that is at most a / b, for b ≠ 0.
#[inline]
pub fn div_down(a: f64, b: f64) -> f64 {
    let quotient = a / b;
    let is_safe = a == 0.0 || (a.abs() >= TINY && (-quotient).mul_add(b, a) * b.signum() >= 0.0);
    if is_safe { quotient } else { quotient.next_down() }
}

/// A float that is at least a / b, for b ≠ 0.
#[inline]
pub fn div_up(a: f64, b: f64) -> f64 {
    0.0 - div_down(-a, b)
}

/// A float that is at most the sum of `terms`.
pub fn sum_down(terms: impl IntoIterator<Item = f64>) -> f64 {
    terms.into_iter().fold(0.0, add_down)
}

/// A float that is at least the sum of `terms`.
pub fn sum_up(terms: impl IntoIterator<Item = f64>) -> f64 {
    terms.into_iter().fold(0.0, add_up)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;

    /// Integers of up to 53 bits are floats, and their exact results fit in an `i128`.
    #[test]
    fn results_bracket_exact_integer_arithmetic() {
        let mut rng = crate::random::stream(0, "rounding", 0);
        let mut draw = || i128::from(rng.random::<i64>() >> rng.random_range(11..60));
        for _ in 0..20_000 {
            let (a, b) = (draw(), draw());
            let (x, y) = (a as f64, b as f64);
            let bracket = |down: f64, exact: i128, up: f64| {
                assert!(down as i128 <= exact && exact <= up as i128, "{a}, {b}");
                assert_eq!(down == up, exact as f64 as i128 == exact, "{a}, {b}");
            };
            bracket(add_down(x * 1024.0, y), a * 1024 + b, add_up(x * 1024.0, y));
            bracket(sub_down(x * 1024.0, y), a * 1024 - b, sub_up(x * 1024.0, y));
            bracket(mul_down(x, y), a * b, mul_up(x, y));
            if b > 0 {
                // Scaled so far that the quotient is a whole number.
                let scaled = a << 60;
                let (down, up) = (div_down(scaled as f64, y), div_up(scaled as f64, y));
                assert!(down.floor() as i128 * b <= scaled && scaled <= up.ceil() as i128 * b);
            }
        }
    }

    #[test]
    fn underflow_and_overflow_stay_on_the_safe_side() {
        assert!(mul_up(1e-200, 1e-200) > 0.0);
        assert!(div_up(1e-200, 1e200) > 0.0);
        assert_eq!(add_down(f64::MAX, f64::MAX), f64::MAX);
        assert_eq!(mul_down(f64::MAX, 2.0), f64::MAX);
    }
}
