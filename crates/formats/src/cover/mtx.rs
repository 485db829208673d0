//! A 0/1 matrix in MatrixMarket's layout, whose rows are to be covered.

use lp_core::{Lists, match_matrix};

use super::{Entries, Instance, Kind, Names};
use crate::{Content, Result, matrix};

pub(super) fn read(content: &Content) -> Result<Instance> {
    let table =
        matrix::read(content, &matrix::Options { format: Some(matrix::Format::Mtx), ..Default::default() })?;
    let (matrix, mut lists) = (&table.matrix, Lists::default());
    let mut values = Vec::new();
    for row in 0..matrix.rows() {
        let entries: Vec<(u32, f64)> = match_matrix!(matrix,
            _ => {
                values.resize(matrix.columns(), 0.0);
                matrix.copy_row(row, &mut values);
                (0..).zip(values.iter().copied()).collect()
            },
            sparse => sparse.row(row).0.iter().copied().zip(sparse.row(row).1.iter().copied()).collect(),
        );
        // An entry that is listed twice arrives as 2.
        if let Some((column, value)) = entries.iter().find(|(_, value)| *value < 0.0 || value.fract() != 0.0)
        {
            let place = format!("row {}, column {}", row + 1, column + 1);
            return Err(
                content.error(format!("{place} holds {value}, and a cover needs a matrix of 0 and 1"))
            );
        }
        lists.push(entries.into_iter().filter(|&(_, value)| value != 0.0).map(|(column, _)| column));
    }
    let [rows, columns] = [matrix.rows(), matrix.columns()].map(Names::Numbered);
    Ok(Instance {
        notices: table.notices,
        ..Instance::new(Kind::SetCover, Entries::ByRow(lists), rows, columns)
    })
}
