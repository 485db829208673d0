//! Squared distances from points that are rounded to a grid. Integer products are exact, and twice as fast as
//! those of floats with 16 bits, or four times with 8.
//!
//! If two points lie e and f from their grid points, which are s apart, then for any share t their squared
//! distance is at least (1 − t)s² − 2(e² + f²)/t. Data with at most 256 evenly spaced values, such as pixels or
//! counts, has e = 0 on 8 bits. Other data gets 16, and t is about 0.001 whatever its spectrum.

mod products;
mod screen;

use lp_core::Control;
use lp_core::simd::{CacheLine, vectorised};
use rayon::prelude::*;

use super::choice::Extent;
use super::{Kernel, Line, SIDE, Screened, Strip};
use crate::function::Distances;
use crate::function::distances::Points;
use crate::numeric::{greater, sum_pairs};
use products::{Multiplier, Rows};
use screen::Screen;

const BYTE_STEPS: f64 = 255.0;
/// The farthest point from the mean, in steps of the fine grid. Twice this, with rounding, is under √2³¹.
const FINE_RADIUS: f64 = 23_000.0;
/// With more dimensions a squared distance could overflow 32 bits.
const MAX_DIMENSIONS: usize = 33_000;
/// The share t up to which points count as lying on the data's own grid.
const EXACT_SHARE: f64 = 2e-5;
/// Rows that are tried on a grid before all are rounded.
const TRIAL_ROWS: usize = 64;

/// The points `origin` + `step`·(whole numbers).
struct Lattice {
    origin: Vec<f64>,
    step: f64,
}

/// Points on the grid, padded to whole blocks.
struct Rounded {
    /// Those that are not padding.
    count: usize,
    rows: Rows,
    squared_norms: Vec<i32>,
    /// 2e²/t in units.
    margins: Vec<f32>,
}

pub(super) struct Grid {
    arch: pulp::Arch,
    multiplier: Multiplier,
    dimensions: usize,
    /// The candidates, and then the targets if they are other rows.
    sides: Vec<Rounded>,
    panels: Vec<CacheLine>,
    /// (1 − t) squared steps, in units.
    factor: f32,
    screen: Option<Screen>,
}

/// What a grid is made for.
#[derive(Clone, Copy)]
pub(super) struct Spec<'a> {
    pub arch: pulp::Arch,
    pub distances: &'a Distances<'a>,
    pub extent: &'a Extent,
    /// The squared distance that an entry of 1 stands for.
    pub unit: f64,
    /// The size of the entries that matter.
    pub typical: f64,
}

impl Grid {
    /// The kernel on the data's own grid, if it has one with at most 256 values a side.
    pub fn exact(spec: Spec) -> Option<Self> {
        let Extent { low, high, .. } = spec.extent;
        let range = high.iter().zip(low).fold(0.0, |range, (high, low)| greater(high - low, range));
        let gaps = trial_rows(&spec.distances.from)
            .flat_map(|point| point.into_iter().zip(low).map(|(x, low)| x - low));
        // The least gap seen may be several steps; the full 255 are the likeliest then.
        let own_steps = (range / gaps.filter(|&gap| gap > 0.0).fold(range, f64::min)).round().min(BYTE_STEPS);
        [own_steps, BYTE_STEPS].into_iter().find_map(|steps| {
            let step = range / steps;
            let lattice = Lattice { origin: low.iter().map(|low| low + 128.0 * step).collect(), step };
            Self::new(spec, Multiplier::of(spec.arch, true)?, &lattice, EXACT_SHARE)
        })
    }

    /// The kernel on the finest grid that 32-bit sums allow, if typical entries are too low by at most `margin`.
    pub fn fine(spec: Spec, margin: f64) -> Option<Self> {
        let (multiplier, mean) = (Multiplier::of(spec.arch, false)?, &spec.extent.mean);
        let radius =
            spec.distances.sides().flat_map(|side| spec.extent.spreads(side)).fold(0.0, f64::max).sqrt();
        Self::new(
            spec,
            multiplier,
            &Lattice { origin: mean.clone(), step: radius / FINE_RADIUS },
            margin / 2.0,
        )
    }

    fn new(spec: Spec, multiplier: Multiplier, lattice: &Lattice, largest_share: f64) -> Option<Self> {
        let Spec { distances, typical, .. } = spec;
        let (dimensions, squared_step) = (lattice.origin.len(), lattice.step.powi(2) / spec.unit);
        // An origin that is rounded by much of a step could push a coordinate out of its range.
        let is_sound = lattice.origin.iter().all(|origin| origin.abs() < 1e14 * lattice.step)
            && (1e-20..1e20).contains(&squared_step);
        let error = distances.sides().map(|points| lattice.trial_error(points)).fold(0.0, f64::max);
        let share = (2.0 * (error * squared_step / typical).sqrt()).max(1e-6);
        if !is_sound || share > largest_share || dimensions > MAX_DIMENSIONS {
            return None;
        }
        let round =
            |points| Rounded::new(points, lattice, multiplier, 2.0 * squared_step / share * (1.0 + 1e-6));
        let sides: Vec<Rounded> = distances.sides().map(round).collect();
        // The trial may have missed rows that are off the grid.
        if sides
            .iter()
            .flat_map(|side| &side.margins)
            .any(|&margin| f64::from(margin) > 4.0 * largest_share * typical)
        {
            return None;
        }
        Some(Self {
            arch: spec.arch,
            multiplier,
            dimensions,
            panels: multiplier.pack_targets(&sides.last()?.rows),
            sides,
            factor: (squared_step * (1.0 - share - 4.0 * f64::from(f32::EPSILON))) as f32,
            screen: None,
        })
    }

    fn targets(&self) -> &Rounded {
        &self.sides[self.sides.len() - 1]
    }

    /// For each candidate, its squared norm with twice its products' excess, and its margin.
    fn own_terms(&self, candidates: &[usize]) -> Vec<(i32, f32)> {
        let Rounded { rows, squared_norms, margins, .. } = &self.sides[0];
        let excess = |row| self.multiplier.excess(rows.words(row)).wrapping_mul(2);
        candidates.iter().map(|&row| (squared_norms[row].wrapping_add(excess(row)), margins[row])).collect()
    }

    /// The squared norms and the margins of a block of targets.
    fn target_terms(&self, block: usize) -> (&[i32; SIDE], &Line) {
        (&self.targets().squared_norms.as_chunks().0[block], &self.targets().margins.as_chunks().0[block])
    }
}

/// Turns a product into a distance. Sums may wrap on the way; the squared distance itself fits.
#[inline(always)]
fn entry(product: i32, ours: (i32, f32), theirs: (i32, f32), factor: f32) -> f32 {
    let squared = ours.0.wrapping_add(theirs.0).wrapping_sub(product.wrapping_mul(2));
    greater(squared as f32 * factor - (ours.1 + theirs.1), 0.0)
}

impl Kernel for Grid {
    fn strip<'s>(&'s self, candidates: &'s [usize]) -> Strip<'s> {
        let packed = self.multiplier.pack_candidates(&self.sides[0].rows, candidates);
        let own_terms = self.own_terms(candidates);
        Box::new(move |block, lines| {
            self.multiplier.multiply(&packed, &self.panels, block, bytemuck::cast_slice_mut(lines));
            let ((&norms, &margins), factor) = (self.target_terms(block), self.factor);
            vectorised!({
                for (line, &ours) in lines.iter_mut().zip(&own_terms) {
                    for (place, out) in line.iter_mut().enumerate() {
                        *out = entry(out.to_bits() as i32, ours, (norms[place], margins[place]), factor);
                    }
                }
            });
        })
    }

    fn footprint(&self) -> usize {
        let rows: usize = self.sides.iter().map(|side| side.rows.footprint()).sum();
        rows + size_of_val(&self.panels[..]) + self.screen.as_ref().map_or(0, Screen::footprint)
    }

    fn add_screen(&mut self, pairs: f64, room: usize, control: &Control) {
        self.screen = Screen::new(self, self.arch, pairs, room, control);
    }

    fn screened<'s>(&'s self, candidates: &'s [usize]) -> Option<Screened<'s>> {
        let (screen, own_terms) = (self.screen.as_ref()?, self.own_terms(candidates));
        let refine = move |block, places: &[[u8; 2]], lines: &mut [Line]| {
            let (ours, theirs) = ((&self.sides[0].rows, candidates), (&self.targets().rows, block));
            let (norms, margins) = self.target_terms(block);
            for (place, product) in places.iter().zip(self.multiplier.multiply_some(ours, theirs, places)) {
                let [line, column] = place.map(usize::from);
                lines[line][column] =
                    entry(product, own_terms[line], (norms[column], margins[column]), self.factor);
            }
        };
        Some(Screened {
            bounds: screen.strip(candidates),
            refine: Box::new(refine),
            break_even: screen.break_even,
        })
    }
}

fn trial_rows(points: &Points) -> impl Iterator<Item = Vec<f64>> {
    (0..points.count()).step_by(points.count().div_ceil(TRIAL_ROWS)).map(|row| {
        let mut point = vec![0.0; points.dimensions()];
        points.point(row, &mut point);
        point
    })
}

impl Lattice {
    /// Rounds a point, and returns the square of how many steps it moved. `point` is used up.
    #[inline(always)]
    fn round(&self, point: &mut [f64], out: &mut [i16]) -> f64 {
        /// Adding this leaves a small whole number in the last bits of the sum.
        const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
        let per_step = self.step.recip();
        for ((x, origin), out) in point.iter_mut().zip(&self.origin).zip(out) {
            let steps = (*x - origin) * per_step;
            let shifted = steps + ROUNDER;
            (*out, *x) = (shifted.to_bits() as i16, steps - (shifted - ROUNDER));
        }
        // The errors themselves are found to within 1e-15 of the point's distance from the origin.
        (sum_pairs(point, point, |error, _| error * error).sqrt() + 1e-10).powi(2)
    }

    fn trial_error(&self, points: &Points) -> f64 {
        let mut out = vec![0; points.dimensions()];
        let errors: Vec<f64> = trial_rows(points).map(|mut point| self.round(&mut point, &mut out)).collect();
        errors.iter().sum::<f64>() / errors.len() as f64
    }
}

impl Rounded {
    fn new(points: &Points, lattice: &Lattice, multiplier: Multiplier, per_error: f64) -> Self {
        let (rows, dimensions) = (points.count().next_multiple_of(SIDE), points.dimensions());
        let mut rounded = Self {
            count: points.count(),
            rows: Rows::zeros(rows, multiplier.depth(dimensions)),
            squared_norms: vec![0; rows],
            margins: vec![0.0; rows],
        };
        let outputs = (rounded.rows.par_words_mut(), &mut rounded.squared_norms, &mut rounded.margins);
        outputs.into_par_iter().take(points.count()).enumerate().for_each_init(
            || (vec![0.0; dimensions], vec![0; dimensions]),
            |(point, whole), (row, (words, norm, margin))| {
                vectorised!({
                    points.point(row, point);
                    *margin = (lattice.round(point, whole) * per_error) as f32;
                    *norm = whole
                        .iter()
                        .map(|&coordinate| i32::from(coordinate).pow(2))
                        .fold(0, i32::wrapping_add);
                    multiplier.pack(whole, words);
                });
            },
        );
        rounded
    }
}
