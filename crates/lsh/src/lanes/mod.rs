//! Sixteen lanes of four bytes, with the byte products that pulp lacks. Every implementation gives the same
//! results, so a kernel that is written once over [`Lanes`] gives the same answer on every CPU.

#[cfg(target_arch = "x86_64")]
mod x86;

use bytemuck::{Pod, cast};
use pulp::Arch;

/// The items that a kernel handles at once.
pub const LANES: usize = 16;
/// The greatest size of a signed byte in [`Lanes::add_dots`]. Two products must fit in 16 bits on AVX2.
pub const LARGEST_SIGNED: i8 = 64;

/// One word of four bytes for each lane.
pub type Line = [i32; LANES];

/// An instruction set.
pub trait Lanes: Copy {
    /// A [`Line`] in registers.
    type Vector: Pod;
    /// Whether there are registers for two dozen vectors, and not just half a dozen.
    const IS_ROOMY: bool;

    fn splat(self, word: i32) -> Self::Vector;
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The lesser of each pair of unsigned bytes.
    fn min_bytes(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Adds to each lane the four products of its bytes.
    fn add_dots(self, sums: Self::Vector, unsigned: Self::Vector, signed: Self::Vector) -> Self::Vector;
    /// `(a − b) · scale`, held within ±[`LARGEST_SIGNED`] and rounded to even. The products must be numbers.
    fn scaled_differences(self, a: &[f32; LANES], b: &[f32; LANES], scale: f32) -> [i8; LANES];
    /// A bit for each lane that is greater than `floor`.
    fn above(self, values: Self::Vector, floor: i32) -> u16;
    /// A bit for each value that is at most `limit`.
    fn at_most(self, values: &[f32; LANES], limit: f32) -> u16;
}

/// Work on any instruction set. `run` and all that it calls must be `#[inline(always)]`.
pub trait Kernel: Sized {
    type Output;

    fn run<L: Lanes>(self, lanes: L) -> Self::Output;

    /// Runs on the best instruction set.
    #[inline]
    fn dispatch(self) -> Self::Output {
        self.dispatch_on(lp_core::simd::arch())
    }

    #[inline]
    fn dispatch_on(self, arch: Arch) -> Self::Output {
        match arch {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(simd) => x86::run_avx512(simd, self),
            #[cfg(target_arch = "x86_64")]
            Arch::V3(simd) => x86::run_avx2(simd, self),
            _ => self.run(Portable),
        }
    }
}

/// Starts to fetch these bytes into the cache, or the first few of many: the hardware follows a long run better
/// by itself.
#[inline]
pub fn prefetch(bytes: &[u8]) {
    const LONGEST_WHOLE: usize = 2048;
    const START: usize = 256;
    prefetch_whole(if bytes.len() <= LONGEST_WHOLE { bytes } else { &bytes[..START] });
}

/// Starts to fetch all these bytes into the cache.
#[inline]
pub fn prefetch_whole(bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    x86::prefetch(bytes);
    #[cfg(not(target_arch = "x86_64"))]
    std::hint::black_box(bytes.first().copied());
}

/// The place of each bit that is set, from the lowest.
#[inline(always)]
pub fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (word != 0).then_some(word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        place
    })
}

#[derive(Clone, Copy)]
struct Portable;

impl Lanes for Portable {
    type Vector = Line;
    const IS_ROOMY: bool = false;

    #[inline(always)]
    fn splat(self, word: i32) -> Line {
        [word; LANES]
    }

    #[inline(always)]
    fn and(self, a: Line, b: Line) -> Line {
        std::array::from_fn(|lane| a[lane] & b[lane])
    }

    #[inline(always)]
    fn min_bytes(self, a: Line, b: Line) -> Line {
        let (a, b): ([u8; 4 * LANES], [u8; 4 * LANES]) = (cast(a), cast(b));
        cast::<[u8; 4 * LANES], _>(std::array::from_fn(|byte| a[byte].min(b[byte])))
    }

    #[inline(always)]
    fn add_dots(self, sums: Line, unsigned: Line, signed: Line) -> Line {
        // In pairs of bytes, which compilers turn into 16-bit vector instructions.
        let (unsigned, signed): ([u16; 2 * LANES], [i16; 2 * LANES]) = (cast(unsigned), cast(signed));
        let pairs: [i16; 2 * LANES] = std::array::from_fn(|pair| {
            let (a, b) = (unsigned[pair], signed[pair]);
            (a & 0xff) as i16 * (b << 8 >> 8) + (a >> 8) as i16 * (b >> 8)
        });
        let pairs: Line = cast(pairs);
        std::array::from_fn(|lane| sums[lane].wrapping_add((pairs[lane] << 16 >> 16) + (pairs[lane] >> 16)))
    }

    #[inline(always)]
    fn scaled_differences(self, a: &[f32; LANES], b: &[f32; LANES], scale: f32) -> [i8; LANES] {
        /// Adding this rounds a small number of either sign, and leaves it in the lowest bits.
        const ROUNDER: f32 = (3 << 22) as f32;
        let largest = f32::from(LARGEST_SIGNED);
        std::array::from_fn(|lane| {
            (((a[lane] - b[lane]) * scale).clamp(-largest, largest) + ROUNDER).to_bits() as i8
        })
    }

    #[inline(always)]
    fn above(self, values: Line, floor: i32) -> u16 {
        (0..LANES).fold(0, |bits, lane| bits | u16::from(values[lane] > floor) << lane)
    }

    #[inline(always)]
    fn at_most(self, values: &[f32; LANES], limit: f32) -> u16 {
        (0..LANES).fold(0, |bits, lane| bits | u16::from(values[lane] <= limit) << lane)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    struct Everything([u8; 64], [i8; 64]);

    impl Kernel for Everything {
        type Output = ([Line; 3], [u16; 2]);

        #[inline(always)]
        fn run<L: Lanes>(self, lanes: L) -> Self::Output {
            let (a, b) = (cast(self.0), cast(self.1));
            let dots = lanes.add_dots(lanes.splat(7), a, b);
            let floats = cast::<_, Line>(dots).map(|dot| dot as f32);
            let lines = [cast(dots), cast(lanes.and(a, b)), cast(lanes.min_bytes(a, b))];
            (lines, [lanes.above(dots, 100), !lanes.at_most(&floats, 100.0)])
        }
    }

    struct Differences([f32; LANES]);

    impl Kernel for Differences {
        type Output = [i8; LANES];

        #[inline(always)]
        fn run<L: Lanes>(self, lanes: L) -> Self::Output {
            lanes.scaled_differences(&self.0, &[1.0; LANES], 0.5)
        }
    }

    #[test]
    fn every_instruction_set_rounds_to_even_and_clips() {
        let values = [1., 2., 4., 6., 0., -2., 2.2, -0.2, 129., 131., -127., -129., 1e30, -1e30, 21., -19.];
        let expected = [0, 0, 2, 2, 0, -2, 1, -1, 64, 64, -64, -64, 64, -64, 10, -10];
        assert!(
            lp_core::simd::available()
                .into_iter()
                .all(|arch| Differences(values).dispatch_on(arch) == expected)
        );
    }

    #[test]
    fn every_instruction_set_gives_the_plain_result() {
        let mut random = lp_core::random::stream(0, "lanes", 0);
        let extremes = [LARGEST_SIGNED, -LARGEST_SIGNED].map(|signed| ([255; 64], [signed; 64]));
        let mut draw =
            || ([(); 64].map(|()| random.random()), [(); 64].map(|()| random.random_range(-64..=64)));
        for (a, b) in extremes.into_iter().chain((0..50).map(|_| draw())) {
            let product = |byte: usize| i32::from(a[byte]) * i32::from(b[byte]);
            let dots: Line =
                std::array::from_fn(|lane| 7 + (4 * lane..4 * lane + 4).map(product).sum::<i32>());
            let and: [u8; 64] = std::array::from_fn(|byte| a[byte] & b[byte] as u8);
            let min: [u8; 64] = std::array::from_fn(|byte| a[byte].min(b[byte] as u8));
            let bits = (0..LANES).filter(|&lane| dots[lane] > 100).map(|lane| 1 << lane).sum();
            for arch in lp_core::simd::available() {
                assert_eq!(Everything(a, b).dispatch_on(arch), ([dots, cast(and), cast(min)], [bits; 2]));
            }
        }
    }
}
