//! Facility location in time that is linear in the rows.
//!
//! k-means cuts the rows into cells, and each row meets only the candidates in its nearest few cells. With many rows
//! for each pick there is a cell for each, whose candidates are the rows nearest its mean; otherwise all rows are
//! candidates. Swaps work on those pairs. Only the last pass, for the exact value, sees all picks.

mod audit;
mod cells;
mod cloud;
mod lanes;
mod picks;
mod space;
#[cfg(test)]
mod tests;

use std::time::Instant;

use lp_core::{Control, Matrix, Progress};

use super::{Likely, Sample, cap_for};
use crate::error::ensure;
use crate::function::constraints::Tally;
use crate::function::{Constraints, Distances};
use crate::select::search::evaluator::proof_by_batches;
use crate::select::search::{Found, Task};
use crate::select::{Method, Objective, Options, Solution};
use crate::{Error, Result};
use picks::{Neighbours, Picked};
use space::Space;

/// Up to this many rows, the default method is no slower.
const FEW_ROWS: usize = 5000;
/// With fewer picks than this, the likely bound needs so few targets that each can meet all rows: so many for each pick,
/// and at least so many.
const FEW_PICKS: usize = 128;
const SAMPLE: (usize, usize) = (16, 1024);
/// The rows that meet those at a time.
const CHUNK: usize = 1 << 14;

pub(crate) fn solve(objective: &Objective, task: Task) -> Result<Solution> {
    let Objective::FacilityLocation(distances) = objective else {
        return Err(Error::Invalid("the fast method is for facility location".into()));
    };
    let is_plain = distances.is_symmetric()
        && distances.penalties.is_none()
        && !matches!(distances.from.matrix, Matrix::Sparse(_));
    ensure!(
        is_plain,
        Invalid,
        "the fast method needs dense rows that stand for themselves, with no weights or penalties"
    );
    ensure!(task.constraints.is_count_only(), Invalid, "the fast method takes k and no other limit");
    let task =
        Task { options: &Options { method: Method::Auto, ..*task.options }, until_deadline: false, ..task };
    let (rows, count, control) = (distances.targets(), task.constraints.most_picks(), task.control);
    if rows <= FEW_ROWS {
        let mut solution =
            task.run(objective)?.into_solution(objective, distances.is_whole(), task.constraints, control);
        solution.answer.likely_bound = Some(solution.bound);
        return Ok(solution);
    }
    let (space, shuffled) = (Space::new(distances, count), task.shuffled(rows));
    let clock = Instant::now();
    if control.has_deadline() {
        space.assign(&shuffled[..count], &Vec::from_iter(0..FEW_ROWS as u32), control);
    }
    let picking = Task {
        control: &control.reserving(clock.elapsed().mul_f64(1.2 * rows as f64 / FEW_ROWS as f64)),
        ..task
    };
    let seeds = picks::seeds(&space, &shuffled, picking)?;
    let cells = picks::cells(&space, &seeds, &shuffled, picking.control);
    let near = cells.as_ref().and_then(|cells| Neighbours::new(&space, cells, &shuffled, picking));
    let picked = match &near {
        Some(near) => near.pick(&space, picking)?,
        None => {
            let mut tally = Tally::new(task.constraints);
            tally.fill(seeds.into_iter().chain(shuffled));
            Picked::new(&space, tally.picks().to_vec(), control)
        }
    };
    let (cut_short, listed) = (picking.control.stop_reason(), near.filter(Neighbours::has_all));
    let likely = match cells {
        Some(cells) if count >= FEW_PICKS => {
            let listed = listed.as_ref().map(|near| (&*near.pairs, picks::PROBES));
            audit::likely_bound((&space, &cells), &picked, listed, (task.options.seed, control))
                .unwrap_or(0.0)
        }
        Some(_) => on_small_sample(distances, &picked, task.options.seed, control)?,
        None => 0.0,
    };
    let (trace, proof) = (picked.assignment.trace(), proof_by_batches(1, 0, 0.0, count));
    let found = Found { picks: picked.picks, trace, proof, cut_short };
    let mut solution = found.into_solution(objective, false, &Constraints::count(count, count)?, control);
    // Adding 0 turns −0 into 0.
    solution.answer.likely_bound = Some(likely.min(solution.value) + 0.0);
    Ok(solution)
}

/// The likely bound from targets that each meet all rows.
fn on_small_sample(distances: &Distances, picked: &Picked, seed: u64, control: &Control) -> Result<f64> {
    let (matrix, rows) = (&distances.from.matrix, distances.targets());
    let mut sample = Sample::new((SAMPLE.0 * picked.picks.len()).max(SAMPLE.1), seed);
    sample.offer(matrix, 0);
    let mut likely = Likely::new(
        sample.into_rows(),
        &matrix.select_rows(&picked.picks),
        distances.metric(),
        cap_for(&picked.assignment.nearest, |_| 1.0),
    )?;
    let chunks = rows.div_ceil(CHUNK);
    for first in 0..chunks {
        control.report(Progress::stage("likely bound").steps(first, chunks));
        // Each chunk is spread over all rows, since the multipliers may be fixed after the first.
        let numbers = Vec::from_iter((first..rows).step_by(chunks));
        likely.offer(&matrix.select_rows(&numbers), &numbers, control)?;
    }
    Ok(likely.bound(rows, control))
}
