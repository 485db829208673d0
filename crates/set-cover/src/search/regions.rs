//! Search by regions, for large instances that are spread out like a map.
//!
//! One search over the whole instance must close all its gaps at once to record a gain. Cut into cells, with the
//! columns that cross a border held as they are, the instance becomes many small ones. Each records its own
//! gains, fits in the cache and can have its own thread. The next sweep draws other borders.

use std::collections::VecDeque;

use lp_core::random::{self, Stream};
use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::effort::Effort;
use super::indices::{ABSENT, flags, indices_where};
use super::instance::{Cover, Instance, Part};
use super::weighting::{Policy, Search};
use super::{components, crossover, greedy};

/// The columns of a cell. Larger cells hold fewer columns still; smaller ones record more gains.
const CELL_COLUMNS: usize = 3000;
/// With fewer cells than this, or a smaller share of the columns inside them, one search does better.
const MIN_CELLS: usize = 8;
const MIN_INNER_SHARE: f64 = 0.7;
/// The work of a sweep for each entry.
const SWEEP_WORK: usize = 300;

/// An instance that falls into cells with short borders.
pub(crate) struct Regions<'a>(&'a Instance);

impl<'a> Regions<'a> {
    /// Tries one division. A partial cover has none, since its spare rows are shared by all cells.
    pub fn of(instance: &'a Instance, rng: &mut Stream) -> Option<Self> {
        let columns = instance.column_count();
        let is_large = columns >= MIN_CELLS * CELL_COLUMNS && instance.spare == 0 && !instance.is_wide();
        let mut is_local = || inner_columns(instance, rng).len() as f64 >= MIN_INNER_SHARE * columns as f64;
        (is_large && is_local()).then_some(Self(instance))
    }

    /// A cover that is no worse than `best`, from a search in each cell of a new division.
    pub fn sweep(&self, best: &Cover, policy: Policy, rng: &mut Stream, effort: &mut Effort) -> Cover {
        let (instance, seed) = (self.0, rng.next_u64());
        let free = inner_columns(instance, rng);
        let [is_free, is_in_best] =
            [&free, &best.columns].map(|listed| flags(listed, instance.column_count()));
        let held = best.columns.iter().copied().filter(|&column| !is_free[column as usize]).collect();
        let inside = instance.part(&free, held).expect("the best cover is within reach");
        let search = |(number, cell): (usize, Part)| {
            let is_chosen =
                |column: usize| is_in_best[inside.columns[cell.columns[column] as usize] as usize];
            let (start, rng) =
                (indices_where(cell.columns.len(), is_chosen), random::stream(seed, "cell", number as u64));
            let mut effort = Effort::new(SWEEP_WORK * cell.instance.size(), effort.control());
            cell.lift(&if effort.is_left() {
                search_cell(&cell.instance, start, policy, rng, &mut effort)
            } else {
                start
            })
        };
        let cells = components::split(&inside.instance).into_par_iter().with_max_len(1).enumerate();
        let covers: Vec<Vec<u32>> = cells.map(search).collect();
        effort.spend(SWEEP_WORK * instance.size());
        greedy::prune(instance, inside.lift(&covers.concat()), &[])
    }
}

/// Where the search ends is merged in as well, so that the cover drifts along plateaus between gains.
fn search_cell(
    cell: &Instance,
    start: Vec<u32>,
    policy: Policy,
    rng: Stream,
    effort: &mut Effort,
) -> Vec<u32> {
    let mut search = Search::new(cell, &start, &policy.even_weights(cell), policy, rng);
    let found = search.run(0.0, effort).unwrap_or_else(|| cell.cover(start));
    crossover::merge(cell, &found, &greedy::complete(cell, search.position())).columns
}

/// The columns that lie within one cell, for cells that grow from random rows at the same pace.
fn inner_columns(instance: &Instance, rng: &mut Stream) -> Vec<u32> {
    let (mut homes, mut queue) = (vec![ABSENT; instance.row_count()], VecDeque::new());
    for cell in 0..(instance.column_count() / CELL_COLUMNS) as u32 {
        let row = rng.random_range(0..instance.row_count() as u32);
        homes[row as usize] = cell;
        queue.push_back(row);
    }
    let (mut is_reached, mut is_inner) =
        (vec![false; instance.column_count()], vec![true; instance.column_count()]);
    while let Some(row) = queue.pop_front() {
        let cell = homes[row as usize];
        for &column in &instance.rows()[row] {
            if std::mem::replace(&mut is_reached[column as usize], true) {
                continue;
            }
            for &other in &instance.columns[column] {
                if homes[other as usize] == ABSENT {
                    homes[other as usize] = cell;
                    queue.push_back(other);
                }
                is_inner[column as usize] &= homes[other as usize] == cell;
            }
        }
    }
    indices_where(is_inner.len(), |column| is_inner[column])
}
