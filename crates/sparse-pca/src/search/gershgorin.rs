//! Weights for the Gershgorin bound.
//!
//! For any w > 0, no support of size k has more variance than maxᵢ [aᵢᵢ + Tᵢ(w)/wᵢ], where Tᵢ sums the k − 1
//! largest |aᵢⱼ|·wⱼ with j ≠ i. This is Gershgorin's theorem for diag(w)⁻¹·A_SS·diag(w), and needs no definiteness.
//! The best w is an eigenvector of that map, which a damped power iteration approaches.

use lp_core::top_k::sum_of_largest;
use lp_core::{Control, Progress};
use rayon::prelude::*;

use super::Bound;
use super::neighbours::{Neighbours, Row};
use crate::largest::largest;
use crate::{Certificate, Problem, verify};

/// The most steps on one set of lists. The bound usually settles in twenty.
const MAX_STEPS: usize = 100;
/// The iteration ends when a step gains less than this share of the distance to the best value.
const STALLED: f64 = 1e-3;
/// The smallest weight beside a largest of one. A variable this light changes no sum that matters.
const LIGHTEST: f64 = 1e-6;

/// The bound from these lists, and then from lists that are made again for the weights that they gave.
/// `value` is a variance that is known to be reached.
pub(crate) fn bound(
    problem: &Problem,
    nonzeros: usize,
    value: f64,
    lists: &Neighbours,
    control: &Control,
) -> Bound {
    let (mut bound, mut weights) = iterate(problem, nonzeros, value, lists, control);
    if lists.rows.iter().any(|row| row.tail > 0.0)
        && !control.should_stop()
        && let Some(lists) = Neighbours::find(problem, nonzeros, weights.clone(), control)
        && let (again, better) = iterate(problem, nonzeros, value, &lists, control)
        && again < bound
    {
        (bound, weights) = (again, better);
    }
    // The checker's entries may differ from these by the margin, in a row whose weights vary this much.
    let allowance = bound.abs() * 1e-10 + problem.rounding_margin(nonzeros);
    Bound::certified(
        verify::gershgorin_bound(problem, nonzeros, bound + allowance),
        Certificate::Gershgorin { weights },
    )
}

fn iterate(
    problem: &Problem,
    nonzeros: usize,
    value: f64,
    lists: &Neighbours,
    control: &Control,
) -> (f64, Vec<f64>) {
    let variances = problem.variances();
    let mut weights = lists.weights.clone();
    let mut best = (f64::INFINITY, weights.clone());
    for step in 0..MAX_STEPS {
        let sums = row_sums(lists, &weights, nonzeros - 1);
        let rows = variances
            .iter()
            .zip(&sums)
            .zip(&weights)
            .map(|((variance, sum), weight)| variance + sum / weight);
        let bound = rows.fold(f64::NEG_INFINITY, f64::max);
        // The first steps from equal weights can be flat, while the weights of distant rows fall.
        let has_stalled = step >= 8 && best.0 - bound <= STALLED * (bound - value);
        if bound < best.0 {
            best = (bound, weights.clone());
        }
        control.report(Progress::stage("bound").best(value, best.0));
        if has_stalled || best.0 <= value * (1.0 + 1e-8) || control.should_stop() {
            break;
        }
        // The geometric mean with the old weight damps the oscillation that a star-shaped matrix causes.
        for ((weight, sum), variance) in weights.iter_mut().zip(&sums).zip(variances) {
            *weight = (*weight * sum / (bound - variance).max(f64::EPSILON * bound)).sqrt();
        }
        let heaviest = weights.iter().fold(f64::MIN_POSITIVE, |heaviest, &weight| weight.max(heaviest));
        weights.iter_mut().for_each(|weight| *weight = (*weight / heaviest).max(LIGHTEST));
    }
    best
}

/// A bound on Tᵢ(w) for each row.
fn row_sums(lists: &Neighbours, weights: &[f64], count: usize) -> Vec<f64> {
    let growth: Vec<f64> = weights.iter().zip(&lists.weights).map(|(new, old)| new / old).collect();
    let fastest = largest(&growth, count);
    let sum = |terms: &mut Vec<f64>, Row { entries, tail }: &Row| {
        terms.clear();
        terms.extend(entries.iter().map(|entry| entry.size * growth[entry.place]));
        // Any of the variables whose weights grew most may be among those that are not listed.
        terms.extend(fastest.iter().map(|entry| tail * entry.size));
        sum_of_largest(terms, count)
    };
    lists.rows.par_iter().with_min_len(256).map_init(Vec::new, sum).collect()
}
