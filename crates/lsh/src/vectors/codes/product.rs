//! Products of a few rows with a fixed matrix, in as little precision as will do. For a single query the time goes
//! on reading the matrix, so fewer bits are faster twice over.

use bytemuck::{cast, cast_slice_mut};
use lp_core::Dense;
use lp_core::distance::dot;
use lp_core::linalg::{View, set_product};
use lp_core::simd::{CacheLine, Extension, Instructions, Kernel, LANES, Line, MAX_SIGNED};

/// Rows, or lines of columns, whose sums are held in registers together.
const TILE: usize = 4;
/// What is added to a row's bytes to make them unsigned.
const BYTE_OFFSET: i32 = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    Singles,
    /// An entry of a product is off by about 10⁻⁵ of the lengths of its row and column.
    Shorts,
    /// By about 2·10⁻³. No few coordinates may hold most of a row's length, and a random turn sees to that.
    Bytes,
}

impl Precision {
    fn per_word(self) -> usize {
        if self == Self::Bytes { 4 } else { 2 }
    }

    /// The greatest length and entry of a rounded row, and of a rounded column. The product of the lengths fits a lane.
    fn limits(self) -> [(f32, f32); 2] {
        if self == Self::Bytes { [(200.0, 127.0), (160.0, MAX_SIGNED.into())] } else { [(32e3, 32e3); 2] }
    }
}

/// The right factor of many products. Its columns come in sixteens.
pub struct Factor {
    matrix: Dense<'static, f32>,
    precision: Precision,
    /// For each sixteen columns, the line that their sums start from, and a line for each word of a row.
    lines: Vec<CacheLine>,
    /// The length of a step of each rounded column.
    steps: Vec<f32>,
}

impl Factor {
    /// The matrix whose columns are these rows.
    pub fn new(columns: &Dense<'_, f32>, precision: Precision) -> Self {
        let (mut lines, mut steps) = (Vec::new(), Vec::new());
        if precision != Precision::Singles {
            let mut words = vec![0; columns.columns().div_ceil(precision.per_word())];
            lines.resize(columns.rows() / LANES * (words.len() + 1), CacheLine::default());
            for (number, column) in columns.iter_rows().enumerate() {
                steps.push(round(column, precision, precision.limits()[1], 0, &mut words));
                let mut start = [0_i16; 2];
                if precision == Precision::Bytes {
                    for (place, &byte) in cast_slice_mut::<_, i8>(&mut words).iter().enumerate() {
                        let sum = &mut start[place / 2 % 2];
                        *sum = sum.wrapping_sub(BYTE_OFFSET as i16 * i16::from(byte));
                    }
                }
                let lines = &mut lines[number / LANES * (words.len() + 1)..];
                for (line, &word) in lines.iter_mut().zip([cast(start)].iter().chain(&words)) {
                    line.0[number % LANES] = word;
                }
            }
        }
        Self { matrix: columns.transposed(), precision, lines, steps }
    }

    pub fn matrix(&self) -> &Dense<'static, f32> {
        &self.matrix
    }

    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// Writes `rows · matrix`. Both `rows` and `out` are row-major.
    pub fn multiply(&self, out: &mut [f32], rows: &[f32]) {
        let depth = self.matrix.rows();
        match self.precision {
            Precision::Singles => {
                let rows = View::from_row_major_slice(rows, rows.len() / depth, depth);
                set_product(out, rows, self.matrix.factor())
            }
            Precision::Shorts => Product::<false> { factor: self, rows, out }.dispatch(),
            Precision::Bytes => Product::<true> { factor: self, rows, out }.dispatch(),
        }
    }
}

/// Rounds to multiples of a step, which it returns, and adds `offset` to each.
#[inline(always)]
fn round(values: &[f32], precision: Precision, limits: (f32, f32), offset: i32, words: &mut [i32]) -> f32 {
    /// Adding this rounds a small number of either sign, and leaves it in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    let largest = f32::from_bits(values.iter().fold(0, |largest, value| value.abs().to_bits().max(largest)));
    let step = (dot(values, values).sqrt() as f32 / limits.0).max(largest / limits.1).max(1e-30);
    let (per_step, rounder) = (1.0 / step, ROUNDER + offset as f32);
    if precision == Precision::Bytes {
        for (byte, value) in cast_slice_mut::<_, u8>(words).iter_mut().zip(values) {
            *byte = (value * per_step + rounder).to_bits() as u8;
        }
    } else {
        for (short, value) in cast_slice_mut::<_, u16>(words).iter_mut().zip(values) {
            *short = (value * per_step + rounder).to_bits() as u16;
        }
    }
    step
}

struct Product<'a, const BYTES: bool> {
    factor: &'a Factor,
    rows: &'a [f32],
    out: &'a mut [f32],
}

impl<const BYTES: bool> Kernel for Product<'_, BYTES> {
    type Output = ();
    const EXTENSION: Option<Extension> = if BYTES { None } else { Some(Extension::Vnni) };

    #[inline(always)]
    fn run<S: Instructions>(mut self, simd: S) {
        let (precision, offset) =
            if BYTES { (Precision::Bytes, BYTE_OFFSET) } else { (Precision::Shorts, 0) };
        let (depth, panels) = (self.factor.matrix.rows(), self.factor.steps.len() / LANES);
        let (count, length) = (self.rows.len() / depth, depth.div_ceil(precision.per_word()));
        let (mut words, mut steps) = (vec![0; count * length], Vec::with_capacity(count));
        for (row, words) in self.rows.chunks_exact(depth).zip(words.chunks_exact_mut(length)) {
            steps.push(round(row, precision, precision.limits()[0], offset, words));
        }
        let (tiled_rows, tiled_panels) = (count / TILE * TILE, panels / TILE * TILE);
        for panel in 0..panels {
            for row in (0..tiled_rows).step_by(TILE) {
                self.tile::<S, TILE, 1>(simd, &words, &steps, row, panel);
            }
        }
        for row in tiled_rows..count {
            for panel in (0..tiled_panels).step_by(TILE) {
                self.tile::<S, 1, TILE>(simd, &words, &steps, row, panel);
            }
            for panel in tiled_panels..panels {
                self.tile::<S, 1, 1>(simd, &words, &steps, row, panel);
            }
        }
    }
}

impl<const BYTES: bool> Product<'_, BYTES> {
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain indices keep the sums in registers")]
    fn tile<S: Instructions, const ROWS: usize, const PANELS: usize>(
        &mut self,
        simd: S,
        words: &[i32],
        steps: &[f32],
        first_row: usize,
        first_panel: usize,
    ) {
        let Factor { lines, steps: column_steps, matrix, .. } = self.factor;
        let length = matrix.rows().div_ceil(if BYTES { 4 } else { 2 });
        let (mut rows, mut panels) = ([&words[..length]; ROWS], [&lines[..length]; PANELS]);
        let mut sums = [[simd.splat(0); PANELS]; ROWS];
        for row in 0..ROWS {
            rows[row] = &words[(first_row + row) * length..][..length];
            for panel in 0..PANELS {
                let start = (first_panel + panel) * (length + 1);
                (sums[row][panel], panels[panel]) = (cast(lines[start]), &lines[start + 1..][..length]);
            }
        }
        for word in 0..length {
            for row in 0..ROWS {
                for panel in 0..PANELS {
                    let (sum, a, b) =
                        (sums[row][panel], simd.splat(rows[row][word]), cast(panels[panel][word]));
                    sums[row][panel] = if BYTES {
                        simd.add::<i16>(sum, simd.short_dots(a, b))
                    } else {
                        simd.add_pair_dots(sum, a, b)
                    };
                }
            }
        }
        for row in 0..ROWS {
            for panel in 0..PANELS {
                let (sum, column) = (sums[row][panel], (first_panel + panel) * LANES);
                let sum: Line = cast(if BYTES {
                    simd.add_pair_dots(simd.splat(0), sum, simd.splat(0x0001_0001))
                } else {
                    sum
                });
                let (step, column_steps) =
                    (steps[first_row + row], column_steps[column..].as_chunks::<LANES>().0[0]);
                let mut products = [0.0; LANES];
                for lane in 0..LANES {
                    products[lane] = sum[lane] as f32 * step * column_steps[lane];
                }
                self.out[(first_row + row) * matrix.columns() + column..][..LANES].copy_from_slice(&products);
            }
        }
    }
}

#[test]
fn products_are_near_the_plain_sums_for_any_shape() {
    use rand::RngExt;
    let mut random = lp_core::random::stream(0, "products", 0);
    let mut draw = |rows, columns| Dense::from_fn(rows, columns, |_, _| random.random_range(-1.0..3.0_f32));
    for (count, depth, width) in [(1, 3, 16), (2, 19, 80), (9, 200, 32), (4, 64, 64)] {
        let (rows, columns) = (draw(count, depth), draw(width, depth));
        for (precision, error) in
            [(Precision::Singles, 1e-6), (Precision::Shorts, 1e-4), (Precision::Bytes, 2e-2)]
        {
            let mut out = vec![9.0; count * width];
            Factor::new(&columns, precision).multiply(&mut out, rows.values());
            for (place, found) in out.into_iter().enumerate() {
                let (a, b) = (rows.row(place / width), columns.row(place % width));
                let plain: f64 = a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum();
                assert!((f64::from(found) - plain).abs() <= error * (dot(a, a) * dot(b, b)).sqrt());
            }
        }
    }
}
