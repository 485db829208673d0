//! The cells, and swaps on the pairs that meet in them.

use std::sync::Arc;

use lp_core::Control;
use lp_core::lists::WeightedLists;

use super::cells::{Cells, Targets, step};
use super::space::Space;
use crate::function::builtin::{FacilityLocation, NearPairs};
use crate::function::constraints::Tally;
use crate::function::{Constraints, greedy};
use crate::numeric::union;
use crate::select::search::Task;
use crate::select::search::facility::{Assignment, search};

/// With fewer rows than this for each pick, all are candidates, in cells of so many rows.
const MIN_ROWS_PER_PICK: usize = 32;
const CELL: usize = 128;
/// The first centres are picks on so many rows for each, and so many more.
const SEEDING: (usize, usize) = (3, 1000);
/// The rows for each centre in the steps of k-means, and so many more, before the last step sees all.
const STEPS: ([usize; 3], usize) = ([8, 16, 32], 2000);
/// The cells that each row visits.
pub(super) const PROBES: usize = 4;
/// The candidates of a cell that is there for one pick.
const CENTRAL: usize = 6;
/// Those stand for at most so many rows for each pick, and so many more.
const MAX_TARGETS: (usize, usize) = (80, 20_000);
/// Otherwise a row's radius takes in so many of its own cell for each row that a pick stands for, and so many more.
const KEPT: (f64, usize) = (1.0, 4);
/// The swaps are repeated, at most so often, while rows far outside their radii hide this share of the cost.
const REPAIRS: (usize, f64) = (2, 0.05);

/// Picks, with the more useful first, and what [`Space::assign`] says of them.
pub(super) struct Picked {
    pub picks: Vec<usize>,
    pub assignment: Assignment,
    pub seconds: Vec<f32>,
}

impl Picked {
    pub fn new(space: &Space, picks: Vec<usize>, control: &Control) -> Self {
        let (assignment, seconds) =
            space.assign(&picks, &Vec::from_iter(0..space.cloud.len() as u32), control);
        Self { picks, assignment, seconds }
    }
}

/// The pairs that the swaps work on. Candidates and targets go by their places.
pub(super) struct Neighbours {
    pub pairs: Arc<NearPairs<f32>>,
    candidates: Vec<u32>,
    targets: Vec<u32>,
    /// The most central candidate of each cell, if there is a cell for each pick.
    start: Option<Vec<usize>>,
}

/// The rows that the cells start from.
pub(super) fn seeds(space: &Space, shuffled: &[usize], task: Task) -> crate::Result<Vec<usize>> {
    let (rows, count) = (shuffled.len(), task.constraints.most_picks());
    let cells = if rows >= MIN_ROWS_PER_PICK * count { count } else { rows / CELL };
    let seeding = union(&[&shuffled[..rows.min(SEEDING.0 * cells + SEEDING.1)]]);
    let (sample, constraints) =
        (space.distances.restricted(&seeding, &seeding), Constraints::count(seeding.len(), cells)?);
    let seeds = search::rough_picks(&sample, Task { constraints: &constraints, ..task }, usize::MAX);
    Ok(seeds.into_iter().map(|place| seeding[place]).collect())
}

/// k-means from the `seeds`, on ever larger samples. `None` if stopped.
pub(super) fn cells(space: &Space, seeds: &[usize], shuffled: &[usize], control: &Control) -> Option<Cells> {
    let (cloud, seeds) = (&space.cloud, numbered(seeds));
    let (mut centres, mut fresh) =
        (cloud.means(&Vec::from_iter(seeds.chunks(1)), None), shuffled.iter().copied().rev().cycle());
    for size in STEPS.0 {
        let sample = Vec::from_iter(fresh.by_ref().take(cloud.len().min(size * seeds.len() + STEPS.1)));
        centres = step::<1>(cloud, &centres, &numbered(&union(&[&sample])), control)?.0;
    }
    Cells::new(cloud, &centres, shuffled, control)
}

impl Neighbours {
    /// `None` if stopped, or if there are too few candidates.
    pub fn new(space: &Space, cells: &Cells, shuffled: &[usize], task: Task) -> Option<Self> {
        let (rows, count) = (shuffled.len(), task.constraints.most_picks());
        let (candidates, targets, limits, start);
        if rows >= MIN_ROWS_PER_PICK * count {
            let central = cells.central(&space.cloud, CENTRAL);
            let firsts = central
                .iter()
                .filter(|cell| !cell.is_empty())
                .scan(0, |first, cell| Some(std::mem::replace(first, *first + cell.len())));
            (candidates, start) = (central.concat(), Some(firsts.collect()));
            let sample = &shuffled[..rows.min(MAX_TARGETS.0 * count + MAX_TARGETS.1)];
            targets =
                numbered(&union(&[sample, &Vec::from_iter(candidates.iter().map(|&row| row as usize))]));
            limits = vec![f32::MAX; targets.len()];
        } else {
            (candidates, targets, start) =
                (Vec::from_iter(0..rows as u32), Vec::from_iter(0..rows as u32), None);
            limits = cells.limits(&space.cloud, (KEPT.0 * rows as f64 / count as f64) as usize + KEPT.1);
        }
        let visitors = Targets { rows: &targets, limits: &limits, probes: PROBES };
        let lists = cells.pairs(space, &candidates, visitors, start.is_none(), task.control)?;
        let radii = radii(space, &lists, candidates.len(), &limits);
        let pairs =
            Arc::new(NearPairs::new(candidates.len(), Vec::from_iter(0..candidates.len()), lists, radii));
        (candidates.len() >= count).then_some(Self { pairs, candidates, targets, start })
    }

    /// Whether all rows are candidates and targets.
    pub fn has_all(&self) -> bool {
        self.start.is_none()
    }

    /// The best picks that the swaps find.
    pub fn pick(&self, space: &Space, task: Task) -> crate::Result<Picked> {
        let (count, control) = (task.constraints.most_picks(), task.control);
        let task = Task { constraints: &Constraints::count(self.candidates.len(), count)?, ..task };
        let (mut start, mut pairs, mut found) =
            (Tally::new(task.constraints), self.pairs.clone(), Vec::new());
        start.fill(self.start.iter().flatten().copied().chain(0..count));
        for _ in 0..=REPAIRS.0 {
            let mut oracle = FacilityLocation::on(pairs.clone());
            // In many dimensions swaps gain little on greedy, and with so many picks take far longer.
            let places = if self.has_all() && space.cloud.has_bytes() {
                greedy::lazy(&mut oracle, task.constraints, control)
            } else {
                let plan = search::Plan { round: 0, effort: 0, is_random: self.has_all(), scores: None };
                let (places, _) = search::improve(&pairs, start.picks(), plan, task);
                greedy::ordered(&mut oracle, task.constraints, &places, control)
            };
            let picked = Picked::new(
                space,
                places.into_iter().map(|place| self.candidates[place] as usize).collect(),
                control,
            );
            let entry =
                |&row: &u32| (picked.assignment.nearest[row as usize].0 / space.unit()).min(1e30) as f32;
            let entries = Vec::from_iter(self.targets.iter().map(entry));
            found.push(picked);
            // A crowd of near copies lists only itself, and so seems to need no pick. Every radius then grows to what such rows pay.
            let mut far = Vec::from_iter(
                entries.iter().zip(&pairs.radii).filter(|row| *row.0 > 2.0 * row.1).map(|row| *row.0),
            );
            let sum = |entries: &[f32]| entries.iter().copied().map(f64::from).sum::<f64>();
            if sum(&far) <= REPAIRS.1 * sum(&entries) || control.should_stop() {
                break;
            }
            far.sort_unstable_by(f32::total_cmp);
            let radii = Arc::make_mut(&mut pairs).radii.iter_mut();
            radii
                .zip(entries)
                .for_each(|(radius, entry)| *radius = radius.max(entry).max(far[far.len() / 2]));
        }
        let by_cost = |a: &Picked, b: &Picked| a.assignment.cost.total_cmp(&b.assignment.cost);
        Ok(found.into_iter().min_by(by_cost).expect("there is a first round"))
    }
}

/// Each target's limit as an entry or, if it has none, its farthest pair.
fn radii(space: &Space, lists: &WeightedLists<f32>, candidates: usize, limits: &[f32]) -> Vec<f32> {
    let mut radii =
        Vec::from_iter(limits.iter().map(|&limit| if limit < f32::MAX { space.entry(limit) } else { 0.0 }));
    (0..candidates).for_each(|place| {
        lists.get(place).for_each(|target, entry| radii[target] = entry.max(radii[target]))
    });
    radii
}

fn numbered(rows: &[usize]) -> Vec<u32> {
    rows.iter().map(|&row| row as u32).collect()
}
