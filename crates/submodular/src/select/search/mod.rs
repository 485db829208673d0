//! Picking with a certificate: one solver for each kind of objective, and their use on streams and on many machines.

pub mod distributed;
mod diversity;
mod evaluator;
mod facility;
mod features;
mod fewest;
mod multipliers;
pub mod stream;
pub(super) mod tiles;

use lp_core::{Control, Stopped};

pub use evaluator::{Evaluator, Tally};
use facility::assign;
pub use fewest::fewest;

use crate::Result;
use crate::error::ensure;
use crate::function::Constraints;
use crate::function::bound::{Bound, Linear};
use crate::function::greedy::Greedy;
use crate::select::{Answer, Certificate, Method, Objective, Options, Problem, Solution, Trace};

/// Picks the best set that the method finds, with a bound on all others.
///
/// Without a deadline, the effort is a fixed amount of work and the answer does not depend on the number of
/// threads. With one, [`Method::Auto`] works until the deadline or a proof.
pub fn solve(problem: &Problem, options: &Options, control: &Control) -> Result<Solution> {
    let Problem { objective, constraints } = problem;
    let found =
        Task { constraints, options, control, until_deadline: control.has_deadline() }.run(objective)?;
    Ok(found.into_solution(objective, objective.is_whole(), constraints, control))
}

/// The input of a solver, apart from the objective.
#[derive(Clone, Copy)]
struct Task<'a> {
    constraints: &'a Constraints,
    options: &'a Options,
    control: &'a Control,
    /// Whether to go on until the deadline, rather than stop after the usual work.
    until_deadline: bool,
}

/// A certificate and the bound that it gives.
#[derive(Clone, Debug)]
struct Proof {
    certificate: Certificate,
    linear: Linear,
}

/// What a solver returns.
#[derive(Clone, Debug)]
struct Found {
    picks: Vec<usize>,
    trace: Trace,
    proof: Proof,
    /// Why the solver stopped early, if it did.
    cut_short: Option<Stopped>,
}

impl Task<'_> {
    fn run(self, objective: &Objective) -> Result<Found> {
        if let Method::Stochastic { epsilon } = self.options.method {
            ensure!(
                epsilon > 0.0 && epsilon < 1.0,
                Invalid,
                "epsilon must be between 0 and 1, not {epsilon}"
            );
        }
        match objective {
            Objective::FacilityLocation(distances) => facility::solve(distances, self),
            Objective::Features(features) => features::solve(features, self),
            Objective::GraphCut { similarity, redundancy } => {
                diversity::graph_cut(similarity, *redundancy, self)
            }
            Objective::LogDet(similarity) => diversity::log_det(similarity, self),
        }
    }

    /// The greedy method that was asked for, or that gives the start.
    fn greedy(&self) -> Greedy {
        match self.options.method {
            Method::Auto | Method::Greedy => Greedy::Lazy,
            Method::Stochastic { epsilon } => Greedy::Stochastic { epsilon, seed: self.options.seed },
        }
    }

    fn may_swap(&self) -> bool {
        self.options.method == Method::Auto
    }

    /// The effort of each round: one round, or ever longer ones until the deadline.
    fn rounds(&self) -> impl Iterator<Item = usize> {
        let more = (1..)
            .map(|round| 1 << 12.min(round))
            .take_while(|_| self.until_deadline && self.may_swap() && !self.control.should_stop());
        std::iter::once(1).chain(more)
    }
}

impl Proof {
    fn of_multipliers(multipliers: Vec<f64>, linear: Linear) -> Self {
        Self { certificate: Certificate::Multipliers { multipliers }, linear }
    }

    /// The one with the lower bound.
    fn tighter(self, other: Self, constraints: &Constraints) -> Self {
        if other.linear.bound(constraints).value < self.linear.bound(constraints).value {
            other
        } else {
            self
        }
    }

    /// Whether nothing beats `value`, which is maximised. `is_whole` says that all values are whole numbers.
    fn meets(&self, value: f64, is_whole: bool, constraints: &Constraints) -> bool {
        self.linear.bound(constraints).value <= multipliers::enough(value, is_whole)
    }
}

impl Found {
    fn into_solution(
        self,
        objective: &Objective,
        is_whole: bool,
        constraints: &Constraints,
        control: &Control,
    ) -> Solution {
        let Self { picks, trace, proof: Proof { certificate, linear }, cut_short } = self;
        let (value, Bound { value: bound, margin }) =
            (trace.value(), objective.bound(&linear, is_whole, constraints));
        let stopped = match Stopped::of(value, bound, control) {
            Stopped::Finished => cut_short.unwrap_or(Stopped::Finished),
            other => other,
        };
        let margin = crate::select::verify::capped_margin(objective, &trace, margin);
        let (answer, sense) = (Answer { picks, trace }, objective.sense());
        Solution { answer, sense, value, bound, certified_bound: bound, margin, certificate, stopped }
    }
}
