//! Rough principal components of sparse records, for clustering, which needs only a good subspace.

use lp_core::linalg::subspace::{principal_axes, ritz_vectors};
use lp_core::linalg::{Eigenpairs, View, product, set_product};
use lp_core::random::stream;
use lp_core::{Control, Dense, Progress, Sparse};
use rand::RngExt;
use rayon::prelude::*;

use super::check_count;
use super::multivector::{MultiVector, ROWS_PER_TASK};
use crate::{Component, Error, Result};

/// Multiplications by the covariance. Each reads the records twice, and makes the last components truer.
const ROUNDS: usize = 8;
/// Directions carried beyond those asked for, at least.
const SPARE: usize = 2;
/// In single precision, a sum of squares under this share of the largest is rounding error.
const NOISE: f64 = 1e-5;

/// Up to `count` directions of high variance, highest first, and each centred record's scores on them.
///
/// Randomised subspace iteration (Halko, Martinsson and Tropp, 2011) in single precision, in
/// O(entries · `count`). A component whose variance stands out from the later ones is accurate; the others are
/// mixtures of components with similar variances. The entries must be of moderate size, as tf-idf weights are.
pub fn rough_components(
    records: &Sparse<'_>,
    count: usize,
    seed: u64,
    control: &Control,
) -> Result<(Vec<Component>, Dense<'static, f64>)> {
    if records.rows() < 2 {
        return Err(Error::TooFewRecords(records.rows()));
    }
    let count = check_count(count, records.columns())?;
    let by_variable = records.transposed();
    let zeros = |rows| MultiVector::zeros(rows, count + SPARE);
    let (mut directions, mut scores) = (zeros(records.columns()), zeros(records.rows()));
    let mut random = stream(seed, "rough components", 0);
    scores.values_mut().fill_with(|| random.random::<f32>() - 0.5);
    centre(&mut scores);
    for round in 0..ROUNDS {
        if control.should_stop() {
            return Err(Error::Stopped);
        }
        control.report(Progress::stage("eigenvectors").steps(round, ROUNDS));
        // Centred scores give the same product with the records as with the centred records.
        orthonormalise(&mut scores)?;
        directions.set_product(&by_variable, &scores);
        orthonormalise(&mut directions)?;
        scores.set_product(records, &directions);
        centre(&mut scores);
    }
    let axes = axes_of(&scores)?;
    let count = axes.values[..count].partition_point(|&square| square > NOISE * axes.values[0]);
    let (rotation, loadings) = ritz_vectors(&axes, count, directions.factor().transpose());
    let mut scores = product(scores.factor(), rotation.factor().transpose()).map(f64::from);
    let mut components = Vec::new();
    for (number, loadings) in loadings.iter_rows().enumerate() {
        let component = Component::new(loadings.iter().map(|&loading| f64::from(loading)).enumerate());
        if component.loadings.iter().zip(loadings).any(|(&signed, &raw)| signed * f64::from(raw) < 0.0) {
            scores.values_mut().iter_mut().skip(number).step_by(count).for_each(|score| *score = -*score);
        }
        components.push(component);
    }
    Ok((components, scores))
}

fn centre(vectors: &mut MultiVector) {
    let (mut sums, count) = (vec![0.0; vectors.width()], vectors.rows().len() as f64);
    for row in vectors.rows() {
        sums.iter_mut().zip(row).for_each(|(sum, &entry)| *sum += f64::from(entry));
    }
    let means = Vec::from_iter(sums.iter().map(|sum| (sum / count) as f32));
    for row in vectors.values_mut().chunks_exact_mut(means.len()) {
        row.iter_mut().zip(&means).for_each(|(entry, mean)| *entry -= mean);
    }
}

fn axes_of(vectors: &MultiVector) -> Result<Eigenpairs> {
    let axes = principal_axes(vectors.factor())?;
    if axes.values[0] > 0.0 { Ok(axes) } else { Err(Error::NoVariance) }
}

/// A combination that has all but vanished stays short. Dropping it could lose a direction for good.
fn orthonormalise(vectors: &mut MultiVector) -> Result<()> {
    let (axes, width) = (axes_of(vectors)?, vectors.width());
    let length = |axis: usize| axes.values[axis].max(NOISE * axes.values[0]).sqrt();
    let change = Dense::from_fn(width, width, |old, new| (axes.vectors.row(new)[old] / length(new)) as f32);
    vectors.values_mut().par_chunks_mut(ROWS_PER_TASK * width).for_each_init(Vec::new, |old, rows| {
        rows.clone_into(old);
        set_product(rows, View::from_row_major_slice(old, old.len() / width, width), change.factor());
    });
    Ok(())
}
