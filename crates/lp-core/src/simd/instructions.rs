//! The operations of a kernel. Their bodies here define them, and are the portable path.

use std::array::from_fn;
use std::slice::{from_mut, from_ref};

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};

use super::block_from_fn;

/// The bytes in a vector.
pub const BLOCK: usize = 64;
/// The 32-bit lanes in a vector.
pub const LANES: usize = 16;
/// The greatest size of a signed byte in [`Instructions::add_dots`]: without VNNI, two products must fit in 16 bits.
pub const MAX_SIGNED: i8 = 64;

/// A vector in memory.
pub type Line = [i32; LANES];

/// An integer that a vector can be divided into: `i8`, `i16` or `i32`.
pub trait Lane: Pod + Ord + Into<i32> {
    /// For each byte, its bits as lanes of all ones or all zeros.
    const SPREAD: &[[Self; 8]; 256];

    /// The low bits of `number`.
    fn wrap(number: i32) -> Self;
}

macro_rules! lanes {
    ($($lane:ty),*) => {$(
        impl Lane for $lane {
            const SPREAD: &[[Self; 8]; 256] = &{
                let (mut table, mut place) = ([[0; 8]; 256], 0);
                while place < 256 * 8 {
                    table[place / 8][place % 8] = -(((place / 8) >> (place % 8) & 1) as Self);
                    place += 1;
                }
                table
            };

            #[inline(always)]
            fn wrap(number: i32) -> Self {
                number as Self
            }
        }
    )*};
}

lanes!(i8, i16, i32);

/// Operations on vectors of 64 bytes that pulp lacks. Every instruction set gives the same results.
///
/// Sums wrap around. Bit i of a mask belongs to lane i, and bits past the last lane are ignored.
pub trait Instructions: Copy {
    /// A vector in registers. [`bytemuck::cast`] converts it from and to any array of 64 bytes.
    type Vector: Pod;
    /// The vectors that the registers hold, or 0 on the portable path.
    const REGISTERS: usize;

    /// `word` in every 32-bit lane.
    #[inline(always)]
    fn splat(self, word: i32) -> Self::Vector {
        cast([word; LANES])
    }

    /// Fewer than [`LANES`] words, followed by zeros.
    #[inline(always)]
    fn load_partial(self, words: &[[u8; 4]]) -> Self::Vector {
        cast(*super::first_padded::<BLOCK>(words.as_flattened(), &mut [0; _]))
    }

    /// Bitwise and.
    #[inline(always)]
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        zip(a, b, |a: i32, b| a & b)
    }

    /// Bitwise exclusive or.
    #[inline(always)]
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        zip(a, b, |a: i32, b| a ^ b)
    }

    /// The sum in each lane.
    #[inline(always)]
    fn add<T: Lane>(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        zip(a, b, |a: T, b| T::wrap(a.into().wrapping_add(b.into())))
    }

    /// The difference in each lane.
    #[inline(always)]
    fn sub<T: Lane>(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        zip(a, b, |a: T, b| T::wrap(a.into().wrapping_sub(b.into())))
    }

    /// The sum of the 32-bit lanes.
    #[inline(always)]
    fn sum(self, vector: Self::Vector) -> i32 {
        cast::<_, Line>(vector).iter().fold(0, |sum, &lane| sum.wrapping_add(lane))
    }

    /// All ones in the lanes of `mask`, and zeros in the others.
    #[inline(always)]
    fn spread<T: Lane>(self, mask: u64) -> Self::Vector {
        let mut vector = self.splat(0);
        for (byte, lanes) in cast_slice_mut::<_, [T; 8]>(from_mut(&mut vector)).iter_mut().enumerate() {
            *lanes = T::SPREAD[usize::from((mask >> (8 * byte)) as u8)];
        }
        vector
    }

    /// Adds `terms` in the lanes of `mask`.
    #[inline(always)]
    fn add_where<T: Lane>(self, mask: u64, sums: Self::Vector, terms: Self::Vector) -> Self::Vector {
        self.add::<T>(sums, self.and(self.spread::<T>(mask), terms))
    }

    /// In the 64 lanes that `N` vectors hold, `base` plus each term whose mask has the lane. The numbers are given as
    /// for [`splat`](Self::splat), and the terms in pairs, for two sums that need not wait for each other.
    #[inline(always)]
    fn sums_where<T: Lane, const N: usize>(
        self,
        base: i32,
        pairs: impl Iterator<Item = [(u64, i32); 2]>,
    ) -> [Self::Vector; N] {
        let mut halves = [[self.splat(base); N], [self.splat(0); N]];
        for pair in pairs {
            for ((mask, term), sums) in pair.into_iter().zip(&mut halves) {
                for (number, sums) in sums.iter_mut().enumerate() {
                    *sums = self.add_where::<T>(mask >> (number * BLOCK / N), *sums, self.splat(term));
                }
            }
        }
        let [mut sums, others] = halves;
        for (sums, others) in sums.iter_mut().zip(others) {
            *sums = self.add::<T>(*sums, others);
        }
        sums
    }

    /// Negates the lanes of `mask`.
    #[inline(always)]
    fn negate_where<T: Lane>(self, mask: u64, vector: Self::Vector) -> Self::Vector {
        let chosen = self.spread::<T>(mask);
        self.sub::<T>(self.xor(vector, chosen), chosen)
    }

    /// The mask of the lanes in which `a` is greater.
    #[inline(always)]
    fn greater<T: Lane>(self, a: Self::Vector, b: Self::Vector) -> u64 {
        let (a, b): (&[T], &[T]) = (cast_slice(from_ref(&a)), cast_slice(from_ref(&b)));
        let of_eight =
            |(a, b): (&[T; 8], &[T; 8])| (0..8).fold(0, |mask, i| mask | u64::from(a[i] > b[i]) << i);
        a.as_chunks()
            .0
            .iter()
            .zip(b.as_chunks().0)
            .map(of_eight)
            .rev()
            .fold(0, |mask, eight| mask << 8 | eight)
    }

    /// The lesser of each pair of unsigned bytes.
    #[inline(always)]
    fn min_bytes(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        zip(a, b, u8::min)
    }

    /// The greater of each pair of unsigned bytes.
    #[inline(always)]
    fn max_bytes(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        zip(a, b, u8::max)
    }

    /// The upper byte of each 16-bit lane, unsigned.
    #[inline(always)]
    fn upper_bytes(self, vector: Self::Vector) -> Self::Vector {
        zip(vector, vector, |lane: u16, _| lane >> 8)
    }

    /// The upper four bits of each byte.
    #[inline(always)]
    fn upper_nibbles(self, vector: Self::Vector) -> Self::Vector {
        zip(vector, vector, |byte: u8, _| byte >> 4)
    }

    /// Within each quarter, the bytes of `table` at `places`, which are under 16. A negative place gives zero.
    #[inline(always)]
    fn shuffle(self, table: Self::Vector, places: Self::Vector) -> Self::Vector {
        zip(table, places, |table: [u8; 16], places| {
            places.map(|place| if place < 0x80 { table[usize::from(place & 0xf)] } else { 0 })
        })
    }

    /// For each place in a quarter, the sum of the four quarters' unsigned bytes.
    #[inline(always)]
    fn sum_quarters(self, vector: Self::Vector) -> Self::Vector {
        let quarters: [[u8; LANES]; 4] = cast(vector);
        cast::<Line, _>(from_fn(|lane| quarters.iter().map(|quarter| i32::from(quarter[lane])).sum()))
    }

    /// In each 64-bit lane, the sum of the absolute differences of its unsigned bytes.
    #[inline(always)]
    fn byte_distances(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        let distance = |(a, b): (u8, u8)| u64::from(a.abs_diff(b));
        zip(a, b, |a: [u8; 8], b| a.into_iter().zip(b).map(distance).sum::<u64>().to_le_bytes())
    }

    /// Adds to each 32-bit lane the two products of its signed halves.
    #[inline(always)]
    fn add_pair_dots(self, sums: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        let dot = |a: i32, b: i32| ((a << 16 >> 16) * (b << 16 >> 16)).wrapping_add((a >> 16) * (b >> 16));
        self.add::<i32>(sums, zip(a, b, dot))
    }

    /// Adds to each 32-bit lane the four products of its bytes. Without VNNI, [`MAX_SIGNED`] limits the signed ones.
    #[inline(always)]
    fn add_dots(self, sums: Self::Vector, unsigned: Self::Vector, signed: Self::Vector) -> Self::Vector {
        // In pairs of bytes, which compilers turn into 16-bit vector instructions.
        let (unsigned, signed): ([u16; 2 * LANES], [i16; 2 * LANES]) = (cast(unsigned), cast(signed));
        let dot = |a: u16, b: i16| (a & 0xff) as i16 * (b << 8 >> 8) + (a >> 8) as i16 * (b >> 8);
        let pairs: [i16; 2 * LANES] = from_fn(|pair| dot(unsigned[pair], signed[pair]));
        let (sums, pairs): (Line, Line) = (cast(sums), cast(pairs));
        cast::<Line, _>(from_fn(|lane| {
            sums[lane].wrapping_add((pairs[lane] << 16 >> 16) + (pairs[lane] >> 16))
        }))
    }

    /// In each 16-bit lane, the two products of its bytes. [`MAX_SIGNED`] limits the signed ones.
    #[inline(always)]
    fn short_dots(self, unsigned: Self::Vector, signed: Self::Vector) -> Self::Vector {
        zip(unsigned, signed, |a: i16, b| (a & 0xff) * (b << 8 >> 8) + (a >> 8 & 0xff) * (b >> 8))
    }

    /// `(a − b) · scale`, clamped to ±[`MAX_SIGNED`] and rounded to even. No product may be NaN.
    #[inline(always)]
    fn scaled_differences(self, a: &[f32; LANES], b: &[f32; LANES], scale: f32) -> [i8; LANES] {
        /// Adding this rounds a small number of either sign, and leaves it in the lowest bits.
        const ROUNDER: f32 = (3 << 22) as f32;
        let max = f32::from(MAX_SIGNED);
        from_fn(|lane| (((a[lane] - b[lane]) * scale).clamp(-max, max) + ROUNDER).to_bits() as i8)
    }

    /// The mask of the values that are at most `limit`.
    #[inline(always)]
    fn at_most(self, values: &[f32; LANES], limit: f32) -> u16 {
        (0..LANES).fold(0, |mask, lane| mask | u16::from(values[lane] <= limit) << lane)
    }

    /// The mask of the bytes whose top bit is set.
    #[inline(always)]
    fn top_bits(self, bytes: [u8; BLOCK]) -> u64 {
        // The product moves the top bit of each of eight bytes into the top byte.
        let gather =
            |eight| (u64::from_le_bytes(eight) & 0x8080_8080_8080_8080).wrapping_mul(0x2_0408_1020_4081);
        bytes.as_chunks().0.iter().rev().fold(0, |mask, &eight| mask << 8 | gather(eight) >> 56)
    }

    /// The mask of the bytes that pass `test`, which should be free of branches.
    #[inline(always)]
    fn matching(self, bytes: &[u8; BLOCK], test: impl Fn(u8) -> bool) -> u64 {
        self.top_bits(block_from_fn(|place| if test(bytes[place]) { 0xff } else { 0 }))
    }

    /// Writes `base + i` for each set bit i, in rising order. The rest of `out` gets arbitrary values.
    #[inline(always)]
    fn positions(self, mut mask: u64, base: u32, out: &mut [u32; BLOCK]) {
        for group in out.as_chunks_mut::<8>().0 {
            for position in group {
                *position = base.wrapping_add(mask.trailing_zeros());
                mask &= mask.wrapping_sub(1);
            }
            if mask == 0 {
                break;
            }
        }
    }

    /// Writes the bytes that are not in the mask `dropped`, in order. The rest of `out` gets arbitrary values.
    #[inline(always)]
    fn compact(self, bytes: &[u8; BLOCK], mut dropped: u64, out: &mut [u8; BLOCK]) {
        let (mut from, mut to) = (0, 0);
        while from < BLOCK {
            let end = dropped.trailing_zeros() as usize;
            out[to..to + end - from].copy_from_slice(&bytes[from..end]);
            (from, to, dropped) = (end + 1, to + end - from, dropped & dropped.wrapping_sub(1));
        }
    }
}

/// Plain arrays, for the compiler to vectorise as it can.
#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Instructions for Portable {
    type Vector = Line;
    const REGISTERS: usize = 0;
}

/// `combine` on each pair of lanes.
#[inline(always)]
fn zip<V: Pod, T: Pod>(mut a: V, b: V, combine: impl Fn(T, T) -> T) -> V {
    for (a, &b) in cast_slice_mut(from_mut(&mut a)).iter_mut().zip(cast_slice(from_ref(&b))) {
        *a = combine(*a, b);
    }
    a
}
