//! The scores of a tile of quantised items against many quantised queries, as a byte matrix product.

use bytemuck::{Pod, Zeroable, cast};
use lp_core::simd::{Extension, Instructions, Kernel, LANES, Line};

/// The items of a tile: one for each bit of a mask.
pub const TILE: usize = u64::BITS as usize;
/// Queries that share each load of the tile. With the tile's four lines their sums fill the registers.
pub const GROUP: usize = 6;

/// One word for each item of a tile.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Words(pub [i32; TILE]);

/// Sets, for each query, the bits of the items that score above its floor.
pub struct Survivors<'a> {
    /// Whether a score sums the lesser of each pair of bytes, and not their product.
    pub takes_minima: bool,
    /// Whether there is only one query, so that the rest of its group is skipped.
    pub is_single: bool,
    /// The items' bytes, four dimensions at a time.
    pub tile: &'a [Words],
    /// The items' initial scores.
    pub starts: &'a Words,
    /// For each group, the queries' bytes, four dimensions at a time.
    pub groups: &'a [[i32; GROUP]],
    pub floors: &'a [[i32; GROUP]],
    pub masks: &'a mut [[u64; GROUP]],
}

impl Kernel for Survivors<'_> {
    type Output = ();
    const EXTENSION: Option<Extension> = Some(Extension::Vnni);

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) {
        if self.takes_minima { self.score::<S, true>(simd) } else { self.score::<S, false>(simd) }
    }
}

impl Survivors<'_> {
    #[inline(always)]
    fn score<S: Instructions, const MINIMA: bool>(self, simd: S) {
        match (self.is_single, S::REGISTERS >= 32) {
            (true, _) => self.sweep::<S, 1, 4, MINIMA>(simd),
            (false, true) => self.sweep::<S, GROUP, 4, MINIMA>(simd),
            (false, false) => self.sweep::<S, GROUP, 1, MINIMA>(simd),
        }
    }

    #[inline(always)]
    fn sweep<S: Instructions, const QUERIES: usize, const LINES: usize, const MINIMA: bool>(self, simd: S) {
        let (groups, ones) = (self.groups.chunks_exact(self.tile.len()), simd.splat(0x0101_0101));
        for ((group, floors), masks) in groups.zip(self.floors).zip(self.masks) {
            *masks = [0; GROUP];
            for part in 0..TILE / LANES / LINES {
                let mut sums = [lines::<S, LINES>(self.starts, part); QUERIES];
                for (words, queries) in self.tile.iter().zip(group) {
                    let items = lines::<S, LINES>(words, part);
                    for (sums, &query) in sums.iter_mut().zip(queries) {
                        let query = simd.splat(query);
                        for (sum, &items) in sums.iter_mut().zip(&items) {
                            let (items, factors) =
                                if MINIMA { (simd.min_bytes(items, query), ones) } else { (items, query) };
                            *sum = simd.add_dots(*sum, items, factors);
                        }
                    }
                }
                for member in 0..QUERIES {
                    for (line, &sums) in sums[member].iter().enumerate() {
                        masks[member] |= simd.greater::<i32>(sums, simd.splat(floors[member]))
                            << ((part * LINES + line) * LANES);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn lines<S: Instructions, const LINES: usize>(words: &Words, part: usize) -> [S::Vector; LINES] {
    let lines: &[Line] = &words.0.as_chunks().0[part * LINES..];
    std::array::from_fn(|line| cast(lines[line]))
}
