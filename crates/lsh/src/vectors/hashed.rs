//! The `tables` method: classical hash tables for one radius.
//!
//! Each item within the radius of a query is a candidate with at least the chosen probability, whatever the
//! data. A query whose answer reaches beyond the radius is scanned exactly, so that holds for every answer.
//! So is a batch for which a scan is faster.

use lp_core::{Control, Progress};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::error::stop_if_asked;
use super::exact::Items;
use super::points::{Point, Points};
use super::ranking::rank;
use super::sample::{Sample, quantile};
use super::{Kind, Metric, Options, Result, Subset, cost};
use crate::store::{self, Builder, Store, ensure};
use crate::{
    Bands, Cuts, Family, Goal, Hyperplanes, Lines, Neighbour, Normals, Projections, ShiftedGrid, Tables,
    Vector, Wanted,
};

/// Items whose distances choose the radius and the bands.
const SAMPLE: usize = 200;
/// The default radius takes in this many neighbours…
const NEIGHBOURS: usize = 10;
/// …for this share of the items. A greater share needs more tables; a smaller one, more exact scans.
const SERVED_SHARE: f64 = 0.8;
/// The width of a grid's cell or a line's segment, in radii. Wider ones tell near from far a little better, and
/// need more hashes in each band.
const WIDTH: f64 = 4.0;
/// The queries by which a batch is judged, and the smallest batch for which that is worth their time.
const TRIALS: usize = 8;
const SMALLEST_JUDGED: usize = 64;

/// What the tables of an index promise.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guarantee {
    /// The distance up to which the tables answer.
    pub radius: f64,
    /// The most that the chance can be of missing an item within the radius.
    pub miss_probability: f64,
}

enum Functions {
    Normals(Normals),
    Cuts(Cuts),
    Lines(Lines),
}

pub struct Hashed {
    pub guarantee: Guarantee,
    /// The number of items that the radius and the bands were chosen for.
    planned_items: usize,
    functions: Functions,
    tables: Tables,
}

impl Hashed {
    pub fn build(items: &Items<'_>, options: &Options, control: &Control) -> Result<Self> {
        control.report(Progress::stage("hashing"));
        let points = &items.points;
        let (radius, far) = scales(items, options, control)?;
        let mut goal = Goal { near: radius, far, miss: 1.0 - options.recall, items: points.count() };
        // A radius of 0 asks for copies, which collide at any width.
        let width = WIDTH * radius.max(1e-3 * far).max(1e-100);
        let (bands, miss_probability, functions) = match options.metric {
            Metric::Cosine => {
                [goal.near, goal.far] = [radius, far].map(|distance| (1.0 - distance).max(-1.0).acos());
                plan(&hyperplanes(points), &goal, options.seed, Functions::Normals)?
            }
            Metric::L1 => {
                plan(&ShiftedGrid { width, ranges: ranges(points)? }, &goal, options.seed, Functions::Cuts)?
            }
            Metric::L2 => {
                let origin = ranges(points)?.iter().map(|(low, high)| (low + high) / 2.0).collect();
                plan(&Projections { width, origin }, &goal, options.seed, Functions::Lines)?
            }
            Metric::Dot => unreachable!("the options were checked"),
        };
        let guarantee = Guarantee { radius, miss_probability };
        let mut hashed =
            Self { guarantee, planned_items: points.count(), functions, tables: Tables::new(bands) };
        hashed.insert(points)?;
        Ok(hashed)
    }

    pub fn open(store: &Store, points: &Points<'_>) -> store::Result<Self> {
        let (guarantee, planned_items) = store.record("vectors.tables")?;
        let tables = Tables::open(store)?;
        ensure(tables.len() == points.count(), "tables")?;
        let count = tables.bands().functions();
        let functions = match points.metric {
            Metric::Cosine => Functions::Normals(Normals::open(store, hyperplanes(points), count)?),
            Metric::L1 => Functions::Cuts(Cuts::open(store, points.dimension(), count)?),
            Metric::L2 => Functions::Lines(Lines::open(store, points.dimension(), count)?),
            Metric::Dot => return Err(store::Error::damaged("it has tables for the inner product")),
        };
        Ok(Self { guarantee, planned_items, functions, tables })
    }

    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) -> store::Result<()> {
        builder.record("vectors.tables", &(self.guarantee, self.planned_items));
        match &self.functions {
            Functions::Normals(normals) => normals.store(builder),
            Functions::Cuts(cuts) => cuts.store(builder),
            Functions::Lines(lines) => lines.store(builder),
        }
        self.tables.store(builder)
    }

    pub fn bands(&self) -> Bands {
        self.tables.bands()
    }

    /// Whether the radius and bands still suit so many items. The guarantee holds either way.
    pub fn suits(&self, items: usize) -> bool {
        items / 2 < self.planned_items && self.planned_items / 2 < items
    }

    pub fn insert(&mut self, points: &Points<'_>) -> store::Result<()> {
        self.tables.insert(&self.keys(points)?)
    }

    pub fn retain(&mut self, keep: &[bool]) -> store::Result<()> {
        self.tables.retain(keep)
    }

    /// The neighbours of each query, or `None` where they reach beyond the radius or a scan is faster.
    pub fn search(
        &self,
        items: &Items<'_>,
        queries: &Points<'_>,
        wanted: &Wanted,
        among: Option<&Subset>,
        control: &Control,
    ) -> Result<Vec<Option<Vec<Neighbour>>>> {
        let reaches_beyond = wanted.radius > self.guarantee.radius && wanted.count > items.points.count();
        if reaches_beyond || self.is_slower_than_scan(items, queries, wanted)? {
            return Ok(vec![None; queries.count()]);
        }
        let answer = |(query, keys): (usize, &[u32])| {
            stop_if_asked(control)?;
            let mut candidates = self.tables.candidates(keys)?;
            candidates.retain(|&item| among.is_none_or(|among| among.contains(item)));
            Ok(self.answer(&items.points, &queries.get(query)?, &candidates, wanted)?)
        };
        self.keys(queries)?.par_chunks(self.bands().bands).enumerate().map(answer).collect()
    }

    fn answer(
        &self,
        items: &Points<'_>,
        query: &Point<'_>,
        candidates: &[u32],
        wanted: &Wanted,
    ) -> store::Result<Option<Vec<Neighbour>>> {
        let served = Wanted { radius: wanted.radius.min(self.guarantee.radius), ..*wanted };
        let found = rank(items, query, candidates, &served)?;
        Ok((served == *wanted || found.len() == wanted.count).then_some(found))
    }

    /// Whether the tables would take longer over a batch than a full scan, judged by a few of its queries.
    fn is_slower_than_scan(&self, items: &Items<'_>, queries: &Points<'_>, wanted: &Wanted) -> Result<bool> {
        if queries.count() < SMALLEST_JUDGED {
            return Ok(false);
        }
        let trials =
            queries.select(&Vec::from_iter((0..TRIALS).map(|trial| trial * queries.count() / TRIALS)))?;
        let (bands, points, mut excess) = (self.bands(), &items.points, 0.0);
        for (trial, keys) in self.keys(&trials)?.chunks(bands.bands).enumerate() {
            let (query, candidates) = (trials.get(trial)?, self.tables.candidates(keys)?);
            excess += cost::looking_up(points, bands) + candidates.len() as f64 * cost::ranking(points);
            if let Some(found) = self.answer(points, &query, &candidates, wanted)? {
                excess -= items.cost(&query, found.len(), queries.count())?;
            }
        }
        Ok(excess > 0.0)
    }

    fn keys(&self, points: &Points<'_>) -> store::Result<Vec<u32>> {
        let (vectors, bands) =
            (points.rows.iter().collect::<store::Result<Vec<Vector<'_>>>>()?, self.tables.bands());
        Ok(match &self.functions {
            Functions::Normals(normals) => bands.keys_of::<Hyperplanes>(normals, &vectors),
            Functions::Cuts(cuts) => bands.keys_of::<ShiftedGrid>(cuts, &vectors),
            Functions::Lines(lines) => bands.keys_of::<Projections>(lines, &vectors),
        })
    }
}

/// The bands for a goal, their miss probability, and their functions.
fn plan<F: Family>(
    family: &F,
    goal: &Goal,
    seed: u64,
    wrap: fn(F::Functions) -> Functions,
) -> Result<(Bands, f64, Functions)> {
    let bands = Bands::choose(family, goal)?;
    let miss = bands.miss_probability(family.collision_probability(goal.near));
    Ok((bands, miss, wrap(family.draw(bands.functions(), seed))))
}

fn hyperplanes(points: &Points<'_>) -> Hyperplanes {
    if points.kind() == Kind::Sparse { Hyperplanes::Sparse } else { Hyperplanes::Dense(points.dimension()) }
}

/// The radius, and the median distance between items.
fn scales(items: &Items<'_>, options: &Options, control: &Control) -> Result<(f64, f64)> {
    /// Hyperplanes tell nothing of a pair at 180°, and little of one beyond 90°.
    const WIDEST_COSINE: f64 = 1.0;
    let Sample { queries, truth, .. } = Sample::draw(items, SAMPLE, NEIGHBOURS, options.seed, control)?;
    let mut reaches: Vec<f64> = truth.iter().filter_map(|found| Some(found.last()?.distance)).collect();
    let reach = quantile(&mut reaches, SERVED_SHARE).unwrap_or(0.0);
    let reach = if options.metric == Metric::Cosine { reach.min(WIDEST_COSINE) } else { reach };
    let pair = |second: usize| Ok(options.metric.distance(&queries.get(second - 1)?, &queries.get(second)?));
    let mut distances = (1..queries.count()).map(pair).collect::<store::Result<Vec<f64>>>()?;
    Ok((options.radius.unwrap_or(reach), quantile(&mut distances, 0.5).unwrap_or(0.0)))
}

/// The least and greatest value in each dimension.
fn ranges(points: &Points<'_>) -> store::Result<Vec<(f64, f64)>> {
    let mut ranges = vec![(f64::MAX, f64::MIN); points.dimension()];
    for vector in points.rows.iter() {
        vector?.for_each(|column, value| {
            ranges[column] = (value.min(ranges[column].0), value.max(ranges[column].1))
        });
    }
    Ok(ranges)
}
