//! The rows nearest the means of the picks' clusters. Under a squared distance they are their clusters' best picks, and in
//! many dimensions a sample holds few of them.

use lp_core::{Dense, Matrix};

use super::facility::most_alike;
use super::tiles::Tiles;
use crate::Result;
use crate::function::{Distances, Metric};

/// The centres after so many `steps` of k-means from the `picks`, on rows that count as often as their `weights` say. Sparse
/// rows and places on the globe have no mean of their own kind, so there the picks serve.
pub(super) fn centres(
    rows: &Distances,
    weights: &[f64],
    picks: &[usize],
    steps: usize,
) -> Result<Matrix<'static>> {
    let (matrix, all) = (&rows.from.matrix, Vec::from_iter(0..picks.len()));
    let mut centres = matrix.select_rows(picks);
    if matches!(matrix, Matrix::Sparse(_)) || rows.metric() == Metric::Haversine {
        return Ok(centres);
    }
    let (columns, mut point) = (matrix.columns(), vec![0.0; rows.from.dimensions()]);
    for _ in 0..steps {
        let distances = Distances::between(centres.view(), matrix.view(), rows.metric())?;
        let owners = Vec::from_iter(
            Tiles::new(&distances, all.len()).nearest::<1>(&all).iter().map(|nearest| nearest.owner),
        );
        // A pick counts once more in its own cluster, so that none is empty.
        let (mut sums, mut sizes) = (Dense::zeros(picks.len(), columns), vec![0.0; picks.len()]);
        for (row, owner) in owners.into_iter().enumerate().chain(picks.iter().copied().zip(0..)) {
            rows.from.point(row, &mut point);
            lp_core::simd::add_scaled(sums.row_mut(owner), weights[row], &point);
            sizes[owner] += weights[row];
        }
        drop(distances);
        let means = Dense::from_fn(picks.len(), columns, |pick, column| {
            (sums.row(pick)[column] / sizes[pick]).clamp(-1e100, 1e100)
        });
        // In the rows' own storage, which spares a wider copy of them.
        centres = match matrix {
            Matrix::U8(_) => means
                .map(|mean| (if rows.metric() == Metric::Cosine { 255.0 * mean } else { mean }).round() as u8)
                .into(),
            Matrix::F32(_) => means.map(|mean| mean as f32).into(),
            _ => means.into(),
        };
    }
    Ok(centres)
}

/// Each centre's `count` nearest `rows`, with repeats.
pub(super) fn nearest(rows: &Matrix, centres: &Matrix, metric: Metric, count: usize) -> Result<Vec<usize>> {
    Ok(most_alike(&Distances::between(rows.view(), centres.view(), metric)?, count * centres.rows()))
}
