//! The checker's own covariance: its entries, what earlier components leave of it, and the errors of both.

use lp_core::rounding::gamma;
use lp_core::{Dense, Sparse};
use rayon::prelude::*;

use super::arithmetic::{add_product, subtract_multiple, sum_of_largest, view};
use crate::Component;

/// Rows that one thread computes together from a dense factor.
const BAND: usize = 48;
/// A variance under this many times its rounding error counts as zero.
pub(crate) const SIGNAL_TO_NOISE: f64 = 1e3;

/// The variances whose squares, and sums of those, neither overflow nor lose digits to underflow.
pub(crate) const SAFE_VARIANCES: std::ops::RangeInclusive<f64> = 1e-120..=1e120;

/// What the formulas for the bounds need of a covariance. A search states its bounds by the same formulas, from its
/// own entries.
pub(crate) trait Entries {
    /// The diagonal.
    fn variances(&self) -> &[f64];

    /// Whether it is positive semidefinite by construction. A matrix that was given is never assumed to be.
    fn is_semidefinite(&self) -> bool;

    /// A bound on the spectral norm of the rounding errors in any block of `nonzeros` variables.
    fn rounding_margin(&self, nonzeros: usize) -> f64;

    /// The rows and columns of these variables.
    fn block(&self, variables: &[usize]) -> Dense<'static, f64>;
}

/// A symmetric matrix, or a factor Z with a row for each variable, which stands for ZZᵀ.
#[derive(Clone, Debug)]
pub(crate) enum Stored {
    Matrix(Dense<'static, f64>),
    Factor(Dense<'static, f64>),
    /// Z and its transpose.
    Sparse(Sparse<'static>, Sparse<'static>),
}

impl Stored {
    pub fn sparse(factor: Sparse<'static>) -> Self {
        let transposed = factor.transposed();
        Self::Sparse(factor, transposed)
    }
}

/// The matrix A as the checker computes it from the input, with none of the code that a search runs on.
#[derive(Clone, Debug)]
pub struct Covariance {
    stored: Stored,
    /// A is the stored matrix less uuᵀ for each of these. Each has its reach: the magnitude of the combination of
    /// variables that A maps to u, by which it passes errors on.
    removed: Vec<(Vec<f64>, f64)>,
    variances: Vec<f64>,
    /// An entry that is computed here is within `error`·`magnitudes[i]`·`magnitudes[j]` of the exact one.
    magnitudes: Vec<f64>,
    /// The same before any deflation.
    first_magnitudes: Vec<f64>,
    error: f64,
    is_semidefinite: bool,
}

impl Entries for Covariance {
    fn variances(&self) -> &[f64] {
        &self.variances
    }

    fn is_semidefinite(&self) -> bool {
        self.is_semidefinite
    }

    fn rounding_margin(&self, nonzeros: usize) -> f64 {
        let squares = Vec::from_iter(self.magnitudes.iter().map(|magnitude| magnitude * magnitude));
        let relative = self.error + gamma(2 * (nonzeros + self.removed.len()));
        // The last term covers underflow, where earlier components have left only tiny columns.
        relative * sum_of_largest(&squares, nonzeros) + nonzeros as f64 * f64::MIN_POSITIVE
    }

    fn block(&self, variables: &[usize]) -> Dense<'static, f64> {
        self.restricted(variables).rows(&Vec::from_iter(0..variables.len()))
    }
}

impl Covariance {
    pub(crate) fn new(
        stored: Stored,
        means: Option<Vec<f64>>,
        [variances, magnitudes]: [Vec<f64>; 2],
        error: f64,
        is_semidefinite: bool,
    ) -> Self {
        let (removed, first_magnitudes) =
            (Vec::from_iter(means.map(|means| (means, 0.0))), magnitudes.clone());
        Self { stored, removed, variances, magnitudes, first_magnitudes, error, is_semidefinite }
    }

    pub(super) fn variables(&self) -> usize {
        self.variances.len()
    }

    /// The same matrix on some of its variables.
    pub(super) fn restricted(&self, variables: &[usize]) -> Self {
        let pick = |values: &[f64]| Vec::from_iter(variables.iter().map(|&variable| values[variable]));
        let size = variables.len();
        Self {
            stored: match &self.stored {
                Stored::Matrix(matrix) => {
                    Stored::Matrix(Dense::from_fn(size, size, |i, j| matrix.row(variables[i])[variables[j]]))
                }
                Stored::Factor(factor) => Stored::Factor(factor.select_rows(variables)),
                Stored::Sparse(factor, _) => Stored::sparse(factor.select_rows(variables)),
            },
            removed: self.removed.iter().map(|(vector, reach)| (pick(vector), *reach)).collect(),
            variances: pick(&self.variances),
            magnitudes: pick(&self.magnitudes),
            first_magnitudes: pick(&self.first_magnitudes),
            ..*self
        }
    }

    /// The whole rows of these variables.
    fn rows(&self, variables: &[usize]) -> Dense<'static, f64> {
        let mut rows = Dense::zeros(variables.len(), self.variables());
        match &self.stored {
            Stored::Matrix(matrix) => rows = matrix.select_rows(variables),
            Stored::Factor(factor) => {
                add_product(
                    rows.values_mut(),
                    view(&factor.select_rows(variables)),
                    view(factor).transpose(),
                );
            }
            Stored::Sparse(factor, transposed) => {
                for (place, &variable) in variables.iter().enumerate() {
                    let (row, (records, values)) = (rows.row_mut(place), factor.row(variable));
                    for (&record, value) in records.iter().zip(values) {
                        let (others, theirs) = transposed.row(record as usize);
                        others
                            .iter()
                            .zip(theirs)
                            .for_each(|(&other, entry)| row[other as usize] += value * entry);
                    }
                }
            }
        }
        for (place, &variable) in variables.iter().enumerate() {
            self.removed.iter().for_each(|(u, _)| subtract_multiple(rows.row_mut(place), u[variable], u));
        }
        rows
    }

    /// Calls `visit` on all threads with each variable and its row, in which the diagonal entry is zero.
    pub(super) fn map_rows<T: Send>(
        &self,
        variables: &[usize],
        visit: impl Fn(usize, &mut [f64]) -> T + Sync,
    ) -> Vec<T> {
        let visit_band = |band: &[usize]| {
            let mut rows = self.rows(band);
            let visit_row = |(place, &variable): (usize, &usize)| {
                rows.row_mut(place)[variable] = 0.0;
                visit(variable, rows.row_mut(place))
            };
            Vec::from_iter(band.iter().enumerate().map(visit_row))
        };
        let together = if matches!(self.stored, Stored::Factor(_)) { BAND } else { 1 };
        variables.par_chunks(together).flat_map_iter(visit_band).collect()
    }

    /// Av, and vᵀAv.
    pub(super) fn times(&self, vector: &Component) -> (Vec<f64>, f64) {
        let mut image = vec![0.0; self.variables()];
        for (band, loadings) in vector.indices.chunks(BAND).zip(vector.loadings.chunks(BAND)) {
            let rows = self.rows(band);
            (0..band.len())
                .for_each(|place| subtract_multiple(&mut image, -loadings[place], rows.row(place)));
        }
        let variance = vector.entries().map(|(index, loading)| loading * image[index]).sum();
        (image, variance)
    }

    /// Makes this A − (Av)(Av)ᵀ / vᵀAv, unless vᵀAv is all rounding. Returns vᵀAv.
    pub(super) fn deflate(&mut self, component: &Component) -> f64 {
        let along = |sizes: &[f64]| {
            component.entries().map(|(index, loading)| loading.abs() * sizes[index]).sum::<f64>()
        };
        let (image, variance) = self.times(component);
        if variance > SIGNAL_TO_NOISE * self.error * along(&self.magnitudes).powi(2) {
            let overlap =
                |u: &[f64]| component.entries().map(|(index, loading)| loading * u[index]).sum::<f64>();
            let inherited: f64 = self.removed.iter().map(|(u, reach)| overlap(u).abs() * reach).sum();
            let reach = (along(&self.first_magnitudes) + inherited) / variance.sqrt();
            let vector = Vec::from_iter(image.iter().map(|entry| entry / variance.sqrt()));
            for (variable, entry) in vector.iter().enumerate() {
                self.variances[variable] -= entry * entry;
                self.magnitudes[variable] += entry.abs() * reach;
            }
            self.error += gamma(2 * component.indices.len() + 8);
            self.removed.push((vector, reach));
        }
        variance
    }
}
