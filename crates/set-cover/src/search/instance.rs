//! Covers of an instance, the parts that are cut from it, and the step of its costs.

use std::sync::Arc;

use super::indices::{Lists, pick, places};
pub(crate) use crate::problem::Instance;

/// Columns that cover an instance, and their cost.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Cover {
    pub columns: Vec<u32>,
    pub cost: f64,
}

impl Cover {
    /// Takes `other` in place of this cover if it is cheaper.
    pub fn keep_cheaper(&mut self, other: Cover) {
        if other.cost < self.cost {
            *self = other;
        }
    }
}

impl Instance {
    /// The number of ones in the matrix.
    pub fn size(&self) -> usize {
        self.columns.items().len()
    }

    /// Whether there are so many columns for each row that a core of them is much smaller than the whole.
    pub fn is_wide(&self) -> bool {
        self.column_count() > 3 * self.row_count()
    }

    /// About how many entries a search works on: those of ten columns for each row, at most.
    pub fn working_size(&self) -> usize {
        let share = (10.0 * self.row_count() as f64 / self.column_count().max(1) as f64).min(1.0);
        (share * self.size() as f64) as usize + self.column_count() / 4
    }

    /// Whether every row has to be covered, and once is enough.
    pub fn is_plain(&self) -> bool {
        self.spare == 0 && self.demands.iter().all(|&demand| demand == 1)
    }

    pub fn has_equal_costs(&self) -> bool {
        self.costs.iter().all(|&cost| cost == self.costs[0])
    }

    pub fn cost_of(&self, columns: &[u32]) -> f64 {
        columns.iter().fold(0.0, |sum, &column| sum + self.costs[column as usize])
    }

    pub fn cover(&self, columns: Vec<u32>) -> Cover {
        Cover { cost: self.cost_of(&columns), columns }
    }

    /// The demand that each row has left once these columns are taken.
    pub fn demands_after(&self, taken: &[u32]) -> Vec<u32> {
        let mut demands = self.demands.clone();
        for &row in taken.iter().flat_map(|&column| &self.columns[column]) {
            demands[row as usize] = demands[row as usize].saturating_sub(1);
        }
        demands
    }

    /// What is left to decide when `taken` are chosen and only `free` may join them. `None` if that is no cover.
    pub fn part(&self, free: &[u32], taken: Vec<u32>) -> Option<Part> {
        let demands = self.demands_after(&taken);
        let mut lengths = vec![0; self.row_count()];
        for &column in free {
            self.columns[column].iter().for_each(|&row| lengths[row as usize] += 1);
        }
        let (mut rows, mut spare) = (Vec::new(), self.spare);
        for (row, (&demand, &length)) in (0..).zip(demands.iter().zip(&lengths)) {
            if length < demand {
                spare = spare.checked_sub(1)?;
            } else if demand > 0 {
                rows.push(row);
            }
        }
        if spare >= rows.len() {
            (rows, spare) = (Vec::new(), 0);
        }
        let places = places(&rows, self.row_count());
        let mut lists = Lists::default();
        let columns: Vec<u32> = free
            .iter()
            .copied()
            .filter(|&column| lists.push_mapped(&self.columns[column], &places))
            .collect();
        let mut instance = Self::counted(pick(&self.costs, &columns), lists, pick(&lengths, &rows));
        (instance.demands, instance.spare) = (pick(&demands, &rows), spare);
        Some(Part { instance: Arc::new(instance), columns, rows, taken })
    }
}

/// An instance that was cut from a parent. The numbers here are the parent's.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub instance: Arc<Instance>,
    /// The parent's number of each column.
    pub columns: Vec<u32>,
    /// The parent's number of each row.
    pub rows: Vec<u32>,
    /// Columns that were chosen in cutting it.
    pub taken: Vec<u32>,
}

impl Part {
    /// All of the parent, without a copy.
    pub fn whole(parent: &Arc<Instance>) -> Self {
        let all = |count: usize| (0..count as u32).collect();
        let (columns, rows) = (all(parent.column_count()), all(parent.row_count()));
        Self { instance: Arc::clone(parent), columns, rows, taken: Vec::new() }
    }

    /// The parent's cover that a cover of the part stands for.
    pub fn lift(&self, columns: &[u32]) -> Vec<u32> {
        let mut lifted = pick(&self.columns, columns);
        lifted.extend(&self.taken);
        lifted
    }

    /// A multiplier for each of the parent's `rows` rows: 0 for those that are not in the part.
    pub fn lift_dual(&self, dual: &[f64], rows: usize) -> Vec<f64> {
        let mut lifted = vec![0.0; rows];
        self.rows.iter().zip(dual).for_each(|(&row, &y)| lifted[row as usize] = y);
        lifted
    }

    /// A part of this part, as a part of the parent.
    pub fn then(&self, inner: Part) -> Self {
        let (columns, rows) = (pick(&self.columns, &inner.columns), pick(&self.rows, &inner.rows));
        Self { taken: self.lift(&inner.taken), instance: inner.instance, columns, rows }
    }
}

/// The step by which the costs of covers can differ: 1 for integers, 0.05 for prices such as 1.25 and 3.10.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Grain(Option<f64>);

impl Grain {
    /// Above the rounding error of a sum of costs, relatively.
    const NOISE: f64 = 1e-12;

    pub fn of(costs: &[f64]) -> Self {
        let in_units_of = |scale: f64| {
            let divisor = costs.iter().try_fold(0, |divisor, &cost| {
                let units = (cost * scale + 0.5) as u64;
                let is_whole = units < 1 << 40 && (cost * scale - units as f64).abs() <= 1e-15 * units as f64;
                is_whole.then(|| if divisor == 1 { 1 } else { greatest_common_divisor(divisor, units) })
            });
            divisor.filter(|&divisor| divisor > 0).map(|divisor| divisor as f64 / scale)
        };
        Self([1.0, 1e2, 1e4].into_iter().find_map(in_units_of))
    }

    pub fn step(self) -> Option<f64> {
        self.0
    }

    /// A cover improves on one of this `cost` only if it costs no more than the limit.
    pub fn limit(self, cost: f64) -> f64 {
        let noise = Self::NOISE * cost;
        cost - self.0.map_or(noise, |step| (step * (1.0 - 1e-6) - noise).max(step / 2.0))
    }

    /// The least cost of a cover that a bound, computed with the usual rounding errors, allows.
    pub fn round_up(self, bound: f64) -> f64 {
        let bound = bound * (1.0 - Self::NOISE);
        self.0.map_or(bound, |step| (bound / step - 1e-6).ceil() * step)
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grain_is_the_largest_step_that_divides_every_cost() {
        assert_eq!(Grain::of(&[4.0, 10.0]).step(), Some(2.0));
        assert_eq!(Grain::of(&[1.25, 3.1]).step(), Some(0.05));
        assert_eq!(Grain::of(&[1.0, 1e-9]).step(), None);
        assert_eq!(Grain::of(&[1.0, std::f64::consts::PI]).step(), None);
        let whole = Grain::of(&[1.0]);
        assert!((6.0..6.01).contains(&whole.limit(7.0)));
        assert_eq!([whole.round_up(6.0 + 1e-13), whole.round_up(6.01)], [6.0, 7.0]);
    }
}
