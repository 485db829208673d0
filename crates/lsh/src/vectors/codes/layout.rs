//! The items' codes, and their arrangement by cell in blocks that are scanned sixteen items at a time.

use bytemuck::{Pod, Zeroable};
use lp_core::Dense;
use lp_core::distance::dot;
use lp_core::simd::{LANES, Line, vectorised};

use super::cells::Cells;
use crate::store::{self, Builder, Section, Store, ensure};

/// The directions in one word of a code. Its bytes hold the first four in their low halves, and the rest above.
pub const DIRECTIONS_PER_WORD: usize = 8;
/// The level of an offset of zero, among the levels from 0 to 15.
pub const MIDDLE: f32 = 7.5;
/// The step between levels that rounds a Gaussian best, in standard deviations (Max 1960).
const STEP: f32 = 0.335;
/// The share of an item's squared length outside the directions that counts towards its distance. It would be 1
/// for unrelated vectors, but near neighbours are alike there too.
pub const RESIDUAL_WEIGHT: f32 = 0.5;
/// Fills the last block of a cell.
const NO_ITEM: u32 = u32::MAX;

/// Codes in the order of their items.
///
/// For a query at offset q from an item's centre, the squared distance is estimated as
/// ‖q‖² + bias + factor · Σ qᵢ(levelᵢ − 7.5).
pub struct Encoded {
    words_each: usize,
    pub cells: Vec<u32>,
    /// The bias and the factor of each.
    terms: Vec<[f32; 2]>,
    words: Vec<i32>,
}

impl Encoded {
    pub fn empty(width: usize) -> Self {
        Self {
            words_each: width / DIRECTIONS_PER_WORD,
            cells: Vec::new(),
            terms: Vec::new(),
            words: Vec::new(),
        }
    }

    /// Encodes projected items in the cells that they are assigned to.
    pub fn new(projections: &Dense<'_, f32>, residuals: &[f32], cells: &Cells, assigned: Vec<u32>) -> Self {
        let mut encoded = Self::empty(projections.columns());
        let (mut offset, mut levels) = (vec![0.0; projections.columns()], vec![0.0; projections.columns()]);
        for ((projection, residual), &cell) in projections.iter_rows().zip(residuals).zip(&assigned) {
            let centre = cells.centres().row(cell as usize);
            offset
                .iter_mut()
                .zip(projection)
                .zip(centre)
                .for_each(|((offset, projection), centre)| *offset = projection - centre);
            let square = dot(&offset, &offset);
            let per_step = 1.0 / (STEP * (square / offset.len() as f64).sqrt() as f32).max(f32::MIN_POSITIVE);
            vectorised(
                #[inline(always)]
                || {
                    for (level, offset) in levels.iter_mut().zip(&offset) {
                        *level = ((offset * per_step).floor() + 0.5).clamp(-MIDDLE, MIDDLE);
                    }
                },
            );
            // This factor makes the estimate exact for a query at the item itself, and so nearly exact near it.
            let factor = -2.0 * square / dot(&levels, &offset).max(f64::MIN_POSITIVE);
            encoded.terms.push([square as f32 + RESIDUAL_WEIGHT * residual, factor as f32]);
            encoded.words.extend(levels.as_chunks().0.iter().map(|levels: &[f32; DIRECTIONS_PER_WORD]| {
                let nibble = |direction: usize| (levels[direction] + MIDDLE) as u8;
                i32::from_le_bytes(std::array::from_fn(|byte| nibble(byte) | nibble(byte + 4) << 4))
            }));
        }
        Self { cells: assigned, ..encoded }
    }

    pub fn append(&mut self, mut later: Self) {
        self.cells.append(&mut later.cells);
        self.terms.append(&mut later.terms);
        self.words.append(&mut later.words);
    }

    pub fn retain(&mut self, keep: &[bool]) {
        fn kept<T: Copy>(values: &[T], each: usize, keep: &[bool]) -> Vec<T> {
            values
                .chunks(each)
                .zip(keep)
                .filter(|(_, is_kept)| **is_kept)
                .flat_map(|(values, _)| values)
                .copied()
                .collect()
        }
        self.cells = kept(&self.cells, 1, keep);
        self.terms = kept(&self.terms, 1, keep);
        self.words = kept(&self.words, self.words_each, keep);
    }
}

/// The terms of the items in one block. An empty lane has an infinite bias.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Terms {
    pub biases: [f32; LANES],
    pub factors: [f32; LANES],
}

/// The blocks of one cell.
pub struct Cell<'a> {
    /// The place of its first item.
    pub first: usize,
    pub terms: &'a [Terms],
    /// For each block, a line for each word of the codes.
    pub lines: &'a [Line],
}

/// Codes by cell. An item's place is sixteen times its block, plus its lane.
pub struct Layout {
    words_each: usize,
    /// The number of items in each cell.
    sizes: Vec<u32>,
    /// The first block of each cell, and the number of blocks.
    starts: Vec<usize>,
    terms: Section<Terms>,
    lines: Section<Line>,
    /// The item in each place.
    items: Section<u32>,
}

impl Layout {
    pub fn new(encoded: &Encoded, cells: usize) -> Self {
        let mut sizes = vec![0; cells];
        encoded.cells.iter().for_each(|&cell| sizes[cell as usize] += 1);
        let (starts, words_each) = (starts(&sizes), encoded.words_each);
        let blocks = starts[cells];
        let mut terms = vec![Terms { biases: [f32::INFINITY; LANES], factors: [0.0; LANES] }; blocks];
        let (mut lines, mut items) =
            (vec![Line::zeroed(); blocks * words_each], vec![NO_ITEM; blocks * LANES]);
        let mut places: Vec<usize> = starts.iter().map(|start| start * LANES).collect();
        for (item, (&cell, words)) in
            encoded.cells.iter().zip(encoded.words.chunks_exact(words_each)).enumerate()
        {
            let place = places[cell as usize];
            places[cell as usize] += 1;
            let (block, lane) = (place / LANES, place % LANES);
            items[place] = item as u32;
            let Terms { biases, factors } = &mut terms[block];
            [biases[lane], factors[lane]] = encoded.terms[item];
            lines[block * words_each..].iter_mut().zip(words).for_each(|(line, &word)| line[lane] = word);
        }
        Self { words_each, sizes, starts, terms: terms.into(), lines: lines.into(), items: items.into() }
    }

    /// The codes of all `count` items, in their order.
    pub fn encoded(&self, count: usize) -> store::Result<Encoded> {
        let words_each = self.words_each;
        let (mut cells, mut terms, mut words) =
            (vec![NO_ITEM; count], vec![[0.0; 2]; count], vec![0; count * words_each]);
        for (number, &size) in (0..).zip(&self.sizes) {
            let cell = self.cell(number)?;
            for place in 0..size as usize {
                let (item, block, lane) =
                    (self.item(cell.first + place)? as usize, place / LANES, place % LANES);
                ensure(item < count, "codes")?;
                (cells[item], terms[item]) =
                    (number, [cell.terms[block].biases[lane], cell.terms[block].factors[lane]]);
                let lines = &cell.lines[block * words_each..][..words_each];
                words[item * words_each..].iter_mut().zip(lines).for_each(|(word, line)| *word = line[lane]);
            }
        }
        ensure(!cells.contains(&NO_ITEM), "codes")?;
        Ok(Encoded { words_each, cells, terms, words })
    }

    pub fn open(store: &Store, width: usize, cells: usize) -> store::Result<Self> {
        let sizes: Vec<u32> = store.section("codes.sizes")?.all()?.to_vec();
        let (terms, lines, items) =
            (store.section("codes.terms")?, store.section("codes.lines")?, store.section("codes.items")?);
        let layout = Self {
            words_each: width / DIRECTIONS_PER_WORD,
            starts: starts(&sizes),
            sizes,
            terms,
            lines,
            items,
        };
        ensure(layout.sizes.len() == cells && layout.starts[cells] == layout.terms.len(), "codes")
            .map(|()| layout)
    }

    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) -> store::Result<()> {
        builder.section("codes.sizes", &self.sizes);
        builder.section("codes.terms", self.terms.all()?);
        builder.section("codes.lines", self.lines.all()?);
        builder.section("codes.items", self.items.all()?);
        Ok(())
    }

    #[inline]
    pub fn size(&self, cell: u32) -> usize {
        self.sizes[cell as usize] as usize
    }

    #[inline]
    pub fn cell(&self, cell: u32) -> store::Result<Cell<'_>> {
        let (start, end) = (self.starts[cell as usize], self.starts[cell as usize + 1]);
        let lines = self.lines.get(start * self.words_each..end * self.words_each)?;
        Ok(Cell { first: start * LANES, terms: self.terms.get(start..end)?, lines })
    }

    #[inline]
    pub fn item(&self, place: usize) -> store::Result<u32> {
        self.items.at(place)
    }
}

fn starts(sizes: &[u32]) -> Vec<usize> {
    let mut starts = vec![0];
    sizes.iter().for_each(|&size| starts.push(starts[starts.len() - 1] + (size as usize).div_ceil(LANES)));
    starts
}
