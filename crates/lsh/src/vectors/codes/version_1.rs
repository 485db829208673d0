//! The codes of format version 1, which had levels alone, in blocks of sixteen items. They are laid out anew on opening.

use lp_core::distance::dot;
use lp_core::simd::{LANES, Line};
use rayon::prelude::*;

use super::calibration::{COUNTS, Calibration, Effort};
use super::cells::{Cells, ROOT};
use super::embedding::Embedding;
use super::encoding::{DIRECTIONS_PER_WORD, Encoder, MIDDLE};
use super::layout::Layout;
use super::{Codes, Level, require_width};
use crate::store::{self, Store, ensure};
use crate::vectors::points::Points;
use crate::vectors::sample::quantile;

/// The margins that queries get. The signs then lose next to nothing, and the levels gain on the stored candidates.
const MARGINS: [f32; 2] = [2.0, 1.5];
/// The weight that a bias gave to the residual.
const RESIDUAL_WEIGHT: f32 = 0.5;
/// The share of an offset's squared length that its levels keep.
const KEPT: f32 = 0.99;

pub fn open(store: &Store, points: &Points<'_>) -> store::Result<Codes> {
    let (width, sample, levels, changes, _): (usize, usize, Vec<Level>, usize, usize) =
        store.record("vectors.codes")?;
    require_width(width, points)?;
    let (centres, sizes) = (Cells::open_centres(store, width)?, store.section::<u32>("codes.sizes")?);
    let (terms, lines) =
        (store.section::<[[f32; LANES]; 2]>("codes.terms")?, store.section::<Line>("codes.lines")?);
    let (sizes, items) = (sizes.all()?, store.section::<u32>("codes.items")?);
    let (terms, lines, items, words) =
        (terms.all()?, lines.all()?, items.all()?, width / DIRECTIONS_PER_WORD);
    let mut end = 0;
    let spans = Vec::from_iter(sizes.iter().map(|&size| {
        let start = end;
        end += (size as usize).next_multiple_of(LANES);
        start..start + size as usize
    }));
    let blocks = [terms.len() * words, items.len() / LANES * words, lines.len()];
    ensure(sizes.len() == centres.rows() && blocks == [end / LANES * words; 3], "codes")?;

    // Writes the offset that a place's levels stand for, and returns its residual.
    let decode = |place: usize, offset: &mut [f32]| {
        let (block, lane) = (place / LANES, place % LANES);
        let [bias, factor] = terms[block].map(|terms| terms[lane]);
        for (offset, line) in
            offset.as_chunks_mut::<DIRECTIONS_PER_WORD>().0.iter_mut().zip(&lines[block * words..])
        {
            *offset = [0, 8, 16, 24, 4, 12, 20, 28]
                .map(|shift| ((line[lane] >> shift & 0xf) as f32 - MIDDLE) * factor * (-KEPT / 2.0));
        }
        (bias - dot(offset, offset) as f32) / RESIDUAL_WEIGHT
    };
    let medians = |span: &std::ops::Range<usize>| {
        let mut offset = vec![0.0; width];
        let sizes =
            span.clone().take(LANES).map(|place| (decode(place, &mut offset), dot(&offset, &offset) as f32));
        let (mut residuals, mut squares): (Vec<f32>, Vec<f32>) = sizes.unzip();
        (quantile(&mut residuals, 0.5).unwrap_or(0.0), quantile(&mut squares, 0.5).unwrap_or(0.0))
    };
    let (mut residuals, squared_radii): (Vec<f32>, _) = spans.par_iter().map(medians).unzip();
    let cells = Cells::new(centres, squared_radii, false);
    let embedding = Embedding::open(store, points, width, cells.precision())?;
    let usual_residual = quantile(&mut residuals, 0.5).unwrap_or(0.0).max(0.0);
    let entries = spans.par_iter().enumerate().map(|(cell, span)| {
        let (mut offset, mut encoder) =
            (vec![0.0; width], Encoder::new(&cells, usual_residual, embedding.dropped()));
        for place in span.clone() {
            let residual = decode(place, &mut offset);
            encoder.push(items[place], cell as u32, &offset, residual);
        }
        encoder.entries
    });
    let layout = Layout::new(width, cells.count(), &entries.collect::<Vec<_>>());
    let efforts = Vec::from_iter(effort(&levels, points.count() as f32 / cells.count() as f32));
    Ok(Codes {
        embedding,
        cells,
        layout,
        usual_residual,
        calibration: Calibration { sample, efforts },
        changes,
    })
}

/// The stored remoteness had the square root of a cell's rank. This effort visits at least as many cells for a usual
/// item, and more for a query that is far from all.
fn effort(levels: &[Level], cell_size: f32) -> Option<Effort> {
    let mut found = COUNTS.iter().map(|&count| levels.iter().find(|level| level.k == count));
    let first = found.next()??;
    let converted = |level: &Level| {
        level.reach * (level.scanned as f32 / cell_size).max(1.0).powf(1.0 / ROOT as f32 - 0.5)
    };
    let mut reach = || found.next().flatten().map_or(f32::MAX, converted);
    Some(Effort {
        promised: first.recall,
        measured: first.recall,
        reaches: [converted(first), reach(), reach()],
        margins: MARGINS,
        spare: (first.candidates as f32 / first.k as f32).clamp(1.0, 1e5),
        scanned: first.scanned,
        candidates: first.candidates as f32,
    })
}
