//! Plans the checker's dynamic programme: in what order groups of columns are joined, and which rows are relaxed to
//! keep their tables small. With none relaxed it finds the optimum.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::effort::Effort;
use super::greedy;
use super::instance::{Cover, Instance};
use crate::Move;
use crate::verify::tables::{MAX_BORDER, MAX_PAIRS, Tables};

/// Past this many rows in a column on average, groups have long borders from the start.
const MAX_MEAN_LENGTH: usize = 10;
/// A row with more neighbours than this is put last, and so is the first to be relaxed.
const MAX_NEIGHBOURS: usize = 60;
/// If that is so for more than one row in this many, the instance is no map, and tables gain little on the LP.
const ROWS_PER_OUTLIER: usize = 20;
/// Two tables are joined only if their pairs are no more than this many times the limit on states.
const PAIRS_PER_STATE: usize = 32;
const WORK_PER_COMPARISON: usize = 2;

pub(crate) fn suits(instance: &Instance) -> bool {
    instance.size() <= MAX_MEAN_LENGTH * instance.column_count()
        && !instance.is_wide()
        && instance.is_plain()
        && instance.columns.iter().all(|rows| rows.len() <= MAX_BORDER)
}

/// The search for an order in which to make the rows inner, by the minimum-fill rule: next comes the row whose
/// neighbours have the fewest pairs that are not yet neighbours themselves. It can be paused.
pub(crate) struct Ordering {
    neighbours: Vec<Vec<u32>>,
    /// Rows by their fill when it was last counted. An entry that is not the row's `latest` is skipped.
    queue: BinaryHeap<Reverse<(usize, u32)>>,
    latest: Vec<Option<usize>>,
    is_marked: Vec<bool>,
    order: Vec<u32>,
    outliers: Vec<u32>,
}

impl Ordering {
    pub fn new(instance: &Instance) -> Self {
        let around = |(row, columns): (u32, &[u32])| {
            let rows = columns.iter().flat_map(|&column| &instance.columns[column]);
            let mut rows = Vec::from_iter(rows.copied().filter(|&other| other != row));
            rows.sort_unstable();
            rows.dedup();
            rows
        };
        let rows = instance.row_count();
        Self {
            neighbours: (0..).zip(instance.rows().iter()).map(around).collect(),
            queue: (0..rows as u32).map(|row| Reverse((0, row))).collect(),
            latest: vec![Some(0); rows],
            is_marked: vec![false; rows],
            order: Vec::new(),
            outliers: Vec::new(),
        }
    }

    pub fn is_hopeless(&self) -> bool {
        self.outliers.len() * ROWS_PER_OUTLIER > self.neighbours.len()
    }

    /// Whether no row was too crowded, so that tables may reach the optimum.
    pub fn is_narrow(&self) -> bool {
        self.outliers.is_empty()
    }

    /// Goes on, and returns the order once it is complete.
    pub fn run(&mut self, effort: &mut Effort) -> Option<Vec<u32>> {
        while effort.is_left() && !self.is_hopeless() {
            let Some(Reverse((fill, row))) = self.queue.pop() else {
                return Some(self.order.iter().chain(self.outliers.iter().rev()).copied().collect());
            };
            if self.latest[row as usize] != Some(fill) {
                continue;
            }
            let around = &self.neighbours[row as usize];
            if around.len() > MAX_NEIGHBOURS && fill > 0 {
                let crowded = around.iter().max_by_key(|&&other| self.neighbours[other as usize].len());
                let crowded = *crowded.expect("it has neighbours");
                self.outliers.push(crowded);
                self.remove(crowded, false, effort);
            } else if self.recount(row, effort) <= fill {
                self.order.push(row);
                self.remove(row, true, effort);
            }
        }
        None
    }

    /// Takes the row out of the graph, and if it `joins` them makes its neighbours neighbours of each other.
    fn remove(&mut self, row: u32, joins: bool, effort: &mut Effort) {
        self.latest[row as usize] = None;
        let around = std::mem::take(&mut self.neighbours[row as usize]);
        for &other in &around {
            let list = &mut self.neighbours[other as usize];
            list.retain(|&member| member != row);
            list.iter().for_each(|&member| self.is_marked[member as usize] = true);
            list.extend(around.iter().filter(|&&new| joins && new != other && !self.is_marked[new as usize]));
            list.iter().for_each(|&member| self.is_marked[member as usize] = false);
            effort.spend(30 + 3 * list.len());
        }
        around.into_iter().for_each(|other| _ = self.recount(other, effort));
    }

    /// Queues the row under its present fill. A crowded row counts as having the most.
    fn recount(&mut self, row: u32, effort: &mut Effort) -> usize {
        let around = &self.neighbours[row as usize];
        let mut fill = around.len() * around.len().saturating_sub(1);
        if around.len() <= MAX_NEIGHBOURS {
            around.iter().for_each(|&other| self.is_marked[other as usize] = true);
            for list in around.iter().map(|&other| &self.neighbours[other as usize]) {
                fill -= list.iter().filter(|&&member| self.is_marked[member as usize]).count();
                effort.spend(8 + list.len());
            }
            around.iter().for_each(|&other| self.is_marked[other as usize] = false);
        }
        effort.spend(100);
        self.latest[row as usize] = Some(fill);
        self.queue.push(Reverse((fill, row)));
        fill
    }
}

/// What the programme has shown.
pub(crate) struct Tabulated {
    pub moves: Vec<Move>,
    pub bound: f64,
    pub cover: Cover,
}

/// Runs the programme with tables of about `most` states. Where they grow larger, the rows that would stay longest on
/// their borders are relaxed with the multipliers of `dual`. `None` if the effort ran out.
pub(crate) fn tabulate(
    instance: &Instance,
    dual: &[f64],
    order: &[u32],
    most: usize,
    effort: &mut Effort,
) -> Option<Tabulated> {
    let mut tables = Tables::new(&instance.costs, &instance.columns, instance.row_count())?;
    let (turns, mut moves) = (super::indices::places(order, order.len()), Vec::new());
    let price =
        |row: u32| instance.rows()[row].iter().map(|&j| instance.costs[j as usize]).fold(f64::MAX, f64::min);
    for &row in order {
        while tables.holders[row as usize].len() > 1 {
            let mut holders = tables.holders[row as usize].clone();
            holders.sort_by_key(|&group| tables.tables[group as usize].size());
            let [small, large] = [0, 1].map(|place| &tables.tables[holders[place] as usize]);
            let rows =
                large.border.len() + small.border.iter().filter(|row| !large.border.contains(row)).count();
            let pairs = small.size() * large.size();
            let step = if rows <= MAX_BORDER
                && large.size() <= most
                && pairs <= MAX_PAIRS.min(PAIRS_PER_STATE * most)
            {
                Move::Join(holders[1], holders[0])
            } else {
                let row = *large.border.iter().max_by_key(|&&row| turns[row as usize])?;
                let percent = (100.0 * dual[row as usize] / price(row)).round() as u32;
                Move::Relax { row, percent: percent.min(100) }
            };
            tables.apply(step, &mut |work| {
                effort.spend(WORK_PER_COMPARISON * work);
                effort.is_left()
            })?;
            moves.push(step);
        }
    }
    Some(Tabulated { moves, bound: tables.bound(), cover: greedy::complete(instance, tables.best_columns()) })
}
