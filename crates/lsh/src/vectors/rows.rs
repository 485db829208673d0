//! Vectors exactly as they were given, in memory or in a store.

use lp_core::{Dense, Element, Matrix, Sparse, match_matrix};
use serde::{Deserialize, Serialize};

use super::{Error, MAX_DIMENSIONS, MAX_ITEMS, Result};
use crate::Vector;
use crate::store::{self, Builder, Section, Store, ensure};

/// The most entries that sparse vectors may have once their zeros are written out: 4 GB of them.
pub const MAX_EXPANDED: usize = 1 << 29;

/// How vectors are kept. Each kind holds all the values of those before it. The order is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Dense bytes.
    U8,
    /// Dense single precision.
    F32,
    /// Dense double precision.
    F64,
    /// Compressed rows of double precision.
    Sparse,
}

impl Kind {
    pub(super) fn of(matrix: &Matrix<'_>) -> Self {
        match matrix {
            Matrix::U8(_) => Self::U8,
            Matrix::F32(_) => Self::F32,
            Matrix::F64(_) => Self::F64,
            Matrix::Sparse(_) => Self::Sparse,
        }
    }

    /// This kind if it holds every value of `matrix` exactly, or else the next one that does.
    pub(super) fn holding(self, matrix: &Matrix<'_>) -> Self {
        fn all<T: Element>(values: &[T], fits: impl Fn(f64) -> bool) -> bool {
            values
                .chunks(1 << 12)
                .all(|chunk| chunk.iter().fold(true, |all, &value| all & fits(value.into())))
        }
        let is_byte = |value: f64| f64::from(value as u8) == value;
        let is_single = |value: f64| f64::from(value as f32) == value;
        match self {
            _ if self >= Self::of(matrix) => self,
            Self::U8 if match_matrix!(matrix, m => all(m.values(), is_byte), m => all(m.values(), is_byte)) => {
                self
            }
            Self::U8 => Self::F32.holding(matrix),
            Self::F32 if match_matrix!(matrix, m => all(m.values(), is_single), m => all(m.values(), is_single)) => {
                self
            }
            _ => Self::F64,
        }
    }
}

/// The kind and size of a set of vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// How they are kept.
    pub kind: Kind,
    /// How many there are.
    pub count: usize,
    /// The number of coordinates in each.
    pub dimension: usize,
}

impl Shape {
    fn is_within_limits(&self) -> bool {
        let max_dimensions = if self.kind == Kind::Sparse { u32::MAX as usize } else { MAX_DIMENSIONS };
        self.count <= MAX_ITEMS && self.dimension <= max_dimensions
    }
}

pub struct Rows<'a> {
    shape: Shape,
    place: Place<'a>,
}

enum Place<'a> {
    Memory(Matrix<'a>),
    U8(Section<u8>),
    F32(Section<f32>),
    F64(Section<f64>),
    Sparse { starts: Section<u64>, columns: Section<u32>, values: Section<f64> },
}

impl<'a> Rows<'a> {
    /// The rows of a matrix as this kind, which must hold their values. They are copied only to convert them.
    pub fn new(matrix: Matrix<'a>, kind: Kind) -> Result<Self> {
        let shape = Shape { kind, count: matrix.rows(), dimension: matrix.columns() };
        let is_expanded = Kind::of(&matrix) == Kind::Sparse && kind != Kind::Sparse;
        if is_expanded && shape.count.saturating_mul(shape.dimension) > MAX_EXPANDED {
            Err(Error::TooSparse)
        } else if !shape.is_within_limits() {
            Err(Error::TooLarge)
        } else if Kind::of(&matrix) == kind {
            Ok(Self { shape, place: Place::Memory(matrix) })
        } else {
            Self::gather(shape, (0..shape.count).map(|row| Ok(Vector::row(&matrix, row))))
        }
    }

    /// A copy of `shape.count` vectors.
    pub fn gather<'v>(
        shape: Shape,
        vectors: impl Iterator<Item = store::Result<Vector<'v>>>,
    ) -> Result<Self> {
        if !shape.is_within_limits() {
            return Err(Error::TooLarge);
        }
        let matrix = match shape.kind {
            Kind::U8 => gather_dense(shape, vectors, |value| value as u8)?.into(),
            Kind::F32 => gather_dense(shape, vectors, |value| value as f32)?.into(),
            Kind::F64 => gather_dense(shape, vectors, |value| value)?.into(),
            Kind::Sparse => gather_sparse(shape, vectors)?.into(),
        };
        Ok(Self { shape, place: Place::Memory(matrix) })
    }

    pub fn open(store: &Store) -> store::Result<Self> {
        let shape: Shape = store.record("vectors.shape")?;
        ensure(shape.is_within_limits() && shape.dimension > 0, "vectors")?;
        let place = match shape.kind {
            Kind::U8 => Place::U8(store.section("vectors.values")?),
            Kind::F32 => Place::F32(store.section("vectors.values")?),
            Kind::F64 => Place::F64(store.section("vectors.values")?),
            Kind::Sparse => Place::Sparse {
                starts: store.section("vectors.starts")?,
                columns: store.section("vectors.columns")?,
                values: store.section("vectors.values")?,
            },
        };
        let rows = Self { shape, place };
        let is_whole = match &rows.place {
            Place::Sparse { starts, .. } => starts.len() == shape.count + 1,
            _ => rows.entries() == shape.count * shape.dimension,
        };
        ensure(is_whole, "vectors").map(|()| rows)
    }

    pub fn store<'b>(&'b self, builder: &mut Builder<'b>) -> store::Result<()> {
        const VALUES: &str = "vectors.values";
        builder.record("vectors.shape", &self.shape);
        match &self.place {
            Place::Memory(matrix) => {
                if let Matrix::Sparse(sparse) = matrix {
                    let starts: Vec<u64> = sparse.starts().iter().map(|&start| start as u64).collect();
                    builder.section("vectors.starts", starts);
                    builder.section("vectors.columns", sparse.indices());
                }
                match_matrix!(matrix, m => builder.section(VALUES, m.values()), m => builder.section(VALUES, m.values()));
            }
            Place::U8(values) => builder.section(VALUES, values.all()?),
            Place::F32(values) => builder.section(VALUES, values.all()?),
            Place::F64(values) => builder.section(VALUES, values.all()?),
            Place::Sparse { starts, columns, values } => {
                builder.section("vectors.starts", starts.all()?);
                builder.section("vectors.columns", columns.all()?);
                builder.section(VALUES, values.all()?);
            }
        }
        Ok(())
    }

    #[inline]
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The mean size of a vector in bytes.
    pub fn bytes_each(&self) -> usize {
        let entry = match self.shape.kind {
            Kind::U8 => size_of::<u8>(),
            Kind::F32 => size_of::<f32>(),
            Kind::F64 => size_of::<f64>(),
            Kind::Sparse => size_of::<u32>() + size_of::<f64>(),
        };
        entry * self.entries() / self.shape.count.max(1)
    }

    fn entries(&self) -> usize {
        match &self.place {
            Place::Memory(matrix) => match_matrix!(matrix, m => m.values().len(), m => m.values().len()),
            Place::U8(values) => values.len(),
            Place::F32(values) => values.len(),
            Place::F64(values) | Place::Sparse { values, .. } => values.len(),
        }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> store::Result<Vector<'_>> {
        let dimension = self.shape.dimension;
        ensure(row < self.shape.count, "items")?;
        Ok(match &self.place {
            Place::Memory(matrix) => Vector::row(matrix, row),
            Place::U8(values) => Vector::U8(values.row(row, dimension)?),
            Place::F32(values) => Vector::F32(values.row(row, dimension)?),
            Place::F64(values) => Vector::F64(values.row(row, dimension)?),
            Place::Sparse { starts, columns, values } => {
                let span = starts.at(row)? as usize..starts.at(row + 1)? as usize;
                Vector::Sparse(columns.get(span.clone())?, values.get(span)?)
            }
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = store::Result<Vector<'_>>> {
        (0..self.shape.count).map(|row| self.get(row))
    }
}

fn gather_dense<'v, T: Element>(
    shape: Shape,
    vectors: impl Iterator<Item = store::Result<Vector<'v>>>,
    convert: impl Fn(f64) -> T,
) -> store::Result<Dense<'static, T>> {
    let mut dense = Dense::zeros(shape.count, shape.dimension);
    for (row, vector) in vectors.enumerate() {
        vector?.write(dense.row_mut(row), |_, value| convert(value));
    }
    Ok(dense)
}

fn gather_sparse<'v>(
    shape: Shape,
    vectors: impl Iterator<Item = store::Result<Vector<'v>>>,
) -> store::Result<Sparse<'static>> {
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for vector in vectors {
        vector?.for_each(|column, value| {
            if value != 0.0 {
                columns.push(column as u32);
                values.push(value);
            }
        });
        starts.push(columns.len());
    }
    Sparse::new(shape.dimension, starts, columns, values).map_err(store::Error::damaged)
}
