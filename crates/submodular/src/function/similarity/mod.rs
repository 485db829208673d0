//! How alike two items are.

mod blocks;

use lp_core::{Dense, Matrix};
use rayon::prelude::*;

use crate::Result;
use crate::entries::{self, for_each_in_row, widen};
use crate::error::{LARGEST_NUMBER, ensure};
use crate::function::distances::EARTH_RADIUS;
use crate::function::{Distances, Metric};
use crate::numeric::sum_pairs;

/// Mirrored entries of a precomputed matrix may differ by this share of the largest, as rounded ones do.
const SYMMETRY_TOLERANCE: f64 = 1e-5;
/// Rows whose similarities are computed together, so that each other row is fetched once for all of them.
const ROWS_TOGETHER: usize = 16;

/// A symmetric similarity that is never negative, computed on demand. Clones share the data.
///
/// | Metric | Similarity |
/// |---|---|
/// | `Sqeuclidean` | exp(−‖x − y‖² / σ²) |
/// | `Euclidean` | exp(−‖x − y‖ / σ) |
/// | `Haversine` | exp(−kilometres / σ) |
/// | `Cosine` | (1 + cos) / 2 |
/// | `Precomputed` | The entries of a square matrix; a missing one is 0 |
///
/// All but the last are positive semidefinite.
#[derive(Clone, Debug)]
pub struct Similarity<'a> {
    pub(crate) distances: Distances<'a>,
    bandwidth: Option<f64>,
    /// What a distance is multiplied by in the exponent.
    pub(crate) decay: f64,
}

impl<'a> Similarity<'a> {
    /// The similarity of the rows of `matrix`. The bandwidth σ is by default the root of the mean squared
    /// distance between rows.
    pub fn new(matrix: Matrix<'a>, metric: Metric, bandwidth: Option<f64>) -> Result<Self> {
        if matches!(metric, Metric::Cosine | Metric::Precomputed) {
            ensure!(
                bandwidth.is_none(),
                Invalid,
                "a bandwidth applies only to the Euclidean metrics and haversine"
            );
            let distances =
                if metric == Metric::Cosine { Distances::new(matrix, metric)? } else { table(matrix)? };
            return Ok(Self { distances, bandwidth, decay: 0.0 });
        }
        let distances = Distances::new(matrix, metric)?;
        let sigma = bandwidth.unwrap_or_else(|| match metric {
            Metric::Haversine => {
                let unit_vectors = Dense::from_fn(distances.candidates(), 3, |row, axis| {
                    distances.from.unit_vector(row)[axis]
                });
                EARTH_RADIUS * typical_distance(&unit_vectors.into())
            }
            _ => typical_distance(&distances.from.matrix),
        });
        ensure!(
            (1e-100..=1e10 * LARGEST_NUMBER).contains(&sigma),
            Invalid,
            "the bandwidth must be positive, not {sigma:?}"
        );
        let decay = if metric == Metric::Sqeuclidean { sigma.powi(-2) } else { sigma.recip() };
        Ok(Self { distances, bandwidth: Some(sigma), decay })
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.distances.candidates()
    }

    /// σ, under the metrics that have one.
    pub fn bandwidth(&self) -> Option<f64> {
        self.bandwidth
    }

    /// Whether the matrix of similarities is known to be positive semidefinite.
    pub(crate) fn is_kernel(&self) -> bool {
        self.distances.metric() != Metric::Precomputed
    }

    /// The similarity of two items.
    pub fn get(&self, a: usize, b: usize) -> f64 {
        match self.distances.metric() {
            Metric::Precomputed => self.distances.get(a.min(b), a.max(b)),
            _ if a == b => 1.0,
            Metric::Cosine => (1.0 - 0.5 * self.distances.get(a, b)).max(0.0),
            _ => (-self.decay * self.distances.get(a, b)).exp(),
        }
    }

    /// For each of `items`, the sum of its similarities to `others`.
    pub(crate) fn sums(&self, items: &[usize], others: &[usize]) -> Vec<f64> {
        let mut sums = vec![0.0; items.len()];
        sums.par_chunks_mut(ROWS_TOGETHER).zip(items.par_chunks(ROWS_TOGETHER)).for_each(|(sums, items)| {
            for &other in others {
                sums.iter_mut().zip(items).for_each(|(sum, &item)| *sum += self.get(item, other));
            }
        });
        sums
    }

    /// For each of `items`, the sum of its similarities to all items.
    pub(crate) fn degrees(&self, items: &[usize]) -> Vec<f64> {
        if self.is_kernel() {
            return self.sums(items, &(0..self.items()).collect::<Vec<_>>());
        }
        let row_sum = |&item: &usize| {
            let mut sum = 0.0;
            for_each_in_row(&self.distances.from.matrix, item, |_, entry| sum += entry);
            sum
        };
        items.par_iter().map(row_sum).collect()
    }

    /// All n² similarities.
    pub fn to_matrix(&self) -> Matrix<'static> {
        let all = Vec::from_iter(0..self.items());
        if self.is_kernel() {
            self.blocks().rows(&all).into()
        } else {
            self.distances.from.matrix.select_rows(&all)
        }
    }

    /// A copy for some items, which are renumbered.
    pub(crate) fn restricted(&self, items: &[usize]) -> Similarity<'static> {
        Similarity {
            distances: self.distances.restricted(items, items),
            bandwidth: self.bandwidth,
            decay: self.decay,
        }
    }
}

fn table(matrix: Matrix<'_>) -> Result<Distances<'_>> {
    let (rows, columns) = (matrix.rows(), matrix.columns());
    ensure!(
        rows == columns && rows > 0,
        Invalid,
        "a matrix of similarities must be square, not {rows} × {columns}"
    );
    entries::check(&matrix, Some("a matrix of similarities"))?;
    let table = Distances::of(matrix, None, Metric::Precomputed);
    let (mut largest, mut worst) = (0.0_f64, (0.0, 0, 0));
    for row in 0..rows {
        for_each_in_row(&table.from.matrix, row, |column, entry| {
            largest = largest.max(entry);
            let difference = (entry - table.get(column, row)).abs();
            if difference > worst.0 {
                worst = (difference, row, column);
            }
        });
    }
    let (difference, row, column) = (worst.0, worst.1 + 1, worst.2 + 1);
    ensure!(
        difference <= SYMMETRY_TOLERANCE * largest,
        Invalid,
        "a matrix of similarities must be symmetric, but entries ({row}, {column}) and ({column}, {row}) differ"
    );
    Ok(table)
}

/// The root of the mean squared distance between rows, which is twice the total variance; 1 if all are equal.
fn typical_distance(matrix: &Matrix) -> f64 {
    let rows = matrix.rows();
    let (mut means, mut zeros) = (vec![0.0; matrix.columns()], vec![rows; matrix.columns()]);
    let squares: f64 = lp_core::match_matrix!(
        matrix,
        dense => {
            for row in dense.iter_rows() {
                means.iter_mut().zip(row).for_each(|(mean, &entry)| *mean += widen(entry));
            }
            means.iter_mut().for_each(|mean| *mean /= rows as f64);
            dense.iter_rows().map(|row| sum_pairs(row, &means, |entry, mean| (widen(entry) - mean).powi(2))).sum()
        },
        sparse => {
            for (_, column, entry) in sparse.entries() {
                means[column as usize] += entry;
                zeros[column as usize] -= 1;
            }
            means.iter_mut().for_each(|mean| *mean /= rows as f64);
            let stored = sparse.entries().map(|(_, column, entry)| (entry - means[column as usize]).powi(2));
            stored.chain(means.iter().zip(zeros).map(|(mean, zeros)| zeros as f64 * mean * mean)).sum()
        },
    );
    let distance = (2.0 * squares / rows as f64).sqrt();
    if distance > 1e-100 { distance } else { 1.0 }
}
