//! The checker. It reads only the [`Problem`], and uses no code of the solvers.

use std::collections::HashSet;

use lp_core::rounding::{add_down, add_up, mul_down, sub_down, sum_down};

use crate::{Certificate, Clique, Error, Problem, Result, Solution};

/// Checks that the solution is a cover with the value it claims, and that its certificate gives its certified
/// bound. A `bound` between that and the value comes from a search, and is not checked.
pub fn verify(problem: &Problem, solution: &Solution) -> Result<()> {
    let value = cost_of_cover(problem, &solution.selected)?;
    let certified = certified_bound(problem, &solution.certificate)?;
    require(solution.value == value, || format!("the cover costs {value}, not {}", solution.value))?;
    require(solution.certified_bound <= certified, || format!("the certificate gives only {certified}"))?;
    require(solution.bound <= value, || format!("the cover costs less than the bound {}", solution.bound))
}

/// The cost of the `selected` columns, if they are a cover.
pub fn cost_of_cover(problem: &Problem, selected: &[usize]) -> Result<f64> {
    let mut is_selected = vec![false; problem.costs().len()];
    for &column in selected {
        require(is_selected.get(column) == Some(&false), || "a choice is unknown or repeated".into())?;
        is_selected[column] = true;
    }
    let is_chosen = |&column: &u32| is_selected[column as usize];
    require(problem.required().iter().all(is_chosen), || "a required choice is missing".into())?;
    require(!problem.forbidden().iter().any(is_chosen), || "a forbidden choice is made".into())?;
    let uncovered = problem.uncovered_rows(selected);
    if problem.rows() - uncovered.len() < problem.needed_rows() {
        return Err(Error::Uncovered(uncovered[0]));
    }
    Ok(selected.iter().fold(0.0, |sum, &column| sum + problem.costs()[column]))
}

/// A cost that no cover is below, by Lagrangian duality, with all rounding towards the safe side.
///
/// Take the required columns, and let bᵢ be the demand that row i has left. For multipliers y ≥ 0 on the rows
/// and z ≥ 0 on the cliques, a free column j has the load ℓⱼ: the sum of the multipliers of its rows and
/// cliques. The free columns of a cover carry a load of at least Σ bᵢyᵢ over the covered rows, plus
/// Σ (|Q| − 1)·z over the cliques, and each costs at least ℓⱼ + min(0, cⱼ − ℓⱼ). So the bound is
///
/// cost(required) + the k smallest bᵢyᵢ of coverable rows + Σ (|Q| − 1)·z + Σⱼ min(0, cⱼ − ℓⱼ),
///
/// where k rows have to be covered. It is rounded up if all costs are integers.
pub fn certified_bound(problem: &Problem, certificate: &Certificate) -> Result<f64> {
    let Certificate { dual, cliques } = certificate;
    require(dual.len() == problem.rows(), || {
        format!("{} multipliers for {} rows", dual.len(), problem.rows())
    })?;
    let mut multipliers = dual.iter().chain(cliques.iter().map(|clique| &clique.multiplier));
    require(multipliers.all(|y| (0.0..=1e200).contains(y)), || "a multiplier is negative or huge".into())?;

    let mut is_free = vec![true; problem.costs().len()];
    problem.required().iter().chain(problem.forbidden()).for_each(|&column| is_free[column as usize] = false);
    let mut demands = problem.demands().to_vec();
    for &row in problem.required().iter().flat_map(|&column| &problem.columns()[column]) {
        demands[row as usize] = demands[row as usize].saturating_sub(1);
    }

    let mut bound = sum_down(problem.required().iter().map(|&column| problem.costs()[column as usize]));
    bound = add_down(bound, rows_term(problem, &demands, dual));
    let mut clique_loads = vec![0.0; is_free.len()];
    if !cliques.is_empty() {
        check_cliques(problem, cliques, &is_free, &demands)?;
    }
    for Clique { columns, multiplier } in cliques {
        bound = add_down(bound, mul_down(columns.len() as f64 - 1.0, *multiplier));
        for &column in columns {
            clique_loads[column as usize] = add_up(clique_loads[column as usize], *multiplier);
        }
    }
    for (column, rows) in problem.columns().iter().enumerate().filter(|&(column, _)| is_free[column]) {
        let (cost, multipliers) = (problem.costs()[column], rows.iter().map(|&row| dual[row as usize]));
        // A plain sum of under 2³² terms is off by less than 1e-6, which settles most columns quickly.
        if multipliers.clone().fold(clique_loads[column], |sum, y| sum + y) * (1.0 + 1e-6) >= cost {
            let load = multipliers.fold(clique_loads[column], add_up);
            bound = add_down(bound, sub_down(cost, load).min(0.0));
        }
    }
    let has_integer_costs = problem.costs().iter().all(|&cost| cost == cost as u64 as f64);
    Ok(if bound <= 0.0 {
        0.0
    } else if has_integer_costs {
        bound.ceil()
    } else {
        bound
    })
}

/// The least that Σ bᵢyᵢ can be over the rows which a cover covers.
fn rows_term(problem: &Problem, demands: &[u32], dual: &[f64]) -> f64 {
    let mut terms: Vec<f64> =
        demands.iter().zip(dual).map(|(&demand, &y)| mul_down(demand.into(), y)).collect();
    if problem.needed_rows() < problem.rows() {
        problem.uncoverable_rows().into_iter().for_each(|row| terms[row] = f64::MAX);
        terms.sort_unstable_by(f64::total_cmp);
    }
    sum_down(terms.into_iter().take(problem.needed_rows()))
}

/// Each two columns of a clique must be the only free ones of a row that still has to be covered.
fn check_cliques(problem: &Problem, cliques: &[Clique], is_free: &[bool], demands: &[u32]) -> Result<()> {
    require(problem.needed_rows() == problem.rows(), || "cliques do not hold for a partial cover".into())?;
    let mut members = vec![(0, [0; 2]); problem.rows()];
    for (column, rows) in (0..).zip(problem.columns().iter()).filter(|&(column, _)| is_free[column as usize])
    {
        for &row in rows {
            let (count, last_two) = &mut members[row as usize];
            (*count, *last_two) = (*count + 1, [last_two[1], column]);
        }
    }
    let is_edge = |&(&(count, _), &demand): &(&(u32, [u32; 2]), &u32)| count == 2 && demand > 0;
    let edges: HashSet<_, foldhash::fast::RandomState> =
        members.iter().zip(demands).filter(is_edge).map(|(&(_, ends), _)| ends).collect();
    for (number, Clique { columns, .. }) in cliques.iter().enumerate() {
        let is_joined = |(place, &a): (usize, &u32)| {
            columns[..place].iter().all(|&b| edges.contains(&[a.min(b), a.max(b)]))
        };
        let is_clique = columns.len() >= 2 && columns.iter().enumerate().all(is_joined);
        require(is_clique, || format!("clique {number} of the certificate is not one"))?;
    }
    Ok(())
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Refuted(fault())) }
}
