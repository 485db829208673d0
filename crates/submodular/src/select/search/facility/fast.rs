//! Facility location in time that is linear in the rows.
//!
//! k-means cuts the rows into cells, and each row meets only the candidates in its nearest few cells. With many rows
//! for each pick there is a cell for each, whose candidates are the rows nearest its mean; otherwise cells are larger,
//! and all rows are candidates. Swaps work on those pairs. Only the last pass, for the exact value, sees all picks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lp_core::linalg::set_product;
use lp_core::lists::WeightedLists;
use lp_core::simd::vectorised;
use lp_core::top_k::{keep_first, keep_first_sorted};
use lp_core::{Control, Dense, Lists, Matrix, Progress};
use rayon::prelude::*;

use super::likely::SAMPLE;
use super::{Assignment, Likely, Sample, assign, search};
use crate::error::ensure;
use crate::function::builtin::{FacilityLocation, NearPairs};
use crate::function::constraints::Tally;
use crate::function::distances::{EARTH_RADIUS, Points};
use crate::function::{Constraints, Distances, Metric, greedy};
use crate::numeric::{sum_pairs, union};
use crate::select::search::evaluator::proof_by_batches;
use crate::select::search::tiles::{SIDE, Tile, Tiles, for_each_below};
use crate::select::search::{Found, Task};
use crate::select::{Method, Objective, Options, Solution};
use crate::{Error, Result};

/// Up to this many rows, the default method is no slower.
const FEW_ROWS: usize = 5000;
/// Rows that are converted and compared at a time.
const CHUNK: usize = 1 << 14;
/// With fewer rows than this for each pick, all are candidates, in cells of so many rows.
const MIN_ROWS_PER_PICK: usize = 32;
const CELL: usize = 192;
/// The first centres are picks on so many rows for each, and so many more.
const SEEDING: (usize, usize) = (4, 1000);
/// The rows for each centre in the steps of k-means, and so many more, before the last step sees all.
const STEPS: ([usize; 3], usize) = ([8, 16, 32], 2000);
/// The cells that each row looks in.
const PROBES: usize = 4;
/// The candidates of a cell that is there for one pick.
const CENTRAL: usize = 6;
/// Otherwise a row keeps the nearest in each cell: so many for each row that a pick stands for, and so many more.
const KEPT: (f64, usize) = (1.2, 4);
/// The swaps are repeated, at most so often, while rows far outside their radii hide this share of the cost.
const REPAIRS: (usize, f64) = (2, 0.05);
/// With a deadline the sample for the likely bound grows to use the time, up to this many rows for each pick.
const MAX_SAMPLE_PER_PICK: usize = 40;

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
    let (all, matrix, clock) = (Vec::from_iter(0..rows), &distances.from.matrix, Instant::now());
    let value = |picks: &Matrix, rows: &[usize]| -> Result<Assignment> {
        control.report(Progress::stage("valuing").steps(rows[0], all.len()));
        Ok(assign(
            &Distances::between(picks.view(), matrix.select_rows(rows), distances.metric())?,
            &all[..count],
        ))
    };
    if control.has_deadline() {
        value(&matrix.select_rows(&all[..count]), &all[..FEW_ROWS])?;
    }
    let valuing = clock.elapsed().mul_f64(1.2 * rows as f64 / FEW_ROWS as f64);
    let picking = Task { control: &control.reserving(valuing), ..task };
    let mut last_pass = Duration::ZERO;
    let mut value_all = |picks: &[usize]| {
        let (clock, picked) = (Instant::now(), matrix.select_rows(picks));
        let joined = all
            .chunks(CHUNK)
            .try_fold(Assignment::empty(count), |before, chunk| Ok(before.join(value(&picked, chunk)?)));
        last_pass = clock.elapsed();
        joined
    };
    let (picks, assignment) = pick(distances, picking, &mut value_all)?;
    let picked = matrix.select_rows(&picks);
    let mut sample = Sample::new(task.options.seed);
    if let Some(left) = control.remaining() {
        // A row of the sample takes about as long as a pick took just now, and the multipliers need time too.
        let affordable = 0.4 * left.div_duration_f64(last_pass) * count as f64;
        sample.size = (affordable as usize).clamp(SAMPLE, (MAX_SAMPLE_PER_PICK * count).max(8 * SAMPLE));
    }
    sample.offer(matrix, 0);
    let (mut likely, chunks) =
        (Likely::new(sample, &picked, distances.metric(), &assignment.nearest)?, rows.div_ceil(CHUNK));
    for first in (0..chunks).take_while(|_| !control.should_stop()) {
        control.report(Progress::stage("likely bound").steps(first, chunks));
        // Each chunk is spread over all rows, since the multipliers may be fixed after the first.
        let numbers = Vec::from_iter((first..rows).step_by(chunks));
        likely.offer(&matrix.select_rows(&numbers), &numbers, control)?;
    }
    let likely = likely.bound(rows, control);
    let found = Found {
        picks,
        trace: assignment.trace(),
        proof: proof_by_batches(1, 0, 0.0, count),
        cut_short: picking.control.stop_reason(),
    };
    let mut solution = found.into_solution(objective, false, &Constraints::count(count, count)?, control);
    solution.answer.likely_bound = Some(likely.min(solution.value));
    Ok(solution)
}

/// The picks, with the more useful first, and their `value`.
fn pick(
    distances: &Distances,
    task: Task,
    value: &mut dyn FnMut(&[usize]) -> Result<Assignment>,
) -> Result<(Vec<usize>, Assignment)> {
    let (rows, count, control) = (distances.targets(), task.constraints.most_picks(), task.control);
    let (shuffled, has_cell_each) = (task.shuffled(rows), rows >= MIN_ROWS_PER_PICK * count);
    let cells = if has_cell_each { count } else { rows / CELL };
    let mut completed = |picks: Vec<usize>| {
        let mut tally = Tally::new(task.constraints);
        tally.fill(picks.into_iter().chain(shuffled.iter().copied().take(count)).chain(0..count));
        Ok((tally.picks().to_vec(), value(tally.picks())?))
    };
    let seeding = union(&[&shuffled[..rows.min(SEEDING.0 * cells + SEEDING.1)]]);
    let (sample, constraints) =
        (distances.restricted(&seeding, &seeding), Constraints::count(seeding.len(), cells)?);
    let seeds = search::rough_picks(&sample, Task { constraints: &constraints, ..task }, usize::MAX);
    let seeds = Vec::from_iter(seeds.into_iter().map(|place| seeding[place]));
    let space = Space::new(&distances.from, &seeds);
    let (mut centres, mut fresh) =
        (space.gather(&seeds), shuffled.iter().copied().cycle().skip(seeding.len()));
    for size in STEPS.0 {
        let sample = union(&[&Vec::from_iter(fresh.by_ref().take(rows.min(size * cells + STEPS.1)))]);
        space.step::<1>(&mut centres, &sample, control);
    }
    let Some(probes) = space.step::<PROBES>(&mut centres, &Vec::from_iter(0..rows), control) else {
        return completed(seeds);
    };
    let kept = (!has_cell_each).then(|| (KEPT.0 * rows as f64 / count as f64) as usize + KEPT.1);
    let near = space.near_pairs(&centres, &probes, kept, distances.metric(), control);
    let Some(((candidates, pairs), central)) = near.filter(|near| near.0.0.len() >= count) else {
        return completed(seeds);
    };
    // The swaps see only the candidates, by their places.
    let task = Task { constraints: &Constraints::count(candidates.len(), count)?, ..task };
    let (mut start, mut pairs, mut found) = (Tally::new(task.constraints), Arc::new(pairs), Vec::new());
    start.fill(central.into_iter().chain(0..count));
    for _ in 0..=REPAIRS.0 {
        let plan = search::Plan { round: 0, effort: 0, is_random: !has_cell_each, scores: None };
        let (places, _) = search::improve(&pairs, start.picks(), plan, task);
        let places =
            greedy::ordered(&mut FacilityLocation::on(pairs.clone()), task.constraints, &places, control);
        let picks = Vec::from_iter(places.into_iter().map(|place| candidates[place]));
        let assignment = value(&picks)?;
        let entries = Vec::from_iter(
            assignment.nearest.iter().map(|nearest| space.entry(nearest.0, distances.metric())),
        );
        found.push((entries.iter().copied().map(f64::from).sum::<f64>(), picks, assignment));
        // A crowd of near copies lists only itself, and so seems to need no pick. Every radius then grows to what such rows pay.
        let mut far = Vec::from_iter(
            entries.iter().zip(&pairs.radii).filter(|row| *row.0 > 2.0 * row.1).map(|row| *row.0),
        );
        if far.iter().copied().map(f64::from).sum::<f64>() <= REPAIRS.1 * found[found.len() - 1].0
            || control.should_stop()
        {
            break;
        }
        far.sort_unstable_by(f32::total_cmp);
        let radii = Arc::make_mut(&mut pairs).radii.iter_mut();
        radii.zip(entries).for_each(|(radius, entry)| *radius = radius.max(entry).max(far[far.len() / 2]));
    }
    let (_, picks, assignment) =
        found.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a first round");
    Ok((picks, assignment))
}

/// The rows as points in `f32`, moved and scaled so that they keep their digits.
struct Space<'a> {
    points: &'a Points<'a>,
    origin: Vec<f64>,
    scale: f64,
}

/// The candidates, and the pairs of each by its place among them.
type Pairs = (Vec<usize>, NearPairs<f32>);

impl<'a> Space<'a> {
    fn new(points: &'a Points, typical: &[usize]) -> Self {
        let (mut origin, mut point, mut spread) =
            (vec![0.0; points.dimensions()], vec![0.0; points.dimensions()], 0.0_f64);
        points.point(typical[0], &mut origin);
        for row in typical.iter().copied().chain(0..FEW_ROWS / 50) {
            points.point(row, &mut point);
            spread = spread.max(sum_pairs(&point, &origin, |x, origin| (x - origin).powi(2)).sqrt());
        }
        Self { points, origin, scale: if spread > 1e-100 { spread.recip() } else { 1.0 } }
    }

    /// A distance as the pairs have it. On the globe they have the chord, which is about the arc.
    fn entry(&self, distance: f64, metric: Metric) -> f32 {
        let factor = match metric {
            Metric::Euclidean => 1.0,
            Metric::Haversine => EARTH_RADIUS.recip(),
            Metric::Cosine => 2.0 * self.scale,
            Metric::Sqeuclidean | Metric::Precomputed => self.scale,
        };
        (distance * factor * self.scale).min(1e30) as f32
    }

    fn gather(&self, rows: &[usize]) -> Dense<'static, f32> {
        let mut gathered = Dense::zeros(rows.len(), self.origin.len());
        let outs = gathered.values_mut().par_chunks_mut(self.origin.len()).zip(rows).with_min_len(256);
        outs.for_each_init(
            || self.origin.clone(),
            |point, (out, &row)| {
                vectorised(
                    #[inline(always)]
                    || {
                        self.points.point(row, point);
                        for ((out, x), origin) in out.iter_mut().zip(&*point).zip(&self.origin) {
                            // A far outlier must not overflow a sum of squares.
                            *out = (((x - origin) * self.scale) as f32).clamp(-1e12, 1e12);
                        }
                    },
                )
            },
        );
        gathered
    }

    /// A step of k-means on `rows`. Returns the `N` centres that were nearest to each, or `None` if stopped.
    fn step<const N: usize>(
        &self,
        centres: &mut Dense<f32>,
        rows: &[usize],
        control: &Control,
    ) -> Option<Vec<[u32; N]>> {
        let (all, mut nearest) = (Vec::from_iter(0..centres.rows()), Vec::new());
        // A centre counts as one of its cell's rows, so that a small sample does not throw it far.
        let (mut sums, mut sizes) = (centres.map(f64::from), vec![1.0; all.len()]);
        for chunk in rows.chunks(CHUNK) {
            if control.should_stop() {
                return None;
            }
            control.report(Progress::stage("cells").steps(nearest.len(), rows.len()));
            let points = self.gather(chunk);
            let distances =
                Distances::of(centres.view().into(), Some(points.view().into()), Metric::Sqeuclidean);
            let start = |_| ([[(f32::INFINITY, 0); N]; SIDE], [f32::INFINITY; SIDE]);
            let blocks =
                Tiles::new(&distances, all.len()).fold_blocks(&all, start, |(best, limits), tile: &Tile| {
                    for (line, centre) in tile.lines.iter().zip((tile.strip * SIDE) as u32..) {
                        for_each_below(line, &limits.clone(), |row| {
                            let rank = best[row].iter().filter(|other| other.0 <= line[row]).count();
                            best[row][rank..].rotate_right(1);
                            best[row][rank] = (line[row], centre);
                            limits[row] = best[row][N - 1].0;
                        });
                    }
                });
            for (best, point) in blocks.iter().flat_map(|block| &block.0).zip(points.iter_rows()) {
                sizes[best[0].1 as usize] += 1.0;
                sums.row_mut(best[0].1 as usize)
                    .iter_mut()
                    .zip(point)
                    .for_each(|(sum, &x)| *sum += f64::from(x));
                nearest.push(best.map(|(entry, centre)| if entry.is_finite() { centre } else { u32::MAX }));
            }
        }
        *centres = Dense::from_fn(sums.rows(), sums.columns(), |cell, axis| {
            (sums.row(cell)[axis] / sizes[cell]) as f32
        });
        Some(nearest)
    }

    /// The pairs of each cell's candidates with the rows that probe it, and the place of its most central candidate. If
    /// all rows are candidates, `kept` says how many of a cell a row keeps.
    fn near_pairs(
        &self,
        centres: &Dense<f32>,
        probes: &[[u32; PROBES]],
        kept: Option<usize>,
        metric: Metric,
        control: &Control,
    ) -> Option<(Pairs, Vec<usize>)> {
        let probing = |ranks: usize| {
            let pairs = probes
                .iter()
                .zip(0..)
                .flat_map(move |(cells, row)| cells[..ranks].iter().map(move |&cell| (cell, row)));
            Lists::grouped(centres.rows(), pairs.filter(|pair| pair.0 != u32::MAX))
        };
        let (members, visitors) = (probing(1), probing(PROBES));
        let by_entry = |a: &(f32, u32), b: &(f32, u32)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        let in_cell = |(cell, (members, visitors)): (usize, (&[u32], &[u32]))| {
            let centre = centres.row(cell);
            let mut central = Vec::new();
            for rows in members.chunks(4 * CELL) {
                central.extend(self.around(centre, rows).1.into_iter().zip(rows.iter().copied()));
            }
            // A cell of equal rows can be of any size.
            keep_first_sorted(&mut central, if kept.is_none() { CENTRAL } else { 16 * CELL }, by_entry);
            let candidates = Vec::from_iter(central.iter().map(|central| central.1));
            let ((ours, our_norms), mut found, mut line) =
                (self.around(centre, &candidates), Vec::new(), Vec::new());
            let mut cuts: Vec<(u32, f32)> = Vec::new();
            for rows in visitors.chunks(CELL).filter(|_| !candidates.is_empty()) {
                if control.should_stop() {
                    return None;
                }
                let ((theirs, norms), mut products) =
                    (self.around(centre, rows), vec![0.0; rows.len() * candidates.len()]);
                set_product(&mut products, theirs.factor(), ours.factor().transpose());
                for ((products, norm), &row) in products.chunks(candidates.len()).zip(norms).zip(rows) {
                    line.clear();
                    line.extend(
                        products
                            .iter()
                            .zip(&our_norms)
                            .map(|(product, ours)| (norm + ours - 2.0 * product).max(0.0))
                            .zip(0..),
                    );
                    keep_first(&mut line, kept.unwrap_or(CENTRAL), by_entry);
                    if matches!(metric, Metric::Euclidean | Metric::Haversine) {
                        line.iter_mut().for_each(|pair| pair.0 = pair.0.sqrt());
                    }
                    if line.len() < candidates.len() {
                        cuts.push((row, line.iter().fold(0.0, |most, pair| pair.0.max(most))));
                    }
                    found.extend(line.iter().map(|&(entry, place)| (place, row, entry)));
                }
            }
            Some((candidates, found, cuts))
        };
        let cells = Vec::from_iter(members.iter().zip(visitors.iter()))
            .into_par_iter()
            .enumerate()
            .map(in_cell)
            .collect::<Option<Vec<_>>>()?;
        // A row's radius is its farthest pair, or less where a cell's nearer candidates were left out.
        let mut radii = vec![0.0; probes.len()];
        for &(_, row, entry) in cells.iter().flat_map(|cell| &cell.1) {
            radii[row as usize] = entry.max(radii[row as usize]);
        }
        for &(row, cut) in cells.iter().flat_map(|cell| &cell.2) {
            radii[row as usize] = cut.min(radii[row as usize]);
        }
        let (mut all, mut central, mut lists) = (Vec::new(), Vec::new(), WeightedLists::default());
        for (candidates, found, _) in cells.into_iter().filter(|cell| !cell.0.is_empty()) {
            let within = found.iter().filter(|pair| pair.2 <= radii[pair.1 as usize]);
            lists.push_grouped(
                candidates.len(),
                within.map(|&(place, row, entry)| (place as usize, row, entry)),
            );
            central.push(all.len());
            all.extend(candidates.iter().map(|&row| row as usize));
        }
        let pairs = NearPairs::new(all.len(), Vec::from_iter(0..all.len()), lists, radii);
        Some(((all, pairs), central))
    }

    /// These rows less `centre`, and their squared norms.
    fn around(&self, centre: &[f32], rows: &[u32]) -> (Dense<'static, f32>, Vec<f32>) {
        let mut points = self.gather(&Vec::from_iter(rows.iter().map(|&row| row as usize)));
        let moved = |point: &mut [f32]| {
            point.iter_mut().zip(centre).for_each(|(x, centre)| *x -= centre);
            sum_pairs(point, point, |x, _| f64::from(x * x)) as f32
        };
        let norms = points.values_mut().chunks_mut(centre.len()).map(moved).collect();
        (points, norms)
    }
}
