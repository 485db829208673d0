//! The native part of the Python package: arrays and Arrow columns in, the reports of `jobs` out.
//!
//! The Python side tells the many kinds of user data apart and hands over a few plain forms. Each function here
//! takes a [`call::Call`], and does everything that may use threads inside [`call::Call::run`].

pub mod arrays;
pub mod arrow;
pub mod call;
mod commands;
pub mod documents;
pub mod error;
mod keys;
pub mod matrix;
pub mod objects;
pub mod report;
mod spark;
pub mod texts;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: lp_core::HugePages = lp_core::HugePages;

// The pools of `call` rely on the interpreter's lock to be in a whole state at a fork.
#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // The module has its own copy of the standard library, so no other package's hook changes.
    std::panic::set_hook(formats::quiet_panic_hook(std::panic::take_hook()));
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<call::Call>()?;
    module.add_class::<matrix::Choice>()?;
    module.add_class::<report::Report>()?;
    module.add_function(wrap_pyfunction!(report::write_file, module)?)?;
    keys::register(module)?;
    commands::register(module)?;
    spark::register(module)
}
