//! The kernels of `select`. Proofs and tallies travel as JSON, which Python does not look into.

use jobs::Error;
use jobs::distributed::select::{self, Children, Digest};
use jobs::select::{Options, Question};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::State;
use crate::call::Call;
use crate::error::raise;
use crate::matrix::Rows;
use crate::objects::Parsed;
use crate::report::Report;

/// The rows, the number of picks, the weights and the proof of a [`Digest`].
type Parts = (Vec<usize>, usize, Vec<f64>, String);

/// The steps that pick.
#[pyclass(frozen, module = "nearopt._native")]
pub struct SelectSteps(select::Steps);

#[pymethods]
impl SelectSteps {
    #[new]
    fn new(question: Parsed<Question>, options: Parsed<Options>) -> PyResult<Self> {
        select::Steps::new(question.0, options.0.seed).map(Self).map_err(raise)
    }

    #[getter]
    fn allows_negative(&self) -> bool {
        self.0.allows_negative()
    }

    fn nodes(&self, total: usize) -> PyResult<Vec<usize>> {
        self.0.nodes(total).map_err(raise)
    }

    fn leaf(&self, py: Python<'_>, call: &Call, total: usize, part: usize, rows: Rows) -> PyResult<Parts> {
        let steps = self.0.clone();
        call.run(py, move |context| {
            parts(steps.leaf(total, part, &rows.table()?.matrix, &context.control)?)
        })
    }

    /// `children` says which rows are picks, and has their weights and the children's proofs.
    fn merge(
        &self,
        py: Python<'_>,
        call: &Call,
        total: usize,
        level: usize,
        rows: Rows,
        children: (Vec<bool>, Vec<f64>, Vec<String>),
    ) -> PyResult<Parts> {
        let (steps, (is_pick, weights, proofs)) = (self.0.clone(), children);
        call.run(py, move |context| {
            let proofs = proofs.iter().map(|proof| from_json(proof)).collect::<jobs::Result<Vec<_>>>()?;
            let rows = rows.table()?.matrix;
            let children = Children { rows: &rows, is_pick: &is_pick, weights: &weights, proofs: &proofs };
            parts(steps.merge(total, level, children, &context.control)?)
        })
    }

    fn evaluator(
        &self,
        py: Python<'_>,
        call: &Call,
        total: usize,
        digest: Rows,
        proof: String,
    ) -> PyResult<Evaluator> {
        let steps = self.0.clone();
        call.run(py, move |_| {
            let evaluator =
                steps.evaluator(total, digest.table()?.matrix.into_owned(), from_json(&proof)?)?;
            Ok(Evaluator(State::new(evaluator), steps))
        })
    }
}

/// Values the picks on the rows of one task.
#[pyclass(frozen, module = "nearopt._native")]
pub struct Evaluator(State<select::Evaluator>, select::Steps);

#[pymethods]
impl Evaluator {
    fn offer(&self, py: Python<'_>, call: &Call, rows: Rows) -> PyResult<()> {
        let state = self.0.shared();
        call.run(py, move |_| state.with(|evaluator| Ok(evaluator.offer(&rows.table()?.matrix)?)))
    }

    fn tally(&self) -> PyResult<String> {
        self.0.with(|evaluator| to_json(evaluator.tally())).map_err(raise)
    }

    fn join(&self, tally: &str) -> PyResult<()> {
        self.0.with(|evaluator| from_json(tally).map(|tally| evaluator.join(tally))).map_err(raise)
    }

    fn report(
        &self,
        py: Python<'_>,
        call: &Call,
        names: Vec<String>,
        read: f64,
        solve: f64,
    ) -> PyResult<Report> {
        let (state, steps) = (self.0.shared(), self.1.clone());
        let selection = call.run(py, move |_| steps.finish(state.take()?, names))?;
        Ok(jobs::Report::new(selection, jobs::Seconds { read, solve }).into())
    }
}

fn parts(digest: Digest) -> jobs::Result<Parts> {
    Ok((digest.rows, digest.picks, digest.weights, to_json(&digest.proof)?))
}

fn to_json(value: &impl Serialize) -> jobs::Result<String> {
    serde_json::to_string(value).map_err(Error::invalid)
}

fn from_json<T: DeserializeOwned>(json: &str) -> jobs::Result<T> {
    serde_json::from_str(json).map_err(Error::invalid)
}
