//! One module for each command: from Python's arguments to a call of `jobs`.

mod cover;
mod cut;
mod decontaminate;
mod dedup;
mod function;
mod hits;
mod index;
mod minhash;
mod pca;
mod plagiarism;
mod select;
mod verify;

use pyo3::prelude::*;

use crate::call::Context;

impl jobs::Host for Context {
    fn control(&self) -> lp_core::Control {
        self.control.clone()
    }

    fn warn(&self, message: formats::Message) {
        self.warnings.iter().for_each(|warnings| _ = warnings.send(crate::error::spelt(&message)));
    }

    fn read<T>(&mut self, read: impl FnOnce() -> T) -> T {
        let result = read();
        self.has_read();
        result
    }

    fn seconds(&self) -> jobs::Seconds {
        Context::seconds(self)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<cover::Instance>()?;
    module.add_class::<decontaminate::TestSets>()?;
    module.add_class::<function::Function>()?;
    module.add_class::<hits::Hits>()?;
    module.add_class::<index::Index>()?;
    module.add_class::<minhash::Sketch>()?;
    module.add_class::<minhash::Sketches>()?;
    let functions = [
        wrap_pyfunction!(cut::cut, module),
        wrap_pyfunction!(dedup::dedup, module),
        wrap_pyfunction!(dedup::dedup_vectors, module),
        wrap_pyfunction!(pca::loadings, module),
        wrap_pyfunction!(pca::pca, module),
        wrap_pyfunction!(pca::pca_plot, module),
        wrap_pyfunction!(pca::scores, module),
        wrap_pyfunction!(pca::scores_plot, module),
        wrap_pyfunction!(pca::topics, module),
        wrap_pyfunction!(pca::variances, module),
        wrap_pyfunction!(plagiarism::plagiarism, module),
        wrap_pyfunction!(select::select, module),
        wrap_pyfunction!(select::select_plot, module),
        wrap_pyfunction!(verify::verify, module),
    ];
    functions.into_iter().try_for_each(|function| module.add_function(function?))
}
