//! What one pass over the tiles can yield: sums, lists of near pairs, or each target's nearest picks.

use lp_core::lists::WeightedLists;
use lp_core::simd::vectorised;
use lp_core::{Control, Matrix};

use super::choice::Extent;
use super::mask::{Below, for_each_below};
use super::stored::{decode, fetch_ahead};
use super::sweep::Need;
use super::{Line, SIDE, Tile, Tiles};
use crate::function::Metric;
use crate::numeric::{greater, lesser};

/// A sum of a line's worth of `f32` terms, each rounded once, is too low by less than this share.
const SUM_ERROR: f64 = (SIDE + 4) as f64 * f32::EPSILON as f64 / 2.0;
/// Partial sums along a line. A constant, so that a sum has the same bits on every vector width.
const PARTIAL_SUMS: usize = 16;
/// Candidates that an estimate rests on. More are more accurate, and cost more.
const PROBES: usize = 96;

/// A target's nearest picks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Nearest<const RANKS: usize> {
    /// Their entries in increasing order; infinite past the last pick.
    pub entries: [f32; RANKS],
    /// The place of the nearest among the picks.
    pub owner: usize,
}

/// An entry under its limit, by its places in the tile.
#[derive(Clone, Copy, Default)]
#[repr(Rust, packed(2))]
struct Hit {
    candidate: u8,
    target: u8,
    distance: f32,
}

/// The hits of a tile, and the block that their targets are in.
type Hits = (usize, Vec<Hit>);

impl Tiles<'_> {
    /// For each candidate, Σ `term(limit, entry)` over the targets, rounded up. A term is never negative, and is 0
    /// if the entry is not under the limit. Past the last target it is given a limit of 0.
    pub fn sums(
        &self,
        candidates: &[usize],
        limits: &[f32],
        control: &Control,
        term: impl Fn(f32, f32) -> f32 + Sync,
    ) -> Option<Vec<f64>> {
        if let Some(listed) = self.listed() {
            return Some(
                listed.sums(candidates, limits, term).iter().map(|sum| sum * (1.0 + SUM_ERROR)).collect(),
            );
        }
        let mut sums = vec![0.0; candidates.len().next_multiple_of(SIDE)];
        let mut add = |block: usize, line: &Line| {
            sums[block * SIDE..].iter_mut().zip(line).for_each(|(sum, &part)| *sum += f64::from(part));
        };
        let visit = |tile: &Tile| {
            let sums = match tile.coded {
                Some(codes) => vectorised!(tile_sums(tile, codes, decode, &term)),
                None => vectorised!(tile_sums(tile, tile.lines, |entry| entry, &term)),
            };
            (tile.block, sums)
        };
        self.sweep(candidates, limits, Need::EitherWayCoded, control, &visit, &mut |strip, tiles| {
            for (block, (along, across)) in tiles {
                add(strip, &along);
                across.iter().for_each(|across| add(block, across));
            }
            Some(())
        })?;
        Some(sums[..candidates.len()].iter().map(|sum| sum * (1.0 + SUM_ERROR)).collect())
    }

    /// For each candidate, a number that its sum of distances is at least, and close to.
    pub fn totals(&self, control: &Control) -> Option<Vec<f64>> {
        let (distances, deflated) = (self.distances, 1.0 - 4.0 * SUM_ERROR);
        let is_dense = !matches!(distances.from.matrix, Matrix::Sparse(_));
        if is_dense
            && distances.is_symmetric()
            && matches!(distances.metric(), Metric::Sqeuclidean | Metric::Cosine)
        {
            // Σ ‖x − y‖² over y is n‖x − mean‖² + Σ ‖y − mean‖².
            let spreads = Extent::of(distances).spreads(&distances.from);
            let (all, factor) =
                (spreads.iter().sum::<f64>(), if distances.metric() == Metric::Cosine { 0.5 } else { 1.0 });
            return Some(
                spreads
                    .iter()
                    .map(|spread| (spreads.len() as f64 * spread + all) * factor * deflated)
                    .collect(),
            );
        }
        let (all, everything): (Vec<usize>, _) =
            ((0..distances.candidates()).collect(), vec![f32::INFINITY; distances.targets()]);
        let sums = self.sums(&all, &everything, control, lesser)?;
        Some(sums.iter().map(|sum| sum * self.unit * deflated).collect())
    }

    /// For each candidate, at least Σ max(0, limit − distance) over the targets, in units.
    pub fn savings(&self, candidates: &[usize], limits: &[f32], control: &Control) -> Option<Vec<f64>> {
        self.sums(
            candidates,
            limits,
            control,
            #[inline(always)]
            |limit, entry| greater(limit - entry, 0.0),
        )
    }

    /// For each candidate, Σ max(0, level − distance) over the targets, from the distances themselves.
    pub fn exact_savings(&self, candidates: &[usize], levels: &[f64], control: &Control) -> Option<Vec<f64>> {
        let limits: Vec<f32> = levels.iter().map(|&level| self.limit_for(level)).collect();
        let visit = |tile: &Tile| -> Vec<f64> {
            let saving = |(line, &candidate)| {
                let mut saving = 0.0;
                for_each_below(line, &tile.limits, |place| {
                    let target = tile.block * SIDE + place;
                    saving += (levels[target] - self.distances.at_least(candidate, target)).max(0.0);
                });
                saving
            };
            tile.lines.iter().zip(&candidates[tile.strip * SIDE..]).map(saving).collect()
        };
        let mut savings = vec![0.0; candidates.len()];
        self.sweep(candidates, &limits, Need::ByCandidate, control, &visit, &mut |strip, tiles| {
            for parts in tiles {
                savings[strip * SIDE..].iter_mut().zip(parts).for_each(|(saving, part)| *saving += part);
            }
            Some(())
        })?;
        Some(savings)
    }

    /// For each candidate, the targets that lie within their radii, in increasing order. Returns `None`
    /// if there are more than `max_pairs`, or if `control` says stop.
    pub fn lists(
        &self,
        candidates: &[usize],
        radii: &[f32],
        max_pairs: usize,
        control: &Control,
    ) -> Option<WeightedLists<f32>> {
        if let Some(listed) = self.listed() {
            return Some(listed.lists(candidates, radii))
                .filter(|lists| lists.entries() <= max_pairs && !control.should_stop());
        }
        let mut waiting: Vec<Vec<Hits>> = vec![Vec::new(); candidates.len().div_ceil(SIDE)];
        let (mut lists, mut pairs) = (WeightedLists::default(), 0);
        let visit = |tile: &Tile| (tile.block, tile_hits(tile));
        self.sweep(candidates, radii, Need::EitherWay, control, &visit, &mut |strip, tiles| {
            let mut parts = std::mem::take(&mut waiting[strip]);
            for (block, (along, across)) in tiles {
                pairs += along.len() + across.len();
                parts.push((block, along));
                if !across.is_empty() {
                    waiting[block].push((strip, across));
                }
            }
            let entries = parts.iter().flat_map(|(block, hits)| {
                let first = (block * SIDE) as u32;
                hits.iter()
                    .map(move |hit| (hit.candidate.into(), first + u32::from(hit.target), hit.distance))
            });
            if strip == 0 {
                // One large block gets huge pages, and room that is never written takes no memory.
                let first: usize = parts.iter().map(|part| part.1.len()).sum();
                lists.reserve((2 * first * (candidates.len() / SIDE)).min(max_pairs));
            }
            (pairs <= max_pairs).then(|| lists.push_grouped(SIDE, entries))
        })?;
        Some(lists)
    }

    /// For each target, its `RANKS` nearest picks.
    pub fn nearest<const RANKS: usize>(&self, picks: &[usize]) -> Vec<Nearest<RANKS>> {
        if let Some(listed) = self.listed() {
            return listed.nearest(picks);
        }
        let insert = |(ranks, owners): &mut ([Line; RANKS], [u32; SIDE]), tile: &Tile| {
            vectorised!({
                for (line, pick) in tile.lines.iter().zip((tile.strip * SIDE) as u32..) {
                    for (place, mut entry) in line.iter().copied().enumerate() {
                        owners[place] = if entry < ranks[0][place] { pick } else { owners[place] };
                        for rank in ranks.iter_mut() {
                            (rank[place], entry) = (lesser(rank[place], entry), greater(rank[place], entry));
                        }
                    }
                }
            });
        };
        let blocks = self.fold_blocks(picks, |_| ([[f32::INFINITY; SIDE]; RANKS], [0; SIDE]), insert);
        let of_target = |target: usize| {
            let ((ranks, owners), place) = (&blocks[target / SIDE], target % SIDE);
            Nearest { entries: ranks.each_ref().map(|rank| rank[place]), owner: owners[place] as usize }
        };
        (0..self.distances.targets()).map(of_target).collect()
    }

    /// About how many pairs [`lists`](Self::lists) would find, from a few evenly spaced candidates.
    pub fn estimate_pairs(&self, candidates: &[usize], radii: &[f32]) -> f64 {
        if let Some(listed) = self.listed() {
            return listed.pairs(candidates) as f64;
        }
        let probes: Vec<usize> =
            candidates.iter().copied().step_by(candidates.len().div_ceil(PROBES)).collect();
        let counts = self.sums(
            &probes,
            radii,
            &Control::new(),
            #[inline(always)]
            |radius, entry| f32::from(entry < radius),
        );
        counts.into_iter().flatten().sum::<f64>() / probes.len() as f64 * candidates.len() as f64
    }
}

/// The sums along each line and, for a mirrored tile, across the lines. `entry` reads one from its place in `lines`.
#[inline(always)]
fn tile_sums<T: Copy>(
    tile: &Tile,
    lines: &[[T; SIDE]],
    entry: impl Fn(T) -> f32,
    term: impl Fn(f32, f32) -> f32,
) -> (Line, Option<Line>) {
    let (mut partial, mut across) = ([[0.0; PARTIAL_SUMS]; SIDE], [0.0; SIDE]);
    for (row, (line, partial)) in lines.iter().zip(&mut partial).enumerate() {
        if let Some(codes) = tile.coded {
            fetch_ahead(codes, row);
        }
        let mut terms = [0.0; SIDE];
        for ((out, &held), &limit) in terms.iter_mut().zip(line).zip(&tile.limits) {
            *out = term(limit, entry(held));
        }
        for part in terms.as_chunks::<PARTIAL_SUMS>().0 {
            for place in 0..PARTIAL_SUMS {
                partial[place] += part[place];
            }
        }
        if let Some(limit) = tile.mirror_limits.as_ref().map(|limits| limits[row]) {
            for (sum, &held) in across.iter_mut().zip(line) {
                *sum += term(limit, entry(held));
            }
        }
    }
    (partial.map(|partial| partial.iter().sum()), tile.mirror_limits.is_some().then_some(across))
}

/// The hits of a tile, and those of its mirror image.
fn tile_hits(tile: &Tile) -> (Vec<Hit>, Vec<Hit>) {
    let entry = |line: u8, column: u8| tile.lines[usize::from(line)][usize::from(column)];
    let along = Below::new(tile.lines, &tile.limits, &[0.0; SIDE]).map(|line, column| Hit {
        candidate: line,
        target: column,
        distance: entry(line, column),
    });
    let across = tile.mirror_limits.as_ref().map(|limits| {
        Below::new(tile.lines, &[0.0; SIDE], limits).map(|line, column| Hit {
            candidate: column,
            target: line,
            distance: entry(line, column),
        })
    });
    (along, across.unwrap_or_default())
}
