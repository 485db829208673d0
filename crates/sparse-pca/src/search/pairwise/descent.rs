//! Lowers the largest row sum by Adam (Kingma and Ba, 2015), on a mean of the rows that leans ever more to the largest.
//!
//! Any point gives a valid bound, so nothing here needs to be exact. The rows' multipliers follow the exponential method
//! of multipliers (Bertsekas, 1982), and tend to the diagonal of the relaxation's X.

use lp_core::distance::dot;
use lp_core::linalg::product;
use lp_core::random::stream;
use lp_core::simd::vectorised;
use lp_core::{Control, Dense, Progress};
use rand::RngExt;

use super::rows::{PADDING, Rows};

/// The most columns of L. Fewer than the variables that matter leave a wider gap.
const MAX_RANK: usize = 128;
/// The size of L's first entries. At zero it would have no gradient.
const FIRST_ENTRIES: f32 = 0.05;
/// The lowest weight to start from, beside a largest of one.
const LIGHTEST: f32 = 1e-3;
/// The first steps of L, of the weights' logarithms and of the floors'.
const RATES: [f32; 3] = [0.05, 0.15, 0.02];
/// The share of those that is left at the end.
const LAST_RATE: f32 = 0.01;
/// The relative excess of a row that multiplies its share by e, at the start and at the end.
const TEMPERATURES: [f32; 2] = [0.1, 0.03];
/// The relative width over which the kinks of a term are rounded off, at the start and at the end.
const SMOOTHING: [f32; 2] = [1.0, 0.02];
/// The share of a row's excess that its multiplier keeps from one step to the next.
const MEMORY: f32 = 0.05;
/// The figures above suit a relative gap of this or more. A narrower one takes finer steps.
const WIDE_GAP: f64 = 0.16;
/// How hard low floors are pulled up, for the sake of the rows outside the working set.
const LIFT: f32 = 3e-3;
/// The logarithms of the weights, the floors and the multipliers stay within this of zero.
const RANGE: f32 = 8.0;

/// A certificate on the working set, in the units of A.
pub(super) struct Point {
    pub weights: Vec<f64>,
    pub floors: Vec<f64>,
    pub factor: Vec<Vec<f64>>,
    pub multipliers: Vec<f64>,
}

pub(super) struct Descent {
    /// A divided by `unit`, with variables of no variance added up to whole vectors.
    matrix: Dense<'static, f32>,
    /// The best value over k, so that the entries which matter are about one.
    unit: f64,
    variables: usize,
    /// So many of the first variables have a row of L.
    shifted: usize,
    nonzeros: usize,
}

impl Descent {
    pub fn new(block: &Dense<'_, f64>, nonzeros: usize, value: f64, shifted: usize) -> Self {
        let (variables, unit) = (block.rows(), value / nonzeros as f64);
        let size = variables.next_multiple_of(PADDING);
        let entry =
            |i: usize, j: usize| if i.max(j) < variables { (block.row(i)[j] / unit) as f32 } else { 0.0 };
        let shifted = shifted.next_multiple_of(PADDING).min(size);
        Self { matrix: Dense::from_fn(size, size, entry), unit, variables, shifted, nonzeros }
    }

    /// The work of a step, in the units of an exact search's effort.
    pub fn work(&self) -> f64 {
        1e5 + 8.0 * self.matrix.rows().pow(2) as f64
            + 0.5 * (self.shifted.pow(2) * self.shifted.min(MAX_RANK)) as f64
    }

    /// The best point of so many steps from these weights. They shrink faster if the time would run out first. `gap` is the relative one
    /// that is to be closed.
    pub fn run(&self, weights: &[f64], steps: usize, gap: f64, seed: u64, control: &Control) -> Point {
        let (size, shifted, target) = (self.matrix.rows(), self.shifted, self.nonzeros as f32);
        let (rank, mut random) = (shifted.min(MAX_RANK), stream(seed, "pairwise", 0));
        let start = Dense::from_fn(shifted, rank, |_, _| random.random_range(-FIRST_ENTRIES..FIRST_ENTRIES));
        let mut rows = Rows::new(&self.matrix, self.nonzeros);
        let weight = |row: usize| weights.get(row).map_or(LIGHTEST, |&weight| (weight as f32).max(LIGHTEST));
        let weights = Dense::from_fn(size, 1, |row, _| weight(row));
        let floors =
            Dense::from_fn(size, 1, |row, _| rows.largest_left_out(row, weights.values()).max(0.01).ln());
        let mut unknowns = [start, weights.map(|weight| weight.ln() + RANGE / 2.0), floors].map(Adam::new);
        let (mut memories, mut slopes) = (vec![0.0_f32; size], Dense::zeros(shifted, shifted));
        let (mut best, limit) = (None, control.remaining().map(|limit| limit.as_secs_f32()));
        let fineness = (gap / WIDE_GAP).clamp(0.03, 1.0).powf(0.6) as f32;
        let [temperatures, smoothing] = [TEMPERATURES, SMOOTHING].map(|ends| ends.map(|end| end * fineness));
        let lift = LIFT * fineness * target / size as f32;
        for step in 1..=steps {
            let spent =
                control.remaining().zip(limit).map_or(0.0, |(left, limit)| 1.0 - left.as_secs_f32() / limit);
            let done = (step as f32 / steps as f32).max(spent);
            let between = |[first, last]: [f32; 2]| first * (last / first).powf(done);
            let [factor, weights, floors] = unknowns.each_ref().map(|unknown| &unknown.values);
            rows.set(&self.matrix, factor, weights.values(), floors.values());
            let sums = rows.sums();
            let excesses = Vec::from_iter(sums.iter().map(|sum| sum / target / between(temperatures)));
            let multipliers = multipliers(&excesses, &mut memories);
            let (largest, is_last) = (highest(&sums), step == steps || control.should_stop());
            if (done > 0.7 || is_last) && best.as_ref().is_none_or(|(lowest, _)| largest < *lowest) {
                best = Some((
                    largest,
                    (factor.clone(), rows.weights.clone(), rows.floors.clone(), sums, multipliers.clone()),
                ));
            }
            if is_last {
                break;
            }
            if step % 64 == 1 {
                control.report(Progress { done: Some(done.into()), ..Progress::stage("bound") });
            }
            let [of_weights, mut of_floors] = rows.gradients(&multipliers, between(smoothing), &mut slopes);
            let pull = |floor: f32| lift * (1.0 / floor - 1.0).max(0.0);
            of_floors.iter_mut().zip(&rows.floors).for_each(|(slope, &floor)| *slope -= pull(floor));
            let of_factor = product(slopes.factor(), factor.factor());
            for ((unknown, gradient), first) in
                unknowns.iter_mut().zip([of_factor.values(), &of_weights, &of_floors]).zip(RATES)
            {
                unknown.step(gradient, fineness.sqrt() * first * between([1.0, LAST_RATE]), step);
            }
        }
        let (largest, (factor, weights, floors, sums, multipliers)) = best.expect("the last step is kept");
        let wide =
            |values: &[f32], unit: f64| Vec::from_iter(values.iter().map(|&value| f64::from(value) * unit));
        // A row with room to spare raises its floor, which relieves the rows outside the working set.
        let floors =
            Vec::from_iter(floors.iter().zip(sums).map(|(floor, sum)| floor + (largest - sum) / target));
        let row = |place: usize| {
            if place < shifted { wide(factor.row(place), self.unit.sqrt()) } else { Vec::new() }
        };
        Point {
            weights: wide(&weights[..self.variables], 1.0),
            floors: wide(&floors[..self.variables], self.unit),
            factor: (0..self.variables).map(row).collect(),
            multipliers: wide(&multipliers[..self.variables], 1.0),
        }
    }
}

fn highest(values: &[f32]) -> f32 {
    values.iter().copied().fold(f32::MIN, f32::max)
}

/// The rows' shares in the mean, which sum to one. `memories` are the logarithms of their shares at equal excess.
fn multipliers(excesses: &[f32], memories: &mut [f32]) -> Vec<f32> {
    let mut shares = Vec::from_iter(excesses.iter().zip(&*memories).map(|(excess, memory)| excess + memory));
    let top = highest(&shares);
    shares.iter_mut().for_each(|share| *share = (*share - top).max(-2.0 * RANGE).exp());
    let total: f32 = shares.iter().sum();
    shares.iter_mut().for_each(|share| *share /= total);
    let mean = dot(&shares, excesses) as f32;
    memories.iter_mut().zip(excesses).for_each(|(old, excess)| *old += MEMORY * (excess - mean));
    let top = highest(memories);
    memories.iter_mut().for_each(|memory| *memory = (*memory - top).max(-RANGE));
    shares
}

/// Unknowns with a row for each variable. A row shares the estimate of its gradient's size.
struct Adam {
    values: Dense<'static, f32>,
    means: Vec<f32>,
    squares: Vec<f32>,
}

impl Adam {
    fn new(values: Dense<'static, f32>) -> Self {
        Self { means: vec![0.0; values.values().len()], squares: vec![0.0; values.rows()], values }
    }

    fn step(&mut self, gradient: &[f32], rate: f32, step: usize) {
        /// The shares of the mean gradient and of its mean square that each step renews.
        const RENEWED: [f32; 2] = [0.1, 0.01];
        /// A gradient of this size is noise.
        const NEGLIGIBLE: f32 = 5e-7;
        let (width, filled) = (self.values.columns(), 1.0 - (1.0 - RENEWED[1]).powi(step as i32));
        let rows = self.values.values_mut().chunks_mut(width).zip(self.means.chunks_mut(width));
        for (((values, means), gradient), square) in rows.zip(gradient.chunks(width)).zip(&mut self.squares) {
            *square += RENEWED[1] * (dot(gradient, gradient) as f32 / width as f32 - *square);
            let length = rate / ((*square / filled).sqrt() + NEGLIGIBLE);
            vectorised!({
                for ((value, mean), gradient) in values.iter_mut().zip(means).zip(gradient) {
                    *mean += RENEWED[0] * (gradient - *mean);
                    *value = (*value - length * *mean).clamp(-RANGE, RANGE);
                }
            });
        }
    }
}
