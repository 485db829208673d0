//! Simulated annealing under a budget: force a column in or out, drop what is cheapest to lose, and refill.

use lp_core::random::Stream;
use rand::RngExt;

use super::program::Program;
use crate::search::effort::Effort;
use crate::search::indices::{ABSENT, Lists};

/// The first temperature, as a share of the weight that a chosen column covers on average.
const HEAT: f64 = 0.03;
/// The share of moves that force a column out.
const EVICTIONS: f64 = 0.2;

pub(super) struct Swaps<'a> {
    program: &'a Program,
    rows: &'a Lists,
    chosen: Vec<u32>,
    /// Each column's place in `chosen`.
    places: Vec<u32>,
    /// The weight that a column would add; or, if it is chosen, that it alone covers.
    worth: Vec<f64>,
    /// For each row, how many chosen columns cover it, and the exclusive or of their numbers.
    holders: Vec<(u32, u32)>,
    covered: f64,
    funds: f64,
    /// The rows that the present move has uncovered, and the columns that it has flipped.
    opened: Vec<u32>,
    flipped: Vec<u32>,
    work: usize,
}

impl<'a> Swaps<'a> {
    /// From columns that fit in the budget.
    pub fn new(program: &'a Program, rows: &'a Lists, start: &[u32]) -> Self {
        let weight = |rows: &[u32]| rows.iter().map(|&row| program.weights[row as usize]).sum();
        let mut swaps = Self {
            program,
            rows,
            chosen: Vec::new(),
            places: vec![ABSENT; program.costs.len()],
            worth: program.columns.iter().map(weight).collect(),
            holders: vec![(0, 0); rows.len()],
            covered: 0.0,
            funds: program.funds.unwrap_or(0.0),
            opened: Vec::new(),
            flipped: Vec::new(),
            work: program.size(),
        };
        start.iter().for_each(|&column| swaps.flip(column));
        swaps
    }

    /// The best columns that it meets while it cools over the effort.
    pub fn run(mut self, rng: &mut Stream, effort: &mut Effort) -> Vec<u32> {
        let (allowed, mut best) = (effort.left() as f64, (self.covered, self.chosen.clone()));
        let heat = HEAT * self.covered / self.chosen.len().max(1) as f64;
        let mut unsaved = false;
        while effort.is_left() && !self.rows.is_empty() {
            let before = self.covered;
            self.make_move(rng);
            let allowance = heat * effort.left() as f64 / allowed * -rng.random::<f64>().ln();
            let is_kept = self.covered >= before - allowance && self.funds >= 0.0;
            // Saving takes a copy, so it waits until the search is about to leave its best.
            if !is_kept || (unsaved && self.covered < before) {
                std::mem::take(&mut self.flipped).into_iter().rev().for_each(|column| self.flip(column));
                if is_kept {
                    (best.1, unsaved) = (self.chosen.clone(), false);
                }
            } else if self.covered > best.0 {
                (best.0, unsaved) = (self.covered, true);
            }
            effort.spend(300 + 3 * std::mem::take(&mut self.work));
        }
        if unsaved { self.chosen } else { best.1 }
    }

    fn make_move(&mut self, rng: &mut Stream) {
        self.flipped.clear();
        self.opened.clear();
        let forced = if !self.chosen.is_empty() && rng.random_bool(EVICTIONS) {
            self.chosen[rng.random_range(0..self.chosen.len())]
        } else {
            let row = &self.rows[rng.random_range(0..self.rows.len() as u32)];
            let draws = (0..rng.random_range(1..=4)).map(|_| row[rng.random_range(0..row.len())]);
            draws.max_by(|&a, &b| self.rate(a).total_cmp(&self.rate(b))).unwrap_or(row[0])
        };
        self.flip(forced);
        while self.funds < 0.0 {
            self.work += 2 * self.chosen.len();
            let others = self.chosen.iter().filter(|&&column| column != forced);
            let Some((_, column)) =
                others.map(|&column| (self.rate(column), column)).min_by(|a, b| a.0.total_cmp(&b.0))
            else {
                return;
            };
            self.flip(column);
        }
        while let Some(column) = self.best_refill(forced) {
            self.flip(column);
        }
    }

    /// The best column that fits, among those of the rows that the move has uncovered.
    fn best_refill(&mut self, forced: u32) -> Option<u32> {
        let mut best = (0.0, None);
        for &row in self.opened.iter().filter(|&&row| self.holders[row as usize].0 == 0) {
            self.work += self.rows[row].len();
            for &column in &self.rows[row] {
                if self.program.costs[column as usize] <= self.funds
                    && column != forced
                    && self.rate(column) > best.0
                {
                    best = (self.rate(column), Some(column));
                }
            }
        }
        best.1
    }

    fn rate(&self, column: u32) -> f64 {
        self.worth[column as usize] / self.program.costs[column as usize].max(1e-200)
    }

    fn flip(&mut self, column: u32) {
        let (place, worth) = (self.places[column as usize], self.worth[column as usize]);
        let is_added = place == ABSENT;
        if is_added {
            self.places[column as usize] = self.chosen.len() as u32;
            self.chosen.push(column);
        } else {
            self.places[self.chosen[self.chosen.len() - 1] as usize] = place;
            self.places[self.chosen.swap_remove(place as usize) as usize] = ABSENT;
        }
        let sign = if is_added { 1.0 } else { -1.0 };
        self.covered += sign * worth;
        self.funds -= sign * self.program.costs[column as usize];
        self.work += 3 * self.program.columns[column].len();
        for &row in &self.program.columns[column] {
            let (count, sum) = self.holders[row as usize];
            let (others, other) = if is_added { (count, sum) } else { (count - 1, sum ^ column) };
            self.holders[row as usize] = (others + u32::from(is_added), sum ^ column);
            let change = sign * self.program.weights[row as usize];
            if others == 0 {
                self.rows[row].iter().for_each(|&rival| self.worth[rival as usize] -= change);
                self.work += self.rows[row].len();
                self.opened.extend((!is_added).then_some(row));
            } else if others == 1 {
                self.worth[other as usize] -= change;
            }
        }
        self.worth[column as usize] = worth;
        self.flipped.push(column);
    }
}
