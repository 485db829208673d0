//! Matrices that are known by their products.

use rayon::prelude::*;

use super::panel::add_scaled;
use crate::linalg::{View, product};
use crate::simd::vectorised;
use crate::{Dense, Sparse};

/// The number of vectors that are multiplied together. A product is bound by reading the matrix, so four cost
/// little more than one; more would need more products in all before they converge.
pub const LANES: usize = 4;

/// One entry from each of [`LANES`] vectors. A slice of these is a panel.
pub type PanelRow = [f64; LANES];

/// Rows of a sparse product that one thread takes at a time.
const ROWS_PER_TASK: usize = 512;
/// A part of a product with MᵀM has its own sums, so it takes at least this many entries for each of them.
const ENTRIES_PER_SLOT: usize = 32;
/// The most such parts, and so the most threads that one product uses.
const MAX_PARTS: usize = 32;

/// A symmetric matrix.
pub trait Operator: Sync {
    /// The number of rows and of columns.
    fn size(&self) -> usize;

    /// The product with each vector of the panel.
    fn apply(&self, panel: &[PanelRow]) -> Vec<PanelRow>;
}

impl Operator for Dense<'_, f64> {
    fn size(&self) -> usize {
        self.rows()
    }

    fn apply(&self, panel: &[PanelRow]) -> Vec<PanelRow> {
        dense_times(self.factor(), panel)
    }
}

/// A dense matrix times a panel, on all threads.
pub fn dense_times(matrix: View<'_, f64>, panel: &[PanelRow]) -> Vec<PanelRow> {
    let panel = View::from_row_major_slice(panel.as_flattened(), panel.len(), LANES);
    product(matrix, panel).values().as_chunks().0.to_vec()
}

/// A sparse matrix times a panel, on all threads.
pub fn sparse_times(matrix: &Sparse<'_>, panel: &[PanelRow]) -> Vec<PanelRow> {
    assert_eq!(matrix.columns(), panel.len(), "a panel has an entry for each column");
    let mut out = vec![[0.0; LANES]; matrix.rows()];
    out.par_chunks_mut(ROWS_PER_TASK).enumerate().for_each(|(task, out)| {
        vectorised!({
            for (row, out) in (task * ROWS_PER_TASK..).zip(out) {
                // SAFETY: a `Sparse` has no index past its columns, and the panel has that many entries.
                *out = unsafe { row_times(matrix.row(row), panel, |entry| *entry) };
            }
        });
    });
    out
}

/// # Safety
/// Every index is a place in `panel`. This loop is most of a plain PCA, so it does not test them.
#[inline(always)]
unsafe fn row_times<T>(
    (indices, values): (&[u32], &[f64]),
    panel: &[T],
    lanes: impl Fn(&T) -> PanelRow,
) -> PanelRow {
    // SAFETY: the caller promises that the index is in the panel.
    let entry = |index: u32| lanes(unsafe { panel.get_unchecked(index as usize) });
    // Two sums, so that an addition need not wait for the one before.
    let (mut even, mut odd) = ([0.0; LANES], [0.0; LANES]);
    let ((index_pairs, last_index), (value_pairs, last_value)) =
        (indices.as_chunks::<2>(), values.as_chunks::<2>());
    for (indices, values) in index_pairs.iter().zip(value_pairs) {
        even = add_scaled(even, values[0], entry(indices[0]));
        odd = add_scaled(odd, values[1], entry(indices[1]));
    }
    if let (&[index], &[value]) = (last_index, last_value) {
        even = add_scaled(even, value, entry(index));
    }
    add_scaled(even, 1.0, odd)
}

/// MᵀM times a panel, for a sparse M, on all threads. Each row is read once, for both products.
pub fn sparse_gram_times(matrix: &Sparse<'_>, panel: &[PanelRow]) -> Vec<PanelRow> {
    /// An entry shares its cache line with its sum, so that the second product finds the line at hand.
    #[derive(Clone, Copy)]
    #[repr(align(64))]
    struct Slot {
        entry: PanelRow,
        sum: PanelRow,
    }
    assert_eq!(matrix.columns(), panel.len(), "a panel has an entry for each column");
    let stored = matrix.values().len();
    let parts = (stored / (ENTRIES_PER_SLOT * panel.len().max(1))).clamp(1, MAX_PARTS);
    let parts = 1 << parts.ilog2();
    let first_row = |part: usize| matrix.starts().partition_point(|&start| start < stored * part / parts);
    let of_part = |part: usize| {
        let mut slots: Vec<Slot> = panel.iter().map(|&entry| Slot { entry, sum: [0.0; LANES] }).collect();
        let (rows, all) = (first_row(part)..first_row(part + 1), &mut slots[..]);
        vectorised(
            #[inline(always)]
            move || {
                for row in rows {
                    let (indices, values) = matrix.row(row);
                    // SAFETY: a `Sparse` has no index past its columns, and there is a slot for each.
                    let product = unsafe { row_times((indices, values), all, |slot| slot.entry) };
                    for (&index, &value) in indices.iter().zip(values) {
                        // SAFETY: as above.
                        let slot = unsafe { all.get_unchecked_mut(index as usize) };
                        slot.sum = add_scaled(slot.sum, value, product);
                    }
                }
            },
        );
        slots
    };
    let parts: Vec<Vec<Slot>> = (0..parts).into_par_iter().map(of_part).collect();
    let total =
        |place: usize| parts.iter().fold([0.0; LANES], |sum, slots| add_scaled(sum, 1.0, slots[place].sum));
    (0..panel.len()).into_par_iter().with_min_len(8 * ROWS_PER_TASK).map(total).collect()
}
