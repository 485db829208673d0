//! From queries to their neighbours: how far each one looks, and when it has looked far enough.

use lp_core::Control;
use lp_core::simd::LANES;
use rayon::prelude::*;

use super::Codes;
use super::calibration::Effort;
use super::cells::Keys;
use super::embedding::{Projected, Query};
use super::scan::{Candidate, Scan};
use crate::vectors::error::stop_if_asked;
use crate::vectors::points::{Point, Points};
use crate::vectors::ranking::{measure, select};
use crate::vectors::sample::quantile;
use crate::vectors::{Metric, Result, Subset};
use crate::{Neighbour, Wanted, store};

/// Queries that are projected and routed at a time.
const QUERIES_PER_TASK: usize = 32;
/// The most queries that are projected before any is answered, which bounds the memory.
const QUERIES_PER_ROUND: usize = 1 << 15;
/// Queries are grouped by the nearest of some centres. More groups are more alike, and take longer to tell apart.
const QUERIES_PER_GROUP: usize = 16;
const MAX_GROUPS: usize = 256;
/// A query for all within a radius asks for this many neighbours, then for five times more until they suffice.
const FIRST_COUNT: usize = 10;
/// Ranking more than one item in this many is slower than an exact scan.
const ITEMS_PER_CANDIDATE: usize = 8;
/// A query looks farther if the allowed items near it are this many times rarer than it assumed.
const RARER: f64 = 1.3;
/// If they are this many times rarer, and so many standard errors too few for chance, the query is scanned exactly.
/// Its neighbours then lie beyond the cells that it is near, and no stand-in tells how far to look for them.
const MUCH_RARER: f64 = 2.0;
const RARITY_ERRORS: f64 = 3.0;
/// A far query looks up to this many times as far, and adds this many standard errors to its margins. The stand-ins
/// say little about it.
const MAX_CAUTION: f32 = 2.0;
const FAR_MARGIN: f32 = 1.5;
/// Farther than this, the cells say little about ℓ1 distances or inner products.
const FARTHEST: f32 = 2.0;
/// An ℓ1 query starts again, with more caution, if its estimates prove this many times as wrong as expected.
const TOLERATED: f32 = 1.4;
/// Scanning an item exactly takes about as long as scanning so many codes, for each byte of theirs in one of its.
const CODES_PER_EXACT: f64 = 0.2;
/// What any query through the codes costs, in scanned codes.
const FIXED_COST: f64 = 4000.0;

struct Search<'a> {
    codes: &'a Codes,
    items: &'a Points<'a>,
    effort: &'a Effort,
    among: Option<&'a Subset>,
    /// The number of items that may be found.
    allowed: usize,
}

impl Codes {
    /// About how many candidates a query ranks at first, unless it is scanned exactly.
    pub fn candidates(&self, wanted: &Wanted) -> Option<usize> {
        self.calibration.efforts.first().map(|_| first_count(wanted).saturating_mul(2))
    }

    /// The neighbours of each query `among` these items, or `None` where an exact scan is the faster way to the recall.
    pub fn search(
        &self,
        items: &Points<'_>,
        queries: &Points<'_>,
        wanted: &Wanted,
        recall: f64,
        among: Option<&Subset>,
        control: &Control,
    ) -> Result<Vec<Option<Vec<Neighbour>>>> {
        let allowed = among.map_or(items.count(), Subset::count);
        let search = self.calibration.effort(recall).map(|effort| Search {
            codes: self,
            items,
            effort,
            among,
            allowed,
        });
        let Some(search) = search.filter(|search| search.pays(first_count(wanted))) else {
            return Ok(vec![None; queries.count()]);
        };
        let numbers = Vec::from_iter(0..queries.count());
        if numbers.len() <= QUERIES_PER_TASK {
            let projected = self.embedding.project_queries(queries, &numbers)?;
            return search.answer_all(queries, &numbers, &projected, wanted, control);
        }
        let mut answers = vec![None; queries.count()];
        for round in numbers.chunks(QUERIES_PER_ROUND) {
            let parts =
                round.par_chunks(QUERIES_PER_TASK).map(|part| self.embedding.project_queries(queries, part));
            let parts = parts.collect::<store::Result<Vec<_>>>()?;
            let task = |places: &[usize]| {
                let projected = places
                    .iter()
                    .map(|place| parts[place / QUERIES_PER_TASK].query(place % QUERIES_PER_TASK));
                let numbers = Vec::from_iter(places.iter().map(|&place| round[place]));
                search.answer_all(queries, &numbers, &Projected::gather(projected), wanted, control)
            };
            let order = self.order(&parts, round.len());
            let found = order.par_chunks(QUERIES_PER_TASK).map(task).collect::<Result<Vec<_>>>()?;
            order
                .iter()
                .zip(found.into_iter().flatten())
                .for_each(|(&place, found)| answers[round[place]] = found);
        }
        Ok(answers)
    }

    /// An order of so many queries in which like ones follow each other, and so find their items in the cache.
    fn order(&self, parts: &[Projected], count: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..count);
        let groups = (count / QUERIES_PER_GROUP / LANES * LANES).min(self.cells.count()).min(MAX_GROUPS);
        if groups > 0 {
            let some = self.cells.first(groups);
            let nearest: Vec<u32> =
                parts.par_iter().flat_map_iter(|part| some.nearest(part.coordinates.values())).collect();
            order.sort_by_key(|&place| nearest[place]);
        }
        order
    }
}

fn first_count(wanted: &Wanted) -> usize {
    if wanted.radius.is_finite() { wanted.count.min(FIRST_COUNT) } else { wanted.count }
}

impl<'a> Search<'a> {
    /// How many of all the items are as near as the last of so many allowed ones, if those are spread evenly.
    fn depth(&self, count: usize) -> f64 {
        count as f64 * self.items.count() as f64 / self.allowed as f64
    }

    /// Whether the codes are faster than an exact scan of the allowed items.
    fn pays(&self, count: usize) -> bool {
        let bytes = self.items.dimension() as f64 / (self.codes.layout.block_lines() * 2) as f64;
        let is_small = |allowed: f64| {
            let scanned = self.effort.scanned_for(self.depth(count)).min(self.items.count() as f64);
            allowed * bytes * CODES_PER_EXACT < scanned + FIXED_COST
        };
        count <= self.allowed / ITEMS_PER_CANDIDATE
            && (2 * self.allowed > self.items.count() || !is_small(self.allowed as f64))
    }

    fn answer_all(
        &self,
        queries: &Points<'_>,
        numbers: &[usize],
        projected: &Projected,
        wanted: &Wanted,
        control: &Control,
    ) -> Result<Vec<Option<Vec<Neighbour>>>> {
        stop_if_asked(control)?;
        let cells = &self.codes.cells;
        let mut products = cells.products(projected.coordinates.values());
        let mut scan = Scan::new(self.codes, self.items.metric, self.among);
        let mut answers = Vec::with_capacity(numbers.len());
        for (row, products) in products.chunks_exact_mut(cells.count()).enumerate() {
            let (query, point) = (projected.query(row), queries.get(numbers[row])?);
            let keys = cells.keys(query, products);
            answers.push(self.answer(&mut scan, query, &keys, &point, wanted)?);
        }
        Ok(answers)
    }

    fn answer<'q>(
        &self,
        scan: &mut Scan<'q>,
        query: Query<'q>,
        keys: &Keys<'_>,
        point: &Point<'_>,
        wanted: &Wanted,
    ) -> store::Result<Option<Vec<Neighbour>>> {
        if matches!(self.items.metric, Metric::L1 | Metric::Dot) && keys.farness > FARTHEST {
            return Ok(None);
        }
        // The errors of Euclidean estimates are known. Those of ℓ1's in many dimensions have to be watched.
        let is_watched = self.items.metric == Metric::L1 && self.codes.embedding.dropped() > 0;
        let (mut count, mut caution) = (first_count(wanted), keys.farness.clamp(1.0, MAX_CAUTION));
        loop {
            let (depth, margins) = (
                count.max(if is_watched { FIRST_COUNT } else { 1 }),
                self.effort
                    .margins_for(count)
                    .map(|margin| margin + (caution - 1.0) * margin.max(FAR_MARGIN)),
            );
            scan.start(query, (depth as f32 * self.effort.spare).ceil() as usize, margins);
            if !self.cover(scan, keys, count, caution)? {
                return Ok(None);
            }
            let candidates = scan.finish();
            if !(count..=(self.allowed / ITEMS_PER_CANDIDATE).max(4 * count)).contains(&candidates.len()) {
                return Ok(None);
            }
            let found = measure(
                self.items,
                point,
                &Vec::from_iter(candidates.iter().map(|candidate| candidate.item)),
            )?;
            let errors = if is_watched {
                margins[1] * observed_errors(candidates, &found, query.residual)
            } else {
                0.0
            };
            if errors > TOLERATED * caution {
                caution = 1.5 * errors;
                continue;
            }
            let found = select(found, &Wanted { count, ..*wanted });
            // A list that is nearly full of items within the radius may have missed as many more.
            if count == wanted.count || 4 * found.len() <= 3 * count {
                return Ok(Some(found));
            }
            count = wanted.count.min(5 * count);
            if !self.pays(count) {
                return Ok(None);
            }
        }
    }

    /// Scans as far as a query without a filter would for all the items that are as near as the wanted ones.
    /// False if too few of the items near it are allowed for that to keep the recall.
    fn cover(&self, scan: &mut Scan<'_>, keys: &Keys<'_>, count: usize, caution: f32) -> store::Result<bool> {
        let (mut depth, mut limit) = (self.depth(count), keys.least());
        loop {
            limit = limit.max(keys.limit(caution * self.effort.reach_for(depth)));
            scan.cover(keys, limit)?;
            while !scan.is_full() || (scan.scanned as f64) < Effort::min_scanned(depth) {
                let Some(wider) = keys.wider(limit) else { return Ok(true) };
                limit = wider;
                scan.cover(keys, limit)?;
            }
            let [chances, refused] = scan.chances;
            let (passed, expected) = ((chances - refused) as f64, chances as f64 / self.depth(1));
            if MUCH_RARER * passed < expected && expected - passed > RARITY_ERRORS * expected.sqrt() {
                return Ok(false);
            }
            let seen = count as f64 * chances as f64 / passed;
            if seen <= RARER * depth {
                return Ok(true);
            }
            depth = seen;
        }
    }
}

/// The spread of the errors of estimates of ℓ1 distances, over the margin that they were given.
fn observed_errors(candidates: &[Candidate], found: &[Neighbour], residual: f32) -> f32 {
    /// The standard deviations between the quartiles of a Gaussian.
    const QUARTILES: f32 = 1.35;
    let mean = |value: &dyn Fn(usize) -> f64| (0..found.len()).map(value).sum::<f64>() / found.len() as f64;
    let slope =
        mean(&|place| (candidates[place].estimate + residual).into()) / mean(&|place| found[place].distance);
    let errors = candidates
        .iter()
        .zip(found)
        .map(|(candidate, found)| candidate.estimate - (slope * found.distance) as f32);
    let mut errors: Vec<f32> = errors.collect();
    let [low, high] = [0.25, 0.75].map(|share| quantile(&mut errors, share).unwrap_or(0.0));
    (high - low)
        / QUARTILES
        / mean(&|place| (candidates[place].estimate - candidates[place].low).into()) as f32
}
