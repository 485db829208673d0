//! The randomly shifted grid, for ℓ1 distance.

use lp_core::random::stream;
use lp_core::simd::vectorised;
use rand::RngExt;

use super::{Family, Vector, mix};
use crate::store::{self, Builder, Store, ensure};

/// The cell ⌊(xᵢ − sᵢ)/width⌋ in every dimension i, with each sᵢ uniform in [0, width) (Andoni and Indyk 2006).
///
/// Points p and q collide with probability Π max(0, 1 − |pᵢ − qᵢ|/width). At ℓ1 distance d that is at least
/// 1 − d/width and at most exp(−d/width).
#[derive(Clone, Debug, PartialEq)]
pub struct ShiftedGrid {
    /// The side of a cell.
    pub width: f64,
    /// The least and greatest value in each dimension. Only dimensions with a cut between the two are kept,
    /// so points outside collide more often than stated, and never less.
    pub ranges: Vec<(f64, f64)>,
}

/// Grids that were drawn.
#[derive(Clone, Debug, PartialEq)]
pub struct Cuts {
    dimension: usize,
    width: f64,
    /// Where each grid ends in `columns` and `shifts`.
    ends: Vec<u64>,
    columns: Vec<u32>,
    shifts: Vec<f64>,
}

impl Family for ShiftedGrid {
    type Point<'a> = Vector<'a>;
    type Functions = Cuts;

    fn collision_probability(&self, distance: f64) -> f64 {
        (1.0 - distance / self.width).clamp(0.0, 1.0)
    }

    fn collision_probability_at_most(&self, distance: f64) -> f64 {
        (-distance / self.width).exp()
    }

    fn draw(&self, count: usize, seed: u64) -> Cuts {
        let (mut random, width) = (stream(seed, "grid", 0), self.width);
        let (mut ends, mut columns, mut shifts) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..count {
            for (column, &(least, greatest)) in self.ranges.iter().enumerate() {
                let shift = width * random.random::<f64>();
                if !(greatest - least < width && cell(least, shift, width) == cell(greatest, shift, width)) {
                    columns.push(column as u32);
                    shifts.push(shift);
                }
            }
            ends.push(columns.len() as u64);
        }
        Cuts { dimension: self.ranges.len(), width, ends, columns, shifts }
    }

    fn hash(cuts: &Cuts, points: &[Vector<'_>], out: &mut [u32]) {
        let (mut values, mut terms) = (vec![0.0; cuts.dimension], vec![0; cuts.columns.len()]);
        for (point, hashes) in points.iter().zip(out.chunks_exact_mut(cuts.ends.len().max(1))) {
            point.write(&mut values, |_, value| value);
            vectorised!(cuts.hash_cells(&values, &mut terms));
            let mut start = 0;
            for (hash, &end) in hashes.iter_mut().zip(&cuts.ends) {
                *hash = terms[start..end as usize].iter().fold(0, |sum: u32, &term| sum.wrapping_add(term));
                start = end as usize;
            }
        }
    }
}

/// Adding zero turns −0 into 0, so that equal cells have equal bits.
#[inline(always)]
fn cell(value: f64, shift: f64, width: f64) -> f64 {
    ((value - shift) * (1.0 / width)).floor() + 0.0
}

impl Cuts {
    /// The `count` grids in this dimension that were stored.
    pub fn open(store: &Store, dimension: usize, count: usize) -> store::Result<Self> {
        let ends: Vec<u64> = store.section("grid.ends")?.all()?.to_vec();
        let columns: Vec<u32> = store.section("grid.columns")?.all()?.to_vec();
        let shifts = store.section("grid.shifts")?.all()?.to_vec();
        let spans_all =
            ends.len() == count && ends.is_sorted() && ends.last() == Some(&(columns.len() as u64));
        let fits =
            columns.len() == shifts.len() && columns.iter().all(|&column| (column as usize) < dimension);
        ensure(spans_all && fits, "grids")?;
        Ok(Self { dimension, width: store.record("grid.width")?, ends, columns, shifts })
    }

    /// Adds the grids to a store.
    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) {
        builder.record("grid.width", &self.width);
        builder.section("grid.ends", &self.ends);
        builder.section("grid.columns", &self.columns);
        builder.section("grid.shifts", &self.shifts);
    }

    /// A hash of the point's cell along each kept dimension of each grid.
    #[inline(always)]
    fn hash_cells(&self, values: &[f64], terms: &mut [u32]) {
        let last = values.len().saturating_sub(1);
        for ((term, &column), &shift) in terms.iter_mut().zip(&self.columns).zip(&self.shifts) {
            let cell = cell(values[last.min(column as usize)], shift, self.width);
            *term = mix(cell.to_bits().rotate_left(32) ^ shift.to_bits()) as u32;
        }
    }
}
