//! An item's two codes of its offset from its cell's centre: four bits for each direction, and the signs alone.
//!
//! With either code, the squared distance to a query is estimated as that from the query to the centre, plus
//! bias + factor · Σ qᵢ·codeᵢ, where q is the query less the cell's anchor. A code's entries are its levels less 7.5,
//! or ±1. For inner products the estimate is of −2 times the product.

use bytemuck::{Pod, Zeroable, cast, cast_slice_mut};
use lp_core::distance::dot;
use lp_core::simd::vectorised;

use super::cells::Cells;

/// The directions in one word of a code.
pub const DIRECTIONS_PER_WORD: usize = 8;
/// The level of an offset of zero, among the levels from 0 to 15.
pub const MIDDLE: f32 = 7.5;
/// The step between levels that rounds a Gaussian best, in standard deviations (Max 1960).
pub const STEP: f32 = 0.335;
/// The share of an item's squared length outside the directions that counts towards its distance. It would be 1
/// for unrelated vectors, but near neighbours are alike there too.
pub const RESIDUAL_WEIGHT: f32 = 0.75;
/// An item whose residual is more than this many times the usual one is unlike those that the directions came from.
/// Such items may differ from each other in only a few of the dropped dimensions.
const UNUSUAL: f32 = 3.0;
/// The greatest typical cosine between the residuals of such an item and of a query.
const UNUSUAL_COSINE: f32 = 0.5;

/// What turns a product with a code into an estimate.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Terms {
    pub bias: f32,
    /// The low half of its bits is the upper half of the [`doubt`], which barely changes it.
    pub factor: f32,
}

/// The standard error that an item's residual adds to its product with a query whose residual has unit length.
#[inline(always)]
pub fn doubt(factor: f32) -> f32 {
    f32::from_bits(factor.to_bits() << 16)
}

/// What follows the levels in an entry. The first two fields stay with them, in the item's record.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tail {
    pub terms: Terms,
    pub item: u32,
    pub sign_terms: Terms,
    pub cell: u32,
}

/// The words of a [`Tail`].
pub const TAIL: usize = size_of::<Tail>() / size_of::<i32>();

/// Makes entries: for each item its levels, and then a [`Tail`]. The first half of the directions are in the low
/// halves of the levels' bytes.
pub struct Encoder<'a> {
    cells: &'a Cells,
    usual_residual: f32,
    usual_cosine: f32,
    levels: Vec<f32>,
    signs: Vec<f32>,
    pub entries: Vec<i32>,
}

impl<'a> Encoder<'a> {
    pub fn new(cells: &'a Cells, usual_residual: f32, dropped: usize) -> Self {
        let (width, usual_cosine) = (cells.centres().columns(), 1.0 / (dropped.max(1) as f32).sqrt());
        Self {
            cells,
            usual_residual,
            usual_cosine,
            levels: vec![0.0; width],
            signs: vec![0.0; width],
            entries: Vec::new(),
        }
    }

    pub fn push(&mut self, item: u32, cell: u32, offset: &[f32], residual: f32) {
        let (width, square) = (offset.len(), dot(offset, offset));
        let per_step = 1.0 / (STEP * (square / width as f64).sqrt() as f32).max(f32::MIN_POSITIVE);
        let start = self.entries.len();
        self.entries.resize(start + width / DIRECTIONS_PER_WORD, 0);
        let (bytes, levels, signs) =
            (cast_slice_mut::<_, u8>(&mut self.entries[start..]), &mut self.levels, &mut self.signs);
        vectorised!({
            for ((level, sign), offset) in levels.iter_mut().zip(signs).zip(offset) {
                *level = ((offset * per_step).floor() + 0.5).clamp(-MIDDLE, MIDDLE);
                *sign = 1_f32.copysign(*level);
            }
            // Adding 2²³ leaves a small whole number in the lowest bits.
            for ((byte, low), high) in bytes.iter_mut().zip(&*levels).zip(&levels[width / 2..]) {
                *byte = (low + 16.0 * high + 17.0 * MIDDLE + (1 << 23) as f32).to_bits() as u8;
            }
        });
        let unusual = (1.0 - UNUSUAL * self.usual_residual / residual.max(f32::MIN_POSITIVE)).max(0.0);
        let doubt = residual.max(0.0).sqrt() * self.usual_cosine.max(UNUSUAL_COSINE * unusual);
        let [terms, sign_terms] = [&self.levels, &self.signs].map(|code| {
            // This factor makes the estimate exact for a query at the item itself, and so nearly exact near it.
            let factor = (-2.0 * square / dot(code, offset).max(f64::MIN_POSITIVE)) as f32;
            // Rounded so that the doubt's bits move it either way alike, and never to a subnormal, which is slow.
            let (bits, low) = (factor.min(-1e-30).to_bits(), doubt.to_bits() >> 16);
            let factor = f32::from_bits((bits + 0x8000 - low) & !0xffff | low);
            let centre = self.cells.centres().row(cell as usize);
            let shift = if self.cells.is_anchor(cell) { 0.0 } else { f64::from(factor) * dot(code, centre) };
            let bias = (square - shift) as f32 + RESIDUAL_WEIGHT * residual;
            Terms { bias: if self.cells.is_dot() { 0.0 } else { bias }, factor }
        });
        self.entries.extend(cast::<_, [i32; TAIL]>(Tail { terms, item, sign_terms, cell }));
    }
}
