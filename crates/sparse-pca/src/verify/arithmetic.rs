//! The few numerical steps that the checks are made of.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par, Side};
use lp_core::Dense;
use lp_core::rounding::{add_up, gamma, mul_up, sum_up};

/// The `count` largest sizes among the terms, largest first.
pub fn largest(terms: &[f64], count: usize) -> Vec<f64> {
    let (mut kept, mut floor) = (Vec::with_capacity(terms.len().min(4 * count + 1)), 0.0);
    let by_size = |a: &f64, b: &f64| b.total_cmp(a);
    for size in terms.iter().map(|term| term.abs()) {
        if size > floor {
            kept.push(size);
            if kept.len() > 4 * count {
                floor = *kept.select_nth_unstable_by(count, by_size).1;
                kept.truncate(count);
            }
        }
    }
    kept.sort_unstable_by(by_size);
    kept.truncate(count);
    kept
}

pub fn sum_of_largest(terms: &[f64], count: usize) -> f64 {
    largest(terms, count).iter().sum()
}

pub fn subtract_multiple(from: &mut [f64], factor: f64, vector: &[f64]) {
    from.iter_mut().zip(vector).for_each(|(rest, entry)| *rest -= factor * entry);
}

pub fn view<'a>(matrix: &'a Dense<'_, f64>) -> MatRef<'a, f64> {
    MatRef::from_row_major_slice(matrix.values(), matrix.rows(), matrix.columns())
}

/// Adds `left`·`right` to the row-major `sums`.
pub fn add_product(sums: &mut [f64], left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    let sums = MatMut::from_row_major_slice_mut(sums, left.nrows(), right.ncols());
    matmul(sums, Accum::Add, left, right, 1.0, Par::Seq);
}

/// Whether Cholesky's factorisation runs to its end in floating point. If so, the matrix is positive definite after a
/// change of at most γₙ₊₈·√(mᵢᵢ·mⱼⱼ) to each entry (Demmel, 1989).
pub fn factorises(matrix: &Dense<'_, f64>) -> bool {
    matrix.values().iter().all(|entry| entry.is_finite()) && view(matrix).llt(Side::Lower).is_ok()
}

/// A number just above `claim` that no eigenvalue exceeds, if `claim`·I less the matrix factorises (Rump, 2006).
pub fn confirm_eigenvalue(matrix: &Dense<'_, f64>, claim: f64) -> Option<f64> {
    let size = matrix.rows();
    let rest = Dense::from_fn(size, size, |i, j| if i == j { claim } else { 0.0 } - matrix.row(i)[j]);
    let trace = sum_up((0..size).map(|i| rest.row(i)[i]));
    // The factor two covers the subtraction, and the last term any underflow.
    let margin = add_up(mul_up(2.0 * gamma(size + 8), trace), (size * size) as f64 * f64::MIN_POSITIVE);
    factorises(&rest).then(|| add_up(claim, margin))
}

#[test]
fn the_largest_are_those_of_a_full_sort() {
    for (length, count) in (0..200).flat_map(|length| [0, 1, 3, 40].map(|count| (length, count))) {
        let terms = Vec::from_iter((0..length).map(|place| f64::from(place * place * 37 % 101) - 50.5));
        let mut sorted = Vec::from_iter(terms.iter().map(|term| term.abs()));
        sorted.sort_by(|a, b| b.total_cmp(a));
        assert_eq!(largest(&terms, count), sorted[..count.min(sorted.len())]);
    }
}
