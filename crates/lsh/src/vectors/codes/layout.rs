//! The items' codes by cell: their signs in blocks that are scanned 32 items at a time, and a record for each item.

use bytemuck::{cast, cast_slice, cast_slice_mut};
use lp_core::simd::{LANES, Line};

use super::encoding::{DIRECTIONS_PER_WORD, TAIL, Tail, Terms};
use crate::store::{self, Builder, Section, Store, ensure};

/// The items in a block.
pub const BLOCK_ITEMS: usize = 2 * LANES;
/// The lines at the end of a block: two of biases, and two of factors.
pub const TERM_LINES: usize = 4;
/// The words after the levels in a record: the terms and the item.
pub const RECORD_TAIL: usize = 3;

/// The codes of one cell.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    /// In a block, each four directions have sixteen bytes of signs. Their low halves are those of its first sixteen
    /// items. An empty place has an infinite bias.
    pub blocks: &'a [Line],
    pub records: &'a [i32],
}

/// A cell that has grown since the layout was made.
struct Grown {
    blocks: Vec<Line>,
    records: Vec<i32>,
}

pub struct Layout {
    width: usize,
    /// The number of items in each cell.
    sizes: Vec<u32>,
    /// Where each cell starts in `blocks` and in `records`, and where the last ends.
    starts: Vec<[usize; 2]>,
    blocks: Section<Line>,
    records: Section<i32>,
    grown: Vec<Option<Box<Grown>>>,
}

impl Layout {
    /// The layout of these lists of entries, in so many cells.
    pub fn new(width: usize, cells: usize, lists: &[Vec<i32>]) -> Self {
        let entries = || lists.iter().flat_map(|list| list.chunks_exact(width / DIRECTIONS_PER_WORD + TAIL));
        let mut sizes = vec![0; cells];
        entries().for_each(|entry| sizes[tail(entry).cell as usize] += 1);
        let mut layout = Self::without_codes(width, sizes);
        let [lines, words] = layout.starts[cells];
        let (mut blocks, mut records, mut places) = (vec![[0; LANES]; lines], vec![0; words], vec![0; cells]);
        for entry in entries() {
            let cell = tail(entry).cell as usize;
            let [line, word] = layout.starts[cell];
            put(&mut blocks[line..], &mut records[word..], places[cell], entry);
            places[cell] += 1;
        }
        (layout.blocks, layout.records) = (blocks.into(), records.into());
        layout
    }

    fn without_codes(width: usize, sizes: Vec<u32>) -> Self {
        let mut starts = vec![[0; 2]];
        for (cell, &size) in sizes.iter().enumerate() {
            let (start, lengths) = (starts[cell], lengths(width, size as usize));
            starts.push([start[0] + lengths[0], start[1] + lengths[1]]);
        }
        let grown = sizes.iter().map(|_| None).collect();
        Self { width, sizes, starts, blocks: Section::default(), records: Section::default(), grown }
    }

    pub fn open(store: &Store, width: usize, cells: usize) -> store::Result<Self> {
        let layout = Self {
            blocks: store.section("codes.blocks")?,
            records: store.section("codes.records")?,
            ..Self::without_codes(width, store.section("codes.sizes")?.all()?.to_vec())
        };
        let is_whole = layout.starts[layout.sizes.len()] == [layout.blocks.len(), layout.records.len()];
        ensure(layout.sizes.len() == cells && is_whole, "codes").map(|()| layout)
    }

    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) -> store::Result<()> {
        let cells =
            (0..self.sizes.len() as u32).map(|cell| self.cell(cell)).collect::<store::Result<Vec<_>>>()?;
        builder.section("codes.sizes", &self.sizes);
        let mut section = |name, part: fn(&Cell<'a>) -> &'a [u8]| {
            let parts: Vec<_> = cells.iter().map(part).collect();
            let size = parts.iter().map(|part| part.len()).sum();
            builder
                .streamed(name, size, move |out| parts.into_iter().try_for_each(|part| out.write_all(part)));
        };
        section("codes.blocks", |cell| cast_slice(cell.blocks));
        section("codes.records", |cell| cast_slice(cell.records));
        Ok(())
    }

    /// Adds entries. Only their cells are copied, and each only once.
    pub fn extend(&mut self, entries: &[i32]) -> store::Result<()> {
        for entry in entries.chunks_exact(self.width / DIRECTIONS_PER_WORD + TAIL) {
            let cell = tail(entry).cell as usize;
            let mut grown = match self.grown[cell].take() {
                Some(grown) => grown,
                None => self
                    .cell(cell as u32)
                    .map(|cell| Grown { blocks: cell.blocks.into(), records: cell.records.into() })?
                    .into(),
            };
            let place = self.sizes[cell] as usize;
            let [lines, words] = lengths(self.width, place + 1);
            grown.blocks.resize(lines, [0; LANES]);
            grown.records.resize(words, 0);
            put(&mut grown.blocks, &mut grown.records, place, entry);
            (self.sizes[cell], self.grown[cell]) = (place as u32 + 1, Some(grown));
        }
        Ok(())
    }

    /// The layout of the items that have a new number.
    pub fn renumbered(&self, numbers: &[Option<u32>]) -> store::Result<Self> {
        let mut entries = Vec::new();
        for number in 0..self.sizes.len() as u32 {
            let cell = self.cell(number)?;
            for (place, record) in cell.records.chunks_exact(self.record_words()).enumerate() {
                let (levels, terms, item) = parts(record);
                ensure((item as usize) < numbers.len(), "codes")?;
                let Some(item) = numbers[item as usize] else { continue };
                let end = (place / BLOCK_ITEMS + 1) * self.block_lines();
                let sign_terms = &cell.blocks[end - TERM_LINES..end].as_flattened()[place % BLOCK_ITEMS..];
                let sign_terms = cast([sign_terms[0], sign_terms[BLOCK_ITEMS]]);
                entries.extend(levels);
                entries.extend(cast::<_, [i32; TAIL]>(Tail { terms, item, sign_terms, cell: number }));
            }
        }
        Ok(Self::new(self.width, self.sizes.len(), &[entries]))
    }

    /// The cell of each of so many items, and its place there.
    pub fn places(&self, items: usize) -> store::Result<Vec<[u32; 2]>> {
        let mut places = vec![[0; 2]; items];
        for cell in 0..self.sizes.len() as u32 {
            for (record, place) in self.cell(cell)?.records.chunks_exact(self.record_words()).zip(0..) {
                places[parts(record).2 as usize] = [cell, place];
            }
        }
        Ok(places)
    }

    #[inline]
    pub fn block_lines(&self) -> usize {
        self.width / LANES + TERM_LINES
    }

    #[inline]
    pub fn record_words(&self) -> usize {
        self.width / DIRECTIONS_PER_WORD + RECORD_TAIL
    }

    #[inline]
    pub fn sizes(&self) -> &[u32] {
        &self.sizes
    }

    #[inline]
    pub fn cell(&self, cell: u32) -> store::Result<Cell<'_>> {
        if let Some(grown) = &self.grown[cell as usize] {
            return Ok(Cell { blocks: &grown.blocks, records: &grown.records });
        }
        let (start, end) = (self.starts[cell as usize], self.starts[cell as usize + 1]);
        Ok(Cell { blocks: self.blocks.get(start[0]..end[0])?, records: self.records.get(start[1]..end[1])? })
    }
}

/// A record's levels, terms and item.
#[inline(always)]
pub fn parts(record: &[i32]) -> (&[i32], Terms, u32) {
    let (levels, &[bias, factor, item]) =
        record.split_last_chunk::<RECORD_TAIL>().expect("records are whole");
    (levels, cast([bias, factor]), item as u32)
}

fn tail(entry: &[i32]) -> Tail {
    cast(*entry.last_chunk::<TAIL>().expect("entries are whole"))
}

/// The lines of the blocks, and the words of the records, of so many items.
fn lengths(width: usize, items: usize) -> [usize; 2] {
    [
        items.div_ceil(BLOCK_ITEMS) * (width / LANES + TERM_LINES),
        items * (width / DIRECTIONS_PER_WORD + RECORD_TAIL),
    ]
}

/// Writes an entry in the first empty place of a cell.
fn put(blocks: &mut [Line], records: &mut [i32], place: usize, entry: &[i32]) {
    let (levels, lane) = (&entry[..entry.len() - TAIL], place % BLOCK_ITEMS);
    let (words, lines) = (levels.len() + RECORD_TAIL, levels.len() / 2);
    records[place * words..][..words].copy_from_slice(&entry[..words]);
    let block = &mut blocks[place / BLOCK_ITEMS * (lines + TERM_LINES)..][..lines + TERM_LINES];
    let (signs, terms) = block.split_at_mut(lines);
    let terms = cast_slice_mut::<_, f32>(terms);
    if lane == 0 {
        terms[..BLOCK_ITEMS].fill(f32::INFINITY);
    }
    [terms[lane], terms[BLOCK_ITEMS + lane]] = cast(tail(entry).sign_terms);
    for (groups, top_bit) in
        cast_slice_mut::<_, [u8; LANES]>(signs).chunks_exact_mut(levels.len()).zip([3, 7])
    {
        for (group, &word) in groups.iter_mut().zip(levels) {
            // The product gathers a bit from each of the four bytes.
            let signs = (word as u32 >> top_bit & 0x0101_0101).wrapping_mul(0x0102_0408) >> 24;
            group[lane % LANES] |= (signs as u8) << (lane / LANES * 4);
        }
    }
}
