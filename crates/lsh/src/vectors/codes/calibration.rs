//! The least effort that reaches the recall, measured on items that stand in for queries.
//!
//! One wide search tells, for each true neighbour, how remote its cell is and where its estimate ranks. A
//! narrower search finds at least those neighbours that are within its reach and its number of candidates.
//!
//! An item that has copies finds them with no effort, where a new query has none. So the recall must also hold
//! for the neighbours that come after the copies.

use foldhash::HashMap;
use lp_core::{Control, Progress};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Codes;
use super::cells::{remoteness, route};
use crate::Neighbour;
use crate::vectors::exact::Items;
use crate::vectors::points::Points;
use crate::vectors::sample::{Sample, quantile};
use crate::vectors::{Metric, Options, Result, cost};

/// The numbers of neighbours that are calibrated. Any other gets the effort of the next greater one.
const COUNTS: [usize; 7] = [1, 2, 5, 10, 20, 50, 100];
/// The measured recall must exceed the promised one by this many standard errors.
const STANDARD_ERRORS: f64 = 3.0;
/// The shares of the accepted misses that are tried as the loss to unvisited cells. The rest is left to the codes.
const CELL_LOSSES: [f64; 7] = [0.15, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8];
/// Candidates in the first wide search. It is repeated with four times as many while they are too few.
const FIRST_CANDIDATES: usize = 512;
/// Ranking more than one item in this many is slower than an exact scan.
const ITEMS_PER_CANDIDATE: usize = 8;
/// Queries whose routes are followed to see what a reach costs.
const COSTED_QUERIES: usize = 100;
/// A neighbour is a copy if its Euclidean or ℓ1 distance is under this share of the farthest neighbour's. A greater
/// share would take the members of small clusters for copies, and cost their queries needless effort.
const COPY_SHARE: f64 = 0.05;

/// The share of the items that may change before the next calibration. The margin covers losing all of them.
pub fn drift(recall: f64) -> f64 {
    (1.0 - recall) / 25.0
}

/// A greater sample needs a smaller margin, and a full scan for each of its queries.
fn sample_size(recall: f64, items: usize) -> usize {
    ((40.0 / (1.0 - recall)).clamp(1000.0, 10_000.0) as usize).min(items / 2)
}

/// Whether the sample is large enough to show this recall.
pub fn can_show(recall: f64, items: usize) -> bool {
    is_enough(sample_size(recall, items), recall)
}

fn is_enough(queries: usize, recall: f64) -> bool {
    2.0 * STANDARD_ERRORS < (1.0 - recall) * queries as f64
}

pub fn sample(items: &Items<'_>, options: &Options, control: &Control) -> Result<Sample> {
    control.report(Progress::stage("sampling"));
    Sample::draw(
        items,
        sample_size(options.recall, items.points.count()),
        COUNTS[COUNTS.len() - 1],
        options.seed,
        control,
    )
}

/// How hard one query looks.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// The greatest remoteness of a visited cell.
    pub reach: f32,
    /// Further cells are visited until they hold this many items.
    pub min_scanned: usize,
    /// The items that are ranked exactly.
    pub candidates: usize,
    /// Whether they come in the order of their estimates.
    pub in_order: bool,
}

impl Effort {
    fn new(reach: f32, candidates: usize) -> Self {
        Self { reach, min_scanned: candidates, candidates, in_order: false }
    }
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
    /// The items that a query ranks exactly.
    pub candidates: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Calibration {
    pub sample: usize,
    pub levels: Vec<Level>,
}

/// What it takes to find one true neighbour.
#[derive(Clone, Copy)]
struct Need {
    reach: f32,
    candidates: usize,
}

impl Calibration {
    pub fn measure(
        codes: &Codes,
        items: &Points<'_>,
        sample: &Sample,
        recall: f64,
        control: &Control,
    ) -> Result<Self> {
        control.report(Progress::stage("calibrating"));
        let mut trial = Trial::new(codes, items, sample, recall)?;
        let widest = COUNTS.iter().map(|&count| trial.reach(count, CELL_LOSSES[0])).fold(0.0, f32::max);
        let max_candidates = items.count() / ITEMS_PER_CANDIDATE;
        let mut candidates = FIRST_CANDIDATES.min(max_candidates);
        loop {
            trial.rank_neighbours(&Effort { in_order: true, ..Effort::new(widest, candidates) }, control)?;
            let levels: Option<Vec<Level>> =
                COUNTS.par_iter().map(|&count| trial.level(count, candidates)).collect();
            if levels.is_some() || candidates == max_candidates {
                let levels = levels.unwrap_or_else(|| {
                    COUNTS.iter().filter_map(|&count| trial.level(count, candidates)).collect()
                });
                let levels = levels
                    .into_iter()
                    .filter(|level| trial.cost(level) < cost::scanning(items, level.k))
                    .collect();
                return Ok(Self { sample: sample.items.len(), levels });
            }
            candidates = max_candidates.min(4 * candidates);
        }
    }

    pub fn is_sane(&self, items: usize) -> bool {
        self.levels.iter().all(|level| level.k > 0 && (1..=items).contains(&level.candidates))
    }

    /// The effort for so many neighbours among so many items, unless an exact scan is faster.
    pub fn effort(&self, count: usize, items: usize) -> Option<Effort> {
        if let Some(level) = self.levels.iter().find(|level| level.k >= count) {
            return Some(Effort::new(level.reach, level.candidates));
        }
        // The effort that is needed grows more slowly than the count, so growing in proportion is safe.
        let last = self.levels.last().filter(|last| last.k == COUNTS[COUNTS.len() - 1])?;
        let grown = |effort: usize| effort.saturating_mul(count).div_ceil(last.k);
        let (candidates, min_scanned) = (grown(last.candidates), grown(last.scanned));
        (candidates <= items / ITEMS_PER_CANDIDATE)
            .then_some(Effort { min_scanned, ..Effort::new(last.reach, candidates) })
    }
}

struct Trial<'a> {
    codes: &'a Codes,
    items: &'a Points<'a>,
    sample: &'a Sample,
    recall: f64,
    /// For each query, the need of each true neighbour.
    needs: Vec<Vec<Need>>,
    /// For each query, how many neighbours come before those that count: none, and then its copies if any has some.
    skipped: Vec<Vec<usize>>,
    /// For the first queries, the distances to all cells.
    distances: Vec<Vec<f32>>,
}

impl<'a> Trial<'a> {
    fn new(codes: &'a Codes, items: &'a Points<'a>, sample: &'a Sample, recall: f64) -> Result<Self> {
        let cells = codes.layout.encoded(items.count())?.cells;
        let projections = codes.embedding.project(items, &sample.items, |_, _| ())?;
        let distances = codes.cells.distances(&projections);
        let needs_of = |(query, truth): (usize, &Vec<Neighbour>)| {
            let remoteness = remoteness(distances.row(query));
            let reaches = truth.iter().map(|neighbour| remoteness(cells[neighbour.item as usize] as usize));
            reaches.map(|reach| Need { reach, candidates: usize::MAX }).collect()
        };
        let needs = sample.truth.par_iter().enumerate().map(needs_of).collect();
        let distances = distances.iter_rows().take(COSTED_QUERIES).map(<[f32]>::to_vec).collect();
        let copies: Vec<usize> = sample.truth.iter().map(|truth| copies(truth, items.metric)).collect();
        let informative =
            sample.truth.iter().zip(&copies).filter(|&(truth, &copies)| copies < truth.len()).count();
        let mut skipped = vec![vec![0; copies.len()]];
        if copies != skipped[0] && is_enough(informative, recall) {
            skipped.push(copies);
        }
        Ok(Self { codes, items, sample, recall, needs, skipped, distances })
    }

    /// For each query that has neighbours after the skipped ones, the needs of up to `count`, and the number skipped.
    fn counted(&self, count: usize, skipped: &[usize]) -> impl Iterator<Item = (&[Need], usize)> {
        let counted = self.needs.iter().zip(skipped).filter(|&(needs, &skipped)| skipped < needs.len());
        counted.map(move |(needs, &skipped)| (&needs[skipped..needs.len().min(skipped + count)], skipped))
    }

    /// The reach that leaves out this share of the accepted misses.
    fn reach(&self, count: usize, loss: f64) -> f32 {
        let reach = |skipped: &Vec<usize>| {
            let needs = self.counted(count, skipped).flat_map(|(needs, _)| needs);
            quantile(&mut Vec::from_iter(needs.map(|need| need.reach)), 1.0 - loss * (1.0 - self.recall))
        };
        self.skipped.iter().filter_map(reach).fold(0.0, f32::max)
    }

    fn rank_neighbours(&mut self, effort: &Effort, control: &Control) -> Result<()> {
        let (sample, queries) = (self.sample, Vec::from_iter(0..self.needs.len()));
        let ranks =
            self.codes.with_candidates(&sample.queries, &queries, effort, control, |query, candidates| {
                let mut ranks = vec![None; sample.truth[query].len()];
                let places: HashMap<u32, usize> =
                    sample.truth[query].iter().map(|neighbour| neighbour.item).zip(0..).collect();
                for (item, rank) in
                    candidates.iter().filter(|&&item| item as usize != sample.items[query]).zip(1..)
                {
                    places.get(item).inspect(|&&place| ranks[place] = Some(rank));
                }
                Ok(ranks)
            })?;
        for (query, ranks) in ranks {
            self.needs[query]
                .iter_mut()
                .zip(ranks)
                .for_each(|(need, rank)| need.candidates = rank.unwrap_or(usize::MAX));
        }
        Ok(())
    }

    /// The cheapest effort with at most so many candidates that reaches the recall for `count` neighbours.
    fn level(&self, count: usize, max_candidates: usize) -> Option<Level> {
        let choices: Vec<usize> = (count..=max_candidates).collect();
        let with_loss = |&loss: &f64| {
            let reach = self.reach(count, loss);
            let recalls = |candidates: usize| {
                self.skipped
                    .iter()
                    .map(move |skipped| self.measured(count, skipped, Need { reach, candidates }))
            };
            let falls_short = |&candidates: &usize| {
                recalls(candidates)
                    .any(|(mean, error)| mean - STANDARD_ERRORS * error - drift(self.recall) < self.recall)
            };
            let candidates = *choices.get(choices.partition_point(falls_short))?;
            let (layout, effort) = (&self.codes.layout, Effort::new(reach, candidates));
            let mut probes = Vec::new();
            self.distances.iter().for_each(|distances| route(distances, &effort, layout, &mut probes));
            let scanned =
                probes.iter().map(|probe| layout.size(probe.cell)).sum::<usize>() / self.distances.len();
            Some(Level {
                k: count,
                recall: recalls(candidates).map(|(mean, _)| mean).fold(1.0, f64::min),
                reach,
                scanned,
                candidates,
            })
        };
        CELL_LOSSES.iter().filter_map(with_loss).min_by(|a, b| self.cost(a).total_cmp(&self.cost(b)))
    }

    /// The mean recall at an effort, and its standard error.
    fn measured(&self, count: usize, skipped: &[usize], effort: Need) -> (f64, f64) {
        let recalls = self.counted(count, skipped).map(|(needs, skipped)| {
            // Skipped neighbours take no candidate's place, and those past the last known one each take one.
            let candidates = effort.candidates + skipped + needs.len() - count;
            let is_found = |need: &&Need| (need.reach <= effort.reach) & (need.candidates <= candidates);
            needs.iter().filter(is_found).count() as f64 / needs.len() as f64
        });
        let (size, sum, squares) = recalls.fold((0.0, 0.0, 0.0), |(size, sum, squares), recall| {
            (size + 1.0, sum + recall, squares + recall * recall)
        });
        // As if one more query had found nothing, so that a sample with no misses still has an error.
        (sum / size, (squares - sum * sum / size + 1.0).sqrt() / size)
    }

    /// The time of a query, in products of two bytes.
    fn cost(&self, level: &Level) -> f64 {
        /// The cost of comparing a code's estimate with the limit, in directions.
        const PER_CODE: usize = 40;
        (level.scanned * (self.codes.embedding.width() + PER_CODE)) as f64
            + level.candidates as f64 * cost::ranking(self.items)
    }
}

/// How many of an item's nearest neighbours are copies of it.
fn copies(nearest: &[Neighbour], metric: Metric) -> usize {
    let share = if metric == Metric::Cosine { COPY_SHARE * COPY_SHARE } else { COPY_SHARE };
    let limit = share * nearest.last().map_or(0.0, |last| last.distance);
    nearest.partition_point(|neighbour| neighbour.distance <= limit)
}
