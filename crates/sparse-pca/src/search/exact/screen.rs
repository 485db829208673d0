//! Rules out variables before a search, by the room under the threshold τ that smaller supports leave.
//!
//! If τI − A is at least diag(s) on every smaller support, then j is in no support that reaches τ when aⱼⱼ and the
//! k − 1 largest aᵢⱼ²/sᵢ sum to less than τ. The rung below gives the same s for every variable. Gershgorin's row
//! sums give much more to most variables and too little to a few, and any mixture of the two holds as well.

use lp_core::Control;

use crate::search::neighbours::{Neighbours, Row};
use crate::{Narrowing, Problem};

/// A core of up to this many variables is searched faster than it is narrowed.
const SMALL_CORE: usize = 128;
/// The share of the rung's room that the tightest row gives up in a mixture, for the sake of the others.
const GIVEN_UP: f64 = 0.5;
/// Narrowing goes on while it keeps less than this share of the variables.
const WORTHWHILE: f64 = 0.7;
/// The tests stay this share of the threshold on the safe side, so that the checker's rounding cannot turn one.
const CAUTION: f64 = 1e-8;

/// Sums of the largest entries in each row, for a support size that grows by one at a time.
pub(super) struct Screen<'a> {
    problem: &'a Problem,
    rows: &'a [Row],
    nonzeros: usize,
    /// The k − 1 largest squares.
    squares: Vec<f64>,
    /// The diagonal and the k − 2 largest sizes.
    sums: Vec<f64>,
}

impl<'a> Screen<'a> {
    /// For one non-zero. The lists have equal weights.
    pub fn new(problem: &'a Problem, neighbours: &'a Neighbours) -> Self {
        let (squares, sums) = (vec![0.0; problem.variables()], problem.variances().to_vec());
        Self { problem, rows: &neighbours.rows, nonzeros: 1, squares, sums }
    }

    pub fn grow(&mut self) {
        self.nonzeros += 1;
        for ((squares, sum), row) in self.squares.iter_mut().zip(&mut self.sums).zip(self.rows) {
            *squares += row.size(self.nonzeros - 2).powi(2);
            *sum += self.nonzeros.checked_sub(3).map_or(0.0, |rank| row.size(rank));
        }
    }

    /// The variables that are left by the same room for all.
    pub fn core(&self, threshold: f64, room: f64) -> Vec<usize> {
        let stays = |&variable: &usize| {
            let variance = self.problem.variances()[variable];
            let is_small = self.problem.is_semidefinite() && variance < room;
            !is_small && self.squares[variable] >= room * (threshold * (1.0 - CAUTION) - variance)
        };
        (0..self.problem.variables()).filter(stays).collect()
    }

    /// Ever fewer of the `core`, by mixtures. Each takes a pass over the covariance of those before.
    pub fn narrow(&self, core: &[usize], threshold: f64, room: f64, control: &Control) -> Vec<Narrowing> {
        let mut narrowings: Vec<Narrowing> = Vec::new();
        loop {
            let before = narrowings.last().map_or(core, |last| &last.kept);
            let next = (before.len() > SMALL_CORE)
                .then(|| self.mix(before, threshold * (1.0 - CAUTION), room, control));
            let Some(next) = next.flatten().filter(|next| next.kept.len() < before.len()) else {
                return narrowings;
            };
            let is_last = next.kept.len() as f64 > WORTHWHILE * before.len() as f64;
            narrowings.push(next);
            if is_last {
                return narrowings;
            }
        }
    }

    fn mix(&self, before: &[usize], threshold: f64, room: f64, control: &Control) -> Option<Narrowing> {
        let tightest = before.iter().map(|&variable| threshold - self.sums[variable]).fold(room, f64::min);
        let share = (GIVEN_UP * room / (room - tightest)).min(1.0);
        let slack = |&variable: &usize| (1.0 - share) * room + share * (threshold - self.sums[variable]);
        let least = before.iter().map(slack).fold(f64::MAX, f64::min);
        let weights = before.iter().map(|variable| (least / slack(variable)).sqrt()).collect();
        let lists =
            Neighbours::of_length(&self.problem.restricted(before), self.nonzeros - 1, weights, control)?;
        let stays = |(variable, row): &(&usize, &Row)| {
            let squares: f64 = (0..self.nonzeros - 1).map(|rank| row.size(rank).powi(2)).sum();
            squares / least >= threshold - self.problem.variances()[**variable]
        };
        Some(Narrowing {
            share,
            kept: before.iter().zip(&lists.rows).filter(stays).map(|(&variable, _)| variable).collect(),
        })
    }
}
