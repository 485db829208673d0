//! [`Instructions`] on AVX2, where a vector takes two registers.

use std::arch::x86_64::*;

use bytemuck::cast;
use pulp::x86::V3;

use super::{BLOCK, Instructions, LANES, Lane, MAX_SIGNED, array_at};

#[derive(Clone, Copy)]
pub(super) struct Avx2(pub V3);

type Vector = [__m256i; 2];

/// One instruction on both halves of two vectors.
macro_rules! halves {
    ($simd:ident.$instruction:ident($a:ident, $b:ident)) => {
        [$simd.0.avx2.$instruction($a[0], $b[0]), $simd.0.avx2.$instruction($a[1], $b[1])]
    };
}

impl Instructions for Avx2 {
    type Vector = Vector;
    const REGISTERS: usize = 8;

    #[inline(always)]
    fn splat(self, word: i32) -> Vector {
        [self.0.avx._mm256_set1_epi32(word); 2]
    }

    #[inline(always)]
    fn load_partial(self, words: &[[u8; 4]]) -> Vector {
        let (whole, rest) = words.as_chunks::<8>();
        let last = match rest.len() {
            0 => self.0.avx._mm256_setzero_si256(),
            // SAFETY: `self` vouches for AVX2, and the mask covers only the lanes of `rest`.
            count => unsafe {
                _mm256_maskload_epi32(rest.as_ptr().cast(), self.spread_half::<i32>((1 << count) - 1))
            },
        };
        whole.first().map_or([last, self.0.avx._mm256_setzero_si256()], |&first| [cast(first), last])
    }

    #[inline(always)]
    fn and(self, a: Vector, b: Vector) -> Vector {
        halves!(self._mm256_and_si256(a, b))
    }

    #[inline(always)]
    fn xor(self, a: Vector, b: Vector) -> Vector {
        halves!(self._mm256_xor_si256(a, b))
    }

    #[inline(always)]
    fn add<T: Lane>(self, a: Vector, b: Vector) -> Vector {
        match size_of::<T>() {
            1 => halves!(self._mm256_add_epi8(a, b)),
            2 => halves!(self._mm256_add_epi16(a, b)),
            _ => halves!(self._mm256_add_epi32(a, b)),
        }
    }

    #[inline(always)]
    fn sub<T: Lane>(self, a: Vector, b: Vector) -> Vector {
        match size_of::<T>() {
            1 => halves!(self._mm256_sub_epi8(a, b)),
            2 => halves!(self._mm256_sub_epi16(a, b)),
            _ => halves!(self._mm256_sub_epi32(a, b)),
        }
    }

    #[inline(always)]
    fn sum(self, [low, high]: Vector) -> i32 {
        cast::<_, [i32; 8]>(self.0.avx2._mm256_add_epi32(low, high)).into_iter().fold(0, i32::wrapping_add)
    }

    #[inline(always)]
    fn spread<T: Lane>(self, mask: u64) -> Vector {
        [self.spread_half::<T>(mask), self.spread_half::<T>(mask >> (BLOCK / 2 / size_of::<T>()))]
    }

    /// Spreading a mask in order takes a shuffle and a comparison for each register. Here each lane tests a bit of
    /// the part of the mask that a broadcast leaves in it, and the sums are put in order once, at the end.
    #[inline(always)]
    fn sums_where<T: Lane, const N: usize>(
        self,
        base: i32,
        pairs: impl Iterator<Item = [(u64, i32); 2]>,
    ) -> [Vector; N] {
        let (bits, mut sums) = (const { tested_bits::<N>() }.map(cast::<_, Vector>), [self.splat(0); N]);
        for pair in pairs {
            for (mask, term) in pair {
                let mask = [self.0.avx._mm256_set1_epi64x(mask as i64); 2];
                for (sums, &bits) in sums.iter_mut().zip(&bits) {
                    *sums =
                        self.add::<T>(*sums, self.times_sign::<T>(self.splat(term), self.and(mask, bits)));
                }
            }
        }
        // The lanes that test their top bit have subtracted.
        sums[N - 1] = self.times_sign::<T>(sums[N - 1], bits[N - 1]);
        for _ in 0..N.ilog2() + 2 {
            let before = sums;
            for (number, sums) in sums.iter_mut().enumerate() {
                *sums =
                    self.interleave::<T>(before.as_flattened()[number], before.as_flattened()[N + number]);
            }
        }
        for sums in &mut sums {
            if N == 1 {
                // Interleaving works within 128 bits, and so gathers only four of the lanes of each byte of the mask.
                let (unordered, order) = (*sums, [cast::<[i32; 8], _>([0, 4, 1, 5, 2, 6, 3, 7]); 2]);
                *sums = halves!(self._mm256_permutevar8x32_epi32(unordered, order));
            }
            *sums = self.add::<T>(*sums, self.splat(base));
        }
        sums
    }

    #[inline(always)]
    fn greater<T: Lane>(self, a: Vector, b: Vector) -> u64 {
        let simd = self.0.avx2;
        match size_of::<T>() {
            1 => self.top_bits(cast(halves!(self._mm256_cmpgt_epi8(a, b)))),
            2 => {
                let [low, high] = halves!(self._mm256_cmpgt_epi16(a, b));
                // Packing works within 128 bits, so the two middle quarters come out exchanged.
                let bytes =
                    simd._mm256_permute4x64_epi64::<0b11_01_10_00>(simd._mm256_packs_epi16(low, high));
                u64::from(simd._mm256_movemask_epi8(bytes) as u32)
            }
            _ => self.signs(cast(halves!(self._mm256_cmpgt_epi32(a, b)))).into(),
        }
    }

    #[inline(always)]
    fn min_bytes(self, a: Vector, b: Vector) -> Vector {
        halves!(self._mm256_min_epu8(a, b))
    }

    #[inline(always)]
    fn max_bytes(self, a: Vector, b: Vector) -> Vector {
        halves!(self._mm256_max_epu8(a, b))
    }

    #[inline(always)]
    fn upper_bytes(self, [low, high]: Vector) -> Vector {
        [self.0.avx2._mm256_srli_epi16::<8>(low), self.0.avx2._mm256_srli_epi16::<8>(high)]
    }

    #[inline(always)]
    fn upper_nibbles(self, [low, high]: Vector) -> Vector {
        let shifted = [self.0.avx2._mm256_srli_epi16::<4>(low), self.0.avx2._mm256_srli_epi16::<4>(high)];
        self.and(shifted, self.splat(0x0f0f_0f0f))
    }

    #[inline(always)]
    fn shuffle(self, table: Vector, places: Vector) -> Vector {
        halves!(self._mm256_shuffle_epi8(table, places))
    }

    #[inline(always)]
    fn sum_quarters(self, vector: Vector) -> Vector {
        let (simd, [a, b, c, d]) = (self.0.avx2, cast(vector));
        let first = simd._mm256_add_epi16(simd._mm256_cvtepu8_epi16(a), simd._mm256_cvtepu8_epi16(b));
        let second = simd._mm256_add_epi16(simd._mm256_cvtepu8_epi16(c), simd._mm256_cvtepu8_epi16(d));
        let [low, high] = cast(simd._mm256_add_epi16(first, second));
        [simd._mm256_cvtepu16_epi32(low), simd._mm256_cvtepu16_epi32(high)]
    }

    #[inline(always)]
    fn byte_distances(self, a: Vector, b: Vector) -> Vector {
        halves!(self._mm256_sad_epu8(a, b))
    }

    #[inline(always)]
    fn add_pair_dots(self, sums: Vector, a: Vector, b: Vector) -> Vector {
        self.add::<i32>(sums, halves!(self._mm256_madd_epi16(a, b)))
    }

    #[inline(always)]
    fn add_dots(self, sums: Vector, unsigned: Vector, signed: Vector) -> Vector {
        self.add_pair_dots(
            sums,
            halves!(self._mm256_maddubs_epi16(unsigned, signed)),
            self.splat(0x0001_0001),
        )
    }

    #[inline(always)]
    fn short_dots(self, unsigned: Vector, signed: Vector) -> Vector {
        halves!(self._mm256_maddubs_epi16(unsigned, signed))
    }

    #[inline(always)]
    fn scaled_differences(self, a: &[f32; LANES], b: &[f32; LANES], scale: f32) -> [i8; LANES] {
        let (V3 { avx, sse2, .. }, max) = (self.0, f32::from(MAX_SIGNED));
        let (a, b): ([__m256; 2], [__m256; 2]) = (cast(*a), cast(*b));
        let mut shorts = [sse2._mm_setzero_si128(); 2];
        for half in 0..2 {
            let scaled = avx._mm256_mul_ps(avx._mm256_sub_ps(a[half], b[half]), avx._mm256_set1_ps(scale));
            let raised = avx._mm256_max_ps(scaled, avx._mm256_set1_ps(-max));
            let [low, high] =
                cast(avx._mm256_cvtps_epi32(avx._mm256_min_ps(raised, avx._mm256_set1_ps(max))));
            shorts[half] = sse2._mm_packs_epi32(low, high);
        }
        cast(sse2._mm_packs_epi16(shorts[0], shorts[1]))
    }

    #[inline(always)]
    fn at_most(self, values: &[f32; LANES], limit: f32) -> u16 {
        let (avx, [low, high], limit) = (self.0.avx, cast(*values), self.0.avx._mm256_set1_ps(limit));
        self.signs([
            avx._mm256_cmp_ps::<_CMP_LE_OQ>(low, limit),
            avx._mm256_cmp_ps::<_CMP_LE_OQ>(high, limit),
        ])
    }

    #[inline(always)]
    fn top_bits(self, bytes: [u8; BLOCK]) -> u64 {
        let (simd, [low, high]) = (self.0.avx2, cast(bytes));
        u64::from(simd._mm256_movemask_epi8(low) as u32)
            | u64::from(simd._mm256_movemask_epi8(high) as u32) << 32
    }

    #[inline(always)]
    fn positions(self, mask: u64, base: u32, out: &mut [u32; BLOCK]) {
        let V3 { avx, avx2, .. } = self.0;
        for start in (0..8).map(|group| 8 * group) {
            let within = avx2._mm256_cvtepu8_epi32(padded(SET_BITS[usize::from((mask >> start) as u8)]));
            let base = avx._mm256_set1_epi32(base.wrapping_add(start as u32) as i32);
            *array_at::<_, 8>(out, count_below(mask, start)) = cast(avx2._mm256_add_epi32(within, base));
        }
    }

    #[inline(always)]
    fn compact(self, bytes: &[u8; BLOCK], dropped: u64, out: &mut [u8; BLOCK]) {
        for start in (0..8).map(|group| 8 * group) {
            let order = padded(SET_BITS[usize::from((!dropped >> start) as u8)]);
            let kept = self.0.ssse3._mm_shuffle_epi8(padded(bytes.as_chunks().0[start / 8]), order);
            *array_at(out, count_below(!dropped, start)) = cast::<_, [[u8; 8]; 2]>(kept)[0];
        }
    }
}

impl Avx2 {
    #[inline(always)]
    fn spread_half<T: Lane>(self, mask: u64) -> __m256i {
        let V3 { avx, avx2, .. } = self.0;
        match size_of::<T>() {
            1 => {
                // Each lane gets its byte of the mask, and tests its own bit there.
                let order = cast([[0_u8; 8], [1; 8], [2; 8], [3; 8]]);
                let bytes = avx2._mm256_shuffle_epi8(avx._mm256_set1_epi32(mask as i32), order);
                let bits = avx._mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
                avx2._mm256_cmpeq_epi8(avx2._mm256_and_si256(bytes, bits), bits)
            }
            2 => {
                let bits = cast(std::array::from_fn::<u16, 16, _>(|lane| 1 << lane));
                avx2._mm256_cmpeq_epi16(avx2._mm256_and_si256(avx._mm256_set1_epi16(mask as i16), bits), bits)
            }
            _ => avx2._mm256_cvtepi8_epi32(padded(cast(i8::SPREAD[usize::from(mask as u8)]))),
        }
    }

    /// `a` times the sign of `b`, in each lane.
    #[inline(always)]
    fn times_sign<T: Lane>(self, a: Vector, b: Vector) -> Vector {
        match size_of::<T>() {
            1 => halves!(self._mm256_sign_epi8(a, b)),
            2 => halves!(self._mm256_sign_epi16(a, b)),
            _ => halves!(self._mm256_sign_epi32(a, b)),
        }
    }

    /// The lanes of `a` and `b` in turn, within each 128 bits: first their lower halves, and then the upper.
    #[inline(always)]
    fn interleave<T: Lane>(self, a: __m256i, b: __m256i) -> Vector {
        let simd = self.0.avx2;
        match size_of::<T>() {
            1 => [simd._mm256_unpacklo_epi8(a, b), simd._mm256_unpackhi_epi8(a, b)],
            2 => [simd._mm256_unpacklo_epi16(a, b), simd._mm256_unpackhi_epi16(a, b)],
            _ => [simd._mm256_unpacklo_epi32(a, b), simd._mm256_unpackhi_epi32(a, b)],
        }
    }

    #[inline(always)]
    fn signs(self, [low, high]: [__m256; 2]) -> u16 {
        (self.0.avx._mm256_movemask_ps(low) | self.0.avx._mm256_movemask_ps(high) << 8) as u16
    }
}

#[inline(always)]
fn padded(eight: [u8; 8]) -> __m128i {
    cast([eight, [0; 8]])
}

#[inline(always)]
fn count_below(mask: u64, position: usize) -> usize {
    (mask & ((1 << position) - 1)).count_ones() as usize
}

/// For lanes of `N` bytes, the bit that the lanes of each 64 bits test, such that interleaving puts them in order.
const fn tested_bits<const N: usize>() -> [[u64; 8]; N] {
    // The lowest bit of each lane, and the lanes of a part of the mask that interleaving brings together.
    let (ones, run) = (u64::MAX / ((1 << (8 * N)) - 1), if N == 2 { 8 } else { 4 });
    let (mut bits, mut place) = ([[0; 8]; N], 0);
    while place < 8 * N {
        let (rank, half) = (place / 4 * 2 + place % 2, place / 2 % 2);
        bits[place / 8][place % 8] = ones << ((rank / run * 2 + half) * run + rank % run);
        place += 1;
    }
    bits
}

/// For each byte, the positions of its set bits.
static SET_BITS: [[u8; 8]; 256] = {
    let (mut table, mut byte) = ([[0; 8]; 256], 0);
    while byte < table.len() {
        let mut bits = byte;
        while bits != 0 {
            table[byte][(byte ^ bits).count_ones() as usize] = bits.trailing_zeros() as u8;
            bits &= bits - 1;
        }
        byte += 1;
    }
    table
};
