//! The `auto` method: bit codes in cells, then exact ranking.
//!
//! Vectors are projected on their leading principal directions, turned at random, and grouped by k-means. An
//! item's code has four bits for each direction: where its offset from its cell's centre lies among fifteen
//! parallel hyperplanes. A query scans the codes of the nearest cells, estimates distances from them as
//! multi-bit RaBitQ does (Gao and others 2025), and ranks the best few exactly. How many cells and how many
//! candidates is measured on a sample, against its true neighbours.

mod calibration;
mod cells;
mod embedding;
mod estimates;
mod layout;
mod product;
mod shortlist;
mod sweep;
mod training;

use lp_core::distance::dot;
use lp_core::linalg::kmeans;
use lp_core::{Control, Progress};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::error::stop_if_asked;
use super::exact::Items;
use super::points::Points;
use super::ranking::rank;
use super::{Change, Kind, Options, Result, Subset};
use crate::store::{self, Builder, Store, ensure};
use crate::{Neighbour, Wanted};
pub use calibration::Level;
use calibration::{Calibration, Effort};
use cells::Cells;
use embedding::Embedding;
use layout::{Encoded, Layout};

/// Fewer items are scanned exactly about as fast, and are too few to calibrate on.
const MIN_ITEMS: usize = 2000;
/// Directions and cells are learnt again once this share of the items has changed. Until then they only cost
/// speed, since the effort is calibrated again much sooner.
const RETRAINED_SHARE: f64 = 0.25;
/// A query for all within a radius asks for this many neighbours, then for ten times more until they suffice.
const FIRST_COUNT: usize = 10;
/// Items that are projected and encoded at a time.
const ITEMS_PER_TASK: usize = 768;

/// The codes of an index, and their measured recall.
#[derive(Clone, Debug, PartialEq)]
pub struct Coding {
    /// The bits in each item's code.
    pub bits: usize,
    /// The number of cells.
    pub cells: usize,
    /// The number of items that stood in for queries.
    pub sample: usize,
    /// The effort for some numbers of neighbours. One that is missing is served faster by an exact scan.
    pub levels: Vec<Level>,
}

/// The items that were added or removed since each step was last done.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Staleness {
    since_training: usize,
    since_calibration: usize,
}

pub struct Codes {
    embedding: Embedding,
    cells: Cells,
    layout: Layout,
    calibration: Calibration,
    staleness: Staleness,
}

impl Codes {
    pub fn are_useful(points: &Points<'_>, options: &Options) -> bool {
        points.kind() != Kind::Sparse
            && points.count() >= MIN_ITEMS
            && calibration::can_show(options.recall, points.count())
    }

    pub fn build(items: &Items<'_>, options: &Options, control: &Control) -> Result<Self> {
        let sample = calibration::sample(items, options, control)?;
        control.report(Progress::stage("training"));
        let embedding = training::embedding(&items.points, &sample, options.seed)?;
        let cells = training::cells(&items.points, &sample, &embedding, options.seed, control)?;
        control.report(Progress::stage("encoding"));
        let layout = Layout::new(&encode(&items.points, &embedding, &cells, control)?, cells.count());
        let mut codes = Self {
            embedding,
            cells,
            layout,
            calibration: Calibration::default(),
            staleness: Staleness::default(),
        };
        codes.calibration = Calibration::measure(&codes, &items.points, &sample, options.recall, control)?;
        Ok(codes)
    }

    pub fn open(store: &Store, points: &Points<'_>) -> store::Result<Self> {
        let (width, calibration, staleness): (usize, Calibration, Staleness) =
            store.record("vectors.codes")?;
        let is_sane = width > 0 && width.is_multiple_of(16) && width <= training::MAX_DIRECTIONS;
        ensure(is_sane && calibration.is_sane(points.count()) && points.kind() != Kind::Sparse, "codes")?;
        let cells = Cells::open(store, width)?;
        let layout = Layout::open(store, width, cells.count())?;
        Ok(Self {
            embedding: Embedding::open(store, points.dimension(), width)?,
            cells,
            layout,
            calibration,
            staleness,
        })
    }

    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) -> store::Result<()> {
        builder.record("vectors.codes", &(self.embedding.width(), &self.calibration, self.staleness));
        self.embedding.store(builder);
        self.cells.store(builder);
        self.layout.store(builder)
    }

    pub fn coding(&self) -> Coding {
        let Calibration { sample, levels } = self.calibration.clone();
        Coding { bits: 4 * self.embedding.width(), cells: self.cells.count(), sample, levels }
    }

    /// Whether the directions and cells still suit, after these further changes leave so many items.
    pub fn suits(&self, items: usize, changes: usize) -> bool {
        items >= MIN_ITEMS
            && (self.staleness.since_training.saturating_add(changes) as f64) < RETRAINED_SHARE * items as f64
    }

    /// Follows a change that has left these `items`.
    pub fn update(
        &mut self,
        items: &Items<'_>,
        change: Change<'_>,
        changes: usize,
        options: &Options,
        control: &Control,
    ) -> Result<()> {
        let before = match change {
            Change::Added(added) => items.points.count() - added.count(),
            Change::Kept(keep) => keep.len(),
        };
        let mut encoded = self.layout.encoded(before)?;
        match change {
            Change::Added(added) => encoded.append(encode(added, &self.embedding, &self.cells, control)?),
            Change::Kept(keep) => encoded.retain(keep),
        }
        self.layout = Layout::new(&encoded, self.cells.count());
        self.staleness.since_training += changes;
        self.staleness.since_calibration = self.staleness.since_calibration.saturating_add(changes);
        if self.staleness.since_calibration as f64
            > calibration::drift(options.recall) * items.points.count() as f64
        {
            let sample = calibration::sample(items, options, control)?;
            self.calibration = Calibration::measure(self, &items.points, &sample, options.recall, control)?;
            self.staleness.since_calibration = 0;
        }
        Ok(())
    }

    /// How many candidates a query ranks at first, unless it is scanned exactly.
    pub fn candidates(&self, wanted: &Wanted) -> Option<usize> {
        Some(self.calibration.effort(first_count(wanted), usize::MAX)?.candidates)
    }

    /// The neighbours of each query, or `None` where an exact scan is the faster way to the recall.
    pub fn search(
        &self,
        items: &Points<'_>,
        queries: &Points<'_>,
        wanted: &Wanted,
        recall: f64,
        among: Option<&Subset>,
        control: &Control,
    ) -> Result<Vec<Option<Vec<Neighbour>>>> {
        let mut answers = vec![None; queries.count()];
        if among.is_some() || self.calibration.levels.iter().any(|level| level.recall < recall) {
            return Ok(answers);
        }
        let (mut open, mut count) = ((0..queries.count()).collect::<Vec<_>>(), first_count(wanted));
        while let Some(effort) = self.calibration.effort(count, items.count()).filter(|_| !open.is_empty()) {
            let found = self.with_candidates(queries, &open, &effort, control, |query, candidates| {
                let found = rank(items, &queries.get(query)?, candidates, &Wanted { count, ..*wanted })?;
                // A list that is nearly full of items within the radius may have missed as many more.
                Ok((count == wanted.count || 4 * found.len() <= 3 * count).then_some(found))
            })?;
            found.into_iter().for_each(|(query, found)| answers[query] = found);
            open.retain(|&query| answers[query].is_none());
            count = wanted.count.min(count.saturating_mul(10));
        }
        Ok(answers)
    }
}

fn first_count(wanted: &Wanted) -> usize {
    if wanted.radius.is_finite() { wanted.count.min(FIRST_COUNT) } else { wanted.count }
}

fn encode(points: &Points<'_>, embedding: &Embedding, cells: &Cells, control: &Control) -> Result<Encoded> {
    let numbers: Vec<usize> = (0..points.count()).collect();
    let task = |numbers: &[usize]| {
        stop_if_asked(control)?;
        let mut residuals = Vec::with_capacity(numbers.len());
        let keep_residual = |row: &[f32], projection: &[f32]| {
            residuals.push((dot(row, row) - dot(projection, projection)).max(0.0) as f32)
        };
        let projections = embedding.project(points, numbers, keep_residual)?;
        Ok(Encoded::new(&projections, &residuals, cells, kmeans::nearest(&projections, cells.centres())))
    };
    let mut encoded = Encoded::empty(embedding.width());
    numbers
        .par_chunks(ITEMS_PER_TASK)
        .map(task)
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .for_each(|part| encoded.append(part));
    Ok(encoded)
}
