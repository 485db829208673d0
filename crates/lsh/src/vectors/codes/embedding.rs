//! From vectors under any metric to a few coordinates whose Euclidean distances, or inner products, rank neighbours
//! nearly alike.

use lp_core::Dense;
use lp_core::distance::dot;
use lp_core::simd::vectorised;

use super::product::{Factor, Precision};
use crate::store::{self, Builder, Store, ensure};
use crate::vectors::Metric;
use crate::vectors::points::{Point, Points};

/// Coordinates are near 1. Holding an outlier's to this keeps their squares within single precision.
const LARGEST: f32 = 1e12;
/// What an item's length counts for beside its direction, for inner products.
const LENGTH_WEIGHT: f32 = 3.0;
/// Vectors that are projected together. More reuse the directions better; fewer stay in cache.
const BATCH: usize = 32;

/// A map to Euclidean space of about the same dimension. Cosine's vectors get unit length first.
pub struct Standardiser {
    /// For inner products an item gets one more coordinate, which grows with its length and is zero for a query. The
    /// answers are mostly long items, and so those get cells of their own.
    pub is_dot: bool,
    /// Subtracted in double precision, so that data far from the origin keep their detail.
    pub centre: Vec<f64>,
    pub scale: f64,
    /// For ℓ1, each coordinate x becomes x/√(|x| + softness), so that squared differences grow as absolute ones do
    /// once they are large. Empty for the other metrics.
    pub softness: Vec<f32>,
    /// Subtracted last.
    pub mean: Vec<f32>,
}

impl Standardiser {
    /// The number of coordinates that it writes.
    pub fn dimension(&self) -> usize {
        self.centre.len() + usize::from(self.is_dot)
    }

    pub fn write(&self, point: &Point<'_>, out: &mut [f32]) {
        let (shrink, scale) = (point.shrink(), self.scale);
        vectorised!({
            let convert = |value: f64, centre: f64| {
                (((value * shrink - centre) * scale) as f32).clamp(-LARGEST, LARGEST)
            };
            let (values, length) = out.split_at_mut(self.centre.len());
            point.vector.write_with(values, &self.centre, convert);
            length.fill_with(|| LENGTH_WEIGHT * dot(values, values).sqrt() as f32);
            out.iter_mut()
                .zip(&self.softness)
                .for_each(|(value, softness)| *value /= (value.abs() + softness).sqrt());
            out.iter_mut().zip(&self.mean).for_each(|(value, mean)| *value -= mean);
        });
    }

    /// Moving all items keeps the order of their inner products, and so does scaling the query. Moving it would not.
    pub fn write_query(&self, point: &Point<'_>, out: &mut [f32]) {
        if !self.is_dot {
            return self.write(point, out);
        }
        let shrink = 1.0 / point.vector.length().max(f64::MIN_POSITIVE);
        point.vector.write(&mut out[..self.centre.len()], |_, value| (value * shrink) as f32);
        out[self.centre.len()] = 0.0;
    }

    /// The images of these points.
    pub fn rows(&self, points: &Points<'_>, numbers: &[usize]) -> store::Result<Dense<'static, f32>> {
        let mut rows = Dense::zeros(numbers.len(), self.dimension());
        for (row, &number) in numbers.iter().enumerate() {
            self.write(&points.get(number)?, rows.row_mut(row));
        }
        Ok(rows)
    }
}

pub struct Embedding {
    pub standardiser: Standardiser,
    /// A row for each dimension, and a column for each direction.
    pub directions: Factor,
}

/// Points in the directions.
pub struct Projected {
    pub coordinates: Dense<'static, f32>,
    /// The squared length of each that lies outside the directions.
    pub residuals: Vec<f32>,
}

/// A projected query.
#[derive(Clone, Copy, Default)]
pub struct Query<'a> {
    pub coordinates: &'a [f32],
    pub residual: f32,
}

impl Projected {
    /// A copy of one or more queries.
    pub fn gather<'a>(queries: impl Iterator<Item = Query<'a>>) -> Self {
        let (rows, residuals): (Vec<_>, Vec<_>) =
            queries.map(|query| (query.coordinates, query.residual)).unzip();
        let coordinates =
            Dense::new(rows.len(), rows[0].len(), rows.concat()).expect("they have the same directions");
        Self { coordinates, residuals }
    }

    #[inline]
    pub fn query(&self, row: usize) -> Query<'_> {
        Query { coordinates: self.coordinates.row(row), residual: self.residuals[row] }
    }
}

impl Embedding {
    pub fn open(
        store: &Store,
        points: &Points<'_>,
        width: usize,
        precision: Precision,
    ) -> store::Result<Self> {
        let floats = |name: &str| Ok(store.section::<f32>(name)?.all()?.to_vec());
        let standardiser = Standardiser {
            is_dot: points.metric == Metric::Dot,
            centre: store.section("codes.centre")?.all()?.to_vec(),
            scale: store.record("codes.scale")?,
            softness: floats("codes.softness")?,
            mean: floats("codes.mean")?,
        };
        ensure(standardiser.centre.len() == points.dimension(), "codes")?;
        let directions = Dense::new(standardiser.dimension(), width, floats("codes.directions")?)
            .map_err(store::Error::damaged)?;
        Ok(Self { standardiser, directions: Factor::new(&directions.transposed(), precision) })
    }

    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) {
        builder.section("codes.centre", &self.standardiser.centre);
        builder.record("codes.scale", &self.standardiser.scale);
        builder.section("codes.softness", &self.standardiser.softness);
        builder.section("codes.mean", &self.standardiser.mean);
        builder.section("codes.directions", self.directions.matrix().values());
    }

    pub fn set_precision(&mut self, precision: Precision) {
        self.directions = Factor::new(&self.directions.matrix().transposed(), precision);
    }

    /// The number of directions.
    #[inline]
    pub fn width(&self) -> usize {
        self.directions.matrix().columns()
    }

    /// The number of dimensions outside the directions.
    pub fn dropped(&self) -> usize {
        self.directions.matrix().rows().saturating_sub(self.width())
    }

    /// More than the share of a squared length by which rounding changes it.
    #[inline]
    pub fn rounding(&self) -> f32 {
        if self.directions.precision() == Precision::Singles { 1e-6 } else { 1e-4 }
    }

    pub fn project_items(&self, items: &Points<'_>, numbers: &[usize]) -> store::Result<Projected> {
        self.project(items, numbers, |point, row| self.standardiser.write(point, row))
    }

    pub fn project_queries(&self, queries: &Points<'_>, numbers: &[usize]) -> store::Result<Projected> {
        self.project(queries, numbers, |point, row| self.standardiser.write_query(point, row))
    }

    fn project(
        &self,
        points: &Points<'_>,
        numbers: &[usize],
        write: impl Fn(&Point<'_>, &mut [f32]),
    ) -> store::Result<Projected> {
        let (dimension, width) = (self.standardiser.dimension(), self.width());
        let (mut coordinates, mut residuals) =
            (Dense::zeros(numbers.len(), width), Vec::with_capacity(numbers.len()));
        let mut rows = vec![0.0; numbers.len().min(BATCH) * dimension];
        let counted = if self.dropped() == 0 { 0.0 } else { 1.0 - f64::from(self.rounding()) };
        for (numbers, coordinates) in
            numbers.chunks(BATCH).zip(coordinates.values_mut().chunks_mut(BATCH * width))
        {
            let rows = &mut rows[..numbers.len() * dimension];
            for (&number, row) in numbers.iter().zip(rows.chunks_exact_mut(dimension)) {
                write(&points.get(number)?, row);
            }
            self.directions.multiply(coordinates, rows);
            let pairs = rows.chunks_exact(dimension).zip(coordinates.chunks_exact(width));
            residuals
                .extend(pairs.map(|(row, kept)| (counted * dot(row, row) - dot(kept, kept)).max(0.0) as f32));
        }
        Ok(Projected { coordinates, residuals })
    }
}
