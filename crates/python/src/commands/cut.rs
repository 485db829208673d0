//! `max_cut`.

use std::path::PathBuf;

use formats::Source;
use formats::graph::{self, Graph, Names};
use jobs::cut::Options;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::Array;
use crate::call::Call;
use crate::keys::names_of;
use crate::objects::Parsed;
use crate::report::Report;

/// A graph as Python gives it.
pub enum Network {
    /// The vertices, the two ends of each edge, the weights and any notices.
    Memory(Names, Array<u32>, Array<f64>, Vec<String>),
    File(PathBuf),
}

impl FromPyObject<'_, '_> for Network {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let Ok(parts) = object.cast::<PyTuple>() else { return object.extract().map(Self::File) };
        let (names, ends, weights, notices) = parts.extract()?;
        Ok(Self::Memory(names_of(&names)?, ends, weights, notices))
    }
}

impl Network {
    pub fn graph(self, layout: &graph::Options, is_directed: bool) -> jobs::Result<Graph> {
        match self {
            Self::File(path) => Ok(graph::read(&Source::new(path).read()?, layout, is_directed)?),
            Self::Memory(names, ends, weights, notices) => {
                let edges = ends.as_chunks().0.iter().zip(&*weights).map(|(&[u, v], &weight)| (u, v, weight));
                Ok(Graph {
                    notices: notices.into_iter().map(Into::into).collect(),
                    ..Graph::new(names, edges.collect())
                })
            }
        }
    }
}

#[pyfunction]
pub fn cut(py: Python<'_>, call: &Call, network: Network, options: Parsed<Options>) -> PyResult<Report> {
    call.optimise(py, move |context| {
        let graph = network.graph(&options.layout, options.directed)?;
        context.has_read();
        let (answer, notices) = jobs::cut::run(&graph, &options, &context.control)?;
        Ok(context.report(answer, notices))
    })
}
