//! Passes over all columns under given multipliers: reduced costs, the Lagrangian bound, and the core.

use rayon::prelude::*;

use crate::search::indices::ABSENT;
use crate::search::instance::Instance;

/// The entries in one thread's task: enough to outweigh filling a table of the best columns of each row.
const ENTRIES_PER_TASK: usize = 1 << 21;

/// The column's cost less the multipliers of its rows.
#[inline]
pub(crate) fn reduced_cost(instance: &Instance, dual: &[f64], column: u32) -> f64 {
    instance.costs[column as usize]
        - instance.columns[column].iter().map(|&row| dual[row as usize]).sum::<f64>()
}

/// Σ bᵢyᵢ without the largest terms, which the spare rows excuse; and the largest term that counts.
pub(super) fn row_terms(instance: &Instance, dual: &[f64]) -> (f64, f64) {
    let mut terms: Vec<f64> =
        dual.iter().zip(&instance.demands).map(|(y, &demand)| y * f64::from(demand)).collect();
    let needed = terms.len() - instance.spare;
    let largest =
        if instance.spare > 0 { *terms.select_nth_unstable_by(needed - 1, f64::total_cmp).1 } else { 0.0 };
    (terms[..needed].iter().sum(), largest)
}

/// The Lagrangian bound, with ordinary rounding.
pub(crate) fn bound(instance: &Instance, dual: &[f64]) -> f64 {
    let columns = 0..instance.column_count() as u32;
    row_terms(instance, dual).0
        + columns.map(|column| reduced_cost(instance, dual, column).min(0.0)).sum::<f64>()
}

/// The bound, and each row's `per_row` columns of least reduced cost, or more where its demand is over 1.
pub(crate) fn core(instance: &Instance, dual: &[f64], per_row: usize) -> (f64, Vec<u32>) {
    let (columns, tasks) = (instance.column_count(), (instance.size() / ENTRIES_PER_TASK).max(1));
    let tasks = tasks.min(columns / (instance.row_count() * per_row * 8).max(1)).max(1);
    let share = |task: usize| (task * columns / tasks) as u32..((task + 1) * columns / tasks) as u32;
    let (negatives, cores): (Vec<f64>, Vec<Vec<u32>>) =
        (0..tasks).into_par_iter().map(|task| cheapest(instance, dual, per_row, share(task))).unzip();
    let core = if tasks == 1 { cores.concat() } else { cheapest(instance, dual, per_row, cores.concat()).1 };
    (row_terms(instance, dual).0 + negatives.iter().sum::<f64>(), core)
}

/// Among `columns`: the sum of the negative reduced costs, and the core in rising order.
fn cheapest(
    instance: &Instance,
    dual: &[f64],
    per_row: usize,
    columns: impl IntoIterator<Item = u32>,
) -> (f64, Vec<u32>) {
    let mut starts = vec![0];
    for (&demand, &length) in instance.demands.iter().zip(&instance.row_lengths) {
        starts.push(starts[starts.len() - 1] + (per_row + demand as usize - 1).min(length as usize));
    }
    // Each row's best so far, in rising order, and beside its multiplier the reduced cost to beat.
    let mut table = vec![(f64::INFINITY, ABSENT); starts[dual.len()]];
    let mut rows: Vec<(f64, f64)> = dual.iter().map(|&y| (y, f64::INFINITY)).collect();
    let mut negatives = 0.0;
    for column in columns {
        let (mut reduced, mut to_beat) = (instance.costs[column as usize], f64::NEG_INFINITY);
        for &row in &instance.columns[column] {
            let (y, worst) = rows[row as usize];
            reduced -= y;
            to_beat = if worst > to_beat { worst } else { to_beat };
        }
        negatives += if reduced < 0.0 { reduced } else { 0.0 };
        if reduced >= to_beat {
            continue;
        }
        for row in instance.columns[column].iter().map(|&row| row as usize) {
            if reduced < rows[row].1 {
                let best = &mut table[starts[row]..starts[row + 1]];
                let mut place = best.len() - 1;
                while place > 0 && best[place - 1].0 > reduced {
                    best[place] = best[place - 1];
                    place -= 1;
                }
                best[place] = (reduced, column);
                rows[row].1 = best[best.len() - 1].0;
            }
        }
    }
    let mut core: Vec<u32> =
        table.into_iter().map(|(_, column)| column).filter(|&column| column != ABSENT).collect();
    core.sort_unstable();
    core.dedup();
    (negatives, core)
}
