//! From vectors under any metric to a few coordinates whose Euclidean distances rank neighbours nearly alike.

use lp_core::Dense;
use lp_core::simd::vectorised;

use super::product::multiply;
use crate::store::{self, Builder, Store, ensure};
use crate::vectors::points::{Point, Points};

/// Coordinates are near 1. Holding an outlier's to this keeps their squares within single precision.
const LARGEST: f32 = 1e12;
/// Vectors that are projected together. More reuse the directions better; fewer stay in cache.
const BATCH: usize = 96;

/// A map to Euclidean space of the same dimension. Cosine's vectors get unit length first.
pub struct Standardiser {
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
    pub fn write(&self, point: &Point<'_>, out: &mut [f32]) {
        let (shrink, scale) = (point.shrink(), self.scale);
        vectorised(
            #[inline(always)]
            || {
                let convert = |value: f64, centre: f64| {
                    (((value * shrink - centre) * scale) as f32).clamp(-LARGEST, LARGEST)
                };
                point.vector.write_with(out, &self.centre, convert);
                out.iter_mut()
                    .zip(&self.softness)
                    .for_each(|(value, softness)| *value /= (value.abs() + softness).sqrt());
                out.iter_mut().zip(&self.mean).for_each(|(value, mean)| *value -= mean);
            },
        );
    }

    /// The images of these points.
    pub fn rows(&self, points: &Points<'_>, numbers: &[usize]) -> store::Result<Dense<'static, f32>> {
        let mut rows = Dense::zeros(numbers.len(), points.dimension());
        for (row, &number) in numbers.iter().enumerate() {
            self.write(&points.get(number)?, rows.row_mut(row));
        }
        Ok(rows)
    }
}

pub struct Embedding {
    pub standardiser: Standardiser,
    /// A row for each dimension, and a column for each direction.
    pub directions: Dense<'static, f32>,
}

impl Embedding {
    pub fn open(store: &Store, dimension: usize, width: usize) -> store::Result<Self> {
        let floats = |name: &str| Ok(store.section::<f32>(name)?.all()?.to_vec());
        let standardiser = Standardiser {
            centre: store.section("codes.centre")?.all()?.to_vec(),
            scale: store.record("codes.scale")?,
            softness: floats("codes.softness")?,
            mean: floats("codes.mean")?,
        };
        ensure(standardiser.centre.len() == dimension, "codes")?;
        let directions =
            Dense::new(dimension, width, floats("codes.directions")?).map_err(store::Error::damaged)?;
        Ok(Self { standardiser, directions })
    }

    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) {
        builder.section("codes.centre", &self.standardiser.centre);
        builder.record("codes.scale", &self.standardiser.scale);
        builder.section("codes.softness", &self.standardiser.softness);
        builder.section("codes.mean", &self.standardiser.mean);
        builder.section("codes.directions", self.directions.values());
    }

    /// The number of directions.
    pub fn width(&self) -> usize {
        self.directions.columns()
    }

    /// The coordinates of these points. `inspect` sees each one's image before and after the projection.
    pub fn project(
        &self,
        points: &Points<'_>,
        numbers: &[usize],
        mut inspect: impl FnMut(&[f32], &[f32]),
    ) -> store::Result<Dense<'static, f32>> {
        let (dimension, width) = (points.dimension(), self.width());
        let mut projections = Dense::zeros(numbers.len(), width);
        let mut rows = vec![0.0; numbers.len().min(BATCH) * dimension];
        for (numbers, projections) in
            numbers.chunks(BATCH).zip(projections.values_mut().chunks_mut(BATCH * width))
        {
            let rows = &mut rows[..numbers.len() * dimension];
            for (&number, row) in numbers.iter().zip(rows.chunks_exact_mut(dimension)) {
                self.standardiser.write(&points.get(number)?, row);
            }
            multiply(projections, rows, &self.directions);
            rows.chunks_exact(dimension)
                .zip(projections.chunks_exact(width))
                .for_each(|(row, projection)| inspect(row, projection));
        }
        Ok(projections)
    }
}
