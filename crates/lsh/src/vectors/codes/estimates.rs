//! The inner loops: a rounded query's estimates from a block of signs, and from one item's levels.

use bytemuck::{cast, cast_slice_mut};
use lp_core::simd::{CacheLine, Instructions, LANES, Line, MAX_SIGNED};

use super::encoding::{DIRECTIONS_PER_WORD, MIDDLE, doubt};
use super::layout::{BLOCK_ITEMS, TERM_LINES, parts};

/// The lines of signs whose sums are held in bytes. More round the query more coarsely, and fewer are slower.
const LINES_PER_SUM: usize = 12;
/// What the coordinates that go into one such byte may add up to, before each is rounded.
const BYTE_ROOM: f32 = (255 - 2 * LINES_PER_SUM) as f32;
const LOW_HALVES: i32 = 0x0f0f_0f0f;

/// For each of four bits, the shuffle that puts its coordinate into the entries of a table that have the bit.
const CHOICES: [[u8; 4 * LANES]; 4] = {
    let (mut choices, mut place) = ([[0x80; 4 * LANES]; 4], 0);
    while place < 16 * LANES {
        let (bit, entry) = (place % 4, place / 4);
        if entry >> bit & 1 == 1 {
            choices[bit][entry] = (entry / LANES * 4 + bit) as u8;
        }
        place += 1;
    }
    choices
};

/// What a query's estimates in one cell share.
#[derive(Clone, Copy, Default)]
pub struct Shared {
    /// The estimate for the centre.
    pub base: f32,
    /// The standard errors of a product with signs, and with levels.
    pub errors: [f32; 2],
    /// The standard error of the base.
    pub base_error: f32,
    /// What multiplies an item's doubt.
    pub doubt: f32,
}

/// A query less an anchor, rounded for both codes.
#[derive(Default)]
pub struct Offset {
    /// For each four directions, the sums of their subsets.
    tables: Vec<CacheLine>,
    /// What each byte's sum starts from, so that it ends between 0 and 255.
    starts: Vec<Line>,
    /// From the total of those sums to the product with the signs: a multiplier, and then a term.
    from_total: [f32; 2],
    /// The coordinates as bytes. Each line that multiplies low halves comes before that for the high ones.
    bytes: Vec<[CacheLine; 2]>,
    /// From the product of the bytes and the levels, likewise.
    from_product: [f32; 2],
}

impl Offset {
    #[inline(always)]
    pub fn set<S: Instructions>(&mut self, simd: S, query: &[f32], anchor: &[f32]) {
        let (query, anchor) = (query.as_chunks::<LANES>().0, anchor.as_chunks::<LANES>().0);
        let (mut largest, mut fullest) = ([0; LANES], 1e-30_f32);
        for (query, anchor) in query.chunks(LINES_PER_SUM).zip(anchor.chunks(LINES_PER_SUM)) {
            let mut sizes = [0.0; LANES];
            for (query, anchor) in query.iter().zip(anchor) {
                for lane in 0..LANES {
                    let size = (query[lane] - anchor[lane]).abs();
                    (sizes[lane], largest[lane]) = (sizes[lane] + size, size.to_bits().max(largest[lane]));
                }
            }
            for four in sizes.as_chunks::<4>().0 {
                fullest = fullest.max((four[0] + four[1]) + (four[2] + four[3]));
            }
        }
        let fine = f32::from(MAX_SIGNED) / f32::from_bits(largest.into_iter().fold(0, u32::max)).max(1e-30);
        self.set_tables(simd, query, anchor, fine.min(BYTE_ROOM / fullest));
        self.set_bytes(simd, query, anchor, fine);
    }

    #[inline(always)]
    fn set_tables<S: Instructions>(
        &mut self,
        simd: S,
        query: &[[f32; LANES]],
        anchor: &[[f32; LANES]],
        scale: f32,
    ) {
        self.tables.clear();
        self.tables.reserve(query.len());
        self.starts.clear();
        let mut sum_of_sizes = 0;
        for (query, anchor) in query.chunks(LINES_PER_SUM).zip(anchor.chunks(LINES_PER_SUM)) {
            let (mut negatives, mut sizes) = ([0_u8; LANES], [0_u8; LANES]);
            for (query, anchor) in query.iter().zip(anchor) {
                let rounded = simd.scaled_differences(query, anchor, scale);
                let mut table = simd.splat(0);
                for choice in CHOICES {
                    table = simd.add::<i8>(table, simd.shuffle(cast([rounded; 4]), cast(choice)));
                }
                self.tables.push(cast(table));
                for lane in 0..LANES {
                    negatives[lane] = negatives[lane].wrapping_sub(rounded[lane].min(0) as u8);
                    sizes[lane] = sizes[lane].wrapping_add(rounded[lane].unsigned_abs());
                }
            }
            let mut start = [[0; LANES]; 4];
            for (start, four) in start.iter_mut().zip(negatives.as_chunks::<4>().0) {
                *start = [four.iter().fold(0, |sum, &size| size.wrapping_add(sum)); LANES];
            }
            self.starts.push(cast(start));
            sum_of_sizes += sizes.into_iter().map(u32::from).sum::<u32>();
        }
        self.from_total = [2.0 / scale, -(sum_of_sizes as f32) / scale];
    }

    #[inline(always)]
    fn set_bytes<S: Instructions>(
        &mut self,
        simd: S,
        query: &[[f32; LANES]],
        anchor: &[[f32; LANES]],
        scale: f32,
    ) {
        // Half of the directions are this many eights, and a line holds eight of those.
        let half = query.len();
        self.bytes.resize(half.div_ceil(8), Default::default());
        let eights = cast_slice_mut::<_, [i8; DIRECTIONS_PER_WORD]>(&mut self.bytes);
        for (number, (query, anchor)) in query.iter().zip(anchor).enumerate() {
            let rounded: [_; 2] = cast(simd.scaled_differences(query, anchor, scale));
            for (eight, place) in rounded.into_iter().zip(2 * number..) {
                let (side, place) = if place < half { (0, place) } else { (1, place - half) };
                // The last line ends with the levels, and overlaps the one before.
                let place = if half > 8 && place >= half / 8 * 8 { place + 8 - half % 8 } else { place };
                eights[place / 8 * 16 + side * 8 + place % 8] = eight;
            }
        }
        let mut sums = simd.splat(0);
        for &line in self.bytes.as_flattened() {
            sums = simd.add_dots(sums, simd.splat(0x0101_0101), cast(line));
        }
        self.from_product = [1.0 / scale, -MIDDLE * simd.sum(sums) as f32 / scale];
    }

    /// The estimate from each item's signs, less so many standard errors.
    #[inline(always)]
    pub fn rough<S: Instructions>(
        &self,
        simd: S,
        block: &[Line],
        shared: &Shared,
        errors: f32,
    ) -> [f32; BLOCK_ITEMS] {
        let (signs, &terms) = block.split_last_chunk::<TERM_LINES>().expect("blocks are whole");
        let (mut totals, tables) = ([simd.splat(0); 2], &self.tables[..signs.len()]);
        for (number, &start) in self.starts.iter().enumerate() {
            let (mut low, mut high) = (cast(start), cast(start));
            for line in number * LINES_PER_SUM..signs.len().min((number + 1) * LINES_PER_SUM) {
                let (signs, table) = (cast(signs[line]), cast(tables[line]));
                low = simd.add::<i8>(low, simd.shuffle(table, simd.and(signs, simd.splat(LOW_HALVES))));
                high = simd.add::<i8>(high, simd.shuffle(table, simd.upper_nibbles(signs)));
            }
            totals[0] = simd.add::<i32>(totals[0], simd.sum_quarters(low));
            totals[1] = simd.add::<i32>(totals[1], simd.sum_quarters(high));
        }
        let totals: [i32; BLOCK_ITEMS] = cast([cast::<_, Line>(totals[0]), cast(totals[1])]);
        let [biases, factors]: [[f32; BLOCK_ITEMS]; 2] = cast(terms);
        // Factors are negative, so a greater product is a lesser estimate.
        let (multiplier, term) = (self.from_total[0], self.from_total[1] + errors * shared.errors[0]);
        let base = shared.base - errors * shared.base_error;
        let (per_doubt, mut estimates) = (errors * shared.doubt, [0.0; BLOCK_ITEMS]);
        for lane in 0..BLOCK_ITEMS {
            let product = factors[lane] * (totals[lane] as f32 * multiplier + term);
            estimates[lane] = (biases[lane] + base) + (product - per_doubt * doubt(factors[lane]));
        }
        estimates
    }

    /// The estimate from an item's levels, and its standard error.
    #[inline(always)]
    pub fn fine<S: Instructions>(&self, simd: S, record: &[i32], shared: &Shared) -> (f32, f32) {
        let (levels, terms, _) = parts(record);
        let (mut sums, (last, whole)) =
            (simd.splat(0), self.bytes.split_last().expect("there are directions"));
        for (&line, bytes) in levels.as_chunks::<LANES>().0.iter().zip(whole) {
            sums = add_products(simd, sums, cast(line), bytes);
        }
        let line = match levels.last_chunk::<LANES>() {
            Some(&line) => cast(line),
            None => simd.load_partial(bytemuck::cast_slice(levels)),
        };
        let sums = add_products(simd, sums, line, last);
        let product = simd.sum(sums) as f32 * self.from_product[0] + self.from_product[1];
        let error = shared.doubt * doubt(terms.factor) - terms.factor * shared.errors[1];
        (shared.base + terms.bias + terms.factor * product, error + shared.base_error)
    }
}

#[inline(always)]
fn add_products<S: Instructions>(
    simd: S,
    sums: S::Vector,
    levels: S::Vector,
    &[low, high]: &[CacheLine; 2],
) -> S::Vector {
    let low = simd.short_dots(simd.and(levels, simd.splat(LOW_HALVES)), cast(low));
    let both = simd.add::<i16>(low, simd.short_dots(simd.upper_nibbles(levels), cast(high)));
    simd.add_pair_dots(sums, both, simd.splat(0x0001_0001))
}

#[cfg(test)]
mod tests {
    use lp_core::Dense;
    use lp_core::distance::{dot, squared_euclidean};
    use lp_core::simd::{Kernel, available};
    use rand::RngExt;

    use super::super::cells::Cells;
    use super::super::encoding::Encoder;
    use super::super::layout::{Cell, Layout};
    use super::*;

    /// The estimates from the signs and from the levels, for a full block in a cell at the origin.
    struct Both<'a>(&'a [f32], Cell<'a>);

    impl Kernel for Both<'_> {
        type Output = [[f32; BLOCK_ITEMS]; 2];

        fn run<S: Instructions>(self, simd: S) -> Self::Output {
            let (Self(query, cell), mut offset) = (self, Offset::default());
            offset.set(simd, query, &vec![0.0; query.len()]);
            let shared = Shared { base: dot(query, query) as f32, ..Shared::default() };
            let mut records = cell.records.chunks(cell.records.len() / BLOCK_ITEMS);
            let fine = [(); BLOCK_ITEMS].map(|()| offset.fine(simd, records.next().unwrap(), &shared).0);
            [offset.rough(simd, cell.blocks, &shared, 0.0), fine]
        }
    }

    /// The bounds are over six standard errors, and the first item is the query, whose sums are the greatest.
    #[test]
    fn estimates_are_near_the_distances_at_every_width_and_on_every_instruction_set() {
        let mut random = lp_core::random::stream(0, "estimates", 0);
        for width in [32, 48, 128, 144, 192, 208, 256, 1024] {
            let items = Dense::from_fn(BLOCK_ITEMS, width, |_, _| {
                random.sample::<f32, _>(rand_distr::StandardNormal)
            });
            let cells = Cells::new(Dense::zeros(LANES, width), vec![1.0; LANES], false);
            let mut encoder = Encoder::new(&cells, 0.0, 0);
            items.iter_rows().zip(0..).for_each(|(offset, item)| encoder.push(item, 0, offset, 0.0));
            let layout = Layout::new(width, LANES, &[encoder.entries]);
            let both = || Both(items.row(0), layout.cell(0).unwrap());
            assert!(available().into_iter().all(|arch| both().dispatch_on(arch) == both().dispatch()));
            for (estimates, error) in both().dispatch().into_iter().zip([10.0, 1.5]) {
                for (estimate, item) in estimates.into_iter().zip(items.iter_rows()) {
                    let bound = error * (width as f64).sqrt() + 0.01 * width as f64;
                    assert!(
                        (f64::from(estimate) - squared_euclidean(item, items.row(0))).abs() < bound,
                        "{width}"
                    );
                }
            }
        }
    }
}
