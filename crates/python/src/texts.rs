//! Python's strings and Arrow's, as `&str` that other threads can read.

use std::ops::Range;
use std::ptr::NonNull;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use jobs::{Error, Result};
use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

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
    /// What keeps them alive: the tuple for those that are ASCII, and the encoding of the others.
    _owners: (Py<PyTuple>, String),
}

// SAFETY: the texts never change, and their owners may be sent.
unsafe impl Send for Strings {}
// SAFETY: as above.
unsafe impl Sync for Strings {}

impl FromPyObject<'_, '_> for Texts {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let Ok(tuple) = object.cast::<PyTuple>() else { return object.extract().map(Self::Arrow) };
        let (mut texts, mut others) = (Vec::with_capacity(tuple.len()), Vec::new());
        let is_ascii = object.py().get_type::<PyString>().getattr("isascii")?;
        for (place, item) in tuple.iter_borrowed().enumerate() {
            texts.push(match item.cast::<PyString>() {
                Ok(string) if is_ascii.call1((string,))?.is_truthy()? => {
                    Some(NonNull::from(string.to_str()?))
                }
                Ok(string) => {
                    others.push((place, string));
                    None
                }
                Err(_) if item.is_none() || item.extract().is_ok_and(f64::is_nan) => None,
                Err(_) => {
                    let kind = item.get_type().name()?;
                    return Err(PyTypeError::new_err(format!("document {place} must be a str, not {kind}")));
                }
            });
        }
        let characters = others.iter().map(|(_, string)| string.len()).sum::<PyResult<usize>>()?;
        let mut encoder =
            Encoder { text: String::with_capacity(characters + characters / 8), points: Vec::new() };
        let spans = others.iter().map(|(_, string)| encoder.push(string)).collect::<PyResult<Vec<_>>>()?;
        for ((place, _), span) in others.into_iter().zip(spans) {
            texts[place] = Some(NonNull::from(&encoder.text[span]));
        }
        Ok(Self::Strings(Strings { texts, _owners: (tuple.to_owned().unbind(), encoder.text) }))
    }
}

/// Makes UTF-8 of Python's strings. Python's own way is slower on Latin scripts, and keeps its copy as long as the string.
#[derive(Default)]
struct Encoder {
    text: String,
    points: Vec<u32>,
}

impl Encoder {
    /// Appends a string, and gives its place. A surrogate, which UTF-8 cannot hold, becomes one U+FFFD.
    fn push(&mut self, string: &Bound<'_, PyString>) -> PyResult<Range<usize>> {
        // SAFETY: it is a live string.
        let length = unsafe { ffi::PyUnicode_GetLength(string.as_ptr()) };
        let count = usize::try_from(length).map_err(|_| PyErr::fetch(string.py()))?;
        self.points.resize(self.points.len().max(count), 0);
        // SAFETY: there is room for `length` code points, and no terminator is asked for.
        if unsafe { ffi::PyUnicode_AsUCS4(string.as_ptr(), self.points.as_mut_ptr(), length, 0) }.is_null() {
            return Err(PyErr::fetch(string.py()));
        }
        let start = self.text.len();
        lp_core::simd::vectorised!(append_points(&self.points[..count], &mut self.text));
        Ok(start..self.text.len())
    }
}

#[inline(always)]
fn append_points(points: &[u32], text: &mut String) {
    /// Code points that are tested and narrowed at once. More are less often all ASCII.
    const BLOCK: usize = 16;
    let character = |&point| char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER);
    let (blocks, rest) = points.as_chunks::<BLOCK>();
    for block in blocks {
        if block.iter().fold(0, |bits, point| bits | point) < 0x80 {
            let bytes = block.map(|point| point as u8);
            // SAFETY: ASCII is UTF-8.
            text.push_str(unsafe { str::from_utf8_unchecked(&bytes) });
        } else {
            text.extend(block.iter().map(character));
        }
    }
    text.extend(rest.iter().map(character));
}

/// The text with U+FFFD for each surrogate.
pub fn without_surrogates(string: &Bound<'_, PyString>) -> PyResult<String> {
    let mut encoder = Encoder::default();
    encoder.push(string).map(|_| encoder.text)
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
                // SAFETY: `strings` owns them all, and neither owner moves or changes its text.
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
