//! Copies some rows of Parquet files. Values go from column to column as they are stored, and not through Arrow, whose
//! types differ: so INT96, UUIDs, JSON, intervals, the codecs and the footer's keys all stay as they were.

use std::io::Write;
use std::sync::Arc;

use arrow_schema::{DataType as ArrowType, Field, Schema};
use bytes::Bytes;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, Repetition, Type as Physical};
use parquet::column::page::PageReader;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{self as types, ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue, ParquetMetaData};
use parquet::file::properties::WriterProperties;
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::{ColumnDescPtr, Type};
use serde_json::{Value, json};

/// The rows in hand at a time.
const BATCH: usize = 256;
/// Spark takes the columns from this key of the footer.
const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";

/// A column that the inputs have in the names of their folders, as Hive's `year=2020/`.
pub(crate) struct Partition {
    pub name: String,
    pub is_whole_number: bool,
}

pub(crate) struct Copier<W: Write + Send> {
    writer: SerializedFileWriter<W>,
    partitions: Vec<Partition>,
}

impl<W: Write + Send> Copier<W> {
    /// For files with the columns of the one that has this `footer`. The `partitions` become further columns.
    pub fn new(out: W, footer: &ParquetMetaData, partitions: Vec<Partition>) -> Result<Self> {
        let root = footer.file_metadata().schema();
        let mut fields = root.get_fields().to_vec();
        for Partition { name, is_whole_number } in &partitions {
            let column = match is_whole_number {
                true => Type::primitive_type_builder(name, Physical::INT64),
                false => Type::primitive_type_builder(name, Physical::BYTE_ARRAY)
                    .with_converted_type(ConvertedType::UTF8),
            };
            fields.push(column.with_repetition(Repetition::OPTIONAL).build()?.into());
        }
        let schema = Type::group_type_builder(root.name()).with_fields(fields).build()?;
        let mut properties = WriterProperties::builder().set_key_value_metadata(keys(footer, &partitions)?);
        for column in footer.row_groups().iter().take(1).flat_map(|group| group.columns()) {
            properties =
                properties.set_column_compression(column.column_path().clone(), column.compression());
        }
        Ok(Self {
            writer: SerializedFileWriter::new(out, schema.into(), properties.build().into())?,
            partitions,
        })
    }

    /// Appends the rows of a file that `keeps`, by their numbers from 0. `values` are its partitions'. Returns false
    /// if `goes_on`, which is told the rows done, stopped it.
    pub fn append<R: ChunkReader + 'static>(
        &mut self,
        (file, footer): (R, &ParquetMetaData),
        values: &[Option<String>],
        keeps: &dyn Fn(usize) -> bool,
        goes_on: &dyn Fn(usize) -> bool,
    ) -> Result<bool> {
        let (file, mut first) = (Arc::new(file), 0);
        for group in footer.row_groups() {
            let rows = group.num_rows() as usize;
            let kept: Vec<bool> = (first..first + rows).map(keeps).collect();
            let count = kept.iter().filter(|&&is_kept| is_kept).count();
            if count > 0 {
                let mut out = self.writer.next_row_group()?;
                for column in group.columns() {
                    if !goes_on(0) {
                        return Ok(false);
                    }
                    let mut writer = out.next_column()?.ok_or_else(misfit)?;
                    copy_column(
                        column.column_descr_ptr(),
                        vec![chunk(file.clone(), column, &kept)?],
                        None,
                        &mut writer,
                    )?;
                    writer.close()?;
                }
                for (partition, value) in self.partitions.iter().zip(values) {
                    let mut writer = out.next_column()?.ok_or_else(misfit)?;
                    match (partition.is_whole_number, value.as_deref()) {
                        (true, value) => repeat::<types::Int64Type>(
                            value.and_then(|value| value.parse().ok()),
                            count,
                            &mut writer,
                        ),
                        (false, value) => {
                            repeat::<types::ByteArrayType>(value.map(ByteArray::from), count, &mut writer)
                        }
                    }?;
                    writer.close()?;
                }
                out.close()?;
            }
            first += rows;
            goes_on(rows);
        }
        Ok(true)
    }

    pub fn finish(self) -> Result<W> {
        self.writer.into_inner()
    }
}

/// The footer's keys, with the partitions added to the two that list the columns.
fn keys(footer: &ParquetMetaData, partitions: &[Partition]) -> Result<Option<Vec<KeyValue>>> {
    let old = footer.file_metadata().key_value_metadata();
    let mut keys = old.cloned();
    for KeyValue { key, value } in keys.iter_mut().flatten().filter(|_| !partitions.is_empty()) {
        if key == ARROW_SCHEMA_META_KEY {
            let Schema { fields, metadata } =
                parquet_to_arrow_schema(footer.file_metadata().schema_descr(), old)?;
            let added = partitions.iter().map(|Partition { name, is_whole_number }| {
                Arc::new(Field::new(
                    name,
                    if *is_whole_number { ArrowType::Int64 } else { ArrowType::Utf8 },
                    true,
                ))
            });
            let fields: Vec<_> = fields.iter().cloned().chain(added).collect();
            *value = Some(encode_arrow_schema(&Schema::new_with_metadata(fields, metadata)));
        } else if key == SPARK_SCHEMA
            && let Some(Ok(mut schema)) = value.as_deref().map(serde_json::from_str::<Value>)
            && let Some(Value::Array(fields)) = schema.get_mut("fields")
        {
            fields.extend(partitions.iter().map(|Partition { name, is_whole_number }| {
                let kind = if *is_whole_number { "long" } else { "string" };
                json!({"name": name, "type": kind, "nullable": true, "metadata": {}})
            }));
            *value = Some(schema.to_string());
        }
    }
    Ok(keys)
}

/// Writes these `rows`, in this order, of the files that are the parts of one table.
pub(crate) fn gather<W: Write + Send>(
    parts: &[(Bytes, Arc<ParquetMetaData>)],
    rows: &[usize],
    out: W,
) -> Result<W> {
    let (_, first) = parts.first().ok_or_else(misfit)?;
    let fields = |footer: &ParquetMetaData| footer.file_metadata().schema().get_fields().to_vec();
    if parts.iter().any(|(_, footer)| fields(footer) != fields(first)) {
        return Err(misfit());
    }
    let groups =
        || parts.iter().flat_map(|(file, footer)| footer.row_groups().iter().map(move |group| (file, group)));
    let mut kept = vec![false; groups().map(|(_, group)| group.num_rows() as usize).sum()];
    rows.iter().for_each(|&row| kept[row] = true);
    let sorted: Vec<usize> = (0..kept.len()).filter(|&row| kept[row]).collect();
    let order: Vec<usize> = rows.iter().map(|row| sorted.partition_point(|other| other < row)).collect();
    let mut copier = Copier::new(out, first, Vec::new())?;
    let mut out = copier.writer.next_row_group()?;
    for (place, column) in first.file_metadata().schema_descr().columns().iter().enumerate() {
        let (mut chunks, mut rest) = (Vec::new(), &kept[..]);
        for (file, group) in groups() {
            let kept = rest.split_off(..group.num_rows() as usize).ok_or_else(misfit)?;
            chunks.push(chunk(Arc::new(file.clone()), group.column(place), kept)?);
        }
        let mut writer = out.next_column()?.ok_or_else(misfit)?;
        copy_column(column.clone(), chunks, Some(&order), &mut writer)?;
        writer.close()?;
    }
    out.close()?;
    copier.finish()
}

fn misfit() -> ParquetError {
    ParquetError::General("its columns differ from the first file's".into())
}

/// The pages of one column in one row group, and which of its rows stay.
type Chunk<'a> = (Box<dyn PageReader>, &'a [bool]);

fn chunk<'a>(
    file: Arc<impl ChunkReader + 'static>,
    column: &ColumnChunkMetaData,
    kept: &'a [bool],
) -> Result<Chunk<'a>> {
    Ok((Box::new(SerializedPageReader::new(file, column, kept.len(), None)?), kept))
}

/// With an `order`, the rows that stay are all held, and then written by these places among them.
fn copy_column(
    column: ColumnDescPtr,
    chunks: Vec<Chunk<'_>>,
    order: Option<&[usize]>,
    writer: &mut SerializedColumnWriter<'_>,
) -> Result<()> {
    let copy = match column.physical_type() {
        Physical::BOOLEAN => copy_values::<types::BoolType>,
        Physical::INT32 => copy_values::<types::Int32Type>,
        Physical::INT64 => copy_values::<types::Int64Type>,
        Physical::INT96 => copy_values::<types::Int96Type>,
        Physical::FLOAT => copy_values::<types::FloatType>,
        Physical::DOUBLE => copy_values::<types::DoubleType>,
        Physical::BYTE_ARRAY => copy_values::<types::ByteArrayType>,
        Physical::FIXED_LEN_BYTE_ARRAY => copy_values::<types::FixedLenByteArrayType>,
    };
    copy(column, chunks, order, writer)
}

fn copy_values<T: DataType>(
    column: ColumnDescPtr,
    chunks: Vec<Chunk<'_>>,
    order: Option<&[usize]>,
    writer: &mut SerializedColumnWriter<'_>,
) -> Result<()> {
    let (mut all, mut batch) = (Rows::<T>::default(), Rows::default());
    for (pages, kept) in chunks {
        let mut reader = ColumnReaderImpl::<T>::new(column.clone(), pages);
        for kept in kept.chunks(BATCH) {
            let read = Rows::read(&mut reader, kept.len(), column.max_def_level())?;
            let target = if order.is_some() { &mut all } else { &mut batch };
            (0..kept.len()).filter(|&row| kept[row]).for_each(|row| target.push(&read, row));
            std::mem::take(&mut batch).write(writer)?;
        }
    }
    for rows in order.unwrap_or_default().chunks(BATCH) {
        rows.iter().for_each(|&row| batch.push(&all, row));
        std::mem::take(&mut batch).write(writer)?;
    }
    Ok(())
}

/// Rows of one column as they are stored. A row has one or more entries in the levels, of which the first has the
/// repetition level 0. Only the entries with the highest definition level have a value. Levels that are always 0 are
/// left out.
struct Rows<T: DataType> {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    values: Vec<T::T>,
    /// The entry and the value at which each row starts, and the end.
    starts: Vec<(usize, usize)>,
}

impl<T: DataType> Default for Rows<T> {
    fn default() -> Self {
        Self { definitions: Vec::new(), repetitions: Vec::new(), values: Vec::new(), starts: vec![(0, 0)] }
    }
}

impl<T: DataType> Rows<T> {
    fn read(reader: &mut ColumnReaderImpl<T>, count: usize, defined: i16) -> Result<Self> {
        let (mut rows, mut values) = (Self::default(), 0);
        let (_, _, entries) = reader.read_records(
            count,
            Some(&mut rows.definitions),
            Some(&mut rows.repetitions),
            &mut rows.values,
        )?;
        for entry in 0..entries {
            values += usize::from(rows.definitions.get(entry).is_none_or(|&level| level == defined));
            if rows.repetitions.get(entry + 1).is_none_or(|&level| level == 0) {
                rows.starts.push((entry + 1, values));
            }
        }
        if rows.starts.len() != count + 1 {
            return Err(ParquetError::General("a column has fewer rows than its footer announces".into()));
        }
        Ok(rows)
    }

    fn push(&mut self, other: &Self, row: usize) {
        let (start, end) = (other.starts[row], other.starts[row + 1]);
        self.definitions.extend(other.definitions.get(start.0..end.0).unwrap_or_default());
        self.repetitions.extend(other.repetitions.get(start.0..end.0).unwrap_or_default());
        self.values.extend_from_slice(&other.values[start.1..end.1]);
        self.starts.push((self.starts[self.starts.len() - 1].0 + end.0 - start.0, self.values.len()));
    }

    fn write(self, writer: &mut SerializedColumnWriter<'_>) -> Result<()> {
        let [definitions, repetitions] = [&self.definitions, &self.repetitions]
            .map(|levels| Some(&levels[..]).filter(|levels| !levels.is_empty()));
        if self.starts.len() > 1 {
            writer.typed::<T>().write_batch(&self.values, definitions, repetitions)?;
        }
        Ok(())
    }
}

fn repeat<T: DataType>(
    value: Option<T::T>,
    rows: usize,
    writer: &mut SerializedColumnWriter<'_>,
) -> Result<()> {
    let (levels, values) =
        ([i16::from(value.is_some()); BATCH], value.map(|value| vec![value; BATCH]).unwrap_or_default());
    for start in (0..rows).step_by(BATCH) {
        let count = BATCH.min(rows - start);
        writer.typed::<T>().write_batch(&values[..count.min(values.len())], Some(&levels[..count]), None)?;
    }
    Ok(())
}
