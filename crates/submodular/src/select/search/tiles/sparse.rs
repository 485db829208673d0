//! Squared distances between sparse points, from products over the axes that they share. The margin is that of
//! [`floats`](super::floats), for as many terms as the fullest row has.

use lp_core::simd::vectorised;
use rayon::prelude::*;

use super::floats::{finish, lowered, margin};
use super::{Kernel, Line, SIDE, Strip};
use crate::function::Distances;
use crate::function::distances::Points;

/// An axis that more of a block's points have than this is added as a whole line, with vector instructions.
const MAX_SCATTERED: usize = 16;

/// At most [`SIDE`] points, axis by axis.
struct Inverted {
    /// `(axis, place, coordinate)` in increasing order.
    entries: Vec<(u32, u32, f32)>,
    norms: Line,
}

pub(super) struct SparseProducts<'d> {
    candidates: &'d Points<'d>,
    blocks: Vec<Inverted>,
    scale: f64,
    terms: usize,
    margin: f64,
}

impl<'d> SparseProducts<'d> {
    pub fn new(distances: &'d Distances, unit: f64) -> Self {
        let scale = unit.sqrt().recip();
        let survey = |points: &Points| -> (Vec<f32>, Vec<usize>) {
            let measure = |row| {
                let (mut norm, mut terms) = (0.0, 0);
                points
                    .for_each_coordinate(row, |_, x| (norm, terms) = (norm + (x * scale).powi(2), terms + 1));
                (norm as f32, terms)
            };
            (0..points.count()).map(measure).unzip()
        };
        let (from, to) = (survey(&distances.from), survey(&distances.to));
        let terms = from.1.into_iter().chain(to.1).max().unwrap_or(0);
        let rows: Vec<usize> = (0..distances.targets()).collect();
        let blocks =
            rows.par_chunks(SIDE).map(|rows| Inverted::new(&distances.to, rows, scale, terms)).collect();
        Self { candidates: &distances.from, blocks, scale, terms, margin: margin([&from.0, &to.0], terms) }
    }

    pub fn margin(&self) -> f64 {
        self.margin
    }
}

impl Kernel for SparseProducts<'_> {
    fn strip<'s>(&'s self, candidates: &'s [usize]) -> Strip<'s> {
        let ours = Inverted::new(self.candidates, candidates, self.scale, self.terms);
        Box::new(move |block, lines| vectorised!(ours.distances_to(&self.blocks[block], lines)))
    }

    fn footprint(&self) -> usize {
        self.blocks.iter().map(|block| size_of_val(&block.entries[..])).sum()
    }
}

impl Inverted {
    fn new(points: &Points, rows: &[usize], scale: f64, terms: usize) -> Self {
        let (mut entries, mut norms) = (Vec::new(), [0.0; SIDE]);
        for (place, &row) in rows.iter().enumerate() {
            let mut norm = 0.0;
            points.for_each_coordinate(row, |axis, coordinate| {
                let scaled = (coordinate * scale) as f32;
                norm += f64::from(scaled).powi(2);
                entries.push((axis as u32, place as u32, scaled));
            });
            norms[place] = lowered(norm, terms);
        }
        entries.sort_unstable_by_key(|&(axis, place, _)| (axis, place));
        entries.shrink_to_fit();
        Self { entries, norms }
    }

    #[inline(always)]
    fn distances_to(&self, targets: &Self, lines: &mut [Line]) {
        lines.as_flattened_mut().fill(0.0);
        let mut rest = &targets.entries[..];
        for ours in self.entries.chunk_by(|a, b| a.0 == b.0) {
            let axis = ours[0].0;
            rest = &rest[rest.iter().take_while(|entry| entry.0 < axis).count()..];
            let theirs = &rest[..rest.iter().take_while(|entry| entry.0 == axis).count()];
            if theirs.len() > MAX_SCATTERED {
                let mut whole = [0.0; SIDE];
                theirs.iter().for_each(|&(_, place, y)| whole[place as usize] = y);
                for &(_, row, x) in ours {
                    lines[row as usize].iter_mut().zip(&whole).for_each(|(entry, y)| *entry += x * y);
                }
            } else {
                for &(_, place, y) in theirs {
                    ours.iter().for_each(|&(_, row, x)| lines[row as usize][place as usize] += x * y);
                }
            }
        }
        for (line, &norm) in lines.iter_mut().zip(&self.norms) {
            finish(line, norm, &targets.norms);
        }
    }
}
