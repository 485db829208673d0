//! `select`.

use std::path::PathBuf;

use formats::Source;
use jobs::Result;
use jobs::select::{Files, Input, Options, Question, Selection, execute};
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::call::Call;
use crate::matrix::Rows;
use crate::objects::Parsed;
use crate::report::Report;

/// The rows to pick from, and what else is known about them.
pub struct Pool {
    rows: Rows,
    /// The columns of costs and groups. Python has already taken them out of a table in memory.
    columns: (Option<String>, Option<String>),
    /// The files of costs, groups and targets.
    paths: [Option<PathBuf>; 3],
    costs: Option<Array<f64>>,
    groups: Option<Vec<String>>,
    target: Option<Rows>,
}

impl FromPyObject<'_, '_> for Pool {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (rows, columns, paths, costs, groups, target) = object.extract()?;
        Ok(Self { rows, columns, paths, costs, groups, target })
    }
}

impl Pool {
    pub fn input(&self) -> Result<Input<'_>> {
        let ((cost_column, group_column), layout) = (self.columns.clone(), self.rows.layout.clone());
        Ok(Input {
            rows: match self.rows.path() {
                Some(path) => jobs::select::Rows::File(Source::new(path)),
                None => jobs::select::Rows::Memory(self.rows.table()?.into()),
            },
            files: Files { layout, cost_column, group_column, ..Files::default() },
            paths: self.paths.each_ref().map(Option::as_deref),
            costs: self.costs.as_deref().map(<[f64]>::to_vec),
            groups: self.groups.clone(),
            target: self.target.as_ref().map(Rows::table).transpose()?.map(|target| target.matrix),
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
) -> PyResult<Report> {
    call.optimise(py, move |context| {
        execute(pool.input()?, question.0, &keep, &options, None, context).map(Report::from)
    })
}

#[pyfunction]
pub fn select_plot(report: &Report) -> PyResult<String> {
    Ok(report.parsed::<Selection>()?.plot())
}
