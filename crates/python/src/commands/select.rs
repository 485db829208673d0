//! `select`.

use std::path::PathBuf;

use formats::Source;
use jobs::select::{Files, Further, Input, Options, Outputs, Question, Selection, execute};
use jobs::{Host, Result};
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::call::Call;
use crate::matrix::Rows;
use crate::objects::Parsed;
use crate::report::Report;

/// The rows to pick from, and what else is known about them.
pub struct Pool {
    rows: Rows,
    /// The columns of costs, groups, penalties and weights. Python has already taken them out of a table in memory.
    columns: [Option<String>; 4],
    paths: Further<PathBuf>,
    /// The costs, penalties and weights.
    amounts: [Option<Array<f64>>; 3],
    groups: Option<Vec<String>>,
    target: Option<Rows>,
}

impl FromPyObject<'_, '_> for Pool {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (rows, columns, paths, amounts, groups, target) = object.extract()?;
        Ok(Self { rows, columns, paths, amounts, groups, target })
    }
}

impl Pool {
    pub fn input(&self) -> Result<Input<'_>> {
        let ([cost_column, group_column, penalty_column, weight_column], layout) =
            (self.columns.clone(), self.rows.layout.clone());
        let [costs, penalties, weights] =
            self.amounts.each_ref().map(|given| given.as_deref().map(<[f64]>::to_vec));
        Ok(Input {
            rows: match self.rows.path() {
                Some(path) => jobs::select::Rows::File(Source::new(path)),
                None => jobs::select::Rows::Memory(self.rows.table()?.into()),
            },
            files: Files {
                layout,
                cost_column,
                group_column,
                penalty_column,
                weight_column,
                ..Files::default()
            },
            paths: self.paths.each_ref().map(Option::as_deref),
            costs,
            penalties,
            weights,
            groups: self.groups.clone(),
            target: self.target.as_ref().map(Rows::table).transpose()?,
        })
    }
}

#[pyfunction]
pub fn select(
    py: Python<'_>,
    call: &Call,
    pool: Pool,
    question: Parsed<Question>,
    keep: Vec<String>,
    options: Parsed<Options>,
    assignments: Option<PathBuf>,
) -> PyResult<Report> {
    call.optimise(py, move |context| {
        let input = pool.input()?;
        formats::refuse_overwrite(
            input.paths.into_iter().flatten().chain(pool.rows.path().map(PathBuf::as_path)),
            assignments.as_deref(),
        )?;
        let outputs = Outputs { rows: None, assignments: context.output(assignments.as_deref())? };
        execute(input, question.0, &keep, &options, outputs, context).map(Report::from)
    })
}

#[pyfunction]
pub fn select_plot(report: &Report) -> PyResult<String> {
    Ok(report.parsed::<Selection>()?.plot())
}
