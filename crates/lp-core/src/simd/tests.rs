//! Every operation, on every instruction set and extension that this CPU has, against plain arithmetic.

use std::array::from_fn;

use bytemuck::{cast, pod_collect_to_vec};
use rand::RngExt;

use super::*;

/// `EXTENSION` picks none, VNNI or VBMI2.
struct Check<const EXTENSION: usize>([u8; BLOCK], [u8; BLOCK], u64);

impl<const EXTENSION: usize> Kernel for Check<EXTENSION> {
    type Output = ();
    const EXTENSION: Option<Extension> = [None, Some(Extension::Vnni), Some(Extension::Vbmi2)][EXTENSION];

    fn run<S: Instructions>(self, simd: S) {
        let Self(a, b, mask) = self;
        check_lanes::<S, i8>(simd, cast(a), cast(b), mask);
        check_lanes::<S, i16>(simd, cast(a), cast(b), mask);
        check_lanes::<S, i32>(simd, cast(a), cast(b), mask);
        check_sums::<S, i8, 1>(simd, cast(a), cast(b));
        check_sums::<S, i16, 2>(simd, cast(a), cast(b));
        check_sums::<S, i32, 4>(simd, cast(a), cast(b));
        check_bytes(simd, a, b);
        check_masks(simd, mask);

        let values = [1., 2., 4., 6., 0., -2., 2.2, -0.2, 129., 131., -127., -129., 1e30, -1e30, 21., -19.];
        let rounded = [0, 0, 2, 2, 0, -2, 1, -1, 64, 64, -64, -64, 64, -64, 10, -10];
        assert_eq!(simd.scaled_differences(&values, &[1.0; LANES], 0.5), rounded);
        assert_eq!(simd.at_most(&values, 2.0), 0b1010_1100_1011_0011);
    }
}

fn check_lanes<S: Instructions, T: Lane>(simd: S, a: S::Vector, b: S::Vector, mask: u64) {
    let lanes = |vector| Vec::from_iter(pod_collect_to_vec::<_, T>(&[vector]).into_iter().map(T::into));
    let (x, y) = (lanes(a), lanes(b));
    let check = |found, expected: fn(i32, i32, i32) -> i32| {
        let expected = |lane: usize| T::wrap(expected(x[lane], y[lane], (mask >> lane & 1) as i32)).into();
        assert_eq!(lanes(found), Vec::from_iter((0..x.len()).map(expected)));
    };
    check(simd.and(a, b), |x, y, _| x & y);
    check(simd.xor(a, b), |x, y, _| x ^ y);
    check(simd.add::<T>(a, b), |x, y, _| x.wrapping_add(y));
    check(simd.sub::<T>(a, b), |x, y, _| x.wrapping_sub(y));
    check(simd.spread::<T>(mask), |_, _, bit| -bit);
    check(simd.add_where::<T>(mask, a, b), |x, y, bit| x.wrapping_add(bit * y));
    check(simd.negate_where::<T>(mask, a), |x, _, bit| x.wrapping_mul(1 - 2 * bit));
    assert!(set_bits(simd.greater::<T>(a, b)).eq((0..x.len()).filter(|&lane| x[lane] > y[lane])));
    assert_eq!(simd.greater::<T>(a, a), 0);
}

fn check_sums<S: Instructions, T: Lane, const N: usize>(simd: S, masks: [u64; 8], numbers: Line) {
    let repeated = |number| pod_collect_to_vec::<_, i32>(&[T::wrap(number); 4])[0];
    let pairs = (0..4).map(|pair| [2 * pair, 2 * pair + 1].map(|i| (masks[i], repeated(numbers[i]))));
    let sums = simd.sums_where::<T, N>(repeated(numbers[8]), pairs);
    for (lane, sum) in pod_collect_to_vec::<_, T>(&sums).into_iter().enumerate() {
        let terms = (0..8).filter(|&i| masks[i] >> lane & 1 == 1).map(|i| numbers[i]);
        assert_eq!(sum.into(), T::wrap(terms.fold(numbers[8], i32::wrapping_add)).into());
    }
}

fn check_bytes<S: Instructions>(simd: S, a: [u8; BLOCK], b: [u8; BLOCK]) {
    let (x, y, bytes) = (cast(a), cast(b), cast::<S::Vector, [u8; BLOCK]>);
    assert_eq!(bytes(simd.min_bytes(x, y)), from_fn(|i| a[i].min(b[i])));
    assert_eq!(bytes(simd.max_bytes(x, y)), from_fn(|i| a[i].max(b[i])));
    assert_eq!(bytes(simd.upper_bytes(x)), from_fn(|i| if i % 2 == 0 { a[i + 1] } else { 0 }));
    assert_eq!(bytes(simd.upper_nibbles(x)), a.map(|byte| byte / 16));
    let places = b.map(|byte| byte & 0x8f);
    let shuffled = from_fn(|i| if places[i] < 16 { a[i / 16 * 16 + usize::from(places[i])] } else { 0 });
    assert_eq!(bytes(simd.shuffle(x, cast(places))), shuffled);
    let across = |lane: usize| a[lane..].iter().step_by(16).map(|&byte| i32::from(byte)).sum();
    assert_eq!(cast::<_, Line>(simd.sum_quarters(x)), from_fn(across));
    let distance = |lane: usize| (8 * lane..8 * lane + 8).map(|i| u64::from(a[i].abs_diff(b[i]))).sum();
    assert_eq!(cast::<_, [u64; 8]>(simd.byte_distances(x, y)), from_fn(distance));
    assert_eq!(simd.sum(x), cast::<_, Line>(a).into_iter().fold(0, i32::wrapping_add));
    for words in 0..LANES {
        let loaded = simd.load_partial(&a.as_chunks().0[..words]);
        assert_eq!(bytes(loaded), from_fn(|i| if i < 4 * words { a[i] } else { 0 }));
    }

    let signed = b.map(|byte| (byte as i8).clamp(-MAX_SIGNED, MAX_SIGNED));
    let dot =
        |lane: usize| (4 * lane..4 * lane + 4).map(|i| i32::from(a[i]) * i32::from(signed[i])).sum::<i32>();
    assert_eq!(cast::<_, Line>(simd.add_dots(simd.splat(7), x, cast(signed))), from_fn(|lane| 7 + dot(lane)));
    let dot = |lane: usize| (2 * lane..2 * lane + 2).map(|i| i16::from(a[i]) * i16::from(signed[i])).sum();
    assert_eq!(cast::<_, [i16; 32]>(simd.short_dots(x, cast(signed))), from_fn(dot));
    let [p, q] = [a, b].map(|bytes| cast::<_, [i16; 32]>(bytes).map(i64::from));
    let dot = |lane: usize| (7 + p[2 * lane] * q[2 * lane] + p[2 * lane + 1] * q[2 * lane + 1]) as i32;
    assert_eq!(cast::<_, Line>(simd.add_pair_dots(simd.splat(7), x, y)), from_fn(dot));
}

fn check_masks(simd: impl Instructions, mask: u64) {
    let (set, clear): (Vec<u8>, Vec<u8>) = (0..64).partition(|bit| mask >> bit & 1 == 1);
    let bytes = from_fn(|bit| bit as u8 | ((mask >> bit) as u8) << 7);
    assert_eq!(simd.top_bits(bytes), mask);
    let (mut positions, mut compacted) = ([0; BLOCK], [0; BLOCK]);
    simd.positions(mask, 1000, &mut positions);
    simd.compact(&bytes, mask, &mut compacted);
    assert!(set.iter().zip(positions).all(|(&bit, position)| position == 1000 + u32::from(bit)));
    assert!(compacted.starts_with(&clear));
}

#[test]
fn every_instruction_set_gives_the_plain_result() {
    let mut rng = crate::random::stream(0, "simd", 0);
    let random = (0..300).map(|case| {
        let bits: u64 = rng.random();
        (rng.random(), rng.random(), [bits, bits & bits >> 7, bits | bits << 7][case % 3])
    });
    for (a, b, mask) in
        random.chain([([255; BLOCK], [127; BLOCK], 0), ([255; BLOCK], [128; BLOCK], u64::MAX)])
    {
        for arch in available() {
            Check::<0>(a, b, mask).dispatch_on(arch);
            Check::<1>(a, b, mask).dispatch_on(arch);
            Check::<2>(a, b, mask).dispatch_on(arch);
        }
    }
}
