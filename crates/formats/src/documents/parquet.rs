//! Documents in the rows of a Parquet file, or of Arrow's tables in memory.

use std::borrow::Cow;
use std::fs::File;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::file::metadata::ParquetMetaData;

use super::Options;
use super::block::{Fields, Values};
use super::field::{Column, Role, Step};
use crate::parquet_file::{cell_bytes, cell_text, guarded, open};
use crate::{Message, Result, Source, excerpt, message};

/// Sizes in the footer hide what a dictionary expands to, so a batch never has more rows than this.
const MAX_ROWS: u64 = 1024;

/// Reads only the columns that hold the fields.
pub(super) struct Batches {
    pub file: File,
    pub footer: Arc<ParquetMetaData>,
    reader: ParquetRecordBatchReader,
    columns: Arc<[Column]>,
    stored_row_size: f64,
}

pub(super) struct Batch {
    pub rows: RecordBatch,
    /// About how many bytes of the file these rows took.
    pub stored_size: u64,
    pub columns: Arc<[Column]>,
}

impl Batches {
    pub fn open(source: &Source, file: File, options: &Options, block_size: usize) -> Result<Self> {
        let (name, file_size) = (source.to_string(), file.metadata().map_or(0, |metadata| metadata.len()));
        let builder = open(&name, file.try_clone().map_err(|error| source.error(error))?)?;
        let mut columns = locate(builder.schema(), options).map_err(|cause| source.error(cause))?;
        let mut roots: Vec<_> = columns.iter().map(|column| column.place).collect();
        roots.sort_unstable();
        roots.dedup();
        columns
            .iter_mut()
            .for_each(|column| column.place = roots.partition_point(|&root| root < column.place));
        let (footer, mask) =
            (builder.metadata().clone(), ProjectionMask::roots(builder.parquet_schema(), roots));
        let rows = footer.file_metadata().num_rows().max(1) as f64;
        let size: f64 = footer.row_groups().iter().map(|group| group.total_byte_size() as f64).sum();
        let batch_size = ((block_size as f64 * rows / size) as u64).clamp(1, MAX_ROWS);
        let reader =
            guarded(&name, || builder.with_projection(mask).with_batch_size(batch_size as usize).build())?;
        Ok(Self { file, footer, reader, columns: columns.into(), stored_row_size: file_size as f64 / rows })
    }

    pub fn read(&mut self, source: &Source) -> Result<Option<Batch>> {
        let rows = guarded(&source.to_string(), || self.reader.next().transpose())?;
        Ok(rows.map(|rows| {
            let stored_size = (self.stored_row_size * rows.num_rows() as f64) as u64;
            Batch { rows, stored_size, columns: self.columns.clone() }
        }))
    }
}

/// The columns of the fields, if each has a type that serves.
pub(super) fn locate(schema: &Schema, options: &Options) -> std::result::Result<Vec<Column>, Message> {
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).collect();
    let columns = options.columns(&names)?;
    for Column { field, place, steps } in &columns {
        let outer = schema.field(*place).data_type();
        let lacks = || message!("there is no field {} in its column of {}", excerpt(&field.name), outer);
        let kind = steps.iter().try_fold(outer, type_below).ok_or_else(lacks)?;
        match field.role {
            Role::Text if kind.is_nested() => return Err(field.nested(&kind.to_string())),
            Role::Text if !holds_text(kind) => {
                return Err(message!("the column {} holds {}, not text", excerpt(&field.name), kind));
            }
            _ if kind.is_nested() && field.is_required => {
                return Err(message!("the column {} holds {}, not one value", excerpt(&field.name), kind));
            }
            _ => {}
        }
    }
    Ok(columns)
}

fn type_below<'a>(kind: &'a DataType, step: &Step) -> Option<&'a DataType> {
    match (kind, step) {
        (DataType::Struct(fields), Step::Key(name)) => Some(fields[child(fields, name)?].data_type()),
        (DataType::Map(entries, _), Step::Key(_)) => match entries.data_type() {
            DataType::Struct(pair) => Some(pair.last()?.data_type()),
            _ => None,
        },
        (
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _),
            Step::Items(_),
        ) => Some(item.data_type()),
        _ => None,
    }
}

fn child(fields: &arrow_schema::Fields, name: &str) -> Option<usize> {
    let exact = fields.iter().position(|field| field.name() == name);
    exact.or_else(|| fields.iter().position(|field| field.name().eq_ignore_ascii_case(name)))
}

fn holds_text(kind: &DataType) -> bool {
    use DataType::{Binary, BinaryView, Dictionary, FixedSizeBinary, LargeBinary, Null};
    match kind {
        Dictionary(_, values) => holds_text(values),
        _ => {
            kind.is_string() || matches!(kind, Binary | LargeBinary | BinaryView | FixedSizeBinary(_) | Null)
        }
    }
}

/// Shows `visit` the array and the row of each value that `steps` lead to. [`locate`] has checked them.
fn follow<'a>(array: &'a dyn Array, row: usize, steps: &[Step], visit: &mut dyn FnMut(&'a dyn Array, usize)) {
    let Some((step, rest)) = steps.split_first() else { return visit(array, row) };
    if array.is_null(row) {
        return;
    }
    let span = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
    let (items, rows) = match (array.data_type(), step) {
        (DataType::Struct(fields), Step::Key(name)) if let Some(place) = child(fields, name) => {
            (array.as_struct().column(place), row..row + 1)
        }
        (DataType::Map(..), _) => (array.as_map().values(), span(array.as_map().value_offsets())),
        (DataType::List(_), _) => {
            (array.as_list::<i32>().values(), span(array.as_list::<i32>().value_offsets()))
        }
        (DataType::LargeList(_), _) => {
            let list = array.as_list::<i64>();
            (list.values(), list.value_offsets()[row] as usize..list.value_offsets()[row + 1] as usize)
        }
        (&DataType::FixedSizeList(_, length), _) => {
            (array.as_fixed_size_list().values(), row * length as usize..(row + 1) * length as usize)
        }
        _ => return,
    };
    for (place, item) in rows.enumerate() {
        let is_wanted = match (step, array.as_map_opt()) {
            (Step::Key(name), Some(map)) => cell_bytes(map.keys(), item) == Some(name.as_bytes()),
            (Step::Key(_), None) => true,
            (Step::Items(wanted), _) => wanted.is_none_or(|wanted| wanted == place),
        };
        if is_wanted {
            follow(items, item, rest, visit);
        }
    }
}

impl Batch {
    /// Shows each row to `visit`, with its number in the batch.
    pub fn each_row(&self, mut visit: impl FnMut(u64, Fields<'_>)) {
        for row in 0..self.rows.num_rows() {
            let (mut id, mut rank, mut text) = (None, None, None::<Cow<'_, [u8]>>);
            for Column { field, place, steps } in &*self.columns {
                let mut joint = field.joint;
                follow(
                    self.rows.column(*place),
                    row,
                    steps,
                    &mut |array, row| match (field.role, &mut text) {
                        (Role::Id, _) => id = cell_text(array, row),
                        (Role::Rank, _) => rank = cell_text(array, row),
                        (Role::Text, text) => {
                            let Some(part) = cell_bytes(array, row) else { return };
                            let joint = std::mem::replace(&mut joint, "\n").as_bytes();
                            match text {
                                None => *text = Some(part.into()),
                                Some(text) => [joint, part]
                                    .iter()
                                    .for_each(|part| text.to_mut().extend_from_slice(part)),
                            }
                        }
                    },
                );
            }
            let text = text.as_deref().ok_or("its text is null");
            let text = text.and_then(|text| {
                simdutf8::basic::from_utf8(text).or(Err("its text is bytes that are not UTF-8"))
            });
            let text = text.map_err(Message::from);
            visit(row as u64, text.map(|text| Values { id: id.as_deref(), rank: rank.as_deref(), text }));
        }
    }
}
