//! Python's objects through serde, for options and for descriptions of functions. A NumPy array is read from its
//! buffer, with no object for each number.
//!
//! That is why this is not `pythonize`, which takes no arrays: a million arcs take 12 ms here, and 320 ms through
//! `tolist` and `pythonize` 0.30. From nested lists they take 120 ms here and 70 ms there.

use std::fmt;
use std::ops::Deref;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use serde::de::value::{MapAccessDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};

use crate::arrays::Array;
use crate::error::invalid;
use crate::texts::without_surrogates;

/// As deep as JSON may be. A list that holds itself would otherwise overflow the stack.
const MAX_DEPTH: usize = 128;
/// Whole numbers below this are exact in an `f64`.
const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// An argument that is deserialised from dicts, lists, arrays, strings and finite numbers.
pub struct Parsed<T>(pub T);

impl<T: Deserialize<'static>> FromPyObject<'_, '_> for Parsed<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        T::deserialize(Object { object: object.to_owned(), depth: 0 }).map(Self).map_err(|fault| match *fault
            .0
        {
            Cause::Value(message) => invalid(message),
            Cause::Type(message) => PyTypeError::new_err(message),
            Cause::Python(error) => error,
        })
    }
}

impl<T> Deref for Parsed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Boxed, so that a result for each number of an array stays in registers.
#[derive(Debug)]
struct Fault(Box<Cause>);

#[derive(Debug)]
enum Cause {
    Value(String),
    Type(String),
    Python(PyErr),
}

impl Fault {
    fn under(mut self, key: impl fmt::Display) -> Self {
        if let Cause::Value(message) | Cause::Type(message) = &mut *self.0 {
            *message = format!("{key}: {message}");
        }
        self
    }
}

impl From<PyErr> for Fault {
    fn from(error: PyErr) -> Self {
        Self(Cause::Python(error).into())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Cause::Value(message) | Cause::Type(message) => message.fmt(f),
            Cause::Python(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Fault {}

/// serde's own words name Rust's types.
fn in_plain_words(expected: &dyn de::Expected) -> String {
    let expected = expected.to_string();
    match expected.as_str() {
        "usize" | "u64" | "u32" => "a whole number that is not negative, nor too large".into(),
        "f64" => "a number".into(),
        _ => expected,
    }
}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Cause::Value(message.to_string()).into())
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self(Cause::Type(format!("expected {}, and found {found}", in_plain_words(expected))).into())
    }

    fn invalid_value(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::custom(format!("expected {}, and found {found}", in_plain_words(expected)))
    }

    fn unknown_variant(found: &str, known: &'static [&'static str]) -> Self {
        Self::custom(format!("{found:?} is not one of {}", known.join(", ")))
    }
}

struct Object<'py> {
    object: Bound<'py, PyAny>,
    depth: usize,
}

impl<'py> Object<'py> {
    fn inner_depth(&self) -> Result<usize, Fault> {
        if self.depth == MAX_DEPTH {
            return Err(invalid(format!("it is nested more than {MAX_DEPTH} deep")).into());
        }
        Ok(self.depth + 1)
    }

    fn inner(&self, object: Bound<'py, PyAny>) -> Result<Self, Fault> {
        Ok(Self { object, depth: self.inner_depth()? })
    }

    fn members(&self) -> Result<Members<'py>, Fault> {
        let mut members = Vec::new();
        for pair in self.object.call_method0("items")?.try_iter()? {
            let (key, value) = pair?.extract()?;
            members.push((self.inner(key)?, self.inner(value)?));
        }
        Ok(Members { left: members.into_iter(), current: None })
    }

    /// A pandas series is no `Mapping`, but its labels must not be lost.
    fn is_mapping(&self) -> PyResult<bool> {
        let object = &self.object;
        Ok(object.is_instance_of::<PyDict>()
            || object.is_instance_of::<PyMapping>()
            || object.hasattr("items")?)
    }

    /// Anything but None, a string, and Python's own numbers.
    fn compound<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Fault> {
        let object = &self.object;
        let depth = self.inner_depth()?;
        let item = |object| Self { object, depth };
        if let Ok(list) = object.cast_exact::<PyList>() {
            return SeqDeserializer::new(list.iter().map(item)).deserialize_any(visitor);
        }
        if let Ok(tuple) = object.cast_exact::<PyTuple>() {
            return SeqDeserializer::new(tuple.iter().map(item)).deserialize_any(visitor);
        }
        if self.is_mapping()? {
            return visitor.visit_map(self.members()?);
        }
        if object.hasattr("__array__")? {
            return self.array(visitor);
        }
        let Ok(items) = object.try_iter() else {
            return Err(Fault::invalid_type(
                de::Unexpected::Other(&object.get_type().name()?.to_string()),
                &visitor,
            ));
        };
        let items = items.collect::<PyResult<Vec<_>>>()?;
        SeqDeserializer::new(items.into_iter().map(item)).deserialize_any(visitor)
    }

    fn array<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Fault> {
        let numpy = self.object.py().import("numpy")?;
        let array = numpy.call_method1("asarray", (&self.object,))?;
        let kind: char = array.getattr("dtype")?.getattr("kind")?.extract()?;
        if !"iuf".contains(kind) || array.getattr("ndim")?.eq(0)? {
            return self.inner(array.call_method0("tolist")?)?.deserialize_any(visitor);
        }
        let plain = self.object.py().import("nearopt._tables")?.getattr("plain")?;
        let shape: &[usize] = &array.getattr("shape")?.extract::<Vec<_>>()?;
        if kind == 'i' {
            let entries: Array<i64> = plain.call1((array, "i8"))?.extract()?;
            return Block { entries: &entries, shape }.deserialize_any(visitor);
        }
        let entries: Array<f64> = plain.call1((array, "f8"))?.extract()?;
        Block { entries: &entries, shape }.deserialize_any(visitor)
    }
}

impl Deserializer<'static> for Object<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Fault> {
        let object = &self.object;
        if let Ok(text) = object.cast::<PyString>() {
            match text.to_str() {
                Ok(text) => visitor.visit_str(text),
                Err(_) => visitor.visit_string(without_surrogates(text)?),
            }
        } else if let Ok(flag) = object.cast::<PyBool>() {
            visitor.visit_bool(flag.is_true())
        } else if object.is_instance_of::<PyInt>() {
            match object.extract() {
                Ok(whole) => visitor.visit_u64(whole),
                Err(_) if let Ok(negative) = object.extract() => visitor.visit_i64(negative),
                Err(_) => visitor.visit_f64(object.extract()?),
            }
        } else if let Ok(number) = object.cast::<PyFloat>() {
            number.value().visit(visitor)
        } else if object.is_none() {
            visitor.visit_none()
        } else {
            self.compound(visitor)
        }
    }

    fn deserialize_option<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.object.is_none() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_bool<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Fault> {
        let is_whole = self.object.is_instance_of::<PyInt>();
        if is_whole { visitor.visit_bool(self.object.is_truthy()?) } else { self.deserialize_any(visitor) }
    }

    /// A name in which `_` may stand for `-`, or a dict with one key.
    fn deserialize_enum<V: Visitor<'static>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if let Ok(name) = self.object.cast::<PyString>() {
            return visitor.visit_enum(name.to_string().to_lowercase().replace('_', "-").into_deserializer());
        }
        if !self.is_mapping()? || self.object.len()? != 1 {
            return Err(Fault::custom(
                "expected a name, or for a function a dict with its name as the one key",
            ));
        }
        visitor.visit_enum(MapAccessDeserializer::new(self.members()?))
    }

    /// A struct of options gets all the arguments of a call, and must leave the data among them alone.
    fn deserialize_ignored_any<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        <V: Visitor<'static>>
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct
        seq tuple tuple_struct map struct identifier
    }
}

struct Members<'py> {
    left: std::vec::IntoIter<(Object<'py>, Object<'py>)>,
    current: Option<(Bound<'py, PyAny>, Object<'py>)>,
}

impl MapAccess<'static> for Members<'_> {
    type Error = Fault;

    fn next_key_seed<K: DeserializeSeed<'static>>(&mut self, seed: K) -> Result<Option<K::Value>, Fault> {
        let Some((key, value)) = self.left.next() else { return Ok(None) };
        self.current = Some((key.object.clone(), value));
        seed.deserialize(key).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'static>>(&mut self, seed: V) -> Result<V::Value, Fault> {
        let (key, value) = self.current.take().ok_or_else(|| Fault::custom("a value has no key"))?;
        seed.deserialize(value).map_err(|fault| fault.under(key))
    }
}

/// A part of an array that has at least one dimension.
struct Block<'a, T> {
    entries: &'a [T],
    shape: &'a [usize],
}

impl<T: Entry> Deserializer<'static> for Block<'_, T> {
    type Error = Fault;

    #[inline]
    fn deserialize_any<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Fault> {
        let [count, ref shape @ ..] = *self.shape else { return Err(Fault::custom("expected an array")) };
        if shape.is_empty() {
            return SeqDeserializer::new(self.entries.iter().copied().map(Number)).deserialize_any(visitor);
        }
        let size: usize = shape.iter().product();
        let parts = (0..count).map(|part| Block { entries: &self.entries[part * size..][..size], shape });
        SeqDeserializer::new(parts).deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_some(self)
    }

    forward_to_deserialize_any! {
        <V: Visitor<'static>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct
        seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// A number. A whole float can stand for an item, as it must in an array of edges and weights.
trait Entry: Copy {
    fn visit<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Fault>;
}

impl Entry for i64 {
    #[inline]
    fn visit<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self < 0 { visitor.visit_i64(self) } else { visitor.visit_u64(self as u64) }
    }
}

impl Entry for f64 {
    #[inline]
    fn visit<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self {
            whole @ 0.0..EXACT if whole as i64 as f64 == whole => visitor.visit_u64(whole as i64 as u64),
            number if number.is_finite() => visitor.visit_f64(number),
            other => Err(Fault::custom(format!("expected a finite number, and found {other}"))),
        }
    }
}

struct Number<T>(T);

impl<T: Entry> Deserializer<'static> for Number<T> {
    type Error = Fault;

    #[inline]
    fn deserialize_any<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.0.visit(visitor)
    }

    forward_to_deserialize_any! {
        <V: Visitor<'static>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct
        seq tuple tuple_struct map struct enum identifier ignored_any option
    }
}

macro_rules! is_its_own_deserializer {
    ($([$($generics:tt)*] $kind:ty),*) => {$(
        impl<$($generics)*> IntoDeserializer<'static, Fault> for $kind {
            type Deserializer = Self;

            fn into_deserializer(self) -> Self {
                self
            }
        }
    )*};
}

is_its_own_deserializer!([] Object<'_>, [T: Entry] Block<'_, T>, [T: Entry] Number<T>);
