//! What happens to a table of any format after it is read: turning it, and settling its missing values.

use lp_core::{Dense, Matrix, Sparse, match_matrix};

use super::{Missing, Options, Table, columns, side};
use crate::{Error, Result, message};

pub(super) fn transposed(matrix: &Matrix<'_>) -> Matrix<'static> {
    match_matrix!(matrix, dense => dense.transposed().into(), sparse => sparse.transposed().into())
}

impl Table<'_> {
    /// The table as the options want it, with finite numbers only. `rows_before` it were read earlier.
    pub(super) fn finished(mut self, file: &str, options: &Options, rows_before: usize) -> Result<Self> {
        if self.matrix.rows() == 0 || self.matrix.columns() == 0 {
            return Err(Error::new(file, "it holds no numbers"));
        }
        if options.missing.is_none() {
            self.refuse_missing(file, rows_before)?;
        }
        if options.transpose {
            if !self.side_columns.is_empty() {
                return Err(Error::new(
                    file,
                    message!("with <transpose=true>, costs, groups and weights need files of their own"),
                ));
            }
            self.matrix = transposed(&self.matrix);
            std::mem::swap(&mut self.row_names, &mut self.column_names);
        }
        match options.missing.filter(|_| self.matrix.find_non_finite().is_some()) {
            Some(Missing::Drop) => self.drop_incomplete(file)?,
            Some(Missing::Mean) => self.fill_in_means(file)?,
            None => {}
        }
        self.side_columns.iter_mut().for_each(|cells| side::unify(cells, &mut self.notices));
        Ok(self)
    }

    pub(super) fn refuse_missing(&self, file: &str, rows_before: usize) -> Result<()> {
        let Some((row, column)) = self.matrix.find_non_finite() else { return Ok(()) };
        let (row, column) = (rows_before + row + 1, columns::describe(self.column_names.as_deref(), column));
        Err(Error::new(
            file,
            message!("row {}, {}: the value is missing or not finite; {}", row, column, Missing::advice()),
        ))
    }

    fn drop_incomplete(&mut self, file: &str) -> Result<()> {
        fn are_finite<T: lp_core::Element>(values: &[T]) -> bool {
            values.iter().all(|&value| f64::is_finite(value.into()))
        }
        let is_complete = |&row: &usize| {
            match_matrix!(&self.matrix,
                dense => are_finite(dense.row(row)),
                sparse => are_finite(sparse.row(row).1),
            )
        };
        let rows = self.matrix.rows();
        let (kept, dropped): (Vec<_>, Vec<_>) = (0..rows).partition(is_complete);
        if kept.is_empty() {
            return Err(Error::new(
                file,
                message!("every row has a missing value; <exclude> leaves a column out"),
            ));
        }
        // A row without a name keeps its number in the file as one.
        let names = self.row_names.get_or_insert_with(|| (0..rows).map(|row| row.to_string()).collect());
        for cells in self.side_columns.iter_mut().chain([names]) {
            *cells = kept.iter().map(|&row| std::mem::take(&mut cells[row])).collect();
        }
        self.notices.push(message!(
            "{} of the {} rows have missing values, and are left out",
            dropped.len(),
            rows
        ));
        (self.matrix, self.dropped) = (self.matrix.select_rows(&kept), dropped);
        Ok(())
    }

    fn fill_in_means(&mut self, file: &str) -> Result<()> {
        let (rows, columns) = (self.matrix.rows(), self.matrix.columns());
        let (mut values, indices): (Vec<f64>, &[u32]) = match_matrix!(&self.matrix,
            dense => (dense.map(Into::<f64>::into).into_values(), &[]),
            sparse => (sparse.values().to_vec(), sparse.indices()),
        );
        let column_of = |entry: usize| indices.get(entry).map_or(entry % columns, |&column| column as usize);
        let (mut sums, mut gaps) = (vec![0.0; columns], vec![0; columns]);
        for (entry, value) in values.iter().enumerate() {
            if value.is_finite() {
                sums[column_of(entry)] += value / rows as f64
            } else {
                gaps[column_of(entry)] += 1
            }
        }
        if let Some(empty) = gaps.iter().position(|&count| count == rows) {
            let column = columns::describe(self.column_names.as_deref(), empty);
            return Err(Error::new(file, message!("{} has no values; <exclude> leaves it out", column)));
        }
        for (entry, value) in values.iter_mut().enumerate().filter(|(_, value)| !value.is_finite()) {
            *value = sums[column_of(entry)] * (rows as f64 / (rows - gaps[column_of(entry)]) as f64);
        }
        let filled = match &self.matrix {
            Matrix::Sparse(sparse) => {
                Sparse::new(columns, sparse.starts().to_vec(), indices.to_vec(), values).map(Matrix::from)
            }
            _ => Dense::new(rows, columns, values).map(Matrix::from),
        };
        self.matrix = filled.map_err(|error| Error::new(file, error))?;
        self.notices.push(message!(
            "{} of the values are missing, and are given their column's mean",
            gaps.iter().sum::<usize>()
        ));
        Ok(())
    }
}
