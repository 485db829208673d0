//! Vectors under a metric: their checks, and the exact distances between them.

use std::cmp::Ordering;

use lp_core::distance::{Coordinate, dot, l1, squared_euclidean};
use lp_core::simd::prefetch_slice;
use lp_core::{Element, Matrix};
use rayon::prelude::*;

use super::rows::{Kind, Rows, Shape};
use super::{Error, Flaw, Metric, Options, Result, rounded};
use crate::Vector;
use crate::store::{self, Builder, Section, Store, ensure};

/// Squared lengths stay between this and its reciprocal, so that the product of two is a normal `f64`.
const LARGEST_SQUARE: f64 = 1e150;
/// Single precision leaves an error of about 1e-7 in a cosine, so smaller distances than this are summed again.
const SMALLEST_ROUGH: f64 = 1e-4;
/// Vectors that one thread checks at a time.
const ROWS_PER_TASK: usize = 256;

/// Vectors that are known to have distances. The items of an index are such a set, and so are its queries.
pub struct Points<'a> {
    pub metric: Metric,
    pub rows: Rows<'a>,
    /// The squared length of each, for cosine only. Rounded vectors have unit length, and need none.
    squares: Section<f64>,
}

/// One of [`Points`].
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub vector: Vector<'a>,
    /// Its squared length for cosine, and otherwise 1.
    square: f64,
}

impl<'a> Points<'a> {
    pub fn new(metric: Metric, rows: Rows<'a>) -> Result<Self> {
        let (numbers, square) = (0..rows.shape().count, |row| Ok(rows.get(row)?.square()));
        let squares: store::Result<Vec<f64>> = match numbers.len() {
            ..=ROWS_PER_TASK => numbers.map(square).collect(),
            _ => numbers.into_par_iter().with_min_len(ROWS_PER_TASK).map(square).collect(),
        };
        let mut squares = squares?;
        let smallest = if metric == Metric::Cosine { 1.0 / LARGEST_SQUARE } else { 0.0 };
        if let Some(row) = squares.iter().position(|square| !(smallest..=LARGEST_SQUARE).contains(square)) {
            return Err(Error::Vector { row, flaw: flaw(rows.get(row)?) });
        }
        if !has_squares(metric, &rows) {
            squares = Vec::new();
        }
        Ok(Self { metric, rows, squares: squares.into() })
    }

    /// The rows of a matrix as an index keeps them: in this kind, unless its options round them.
    pub fn of_items(matrix: Matrix<'a>, kind: Kind, options: &Options) -> Result<Self> {
        if matrix.columns() == 0 && matrix.rows() > 0 {
            return Err(Error::Empty);
        }
        let (metric, points) = (options.metric, Self::new(options.metric, Rows::new(matrix, kind)?)?);
        let Some(values) = options.values else { return Ok(points) };
        Ok(Self { metric, rows: points.rows.rounded(values, metric)?, squares: Section::default() })
    }

    pub fn require_dimension(&self, matrix: &Matrix<'_>) -> Result<()> {
        let (found, expected) = (matrix.columns(), self.dimension());
        if found == expected { Ok(()) } else { Err(Error::Dimension { found, expected }) }
    }

    /// The rows of a matrix, in a kind that can be compared with these points. Unless these are rounded, none is.
    pub fn like<'b>(&self, matrix: &'b Matrix<'_>) -> Result<Points<'b>> {
        self.require_dimension(matrix)?;
        let kind = if self.kind().rounding().is_some() { Kind::F32 } else { self.kind().holding(matrix) };
        Points::new(self.metric, Rows::new(matrix.view(), kind)?)
    }

    /// A copy of these points, to query with.
    pub fn select(&self, numbers: &[usize]) -> Result<Points<'static>> {
        self.as_queries(numbers.iter().map(|&number| self.rows.get(number)))
    }

    /// A copy of vectors that these points' kind holds, to query them with.
    pub fn as_queries<'v>(
        &self,
        vectors: impl ExactSizeIterator<Item = store::Result<Vector<'v>>>,
    ) -> Result<Points<'static>> {
        let kind = if self.kind().rounding().is_some() { Kind::F32 } else { self.kind() };
        Points::new(
            self.metric,
            Rows::gather(Shape { kind, count: vectors.len(), ..self.rows.shape() }, vectors)?,
        )
    }

    /// A copy of these points, in their own kind.
    pub fn kept(&self, numbers: impl Iterator<Item = usize> + Clone) -> Result<Points<'static>> {
        let shape = Shape { count: numbers.clone().count(), ..self.rows.shape() };
        Points::new(self.metric, Rows::gather(shape, numbers.map(|number| self.rows.get(number)))?)
    }

    /// A copy of these points followed by others, whose kind holds them all.
    pub fn joined(&self, others: &Points<'_>) -> Result<Points<'static>> {
        let shape = Shape { count: self.count() + others.count(), ..others.rows.shape() };
        Points::new(self.metric, Rows::gather(shape, self.rows.iter().chain(others.rows.iter()))?)
    }

    /// Appends points of the same kind. These stay where they are.
    pub fn extend(&mut self, others: &Points<'_>) -> store::Result<()> {
        let vectors = others.rows.iter().collect::<store::Result<Vec<_>>>()?;
        self.squares.to_mut()?.extend_from_slice(others.squares.all()?);
        vectors.into_iter().try_for_each(|vector| self.rows.push(vector))
    }

    /// The same points, borrowing nothing.
    pub fn into_owned(self) -> Points<'static> {
        Points { metric: self.metric, rows: self.rows.into_owned(), squares: self.squares }
    }

    pub fn open(store: &Store, metric: Metric) -> store::Result<Self> {
        let points = Self { metric, rows: Rows::open(store)?, squares: store.section("vectors.squares")? };
        let squares = if has_squares(metric, &points.rows) { points.count() } else { 0 };
        let fits =
            points.squares.len() == squares && (metric == Metric::Cosine || points.kind() != Kind::Sparse);
        ensure(fits, "vectors").map(|()| points)
    }

    pub fn store<'b>(&'b self, builder: &mut Builder<'b>) -> store::Result<()> {
        builder.section("vectors.squares", self.squares.all()?);
        self.rows.store(builder)
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.rows.shape().count
    }

    #[inline]
    pub fn dimension(&self) -> usize {
        self.rows.shape().dimension
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        self.rows.shape().kind
    }

    #[inline(always)]
    pub fn get(&self, number: usize) -> store::Result<Point<'_>> {
        let square = if self.squares.is_empty() { 1.0 } else { self.squares.at(number)? };
        Ok(Point { vector: self.rows.get(number)?, square })
    }
}

impl Points<'_> {
    /// The memory that measuring a point reads, to fetch it ahead: its vector's, and its length's.
    #[inline]
    pub fn memory(&self, number: usize) -> store::Result<[&[u8]; 2]> {
        let square = if self.squares.is_empty() { &[] } else { self.squares.row(number, 1)? };
        Ok([bytes(self.rows.get(number)?), bytemuck::cast_slice(square)])
    }
}

#[inline]
fn bytes(vector: Vector<'_>) -> &[u8] {
    match vector {
        Vector::U8(values) => values,
        Vector::F32(values) => bytemuck::cast_slice(values),
        Vector::F64(values) | Vector::Sparse(_, values) => bytemuck::cast_slice(values),
        Vector::F16(entries, _) => bytemuck::cast_slice(entries),
        Vector::I8(entries, _) => bytemuck::cast_slice(entries),
    }
}

fn has_squares(metric: Metric, rows: &Rows<'_>) -> bool {
    metric == Metric::Cosine && rows.shape().kind.rounding().is_none()
}

fn flaw(vector: Vector<'_>) -> Flaw {
    let (mut is_finite, mut is_zero) = (true, true);
    vector.for_each(|_, value| {
        (is_finite, is_zero) = (is_finite && value.is_finite(), is_zero && value == 0.0)
    });
    match (is_finite, is_zero) {
        (false, _) => Flaw::NotFinite,
        (_, true) => Flaw::Zero,
        _ => Flaw::Extreme,
    }
}

impl Point<'_> {
    /// What scales it to unit length for cosine, and otherwise 1.
    #[inline]
    pub fn shrink(&self) -> f64 {
        1.0 / self.square.sqrt()
    }

    /// Starts to fetch the vector from memory.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_slice(bytes(self.vector));
    }
}

impl Metric {
    /// The exact distance from an item to a query that is [`like`](Points::like) it.
    #[inline]
    pub(super) fn distance(self, item: &Point<'_>, query: &Point<'_>) -> f64 {
        let sum = match (item.vector, query.vector) {
            (Vector::U8(a), Vector::U8(b)) => Some(self.sum(a, b)),
            (Vector::F32(a), Vector::F32(b)) => Some(self.sum(a, b)),
            (Vector::F64(a), Vector::F64(b)) => Some(self.sum(a, b)),
            (Vector::U8(a), Vector::F32(b)) => Some(self.widened_sum(a, b)),
            (Vector::U8(a), Vector::F64(b)) => Some(self.widened_sum(a, b)),
            (Vector::F32(a), Vector::F64(b)) => Some(self.widened_sum(a, b)),
            (Vector::Sparse(i, a), Vector::Sparse(j, b)) => Some(sparse_dot((i, a), (j, b))),
            (Vector::F16(a, scale), Vector::F32(b)) => rounded::sum(self, a, scale, b),
            (Vector::I8(a, scale), Vector::F32(b)) => rounded::sum(self, a, scale, b),
            _ => None,
        };
        let Some(sum) = sum else { return self.in_double_precision(item.vector, query.vector) };
        match self {
            Self::Cosine => match cosine_distance(sum, item.square, query.square) {
                rough
                    if rough < SMALLEST_ROUGH
                        && matches!(
                            (item.vector, query.vector),
                            (Vector::F32(_), _) | (_, Vector::F32(_))
                        ) =>
                {
                    self.in_double_precision(item.vector, query.vector)
                }
                distance => distance,
            },
            Self::L1 => sum,
            Self::L2 => sum.sqrt(),
            Self::Dot => 1.0 - sum,
        }
    }

    /// The distance between dense vectors of any kinds.
    #[cold]
    fn in_double_precision(self, item: Vector<'_>, query: Vector<'_>) -> f64 {
        let [item, query] = [item, query].map(|vector| {
            let mut doubles = Vec::new();
            vector.for_each(|_, value| doubles.push(value));
            doubles
        });
        let point = |values| Point { vector: Vector::F64(values), square: dot(values, values) };
        self.distance(&point(&item), &point(&query))
    }

    #[inline]
    fn sum<T: Coordinate>(self, a: &[T], b: &[T]) -> f64 {
        match self {
            Self::Cosine | Self::Dot => dot(a, b),
            Self::L1 => l1(a, b),
            Self::L2 => squared_euclidean(a, b),
        }
    }

    fn widened_sum<N: Element, W: Coordinate + From<N>>(self, narrow: &[N], wide: &[W]) -> f64 {
        const PIECE: usize = 128;
        let mut buffer = [W::default(); PIECE];
        let piece = |(narrow, wide): (&[N], &[W])| {
            buffer.iter_mut().zip(narrow).for_each(|(place, &value)| *place = W::from(value));
            self.sum(&buffer[..wide.len()], wide)
        };
        narrow.chunks(PIECE).zip(wide.chunks(PIECE)).map(piece).sum()
    }
}

/// It takes the root of a product, and no product of roots, so that equal vectors are at exactly 0.
#[inline]
fn cosine_distance(dot: f64, first_square: f64, second_square: f64) -> f64 {
    (1.0 - dot / (first_square * second_square).sqrt()).clamp(0.0, 2.0)
}

fn sparse_dot(a: (&[u32], &[f64]), b: (&[u32], &[f64])) -> f64 {
    // Summed as the squared length is, so that a vector is at exactly 0 from itself.
    if a.0 == b.0 {
        return dot(a.1, b.1);
    }
    let (mut i, mut j, mut sum) = (0, 0, 0.0);
    while i < a.0.len() && j < b.0.len() {
        let order = a.0[i].cmp(&b.0[j]);
        if order == Ordering::Equal {
            sum += a.1[i] * b.1[j];
        }
        i += usize::from(order.is_le());
        j += usize::from(order.is_ge());
    }
    sum
}
