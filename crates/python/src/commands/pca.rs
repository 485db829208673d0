//! `pca` and `topics`.

use std::path::PathBuf;

use formats::documents::Collection;
use jobs::pca::{Model, Options, Pca};
use jobs::topics::{Library, Reading};
use lp_core::Matrix;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::arrays::bytes_of;
use crate::call::{Call, Context};
use crate::documents::{Documents, Named};
use crate::error::raise;
use crate::matrix::Rows;
use crate::objects::Parsed;
use crate::report::Report;

#[pyfunction]
pub fn pca(py: Python<'_>, call: &Call, rows: Rows, options: Parsed<Options>) -> PyResult<Report> {
    let options = Options { reading: rows.layout.clone(), ..options.0 };
    let is_sparse = !options.nonzeros.is_empty();
    let work = move |context: &mut Context| {
        options.wanted()?;
        let table = rows.unchecked_table()?;
        context.has_read();
        let (body, notices) =
            jobs::pca::run(&table, &options, &context.control).map_err(|error| rows.blame(error))?;
        Ok(context.report(body, notices))
    };
    if is_sparse { call.optimise(py, work) } else { call.run(py, work) }
}

#[pyfunction]
pub fn pca_plot(report: &Report) -> PyResult<String> {
    with_pca(report, Pca::plot)
}

fn with_pca<T>(report: &Report, read: impl FnOnce(&Pca) -> T) -> PyResult<T> {
    Ok(match report.body() {
        Some(pca) => read(pca),
        None => read(&report.parsed()?),
    })
}

/// Each component's adjusted variance and its share of the total.
#[pyfunction]
pub fn variances(report: &Report) -> PyResult<Vec<(f64, f64)>> {
    with_pca(report, |pca| pca.components.iter().map(|one| (one.adjusted_variance, one.explained)).collect())
}

/// A row of loadings for each component, zeros included.
#[pyfunction]
pub fn loadings<'py>(py: Python<'py>, report: &Report) -> PyResult<Bound<'py, PyByteArray>> {
    with_pca(report, |Pca { components, variables, .. }| {
        PyByteArray::new_with(py, size_of::<f64>() * variables * components.len(), |bytes| {
            for (row, component) in bytes.as_chunks_mut().0.chunks_mut(*variables).zip(components) {
                let entries = component.indices.iter().zip(&component.loadings);
                entries.for_each(|(&index, loading)| row[index] = loading.to_ne_bytes());
            }
            Ok(())
        })
    })?
}

/// The scores of the rows on a report's components, and the number of rows.
#[pyfunction]
pub fn scores<'py>(
    py: Python<'py>,
    call: &Call,
    report: &Report,
    mut rows: Rows,
) -> PyResult<(Bound<'py, PyByteArray>, usize)> {
    let model = model_for(report, &mut rows)?;
    let scores = call.run(py, move |_| model.scores(&rows.table()?).map_err(|error| rows.blame(error)))?;
    let Matrix::F64(scores) = scores.matrix else { unreachable!("scores are dense and in double precision") };
    Ok((bytes_of(py, scores.values()), scores.rows()))
}

/// The plot of those scores, coloured by the labels or else by the rows' side column.
#[pyfunction]
pub fn scores_plot(
    py: Python<'_>,
    call: &Call,
    report: &Report,
    mut rows: Rows,
    labels: Option<Vec<String>>,
) -> PyResult<String> {
    let model = model_for(report, &mut rows)?;
    call.run(py, move |_| {
        let mut scores = model.scores(&rows.table()?).map_err(|error| rows.blame(error))?;
        if let Some(labels) = labels {
            let (given, records) = (labels.len(), scores.matrix.rows());
            if given != records {
                return Err(jobs::Error::invalid(format!("there are {given} labels for {records} records")));
            }
            scores.side_columns = vec![labels];
        }
        Ok(jobs::pca::plot_scores(&scores))
    })
}

/// The report's components. A file of rows is then read as the analysed one was.
fn model_for(report: &Report, rows: &mut Rows) -> PyResult<Model> {
    let model = report.body().map_or_else(|| Model::read(&report.content()?), Model::of).map_err(raise)?;
    if rows.path().is_some() {
        rows.layout = model.reading(std::mem::take(&mut rows.layout));
    }
    Ok(model)
}

/// Groups `documents` or `counts`. Files may hold either, so for them both are given. `names` is a file of words.
#[pyfunction]
pub fn topics(
    py: Python<'_>,
    call: &Call,
    library: (Option<Documents>, Option<Rows>, Option<PathBuf>),
    options: Parsed<jobs::topics::Options>,
    outputs: [Option<PathBuf>; 2],
) -> PyResult<Report> {
    let (documents, counts, names) = library;
    call.run(py, move |context| {
        let inputs: Vec<PathBuf> = documents
            .iter()
            .flat_map(Documents::paths)
            .chain(&names)
            .chain(&options.stop_words)
            .cloned()
            .collect();
        let library = match (documents, &counts) {
            (Some(Documents::Files(paths, documents)), counts) => {
                let matrix = counts.as_ref().map(|counts| counts.layout.clone()).unwrap_or_default();
                Library::read(&paths, &Reading { documents, matrix, names })?
            }
            (Some(Documents::Memory(texts, ids)), _) => {
                let documents = Named::new(texts, ids, None)?.copied()?;
                Library::Documents(Collection { documents, ..Collection::default() })
            }
            (None, Some(counts)) => Library::of_counts(counts.table()?, names.as_deref())?,
            (None, None) => return Err(jobs::Error::invalid("there is nothing to group")),
        };
        let outputs = outputs.each_ref().map(Option::as_deref);
        formats::documents::refuse_overwrite(&inputs, outputs.into_iter().flatten())?;
        context.has_read();
        jobs::topics::execute(&library, &options, outputs, context).map(Report::from)
    })
}
