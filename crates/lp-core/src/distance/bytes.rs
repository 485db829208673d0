//! Exact sums over bytes.

use bytemuck::cast;

use super::{Coordinate, PRODUCT, SQUARED_DIFFERENCE};
use crate::simd::{Arch, BLOCK, Instructions, Kernel};

/// So many terms of at most 255² fit in 31 bits.
const MAX_TERMS: usize = 1 << 15;

impl Coordinate for u8 {
    #[inline]
    fn sum<const TERM: u8>(arch: Arch, a: &[u8], b: &[u8]) -> f64 {
        if a.len() <= MAX_TERMS {
            Sum::<TERM>(a, b).dispatch_on(arch).into()
        } else {
            long_sum::<TERM>(arch, a, b)
        }
    }
}

#[inline(never)]
fn long_sum<const TERM: u8>(arch: Arch, a: &[u8], b: &[u8]) -> f64 {
    a.chunks(MAX_TERMS).zip(b.chunks(MAX_TERMS)).map(|(a, b)| u8::sum::<TERM>(arch, a, b)).sum()
}

struct Sum<'a, const TERM: u8>(&'a [u8], &'a [u8]);

impl<const TERM: u8> Kernel for Sum<'_, TERM> {
    type Output = i32;

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) -> i32 {
        if S::REGISTERS == 0 {
            return one_by_one::<TERM>(self.0, self.1);
        }
        let ((a, a_tail), (b, b_tail)) = (self.0.as_chunks::<BLOCK>(), self.1.as_chunks::<BLOCK>());
        let mut sums = simd.splat(0);
        for (&a, &b) in a.iter().zip(b) {
            sums = simd.add::<i32>(sums, terms::<TERM, S>(simd, cast(a), cast(b)));
        }
        if a_tail.is_empty() {
            return simd.sum(sums);
        }
        let ((a, a_tail), (b, b_tail)) = (a_tail.as_chunks(), b_tail.as_chunks());
        sums = simd.add::<i32>(sums, terms::<TERM, S>(simd, simd.load_partial(a), simd.load_partial(b)));
        simd.sum(sums) + one_by_one::<TERM>(a_tail, b_tail)
    }
}

#[inline(always)]
fn terms<const TERM: u8, S: Instructions>(simd: S, a: S::Vector, b: S::Vector) -> S::Vector {
    let (a, b) = match TERM {
        PRODUCT => (a, b),
        SQUARED_DIFFERENCE => {
            let difference = simd.sub::<i8>(simd.max_bytes(a, b), simd.min_bytes(a, b));
            (difference, difference)
        }
        _ => return simd.byte_distances(a, b),
    };
    let lower = simd.splat(0x00ff_00ff);
    let products = simd.add_pair_dots(simd.splat(0), simd.and(a, lower), simd.and(b, lower));
    simd.add_pair_dots(products, simd.upper_bytes(a), simd.upper_bytes(b))
}

#[inline(always)]
fn one_by_one<const TERM: u8>(a: &[u8], b: &[u8]) -> i32 {
    let term = |a: i32, b: i32| match TERM {
        PRODUCT => a * b,
        SQUARED_DIFFERENCE => (a - b) * (a - b),
        _ => (a - b).abs(),
    };
    a.iter().zip(b).map(|(&a, &b)| term(a.into(), b.into())).sum()
}
