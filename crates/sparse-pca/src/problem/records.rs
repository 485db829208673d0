//! From records to centred and scaled columns.

use lp_core::linalg::{Real, View, set_product};
use lp_core::simd::vectorised;
use lp_core::{Dense, Element, Matrix, Sparse, match_matrix};
use rayon::prelude::*;

use super::{SAFE_VARIANCES, SparseFactor, Storage, check_entries, check_range};
use crate::solution::certificate::MAX_CORE;
use crate::{Error, Result};

/// Records that are converted at a time. More make longer products; fewer stay in the cache.
const RECORDS_PER_BLOCK: usize = 512;
/// Rows of the covariance that one thread takes. Fewer waste less above the diagonal; more multiply faster.
const ROWS_PER_BAND: usize = 96;

/// What is done to the columns before their products are summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Preprocessing {
    /// Subtract each column's mean.
    pub center: bool,
    /// Then give each column variance one, unless it is all zeros.
    pub scale: bool,
}

impl Default for Preprocessing {
    fn default() -> Self {
        Self { center: true, scale: false }
    }
}

/// A record x is analysed as (x − means) / scales.
#[derive(Clone, Debug, PartialEq)]
pub struct Standardisation {
    /// The mean of each column, or zeros without centring.
    pub means: Vec<f64>,
    /// The standard deviation of each column, or ones without scaling. A constant column has one.
    pub scales: Vec<f64>,
}

/// What is known of each variable by itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Moments {
    pub(super) variances: Vec<f64>,
    pub(super) standardisation: Standardisation,
}

impl Moments {
    pub(crate) fn of(records: &Matrix<'_>, preprocessing: Preprocessing) -> Result<Self> {
        let columns = Columns::of(records, preprocessing)?;
        Ok(Self { standardisation: columns.standardisation(), variances: columns.variances })
    }

    /// The number of variables, d.
    pub fn variables(&self) -> usize {
        self.variances.len()
    }

    /// The variance of each, after any scaling.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    /// The sum of those.
    pub fn total_variance(&self) -> f64 {
        self.variances.iter().sum()
    }

    /// What was subtracted from the records, and what they were divided by.
    pub fn standardisation(&self) -> &Standardisation {
        &self.standardisation
    }
}

/// The floats in which the products of tall records are formed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    Single,
    Double,
}

impl Precision {
    /// What it adds to the relative error of an entry.
    pub(super) fn error(self) -> f64 {
        if self == Self::Single { (RECORDS_PER_BLOCK + 4) as f64 * f64::from(f32::EPSILON) } else { 0.0 }
    }
}

/// Whether the covariance of these records is small enough to hold, and no larger than they are.
pub(crate) fn is_written_out(records: &Matrix<'_>) -> bool {
    !matches!(records, Matrix::Sparse(_)) && records.columns() <= records.rows().min(MAX_CORE)
}

/// The mean of a column is kept as its first entry plus an offset. A large common part then cancels exactly, and
/// a constant column becomes exactly zero.
pub(super) struct Columns {
    origins: Vec<f64>,
    offsets: Vec<f64>,
    variances: Vec<f64>,
    scales: Vec<f64>,
    /// 1 / (scale·√(n − 1)), after which the plain products of columns are covariances.
    factors: Vec<f64>,
    is_centred: bool,
}

impl Columns {
    pub fn of(records: &Matrix<'_>, Preprocessing { center, scale }: Preprocessing) -> Result<Self> {
        if records.rows() < 2 || records.columns() == 0 {
            check_entries(records)?;
            return Err(Error::TooFewRecords(records.rows()));
        }
        let (count, width) = (records.rows() as f64, records.columns());
        let (mut origins, mut offsets) = (vec![0.0; width], vec![0.0; width]);
        if center {
            records.copy_row(0, &mut origins);
            offsets = column_sums(records, &origins, &offsets, |deviation| deviation);
            offsets.iter_mut().for_each(|offset| *offset /= count);
        }
        // A square that underflows must not pass for a constant column.
        let square =
            |deviation: f64| deviation * deviation + if deviation == 0.0 { 0.0 } else { f64::MIN_POSITIVE };
        let mut variances = column_sums(records, &origins, &offsets, square);
        variances.iter_mut().for_each(|variance| *variance /= count - 1.0);
        // An entry that is not finite shows in its variance, which saves a pass over the records.
        if !variances.iter().all(|variance| variance.is_finite()) {
            check_entries(records)?;
        }
        check_range(&variances)?;
        let is_unsafe = |variance: &f64| *variance != 0.0 && !SAFE_VARIANCES.contains(variance);
        if let Some(column) = variances.iter().position(is_unsafe).filter(|_| scale) {
            return Err(Error::OutOfRange(column));
        }
        let scales: Vec<f64> =
            variances.iter().map(|&v| if scale && v > 0.0 { v.sqrt() } else { 1.0 }).collect();
        if scale {
            variances.iter_mut().for_each(|variance| *variance = f64::from(*variance > 0.0));
        }
        let factors = scales.iter().map(|scale| 1.0 / (scale * (count - 1.0).sqrt())).collect();
        Ok(Self { origins, offsets, variances, scales, factors, is_centred: center })
    }

    pub fn variances(&self) -> Vec<f64> {
        self.variances.clone()
    }

    pub fn standardisation(&self) -> Standardisation {
        let means = self.origins.iter().zip(&self.offsets).map(|(origin, offset)| origin + offset).collect();
        Standardisation { means, scales: self.scales.clone() }
    }

    /// The stored matrix, and the u for which uuᵀ is still to be subtracted from it.
    pub fn store(&self, records: &Matrix<'_>, precision: Precision) -> (Storage, Option<Vec<f64>>) {
        let is_tall = is_written_out(records);
        match_matrix!(
            records,
            dense => match is_tall {
                true => (Storage::Matrix(self.gram(dense, precision)), None),
                false => (Storage::Dense(self.by_variable(dense)), None),
            },
            sparse => self.store_sparse(sparse),
        )
    }

    #[inline]
    fn centred(&self, column: usize, value: f64) -> f64 {
        (value - self.origins[column] - self.offsets[column]) * self.factors[column]
    }

    /// Writes the records from `first` on to `block`, centred and multiplied by `factors`.
    fn standardise<T: Real>(
        &self,
        records: &Dense<'_, impl Element>,
        first: usize,
        block: &mut [T],
        factors: &[f64],
        convert: impl Fn(f64) -> T + Sync,
    ) {
        block.par_chunks_mut(records.columns()).enumerate().with_min_len(16).for_each(|(row, out)| {
            let deviations = deviations(records.row(first + row), &self.origins, &self.offsets);
            vectorised!({
                for ((out, deviation), factor) in out.iter_mut().zip(deviations).zip(factors) {
                    *out = convert(deviation * factor);
                }
            });
        });
    }

    /// A row for each variable, filled from a few records at a time so that there is no second copy.
    fn by_variable(&self, records: &Dense<'_, impl Element>) -> Dense<'static, f64> {
        /// Enough records to fill whole cache lines, and few enough to stay in the cache.
        const TOGETHER: usize = 32;
        let (count, width) = (records.rows(), records.columns());
        let (mut factor, mut block) = (Dense::zeros(width, count), Vec::new());
        for first in (0..count).step_by(TOGETHER) {
            block.resize(TOGETHER.min(count - first) * width, 0.0);
            self.standardise(records, first, &mut block, &self.factors, |value| value);
            factor.values_mut().par_chunks_mut(count).enumerate().with_min_len(1024).for_each(
                |(variable, row)| {
                    row[first..]
                        .iter_mut()
                        .zip(block[variable..].iter().step_by(width))
                        .for_each(|(out, value)| *out = *value);
                },
            );
        }
        factor
    }

    /// The covariance, with no copy of the records.
    fn gram(&self, records: &Dense<'_, impl Element>, precision: Precision) -> Dense<'static, f64> {
        if precision == Precision::Double {
            return self.products(records, &self.factors, |value| value);
        }
        // Columns of unit length can neither overflow nor underflow.
        let lengths: Vec<f64> = self.variances.iter().map(|variance| variance.sqrt()).collect();
        let to_unit = |(factor, length): (&f64, &f64)| if *length > 0.0 { factor / length } else { 0.0 };
        let factors: Vec<f64> = self.factors.iter().zip(&lengths).map(to_unit).collect();
        let cosines = self.products(records, &factors, |value| value as f32);
        Dense::from_fn(lengths.len(), lengths.len(), |i, j| cosines.row(i)[j] * (lengths[i] * lengths[j]))
    }

    /// Sums the lower triangle band by band. The blocks' products are added up in double precision.
    fn products<T: Real>(
        &self,
        records: &Dense<'_, impl Element>,
        factors: &[f64],
        convert: impl Fn(f64) -> T + Sync,
    ) -> Dense<'static, f64> {
        let width = records.columns();
        let band =
            |first: usize| Dense::zeros(ROWS_PER_BAND.min(width - first), width.min(first + ROWS_PER_BAND));
        let mut bands: Vec<Dense<f64>> = (0..width).step_by(ROWS_PER_BAND).map(band).collect();
        let mut block = Vec::new();
        for first in (0..records.rows()).step_by(RECORDS_PER_BLOCK) {
            let count = RECORDS_PER_BLOCK.min(records.rows() - first);
            block.resize(count * width, T::default());
            self.standardise(records, first, &mut block, factors, &convert);
            let block = View::from_row_major_slice(&block, count, width);
            bands.par_iter_mut().for_each_init(Vec::new, |part, band| {
                let (height, end) = (band.rows(), band.columns());
                part.resize(height * end, T::default());
                set_product(part, block.subcols(end - height, height).transpose(), block.subcols(0, end));
                band.values_mut().iter_mut().zip(&*part).for_each(|(sum, &term)| *sum += term.into());
            });
        }
        let lower = |row: usize, column: usize| bands[row / ROWS_PER_BAND].row(row % ROWS_PER_BAND)[column];
        Dense::from_fn(width, width, |i, j| lower(i.max(j), i.min(j)))
    }

    /// A mean that is small beside its column's spread is subtracted from the products afterwards, which cancels no
    /// digits. Any other column is over three quarters full, and is centred here.
    fn store_sparse(&self, records: &Sparse<'_>) -> (Storage, Option<Vec<f64>>) {
        let (count, mut by_variable) = (records.rows(), records.transposed());
        let mean = |column: usize| -(count as f64).sqrt() * self.centred(column, 0.0);
        let is_full = |column: usize| mean(column).powi(2) > 3.0 * self.variances[column];
        for column in 0..records.columns() {
            let (is_full, values) = (is_full(column), by_variable.row_mut(column).1);
            values.iter_mut().for_each(|value| {
                *value = if is_full { self.centred(column, *value) } else { *value * self.factors[column] }
            });
        }
        if (0..records.columns()).any(is_full) {
            let mut entries = Vec::from_iter(by_variable.entries());
            for column in (0..records.columns()).filter(|&column| is_full(column)) {
                let zeros = (0..count as u32)
                    .filter(|record| by_variable.row(column).0.binary_search(record).is_err());
                entries.extend(zeros.map(|record| (column as u32, record, self.centred(column, 0.0))));
            }
            by_variable = Sparse::from_entries(records.columns(), count, &entries)
                .expect("the places are the records' own");
        }
        let means = (0..records.columns()).map(|column| if is_full(column) { 0.0 } else { mean(column) });
        (Storage::Sparse(SparseFactor::new(by_variable)), self.is_centred.then(|| means.collect()))
    }
}

#[inline(always)]
fn deviations<T: Element>(record: &[T], origins: &[f64], offsets: &[f64]) -> impl Iterator<Item = f64> {
    record.iter().zip(origins).zip(offsets).map(|((&value, origin), offset)| value.into() - origin - offset)
}

/// The sum of `term(entry − origin − offset)` down each column, in an order that no thread changes.
fn column_sums(
    records: &Matrix<'_>,
    origins: &[f64],
    offsets: &[f64],
    term: impl Fn(f64) -> f64 + Sync,
) -> Vec<f64> {
    match_matrix!(
        records,
        dense => dense_sums(dense, origins, offsets, term),
        sparse => sparse_sums(sparse, |column, value| term(value - origins[column] - offsets[column])),
    )
}

fn sparse_sums(records: &Sparse<'_>, term: impl Fn(usize, f64) -> f64) -> Vec<f64> {
    let mut sums = vec![(0.0, records.rows()); records.columns()];
    for (&column, &value) in records.indices().iter().zip(records.values()) {
        let (sum, zeros) = &mut sums[column as usize];
        (*sum, *zeros) = (*sum + term(column as usize, value), *zeros - 1);
    }
    let total = |(column, (sum, zeros))| if zeros > 0 { sum + zeros as f64 * term(column, 0.0) } else { sum };
    sums.into_iter().enumerate().map(total).collect()
}

fn dense_sums(
    records: &Dense<'_, impl Element>,
    origins: &[f64],
    offsets: &[f64],
    term: impl Fn(f64) -> f64 + Sync,
) -> Vec<f64> {
    const PARTS: usize = 16;
    let (width, part) = (records.columns(), records.rows().div_ceil(PARTS).max(RECORDS_PER_BLOCK));
    let sum_part = |records: &[_]| {
        let mut sums = vec![0.0; width];
        vectorised!({
            for record in records.chunks_exact(width) {
                for (sum, deviation) in sums.iter_mut().zip(deviations(record, origins, offsets)) {
                    *sum += term(deviation);
                }
            }
        });
        sums
    };
    let parts: Vec<Vec<f64>> = records.values().par_chunks(part * width).map(sum_part).collect();
    (0..width).map(|column| parts.iter().map(|sums| sums[column]).sum()).collect()
}
