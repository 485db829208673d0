//! The three forms of a covariance, and the products with each.

use std::sync::OnceLock;

use lp_core::linalg::spectral::{LANES, PanelRow, dense_times, sparse_gram_times, sparse_times};
use lp_core::linalg::{View, add_product, product, set_product};
use lp_core::simd::vectorised;
use lp_core::{Dense, Sparse, distance};
use rayon::prelude::*;

use crate::Component;

/// The most rows of a covariance that is given as such. It then takes 3.2 GB.
pub(super) const MAX_GIVEN: usize = 20_000;

/// A symmetric matrix, or a factor Z with a row for each variable, which stands for ZZᵀ.
#[derive(Debug)]
pub(crate) enum Storage {
    Matrix(Dense<'static, f64>),
    Dense(Dense<'static, f64>),
    Sparse(SparseFactor),
}

/// A sparse Z, with its transpose once that is needed.
#[derive(Debug)]
pub(crate) struct SparseFactor {
    pub by_variable: Sparse<'static>,
    by_record: OnceLock<Sparse<'static>>,
}

impl SparseFactor {
    pub(super) fn new(by_variable: Sparse<'static>) -> Self {
        Self { by_variable, by_record: OnceLock::new() }
    }

    pub fn by_record(&self) -> &Sparse<'static> {
        self.by_record.get_or_init(|| self.by_variable.transposed())
    }
}

impl Storage {
    /// The number of columns of Z, if there is one.
    pub fn records(&self) -> Option<usize> {
        match self {
            Self::Matrix(_) => None,
            Self::Dense(factor) => Some(factor.columns()),
            Self::Sparse(factor) => Some(factor.by_variable.columns()),
        }
    }

    /// The matrix that this stands for, times a panel.
    pub fn apply(&self, panel: &[PanelRow]) -> Vec<PanelRow> {
        match self {
            Self::Matrix(_) => self.to_variables(panel),
            Self::Dense(factor) => dense_gram_times(factor.factor().transpose(), panel),
            Self::Sparse(factor) => sparse_gram_times(factor.by_record(), panel),
        }
    }

    /// ZᵀZ times a panel.
    pub fn apply_to_records(&self, panel: &[PanelRow]) -> Vec<PanelRow> {
        match self {
            Self::Matrix(stored) | Self::Dense(stored) => dense_gram_times(stored.factor(), panel),
            Self::Sparse(SparseFactor { by_variable, .. }) => sparse_gram_times(by_variable, panel),
        }
    }

    /// Z, or the matrix, times a panel.
    pub fn to_variables(&self, panel: &[PanelRow]) -> Vec<PanelRow> {
        match self {
            Self::Matrix(stored) | Self::Dense(stored) => dense_times(stored.factor(), panel),
            Self::Sparse(SparseFactor { by_variable, .. }) => sparse_times(by_variable, panel),
        }
    }

    /// The combination of the stored rows: Zᵀv, or the matrix times v.
    fn combined(&self, vector: &Component) -> Vec<f64> {
        match self {
            Self::Matrix(stored) | Self::Dense(stored) => {
                let mut sum = vec![0.0; stored.columns()];
                add_rows(&mut sum, stored, vector.entries());
                sum
            }
            Self::Sparse(SparseFactor { by_variable, .. }) => {
                let mut sum = vec![0.0; by_variable.columns()];
                vector
                    .entries()
                    .for_each(|(index, loading)| scatter(&mut sum, loading, by_variable.row(index)));
                sum
            }
        }
    }

    /// vᵀAv, from the rows of v's support alone.
    pub(super) fn quadratic_form(&self, vector: &Component) -> f64 {
        let sum = self.combined(vector);
        if matches!(self, Self::Matrix(_)) { vector.dot(&sum) } else { distance::dot(&sum, &sum) }
    }

    /// The product with one sparse vector.
    pub(super) fn times(&self, vector: &Component) -> Vec<f64> {
        let sum = self.combined(vector);
        match self {
            Self::Matrix(_) => sum,
            Self::Dense(factor) => factor.iter_rows().map(|row| distance::dot(row, &sum)).collect(),
            Self::Sparse(factor) => {
                let (by_record, mut image) = (factor.by_record(), vec![0.0; factor.by_variable.rows()]);
                for (record, &score) in sum.iter().enumerate().filter(|(_, score)| **score != 0.0) {
                    scatter(&mut image, score, by_record.row(record));
                }
                image
            }
        }
    }

    /// Writes these rows to `out`, one after the other.
    pub(super) fn write_rows(&self, variables: &[usize], out: &mut [f64]) {
        match self {
            Self::Matrix(matrix) => {
                let rows = out.chunks_exact_mut(matrix.columns());
                rows.zip(variables).for_each(|(out, &variable)| out.copy_from_slice(matrix.row(variable)));
            }
            Self::Dense(factor) => {
                set_product(out, factor.select_rows(variables).factor(), factor.factor().transpose());
            }
            Self::Sparse(factor) => {
                write_sparse_rows(&factor.by_variable, factor.by_record(), variables, out)
            }
        }
    }

    pub(super) fn block(&self, variables: &[usize]) -> Dense<'static, f64> {
        let size = variables.len();
        match self {
            Self::Matrix(matrix) => {
                let mut block = Dense::zeros(size, size);
                for (place, &variable) in variables.iter().enumerate() {
                    let row = matrix.row(variable);
                    block
                        .row_mut(place)
                        .iter_mut()
                        .zip(variables)
                        .for_each(|(out, &other)| *out = row[other]);
                }
                block
            }
            Self::Dense(factor) => {
                let chosen = factor.select_rows(variables);
                product(chosen.factor(), chosen.factor().transpose())
            }
            Self::Sparse(SparseFactor { by_variable, .. }) => {
                let (chosen, all) = (by_variable.select_rows(variables), Vec::from_iter(0..size));
                let mut block = Dense::zeros(size, size);
                write_sparse_rows(&chosen, &chosen.transposed(), &all, block.values_mut());
                block
            }
        }
    }

    pub(super) fn restricted(&self, variables: &[usize]) -> Self {
        match self {
            Self::Matrix(_) => Self::Matrix(self.block(variables)),
            Self::Dense(factor) => Self::Dense(factor.select_rows(variables)),
            Self::Sparse(factor) => {
                Self::Sparse(SparseFactor::new(factor.by_variable.select_rows(variables)))
            }
        }
    }
}

/// MᵀM times a panel. Each band of rows serves both products while it is in the cache.
fn dense_gram_times(matrix: View<'_, f64>, panel: &[PanelRow]) -> Vec<PanelRow> {
    /// The entries of a band: a quarter of a megabyte.
    const BAND: usize = 1 << 15;
    /// Each part has its own sums, and takes one thread.
    const PARTS: usize = 16;
    let panel = View::from_row_major_slice(panel.as_flattened(), panel.len(), LANES);
    let height = (BAND / matrix.ncols()).max(8);
    let bands = Vec::from_iter((0..matrix.nrows()).step_by(height));
    let of_part = |firsts: &[usize]| {
        let (mut sums, mut images) = (vec![0.0; matrix.ncols() * LANES], Vec::new());
        for &first in firsts {
            let band = matrix.subrows(first, height.min(matrix.nrows() - first));
            images.resize(band.nrows() * LANES, 0.0);
            set_product(&mut images, band, panel);
            // Transposed, so that the product's vectors run along the band's long side.
            add_product(
                &mut sums,
                View::from_row_major_slice(&images, band.nrows(), LANES).transpose(),
                band,
            );
        }
        sums
    };
    let parts: Vec<Vec<f64>> = bands.par_chunks(bands.len().div_ceil(PARTS)).map(of_part).collect();
    let total = |place: usize| {
        std::array::from_fn(|lane| parts.iter().map(|sums| sums[lane * matrix.ncols() + place]).sum())
    };
    (0..matrix.ncols()).map(total).collect()
}

fn write_sparse_rows(by_variable: &Sparse<'_>, by_record: &Sparse<'_>, variables: &[usize], out: &mut [f64]) {
    for (out, &variable) in out.chunks_exact_mut(by_variable.rows().max(1)).zip(variables) {
        out.fill(0.0);
        let (records, values) = by_variable.row(variable);
        for (&record, &value) in records.iter().zip(values) {
            scatter(out, value, by_record.row(record as usize));
        }
    }
}

#[inline]
fn scatter(sum: &mut [f64], factor: f64, (indices, values): (&[u32], &[f64])) {
    indices.iter().zip(values).for_each(|(&index, value)| sum[index as usize] += factor * value);
}

/// Adds these multiples of the matrix's rows to `sum`. Four go together, since a store costs more than a load.
pub(crate) fn add_rows(
    sum: &mut [f64],
    matrix: &Dense<'_, f64>,
    mut multiples: impl Iterator<Item = (usize, f64)>,
) {
    while let Some((first, factor)) = multiples.next() {
        let [b, c, d] = [(); 3].map(|()| multiples.next().unwrap_or((first, 0.0)));
        let [a, b, c, d] = [(first, factor), b, c, d].map(|(row, factor)| (matrix.row(row), factor));
        vectorised!({
            for (sum, (((w, x), y), z)) in sum.iter_mut().zip(a.0.iter().zip(b.0).zip(c.0).zip(d.0)) {
                *sum += (a.1 * w + b.1 * x) + (c.1 * y + d.1 * z);
            }
        });
    }
}
