//! Exact integer products, a tile at a time. A word of 32 bits holds four 8-bit coordinates or two 16-bit ones.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_slice, cast_slice_mut};
use rayon::prelude::*;

use crate::select::search::tiles::{CacheLine, SIDE};
use lp_core::simd::prefetch;

/// Targets whose words fill a cache line.
const PANEL: usize = 16;
/// Candidates whose sums are held in registers together.
const GROUP: usize = 6;
/// Single rows are fetched this many pairs before their turn.
const PAIRS_AHEAD: usize = 4;
/// Flipping these bits raises four signed bytes by 128.
const RAISE: u32 = 0x8080_8080;

/// An instruction that this CPU has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Multiplier(Instruction);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Instruction {
    Vnni8,
    Vnni16,
    Avx2,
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
        Self { lines: vec![CacheLine([0; 64]); count * depth.div_ceil(PANEL)], depth }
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
    /// The fastest for coordinates that fit in 8 bits, or in 16.
    pub fn of(arch: pulp::Arch, fits_bytes: bool) -> Option<Self> {
        Some(Self(match arch {
            pulp::Arch::V4(_) if is_x86_feature_detected!("avx512vnni") => {
                if fits_bytes {
                    Instruction::Vnni8
                } else {
                    Instruction::Vnni16
                }
            }
            pulp::Arch::V4(_) | pulp::Arch::V3(_) => Instruction::Avx2,
            _ => return None,
        }))
    }

    /// Whether coordinates have 8 bits. The instruction then takes the targets' as unsigned, raised by 128.
    fn takes_bytes(self) -> bool {
        self.0 == Instruction::Vnni8
    }

    /// The words that hold so many coordinates.
    pub fn depth(self, dimensions: usize) -> usize {
        dimensions.div_ceil(if self.takes_bytes() { 4 } else { 2 })
    }

    #[inline(always)]
    pub fn pack(self, coordinates: &[i16], words: &mut [u32]) {
        if self.takes_bytes() {
            cast_slice_mut::<u32, i8>(words).iter_mut().zip(coordinates).for_each(|(out, &x)| *out = x as i8);
        } else {
            cast_slice_mut(words)[..coordinates.len()].copy_from_slice(coordinates);
        }
    }

    pub fn unpack(self, words: &[u32], coordinates: &mut [f32]) {
        let outs = coordinates.iter_mut();
        if self.takes_bytes() {
            outs.zip(cast_slice::<u32, i8>(words)).for_each(|(out, &x)| *out = x.into());
        } else {
            outs.zip(cast_slice::<u32, i16>(words)).for_each(|(out, &x)| *out = x.into());
        }
    }

    /// Lays out whole blocks of targets: for each panel and each word, a cache line.
    pub fn pack_targets(self, rows: &Rows) -> Vec<CacheLine> {
        let (raise, count) =
            (if self.takes_bytes() { RAISE } else { 0 }, rows.lines.len() / rows.padded(0).len());
        let mut panels = vec![CacheLine([0; 64]); count / PANEL * rows.depth];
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
        let bytes = if self.takes_bytes() { cast_slice::<u32, i8>(words) } else { &[] };
        128 * bytes.iter().map(|&byte| i32::from(byte)).sum::<i32>()
    }

    /// Writes each candidate's products with a block of targets.
    pub fn multiply(self, candidates: &Packed, panels: &[CacheLine], block: usize, out: &mut [[i32; SIDE]]) {
        let (groups, depth) = (&candidates.groups, candidates.depth);
        let panels = &panels[block * SIDE / PANEL * depth..][..SIDE / PANEL * depth];
        // SAFETY: `of` chooses an instruction only on a CPU that has it.
        unsafe {
            match self.0 {
                Instruction::Vnni8 => multiply_vnni::<true>(groups, cast_slice(panels), depth, out),
                Instruction::Vnni16 => multiply_vnni::<false>(groups, cast_slice(panels), depth, out),
                Instruction::Avx2 => multiply_avx2(groups, cast_slice(panels), depth, out),
            }
        }
    }

    /// The same for single places of a tile, each a line and a column.
    pub fn multiply_some(
        self,
        (ours, candidates): (&Rows, &[usize]),
        (theirs, block): (&Rows, usize),
        places: &[[u8; 2]],
    ) -> Vec<i32> {
        let mut products = vec![0; places.len()];
        let pairs = Pairs { ours, candidates, theirs, block, places };
        // SAFETY: as above.
        unsafe {
            match self.0 {
                Instruction::Vnni8 => multiply_pairs_vnni::<true>(pairs, &mut products),
                Instruction::Vnni16 => multiply_pairs_vnni::<false>(pairs, &mut products),
                Instruction::Avx2 => multiply_pairs_avx2(pairs, &mut products),
            }
        }
        products
    }
}

/// The rows at some places of a tile.
#[derive(Clone, Copy)]
struct Pairs<'r> {
    ours: &'r Rows,
    candidates: &'r [usize],
    theirs: &'r Rows,
    block: usize,
    places: &'r [[u8; 2]],
}

impl<'r> Pairs<'r> {
    /// Calls `visit` with each cache line of a pair's two rows, and meanwhile fetches those of a later pair.
    #[inline(always)]
    fn for_each_line(self, pair: usize, mut visit: impl FnMut(CacheLine, CacheLine)) {
        let [[ours, theirs], [our_next, their_next]] =
            [self.rows(pair), self.rows((pair + PAIRS_AHEAD).min(self.places.len() - 1))];
        for (line, (&ours, &theirs)) in ours.iter().zip(theirs).enumerate() {
            prefetch(our_next, line);
            prefetch(their_next, line);
            visit(ours, theirs);
        }
    }

    #[inline(always)]
    fn rows(self, pair: usize) -> [&'r [CacheLine]; 2] {
        let [line, column] = self.places[pair];
        [
            self.ours.padded(self.candidates[usize::from(line)]),
            self.theirs.padded(self.block * SIDE + usize::from(column)),
        ]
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

#[target_feature(enable = "avx512f,avx512vnni")]
fn multiply_vnni<const BYTES: bool>(
    groups: &[[u32; GROUP]],
    panels: &[__m512i],
    depth: usize,
    out: &mut [[i32; SIDE]],
) {
    const WIDE: usize = 4;
    for (number, panels) in panels.chunks_exact(WIDE * depth).enumerate() {
        let [a, b, c, d] = [0, 1, 2, 3].map(|panel| &panels[panel * depth..][..depth]);
        for (group, lines) in groups.chunks_exact(depth).zip(out.chunks_mut(GROUP)) {
            let mut sums = [[_mm512_setzero_si512(); WIDE]; GROUP];
            for ((((ours, &a), &b), &c), &d) in group.iter().zip(a).zip(b).zip(c).zip(d) {
                for (sums, &word) in sums.iter_mut().zip(ours) {
                    let word = _mm512_set1_epi32(word as i32);
                    for (sum, theirs) in sums.iter_mut().zip([a, b, c, d]) {
                        *sum = add_products::<BYTES>(*sum, theirs, word);
                    }
                }
            }
            for (line, sums) in lines.iter_mut().zip(sums) {
                line.as_chunks_mut::<{ WIDE * PANEL }>().0[number] = cast(sums);
            }
        }
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512vnni")]
fn add_products<const BYTES: bool>(sums: __m512i, theirs: __m512i, ours: __m512i) -> __m512i {
    if BYTES { _mm512_dpbusd_epi32(sums, theirs, ours) } else { _mm512_dpwssd_epi32(sums, theirs, ours) }
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn multiply_pairs_vnni<const BYTES: bool>(pairs: Pairs, products: &mut [i32]) {
    let raise = _mm512_set1_epi32(if BYTES { RAISE as i32 } else { 0 });
    for (pair, out) in products.iter_mut().enumerate() {
        let mut sums = _mm512_setzero_si512();
        pairs.for_each_line(pair, |ours, theirs| {
            sums = add_products::<BYTES>(sums, _mm512_xor_si512(cast(theirs), raise), cast(ours));
        });
        *out = _mm512_reduce_add_epi32(sums);
    }
}

#[target_feature(enable = "avx2")]
fn multiply_pairs_avx2(pairs: Pairs, products: &mut [i32]) {
    for (pair, out) in products.iter_mut().enumerate() {
        let mut sums = _mm256_setzero_si256();
        pairs.for_each_line(pair, |ours, theirs| {
            let ([a, b], [c, d]): ([__m256i; 2], [__m256i; 2]) = (cast(ours), cast(theirs));
            sums = _mm256_add_epi32(sums, _mm256_add_epi32(_mm256_madd_epi16(a, c), _mm256_madd_epi16(b, d)));
        });
        *out = cast::<_, [i32; 8]>(sums).into_iter().fold(0, i32::wrapping_add);
    }
}

#[target_feature(enable = "avx2")]
fn multiply_avx2(groups: &[[u32; GROUP]], panels: &[[__m256i; 2]], depth: usize, out: &mut [[i32; SIDE]]) {
    for (number, panel) in panels.chunks_exact(depth).enumerate() {
        for (group, lines) in groups.chunks_exact(depth).zip(out.chunks_mut(GROUP)) {
            let mut sums = [[_mm256_setzero_si256(); 2]; GROUP];
            for (ours, &halves) in group.iter().zip(panel) {
                for (sums, &word) in sums.iter_mut().zip(ours) {
                    let word = _mm256_set1_epi32(word as i32);
                    for (sum, theirs) in sums.iter_mut().zip(halves) {
                        *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(theirs, word));
                    }
                }
            }
            for (line, sums) in lines.iter_mut().zip(sums) {
                line.as_chunks_mut::<PANEL>().0[number] = cast(sums);
            }
        }
    }
}
