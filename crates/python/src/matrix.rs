//! Matrices from NumPy, SciPy, Arrow and files. `nearopt._tables` makes the forms that are taken here.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::OnceLock;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array as _, ArrayRef, ArrowPrimitiveType, GenericListArray, OffsetSizeTrait, RecordBatch};
use formats::matrix::{self, Kind, Options, Table};
use formats::{Content, Message, Source};
use jobs::{Error, Result};
use lp_core::{Dense, Element, Matrix, Sparse};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rayon::prelude::*;

use crate::arrays::Array;
use crate::arrow::Chunks;
use crate::error::{raise, require_memory};
use crate::objects::Parsed;

/// What errors call Arrow data.
const ARROW: &str = "the Arrow data";

/// The numbers of a matrix.
enum Numbers {
    /// A dense array with its rows and columns. If it is transposed, its entries stand column after column.
    Dense(Entries, (usize, usize), bool),
    /// Compressed rows: the number of columns, starts, indices and values.
    Sparse(usize, Array<usize>, Array<u32>, Array<f64>),
    /// A column of equally long lists, or a table with what pandas noted in its schema.
    Arrow(Chunks, Option<String>),
    /// A file, and its content once it is read.
    File(PathBuf, OnceLock<Content>),
}

/// The entries of a dense array.
#[derive(FromPyObject)]
enum Entries {
    /// Single precision.
    F32(Array<f32>),
    /// Double precision.
    F64(Array<f64>),
    /// Bytes.
    U8(Array<u8>),
}

impl FromPyObject<'_, '_> for Numbers {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(match object.cast::<PyTuple>() {
            Ok(parts) if parts.len() == 3 => {
                let (entries, shape, is_transposed) = parts.extract()?;
                Self::Dense(entries, shape, is_transposed)
            }
            Ok(parts) => {
                let (columns, starts, indices, values) = parts.extract()?;
                Self::Sparse(columns, starts, indices, values)
            }
            Err(_) if object.hasattr("__fspath__")? => Self::File(object.extract()?, OnceLock::new()),
            Err(_) => {
                let noted = || {
                    object
                        .getattr("schema")?
                        .getattr("metadata")?
                        .get_item(b"pandas")?
                        .call_method0("decode")?
                        .extract()
                };
                let pandas: PyResult<String> = noted();
                Self::Arrow(object.extract()?, pandas.ok())
            }
        })
    }
}

/// The columns of a pandas frame that make the matrix, by the rules for files.
#[pyclass(frozen, module = "nearopt._native")]
pub struct Choice(matrix::Choice);

/// A column, as `nearopt._tables` describes it.
#[derive(FromPyObject)]
enum Described {
    HoldsNumbers(bool),
    VectorLength(usize),
    FirstWholeNumbers(Vec<i64>),
}

#[pymethods]
impl Choice {
    #[new]
    fn new(names: Vec<String>, kinds: Vec<Described>) -> PyResult<Self> {
        let kind = |(described, name): (Described, &String)| match described {
            Described::HoldsNumbers(true) => Kind::Number,
            Described::HoldsNumbers(false) => Kind::Label,
            Described::VectorLength(length) => Kind::Vector(length),
            Described::FirstWholeNumbers(first) => {
                Kind::of_whole_numbers(name, |_| Some(first.into_iter().map(i128::from).collect()))
            }
        };
        let kinds: Vec<Kind> = kinds.into_iter().zip(&names).map(kind).collect();
        let choice = matrix::Choice::unnamed("the frame", &names, &kinds);
        choice.map(Self).map_err(|error| raise(Error::invalid(error.message())))
    }

    /// The places of the chosen columns.
    #[getter]
    fn places(&self) -> Vec<usize> {
        self.0.matrix.clone()
    }
}

/// A matrix with its names, as `nearopt._tables.Table` holds it, or the bare numbers of an array.
pub struct Rows {
    numbers: Numbers,
    /// How a file or an Arrow table is read.
    pub layout: Options,
    row_names: Option<Vec<String>>,
    column_names: Option<Vec<String>>,
    notices: Vec<Message>,
}

impl FromPyObject<'_, '_> for Rows {
    type Error = PyErr;

    // Not derived, since that would turn every exception into a `TypeError`.
    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyTuple>() {
            let (numbers, layout) = (object.extract()?, Options::default());
            return Ok(Self { numbers, layout, row_names: None, column_names: None, notices: Vec::new() });
        }
        let (numbers, Parsed(layout), row_names, column_names, choice): (_, _, _, _, Option<Py<Choice>>) =
            object.call_method0("parts")?.extract()?;
        let notices = choice.map_or(Vec::new(), |choice| choice.get().0.notices.clone());
        Ok(Self { numbers, layout, row_names, column_names, notices })
    }
}

impl Rows {
    /// The table, which borrows the numbers where their layout allows.
    pub fn table(&self) -> Result<Table<'_>> {
        let table = self.unchecked_table()?;
        match self.path().is_none().then(|| table.matrix.find_non_finite()).flatten() {
            Some((row, column)) => {
                Err(Error::invalid(format!("the entry [{row}, {column}] is missing or not finite")))
            }
            None => Ok(table),
        }
    }

    /// The same, for a solver that refuses what is not finite in a pass that it makes anyway.
    pub fn unchecked_table(&self) -> Result<Table<'_>> {
        let matrix: Matrix<'_> = match &self.numbers {
            &Numbers::Dense(ref entries, shape, is_transposed) => match entries {
                Entries::F32(entries) => dense(entries, shape, is_transposed)?.into(),
                Entries::F64(entries) => dense(entries, shape, is_transposed)?.into(),
                Entries::U8(entries) => dense(entries, shape, is_transposed)?.into(),
            },
            Numbers::Sparse(columns, starts, indices, values) => {
                Sparse::new(*columns, &**starts, &**indices, &**values).map_err(Error::invalid)?.into()
            }
            Numbers::Arrow(chunks, pandas) => {
                return self.renamed(chunks.table(&self.layout, pandas.as_deref())?);
            }
            Numbers::File(..) => {
                return Ok(matrix::read(self.content()?.expect("it is a file"), &self.layout)?);
            }
        };
        self.renamed(Table { notices: self.notices.clone(), ..matrix.into() })
    }

    /// The table under the names that Python gave, where it gave any.
    fn renamed<'a>(&self, table: Table<'a>) -> Result<Table<'a>> {
        let rows = table.matrix.rows();
        if let Some(names) = self.row_names.as_ref().filter(|names| names.len() != rows) {
            return Err(Error::invalid(format!("there are {} ids for {rows} items", names.len())));
        }
        let row_names = self.row_names.clone().or(table.row_names);
        Ok(Table { row_names, column_names: self.column_names.clone().or(table.column_names), ..table })
    }

    /// Whether this is an array of one row.
    pub fn is_one_row(&self) -> bool {
        matches!(self.numbers, Numbers::Dense(_, (1, _), _))
    }

    /// The path, if this is a file.
    pub fn path(&self) -> Option<&PathBuf> {
        if let Numbers::File(path, _) = &self.numbers { Some(path) } else { None }
    }

    /// Names the file, if this is one, in an error about its data.
    pub fn blame(&self, error: Error) -> Error {
        match self.path() {
            Some(path) => error.in_file(path.display()),
            None => error,
        }
    }

    /// The bytes, if this is a file.
    fn content(&self) -> Result<Option<&Content>> {
        let Numbers::File(path, content) = &self.numbers else { return Ok(None) };
        if content.get().is_none() {
            let _ = content.set(Source::new(path).read()?);
        }
        Ok(content.get())
    }
}

fn dense<T: Element>(
    entries: &[T],
    (rows, columns): (usize, usize),
    is_transposed: bool,
) -> Result<Dense<'_, T>> {
    /// The rows of one task. More read longer runs of each column, but must stay in cache as they fill.
    const BAND: usize = 32;
    /// The columns that are read side by side, so that each cache line that is written is filled at once.
    const STRIP: usize = 16;
    let matrix = Dense::new(rows, columns, entries).map_err(Error::invalid)?;
    if !is_transposed || entries.is_empty() {
        return Ok(matrix);
    }
    // pandas keeps every frame column after column, and `Dense::transposed` would take as long as a PCA.
    require_memory("the copy of a transposed array", size_of_val(entries))?;
    let mut turned = Dense::zeros(rows, columns);
    turned.values_mut().par_chunks_mut(BAND * columns).enumerate().for_each(|(band, out)| {
        for (strip, given) in entries.chunks(STRIP * rows).enumerate() {
            for (row, out) in (band * BAND..).zip(out.chunks_exact_mut(columns)) {
                let cells = out[strip * STRIP..].iter_mut().zip(given[row..].iter().step_by(rows));
                cells.for_each(|(cell, &entry)| *cell = entry);
            }
        }
    });
    Ok(turned)
}

impl Chunks {
    /// A table as Parquet's is read, or a column of equally long lists. One chunk of lists of floats is borrowed.
    pub fn table(&self, layout: &Options, pandas: Option<&str>) -> Result<Table<'_>> {
        let chunks = &self.0;
        let floats = || {
            lists::<Float32Type>(chunks)
                .map(Matrix::F32)
                .or_else(|| lists::<Float64Type>(chunks).map(Matrix::F64))
        };
        if let Some(matrix) = (layout.missing.is_none() && !layout.transpose).then(floats).flatten() {
            return Ok(matrix.into());
        }
        let batch = |chunk: &ArrayRef| {
            let mut batch = match chunk.as_struct_opt() {
                Some(columns) if columns.null_count() == 0 => RecordBatch::from(columns),
                _ => RecordBatch::try_from_iter([("values", chunk.clone())]).map_err(Error::invalid)?,
            };
            if let Some(noted) = pandas {
                batch.schema_metadata_mut().insert("pandas".to_owned(), noted.to_owned());
            }
            Ok(batch)
        };
        let batches = chunks.iter().map(batch).collect::<Result<_>>()?;
        let mut table =
            matrix::from_batches(ARROW, batches, layout).map_err(|error| match error.is_out_of_memory() {
                true => error.into(),
                false => Error::invalid(error.message()),
            })?;
        table.column_names.take_if(|_| chunks[0].as_struct_opt().is_none());
        Ok(table)
    }
}

/// The matrix of chunks that are all equally long lists of `T`, with nothing missing.
fn lists<T: ArrowPrimitiveType<Native: Element>>(chunks: &[ArrayRef]) -> Option<Dense<'_, T::Native>> {
    let (mut parts, mut rows, mut widths) = (Vec::new(), 0, Vec::new());
    for chunk in chunks.iter().filter(|chunk| !chunk.is_empty()) {
        let (values, start, width) = match chunk.as_fixed_size_list_opt() {
            Some(lists) => (lists.values(), 0, lists.value_length() as usize),
            None => {
                chunk.as_list_opt::<i32>().and_then(even).or_else(|| even(chunk.as_list_opt::<i64>()?))?
            }
        };
        let values =
            values.as_primitive_opt::<T>().filter(|values| values.null_count() + chunk.null_count() == 0)?;
        parts.push(values.values().get(start..start + width * chunk.len())?);
        rows += chunk.len();
        widths.push(width);
    }
    let width = *widths.first().filter(|&&first| first > 0 && widths.iter().all(|&width| width == first))?;
    // Without room for a copy, the general reader makes the error.
    require_memory(ARROW, if parts.len() > 1 { rows * width * size_of::<T::Native>() } else { 0 }).ok()?;
    let entries: Cow<'_, [T::Native]> =
        if let [only] = parts[..] { only.into() } else { parts.concat().into() };
    Dense::new(rows, width, entries).ok()
}

/// The values of lists, where they start, and the length that all have.
fn even<O: OffsetSizeTrait>(lists: &GenericListArray<O>) -> Option<(&ArrayRef, usize, usize)> {
    let width = lists.offsets().lengths().next()?;
    let is_even = lists.offsets().lengths().all(|length| length == width);
    is_even.then(|| (lists.values(), lists.offsets()[0].as_usize(), width))
}
