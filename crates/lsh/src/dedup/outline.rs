//! Enough of a document to tell that it differs from another by more than the threshold allows.
//!
//! Each shingle that is not rare flips one bit of a *parity*. If two documents share no rare shingle, then all of those,
//! and at least one more for each bit that differs, are in only one of them. Similar documents of sizes a and b have at
//! most (a + b)(1 − t)/(1 + t) such shingles, of which each has its *allowance*.

/// Keeps rounding from making an allowance too small.
const SLACK: f64 = 1e-6;
/// Shingles that flip the same bit cancel, so a parity has this many bits for each that two documents may differ in.
const BITS_PER_DIFFERENCE: f64 = 8.0;
/// The words of the narrowest parity, and of the widest.
const WIDTH: (usize, usize) = (4, 128);

/// A parity folded to the narrowest width, which rejects most pairs.
pub(super) type Coarse = [u64; WIDTH.0];

#[derive(Clone, Copy)]
pub(super) struct Outline<'a> {
    /// The number of different shingles.
    pub size: u32,
    /// The number of rare ones.
    pub rare: u32,
    /// A power of two of words.
    pub parity: &'a [u64],
}

/// The words of the parity of a document of this size.
pub(super) fn width(size: usize, threshold: f64) -> usize {
    let bits = BITS_PER_DIFFERENCE * 2.0 * tolerance(threshold) * size as f64;
    ((bits / f64::from(u64::BITS)) as usize).next_power_of_two().clamp(WIDTH.0, WIDTH.1)
}

/// Flips the bit of a shingle with this key.
#[inline]
pub(super) fn flip(parity: &mut [u64], key: u64) {
    parity[(key / 64) as usize & (parity.len() - 1)] ^= 1 << (key % 64);
}

fn tolerance(threshold: f64) -> f64 {
    (1.0 - threshold) / (1.0 + threshold)
}

impl Outline<'_> {
    /// Its share of the bits in which it may differ from a similar document, rounded up.
    pub fn allowance(&self, threshold: f64) -> i32 {
        (tolerance(threshold) * f64::from(self.size) + SLACK).ceil() as i32 - self.rare as i32
    }

    pub fn coarse(&self) -> Coarse {
        std::array::from_fn(|place| folded(self.parity, WIDTH.0, place))
    }
}

/// The word at `place` of the parity that the same shingles have at a smaller `width`.
#[inline(always)]
fn folded(parity: &[u64], width: usize, place: usize) -> u64 {
    parity[place..].iter().step_by(width).fold(0, |all, word| all ^ word)
}

/// The bits in which two parities differ, at the width of the narrower.
#[inline(always)]
pub(super) fn distance(first: &[u64], second: &[u64]) -> i32 {
    let (narrow, wide) = if first.len() <= second.len() { (first, second) } else { (second, first) };
    let bits: u32 = if narrow.len() == wide.len() {
        narrow.iter().zip(wide).map(|(a, b)| (a ^ b).count_ones()).sum()
    } else {
        (0..narrow.len()).map(|place| (narrow[place] ^ folded(wide, narrow.len(), place)).count_ones()).sum()
    };
    bits as i32
}
