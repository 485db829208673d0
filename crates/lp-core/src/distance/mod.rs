//! Dot products and distances between dense vectors, on the widest instructions that the CPU has.
//!
//! Bytes are summed exactly. Floats are summed in their own precision and in one fixed order, so every
//! instruction set gives the same bits.
//!
//! ```
//! use lp_core::distance::{dot, l1, squared_euclidean};
//!
//! let (a, b) = ([1_u8, 5, 0], [4_u8, 1, 0]);
//! assert_eq!((dot(&a, &b), squared_euclidean(&a, &b), l1(&a, &b)), (9.0, 25.0, 7.0));
//! ```

mod bytes;
mod floats;

use crate::Element;
use crate::simd::{self, Arch};

// What is summed over the coordinates. These stand for an enum, which cannot be a const parameter.
const PRODUCT: u8 = 0;
const SQUARED_DIFFERENCE: u8 = 1;
const ABSOLUTE_DIFFERENCE: u8 = 2;

/// A type that distances are computed on: `u8`, `f32` or `f64`.
pub trait Coordinate: Element {
    #[doc(hidden)]
    fn sum<const TERM: u8>(arch: Arch, a: &[Self], b: &[Self]) -> f64;
}

/// Σ aᵢbᵢ. Panics if the lengths differ.
#[inline]
pub fn dot<T: Coordinate>(a: &[T], b: &[T]) -> f64 {
    sum::<PRODUCT, T>(a, b)
}

/// Σ (aᵢ − bᵢ)². Panics if the lengths differ.
#[inline]
pub fn squared_euclidean<T: Coordinate>(a: &[T], b: &[T]) -> f64 {
    sum::<SQUARED_DIFFERENCE, T>(a, b)
}

/// Σ |aᵢ − bᵢ|. Panics if the lengths differ.
#[inline]
pub fn l1<T: Coordinate>(a: &[T], b: &[T]) -> f64 {
    sum::<ABSOLUTE_DIFFERENCE, T>(a, b)
}

#[inline]
fn sum<const TERM: u8, T: Coordinate>(a: &[T], b: &[T]) -> f64 {
    assert_eq!(a.len(), b.len(), "the vectors differ in length");
    T::sum::<TERM>(simd::arch(), a, b)
}

/// The sum in `f64`, one coordinate at a time.
fn plain_sum<const TERM: u8, T: Element>(a: &[T], b: &[T]) -> f64 {
    let term = |a: f64, b: f64| match TERM {
        PRODUCT => a * b,
        SQUARED_DIFFERENCE => (a - b) * (a - b),
        _ => (a - b).abs(),
    };
    a.iter().zip(b).fold(0.0, |total, (&a, &b)| total + term(a.into(), b.into()))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::stream;

    fn check<const TERM: u8, T: Coordinate>(a: &[T], b: &[T], tolerance: f64) {
        let sums: Vec<f64> = simd::available().into_iter().map(|arch| T::sum::<TERM>(arch, a, b)).collect();
        assert!(sums.iter().all(|sum| sum.to_bits() == sums[0].to_bits()), "{sums:?} at {}", a.len());
        let expected = plain_sum::<TERM, T>(a, b);
        assert!((sums[0] - expected).abs() <= tolerance * expected, "{sums:?} for {expected}");
    }

    fn check_all<T: Coordinate>(a: &[T], b: &[T], tolerance: f64) {
        check::<PRODUCT, T>(a, b, tolerance);
        check::<SQUARED_DIFFERENCE, T>(a, b, tolerance);
        check::<ABSOLUTE_DIFFERENCE, T>(a, b, tolerance);
    }

    #[test]
    fn every_instruction_set_gives_the_plain_sum_and_the_same_bits() {
        let mut random = stream(0, "distances", 0);
        for length in (0..150).chain([784, 5000]) {
            let mut draw = || (0..length).map(|_| random.random::<f64>()).collect::<Vec<_>>();
            let pair = [draw(), draw()];
            check_all(&pair[0], &pair[1], 1e-13);
            let [a, b] = pair.each_ref().map(|v| v.iter().map(|&x| x as f32).collect::<Vec<_>>());
            check_all(&a, &b, 1e-5);
            let [a, b] = pair.each_ref().map(|v| v.iter().map(|&x| (256.0 * x) as u8).collect::<Vec<_>>());
            check_all(&a, &b, 0.0);
        }
    }

    #[test]
    fn long_byte_vectors_do_not_overflow() {
        let (full, empty) = (vec![255_u8; 1 << 20], vec![0_u8; 1 << 20]);
        check_all(&full, &full, 0.0);
        check_all(&full, &empty, 0.0);
    }

    #[test]
    fn single_precision_neither_overflows_nor_vanishes() {
        check_all(&[3e30_f32, 1e30], &[1e30, 2e30], 1e-6);
        check_all(&[3e-30_f32, 1e-30], &[1e-30, 2e-30], 1e-6);
    }
}
