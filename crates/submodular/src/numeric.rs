//! Small numerical pieces that several solvers share.

use lp_core::simd::vectorised;
pub(crate) use lp_core::simd::{greater, lesser};

/// Independent partial sums. A constant, so that a sum has the same bits on every vector width.
const LANES: usize = 32;

/// The sum of `term` over pairs of entries, vectorised.
#[inline(always)]
pub(crate) fn sum_pairs<A: Copy, B: Copy>(a: &[A], b: &[B], term: impl Fn(A, B) -> f64) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let rest = || a_rest.iter().zip(b_rest).fold(0.0, |sum, (&a, &b)| sum + term(a, b));
    if a_chunks.is_empty() {
        return rest();
    }
    vectorised!({
        let mut sums = [0.0; LANES];
        for (a, b) in a_chunks.iter().zip(b_chunks) {
            for lane in 0..LANES {
                sums[lane] += term(a[lane], b[lane]);
            }
        }
        fold_lanes(sums) + rest()
    })
}

#[inline(always)]
fn fold_lanes(sums: [f64; LANES]) -> f64 {
    // If the compiler sees the fold, it vectorises the loop before it two lanes at a time.
    let mut sums = std::hint::black_box(sums);
    for width in [16, 8, 4, 2, 1] {
        for lane in 0..width {
            sums[lane] += sums[lane + width];
        }
    }
    sums[0]
}

/// A sum whose terms may cancel to far less than their size (Neumaier 1974).
#[derive(Clone, Copy, Default)]
pub(crate) struct CompensatedSum {
    sum: f64,
    lost: f64,
}

impl CompensatedSum {
    #[inline(always)]
    pub fn add(&mut self, term: f64) {
        // Knuth's form of the rounding error, which needs no branch.
        let next = self.sum + term;
        let taken = next - self.sum;
        self.lost += (self.sum - (next - taken)) + (term - taken);
        self.sum = next;
    }

    pub fn total(self) -> f64 {
        self.sum + self.lost
    }
}

/// Whether claimed figures lie within a billionth of the largest of the actual ones.
pub(crate) fn agree(claimed: &[f64], actual: &[f64]) -> bool {
    let slack = 1e-9 * actual.iter().fold(0.0, |most, figure| figure.abs().max(most));
    claimed.len() == actual.len() && claimed.iter().zip(actual).all(|(a, b)| (a - b).abs() <= slack)
}

/// The items of all these lists, once each and in increasing order.
pub(crate) fn union(lists: &[&[usize]]) -> Vec<usize> {
    let mut items = lists.concat();
    items.sort_unstable();
    items.dedup();
    items
}

/// At least 2ˣ, for x ≤ 0, and within 2e-6 of it down to 2⁻¹⁰⁰. Unlike the library's, it vectorises.
#[inline(always)]
pub(crate) fn upper_exp2(x: f32) -> f32 {
    /// Adding this leaves a small whole number in the last bits of the sum.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let x = greater(x, -100.0);
    let shifted = x + ROUNDER;
    let y = (x - (shifted - ROUNDER)) * std::f32::consts::LN_2;
    let series =
        [120.0, 24.0, 6.0, 2.0, 1.0].iter().fold(1.0 / 720.0, |sum, factorial| sum * y + 1.0 / factorial);
    (series * y + (1.0 + 1e-6)) * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

#[test]
fn the_vector_exponential_is_just_above_the_true_one() {
    for x in (0..100_000).map(|step| step as f32 / -1000.3) {
        let ratio = f64::from(upper_exp2(x)) / f64::from(x).exp2();
        assert!((1.0..1.0 + 2e-6).contains(&ratio), "{x}: {ratio}");
    }
}
