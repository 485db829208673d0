//! From a problem to a solution: what every method shares.

mod auto;
mod branch;
mod cliques;
mod components;
mod constrained;
mod contraction;
mod crossover;
mod duals;
mod effort;
mod elimination;
mod fractional;
mod greedy;
mod indices;
mod instance;
mod lp_rounding;
mod mip;
mod node;
mod order;
mod proof;
mod reduce;
mod refinement;
mod regions;
mod relaxation;
mod start;
mod symmetry;
#[cfg(test)]
pub(crate) mod tests;
mod weighting;

use std::time::Duration;

use lp_core::{Control, OPTIMAL_GAP, Progress, Sense, Stopped, gap};

use crate::verify::Searches;
use crate::{
    Answer, Certificate, Error, Guarantee, Method, Options, Problem, Result, Solution, Step, verify,
};
pub use duals::duals;
use effort::Effort;
use fractional::Fractional;
use indices::{flags, indices_where};
use instance::{Cover, Instance, Part};
use lp_rounding::Rounded;
pub use order::{Stage, order};
use proof::Proof;
use relaxation::{Goal, Relaxation};

/// The time kept back to prune and check the answer and its certificate, and to write them down: so much for each
/// entry of the matrix, and for each row.
const FINISHING_NANOSECONDS: usize = 3;
const ROW_NANOSECONDS: usize = 80;
/// The first-order method's work for each entry, where a textbook method has no LP of its own to give a bound.
const QUICK_BOUND_WORK: usize = 5;
const MIN_QUICK_BOUND_WORK: usize = 20_000_000;

/// What a method gives, in the numbering of the instance that it was given.
struct Found {
    cover: Vec<u32>,
    dual: Vec<f64>,
    /// Perhaps a proof of more than the dual shows.
    proof: Proof,
    /// Whether a search has shown the cover to be optimal, with or without writing that down.
    is_optimal: bool,
}

/// Finds a cover and a lower bound.
///
/// Without a deadline the result depends only on the problem and the options. When the control says stop, the
/// best cover so far is returned with a valid bound; only the first cover is always finished.
pub fn solve(problem: &Problem, options: &Options, control: &Control) -> Result<Solution> {
    if problem.budget().is_some() || !problem.exact_rows().is_empty() {
        return constrained::solve(problem, options, control);
    }
    let base = open_part(problem)?;
    let instance = &base.instance;
    let finishing = FINISHING_NANOSECONDS * instance.size() + ROW_NANOSECONDS * problem.rows();
    let working = &control.reserving(Duration::from_nanos(finishing as u64));
    let is_rounding = matches!(options.method, Method::LpRound | Method::LpRandom);
    // The LP may take all the time there is, so the cover to fall back on comes first.
    let fallback = (is_rounding && control.has_deadline()).then(|| greedy::extend(instance, Vec::new()));
    let (guide, lp) = if options.fractional || is_rounding {
        control.report(Progress::stage("solving the LP"));
        let guide = fractional::guide(instance, working);
        let lp = fractional::solve(instance, &guide, working)?;
        (Some(guide), lp)
    } else {
        (None, None)
    };
    let offset = problem.whole.cost_of(&base.taken);
    let is_search = matches!(options.method, Method::Auto | Method::Exact);
    let start = start::within(&base, &start::columns(problem, &options.start)?);
    let (mut found, factor) = if is_search {
        let setting = auto::Setting { options, start: start.as_ref(), offset };
        (auto::solve(instance, setting, working)?, None)
    } else {
        let Rounded { columns, factor } = textbook(instance, lp.as_ref(), fallback, options, working);
        let known = lp.as_ref().map(|lp| lp.dual.clone()).or(guide.map(|guide| guide.dual));
        let dual = known.unwrap_or_else(|| quick_dual(instance, working));
        (Found { cover: columns, dual, proof: Proof::default(), is_optimal: false }, factor)
    };
    let before_pruning = offset + instance.cost_of(&found.cover);
    if let Some(start) = start.filter(|start| start.cost <= instance.cost_of(&found.cover)) {
        found.cover = start.columns;
    }
    let mut solution = finish(problem, &base, found, working)?;
    if is_search {
        // These end a little early when a step that cannot be stopped would overrun.
        if solution.stopped == Stopped::Finished && control.has_deadline() {
            solution.stopped = Stopped::TimeLimit;
        }
    } else {
        let lp_value = lp.as_ref().map(|lp| offset + lp.value);
        solution.answer.guarantee =
            Some(Guarantee { factor, before_pruning, after_pruning: solution.value, lp_value });
    }
    solution.answer.fractional = lp.filter(|_| options.fractional).map(|lp| {
        let mut primal = vec![0.0; problem.costs().len()];
        base.taken.iter().for_each(|&column| primal[column as usize] = 1.0);
        base.columns.iter().zip(lp.primal).for_each(|(&column, x)| primal[column as usize] = x);
        primal
    });
    Ok(solution)
}

/// What is left to decide once the required and the free columns are taken, and the forbidden ones are out.
fn open_part(problem: &Problem) -> Result<Part> {
    let whole = &problem.whole;
    let has_open_rows = whole.spare < whole.row_count()
        && whole
            .demands
            .iter()
            .zip(&whole.row_lengths)
            .all(|(demand, &length)| (1..=length).contains(demand));
    let has_open_columns =
        problem.required().is_empty() && problem.forbidden().is_empty() && !whole.costs.contains(&0.0);
    if has_open_rows && has_open_columns {
        return Ok(Part::whole(whole));
    }
    let columns = whole.column_count();
    let [is_required, is_forbidden] =
        [problem.required(), problem.forbidden()].map(|listed| flags(listed, columns));
    let is_taken =
        |column: usize| is_required[column] || (whole.costs[column] == 0.0 && !is_forbidden[column]);
    let free = indices_where(columns, |column| !is_taken(column) && !is_forbidden[column]);
    whole
        .part(&free, indices_where(columns, is_taken))
        .ok_or_else(|| Error::Infeasible { rows: problem.uncoverable_rows() })
}

/// A textbook method's unpruned cover, and its factor. A rounding whose LP was stopped falls back on greedy.
fn textbook(
    instance: &Instance,
    lp: Option<&Fractional>,
    fallback: Option<Vec<u32>>,
    options: &Options,
    control: &Control,
) -> Rounded {
    match (options.method, lp) {
        (Method::LpRound, Some(lp)) => lp_rounding::by_threshold(instance, lp),
        (Method::LpRandom, Some(lp)) => lp_rounding::by_draws(instance, lp, options.seed, control),
        (method, _) => Rounded {
            columns: fallback.unwrap_or_else(|| greedy::extend(instance, Vec::new())),
            factor: greedy::factor(instance).filter(|_| method == Method::Greedy),
        },
    }
}

fn quick_dual(instance: &Instance, control: &Control) -> Vec<f64> {
    let mut relaxation = Relaxation::start(instance);
    let mut effort = Effort::new(MIN_QUICK_BOUND_WORK + QUICK_BOUND_WORK * instance.size(), control);
    relaxation.improve(instance, Goal::precise(f64::INFINITY), &mut effort);
    relaxation.dual
}

/// Carries the answer back to the problem, prunes it, and has the checker compute what is claimed.
fn finish(problem: &Problem, base: &Part, found: Found, control: &Control) -> Result<Solution> {
    let Found { cover, dual, proof, is_optimal } = found;
    let Cover { columns, .. } = greedy::prune(&problem.whole, base.lift(&cover), problem.required());
    let mut selected: Vec<usize> = columns.into_iter().map(|column| column as usize).collect();
    selected.sort_unstable();
    let value = verify::cost_of_cover(problem, &selected)?;
    let mut certificate = Certificate { dual: base.lift_dual(&dual, problem.rows()), ..Default::default() };
    let mut certified_bound = verify::dual_bound(problem, &certificate)?.min(value);
    // A proof is worth its bytes if it gains more than the last bits of a sum.
    if certified_bound < (proof.bound + problem.whole.cost_of(&base.taken)).min(value) * (1.0 - 1e-12)
        && !proof.steps.is_empty()
    {
        let is_optional = |column: &u32| problem.required().binary_search(column).is_err();
        let costless = Step::Take(base.taken.iter().copied().filter(is_optional).collect());
        let steps = proof::join(vec![costless], &problem.whole, [(base, proof.steps)]);
        let by_proof = verify::proof_bound(problem, &steps, Searches::Trust)?.min(value);
        if by_proof > certified_bound {
            (certified_bound, certificate.proof) = (by_proof, steps);
        }
    }
    // A search that left no proof counts only if it settles the matter, since `verify` cannot vouch for its bound.
    let bound = if is_optimal && gap(value, certified_bound) > OPTIMAL_GAP { value } else { certified_bound };
    let stopped = Stopped::of(value, bound, control);
    let answer = Answer { selected, guarantee: None, fractional: None };
    // The checker rounds towards the safe side at every step, so its bound needs no margin.
    Ok(Solution {
        answer,
        sense: Sense::Min,
        value,
        bound,
        certified_bound,
        margin: 0.0,
        certificate,
        stopped,
    })
}
