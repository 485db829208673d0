//! `Index`.
//!
//! An index here never changes, and holds the bytes of its file. It borrows none of the caller's arrays, which may
//! be written to afterwards; queries need no lock; and a change that fails or is interrupted loses nothing.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use formats::{Content, Message, Output};
use jobs::Result;
use jobs::index::{self, Action, Data, Found, Id, IndexFile, Lock, Metric, Options, Query};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyTuple};

use crate::arrays::bytes_of;
use crate::call::{Call, Context};
use crate::documents::Documents;
use crate::error::spelt;
use crate::matrix::Rows;
use crate::objects::Parsed;
use crate::report::Report;

/// Seconds within which a query gains nothing from other threads: waking them takes a good part of it.
const QUICK: f64 = 2e-4;

/// Vectors or documents.
enum Items {
    Vectors(Box<Rows>),
    /// With whether to pass over what gives no text.
    Documents(Documents, bool),
}

impl FromPyObject<'_, '_> for Items {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let skip_invalid =
            if object.is_instance_of::<PyTuple>() { None } else { object.getattr_opt("skip_invalid")? };
        Ok(match skip_invalid {
            Some(skip_invalid) => Self::Documents(object.extract()?, skip_invalid.is_truthy()?),
            None => Self::Vectors(Box::new(object.extract()?)),
        })
    }
}

impl Items {
    /// Whether this is one vector or one text, in memory.
    fn is_single(&self) -> bool {
        match self {
            Self::Vectors(rows) => rows.is_one_row(),
            Self::Documents(documents, _) => {
                matches!(documents, Documents::Memory(texts, _) if texts.count() == 1)
            }
        }
    }

    /// Gives `work` the data, and the notices of reading it.
    fn with<T>(&self, metric: Metric, work: impl FnOnce(Data<'_>, &[Message]) -> Result<T>) -> Result<T> {
        match self {
            Self::Vectors(rows) => {
                let table = rows.unchecked_table()?;
                work(Data::Vectors(&table), &table.notices).map_err(|error| rows.blame(error))
            }
            Self::Documents(Documents::Memory(texts, ids), _) => {
                work(Data::Texts(&texts.all()?, ids.as_deref()), &[])
            }
            Self::Documents(Documents::Files(paths, layout), skip_invalid) => {
                let (documents, notices) = index::read_documents(paths, layout, metric, *skip_invalid)?;
                work(Data::Documents(&documents), &notices)
            }
        }
    }
}

/// An open index.
#[pyclass(frozen, module = "nearopt._native")]
pub struct Index(Arc<Opened>);

struct Opened {
    file: IndexFile,
    index: index::Index<'static>,
    /// Whether the last single query was quick, as the next one then will be.
    is_quick: AtomicBool,
}

/// The number of queries with the most neighbours of one; as bytes the number of each and all their distances;
/// and all their ids, as bytes if they are numbers.
type Hits<'py> = ((usize, usize), Bound<'py, PyByteArray>, Bound<'py, PyByteArray>, Py<PyAny>);

fn hits<'py>(py: Python<'py>, Found { neighbours, .. }: &Found, are_named: bool) -> PyResult<Hits<'py>> {
    let counts: Vec<i64> = neighbours.iter().map(|hits| hits.len() as i64).collect();
    let (mut distances, mut numbers, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for hit in neighbours.iter().flatten() {
        distances.push(hit.distance);
        match &hit.id {
            Id::Number(number) => numbers.push(*number),
            Id::Name(name) => names.push(name),
        }
    }
    let ids = if are_named { names.into_py_any(py) } else { bytes_of(py, &numbers).into_py_any(py) }?;
    let shape = (counts.len(), neighbours.iter().map(Vec::len).max().unwrap_or(0));
    Ok((shape, bytes_of(py, &counts), bytes_of(py, &distances), ids))
}

/// A new index, and the notices of making it.
type Changed = (Index, Vec<String>);

impl Index {
    fn open(file: IndexFile) -> Result<Self> {
        Ok(Self(Arc::new(Opened { index: index::Index::open(&file)?, file, is_quick: false.into() })))
    }

    fn of_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::open(IndexFile::from_content(Content::from_bytes("the index", bytes)?)?)
    }

    fn changed<'n>(
        index: &index::Index<'_>,
        notices: impl IntoIterator<Item = &'n Message>,
    ) -> Result<Changed> {
        Ok((Self::of_bytes(index.to_bytes()?)?, notices.into_iter().map(spelt).collect()))
    }

    pub fn file(&self) -> Result<IndexFile> {
        self.0.file.shared()
    }
}

#[pymethods]
impl Index {
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        let bytes = py.detach(|| bytes.to_vec());
        Call::default().run(py, |_| Self::of_bytes(bytes))
    }

    #[staticmethod]
    fn takes_documents(metric: Parsed<Metric>) -> bool {
        metric.takes_documents()
    }

    #[staticmethod]
    fn build(py: Python<'_>, call: &Call, items: Items, options: Parsed<Options>) -> PyResult<Changed> {
        call.run(py, move |context| {
            options.check()?;
            items.with(options.metric, |data, notices| {
                if let Data::Vectors(table) = &data {
                    // The index and its saved form each hold the vectors, so this is the least that they need.
                    let entries = lp_core::match_matrix!(&table.matrix,
                        dense => dense.values().len(),
                        sparse => sparse.values().len(),
                    );
                    let bytes = if matches!(table.matrix, lp_core::Matrix::U8(_)) { 2 } else { 4 };
                    crate::error::require_memory("the index", entries * bytes)?;
                }
                Self::changed(&index::Index::build(data, &options, &context.control)?, notices)
            })
        })
    }

    #[staticmethod]
    fn load(py: Python<'_>, call: &Call, path: PathBuf) -> PyResult<Self> {
        call.run(py, move |_| Self::open(IndexFile::open(&path)?))
    }

    fn save(&self, py: Python<'_>, call: &Call, path: PathBuf) -> PyResult<()> {
        let opened = self.0.clone();
        call.run(py, move |context| {
            // An `index add` that is under way would otherwise put the old index back.
            let _lock = path.is_file().then(|| Lock::acquire(&path, &context.control)).transpose()?;
            if context.control.is_cancelled() {
                return Err(jobs::Error::Interrupted);
            }
            opened.index.save(Output::create(&path)?, Action::Build).map(drop)
        })
    }

    fn add(&self, py: Python<'_>, call: &Call, items: Items) -> PyResult<Changed> {
        let opened = self.0.clone();
        call.run(py, move |context| {
            items.with(opened.file.metric(), |data, notices| {
                let index = index::Index::open(&opened.file)?.add(data, &context.control)?;
                Self::changed(&index, notices.iter().chain(&opened.index.notice(data)))
            })
        })
    }

    fn remove(&self, py: Python<'_>, call: &Call, ids: Vec<String>) -> PyResult<Changed> {
        let opened = self.0.clone();
        call.run(py, move |context| {
            Self::changed(&index::Index::open(&opened.file)?.remove(&ids, &context.control)?, None)
        })
    }

    fn query<'py>(
        &self,
        py: Python<'py>,
        call: &Call,
        items: Items,
        k: Parsed<Option<usize>>,
        radius: Parsed<Option<f64>>,
    ) -> PyResult<(Report, Hits<'py>)> {
        let (opened, query, is_single) =
            (self.0.clone(), Query { k: k.0, radius: radius.0 }, items.is_single());
        let work = move |context: &mut Context| {
            let found = items.with(opened.file.metric(), |data, notices| {
                opened.index.check(&query)?;
                let report = opened.index.execute(&opened.file, data, &query, context)?;
                Ok(Report::from(report.with_notices(notices.iter().cloned())))
            });
            if is_single {
                opened.is_quick.store(found.is_ok() && context.seconds().solve < QUICK, Ordering::Relaxed);
            }
            found
        };
        let is_quick = is_single && self.0.is_quick.load(Ordering::Relaxed);
        let report = if is_quick { call.run_briefly(py, work) } else { call.run(py, work) }?;
        let found = report.body().expect("it is the report of a query");
        hits(py, found, self.next_number().is_none()).map(|hits| (report, hits))
    }

    fn info(&self, py: Python<'_>, call: &Call, check: bool) -> PyResult<Report> {
        let opened = self.0.clone();
        call.run(py, move |context| Ok(context.report(opened.index.info(&opened.file, check)?, None)))
    }

    #[getter]
    fn metric(&self) -> String {
        self.0.file.metric().to_string()
    }

    #[getter]
    fn next_number(&self) -> Option<u64> {
        self.0.file.next_number()
    }

    fn __len__(&self) -> usize {
        self.0.file.items()
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyBytes>,) {
        (PyBytes::new(py, self.0.file.bytes()),)
    }
}
