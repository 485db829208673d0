//! Loops over the lines of distances that a [`Cloud`](super::cloud::Cloud) computes.

use bytemuck::cast_slice;
use lp_core::lists::ABSENT;
use lp_core::simd::{Instructions, Kernel, LANES, set_bits, vectorised};

/// A number for each column of a panel.
pub(super) type Panel = [f32; LANES];

/// As `std::array::from_fn`, which is not always inlined and then has no vector instructions.
macro_rules! lanes {
    (|$lane:ident| $entry:expr) => {
        $crate::select::search::facility::fast::lanes::filled(
            #[inline(always)]
            |$lane| $entry,
        )
    };
}
pub(super) use lanes;

#[inline(always)]
pub(super) fn filled<T: Copy + Default, const N: usize>(entry: impl Fn(usize) -> T) -> [T; N] {
    let mut lanes = [T::default(); N];
    for (lane, out) in lanes.iter_mut().enumerate() {
        *out = entry(lane);
    }
    lanes
}

/// These numbers in whole panels.
pub(super) fn panels(numbers: impl ExactSizeIterator<Item = f32>, padding: f32) -> Vec<Panel> {
    let mut panels = vec![[padding; LANES]; numbers.len().div_ceil(LANES)];
    panels.as_flattened_mut().iter_mut().zip(numbers).for_each(|(out, number)| *out = number);
    panels
}

/// Calls `visit` with each column whose entry in `line` is at most `limit(own, the column's term)`, and with
/// that entry. It returns the next `own`. An infinite entry never passes, whatever the limit.
#[inline(always)]
pub(super) fn for_each_within(
    line: &[Panel],
    (own, terms): (f32, &[Panel]),
    limit: impl Fn(f32, f32) -> f32,
    visit: impl FnMut(usize, f32) -> f32,
) {
    struct Within<'a, L, V>(&'a [Panel], f32, &'a [Panel], L, V);

    impl<L: Fn(f32, f32) -> f32, V: FnMut(usize, f32) -> f32> Kernel for Within<'_, L, V> {
        type Output = ();

        #[inline(always)]
        fn run<S: Instructions>(self, simd: S) {
            let Self(line, mut own, terms, limit, mut visit) = self;
            // Four panels to a mask, so that fewer branches are mispredicted.
            for (first, (line, terms)) in (0..).step_by(4 * LANES).zip(line.chunks(4).zip(terms.chunks(4))) {
                let mut mask = 0;
                for (panel, (line, terms)) in line.iter().zip(terms).enumerate() {
                    let excesses = lanes!(|lane| line[lane] - limit(own, terms[lane]));
                    mask |= u64::from(simd.at_most(&excesses, 0.0)) << (panel * LANES);
                }
                for place in set_bits(mask) {
                    let entry = line.as_flattened()[place];
                    if entry <= limit(own, terms.as_flattened()[place]) {
                        own = visit(first + place, entry);
                    }
                }
            }
        }
    }
    Within(line, own, terms, limit, visit).dispatch();
}

/// The least entry among the columns with each remainder by `N`, above its column, so that the keys order as the entries do.
#[inline]
pub(super) fn minima<const N: usize>(line: &[Panel]) -> [u64; N] {
    vectorised!({
        // The bits of floats that are not negative order as the floats do.
        let (mut least, mut firsts) = ([i32::MAX; N], [0; N]);
        let (whole, rest) = cast_slice::<_, i32>(line).as_chunks::<N>();
        let mut last = least;
        last[..rest.len()].copy_from_slice(rest);
        for number in 0..whole.len() + usize::from(!rest.is_empty()) {
            let entries = whole.get(number).unwrap_or(&last);
            firsts =
                lanes!(|lane| if entries[lane] < least[lane] { (number * N) as u32 } else { firsts[lane] });
            least = lanes!(|lane| least[lane].min(entries[lane]));
        }
        lanes!(|lane| (least[lane] as u64) << 32 | u64::from(firsts[lane] + lane as u32))
    })
}

/// The nearest column, and then about the next nearest, or [`ABSENT`]. Of the columns with one remainder by 64 only the nearest
/// counts, which leaves nothing to sort.
#[inline]
pub(super) fn nearest<const N: usize>(line: &[Panel]) -> [u32; N] {
    const KEPT: usize = 4 * LANES;
    if N == 1 {
        return [minima::<LANES>(line).into_iter().fold(u64::MAX, u64::min) as u32; N];
    }
    let minima = minima::<KEPT>(line);
    let ranks = vectorised!({
        let keys: [i32; KEPT] = lanes!(|lane| (minima[lane] >> 32) as i32 & -(KEPT as i32) | lane as i32);
        let mut ranks = [0_u32; KEPT];
        for other in std::hint::black_box(keys) {
            ranks = lanes!(|lane| ranks[lane].wrapping_add(u32::from(other < keys[lane])));
        }
        ranks
    });
    let mut sorted = [0; KEPT];
    ranks.into_iter().zip(minima).for_each(|(rank, key)| sorted[rank as usize % KEPT] = key);
    lanes!(|rank| if sorted[rank] >> 32 < f32::INFINITY.to_bits().into() {
        sorted[rank] as u32
    } else {
        ABSENT
    })
}
