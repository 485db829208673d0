//! Matrices in Parquet: columns of numbers, and columns of equally long lists of numbers such as embeddings.

use std::io::{self, Write};

use ::parquet::file::reader::ChunkReader;
use arrow_array::{Array, RecordBatch};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use lp_core::{Dense, Element, Matrix, Sparse};

use super::cells::{append, append_vector, entry_type, kind, sparse_vector, widths};
use super::columns::{Choice, Kind, describe};
use super::{Options, Table};
use crate::parquet_file::{cell_text, gather, guarded, open};
use crate::{Content, Error, Result};

const BATCH_ROWS: usize = 2048;

/// The batches of one input that have rows.
pub(super) struct Batches {
    /// With the input's metadata, which a Parquet file's batches lack.
    schema: Option<SchemaRef>,
    batches: Box<dyn Iterator<Item = std::result::Result<RecordBatch, ArrowError>> + Send>,
}

impl Batches {
    pub fn open(file: &str, source: impl ChunkReader + 'static) -> Result<Self> {
        let builder = open(file, source)?;
        let schema = Some(builder.schema().clone());
        Ok(Self { schema, batches: Box::new(guarded(file, || builder.with_batch_size(BATCH_ROWS).build())?) })
    }

    pub fn of(batches: Vec<RecordBatch>) -> Self {
        let schema = batches.first().map(RecordBatch::schema);
        let slices = |batch: RecordBatch| {
            let rows = batch.num_rows();
            (0..rows).step_by(BATCH_ROWS).map(move |start| batch.slice(start, BATCH_ROWS.min(rows - start)))
        };
        let (mut rest, mut first, mut rows) = (batches.into_iter().flat_map(slices), Vec::new(), 0);
        // The first batch decides the use of the columns, so it must not depend on how the rows were cut.
        while rows < BATCH_ROWS
            && let Some(batch) = rest.next()
        {
            rows += batch.num_rows();
            first.push(batch);
        }
        let first = first.first().map(|batch| arrow_select::concat::concat_batches(&batch.schema(), &first));
        Self { schema, batches: Box::new(first.into_iter().chain(rest.map(Ok))) }
    }

    pub fn next(&mut self, file: &str) -> Result<Option<RecordBatch>> {
        guarded(file, || self.batches.next().transpose())
    }

    /// The columns in which pandas says that it stored its index.
    fn index_names(&self) -> Vec<String> {
        let listed = || {
            let pandas: serde_json::Value =
                serde_json::from_str(self.schema.as_ref()?.metadata().get("pandas")?).ok()?;
            Some(
                pandas["index_columns"]
                    .as_array()?
                    .iter()
                    .filter_map(|name| name.as_str().map(String::from))
                    .collect(),
            )
        };
        listed().unwrap_or_default()
    }
}

/// The batches of a matrix, and the use of its columns.
pub(super) struct Reader {
    file: String,
    batches: Batches,
    /// The first batch, which was read to choose the columns.
    pending: Option<RecordBatch>,
    names: Vec<String>,
    choice: Choice,
    /// For each chosen column that holds vectors, their length.
    widths: Vec<Option<usize>>,
    storage: Storage,
    rows_read: usize,
}

#[derive(Clone, Copy)]
enum Storage {
    Single,
    Double,
    Sparse,
}

fn names_of(batch: &RecordBatch) -> Vec<String> {
    batch.schema().fields().iter().map(|field| field.name().clone()).collect()
}

impl Reader {
    pub fn new(file: &str, mut batches: Batches, options: &Options) -> Result<Self> {
        let first = batches.next(file)?.ok_or_else(|| Error::new(file, "it has no rows"))?;
        Self::starting(file, first, batches, options)
    }

    pub fn starting(file: &str, first: RecordBatch, batches: Batches, options: &Options) -> Result<Self> {
        let (names, index) = (names_of(&first), batches.index_names());
        let kind = |(column, name): (_, &String)| {
            if index.contains(name) { Kind::Index } else { kind(column, name) }
        };
        let kinds: Vec<Kind> = first.columns().iter().zip(&names).map(kind).collect();
        let mut choice = Choice::new(file, Some(&names), &kinds, options)?;
        // An index may be of a type that has no text.
        choice.row_names.take_if(|place| cell_text(first.column(*place), 0).is_none());
        let (chosen, rows) = (|| choice.matrix.iter().map(|&place| first.column(place)), 0..first.num_rows());
        let widths = chosen().map(|column| widths(column).next()).collect();
        let storage = if chosen()
            .all(|column| matches!(entry_type(column.data_type()), DataType::Float32 | DataType::Float16))
        {
            Storage::Single
        } else if chosen().len() == 1
            && chosen().all(|column| rows.clone().any(|row| sparse_vector(column, row).is_some()))
        {
            Storage::Sparse
        } else {
            Storage::Double
        };
        Ok(Self {
            file: file.into(),
            batches,
            pending: Some(first),
            names,
            choice,
            widths,
            storage,
            rows_read: 0,
        })
    }

    /// Goes on with the next part of the same matrix.
    pub fn continued(self, file: &str, first: RecordBatch, batches: Batches) -> Result<Self> {
        if names_of(&first) != self.names {
            return Err(Error::new(
                file,
                format!("its columns are not those of {}, in the same order", self.file),
            ));
        }
        Ok(Self { file: file.into(), batches, pending: Some(first), rows_read: 0, ..self })
    }

    /// The next batches, until they hold `cells` numbers or the file ends.
    pub fn read(&mut self, cells: usize) -> Result<Table<'static>> {
        match self.storage {
            Storage::Single => self.read_dense(cells, |number| number as f32, Matrix::F32),
            Storage::Double => self.read_dense(cells, |number| number, Matrix::F64),
            Storage::Sparse => self.read_sparse(cells),
        }
    }

    fn read_dense<T: Element>(
        &mut self,
        cells: usize,
        narrow: impl Fn(f64) -> T + Copy,
        wrap: fn(Dense<'static, T>) -> Matrix<'static>,
    ) -> Result<Table<'static>> {
        let (columns, mut values) =
            (self.widths.iter().map(|width| width.unwrap_or(1)).sum::<usize>(), Vec::new());
        let texts = self.read_batches(|reader, batch| {
            let (start, more) = (values.len(), batch.num_rows() * columns);
            values
                .try_reserve(more)
                .map_err(|_| Error::out_of_memory(&reader.file, (start + more) * size_of::<T>()))?;
            values.resize(start + more, T::default());
            reader.copy_numbers(batch, &mut values[start..], narrow).map(|()| values.len() < cells)
        })?;
        self.table(Dense::new(values.len() / columns, columns, values).map(wrap), texts)
    }

    fn read_sparse(&mut self, cells: usize) -> Result<Table<'static>> {
        let (place, width) = (self.choice.matrix[0], self.widths[0].unwrap_or(1));
        let (mut entries, mut rows) = (Vec::new(), 0);
        let texts = self.read_batches(|reader, batch| {
            for row in 0..batch.num_rows() {
                let (indices, values) = match sparse_vector(batch.column(place), row) {
                    Some((size, indices, values)) if size == width => (indices, values),
                    _ => {
                        let mut values = Vec::new();
                        reader.append_row(batch, place, row, width, &mut values)?;
                        ((0..width as u32).collect(), values)
                    }
                };
                entries.extend(indices.into_iter().zip(values).map(|(column, value)| (rows, column, value)));
                rows += 1;
            }
            Ok(entries.len() < cells)
        })?;
        self.table(Sparse::from_entries(rows as usize, width, &entries).map(Matrix::from), texts)
    }

    /// Hands batches to `take` while it wants more. Gives their row names, if any, and then each side column.
    fn read_batches(
        &mut self,
        mut take: impl FnMut(&Self, &RecordBatch) -> Result<bool>,
    ) -> Result<Vec<Vec<String>>> {
        let places = self.choice.text_columns();
        let mut texts = vec![Vec::new(); places.len()];
        while let Some(batch) =
            self.pending.take().map_or_else(|| self.batches.next(&self.file), |first| Ok(Some(first)))?
        {
            let wants_more = take(self, &batch)?;
            for (cells, &place) in texts.iter_mut().zip(&places) {
                cells.extend(
                    (0..batch.num_rows()).map(|row| cell_text(batch.column(place), row).unwrap_or_default()),
                );
            }
            self.rows_read += batch.num_rows();
            if !wants_more {
                break;
            }
        }
        Ok(texts)
    }

    fn table(
        &self,
        matrix: std::result::Result<Matrix<'static>, lp_core::ShapeError>,
        texts: Vec<Vec<String>>,
    ) -> Result<Table<'static>> {
        let widths = Vec::from_iter(self.widths.iter().map(|width| width.unwrap_or(1)));
        let matrix = matrix.map_err(|error| Error::new(&self.file, error))?;
        Ok(self.choice.table(matrix, texts, Some(&self.names), &widths))
    }

    fn copy_numbers<T: Element>(
        &self,
        batch: &RecordBatch,
        out: &mut [T],
        narrow: impl Fn(f64) -> T,
    ) -> Result<()> {
        let (columns, mut offset, mut numbers) = (out.len() / batch.num_rows().max(1), 0, Vec::new());
        for (&place, &width) in self.choice.matrix.iter().zip(&self.widths) {
            numbers.clear();
            match width {
                Some(width) => (0..batch.num_rows())
                    .try_for_each(|row| self.append_row(batch, place, row, width, &mut numbers))?,
                None => append(batch.column(place), &mut numbers)
                    .filter(|()| numbers.len() == batch.num_rows())
                    .ok_or_else(|| self.fault(place, 0, "it does not hold numbers"))?,
            }
            let width = width.unwrap_or(1);
            for (row, numbers) in out.chunks_exact_mut(columns).zip(numbers.chunks_exact(width)) {
                row[offset..].iter_mut().zip(numbers).for_each(|(cell, &number)| *cell = narrow(number));
            }
            offset += width;
        }
        Ok(())
    }

    /// Appends a row's vector. One that is null is all missing values.
    fn append_row(
        &self,
        batch: &RecordBatch,
        place: usize,
        row: usize,
        width: usize,
        out: &mut Vec<f64>,
    ) -> Result<()> {
        let (column, end) = (batch.column(place), out.len() + width);
        if column.is_null(row) {
            out.resize(end, f64::NAN);
        } else if append_vector(column, row, out).is_none() || out.len() != end {
            return Err(self.fault(place, row, &format!("expected a list of {width} numbers")));
        }
        Ok(())
    }

    fn fault(&self, place: usize, row: usize, cause: &str) -> Error {
        let (row, column) = (self.rows_read + row + 1, describe(Some(&self.names), place));
        Error::new(&self.file, format!("row {row}, {column}: {cause}"))
    }
}

pub(super) fn write_rows(files: &[&Content], rows: &[usize], out: &mut (dyn Write + Send)) -> io::Result<()> {
    let part = |file: &&Content| Ok((file.shared(), open(file.name(), file.shared())?.metadata().clone()));
    let parts = files.iter().map(part).collect::<Result<Vec<_>>>()?;
    guarded(files[0].name(), || Ok::<_, Error>(gather(&parts, rows, out)))??;
    Ok(())
}
