//! The covariance, held in the form that suits the data.

mod deflation;
mod entries;
mod records;
mod storage;

use std::sync::Arc;

use lp_core::rounding::gamma;
use lp_core::top_k::sum_of_largest;
use lp_core::{Dense, Matrix};

use crate::largest::largest_size;
use crate::verify::{Entries, SAFE_VARIANCES, SIGNAL_TO_NOISE, Stored};
use crate::{Component, Covariance, Error, Result};
pub(crate) use deflation::Remainder;
pub use deflation::adjusted_variances;
pub(crate) use lp_core::simd::add_scaled;
pub use records::{Moments, Preprocessing, Standardisation};
pub(crate) use records::{Precision, is_written_out};
pub(crate) use storage::{SparseFactor, Storage, add_rows};

/// How far a covariance may be from its transpose, as a share of √(aᵢᵢ·aⱼⱼ): single precision's rounding.
const ASYMMETRY: f64 = 1e-6;

/// A symmetric d × d matrix A, whose quadratic form gives the variance in each direction.
///
/// The matrix is written out only if it was given so, or if it is smaller than its records. Otherwise it stays an
/// operator over them, and sparse records stay sparse. Clones share the data.
#[derive(Clone, Debug)]
pub struct Problem {
    storage: Arc<Storage>,
    /// A is the stored matrix less uuᵀ for each of these: the means of sparse records, and earlier components.
    removed: Vec<Removed>,
    moments: Moments,
    /// An entry that is computed here is within `error`·`magnitudes[i]`·`magnitudes[j]` of the exact one.
    magnitudes: Vec<f64>,
    error: f64,
    is_from_records: bool,
}

#[derive(Clone, Debug)]
struct Removed {
    vector: Arc<[f64]>,
    /// The magnitude of the combination of variables that A maps to `vector`. It passes errors on to later entries.
    reach: f64,
}

impl Problem {
    /// The covariance of records, one in each row, with the divisor n − 1.
    pub fn from_records(records: &Matrix<'_>, preprocessing: Preprocessing) -> Result<Self> {
        Self::in_precision(records, preprocessing, Precision::Double)
    }

    pub(crate) fn in_precision(
        records: &Matrix<'_>,
        preprocessing: Preprocessing,
        precision: Precision,
    ) -> Result<Self> {
        let columns = records::Columns::of(records, preprocessing)?;
        let (storage, means) = columns.store(records, precision);
        let removed = means.into_iter().map(|means| Removed { vector: means.into(), reach: 0.0 }).collect();
        let variances = columns.variances();
        // Sums of n terms give the mean, the scale and the entry; the mean's error enters squared. Sparse
        // columns that are centred afterwards are at most four times their variance in size.
        let sum = gamma(records.rows() + 8);
        let error = 12.0 * sum * (1.0 + records.rows() as f64 * sum) + precision.error();
        Ok(Self {
            storage: storage.into(),
            removed,
            magnitudes: variances.iter().map(|variance| variance.sqrt()).collect(),
            moments: Moments { variances, standardisation: columns.standardisation() },
            error,
            is_from_records: true,
        })
    }

    /// A covariance or correlation matrix. It must be symmetric up to rounding, but need not be definite.
    pub fn from_covariance(matrix: &Matrix<'_>) -> Result<Self> {
        check_entries(matrix)?;
        let size = matrix.rows();
        if size != matrix.columns() {
            return Err(Error::NotSquare(size, matrix.columns()));
        }
        if size > storage::MAX_GIVEN {
            let most = storage::MAX_GIVEN;
            return Err(Error::Option(format!(
                "a covariance matrix has at most {most} rows; give the records"
            )));
        }
        let mut dense = Dense::zeros(size, size);
        (0..size).for_each(|row| matrix.copy_row(row, dense.row_mut(row)));
        let variances: Vec<f64> = (0..size).map(|row| dense.row(row)[row]).collect();
        if let Some(row) = variances.iter().position(|&variance| variance < 0.0) {
            return Err(Error::NegativeVariance(row));
        }
        let sizes = Vec::from_iter(dense.iter_rows().map(largest_size));
        check_range(&sizes)?;
        symmetrise(&mut dense, &variances)?;
        // Without definiteness, only the largest entries of two rows bound the entry that they share.
        let magnitudes = sizes.iter().map(|size| size.sqrt()).collect();
        let standardisation = Standardisation { means: vec![0.0; size], scales: vec![1.0; size] };
        Ok(Self {
            storage: Storage::Matrix(dense).into(),
            removed: Vec::new(),
            moments: Moments { variances, standardisation },
            magnitudes,
            error: gamma(8),
            is_from_records: false,
        })
    }

    /// A copy of the variances and the standardisation.
    pub fn moments(&self) -> Moments {
        self.moments.clone()
    }

    /// vᵀAv for a component whose indices are below d.
    pub fn variance_along(&self, component: &Component) -> f64 {
        let stored = self.storage.quadratic_form(component);
        self.removed().fold(stored, |rest, removed| rest - component.dot(removed).powi(2))
    }

    /// Whether A is positive semidefinite by construction. A matrix that was given is never assumed to be.
    pub(crate) fn is_semidefinite(&self) -> bool {
        self.is_from_records
    }

    /// A bound on the spectral norm of the rounding errors in any block of `nonzeros` variables.
    pub(crate) fn rounding_margin(&self, nonzeros: usize) -> f64 {
        let mut squares: Vec<f64> = self.magnitudes.iter().map(|magnitude| magnitude * magnitude).collect();
        let relative = self.error + gamma(2 * (nonzeros + self.removed.len()));
        relative * sum_of_largest(&mut squares, nonzeros) + nonzeros as f64 * f64::MIN_POSITIVE
    }

    /// Whether a variance along this component stands out from its own rounding error.
    pub(crate) fn is_significant(&self, component: &Component, variance: f64) -> bool {
        variance > SIGNAL_TO_NOISE * self.error * self.magnitude_along(component).powi(2)
    }

    fn magnitude_along(&self, component: &Component) -> f64 {
        component.entries().map(|(index, loading)| loading.abs() * self.magnitudes[index]).sum()
    }

    /// The Schur complement A − (Av)(Av)ᵀ / vᵀAv: the covariance of what the component's scores do not predict
    /// (Mackey, 2008). `original` is the problem before any deflation.
    pub(crate) fn deflated(&self, component: &Component, original: &Self) -> Self {
        let mut next = self.clone();
        let image = self.times(component);
        let variance = component.dot(&image);
        if !self.is_significant(component, variance) {
            return next;
        }
        let inherited: f64 =
            self.removed.iter().map(|earlier| component.dot(&earlier.vector).abs() * earlier.reach).sum();
        let reach = (original.magnitude_along(component) + inherited) / variance.sqrt();
        let vector: Arc<[f64]> = image.iter().map(|entry| entry / variance.sqrt()).collect();
        for ((variance, magnitude), entry) in
            next.moments.variances.iter_mut().zip(&mut next.magnitudes).zip(&*vector)
        {
            *variance -= entry * entry;
            *magnitude += entry.abs() * reach;
        }
        next.error += gamma(2 * component.indices.len() + 8);
        next.removed.push(Removed { vector, reach });
        next
    }

    /// The same matrix on some of its variables.
    pub(crate) fn restricted(&self, variables: &[usize]) -> Self {
        let pick =
            |values: &[f64]| -> Vec<f64> { variables.iter().map(|&variable| values[variable]).collect() };
        let restrict = |old: &Removed| Removed { vector: pick(&old.vector).into(), reach: old.reach };
        let Standardisation { means, scales } = &self.standardisation;
        let standardisation = Standardisation { means: pick(means), scales: pick(scales) };
        Self {
            storage: self.storage.restricted(variables).into(),
            removed: self.removed.iter().map(restrict).collect(),
            moments: Moments { variances: pick(&self.variances), standardisation },
            magnitudes: pick(&self.magnitudes),
            ..*self
        }
    }
}

impl std::ops::Deref for Problem {
    type Target = Moments;

    fn deref(&self) -> &Moments {
        &self.moments
    }
}

impl Entries for Problem {
    fn variances(&self) -> &[f64] {
        &self.variances
    }

    fn is_semidefinite(&self) -> bool {
        self.is_semidefinite()
    }

    fn rounding_margin(&self, nonzeros: usize) -> f64 {
        self.rounding_margin(nonzeros)
    }

    fn block(&self, variables: &[usize]) -> Dense<'static, f64> {
        self.block(variables)
    }
}

/// A copy of the numbers that the problem holds.
impl From<&Problem> for Covariance {
    fn from(problem: &Problem) -> Self {
        let stored = match &*problem.storage {
            Storage::Matrix(matrix) => Stored::Matrix(matrix.clone()),
            Storage::Dense(factor) => Stored::Factor(factor.clone()),
            Storage::Sparse(factor) => Stored::sparse(factor.by_variable.clone()),
        };
        // Callers cannot deflate a problem, so a removed vector is the means of sparse records.
        let means = problem.removed().next().map(<[f64]>::to_vec);
        let sizes = [problem.variances.clone(), problem.magnitudes.clone()];
        Self::new(stored, means, sizes, problem.error, problem.is_from_records)
    }
}

fn check_entries(matrix: &Matrix<'_>) -> Result<()> {
    match matrix.find_non_finite() {
        Some((row, column)) => Err(Error::NotFinite { row, column }),
        None if matrix.columns() == 0 => Err(Error::NoVariables),
        None => Ok(()),
    }
}

/// Only the largest size matters: beside it, what underflows is lost in the rounding margin.
fn check_range(sizes: &[f64]) -> Result<()> {
    match sizes.iter().enumerate().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())) {
        None | Some((_, 0.0)) => Err(Error::NoVariance),
        Some((column, size)) if !SAFE_VARIANCES.contains(size) => Err(Error::OutOfRange(column)),
        Some(_) => Ok(()),
    }
}

/// Replaces the matrix by its symmetric part, which has the same quadratic form.
fn symmetrise(matrix: &mut Dense<'_, f64>, variances: &[f64]) -> Result<()> {
    /// Rows that are taken together, so that whole cache lines of their mirror image are used.
    const BAND: usize = 16;
    let (size, entries) = (matrix.rows(), matrix.values_mut());
    let deviations = Vec::from_iter(variances.iter().map(|variance| variance.sqrt()));
    for first in (0..size).step_by(BAND) {
        for column in first..size {
            for row in first..column.min(first + BAND) {
                let (entry, mirrored) = (entries[row * size + column], entries[column * size + row]);
                if (entry - mirrored).abs()
                    > ASYMMETRY * entry.abs().max(deviations[row] * deviations[column])
                {
                    return Err(Error::NotSymmetric { row, column, entry, mirrored });
                }
                let mean = (entry + mirrored) / 2.0;
                (entries[row * size + column], entries[column * size + row]) = (mean, mean);
            }
        }
    }
    Ok(())
}
