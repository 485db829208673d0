//! Exact integer products, a tile at a time. A word of 32 bits holds four 8-bit coordinates or two 16-bit ones.

use bytemuck::{cast, cast_slice, cast_slice_mut};
use lp_core::simd::{Arch, CacheLine, Extension, Instructions, Kernel, prefetch};
use rayon::prelude::*;

use crate::select::search::tiles::SIDE;

/// Targets whose words fill a cache line.
const PANEL: usize = 16;
/// Candidates whose sums are held in registers together.
const GROUP: usize = 6;
/// Single rows are fetched this many pairs before their turn.
const PAIRS_AHEAD: usize = 4;
/// Flipping these bits raises four signed bytes by 128.
const RAISE: u32 = 0x8080_8080;

/// How coordinates are packed and multiplied on this CPU.
#[derive(Clone, Copy, Debug)]
pub(super) struct Multiplier {
    arch: Arch,
    /// Whether coordinates have 8 bits. The instruction then takes the targets' as unsigned, raised by 128.
    takes_bytes: bool,
}

/// Rows of words, each of which starts a cache line.
pub(super) struct Rows {
    lines: Vec<CacheLine>,
    depth: usize,
}

/// Some candidates, laid out for products.
pub(super) struct Packed {
    groups: Vec<[u32; GROUP]>,
    depth: usize,
    /// For each, what raising the targets' coordinates adds to its products.
    pub excesses: Vec<i32>,
}

impl Rows {
    pub fn zeros(count: usize, depth: usize) -> Self {
        Self { lines: vec![CacheLine::default(); count * depth.div_ceil(PANEL)], depth }
    }

    /// The words in a row.
    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn words(&self, row: usize) -> &[u32] {
        &cast_slice(self.padded(row))[..self.depth]
    }

    pub fn par_words_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [u32]> {
        self.lines.par_chunks_exact_mut(self.depth.div_ceil(PANEL)).map(cast_slice_mut)
    }

    pub fn footprint(&self) -> usize {
        size_of_val(&self.lines[..])
    }

    #[inline(always)]
    fn padded(&self, row: usize) -> &[CacheLine] {
        let length = self.depth.div_ceil(PANEL);
        &self.lines[row * length..][..length]
    }
}

impl Multiplier {
    /// The fastest for coordinates that fit in 8 bits, or in 16. Only VNNI multiplies whole bytes exactly, and
    /// without vector instructions floats are faster.
    pub fn of(arch: Arch, fits_bytes: bool) -> Option<Self> {
        (!matches!(arch, Arch::Scalar))
            .then_some(Self { arch, takes_bytes: fits_bytes && Extension::Vnni.is_in(arch) })
    }

    /// The words that hold so many coordinates.
    pub fn depth(self, dimensions: usize) -> usize {
        dimensions.div_ceil(if self.takes_bytes { 4 } else { 2 })
    }

    #[inline(always)]
    pub fn pack(self, coordinates: &[i16], words: &mut [u32]) {
        if self.takes_bytes {
            cast_slice_mut::<u32, i8>(words).iter_mut().zip(coordinates).for_each(|(out, &x)| *out = x as i8);
        } else {
            cast_slice_mut(words)[..coordinates.len()].copy_from_slice(coordinates);
        }
    }

    pub fn unpack(self, words: &[u32], coordinates: &mut [f32]) {
        let outs = coordinates.iter_mut();
        if self.takes_bytes {
            outs.zip(cast_slice::<u32, i8>(words)).for_each(|(out, &x)| *out = x.into());
        } else {
            outs.zip(cast_slice::<u32, i16>(words)).for_each(|(out, &x)| *out = x.into());
        }
    }

    /// Lays out whole blocks of targets: for each panel and each word, a cache line.
    pub fn pack_targets(self, rows: &Rows) -> Vec<CacheLine> {
        let (raise, count) =
            (if self.takes_bytes { RAISE } else { 0 }, rows.lines.len() / rows.padded(0).len());
        let mut panels = vec![CacheLine::default(); count / PANEL * rows.depth];
        panels.par_chunks_mut(rows.depth).enumerate().for_each(|(number, panel)| {
            let rows = (number * PANEL..).take(PANEL).map(|row| rows.words(row));
            interleave::<PANEL>(rows, raise, cast_slice_mut(panel));
        });
        panels
    }

    pub fn pack_candidates(self, rows: &Rows, candidates: &[usize]) -> Packed {
        let mut groups = vec![[0; GROUP]; candidates.len().div_ceil(GROUP) * rows.depth];
        for (group, members) in groups.chunks_mut(rows.depth).zip(candidates.chunks(GROUP)) {
            interleave(members.iter().map(|&row| rows.words(row)), 0, group);
        }
        let excesses = candidates.iter().map(|&row| self.excess(rows.words(row))).collect();
        Packed { groups, depth: rows.depth, excesses }
    }

    /// What raising the targets' coordinates adds to a candidate's products.
    pub fn excess(self, words: &[u32]) -> i32 {
        let bytes = if self.takes_bytes { cast_slice::<u32, i8>(words) } else { &[] };
        128 * bytes.iter().map(|&byte| i32::from(byte)).sum::<i32>()
    }

    /// Writes each candidate's products with a block of targets.
    pub fn multiply(self, candidates: &Packed, panels: &[CacheLine], block: usize, out: &mut [[i32; SIDE]]) {
        let (groups, depth) = (&candidates.groups, candidates.depth);
        let panels = &panels[block * SIDE / PANEL * depth..][..SIDE / PANEL * depth];
        if self.takes_bytes {
            Tile::<true> { groups, panels, depth, out }.dispatch_on(self.arch);
        } else {
            Tile::<false> { groups, panels, depth, out }.dispatch_on(self.arch);
        }
    }

    /// The same for single places of a tile, each a line and a column.
    pub fn multiply_some(
        self,
        (ours, candidates): (&Rows, &[usize]),
        (theirs, block): (&Rows, usize),
        places: &[[u8; 2]],
    ) -> Vec<i32> {
        if self.takes_bytes {
            Pairs::<true> { ours, candidates, theirs, block, places }.dispatch_on(self.arch)
        } else {
            Pairs::<false> { ours, candidates, theirs, block, places }.dispatch_on(self.arch)
        }
    }
}

fn interleave<'r, const ROWS: usize>(
    rows: impl Iterator<Item = &'r [u32]>,
    raise: u32,
    out: &mut [[u32; ROWS]],
) {
    for (place, row) in rows.enumerate() {
        out.iter_mut().zip(row).for_each(|(line, word)| line[place] = word ^ raise);
    }
}

#[inline(always)]
fn add_products<const BYTES: bool, S: Instructions>(
    simd: S,
    sums: S::Vector,
    theirs: S::Vector,
    ours: S::Vector,
) -> S::Vector {
    if BYTES { simd.add_dots(sums, theirs, ours) } else { simd.add_pair_dots(sums, theirs, ours) }
}

/// All the products of a tile.
struct Tile<'a, const BYTES: bool> {
    groups: &'a [[u32; GROUP]],
    panels: &'a [CacheLine],
    depth: usize,
    out: &'a mut [[i32; SIDE]],
}

impl<const BYTES: bool> Kernel for Tile<'_, BYTES> {
    type Output = ();
    const EXTENSION: Option<Extension> = Some(Extension::Vnni);

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) {
        if S::REGISTERS >= 32 { self.multiply::<S, 4>(simd) } else { self.multiply::<S, 1>(simd) }
    }
}

impl<const BYTES: bool> Tile<'_, BYTES> {
    /// Takes so many `PANELS` at a time, at most four, that their sums with a group fill the registers.
    #[inline(always)]
    fn multiply<S: Instructions, const PANELS: usize>(self, simd: S) {
        let Self { groups, panels, depth, out } = self;
        for (number, panels) in panels.chunks_exact(PANELS * depth).enumerate() {
            let [a, b, c, d] = [0, 1, 2, 3].map(|panel| &panels[panel % PANELS * depth..][..depth]);
            for (group, lines) in groups.chunks_exact(depth).zip(out.chunks_mut(GROUP)) {
                let mut sums = [[simd.splat(0); PANELS]; GROUP];
                for ((((ours, &a), &b), &c), &d) in group.iter().zip(a).zip(b).zip(c).zip(d) {
                    for (sums, &word) in sums.iter_mut().zip(ours) {
                        let word = simd.splat(word as i32);
                        for (sum, theirs) in sums.iter_mut().zip(cast::<_, [S::Vector; 4]>([a, b, c, d])) {
                            *sum = add_products::<BYTES, S>(simd, *sum, theirs, word);
                        }
                    }
                }
                for (line, sums) in lines.iter_mut().zip(sums) {
                    line[number * PANELS * PANEL..][..PANELS * PANEL].copy_from_slice(cast_slice(&sums));
                }
            }
        }
    }
}

/// The products at some places of a tile.
struct Pairs<'r, const BYTES: bool> {
    ours: &'r Rows,
    candidates: &'r [usize],
    theirs: &'r Rows,
    block: usize,
    places: &'r [[u8; 2]],
}

impl<const BYTES: bool> Kernel for Pairs<'_, BYTES> {
    type Output = Vec<i32>;
    const EXTENSION: Option<Extension> = Some(Extension::Vnni);

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) -> Vec<i32> {
        let (mut products, raise) =
            (vec![0; self.places.len()], simd.splat(if BYTES { RAISE as i32 } else { 0 }));
        for (pair, product) in products.iter_mut().enumerate() {
            let [ours, theirs] = self.rows(pair);
            let [our_next, their_next] = self.rows((pair + PAIRS_AHEAD).min(self.places.len() - 1));
            let mut sums = simd.splat(0);
            for (line, (&ours, &theirs)) in ours.iter().zip(theirs).enumerate() {
                prefetch(our_next, line);
                prefetch(their_next, line);
                sums = add_products::<BYTES, S>(simd, sums, simd.xor(cast(theirs), raise), cast(ours));
            }
            *product = simd.sum(sums);
        }
        products
    }
}

impl<const BYTES: bool> Pairs<'_, BYTES> {
    #[inline(always)]
    fn rows(&self, pair: usize) -> [&[CacheLine]; 2] {
        let [line, column] = self.places[pair].map(usize::from);
        [self.ours.padded(self.candidates[line]), self.theirs.padded(self.block * SIDE + column)]
    }
}
