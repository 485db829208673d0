//! NumPy arrays, in through the buffer protocol and out as bytes.

use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};

use pyo3::buffer::{Element, PyBuffer};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

/// The arrays that are borrowed now, by all calls.
static BORROWED: AtomicUsize = AtomicUsize::new(0);

/// Whether some work may still read an array that Python can write to.
pub fn any_is_borrowed() -> bool {
    BORROWED.load(Ordering::Acquire) > 0
}

/// The entries of an array in C order, borrowed. Python can neither free nor resize them meanwhile.
pub struct Array<T>(PyBuffer<T>);

impl<T: Element> FromPyObject<'_, '_> for Array<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let buffer = PyBuffer::get(&object)?;
        // PyO3 takes a big-endian format for a native one.
        let is_swapped =
            cfg!(target_endian = "little") && matches!(buffer.format().to_bytes(), [b'>' | b'!', ..]);
        if !buffer.is_c_contiguous() || is_swapped {
            return Err(PyBufferError::new_err("the array must be in C order and in native byte order"));
        }
        BORROWED.fetch_add(1, Ordering::Relaxed);
        Ok(Self(buffer))
    }
}

impl<T> Array<T> {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }
}

impl<T> Drop for Array<T> {
    fn drop(&mut self) {
        BORROWED.fetch_sub(1, Ordering::Release);
    }
}

impl<T: Element> Deref for Array<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the buffer is aligned, holds `T`s and lives as long as `self`. As with NumPy's own functions,
        // another thread must not write to an array during a call; the manual says so.
        self.0.as_slice_ptr().map_or(&[], |entries| unsafe { entries.as_ref() })
    }
}

/// A copy of the values, for `numpy.frombuffer`.
pub fn bytes_of<'py, T: bytemuck::NoUninit>(py: Python<'py>, values: &[T]) -> Bound<'py, PyByteArray> {
    PyByteArray::new(py, bytemuck::cast_slice(values))
}
