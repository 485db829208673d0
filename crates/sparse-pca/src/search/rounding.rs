//! Randomized rounding of a dense vector (Fountoulakis, Kundu, Kontopoulou and Drineas, 2017).

use std::collections::BTreeSet;

use lp_core::Control;
use lp_core::random::stream;
use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::heuristic::Candidate;
use crate::{Component, Problem, Result};

/// Draws of one rounding. Each new support among them is refitted.
const DRAWS: usize = 256;
/// The draws take s = k, 2k, 4k and so on in turn, up to this many doublings. Small s explores; large s keeps
/// the largest entries.
const DOUBLINGS: usize = 8;
/// Entries of the supports' blocks that one rounding may compute, which limits the draws for large k.
const MAX_ENTRIES: usize = 1 << 24;

/// The parameter s of [`sparsify`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sparsity {
    /// s itself, which bounds the expected number of non-zeros.
    Expected(f64),
    /// s = 200·k/ε², for which the analysis promises an additive loss of ε. That can hold only for a matrix of
    /// bounded scale, and for a vector with ‖v‖₁ ≤ √k.
    Accuracy {
        /// k.
        nonzeros: usize,
        /// ε.
        epsilon: f64,
    },
}

/// Keeps each entry with probability pᵢ = min(1, s·|vᵢ|/‖v‖₁) and divides it by pᵢ. Returns the kept entries with
/// their places.
///
/// The draw has the expectation v, at most s non-zeros in expectation, and an expected squared length of at most
/// ‖v‖₂² + ‖v‖₁²/s. It is neither of unit length nor k-sparse: [`Method::SdpRound`](crate::Method::SdpRound) and
/// [`Method::L1Round`](crate::Method::L1Round) make it so.
///
/// ```
/// use sparse_pca::{Sparsity, random, sparsify};
///
/// let mut rng = random::stream(0, "example", 0);
/// assert_eq!(sparsify(&[0.6, 0.0, -0.8], Sparsity::Expected(3.0), &mut rng), [(0, 0.6), (2, -0.8)]);
/// ```
pub fn sparsify(vector: &[f64], sparsity: Sparsity, rng: &mut impl Rng) -> Vec<(usize, f64)> {
    let expected = match sparsity {
        Sparsity::Expected(expected) => expected,
        Sparsity::Accuracy { nonzeros, epsilon } => 200.0 * nonzeros as f64 / (epsilon * epsilon),
    };
    let rate = expected / vector.iter().map(|entry| entry.abs()).sum::<f64>();
    let draw = |(place, &entry): (usize, &f64)| {
        let chance = (rate * entry.abs()).clamp(0.0, 1.0);
        (chance > 0.0 && rng.random::<f64>() < chance).then(|| (place, entry / chance))
    };
    vector.iter().enumerate().filter_map(draw).collect()
}

/// Draws many times, keeps at most k entries of each draw, refits on those and returns the best.
pub(crate) fn round(
    problem: &Problem,
    nonzeros: usize,
    direction: &Component,
    seed: u64,
    control: &Control,
) -> Result<Candidate> {
    let Component { indices, loadings } = direction;
    let support = |mut places: Vec<usize>| -> Vec<usize> {
        places.sort_by(|&a, &b| loadings[b].abs().total_cmp(&loadings[a].abs()));
        places.into_iter().take(nonzeros).map(|place| indices[place]).collect()
    };
    let draw = |number: usize| {
        let sparsity = Sparsity::Expected((nonzeros << (number % (DOUBLINGS + 1))) as f64);
        let kept = sparsify(loadings, sparsity, &mut stream(seed, "rounding", number as u64));
        support(kept.into_iter().map(|(place, _)| place).collect())
    };
    let draws = 0..DRAWS.min(MAX_ENTRIES / (nonzeros * nonzeros));
    let supports: BTreeSet<Vec<usize>> = draws.take_while(|_| !control.should_stop()).map(draw).collect();
    let refit = |support: Vec<usize>| {
        (!support.is_empty() && !control.should_stop()).then(|| Candidate::on(problem, support))
    };
    let refitted = Vec::from_iter(supports).into_par_iter().filter_map(refit).collect::<Result<Vec<_>>>()?;
    // As s grows, a draw becomes the vector itself.
    let limit = Candidate::on(problem, support((0..loadings.len()).collect()))?;
    Ok(refitted.into_iter().fold(limit, Candidate::or_better))
}

/// Each mean is held within five standard errors of its closed form, so a right draw fails once in 10⁴ seeds.
#[test]
fn draws_have_the_expected_sparsity_length_and_mean() {
    const TRIALS: usize = 4000;
    let vector: Vec<f64> = (1..=40).map(|rank| (-0.8_f64).powi(rank) * 0.75).collect();
    let (l1, square) = vector.iter().fold((0.0, 0.0), |(l1, square), v| (l1 + v.abs(), square + v * v));
    for (sparsity, s) in
        [(Sparsity::Expected(3.0), 3.0), (Sparsity::Accuracy { nonzeros: 9, epsilon: 10.0 }, 18.0)]
    {
        let mut rng = stream(0, "sparsify", 0);
        let draws: Vec<_> = (0..TRIALS).map(|_| sparsify(&vector, sparsity, &mut rng)).collect();
        let chances: Vec<f64> = vector.iter().map(|v| (s * v.abs() / l1).min(1.0)).collect();
        let expectation = |power: i32| {
            let terms = || vector.iter().zip(&chances).map(|(v, p)| ((v / p).powi(power), p));
            let expected: f64 = terms().map(|(term, p)| p * term).sum();
            let variance: f64 = terms().map(|(term, p)| p * (1.0 - p) * term * term).sum();
            let mean =
                draws.iter().flatten().map(|(_, entry)| entry.powi(power)).sum::<f64>() / TRIALS as f64;
            assert!(
                (mean - expected).abs() <= 5.0 * (variance / TRIALS as f64).sqrt(),
                "{power}: {mean}, {expected}"
            );
            expected
        };
        assert!(expectation(0) <= s + 1e-9);
        assert!((expectation(1) - vector.iter().sum::<f64>()).abs() < 1e-12);
        assert!(expectation(2) <= square + l1 * l1 / s);
    }
}
