//! From files to [`Data`], in a way that a report can record and `verify` can repeat.

use std::path::Path;

use formats::delimited::{DecimalMark, parse_number};
use formats::matrix::{self, Table};
use formats::{Content, Source, excerpt, message};
use lp_core::Matrix;
use serde::{Deserialize, Serialize};

use super::Data;
use crate::{Error, FurtherInput, Result};

/// Where the data beside the main input's numbers comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Files {
    /// How the input is read.
    pub layout: matrix::Options,
    /// The input's column of costs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_column: Option<String>,
    /// The input's column of groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_column: Option<String>,
    /// A file with a cost for each row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub costs: Option<FurtherInput>,
    /// A file with a group for each row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<FurtherInput>,
    /// A file with the rows that the picks are to stand for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<FurtherInput>,
}

/// The further files, in memory.
#[derive(Debug)]
pub struct Contents {
    costs: Option<Content>,
    groups: Option<Content>,
    target: Option<Content>,
}

impl Files {
    /// Reads the files of costs, groups and targets, where given, and records them.
    pub fn add(&mut self, [costs, groups, target]: [Option<&Path>; 3]) -> Result<Contents> {
        let read = |path: Option<&Path>| path.map(|path| Source::new(path).read()).transpose();
        let contents = Contents { costs: read(costs)?, groups: read(groups)?, target: read(target)? };
        [self.costs, self.groups, self.target] = [&contents.costs, &contents.groups, &contents.target]
            .map(|content| content.as_ref().map(FurtherInput::of));
        Ok(contents)
    }

    /// Reads the recorded files again.
    pub(super) fn reread(&self, beside: &[&Content]) -> Result<Contents> {
        let read = |file: &Option<FurtherInput>| file.as_ref().map(|file| file.read(beside)).transpose();
        Ok(Contents { costs: read(&self.costs)?, groups: read(&self.groups)?, target: read(&self.target)? })
    }

    /// The layout, with the columns of costs and groups set aside.
    pub(super) fn input_layout(&self) -> matrix::Options {
        let side_columns = self.cost_column.iter().chain(&self.group_column).cloned().collect();
        matrix::Options { side_columns, ..self.layout.clone() }
    }

    /// Everything that the input and the further files say.
    pub fn data<'a>(&self, input: &'a Content, contents: &'a Contents) -> Result<Data<'a>> {
        self.beside(matrix::read(input, &self.input_layout())?, Some(input), contents)
    }

    /// A table, with what the further files say of it. `input` is the file that it came from, if any.
    pub(super) fn beside<'a>(
        &self,
        mut table: Table<'a>,
        input: Option<&'a Content>,
        contents: &'a Contents,
    ) -> Result<Data<'a>> {
        let mut side_columns = std::mem::take(&mut table.side_columns).into_iter();
        let mut column = |name: &Option<String>, file: &'a Option<Content>| match (name, file) {
            (Some(_), _) => Ok(input.zip(side_columns.next())),
            (None, Some(file)) => matrix::read_side_column(file, &mut table).map(|cells| Some((file, cells))),
            (None, None) => Ok(None),
        };
        let costs = column(&self.cost_column, &contents.costs)?
            .map(|(file, cells)| self.costs_in(file, &cells))
            .transpose()?;
        let groups = column(&self.group_column, &contents.groups)?.map(|(_, cells)| cells);
        Ok(Data { target: self.target_for(&table, contents)?, table, costs, groups })
    }

    /// The target's rows. Where both files name their columns, they are matched by name.
    pub(super) fn target_for<'a>(&self, input: &Table, contents: &'a Contents) -> Result<Option<Matrix<'a>>> {
        let Some(content) = &contents.target else { return Ok(None) };
        let layout = matrix::Options { format: None, ..self.layout.clone() };
        let by_name = input.column_names.as_ref().map(|names| {
            matrix::read(
                content,
                &matrix::Options { columns: names.clone(), exclude: Vec::new(), ..layout.clone() },
            )
        });
        Ok(Some(match by_name {
            Some(Ok(target)) if target.column_names.is_some() => target.matrix,
            Some(Err(missing)) => {
                matrix::read(content, &layout)
                    .ok()
                    .filter(|target| target.column_names.is_none())
                    .ok_or(missing)?
                    .matrix
            }
            _ => matrix::read(content, &layout)?.matrix,
        }))
    }

    fn costs_in(&self, file: &Content, cells: &[String]) -> Result<Vec<f64>> {
        let mark = match self.layout.decimal {
            Some(mark) => Some(mark),
            None => DecimalMark::of(cells.iter().map(String::as_bytes), b'\n')
                .map_err(|cause| file.error(message!("{}; say which with <decimal>", cause)))?,
        };
        let cost = |(row, cell): (usize, &String)| {
            let cost = parse_number(cell.as_bytes(), mark).filter(|&cost| cost >= 0.0);
            cost.ok_or_else(|| {
                file.error(format!(
                    "the cost of row {} is {}, and must be a number that is not negative",
                    row + 1,
                    excerpt(cell)
                ))
                .into()
            })
        };
        cells.iter().enumerate().map(cost).collect()
    }
}

/// The distinct rows with these names or, for what is no row's name, these numbers from 0.
pub(super) fn find_rows(table: &Table, wanted: &[String]) -> Result<Vec<usize>> {
    let mut named = foldhash::HashMap::<&str, Option<usize>>::default();
    for (row, name) in table.row_names.iter().filter(|_| !wanted.is_empty()).flatten().enumerate() {
        named.entry(name).and_modify(|only| *only = None).or_insert(Some(row));
    }
    let (rows, mut seen) = (table.matrix.rows(), foldhash::HashSet::default());
    let find = |wanted: &String| match named.get(wanted.trim()) {
        Some(only) => only.ok_or_else(|| {
            Error::invalid(format!(
                "several rows are called {}; give the row's number, from 0",
                excerpt(wanted)
            ))
        }),
        None => wanted.trim().parse().ok().filter(|&row| row < rows).ok_or_else(|| {
            Error::invalid(format!(
                "{} is neither the name of a row nor a number from 0 to {}",
                excerpt(wanted),
                rows - 1
            ))
        }),
    };
    wanted.iter().map(find).filter(|row| row.as_ref().map_or(true, |&row| seen.insert(row))).collect()
}
