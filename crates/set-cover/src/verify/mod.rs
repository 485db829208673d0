//! The checker. It reads only the [`Problem`], and uses no code of the solvers.
//!
//! A proof is replayed (`replay`) on what its steps leave of the problem (`subproblem`). Its leaves are bounded by
//! `duality`, `enumeration` or `tables`. All of them minimise: the cost, or under a budget the weight that stays uncovered.
//! Every operation rounds towards a lower bound.

mod duality;
pub(crate) mod enumeration;
mod replay;
mod subproblem;
pub(crate) mod tables;

use lp_core::Sense;
use lp_core::rounding::{sub_up, sum_up};

use crate::{Certificate, Error, Problem, Result, Solution, Step};
use duality::Lagrangian;
pub(crate) use replay::Searches;
use subproblem::Subproblem;

/// Checks that the answer is feasible with the value it claims, and that its certificate gives its certified
/// bound. A `bound` between that and the value comes from a search, and is not checked.
pub fn verify(problem: &Problem, solution: &Solution) -> Result<()> {
    let value = value_of(problem, &solution.selected)?;
    let certified = certified_bound(problem, &solution.certificate)?;
    let is_no_tighter = |a: f64, b: f64| if problem.sense() == Sense::Min { a <= b } else { a >= b };
    require(solution.value == value, || format!("the answer's value is {value}, not {}", solution.value))?;
    require(is_no_tighter(solution.certified_bound, certified), || {
        format!("the certificate gives only {certified}")
    })?;
    require(is_no_tighter(solution.bound, value), || format!("the answer beats the bound {}", solution.bound))
}

/// The objective of the `selected` columns, if they are feasible: their cost, or under a budget the weight covered.
pub fn value_of(problem: &Problem, selected: &[usize]) -> Result<f64> {
    let cost = cost_of_cover(problem, selected)?;
    let Some(budget) = problem.budget() else { return Ok(cost) };
    let mut weights = budget.weights.clone();
    problem.uncovered_rows(selected).into_iter().for_each(|row| weights[row] = 0.0);
    Ok(weights.into_iter().fold(0.0, |sum, weight| sum + weight))
}

/// The cost of the `selected` columns, if they are feasible.
pub fn cost_of_cover(problem: &Problem, selected: &[usize]) -> Result<f64> {
    let mut is_selected = vec![false; problem.costs().len()];
    for &column in selected {
        require(is_selected.get(column) == Some(&false), || "a choice is unknown or repeated".into())?;
        is_selected[column] = true;
    }
    let is_chosen = |&column: &u32| is_selected[column as usize];
    require(problem.required().iter().all(is_chosen), || "a required choice is missing".into())?;
    require(!problem.forbidden().iter().any(is_chosen), || "a forbidden choice is made".into())?;
    let costs = selected.iter().map(|&column| problem.costs()[column]);
    if let Some(budget) = problem.budget() {
        require(sum_up(costs.clone()) <= budget.limit(), || "the choices cost more than the budget".into())?;
    } else {
        let uncovered = problem.uncovered_rows(selected);
        if problem.rows() - uncovered.len() < problem.needed_rows() {
            return Err(Error::Uncovered(uncovered[0]));
        }
    }
    let counts = problem.counts(selected);
    let is_over = |&row: &usize| problem.exact_rows()[row] && counts[row] > problem.demands()[row];
    match (0..problem.exact_rows().len()).find(is_over) {
        Some(row) => Err(Error::Overcovered(row)),
        None => Ok(costs.fold(0.0, |sum, cost| sum + cost)),
    }
}

/// A value that no answer beats: the tighter of what the certificate's multipliers and its proof show. It is
/// infinite if they show that there is no answer.
pub fn certified_bound(problem: &Problem, certificate: &Certificate) -> Result<f64> {
    let problem = &problem.within_reach();
    let by_dual = dual_bound(problem, certificate)?;
    if certificate.proof.is_empty() {
        return Ok(by_dual);
    }
    let by_proof = proof_bound(problem, &certificate.proof, Searches::Replay)?;
    Ok(if problem.sense() == Sense::Min { by_dual.max(by_proof) } else { by_dual.min(by_proof) })
}

/// The bound of the certificate without its proof.
pub(crate) fn dual_bound(problem: &Problem, certificate: &Certificate) -> Result<f64> {
    let Certificate { dual, cliques, price, .. } = certificate;
    require(dual.len() == problem.rows(), || {
        format!("{} multipliers for {} rows", dual.len(), problem.rows())
    })?;
    let whole = Subproblem::of(problem)?;
    Ok(in_terms_of(problem, Lagrangian::new(&whole, dual.clone(), cliques, *price)?.bound()))
}

/// The bound of a proof alone.
pub(crate) fn proof_bound(problem: &Problem, proof: &[Step], searches: Searches) -> Result<f64> {
    Ok(in_terms_of(problem, replay::bound(Subproblem::of(problem)?, proof, searches)?))
}

/// The bound on the problem's objective, from the `least` that an answer costs or leaves uncovered.
fn in_terms_of(problem: &Problem, least: f64) -> f64 {
    let terms = problem.budget().map_or(problem.costs(), |budget| &budget.weights);
    let (total, are_whole) = (sum_up(terms.iter().copied()), terms.iter().all(|&x| x == x as u64 as f64));
    if least > total {
        return if problem.sense() == Sense::Min { f64::INFINITY } else { f64::NEG_INFINITY };
    }
    let least = if least <= 0.0 {
        0.0
    } else if are_whole {
        least.ceil()
    } else {
        least
    };
    if problem.budget().is_some() { sub_up(total, least) } else { least }
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Refuted(fault())) }
}
