//! A report that stays in Rust, and gives Python one field at a time. A certificate of millions of numbers then
//! costs nothing until it is asked for.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use formats::{Content, Source};
use jobs::Body;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};
use serde::ser::{Error as _, Impossible, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::Error;
use serde_json::value::RawValue;

use crate::error::{invalid, raise, spelt};

/// The answer of a command.
#[pyclass(frozen, module = "nearopt._native")]
pub struct Report {
    whole: Box<dyn Whole>,
    /// The file that it was read from, beside which `verify` looks for further inputs.
    file: Option<String>,
    /// What was set aside or assumed on the way.
    #[pyo3(get)]
    notices: Vec<String>,
}

/// A report of any command.
trait Whole: Any + Send + Sync {
    fn json(&self) -> Result<Vec<u8>, Error>;
    fn visit(&self, fields: &mut Fields<'_>) -> Result<(), Error>;
    fn summary(&self) -> String;
}

impl<B: Body + Send + Sync + 'static> Whole for jobs::Report<B> {
    fn json(&self) -> Result<Vec<u8>, Error> {
        serde_json::to_vec(self)
    }

    fn visit(&self, fields: &mut Fields<'_>) -> Result<(), Error> {
        self.serialize(fields)
    }

    fn summary(&self) -> String {
        self.body.to_string()
    }
}

/// A report from a file or a pickle.
struct Saved {
    json: Vec<u8>,
    fields: BTreeMap<String, Box<RawValue>>,
    summary: String,
}

impl Whole for Saved {
    fn json(&self) -> Result<Vec<u8>, Error> {
        Ok(self.json.clone())
    }

    fn visit(&self, fields: &mut Fields<'_>) -> Result<(), Error> {
        self.fields.serialize(fields)
    }

    fn summary(&self) -> String {
        self.summary.clone()
    }
}

impl<B: Body + Send + Sync + 'static> From<jobs::Report<B>> for Report {
    fn from(report: jobs::Report<B>) -> Self {
        Self { notices: report.notices.iter().map(spelt).collect(), whole: Box::new(report), file: None }
    }
}

impl Report {
    /// The JSON, as `jobs` reads a saved report.
    pub fn content(&self) -> jobs::Result<Content> {
        Ok(Content::from_bytes(
            self.file.as_deref().unwrap_or("the report"),
            self.whole.json().map_err(jobs::Error::invalid)?,
        )?)
    }

    /// The body of a command that reads its own reports.
    pub fn parsed<B: serde::de::DeserializeOwned>(&self) -> PyResult<B> {
        self.whole.json().and_then(|json| serde_json::from_slice(&json)).map_err(invalid)
    }

    /// The body, if it is of this type and has not been through a pickle.
    pub fn body<B: 'static>(&self) -> Option<&B> {
        (&*self.whole as &dyn Any).downcast_ref::<jobs::Report<B>>().map(|report| &report.body)
    }
}

#[pymethods]
impl Report {
    #[new]
    fn new(json: &[u8], summary: String, notices: Vec<String>) -> PyResult<Self> {
        let fields =
            serde_json::from_slice(json).map_err(|error| invalid(format!("not a report: {error}")))?;
        Ok(Self { whole: Box::new(Saved { json: json.into(), fields, summary }), file: None, notices })
    }

    /// The report in a file that `--json` wrote.
    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| {
            let content = Source::new(path).read().map_err(raise)?;
            let report = Self::new(content.text().map_err(raise)?.as_bytes(), String::new(), Vec::new())?;
            Ok(Self { file: Some(content.name().into()), ..report })
        })
    }

    /// The names of the fields.
    fn names(&self) -> PyResult<Vec<String>> {
        let mut fields = Fields::default();
        self.whole.visit(&mut fields).map_err(invalid)?;
        Ok(fields.names)
    }

    /// The JSON of one field, if there is such a field.
    fn field(&self, name: &str) -> PyResult<Option<String>> {
        let mut fields = Fields { wanted: Some(name), ..Fields::default() };
        self.whole.visit(&mut fields).map_err(invalid)?;
        Ok(fields.found)
    }

    /// What `--json` prints.
    fn json<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| self.whole.json()).map_err(invalid)?))
    }

    /// What the command line prints for a person.
    fn summary(&self) -> String {
        self.whole.summary().trim_end().into()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyAny>)> {
        let parts = (self.json(py)?, self.summary(), &self.notices);
        Ok((py.get_type::<Self>(), parts.into_pyobject(py)?.into_any()))
    }
}

/// Writes a whole file atomically.
#[pyfunction]
pub fn write_file(py: Python<'_>, path: PathBuf, content: &[u8]) -> PyResult<()> {
    py.detach(|| formats::write_file(path, content)).map_err(raise)
}

/// A serializer for a map, which lists its keys and writes the value of only one.
#[derive(Default)]
struct Fields<'a> {
    wanted: Option<&'a str>,
    names: Vec<String>,
    found: Option<String>,
}

impl SerializeMap for &mut Fields<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.names.push(serde_json::from_value(serde_json::to_value(key)?)?);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        if self.names.last().map(String::as_str) == self.wanted {
            self.found = Some(serde_json::to_string(value)?);
        }
        Ok(())
    }

    fn end(self) -> Result<(), Error> {
        Ok(())
    }
}

/// Methods for everything that is no map. A struct with a flattened field, as every report is, is a map to serde.
macro_rules! refuse {
    ($($method:ident $(<$value:ident>)? ($($argument:ty),*) -> $result:ty;)*) => {$(
        fn $method $(<$value: Serialize + ?Sized>)? (self, $(_: $argument),*) -> Result<$result, Error> {
            Err(no_map(stringify!($method)))
        }
    )*};
}

fn no_map(method: impl Display) -> Error {
    Error::custom(format!("a report must be a map, and this one calls {method}"))
}

type Never = Impossible<(), Error>;
type Name = &'static str;

impl Serializer for &mut Fields<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeMap = Self;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeStruct = Never;
    type SerializeStructVariant = Never;

    fn serialize_map(self, _: Option<usize>) -> Result<Self, Error> {
        Ok(self)
    }

    refuse! {
        serialize_bool(bool) -> (); serialize_char(char) -> (); serialize_str(&str) -> ();
        serialize_i8(i8) -> (); serialize_i16(i16) -> (); serialize_i32(i32) -> (); serialize_i64(i64) -> ();
        serialize_u8(u8) -> (); serialize_u16(u16) -> (); serialize_u32(u32) -> (); serialize_u64(u64) -> ();
        serialize_f32(f32) -> (); serialize_f64(f64) -> (); serialize_bytes(&[u8]) -> ();
        serialize_none() -> (); serialize_some<T>(&T) -> (); serialize_unit() -> ();
        serialize_unit_struct(Name) -> (); serialize_unit_variant(Name, u32, Name) -> ();
        serialize_newtype_struct<T>(Name, &T) -> (); serialize_newtype_variant<T>(Name, u32, Name, &T) -> ();
        serialize_seq(Option<usize>) -> Never; serialize_tuple(usize) -> Never;
        serialize_tuple_struct(Name, usize) -> Never; serialize_tuple_variant(Name, u32, Name, usize) -> Never;
        serialize_struct(Name, usize) -> Never; serialize_struct_variant(Name, u32, Name, usize) -> Never;
    }
}
