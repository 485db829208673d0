//! The `auto` method: bit codes in cells, then exact ranking.
//!
//! Vectors are projected on their leading principal directions, turned at random, and grouped by k-means. An
//! item's code has four bits for each direction: where its offset from its cell's centre lies among fifteen
//! parallel hyperplanes. A query scans the signs in the nearest cells, as RaBitQ does (Gao and Long 2024), reads all
//! four bits of the items that may be near by the estimates' standard errors, and ranks those that still may be
//! exactly. So a hard query does more work than an easy one. How far to look is measured for each recall.

mod calibration;
mod cells;
mod embedding;
mod encoding;
mod estimates;
mod layout;
mod product;
mod scan;
mod search;
mod training;
mod version_1;

use lp_core::{Control, Progress};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::error::stop_if_asked;
use super::exact::Items;
use super::points::Points;
use super::{Change, Kind, Metric, Options, Result};
use crate::store::{self, Builder, Store, ensure};
use calibration::{COUNTS, Calibration};
use cells::Cells;
use embedding::Embedding;
use encoding::Encoder;
use layout::Layout;

/// Fewer items are scanned exactly about as fast, and are too few to calibrate on.
const MIN_ITEMS: usize = 2000;
/// Directions, cells and efforts are learnt again once this share of the items has changed.
const RETRAINED_SHARE: f64 = 0.25;
/// Items that are projected and encoded at a time.
const ITEMS_PER_TASK: usize = 256;

/// The codes of an index, and their measured recall.
#[derive(Clone, Debug, PartialEq)]
pub struct Coding {
    /// The bits in each item's code.
    pub bits: usize,
    /// The number of cells.
    pub cells: usize,
    /// The number of stand-ins for queries.
    pub sample: usize,
    /// The effort for ten neighbours at the index's own recall. Without one, queries are scanned exactly.
    pub levels: Vec<Level>,
}

/// The effort for one number of neighbours, and what it achieved on the sample.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Level {
    /// The number of neighbours.
    pub k: usize,
    /// The mean share of the true ones that were found, at least.
    pub recall: f64,
    /// How far beyond the nearest cell a query looks.
    pub reach: f32,
    /// The mean number of codes that a query scans.
    pub scanned: usize,
    /// About how many items a query ranks exactly.
    pub candidates: usize,
}

pub struct Codes {
    embedding: Embedding,
    cells: Cells,
    layout: Layout,
    /// The median residual of the items that the directions came from.
    usual_residual: f32,
    calibration: Calibration,
    /// The items that were added or removed since the training.
    changes: usize,
}

impl Codes {
    pub fn are_useful(points: &Points<'_>, options: &Options) -> bool {
        points.kind() != Kind::Sparse
            && points.count() >= MIN_ITEMS
            && calibration::can_show(options.recall, points.count())
    }

    pub fn build(items: &Items<'_>, options: &Options, control: &Control) -> Result<Self> {
        let (points, sample) = (&items.points, calibration::sample(items, options, control)?);
        control.report(Progress::stage("training"));
        let mut embedding = training::embedding(points, &sample, options.seed)?;
        let (cells, usual_residual) = training::cells(points, &sample, &embedding, control)?;
        embedding.set_precision(cells.precision());
        control.report(Progress::stage("encoding"));
        let (width, calibration) = (embedding.width(), Calibration::default());
        let layout = Layout::new(width, 0, &[]);
        let mut codes = Self { embedding, cells, layout, usual_residual, calibration, changes: 0 };
        codes.layout = Layout::new(width, codes.cells.count(), &codes.encode(points, 0, control)?);
        codes.calibration = Calibration::measure(&codes, items, &sample, control)?;
        Ok(codes)
    }

    pub fn open(store: &Store, points: &Points<'_>) -> store::Result<Self> {
        if store.version() == 1 {
            return version_1::open(store, points);
        }
        let (width, usual_residual, calibration, changes): (_, _, Calibration, _) =
            store.record("vectors.codes")?;
        require_width(width, points)?;
        ensure(calibration.is_sane(), "codes")?;
        let cells = Cells::open(store, width, points.metric == Metric::Dot)?;
        let embedding = Embedding::open(store, points, width, cells.precision())?;
        let layout = Layout::open(store, width, cells.count())?;
        Ok(Self { embedding, cells, layout, usual_residual, calibration, changes })
    }

    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) -> store::Result<()> {
        let width = self.embedding.width();
        builder.record("vectors.codes", &(width, self.usual_residual, &self.calibration, self.changes));
        self.embedding.store(builder);
        self.cells.store(builder);
        self.layout.store(builder)
    }

    /// The codes, with the effort for this recall.
    pub fn coding(&self, recall: f64) -> Coding {
        let level = self.calibration.effort(recall).map(|effort| Level {
            k: COUNTS[0],
            recall: effort.measured,
            reach: effort.reaches[0],
            scanned: effort.scanned,
            candidates: effort.candidates.round() as usize,
        });
        let (bits, cells, sample) = (4 * self.embedding.width(), self.cells.count(), self.calibration.sample);
        Coding { bits, cells, sample, levels: Vec::from_iter(level) }
    }

    /// Whether the directions and cells still suit, after these further changes leave so many items.
    pub fn suits(&self, items: usize, changes: usize) -> bool {
        items >= MIN_ITEMS && (self.changes.saturating_add(changes) as f64) < RETRAINED_SHARE * items as f64
    }

    /// Follows a change that has left so many items. Adding takes time for the added ones only.
    pub fn update(&mut self, items: usize, change: Change<'_>, changes: usize) -> Result<()> {
        match change {
            Change::Added(added) => {
                let entries = self.encode(added, items - added.count(), &Control::new())?;
                entries.iter().try_for_each(|entries| self.layout.extend(entries))?;
                let projected = self.embedding.project_items(added, &Vec::from_iter(0..added.count()))?;
                self.cells.stretch(&projected.coordinates);
            }
            Change::Kept(keep) => {
                let mut next = 0..;
                let numbers = keep.iter().map(|&is_kept| if is_kept { next.next() } else { None });
                self.layout = self.layout.renumbered(&Vec::from_iter(numbers))?;
            }
        }
        self.changes += changes;
        Ok(())
    }

    /// Lists of the entries of these points, which are the items from `first` on.
    fn encode(&self, points: &Points<'_>, first: usize, control: &Control) -> Result<Vec<Vec<i32>>> {
        let task = |numbers: &[usize]| {
            stop_if_asked(control)?;
            let mut projected = self.embedding.project_items(points, numbers)?;
            let mut encoder = Encoder::new(&self.cells, self.usual_residual, self.embedding.dropped());
            for (row, cell) in self.cells.nearest(projected.coordinates.values()).into_iter().enumerate() {
                let (offset, centre) =
                    (projected.coordinates.row_mut(row), self.cells.centres().row(cell as usize));
                offset.iter_mut().zip(centre).for_each(|(offset, centre)| *offset -= centre);
                encoder.push((first + numbers[row]) as u32, cell, offset, projected.residuals[row]);
            }
            Ok(encoder.entries)
        };
        match Vec::from_iter(0..points.count()) {
            few if few.len() <= ITEMS_PER_TASK => Ok(vec![task(&few)?]),
            many => many.par_chunks(ITEMS_PER_TASK).map(task).collect(),
        }
    }
}

fn require_width(width: usize, points: &Points<'_>) -> store::Result<()> {
    let is_sane = width > 0 && width.is_multiple_of(16) && width <= training::MAX_DIRECTIONS;
    ensure(is_sane && points.kind() != Kind::Sparse, "codes")
}
