//! `plagiarism`.

use std::path::PathBuf;

use jobs::plagiarism::{Given, Input, Sources, run};
use pyo3::prelude::*;

use super::index::Index;
use crate::call::Call;
use crate::documents::{Documents, Named, output_beside};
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
    options: Parsed<Given>,
    html: Option<PathBuf>,
) -> PyResult<Report> {
    let (options, archive) = (options.options().map_err(raise)?, archive.map(Index::file));
    let (submissions, sources, templates) = documents;
    call.run(py, move |context| {
        let given = [&submissions].into_iter().chain(&sources).chain(&templates);
        let (paths, mut input) =
            (Vec::from_iter(given.flat_map(Documents::paths).cloned()), Input::new(Vec::new()));
        match templates {
            Some(Documents::Files(paths, layout)) => input.read_templates(&paths, &layout)?,
            Some(Documents::Memory(texts, ids)) => {
                input.templates = Named::new(texts, ids, Some("template"))?.copied()?
            }
            None => {}
        }
        match submissions {
            Documents::Files(paths, layout) => input.read_submissions(&paths, &layout)?,
            Documents::Memory(texts, ids) => {
                input.submissions = Named::new(texts, ids, Some("submissions"))?.copied()?
            }
        }
        match (sources, archive) {
            (_, Some(file)) => input.sources = Sources::Index(Box::new(file?)),
            (Some(Documents::Files(paths, layout)), _) => input.read_sources(&paths, &layout)?,
            (Some(Documents::Memory(texts, ids)), _) => {
                input.sources = Sources::Held(Box::new(Named::new(texts, ids, Some("sources"))?))
            }
            (None, None) => {}
        }
        // Opened only now, so that its temporary file is never met in a folder of submissions.
        let html = output_beside(&paths, html.as_deref())?;
        context.has_read();
        let outcome = run(&input, &options, &context.control)?;
        let report = context.report(outcome.report()?, outcome.notices());
        if let Some(html) = html {
            let page = outcome.page()?;
            html.fill(|out| page.write(out))?;
        }
        Ok(report)
    })
}
