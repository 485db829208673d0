//! The kernel of the search: for every row of a symmetric table at once, the sum of its largest weighted entries.
//!
//! Each vector lane follows one row, so there are no branches and no sums across lanes, and every instruction
//! set gives the same bits.

use pulp::{Simd, WithSimd};

/// Rows that are stored side by side.
pub(crate) const STRIP: usize = 16;

/// Halvings of the interval in which a long sum's smallest term lies. Each halves the sum's excess, or better.
const HALVINGS: usize = 14;

/// One column of a strip, on one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Column(pub [f32; STRIP]);

/// A square table of numbers that are not negative.
#[derive(Default)]
pub(crate) struct Table {
    size: usize,
    columns: Vec<Column>,
}

/// What is summed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Terms {
    Plain,
    Squared,
}

impl Table {
    /// Makes room for a table of this size, with any content.
    pub fn reset(&mut self, size: usize) {
        self.size = size;
        if self.columns.len() < size * size.div_ceil(STRIP) {
            self.columns.resize(size * size.div_ceil(STRIP), Column::default());
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn strips_mut(&mut self) -> impl Iterator<Item = &mut [Column]> {
        self.columns.chunks_exact_mut(self.size.max(1)).take(self.size.div_ceil(STRIP))
    }

    /// For each row i, the sum of the `count` largest `entry(i, j) × weights[j]`, or of their squares. A sum of
    /// many terms may be too high by about 2⁻¹⁴.
    pub fn sum_largest(&self, weights: &[f32], count: usize, terms: Terms, sums: &mut Vec<f32>) {
        self.sum_largest_on(lp_core::simd::arch(), weights, count, terms, sums);
    }

    fn sum_largest_on(
        &self,
        arch: pulp::Arch,
        weights: &[f32],
        count: usize,
        terms: Terms,
        sums: &mut Vec<f32>,
    ) {
        sums.resize(self.size.next_multiple_of(STRIP), 0.0);
        arch.dispatch(Sweep { table: self, weights, count, terms, sums });
        sums.truncate(self.size);
    }
}

struct Sweep<'a> {
    table: &'a Table,
    weights: &'a [f32],
    count: usize,
    terms: Terms,
    sums: &'a mut [f32],
}

impl WithSimd for Sweep<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { table, weights, count, terms, sums } = self;
        let mut buffer = Vec::new();
        for (strip, sums) in table.columns.chunks_exact(table.size.max(1)).zip(sums.chunks_exact_mut(STRIP)) {
            for (part, sum) in S::as_mut_simd_f32s(sums).0.iter_mut().enumerate() {
                let rows = Rows { simd, strip, part, weights, count, terms };
                *sum = match count {
                    0..=2 => rows.by_insertion::<2>(),
                    3..=4 => rows.by_insertion::<4>(),
                    5..=6 => rows.by_insertion::<6>(),
                    7..=8 => rows.by_insertion::<8>(),
                    9..=10 => rows.by_insertion::<10>(),
                    11..=13 => rows.by_insertion::<13>(),
                    14..=16 => rows.by_insertion::<16>(),
                    17..=20 => rows.by_insertion::<20>(),
                    21..=26 => rows.by_insertion::<26>(),
                    _ => rows.by_bisection(&mut buffer),
                };
            }
        }
    }
}

/// The rows of one vector.
struct Rows<'a, S: Simd> {
    simd: S,
    strip: &'a [Column],
    part: usize,
    weights: &'a [f32],
    count: usize,
    terms: Terms,
}

impl<S: Simd> Rows<'_, S> {
    #[inline(always)]
    fn weighted(&self, column: &Column, weight: f32) -> S::f32s {
        self.simd.mul_f32s(S::as_simd_f32s(&column.0).0[self.part], self.simd.splat_f32s(weight))
    }

    #[inline(always)]
    fn term(&self, entry: S::f32s) -> S::f32s {
        if self.terms == Terms::Squared { self.simd.mul_f32s(entry, entry) } else { entry }
    }

    /// Passes each entry down a sorted list that stays in registers.
    #[inline(always)]
    fn by_insertion<const LENGTH: usize>(&self) -> S::f32s {
        let simd = self.simd;
        // Floats that are not negative order as their bits do, and more ports compare integers.
        let mut largest = [simd.splat_u32s(0); LENGTH];
        for (column, &weight) in self.strip.iter().zip(self.weights) {
            let mut entry = simd.transmute_u32s_f32s(self.weighted(column, weight));
            for held in &mut largest {
                (*held, entry) = (simd.max_u32s(*held, entry), simd.min_u32s(*held, entry));
            }
        }
        let mut sum = simd.splat_f32s(0.0);
        for (rank, held) in largest.into_iter().enumerate() {
            if rank < self.count {
                sum = simd.add_f32s(sum, self.term(simd.transmute_f32s_u32s(held)));
            }
        }
        sum
    }

    /// For any level θ ≥ 0 the sum is at most count·θ + Σ max(term − θ, 0), and equal at the smallest term.
    #[inline(always)]
    fn by_bisection(&self, terms: &mut Vec<S::f32s>) -> S::f32s {
        let simd = self.simd;
        let (zero, one, count) =
            (simd.splat_f32s(0.0), simd.splat_f32s(1.0), simd.splat_f32s(self.count as f32));
        let (mut low, mut high) = (zero, zero);
        terms.clear();
        for (column, &weight) in self.strip.iter().zip(self.weights) {
            let term = self.term(self.weighted(column, weight));
            high = simd.max_f32s(high, term);
            terms.push(term);
        }
        terms.resize(terms.len().next_multiple_of(4), zero);
        for _ in 0..HALVINGS {
            let middle = simd.mul_f32s(simd.add_f32s(low, high), simd.splat_f32s(0.5));
            let mut above = [zero; 4];
            for four in terms.as_chunks::<4>().0 {
                for (above, &term) in above.iter_mut().zip(four) {
                    *above = simd.select_f32s(
                        simd.greater_than_f32s(term, middle),
                        simd.add_f32s(*above, one),
                        *above,
                    );
                }
            }
            let above = simd.add_f32s(simd.add_f32s(above[0], above[1]), simd.add_f32s(above[2], above[3]));
            let is_low = simd.greater_than_f32s(above, count);
            (low, high) = (simd.select_f32s(is_low, middle, low), simd.select_f32s(is_low, high, middle));
        }
        let mut sum = simd.mul_f32s(count, high);
        for &term in terms.iter() {
            sum = simd.add_f32s(sum, simd.max_f32s(simd.sub_f32s(term, high), zero));
        }
        sum
    }
}

#[test]
fn every_instruction_set_gives_the_sums_of_a_sort() {
    use rand::RngExt;
    let mut rng = lp_core::random::stream(0, "table", 0);
    let (size, mut table) = (53, Table::default());
    table.reset(size);
    table.strips_mut().flatten().for_each(|column| column.0 = rng.random());
    let weights: Vec<f32> = (0..size).map(|_| rng.random_range(-0.2..1.0_f32).max(0.0)).collect();
    for (count, terms, power) in
        (0..60).flat_map(|count| [(count, Terms::Plain, 1), (count, Terms::Squared, 2)])
    {
        let mut sums = Vec::new();
        table.sum_largest(&weights, count, terms, &mut sums);
        for (row, &sum) in sums.iter().enumerate() {
            let entry = |j: usize| table.columns[row / STRIP * size + j].0[row % STRIP] * weights[j];
            let mut entries: Vec<f64> = (0..size).map(|j| f64::from(entry(j)).powi(power)).collect();
            entries.sort_by(|a, b| b.total_cmp(a));
            let exact: f64 = entries.iter().take(count).sum();
            assert!(
                (exact * (1.0 - 2e-6)..=exact * (1.0 + 3e-4)).contains(&f64::from(sum)),
                "{count}: {sum}"
            );
        }
        for arch in lp_core::simd::available() {
            let mut others = Vec::new();
            table.sum_largest_on(arch, &weights, count, terms, &mut others);
            assert_eq!(others, sums);
        }
    }
}
