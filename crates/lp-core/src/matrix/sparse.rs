//! Sparse matrices in compressed rows.

use std::borrow::Cow;

use super::{Dense, ShapeError};
use crate::lists::WeightedLists;

/// A sparse matrix. The columns of each row are distinct and in increasing order.
#[derive(Clone, Debug, PartialEq)]
pub struct Sparse<'a> {
    columns: usize,
    starts: Cow<'a, [usize]>,
    indices: Cow<'a, [u32]>,
    values: Cow<'a, [f64]>,
}

impl<'a> Sparse<'a> {
    /// A matrix whose row i holds `indices` and `values` from `starts[i]` up to `starts[i + 1]`.
    pub fn new(
        columns: usize,
        starts: impl Into<Cow<'a, [usize]>>,
        indices: impl Into<Cow<'a, [u32]>>,
        values: impl Into<Cow<'a, [f64]>>,
    ) -> Result<Self, ShapeError> {
        let matrix = Self { columns, starts: starts.into(), indices: indices.into(), values: values.into() };
        let Self { starts, indices, values, .. } = &matrix;
        let spans_all = starts.first() == Some(&0) && starts.last() == Some(&indices.len());
        if !spans_all || !starts.is_sorted() || indices.len() != values.len() {
            return Err(ShapeError("the row starts, indices and values do not fit together".into()));
        }
        check_size(matrix.rows(), columns)?;
        matrix.check_rows().map(|()| matrix)
    }

    fn check_rows(&self) -> Result<(), ShapeError> {
        let columns = self.columns;
        let is_faulty = |(indices, _): (&[u32], _)| {
            indices.last().is_some_and(|&last| last as usize >= columns)
                || !indices.is_sorted_by(|a, b| a < b)
        };
        self.iter_rows().position(is_faulty).map_or(Ok(()), |row| {
            Err(ShapeError(format!("the columns of row {row} must increase and be under {columns}")))
        })
    }

    /// A matrix from `(row, column, value)` entries in any order. Entries for the same place add up.
    pub fn from_entries(
        rows: usize,
        columns: usize,
        entries: &[(u32, u32, f64)],
    ) -> Result<Self, ShapeError> {
        Self::from_entry_iter(rows, columns, entries.iter().copied())
    }

    /// As [`from_entries`](Self::from_entries), for entries that are not in one slice. They are gone through
    /// three times.
    pub fn from_entry_iter(
        rows: usize,
        columns: usize,
        entries: impl Iterator<Item = (u32, u32, f64)> + Clone,
    ) -> Result<Self, ShapeError> {
        check_size(rows, columns)?;
        if let Some((row, column, _)) =
            entries.clone().find(|e| e.0 as usize >= rows || e.1 as usize >= columns)
        {
            return Err(ShapeError(format!(
                "entry ({row}, {column}) is outside a {rows} × {columns} matrix"
            )));
        }
        let mut matrix = Self::group_by_row(rows, columns, entries);
        // Kernels index by these columns unchecked, and a clone of the iterator may give other entries.
        if matrix.check_rows().is_err() {
            matrix.order_rows();
            matrix.check_rows()?;
        }
        Ok(matrix)
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of columns.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Where each row starts in [`indices`](Self::indices) and [`values`](Self::values), and the last one ends.
    #[inline]
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    /// The columns of the stored entries, row after row.
    #[inline]
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// The stored entries, row after row.
    #[inline]
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The columns and values of one row.
    #[inline]
    pub fn row(&self, row: usize) -> (&[u32], &[f64]) {
        let span = self.starts[row]..self.starts[row + 1];
        (&self.indices[span.clone()], &self.values[span])
    }

    /// The columns of one row, and its values to change. Borrowed values are copied first.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> (&[u32], &mut [f64]) {
        let span = self.starts[row]..self.starts[row + 1];
        (&self.indices[span.clone()], &mut self.values.to_mut()[span])
    }

    /// The rows in order.
    pub fn iter_rows(&self) -> impl ExactSizeIterator<Item = (&[u32], &[f64])> + Clone {
        (0..self.rows()).map(|row| self.row(row))
    }

    /// The stored entries as `(row, column, value)`, row after row.
    pub fn entries(&self) -> impl Iterator<Item = (u32, u32, f64)> + Clone {
        self.iter_rows().enumerate().flat_map(|(row, (indices, values))| {
            indices.iter().zip(values).map(move |(&column, &value)| (row as u32, column, value))
        })
    }

    /// The same matrix, borrowed.
    pub fn view(&self) -> Sparse<'_> {
        Sparse {
            columns: self.columns,
            starts: self.starts().into(),
            indices: self.indices().into(),
            values: self.values().into(),
        }
    }

    /// The same matrix, with its parts copied if they were borrowed.
    pub fn into_owned(self) -> Sparse<'static> {
        Sparse {
            columns: self.columns,
            starts: self.starts.into_owned().into(),
            indices: self.indices.into_owned().into(),
            values: self.values.into_owned().into(),
        }
    }

    /// A copy with rows and columns exchanged.
    pub fn transposed(&self) -> Sparse<'static> {
        let exchanged = self.entries().map(|(row, column, value)| (column, row, value));
        Sparse::group_by_row(self.columns, self.rows(), exchanged)
    }

    /// A copy with the zeros written out.
    pub fn to_dense(&self) -> Dense<'static, f64> {
        let mut dense = Dense::zeros(self.rows(), self.columns);
        self.entries().for_each(|(row, column, value)| dense.row_mut(row as usize)[column as usize] = value);
        dense
    }

    /// Writes a row, zeros included, into `out`.
    pub fn copy_row(&self, row: usize, out: &mut [f64]) {
        out.fill(0.0);
        let (indices, values) = self.row(row);
        for (&column, &value) in indices.iter().zip(values) {
            out[column as usize] = value;
        }
    }

    /// The row and column of the first entry that is NaN or infinite.
    pub fn find_non_finite(&self) -> Option<(usize, usize)> {
        let place = self.values.iter().position(|value| !value.is_finite())?;
        Some((self.starts.partition_point(|&start| start <= place) - 1, self.indices[place] as usize))
    }

    /// A copy of these rows, in this order.
    pub fn select_rows(&self, rows: &[usize]) -> Sparse<'static> {
        let mut lists = WeightedLists::default();
        for (indices, values) in rows.iter().map(|&row| self.row(row)) {
            lists.push(indices, values);
            lists.end_list();
        }
        Sparse::of_rows(self.columns, lists)
    }

    /// A copy of these columns, in this order.
    pub fn select_columns(&self, columns: &[usize]) -> Sparse<'static> {
        self.transposed().select_rows(columns).transposed()
    }

    /// A stable counting sort by row. Columns stay in the order in which they come.
    fn group_by_row(
        rows: usize,
        columns: usize,
        entries: impl Iterator<Item = (u32, u32, f64)> + Clone,
    ) -> Self {
        let entries = entries.map(|(row, column, value)| (row as usize, column, value));
        Self::of_rows(columns, WeightedLists::grouped(rows, entries))
    }

    fn of_rows(columns: usize, rows: WeightedLists<f64>) -> Self {
        let (starts, indices, values) = rows.into_parts();
        Self { columns, starts: starts.into(), indices: indices.into(), values: values.into() }
    }

    /// Sorts each row by column, in place, and adds up the entries for one column in the order in which they came.
    fn order_rows(&mut self) {
        let (starts, indices, values) = (self.starts.to_mut(), self.indices.to_mut(), self.values.to_mut());
        let (mut keys, mut unsorted, mut start, mut length) = (Vec::new(), Vec::new(), 0, 0);
        for end in &mut starts[1..] {
            keys.clear();
            keys.extend(
                indices[start..*end].iter().zip(0..).map(|(&column, place)| u64::from(column) << 32 | place),
            );
            keys.sort_unstable();
            values[start..*end].clone_into(&mut unsorted);
            for run in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
                indices[length] = (run[0] >> 32) as u32;
                values[length] = run.iter().map(|&key| unsorted[key as u32 as usize]).sum();
                length += 1;
            }
            start = std::mem::replace(end, length);
        }
        indices.truncate(length);
        values.truncate(length);
    }
}

fn check_size(rows: usize, columns: usize) -> Result<(), ShapeError> {
    match u32::try_from(rows.max(columns)) {
        Ok(_) => Ok(()),
        Err(_) => Err(ShapeError(format!("a sparse matrix has at most {} rows and columns", u32::MAX))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;

    #[test]
    fn entries_in_any_order_match_a_dense_sum() {
        let mut rng = crate::random::stream(0, "sparse", 0);
        for count in 0..60 {
            let entries: Vec<_> = (0..count)
                .map(|value| (rng.random_range(0..5), rng.random_range(0..7), f64::from(value)))
                .collect();
            let mut expected = Dense::<f64>::zeros(5, 7);
            for &(row, column, value) in &entries {
                expected.row_mut(row as usize)[column as usize] += value;
            }
            let matrix = Sparse::from_entries(5, 7, &entries).unwrap();
            assert!(Sparse::new(7, matrix.starts(), matrix.indices(), matrix.values()).is_ok());
            assert_eq!(matrix.to_dense(), expected);
            assert_eq!(matrix.transposed().to_dense(), expected.transposed());
            assert_eq!(matrix.select_columns(&[6, 2]).to_dense(), expected.select_columns(&[6, 2]));
        }
    }

    #[test]
    fn an_iterator_whose_clones_differ_cannot_store_a_column_out_of_range() {
        let passes = std::cell::Cell::new(0);
        let entries = (0..1).map(|row| (row, 100 * passes.replace(passes.get() + 1), 1.0));
        assert!(Sparse::from_entry_iter(1, 1, entries).is_err());
    }

    #[test]
    fn broken_parts_are_refused() {
        assert!(Sparse::new(3, vec![0, 2], vec![1, 1], vec![1.0, 1.0]).is_err());
        assert!(Sparse::new(3, vec![0, 1], vec![3], vec![1.0]).is_err());
        assert!(Sparse::new(3, vec![0, 2, 1], vec![0], vec![1.0]).is_err());
        assert!(Sparse::from_entries(1, 1, &[(0, 1, 1.0)]).is_err());
    }
}
