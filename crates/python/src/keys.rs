//! Numbers for the caller's keys, which may be of any hashable type.

use formats::cover::Names;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyFrozenSet, PyInt, PyList, PySet, PyString, PyTuple};

use crate::arrays::{Array, bytes_of};
use crate::error::invalid;

/// Whole numbers below this are looked up in an array, several times faster than in a dict.
const DIRECT: usize = 1 << 24;
const UNSEEN: u32 = u32::MAX;
/// Sets or edges between two looks for Ctrl-C.
const CHECK_EVERY: usize = 1 << 12;

/// Two arrays as bytes, and the keys in the order of their numbers.
type Numbered<'py> = (Bound<'py, PyByteArray>, Bound<'py, PyByteArray>, Vec<Bound<'py, PyAny>>);

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(number_sets, module)?)?;
    module.add_function(wrap_pyfunction!(number_integers, module)?)?;
    module.add_function(wrap_pyfunction!(number_edges, module)?)
}

/// The names that Python gives: a list of strings, an array of numbers, or a count of things that go by their
/// numbers from 1.
pub fn names_of(names: &Bound<'_, PyAny>) -> PyResult<Names> {
    if names.is_instance_of::<PyInt>() {
        names.extract().map(Names::Numbered)
    } else if names.is_instance_of::<PyList>() {
        names.extract().map(Names::Given)
    } else {
        Ok(Names::Decimal(names.extract::<Array<u32>>()?.to_vec()))
    }
}

/// Numbers keys from 0, in the order in which they first appear, as the readers of files do.
struct Numbering<'py> {
    keys: Vec<Bound<'py, PyAny>>,
    numbers: Bound<'py, PyDict>,
    /// What `numbers` said of small whole numbers.
    direct: Vec<u32>,
}

impl<'py> Numbering<'py> {
    fn new(py: Python<'py>) -> Self {
        Self { keys: Vec::new(), numbers: PyDict::new(py), direct: Vec::new() }
    }

    #[inline]
    fn number(&mut self, key: &Bound<'py, PyAny>) -> PyResult<u32> {
        let whole = key.is_exact_instance_of::<PyInt>().then(|| key.extract::<i64>().ok()).flatten();
        let Some(small) = whole.map(|whole| whole as usize).filter(|&whole| whole < DIRECT) else {
            return self.look_up(key);
        };
        if self.direct.get(small).is_none_or(|&number| number == UNSEEN) {
            self.direct.resize(self.direct.len().max(small + 1), UNSEEN);
            self.direct[small] = self.look_up(key)?;
        }
        Ok(self.direct[small])
    }

    fn look_up(&mut self, key: &Bound<'py, PyAny>) -> PyResult<u32> {
        if let Some(number) = self.numbers.get_item(key)? {
            return number.extract();
        }
        // Every NaN would be a key of its own.
        if key.extract().is_ok_and(f64::is_nan) {
            return Err(invalid("NaN names nothing; is a value missing?"));
        }
        self.numbers.set_item(key, self.keys.len())?;
        self.keys.push(key.clone());
        Ok(self.keys.len() as u32 - 1)
    }
}

/// The members of a collection. A string is refused, since its characters are seldom meant.
pub fn for_each_member<'py>(
    collection: &Bound<'py, PyAny>,
    mut visit: impl FnMut(&Bound<'py, PyAny>) -> PyResult<()>,
) -> PyResult<()> {
    if let Ok(list) = collection.cast_exact::<PyList>() {
        return list.iter().try_for_each(|member| visit(&member));
    }
    if let Ok(tuple) = collection.cast_exact::<PyTuple>() {
        return tuple.iter_borrowed().try_for_each(|member| visit(&member));
    }
    if collection.is_instance_of::<PyString>() || collection.is_instance_of::<PyBytes>() {
        let shown = formats::excerpt(collection.to_string());
        return Err(PyTypeError::new_err(format!("expected a collection, and found the string {shown}")));
    }
    // NumPy's own scalars are slow to make and to hash, and users expect Python's back.
    match is_unordered(collection) || !collection.hasattr("tolist")? {
        true => collection.try_iter()?.try_for_each(|member| visit(&member?)),
        false => collection.call_method0("tolist")?.try_iter()?.try_for_each(|member| visit(&member?)),
    }
}

fn is_unordered(collection: &Bound<'_, PyAny>) -> bool {
    collection.is_instance_of::<PySet>() || collection.is_instance_of::<PyFrozenSet>()
}

/// The starts and the members of some sets, and the elements. The order of a Python `set` differs from process to
/// process, so its members count as sorted; `order` gives the places of a list's keys in sorted order.
#[pyfunction]
fn number_sets<'py>(sets: &Bound<'py, PyAny>, order: &Bound<'py, PyAny>) -> PyResult<Numbered<'py>> {
    let (py, too_many) = (sets.py(), |_| invalid("the sets may have 2³² − 1 members in all"));
    let (mut numbering, mut starts, mut members) = (Numbering::new(py), vec![0], Vec::new());
    let mut unordered = Vec::new();
    for (place, set) in sets.try_iter()?.enumerate() {
        let (set, start) = (set?, members.len());
        for_each_member(&set, |member| numbering.number(member).map(|number| members.push(number)))?;
        unordered.extend(is_unordered(&set).then_some(start..members.len()));
        starts.push(u32::try_from(members.len()).map_err(too_many)?);
        if place % CHECK_EVERY == 0 {
            py.check_signals()?;
        }
    }
    let mut keys = numbering.keys;
    if !unordered.is_empty() {
        let sorted: Vec<u32> = order.call1((&keys,))?.extract()?;
        let former = py.detach(|| sort_sets(&mut members, unordered, &sorted));
        keys = former.into_iter().map(|number| keys[number as usize].clone()).collect();
    }
    Ok((bytes_of(py, &starts), bytes_of(py, &members), keys))
}

/// Puts these spans in the order of `sorted`, and numbers the members afresh. Gives each one's former number.
fn sort_sets(members: &mut [u32], spans: Vec<std::ops::Range<usize>>, sorted: &[u32]) -> Vec<u32> {
    let mut ranks = vec![0; sorted.len()];
    (0..).zip(sorted).for_each(|(rank, &number)| ranks[number as usize] = rank);
    members.iter_mut().for_each(|member| *member = ranks[*member as usize]);
    spans.into_iter().for_each(|span| members[span].sort_unstable());
    renumber(members, sorted.len()).into_iter().map(|rank| sorted[rank as usize]).collect()
}

/// Numbers values below `range` from 0, in the order in which they first appear. Gives each one's former value.
fn renumber(values: &mut [u32], range: usize) -> Vec<u32> {
    let (mut numbers, mut former) = (vec![UNSEEN; range], Vec::new());
    for value in values {
        let number = &mut numbers[*value as usize];
        if *number == UNSEEN {
            *number = former.len() as u32;
            former.push(*value);
        }
        *value = *number;
    }
    former
}

/// The numbers of an array's small whole numbers, and the distinct ones in the order of their numbers.
#[pyfunction]
fn number_integers<'py>(py: Python<'py>, keys: Array<u32>) -> [Bound<'py, PyByteArray>; 2] {
    let mut numbers = keys.to_vec();
    let distinct = renumber(&mut numbers, keys.iter().max().map_or(0, |&largest| largest as usize + 1));
    [bytes_of(py, &numbers), bytes_of(py, &distinct)]
}

/// The ends and the weights of edges `(u, v)` or `(u, v, weight)`, and the vertices, of which `first` come first.
#[pyfunction]
fn number_edges<'py>(edges: &Bound<'py, PyAny>, first: &Bound<'py, PyAny>) -> PyResult<Numbered<'py>> {
    let py = edges.py();
    let (mut numbering, mut ends, mut weights) = (Numbering::new(py), Vec::new(), Vec::<f64>::new());
    for_each_member(first, |vertex| numbering.number(vertex).map(drop))?;
    for (place, edge) in edges.try_iter()?.enumerate() {
        let (edge, mut parts, mut weight) = (edge?, 0, 1.0);
        for_each_member(&edge, |part| {
            parts += 1;
            match parts {
                1 | 2 => ends.push(numbering.number(part)?),
                _ => weight = part.extract()?,
            }
            Ok(())
        })?;
        if !(2..=3).contains(&parts) || (parts == 3 && is_unordered(&edge)) {
            return Err(invalid(format!("edge {place} must be (u, v) or (u, v, weight)")));
        }
        weights.push(weight);
        if place % CHECK_EVERY == 0 {
            py.check_signals()?;
        }
    }
    Ok((bytes_of(py, &ends), bytes_of(py, &weights), numbering.keys))
}
