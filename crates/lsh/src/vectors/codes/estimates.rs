//! The inner loops: estimating a query's distance to every code in a cell, and filtering arrays of distances.

use bytemuck::cast;
use lp_core::simd::{Instructions, LANES, Line, MAX_SIGNED, set_bits};

use super::layout::{Cell, DIRECTIONS_PER_WORD, MIDDLE, Terms};

/// Standard deviations of an offset's coordinates that its bytes span. More clip less and round more.
const SPAN: f32 = 3.75;

/// A query's offset from the centre of a cell, rounded to signed bytes.
pub struct Offset {
    /// The bytes, padded with zeros. Even words multiply the low four bits of a code's bytes, and odd ones the high four.
    lines: Vec<Line>,
    words_each: usize,
    /// The length of a step of the bytes.
    step: f32,
    /// The product of the bytes with a code of middle levels.
    middle: f32,
    square: f32,
}

impl Offset {
    pub fn new(width: usize) -> Self {
        let lines = vec![[0; LANES]; width.div_ceil(size_of::<Line>())];
        Self { lines, words_each: width / DIRECTIONS_PER_WORD, step: 0.0, middle: 0.0, square: 0.0 }
    }

    /// Takes the offset from `centre` to `query`, whose squared length is known and above zero.
    #[inline(always)]
    pub fn set<S: Instructions>(&mut self, simd: S, query: &[f32], centre: &[f32], square: f32) {
        self.square = square;
        self.step = square.sqrt() * (SPAN / f32::from(MAX_SIGNED) / (query.len() as f32).sqrt());
        let per_step = 1.0 / self.step;
        let pairs = query.as_chunks().0.iter().zip(centre.as_chunks().0);
        for (bytes, (query, centre)) in bytemuck::cast_slice_mut(&mut self.lines).iter_mut().zip(pairs) {
            *bytes = simd.scaled_differences(query, centre, per_step);
        }
        let mut sums = simd.splat(0);
        for &line in &self.lines {
            sums = simd.add_dots(sums, simd.splat(0x0101_0101), cast(line));
        }
        self.middle = MIDDLE * simd.sum(sums) as f32;
    }

    /// Writes the estimated squared distance to each place of a cell.
    #[inline(always)]
    pub fn estimate<S: Instructions>(&self, simd: S, cell: &Cell<'_>, out: &mut [[f32; LANES]]) {
        let mut done = 0;
        while S::REGISTERS >= 32 && done + 4 <= out.len() {
            done += self.estimate_blocks::<S, 4>(simd, cell, done, out);
        }
        while done + 2 <= out.len() {
            done += self.estimate_blocks::<S, 2>(simd, cell, done, out);
        }
        if done < out.len() {
            self.estimate_blocks::<S, 1>(simd, cell, done, out);
        }
    }

    #[inline(always)]
    fn estimate_blocks<S: Instructions, const BLOCKS: usize>(
        &self,
        simd: S,
        cell: &Cell<'_>,
        first: usize,
        out: &mut [[f32; LANES]],
    ) -> usize {
        let length = self.words_each;
        let words = &self.lines.as_flattened().as_chunks().0[..length];
        let blocks: [&[Line]; BLOCKS] =
            std::array::from_fn(|block| &cell.lines[(first + block) * length..][..length]);
        let (low_half, high_half) = (simd.splat(0x0f0f_0f0f), simd.splat(!0x0f0f_0f0f));
        let mut sums = [[simd.splat(0); 2]; BLOCKS];
        for (word, &[low, high]) in words.iter().enumerate() {
            let (low, high) = (simd.splat(low), simd.splat(high));
            for (sums, lines) in sums.iter_mut().zip(&blocks) {
                let line = cast(lines[word]);
                sums[0] = simd.add_dots(sums[0], simd.and(line, low_half), low);
                // The high halves stay where they are, sixteen times too large, which saves a shift for each line.
                sums[1] = simd.add_dots(sums[1], simd.and(line, high_half), high);
            }
        }
        for (block, &[low, high]) in sums.iter().enumerate() {
            let (low, high): (Line, Line) = (cast(low), cast(high));
            let Terms { biases, factors } = cell.terms[first + block];
            let mut estimates = [0.0; LANES];
            for lane in 0..LANES {
                let product = ((low[lane] + (high[lane] >> 4)) as f32 - self.middle) * self.step;
                estimates[lane] = (biases[lane] + self.square) + factors[lane] * product;
            }
            out[first + block] = estimates;
        }
        BLOCKS
    }
}

/// The least of values that are not negative.
#[inline(always)]
pub fn least(values: &[f32]) -> f32 {
    f32::from_bits(values.iter().fold(f32::MAX.to_bits(), |least, value| least.min(value.to_bits())))
}

#[inline(always)]
pub fn count_at_most<S: Instructions>(simd: S, values: &[f32], limit: f32) -> usize {
    let (lines, rest) = values.as_chunks();
    let mut count = rest.iter().filter(|&&value| value <= limit).count();
    for line in lines {
        count += simd.at_most(line, limit).count_ones() as usize;
    }
    count
}

/// Calls `visit` with the place of each value that is at most `limit`.
#[inline(always)]
pub fn for_each_at_most<S: Instructions>(simd: S, values: &[f32], limit: f32, mut visit: impl FnMut(usize)) {
    let (lines, rest) = values.as_chunks();
    // Four lines to a mask, since each loop over a mask ends with a branch that is hard to predict.
    for (group, lines) in lines.chunks(4).enumerate() {
        let mut mask = 0;
        for (number, line) in lines.iter().enumerate() {
            mask |= u64::from(simd.at_most(line, limit)) << (number * LANES);
        }
        for place in set_bits(mask) {
            visit(4 * LANES * group + place);
        }
    }
    (values.len() - rest.len()..values.len()).filter(|&place| values[place] <= limit).for_each(visit);
}
