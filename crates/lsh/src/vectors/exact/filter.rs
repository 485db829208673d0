//! The scores of a tile of quantised items against many quantised queries, as a byte matrix product.

use bytemuck::{Pod, Zeroable, cast};

use crate::lanes::{Kernel, LANES, Lanes, Line};

/// The items of a tile: one for each bit of a mask.
pub const TILE: usize = u64::BITS as usize;
/// Queries that share each load of the tile. With the tile's four lines their sums fill the registers.
pub const TEAM: usize = 6;

/// One word for each item of a tile.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Words(pub [i32; TILE]);

/// Sets, for each query, the bits of the items that score above its floor.
pub struct Survivors<'a> {
    /// Whether a score sums the lesser of each pair of bytes, and not their product.
    pub takes_minima: bool,
    /// Whether there is only one query, so that the rest of its team is skipped.
    pub is_alone: bool,
    /// The items' bytes, four dimensions at a time.
    pub tile: &'a [Words],
    /// Where the items' scores start.
    pub starts: &'a Words,
    /// For each team, the queries' bytes, four dimensions at a time.
    pub teams: &'a [[i32; TEAM]],
    pub floors: &'a [[i32; TEAM]],
    pub masks: &'a mut [[u64; TEAM]],
}

impl Kernel for Survivors<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        if self.takes_minima { self.score::<L, true>(lanes) } else { self.score::<L, false>(lanes) }
    }
}

impl Survivors<'_> {
    #[inline(always)]
    fn score<L: Lanes, const MINIMA: bool>(self, lanes: L) {
        match (self.is_alone, L::IS_ROOMY) {
            (true, _) => self.sweep::<L, 1, 4, MINIMA>(lanes),
            (false, true) => self.sweep::<L, TEAM, 4, MINIMA>(lanes),
            (false, false) => self.sweep::<L, TEAM, 1, MINIMA>(lanes),
        }
    }

    #[inline(always)]
    fn sweep<L: Lanes, const MEMBERS: usize, const LINES: usize, const MINIMA: bool>(self, lanes: L) {
        let teams = self.teams.chunks_exact(self.tile.len());
        for ((team, floors), masks) in teams.zip(self.floors).zip(self.masks) {
            *masks = [0; TEAM];
            for part in 0..TILE / LANES / LINES {
                let mut sums = [lines::<L, LINES>(self.starts, part); MEMBERS];
                for (words, queries) in self.tile.iter().zip(team) {
                    let items = lines::<L, LINES>(words, part);
                    for (sums, &query) in sums.iter_mut().zip(queries) {
                        let query = lanes.splat(query);
                        for (sum, &items) in sums.iter_mut().zip(&items) {
                            *sum = match MINIMA {
                                true => lanes.add_dots(
                                    *sum,
                                    lanes.min_bytes(items, query),
                                    lanes.splat(0x0101_0101),
                                ),
                                false => lanes.add_dots(*sum, items, query),
                            };
                        }
                    }
                }
                for member in 0..MEMBERS {
                    for (line, &sums) in sums[member].iter().enumerate() {
                        masks[member] |=
                            u64::from(lanes.above(sums, floors[member])) << ((part * LINES + line) * LANES);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn lines<L: Lanes, const LINES: usize>(words: &Words, part: usize) -> [L::Vector; LINES] {
    let lines: &[Line] = &words.0.as_chunks().0[part * LINES..];
    std::array::from_fn(|line| cast(lines[line]))
}
