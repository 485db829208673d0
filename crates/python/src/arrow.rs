//! Arrow data from any library that speaks the PyCapsule interface, such as pyarrow and Polars. Nothing is copied.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::ArrayStreamReader;
use arrow_array::{ArrayRef, make_array};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::invalid;

/// The chunks of a column. Those of a table or a record batch are struct arrays.
pub struct Chunks(pub Vec<ArrayRef>);

impl FromPyObject<'_, '_> for Chunks {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let py = object.py();
        if let Some(export) = object.getattr_opt(intern!(py, "__arrow_c_array__"))? {
            let (schema, array): (Bound<'_, PyCapsule>, Bound<'_, PyCapsule>) = export.call0()?.extract()?;
            let schema = schema.pointer_checked(Some(c"arrow_schema"))?.cast::<FFI_ArrowSchema>();
            let array = array.pointer_checked(Some(c"arrow_array"))?.cast::<FFI_ArrowArray>();
            // SAFETY: capsules of these names hold these structures, and are alive. The array is moved out, which
            // leaves a released one in its capsule.
            let data = unsafe { from_ffi(FFI_ArrowArray::from_raw(array.as_ptr()), schema.as_ref()) };
            return Ok(Self(vec![make_array(data.map_err(invalid)?)]));
        }
        let capsule = object.call_method0(intern!(py, "__arrow_c_stream__"))?.cast_into::<PyCapsule>()?;
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: as above, for a stream.
        let reader = unsafe { ArrayStreamReader::from_raw(stream.cast().as_ptr()) };
        reader.and_then(Iterator::collect).map(Self).map_err(invalid)
    }
}
