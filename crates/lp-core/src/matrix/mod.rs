//! Matrices whose rows are records. They own or borrow their entries, so that a caller's array is not copied.

mod dense;
mod sparse;

pub use dense::Dense;
pub use sparse::Sparse;

/// The parts given for a matrix do not fit together.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ShapeError(pub(crate) String);

/// A type that a dense matrix is stored in. Each converts to `f64` exactly.
pub trait Element: bytemuck::Pod + Default + PartialOrd + Into<f64> + Send + Sync + std::fmt::Debug {
    /// The nearest `f32`.
    #[inline]
    fn to_f32(self) -> f32 {
        self.into() as f32
    }
}

impl Element for u8 {}
impl Element for f32 {}
impl Element for f64 {}

/// A matrix in the form in which it arrived.
#[derive(Clone, Debug, PartialEq)]
pub enum Matrix<'a> {
    /// Dense bytes, such as pixels.
    U8(Dense<'a, u8>),
    /// Dense single precision, such as embeddings.
    F32(Dense<'a, f32>),
    /// Dense double precision.
    F64(Dense<'a, f64>),
    /// Compressed rows.
    Sparse(Sparse<'a>),
}

/// Evaluates one expression for a dense [`Matrix`] of any [`Element`], and another for a sparse one.
///
/// ```
/// use lp_core::{Dense, Matrix, match_matrix};
///
/// let matrix = Matrix::from(Dense::new(1, 2, vec![3_u8, 0])?);
/// let stored = match_matrix!(&matrix, dense => dense.values().len(), sparse => sparse.values().len());
/// assert_eq!(stored, 2);
/// # Ok::<(), lp_core::ShapeError>(())
/// ```
#[macro_export]
macro_rules! match_matrix {
    ($matrix:expr, $dense:pat => $on_dense:expr, $sparse:pat => $on_sparse:expr $(,)?) => {
        match $matrix {
            $crate::Matrix::U8($dense) => $on_dense,
            $crate::Matrix::F32($dense) => $on_dense,
            $crate::Matrix::F64($dense) => $on_dense,
            $crate::Matrix::Sparse($sparse) => $on_sparse,
        }
    };
}

impl Matrix<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match_matrix!(self, dense => dense.rows(), sparse => sparse.rows())
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        match_matrix!(self, dense => dense.columns(), sparse => sparse.columns())
    }

    /// The same matrix, borrowed.
    pub fn view(&self) -> Matrix<'_> {
        match_matrix!(self, dense => dense.view().into(), sparse => sparse.view().into())
    }

    /// The same matrix, with its entries copied if they were borrowed.
    pub fn into_owned(self) -> Matrix<'static> {
        match_matrix!(self, dense => dense.into_owned().into(), sparse => sparse.into_owned().into())
    }

    /// Writes a row, zeros included, into `out`, which has a place for each column.
    pub fn copy_row(&self, row: usize, out: &mut [f64]) {
        match_matrix!(self, dense => dense.copy_row(row, out), sparse => sparse.copy_row(row, out))
    }

    /// The row and column of the first entry that is NaN or infinite.
    pub fn find_non_finite(&self) -> Option<(usize, usize)> {
        match_matrix!(self, dense => dense.find_non_finite(), sparse => sparse.find_non_finite())
    }

    /// A copy of these rows, in this order.
    pub fn select_rows(&self, rows: &[usize]) -> Matrix<'static> {
        match_matrix!(self, dense => dense.select_rows(rows).into(), sparse => sparse.select_rows(rows).into())
    }

    /// A copy of these distinct columns, in this order.
    pub fn select_columns(&self, columns: &[usize]) -> Matrix<'static> {
        match_matrix!(
            self,
            dense => dense.select_columns(columns).into(),
            sparse => sparse.select_columns(columns).into(),
        )
    }
}

macro_rules! matrix_from {
    ($($variant:ident($storage:ty)),*) => {$(
        impl<'a> From<$storage> for Matrix<'a> {
            fn from(storage: $storage) -> Self {
                Self::$variant(storage)
            }
        }
    )*};
}

matrix_from!(U8(Dense<'a, u8>), F32(Dense<'a, f32>), F64(Dense<'a, f64>), Sparse(Sparse<'a>));
