//! One borrowed vector, of any type.

use lp_core::Matrix;

use crate::vectors::rounded::{self, Entry};

/// One borrowed vector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vector<'a> {
    /// Dense bytes.
    U8(&'a [u8]),
    /// Dense single precision.
    F32(&'a [f32]),
    /// Dense double precision.
    F64(&'a [f64]),
    /// Distinct columns, and the value in each.
    Sparse(&'a [u32], &'a [f64]),
    /// The bits of dense finite halves, and a scale by which all are multiplied.
    F16(&'a [u16], f32),
    /// Dense signed bytes, and a scale by which all are multiplied.
    I8(&'a [i8], f32),
}

impl<'a> Vector<'a> {
    /// One row of a matrix.
    #[inline]
    pub fn row(matrix: &'a Matrix<'_>, row: usize) -> Self {
        match matrix {
            Matrix::U8(dense) => Self::U8(dense.row(row)),
            Matrix::F32(dense) => Self::F32(dense.row(row)),
            Matrix::F64(dense) => Self::F64(dense.row(row)),
            Matrix::Sparse(sparse) => Self::Sparse(sparse.row(row).0, sparse.row(row).1),
        }
    }

    /// Every row of a matrix.
    pub fn rows(matrix: &'a Matrix<'_>) -> Vec<Self> {
        (0..matrix.rows()).map(|row| Self::row(matrix, row)).collect()
    }

    /// Calls `visit` with the column and value of each stored entry.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::U8(values) => {
                values.iter().enumerate().for_each(|(column, &value)| visit(column, value.into()))
            }
            Self::F32(values) => {
                values.iter().enumerate().for_each(|(column, &value)| visit(column, value.into()))
            }
            Self::F64(values) => values.iter().enumerate().for_each(|(column, &value)| visit(column, value)),
            Self::Sparse(columns, values) => {
                columns.iter().zip(values).for_each(|(&column, &value)| visit(column as usize, value));
            }
            Self::F16(entries, scale) => {
                entries.iter().enumerate().for_each(|(column, &entry)| visit(column, scaled(entry, scale)))
            }
            Self::I8(entries, scale) => {
                entries.iter().enumerate().for_each(|(column, &entry)| visit(column, scaled(entry, scale)))
            }
        }
    }

    /// Writes `convert(column, value)` for every column, zeros included. `out` has a place for each.
    #[inline(always)]
    pub(crate) fn write<T>(self, out: &mut [T], convert: impl Fn(usize, f64) -> T) {
        #[inline(always)]
        fn dense<E: Copy, T>(
            values: &[E],
            value: impl Fn(E) -> f64,
            out: &mut [T],
            convert: impl Fn(usize, f64) -> T,
        ) {
            assert_eq!(values.len(), out.len(), "the vector has another dimension");
            for column in 0..out.len() {
                out[column] = convert(column, value(values[column]));
            }
        }
        match self {
            Self::U8(values) => dense(values, f64::from, out, convert),
            Self::F32(values) => dense(values, f64::from, out, convert),
            Self::F64(values) => dense(values, f64::from, out, convert),
            Self::F16(entries, scale) => dense(entries, |entry| scaled(entry, scale), out, convert),
            Self::I8(entries, scale) => dense(entries, |entry| scaled(entry, scale), out, convert),
            Self::Sparse(..) => {
                out.iter_mut().enumerate().for_each(|(column, place)| *place = convert(column, 0.0));
                self.for_each(|column, value| out[column] = convert(column, value));
            }
        }
    }

    /// Writes `convert(value, other)` for every column of a dense vector, with that column's entry of `others`.
    #[inline(always)]
    pub(crate) fn write_with<T>(self, out: &mut [T], others: &[f64], convert: impl Fn(f64, f64) -> T) {
        let others = &others[..out.len()];
        self.write(
            out,
            #[inline(always)]
            |column, value| convert(value, others[column]),
        );
    }

    /// The squared Euclidean length.
    #[inline]
    pub fn square(self) -> f64 {
        use lp_core::distance::dot;
        match self {
            Self::U8(values) => dot(values, values),
            Self::F32(values) => dot(values, values),
            Self::F64(values) | Self::Sparse(_, values) => dot(values, values),
            Self::F16(entries, scale) => rounded::square(entries) * f64::from(scale).powi(2),
            Self::I8(entries, scale) => rounded::square(entries) * f64::from(scale).powi(2),
        }
    }

    /// The Euclidean length.
    #[inline]
    pub fn length(self) -> f64 {
        self.square().sqrt()
    }
}

#[inline(always)]
fn scaled(entry: impl Entry, scale: f32) -> f64 {
    f64::from(entry.value()) * f64::from(scale)
}
