//! The covariance of dense records as an operator in single precision, straight from the caller's numbers.
//!
//! A product waits for memory, so it reads each record once: a few are multiplied by the panel, and are then added to
//! the result, weighed by those scores, while they are still in the cache.

use std::array::from_fn;
use std::ops::RangeInclusive;

use lp_core::Matrix;
use lp_core::linalg::spectral::{LANES, Operator, PanelRow};
use lp_core::simd::{Simd, WithSimd, arch, prefetch};
use rayon::prelude::*;

use crate::{Moments, Standardisation};

/// Columns that are taken together: a cache line.
const LINE: usize = 16;
/// Records whose scores are summed side by side. With the panel they fill sixteen registers.
const GROUP: usize = 3;
/// Records that are added to the result together.
const BAND: usize = 2 * GROUP;
/// Records that one thread takes, and sums in single precision.
const PART: usize = 64 * BAND;
/// The lines by which the reading of a record runs ahead.
const AHEAD: usize = 16;
/// Standard deviations with which no product leaves the range of single precision.
const SAFE_DEVIATIONS: RangeInclusive<f64> = 1e-10..=1e10;

type Line = [f32; LINE];

/// A line of each vector of a panel.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Lines([Line; LANES]);

pub(super) struct Streamed<'a> {
    records: &'a Matrix<'a>,
    /// The means in single precision. They are subtracted first, so that a large common part cancels exactly.
    centres: Vec<f32>,
    /// What rounding took from each mean.
    residues: Vec<f64>,
    scales: &'a [f64],
}

impl<'a> Streamed<'a> {
    /// For records of bytes or `f32`, unless they are too large or too small.
    pub fn new(records: &'a Matrix<'a>, moments: &'a Moments) -> Option<Self> {
        let Standardisation { means, scales } = moments.standardisation();
        let largest = moments.variances().iter().copied().fold(0.0, f64::max).sqrt();
        let centres = Vec::from_iter(means.iter().map(|&mean| mean as f32));
        let residues = means.iter().zip(&centres).map(|(mean, &centre)| mean - f64::from(centre)).collect();
        let is_safe = scales.iter().chain([&largest]).all(|deviation| SAFE_DEVIATIONS.contains(deviation));
        is_safe.then_some(Self { records, centres, residues, scales })
    }
}

impl Operator for Streamed<'_> {
    fn size(&self) -> usize {
        self.centres.len()
    }

    fn apply(&self, panel: &[PanelRow]) -> Vec<PanelRow> {
        let count = self.records.rows();
        let (mut vectors, mut shares) = (vec![Lines::default(); self.size() / LINE + 1], [0.0; LANES]);
        for (column, (entries, scale)) in panel.iter().zip(self.scales).enumerate() {
            for (lane, entry) in entries.map(|entry| entry / scale).into_iter().enumerate() {
                vectors[column / LINE].0[lane][column % LINE] = entry as f32;
                shares[lane] += count as f64 * self.residues[column] * entry;
            }
        }
        let of_part = |part: usize| {
            let rows = part * PART..count.min((part + 1) * PART);
            arch().dispatch(Part { streamed: self, rows, vectors: &vectors })
        };
        let parts: Vec<Vec<Lines>> = (0..count.div_ceil(PART)).into_par_iter().map(of_part).collect();
        let mut image =
            Vec::from_iter(self.residues.iter().map(|residue| shares.map(|share| -residue * share)));
        for (line, (rows, scales)) in image.chunks_mut(LINE).zip(self.scales.chunks(LINE)).enumerate() {
            let mut sums = [[0.0; LINE]; LANES];
            for part in &parts {
                let terms = part[line].0.as_flattened();
                sums.as_flattened_mut()
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(sum, &term)| *sum += f64::from(term));
            }
            for (place, (row, scale)) in rows.iter_mut().zip(scales).enumerate() {
                let factor = 1.0 / (scale * (count - 1) as f64);
                *row = from_fn(|lane| (row[lane] + sums[lane][place]) * factor);
            }
        }
        image
    }
}

/// XᵀX times the vectors, for some rows X less their centres.
struct Part<'a> {
    streamed: &'a Streamed<'a>,
    rows: std::ops::Range<usize>,
    vectors: &'a [Lines],
}

impl WithSimd for Part<'_> {
    type Output = Vec<Lines>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Lines> {
        let Self { streamed: Streamed { records, centres, .. }, rows, vectors } = self;
        let (width, whole) = (centres.len(), centres.len() / LINE);
        let (mut sums, mut widened) = (vec![Lines::default(); whole + 1], Vec::new());
        let last_centres = [last_line(centres)];
        for first in rows.clone().step_by(BAND) {
            let entries = first * width..rows.end.min(first + BAND) * width;
            let entries = match records {
                Matrix::F32(records) => &records.values()[entries],
                Matrix::U8(records) => {
                    widened.resize(entries.len(), 0.0);
                    for (wide, &byte) in widened.iter_mut().zip(&records.values()[entries]) {
                        *wide = byte.into();
                    }
                    &widened[..]
                }
                _ => unreachable!("only bytes and single precision are streamed"),
            };
            // A record at the centre adds nothing, and so fills the last band.
            let band: [&[f32]; BAND] = from_fn(|row| entries.chunks(width).nth(row).unwrap_or(centres));
            let lasts = band.map(|record| [last_line(record)]);
            let pieces = [
                (band.map(|record| record.as_chunks().0), centres.as_chunks().0, 0),
                (lasts.each_ref().map(|last| &last[..]), &last_centres[..], whole),
            ];
            let mut scores = [[0.0; LANES]; BAND];
            for (band, centres, start) in pieces {
                for (&group, scores) in band.as_chunks().0.iter().zip(scores.as_chunks_mut().0) {
                    add_scores(simd, group, centres, &vectors[start..], scores);
                }
            }
            for (band, centres, start) in pieces {
                add_records(simd, band, centres, &scores, &mut sums[start..]);
            }
        }
        sums
    }
}

/// What follows the whole lines, padded with zeros.
fn last_line(entries: &[f32]) -> Line {
    let rest = entries.as_chunks::<LINE>().1;
    from_fn(|place| rest.get(place).copied().unwrap_or(0.0))
}

/// The first `count` vectors of the lines.
#[inline(always)]
fn vectors_of<S: Simd>(lines: &[Line], count: usize) -> &[S::f32s] {
    &S::as_simd_f32s(lines.as_flattened()).0[..count]
}

/// The loops here and below take one vector at a time. With more, the sums would not stay in registers.
#[inline(always)]
fn add_scores<S: Simd>(
    simd: S,
    group: [&[Line]; GROUP],
    centres: &[Line],
    panel: &[Lines],
    scores: &mut [[f32; LANES]; GROUP],
) {
    let (parts, mut sums) = (LINE / S::F32_LANES, [[simd.splat_f32s(0.0); LANES]; GROUP]);
    let count = centres.len() * parts;
    let (group, centres) =
        (group.map(|record| vectors_of::<S>(record, count)), vectors_of::<S>(centres, count));
    for (place, &centre) in centres.iter().enumerate() {
        let mut entries = [centre; GROUP];
        for (entry, record) in entries.iter_mut().zip(group) {
            prefetch(record, place + AHEAD * parts);
            *entry = simd.sub_f32s(record[place], centre);
        }
        for (lane, line) in panel[place / parts].0.iter().enumerate() {
            let vector = S::as_simd_f32s(line).0[place % parts];
            for (sums, entry) in sums.iter_mut().zip(entries) {
                sums[lane] = simd.mul_add_e_f32s(entry, vector, sums[lane]);
            }
        }
    }
    for (score, &sum) in scores.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
        *score += simd.reduce_sum_f32s(sum);
    }
}

#[inline(always)]
fn add_records<S: Simd>(
    simd: S,
    band: [&[Line]; BAND],
    centres: &[Line],
    scores: &[[f32; LANES]; BAND],
    sums: &mut [Lines],
) {
    let parts = LINE / S::F32_LANES;
    let count = centres.len() * parts;
    let (band, centres) =
        (band.map(|record| vectors_of::<S>(record, count)), vectors_of::<S>(centres, count));
    for (place, &centre) in centres.iter().enumerate() {
        let (lines, mut held) = (&mut sums[place / parts].0, [centre; LANES]);
        for (sum, line) in held.iter_mut().zip(&*lines) {
            *sum = S::as_simd_f32s(line).0[place % parts];
        }
        for (record, scores) in band.iter().zip(scores) {
            let entry = simd.sub_f32s(record[place], centre);
            for (sum, &score) in held.iter_mut().zip(scores) {
                *sum = simd.mul_add_e_f32s(entry, simd.splat_f32s(score), *sum);
            }
        }
        for (sum, line) in held.into_iter().zip(lines) {
            S::as_mut_simd_f32s(line).0[place % parts] = sum;
        }
    }
}
