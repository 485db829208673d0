//! Python's strings and Arrow's, as `&str` that other threads can read.

use std::ptr::NonNull;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use jobs::{Error, Result};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyTuple};

use crate::arrow::Chunks;

/// Texts, some of which may be missing: from a tuple of `str`, `None` and NaN, or from an Arrow column.
pub enum Texts {
    /// Python's.
    Strings(Strings),
    /// Arrow's.
    Arrow(Chunks),
}

/// The UTF-8 of Python's strings.
pub struct Strings {
    texts: Vec<Option<NonNull<str>>>,
    /// What keeps them alive: one reference in all, since taking one for each would touch every string twice more.
    _owners: (Py<PyTuple>, Vec<String>),
}

// SAFETY: the texts never change, and their owners may be sent.
unsafe impl Send for Strings {}
// SAFETY: as above.
unsafe impl Sync for Strings {}

impl FromPyObject<'_, '_> for Texts {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let Ok(tuple) = object.cast::<PyTuple>() else { return object.extract().map(Self::Arrow) };
        let (mut texts, mut mended) = (Vec::with_capacity(tuple.len()), Vec::new());
        for (place, item) in tuple.iter_borrowed().enumerate() {
            texts.push(match item.cast::<PyString>() {
                Ok(string) => Some(match string.to_str() {
                    Ok(text) => NonNull::from(text),
                    Err(_) => NonNull::from(mended.push_mut(without_surrogates(&string)?).as_str()),
                }),
                Err(_) if item.is_none() || item.extract().is_ok_and(f64::is_nan) => None,
                Err(_) => {
                    let kind = item.get_type().name()?;
                    return Err(PyTypeError::new_err(format!("document {place} must be a str, not {kind}")));
                }
            });
        }
        Ok(Self::Strings(Strings { texts, _owners: (tuple.to_owned().unbind(), mended) }))
    }
}

/// The text with U+FFFD for each surrogate, which UTF-8 cannot hold. One for one, so that places stay right.
pub fn without_surrogates(string: &Bound<'_, PyString>) -> PyResult<String> {
    let encoded = string.call_method1("encode", ("utf-32-le", "surrogatepass"))?.cast_into::<PyBytes>()?;
    let points = encoded.as_bytes().as_chunks().0.iter().map(|&point| u32::from_le_bytes(point));
    Ok(points.map(|point| char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER)).collect())
}

impl Texts {
    /// Their number.
    pub fn count(&self) -> usize {
        match self {
            Self::Strings(strings) => strings.texts.len(),
            Self::Arrow(Chunks(chunks)) => chunks.iter().map(|chunk| chunk.len()).sum(),
        }
    }

    /// Each text, or `None` where it is missing.
    pub fn each(&self) -> Result<Vec<Option<&str>>> {
        match self {
            Self::Strings(strings) => {
                // SAFETY: a string keeps its UTF-8 for as long as it lives, and `strings` owns them all.
                Ok(strings.texts.iter().map(|text| text.map(|text| unsafe { text.as_ref() })).collect())
            }
            Self::Arrow(Chunks(chunks)) => {
                let mut texts = Vec::with_capacity(self.count());
                chunks.iter().try_for_each(|chunk| append(chunk, &mut texts))?;
                Ok(texts)
            }
        }
    }

    /// The texts, unless one is missing.
    pub fn all(&self) -> Result<Vec<&str>> {
        let missing = |place| Error::invalid(format!("document {place} has no text"));
        self.each()?.into_iter().enumerate().map(|(place, text)| text.ok_or_else(|| missing(place))).collect()
    }
}

fn append<'a>(array: &'a dyn Array, texts: &mut Vec<Option<&'a str>>) -> Result<()> {
    match array.data_type() {
        DataType::Utf8 => texts.extend(array.as_string::<i32>()),
        DataType::LargeUtf8 => texts.extend(array.as_string::<i64>()),
        DataType::Utf8View => texts.extend(array.as_string_view()),
        _ if array.logical_null_count() == array.len() => texts.resize(texts.len() + array.len(), None),
        DataType::Dictionary(..) => {
            let (dictionary, mut values) = (array.as_any_dictionary(), Vec::new());
            append(dictionary.values(), &mut values)?;
            let keys = dictionary.normalized_keys().into_iter().enumerate();
            texts.extend(keys.map(|(row, key)| values[key].filter(|_| array.is_valid(row))));
        }
        other => return Err(Error::invalid(format!("the texts must be strings, not {other}"))),
    }
    Ok(())
}
