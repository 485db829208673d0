//! A matrix of 0 and 1: in MatrixMarket's layout, whose rows are to be covered, or as a table whose rows are sets.

use lp_core::{Lists, Matrix, match_matrix};

use super::{Entries, Instance, Kind, Names, Options};
use crate::{Content, Result, excerpt, matrix};

pub(super) fn read(content: &Content) -> Result<Instance> {
    let table =
        matrix::read(content, &matrix::Options { format: Some(matrix::Format::Mtx), ..Default::default() })?;
    let (matrix, lists) = (&table.matrix, ones(content, &table.matrix)?);
    let [rows, columns] = [matrix.rows(), matrix.columns()].map(Names::Numbered);
    Ok(Instance {
        notices: table.notices,
        ..Instance::new(Kind::SetCover, Entries::ByRow(lists), rows, columns)
    })
}

pub(super) fn read_grid(content: &Content, options: &Options) -> Result<Instance> {
    let table = matrix::read(content, &matrix::Options { header: options.header, ..Default::default() })?;
    let named = |names: Option<Vec<String>>, count| {
        let Some(names) = names else { return Ok(Names::Numbered(count)) };
        let mut seen = foldhash::HashSet::default();
        match names.iter().find(|name| !seen.insert(name.as_str())) {
            Some(name) => Err(content.error(format!("two rows or columns are called {}", excerpt(name)))),
            None => Ok(Names::Given(names)),
        }
    };
    let sets = named(table.row_names, table.matrix.rows())?;
    let elements = named(table.column_names, table.matrix.columns())?;
    let instance = Instance::of_sets(ones(content, &table.matrix)?, sets, elements, options.hitting_set);
    Ok(Instance { notices: table.notices, ..instance })
}

/// For each row, the columns that are not 0.
fn ones(content: &Content, matrix: &Matrix<'_>) -> Result<Lists> {
    let mut lists = Lists::default();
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
    Ok(lists)
}
