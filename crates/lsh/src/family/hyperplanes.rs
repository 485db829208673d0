//! Random hyperplanes, for the angle between vectors.

use std::f64::consts::PI;

use lp_core::linalg::{View, set_product};
use lp_core::random::stream;
use lp_core::simd::vectorised;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Family, Vector, mix};
use crate::store::{self, Builder, Store, ensure};

/// Windows of the pool that a sparse column can get. More are closer to independent draws; these fit in the
/// first-level cache.
const WINDOWS: usize = 4096;

/// The sign of r·x for a Gaussian r (Charikar 2002). Vectors at an angle of θ radians collide with probability
/// 1 − θ/π.
///
/// ```
/// use lsh::{Family, Hyperplanes};
///
/// let chance = Hyperplanes::Sparse.collision_probability(10_f64.to_radians());
/// assert!((chance - 170.0 / 180.0).abs() < 1e-12);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hyperplanes {
    /// For vectors of this dimension. Every entry of every normal is kept.
    Dense(usize),
    /// For sparse vectors with any columns. A column's entries in all the normals are a window of one pool of
    /// Gaussians, with random signs, so memory does not grow with the dimension.
    Sparse,
}

/// The normals of hyperplanes that were drawn.
#[derive(Clone, Debug, PartialEq)]
pub struct Normals {
    count: usize,
    /// For dense vectors, a row of `count` for each column; otherwise the pool.
    gaussians: Vec<f32>,
    /// For sparse vectors, an odd number for each normal, whose product with a column's hash gives a sign.
    multipliers: Vec<u32>,
}

impl Family for Hyperplanes {
    type Point<'a> = Vector<'a>;
    type Functions = Normals;

    fn collision_probability(&self, angle: f64) -> f64 {
        (1.0 - angle / PI).clamp(0.0, 1.0)
    }

    fn draw(&self, count: usize, seed: u64) -> Normals {
        let mut random = stream(seed, "hyperplanes", 0);
        let (gaussians, multipliers) = self.sizes(count);
        Normals {
            count,
            gaussians: (0..gaussians).map(|_| random.sample(StandardNormal)).collect(),
            multipliers: (0..multipliers).map(|_| random.random::<u32>() | 1).collect(),
        }
    }

    fn hash(normals: &Normals, points: &[Vector<'_>], out: &mut [u32]) {
        let products = bytemuck::cast_slice_mut(out);
        if normals.multipliers.is_empty() {
            normals.project(points, products, |point| {
                let shrink = 1.0 / point.length();
                move |_, value| (value * shrink) as f32
            });
        } else {
            for (&point, products) in points.iter().zip(products.chunks_exact_mut(normals.count)) {
                vectorised!(normals.project_sparse(point, products));
            }
        }
        out.iter_mut().for_each(|hash| *hash = u32::from(f32::from_bits(*hash) > 0.0));
    }
}

impl Hyperplanes {
    /// The numbers of Gaussians and multipliers in so many normals.
    fn sizes(self, count: usize) -> (usize, usize) {
        match self {
            Self::Dense(dimension) => (dimension.saturating_mul(count), 0),
            Self::Sparse => (WINDOWS.saturating_add(count), count),
        }
    }
}

impl Normals {
    /// The `count` normals of this family that were stored.
    pub fn open(store: &Store, family: Hyperplanes, count: usize) -> store::Result<Self> {
        let gaussians = store.section("normals.gaussians")?.all()?.to_vec();
        let multipliers = store.section("normals.multipliers")?.all()?.to_vec();
        ensure(count > 0 && (gaussians.len(), multipliers.len()) == family.sizes(count), "hyperplanes")?;
        Ok(Self { count, gaussians, multipliers })
    }

    /// Adds the normals to a store.
    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) {
        builder.section("normals.gaussians", &self.gaussians);
        builder.section("normals.multipliers", &self.multipliers);
    }

    /// The products of dense normals with points, whose entries pass through `converter(point)` first.
    pub(super) fn project<C: Fn(usize, f64) -> f32>(
        &self,
        points: &[Vector<'_>],
        products: &mut [f32],
        converter: impl Fn(Vector<'_>) -> C,
    ) {
        let dimension = self.gaussians.len() / self.count.max(1);
        let mut rows = vec![0.0; points.len() * dimension];
        for (&point, row) in points.iter().zip(rows.chunks_exact_mut(dimension.max(1))) {
            point.write(row, converter(point));
        }
        let normals = View::from_row_major_slice(&self.gaussians, dimension, self.count);
        set_product(products, View::from_row_major_slice(&rows, points.len(), dimension), normals);
    }

    #[inline(always)]
    fn project_sparse(&self, point: Vector<'_>, products: &mut [f32]) {
        const SIGN: u32 = 1 << 31;
        let shrink = 1.0 / point.length();
        products.fill(0.0);
        point.for_each(
            #[inline(always)]
            |column, value| {
                let hash = mix(column as u64 | u64::from(self.multipliers[0]) << 32);
                let window = &self.gaussians[(hash >> 32) as usize % WINDOWS..];
                let value = (value * shrink) as f32;
                for ((product, gaussian), multiplier) in
                    products.iter_mut().zip(window).zip(&self.multipliers)
                {
                    let sign = multiplier.wrapping_mul(hash as u32) & SIGN;
                    *product += value * f32::from_bits(gaussian.to_bits() ^ sign);
                }
            },
        );
    }
}
