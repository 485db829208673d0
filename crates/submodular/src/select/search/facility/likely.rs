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

use crate::function::builtin::NearPairs;
use crate::function::{Constraints, Distances, Metric};
use crate::numeric::union;
use crate::select::search::bounds::with_facility_scores;
use crate::select::search::multipliers::{self, Goal};
use crate::select::search::tiles::{Nearest, Tiles};
use crate::{Result, entries};

/// The least chance that a likely bound holds.
pub const CONFIDENCE: f64 = 0.999;
/// The usual size of the sample. Each of its rows meets all rows.
pub(super) const SAMPLE: usize = 1024;
/// The cap is the distance within which this share of the rows have a pick.
const CAPPED_AT: f64 = 0.97;
/// Past this many pairs the multipliers are fixed, and further rows only scored.
const MAX_PAIRS: usize = 3_000_000;
/// The steps of the multipliers, within this range as many as read so many entries.
const STEPS: ((usize, usize), usize) = ((48, 400), 10_000_000);

/// A uniform sample of rows that come in blocks.
pub(crate) struct Sample {
    pub size: usize,
    rows: Option<Matrix<'static>>,
    /// Each one's number, and a random key; the rows with the highest keys stay.
    labels: Vec<(usize, f64)>,
    rng: Stream,
}

impl Sample {
    pub fn new(seed: u64) -> Self {
        Self { size: SAMPLE, rows: None, labels: Vec::new(), rng: stream(seed, "likely bound", 0) }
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
}

/// The bound, as it is shown all rows. Distances are in shares of the cap.
pub(crate) struct Likely {
    sample: Matrix<'static>,
    /// The sample's numbers, in increasing order.
    numbers: Vec<usize>,
    metric: Metric,
    count: usize,
    cap: f64,
    /// What the picks cost on the sample.
    cost: f64,
    /// The most that each multiplier may be, and the multipliers themselves once they are fixed.
    radii: Vec<f64>,
    /// Until then, a list of pairs for each candidate that has any.
    lists: Option<(usize, WeightedLists<f32>)>,
    /// From then on, the highest scores.
    scores: Vec<f64>,
    seen: usize,
}

impl Likely {
    /// For these `picks`, and some rows' distances to the `nearest` of them. Neither may depend on the sample.
    pub fn new(sample: Sample, picks: &Matrix, metric: Metric, nearest: &[(f64, usize)]) -> Result<Self> {
        let mut costs: Vec<f64> = nearest.iter().map(|nearest| nearest.0).collect();
        let cap = costs
            .select_nth_unstable_by((CAPPED_AT * nearest.len() as f64) as usize, f64::total_cmp)
            .1
            .max(1e-200);
        let (rows, count) = (sample.rows.expect("the sample has seen rows"), picks.rows());
        let distances = Distances::between(picks.view(), rows.view(), metric)?;
        let tiles = Tiles::new(&distances, count);
        let near: Vec<Nearest<2>> = tiles.nearest(&Vec::from_iter(0..count));
        let at = |rank: usize| {
            Vec::from_iter(
                near.iter().map(|near| (f64::from(near.entries[rank]) * tiles.unit / cap).min(1.0)),
            )
        };
        // A row shares its best pick with fewer others in a small sample, and its multiplier is then lower.
        let (cost, radii) = (at(0).iter().sum(), at(usize::from(rows.rows() > 8 * count)));
        let (numbers, lists) =
            (sample.labels.iter().map(|label| label.0).collect(), Some((0, WeightedLists::default())));
        drop(tiles);
        Ok(Self {
            sample: rows,
            numbers,
            metric,
            count,
            cap,
            cost,
            radii,
            lists,
            scores: Vec::new(),
            seen: 0,
        })
    }

    /// Shows it the rows with these `numbers`.
    pub fn offer(&mut self, block: &Matrix, numbers: &[usize], control: &Control) -> Result<()> {
        if control.should_stop() {
            return Ok(());
        }
        let distances = Distances::between(block.view(), self.sample.view(), self.metric)?;
        let tiles = Tiles::new(&distances, self.count);
        let limits: Vec<f32> = self.radii.iter().map(|radius| tiles.limit_for(radius * self.cap)).collect();
        let Some(near) = tiles.lists(&Vec::from_iter(0..block.rows()), &limits, usize::MAX, control) else {
            return Ok(());
        };
        let per_entry = tiles.unit / self.cap * (1.0 - f64::from(f32::EPSILON));
        for (place, &number) in numbers.iter().enumerate() {
            let others = near.get(place).iter().filter(|pair| self.numbers[pair.0] != number);
            let pairs = others.map(|(target, entry)| (target, f64::from(entry) * per_entry));
            match &mut self.lists {
                None => self
                    .scores
                    .push(pairs.map(|(target, distance)| (self.radii[target] - distance).max(0.0)).sum()),
                Some(_) if near.get(place).numbers.is_empty() => {}
                Some((candidates, lists)) => {
                    pairs.for_each(|(target, distance)| lists.push(&[target as u32], &[distance as f32]));
                    lists.end_list();
                    *candidates += 1;
                }
            }
        }
        drop(tiles);
        drop(distances);
        self.seen += block.rows();
        if self.lists.as_ref().is_some_and(|lists| lists.1.entries() > MAX_PAIRS) {
            self.fix(control);
        }
        keep_first(&mut self.scores, self.count, |a, b| b.total_cmp(a));
        Ok(())
    }

    /// Chooses the multipliers that suit the pairs so far, and keeps only the scores of those.
    fn fix(&mut self, control: &Control) {
        let Some((candidates, lists)) = self.lists.take().filter(|lists| lists.0 > 0) else { return };
        let picks = Vec::from_iter(0..self.count.min(candidates));
        let constraints = &Constraints::count(candidates, picks.len()).expect("there are so many candidates");
        let mut start = self.radii.clone();
        // Up to its nearest candidate, a multiplier adds to no score.
        let mut nearest = self.radii.clone();
        (0..candidates)
            .flat_map(|place| lists.get(place).iter())
            .for_each(|(target, entry)| nearest[target] = nearest[target].min(entry.into()));
        let shared = (self.radii.len() as f64 / (50 * self.count) as f64).min(0.5);
        start
            .iter_mut()
            .zip(nearest)
            .for_each(|(start, nearest)| *start = nearest + shared * (*start - nearest));
        let pairs = NearPairs::new(candidates, Vec::from_iter(0..candidates), lists, Vec::new());
        let (value, (steps, work)) = (-self.cost, STEPS);
        let goal = Goal { constraints, picks: &picks, value, enough: value, caps: &self.radii, steps, work };
        let (multipliers, linear) = multipliers::minimise(&pairs, start, &goal, control);
        (self.radii, self.scores) = (multipliers, linear.scores);
    }

    /// The bound; 0 unless it has seen all the `rows`.
    pub fn bound(mut self, rows: usize, control: &Control) -> f64 {
        if self.seen != rows {
            return 0.0;
        }
        self.fix(control);
        self.scores.extend(vec![0.0; self.count]);
        let best = Constraints::count(self.scores.len(), self.count).expect("there are so many scores");
        let on_sample = -with_facility_scores(&self.radii, self.scores).bound(&best).value;
        let mean = least_mean(on_sample.max(0.0) / self.radii.len() as f64, self.radii.len());
        (mean * rows as f64 - self.count as f64).max(0.0) * self.cap
    }
}

/// The least mean of numbers from 0 to 1 at which a sample of this `size` has a fair chance of a mean as high as `seen`.
fn least_mean(seen: f64, size: usize) -> f64 {
    let part = |share: f64, truth: f64| if share > 0.0 { share * (share / truth).ln() } else { 0.0 };
    let (mut low, mut high) = (0.0, seen);
    for _ in 0..50 {
        let mean = f64::midpoint(low, high);
        let is_ruled_out =
            size as f64 * (part(seen, mean) + part(1.0 - seen, 1.0 - mean)) >= -(1.0 - CONFIDENCE).ln();
        *(if is_ruled_out { &mut low } else { &mut high }) = mean;
    }
    low
}

/// At the stated confidence, more than 3 failures in 300 trials have a chance under 0.0004.
#[test]
fn the_bound_holds_against_brute_force_as_often_as_is_stated() {
    use lp_core::Dense;

    const ROWS: usize = 150;
    let (mut failures, mut shares, control) = (0, 0.0, Control::new());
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
            let mut sample = Sample { size: 60, ..Sample::new(seed) };
            sample.offer(&rows.select_rows(&Vec::from_iter(0..70)), 0);
            sample.offer(&rows.select_rows(&Vec::from_iter(70..ROWS)), 70);
            let mut likely =
                Likely::new(sample, &rows.select_rows(&[0, 1]), Metric::Euclidean, &nearest([0, 1])).unwrap();
            likely.offer(&rows, &Vec::from_iter(0..ROWS), &control).unwrap();
            let bound = likely.bound(ROWS, &control);
            (failures, shares) = (failures + usize::from(bound > optimum), shares + bound / optimum / 300.0);
        }
    }
    assert!(failures <= 3 && shares > 0.2, "{failures} failures, and {shares} of the optimum on average");
    // With every number at the cap, the chance is the mean to the power of the size.
    assert!((least_mean(1.0, 50).powi(50) - 0.001).abs() < 1e-9);
}
