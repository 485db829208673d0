//! From files to [`Data`], in a way that a report can record and `verify` can repeat.

use std::path::Path;

use formats::matrix::{self, Table};
use formats::{Content, Source, excerpt};
use lp_core::{Dense, Matrix};
use serde::{Deserialize, Serialize};

use super::{Data, Metric};
use crate::{Error, FurtherInput, Result, amounts, places};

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
    /// The column of weights, in the target if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight_column: Option<String>,
    /// The input's column of penalties.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub penalty_column: Option<String>,
    /// A file with a weight for each row to stand for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights: Option<FurtherInput>,
    /// A file with a penalty for each row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub penalties: Option<FurtherInput>,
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

/// One of something for each further file: those of costs, groups, penalties, weights and targets.
pub type Further<T> = [Option<T>; 5];

impl Files {
    /// Reads the further files that are given, and records them.
    pub fn add(&mut self, paths: Further<&Path>) -> Result<Further<Content>> {
        let contents = read_each(paths, |path| Ok(Source::new(path).read()?))?;
        [self.costs, self.groups, self.penalties, self.weights, self.target] =
            contents.each_ref().map(|content| content.as_ref().map(FurtherInput::of));
        Ok(contents)
    }

    /// Reads the recorded files again.
    pub(super) fn reread(&self, beside: &[&Content]) -> Result<Further<Content>> {
        let files = [&self.costs, &self.groups, &self.penalties, &self.weights, &self.target];
        read_each(files.map(Option::as_ref), |file| file.read(beside))
    }

    /// The layout, with the columns that are no coordinates set aside.
    pub(super) fn input_layout(&self) -> matrix::Options {
        let weights = self.weight_column.iter().filter(|_| self.target.is_none());
        let side_columns =
            [&self.cost_column, &self.group_column, &self.penalty_column].into_iter().flatten();
        matrix::Options {
            side_columns: side_columns.chain(weights).cloned().collect(),
            ..self.layout.clone()
        }
    }

    /// Everything that the input and the further files say.
    pub fn data<'a>(
        &self,
        input: &'a Content,
        contents: &'a Further<Content>,
        metric: Option<Metric>,
    ) -> Result<Data<'a>> {
        let table = matrix::read(input, &self.input_layout())?;
        self.beside((table, Some(input)), None, contents, metric)
    }

    /// A table and the file that it came from, if any, with what the further files say of it. A `target` takes the
    /// place of its file.
    pub(super) fn beside<'a>(
        &self,
        (mut table, input): (Table<'a>, Option<&'a Content>),
        target: Option<Table<'a>>,
        contents: &'a Further<Content>,
        metric: Option<Metric>,
    ) -> Result<Data<'a>> {
        let [costs, groups, penalties, weights, target_file] = contents;
        places::arrange(&mut table, metric, &self.layout)?;
        let mut target = self.target_for(&table, target, target_file, metric)?;
        // Side columns come in the order of `input_layout`.
        let column = |table: &mut Table, source, name: &Option<String>, file: &'a Option<Content>| match (
            name, file,
        ) {
            (Some(_), _) => Ok(Option::zip(
                source,
                (!table.side_columns.is_empty()).then(|| table.side_columns.remove(0)),
            )),
            (None, Some(file)) => matrix::read_side_column(file, table).map(|cells| Some((file, cells))),
            (None, None) => Ok(None),
        };
        let numbers = |noun, column: Option<(&Content, Vec<String>)>| {
            column.map(|(file, cells)| amounts::parse(noun, file, &cells, self.layout.decimal)).transpose()
        };
        let costs = numbers("cost", column(&mut table, input, &self.cost_column, costs)?)?;
        let groups = column(&mut table, input, &self.group_column, groups)?.map(|(_, cells)| cells);
        let penalties = numbers("penalty", column(&mut table, input, &self.penalty_column, penalties)?)?;
        let weights = match &mut target {
            Some(target) => column(target, target_file.as_ref().or(input), &self.weight_column, weights)?,
            None if metric == Some(Metric::Precomputed) && weights.is_some() => {
                let columns = Matrix::U8(Dense::zeros(table.matrix.columns(), 1));
                column(
                    &mut Table { row_names: table.column_names.clone(), ..columns.into() },
                    None,
                    &None,
                    weights,
                )?
            }
            None => column(&mut table, input, &self.weight_column, weights)?,
        };
        Ok(Data { weights: numbers("weight", weights)?, table, target, costs, groups, penalties })
    }

    /// The target that is `given`, or else the one in `file`.
    pub(super) fn target_for<'a>(
        &self,
        input: &Table,
        given: Option<Table<'a>>,
        file: &'a Option<Content>,
        metric: Option<Metric>,
    ) -> Result<Option<Table<'a>>> {
        let is_on_globe = metric == Some(Metric::Haversine);
        let read = || file.as_ref().map(|file| self.read_target(input, file, is_on_globe));
        let mut target = given.map(Ok).or_else(read).transpose()?;
        if let Some(target) = target.as_mut().filter(|_| is_on_globe) {
            places::arrange(target, metric, &self.layout)?;
        }
        Ok(target)
    }

    /// Where both files name their columns, they are matched by name. Places may spell their coordinates otherwise.
    fn read_target<'a>(&self, input: &Table, content: &'a Content, is_on_globe: bool) -> Result<Table<'a>> {
        let side_columns = self.weight_column.iter().cloned().collect();
        let layout = matrix::Options { format: None, side_columns, ..self.layout.clone() };
        let by_name = input.column_names.as_ref().map(|names| {
            matrix::read(
                content,
                &matrix::Options { columns: names.clone(), exclude: Vec::new(), ..layout.clone() },
            )
        });
        Ok(match by_name {
            Some(Ok(target)) if target.column_names.is_some() => target,
            Some(Err(missing)) => {
                let own = matrix::read(content, &layout).ok();
                own.filter(|target| is_on_globe || target.column_names.is_none()).ok_or(missing)?
            }
            _ => matrix::read(content, &layout)?,
        })
    }
}

fn read_each<T>(files: Further<T>, read: impl Fn(T) -> Result<Content>) -> Result<Further<Content>> {
    let mut contents = Further::default();
    for (content, file) in contents.iter_mut().zip(files) {
        *content = file.map(&read).transpose()?;
    }
    Ok(contents)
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
