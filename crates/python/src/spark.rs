//! The kernels of `nearopt.spark`: the steps of `jobs::distributed`, on arrays and bytes.

mod dedup;
mod select;

use std::sync::{Arc, Mutex, PoisonError};

use jobs::Error;
use pyo3::prelude::*;

/// Adds the kernels to the native module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<dedup::DedupSteps>()?;
    module.add_class::<dedup::Share>()?;
    module.add_class::<dedup::Components>()?;
    module.add_class::<select::SelectSteps>()?;
    module.add_class::<select::Evaluator>()
}

/// What a kernel keeps between batches. Work that runs on after Ctrl-C holds a clone.
struct State<T>(Arc<Mutex<Option<T>>>);

impl<T> State<T> {
    fn new(value: T) -> Self {
        Self(Arc::new(Mutex::new(Some(value))))
    }

    fn shared(&self) -> Self {
        Self(self.0.clone())
    }

    fn with<R>(&self, work: impl FnOnce(&mut T) -> jobs::Result<R>) -> jobs::Result<R> {
        work(self.0.lock().unwrap_or_else(PoisonError::into_inner).as_mut().ok_or_else(finished)?)
    }

    fn take(&self) -> jobs::Result<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take().ok_or_else(finished)
    }
}

fn finished() -> Error {
    Error::invalid("this kernel has given its result already")
}
