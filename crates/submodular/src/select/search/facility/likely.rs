//! A bound on the cost of facility location that holds with high probability, from a random sample of the rows.
//!
//! Give each row its distance to the nearest optimal pick other than itself, cut off at a cap. These sum to at most
//! the optimum plus k caps. Their sum over the sample is at least the Lagrangian bound for the sample, with every
//! row as a candidate. The optimum and the cap do not depend on the sample, so the bound of Chernoff and Hoeffding,
//! which also holds without replacement (Hoeffding 1963), carries that over to all rows.

use lp_core::lists::WeightedLists;
use lp_core::random::{Stream, stream};
use lp_core::top_k::{highest, keep_first};
use lp_core::{Control, Matrix};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::function::builtin::NearPairs;
use crate::function::{Constraints, Distances, Metric};
use crate::numeric::union;
use crate::select::search::bounds::with_facility_scores;
use crate::select::search::multipliers::{self, Goal};
use crate::select::search::tiles::{Nearest, SIDE, Tiles};
use crate::{Result, entries};

/// The least chance that a likely bound holds.
pub const CONFIDENCE: f64 = 0.999;
/// The cap is the distance within which this share of the rows have a pick.
const CAPPED_AT: f64 = 0.97;
/// Past this many pairs the multipliers are fixed, and further rows only scored.
pub(super) const MAX_PAIRS: usize = 4_000_000;
/// The steps of the multipliers, within this range as many as read so many entries.
const STEPS: ((usize, usize), usize) = ((72, 400), 10_000_000);

/// A uniform sample of rows that come in blocks.
pub(crate) struct Sample {
    size: usize,
    rows: Option<Matrix<'static>>,
    /// Each one's number, and a random key; the rows with the highest keys stay.
    labels: Vec<(usize, f64)>,
    rng: Stream,
}

impl Sample {
    pub fn new(size: usize, seed: u64) -> Self {
        Self { size, rows: None, labels: Vec::new(), rng: stream(seed, "likely bound", 0) }
    }

    /// Shows it the rows from number `first` on.
    pub fn offer(&mut self, block: &Matrix, first: usize) {
        let held = self.labels.len();
        self.labels.extend((first..first + block.rows()).map(|row| (row, self.rng.random())));
        let kept =
            union(&[&highest(Vec::from_iter(0..self.labels.len()), self.size, |place| self.labels[place].1)]);
        let (old, new) = kept.split_at(kept.partition_point(|&place| place < held));
        let new = block.select_rows(&Vec::from_iter(new.iter().map(|place| place - held)));
        self.rows = Some(
            self.rows.take().map_or_else(|| new.clone(), |rows| entries::stack(&rows.select_rows(old), &new)),
        );
        self.labels = kept.iter().map(|&place| self.labels[place]).collect();
    }

    /// The rows, and their numbers in increasing order.
    pub fn into_rows(self) -> (Matrix<'static>, Vec<usize>) {
        (self.rows.expect("the sample has seen rows"), self.labels.iter().map(|label| label.0).collect())
    }
}

/// The Lagrangian bound on some targets, as it is shown the pairs of every candidate.
pub(super) struct Dual {
    count: usize,
    /// The number of picks that the multipliers are to suit, and the least number of steps towards that.
    pub tuning: (usize, usize),
    /// What the picks cost on the targets.
    cost: f64,
    /// The most that each may be, until they are fixed.
    pub multipliers: Vec<f64>,
    /// Until then, a list of pairs for each candidate that has any.
    lists: Option<(usize, WeightedLists<f32>)>,
    /// How many of the first lists only help to choose the multipliers.
    rehearsed: usize,
    /// From then on, the highest scores.
    scores: Vec<f64>,
}

impl Dual {
    /// For `count` picks. Only pairs within the `radii` matter.
    pub fn new(radii: Vec<f64>, count: usize, cost: f64) -> Self {
        let lists = Some((0, WeightedLists::default()));
        Self {
            count,
            tuning: (count, STEPS.0.0),
            cost,
            multipliers: radii,
            lists,
            rehearsed: 0,
            scores: Vec::new(),
        }
    }

    /// Shows it the targets and distances of some more candidates.
    pub fn offer(
        &mut self,
        candidates: impl Iterator<Item = impl Iterator<Item = (usize, f32)>>,
        control: &Control,
    ) {
        for pairs in candidates {
            let saving = |&(target, distance): &(usize, f32)| self.multipliers[target] - f64::from(distance);
            let Some((listed, lists)) = &mut self.lists else {
                self.scores.push(pairs.map(|pair| saving(&pair).max(0.0)).sum());
                continue;
            };
            let before = lists.entries();
            pairs
                .filter(|pair| saving(pair) > 0.0)
                .for_each(|(target, distance)| lists.push(&[target as u32], &[distance]));
            if lists.entries() > before {
                lists.end_list();
                *listed += 1;
            }
        }
        if self.lists.as_ref().is_some_and(|lists| lists.1.entries() > MAX_PAIRS) {
            self.fix(control);
        }
    }

    /// Chooses the multipliers that suit the pairs so far, and keeps only the scores of those.
    fn fix(&mut self, control: &Control) {
        let Some((candidates, lists)) = self.lists.take().filter(|lists| lists.0 > 0) else { return };
        let (picks, radii) = (Vec::from_iter(0..self.tuning.0.min(candidates)), &self.multipliers);
        let constraints = &Constraints::count(candidates, picks.len()).expect("there are so many candidates");
        // Up to its nearest candidate, which may be the target itself, a multiplier adds to hardly a score.
        let mut nearest = Vec::from_iter(radii.iter().map(|&radius| [radius; 2]));
        for (target, entry) in (0..candidates).flat_map(|place| lists.get(place).iter()) {
            let [first, second] = nearest[target];
            nearest[target] = [first.min(entry.into()), second.min(first.max(entry.into()))];
        }
        let shared = (radii.len() as f64 / (50 * self.count) as f64).min(0.5);
        let start =
            radii.iter().zip(nearest).map(|(radius, [_, near])| near + shared * (radius - near)).collect();
        let pairs = NearPairs::new(candidates, Vec::from_iter(0..candidates), lists, Vec::new());
        let (value, steps, work) = (-self.cost, (self.tuning.1, STEPS.0.1), STEPS.1);
        let goal = Goal { constraints, picks: &picks, value, enough: value, caps: radii, steps, work };
        let (multipliers, mut linear) = multipliers::minimise(&pairs, start, &goal, control);
        (self.multipliers, self.scores) = (multipliers, linear.scores.split_off(self.rehearsed));
    }

    /// What the targets cost at least, if it has seen all candidates.
    pub fn bound(&mut self, control: &Control) -> f64 {
        self.fix(control);
        let scores = [std::mem::take(&mut self.scores), vec![0.0; self.count]].concat();
        let best = Constraints::count(scores.len(), self.count).expect("there are so many scores");
        -with_facility_scores(&self.multipliers, scores).bound(&best).value
    }
}

/// The bound from a sample that meets all rows, as it is shown them. Distances are in shares of the cap.
pub(crate) struct Likely {
    sample: Matrix<'static>,
    /// The sample's numbers, in increasing order. Without any, a row of the sample may stand for itself.
    numbers: Vec<usize>,
    metric: Metric,
    cap: f64,
    dual: Dual,
    has_skipped_rows: bool,
}

/// With the sample, all that another machine needs to score its own rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    cap: f64,
    multipliers: Vec<f64>,
}

impl Prices {
    /// The size of the sample.
    pub(crate) fn rows(&self) -> usize {
        self.multipliers.len()
    }
}

impl Likely {
    /// For these `picks`, and a `cap` that does not depend on the sample.
    pub fn new(
        (rows, numbers): (Matrix<'static>, Vec<usize>),
        picks: &Matrix,
        metric: Metric,
        cap: f64,
    ) -> Result<Self> {
        let (distances, count) = (Distances::between(picks.view(), rows.view(), metric)?, picks.rows());
        let tiles = Tiles::new(&distances, count);
        let near: Vec<Nearest<2>> = tiles.nearest(&Vec::from_iter(0..count));
        let at = |rank: usize| {
            Vec::from_iter(
                near.iter().map(|near| (f64::from(near.entries[rank]) * tiles.unit / cap).min(1.0)),
            )
        };
        // A row shares its best pick with fewer others in a small sample, and its multiplier is then lower.
        let dual = Dual::new(at(usize::from(rows.rows() > 8 * count)), count, at(0).iter().sum());
        drop(tiles);
        Ok(Self { sample: rows, numbers, metric, cap, dual, has_skipped_rows: false })
    }

    /// One whose multipliers were chosen elsewhere.
    pub fn at(
        Prices { cap, multipliers }: Prices,
        sample: Matrix<'static>,
        count: usize,
        metric: Metric,
    ) -> Self {
        let dual = Dual { lists: None, ..Dual::new(multipliers, count, 0.0) };
        Self { sample, numbers: Vec::new(), metric, cap, dual, has_skipped_rows: false }
    }

    /// Fixes the multipliers.
    pub fn into_prices(mut self, control: &Control) -> Prices {
        self.dual.fix(control);
        Prices { cap: self.cap, multipliers: self.dual.multipliers }
    }

    /// Shows it rows that are like all others, and will be shown again, if the pairs of all `rows` are too many to keep. The
    /// multipliers then suit the rest, in whatever order they come.
    pub fn rehearse(
        &mut self,
        block: &Matrix,
        numbers: &[usize],
        rows: usize,
        control: &Control,
    ) -> Result<()> {
        if rows as f64 * self.sample.rows() as f64 > (self.dual.count * MAX_PAIRS) as f64 {
            self.offer(block, numbers, control)?;
            self.dual.scores.clear();
            self.dual.rehearsed = self.dual.lists.as_ref().map_or(0, |lists| lists.0);
        }
        Ok(())
    }

    /// Shows it the rows with these `numbers`.
    pub fn offer(&mut self, block: &Matrix, numbers: &[usize], control: &Control) -> Result<()> {
        self.has_skipped_rows |= control.should_stop();
        if self.has_skipped_rows {
            return Ok(());
        }
        let (distances, dual) =
            (Distances::between(block.view(), self.sample.view(), self.metric)?, &mut self.dual);
        let tiles = Tiles::new(&distances, dual.count);
        let per_entry = tiles.unit / self.cap;
        let own = |place: usize| self.numbers.binary_search(numbers.get(place)?).ok();
        // Each chunk is spread over the block, and has a fraction of the pairs that may be kept.
        let chunks = block.rows().div_ceil((MAX_PAIRS / 8 * dual.count / self.sample.rows()).max(SIDE));
        let mut open = (0..chunks).map(|first| Vec::from_iter((first..block.rows()).step_by(chunks)));
        let limits = |dual: &Dual| {
            Vec::from_iter(dual.multipliers.iter().map(|radius| tiles.limit_for(radius * self.cap)))
        };
        while let Some(chunk) = dual.lists.as_ref().and_then(|_| open.next()) {
            let Some(near) = tiles.lists(&chunk, &limits(dual), usize::MAX, control) else { break };
            let list = |(list, own): (usize, Option<usize>)| {
                let others = near.get(list).iter().filter(move |pair| Some(pair.0) != own);
                others.map(|(target, entry)| (target, (f64::from(entry) * per_entry * (1.0 - 1e-6)) as f32))
            };
            dual.offer(chunk.iter().map(|&place| own(place)).enumerate().map(list), control);
        }
        let rest = Vec::from_iter(open.flatten());
        let savings = tiles.savings(&rest, &limits(dual), control).into_iter().flatten();
        let score = |(saving, place): (f64, usize)| {
            saving * per_entry - own(place).map_or(0.0, |own| dual.multipliers[own])
        };
        dual.scores.extend(savings.zip(rest).map(score));
        keep_first(&mut dual.scores, dual.count, |a, b| b.total_cmp(a));
        self.has_skipped_rows = control.should_stop();
        Ok(())
    }

    /// The highest scores so far, which may be moved between several with the same [`Prices`].
    pub fn scores(&mut self) -> &mut Vec<f64> {
        &mut self.dual.scores
    }

    /// The bound, once it has been shown all the `rows`.
    pub fn bound(mut self, rows: usize, control: &Control) -> f64 {
        if self.has_skipped_rows {
            return 0.0;
        }
        let left_out = if self.numbers.is_empty() { 0 } else { self.dual.count };
        self.cap
            * carried_over(self.dual.bound(control), self.sample.rows(), rows, left_out, 1.0 - CONFIDENCE)
    }
}

/// The cap for rows at these distances from their `nearest` picks, which each count as often as their `weight`.
pub(crate) fn cap_for(nearest: &[(f64, usize)], weight: impl Fn(usize) -> f64) -> f64 {
    let mut rows = Vec::from_iter(nearest.iter().enumerate().map(|(row, nearest)| (nearest.0, weight(row))));
    rows.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let mut beyond = (1.0 - CAPPED_AT) * rows.iter().map(|row| row.1).sum::<f64>();
    let is_past = |row: &(f64, f64)| {
        beyond -= row.1;
        beyond < 0.0
    };
    rows.into_iter().find(is_past).map_or(0.0, |row| row.0).max(1e-200)
}

/// From what a sample of this `size` costs at least, in caps, to what all `rows` do but for a chance of `risk`. So many picks were
/// `left_out` from standing for themselves.
pub(super) fn carried_over(on_sample: f64, size: usize, rows: usize, left_out: usize, risk: f64) -> f64 {
    let part = |share: f64, truth: f64| if share > 0.0 { share * (share / truth).ln() } else { 0.0 };
    let seen = (on_sample / size as f64).clamp(0.0, 1.0);
    let (mut low, mut high) = (0.0, seen);
    for _ in 0..50 {
        let mean = f64::midpoint(low, high);
        let is_ruled_out = size as f64 * (part(seen, mean) + part(1.0 - seen, 1.0 - mean)) >= -risk.ln();
        *(if is_ruled_out { &mut low } else { &mut high }) = mean;
    }
    (low * rows as f64 - left_out as f64).max(0.0)
}

/// At the stated confidence, more than 3 failures in 300 trials have a chance under 0.0004.
#[test]
fn the_bound_holds_against_brute_force_as_often_as_is_stated() {
    use lp_core::Dense;

    const ROWS: usize = 150;
    let (mut failures, mut shares, control) = (0, 0.0, Control::new());
    let all = Vec::from_iter(0..ROWS);
    for instance in 0..6 {
        let mut rng = stream(instance, "rows", 0);
        // Two points with a few strays between them, or a cloud.
        let mut entry = |row: usize, _| {
            if instance % 2 == 0 && !row.is_multiple_of(5) { (row % 2) as f64 } else { rng.random::<f64>() }
        };
        let rows = Matrix::F64(Dense::from_fn(ROWS, 1 + instance as usize, &mut entry));
        let distances = Distances::new(rows.view(), Metric::Euclidean).unwrap();
        let nearest = |[a, b]: [usize; 2]| {
            Vec::from_iter((0..ROWS).map(|row| (distances.get(a, row).min(distances.get(b, row)), 0)))
        };
        let cost = |picks| nearest(picks).iter().map(|nearest| nearest.0).sum::<f64>();
        let optimum = (0..ROWS).flat_map(|a| (0..a).map(move |b| [a, b])).map(cost).fold(f64::MAX, f64::min);
        for seed in 0..50 {
            let mut sample = Sample::new(60, seed);
            sample.offer(&rows.select_rows(&Vec::from_iter(0..70)), 0);
            sample.offer(&rows.select_rows(&Vec::from_iter(70..ROWS)), 70);
            let mut likely = Likely::new(
                sample.into_rows(),
                &rows.select_rows(&[0, 1]),
                Metric::Euclidean,
                cap_for(&nearest([0, 1]), |_| 1.0),
            )
            .unwrap();
            // Half of the trials fix the multipliers on a few rows, as happens when the pairs are too many.
            if seed % 2 == 0 {
                likely.rehearse(&rows.select_rows(&all[..20]), &all[..20], usize::MAX, &control).unwrap();
                likely.dual.fix(&control);
            }
            likely.offer(&rows, &all, &control).unwrap();
            let bound = likely.bound(ROWS, &control);
            (failures, shares) = (failures + usize::from(bound > optimum), shares + bound / optimum / 300.0);
        }
    }
    assert!(failures <= 3 && shares > 0.2, "{failures} failures, and {shares} of the optimum on average");
    // With every number at the cap, the chance is the mean to the power of the size.
    assert!((carried_over(50.0, 50, 1, 0, 0.001).powi(50) - 0.001).abs() < 1e-9);
}
