//! One query's way through some cells to its candidates.
//!
//! All the signs of a round of cells are scanned first. The levels of the few best then set a limit, the estimate of
//! the last wanted neighbour, and only the items whose signs leave them a chance against it have their levels read.

use lp_core::distance::{dot, squared_euclidean};
use lp_core::simd::{Instructions, Kernel, LANES, Line, lesser, prefetch, prefetch_slice, set_bits};

use super::Codes;
use super::cells::Keys;
use super::embedding::Query;
use super::encoding::STEP;
use super::estimates::{Offset, Shared};
use super::layout::{BLOCK_ITEMS, parts};
use crate::store;
use crate::vectors::{Metric, Subset};

/// The blocks whose estimates are held at a time.
const BLOCKS_PER_ROUND: usize = 192;
/// The share of the reach whose cells have a round of their own, for a tight limit, if they have so many blocks.
const FIRST_SHARE: f32 = 0.5;
const MIN_BLOCKS: usize = 12;
/// A query whose residual is up to this many times the usual one doubts that much more. Its neighbours stand out less.
const STRANGEST: f32 = 2.0;
/// The blocks that are on their way from memory while one is scanned.
const BLOCKS_AHEAD: usize = 2;
/// The standard error of a product with signs, and with levels, for a query of unit length.
const CODE_ERRORS: [f32; 2] = [0.6, 0.1 / STEP];
/// The error of taking ℓ1 distances for Euclidean ones, likewise.
const L1_ERRORS: [f32; 2] = [0.3, 0.6 / STEP];
/// The share of a query's squared length that counts as distance, for the error of rounding it without an anchor.
const ROUNDING: f32 = 0.005;

/// How many standard errors from the limit an item may be and still go on: by its signs, and by its levels.
pub type Margins = [f32; 2];

/// An item that may be among the wanted.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub estimate: f32,
    /// The estimate less its margin.
    pub low: f32,
    pub item: u32,
}

struct Visit<'a> {
    cell: u32,
    key: f32,
    records: &'a [i32],
    /// Its place among the offsets.
    offset: usize,
    shared: Shared,
}

struct Block<'a> {
    lines: &'a [Line],
    visit: u32,
    /// The place of its first item in the cell.
    first: u32,
}

/// The state of a query, and room that later queries use again.
pub struct Scan<'a> {
    codes: &'a Codes,
    metric: Metric,
    among: Option<&'a Subset>,
    query: Query<'a>,
    square: f32,
    doubt: f32,
    margins: Margins,
    count: usize,
    /// The `count`-th least estimate so far.
    limit: f32,
    /// The cells with keys up to this have been scanned.
    covered: f32,
    /// The items in those cells.
    pub scanned: usize,
    /// The items whose signs left them a chance, and those of them that are not `among` the allowed.
    pub chances: [usize; 2],
    candidates: Vec<Candidate>,
    /// The first is the query without an anchor.
    offsets: Vec<Offset>,
    origin: Vec<f32>,
    cells: Vec<u32>,
    places: Vec<u32>,
    visits: Vec<Visit<'a>>,
    blocks: Vec<Block<'a>>,
    estimates: Vec<[f32; BLOCK_ITEMS]>,
    records: Vec<(&'a [i32], u32)>,
}

impl<'a> Scan<'a> {
    pub fn new(codes: &'a Codes, metric: Metric, among: Option<&'a Subset>) -> Self {
        const ROOM: usize = BLOCKS_PER_ROUND + BLOCK_ITEMS;
        Self {
            codes,
            metric,
            among,
            query: Query::default(),
            square: 0.0,
            doubt: 0.0,
            margins: [0.0; 2],
            count: 0,
            limit: 0.0,
            covered: 0.0,
            scanned: 0,
            chances: [0; 2],
            candidates: Vec::with_capacity(2 * BLOCK_ITEMS),
            offsets: vec![Offset::default()],
            origin: vec![0.0; codes.embedding.width()],
            cells: Vec::with_capacity(ROOM),
            places: Vec::with_capacity(ROOM),
            visits: Vec::with_capacity(2 * BLOCK_ITEMS),
            blocks: Vec::with_capacity(ROOM),
            estimates: Vec::with_capacity(ROOM),
            records: Vec::with_capacity(ROOM),
        }
    }

    /// Starts on a query for so many neighbours.
    pub fn start(&mut self, query: Query<'a>, count: usize, margins: Margins) {
        (self.query, self.count, self.margins) = (query, count, margins);
        (self.limit, self.covered, self.scanned, self.chances) = (f32::MAX, f32::NEG_INFINITY, 0, [0; 2]);
        self.square = dot(query.coordinates, query.coordinates) as f32;
        let strangeness = query.residual / self.codes.usual_residual.max(f32::MIN_POSITIVE);
        self.doubt = 2.0 * query.residual.sqrt() * strangeness.clamp(1.0, STRANGEST);
        self.candidates.clear();
        Round(self).dispatch();
    }

    /// Whether it has as many candidates as are wanted.
    pub fn is_full(&self) -> bool {
        self.candidates.len() >= self.count
    }

    /// The items that are left to rank.
    pub fn finish(&mut self) -> &[Candidate] {
        self.candidates.retain(|candidate| candidate.low <= self.limit);
        &self.candidates
    }

    /// Scans the cells with keys up to `limit` that it has not scanned yet, roughly the nearest first.
    pub fn cover(&mut self, keys: &Keys<'_>, limit: f32) -> store::Result<()> {
        let mut cells = std::mem::take(&mut self.cells);
        for share in [FIRST_SHARE, 1.0] {
            let limit = limit - (1.0 - share) * (limit - keys.least());
            cells.clear();
            AtMost { values: keys.values(), limit, places: &mut cells }.dispatch();
            for &cell in &cells {
                let key = keys.values()[cell as usize];
                if key > self.covered {
                    self.plan(cell, key)?;
                }
                if self.blocks.len() >= BLOCKS_PER_ROUND {
                    Cells(self).dispatch();
                }
            }
            self.covered = self.covered.max(limit);
            if self.blocks.len() >= MIN_BLOCKS || (share == 1.0 && !self.visits.is_empty()) {
                Cells(self).dispatch();
            }
        }
        self.cells = cells;
        Ok(())
    }

    /// An item's estimate from its signs and that from its levels, each with its standard error.
    pub fn estimates_of(
        &mut self,
        keys: &Keys<'_>,
        cell: u32,
        place: usize,
    ) -> store::Result<[(f32, f32); 2]> {
        self.plan(cell, keys.values()[cell as usize])?;
        Ok(Item(self, place).dispatch())
    }

    /// Adds a cell to the round.
    #[inline]
    fn plan(&mut self, number: u32, key: f32) -> store::Result<()> {
        let (layout, visit) = (&self.codes.layout, self.visits.len() as u32);
        let cell = layout.cell(number)?;
        self.scanned += layout.sizes()[number as usize] as usize;
        self.visits.push(Visit {
            cell: number,
            key,
            records: cell.records,
            offset: 0,
            shared: Shared::default(),
        });
        let (mut rest, mut first) = (cell.blocks, 0);
        while let Some((lines, later)) = rest.split_at_checked(layout.block_lines()) {
            self.blocks.push(Block { lines, visit, first });
            (rest, first) = (later, first + BLOCK_ITEMS as u32);
        }
        Ok(())
    }

    /// Measures the query against the centres of the round.
    #[inline(always)]
    fn prepare<S: Instructions>(&mut self, simd: S) {
        let (cells, query, mut anchors) = (&self.codes.cells, self.query.coordinates, 0);
        let extra = if self.metric == Metric::L1 { L1_ERRORS } else { [0.0; 2] };
        let (doubt, own) = (self.doubt, self.square);
        for visit in &mut self.visits {
            let (centre_square, product) = cells.square_and_product(visit.cell, visit.key);
            let mut base_error = 2.0 * cells.product_error() * (own * centre_square).sqrt();
            let (base, square) = if cells.is_dot() {
                (-2.0 * product, own)
            } else if cells.is_anchor(visit.cell) {
                let centre = cells.centres().row(visit.cell as usize);
                anchors += 1;
                self.offsets.resize_with(self.offsets.len().max(anchors + 1), Offset::default);
                self.offsets[anchors].set(simd, query, centre);
                (visit.offset, base_error) = (anchors, 0.0);
                let square = squared_euclidean(query, centre) as f32;
                (square, square + 0.1 * self.codes.embedding.rounding() * own)
            } else {
                let square = own + centre_square - 2.0 * product;
                (square, square.max(0.0) + ROUNDING * own)
            };
            let errors = [0, 1].map(|code| (CODE_ERRORS[code] + extra[code]) * square.sqrt());
            visit.shared = Shared { base, errors, base_error: base_error + f32::EPSILON * square, doubt };
        }
    }

    /// Estimates the round's items from their signs.
    #[inline(always)]
    fn scan<S: Instructions>(&mut self, simd: S) {
        self.estimates.clear();
        for (number, block) in self.blocks.iter().enumerate() {
            if let Some(later) = self.blocks.get(number + BLOCKS_AHEAD) {
                (0..later.lines.len()).for_each(|line| prefetch(later.lines, line));
            }
            let visit = &self.visits[block.visit as usize];
            self.estimates.push(self.offsets[visit.offset].rough(
                simd,
                block.lines,
                &visit.shared,
                self.margins[0],
            ));
        }
    }

    /// A value that a few more than `count` of the round's estimates are at most, or at least 32, if any are left.
    #[inline(always)]
    fn first_limit(&self) -> f32 {
        let mut lanes = [f32::MAX; BLOCK_ITEMS];
        for estimates in &self.estimates {
            for lane in 0..BLOCK_ITEMS {
                lanes[lane] = lesser(estimates[lane], lanes[lane]);
            }
        }
        let (rank, mut limit) = ((self.count + self.count / 4 + 2).min(BLOCK_ITEMS) as u32, f32::MAX);
        for lane in lanes {
            let at_most =
                lanes.iter().fold(0_u32, |count, &other| count.wrapping_add(u32::from(other <= lane)));
            limit = lesser(if at_most >= rank { lane } else { f32::MAX }, limit);
        }
        limit
    }

    /// Reads the levels of the items whose estimates are at most `limit`, and takes those items out of the round.
    #[inline(always)]
    fn refine<S: Instructions>(&mut self, simd: S, limit: f32) {
        self.places.clear();
        AtMost { values: self.estimates.as_flattened(), limit, places: &mut self.places }.run(simd);
        self.records.clear();
        let words = self.codes.layout.record_words();
        for &place in &self.places {
            let (block, lane) = (place as usize / BLOCK_ITEMS, place as usize % BLOCK_ITEMS);
            self.estimates[block][lane] = f32::INFINITY;
            let Block { visit, first, .. } = self.blocks[block];
            let start = (first as usize + lane) * words;
            // Only in a forged file has an empty place an estimate.
            if let Some(record) = self.visits[visit as usize].records.get(start..start + words) {
                prefetch_slice(record);
                prefetch(record, words - 1);
                self.records.push((record, visit));
            }
        }
        self.chances[0] += self.records.len();
        let before = self.candidates.len();
        for &(record, visit) in &self.records {
            let (visit, item) = (&self.visits[visit as usize], parts(record).2);
            if self.among.is_some_and(|among| !among.contains(item)) {
                self.chances[1] += 1;
                continue;
            }
            let (estimate, error) = self.offsets[visit.offset].fine(simd, record, &visit.shared);
            let low = estimate - self.margins[1] * error;
            // Pushed in any case, since a branch on it would often be mispredicted.
            self.candidates.push(Candidate { estimate, low, item });
            self.candidates.truncate(self.candidates.len() - usize::from(low > self.limit));
        }
        if self.candidates.len() > before && self.is_full() {
            let order = |a: &Candidate, b: &Candidate| a.estimate.total_cmp(&b.estimate);
            self.limit =
                self.candidates.select_nth_unstable_by(self.count - 1, order).1.estimate.min(f32::MAX);
        }
    }
}

/// Rounds the query.
struct Round<'s, 'a>(&'s mut Scan<'a>);

impl Kernel for Round<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) {
        self.0.offsets[0].set(simd, self.0.query.coordinates, &self.0.origin);
    }
}

/// Scans the planned cells.
struct Cells<'s, 'a>(&'s mut Scan<'a>);

impl Kernel for Cells<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) {
        let scan = self.0;
        scan.blocks.iter().take(BLOCKS_AHEAD).for_each(|block| prefetch_slice(block.lines));
        scan.prepare(simd);
        scan.scan(simd);
        loop {
            let is_last = scan.is_full();
            let limit = if is_last { scan.limit } else { scan.first_limit() };
            scan.refine(simd, limit);
            if is_last || limit == f32::MAX {
                break;
            }
        }
        scan.visits.clear();
        scan.blocks.clear();
    }
}

/// Estimates the item at one place of the planned cell.
struct Item<'s, 'a>(&'s mut Scan<'a>, usize);

impl Kernel for Item<'_, '_> {
    type Output = [(f32, f32); 2];

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) -> Self::Output {
        let Self(scan, place) = self;
        scan.prepare(simd);
        let (visit, block) = (scan.visits.remove(0), scan.blocks[place / BLOCK_ITEMS].lines);
        scan.blocks.clear();
        let (offset, words) = (&scan.offsets[visit.offset], scan.codes.layout.record_words());
        let rough = offset.rough(simd, block, &visit.shared, 0.0)[place % BLOCK_ITEMS];
        let error = rough - offset.rough(simd, block, &visit.shared, 1.0)[place % BLOCK_ITEMS];
        [(rough, error), offset.fine(simd, &visit.records[place * words..][..words], &visit.shared)]
    }
}

/// Appends the place of each value that is at most `limit`. The values come in sixteens.
struct AtMost<'a> {
    values: &'a [f32],
    limit: f32,
    places: &'a mut Vec<u32>,
}

impl Kernel for AtMost<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) {
        // Four lines to a mask, since each loop over a mask ends with a branch that is hard to predict.
        let (groups, rest) = self.values.as_chunks::<LANES>().0.as_chunks::<4>();
        for group in 0..=groups.len() {
            let mask = match groups.get(group) {
                Some(lines) => at_most(simd, lines, self.limit),
                None => at_most(simd, rest, self.limit),
            };
            for place in set_bits(mask) {
                self.places.push((4 * LANES * group + place) as u32);
            }
        }
    }
}

#[inline(always)]
fn at_most<S: Instructions>(simd: S, lines: &[[f32; LANES]], limit: f32) -> u64 {
    let mut mask = 0;
    for (number, line) in lines.iter().enumerate() {
        mask |= u64::from(simd.at_most(line, limit)) << (number * LANES);
    }
    mask
}
