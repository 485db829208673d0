//! Finding the few entries of a tile that are under their limits.

use lp_core::simd::{Instructions, Kernel, LANES, set_bits};

use super::{Line, SIDE};
use crate::numeric::greater;

const WORDS: usize = SIDE / 64;

/// One bit for each place in a line.
type Mask = [u64; WORDS];

/// The places in a tile whose entries are under their column's limit or their line's.
pub(super) struct Below([Mask; SIDE]);

impl Below {
    pub fn new(lines: &[Line], by_column: &Line, by_line: &Line) -> Self {
        let mut masks = [[0; WORDS]; SIDE];
        Mark { lines, by_column, by_line, masks: &mut masks }.dispatch();
        Self(masks)
    }

    pub fn count(&self) -> usize {
        let words = self.0.as_flattened().iter();
        lp_core::simd::vectorised!(words.map(|bits| bits.count_ones() as usize).sum())
    }

    /// `make(line, column)` for each place, line by line.
    #[inline(always)]
    pub fn map<T: Copy + Default>(&self, make: impl Fn(u8, u8) -> T) -> Vec<T> {
        // The words that are not 0 are found first and with no branch, since no predictor can tell which they are.
        let (words, mut used, mut count) = (self.0.as_flattened(), [0_u16; SIDE * WORDS], 0);
        for (word, &bits) in words.iter().enumerate() {
            used[count] = word as u16;
            count += usize::from(bits != 0);
        }
        let mut made = vec![T::default(); self.count()];
        let mut outs = made.iter_mut();
        for word in used[..count].iter().map(|&word| usize::from(word)) {
            for (bit, out) in set_bits(words[word]).zip(&mut outs) {
                *out = make((word / WORDS) as u8, (word % WORDS * 64 + bit) as u8);
            }
        }
        made
    }
}

/// Calls `visit` with each place where `line` is under `limits`, in increasing order.
#[inline(always)]
pub(crate) fn for_each_below(line: &Line, limits: &Line, mut visit: impl FnMut(usize)) {
    let mut masks = [[0; WORDS]];
    Mark { lines: std::slice::from_ref(line), by_column: limits, by_line: &[0.0], masks: &mut masks }
        .dispatch();
    for (word, mask) in masks[0].into_iter().enumerate() {
        set_bits(mask).for_each(|bit| visit(64 * word + bit));
    }
}

/// Sets the `masks` of the entries that are under their column's limit or their line's.
pub(super) struct Mark<'a> {
    pub lines: &'a [Line],
    pub by_column: &'a Line,
    pub by_line: &'a [f32],
    pub masks: &'a mut [Mask],
}

impl Kernel for Mark<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) {
        let limits = self.by_column.as_chunks::<LANES>().0;
        for ((line, &own), out) in self.lines.iter().zip(self.by_line).zip(self.masks) {
            // Places past the last target hold `f32::MAX`, and must stay out even if the line has no limit.
            let (line, own, mut mask) = (line.as_chunks::<LANES>().0, own.min(f32::MAX), [0; WORDS]);
            for vector in 0..SIDE / LANES {
                let rooms =
                    std::array::from_fn(|lane| greater(limits[vector][lane], own) - line[vector][lane]);
                mask[vector * LANES / 64] |= u64::from(!simd.at_most(&rooms, 0.0)) << (vector * LANES % 64);
            }
            *out = mask;
        }
    }
}
