//! `Index`.
//!
//! An index borrows none of the caller's arrays, which may be written to afterwards. One of vectors changes in place, under
//! a lock that is never awaited with the interpreter's. One of documents holds the bytes of its file, and a change makes
//! new ones. Either way, a change that fails loses nothing.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};

use formats::matrix::Table;
use formats::{Content, Message, Output};
use jobs::index::{self, Action, Data, Id, IndexFile, Lock, Metric, Options, Query, Search};
use jobs::{Error, Result};
use lp_core::{Control, Dense, Matrix};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyList, PyString, PyTuple};

use super::hits::{Hits, object_of};
use crate::arrays::Array;
use crate::call::{Call, Context};
use crate::documents::Documents;
use crate::error::{raise, spelt};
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

/// An array of integers, or a list of integers and strings.
struct Ids(Vec<Id>);

impl FromPyObject<'_, '_> for Ids {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let Ok(list) = object.cast::<PyList>() else {
            return Ok(Self(object.extract::<Array<i64>>()?.iter().copied().map(Id::Number).collect()));
        };
        let id = |id: Bound<'_, PyAny>| match id.is_instance_of::<PyString>() {
            true => id.extract().map(Id::Name),
            false => id.extract().map(Id::Number),
        };
        list.iter().map(id).collect::<PyResult<_>>().map(Self)
    }
}

/// An open index.
#[pyclass(frozen, module = "nearopt._native")]
pub struct Index(Arc<Shared>);

struct Shared {
    metric: Metric,
    state: RwLock<State>,
    /// Whether the last single query was quick, as the next one then will be.
    is_quick: AtomicBool,
}

struct State {
    index: index::Index<'static>,
    /// What it was opened from, until its vectors change.
    file: Option<IndexFile>,
}

impl State {
    fn open(file: IndexFile, control: &Control) -> Result<Self> {
        let mut index = index::Index::open(&file)?;
        index.settle(control)?;
        Ok(Self { index, file: Some(file) })
    }

    fn of_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::open(IndexFile::from_content(Content::from_bytes("the index", bytes)?)?, &Control::new())
    }
}

/// After a panic in the middle of a change, ids and items may disagree.
fn broken<T>(_: T) -> Error {
    Error::invalid("a fault has left this index unusable; load or build it again")
}

impl Shared {
    fn read(&self) -> Result<RwLockReadGuard<'_, State>> {
        self.state.read().map_err(broken)
    }

    /// The state without what removed items have left, to be saved while queries go on.
    fn compacted(&self, control: &Control) -> Result<RwLockReadGuard<'_, State>> {
        let mut state = self.state.write().map_err(broken)?;
        state.index.compact(control)?;
        Ok(RwLockWriteGuard::downgrade(state))
    }

    /// Adds `items`, or else removes the `unwanted`.
    fn change(
        &self,
        items: Option<index::Items<'_>>,
        unwanted: &[Id],
        control: &Control,
    ) -> Result<Option<Message>> {
        let state = &mut *self.state.write().map_err(broken)?;
        let notice = items.and_then(|items| state.index.notice(items.data));
        let stop_if_cancelled = || if control.is_cancelled() { Err(Error::Interrupted) } else { Ok(()) };
        if let Some(file) = state.file.as_ref().filter(|_| self.metric.takes_documents()) {
            let mut index = index::Index::open(file)?;
            match items {
                Some(items) => index = index.add(items, control)?,
                None => index.apply(index.removal(unwanted)?, control)?,
            }
            let changed = State::of_bytes(index.to_bytes()?)?;
            stop_if_cancelled()?;
            *state = changed;
        } else {
            let change =
                items.map_or_else(|| state.index.removal(unwanted), |items| state.index.addition(items))?;
            stop_if_cancelled()?;
            state.index.apply(change, control)?;
            state.file = None;
        }
        Ok(notice)
    }

    fn search(&self, search: &Search<'_>, is_single: bool, context: &mut Context) -> Result<Hits> {
        let state = self.read()?;
        let report = state.index.execute(state.file.as_ref().filter(|_| !is_single), search, context);
        if is_single {
            self.is_quick
                .store(report.as_ref().is_ok_and(|report| report.seconds.solve < QUICK), Ordering::Relaxed);
        }
        Ok(Hits { report: report?.into(), has_names: state.index.has_names() })
    }
}

impl From<State> for Index {
    fn from(state: State) -> Self {
        Self(Arc::new(Shared { metric: state.index.metric(), state: state.into(), is_quick: false.into() }))
    }
}

impl Index {
    /// The file of an index of documents.
    pub fn file(&self, py: Python<'_>) -> Result<IndexFile> {
        py.detach(|| match &self.0.read()?.file {
            Some(file) => file.shared(),
            None => Err(Error::invalid("the index holds vectors, and this needs documents")),
        })
    }

    /// Answers on this thread, if the array is one vector.
    fn answer_one<T>(
        &self,
        py: Python<'_>,
        array: Array<T>,
        query: Query,
        allow: Option<Ids>,
    ) -> Option<PyResult<Hits>>
    where
        T: lp_core::Element + pyo3::buffer::Element,
        for<'a> Matrix<'a>: From<Dense<'a, T>>,
    {
        let (&[dimension @ (1..)] | &[1, dimension @ (1..)]) = array.shape() else { return None };
        let shared = self.0.clone();
        let work = move |context: &mut Context| {
            let table = Table::from(Matrix::from(Dense::new(1, dimension, &*array).map_err(Error::invalid)?));
            let search = Search {
                queries: Some(Data::Vectors(&table)),
                query,
                allow: allow.as_ref().map(|ids| &*ids.0),
            };
            let answer = shared.search(&search, true, context)?;
            drop(table);
            // Releasing the array takes the interpreter's lock, which the caller has anyway.
            Ok((answer, array))
        };
        Some(Call::default().run_briefly(py, work).map(|(answer, _)| answer))
    }
}

#[pymethods]
impl Index {
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        let bytes = py.detach(|| bytes.to_vec());
        Call::default().run(py, |_| State::of_bytes(bytes).map(Self::from))
    }

    #[staticmethod]
    fn takes_documents(metric: Parsed<Metric>) -> bool {
        metric.takes_documents()
    }

    /// The index, and the notices of making it.
    #[staticmethod]
    fn build(
        py: Python<'_>,
        call: &Call,
        items: Items,
        ids: Option<Ids>,
        options: Parsed<Options>,
    ) -> PyResult<(Self, Vec<String>)> {
        call.run(py, move |context| {
            options.check()?;
            items.with(options.metric, |data, notices| {
                if let Data::Vectors(table) = &data {
                    // The index holds the vectors, so this is the least that it needs.
                    let entries = lp_core::match_matrix!(&table.matrix,
                        dense => dense.values().len(),
                        sparse => sparse.values().len(),
                    );
                    let is_narrow = matches!(table.matrix, Matrix::U8(_)) || options.values.is_some();
                    crate::error::require_memory("the index", entries * if is_narrow { 2 } else { 4 })?;
                }
                let items = index::Items { ids: ids.as_ref().map(|ids| &*ids.0), ..data.into() };
                let index = index::Index::build(items, &options, &context.control)?;
                let state = match options.metric.takes_documents() {
                    true => State::of_bytes(index.to_bytes()?)?,
                    false => State { index: index.with_own_vectors().expect("it has vectors"), file: None },
                };
                Ok((state.into(), notices.iter().map(spelt).collect()))
            })
        })
    }

    #[staticmethod]
    fn load(py: Python<'_>, call: &Call, path: PathBuf, mmap: bool) -> PyResult<Self> {
        call.run(py, move |context| {
            let file = if mmap { IndexFile::open(&path) } else { IndexFile::read(&path) }?;
            State::open(file, &context.control).map(Self::from)
        })
    }

    fn save(&self, py: Python<'_>, call: &Call, path: PathBuf) -> PyResult<()> {
        let shared = self.0.clone();
        call.run(py, move |context| {
            // An `index add` that is under way would otherwise put the old index back.
            let _lock = path.is_file().then(|| Lock::acquire(&path, &context.control)).transpose()?;
            if context.control.is_cancelled() {
                return Err(Error::Interrupted);
            }
            let output = Output::create(&path)?;
            shared.compacted(&context.control)?.index.save(output, Action::Build).map(drop)
        })
    }

    /// Returns the notices.
    fn add(
        &self,
        py: Python<'_>,
        call: &Call,
        items: Items,
        ids: Option<Ids>,
        replace: bool,
    ) -> PyResult<Vec<String>> {
        let shared = self.0.clone();
        call.run(py, move |context| {
            items.with(shared.metric, |data, notices| {
                let items = index::Items { data, ids: ids.as_ref().map(|ids| &*ids.0), replace };
                let notice = shared.change(Some(items), &[], &context.control)?;
                Ok(notices.iter().chain(&notice).map(spelt).collect())
            })
        })
    }

    fn remove(&self, py: Python<'_>, call: &Call, ids: Ids) -> PyResult<()> {
        let shared = self.0.clone();
        call.run(py, move |context| shared.change(None, &ids.0, &context.control).map(drop))
    }

    /// Without `items`, the index's own are the queries.
    fn query(
        &self,
        py: Python<'_>,
        call: &Call,
        items: Option<Items>,
        query: Parsed<Query>,
        allow: Option<Ids>,
    ) -> PyResult<Hits> {
        let (shared, query, is_single) =
            (self.0.clone(), query.0, items.as_ref().is_some_and(Items::is_single));
        let work = move |context: &mut Context| {
            shared.read()?.index.check(&query)?;
            let search = Search { queries: None, query, allow: allow.as_ref().map(|ids| &*ids.0) };
            let Some(items) = &items else { return shared.search(&search, false, context) };
            items.with(shared.metric, |data, notices| {
                let mut hits =
                    shared.search(&Search { queries: Some(data), ..search }, is_single, context)?;
                hits.report.notices.extend_from_slice(notices);
                Ok(hits)
            })
        };
        let is_quick = is_single && self.0.is_quick.load(Ordering::Relaxed);
        if is_quick { call.run_briefly(py, work) } else { call.run(py, work) }
    }

    /// [`query`](Self::query) with no step that one vector of floats does not need. Anything else gives `None`.
    /// With the hits come their ids, if they are numbers and there is no notice.
    #[allow(clippy::too_many_arguments)]
    fn query_one<'py>(
        &self,
        py: Python<'py>,
        vector: &Bound<'py, PyAny>,
        k: &Bound<'py, PyAny>,
        radius: &Bound<'py, PyAny>,
        recall: &Bound<'py, PyAny>,
        allow: Option<Ids>,
        threads: &Bound<'py, PyAny>,
    ) -> PyResult<Option<(Hits, Option<Bound<'py, PyByteArray>>)>> {
        let answer = || {
            let query = Query {
                k: k.extract().ok()?,
                radius: radius.extract().ok()?,
                recall: recall.extract().ok()?,
            };
            let stays = match threads.extract::<Option<u8>>().ok()? {
                Some(threads @ (0 | 1)) => threads == 1,
                _ => self.0.is_quick.load(Ordering::Relaxed),
            };
            if !stays || self.0.metric.takes_documents() {
                return None;
            }
            match vector.extract::<Array<f32>>() {
                Ok(singles) => self.answer_one(py, singles, query, allow),
                Err(_) => self.answer_one(py, vector.extract::<Array<f64>>().ok()?, query, allow),
            }
        };
        let Some(hits) = answer().transpose()? else { return Ok(None) };
        let numbers =
            (!hits.has_names && hits.report.notices.is_empty()).then(|| hits.numbers(py)).transpose()?;
        Ok(Some((hits, numbers)))
    }

    /// The id that a report spells so, as the index has it.
    fn find(&self, py: Python<'_>, name: &str) -> PyResult<Option<Py<PyAny>>> {
        let id = py.detach(|| self.0.read()?.index.find(&name.into())).map_err(raise)?;
        id.map(|id| object_of(py, &id)).transpose()
    }

    fn info(&self, py: Python<'_>, call: &Call, check: bool) -> PyResult<Report> {
        let shared = self.0.clone();
        call.run(py, move |context| {
            let state = shared.read()?;
            Ok(context.report(state.index.info(state.file.as_ref(), check)?, None))
        })
    }

    #[getter]
    fn metric(&self) -> String {
        self.0.metric.to_string()
    }

    fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        py.detach(|| self.0.read().map(|state| state.index.items())).map_err(raise)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        let shared = self.0.clone();
        let bytes =
            Call::default().run(py, move |context| shared.compacted(&context.control)?.index.to_bytes())?;
        Ok((PyBytes::new(py, &bytes),))
    }
}
