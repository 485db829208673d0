//! The least product of a set's scrambled elements with each multiplier, which is most of the time of a sketch.

use lp_core::simd::{Simd, WithSimd};

use super::permutations::Group;

/// The values in two of the widest vectors.
pub const STRIDE: usize = 32;
/// Vectors of minima that stay in registers while the elements go by.
const HELD: usize = 4;
/// The hash functions in that many of the widest vectors.
const PANEL: usize = 64;
const UPPER_HALF: u32 = 1 << 31;

#[inline(always)]
fn lower_by_product(minimum: &mut u32, product: u32) {
    *minimum = (UPPER_HALF | product >> 1).min(*minimum);
}

/// Lowers all the minima by the products of scrambled elements, with a function in each lane.
pub struct AllProducts<'a> {
    pub groups: &'a [Group],
    pub values: &'a [u32],
    pub minima: &'a mut [u32],
}

impl WithSimd for AllProducts<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let panels = self.groups.iter().flat_map(|group| group.multipliers.as_chunks::<PANEL>().0);
        for (minima, multipliers) in self.minima.chunks_mut(PANEL).zip(panels) {
            for (minimum, &least) in minima.iter_mut().zip(&least_products(simd, self.values, multipliers)) {
                lower_by_product(minimum, least);
            }
        }
    }
}

/// Lowers only the minima that have no ticket, with a value in each lane.
pub struct OpenProducts<'a> {
    pub groups: &'a [Group],
    /// Whole [strides](STRIDE) of them.
    pub values: &'a [u32],
    pub minima: &'a mut [u32],
}

impl WithSimd for OpenProducts<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let pairs = S::as_simd_u32s(self.values).0.as_chunks::<2>().0;
        let panels = self.groups.iter().flat_map(|group| group.multipliers.as_chunks::<PANEL>().0);
        for (minima, multipliers) in self.minima.chunks_mut(PANEL).zip(panels) {
            let mut open = 0_u64;
            for (place, minimum) in minima.iter().enumerate() {
                open |= u64::from(minimum >> 31) << place;
            }
            while open.count_ones() as usize >= HELD {
                lower_next::<S, HELD>(simd, &mut open, pairs, multipliers, minima);
            }
            if open.count_ones() >= 2 {
                lower_next::<S, 2>(simd, &mut open, pairs, multipliers, minima);
            }
            if open != 0 {
                lower_next::<S, 1>(simd, &mut open, pairs, multipliers, minima);
            }
        }
    }
}

/// Lowers the minima that the lowest `N` bits of `open` name, and clears those.
#[inline(always)]
fn lower_next<S: Simd, const N: usize>(
    simd: S,
    open: &mut u64,
    pairs: &[[S::u32s; 2]],
    multipliers: &[u32; PANEL],
    minima: &mut [u32],
) {
    let (mut places, mut factors) = ([0; N], [simd.splat_u32s(0); N]);
    for (place, factor) in places.iter_mut().zip(&mut factors) {
        *place = open.trailing_zeros() as usize % PANEL;
        *factor = simd.splat_u32s(multipliers[*place]);
        *open &= *open - 1;
    }
    let mut least = [simd.splat_u32s(u32::MAX); N];
    for &pair in pairs {
        lower_by_pair(simd, &mut least, &factors, pair);
    }
    for (least, place) in least.into_iter().zip(places) {
        let product = bytemuck::cast_slice(&[least]).iter().copied().fold(u32::MAX, u32::min);
        lower_by_product(&mut minima[place], product);
    }
}

/// Takes two vectors at a time, so that a minimum does not wait for the one before.
#[inline(always)]
fn lower_by_pair<S: Simd, const N: usize>(
    simd: S,
    least: &mut [S::u32s; N],
    factors: &[S::u32s; N],
    [first, second]: [S::u32s; 2],
) {
    for (least, &factor) in least.iter_mut().zip(factors) {
        let lesser = simd.min_u32s(simd.mul_u32s(first, factor), simd.mul_u32s(second, factor));
        *least = simd.min_u32s(*least, lesser);
    }
}

/// The least product of the values with each multiplier.
#[inline(always)]
fn least_products<S: Simd>(simd: S, values: &[u32], multipliers: &[u32; PANEL]) -> [u32; PANEL] {
    let mut all = [u32::MAX; PANEL];
    let places = S::as_mut_simd_u32s(&mut all).0.as_chunks_mut::<HELD>().0;
    for (place, &factors) in places.iter_mut().zip(S::as_simd_u32s(multipliers).0.as_chunks::<HELD>().0) {
        let mut least = *place;
        let (pairs, odd) = values.as_chunks();
        for &[first, second] in pairs {
            lower_by_pair(simd, &mut least, &factors, [simd.splat_u32s(first), simd.splat_u32s(second)]);
        }
        for &value in odd {
            lower_by_pair(simd, &mut least, &factors, [simd.splat_u32s(value); 2]);
        }
        *place = least;
    }
    all
}
