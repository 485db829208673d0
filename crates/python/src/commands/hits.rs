//! The neighbours that an index found. Python gets each part only when it asks, since one query takes few microseconds.

use jobs::index::{Found, Hit, Id};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::error::spelt;
use crate::report::Report;

/// The answer to a search.
#[pyclass(frozen, module = "nearopt._native")]
pub struct Hits {
    pub report: Box<jobs::Report<Found>>,
    /// Whether the ids may be names.
    pub has_names: bool,
}

/// The number of queries with the most neighbours of one; as bytes the number of each and all their distances; and all
/// their ids, as bytes if they are numbers.
type Flat<'py> = ((usize, usize), Bound<'py, PyByteArray>, Bound<'py, PyByteArray>, Py<PyAny>);

impl Hits {
    /// All the ids, which are no names.
    pub fn numbers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyByteArray>> {
        self.words(py, |hit| if let Id::Number(number) = hit.id { number } else { -1 }.to_ne_bytes())
    }

    fn words<'py>(
        &self,
        py: Python<'py>,
        word: impl Fn(&Hit) -> [u8; 8],
    ) -> PyResult<Bound<'py, PyByteArray>> {
        let lists = &self.report.body.neighbours;
        PyByteArray::new_with(py, 8 * lists.iter().map(Vec::len).sum::<usize>(), |bytes| {
            lists.iter().flatten().zip(bytes.as_chunks_mut().0).for_each(|(hit, place)| *place = word(hit));
            Ok(())
        })
    }
}

#[pymethods]
impl Hits {
    fn report(&self) -> Report {
        (*self.report).clone().into()
    }

    fn notices(&self) -> Vec<String> {
        self.report.notices.iter().map(spelt).collect()
    }

    fn flat<'py>(&self, py: Python<'py>) -> PyResult<Flat<'py>> {
        let lists = &self.report.body.neighbours;
        let counts: Vec<i64> = lists.iter().map(|hits| hits.len() as i64).collect();
        let ids = if self.has_names {
            let ids = lists.iter().flatten().map(|hit| object_of(py, &hit.id));
            ids.collect::<PyResult<Vec<_>>>()?.into_py_any(py)?
        } else {
            self.numbers(py)?.into_any().unbind()
        };
        let shape = (lists.len(), lists.iter().map(Vec::len).max().unwrap_or(0));
        Ok((
            shape,
            crate::arrays::bytes_of(py, &counts),
            self.words(py, |hit| hit.distance.to_ne_bytes())?,
            ids,
        ))
    }
}

pub fn object_of(py: Python<'_>, id: &Id) -> PyResult<Py<PyAny>> {
    match id {
        Id::Number(number) => number.into_py_any(py),
        Id::Name(name) => name.into_py_any(py),
    }
}
