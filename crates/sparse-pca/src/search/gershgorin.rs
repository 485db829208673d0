//! Weights for the Gershgorin bound.
//!
//! For any w > 0, no support of size k has more variance than maxᵢ [aᵢᵢ + Tᵢ(w)/wᵢ], where Tᵢ sums the k − 1
//! largest |aᵢⱼ|·wⱼ with j ≠ i. This is Gershgorin's theorem for diag(w)⁻¹·A_SS·diag(w), and needs no definiteness.
//! The best w is an eigenvector of that map, which a damped power iteration approaches.

use lp_core::{Control, Progress};

use super::Bound;
use super::neighbours::Neighbours;
use super::sizes::Sizes;
use crate::{Certificate, Problem};

/// The most steps on one set of lists. The bound usually settles in twenty.
const MAX_STEPS: usize = 100;
/// The iteration ends when a step gains less than this share of the distance to the best value.
const STALLED: f64 = 1e-2;
/// A bound from single precision that is within this share of the best value may be exact in double.
const NEARLY_EXACT: f64 = 2e-4;
/// The smallest weight beside a largest of one. A variable this light changes no sum that matters.
const LIGHTEST: f64 = 1e-6;

/// The bound from these sizes, and then from lists that are made for the weights that they gave, if that can gain.
/// `value` is a variance that is known to be reached. Also returns the weights.
pub(crate) fn bound(
    problem: &Problem,
    nonzeros: usize,
    value: f64,
    sizes: &Sizes,
    control: &Control,
) -> (Bound, Vec<f64>) {
    let (mut bound, mut weights) = iterate(problem, nonzeros, value, sizes, control);
    let can_gain = match sizes {
        Sizes::Lists(lists) => lists.rows.iter().any(|row| row.tail > 0.0),
        Sizes::Table { .. } => bound <= value * (1.0 + NEARLY_EXACT),
    };
    if can_gain
        && !control.should_stop()
        && let Some(lists) = Neighbours::find(problem, nonzeros, weights.clone(), control)
        && let (again, better) = iterate(problem, nonzeros, value, &Sizes::Lists(lists), control)
        && again < bound
    {
        (bound, weights) = (again, better);
    }
    // The checker's entries may differ from these by the margin, in a row whose weights vary this much.
    let allowance = bound.abs() * 1e-10 + 2.0 * problem.rounding_margin(nonzeros);
    let certificate =
        Certificate::Gershgorin { weights: weights.clone(), floors: Vec::new(), factor: Vec::new() };
    (Bound::certified(bound + allowance, certificate), weights)
}

fn iterate(
    problem: &Problem,
    nonzeros: usize,
    value: f64,
    sizes: &Sizes,
    control: &Control,
) -> (f64, Vec<f64>) {
    let variances = problem.variances();
    let (mut weights, enough) = match sizes {
        Sizes::Lists(lists) => (lists.weights.clone(), 1e-8),
        Sizes::Table { .. } => (vec![1.0; variances.len()], NEARLY_EXACT),
    };
    let mut best = (f64::INFINITY, weights.clone());
    for step in 0..MAX_STEPS {
        let sums = sizes.row_sums(&weights, nonzeros - 1);
        let rows = variances
            .iter()
            .zip(&sums)
            .zip(&weights)
            .map(|((variance, sum), weight)| variance + sum / weight);
        let bound = rows.fold(f64::NEG_INFINITY, f64::max);
        // The first steps from equal weights can be flat, while the weights of distant rows fall.
        let has_stalled = step >= 6 && best.0 - bound <= STALLED * (bound - value);
        if bound < best.0 {
            best = (bound, weights.clone());
        }
        control.report(Progress::stage("bound").best(value, best.0));
        if has_stalled || best.0 <= value * (1.0 + enough) || control.should_stop() {
            break;
        }
        // A geometric mean with the old weight damps the oscillation that a star-shaped matrix causes.
        for ((weight, sum), variance) in weights.iter_mut().zip(&sums).zip(variances) {
            let new = sum / (bound - variance).max(f64::EPSILON * bound);
            *weight = (new * (new * *weight).sqrt()).sqrt();
        }
        let heaviest = weights.iter().fold(f64::MIN_POSITIVE, |heaviest, &weight| weight.max(heaviest));
        weights.iter_mut().for_each(|weight| *weight = (*weight / heaviest).max(LIGHTEST));
    }
    best
}
