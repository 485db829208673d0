//! Documents in the rows of a Parquet file.

use std::fs::File;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, SchemaRef};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

use super::block::{Fields, utf8};
use super::{Columns, Options};
use crate::parquet_file::{cell_text, guarded, open};
use crate::{Result, Source, excerpt};

/// Sizes in the footer hide what a dictionary expands to, so a batch never has more rows than this.
const MAX_ROWS: u64 = 1024;

pub(super) struct Batches {
    pub schema: SchemaRef,
    reader: ParquetRecordBatchReader,
    columns: Columns,
    stored_row_size: f64,
}

pub(super) struct Batch {
    pub rows: RecordBatch,
    /// About how many bytes of the file these rows took.
    pub stored_size: u64,
    columns: Columns,
}

impl Batches {
    pub fn open(source: &Source, file: File, options: &Options, block_size: usize) -> Result<Self> {
        let (name, file_size) = (source.to_string(), file.metadata().map_or(0, |metadata| metadata.len()));
        let builder = open(&name, file)?;
        let schema = builder.schema().clone();
        let names: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).collect();
        let columns = options.columns(&names).map_err(|cause| source.error(cause))?;
        let text = schema.field(columns.text);
        if !holds_text(text.data_type()) {
            let (name, kind) = (excerpt(text.name()), text.data_type());
            return Err(source.error(format!("the column {name} holds {kind}, not text")));
        }
        let rows = builder.metadata().file_metadata().num_rows().max(1) as f64;
        let size: f64 =
            builder.metadata().row_groups().iter().map(|group| group.total_byte_size() as f64).sum();
        let batch_size = ((block_size as f64 * rows / size) as u64).clamp(1, MAX_ROWS);
        let reader = guarded(&name, || builder.with_batch_size(batch_size as usize).build())?;
        Ok(Self { schema, reader, columns, stored_row_size: file_size as f64 / rows })
    }

    pub fn read(&mut self, source: &Source) -> Result<Option<Batch>> {
        let rows = guarded(&source.to_string(), || self.reader.next().transpose())?;
        Ok(rows.map(|rows| {
            let stored_size = (self.stored_row_size * rows.num_rows() as f64) as u64;
            Batch { rows, stored_size, columns: self.columns }
        }))
    }
}

fn holds_text(kind: &DataType) -> bool {
    match kind {
        DataType::Dictionary(_, values) => values.is_string(),
        _ => kind.is_string() || *kind == DataType::Binary,
    }
}

impl Batch {
    /// Shows each row to `visit`, with its number in the batch.
    pub fn each_row(&self, mut visit: impl FnMut(u64, Fields<'_>)) {
        let texts = self.rows.column(self.columns.text);
        for row in 0..self.rows.num_rows() {
            let id = self.columns.id.and_then(|id| cell_text(self.rows.column(id), row));
            let copy;
            let text = match texts.data_type() {
                DataType::Utf8 if texts.is_valid(row) => Ok(texts.as_string::<i32>().value(row)),
                DataType::Binary if texts.is_valid(row) => utf8(texts.as_binary::<i32>().value(row)),
                _ => {
                    copy = cell_text(texts, row);
                    copy.as_deref().ok_or_else(|| "its text is null".into())
                }
            };
            visit(row as u64, text.map(|text| (id.as_deref(), text)));
        }
    }
}
