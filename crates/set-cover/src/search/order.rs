//! Columns in the order of the new weight that they cover for their cost.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::{Lists, Problem};

/// A column of an answer, with the totals of all those up to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    /// The column.
    pub column: usize,
    /// The cost so far.
    pub cost: f64,
    /// The weight of the rows that are covered so far. Without a budget each weighs 1.
    pub covered: f64,
}

/// The `selected` columns, with the one first that covers the most weight for its cost, and so on. Of all orders, the
/// mean cost at which a row is first covered is then within 4 times the least (Feige, Lovász and Tetali 2004).
///
/// # Panics
/// If there is no such column.
pub fn order(problem: &Problem, selected: &[usize]) -> Vec<Stage> {
    let (columns, costs, mut short) = (problem.columns(), problem.costs(), problem.demands().to_vec());
    let weights = problem.budget().map_or_else(|| vec![1.0; problem.rows()], |budget| budget.weights.clone());
    let shares: Vec<f64> =
        weights.iter().zip(&short).map(|(weight, &demand)| weight / f64::from(demand.max(1))).collect();
    let candidates = selected.iter().map(|&column| column as u32);
    let sorted = by_rate(columns, costs, &shares, &mut short.clone(), candidates, &mut { f64::INFINITY });
    let mut cost = 0.0;
    let mut covered =
        weights.iter().zip(&short).filter(|&(_, &short)| short == 0).fold(0.0, |sum, (w, _)| sum + w);
    let stage = |column: u32| {
        cost += costs[column as usize];
        for &row in &columns[column] {
            covered += if short[row as usize] == 1 { weights[row as usize] } else { 0.0 };
            short[row as usize] = short[row as usize].saturating_sub(1);
        }
        Stage { column: column as usize, cost, covered }
    };
    sorted.into_iter().map(stage).collect()
}

/// The greedy order of those `candidates` that still fit in `room` at their turn. A column gains the weight of each
/// of its rows that is still `short` of columns. Both are left as they are after the last.
pub(crate) fn by_rate(
    columns: &Lists,
    costs: &[f64],
    weights: &[f64],
    short: &mut [u32],
    candidates: impl IntoIterator<Item = u32>,
    room: &mut f64,
) -> Vec<u32> {
    // Rates only fall, so an old one is an upper bound. Floats that are not negative are ordered as their bits are.
    let entry = |column: u32, short: &[u32]| {
        let open = columns[column].iter().filter(|&&row| short[row as usize] > 0);
        let gain: f64 = open.map(|&row| weights[row as usize]).sum();
        (if gain > 0.0 { (gain / costs[column as usize]).abs().to_bits() } else { 0 }, Reverse(column))
    };
    let mut waiting: BinaryHeap<_> = candidates.into_iter().map(|column| entry(column, short)).collect();
    let mut sorted = Vec::new();
    while let Some((_, Reverse(column))) = waiting.pop() {
        if costs[column as usize] > *room {
            continue;
        }
        let fresh = entry(column, short);
        if waiting.peek().is_some_and(|&next| next > fresh) {
            waiting.push(fresh);
            continue;
        }
        *room -= costs[column as usize];
        columns[column].iter().for_each(|&row| short[row as usize] = short[row as usize].saturating_sub(1));
        sorted.push(column);
    }
    sorted
}
