//! What the readers of Parquet matrices and documents share.

mod cell;
mod claims;
mod copy;
mod delta;
mod thrift;

use std::fmt::Display;
use std::sync::Arc;

use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::file::reader::ChunkReader;

pub(crate) use cell::{cell_bytes, cell_text};
pub(crate) use copy::{Copier, Partition, gather};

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
