//! Row-major dense matrices.

use std::borrow::Cow;

use rayon::prelude::*;

use super::{Element, ShapeError};

/// A dense matrix, stored row after row.
#[derive(Clone, Debug, PartialEq)]
pub struct Dense<'a, T: Element> {
    rows: usize,
    columns: usize,
    values: Cow<'a, [T]>,
}

impl<'a, T: Element> Dense<'a, T> {
    /// A matrix over a vector or slice of `rows × columns` entries.
    pub fn new(rows: usize, columns: usize, values: impl Into<Cow<'a, [T]>>) -> Result<Self, ShapeError> {
        let values = values.into();
        if rows.checked_mul(columns) != Some(values.len()) {
            return Err(ShapeError(format!(
                "{} entries do not make a {rows} × {columns} matrix",
                values.len()
            )));
        }
        Ok(Self { rows, columns, values })
    }

    /// A matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, values: vec![T::default(); rows * columns].into() }
    }

    /// The matrix with `entry(row, column)` in each place.
    pub fn from_fn(rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> T) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        for row in 0..rows {
            values.extend((0..columns).map(|column| entry(row, column)));
        }
        Self { rows, columns, values: values.into() }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// All entries, row after row.
    #[inline]
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// All entries, to change. Borrowed ones are copied first.
    #[inline]
    pub fn values_mut(&mut self) -> &mut [T] {
        self.values.to_mut()
    }

    /// All entries, copied only if they were borrowed.
    pub fn into_values(self) -> Vec<T> {
        self.values.into_owned()
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// One row, to change.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.values.to_mut()[row * self.columns..][..self.columns]
    }

    /// The rows in order.
    pub fn iter_rows(&self) -> impl ExactSizeIterator<Item = &[T]> {
        (0..self.rows).map(|row| self.row(row))
    }

    /// The same matrix, borrowed.
    pub fn view(&self) -> Dense<'_, T> {
        self.slice_rows(0..self.rows)
    }

    /// The same matrix, with its entries copied if they were borrowed.
    pub fn into_owned(self) -> Dense<'static, T> {
        Dense { rows: self.rows, columns: self.columns, values: self.into_values().into() }
    }

    /// A run of rows, borrowed.
    pub fn slice_rows(&self, rows: std::ops::Range<usize>) -> Dense<'_, T> {
        let values = &self.values[rows.start * self.columns..rows.end * self.columns];
        Dense { rows: rows.len(), columns: self.columns, values: values.into() }
    }

    /// A copy with `convert` applied to each entry.
    pub fn map<U: Element>(&self, convert: impl Fn(T) -> U) -> Dense<'static, U> {
        let values = self.values.iter().map(|&value| convert(value)).collect();
        Dense { rows: self.rows, columns: self.columns, values }
    }

    /// A copy with rows and columns exchanged.
    pub fn transposed(&self) -> Dense<'static, T> {
        /// Rows read together, so that each cache line that is written is filled at once.
        const BAND: usize = 32;
        let mut values = vec![T::default(); self.values.len()];
        for first in (0..self.rows).step_by(BAND) {
            let band = self.slice_rows(first..self.rows.min(first + BAND));
            for (column, out) in values.chunks_exact_mut(self.rows).enumerate() {
                for (place, row) in out[first..].iter_mut().zip(band.values.chunks_exact(self.columns)) {
                    *place = row[column];
                }
            }
        }
        Dense { rows: self.columns, columns: self.rows, values: values.into() }
    }

    /// Writes a row into `out` as `f64`.
    pub fn copy_row(&self, row: usize, out: &mut [f64]) {
        for (place, &value) in out.iter_mut().zip(self.row(row)) {
            *place = value.into();
        }
    }

    /// The row and column of the first entry that is NaN or infinite.
    pub fn find_non_finite(&self) -> Option<(usize, usize)> {
        /// Entries tested without a branch, so that the test vectorises.
        const BLOCK: usize = 1 << 16;
        let is_bad = |&value: &T| !value.into().is_finite();
        let has_bad = |block: &[T]| {
            crate::simd::vectorised!(block.iter().fold(false, |found, value| found | is_bad(value)))
        };
        let start = self.values.par_chunks(BLOCK).position_first(has_bad)? * BLOCK;
        let place = start + self.values[start..].iter().position(is_bad)?;
        Some((place / self.columns, place % self.columns))
    }

    /// A copy of these rows, in this order.
    pub fn select_rows(&self, rows: &[usize]) -> Dense<'static, T> {
        let picked: Vec<&[T]> = rows.iter().map(|&row| self.row(row)).collect();
        Dense { rows: rows.len(), columns: self.columns, values: picked.concat().into() }
    }

    /// A copy of these columns, in this order.
    pub fn select_columns(&self, columns: &[usize]) -> Dense<'static, T> {
        Dense::from_fn(self.rows, columns.len(), |row, place| self.row(row)[columns[place]])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transposing_exchanges_every_entry() {
        let matrix = Dense::from_fn(70, 3, |row, column| (10 * row + column) as f64);
        assert_eq!(matrix.transposed(), Dense::from_fn(3, 70, |column, row| (10 * row + column) as f64));
    }

    #[test]
    fn the_first_non_finite_entry_is_found_past_the_first_block() {
        let mut matrix = Dense::<f32>::zeros(1000, 100);
        assert_eq!(matrix.find_non_finite(), None);
        matrix.row_mut(900)[7] = f32::NAN;
        matrix.row_mut(950)[1] = f32::INFINITY;
        assert_eq!(matrix.find_non_finite(), Some((900, 7)));
    }

    #[test]
    fn a_wrong_number_of_entries_is_refused() {
        assert!(Dense::new(2, 2, vec![1.0_f64; 3]).is_err());
        assert!(Dense::new(usize::MAX, 2, vec![1.0_f64; 2]).is_err());
    }
}
