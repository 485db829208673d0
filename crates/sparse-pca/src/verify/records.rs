//! From the input to its covariance, by the plainest route that loses no digits.

use lp_core::rounding::gamma;
use lp_core::{Dense, Matrix, Sparse};
use rayon::prelude::*;

use super::arithmetic::{add_product, view};
use super::covariance::{Covariance, SAFE_VARIANCES, Stored};
use super::require;
use crate::solution::certificate::MAX_CORE;
use crate::{Preprocessing, Result};

/// Records that are multiplied at a time, and rows of the product that one thread takes.
const BLOCK: usize = 256;

impl Covariance {
    /// The covariance of records that are so preprocessed or, with `None`, the matrix itself.
    pub fn of(input: &Matrix<'_>, preprocessing: Option<Preprocessing>) -> Result<Self> {
        let (rows, columns) = (input.rows(), input.columns());
        let fits = if preprocessing.is_some() { rows >= 2 } else { rows == columns };
        require(fits && columns > 0 && input.find_non_finite().is_none(), || {
            "the input has no covariance".into()
        })?;
        preprocessing.map_or_else(|| given(input), |how| of_records(input, how))
    }
}

/// Outside this range an entry could overflow, or a column that varies could pass for a constant.
fn require_range(mut variances: impl Iterator<Item = f64>) -> Result<()> {
    require(variances.all(|variance| variance == 0.0 || SAFE_VARIANCES.contains(&variance)), || {
        "the input's numbers are too large or too small to check".into()
    })
}

/// The largest size, or NaN if there is one.
fn largest(sizes: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
    sizes.map(f64::abs).max_by(f64::total_cmp).into_iter()
}

fn given(input: &Matrix<'_>) -> Result<Covariance> {
    let size = input.rows();
    let mut matrix = Dense::zeros(size, size);
    (0..size).for_each(|row| input.copy_row(row, matrix.row_mut(row)));
    for (i, j) in (0..size).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let mean = (matrix.row(i)[j] + matrix.row(j)[i]) / 2.0;
        (matrix.row_mut(i)[j], matrix.row_mut(j)[i]) = (mean, mean);
    }
    // Without definiteness, only the largest entries of two rows bound the entry that they share.
    let magnitude = |row: &[f64]| row.iter().fold(0.0, |most, entry| entry.abs().max(most)).sqrt();
    let (variances, magnitudes) = (0..size).map(|i| (matrix.row(i)[i], magnitude(matrix.row(i)))).unzip();
    require_range(largest(matrix.values().iter().copied()))?;
    Ok(Covariance::new(Stored::Matrix(matrix), None, [variances, magnitudes], gamma(8), false))
}

fn of_records(records: &Matrix<'_>, Preprocessing { center, scale }: Preprocessing) -> Result<Covariance> {
    let (count, width) = (records.rows() as f64, records.columns());
    // A mean is the first entry plus an offset, so that a large common part cancels exactly.
    let (mut origins, mut offsets) = (vec![0.0; width], vec![0.0; width]);
    if center {
        records.copy_row(0, &mut origins);
        offsets = column_sums(records, |column, value| value - origins[column]);
        offsets.iter_mut().for_each(|offset| *offset /= count);
    }
    let deviation = |column: usize, value: f64| value - origins[column] - offsets[column];
    // A square that underflows still leaves a trace.
    let square =
        |deviation: f64| deviation * deviation + if deviation == 0.0 { 0.0 } else { f64::MIN_POSITIVE };
    let squares = column_sums(records, |column, value| square(deviation(column, value)));
    let plain = squares.iter().map(|square| square / (count - 1.0));
    if scale { require_range(plain) } else { require_range(largest(plain)) }?;
    let divisor = |&square: &f64| if scale && square > 0.0 { square } else { count - 1.0 };
    let variances = Vec::from_iter(squares.iter().map(|square| square / divisor(square)));
    let factors = Vec::from_iter(squares.iter().map(|square| divisor(square).sqrt().recip()));
    // The plain products of two such columns are their covariance.
    let standard = |column: usize, value: f64| deviation(column, value) * factors[column];
    let (stored, means) = match records {
        Matrix::Sparse(records) => sparse_factor(records, standard, &factors, &variances),
        _ => (dense(records, standard), None),
    };
    let (sum, magnitudes) =
        (gamma(records.rows() + 8), variances.iter().map(|variance| variance.sqrt()).collect());
    Ok(Covariance::new(stored, means, [variances, magnitudes], 12.0 * sum * (1.0 + count * sum), true))
}

fn column_sums(records: &Matrix<'_>, term: impl Fn(usize, f64) -> f64) -> Vec<f64> {
    let (mut sums, mut zeros) = (vec![0.0; records.columns()], vec![records.rows(); records.columns()]);
    if let Matrix::Sparse(records) = records {
        for (&column, &value) in records.indices().iter().zip(records.values()) {
            sums[column as usize] += term(column as usize, value);
            zeros[column as usize] -= 1;
        }
        let of_zeros =
            |column: usize| if zeros[column] > 0 { zeros[column] as f64 * term(column, 0.0) } else { 0.0 };
        return (0..sums.len()).map(|column| sums[column] + of_zeros(column)).collect();
    }
    let mut record = sums.clone();
    for row in 0..records.rows() {
        records.copy_row(row, &mut record);
        (0..sums.len()).for_each(|column| sums[column] += term(column, record[column]));
    }
    sums
}

/// The covariance if that is small, and otherwise the standard columns.
fn dense(records: &Matrix<'_>, standard: impl Fn(usize, f64) -> f64) -> Stored {
    let (count, width) = (records.rows(), records.columns());
    let block = |first: usize, height: usize| {
        let mut block = Dense::zeros(height, width);
        for row in 0..height {
            records.copy_row(first + row, block.row_mut(row));
            block
                .row_mut(row)
                .iter_mut()
                .enumerate()
                .for_each(|(column, value)| *value = standard(column, *value));
        }
        block
    };
    if width > count.min(MAX_CORE) {
        return Stored::Factor(block(0, count).transposed());
    }
    let mut sums = Dense::zeros(width, width);
    for first in (0..count).step_by(BLOCK) {
        let block = block(first, BLOCK.min(count - first));
        sums.values_mut().par_chunks_mut(BLOCK * width).enumerate().for_each(|(band, sums)| {
            add_product(
                sums,
                view(&block).subcols(band * BLOCK, sums.len() / width).transpose(),
                view(&block),
            );
        });
    }
    Stored::Matrix(sums)
}

/// Columns stay sparse, and their means are subtracted from the products. That would cancel digits where a mean is
/// large beside the spread, but such a column is nearly full anyway, and is centred here.
fn sparse_factor(
    records: &Sparse<'_>,
    standard: impl Fn(usize, f64) -> f64,
    factors: &[f64],
    variances: &[f64],
) -> (Stored, Option<Vec<f64>>) {
    let (columns, mut whole) = (records.transposed(), vec![0.0; records.rows()]);
    let (mut entries, mut means) = (Vec::new(), vec![0.0; records.columns()]);
    for (column, (indices, values)) in columns.iter_rows().enumerate() {
        let mean = -(records.rows() as f64).sqrt() * standard(column, 0.0);
        if mean * mean > 3.0 * variances[column] {
            columns.copy_row(column, &mut whole);
            entries
                .extend((0..).zip(&whole).map(|(row, &value)| (column as u32, row, standard(column, value))));
        } else {
            means[column] = mean;
            entries.extend(
                indices.iter().zip(values).map(|(&row, value)| (column as u32, row, value * factors[column])),
            );
        }
    }
    let factor = Sparse::from_entries(records.columns(), records.rows(), &entries);
    (Stored::sparse(factor.expect("the places are the records' own")), Some(means))
}
