//! A cheap lower bound on the grid's entries, which rules out most pairs that are over their limits.
//!
//! A centred point x is split into its projection z on the leading principal directions, and a rest of length r.
//! With a flat spectrum z is all of x. Then z is rounded to 8 bits at a scale of its own, which moves it by e to ẑ.
//! For two points, with L = ‖x‖ + e and any ρ > 0,
//!
//! 2x·x′ ≤ 2ẑ·ẑ′ + 2rr′ + 2(eL′ + Le′) ≤ 2ẑ·ẑ′ + 2rr′ + (e²/ρ + ρL²) + (e′²/ρ + ρL′²).
//!
//! The pairs that pass get the grid's own entries, so a screen changes no result.

use lp_core::linalg::subspace::{leading_directions, random_rotation};
use lp_core::linalg::{View, product, set_product};
use lp_core::random::stream;
use lp_core::simd::{CacheLine, vectorised};
use lp_core::{Control, Dense};
use rayon::prelude::*;

use super::products::{Multiplier, Rows};
use super::{Grid, Rounded};
use crate::numeric::{greater, sum_pairs};
use crate::select::search::tiles::floats::rounding_share;
use crate::select::search::tiles::{Line, SIDE, Strip};

const MAX_BYTE: f32 = 127.0;
/// ρ. The bound is tightest for points that rounding moves by this share of their length.
const TYPICAL_ERROR: f64 = 1.0 / 128.0;
/// The share of a squared norm that covers rounding in `f32`, here and in the grid's entries.
const ROUNDING: f64 = 1e-5;
/// A projection keeps a quarter of the dimensions, up to this many. More rule out more pairs, and cost more.
const MAX_DIRECTIONS: usize = 128;
/// It is used if it keeps this share of the variance.
const MIN_VARIANCE: f64 = 0.8;
/// With fewer dimensions than this, or fewer multiplications in all, a screen saves less than it costs. The second
/// figure is for one with a projection.
const MIN_DIMENSIONS: usize = 96;
const MIN_WORK: (f64, f64) = (1e10, 2e11);
/// Rows that the centre and the directions are found on.
const SAMPLE: usize = 1024;
/// The cost of one product outside a tile, in words of a tile's product: so many for each word, plus so many.
const SINGLE_COST: (f64, f64) = (4.0, 300.0);
/// The cost for each pair of finding those that pass, in the same unit.
const SCREENING_COST: f64 = 12.0;

pub(super) struct Screen {
    multiplier: Multiplier,
    /// The candidates, and then the targets if they are other rows.
    sides: Vec<Coarse>,
    panels: Vec<CacheLine>,
    /// The share of all pairs that may pass before whole tiles of the grid are faster.
    pub break_even: f64,
}

/// Points in 8 bits, padded to whole blocks. A bound is the sum of two norms, less the product of two scales and
/// their rows, less that of two rests.
struct Coarse {
    rows: Rows,
    norms: Vec<f32>,
    scales: Vec<f32>,
    rests: Vec<f32>,
}

/// Maps a point of the grid to z.
struct Projection {
    /// Whole numbers, so that centring is exact.
    centre: Vec<f32>,
    directions: Option<Dense<'static, f32>>,
    /// A computed z is within this share of ‖x‖ from a true orthogonal projection.
    error: f64,
}

impl Screen {
    /// A screen that could pay for itself over `pairs`, and takes at most `room` bytes.
    pub fn new(grid: &Grid, arch: pulp::Arch, pairs: f64, room: usize, control: &Control) -> Option<Self> {
        let (multiplier, work) = (Multiplier::of(arch, true)?, pairs * grid.dimensions as f64);
        if grid.dimensions < MIN_DIMENSIONS || work < MIN_WORK.0 || control.should_stop() {
            return None;
        }
        let projection = Projection::new(grid, work >= MIN_WORK.1);
        let (coarse, fine) = (multiplier.depth(projection.width()), grid.sides[0].rows.depth() as f64);
        let break_even = (fine - coarse as f64 - SCREENING_COST) / (SINGLE_COST.0 * fine + SINGLE_COST.1);
        let rows: usize = grid.sides.iter().chain([grid.targets()]).map(|side| side.margins.len()).sum();
        if break_even <= 0.0 || rows * (size_of::<u32>() * coarse + size_of::<CacheLine>()) > room {
            return None;
        }
        let round = |side| Coarse::new(grid, side, &projection, multiplier, control);
        let sides: Vec<Coarse> = grid.sides.iter().map(round).collect::<Option<_>>()?;
        Some(Self { multiplier, panels: multiplier.pack_targets(&sides.last()?.rows), sides, break_even })
    }

    /// Computes tiles of bounds, none of which exceeds the grid's entry.
    pub fn strip<'s>(&'s self, candidates: &'s [usize]) -> Strip<'s> {
        let (ours, theirs) = (&self.sides[0], &self.sides[self.sides.len() - 1]);
        let strip = self.multiplier.pack_candidates(&ours.rows, candidates);
        Box::new(move |block, lines: &mut [Line]| {
            self.multiplier.multiply(&strip, &self.panels, block, bytemuck::cast_slice_mut(lines));
            let [norms, scales, rests] =
                [&theirs.norms, &theirs.scales, &theirs.rests].map(|all| all.as_chunks::<SIDE>().0[block]);
            vectorised!({
                for ((line, &row), &excess) in lines.iter_mut().zip(candidates).zip(&strip.excesses) {
                    let (norm, scale, rest) = (ours.norms[row], ours.scales[row], ours.rests[row]);
                    for place in 0..SIDE {
                        let product = (line[place].to_bits() as i32 - excess) as f32 * scale * scales[place];
                        line[place] = greater(norm + norms[place] - product - rest * rests[place], 0.0);
                    }
                }
            });
        })
    }

    pub fn footprint(&self) -> usize {
        self.sides.iter().map(|side| side.rows.footprint()).sum::<usize>() + size_of_val(&self.panels[..])
    }
}

impl Projection {
    fn new(grid: &Grid, may_project: bool) -> Self {
        let (side, dimensions) = (&grid.sides[0], grid.dimensions);
        let mut sample = Dense::zeros(SAMPLE.min(side.count), dimensions);
        let (rows, mut centre) = (sample.rows(), vec![0.0_f32; dimensions]);
        for place in 0..rows {
            grid.multiplier.unpack(side.rows.words(place * side.count / rows), sample.row_mut(place));
            centre.iter_mut().zip(sample.row(place)).for_each(|(sum, coordinate)| *sum += coordinate);
        }
        centre.iter_mut().for_each(|sum| *sum = (*sum / rows as f32).round());
        let (directions, error) = may_project.then(|| flat_basis(&sample)).flatten().unzip();
        Self { centre, directions, error: error.unwrap_or(0.0) }
    }

    fn width(&self) -> usize {
        self.directions.as_ref().map_or(self.centre.len(), Dense::rows)
    }
}

/// A basis of the leading subspace in which all coordinates vary alike, as one scale for all needs, and the error
/// of a projection on it. `None` if the subspace leaves out too much.
fn flat_basis(sample: &Dense<f32>) -> Option<(Dense<'static, f32>, f64)> {
    let count = MAX_DIRECTIONS.min(sample.columns() / 4);
    let subspace = leading_directions(sample, count, 0);
    if subspace.variances.iter().sum::<f64>() <= MIN_VARIANCE * subspace.total_variance {
        return None;
    }
    let rotation = random_rotation(count, &mut stream(0, "screen", 0));
    let basis = product(rotation.factor(), subspace.directions.factor());
    // The nearest orthonormal basis is no farther from this one than its Gram matrix is from the identity.
    let wide = basis.map(f64::from);
    let identity = Dense::from_fn(count, count, |row, column| f64::from(row == column));
    let gram = product(wide.factor(), wide.factor().transpose());
    let skew = sum_pairs(gram.values(), identity.values(), |a, b| (a - b).powi(2)).sqrt() + 1e-9;
    let rounding = rounding_share(sample.columns()) * (count as f64).sqrt();
    (skew < 1e-3).then_some((basis, skew + rounding * (1.0 + skew)))
}

impl Coarse {
    fn new(
        grid: &Grid,
        fine: &Rounded,
        projection: &Projection,
        multiplier: Multiplier,
        control: &Control,
    ) -> Option<Self> {
        let (count, dimensions, width) = (fine.margins.len(), grid.dimensions, projection.width());
        let mut rows = Rows::zeros(count, multiplier.depth(width));
        let mut terms = vec![[0.0; 3]; count];
        let blocks = rows.par_words_mut().chunks(SIDE).zip(terms.par_chunks_mut(SIDE));
        blocks.enumerate().try_for_each(|(block, (rows, terms))| {
            let mut points = vec![0.0; SIDE * dimensions];
            for (point, row) in points.chunks_exact_mut(dimensions).zip(block * SIDE..) {
                grid.multiplier.unpack(fine.rows.words(row), point);
                point
                    .iter_mut()
                    .zip(&projection.centre)
                    .for_each(|(coordinate, centre)| *coordinate -= centre);
            }
            let projected = projection.directions.as_ref().map(|directions| {
                let (mut out, points) =
                    (vec![0.0; SIDE * width], View::from_row_major_slice(&points, SIDE, dimensions));
                set_product(&mut out, points, directions.factor().transpose());
                out
            });
            let images = projected.as_ref().unwrap_or(&points).chunks_exact(width);
            let mut whole = vec![0; width];
            for (place, (image, words)) in images.zip(rows).enumerate() {
                let point = &points[place * dimensions..][..dimensions];
                let [norm, scale, rest] = round(point, image, projection.error, &mut whole);
                multiplier.pack(&whole, words);
                let (factor, margin) =
                    (f64::from(grid.factor), f64::from(fine.margins[block * SIDE + place]));
                let root = (2.0 * factor).sqrt();
                terms[place] =
                    [norm * factor - margin * (1.0 + ROUNDING), scale * root, rest * root].map(|x| x as f32);
            }
            (!control.should_stop()).then_some(())
        })?;
        let [norms, scales, rests] = [0, 1, 2].map(|term| terms.iter().map(|terms| terms[term]).collect());
        Some(Self { rows, norms, scales, rests })
    }
}

/// Rounds the `image` of `point` to `whole`. Returns ‖x‖² − e²/ρ − ρL², the scale, and at least r.
fn round(point: &[f32], image: &[f32], error: f64, whole: &mut [i16]) -> [f64; 3] {
    /// Adding this leaves a small whole number in the last bits of the sum.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let scale = vectorised!({
        // The bits of a float's size order as the size does, and their maximum vectorises.
        let largest = f32::from_bits(image.iter().fold(0, |most, z| z.abs().to_bits().max(most)));
        let per_step = MAX_BYTE / largest.max(1.0);
        whole.iter_mut().zip(image).for_each(|(out, z)| *out = (z * per_step + ROUNDER).to_bits() as i16);
        f64::from(per_step).recip()
    });
    let [length, image_length] = [point, image].map(|x| sum_pairs(x, x, |x, _| f64::from(x).powi(2)).sqrt());
    let moved = sum_pairs(image, whole, |z, whole| (f64::from(z) - scale * f64::from(whole)).powi(2)).sqrt();
    let (moved, kept) = (moved + error * length, (image_length - error * length).max(0.0));
    let margin = moved.powi(2) / TYPICAL_ERROR + (TYPICAL_ERROR + ROUNDING) * (length + moved).powi(2);
    [length.powi(2) - margin, scale, (length.powi(2) - kept.powi(2)).max(0.0).sqrt()]
}
