//! The bound on log-det. Along the leading eigenvectors of the picks' similarities, where many picks add up, log det is
//! under its tangent. In all other directions the picks are nearly orthogonal, and Hadamard's inequality loses little.

use lp_core::Dense;
use lp_core::linalg::{add_product, symmetric_eigen};

use super::Proof;
use crate::function::bound::Linear;
use crate::function::{Constraints, Similarity};
use crate::select::Certificate;
use crate::select::verify::{MAX_PROBE, MAX_PROBES, Scores, of_subspace};

/// At most so many evenly spaced picks make the directions.
const MAX_ANCHOR: usize = 400;
/// A direction with a smaller eigenvalue needs weights that cancel too much, and gains little.
const LEAST_EIGENVALUE: f64 = 0.1;
/// Members of the anchor whose similarities to all items are held at a time.
const MEMBERS_TOGETHER: usize = 50;

/// `None` if there are no picks, or the eigenvalues do not converge.
pub(super) fn prove(similarity: &Similarity, picks: &[usize], constraints: &Constraints) -> Option<Proof> {
    let anchor = Vec::from_iter(picks.iter().copied().step_by(picks.len().div_ceil(MAX_ANCHOR).max(1)));
    let size = Some(anchor.len()).filter(|&size| size > 0)?;
    let pairs =
        symmetric_eigen(&similarity.restricted(&anchor).blocks().rows(&Vec::from_iter(0..size))).ok()?;
    let (floor, thinning) = (pairs.values[size - 1], picks.len() as f64 / size as f64);
    let direction = |(&value, vector): (&f64, &[f64])| {
        let unit = Vec::from_iter(vector.iter().map(|entry| entry / value.sqrt()));
        let fits =
            value >= LEAST_EIGENVALUE && unit.iter().map(|weight| weight.abs()).sum::<f64>() <= MAX_PROBE;
        // Among all the picks, what an eigenvalue has above the least grows with their number.
        fits.then_some((unit, 1.0 + floor.max(0.0) + thinning * (value - floor)))
    };
    let (mut weights, mut levels): (Vec<_>, Vec<_>) =
        pairs.values.iter().zip(pairs.vectors.iter_rows()).take(MAX_PROBES).map_while(direction).unzip();
    let (blocks, directions) = (similarity.blocks(), Dense::new(weights.len(), size, weights.concat()).ok()?);
    let mut along = Dense::zeros(similarity.items(), weights.len());
    for (members, first) in anchor.chunks(MEMBERS_TOGETHER).zip((0..).step_by(MEMBERS_TOGETHER)) {
        let theirs = directions.factor().subcols(first, members.len());
        add_product(along.values_mut(), blocks.rows(members).factor().transpose(), theirs.transpose());
    }
    // More directions fit the picks better, but leave other rows more room to score.
    let counts = std::iter::successors(Some(1), |count| Some(count + 1 + count / 3))
        .take_while(|&count| count <= levels.len());
    let with = |count: usize| {
        let Scores { constant, items } = of_subspace(along.values(), &anchor, &weights, &levels[..count]);
        let linear = Linear::of_sums(constant, items, 0);
        (linear.bound(constraints).value, count, linear)
    };
    let (_, count, linear) = counts.map(with).min_by(|a, b| a.0.total_cmp(&b.0))?;
    weights.truncate(count);
    levels.truncate(count);
    Some(Proof { certificate: Certificate::Subspace { anchor, weights, levels }, linear })
}
