//! `MinHash`.

use std::num::NonZeroUsize;

use jobs::minhash::{self, Sketcher, element};
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyString};

use crate::arrays::{Array, bytes_of};
use crate::call::Call;
use crate::error::{invalid, raise};
use crate::keys::for_each_member;
use crate::objects::Parsed;
use crate::texts::{Texts, without_surrogates};

/// From this many elements on, one set is worth releasing the interpreter's lock for.
const LONG_SET: usize = 1 << 14;

/// The number of hashes and the seed.
type Shape = Parsed<(usize, u64)>;

/// The elements of one set: those of an array of 64-bit integers as they are, and otherwise hashed.
enum Elements {
    Unsigned(Array<u64>),
    Signed(Array<i64>),
    Hashed(Vec<u64>),
}

impl FromPyObject<'_, '_> for Elements {
    type Error = PyErr;

    fn extract(set: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if set.getattr_opt(pyo3::intern!(set.py(), "ndim"))?.is_some_and(|ndim| ndim.eq(1).unwrap_or(false))
            && let Ok(array) = set.extract().map(Self::Signed).or_else(|_| set.extract().map(Self::Unsigned))
        {
            return Ok(array);
        }
        let mut elements = Vec::with_capacity(set.len().unwrap_or(0));
        for_each_member(&set, |member| element_of(member).map(|element| elements.push(element)))?;
        Ok(Self::Hashed(elements))
    }
}

impl Elements {
    fn as_slice(&self) -> &[u64] {
        match self {
            Self::Unsigned(elements) => elements,
            Self::Signed(elements) => bytemuck::cast_slice(elements),
            Self::Hashed(elements) => elements,
        }
    }
}

/// Python's own `hash` differs from process to process, so it is of no use here.
#[inline]
fn element_of(member: &Bound<'_, PyAny>) -> PyResult<u64> {
    if let Ok(text) = member.cast::<PyString>() {
        return text.to_str().map(element).or_else(|_| without_surrogates(text).map(element));
    }
    if let Ok(bytes) = member.cast::<PyBytes>() {
        return Ok(element(bytes.as_bytes()));
    }
    member.extract::<i64>().map(i64::cast_unsigned).or_else(|_| member.extract()).or_else(|_: PyErr| {
        let kind = member.get_type().name()?;
        Err(PyTypeError::new_err(format!(
            "an element must be str, bytes or an int of 64 bits, not this {kind}"
        )))
    })
}

/// A sketch, which never changes.
#[pyclass(frozen, eq, module = "nearopt._native")]
#[derive(PartialEq)]
pub struct Sketch(minhash::Sketch);

#[pymethods]
impl Sketch {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        minhash::Sketch::from_bytes(bytes).map(Self).map_err(invalid)
    }

    #[staticmethod]
    fn of_set(py: Python<'_>, shape: Shape, set: Elements) -> PyResult<Self> {
        let (sketcher, set) = (Sketcher::new(shape.0.0, shape.0.1).map_err(raise)?, set.as_slice());
        Ok(Self(if set.len() < LONG_SET { sketcher.of_set(set) } else { py.detach(|| sketcher.of_set(set)) }))
    }

    fn merged(&self, other: &Self) -> PyResult<Self> {
        let mut union = self.0.clone();
        union.merge(&other.0).map_err(invalid)?;
        Ok(Self(union))
    }

    fn similarity(&self, other: &Self) -> PyResult<f64> {
        Ok(self.0.similarity(&other.0).map_err(invalid)?.value())
    }

    fn interval(&self, other: &Self, confidence: f64) -> PyResult<(f64, f64)> {
        if !(confidence > 0.0 && confidence < 1.0) {
            return Err(invalid(format!("the confidence must be above 0 and under 1, not {confidence}")));
        }
        Ok(self.0.similarity(&other.0).map_err(invalid)?.interval(confidence).into_inner())
    }

    #[getter]
    fn shape(&self) -> (usize, u64) {
        (self.0.hashes().len(), self.0.seed())
    }

    fn values<'py>(&self, py: Python<'py>) -> Bound<'py, PyByteArray> {
        bytes_of(py, self.0.hashes())
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.to_bytes())
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyBytes>,) {
        (self.to_bytes(py),)
    }
}

/// Many sketches. An object for each would take as long to make as the sketch.
#[pyclass(frozen, module = "nearopt._native")]
pub struct Sketches(Vec<minhash::Sketch>);

#[pymethods]
impl Sketches {
    #[staticmethod]
    fn of_sets(py: Python<'_>, call: &Call, shape: Shape, sets: &Bound<'_, PyAny>) -> PyResult<Self> {
        let extract = |set: PyResult<Bound<'_, PyAny>>| py.check_signals().and_then(|()| set?.extract());
        let sets: Vec<Elements> = sets.try_iter()?.map(extract).collect::<PyResult<_>>()?;
        // The sets come back, because each array that another thread drops would wait for the interpreter's lock.
        let (sketches, _sets) = call.run(py, move |_| {
            let slices: Vec<&[u64]> = sets.iter().map(Elements::as_slice).collect();
            Ok((Sketcher::new(shape.0.0, shape.0.1)?.of_sets(&slices), sets))
        })?;
        Ok(Self(sketches))
    }

    /// Of the rows of an array, each of `width` elements.
    #[staticmethod]
    fn of_rows(
        py: Python<'_>,
        call: &Call,
        shape: Shape,
        rows: Elements,
        width: NonZeroUsize,
    ) -> PyResult<Self> {
        call.run(py, move |_| {
            let sets: Vec<&[u64]> = rows.as_slice().chunks(width.get()).collect();
            Ok(Self(Sketcher::new(shape.0.0, shape.0.1)?.of_sets(&sets)))
        })
    }

    #[staticmethod]
    fn of_texts(
        py: Python<'_>,
        call: &Call,
        shape: Shape,
        texts: Texts,
        shingles: Parsed<(Option<usize>, bool)>,
    ) -> PyResult<Self> {
        let (Parsed((hashes, seed)), Parsed((ngram, characters))) = (shape, shingles);
        call.run(py, move |context| {
            Sketcher::new(hashes, seed)?
                .of_texts(&texts.all()?, ngram, characters, &context.control)
                .map(Self)
        })
    }

    fn get(&self, place: usize) -> PyResult<Sketch> {
        self.0.get(place).cloned().map(Sketch).ok_or_else(|| PyIndexError::new_err(place))
    }

    fn values<'py>(&self, py: Python<'py>) -> Bound<'py, PyByteArray> {
        bytes_of(py, &self.0.iter().map(minhash::Sketch::hashes).collect::<Vec<_>>().concat())
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    #[new]
    fn new(sketches: Vec<PyRef<'_, Sketch>>) -> Self {
        Self(sketches.iter().map(|sketch| sketch.0.clone()).collect())
    }

    fn __getnewargs__(&self) -> (Vec<Sketch>,) {
        (self.0.iter().cloned().map(Sketch).collect(),)
    }
}
