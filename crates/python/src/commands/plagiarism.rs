//! `plagiarism`.

use std::path::PathBuf;

use jobs::plagiarism::{Input, Options, Outputs, Sources, execute};
use pyo3::prelude::*;

use super::index::Index;
use crate::call::Call;
use crate::documents::{Documents, Named};
use crate::error::raise;
use crate::objects::Parsed;
use crate::report::Report;

/// `documents` are the submissions, the sources and the templates. An `archive` takes the place of the sources.
#[pyfunction]
pub fn plagiarism(
    py: Python<'_>,
    call: &Call,
    documents: (Documents, Option<Documents>, Option<Documents>),
    archive: Option<&Index>,
    options: Parsed<Options>,
    per_folder: bool,
    outputs: (Option<PathBuf>, Option<PathBuf>, Option<PathBuf>),
) -> PyResult<Report> {
    options.check().map_err(raise)?;
    let archive = archive.map(|archive| archive.file(py));
    let (submissions, sources, templates) = documents;
    let (output, html, student_pages) = outputs;
    call.run(py, move |context| {
        let mut input = Input::new(Vec::new());
        match templates {
            Some(Documents::Files(paths, layout)) => input.read_templates(&paths, &layout)?,
            Some(Documents::Memory(texts, ids)) => {
                input.templates = Named::new(texts, ids, Some("template"))?.copied()?
            }
            None => {}
        }
        match submissions {
            Documents::Files(paths, layout) => input.read_submissions(&paths, &layout, per_folder)?,
            Documents::Memory(..) if per_folder => {
                return Err(jobs::Error::invalid(formats::message!("<per_folder> needs files")));
            }
            Documents::Memory(texts, ids) => {
                input.submissions = Named::new(texts, ids, Some("submissions"))?.copied()?
            }
        }
        match (sources, archive) {
            (_, Some(file)) => input.sources = Sources::Index(Box::new(file?)),
            (Some(Documents::Files(paths, layout)), _) => input.read_sources(&paths, &layout)?,
            (Some(Documents::Memory(texts, ids)), _) => {
                input.sources = Sources::Borrowed(Box::new(Named::new(texts, ids, Some("sources"))?))
            }
            (None, None) => {}
        }

        context.has_read();
        execute(&input, &options, &Outputs { output, html, student_pages }, context).map(Report::from)
    })
}
