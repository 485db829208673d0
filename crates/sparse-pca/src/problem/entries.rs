//! Rows, blocks and products of the covariance.

use lp_core::Dense;
use lp_core::linalg::spectral::{LANES, Operator, PanelRow};

use super::{Problem, Storage, add_scaled};
use crate::Component;

impl Problem {
    pub(crate) fn storage(&self) -> &Storage {
        &self.storage
    }

    /// The vectors u for which uuᵀ is subtracted from the stored matrix.
    pub(crate) fn removed(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.removed.iter().map(|removed| &*removed.vector)
    }

    /// Numbers mᵢ for which mᵢ·mⱼ bounds the terms that entry (i, j) is summed from.
    pub(crate) fn magnitudes(&self) -> &[f64] {
        &self.magnitudes
    }

    /// Av.
    pub(crate) fn times(&self, vector: &Component) -> Vec<f64> {
        let mut image = self.storage.times(vector);
        for removed in self.removed() {
            add_scaled(&mut image, -vector.dot(removed), removed);
        }
        image
    }

    /// The rows and columns of these variables.
    pub(crate) fn block(&self, variables: &[usize]) -> Dense<'static, f64> {
        let mut block = self.storage.block(variables);
        for removed in self.removed() {
            let part: Vec<f64> = variables.iter().map(|&variable| removed[variable]).collect();
            (0..part.len()).for_each(|row| add_scaled(block.row_mut(row), -part[row], &part));
        }
        block
    }

    /// Writes the whole rows of these variables to `out`, one after the other.
    pub(crate) fn write_rows(&self, variables: &[usize], out: &mut [f64]) {
        self.storage.write_rows(variables, out);
        for (row, &variable) in out.chunks_exact_mut(self.variables()).zip(variables) {
            self.removed().for_each(|removed| add_scaled(row, -removed[variable], removed));
        }
    }
}

impl Operator for Problem {
    fn size(&self) -> usize {
        self.variables()
    }

    fn apply(&self, panel: &[PanelRow]) -> Vec<PanelRow> {
        let mut image = self.storage.apply(panel);
        for removed in self.removed() {
            let mut shares = [0.0; LANES];
            for (entries, u) in panel.iter().zip(removed) {
                (0..LANES).for_each(|lane| shares[lane] += u * entries[lane]);
            }
            for (entries, u) in image.iter_mut().zip(removed) {
                (0..LANES).for_each(|lane| entries[lane] -= u * shares[lane]);
            }
        }
        image
    }
}
