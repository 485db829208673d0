//! `verify`.

use std::path::PathBuf;

use formats::Source;
use jobs::verify::{Input, run_on};
use pyo3::prelude::*;

use super::cover::Instance;
use super::cut::Network;
use super::function::Function;
use super::select::Pool;
use crate::call::{Call, Context};
use crate::error::raise;
use crate::matrix::Rows;
use crate::report::Report;

/// Holds a report to `data`, which is what `command` takes. With no command, it is a path.
#[pyfunction]
pub fn verify(
    py: Python<'_>,
    call: &Call,
    report: &Report,
    command: Option<&str>,
    data: &Bound<'_, PyAny>,
) -> PyResult<Report> {
    let saved = report;
    let report = py.detach(|| report.content()).map_err(raise)?;
    let check = move |input: Input<'_>, context: &mut Context| {
        context.has_read();
        Ok(context.report(run_on(&report, input)?, None))
    };
    match command {
        Some("cover") => {
            let input = data.cast::<Instance>()?.try_borrow_mut()?.take()?;
            call.run(py, move |context| check(Input::Cover(&input), context))
        }
        Some("pca") => {
            let rows: Rows = data.extract()?;
            call.run(py, move |context| check(Input::Table(&rows.unchecked_table()?), context))
        }
        Some("select") => {
            // The check itself says what is wrong with a report that cannot be parsed.
            let (pool, question) = (data.extract::<Pool>()?, saved.parsed().unwrap_or_default());
            call.run(py, move |context| {
                pool.input()?
                    .read(&question, context, |data, _, _, context| check(Input::Rows(&data), context))
            })
        }
        Some("cut") => {
            let network: Network = data.extract()?;
            call.run(py, move |context| {
                check(Input::Graph(&network.graph(&Default::default(), false)?), context)
            })
        }
        Some(_) => {
            let function = data.cast::<Function>()?.get();
            function.run(py, call, false, move |function, context| check(Input::Function(function), context))
        }
        None => {
            let path: PathBuf = data.extract()?;
            call.run(py, move |context| check(Input::File(&Source::new(path).read()?), context))
        }
    }
}
