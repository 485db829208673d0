//! Vectors as an index keeps them, in memory or in a store.

use bytemuck::cast_slice;
use lp_core::{Element, Matrix, match_matrix};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::rounded::{self, Entry};
use super::{Error, Flaw, MAX_DIMENSIONS, MAX_ITEMS, Metric, Result, Values};
use crate::Vector;
use crate::store::{self, Builder, Section, Store, ensure};

/// The most entries that sparse vectors may have once their zeros are written out: 4 GB of them.
pub const MAX_EXPANDED: usize = 1 << 29;

/// How vectors are kept. Up to `Sparse`, each kind holds all the values of those before it. The order is stored.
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
    /// Rounded to half precision.
    F16,
    /// Rounded to signed bytes.
    I8,
}

impl Kind {
    /// What it rounds to, if it does.
    #[inline]
    pub(super) fn rounding(self) -> Option<Values> {
        [Values::F16, Values::I8].into_iter().find(|values| values.kind() == self)
    }

    pub(super) fn of(matrix: &Matrix<'_>) -> Self {
        match matrix {
            Matrix::U8(_) => Self::U8,
            Matrix::F32(_) => Self::F32,
            Matrix::F64(_) => Self::F64,
            Matrix::Sparse(_) => Self::Sparse,
        }
    }

    /// This kind if it holds every value of `matrix` exactly, or else the next one that does. For a rounded kind
    /// it is one from which the values can be rounded.
    pub(super) fn holding(self, matrix: &Matrix<'_>) -> Self {
        fn all<T: Element>(values: &[T], fits: impl Fn(f64) -> bool) -> bool {
            values
                .chunks(1 << 12)
                .all(|chunk| chunk.iter().fold(true, |all, &value| all & fits(value.into())))
        }
        let is_byte = |value: f64| f64::from(value as u8) == value;
        let is_single = |value: f64| f64::from(value as f32) == value;
        match self {
            Self::F16 | Self::I8 => Self::of(matrix).min(Self::F64),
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
    /// The entries in a dense row.
    fn width(&self) -> usize {
        match self.kind {
            Kind::F16 => self.dimension + u16::SCALE,
            Kind::I8 => self.dimension + i8::SCALE,
            Kind::Sparse => 0,
            _ => self.dimension,
        }
    }

    fn is_within_limits(&self) -> bool {
        let max_dimensions = if self.kind == Kind::Sparse { u32::MAX as usize } else { MAX_DIMENSIONS };
        self.count <= MAX_ITEMS && self.dimension <= max_dimensions
    }
}

/// The first rows stay where they are, borrowed or in a store, when others are appended.
pub struct Rows<'a> {
    shape: Shape,
    first: Part<'a>,
    first_count: usize,
    later: Part<'static>,
}

enum Part<'a> {
    Given(Matrix<'a>),
    U8(Section<u8>),
    F32(Section<f32>),
    F64(Section<f64>),
    Sparse { starts: Section<u64>, columns: Section<u32>, values: Section<f64> },
    F16(Section<u16>),
    I8(Section<i8>),
}

const VALUES: &str = "vectors.values";

impl<'a> Rows<'a> {
    fn of(shape: Shape, first: Part<'a>) -> Self {
        Self { shape, first, first_count: shape.count, later: Part::empty(shape.kind, 0) }
    }

    /// The rows of a matrix as this kind, which is not a rounded one. They are copied only to convert them.
    pub fn new(matrix: Matrix<'a>, kind: Kind) -> Result<Self> {
        let shape = Shape { kind, count: matrix.rows(), dimension: matrix.columns() };
        let is_expanded = Kind::of(&matrix) == Kind::Sparse && kind != Kind::Sparse;
        if is_expanded && shape.count.saturating_mul(shape.dimension) > MAX_EXPANDED {
            Err(Error::TooSparse)
        } else if !shape.is_within_limits() {
            Err(Error::TooLarge)
        } else if Kind::of(&matrix) == kind {
            Ok(Self::of(shape, Part::Given(matrix)))
        } else {
            Self::gather(shape, (0..shape.count).map(|row| Ok(Vector::row(&matrix, row))))
        }
    }

    /// A copy of `shape.count` vectors. For a rounded kind, they must be of that kind.
    pub fn gather<'v>(
        shape: Shape,
        vectors: impl Iterator<Item = store::Result<Vector<'v>>>,
    ) -> Result<Self> {
        if !shape.is_within_limits() {
            return Err(Error::TooLarge);
        }
        let mut part = Part::empty(shape.kind, shape.count * shape.width());
        for vector in vectors {
            part.push(vector?, shape.dimension)?;
        }
        Ok(Self::of(shape, part))
    }

    /// A rounded copy.
    pub fn rounded(&self, values: Values, metric: Metric) -> Result<Rows<'static>> {
        let part = match values {
            Values::F16 => Part::F16(self.rounded_entries(metric)?.into()),
            Values::I8 => Part::I8(self.rounded_entries(metric)?.into()),
        };
        Ok(Rows::of(Shape { kind: values.kind(), ..self.shape }, part))
    }

    fn rounded_entries<T: Entry + Send>(&self, metric: Metric) -> Result<Vec<T>> {
        let Shape { count, dimension, .. } = self.shape;
        let mut entries = vec![T::zeroed(); count * (dimension + T::SCALE)];
        let rows = entries.par_chunks_mut(dimension + T::SCALE).with_min_len(256).enumerate();
        let round = |buffer: &mut Vec<f64>, (row, out): (usize, &mut [T])| match self.get(row) {
            Ok(vector) if rounded::round(vector, metric, buffer, out) => None,
            Ok(_) => Some(Error::Vector { row, flaw: Flaw::Unroundable }),
            Err(error) => Some(error.into()),
        };
        rows.map_init(|| vec![0.0; dimension], round).find_map_first(|error| error).map_or(Ok(entries), Err)
    }

    /// The same rows, borrowing nothing.
    pub fn into_owned(self) -> Rows<'static> {
        let first = match self.first {
            Part::Given(matrix) => Part::Given(matrix.into_owned()),
            Part::U8(values) => Part::U8(values),
            Part::F32(values) => Part::F32(values),
            Part::F64(values) => Part::F64(values),
            Part::Sparse { starts, columns, values } => Part::Sparse { starts, columns, values },
            Part::F16(entries) => Part::F16(entries),
            Part::I8(entries) => Part::I8(entries),
        };
        Rows { shape: self.shape, first, first_count: self.first_count, later: self.later }
    }

    /// Appends a vector of the same kind.
    pub fn push(&mut self, vector: Vector<'_>) -> store::Result<()> {
        self.later.push(vector, self.shape.dimension).map(|()| self.shape.count += 1)
    }

    pub fn open(store: &Store) -> store::Result<Self> {
        let shape: Shape = store.record("vectors.shape")?;
        ensure(shape.is_within_limits() && (shape.dimension > 0 || shape.count == 0), "vectors")?;
        let part = match shape.kind {
            Kind::U8 => Part::U8(store.section(VALUES)?),
            Kind::F32 => Part::F32(store.section(VALUES)?),
            Kind::F64 => Part::F64(store.section(VALUES)?),
            Kind::Sparse => Part::Sparse {
                starts: store.section("vectors.starts")?,
                columns: store.section("vectors.columns")?,
                values: store.section(VALUES)?,
            },
            Kind::F16 => Part::F16(store.section(VALUES)?),
            Kind::I8 => Part::I8(store.section(VALUES)?),
        };
        let is_whole = match &part {
            Part::Sparse { starts, columns, values } => {
                starts.len() == shape.count + 1 && columns.len() == values.len()
            }
            _ => part.entries() == shape.count * shape.width(),
        };
        ensure(is_whole, "vectors").map(|()| Self::of(shape, part))
    }

    pub fn store<'b>(&'b self, builder: &mut Builder<'b>) -> store::Result<()> {
        builder.record("vectors.shape", &self.shape);
        let ([first_columns, first], [later_columns, later]) = (self.first.bytes()?, self.later.bytes()?);
        let join = |builder: &mut Builder<'b>, name, first: &'b [u8], later: &'b [u8]| {
            builder.streamed(name, first.len() + later.len(), |out| {
                out.write_all(first).and_then(|()| out.write_all(later))
            })
        };
        if self.shape.kind == Kind::Sparse {
            let mut starts = vec![0];
            for vector in self.iter() {
                let Vector::Sparse(columns, _) = vector? else { unreachable!("both parts are sparse") };
                starts.push(starts[starts.len() - 1] + columns.len() as u64);
            }
            builder.section("vectors.starts", starts);
            join(builder, "vectors.columns", first_columns, later_columns);
        }
        join(builder, VALUES, first, later);
        Ok(())
    }

    #[inline]
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The mean size of a vector in bytes.
    pub fn bytes_each(&self) -> usize {
        let entry = match self.shape.kind {
            Kind::U8 | Kind::I8 => size_of::<u8>(),
            Kind::F16 => size_of::<u16>(),
            Kind::F32 => size_of::<f32>(),
            Kind::F64 => size_of::<f64>(),
            Kind::Sparse => size_of::<u32>() + size_of::<f64>(),
        };
        entry * (self.first.entries() + self.later.entries()) / self.shape.count.max(1)
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> store::Result<Vector<'_>> {
        let dimension = self.shape.dimension;
        ensure(row < self.shape.count, "items")?;
        let (part, row) =
            if row < self.first_count { (&self.first, row) } else { (&self.later, row - self.first_count) };
        Ok(match part {
            Part::Given(matrix) => Vector::row(matrix, row),
            Part::U8(values) => Vector::U8(values.row(row, dimension)?),
            Part::F32(values) => Vector::F32(values.row(row, dimension)?),
            Part::F64(values) => Vector::F64(values.row(row, dimension)?),
            Part::Sparse { starts, columns, values } => {
                let span = starts.at(row)? as usize..starts.at(row + 1)? as usize;
                Vector::Sparse(columns.get(span.clone())?, values.get(span)?)
            }
            Part::F16(entries) => {
                let (entries, scale) = rounded::split(entries.row(row, dimension + u16::SCALE)?);
                Vector::F16(entries, scale)
            }
            Part::I8(entries) => {
                let (entries, scale) = rounded::split(entries.row(row, dimension + i8::SCALE)?);
                Vector::I8(entries, scale)
            }
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = store::Result<Vector<'_>>> {
        (0..self.shape.count).map(|row| self.get(row))
    }
}

impl Part<'_> {
    /// No rows, with room for so many dense entries.
    #[inline]
    fn empty(kind: Kind, entries: usize) -> Self {
        match kind {
            Kind::U8 => Self::U8(Vec::with_capacity(entries).into()),
            Kind::F32 => Self::F32(Vec::with_capacity(entries).into()),
            Kind::F64 => Self::F64(Vec::with_capacity(entries).into()),
            Kind::Sparse => Self::Sparse {
                starts: vec![0].into(),
                columns: Section::default(),
                values: Section::default(),
            },
            Kind::F16 => Self::F16(Vec::with_capacity(entries).into()),
            Kind::I8 => Self::I8(Vec::with_capacity(entries).into()),
        }
    }

    fn push(&mut self, vector: Vector<'_>, dimension: usize) -> store::Result<()> {
        fn convert<T: Element>(
            rows: &mut Vec<T>,
            vector: Vector<'_>,
            dimension: usize,
            convert: impl Fn(f64) -> T,
        ) {
            let start = rows.len();
            rows.resize(start + dimension, T::default());
            vector.write(&mut rows[start..], |_, value| convert(value));
        }
        match (self, vector) {
            (Self::U8(rows), Vector::U8(values)) => rows.to_mut()?.extend_from_slice(values),
            (Self::F32(rows), Vector::F32(values)) => rows.to_mut()?.extend_from_slice(values),
            (Self::U8(rows), _) => convert(rows.to_mut()?, vector, dimension, |value| value as u8),
            (Self::F32(rows), _) => convert(rows.to_mut()?, vector, dimension, |value| value as f32),
            (Self::F64(rows), _) => convert(rows.to_mut()?, vector, dimension, |value| value),
            (Self::Sparse { starts, columns, values }, _) => {
                let (columns, values) = (columns.to_mut()?, values.to_mut()?);
                vector.for_each(|column, value| {
                    if value != 0.0 {
                        columns.push(column as u32);
                        values.push(value);
                    }
                });
                starts.to_mut()?.push(columns.len() as u64);
            }
            (Self::F16(rows), Vector::F16(entries, scale)) => rounded::push(rows.to_mut()?, entries, scale),
            (Self::I8(rows), Vector::I8(entries, scale)) => rounded::push(rows.to_mut()?, entries, scale),
            _ => unreachable!("a given matrix does not grow, and rounded rows take only their own kind"),
        }
        Ok(())
    }

    fn entries(&self) -> usize {
        match self {
            Self::Given(matrix) => match_matrix!(matrix, m => m.values().len(), m => m.values().len()),
            Self::U8(values) => values.len(),
            Self::F32(values) => values.len(),
            Self::F64(values) | Self::Sparse { values, .. } => values.len(),
            Self::F16(entries) => entries.len(),
            Self::I8(entries) => entries.len(),
        }
    }

    /// Those of its columns, if it is sparse, and of its values.
    fn bytes(&self) -> store::Result<[&[u8]; 2]> {
        Ok(match self {
            Self::Given(matrix) => {
                match_matrix!(matrix, m => [&[], cast_slice(m.values())], m => [cast_slice(m.indices()), cast_slice(m.values())])
            }
            Self::U8(values) => [&[], values.all()?],
            Self::F32(values) => [&[], cast_slice(values.all()?)],
            Self::F64(values) => [&[], cast_slice(values.all()?)],
            Self::Sparse { columns, values, .. } => [cast_slice(columns.all()?), cast_slice(values.all()?)],
            Self::F16(entries) => [&[], cast_slice(entries.all()?)],
            Self::I8(entries) => [&[], cast_slice(entries.all()?)],
        })
    }
}
