//! Where one exact row has all the columns of another, no partition takes its further columns, and it is then a copy.

use crate::search::indices::{flags, indices_where};
use crate::{Multipliers, Problem, Step};

/// Dropping columns can nest further rows, but seldom for long.
const MAX_ROUNDS: usize = 8;

/// What nested rows settle.
#[derive(Default)]
pub(super) struct Nesting {
    /// Columns that no answer has.
    pub dropped: Vec<u32>,
    /// Rows that say nothing more than an earlier one, once those are gone.
    pub is_copy: Vec<bool>,
    pub steps: Vec<Step>,
}

impl Nesting {
    /// `ceiling` is above the cost of any answer.
    pub fn of(problem: &Problem, ceiling: f64) -> Self {
        let (columns, rows) = (problem.columns(), problem.whole.rows());
        let is_once = |row: u32| problem.exact_rows()[row as usize] && problem.demands()[row as usize] == 1;
        let mut is_out = flags(problem.forbidden(), columns.len());
        let mut nesting = Self { is_copy: vec![false; rows.len()], ..Self::default() };
        for _ in 0..MAX_ROUNDS {
            let left = |row: u32| rows[row].iter().copied().filter(|&column| !is_out[column as usize]);
            let lengths = Vec::from_iter((0..rows.len() as u32).map(|row| left(row).count()));
            // The inner row less the outer one is 0 for every answer, and negative for each further column.
            let mut dual = vec![0.0; rows.len()];
            for inner in (0..rows.len() as u32).filter(|&row| is_once(row)) {
                let Some(first) = left(inner).next().filter(|_| !nesting.is_copy[inner as usize]) else {
                    continue;
                };
                let mut outers = Vec::from_iter(
                    columns[first].iter().copied().filter(|&row| row != inner && is_once(row)),
                );
                for column in left(inner) {
                    outers.retain(|row| columns[column].contains(row));
                }
                for outer in outers {
                    if lengths[outer as usize] == lengths[inner as usize] {
                        nesting.is_copy[outer as usize] = true;
                    } else {
                        dual[inner as usize] += 1.0;
                        dual[outer as usize] -= 1.0;
                    }
                }
            }
            let load =
                |column: usize| columns[column as u32].iter().map(|&row| dual[row as usize]).sum::<f64>();
            let dropped = indices_where(columns.len(), |column| !is_out[column] && load(column) < 0.0);
            if dropped.is_empty() {
                break;
            }
            dropped.iter().for_each(|&column| is_out[column as usize] = true);
            nesting.dropped.extend(&dropped);
            // A power of two keeps the sums exact.
            let scale = ceiling.log2().ceil().exp2();
            let multipliers = Multipliers::rounded((0..).zip(dual.iter().map(|y| y * scale)), 0.0, 30);
            nesting.steps.push(Step::Fix { multipliers, dropped, taken: Vec::new() });
        }
        nesting
    }
}
