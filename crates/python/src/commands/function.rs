//! `minimize`, `maximize`, `lovasz` and `check_submodular`.

use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::Arc;

use formats::Source;
use jobs::function::{self, Description, MaximizeOptions, Minimizer, Point};
use pyo3::prelude::*;
use pyo3::types::PyFrozenSet;

use crate::call::{Call, Context};
use crate::error::invalid;
use crate::objects::Parsed;
use crate::report::Report;

/// What a call into Python is taken to cost, in arithmetic operations, and what each item adds. More gives a
/// maximisation fewer calls: some 50,000 for each stage on few items.
const COST_OF_CALL: usize = 10_000;
const COST_OF_ITEM: usize = 100;

/// A set function.
#[pyclass(frozen, module = "nearopt._native")]
pub struct Function {
    function: Arc<function::Function>,
    calls_python: bool,
}

impl Function {
    /// A Python callable stays on the caller's thread, whose local state it may need.
    pub fn run(
        &self,
        py: Python<'_>,
        call: &Call,
        has_partial_answer: bool,
        work: impl FnOnce(&function::Function, &mut Context) -> jobs::Result<Report> + Send + 'static,
    ) -> PyResult<Report> {
        let function = self.function.clone();
        let work = move |context: &mut Context| work(&function, context);
        match (self.calls_python, has_partial_answer) {
            (true, _) => call.run_here(py, work),
            (false, true) => call.optimise(py, work),
            (false, false) => call.run(py, work),
        }
    }

    fn native(function: function::Function) -> Self {
        Self { function: function.into(), calls_python: false }
    }
}

fn value_of(py: Python<'_>, callable: &Py<PyAny>, items: &[Py<PyAny>], members: &[usize]) -> PyResult<f64> {
    // A callable that is written in C looks for no signals itself.
    py.check_signals()?;
    let set = PyFrozenSet::new(py, members.iter().map(|&member| &items[member]))?;
    let value: f64 = callable.bind(py).call1((&set,))?.extract()?;
    if value.abs() <= function::LARGEST_VALUE {
        return Ok(value);
    }
    let size = jobs::phrase::count(members.len(), "item");
    Err(invalid(format!(
        "the function gave {value:e} for a set of {size}; values must be finite, and 1e60 at most"
    )))
}

#[pymethods]
impl Function {
    #[staticmethod]
    fn read(py: Python<'_>, call: &Call, path: PathBuf) -> PyResult<Self> {
        call.run(py, |_| function::read(&Source::new(path).read()?)).map(Self::native)
    }

    #[staticmethod]
    fn described(py: Python<'_>, call: &Call, description: Parsed<Description<'static>>) -> PyResult<Self> {
        call.run(py, |_| Ok(function::Function::new(description.0)?)).map(Self::native)
    }

    #[staticmethod]
    fn calling(
        py: Python<'_>,
        call: &Call,
        callable: Py<PyAny>,
        items: Vec<Py<PyAny>>,
        names: Vec<String>,
        check: bool,
    ) -> PyResult<Self> {
        let (cost, shared) = (COST_OF_CALL + COST_OF_ITEM * items.len(), Arc::new((callable, items)));
        // An oracle cannot fail, so an exception unwinds the solver. `Call::run_here` raises it again.
        let value = move |members: &[usize]| {
            let value = Python::attach(|py| value_of(py, &shared.0, &shared.1, members));
            value.unwrap_or_else(|error| resume_unwind(Box::new(error)))
        };
        call.run_here(py, |_| {
            let function = function::Function::from_fn(names, cost, value)?;
            if check {
                function::spot_check(&function)?;
            }
            Ok(Self { function: function.into(), calls_python: true })
        })
    }

    fn minimize(&self, py: Python<'_>, call: &Call, method: Parsed<Minimizer>) -> PyResult<Report> {
        self.run(py, call, true, move |function, context| {
            Ok(context.report(function::minimize(function, *method, &context.control)?, None))
        })
    }

    fn maximize(&self, py: Python<'_>, call: &Call, options: Parsed<MaximizeOptions>) -> PyResult<Report> {
        self.run(py, call, true, move |function, context| {
            let (optimum, notices) = function::maximize(function, &options, &context.control)?;
            Ok(context.report(optimum, notices))
        })
    }

    /// At a point that is given in full, by names, or in the description.
    fn lovasz(
        &self,
        py: Python<'_>,
        call: &Call,
        listed: Parsed<Option<Vec<f64>>>,
        named: Parsed<Option<Vec<(String, f64)>>>,
    ) -> PyResult<Report> {
        let point = listed.0.map(Point::List).or(named.0.map(Point::Named));
        self.run(py, call, false, |function, context| {
            Ok(context.report(function::lovasz(function, point)?, None))
        })
    }

    fn check(
        &self,
        py: Python<'_>,
        call: &Call,
        samples: Parsed<Option<usize>>,
        seed: Parsed<u64>,
    ) -> PyResult<Report> {
        self.run(py, call, false, move |function, context| {
            Ok(context.report(function::check(function, *samples, *seed)?, None))
        })
    }
}
