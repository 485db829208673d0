//! The bound on log-det. Gains diminish, so any picks are worth at most some probes plus their gains beside those.
//! Probes along the leading eigenvectors of the picks' similarities take what the picks share, and cost little more.

use lp_core::Dense;
use lp_core::linalg::{add_product, product, symmetric_eigen};

use super::Proof;
use crate::function::Similarity;
use crate::function::bound::{Linear, ORACLE_ERROR};
use crate::select::Certificate;
use crate::select::verify::{MAX_PROBE, MAX_PROBES};

/// At most so many evenly spaced picks make the probes.
const MAX_ANCHOR: usize = 400;
/// A probe pays for an eigenvalue above about the factor by which a pick multiplies the determinant.
const LEAST_EIGENVALUE: f64 = 1.7;
/// Members of the anchor whose similarities to all items are held at a time.
const MEMBERS_TOGETHER: usize = 50;

/// `None` if there are no picks, or the eigenvalues do not converge.
pub(super) fn prove(similarity: &Similarity, picks: &[usize]) -> Option<Proof> {
    let anchor = Vec::from_iter(picks.iter().copied().step_by(picks.len().div_ceil(MAX_ANCHOR).max(1)));
    let size = Some(anchor.len()).filter(|&size| size > 0)?;
    let pairs =
        symmetric_eigen(&similarity.restricted(&anchor).blocks().rows(&Vec::from_iter(0..size))).ok()?;
    let (floor, thinning) = (pairs.values[size - 1], picks.len() as f64 / size as f64);
    let probe = |(&value, vector): (&f64, &[f64])| {
        // Among all the picks, what an eigenvalue has above the least grows with their number.
        let strength = (floor + thinning * (value - floor)) / LEAST_EIGENVALUE - 1.0;
        let most = 0.99 * MAX_PROBE / vector.iter().map(|entry| entry.abs()).sum::<f64>();
        (strength > 0.0)
            .then(|| Vec::from_iter(vector.iter().map(|entry| entry * (strength / value).sqrt().min(most))))
    };
    let weights =
        Vec::from_iter(pairs.values.iter().zip(pairs.vectors.iter_rows()).take(MAX_PROBES).map_while(probe));
    Some(Proof {
        linear: linear(similarity, &anchor, &weights)?,
        certificate: Certificate::Probes { anchor, weights },
    })
}

/// The probes' value, and each item's gain beside them.
pub(super) fn linear(similarity: &Similarity, anchor: &[usize], weights: &[Vec<f64>]) -> Option<Linear> {
    let (blocks, probes) = (
        similarity.blocks(),
        Dense::new(weights.len(), anchor.len(), weights.concat()).ok().filter(|_| !weights.is_empty())?,
    );
    let mut to_items = Dense::zeros(probes.rows(), similarity.items());
    for (members, first) in anchor.chunks(MEMBERS_TOGETHER).zip((0..).step_by(MEMBERS_TOGETHER)) {
        add_product(
            to_items.values_mut(),
            probes.factor().subcols(first, members.len()),
            blocks.rows(members).factor(),
        );
    }
    // With the probes' similarities as V·D·Vᵀ, an item's gain falls by its squared parts along V over 1 + D.
    let among =
        symmetric_eigen(&product(to_items.select_columns(anchor).factor(), probes.factor().transpose()))
            .ok()?;
    let mut left = vec![1.0; similarity.items()];
    for (parts, value) in product(among.vectors.factor(), to_items.factor()).iter_rows().zip(&among.values) {
        left.iter_mut()
            .zip(parts)
            .for_each(|(left, part): (&mut f64, _)| *left -= part * part / (1.0 + value));
    }
    let constant = among.values.iter().map(|value| value.ln_1p()).sum();
    Some(Linear { constant, scores: left.into_iter().map(f64::ln_1p).collect(), error: ORACLE_ERROR })
}
