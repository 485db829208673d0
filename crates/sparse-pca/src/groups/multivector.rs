//! Many vectors side by side in single precision, and their products with sparse records.
//!
//! Such a product waits for memory at each entry, so a whole strip of vectors costs little more than one.

use lp_core::Sparse;
use lp_core::simd::vectorised;
use rayon::prelude::*;

/// The vectors that are multiplied together: two cache lines.
const STRIP: usize = 32;
/// The floats in a cache line.
const LINE: usize = 16;
/// Rows that one thread takes at a time.
const ROWS_PER_TASK: usize = 512;

/// A matrix with a vector in each column. Each row is whole strips, and starts on a cache line.
pub(super) struct MultiVector {
    buffer: Vec<f32>,
    start: usize,
    width: usize,
}

impl MultiVector {
    /// Zeros, in at least `vectors` columns.
    pub fn zeros(rows: usize, vectors: usize) -> Self {
        let width = vectors.max(1).next_multiple_of(STRIP);
        let mut buffer = vec![0.0_f32; rows * width + LINE];
        let start = buffer.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE);
        buffer.truncate(start + rows * width);
        Self { buffer, start, width }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn values(&self) -> &[f32] {
        &self.buffer[self.start..]
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.buffer[self.start..]
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values().chunks_exact(self.width)
    }

    /// Becomes `left · right`, where `right` is as wide as this.
    pub fn set_product(&mut self, left: &Sparse<'_>, right: &Self) {
        let (strips, entries) = (self.width / STRIP, right.values().as_chunks::<STRIP>().0);
        let tasks = self.values_mut().as_chunks_mut::<STRIP>().0.par_chunks_mut(ROWS_PER_TASK * strips);
        tasks.enumerate().for_each(|(task, out)| {
            vectorised!({
                for (row, out) in (task * ROWS_PER_TASK..).zip(out.chunks_exact_mut(strips)) {
                    for (strip, out) in out.iter_mut().enumerate() {
                        *out = combination(left.row(row), &entries[strip..], strips);
                    }
                }
            });
        });
    }
}

#[inline(always)]
fn combination((indices, values): (&[u32], &[f64]), entries: &[[f32; STRIP]], stride: usize) -> [f32; STRIP] {
    let mut sum = [0.0; STRIP];
    for (&index, &value) in indices.iter().zip(values) {
        let (entry, value) = (&entries[index as usize * stride], value as f32);
        for lane in 0..STRIP {
            sum[lane] += value * entry[lane];
        }
    }
    sum
}
