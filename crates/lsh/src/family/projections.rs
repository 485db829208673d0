//! Random lines cut into segments, for Euclidean distance.

use std::f64::consts::TAU;

use lp_core::random::stream;
use lp_core::simd::vectorised;
use rand::RngExt;

use super::{Family, Hyperplanes, Normals, Vector};
use crate::store::{self, Builder, Store, ensure};

/// The normal density is under 10⁻¹⁷ beyond this many deviations.
const FARTHEST: f64 = 9.0;
/// Pieces of Simpson's rule. These give ten digits.
const PIECES: usize = 512;

/// ⌊r·(x − origin)/width + s⌋ for a Gaussian r and a uniform s (Datar, Immorlica, Indyk and Mirrokni 2004).
/// Points at Euclidean distance d collide with probability E max(0, 1 − |z|·d/width) for a standard normal z.
#[derive(Clone, Debug, PartialEq)]
pub struct Projections {
    /// The length of a segment.
    pub width: f64,
    /// Any point near the data. Measuring from it keeps the products accurate in single precision.
    pub origin: Vec<f64>,
}

/// Lines that were drawn.
#[derive(Clone, Debug, PartialEq)]
pub struct Lines {
    family: Projections,
    directions: Normals,
    shifts: Vec<f32>,
}

impl Family for Projections {
    type Point<'a> = Vector<'a>;
    type Functions = Lines;

    fn collision_probability(&self, distance: f64) -> f64 {
        let slope = distance / self.width;
        let step = FARTHEST.min(1.0 / slope) / PIECES as f64;
        let density = |z: f64| 2.0 * (-z * z / 2.0).exp() / TAU.sqrt() * (1.0 - z * slope);
        let piece = |start: f64| density(start) + 4.0 * density(start + step / 2.0) + density(start + step);
        ((0..PIECES).map(|number| piece(number as f64 * step)).sum::<f64>() * step / 6.0).clamp(0.0, 1.0)
    }

    fn draw(&self, count: usize, seed: u64) -> Lines {
        Lines {
            family: self.clone(),
            directions: Hyperplanes::Dense(self.origin.len()).draw(count, seed),
            shifts: stream(seed, "segments", 0).random_iter().take(count).collect(),
        }
    }

    fn hash(lines: &Lines, points: &[Vector<'_>], out: &mut [u32]) {
        let (origin, shrink) = (&lines.family.origin, 1.0 / lines.family.width);
        let convert = |column: usize, value: f64| ((value - origin[column]) * shrink) as f32;
        lines.directions.project(points, bytemuck::cast_slice_mut(out), |_| convert);
        for hashes in out.chunks_exact_mut(lines.shifts.len().max(1)) {
            vectorised!({
                for (hash, shift) in hashes.iter_mut().zip(&lines.shifts) {
                    *hash = (f32::from_bits(*hash) + shift).floor().to_bits();
                }
            });
        }
    }
}

impl Lines {
    /// The `count` lines in this dimension that were stored.
    pub fn open(store: &Store, dimension: usize, count: usize) -> store::Result<Self> {
        let origin = store.section("lines.origin")?.all()?.to_vec();
        let shifts = store.section("lines.shifts")?.all()?.to_vec();
        ensure(origin.len() == dimension && shifts.len() == count, "lines")?;
        let directions = Normals::open(store, Hyperplanes::Dense(dimension), count)?;
        Ok(Self { family: Projections { width: store.record("lines.width")?, origin }, directions, shifts })
    }

    /// Adds the lines to a store.
    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) {
        builder.record("lines.width", &self.family.width);
        builder.section("lines.origin", &self.family.origin);
        builder.section("lines.shifts", &self.shifts);
        self.directions.store(builder);
    }
}
