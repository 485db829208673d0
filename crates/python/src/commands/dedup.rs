//! `dedup`.

use std::io::Write;
use std::path::PathBuf;

use foldhash::HashMap;

use jobs::dedup::{Answer, Job, Options, Pair, execute, refuse_overwrite, vectors};
use jobs::{Error, Result};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::arrays::{Array, bytes_of};
use crate::call::{Call, Context};
use crate::documents::Documents;
use crate::matrix::Rows;
use crate::objects::Parsed;
use crate::report::Report;

pub const OUTPUT_IS_FOR_FILES: &str =
    "output is for documents in files; choose those in memory by the result's keep";

/// The pairs that were found, as arrays.
#[derive(Default)]
struct Pairs {
    places: Vec<[u32; 2]>,
    similarities: Vec<f64>,
    removes: Vec<bool>,
    /// The ids that Python does not know: those from `known` on, which files or an index hold.
    ids: HashMap<u32, String>,
    known: usize,
}

impl Pairs {
    fn add(&mut self, pair: Pair<'_>) -> Result<()> {
        for (place, id) in pair.places.into_iter().zip([pair.first, pair.second]) {
            if place as usize >= self.known {
                self.ids.entry(place).or_insert_with(|| id.into());
            }
        }
        self.places.push(pair.places);
        self.similarities.push(pair.similarity);
        self.removes.push(pair.removes);
        Ok(())
    }
}

/// The report; as bytes the mask of what stays and the three arrays of [`Pairs`]; and its ids.
type Outcome<'py> = (Report, [Bound<'py, PyByteArray>; 4], HashMap<u32, String>);

/// `ranks` are the values of `keep_by`'s field for texts in memory. `outputs` are the kept records and the page.
#[pyfunction]
pub fn dedup<'py>(
    py: Python<'py>,
    call: &Call,
    documents: Documents,
    ranks: Option<Array<f64>>,
    options: Parsed<Options>,
    outputs: [Option<PathBuf>; 2],
) -> PyResult<Outcome<'py>> {
    let [output, html] = outputs;
    run(py, call, html.clone(), move |context, pairs| {
        refuse_overwrite(documents.paths(), &options, &[output.as_deref(), html.as_deref()])?;
        match &documents {
            Documents::Memory(..) if output.is_some() => Err(Error::invalid(OUTPUT_IS_FOR_FILES)),
            Documents::Memory(texts, ids) => {
                let (texts, control) = (texts.each()?, &context.control.clone());
                pairs.known = texts.len();
                context.has_read();
                let mut job = Job::of_ranked_texts(&texts, ranks.as_deref(), &options, control)?;
                ids.as_deref().map(|ids| job.rename(ids)).transpose()?;
                let mut answer = job.solve(control, |pair| pairs.add(pair))?;
                answer.page = html.map(|_| answer.page(|place| *texts.get(place as usize)?));
                Ok(answer)
            }
            Documents::Files(paths, layout) => {
                let found = |pair: Pair<'_>| pairs.add(pair);
                Ok(execute((paths, layout), &options, output.as_deref(), html.is_some(), context, found)?.0)
            }
        }
    })
}

/// For a matrix in memory.
#[pyfunction]
pub fn dedup_vectors<'py>(
    py: Python<'py>,
    call: &Call,
    rows: Rows,
    ranks: Option<Array<f64>>,
    options: Parsed<Options>,
    html: Option<PathBuf>,
) -> PyResult<Outcome<'py>> {
    run(py, call, html.clone(), move |context, pairs| {
        let table = rows.table()?;
        pairs.known = table.matrix.rows();
        context.has_read();
        let mut answer =
            vectors::solve(&table, ranks.as_deref(), &options, &context.control, |pair| pairs.add(pair))?;
        answer.page = html.map(|_| answer.page(|_| None));
        Ok(answer)
    })
}

fn run<'py>(
    py: Python<'py>,
    call: &Call,
    html: Option<PathBuf>,
    solve: impl FnOnce(&mut Context, &mut Pairs) -> Result<Answer> + Send + 'static,
) -> PyResult<Outcome<'py>> {
    let (report, keep, pairs) = call.run(py, move |context| {
        html.as_ref().map(|path| formats::require_name(path, "html")).transpose()?;
        let (page, mut pairs) = (html.map(formats::Output::create).transpose()?, Pairs::default());
        let answer = solve(context, &mut pairs)?;
        if let Some((output, page)) = page.zip(answer.page.as_ref()) {
            output.fill(|out| out.write_all(page.as_bytes()))?;
        }
        let entries = (answer.summary.documents + answer.summary.invalid) as u32;
        let keep: Vec<bool> = (0..entries).map(|entry| answer.keeps(entry)).collect();
        Ok((context.report(answer.summary, answer.notices), keep, pairs))
    })?;
    let Pairs { places, similarities, removes, ids, .. } = pairs;
    let arrays =
        [bytes_of(py, &keep), bytes_of(py, &places), bytes_of(py, &similarities), bytes_of(py, &removes)];
    Ok((report, arrays, ids))
}
