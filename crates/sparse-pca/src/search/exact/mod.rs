//! The exact search: shows that no support reaches a threshold τ just above the best value, or finds one that does.
//!
//! λmax(A_SS) < τ exactly when τI − A_SS is positive definite, so including a variable is one step of Cholesky's
//! factorisation. A large problem is first solved for k = 2, 3 and so on: a *ladder*, whose *rungs* are the certificate's
//! levels. Each rung's bound rules out most variables for the next. The lower rungs serve only that, so they are
//! proved loosely.

mod expand;
mod node;
mod screen;
mod tree;

use lp_core::{Control, Progress};

use crate::search::Bound;
use crate::search::heuristic::{Candidate, Heuristic};
use crate::search::neighbours::Neighbours;
use crate::solution::certificate::MAX_CORE;
use crate::{Certificate, Component, Level, Problem, Result, verify};

use node::{Counterexample, Question};
use screen::Screen;
pub(crate) use tree::Effort;
use tree::Verdict;

/// Up to this many variables, a ladder costs more than it rules out.
const MIN_LADDER: usize = 512;
/// A lower rung lies this share of the way to the next one's value. More is cheaper to prove, and rules out less.
const LOOSENESS: f64 = 0.05;
/// The work of computing one entry of the covariance, in the units of an [`Effort`].
const WORK_PER_ENTRY: u64 = 40;

pub(crate) struct Search<'a> {
    pub problem: &'a Problem,
    pub nonzeros: usize,
    /// Made with equal weights.
    pub neighbours: &'a Neighbours,
    pub control: &'a Control,
}

/// The rungs that are proved.
struct Ladder<'a> {
    /// `None` once a tree was too large to keep.
    levels: Option<Vec<Level>>,
    /// The bound of the last rung.
    bound: Option<f64>,
    screen: Screen<'a>,
}

impl Search<'_> {
    /// Tries to prove the bound (1 + `slack`) × the best value, and improves `best` on the way.
    pub fn prove(&self, best: &mut Candidate, slack: f64, effort: &mut Effort) -> Result<Option<Bound>> {
        let size = self.problem.variables();
        let mut ladder = Ladder {
            levels: Some(Vec::new()),
            bound: None,
            screen: Screen::new(self.problem, self.neighbours),
        };
        let has_ladder = size > MAX_CORE || (size > MIN_LADDER && size > 8 * self.nonzeros);
        if has_ladder {
            ladder.bound = Some(verify::single_variable_bound(self.problem));
            let mut current = self.grown(&Candidate::on_largest_variances(self.problem, 1)?, best, 2)?;
            for nonzeros in 2..self.nonzeros {
                let mut next = self.grown(&current, best, nonzeros + 1)?;
                let room = LOOSENESS * (next.value - current.value).max(0.0) / current.value;
                let before = current.value;
                if !self.climb(&mut ladder, nonzeros, &mut current, slack + room, effort)? {
                    return Ok(None);
                }
                if current.value > before {
                    next = next.or_better(self.grown(&current, best, nonzeros + 1)?);
                }
                current = next;
            }
            if current.beats(best) {
                *best = self.heuristic(self.nonzeros).improve(current)?;
            }
        }
        if !self.climb(&mut ladder, self.nonzeros, best, slack, effort)? {
            return Ok(None);
        }
        let certificate = ladder.levels.map(|levels| Certificate::Search { levels });
        Ok(ladder.bound.map(|value| Bound { value, certificate }))
    }

    fn heuristic(&self, nonzeros: usize) -> Heuristic<'_> {
        Heuristic { problem: self.problem, nonzeros, control: self.control }
    }

    /// A good support of this size, from one that is smaller and from the best of the full size.
    fn grown(&self, smaller: &Candidate, full: &Candidate, nonzeros: usize) -> Result<Candidate> {
        let grown = smaller.clone().or_better(self.heuristic(nonzeros).power_step(&smaller.component)?);
        let heaviest =
            |component: &Component| component.largest_entries(nonzeros).into_iter().map(|(index, _)| index);
        Ok(grown.or_better(Candidate::on(self.problem, heaviest(&full.component).collect())?))
    }

    /// Adds the rung for this many non-zeros, if it can.
    fn climb(
        &self,
        ladder: &mut Ladder<'_>,
        nonzeros: usize,
        best: &mut Candidate,
        slack: f64,
        effort: &mut Effort,
    ) -> Result<bool> {
        ladder.screen.grow();
        loop {
            self.control.report(Progress {
                value: Some(best.value),
                ..Progress::stage("search").steps(nonzeros - 1, self.nonzeros)
            });
            if best.value <= 0.0 {
                // Only a matrix with zeros on its diagonal gets here, and a relative threshold means nothing for it.
                return Ok(false);
            }
            let mut level = self.screened(ladder, nonzeros, best.value * (1.0 + slack));
            let (threshold, core) = (level.threshold, level.searched().to_vec());
            let screening = self.problem.variables() + level.core.len().pow(2) / 8 + core.len().pow(2);
            effort.work = effort.work.saturating_sub(WORK_PER_ENTRY * screening as u64);
            if core.len() > MAX_CORE || effort.work == 0 || self.control.should_stop() {
                return Ok(false);
            }
            let mut matrix = self.problem.block(&core);
            matrix.values_mut().iter_mut().for_each(|entry| *entry = -*entry);
            (0..core.len()).for_each(|place| matrix.row_mut(place)[place] += threshold);
            match tree::decide(&Question { matrix, threshold, nonzeros }, effort, self.control) {
                Verdict::Definite(tree) => {
                    ladder.bound = Some(verify::level_bound(self.problem, nonzeros, threshold, core.len()));
                    ladder.levels = ladder.levels.take().zip(tree).map(|(mut levels, tree)| {
                        level.tree = tree;
                        levels.push(level);
                        levels
                    });
                    return Ok(true);
                }
                Verdict::Found(Counterexample(places)) => {
                    let found =
                        Candidate::on(self.problem, places.into_iter().map(|place| core[place]).collect())?;
                    if !found.beats(best) {
                        // Only rounding can make a counterexample that is no better.
                        return Ok(false);
                    }
                    *best = self.heuristic(nonzeros).improve(found)?;
                }
                Verdict::Unknown => return Ok(false),
            }
        }
    }

    /// A level whose tree is still to be found.
    fn screened(&self, ladder: &Ladder<'_>, nonzeros: usize, threshold: f64) -> Level {
        // Short of the true room, so that the checker's rounding cannot turn a test.
        let room =
            |bound: f64| (threshold - bound) * (1.0 - 1e-6) - 8.0 * self.problem.rounding_margin(nonzeros);
        let (core, narrowings) = match ladder.bound.map(room).filter(|&room| room > 0.0) {
            Some(room) => {
                let core = ladder.screen.core(threshold, room);
                let narrowings = ladder.screen.narrow(&core, threshold, room, self.control);
                (core, narrowings)
            }
            None => ((0..self.problem.variables()).collect(), Vec::new()),
        };
        Level { threshold, core, narrowings, tree: Vec::new() }
    }
}
