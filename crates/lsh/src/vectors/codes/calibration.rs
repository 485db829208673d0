//! The least effort for each recall, measured on two kinds of stand-ins for queries.
//!
//! For each true neighbour of a stand-in, three numbers tell what it takes to find it: how remote its cell is, and
//! how many standard errors each of its two estimates is above the limit. A search finds at least the neighbours
//! whose three needs it meets, so no search has to be run.
//!
//! The first kind are items. One that has copies finds them with no effort, where a new query has none, so its
//! copies do not count. The second kind are blends of items, which fall between the clusters as questions do.

use lp_core::{Control, Dense, Progress};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Codes;
use super::scan::{Margins, Scan};
use crate::vectors::exact::Items;
use crate::vectors::points::Points;
use crate::vectors::sample::{Sample, quantile};
use crate::vectors::{Kind, Metric, Options, Result, cost};
use crate::{Neighbour, Wanted, store};

/// The numbers of neighbours whose reach is measured. Any other gets that of the next greater one. Fewer than ten
/// get no less, since an item's nearest neighbour is much easier to find than a question's.
pub const COUNTS: [usize; 3] = [10, 20, 50];
const MAX_COUNT: usize = COUNTS[COUNTS.len() - 1];
/// Past the last count, the reach grows by this power of the count, and at least so many items are scanned for each
/// neighbour. Many dimensions need the first, and few the second.
const REACH_GROWTH: f64 = 0.25;
const SCANNED_PER_NEIGHBOUR: f64 = 20.0;
/// The measured recall must exceed the promised one by so many standard errors: for items, and for blends.
const STANDARD_ERRORS: [f64; 2] = [2.5, 2.0];
/// The ways that are tried to share the misses among the cells, the signs and the levels.
const LOSSES: [[f64; 3]; 3] = [[0.7, 0.15, 0.15], [0.55, 0.15, 0.3], [0.35, 0.15, 0.5]];
/// Each effort misses this share of what the one before it misses.
const LOSS_STEP: f64 = 0.9;
/// The least margins, for queries whose neighbours stand out less than those of the stand-ins.
const MIN_MARGINS: Margins = [1.4, 1.0];
/// Items for each blend.
const ITEMS_PER_BLEND: usize = 3;
/// The weights of a blend's items. They add up to 1, and their squares nearly so, which keeps the mean and the
/// spread. No choice of signs makes them cancel.
const BLEND: [f64; 4] = [0.61, 0.53, 0.37, -0.51];
/// Queries whose routes are followed to see what a reach costs.
const COSTED_QUERIES: usize = 40;
/// A neighbour is a copy if its Euclidean or ℓ1 distance is under this share of the farthest neighbour's. A greater
/// share would take the members of small clusters for copies, and cost their queries needless effort.
const COPY_SHARE: f64 = 0.05;

/// A greater sample needs a smaller margin, and a full scan for each of its queries.
fn sample_size(recall: f64, items: usize) -> usize {
    ((30.0 / (1.0 - recall)).clamp(600.0, 9000.0) as usize).min(items / 2)
}

/// Whether the sample is large enough to show this recall.
pub fn can_show(recall: f64, items: usize) -> bool {
    let blends = sample_size(recall, items) / ITEMS_PER_BLEND;
    1.5 * STANDARD_ERRORS[1] < (1.0 - recall) * blends as f64
}

pub fn sample(items: &Items<'_>, options: &Options, control: &Control) -> Result<Sample> {
    control.report(Progress::stage("sampling"));
    Sample::draw(items, sample_size(options.recall, items.points.count()), MAX_COUNT, options.seed, control)
}

/// How hard a query looks, and what that achieved for ten neighbours.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Effort {
    /// The recall that it serves.
    pub promised: f64,
    /// The mean recall of the stand-ins, at least.
    pub measured: f64,
    /// For each of [`COUNTS`], the greatest remoteness of a visited cell.
    pub reaches: [f32; 3],
    pub margins: Margins,
    /// The limit is the estimate of a rank this many times that of the last wanted neighbour.
    pub spare: f32,
    /// The mean number of codes that an item scans.
    pub scanned: usize,
    /// The mean number of candidates that it has among its fifty nearest.
    pub candidates: f32,
}

impl Effort {
    /// The reach for the nearest so many of all the items.
    pub fn reach_for(&self, depth: f64) -> f32 {
        match COUNTS.iter().position(|&count| depth < 1.1 * count as f64) {
            Some(level) => self.reaches[level],
            None => self.reaches[2] * (depth / MAX_COUNT as f64).powf(REACH_GROWTH) as f32,
        }
    }

    /// The margins for so many neighbours. A few get wider ones, which cost them little: there is no slack in a
    /// limit that is the estimate of the very best.
    pub fn margins_for(&self, count: usize) -> Margins {
        self.margins.map(|margin| margin * (0.95 + 0.5 / count as f32).max(1.0))
    }

    pub fn min_scanned(depth: f64) -> f64 {
        if depth < 1.1 * MAX_COUNT as f64 { depth } else { SCANNED_PER_NEIGHBOUR * depth }
    }

    /// About how many codes that takes.
    pub fn scanned_for(&self, depth: f64) -> f64 {
        Self::min_scanned(depth).max(self.scanned as f64 * (depth / COUNTS[0] as f64).max(1.0).sqrt())
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Calibration {
    /// The number of stand-ins.
    pub sample: usize,
    /// In rising order.
    pub efforts: Vec<Effort>,
}

impl Calibration {
    pub fn measure(codes: &Codes, items: &Items<'_>, sample: &Sample, control: &Control) -> Result<Self> {
        control.report(Progress::stage("calibrating"));
        let (points, places) = (&items.points, codes.layout.places(items.points.count())?);
        let truth: Vec<_> = sample.truth.iter().map(|truth| &truth[copies(truth, points.metric)..]).collect();
        let like = Trial::new(codes, &places, &sample.queries, &truth)?;
        let (blends, truth) = blends(items, sample, control)?;
        let unlike = Trial::new(codes, &places, &blends, &Vec::from_iter(truth.iter().map(Vec::as_slice)))?;
        let sample_size = sample.items.len() + truth.len();
        // Where nearly every item has fifty copies, the blends alone decide.
        let mut trials = vec![(unlike, STANDARD_ERRORS[1])];
        if like.needs.len() >= truth.len() {
            trials.push((like, STANDARD_ERRORS[0]));
        }
        let losses = std::iter::successors(Some(0.7), |loss| Some(loss * LOSS_STEP));
        let losses: Vec<f64> =
            losses.take_while(|loss| loss * (COUNTS[0] * sample_size) as f64 > 1.0).collect();
        let mut efforts: Vec<Effort> = losses
            .into_par_iter()
            .flat_map_iter(|loss| LOSSES.map(|shares| effort(&trials, shares.map(|share| share * loss))))
            .collect();
        let costed = codes.embedding.project_queries(&sample.queries, &Vec::from_iter(0..COSTED_QUERIES))?;
        let mut products = codes.cells.products(costed.coordinates.values());
        for (row, products) in products.chunks_mut(codes.cells.count()).enumerate() {
            let keys = codes.cells.keys(costed.query(row), products);
            for effort in &mut efforts {
                let (limit, cells) =
                    (keys.limit(effort.reaches[0]), keys.values().iter().zip(codes.layout.sizes()));
                effort.scanned +=
                    cells.map(|(&key, &size)| if key <= limit { size } else { 0 }).sum::<u32>() as usize;
            }
        }
        efforts.iter_mut().for_each(|effort| effort.scanned /= COSTED_QUERIES);
        let cost = |effort: &Effort| {
            effort.scanned as f64 * cost::estimating(codes.embedding.width())
                + f64::from(effort.candidates) * cost::ranking(points)
        };
        efforts.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        let mut best = 0.0;
        efforts.retain(|effort| {
            effort.promised > best && {
                best = effort.promised;
                true
            }
        });
        Ok(Self { sample: sample_size, efforts })
    }

    pub fn is_sane(&self) -> bool {
        self.efforts.iter().all(|effort| (1.0..1e6).contains(&effort.spare))
    }

    /// The least effort that serves this recall.
    pub fn effort(&self, recall: f64) -> Option<&Effort> {
        self.efforts.iter().find(|effort| effort.promised >= recall)
    }
}

/// The effort at which no trial loses more than these shares of its neighbours at the three steps.
fn effort(trials: &[(Trial, f64)], losses: [f64; 3]) -> Effort {
    let need = |list: usize, step: usize| {
        let of_trial = |sorted: &[f32]| sorted[((1.0 - losses[step]) * sorted.len() as f64) as usize];
        trials.iter().map(|(trial, _)| of_trial(&trial.sorted[list])).fold(0.0, f32::max)
    };
    let mut reaches = [0, 1, 2].map(|level| need(level, 0));
    (1..reaches.len()).for_each(|level| reaches[level] = reaches[level].max(reaches[level - 1]));
    let margins = [0, 1].map(|code| need(COUNTS.len() + code, code + 1).max(MIN_MARGINS[code]));
    let (mut promised, mut measured, mut candidates) = (1.0_f64, 1.0_f64, 0.0);
    for (trial, errors) in trials {
        let (mean, error) = trial.recall([reaches[0], margins[0], margins[1]]);
        (promised, measured) = (promised.min(mean - errors * error), measured.min(mean));
        candidates = trial.needs.iter().flatten().filter(|need| need[2] <= margins[1]).count() as f32
            / trial.needs.len() as f32;
    }
    Effort { promised, measured, reaches, margins, spare: 1.0, scanned: 0, candidates }
}

/// What it takes for some queries to find their true neighbours.
struct Trial {
    /// For each query and each of its neighbours: the reach, and both margins when ten are wanted.
    needs: Vec<Vec<[f32; 3]>>,
    /// The reaches for each of [`COUNTS`], and then both margins, each in rising order.
    sorted: [Vec<f32>; 5],
}

impl Trial {
    /// Queries with fewer than ten neighbours are left out.
    fn new(
        codes: &Codes,
        places: &[[u32; 2]],
        queries: &Points<'_>,
        truth: &[&[Neighbour]],
    ) -> store::Result<Self> {
        let numbers: Vec<usize> = (0..truth.len()).filter(|&query| truth[query].len() >= COUNTS[0]).collect();
        let projected = codes.embedding.project_queries(queries, &numbers)?;
        let mut products = codes.cells.products(projected.coordinates.values());
        let needs_of = |(row, products): (usize, &mut [f32])| {
            let query = projected.query(row);
            let (keys, mut scan) =
                (codes.cells.keys(query, products), Scan::new(codes, queries.metric, None));
            scan.start(query, 1, [0.0; 2]);
            let mut found = Vec::new();
            for &[cell, place] in truth[numbers[row]].iter().map(|neighbour| &places[neighbour.item as usize])
            {
                found.push((keys.remoteness(cell), scan.estimates_of(&keys, cell, place as usize)?));
            }
            let mut estimates: Vec<f32> = found.iter().map(|(_, estimates)| estimates[1].0).collect();
            let share = (COUNTS[0] as f64 - 0.5) / estimates.len() as f64;
            let limit = quantile(&mut estimates, share).unwrap_or(0.0);
            let margin =
                |(estimate, error): (f32, f32)| ((estimate - limit) / error.max(f32::MIN_POSITIVE)).min(1e30);
            Ok(found.into_iter().map(|(reach, [rough, fine])| [reach, margin(rough), margin(fine)]).collect())
        };
        let rows = products.par_chunks_mut(codes.cells.count()).enumerate();
        let needs = rows.map(needs_of).collect::<store::Result<Vec<Vec<[f32; 3]>>>>()?;
        let lists = [(COUNTS[0], 0), (COUNTS[1], 0), (COUNTS[2], 0), (COUNTS[0], 1), (COUNTS[0], 2)];
        let sorted = lists.map(|(count, step)| {
            let mut list: Vec<f32> =
                needs.iter().flat_map(|needs| needs.iter().take(count)).map(|need| need[step]).collect();
            list.sort_unstable_by(f32::total_cmp);
            list
        });
        Ok(Self { needs, sorted })
    }

    /// The mean recall of ten neighbours at a reach and two margins, and its standard error.
    fn recall(&self, effort: [f32; 3]) -> (f64, f64) {
        let is_met =
            |need: &&[f32; 3]| (need[0] <= effort[0]) & (need[1] <= effort[1]) & (need[2] <= effort[2]);
        let recalls = self
            .needs
            .iter()
            .map(|needs| needs[..COUNTS[0]].iter().filter(is_met).count() as f64 / COUNTS[0] as f64);
        let (sum, squares) =
            recalls.fold((0.0, 0.0), |(sum, squares), recall| (sum + recall, squares + recall * recall));
        // As if one more query had found half, so that a sample with no misses still has an error.
        let size = self.needs.len() as f64;
        (sum / size, (squares - sum * sum / size + 0.25).sqrt() / size)
    }
}

/// Blends of items that the directions and cells were not learnt from, and their nearest other items.
fn blends(
    items: &Items<'_>,
    sample: &Sample,
    control: &Control,
) -> Result<(Points<'static>, Vec<Vec<Neighbour>>)> {
    let (points, size) = (&items.points, sample.items.len());
    let parts = |blend: usize| (0..BLEND.len()).map(move |part| (ITEMS_PER_BLEND * blend + part) % size);
    let mut blends = Dense::<f64>::zeros(size / ITEMS_PER_BLEND, points.dimension());
    for blend in 0..blends.rows() {
        for (part, weight) in parts(blend).zip(BLEND) {
            let (point, row) = (sample.queries.get(part)?, blends.row_mut(blend));
            let weight = weight * point.shrink();
            point.vector.for_each(|column, value| row[column] += weight * value);
        }
    }
    let blends = match points.kind() {
        Kind::F64 => blends.into(),
        Kind::U8 if points.metric != Metric::Cosine => blends.map(|value| value.round() as u8).into(),
        _ => blends.map(|value| (value as f32).clamp(f32::MIN, f32::MAX)).into(),
    };
    let blends = points.like(&blends)?.select(&Vec::from_iter(0..size / ITEMS_PER_BLEND))?;
    let mut truth = items.search(&blends, &Wanted::nearest(MAX_COUNT), control)?;
    for (blend, truth) in truth.iter_mut().enumerate() {
        truth.retain(|neighbour| parts(blend).all(|part| sample.items[part] != neighbour.item as usize));
    }
    Ok((blends, truth))
}

/// How many of an item's nearest neighbours are copies of it.
fn copies(nearest: &[Neighbour], metric: Metric) -> usize {
    let share = match metric {
        Metric::Cosine => COPY_SHARE * COPY_SHARE,
        Metric::L1 | Metric::L2 => COPY_SHARE,
        Metric::Dot => return 0,
    };
    let limit = share * nearest.last().map_or(0.0, |last| last.distance);
    nearest.partition_point(|neighbour| neighbour.distance <= limit)
}
