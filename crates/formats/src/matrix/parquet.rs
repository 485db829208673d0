//! Matrices in Parquet: columns of numbers, and columns of equally long lists of numbers such as embeddings.

use std::io::{self, Write};

use ::parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use ::parquet::file::reader::ChunkReader;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader, types};
use arrow_schema::{ArrowError, DataType};
use lp_core::{Dense, Element, Matrix};

use super::columns::{Choice, Kind, are_distinct, describe};
use super::{Options, Table};
use crate::delimited::is_id_name;
use crate::parquet_file::{cell_text, guarded, open, writer};
use crate::{Content, Error, Result};

const BATCH_ROWS: usize = 2048;

type Batches = Box<dyn Iterator<Item = std::result::Result<RecordBatch, ArrowError>> + Send>;

/// The batches of one file, and the use of its columns.
pub(super) struct Reader {
    file: String,
    batches: Batches,
    /// The first batch, which was read to choose the columns.
    pending: Option<RecordBatch>,
    names: Vec<String>,
    choice: Choice,
    /// How many numbers a row has in each chosen column.
    widths: Vec<usize>,
    is_single_precision: bool,
    rows_read: usize,
}

pub(super) fn read(content: &Content, options: &Options) -> Result<Table<'static>> {
    Reader::open(content.name(), content.shared(), options)?.read(usize::MAX)
}

fn batches(file: &str, source: impl ChunkReader + 'static) -> Result<ParquetRecordBatchReader> {
    let builder = open(file, source)?;
    guarded(file, || builder.with_batch_size(BATCH_ROWS).build())
}

impl Reader {
    pub fn open(file: &str, source: impl ChunkReader + 'static, options: &Options) -> Result<Self> {
        Self::new(file, Box::new(batches(file, source)?), options)
    }

    pub fn new(file: &str, mut batches: Batches, options: &Options) -> Result<Self> {
        let first = guarded(file, || batches.next().transpose())?
            .ok_or_else(|| Error::new(file, "it has no rows"))?;
        let names: Vec<String> = first.schema().fields().iter().map(|field| field.name().clone()).collect();
        let kinds: Vec<Kind> =
            first.columns().iter().zip(&names).map(|(column, name)| kind(column, name)).collect();
        let choice = Choice::new(file, Some(&names), &kinds, options)?;
        let chosen = || choice.matrix.iter().map(|&place| first.column(place));
        let widths = chosen().map(|column| list_at(column, 0).map_or(1, |list| list.len())).collect();
        let is_single_precision = chosen()
            .all(|column| matches!(entry_type(column.data_type()), DataType::Float32 | DataType::Float16));
        let pending = Some(first);
        Ok(Self {
            file: file.into(),
            batches,
            pending,
            names,
            choice,
            widths,
            is_single_precision,
            rows_read: 0,
        })
    }

    /// The next batches, until they hold `cells` numbers or the file ends.
    pub fn read(&mut self, cells: usize) -> Result<Table<'static>> {
        if self.is_single_precision {
            self.read_as(cells, |number| number as f32, Matrix::F32)
        } else {
            self.read_as(cells, |number| number, Matrix::F64)
        }
    }

    fn read_as<T: Element>(
        &mut self,
        cells: usize,
        narrow: impl Fn(f64) -> T + Copy,
        wrap: fn(Dense<'static, T>) -> Matrix<'static>,
    ) -> Result<Table<'static>> {
        let (columns, first_row) = (self.widths.iter().sum::<usize>(), self.rows_read);
        let text_places: Vec<usize> =
            self.choice.row_names.iter().chain(&self.choice.side).copied().collect();
        let (mut values, mut texts) = (Vec::new(), vec![Vec::new(); text_places.len()]);
        while values.len() < cells {
            let Some(batch) = self.next_batch()? else { break };
            let start = values.len();
            values.resize(start + batch.num_rows() * columns, T::default());
            self.copy_numbers(&batch, &mut values[start..], narrow)?;
            for (cells, &place) in texts.iter_mut().zip(&text_places) {
                cells.extend(
                    (0..batch.num_rows()).map(|row| cell_text(batch.column(place), row).unwrap_or_default()),
                );
            }
            self.rows_read += batch.num_rows();
        }
        let matrix = Dense::new(self.rows_read - first_row, columns, values);
        Ok(Table {
            row_names: self.choice.row_names.map(|_| texts.remove(0)),
            column_names: Some(self.column_names()),
            side_columns: texts,
            notices: self.choice.notices.clone(),
            ..wrap(matrix.map_err(|error| Error::new(&self.file, error))?).into()
        })
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        self.pending
            .take()
            .map_or_else(|| guarded(&self.file, || self.batches.next().transpose()), |b| Ok(Some(b)))
    }

    fn copy_numbers<T: Element>(
        &self,
        batch: &RecordBatch,
        out: &mut [T],
        narrow: impl Fn(f64) -> T,
    ) -> Result<()> {
        let (columns, mut offset, mut numbers) = (out.len() / batch.num_rows().max(1), 0, Vec::new());
        for (&place, &width) in self.choice.matrix.iter().zip(&self.widths).filter(|&(_, &width)| width > 0) {
            let fault = |row: usize, cause: &str| {
                let (row, column) = (self.rows_read + row + 1, describe(Some(&self.names), place));
                Error::new(&self.file, format!("row {row}, {column}: {cause}"))
            };
            let column = batch.column(place);
            numbers.clear();
            if entry_type(column.data_type()) == column.data_type() {
                append(column, &mut numbers).ok_or_else(|| fault(0, "it does not hold numbers"))?;
            } else {
                for row in 0..batch.num_rows() {
                    let list =
                        list_at(column, row).filter(|list| list.len() == width && column.is_valid(row));
                    let list =
                        list.ok_or_else(|| fault(row, &format!("expected a list of {width} numbers")))?;
                    append(&list, &mut numbers).ok_or_else(|| fault(row, "it does not hold numbers"))?;
                }
            }
            for (row, numbers) in out.chunks_exact_mut(columns).zip(numbers.chunks_exact(width)) {
                row[offset..].iter_mut().zip(numbers).for_each(|(cell, &number)| *cell = narrow(number));
            }
            offset += width;
        }
        Ok(())
    }

    fn column_names(&self) -> Vec<String> {
        let of_column = |(&place, &width): (&usize, &usize)| {
            let name = &self.names[place];
            (0..width).map(move |entry| if width == 1 { name.clone() } else { format!("{name}[{entry}]") })
        };
        self.choice.matrix.iter().zip(&self.widths).flat_map(of_column).collect()
    }
}

fn kind(column: &ArrayRef, name: &str) -> Kind {
    let entries = entry_type(column.data_type());
    if column.data_type().is_integer() && is_id_name(name) {
        Kind::RowNumber
    } else if entries.is_numeric() || *entries == DataType::Boolean {
        Kind::Number
    } else if cell_text(column, 0).is_some()
        && are_distinct((0..column.len()).map(|row| cell_text(column, row)))
    {
        Kind::Name
    } else {
        Kind::Label
    }
}

/// The type inside a list, or else the type itself.
fn entry_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::List(field) | DataType::LargeList(field) | DataType::FixedSizeList(field, _) => {
            field.data_type()
        }
        plain => plain,
    }
}

fn list_at(column: &dyn Array, row: usize) -> Option<ArrayRef> {
    match column.data_type() {
        DataType::List(_) => Some(column.as_list::<i32>().value(row)),
        DataType::LargeList(_) => Some(column.as_list::<i64>().value(row)),
        DataType::FixedSizeList(..) => Some(column.as_fixed_size_list().value(row)),
        _ => None,
    }
}

/// Appends an array's numbers, with NaN for each null. Gives `None` for an array of anything else.
fn append(array: &dyn Array, out: &mut Vec<f64>) -> Option<()> {
    let start = out.len();
    macro_rules! extend {
        ($arrow:ident, $convert:expr) => {
            out.extend(array.as_primitive::<types::$arrow>().values().iter().copied().map($convert))
        };
    }
    match *array.data_type() {
        DataType::Float16 => extend!(Float16Type, f64::from),
        DataType::Float32 => extend!(Float32Type, f64::from),
        DataType::Float64 => extend!(Float64Type, f64::from),
        DataType::Int8 => extend!(Int8Type, f64::from),
        DataType::Int16 => extend!(Int16Type, f64::from),
        DataType::Int32 => extend!(Int32Type, f64::from),
        DataType::Int64 => extend!(Int64Type, |whole| whole as f64),
        DataType::UInt8 => extend!(UInt8Type, f64::from),
        DataType::UInt16 => extend!(UInt16Type, f64::from),
        DataType::UInt32 => extend!(UInt32Type, f64::from),
        DataType::UInt64 => extend!(UInt64Type, |whole| whole as f64),
        DataType::Decimal128(_, scale) => {
            extend!(Decimal128Type, |units| units as f64 / 10_f64.powi(scale.into()))
        }
        DataType::Boolean => out.extend(array.as_boolean().values().iter().map(f64::from)),
        _ => return None,
    }
    if let Some(validity) = array.nulls() {
        out[start..]
            .iter_mut()
            .zip(validity)
            .filter(|(_, is_valid)| !is_valid)
            .for_each(|(cell, _)| *cell = f64::NAN);
    }
    Some(())
}

pub(super) fn write_rows(content: &Content, rows: &[usize], out: &mut (dyn Write + Send)) -> io::Result<()> {
    let reader = batches(content.name(), content.shared())?;
    let mut writer = writer(out, reader.schema())?;
    let all: Vec<RecordBatch> = guarded(content.name(), || reader.collect::<std::result::Result<_, _>>())?;
    let places: Vec<(usize, usize)> = rows.iter().map(|row| (row / BATCH_ROWS, row % BATCH_ROWS)).collect();
    let chosen = arrow_select::interleave::interleave_record_batch(&all.iter().collect::<Vec<_>>(), &places);
    writer.write(&chosen.map_err(io::Error::other)?)?;
    writer.close()?;
    Ok(())
}
