//! One pass over the tiles of some candidates, on all threads.

use lp_core::{Control, Progress};
use rayon::prelude::*;

use super::mask::Below;
use super::stored::{Coded, decode_tile};
use super::{Buffer, Line, SIDE, Screened, Strip, Tile, Tiles};
use crate::function::Metric;

/// Tiles that are started together, at least, so that all threads have work.
const TILES_PER_ROUND: usize = 64;
/// Screened strips that are started together, so that the targets' rows are fetched once for all of them.
const SCREENED_STRIPS: usize = 4;
/// The candidates and the blocks on which a screen is tried before a pass.
const TRIAL: (usize, usize) = (48, 16);

/// Which tiles a pass must see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// Every candidate's own lines.
    ByCandidate,
    /// If the candidates are all the targets, only the tiles on and above the diagonal.
    EitherWay,
    /// The same, without decoding stored tiles.
    EitherWayCoded,
}

/// Where a strip's tiles come from.
enum Source<'s> {
    Whole(Strip<'s>),
    Screened(Screened<'s>),
    /// The strip's tiles up to the last block; for a symmetric matrix, from the diagonal on.
    Stored(&'s [Vec<Coded>]),
}

impl Tiles<'_> {
    /// Calls `visit` on the tiles of `candidates`, and hands each strip's results to `collect` in order. There is a
    /// limit for each target. An entry that is not under a limit of its tile may be any other such number.
    ///
    /// Returns `None` as soon as `collect` does, or `control` says stop.
    pub(super) fn sweep<T: Send>(
        &self,
        candidates: &[usize],
        limits: &[f32],
        need: Need,
        control: &Control,
        visit: &(dyn Fn(&Tile) -> T + Sync),
        collect: &mut dyn FnMut(usize, Vec<T>) -> Option<()>,
    ) -> Option<()> {
        if control.should_stop() {
            return None;
        }
        let takes_all =
            need != Need::ByCandidate && candidates.iter().copied().eq(0..self.distances.candidates());
        let (is_half, stored) =
            (takes_all && self.distances.is_symmetric(), self.stored.as_ref().filter(|_| takes_all));
        let is_screened = stored.is_none() && self.screen_pays(candidates, limits, is_half);
        let source = |&(strip, candidates): &(usize, _)| match stored {
            Some(stored) => Source::Stored(&stored[strip]),
            None => {
                let screened = is_screened.then(|| self.kernel.screened(candidates)).flatten();
                screened.map_or_else(|| Source::Whole(self.kernel.strip(candidates)), Source::Screened)
            }
        };
        let strips: Vec<(usize, &[usize])> = candidates.chunks(SIDE).enumerate().collect();
        let together =
            TILES_PER_ROUND.div_ceil(self.blocks()).max(if is_screened { SCREENED_STRIPS } else { 1 });
        for round in strips.chunks(together) {
            let sources: Vec<Source> = round.par_iter().map(source).collect();
            let run_tile = |buffer: &mut Buffer, &(place, block): &(usize, usize)| {
                let (strip, members) = round[place];
                let mirror_limits = (is_half && block != strip).then(|| line_of(limits, strip));
                let (lines, limits) = (&mut buffer.lines()[..members.len()], line_of(limits, block));
                (!control.should_stop()).then(|| {
                    let coded =
                        self.fill(&sources[place], block, (&limits, mirror_limits.as_ref()), need, lines);
                    let lines = if coded.is_some() { &[] } else { &*lines };
                    visit(&Tile { lines, coded, strip, block, limits, mirror_limits })
                })
            };
            let tiles: Vec<(usize, usize)> = (0..self.blocks())
                .flat_map(|block| (0..round.len()).map(move |place| (place, block)))
                .filter(|&(place, block)| !is_half || block >= round[place].0)
                .collect();
            let results: Option<Vec<T>> =
                tiles.par_iter().map_init(|| Buffer::new(round[0].1.len()), run_tile).collect();
            let mut by_strip: Vec<Vec<T>> = round.iter().map(|_| Vec::new()).collect();
            tiles.iter().zip(results?).for_each(|(&(place, _), result)| by_strip[place].push(result));
            round.iter().zip(by_strip).try_for_each(|(&(strip, _), results)| collect(strip, results))?;
            if strips.len() > TILES_PER_ROUND {
                let left = (strips.len() - round[0].0) as f64 / strips.len() as f64;
                let done = Some(1.0 - if is_half { left * left } else { left });
                control.report(Progress { done, ..Progress::stage("distances") });
            }
        }
        Some(())
    }

    /// Writes a tile to `lines`, or returns its codes if those will do.
    fn fill<'s>(
        &self,
        source: &Source<'s>,
        block: usize,
        limits: (&Line, Option<&Line>),
        need: Need,
        lines: &mut [Line],
    ) -> Option<&'s [Coded]> {
        match source {
            Source::Stored(tiles) => {
                let codes = &tiles[tiles.len() + block - self.blocks()];
                if need == Need::EitherWayCoded {
                    return Some(codes);
                }
                decode_tile(codes, lines);
                self.pad(block, lines);
                return None;
            }
            Source::Whole(strip) => strip(block, lines),
            Source::Screened(screened) => {
                let places = self.passing(screened, block, limits, lines).map(|line, column| [line, column]);
                (screened.refine)(block, &places, lines);
            }
        }
        self.finish(block, lines);
        None
    }

    /// Writes a screen's bounds, and finds those under the limit of their column or of their line.
    fn passing(
        &self,
        screened: &Screened,
        block: usize,
        limits: (&Line, Option<&Line>),
        lines: &mut [Line],
    ) -> Below {
        (screened.bounds)(block, lines);
        self.pad(block, lines);
        let is_root = self.distances.metric() == Metric::Euclidean;
        let for_kernel =
            |limit: f32| if is_root { limit * limit * (1.0 + 16.0 * f32::EPSILON) } else { limit };
        Below::new(lines, &limits.0.map(for_kernel), &limits.1.map_or([0.0; SIDE], |own| own.map(for_kernel)))
    }

    /// Whether there is a screen, and few enough of some evenly spaced pairs pass it.
    pub(super) fn screen_pays(&self, candidates: &[usize], limits: &[f32], is_half: bool) -> bool {
        let tried: Vec<usize> =
            candidates.iter().copied().step_by(candidates.len().div_ceil(TRIAL.0).max(1)).collect();
        let Some(screened) = self.kernel.screened(&tried) else { return false };
        let own = is_half.then(|| line_of(&tried.iter().map(|&row| limits[row]).collect::<Vec<_>>(), 0));
        let (mut buffer, blocks) =
            (Buffer::new(tried.len()), (0..self.blocks()).step_by(self.blocks().div_ceil(TRIAL.1)));
        let pairs = blocks.len() * SIDE * tried.len();
        let passing = |block| {
            self.passing(&screened, block, (&line_of(limits, block), own.as_ref()), buffer.lines()).count()
        };
        (blocks.map(passing).sum::<usize>() as f64) < screened.break_even * pairs as f64
    }
}

/// The numbers of one block, padded with zeros.
fn line_of(numbers: &[f32], block: usize) -> Line {
    let part = &numbers[block * SIDE..numbers.len().min((block + 1) * SIDE)];
    let mut line = [0.0; SIDE];
    line[..part.len()].copy_from_slice(part);
    line
}
