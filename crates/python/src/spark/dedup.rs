//! The kernels of `dedup`. Postings and links are flat arrays of 64-bit pairs.

use jobs::dedup::Options;
use jobs::distributed::dedup::{self, Counts};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use super::State;
use crate::arrays::{Array, bytes_of};
use crate::call::Call;
use crate::error::raise;
use crate::objects::Parsed;
use crate::report::Report;
use crate::texts::Texts;

type Bytes<'py> = Bound<'py, PyByteArray>;

/// The steps that keep nothing between batches.
#[pyclass(frozen, module = "nearopt._native")]
pub struct DedupSteps(dedup::Steps);

#[pymethods]
impl DedupSteps {
    #[new]
    fn new(settings: Parsed<Options>) -> PyResult<Self> {
        dedup::Steps::new(settings.0).map(Self).map_err(raise)
    }

    #[getter]
    fn bands(&self) -> usize {
        self.0.bands()
    }

    /// Also gives the number of empty texts.
    fn postings<'py>(
        &self,
        py: Python<'py>,
        call: &Call,
        names: Array<u64>,
        texts: Texts,
    ) -> PyResult<(Bytes<'py>, usize)> {
        let steps = self.0.clone();
        let (postings, empty) =
            call.run(py, move |context| steps.postings(&names, &texts.each()?, &context.control))?;
        Ok((bytes_of(py, &postings), empty))
    }

    #[staticmethod]
    fn deal(py: Python<'_>, postings: Array<u64>, shards: usize) -> Vec<Bytes<'_>> {
        let dealt = py.detach(|| dedup::deal(postings.as_chunks().0, shards));
        dealt.into_iter().map(|block| bytes_of(py, &block)).collect()
    }

    #[staticmethod]
    fn links<'py>(py: Python<'py>, call: &Call, postings: Array<u64>) -> PyResult<Bytes<'py>> {
        Ok(bytes_of(py, &call.run(py, move |_| Ok(dedup::links(postings.as_chunks().0.to_vec())))?))
    }

    fn share(&self) -> PyResult<Share> {
        Ok(Share(State::new(self.0.share().map_err(raise)?)))
    }

    fn report(&self, counts: Parsed<Counts>, read: f64, solve: f64) -> Report {
        let (summary, notices) = self.0.summary(counts.0);
        jobs::Report::new(summary, jobs::Seconds { read, solve }).with_notices(notices).into()
    }
}

/// The documents of one task.
#[pyclass(frozen, module = "nearopt._native")]
pub struct Share(State<dedup::Share>);

#[pymethods]
impl Share {
    fn extend(&self, py: Python<'_>, call: &Call, texts: Texts) -> PyResult<()> {
        let state = self.0.shared();
        call.run(py, move |context| state.with(|share| share.extend(&texts.each()?, &context.control)))
    }

    fn links<'py>(&self, py: Python<'py>, call: &Call, names: Array<u64>) -> PyResult<Bytes<'py>> {
        let state = self.0.shared();
        Ok(bytes_of(py, &call.run(py, move |context| state.take()?.links(&names, &context.control))?))
    }

    /// The numbers of each removed document and its kept one, and their similarities.
    fn removals<'py>(
        &self,
        py: Python<'py>,
        call: &Call,
        ranks: Option<Array<f64>>,
    ) -> PyResult<(Bytes<'py>, Bytes<'py>)> {
        let state = self.0.shared();
        let removals =
            call.run(py, move |context| state.take()?.removals(ranks.as_deref(), &context.control))?;
        let (numbers, similarities): (Vec<[u64; 2]>, Vec<f64>) = removals
            .iter()
            .map(|found| ([found.second, found.first].map(u64::from), found.similarity))
            .unzip();
        Ok((bytes_of(py, &numbers), bytes_of(py, &similarities)))
    }
}

/// The connected components of the links of one task.
#[pyclass(frozen, module = "nearopt._native")]
pub struct Components(State<dedup::Components>);

#[pymethods]
impl Components {
    #[new]
    fn new() -> Self {
        Self(State::new(dedup::Components::default()))
    }

    fn extend(&self, py: Python<'_>, links: Array<u64>) -> PyResult<()> {
        let extend = |components: &mut dedup::Components| {
            components.extend(links.as_chunks().0.iter().copied());
            Ok(())
        };
        py.detach(|| self.0.with(extend)).map_err(raise)
    }

    fn links<'py>(&self, py: Python<'py>, call: &Call) -> PyResult<Bytes<'py>> {
        let state = self.0.shared();
        Ok(bytes_of(py, &call.run(py, move |_| Ok(state.take()?.into_links()))?))
    }
}
