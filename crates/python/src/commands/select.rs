//! `select`.

use std::path::PathBuf;

use formats::Source;
use jobs::select::{Contents, Data, Files, Method, Options, Question, Replay, Selection, find_rows, run};
use jobs::{Result, Stopwatch};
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
    /// What the report records of the files, and the further ones in memory.
    pub fn files(&self) -> Result<(Files, Contents)> {
        let ((cost_column, group_column), layout) = (self.columns.clone(), self.rows.layout.clone());
        let mut files = Files { layout, cost_column, group_column, ..Files::default() };
        let contents = files.add(self.paths.each_ref().map(Option::as_deref))?;
        Ok((files, contents))
    }

    pub fn data<'a>(&'a self, files: &Files, contents: &'a Contents) -> Result<Data<'a>> {
        let read = match self.rows.content()? {
            Some(content) => files.data(content, contents)?,
            None => files.beside(self.rows.table()?, None, contents)?,
        };
        let target = self.target.as_ref().map(Rows::table).transpose()?;
        Ok(Data {
            table: read.table,
            target: target.map(|target| target.matrix).or(read.target),
            costs: self.costs.as_deref().map(<[f64]>::to_vec).or(read.costs),
            groups: self.groups.clone().or(read.groups),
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
        let (files, contents) = pool.files()?;
        let streams = options.method == Method::Stream && pool.target.is_none();
        if let Some(path) = pool.rows.path().filter(|_| streams) {
            let (replay, question) =
                (Replay::new(Source::new(path), files.input_layout())?, (question.0, &keep[..]));
            let report =
                replay.select((files, &contents), question, &options, &context.control, Stopwatch::start());
            return report.map(Report::from);
        }
        let data = pool.data(&files, &contents)?;
        let question = Question { keep: find_rows(&data.table, &keep)?, ..question.0 };
        context.has_read();
        let selection =
            run(&data, &question, &options, &context.control).map_err(|error| pool.rows.blame(error))?;
        let notices = question.notices(&data).into_iter().chain(data.table.notices);
        Ok(context.report(Selection { files: files.clone(), ..selection }, notices))
    })
}

#[pyfunction]
pub fn select_plot(report: &Report) -> PyResult<String> {
    Ok(report.parsed::<Selection>()?.plot())
}
