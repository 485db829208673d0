//! [`Instructions`] on AVX-512, with or without an [`Extension`].

use std::arch::x86_64::*;

use bytemuck::cast;
use pulp::x86::V4;

use super::avx2::Avx2;
use super::{Arch, BLOCK, Extension, Instructions, Kernel, LANES, Lane, MAX_SIGNED, block_from_fn};

/// Only [`run`] makes one, and only with an extension that the CPU has.
#[derive(Clone, Copy)]
struct Avx512<const VNNI: bool, const VBMI2: bool>(V4);

#[inline]
pub(super) fn run<K: Kernel>(simd: V4, kernel: K) -> K::Output {
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,bmi1,bmi2,lzcnt,popcnt")]
    fn with_vnni<K: Kernel>(simd: V4, kernel: K) -> K::Output {
        kernel.run(Avx512::<true, false>(simd))
    }
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi2,bmi1,bmi2,lzcnt,popcnt")]
    fn with_vbmi2<K: Kernel>(simd: V4, kernel: K) -> K::Output {
        kernel.run(Avx512::<false, true>(simd))
    }
    // The conditions are constant, so that a kernel is compiled only for the extension that it asks for.
    if const { matches!(K::EXTENSION, Some(Extension::Vnni)) } && Extension::Vnni.is_in(Arch::V4(simd)) {
        // SAFETY: the extension was just detected, and a `V4` vouches for the other features.
        return unsafe { with_vnni(simd, kernel) };
    }
    if const { matches!(K::EXTENSION, Some(Extension::Vbmi2)) } && Extension::Vbmi2.is_in(Arch::V4(simd)) {
        // SAFETY: as above.
        return unsafe { with_vbmi2(simd, kernel) };
    }
    simd.vectorize(
        #[inline(always)]
        || kernel.run(Avx512::<false, false>(simd)),
    )
}

impl<const VNNI: bool, const VBMI2: bool> Instructions for Avx512<VNNI, VBMI2> {
    type Vector = __m512i;
    const REGISTERS: usize = 32;

    #[inline(always)]
    fn splat(self, word: i32) -> __m512i {
        self.0.avx512f._mm512_set1_epi32(word)
    }

    #[inline(always)]
    fn load_partial(self, words: &[[u8; 4]]) -> __m512i {
        let mask = (1_u32 << words.len().min(LANES)) - 1;
        // SAFETY: `self` vouches for AVX-512, and the mask covers only lanes within `words`.
        unsafe { _mm512_maskz_loadu_epi32(mask as u16, words.as_ptr().cast()) }
    }

    #[inline(always)]
    fn and(self, a: __m512i, b: __m512i) -> __m512i {
        self.0.avx512f._mm512_and_si512(a, b)
    }

    #[inline(always)]
    fn xor(self, a: __m512i, b: __m512i) -> __m512i {
        self.0.avx512f._mm512_xor_si512(a, b)
    }

    #[inline(always)]
    fn add<T: Lane>(self, a: __m512i, b: __m512i) -> __m512i {
        self.add_where::<T>(u64::MAX, a, b)
    }

    #[inline(always)]
    fn sub<T: Lane>(self, a: __m512i, b: __m512i) -> __m512i {
        self.add::<T>(a, self.negate_where::<T>(u64::MAX, b))
    }

    #[inline(always)]
    fn sum(self, vector: __m512i) -> i32 {
        self.0.avx512f._mm512_reduce_add_epi32(vector)
    }

    #[inline(always)]
    fn spread<T: Lane>(self, mask: u64) -> __m512i {
        self.add_where::<T>(mask, self.splat(0), self.splat(-1))
    }

    #[inline(always)]
    fn add_where<T: Lane>(self, mask: u64, sums: __m512i, terms: __m512i) -> __m512i {
        match size_of::<T>() {
            1 => self.0.avx512bw._mm512_mask_add_epi8(sums, mask, sums, terms),
            2 => self.0.avx512bw._mm512_mask_add_epi16(sums, mask as u32, sums, terms),
            _ => self.0.avx512f._mm512_mask_add_epi32(sums, mask as u16, sums, terms),
        }
    }

    #[inline(always)]
    fn negate_where<T: Lane>(self, mask: u64, vector: __m512i) -> __m512i {
        match size_of::<T>() {
            1 => self.0.avx512bw._mm512_mask_sub_epi8(vector, mask, self.splat(0), vector),
            2 => self.0.avx512bw._mm512_mask_sub_epi16(vector, mask as u32, self.splat(0), vector),
            _ => self.0.avx512f._mm512_mask_sub_epi32(vector, mask as u16, self.splat(0), vector),
        }
    }

    #[inline(always)]
    fn greater<T: Lane>(self, a: __m512i, b: __m512i) -> u64 {
        match size_of::<T>() {
            1 => self.0.avx512bw._mm512_cmpgt_epi8_mask(a, b),
            2 => self.0.avx512bw._mm512_cmpgt_epi16_mask(a, b).into(),
            _ => self.0.avx512f._mm512_cmpgt_epi32_mask(a, b).into(),
        }
    }

    #[inline(always)]
    fn min_bytes(self, a: __m512i, b: __m512i) -> __m512i {
        self.0.avx512bw._mm512_min_epu8(a, b)
    }

    #[inline(always)]
    fn max_bytes(self, a: __m512i, b: __m512i) -> __m512i {
        self.0.avx512bw._mm512_max_epu8(a, b)
    }

    #[inline(always)]
    fn upper_bytes(self, vector: __m512i) -> __m512i {
        self.0.avx512bw._mm512_srli_epi16::<8>(vector)
    }

    #[inline(always)]
    fn upper_nibbles(self, vector: __m512i) -> __m512i {
        self.and(self.0.avx512bw._mm512_srli_epi16::<4>(vector), self.splat(0x0f0f_0f0f))
    }

    #[inline(always)]
    fn shuffle(self, table: __m512i, places: __m512i) -> __m512i {
        self.0.avx512bw._mm512_shuffle_epi8(table, places)
    }

    #[inline(always)]
    fn sum_quarters(self, vector: __m512i) -> __m512i {
        cast(Avx2(*self.0).sum_quarters(cast(vector)))
    }

    #[inline(always)]
    fn byte_distances(self, a: __m512i, b: __m512i) -> __m512i {
        self.0.avx512bw._mm512_sad_epu8(a, b)
    }

    #[inline(always)]
    fn add_pair_dots(self, sums: __m512i, a: __m512i, b: __m512i) -> __m512i {
        if !VNNI {
            return self.add::<i32>(sums, self.0.avx512bw._mm512_madd_epi16(a, b));
        }
        // SAFETY: `self` vouches for VNNI.
        unsafe { _mm512_dpwssd_epi32(sums, a, b) }
    }

    #[inline(always)]
    fn add_dots(self, sums: __m512i, unsigned: __m512i, signed: __m512i) -> __m512i {
        if !VNNI {
            let pairs = self.0.avx512bw._mm512_maddubs_epi16(unsigned, signed);
            return self.add_pair_dots(sums, pairs, self.splat(0x0001_0001));
        }
        // SAFETY: `self` vouches for VNNI.
        unsafe { _mm512_dpbusd_epi32(sums, unsigned, signed) }
    }

    #[inline(always)]
    fn short_dots(self, unsigned: __m512i, signed: __m512i) -> __m512i {
        self.0.avx512bw._mm512_maddubs_epi16(unsigned, signed)
    }

    #[inline(always)]
    fn scaled_differences(self, a: &[f32; LANES], b: &[f32; LANES], scale: f32) -> [i8; LANES] {
        let (simd, max) = (self.0.avx512f, f32::from(MAX_SIGNED));
        let scaled = simd._mm512_mul_ps(simd._mm512_sub_ps(cast(*a), cast(*b)), simd._mm512_set1_ps(scale));
        let raised = simd._mm512_max_ps(scaled, simd._mm512_set1_ps(-max));
        let clamped = simd._mm512_min_ps(raised, simd._mm512_set1_ps(max));
        cast(simd._mm512_cvtepi32_epi8(simd._mm512_cvtps_epi32(clamped)))
    }

    #[inline(always)]
    fn at_most(self, values: &[f32; LANES], limit: f32) -> u16 {
        self.0.avx512f._mm512_cmp_ps_mask::<_CMP_LE_OQ>(cast(*values), self.0.avx512f._mm512_set1_ps(limit))
    }

    #[inline(always)]
    fn top_bits(self, bytes: [u8; BLOCK]) -> u64 {
        self.0.avx512bw._mm512_movepi8_mask(cast(bytes))
    }

    #[inline(always)]
    fn positions(self, mask: u64, base: u32, out: &mut [u32; BLOCK]) {
        if !VBMI2 {
            return Avx2(*self.0).positions(mask, base, out);
        }
        let mut within = [0; BLOCK];
        self.compact(&block_from_fn(|place| place as u8), !mask, &mut within);
        let (quarters, base): ([__m128i; 4], _) = (cast(within), self.splat(base as i32));
        for (quarter, out) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            if quarter == 2 && mask.count_ones() <= 32 {
                break;
            }
            *out = cast(self.add::<i32>(self.0.avx512f._mm512_cvtepu8_epi32(quarters[quarter]), base));
        }
    }

    #[inline(always)]
    fn compact(self, bytes: &[u8; BLOCK], dropped: u64, out: &mut [u8; BLOCK]) {
        if !VBMI2 {
            return Avx2(*self.0).compact(bytes, dropped, out);
        }
        // SAFETY: `self` vouches for VBMI2.
        *out = cast(unsafe { _mm512_maskz_compress_epi8(!dropped, cast(*bytes)) });
    }
}
