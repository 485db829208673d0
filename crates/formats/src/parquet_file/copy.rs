//! Copies some rows of Parquet files. Values go from column to column as they are stored, and not through Arrow, whose
//! types differ: so INT96, UUIDs, JSON, intervals, the codecs and the footer's keys all stay as they were.

use std::io::Write;
use std::sync::Arc;

use arrow_schema::{DataType as ArrowType, Field, Schema};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, Repetition, Type as Physical};
use parquet::column::page::PageReader;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{self as types, ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{KeyValue, ParquetMetaData};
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
                let misfit = || ParquetError::General("its columns differ from the first file's".into());
                for column in group.columns() {
                    if !goes_on(0) {
                        return Ok(false);
                    }
                    let pages = Box::new(SerializedPageReader::new(file.clone(), column, rows, None)?);
                    let mut writer = out.next_column()?.ok_or_else(misfit)?;
                    copy_column(column.column_descr_ptr(), pages, &kept, &mut writer)?;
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

fn copy_column(
    column: ColumnDescPtr,
    pages: Box<dyn PageReader>,
    kept: &[bool],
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
    copy(column, pages, kept, writer)
}

/// A row has one or more entries in the levels, of which the first has the repetition level 0. Only the entries with
/// the highest definition level have a value.
fn copy_values<T: DataType>(
    column: ColumnDescPtr,
    pages: Box<dyn PageReader>,
    kept: &[bool],
    writer: &mut SerializedColumnWriter<'_>,
) -> Result<()> {
    let (defined, is_repeated) = (column.max_def_level(), column.max_rep_level() > 0);
    let mut reader = ColumnReaderImpl::<T>::new(column, pages);
    for kept in kept.chunks(BATCH) {
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (rows, _, entries) =
            reader.read_records(kept.len(), Some(&mut definitions), Some(&mut repetitions), &mut values)?;
        if rows != kept.len() {
            return Err(ParquetError::General("a column has fewer rows than its footer announces".into()));
        }
        let (mut rows, mut is_kept, mut has_stayed) = (kept.iter(), false, Vec::with_capacity(entries));
        for entry in 0..entries {
            if repetitions.get(entry).is_none_or(|&level| level == 0) {
                is_kept = rows.next() == Some(&true);
            }
            has_stayed.push(is_kept);
        }
        let has_value =
            |&(entry, _): &(usize, &bool)| definitions.get(entry).is_none_or(|&level| level == defined);
        retain(&mut values, has_stayed.iter().enumerate().filter(has_value).map(|(_, stays)| stays));
        retain(&mut definitions, has_stayed.iter());
        retain(&mut repetitions, has_stayed.iter());
        writer.typed::<T>().write_batch(
            &values,
            (defined > 0).then_some(&definitions),
            is_repeated.then_some(&repetitions),
        )?;
    }
    Ok(())
}

fn retain<'a, T>(items: &mut Vec<T>, mut stays: impl Iterator<Item = &'a bool>) {
    items.retain(|_| stays.next() == Some(&true));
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
