//! The items as bytes, sixty-four at a time, in the order in which a scan takes them.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::filter::{TILE, Words};
use super::quantiser::Quantiser;
use crate::store;
use crate::vectors::points::{Point, Points};

/// Tiles are taken in this many interleaved rounds, so that bounds tighten early on sorted data too.
const ROUNDS: usize = 16;
/// The tiles are kept from this scan on. Making them costs about as much as the scans before it.
const FIRST_CACHED_SCAN: usize = 3;
/// The most bytes of tiles that are kept. The vectors themselves may be in a file, and need no memory.
const MAX_CACHED_BYTES: usize = 1 << 30;

/// The items of a scan, by their places in it.
#[derive(Clone, Copy)]
pub struct Scanned<'a> {
    pub points: &'a Points<'a>,
    /// The item in each place, unless all are scanned.
    pub list: Option<&'a [u32]>,
}

impl<'a> Scanned<'a> {
    #[inline]
    pub fn count(&self) -> usize {
        self.list.map_or(self.points.count(), <[u32]>::len)
    }

    #[inline(always)]
    pub fn item(&self, place: usize) -> usize {
        self.list.map_or(place, |list| list[place] as usize)
    }

    #[inline(always)]
    pub fn get(&self, place: usize) -> store::Result<Point<'a>> {
        self.points.get(self.item(place))
    }
}

/// The number of turns in a scan of so many items. Each turn takes one tile.
pub fn turns(items: usize) -> usize {
    items.div_ceil(TILE).next_multiple_of(ROUNDS)
}

/// The items of each of these turns. A few turns have none.
pub fn items_of(turns: Range<usize>, items: usize) -> impl Iterator<Item = Range<usize>> {
    let per_round = items.div_ceil(TILE * ROUNDS);
    turns.map(move |turn| {
        let first = TILE * (turn % per_round * ROUNDS + turn / per_round);
        first.min(items)..(first + TILE).min(items)
    })
}

/// Makes tiles. A tile holds its items' initial scores, and then their bytes, four dimensions at a time.
pub struct Tiler<'a> {
    items: Scanned<'a>,
    quantiser: &'a Quantiser,
    /// One vector's bytes, padded with zeros.
    words: Vec<i32>,
}

impl<'a> Tiler<'a> {
    pub fn new(items: Scanned<'a>, quantiser: &'a Quantiser) -> Self {
        Self { items, quantiser, words: vec![0; tile_length(items.points) - 1] }
    }

    pub fn fill(&mut self, numbers: Range<usize>, tile: &mut [Words]) -> store::Result<()> {
        let points = numbers.map(|item| self.items.get(item)).collect::<store::Result<Vec<_>>>()?;
        for (place, point) in points.iter().enumerate() {
            points.get(place + 2).inspect(|later| later.prefetch());
            let bytes = &mut bytemuck::cast_slice_mut(&mut self.words)[..self.items.points.dimension()];
            tile[0].0[place] = self.quantiser.item(point, bytes);
            tile[1..].iter_mut().zip(&self.words).for_each(|(words, &word)| words.0[place] = word);
        }
        Ok(())
    }
}

pub fn tile_length(items: &Points<'_>) -> usize {
    1 + items.dimension().div_ceil(4)
}

/// The tile of every turn.
pub struct Tiles {
    pub quantiser: Quantiser,
    length: usize,
    words: Vec<Words>,
}

impl Tiles {
    fn new(items: &Points<'_>) -> store::Result<Self> {
        let items = Scanned { points: items, list: None };
        let (quantiser, length, turns) =
            (Quantiser::fit(items)?, tile_length(items.points), turns(items.count()));
        let mut words = vec![Words::zeroed(); turns * length];
        let numbers: Vec<_> = items_of(0..turns, items.count()).collect();
        words.par_chunks_mut(length).zip(numbers).try_for_each_init(
            || Tiler::new(items, &quantiser),
            |tiler, (tile, numbers)| tiler.fill(numbers, tile),
        )?;
        Ok(Self { quantiser, length, words })
    }

    #[inline]
    pub fn get(&self, turn: usize) -> &[Words] {
        &self.words[turn * self.length..][..self.length]
    }
}

/// Keeps the tiles of items that are scanned again and again, as by a loop over single queries.
#[derive(Default)]
pub struct TileCache {
    scans: AtomicUsize,
    tiles: OnceLock<Tiles>,
}

impl TileCache {
    /// Counts a scan of `items`, and returns their tiles once they are kept.
    pub fn for_scan(&self, items: &Points<'_>) -> store::Result<Option<&Tiles>> {
        // No scan waits for the one that makes them: it may run inside that one, on the same pool of threads.
        if self.scans.fetch_add(1, Ordering::Relaxed) + 1 == FIRST_CACHED_SCAN
            && turns(items.count()) * tile_length(items) * size_of::<Words>() <= MAX_CACHED_BYTES
        {
            let tiles = Tiles::new(items)?;
            self.tiles.get_or_init(|| tiles);
        }
        Ok(self.tiles.get())
    }
}
