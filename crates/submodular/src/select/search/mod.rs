//! Picking with a certificate: one solver for each kind of objective, and their use on streams and on many machines.

mod bounds;
mod central;
pub mod distributed;
mod diversity;
mod evaluator;
mod facility;
mod features;
mod fewest;
mod multipliers;
mod radius;
mod saturated;
pub mod stream;
mod subspace;
mod tiles;

use lp_core::random::stream;
use lp_core::{Control, Stopped};
use rand::seq::SliceRandom;

pub use evaluator::{Evaluator, Tally};
pub use facility::CONFIDENCE;
use facility::assign;
pub use fewest::fewest;
pub use radius::within_radius;

use crate::error::ensure;
use crate::function::bound::Linear;
use crate::function::greedy::Greedy;
use crate::function::{Budget, Constraints, Limits, Quotas, constraints};
use crate::numeric::union;
use crate::select::{Answer, Certificate, Method, Objective, Options, Problem, Solution, Trace};
use crate::{Error, Result};

/// The program itself, and the tiles of its threads.
const FIXED_BYTES: usize = 16 << 20;

/// Picks the best set that the method finds, with a bound on all others.
///
/// Without a deadline, the effort is a fixed amount of work and the answer does not depend on the number of
/// threads. With one, [`Method::Auto`] works until the deadline or a proof.
pub fn solve(problem: &Problem, options: &Options, control: &Control) -> Result<Solution> {
    let Problem { objective, constraints } = problem;
    let task = Task { constraints, options, control, until_deadline: control.has_deadline() };
    if options.method == Method::Fast {
        return facility::fast::solve(objective, task);
    }
    Ok(task.run(objective)?.into_solution(objective, objective.is_whole(), constraints, control))
}

/// For each target of facility location, the nearest of `picks` and the distance to it, without its weight. A tie goes to
/// the earlier pick.
pub fn assignments(problem: &Problem, picks: &[usize]) -> Result<Vec<(usize, f64)>> {
    problem.constraints.check(picks)?;
    match &problem.objective {
        Objective::FacilityLocation(distances) if !picks.is_empty() => Ok(assign(distances, picks)
            .nearest
            .into_iter()
            .map(|(distance, place)| (picks[place], distance))
            .collect()),
        _ => Err(Error::Invalid("only the picks of facility location stand for other rows".into())),
    }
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
        ensure!(self.options.method != Method::Fast, Invalid, "the fast method takes k and no other limit");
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
            Objective::SaturatedCoverage { similarity, share } => saturated::solve(similarity, *share, self),
            Objective::GraphCut { similarity, redundancy } => {
                diversity::graph_cut(similarity, *redundancy, self)
            }
            Objective::LogDet(similarity) => diversity::log_det(similarity, self),
        }
    }

    /// The greedy method that was asked for, or that gives the start.
    fn greedy(&self) -> Greedy {
        match self.options.method {
            Method::Auto | Method::Fast | Method::Greedy => Greedy::Lazy,
            Method::Stochastic { epsilon } => Greedy::Stochastic { epsilon, seed: self.options.seed },
        }
    }

    fn shuffled(&self, count: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..count);
        order.shuffle(&mut stream(self.options.seed, "start", 0));
        order
    }

    /// Picks that meet the constraints, to which none can be added.
    fn random_picks(&self) -> Vec<usize> {
        let mut tally = constraints::Tally::new(self.constraints);
        tally.fill(self.shuffled(self.constraints.items()));
        tally.picks().to_vec()
    }

    /// About `size` random items among which the constraints can be met, and the constraints on their places.
    fn pool(&self, size: usize) -> Result<(Vec<usize>, Constraints)> {
        let (items, limits) = (self.constraints.items(), self.constraints.limits());
        let pool = union(&[&self.random_picks(), &self.shuffled(items)[..size.min(items)]]);
        let limits = Limits {
            count: limits.count,
            budget: limits.budget.as_ref().map(|all| Budget {
                costs: pool.iter().map(|&item| all.costs[item]).collect(),
                limit: all.limit,
            }),
            quotas: limits.quotas.as_ref().map(|all| Quotas {
                groups: pool.iter().map(|&item| all.groups[item]).collect(),
                limits: all.limits.clone(),
            }),
            chosen: limits.chosen.iter().map(|&chosen| pool.partition_point(|&item| item < chosen)).collect(),
        };
        let constraints = Constraints::new(pool.len(), limits)?;
        Ok((pool, constraints))
    }

    /// How many items of so many `bytes` each fit in the memory beside the `data`, if that is limited. There must be
    /// room for the picks and as many more.
    fn room_for(&self, bytes: usize, data: usize, objective: &str) -> Result<Option<usize>> {
        let Some(memory) = self.options.memory else { return Ok(None) };
        let (taken, least) =
            (FIXED_BYTES + data, (2 * self.constraints.most_picks()).min(self.constraints.items()));
        let needed = taken + least * bytes;
        ensure!(
            memory >= needed,
            Invalid,
            "{objective} needs at least {}M of memory for this input",
            needed.div_ceil(1 << 20)
        );
        Ok(Some((memory - taken) / bytes))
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
        let (value, bound) = (trace.value(), objective.bound(&linear, is_whole, constraints));
        let stopped = match Stopped::of(value, bound, control) {
            Stopped::Finished => cut_short.unwrap_or(Stopped::Finished),
            other => other,
        };
        let margin = crate::select::verify::margin(objective, &trace);
        let (answer, sense) = (Answer { picks, trace, likely_bound: None }, objective.sense());
        Solution { answer, sense, value, bound, certified_bound: bound, margin, certificate, stopped }
    }
}
