//! Learning the directions and the cells from items that are not in the calibration sample.

use lp_core::distance::{dot, squared_euclidean};
use lp_core::linalg::kmeans::moved_centres;
use lp_core::linalg::product;
use lp_core::linalg::subspace::{leading_directions, random_rotation};
use lp_core::random::stream;
use lp_core::{Control, Dense, top_k};
use rayon::prelude::*;

use super::ITEMS_PER_TASK;
use super::cells::Cells;
use super::embedding::{Embedding, Standardiser};
use super::encoding::RESIDUAL_WEIGHT;
use super::product::{Factor, Precision};
use crate::store;
use crate::vectors::error::stop_if_asked;
use crate::vectors::points::Points;
use crate::vectors::sample::{Sample, quantile};
use crate::vectors::{Metric, Result};

/// The most directions in a code. Finding them takes time that grows with their square.
pub const MAX_DIRECTIONS: usize = 1024;
/// The fewest. Turning data of low dimension into more directions lessens the rounding in each.
const MIN_DIRECTIONS: usize = 32;
/// How many principal directions are found at a time, until enough are.
const SEARCHED_DIRECTIONS: [usize; 3] = [192, 512, MAX_DIRECTIONS];
/// Items that the centre and scale come from.
const CENTRED_ITEMS: usize = 255;
/// Items that the directions come from.
const PROJECTED_ITEMS: usize = 4000;
/// Items this many times farther from the centre than the median one take no part in training.
const OUTLYING: f64 = 30.0;
/// Queries that the number of directions is tried on.
const TRIAL_QUERIES: usize = 100;
/// Directions are enough when nearly all of the ten nearest neighbours stay among this many. Fewer directions
/// make the scan faster and leave more candidates to rank.
const TRIAL_CANDIDATES: usize = 16;
const NEARLY_ALL: f64 = 0.96;
/// Cells for each root of the number of items. More cost time to choose among, and leave fewer codes to scan.
const CELLS_PER_ROOT: f64 = 3.0;
/// More items and more iterations make slightly better cells and a slower build.
const ITEMS_PER_CELL: usize = 24;
const ITERATIONS: usize = 5;

pub fn embedding(points: &Points<'_>, sample: &Sample, seed: u64) -> store::Result<Embedding> {
    let first = |count: usize| &sample.others[..count.min(sample.others.len())];
    let mut standardiser = standardiser(points, first(CENTRED_ITEMS))?;
    let rows = without_outliers(standardiser.rows(points, first(PROJECTED_ITEMS))?);
    let mut enough = None;
    for searched in SEARCHED_DIRECTIONS {
        // Finding half of the directions takes as long as finding them all.
        let searched =
            if 2 * searched >= rows.columns() { MAX_DIRECTIONS.min(2 * searched) } else { searched };
        let subspace = leading_directions(&rows, searched, seed);
        standardiser.mean = subspace.mean;
        let count = fewest_that_rank(points, sample, &standardiser, &subspace.directions)?;
        let is_last = count.is_some() || searched >= rows.columns().min(MAX_DIRECTIONS);
        enough = Some((count.unwrap_or(subspace.directions.rows()), subspace.directions));
        if is_last {
            break;
        }
    }
    let (count, principal) = enough.expect("there was a search");
    // After a random turn every direction varies alike, so that one step size suits them all.
    let width = count.next_multiple_of(16).max(MIN_DIRECTIONS);
    let (rotation, count) =
        (random_rotation(width, &mut stream(seed, "rotation", 0)), width.min(principal.rows()));
    let directions =
        product(rotation.factor().subrows(0, count).transpose(), principal.factor().subrows(0, count));
    Ok(Embedding { standardiser, directions: Factor::new(&directions, Precision::Singles) })
}

/// The cells by Lloyd's iteration, and the median residual.
pub fn cells(
    points: &Points<'_>,
    sample: &Sample,
    embedding: &Embedding,
    control: &Control,
) -> Result<(Cells, f32)> {
    let (width, is_dot) = (embedding.width(), points.metric == Metric::Dot);
    let clusters = ((CELLS_PER_ROOT * (points.count() as f64).sqrt()) as usize).next_multiple_of(16);
    let numbers = &sample.others[..sample.others.len().min(ITEMS_PER_CELL * clusters)];
    let parts = numbers.par_chunks(ITEMS_PER_TASK).map(|numbers| embedding.project_items(points, numbers));
    let (mut rows, mut residuals) = (Vec::with_capacity(numbers.len() * width), Vec::new());
    for part in parts.collect::<store::Result<Vec<_>>>()? {
        rows.extend(part.coordinates.values());
        residuals.extend(part.residuals);
    }
    let rows =
        without_outliers(Dense::new(numbers.len(), width, rows).expect("each item has its coordinates"));
    // The rows are in random order.
    let mut cells =
        Cells::new(rows.select_rows(&Vec::from_iter(0..clusters)), vec![f32::MAX; clusters], is_dot);
    for _ in 0..ITERATIONS {
        stop_if_asked(control)?;
        let nearest =
            rows.values().par_chunks(ITEMS_PER_TASK * width).flat_map_iter(|rows| cells.nearest(rows));
        let nearest: Vec<u32> = nearest.collect();
        let (centres, mut squares) =
            (moved_centres(&rows, cells.centres(), &nearest), vec![Vec::new(); clusters]);
        for (row, &cell) in rows.iter_rows().zip(&nearest) {
            squares[cell as usize].push(squared_euclidean(row, centres.row(cell as usize)) as f32);
        }
        let squared_radii = squares.iter_mut().map(|squares| quantile(squares, 0.5).unwrap_or(0.0));
        cells = Cells::new(centres, squared_radii.collect(), is_dot);
    }
    Ok((cells, quantile(&mut residuals, 0.5).unwrap_or(0.0)))
}

/// Centres on the medians, and scales the median item to about unit size.
fn standardiser(points: &Points<'_>, numbers: &[usize]) -> store::Result<Standardiser> {
    let mut rows = Dense::zeros(numbers.len(), points.dimension());
    for (row, &number) in numbers.iter().enumerate() {
        let point = points.get(number)?;
        let shrink = point.shrink();
        point.vector.write(rows.row_mut(row), |_, value| value * shrink);
    }
    let mut columns = rows.transposed();
    let centre: Vec<f64> =
        (0..columns.rows()).filter_map(|column| quantile(columns.row_mut(column), 0.5)).collect();
    let mut lengths: Vec<f64> = rows.iter_rows().map(|row| squared_euclidean(row, &centre).sqrt()).collect();
    lengths.retain(|&length| length > 0.0);
    let scale = 1.0 / quantile(&mut lengths, 0.5).unwrap_or(1.0);
    let softness = |(column, centre): (&[f64], &f64)| {
        let deviations = column.iter().map(|value| ((value - centre).abs() * scale).min(OUTLYING));
        (2.0 * deviations.sum::<f64>() / column.len() as f64).max(1e-9) as f32
    };
    let softness = if points.metric == Metric::L1 {
        columns.iter_rows().zip(&centre).map(softness).collect()
    } else {
        Vec::new()
    };
    Ok(Standardiser { is_dot: points.metric == Metric::Dot, centre, scale, softness, mean: Vec::new() })
}

fn without_outliers(rows: Dense<'static, f32>) -> Dense<'static, f32> {
    let squares: Vec<f64> = rows.iter_rows().map(|row| dot(row, row)).collect();
    let mut positive: Vec<f64> = squares.iter().copied().filter(|&square| square > 0.0).collect();
    let limit = OUTLYING * OUTLYING * quantile(&mut positive, 0.5).unwrap_or(0.0);
    let kept: Vec<usize> = (0..rows.rows()).filter(|&row| squares[row] <= limit).collect();
    if kept.len() == rows.rows() { rows } else { rows.select_rows(&kept) }
}

/// The fewest leading directions, in sixteens, that keep the order of queries' near neighbours, if some do.
///
/// The share of the variance would be no guide: it can lie between clusters, while neighbours differ elsewhere.
fn fewest_that_rank(
    points: &Points<'_>,
    sample: &Sample,
    standardiser: &Standardiser,
    directions: &Dense<'_, f32>,
) -> store::Result<Option<usize>> {
    let steps = directions.rows() / 16;
    let trial = |(&item, truth): (&usize, &Vec<crate::Neighbour>)| {
        let numbers: Vec<usize> =
            truth.iter().map(|neighbour| neighbour.item as usize).chain([item]).collect();
        let mut rows = standardiser.rows(points, &numbers)?;
        standardiser.write_query(&points.get(item)?, rows.row_mut(truth.len()));
        Ok(kept_by_step(
            points.metric,
            &rows,
            &product(rows.factor(), directions.factor().transpose()),
            steps,
        ))
    };
    let trials = sample.items.par_iter().zip(&sample.truth).take(TRIAL_QUERIES).map(trial);
    let trials = trials.collect::<store::Result<Vec<Vec<f64>>>>()?;
    let is_enough =
        |&step: &usize| trials.iter().map(|kept| kept[step]).sum::<f64>() >= NEARLY_ALL * trials.len() as f64;
    Ok((0..steps).find(is_enough).map(|step| 16 * (step + 1)))
}

/// After each sixteen directions, the share of the last row's ten nearest that are among its best candidates.
fn kept_by_step(
    metric: Metric,
    rows: &Dense<'_, f32>,
    projections: &Dense<'_, f32>,
    steps: usize,
) -> Vec<f64> {
    let query = rows.rows() - 1;
    let distance =
        |a: &[f32], b: &[f32]| if metric == Metric::Dot { -dot(a, b) } else { squared_euclidean(a, b) };
    let closeness = (0..query).map(|row| -distance(rows.row(row), rows.row(query)));
    let nearest = top_k::ranked(&Vec::from_iter(closeness), 10);
    let weight = if metric == Metric::Dot { 0.0 } else { f64::from(RESIDUAL_WEIGHT) };
    let mut estimates: Vec<f64> = (0..query).map(|row| weight * dot(rows.row(row), rows.row(row))).collect();
    let after_step = |step: usize| {
        let piece = |row: usize| &projections.row(row)[16 * step..][..16];
        for (row, estimate) in estimates.iter_mut().enumerate() {
            *estimate += distance(piece(row), piece(query)) - weight * dot(piece(row), piece(row));
        }
        let rank = |row: usize| estimates.iter().filter(|&&other| other < estimates[row]).count();
        nearest.iter().filter(|&&row| rank(row) < TRIAL_CANDIDATES).count() as f64 / nearest.len() as f64
    };
    (0..steps).map(after_step).collect()
}
