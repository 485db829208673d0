//! Records in the coordinates of some components.

use lp_core::linalg::set_product;
use lp_core::{Dense, Matrix};
use rayon::prelude::*;

use crate::problem::add_scaled;
use crate::{Component, Error, Result, Standardisation};

/// Entries of dense records that one thread converts at a time, so that they stay in its cache.
const ENTRIES_PER_TASK: usize = 1 << 16;

/// A row for each record and a column for each component. The records need not be those that were analysed.
pub fn scores(
    records: &Matrix<'_>,
    Standardisation { means, scales }: &Standardisation,
    components: &[Component],
) -> Result<Dense<'static, f64>> {
    let (width, count) = (records.columns(), components.len());
    let fits = |component: &Component| component.indices.iter().all(|&index| index < width);
    if means.len() != width
        || scales.len() != width
        || count == 0
        || width == 0
        || !components.iter().all(fits)
    {
        return Err(Error::Option(format!("the components do not fit records of {width} columns")));
    }
    let mut weights = Dense::zeros(width, count);
    for (number, component) in components.iter().enumerate() {
        component
            .entries()
            .for_each(|(index, loading)| weights.row_mut(index)[number] = loading / scales[index]);
    }
    let mut scores = Dense::zeros(records.rows(), count);
    if let Matrix::Sparse(sparse) = records {
        let mut origin = vec![0.0; count];
        means.iter().zip(weights.iter_rows()).for_each(|(mean, row)| add_scaled(&mut origin, -mean, row));
        scores.values_mut().par_chunks_mut(count).enumerate().for_each(|(record, out)| {
            out.copy_from_slice(&origin);
            let (indices, values) = sparse.row(record);
            indices
                .iter()
                .zip(values)
                .for_each(|(&index, &value)| add_scaled(out, value, weights.row(index as usize)));
        });
        return Ok(scores);
    }
    let together = ENTRIES_PER_TASK.div_ceil(width).max(8);
    scores.values_mut().par_chunks_mut(together * count).enumerate().for_each(|(task, out)| {
        let mut centred = Dense::zeros(out.len() / count, width);
        for row in 0..centred.rows() {
            records.copy_row(task * together + row, centred.row_mut(row));
            add_scaled(centred.row_mut(row), -1.0, means);
        }
        set_product(out, centred.factor(), weights.factor());
    });
    Ok(scores)
}
