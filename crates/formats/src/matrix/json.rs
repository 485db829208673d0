//! Records in JSON, as an array or one a line. A record is an object or a list of numbers. They become an Arrow
//! batch, so that their columns are chosen as Parquet's are.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::builder::{Float64Builder, LargeListBuilder};
use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, LargeStringArray, RecordBatch};
use foldhash::HashMap;
use rayon::prelude::*;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::delimited::is_missing;
use crate::{Content, Error, Result, excerpt};

/// The records that are held as trees at one time.
const PARSED_RECORDS: usize = 4096;

/// A field of all records. Lists go straight into Arrow, where a number takes a tenth of the memory.
#[derive(Default)]
struct Column {
    cells: Vec<Value>,
    lists: Option<LargeListBuilder<Float64Builder>>,
    rows: usize,
}

pub(super) fn has_start(text: &str) -> bool {
    let rest = text.trim_start().strip_prefix('[').unwrap_or_default().trim_start();
    crate::kinds::is_json(text.as_bytes())
        || rest.starts_with(|first: char| first == '-' || first.is_ascii_digit())
}

/// The records, and whether they stand in an array.
fn records<'a>(file: &str, text: &'a str) -> Result<(Vec<&'a RawValue>, bool)> {
    let fault = |error| Error::not_json(file, &error);
    let values: Vec<&RawValue> = serde_json::Deserializer::from_str(text)
        .into_iter()
        .collect::<serde_json::Result<_>>()
        .map_err(fault)?;
    match values[..] {
        [only] if only.get().starts_with('[') => Ok((serde_json::from_str(only.get()).map_err(fault)?, true)),
        [only] if only.get().contains('\n') || !text.ends_with('\n') => Err(Error::new(
            file,
            "this is one JSON object; save an array of records, as to_json(orient=\"records\") does",
        )),
        _ => Ok((values, false)),
    }
}

pub(super) fn read(file: &str, text: &str) -> Result<RecordBatch> {
    let records = records(file, text)?.0;
    let (mut columns, mut places) = (Vec::<(String, Column)>::new(), HashMap::default());
    let parse = |record: &&RawValue| serde_json::from_str::<Value>(record.get());
    let parsed = records.chunks(PARSED_RECORDS).flat_map(|run| run.par_iter().map(parse).collect::<Vec<_>>());
    for (row, (value, record)) in parsed.zip(&records).enumerate() {
        let fault = |cause: String| {
            Error::new(file, cause)
                .at_offset(text.as_bytes(), record.get().as_ptr().addr() - text.as_ptr().addr())
        };
        let fields: Vec<(String, Value)> = match value.map_err(|error| fault(error.to_string()))? {
            Value::Object(fields) => fields.into_iter().collect(),
            other => vec![("values".into(), other)],
        };
        for (name, cell) in fields {
            let place = places.get(&name).copied().unwrap_or_else(|| {
                places.insert(name.clone(), columns.len());
                columns.push((name.clone(), Column::default()));
                columns.len() - 1
            });
            if columns.len().saturating_mul(row) > 16 * text.len() {
                return Err(fault("the records share too few fields to make a table".into()));
            }
            columns[place].1.push(row, cell).ok_or_else(|| {
                fault(format!("{} is a list of numbers only in some records", excerpt(&name)))
            })?;
        }
    }
    let arrays = columns.into_iter().map(|(name, column)| (name, column.finish(records.len())));
    RecordBatch::try_from_iter(arrays).map_err(|_| Error::new(file, "it holds no numbers"))
}

impl Column {
    fn push(&mut self, row: usize, cell: Value) -> Option<()> {
        let is_numbers = |items: &[Value]| {
            items.iter().any(Value::is_number) && items.iter().all(|item| item.is_number() || item.is_null())
        };
        match cell {
            Value::Null => return Some(()),
            Value::Array(items) if is_numbers(&items) && self.cells.is_empty() => {
                let lists = self.lists.get_or_insert_default();
                (self.rows..row).for_each(|_| lists.append_null());
                lists.append_value(items.iter().map(Value::as_f64));
            }
            _ if self.lists.is_some() => return None,
            Value::Array(items) if items.is_empty() => return Some(()),
            cell => {
                self.cells.resize(row, Value::Null);
                self.cells.push(cell);
            }
        }
        self.rows = row + 1;
        Some(())
    }

    fn finish(mut self, rows: usize) -> ArrayRef {
        if let Some(mut lists) = self.lists {
            (self.rows..rows).for_each(|_| lists.append_null());
            return Arc::new(lists.finish());
        }
        self.cells.resize(rows, Value::Null);
        let is_given =
            |cell: &&Value| !cell.is_null() && !cell.as_str().is_some_and(|text| is_missing(text.as_bytes()));
        let all = |test: fn(&Value) -> bool| {
            self.cells.iter().any(test) && self.cells.iter().filter(is_given).all(test)
        };
        let cells = self.cells.iter();
        if all(Value::is_i64) {
            Arc::new(Int64Array::from_iter(cells.map(Value::as_i64)))
        } else if all(Value::is_number) {
            Arc::new(Float64Array::from_iter(cells.map(Value::as_f64)))
        } else if all(Value::is_boolean) {
            Arc::new(BooleanArray::from_iter(cells.map(Value::as_bool)))
        } else {
            let text = |cell: &Value| {
                cell.as_str().map(String::from).or_else(|| cell.as_number().map(ToString::to_string))
            };
            Arc::new(LargeStringArray::from_iter(cells.map(text)))
        }
    }
}

pub(super) fn write_rows(files: &[&Content], rows: &[usize], out: &mut dyn Write) -> io::Result<()> {
    let texts: Vec<_> = files.iter().map(|file| file.text()).collect::<Result<_>>()?;
    let (mut all, mut is_array) = (Vec::new(), false);
    for (file, text) in files.iter().zip(&texts) {
        let (found, in_array) = records(file.name(), text)?;
        all.extend(found);
        is_array |= in_array;
    }
    let chosen: Vec<&str> = rows.iter().map(|&row| all[row].get()).collect();
    if is_array { writeln!(out, "[{}]", chosen.join(",\n")) } else { writeln!(out, "{}", chosen.join("\n")) }
}
