//! What the readers of Parquet matrices and documents share.

mod claims;
mod delta;
mod thrift;

use std::fmt::Display;
use std::io::Write;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, downcast_integer_array, types};
use arrow_schema::{DataType, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::ChunkReader;

use crate::guard::contain_panic;
use crate::{Error, Result};

/// The first bytes of a Parquet file.
pub(crate) const MAGIC: &[u8] = b"PAR1";

/// Runs a call into the Parquet reader, which can fail or panic on a damaged file.
pub(crate) fn guarded<T, E: Display>(
    file: &str,
    call: impl FnOnce() -> std::result::Result<T, E>,
) -> Result<T> {
    contain_panic(call)
        .and_then(|result| result.map_err(|error| error.to_string()))
        .map_err(|cause| Error::new(file, format!("cannot read it as Parquet: {cause}")))
}

/// Reads the footer, and refuses a file that claims more than the limits allow.
pub(crate) fn open<T: ChunkReader + 'static>(
    file: &str,
    source: T,
) -> Result<ParquetRecordBatchReaderBuilder<T>> {
    guarded(file, || claims::check_nesting(&source))?;
    let footer = guarded(file, || ArrowReaderMetadata::load(&source, Default::default()))?;
    let source = Arc::new(source);
    guarded(file, || claims::check_sizes(&source, footer.metadata()))?;
    let source = Arc::into_inner(source).expect("the check keeps no reader of pages");
    Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(source, footer))
}

/// A writer with the compression that every Parquet reader has.
pub(crate) fn writer<W: Write + Send>(out: W, schema: SchemaRef) -> parquet::errors::Result<ArrowWriter<W>> {
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    ArrowWriter::try_new(out, schema, Some(properties))
}

/// A cell that holds a string, a number or a truth value, as text. Others, and nulls, give `None`.
pub(crate) fn cell_text(column: &dyn Array, row: usize) -> Option<String> {
    if column.is_null(row) {
        return None;
    }
    Some(downcast_integer_array!(
        column => column.value(row).to_string(),
        DataType::Utf8 => column.as_string::<i32>().value(row).to_owned(),
        DataType::LargeUtf8 => column.as_string::<i64>().value(row).to_owned(),
        DataType::Utf8View => column.as_string_view().value(row).to_owned(),
        DataType::Boolean => column.as_boolean().value(row).to_string(),
        DataType::Float32 => column.as_primitive::<types::Float32Type>().value(row).to_string(),
        DataType::Float64 => column.as_primitive::<types::Float64Type>().value(row).to_string(),
        DataType::Dictionary(..) => {
            let dictionary = column.as_any_dictionary();
            let key = cell_text(dictionary.keys(), row)?.parse().ok()?;
            cell_text(dictionary.values(), key)?
        }
        _ => return None,
    ))
}
