//! From a problem to a solution: what every method shares.

use std::time::Duration;

use lp_core::{Control, Progress, Stopped};

use crate::budget::Budget;
use crate::fractional::{self, Fractional};
use crate::instance::{Cover, Instance, Part};
use crate::lists::{flags, those};
use crate::lp_rounding::{self, Rounded};
use crate::relaxation::{Goal, Relaxation};
use crate::{
    Certificate, Error, Guarantee, Method, Options, Problem, Result, Solution, auto, greedy, verify,
};

/// The time kept back to prune and check the answer and its certificate, and to write them down: so much for each
/// entry of the matrix, and for each row.
const FINISHING_NANOSECONDS: usize = 3;
const ROW_NANOSECONDS: usize = 80;
/// The first-order method's work for each entry, where a textbook method has no LP of its own to give a bound.
const QUICK_BOUND_WORK: usize = 5;
const LEAST_QUICK_BOUND_WORK: usize = 20_000_000;

/// What a method gives, in the numbering of the instance that it was given.
pub(crate) struct Answer {
    pub cover: Vec<u32>,
    pub certificate: Certificate,
    /// A bound that a search has proved, or 0.
    pub bound: f64,
}

/// Finds a cover and a lower bound.
///
/// Without a deadline the result depends only on the problem and the options. When the control says stop, the
/// best cover so far is returned with a valid bound; only the first cover is always finished.
pub fn solve(problem: &Problem, options: &Options, control: &Control) -> Result<Solution> {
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
    let (answer, factor) = match options.method {
        Method::Auto | Method::Exact => {
            let is_graph = problem.whole.is_plain();
            (
                auto::solve(instance, auto::Setting { options, offset, may_use_cliques: is_graph }, working)?,
                None,
            )
        }
        _ => {
            let Rounded { columns, factor } = textbook(instance, lp.as_ref(), fallback, options, working);
            let known = lp.as_ref().map(|lp| lp.dual.clone()).or(guide.map(|guide| guide.dual));
            let dual = known.unwrap_or_else(|| quick_dual(instance, working));
            (
                Answer { cover: columns, certificate: Certificate { dual, cliques: Vec::new() }, bound: 0.0 },
                factor,
            )
        }
    };
    let before_pruning = offset + instance.cost_of(&answer.cover);
    let mut solution = finish(problem, &base, answer, working)?;
    if matches!(options.method, Method::Auto | Method::Exact) {
        // These end a little early when a step that cannot be stopped would overrun.
        if solution.stopped == Stopped::Finished && control.has_deadline() {
            solution.stopped = Stopped::TimeLimit;
        }
    } else {
        let lp_value = lp.as_ref().map(|lp| offset + lp.value);
        solution.guarantee =
            Some(Guarantee { factor, before_pruning, after_pruning: solution.value, lp_value });
    }
    solution.fractional = lp.filter(|_| options.fractional).map(|lp| {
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
    let free = those(columns, |column| !is_taken(column) && !is_forbidden[column]);
    whole
        .part(&free, those(columns, is_taken))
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
    let mut budget = Budget::new(LEAST_QUICK_BOUND_WORK + QUICK_BOUND_WORK * instance.size(), control);
    relaxation.improve(instance, Goal::precise(f64::INFINITY), &mut budget);
    relaxation.dual
}

/// Carries the answer back to the problem, prunes it, and has the checker compute what is claimed.
fn finish(problem: &Problem, base: &Part, answer: Answer, control: &Control) -> Result<Solution> {
    let Answer { cover, mut certificate, bound } = answer;
    certificate.dual = base.lift_dual(&certificate.dual, problem.rows());
    let members = certificate.cliques.iter_mut().flat_map(|clique| &mut clique.columns);
    members.for_each(|column| *column = base.columns[*column as usize]);

    let Cover { columns, .. } = greedy::prune(&problem.whole, base.lift(&cover), problem.required());
    let mut selected: Vec<usize> = columns.into_iter().map(|column| column as usize).collect();
    selected.sort_unstable();
    let value = verify::cost_of_cover(problem, &selected)?;
    let certified_bound = verify::certified_bound(problem, &certificate)?.min(value);
    // Sums in another order differ in their last bits, which is neither a gap nor a tighter bound.
    let is_as_high = |a: f64, b: f64| a >= b * (1.0 - 1e-12);
    let bound = match bound + problem.whole.cost_of(&base.taken) {
        searched if is_as_high(certified_bound, searched) => certified_bound,
        searched if is_as_high(searched, value) => value,
        searched => searched,
    };
    let stopped = Stopped::of(value, bound, control);
    Ok(Solution {
        selected,
        value,
        bound,
        certified_bound,
        certificate,
        stopped,
        guarantee: None,
        fractional: None,
    })
}
