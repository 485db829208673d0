//! Tiles that are computed once and kept in 16 bits, for a method that makes many passes over few rows.

use lp_core::Control;
use lp_core::simd::{CacheLine, prefetch, vectorised};

use super::sweep::Need;
use super::{Line, SIDE, Tile, Tiles};

/// A code is a float's bits from here on: 11 of its fraction, and 5 of its exponent.
const DROPPED_BITS: u32 = 12;
/// The bits of 2⁻¹², the least entry that is told from 0. The largest is just under 2²⁰.
const SMALLEST_BITS: u32 = (127 - 12) << 23;
/// Lines are fetched this many before their turn. Left to the hardware, a pass takes three times as long.
const LINES_AHEAD: usize = 24;

/// A line of a stored tile.
pub(super) type Coded = [u16; SIDE];

/// For each strip, the tiles that a pass over all candidates sees.
pub(super) type Stored = Vec<Vec<Vec<Coded>>>;

impl Tiles<'_> {
    /// Keeps the tiles in memory if that takes at most `room` bytes and `control` does not say stop. In a pass over
    /// all candidates, entries are then lower by up to 0.05% more.
    pub fn store(&mut self, room: usize, control: &Control) {
        if self.stored_size() > room {
            return;
        }
        let (all, mut stored) = ((0..self.distances.candidates()).collect::<Vec<_>>(), Vec::new());
        let visit = |tile: &Tile| {
            let mut codes = vec![[0; SIDE]; tile.lines.len()];
            convert(tile.lines.as_flattened(), codes.as_flattened_mut(), encode);
            codes
        };
        let no_limits = vec![f32::INFINITY; self.distances.targets()];
        let swept = self.sweep(&all, &no_limits, Need::EitherWay, control, &visit, &mut |_, tiles| {
            stored.push(tiles);
            Some(())
        });
        self.stored = swept.map(|()| stored);
    }

    /// Whether a pass over all candidates only reads the tiles from memory.
    pub fn is_stored(&self) -> bool {
        self.stored.is_some()
    }

    /// The bytes that stored tiles take.
    pub(super) fn stored_size(&self) -> usize {
        let blocks = if self.distances.is_symmetric() { self.blocks() / 2 + 1 } else { self.blocks() };
        (blocks * size_of::<Coded>()).saturating_mul(self.distances.candidates())
    }
}

pub(super) fn decode_tile(codes: &[Coded], lines: &mut [Line]) {
    for (row, (coded, line)) in codes.iter().zip(lines).enumerate() {
        fetch_ahead(codes, row);
        convert(coded, line, decode);
    }
}

/// Starts to fetch a later line. Past the last it fetches the next tile, which mostly follows in memory.
#[inline(always)]
pub(super) fn fetch_ahead(codes: &[Coded], row: usize) {
    for place in (0..SIDE).step_by(size_of::<CacheLine>() / size_of::<u16>()) {
        prefetch(codes.as_flattened(), (row + LINES_AHEAD) * SIDE + place);
    }
}

#[inline(always)]
fn convert<A: Copy, B>(from: &[A], to: &mut [B], step: impl Fn(A) -> B) {
    vectorised!(to.iter_mut().zip(from).for_each(|(to, &from)| *to = step(from)));
}

/// Rounds down.
#[inline(always)]
pub(super) fn encode(entry: f32) -> u16 {
    (((entry.to_bits() as i32).max(SMALLEST_BITS as i32) as u32 - SMALLEST_BITS) >> DROPPED_BITS)
        .min(u16::MAX.into()) as u16
}

#[inline(always)]
pub(super) fn decode(code: u16) -> f32 {
    if code == 0 { 0.0 } else { f32::from_bits((u32::from(code) << DROPPED_BITS) + SMALLEST_BITS) }
}
