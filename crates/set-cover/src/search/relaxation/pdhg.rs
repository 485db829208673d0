//! The primal-dual hybrid gradient method for the covering LP, with diagonal steps (Pock and Chambolle 2011) and
//! restarted, reflected Halpern averaging (Lu and Yang 2024).
//!
//! Row i has a scale sᵢ, the size that its multiplier can reach. The steps are 1 / (ω·Σ sᵢ) for a column and
//! ω·sᵢ / length for a row. They converge for any s and ω, and s makes them indifferent to the spread of costs.

use super::Relaxation;
use super::sliced::{LANES, Sliced, by_length};
use crate::search::indices::places;
use crate::search::instance::Instance;

/// Scales and costs stay within these multiples of the largest scale, so that `f32` arithmetic stays finite.
const SMALLEST_SCALE: f64 = 1e-15;
const LARGEST_COST: f64 = 1e15;
const BALANCE_RANGE: (f32, f32) = (1e-4, 1e4);

/// Variables that move together: each by its step times (sum − offset), within 0 and `most`.
struct Block {
    /// These have a zero after the last variable, and fill whole slices.
    values: Vec<f32>,
    reflected: Vec<f32>,
    sums: Vec<f32>,
    anchors: Vec<f32>,
    steps: Vec<f32>,
    offsets: Vec<f32>,
    most: f32,
}

impl Block {
    /// From each variable's value, step and offset.
    fn new(variables: impl ExactSizeIterator<Item = [f64; 3]>, most: f32) -> Self {
        let zeros = || vec![0.0; (variables.len() + 1).next_multiple_of(LANES)];
        let [values, reflected, sums, anchors, steps, offsets] = [(); 6].map(|()| zeros());
        let mut block = Self { values, reflected, sums, anchors, steps, offsets, most };
        for (place, variable) in variables.enumerate() {
            [block.values[place], block.steps[place], block.offsets[place]] =
                variable.map(|figure| figure as f32);
        }
        block
    }

    /// One step. The new value mixes the step's end, its reflection and the anchor in these shares.
    #[inline(always)]
    fn advance(&mut self, pace: f32, [plain, reflection, anchor]: [f32; 3]) {
        let inputs = self.sums.iter().zip(&self.offsets).zip(self.steps.iter().zip(&self.anchors));
        for ((value, reflected), ((sum, offset), (step, start))) in
            self.values.iter_mut().zip(&mut self.reflected).zip(inputs)
        {
            let moved = *value + pace * step * (sum - offset);
            let moved = if moved > 0.0 { moved } else { 0.0 };
            let moved = if moved < self.most { moved } else { self.most };
            *reflected = 2.0 * moved - *value;
            *value = plain * moved + reflection * *reflected + anchor * start;
        }
    }

    /// The squared distance from the anchor, in the norm of the steps.
    fn travel(&self) -> f32 {
        let moves = self.values.iter().zip(&self.anchors).zip(&self.steps).filter(|&(_, &step)| step > 0.0);
        moves.map(|((value, anchor), step)| (value - anchor).powi(2) / step).sum()
    }
}

/// For a partial cover: the share zᵢ of each row's demand that is waived, and the price of Σ zᵢ ≤ spare.
struct Waivers {
    shares: Block,
    price: Block,
}

/// The iterates, with rows and columns in the order of their lengths.
pub(super) struct Pdhg {
    column_order: Vec<u32>,
    row_order: Vec<u32>,
    by_column: Sliced,
    by_row: Sliced,
    x: Block,
    y: Block,
    waivers: Option<Waivers>,
    /// Costs and multipliers are stored as multiples of this.
    unit: f64,
    /// ω: it rises when the multipliers have further to go than the columns.
    balance: f32,
}

impl Pdhg {
    pub fn new(instance: &Instance, start: &Relaxation) -> Self {
        let (columns, rows) = (&instance.columns, instance.rows());
        let (column_order, row_order) = (by_length(columns), by_length(rows));
        let by_column = Sliced::new(columns, &column_order, &places(&row_order, rows.len()));
        let by_row = Sliced::new(rows, &row_order, &places(&column_order, columns.len()));

        let cheapest =
            |row: &[u32]| row.iter().map(|&j| instance.costs[j as usize].to_bits()).min().unwrap_or(0);
        let mut scales: Vec<f64> =
            rows.iter().zip(&start.dual).map(|(row, y)| f64::from_bits(cheapest(row)).max(*y)).collect();
        let unit = scales.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        scales.iter_mut().for_each(|scale| *scale = (*scale / unit).max(SMALLEST_SCALE));

        let column = |&j: &u32| {
            let weight: f64 = columns[j].iter().map(|&i| scales[i as usize]).sum();
            let cost = (instance.costs[j as usize] / unit).min(LARGEST_COST);
            [start.primal[j as usize].into(), 1.0 / weight.max(SMALLEST_SCALE), cost]
        };
        let row = |&i: &u32| {
            let (i, demand) = (i as usize, f64::from(instance.demands[i as usize]));
            let length = f64::from(instance.row_lengths[i]) + if instance.spare > 0 { demand } else { 0.0 };
            [start.dual[i] / unit, scales[i] / length, demand]
        };
        let (x, y) = (
            Block::new(column_order.iter().map(column), 1.0),
            Block::new(row_order.iter().map(row), f32::MAX),
        );
        let waivers = (instance.spare > 0).then(|| Waivers::new(instance, start, &row_order, &scales, unit));
        let balance = start.balance.unwrap_or(columns.len() as f32 / rows.len() as f32);
        Self { column_order, row_order, by_column, by_row, x, y, waivers, unit, balance }
    }

    /// The work of one iteration.
    pub fn iteration_work(&self) -> usize {
        (self.by_column.entries() + self.by_row.entries()) / 4
            + (self.x.values.len() + self.y.values.len()) / 2
            + 50
    }

    /// Iterates from a new anchor, then rebalances by how far each side has moved.
    pub fn epoch(&mut self, iterations: usize) {
        let waivers = self.waivers.iter_mut().flat_map(|waivers| [&mut waivers.shares, &mut waivers.price]);
        for block in [&mut self.x, &mut self.y].into_iter().chain(waivers) {
            block.anchors.copy_from_slice(&block.values);
        }
        for iteration in 1..=iterations {
            let anchor = 1.0 / (iteration + 1) as f32;
            let mix = if iteration == iterations { [1.0, 0.0, 0.0] } else { [0.0, 1.0 - anchor, anchor] };
            lp_core::simd::vectorised!(self.iterate(mix));
        }
        let ratio = (self.y.travel() / self.x.travel()).sqrt();
        if ratio.is_normal() {
            let change = (ratio / self.balance).sqrt().clamp(0.25, 4.0);
            self.balance = (self.balance * change).clamp(BALANCE_RANGE.0, BALANCE_RANGE.1);
        }
    }

    #[inline(always)]
    fn iterate(&mut self, mix: [f32; 3]) {
        self.by_column.sum(&self.y.values, &mut self.x.sums);
        self.x.advance(1.0 / self.balance, mix);
        self.by_row.sum(&self.x.reflected, &mut self.y.sums);
        if let Some(waivers) = &mut self.waivers {
            waivers.advance(&mut self.y, self.balance, mix);
        }
        self.y.advance(-self.balance, mix);
    }

    /// The present iterates, with no bound yet. The estimate is x's cost, and a price for what x leaves uncovered.
    pub fn read(&mut self, instance: &Instance) -> Relaxation {
        fn unsorted<T: Default + Clone>(order: &[u32], values: impl Iterator<Item = T>) -> Vec<T> {
            let mut unsorted = vec![T::default(); order.len()];
            order.iter().zip(values).for_each(|(&number, value)| unsorted[number as usize] = value);
            unsorted
        }
        let primal = unsorted(&self.column_order, self.x.values.iter().copied());
        let dual = unsorted(&self.row_order, self.y.values.iter().map(|&y| f64::from(y) * self.unit));
        let shares = self.waivers.as_ref().map_or(&[][..], |waivers| &waivers.shares.values);
        self.by_row.sum(&self.x.values, &mut self.y.sums);
        let mut estimate: f64 =
            primal.iter().zip(&instance.costs).map(|(&x, cost)| f64::from(x) * cost).sum();
        for (place, &row) in self.row_order.iter().enumerate() {
            let demand = self.y.offsets[place] * (1.0 - shares.get(place).unwrap_or(&0.0));
            estimate += f64::from((demand - self.y.sums[place]).max(0.0)) * dual[row as usize];
        }
        let mut waived = Vec::new();
        if let Some(Waivers { price, .. }) = &self.waivers {
            let excess = (shares.iter().sum::<f32>() - price.offsets[0]).max(0.0);
            estimate += f64::from(excess * price.values[0]) * self.unit;
            waived = unsorted(&self.row_order, shares.iter().copied());
        }
        Relaxation { primal, dual, waived, bound: 0.0, estimate, balance: Some(self.balance) }
    }
}

impl Waivers {
    fn new(instance: &Instance, start: &Relaxation, row_order: &[u32], scales: &[f64], unit: f64) -> Self {
        let weight = |row: usize| scales[row] * f64::from(instance.demands[row]);
        let rows = row_order.len() as f64;
        let scale = (0..row_order.len()).map(weight).sum::<f64>() / rows;
        let share = |&row: &u32| {
            [
                start.waived.get(row as usize).map_or(0.0, |&z| z.into()),
                1.0 / (weight(row as usize) + scale),
                0.0,
            ]
        };
        let price = super::pricing::row_terms(instance, &start.dual).1 / unit;
        Self {
            shares: Block::new(row_order.iter().map(share), 1.0),
            price: Block::new([[price, scale / rows, instance.spare as f64]].into_iter(), f32::MAX),
        }
    }

    /// Moves the shares, adds them to the rows' sums, and moves the price.
    #[inline(always)]
    fn advance(&mut self, y: &mut Block, balance: f32, mix: [f32; 3]) {
        let price = self.price.values[0];
        for (sum, (y, demand)) in self.shares.sums.iter_mut().zip(y.values.iter().zip(&y.offsets)) {
            *sum = demand * y - price;
        }
        self.shares.advance(1.0 / balance, mix);
        for (sum, (share, demand)) in y.sums.iter_mut().zip(self.shares.reflected.iter().zip(&y.offsets)) {
            *sum += demand * share;
        }
        self.price.sums[0] = self.shares.reflected.iter().sum();
        self.price.advance(balance, mix);
    }
}
