//! Learning the directions and the cells from items that are not in the calibration sample.

use lp_core::distance::{dot, squared_euclidean};
use lp_core::linalg::kmeans::{self, Start};
use lp_core::linalg::product;
use lp_core::linalg::subspace::{leading_directions, random_rotation};
use lp_core::random::stream;
use lp_core::{Control, Dense, top_k};
use rayon::prelude::*;

use super::ITEMS_PER_TASK;
use super::cells::Cells;
use super::embedding::{Embedding, Standardiser};
use super::layout::RESIDUAL_WEIGHT;
use crate::store;
use crate::vectors::Metric;
use crate::vectors::points::Points;
use crate::vectors::sample::{Sample, quantile};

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
const CELLS_PER_ROOT: f64 = 1.25;
/// More items and more iterations make slightly better cells and a slower build.
const ITEMS_PER_CELL: usize = 80;
const ITERATIONS: usize = 6;
/// Wide codes train on fewer items, at most this many coordinates for each cell, to keep that build quick too.
const COORDINATES_PER_CELL: usize = 20_000;

pub fn embedding(points: &Points<'_>, sample: &Sample, seed: u64) -> store::Result<Embedding> {
    let first = |count: usize| &sample.others[..count.min(sample.others.len())];
    let mut standardiser = standardiser(points, first(CENTRED_ITEMS))?;
    let rows = without_outliers(&standardiser.rows(points, first(PROJECTED_ITEMS))?);
    let mut enough = None;
    for searched in SEARCHED_DIRECTIONS {
        // Finding half of the directions takes as long as finding them all.
        let searched =
            if 2 * searched >= points.dimension() { MAX_DIRECTIONS.min(2 * searched) } else { searched };
        let subspace = leading_directions(&rows, searched, seed);
        standardiser.mean = subspace.mean;
        let count = fewest_that_rank(points, sample, &standardiser, &subspace.directions)?;
        let is_last = count.is_some() || searched >= points.dimension().min(MAX_DIRECTIONS);
        enough = Some((count.unwrap_or(subspace.directions.rows()), subspace.directions));
        if is_last {
            break;
        }
    }
    let (count, principal) = enough.expect("there was a search");
    // After a random turn every direction varies alike, so that one step size suits them all.
    let rotation =
        random_rotation(count.next_multiple_of(16).max(MIN_DIRECTIONS), &mut stream(seed, "rotation", 0));
    let directions =
        product(principal.factor().subrows(0, count).transpose(), rotation.factor().subrows(0, count));
    Ok(Embedding { standardiser, directions })
}

pub fn cells(
    points: &Points<'_>,
    sample: &Sample,
    embedding: &Embedding,
    seed: u64,
    control: &Control,
) -> store::Result<Cells> {
    let clusters = ((CELLS_PER_ROOT * (points.count() as f64).sqrt()) as usize).next_multiple_of(16);
    let per_cell = ITEMS_PER_CELL.min(COORDINATES_PER_CELL / embedding.width());
    let numbers = &sample.others[..sample.others.len().min(per_cell * clusters)];
    let parts = numbers
        .par_chunks(ITEMS_PER_TASK)
        .map(|numbers| Ok(embedding.project(points, numbers, |_, _| ())?.into_values()));
    let projections = parts.collect::<store::Result<Vec<_>>>()?.concat();
    let projections =
        Dense::new(numbers.len(), embedding.width(), projections).expect("each item has its coordinates");
    let options =
        kmeans::Options { clusters, iterations: ITERATIONS, restarts: 1, start: Start::Random, seed };
    Ok(Cells::new(kmeans::cluster(&without_outliers(&projections), &options, control).centres))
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
    Ok(Standardiser { centre, scale, softness, mean: Vec::new() })
}

fn without_outliers(rows: &Dense<'_, f32>) -> Dense<'static, f32> {
    let squares: Vec<f64> = rows.iter_rows().map(|row| dot(row, row)).collect();
    let mut positive: Vec<f64> = squares.iter().copied().filter(|&square| square > 0.0).collect();
    let limit = OUTLYING * OUTLYING * quantile(&mut positive, 0.5).unwrap_or(0.0);
    rows.select_rows(&(0..rows.rows()).filter(|&row| squares[row] <= limit).collect::<Vec<_>>())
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
        let rows = standardiser.rows(points, &numbers)?;
        Ok(kept_by_step(&rows, &product(rows.factor(), directions.factor().transpose()), steps))
    };
    let trials = sample.items.par_iter().zip(&sample.truth).take(TRIAL_QUERIES).map(trial);
    let trials = trials.collect::<store::Result<Vec<Vec<f64>>>>()?;
    let is_enough =
        |&step: &usize| trials.iter().map(|kept| kept[step]).sum::<f64>() >= NEARLY_ALL * trials.len() as f64;
    Ok((0..steps).find(is_enough).map(|step| 16 * (step + 1)))
}

/// After each sixteen directions, the share of the last row's ten nearest that are among its best candidates.
fn kept_by_step(rows: &Dense<'_, f32>, projections: &Dense<'_, f32>, steps: usize) -> Vec<f64> {
    let query = rows.rows() - 1;
    let closeness = (0..query).map(|row| -squared_euclidean(rows.row(row), rows.row(query)));
    let nearest = top_k::ranked(&Vec::from_iter(closeness), 10);
    let weight = f64::from(RESIDUAL_WEIGHT);
    let mut estimates: Vec<f64> = (0..query).map(|row| weight * dot(rows.row(row), rows.row(row))).collect();
    let after_step = |step: usize| {
        let piece = |row: usize| &projections.row(row)[16 * step..][..16];
        for (row, estimate) in estimates.iter_mut().enumerate() {
            *estimate += squared_euclidean(piece(row), piece(query)) - weight * dot(piece(row), piece(row));
        }
        let rank = |row: usize| estimates.iter().filter(|&&other| other < estimates[row]).count();
        nearest.iter().filter(|&&row| rank(row) < TRIAL_CANDIDATES).count() as f64 / nearest.len() as f64
    };
    (0..steps).map(after_step).collect()
}
