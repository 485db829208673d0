//! The LP of a program by the method of `relaxation::pdhg`, for several branches at once.
//!
//! Each lane of a vector solves the LP with one column taken or dropped. An entry of the matrix then costs one
//! vector addition, so that strong branching on four columns takes little longer than a single solve.

use std::array::from_fn;

use lp_core::Control;
use lp_core::simd::vectorised;

use super::program::Program;
use crate::search::indices::{Lists, indices_where};

/// A cost, in units, that holds a column at 0; its negative holds one at 1.
const BARRED: f32 = 1e18;
/// The columns of least reduced cost that an epoch works on. Fewer allow longer steps, and are priced out sooner.
const CORE_PER_ROW: f64 = 1.4;
const MIN_CORE: usize = 50;
/// Scales and costs stay within these multiples of the largest scale, so that `f32` arithmetic stays finite.
const SMALLEST_SCALE: f64 = 1e-12;
const LARGEST_COST: f64 = 1e12;

/// An approximate solution of a program's LP and its dual.
#[derive(Clone, Debug, Default)]
pub(super) struct Point {
    pub primal: Vec<f32>,
    pub dual: Vec<f64>,
    /// What a unit of cost is worth: the budget's multiplier, or else 1.
    pub price: f64,
    /// ω: it rises when the multipliers have further to go than the columns.
    pub balance: f32,
}

impl Point {
    /// Multipliers that overload no column at this price.
    pub fn start(program: &Program, price: f64) -> Self {
        let weight = |row: u32| program.weights.get(row as usize).copied().unwrap_or(1.0);
        let mut dual = if program.funds.is_some() {
            program.weights.clone()
        } else {
            vec![f64::MAX; program.demands.len()]
        };
        for (rows, cost) in program.columns.iter().zip(&program.costs) {
            let share = price * cost / rows.iter().map(|&row| weight(row)).sum::<f64>();
            rows.iter().for_each(|&row| dual[row as usize] = dual[row as usize].min(share * weight(row)));
        }
        Self { primal: vec![0.0; program.costs.len()], dual, price, balance: 1.0 }
    }
}

/// The sizes that the multipliers can reach. Steps in proportion to them are indifferent to the spread of costs.
#[derive(Clone)]
pub(super) struct Scales {
    pub rows: Vec<f32>,
    /// The rows' scales and multipliers are multiples of this.
    pub unit: f64,
    price: f64,
}

impl Scales {
    /// From a first guess at the price.
    pub fn of(program: &Program, price: f64) -> Self {
        let mut sizes = vec![f64::MAX; program.demands.len()];
        for (rows, &cost) in program.columns.iter().zip(&program.costs).filter(|&(_, &cost)| cost > 0.0) {
            rows.iter().for_each(|&row| sizes[row as usize] = sizes[row as usize].min(price * cost));
        }
        if program.funds.is_none() {
            // A partition cannot choose each row's cheapest column, so the typical one says more.
            let mut logs = vec![(0.0, 0.0); sizes.len()];
            for (rows, &cost) in program.columns.iter().zip(&program.costs).filter(|&(_, &cost)| cost > 0.0) {
                let log = (cost / rows.len() as f64).ln();
                rows.iter().for_each(|&row| {
                    logs[row as usize] = (logs[row as usize].0 + log, logs[row as usize].1 + 1.0)
                });
            }
            sizes = logs
                .into_iter()
                .map(|(sum, count)| if count > 0.0 { f64::exp(sum / count) } else { f64::MAX })
                .collect();
        }
        sizes.iter_mut().zip(&program.weights).for_each(|(size, weight)| *size = size.min(*weight));
        let unit =
            sizes.iter().copied().filter(|&size| size < f64::MAX).reduce(f64::max).unwrap_or(1.0).max(1e-200);
        Self {
            rows: sizes.iter().map(|size| (size / unit).clamp(SMALLEST_SCALE, 1.0) as f32).collect(),
            unit,
            price,
        }
    }

    pub fn with_rows(&self, rows: Vec<f32>) -> Self {
        Self { rows, ..*self }
    }
}

/// A variable in each lane, with the anchor of its epoch.
#[derive(Clone, Copy)]
struct Variable<const L: usize> {
    value: [f32; L],
    anchor: [f32; L],
    step: f32,
}

impl<const L: usize> Variable<L> {
    fn new(value: [f32; L], step: f32) -> Self {
        Self { value, anchor: value, step }
    }

    /// One step along `slope`, which returns its reflection. The new value mixes the step's end, that reflection
    /// and the anchor in the shares of `mix`.
    #[inline(always)]
    fn advance(&mut self, slope: [f32; L], [least, most]: [f32; 2], mix: [f32; 3]) -> [f32; L] {
        let mut reflected = [0.0; L];
        for lane in 0..L {
            let moved = self.value[lane] + self.step * slope[lane];
            let moved = if moved > least { moved } else { least };
            let moved = if moved < most { moved } else { most };
            reflected[lane] = 2.0 * moved - self.value[lane];
            self.value[lane] = mix[0] * moved + mix[1] * reflected[lane] + mix[2] * self.anchor[lane];
        }
        reflected
    }

    /// The squared distance from the anchor in the first lane, in the norm of the step.
    fn travel(&self) -> f32 {
        (self.value[0] - self.anchor[0]).powi(2) / self.step
    }
}

#[inline(always)]
fn add<const L: usize>(sum: &mut [f32; L], terms: [f32; L]) {
    sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

pub(super) struct Lanes<'a, const L: usize> {
    program: &'a Program,
    scales: &'a Scales,
    /// The costs at the price of `scales`, in its unit; and the same for the funds.
    costs: Vec<f32>,
    funds: Option<f32>,
    /// The range of each row's multiplier.
    ranges: Vec<[f32; 2]>,
    /// For each column, a bit for each lane that drops it; and each lane's column that is taken.
    dropped: Vec<u8>,
    taken: [Option<u32>; L],
    x: Vec<[f32; L]>,
    y: Vec<[f32; L]>,
    price: [f32; L],
    balance: f32,
    /// Whether each epoch moves the balance. Near the optimum that is mostly noise.
    pub adapts: bool,
    /// Each column's least reduced cost in any lane.
    reduced: Vec<f32>,
    /// The best bound so far, and its multipliers.
    pub bounds: [f64; L],
    best: (Vec<[f32; L]>, [f32; L]),
    /// The Lagrangian at the present point, which nears the LP's optimum much sooner than the bound does.
    pub estimates: [f64; L],
}

impl<'a, const L: usize> Lanes<'a, L> {
    /// Lane 2k takes the kth of the `candidates`, and lane 2k + 1 drops it.
    pub fn new(program: &'a Program, scales: &'a Scales, start: &Point, candidates: &[u32]) -> Self {
        let in_units = |cost: f64| (cost * scales.price / scales.unit).min(LARGEST_COST) as f32;
        let range = |(row, &is_exact): (usize, &bool)| {
            let most = program
                .weights
                .get(row)
                .map_or(LARGEST_COST, |weight| (weight / scales.unit).min(LARGEST_COST));
            [if is_exact { -most } else { 0.0 }, most].map(|end| end as f32)
        };
        let (mut dropped, mut taken, mut full) =
            (vec![0; program.costs.len()], [None; L], vec![0u8; program.demands.len()]);
        for (lane, &column) in (0..).step_by(2).zip(candidates) {
            let is_filled =
                |&&row: &&u32| program.is_exact[row as usize] && program.demands[row as usize] == 1;
            program.columns[column].iter().filter(is_filled).for_each(|&row| full[row as usize] |= 1 << lane);
        }
        if !candidates.is_empty() && program.funds.is_none() {
            let clashes = |rows: &[u32]| rows.iter().fold(0, |lanes, &row| lanes | full[row as usize]);
            dropped = program.columns.iter().map(clashes).collect();
        }
        for (lane, &column) in (0..).step_by(2).zip(candidates) {
            taken[lane] = Some(column);
            dropped[column as usize] = dropped[column as usize] & !(1 << lane) | 2 << lane;
        }
        let y: Vec<_> = start
            .dual
            .iter()
            .map(|y| [(y / scales.unit).clamp(-LARGEST_COST, LARGEST_COST) as f32; L])
            .collect();
        let price = [(start.price / scales.price) as f32; L];
        let mut lanes = Self {
            program,
            scales,
            costs: program.costs.iter().map(|&cost| in_units(cost)).collect(),
            funds: program.funds.map(in_units),
            ranges: program.is_exact.iter().enumerate().map(range).collect(),
            dropped,
            taken,
            x: start.primal.iter().map(|&x| [x; L]).collect(),
            best: (y.clone(), price),
            y,
            price,
            balance: start.balance,
            adapts: false,
            reduced: vec![0.0; program.costs.len()],
            bounds: [f64::NEG_INFINITY; L],
            estimates: [f64::NEG_INFINITY; L],
        };
        vectorised!(lanes.evaluate());
        lanes
    }

    /// The lane's present columns, and its best multipliers.
    pub fn point(&self, lane: usize) -> Point {
        let dual = self.best.0.iter().map(|y| f64::from(y[lane]) * self.scales.unit);
        let most = self.program.weights.iter().copied().chain(std::iter::repeat(f64::MAX));
        Point {
            primal: self.x.iter().map(|x| x[lane]).collect(),
            dual: dual.zip(most).map(|(y, most)| y.min(most)).collect(),
            price: f64::from(self.best.1[lane]) * self.scales.price,
            balance: self.balance,
        }
    }

    /// What the column's cost gains in each lane for being dropped or taken.
    #[inline(always)]
    fn bars(&self, column: u32) -> [f32; L] {
        let dropped = self.dropped[column as usize];
        from_fn(|lane| match () {
            () if dropped >> lane & 1 == 1 => BARRED,
            () if self.taken[lane] == Some(column) => -BARRED,
            () => 0.0,
        })
    }

    /// Prices every column, for the bounds and the estimates.
    #[inline(always)]
    fn evaluate(&mut self) {
        let mut rows: [f64; L] = from_fn(|lane| f64::from(-self.price[lane] * self.funds.unwrap_or(0.0)));
        for (y, &demand) in self.y.iter().zip(&self.program.demands) {
            (0..L).for_each(|lane| rows[lane] += f64::from(y[lane] * demand as f32));
        }
        let (mut bounds, mut estimates) = (rows, rows);
        for (column, list) in self.program.columns.iter().enumerate() {
            let (mut load, bars) = ([0.0; L], self.bars(column as u32));
            list.iter().for_each(|&row| add(&mut load, self.y[row as usize]));
            let reduced: [f32; L] = from_fn(|lane| self.price[lane] * self.costs[column] - load[lane]);
            for lane in 0..L {
                bounds[lane] += f64::from(if reduced[lane] + bars[lane] < 0.0 { reduced[lane] } else { 0.0 });
                estimates[lane] += f64::from(reduced[lane] * self.x[column][lane]);
            }
            let barred: [f32; L] = from_fn(|lane| reduced[lane] + bars[lane]);
            self.reduced[column] = barred.into_iter().fold(BARRED, |a, b| if b < a { b } else { a });
        }
        for lane in 0..L {
            let [bound, estimate] =
                [bounds, estimates].map(|sums| self.program.paid + sums[lane] * self.scales.unit);
            if bound > self.bounds[lane] {
                (self.bounds[lane], self.best.1[lane]) = (bound, self.price[lane]);
                self.best.0.iter_mut().zip(&self.y).for_each(|(best, y)| best[lane] = y[lane]);
            }
            self.estimates[lane] = estimate;
        }
    }

    /// The columns that are in use, and those of least reduced cost.
    fn core(&self) -> Vec<u32> {
        let count = (CORE_PER_ROW * self.y.len() as f64) as usize + MIN_CORE;
        let mut sorted = self.reduced.clone();
        let most = if count < sorted.len() {
            *sorted.select_nth_unstable_by(count, f32::total_cmp).1
        } else {
            BARRED
        };
        indices_where(self.x.len(), |column| self.reduced[column] <= most || self.x[column] != [0.0; L])
    }

    /// Iterates on a core from a new anchor, and returns the work.
    pub fn epoch(&mut self, iterations: usize, control: &Control) -> usize {
        let (core, scales) = (self.core(), &self.scales.rows);
        let lists: Lists = core.iter().map(|&column| self.program.columns[column].iter().copied()).collect();
        let spending = |column: u32| if self.funds.is_some() { self.costs[column as usize] } else { 0.0 };
        let column = |(&column, rows): (&u32, &[u32])| {
            let weight = rows.iter().map(|&row| scales[row as usize]).sum::<f32>() + spending(column);
            let x = Variable::new(self.x[column as usize], 1.0 / (self.balance * weight));
            (x, self.costs[column as usize], self.bars(column))
        };
        let mut x: Vec<_> = core.iter().zip(lists.iter()).map(column).collect();
        let row = |((&y, scale), length): ((_, &f32), u32)| {
            Variable::new(y, self.balance * scale / length.max(1) as f32)
        };
        let mut y: Vec<_> = self.y.iter().zip(scales).zip(lists.counts(scales.len())).map(row).collect();
        let total = core.iter().map(|&column| spending(column)).sum::<f32>().max(SMALLEST_SCALE as f32);
        let mut price = Variable::new(self.price, self.balance / total);
        let mut sums = vec![[0.0; L]; y.len()];
        vectorised!({
            for iteration in 1..=iterations {
                let anchor = 1.0 / (iteration + 1) as f32;
                let is_last = iteration == iterations || (iteration % 8 == 1 && control.should_stop());
                let mix = if is_last { [1.0, 0.0, 0.0] } else { [0.0, 1.0 - anchor, anchor] };
                let (mut spent, now, sums) = ([0.0; L], &mut self.y[..], &mut sums[..y.len()]);
                for (rows, (x, cost, bars)) in lists.iter().zip(&mut x) {
                    let mut slope = from_fn(|lane| -bars[lane] - price.value[lane] * *cost);
                    rows.iter().for_each(|&row| add(&mut slope, now[row as usize]));
                    let reflected = x.advance(slope, [0.0, 1.0], mix);
                    if L > 1 || reflected[0] != 0.0 {
                        rows.iter().for_each(|&row| add(&mut sums[row as usize], reflected));
                        add(&mut spent, from_fn(|lane| reflected[lane] * *cost));
                    }
                }
                for (row, (y, sum)) in y.iter_mut().zip(sums).enumerate() {
                    let demand = self.program.demands[row] as f32;
                    y.advance(from_fn(|lane| demand - sum[lane]), self.ranges[row], mix);
                    (now[row], *sum) = (y.value, [0.0; L]);
                }
                if let Some(funds) = self.funds {
                    price.advance(from_fn(|lane| spent[lane] - funds), [0.0, LARGEST_COST as f32], mix);
                }
                if is_last {
                    break;
                }
            }
            core.iter().zip(&x).for_each(|(&column, (x, ..))| self.x[column as usize] = x.value);
            self.price = price.value;
            self.evaluate();
        });
        let travels = (y.iter().map(Variable::travel).sum::<f32>() + price.travel())
            / x.iter().map(|x| x.0.travel()).sum::<f32>();
        if self.adapts && travels.is_normal() {
            self.balance = (self.balance * travels.powf(0.25).clamp(0.25, 4.0)).clamp(1e-4, 1e4);
        }
        iterations * (lists.items().len() + 2 * (x.len() + y.len())) + 4 * self.program.size()
    }
}
