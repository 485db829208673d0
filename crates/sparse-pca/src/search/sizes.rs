//! The largest entries of each row of the covariance, for the heuristic's starts and Gershgorin's bound.

use lp_core::Control;
use lp_core::top_k::sum_of_largest;
use rayon::prelude::*;

use super::neighbours::{Neighbours, Row};
use super::table::{STRIP, Table, Terms};
use crate::largest::{largest, largest_size};
use crate::{Method, Problem};

/// Up to this many variables, sweeping a table of all entries is quicker than making lists.
const MAX_TABULATED: usize = 1024;

pub(crate) enum Sizes {
    Lists(Neighbours),
    /// All sizes off the diagonal, divided by `unit`.
    Table {
        table: Table,
        unit: f64,
    },
}

impl Sizes {
    /// Lists for the methods that need them. `None` if `control` stops the pass.
    pub fn of(problem: &Problem, nonzeros: usize, method: Method, control: &Control) -> Option<Self> {
        let size = problem.variables();
        if size > MAX_TABULATED || matches!(method, Method::Auto | Method::SdpRound) {
            return Neighbours::find(problem, nonzeros, vec![1.0; size], control).map(Self::Lists);
        }
        let unit = largest_size(problem.magnitudes()).powi(2).max(f64::MIN_POSITIVE);
        let (mut table, mut rows, scale) = (Table::default(), vec![0.0; STRIP * size], 1.0 / unit);
        table.reset(size);
        for (strip, variables) in table.strips_mut().zip(Vec::from_iter(0..size).chunks(STRIP)) {
            problem.write_rows(variables, &mut rows[..variables.len() * size]);
            for (lane, (row, &variable)) in rows.chunks_exact(size).zip(variables).enumerate() {
                strip
                    .iter_mut()
                    .zip(row)
                    .for_each(|(column, entry)| column.0[lane] = (entry.abs() * scale) as f32);
                strip[variable].0[lane] = 0.0;
            }
        }
        Some(Self::Table { table, unit })
    }

    /// For each row, about the sum of its `count` largest squares. Lists must have equal weights.
    pub fn squares(&self, count: usize) -> Vec<f64> {
        match self {
            Self::Lists(lists) => {
                let sum =
                    |row: &Row| row.entries.iter().take(count).map(|entry| entry.size * entry.size).sum();
                lists.rows.iter().map(sum).collect()
            }
            Self::Table { table, unit } => {
                let mut sums = Vec::new();
                table.sum_largest(&vec![1.0; table.size()], count, Terms::Squared, &mut sums);
                sums.into_iter().map(|sum| f64::from(sum) * unit * unit).collect()
            }
        }
    }

    /// For each row i, a bound on the sum of its `count` largest |aᵢⱼ|·wⱼ, where no weight is above one.
    pub fn row_sums(&self, weights: &[f64], count: usize) -> Vec<f64> {
        match self {
            Self::Lists(lists) => listed_sums(lists, weights, count),
            Self::Table { table, unit } => {
                /// More than underflow can take from a sum.
                const UNDERFLOW: f64 = 1e-34;
                let (mut sums, narrow) =
                    (Vec::new(), Vec::from_iter(weights.iter().map(|&weight| weight as f32)));
                table.sum_largest(&narrow, count, Terms::Plain, &mut sums);
                let raised = unit * (1.0 + (count + 8) as f64 * f64::from(f32::EPSILON));
                sums.into_iter().map(|sum| (f64::from(sum) + UNDERFLOW) * raised).collect()
            }
        }
    }
}

fn listed_sums(lists: &Neighbours, weights: &[f64], count: usize) -> Vec<f64> {
    let growth: Vec<f64> = weights.iter().zip(&lists.weights).map(|(new, old)| new / old).collect();
    let fastest = largest(&growth, count);
    let sum = |terms: &mut Vec<f64>, Row { entries, tail }: &Row| {
        terms.clear();
        terms.extend(entries.iter().map(|entry| entry.size * growth[entry.place]));
        // Any of the variables whose weights grew most may be among those that are not listed.
        terms.extend(fastest.iter().map(|entry| tail * entry.size));
        sum_of_largest(terms, count)
    };
    lists.rows.par_iter().with_min_len(256).map_init(Vec::new, sum).collect()
}
