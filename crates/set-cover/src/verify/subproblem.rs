//! What is left of a problem once some columns are taken or dropped.

use std::collections::BTreeMap;

use lp_core::Lists;
use lp_core::rounding::{add_down, sub_up};

use super::require;
use crate::{Problem, Result};

/// What a subproblem with no answer has paid. It is above any cost, and keeps sums finite.
const IMPOSSIBLE: f64 = 1e300;

#[derive(Clone, Copy)]
pub(super) struct Row {
    /// The columns that it still needs. It is *open* while that is any.
    pub demand: u32,
    /// Its free columns. An open row has at least as many as it needs.
    pub length: u32,
    /// Whether it may have no more columns than it needs.
    pub is_exact: bool,
}

#[derive(Clone)]
pub(super) struct Subproblem<'a> {
    pub costs: &'a [f64],
    pub columns: &'a Lists,
    /// The rows of the columns that folding has changed.
    pub merged: BTreeMap<u32, Vec<u32>>,
    /// The columns that are neither taken nor dropped.
    pub is_free: Vec<bool>,
    pub rows: Vec<Row>,
    pub has_exact_rows: bool,
    /// How many open rows may stay uncovered, without a budget.
    pub spare: usize,
    /// What is left of the budget, and the rows' weights.
    pub budget: Option<(f64, &'a [f64])>,
    /// The objective so far: the cost of what is taken, or under a budget the weight of the rows that are lost.
    pub paid: f64,
}

impl<'a> Subproblem<'a> {
    /// The problem without its forbidden columns, and with its required ones taken.
    pub fn of(problem: &'a Problem) -> Result<Self> {
        let row = |(row, (&demand, &length))| Row {
            demand,
            length,
            is_exact: problem.exact_rows().get(row) == Some(&true),
        };
        let mut whole = Self {
            costs: problem.costs(),
            columns: problem.columns(),
            merged: BTreeMap::new(),
            is_free: vec![true; problem.costs().len()],
            rows: problem.demands().iter().zip(problem.row_lengths()).enumerate().map(row).collect(),
            has_exact_rows: !problem.exact_rows().is_empty(),
            spare: problem.rows() - problem.needed_rows(),
            budget: problem.budget().map(|budget| (budget.limit(), &budget.weights[..])),
            paid: 0.0,
        };
        (0..problem.rows()).for_each(|row| whole.lose_if_short(row));
        problem.forbidden().iter().for_each(|&column| whole.drop(column));
        whole.take(problem.required())?;
        Ok(whole)
    }

    pub fn free_columns(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.is_free).filter(|&(_, &is_free)| is_free).map(|(column, _)| column)
    }

    pub fn require_free(&self, column: u32) -> Result<()> {
        require(self.is_free.get(column as usize) == Some(&true), || format!("column {column} is not free"))
    }

    pub fn rows_of(&self, column: u32) -> &[u32] {
        self.merged.get(&column).map_or(&self.columns[column], |rows| rows)
    }

    pub fn open_rows_of(&self, column: u32) -> impl Iterator<Item = u32> {
        self.rows_of(column).iter().copied().filter(|&row| self.rows[row as usize].demand > 0)
    }

    /// Whether every open row has to be covered.
    pub fn needs_all_rows(&self) -> bool {
        self.spare == 0 && self.budget.is_none()
    }

    /// Takes free columns. Then drops those that cost more than the budget has left, or lie in a full exact row.
    pub fn take(&mut self, columns: &[u32]) -> Result<()> {
        for &column in columns {
            self.require_free(column)?;
            let cost = self.costs[column as usize];
            match &mut self.budget {
                Some((left, _)) => *left = sub_up(*left, cost),
                None => self.paid = add_down(self.paid, cost),
            }
            if self.budget.is_some_and(|(left, _)| left < 0.0) || self.overfills(column) {
                self.paid = IMPOSSIBLE;
            }
            self.remove(column, 1);
        }
        if self.has_exact_rows || self.budget.is_some() {
            let left = self.budget.map_or(f64::INFINITY, |(left, _)| left);
            let is_barred = |&column: &u32| self.costs[column as usize] > left || self.overfills(column);
            Vec::from_iter(self.free_columns().filter(is_barred)).into_iter().for_each(|j| self.drop(j));
        }
        Ok(())
    }

    fn overfills(&self, column: u32) -> bool {
        self.rows_of(column)
            .iter()
            .any(|&row| matches!(self.rows[row as usize], Row { demand: 0, is_exact: true, .. }))
    }

    /// Drops a column, if it is free.
    pub fn drop(&mut self, column: u32) {
        if self.is_free[column as usize] {
            self.remove(column, 0);
        }
    }

    /// The column is no longer free, and has met this much of its rows' demands.
    fn remove(&mut self, column: u32, met: u32) {
        self.is_free[column as usize] = false;
        let (merged, columns) = (self.merged.remove(&column), self.columns);
        for &number in merged.as_deref().unwrap_or(&columns[column]) {
            let row = &mut self.rows[number as usize];
            if row.demand > 0 {
                (row.length, row.demand) = (row.length - 1, row.demand - met);
                self.lose_if_short(number as usize);
            }
        }
    }

    /// A row with too few free columns stays uncovered.
    fn lose_if_short(&mut self, row: usize) {
        if self.rows[row].length < self.rows[row].demand {
            self.waive(row);
            match self.budget {
                Some((_, weights)) => self.paid = add_down(self.paid, weights[row]),
                None if self.spare > 0 => self.spare -= 1,
                None => self.paid = IMPOSSIBLE,
            }
        }
    }

    /// Asks nothing more of the row, which can only lower the optimum.
    pub fn waive(&mut self, row: usize) {
        self.rows[row] = Row { demand: 0, length: 0, is_exact: false };
    }
}
