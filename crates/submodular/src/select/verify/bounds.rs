//! From a certificate to a constant and a score for each item.

use std::ops::Range;

use lp_core::rounding::{gamma, sub_up, sum_down};
use rayon::prelude::*;

use super::best::{Count, best_sum};
use super::distances::{BLOCK, Geometry, Kernel, for_each_entry};
use super::values::{log_det_gains, saturation, sums};
use crate::error::{Error, Result, ensure};
use crate::select::problem::{Curve, Distances, Features, Limits, Objective, Similarity};
use crate::select::solution::Certificate;

/// A larger multiplier could overflow a sum, and is larger than any distance.
const MAX_MULTIPLIER: f64 = 1e250;
/// The share of each sum of similarities, and of each gain of log-det, that is allowed for rounding.
const ALLOWANCE: f64 = 5e-11;
/// The error that is allowed for in a sum whose weights cancel.
const CANCELLATION: f64 = 1e-8;

/// The most probes or directions, and the most that the sizes of one's weights may add up to, so that little of them cancels.
pub(crate) const MAX_PROBES: usize = 64;
pub(crate) const MAX_PROBE: f64 = 64.0;

/// The gains of log-det take n·|anchor|² steps, so its anchor has at most this many rows, or twice the picks.
const MAX_ANCHOR: usize = 512;

/// The claim that no set is worth more than `constant` plus the scores of its `items`, rounding included. A cost
/// counts as a negative worth.
pub(crate) struct Scores {
    pub constant: f64,
    pub items: Vec<f64>,
}

impl Scores {
    /// For figures that are each within this share of the truth.
    fn raised(constant: f64, items: Vec<f64>, error: f64) -> Self {
        let raise = |figure: f64| figure + error * figure.abs();
        Self { constant: raise(constant), items: items.into_iter().map(raise).collect() }
    }
}

/// For an answer with so many `picks`. If their number is fixed, `fixed` has it and each target's distance to its nearest pick.
pub(crate) fn scores(
    objective: &Objective,
    certificate: &Certificate,
    picks: usize,
    fixed: Option<(usize, &[f64])>,
) -> Result<Scores> {
    use Certificate::{Batches, MarginalGains, Multipliers, Probes, Subspace, Tangent};
    if let MarginalGains { anchor } | Probes { anchor, .. } | Subspace { anchor, .. } | Tangent { anchor } =
        certificate
    {
        let mut is_free = vec![true; objective.items()];
        let is_set = anchor.iter().all(|&item| is_free.get_mut(item).is_some_and(std::mem::take));
        ensure!(
            is_set,
            Refuted,
            "in the certificate, the anchor repeats a row or has one that does not exist"
        );
    }
    if let Probes { anchor, weights } | Subspace { anchor, weights, .. } = certificate {
        let fits = |probe: &Vec<f64>| {
            probe.len() == anchor.len() && probe.iter().map(|weight| weight.abs()).sum::<f64>() <= MAX_PROBE
        };
        ensure!(
            weights.len() <= MAX_PROBES && weights.iter().all(fits),
            Refuted,
            "the certificate's weights are too many, too large or of the wrong length"
        );
    }
    Ok(match (objective, certificate, fixed) {
        (Objective::FacilityLocation(distances), Multipliers { multipliers }, _) => {
            check_multipliers(multipliers, distances.targets())?;
            let Scores { constant, items } = of_facilities(
                distances,
                &Geometry::new(distances),
                0..distances.candidates(),
                0,
                multipliers,
            );
            let net = |(item, saving)| sub_up(saving, distances.penalty(item));
            Scores { constant, items: items.into_iter().enumerate().map(net).collect() }
        }
        (Objective::FacilityLocation(distances), &Batches { rows, batches }, Some((count, nearest)))
            if distances.is_symmetric() && rows > 0 =>
        {
            of_batches(distances, count, nearest.chunks(rows).take(batches))
        }
        (Objective::Features(features), Multipliers { multipliers }, _) => {
            check_multipliers(multipliers, features.caps.len())?;
            of_features(features, multipliers)
        }
        (Objective::SaturatedCoverage { similarity, share }, Multipliers { multipliers }, _) => {
            check_multipliers(multipliers, similarity.items())?;
            of_saturation(&Kernel::new(similarity), *share, multipliers)
        }
        // Without semidefiniteness only Hadamard's inequality holds, which is the case of an empty anchor.
        (Objective::LogDet(similarity), MarginalGains { anchor }, _)
            if similarity.is_kernel() || anchor.is_empty() =>
        {
            let most = MAX_ANCHOR.max(2 * picks);
            ensure!(anchor.len() <= most, Refuted, "the certificate's anchor has more than {most} rows");
            of_log_det(similarity, anchor)
        }
        (Objective::LogDet(similarity), Probes { anchor, weights }, _) if similarity.is_kernel() => {
            of_probes(&Kernel::new(similarity), anchor, weights)
        }
        (Objective::LogDet(similarity), Subspace { anchor, weights, levels }, _)
            if similarity.is_kernel() =>
        {
            let fit = levels.len() == weights.len()
                && !weights.is_empty()
                && levels.iter().all(|level| (1.0..=MAX_MULTIPLIER).contains(level));
            ensure!(fit, Refuted, "the certificate needs directions, each with a level of at least 1");
            of_subspace(&weighted_sums(&Kernel::new(similarity), anchor, weights), anchor, weights, levels)
        }
        (Objective::GraphCut { similarity, redundancy }, MarginalGains { anchor }, _)
            if anchor.is_empty() =>
        {
            of_graph_cut(similarity, *redundancy, None)
        }
        (Objective::GraphCut { similarity, redundancy }, Tangent { anchor }, _) if similarity.is_kernel() => {
            of_graph_cut(similarity, *redundancy, Some(anchor))
        }
        _ => return Err(Error::Refuted("this kind of certificate proves nothing about this problem".into())),
    })
}

fn check_multipliers(multipliers: &[f64], needed: usize) -> Result<()> {
    let given = multipliers.len();
    ensure!(given == needed, Refuted, "the certificate has {given} multipliers, not {needed}");
    let is_in_range = multipliers.iter().all(|multiplier| (0.0..=MAX_MULTIPLIER).contains(multiplier));
    ensure!(is_in_range, Refuted, "a multiplier in the certificate is negative or too large");
    Ok(())
}

/// A target's distance to its nearest pick is at least λᵢ − Σⱼ max(0, λᵢ − dᵢⱼ) over the picks j. The multipliers λ
/// are those of the targets from `first` on.
fn of_facilities(
    distances: &Distances,
    geometry: &Geometry,
    candidates: Range<usize>,
    first: usize,
    multipliers: &[f64],
) -> Scores {
    // No distance exceeds an absent pair's, so neither need a multiplier. Such pairs then add nothing.
    let capped = |(&multiplier, target): (&f64, usize)| match geometry.absent {
        Some(absent) => multiplier.min((absent - geometry.error(absent)) * distances.weight(target)),
        None => multiplier,
    };
    let multipliers: Vec<f64> = multipliers.iter().zip(first..).map(capped).collect();
    let of_block = |candidates: &[usize]| {
        let mut scores = vec![0.0; candidates.len()];
        geometry.for_each_pair(candidates, first..first + multipliers.len(), |place, target, distance| {
            let least = (distance - geometry.error(distance)).max(0.0);
            scores[place] += (multipliers[target - first] - least * distances.weight(target)).max(0.0);
        });
        scores
    };
    let scores = Vec::from_iter(candidates).par_chunks(BLOCK).flat_map_iter(of_block).collect();
    Scores::raised(-sum_down(multipliers.iter().copied()), scores, gamma(multipliers.len() + 4))
}

/// Moving each pick to the best row of a batch that it serves at most doubles the batch's cost, so the cost of any
/// `count` picks is at least half of what the batches need with `count` of their own rows each.
fn of_batches<'m>(distances: &Distances, count: usize, batches: impl Iterator<Item = &'m [f64]>) -> Scores {
    let (geometry, mut first) = (Geometry::new(distances), 0);
    let half = |multipliers: &[f64]| {
        let scores =
            of_facilities(distances, &geometry, first..first + multipliers.len(), first, multipliers);
        first += multipliers.len();
        let most = best_sum(&Limits::default(), Count::AtMost(count), &scores.items);
        0.5 * sum_down([-scores.constant, -most]).max(0.0)
    };
    Scores { constant: -sum_down(batches.map(half)), items: vec![0.0; distances.candidates()] }
}

/// For a multiplier a, √(Σ xⱼ) ≤ a + the sum of xⱼ/4a up to where that touches √xⱼ − a, and of this curve from there
/// on. For a multiplier b from 0 to the cap c, min(c, Σ xⱼ) ≤ c − b + Σ b·min(xⱼ, c)/c.
fn of_features(Features { matrix, curve, caps }: &Features, multipliers: &[f64]) -> Scores {
    let term = |multiplier: f64, cap: f64, entry: f64| match curve {
        Curve::Root if entry.sqrt() < 2.0 * multiplier => entry / (4.0 * multiplier),
        Curve::Root => entry.sqrt() - multiplier,
        Curve::Capped if entry < cap => multiplier.min(cap) * (entry / cap),
        Curve::Capped | Curve::Covered => multiplier.min(cap),
    };
    let score = |item| {
        let mut score = 0.0;
        for_each_entry(matrix, item, |column, entry| score += term(multipliers[column], caps[column], entry));
        score
    };
    let constant = |(&multiplier, &cap): (&f64, &f64)| {
        if *curve == Curve::Root { multiplier } else { (cap - multiplier).max(0.0) }
    };
    let constant = multipliers.iter().zip(&**caps).map(constant).sum();
    Scores::raised(constant, (0..matrix.rows()).into_par_iter().map(score).collect(), gamma(caps.len() + 6))
}

/// The same, with a column of similarities for each item.
fn of_saturation(kernel: &Kernel, share: f64, multipliers: &[f64]) -> Scores {
    let caps = saturation(kernel, share);
    let constant = multipliers
        .iter()
        .zip(&caps)
        .map(|(multiplier, cap)| (cap * (1.0 + ALLOWANCE) - multiplier).max(0.0));
    let term =
        |item: usize, similarity: f64| multipliers[item].min(caps[item]) * (similarity / caps[item]).min(1.0);
    Scores::raised(constant.sum(), sums(kernel, &Vec::from_iter(0..caps.len()), term), ALLOWANCE)
}

/// Gains diminish, and none is negative: f(T) ≤ f(A) + Σ (f(A + j) − f(A)) over T ∖ A.
fn of_log_det(similarity: &Similarity, anchor: &[usize]) -> Scores {
    let (kernel, mut constant, mut scores) = (Kernel::new(similarity), 0.0, Vec::new());
    for others in Vec::from_iter(0..similarity.items()).chunks(8 * BLOCK.max(anchor.len())) {
        let items = [anchor, others].concat();
        let gains = log_det_gains(items.len(), anchor.len(), |a, b| kernel.get(items[a], items[b]));
        constant = gains[..anchor.len()].iter().sum();
        scores.extend(&gains[anchor.len()..]);
    }
    anchor.iter().for_each(|&member| scores[member] = 0.0);
    Scores::raised(constant, scores, ALLOWANCE)
}

/// The same for a set of further items, whose similarities are the weighted sums of the anchor's. Those keep the
/// kernel semidefinite.
fn of_probes(kernel: &Kernel, anchor: &[usize], weights: &[Vec<f64>]) -> Scores {
    let (probes, items, to_probes) = (weights.len(), kernel.items(), weighted_sums(kernel, anchor, weights));
    // The probes come first, and then the items.
    let entry = |a: usize, b: usize| match a.checked_sub(probes) {
        None => anchor
            .iter()
            .zip(&weights[a])
            .map(|(&member, weight)| weight * to_probes[member * probes + b])
            .sum(),
        Some(item) if a == b => kernel.get(item, item),
        Some(item) => to_probes[item * probes + b],
    };
    let gains = log_det_gains(probes + items, probes, entry);
    Scores::raised(gains[..probes].iter().sum(), gains[probes..].to_vec(), ALLOWANCE)
}

/// The determinant is at most the product of those within a subspace and across it (Fischer). Across it, Hadamard's
/// inequality holds. Within it, so does log x ≤ log m + x/m − 1 for each diagonal entry x and its level m. The directions
/// need not be orthonormal: it is enough that they lengthen no vector, and Gershgorin's bound scales them so.
///
/// `along` has the [`weighted_sums`], and only the first directions count, as many as there are `levels`.
pub(crate) fn of_subspace(along: &[f64], anchor: &[usize], weights: &[Vec<f64>], levels: &[f64]) -> Scores {
    let (width, count) = (weights.len(), levels.len());
    let among = |direction: &[f64], other: usize| -> f64 {
        anchor.iter().zip(direction).map(|(&member, weight)| weight * along[member * width + other]).sum()
    };
    let row_sum = |direction: &Vec<f64>| (0..count).map(|other| among(direction, other).abs()).sum::<f64>();
    let stretch = weights[..count].iter().map(row_sum).fold(1.0, f64::max) * (1.0 + CANCELLATION);
    let score = |along: &[f64]| {
        let squares = || along[..count].iter().map(|part| part * part / stretch);
        let within: f64 = squares().zip(levels).map(|(square, level)| square / level).sum();
        within + (1.0 - squares().sum::<f64>()).ln_1p() + CANCELLATION
    };
    let constant = levels.iter().map(|level| level.ln() + level.recip() - 1.0 + f64::EPSILON).sum();
    Scores::raised(constant, along.chunks(width).map(score).collect(), ALLOWANCE)
}

/// For each item and each list of `weights`, the weighted sum of the item's similarities to the `anchor`.
fn weighted_sums(kernel: &Kernel, anchor: &[usize], weights: &[Vec<f64>]) -> Vec<f64> {
    let (count, mut sums) = (weights.len(), vec![0.0; kernel.items() * weights.len()]);
    let by_member =
        Vec::from_iter((0..anchor.len()).flat_map(|member| weights.iter().map(move |list| list[member])));
    kernel.for_each_pair(anchor, |member, item, similarity| {
        let pairs = sums[item * count..][..count].iter_mut().zip(&by_member[member * count..]);
        pairs.for_each(|(sum, weight)| *sum += weight * similarity);
    });
    sums
}

/// Similarities are not negative, so those among the picks sum to at least their diagonal. If they are
/// semidefinite, the sum xᵀKx is also at least 2yᵀKx − yᵀKy, where y marks the `anchor`.
fn of_graph_cut(similarity: &Similarity, redundancy: f64, anchor: Option<&[usize]>) -> Scores {
    let (kernel, all) = (Kernel::new(similarity), Vec::from_iter(0..similarity.items()));
    let mut overlaps = vec![0.0; all.len()];
    match anchor {
        Some(anchor) => {
            kernel.for_each_pair(anchor, |_, item, similarity| overlaps[item] += 2.0 * similarity)
        }
        None => overlaps = all.iter().map(|&item| kernel.get(item, item)).collect(),
    }
    let among_anchor: f64 = anchor.into_iter().flatten().map(|&member| overlaps[member] / 2.0).sum();
    let score = |(degree, overlap): (f64, &f64)| {
        degree * (1.0 + ALLOWANCE) - redundancy * overlap * (1.0 - ALLOWANCE)
    };
    Scores {
        constant: redundancy * among_anchor * (1.0 + ALLOWANCE),
        items: sums(&kernel, &all, |_, similarity| similarity)
            .into_iter()
            .zip(&overlaps)
            .map(score)
            .collect(),
    }
}
