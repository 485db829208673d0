//! Vectors that are rounded to half precision or to signed bytes. A row is its entries, and then their common scale.

use bytemuck::{Pod, cast_slice, pod_read_unaligned};
use lp_core::simd::vectorised;

use super::Metric;
use crate::Vector;

/// Partial sums. Their number does not depend on the vector width, so every CPU gives the same bits.
const SUMS: usize = 32;
/// The ratio of a half's value to that of a single with the same exponent and fraction.
const HALF_BIAS: f32 = (1_u128 << 112) as f32;
/// The bits of a single's fraction that a half lacks.
const DROPPED_BITS: u32 = 13;

/// A rounded entry: `u16` for the bits of a half, or `i8`.
pub trait Entry: Pod {
    /// The entries that a row's scale takes up.
    const SCALE: usize = size_of::<f32>() / size_of::<Self>();

    fn value(self) -> f32;

    /// The entry nearest to a value that is in range.
    fn nearest(value: f64) -> Self;

    /// The scale that brings a vector with this largest magnitude into range.
    fn scale(largest: f64) -> f64;
}

impl Entry for u16 {
    #[inline(always)]
    fn value(self) -> f32 {
        // No entry is infinite or NaN.
        f32::from_bits((i32::from(self as i16) << DROPPED_BITS) as u32 & 0x8fff_ffff) * HALF_BIAS
    }

    #[inline(always)]
    fn nearest(value: f64) -> Self {
        let bits = (value as f32 / HALF_BIAS).to_bits();
        let to_even = bits + (1 << (DROPPED_BITS - 1)) - 1 + (bits >> DROPPED_BITS & 1);
        (bits >> 16 & 0x8000 | to_even >> DROPPED_BITS & 0x7fff) as u16
    }

    /// A power of two, so that the digits are those of a plain conversion, which would overflow or vanish sooner.
    fn scale(largest: f64) -> f64 {
        const EXPONENT: u64 = 0x7ff << 52;
        f64::from_bits(largest.to_bits() & EXPONENT) / f64::from(1 << 14)
    }
}

impl Entry for i8 {
    #[inline(always)]
    fn value(self) -> f32 {
        self.into()
    }

    #[inline(always)]
    fn nearest(value: f64) -> Self {
        /// Adding this rounds a small number of either sign, and leaves it in the lowest bits.
        const ROUNDER: f64 = (3_u64 << 51) as f64;
        (value + ROUNDER).to_bits() as i8
    }

    fn scale(largest: f64) -> f64 {
        largest / f64::from(i8::MAX)
    }
}

/// A row's entries and their scale.
#[inline(always)]
pub fn split<T: Entry>(row: &[T]) -> (&[T], f32) {
    let (entries, scale) = row.split_at(row.len() - T::SCALE);
    (entries, pod_read_unaligned(cast_slice(scale)))
}

/// Appends a row.
pub fn push<T: Entry>(rows: &mut Vec<T>, entries: &[T], scale: f32) {
    rows.extend_from_slice(entries);
    rows.extend_from_slice(cast_slice(&[scale]));
}

/// Fills a row with a vector, rounded. For cosine the scale gives it unit length. False if no scale suits it.
pub fn round<T: Entry>(vector: Vector<'_>, metric: Metric, values: &mut [f64], row: &mut [T]) -> bool {
    let (entries, place) = row.split_at_mut(values.len());
    let scale = vectorised!({
        vector.write(values, |_, value| value);
        let largest = f64::from_bits(values.iter().fold(0, |most, value| value.abs().to_bits().max(most)));
        let scale = if largest == 0.0 { 1.0 } else { T::scale(largest) };
        let per_scale = 1.0 / scale;
        entries.iter_mut().zip(&*values).for_each(|(entry, value)| *entry = T::nearest(value * per_scale));
        scale
    });
    let scale = if metric == Metric::Cosine { 1.0 / square(entries).sqrt() } else { scale } as f32;
    place.copy_from_slice(cast_slice(&[scale]));
    // The largest entry must be a single too, since distances are summed in that precision.
    scale.is_normal() && (scale * 65_536.0).is_finite()
}

/// The squared length of the entries, without their scale.
pub fn square<T: Entry>(entries: &[T]) -> f64 {
    sum_of(
        entries,
        entries,
        #[inline(always)]
        |a, b| a.value() * b.value(),
    )
    .into()
}

/// The products or differences that the metric sums, unless single precision may have overflowed or lost them.
#[inline]
pub fn sum<T: Entry>(metric: Metric, entries: &[T], scale: f32, query: &[f32]) -> Option<f64> {
    const SMALLEST_TRUSTED: f32 = 1e-28;
    let (sum, factor) = match metric {
        Metric::Cosine | Metric::Dot => (
            sum_of(
                entries,
                query,
                #[inline(always)]
                |a, b| a.value() * b,
            ),
            scale,
        ),
        Metric::L1 => (
            sum_of(
                entries,
                query,
                #[inline(always)]
                |a, b| (a.value() * scale - b).abs(),
            ),
            1.0,
        ),
        Metric::L2 => (
            sum_of(
                entries,
                query,
                #[inline(always)]
                |a, b| {
                    let difference = a.value() * scale - b;
                    difference * difference
                },
            ),
            1.0,
        ),
    };
    (SMALLEST_TRUSTED..=f32::MAX).contains(&sum.abs()).then(|| f64::from(sum) * f64::from(factor))
}

#[inline(always)]
fn sum_of<A: Copy, B: Copy>(a: &[A], b: &[B], term: impl Fn(A, B) -> f32) -> f32 {
    vectorised!({
        let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<SUMS>(), b.as_chunks::<SUMS>());
        let mut sums = [0.0; SUMS];
        for (a, b) in a.iter().zip(b) {
            for lane in 0..SUMS {
                sums[lane] += term(a[lane], b[lane]);
            }
        }
        let eight: [f32; 8] =
            std::array::from_fn(|lane| (sums[lane] + sums[lane + 16]) + (sums[lane + 8] + sums[lane + 24]));
        let tail = a_tail.iter().zip(b_tail).fold(0.0, |sum, (&a, &b)| sum + term(a, b));
        eight.iter().fold(tail, |sum, part| sum + part)
    })
}

#[test]
fn halves_are_those_of_the_standard() {
    let known = [(1.0, 0x3c00), (-2.0, 0xc000), (65504.0, 0x7bff), (0.5_f64.powi(24), 1), (0.0, 0)];
    for (value, bits) in known {
        assert_eq!((u16::nearest(value), f64::from(bits.value())), (bits, value));
    }
    // A third rounds down, and ties go to the even neighbour.
    assert_eq!([1.0 / 3.0, 2049.0, 2051.0].map(u16::nearest), [0x3555, 0x6800, 0x6802]);
    assert!(
        (0..0x7c00)
            .flat_map(|bits| [bits, bits | 0x8000])
            .all(|bits: u16| u16::nearest(bits.value().into()) == bits)
    );
}
