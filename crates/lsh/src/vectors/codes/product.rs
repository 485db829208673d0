//! Matrix products that are quick for a single query too.

use lp_core::Dense;
use lp_core::linalg::{View, set_product};
use lp_core::simd::{LANES, vectorised};

/// Up to so many rows are multiplied one by one, since a general product first rearranges its right factor.
const FEW_ROWS: usize = 2;
/// Rows of the right factor that are summed for each load and store of the result.
const TOGETHER: usize = 8;

/// Writes `rows · matrix`. Both `rows` and `out` are row-major.
pub fn multiply(out: &mut [f32], rows: &[f32], matrix: &Dense<'_, f32>) {
    let (depth, width) = (matrix.rows(), matrix.columns());
    let count = rows.len() / depth;
    if count > FEW_ROWS || !width.is_multiple_of(LANES) {
        return set_product(out, View::from_row_major_slice(rows, count, depth), matrix.factor());
    }
    out.fill(0.0);
    for (out, row) in out.chunks_exact_mut(width).zip(rows.chunks_exact(depth)) {
        let (out, lines) = (out.as_chunks_mut().0, matrix.values().as_chunks().0);
        let (weights, rest) = row.as_chunks::<TOGETHER>();
        let (lines, last_lines) = lines.split_at(weights.len() * TOGETHER * out.len());
        vectorised(
            #[inline(always)]
            || {
                add_rows(out, weights, lines);
                add_rows(out, rest.as_chunks::<1>().0, last_lines);
            },
        );
    }
}

#[inline(always)]
fn add_rows<const N: usize>(out: &mut [[f32; LANES]], weights: &[[f32; N]], lines: &[[f32; LANES]]) {
    let length = out.len();
    for (weights, lines) in weights.iter().zip(lines.chunks_exact(N * length)) {
        for (place, out) in out.iter_mut().enumerate() {
            let mut sums = *out;
            for (row, weight) in weights.iter().enumerate() {
                let line = &lines[row * length + place];
                for lane in 0..LANES {
                    sums[lane] += weight * line[lane];
                }
            }
            *out = sums;
        }
    }
}

#[test]
fn products_are_the_plain_sums_for_any_shape() {
    for (count, depth, width) in [(1, 3, 16), (2, 19, 48), (1, 8, 5), (3, 16, 32)] {
        let rows = Dense::from_fn(count, depth, |row, column| (row + 3 * column % 7) as f32);
        let matrix = Dense::from_fn(depth, width, |row, column| (row * column % 5) as f32 - 2.0);
        let entry =
            |row, column| (0..depth).map(|inner| rows.row(row)[inner] * matrix.row(inner)[column]).sum();
        let mut out = vec![9.0; count * width];
        multiply(&mut out, rows.values(), &matrix);
        assert_eq!(out, Dense::<f32>::from_fn(count, width, entry).values());
    }
}
