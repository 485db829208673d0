//! A guess at how far a diagonal is from making the matrix semidefinite. It only saves failed factorisations.
//!
//! Near the optimum the least eigenvalues crowd together, so that no eigenvector converges in a useful time. The
//! bare Lanczos recurrence finds the edge of the spectrum all the same, and keeps only two vectors.

use rand::RngExt;

use lp_core::random::stream;
use lp_core::{Control, Sparse};

/// k steps find the edge to about 1/k² of the spectrum's width.
const STEPS: std::ops::RangeInclusive<usize> = 60..=400;

/// About the least ε for which (1 + ε)·Diag(d) + J is positive semidefinite, from below, in about `steps` products.
pub(super) fn estimate(graph: &Sparse<'_>, diagonal: &[f64], steps: usize, control: &Control) -> f64 {
    let scales: Vec<f64> =
        diagonal.iter().map(|&entry| if entry > 0.0 { 1.0 / entry.sqrt() } else { 0.0 }).collect();
    let mut rng = stream(0, "shift", 0);
    let mut current: Vec<f64> = scales.iter().map(|_| rng.random_range(-1.0..1.0)).collect();
    let (mut previous, mut scaled) = (vec![0.0; scales.len()], vec![0.0; scales.len()]);
    // The tridiagonal matrix of D^(−½)·J·D^(−½): each diagonal entry with the one before it.
    let mut tridiagonal = Vec::new();
    for _ in 0..steps.clamp(*STEPS.start(), *STEPS.end()) {
        let length = lp_core::distance::dot(&current, &current).sqrt();
        if length < 1e-10 || control.should_stop() {
            break;
        }
        for ((entry, scaled), scale) in current.iter_mut().zip(&mut scaled).zip(&scales) {
            *entry *= 1.0 / length;
            *scaled = *entry * scale;
        }
        for ((next, (neighbours, weights)), scale) in previous.iter_mut().zip(graph.iter_rows()).zip(&scales)
        {
            let sum: f64 = neighbours.iter().zip(weights).map(|(&other, w)| w * scaled[other as usize]).sum();
            *next = scale * sum - length * *next;
        }
        let along = lp_core::distance::dot(&previous, &current);
        previous.iter_mut().zip(&current).for_each(|(next, entry)| *next -= along * entry);
        tridiagonal.push((along, length));
        std::mem::swap(&mut previous, &mut current);
    }
    least_shift(&tridiagonal)
}

/// The least ε for which (1 + ε)·I + T has positive pivots, by bisection of its logarithm.
fn least_shift(tridiagonal: &[(f64, f64)]) -> f64 {
    let is_definite = |shift: f64| {
        let next_pivot = |pivot: f64, &(entry, beside): &(f64, f64)| {
            Some(1.0 + shift + entry - beside * beside / pivot).filter(|&next| next > 0.0)
        };
        tridiagonal.iter().try_fold(f64::INFINITY, next_pivot).is_some()
    };
    let (mut low, mut high) = (1e-12_f64, 1e12);
    while high > 1.001 * low {
        let middle = (low * high).sqrt();
        *(if is_definite(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}
