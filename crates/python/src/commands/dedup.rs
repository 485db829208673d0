//! `dedup`.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use jobs::dedup::{Answer, Job, Options, Pair, execute, open};
use jobs::{Error, Result};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::arrays::bytes_of;
use crate::call::{Call, Context};
use crate::documents::Documents;
use crate::objects::Parsed;
use crate::report::Report;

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

#[pyfunction]
pub fn dedup<'py>(
    py: Python<'py>,
    call: &Call,
    documents: Documents,
    options: Parsed<Options>,
    output: Option<PathBuf>,
) -> PyResult<Outcome<'py>> {
    let (report, keep, pairs) = call.run(py, move |context| {
        let mut pairs = Pairs::default();
        let answer = solve(&documents, &options, output.as_deref(), context, &mut pairs)?;
        let entries = (answer.summary.documents + answer.summary.invalid) as u32;
        let keep: Vec<bool> = (0..entries).map(|entry| answer.keeps(entry)).collect();
        Ok((context.report(answer.summary, answer.notices), keep, pairs))
    })?;
    let Pairs { places, similarities, removes, ids, .. } = pairs;
    let arrays =
        [bytes_of(py, &keep), bytes_of(py, &places), bytes_of(py, &similarities), bytes_of(py, &removes)];
    Ok((report, arrays, ids))
}

fn solve(
    documents: &Documents,
    options: &Options,
    output: Option<&Path>,
    context: &mut Context,
    pairs: &mut Pairs,
) -> Result<Answer> {
    let control = &context.control.clone();
    match documents {
        Documents::Memory(..) if output.is_some() => Err(Error::invalid(
            "output is for documents in files; choose those in memory by the result's keep",
        )),
        Documents::Memory(texts, _) => {
            let texts = texts.each()?;
            pairs.known = texts.len();
            context.has_read();
            Job::of_texts(&texts, options, control)?.solve(control, |pair| pairs.add(pair))
        }
        Documents::Files(paths, layout) => {
            let corpus = open(paths, layout, options, &[output])?;
            Ok(execute(corpus, options, output, context, |pair| pairs.add(pair))?.0)
        }
    }
}
