//! The native part of the Python package: arrays and Arrow columns in, the reports of `jobs` out.

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: lp_core::HugePages = lp_core::HugePages;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))
}
