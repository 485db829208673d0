//! Finding the few entries of a tile that are under their limits.

use super::{Line, SIDE};

const WORDS: usize = SIDE / 64;

/// One bit for each place in a line.
type Mask = [u64; WORDS];

/// The places in a tile whose entries are under their column's limit or their line's.
pub(super) struct Below([Mask; SIDE]);

impl Below {
    pub fn new(lines: &[Line], by_column: &Line, by_line: &Line) -> Self {
        let mut masks = [[0; WORDS]; SIDE];
        mark(lp_core::simd::arch(), lines, by_column, by_line, &mut masks);
        Self(masks)
    }

    pub fn count(&self) -> usize {
        let words = self.0.as_flattened().iter();
        lp_core::simd::vectorised(
            #[inline(always)]
            || words.map(|bits| bits.count_ones() as usize).sum(),
        )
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
            for (bit, out) in bits(words[word]).zip(&mut outs) {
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
    mark(lp_core::simd::arch(), std::slice::from_ref(line), limits, &[0.0], &mut masks);
    for (word, mask) in masks[0].into_iter().enumerate() {
        bits(mask).for_each(|bit| visit(64 * word + bit));
    }
}

#[inline(always)]
fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        lowest
    })
}

pub(super) fn mark(arch: pulp::Arch, lines: &[Line], by_column: &Line, by_line: &[f32], masks: &mut [Mask]) {
    match arch {
        #[cfg(target_arch = "x86_64")]
        pulp::Arch::V4(simd) => simd.vectorize(
            #[inline(always)]
            || {
                mark_by::<16>(lines, by_column, by_line, masks, |entries, limits, own| {
                    let limits = simd.max_f32x16(pulp::cast(limits), simd.splat_f32x16(own));
                    simd.cmp_lt_f32x16(pulp::cast(entries), limits).0.into()
                })
            },
        ),
        #[cfg(target_arch = "x86_64")]
        pulp::Arch::V3(simd) => simd.vectorize(
            #[inline(always)]
            || {
                mark_by::<8>(lines, by_column, by_line, masks, |entries, limits, own| {
                    let limits = simd.max_f32x8(pulp::cast(limits), simd.splat_f32x8(own));
                    simd.avx._mm256_movemask_ps(pulp::cast(simd.cmp_lt_f32x8(pulp::cast(entries), limits)))
                        as u64
                })
            },
        ),
        _ => mark_by(lines, by_column, by_line, masks, |[entry], [limit], own| {
            u64::from(entry < limit.max(own))
        }),
    }
}

#[inline(always)]
fn mark_by<const WIDTH: usize>(
    lines: &[Line],
    by_column: &Line,
    by_line: &[f32],
    masks: &mut [Mask],
    is_under: impl Fn([f32; WIDTH], [f32; WIDTH], f32) -> u64,
) {
    let limits = by_column.as_chunks::<WIDTH>().0;
    for ((line, &own), out) in lines.iter().zip(by_line).zip(masks) {
        // Places past the last target hold `f32::MAX`, and must stay out even if the line has no limit.
        let (line, own, mut mask) = (line.as_chunks::<WIDTH>().0, own.min(f32::MAX), [0; WORDS]);
        for vector in 0..SIDE / WIDTH {
            mask[vector * WIDTH / 64] |= is_under(line[vector], limits[vector], own) << (vector * WIDTH % 64);
        }
        *out = mask;
    }
}
