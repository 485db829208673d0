//! `decontaminate`.

use std::path::PathBuf;
use std::sync::Arc;

use formats::documents::{self, Corpus};
use jobs::Error;
use jobs::decontaminate::{Options, Removal, Tests};
use pyo3::prelude::*;

use crate::call::Call;
use crate::documents::{Documents, Named};
use crate::objects::Parsed;
use crate::report::Report;
use crate::texts::Texts;

/// The place of a removed document, its id if it is from a file, and the first test item that it repeats.
type Found = (usize, Option<String>, u32);

/// The test sets, which remember what of them has leaked.
#[pyclass(frozen, module = "nearopt._native")]
pub struct TestSets {
    tests: Arc<Tests>,
    paths: Vec<PathBuf>,
}

#[pymethods]
impl TestSets {
    /// Sets in files are read for a corpus with this `layout`.
    #[new]
    fn new(
        py: Python<'_>,
        call: &Call,
        sets: Vec<(String, Documents)>,
        options: Parsed<Options>,
        layout: Parsed<documents::Options>,
    ) -> PyResult<Self> {
        let paths = sets.iter().flat_map(|(_, set)| set.paths()).cloned().collect();
        let tests = call.run(py, move |_| {
            let items = |set| match set {
                Documents::Files(paths, _) => options.read_set(&paths, &layout),
                Documents::Memory(texts, ids) => Named::new(texts, ids, None)?.copied(),
            };
            let sets =
                sets.into_iter().map(|(name, set)| Ok((name, items(set)?))).collect::<jobs::Result<_>>()?;
            Tests::new(sets, &options)
        })?;
        Ok(Self { tests: tests.into(), paths })
    }

    #[getter]
    fn ids(&self) -> Vec<String> {
        self.tests.ids().into()
    }

    fn leaked(&self) -> Vec<u32> {
        self.tests.leaked()
    }

    /// The whole command.
    fn scan(
        &self,
        py: Python<'_>,
        call: &Call,
        documents: Documents,
        output: Option<PathBuf>,
    ) -> PyResult<(Report, Vec<Found>)> {
        let (tests, test_paths) = (self.tests.clone(), self.paths.clone());
        call.run(py, move |context| match documents {
            Documents::Memory(..) if output.is_some() => {
                Err(Error::invalid(super::dedup::OUTPUT_IS_FOR_FILES))
            }
            Documents::Memory(texts, _) => {
                context.has_read();
                let (items, summary, notices) = tests.of_texts(&texts.each()?, &context.control)?;
                Ok((context.report(summary, notices), removals(items)))
            }
            Documents::Files(paths, layout) => {
                documents::refuse_overwrite(&[&paths[..], &test_paths].concat(), output.as_deref())?;
                let mut found = Vec::new();
                let add = |Removal { place, id, item }: Removal<'_>| {
                    found.push((place, Some(id.into()), item));
                    Ok(())
                };
                let (summary, notices, _) =
                    tests.execute(Corpus::open(&paths, &layout)?, output.as_deref(), context, add)?;
                Ok((context.report(summary, notices), found))
            }
        })
    }

    /// The removals of one of Spark's batches.
    fn removals(&self, py: Python<'_>, call: &Call, texts: Texts) -> PyResult<Vec<Found>> {
        let tests = self.tests.clone();
        call.run(py, move |context| tests.first_items(&texts.each()?, &context.control).map(removals))
    }

    /// The report from Spark's counts of rows, invalid rows and removals.
    fn report(&self, counts: [usize; 3], leaked: Vec<u32>, read: f64, solve: f64) -> Report {
        let [rows, invalid, removed] = counts;
        jobs::Report::new(self.tests.summary(rows, invalid, removed, &leaked), jobs::Seconds { read, solve })
            .into()
    }
}

fn removals(items: Vec<Option<u32>>) -> Vec<Found> {
    items.into_iter().enumerate().filter_map(|(place, item)| Some((place, None, item?))).collect()
}
