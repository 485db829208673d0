//! Vectors under a metric: their checks, and the exact distances between them.

use std::cmp::Ordering;

use lp_core::distance::{Coordinate, dot, l1, squared_euclidean};
use lp_core::simd::prefetch_slice;
use lp_core::{Element, Matrix};
use rayon::prelude::*;

use super::rows::{Kind, Rows, Shape};
use super::{Error, Flaw, Metric, Result};
use crate::Vector;
use crate::store::{self, Builder, Section, Store, ensure};

/// Squared lengths stay between this and its reciprocal, so that the product of two is a normal `f64`.
const LARGEST_SQUARE: f64 = 1e150;
/// Single precision leaves an error of about 1e-7 in a cosine, so smaller distances than this are summed again.
const SMALLEST_ROUGH: f64 = 1e-4;

/// Vectors that are known to have distances. The items of an index are such a set, and so are its queries.
pub struct Points<'a> {
    pub metric: Metric,
    pub rows: Rows<'a>,
    /// The squared length of each, for cosine only.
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
        let numbers = (0..rows.shape().count).into_par_iter().with_min_len(256);
        let mut squares =
            numbers.map(|row| Ok(rows.get(row)?.square())).collect::<store::Result<Vec<f64>>>()?;
        let smallest = if metric == Metric::Cosine { 1.0 / LARGEST_SQUARE } else { 0.0 };
        if let Some(row) = squares.iter().position(|square| !(smallest..=LARGEST_SQUARE).contains(square)) {
            return Err(Error::Vector { row, flaw: flaw(rows.get(row)?) });
        }
        if metric != Metric::Cosine {
            squares = Vec::new();
        }
        Ok(Self { metric, rows, squares: squares.into() })
    }

    /// The rows of a matrix, in a kind that can be compared with these points and that rounds none of them.
    pub fn like<'b>(&self, matrix: &'b Matrix<'_>) -> Result<Points<'b>> {
        let (found, expected) = (matrix.columns(), self.dimension());
        if found != expected {
            return Err(Error::Dimension { found, expected });
        }
        Points::new(self.metric, Rows::new(matrix.view(), self.kind().holding(matrix))?)
    }

    /// A copy of these points.
    pub fn select(&self, numbers: &[usize]) -> Result<Points<'static>> {
        let shape = Shape { count: numbers.len(), ..self.rows.shape() };
        Points::new(self.metric, Rows::gather(shape, numbers.iter().map(|&number| self.rows.get(number)))?)
    }

    /// A copy of these points followed by others that are [`like`](Self::like) them.
    pub fn joined(&self, others: &Points<'_>) -> Result<Points<'static>> {
        let shape = Shape { count: self.count() + others.count(), ..others.rows.shape() };
        Points::new(self.metric, Rows::gather(shape, self.rows.iter().chain(others.rows.iter()))?)
    }

    pub fn open(store: &Store, metric: Metric) -> store::Result<Self> {
        let points = Self { metric, rows: Rows::open(store)?, squares: store.section("vectors.squares")? };
        let fits = match metric {
            Metric::Cosine => points.squares.len() == points.count(),
            _ => points.kind() != Kind::Sparse,
        };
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

    pub fn kind(&self) -> Kind {
        self.rows.shape().kind
    }

    #[inline(always)]
    pub fn get(&self, number: usize) -> store::Result<Point<'_>> {
        let square = if self.metric == Metric::Cosine { self.squares.at(number)? } else { 1.0 };
        Ok(Point { vector: self.rows.get(number)?, square })
    }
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
        match self.vector {
            Vector::U8(values) => prefetch_slice(values),
            Vector::F32(values) => prefetch_slice(values),
            Vector::F64(values) | Vector::Sparse(_, values) => prefetch_slice(values),
        }
    }
}

impl Metric {
    /// The exact distance from an item to a query that is [`like`](Points::like) it.
    #[inline]
    pub(super) fn distance(self, item: &Point<'_>, query: &Point<'_>) -> f64 {
        let sum = match (item.vector, query.vector) {
            (Vector::U8(a), Vector::U8(b)) => self.sum(a, b),
            (Vector::F32(a), Vector::F32(b)) => self.sum(a, b),
            (Vector::F64(a), Vector::F64(b)) => self.sum(a, b),
            (Vector::U8(a), Vector::F32(b)) => self.widened_sum(a, b),
            (Vector::U8(a), Vector::F64(b)) => self.widened_sum(a, b),
            (Vector::F32(a), Vector::F64(b)) => self.widened_sum(a, b),
            (Vector::Sparse(i, a), Vector::Sparse(j, b)) => sparse_dot((i, a), (j, b)),
            _ => unreachable!("queries are converted to the items' kind or a wider one"),
        };
        match self {
            Self::Cosine => match cosine_distance(sum, item.square, query.square) {
                rough if rough < SMALLEST_ROUGH => {
                    in_double_precision(item.vector, query.vector).unwrap_or(rough)
                }
                distance => distance,
            },
            Self::L1 => sum,
            Self::L2 => sum.sqrt(),
        }
    }

    #[inline]
    fn sum<T: Coordinate>(self, a: &[T], b: &[T]) -> f64 {
        match self {
            Self::Cosine => dot(a, b),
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

/// The cosine distance in double precision, if either vector has single.
#[cold]
fn in_double_precision(item: Vector<'_>, query: Vector<'_>) -> Option<f64> {
    let ((Vector::F32(single), _) | (_, Vector::F32(single))) = (item, query) else { return None };
    let [item, query] = [item, query].map(|vector| {
        let mut doubles = vec![0.0; single.len()];
        vector.write(&mut doubles, |_, value| value);
        doubles
    });
    Some(cosine_distance(dot(&item, &query), dot(&item, &item), dot(&query, &query)))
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
