//! The three kinds of output for kept documents. Each takes its name only when it is complete.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use arrow_array::BooleanArray;
use arrow_schema::SchemaRef;
use arrow_select::filter::filter_record_batch;
use parquet::arrow::ArrowWriter;
use tempfile::TempDir;

use super::block::{Block, Body};
use crate::{Error, Output, Result, message, parquet_file};

pub(super) enum Sink {
    Lines { output: Box<Output>, line_break: &'static [u8] },
    Parquet { writer: Box<ArrowWriter<Output>>, path: PathBuf },
    Folder { unfinished: Option<TempDir>, path: PathBuf },
}

impl Sink {
    pub fn lines(mut output: Output, header: &[u8], line_break: &'static [u8]) -> Result<Self> {
        if !header.is_empty() {
            write_line(&mut output, header, line_break)?;
        }
        Ok(Self::Lines { output: Box::new(output), line_break })
    }

    pub fn parquet(output: Output, path: &Path, schema: SchemaRef) -> Result<Self> {
        let writer = parquet_file::writer(output, schema).map_err(|error| cannot_write(path, error))?;
        Ok(Self::Parquet { writer: Box::new(writer), path: path.into() })
    }

    pub fn folder(path: &Path) -> Result<Self> {
        if path.exists() && !fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none()) {
            return Err(Error::new(
                path.display(),
                "it exists already; kept files go into a new or empty folder",
            ));
        }
        // Only a trial, so that a wrong path fails at once and a killed scan leaves nothing.
        folder_beside(path).map_err(|error| cannot_write(path, error))?;
        Ok(Self::Folder { unfinished: None, path: path.into() })
    }

    /// Copies the entries of `block` that are `kept`. In a folder its file gets `name`.
    pub fn write(
        &mut self,
        block: &Block<'_>,
        kept: Vec<bool>,
        name: &Path,
        buffer_size: usize,
    ) -> Result<()> {
        match (self, &block.body) {
            _ if !kept.contains(&true) => Ok(()),
            (Self::Folder { unfinished, path }, _) => {
                let source = block.input.source.path().unwrap_or(name);
                copy_into(unfinished, path, source, name)
                    .map_err(|error| cannot_write(&path.join(name), error))
            }
            (Self::Parquet { writer, path }, Body::Parquet(batch)) => {
                let mut write = || -> parquet::errors::Result<()> {
                    writer.write(&filter_record_batch(&batch.rows, &BooleanArray::from(kept.clone()))?)?;
                    if writer.memory_size() > buffer_size { writer.flush() } else { Ok(()) }
                };
                write().map_err(|error| cannot_write(path, error))
            }
            (Self::Lines { output, line_break }, _) => write_lines(output, line_break, block, &kept),
            (Self::Parquet { .. }, _) => Err(cannot_pass(block.whole_text().err(), block)),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Lines { output, .. } => output.finish(),
            Self::Parquet { writer, path } => {
                writer.into_inner().map_err(|error| cannot_write(&path, error))?.finish()
            }
            Self::Folder { unfinished, path } => unfinished
                .map_or_else(
                    || fs::create_dir_all(&path),
                    |folder| fs::rename(folder.path().join(KEPT), &path),
                )
                .map_err(|error| cannot_write(&path, error)),
        }
    }
}

fn write_lines(output: &mut Output, line_break: &[u8], block: &Block<'_>, kept: &[bool]) -> Result<()> {
    let mut spans = Vec::new();
    match &block.body {
        Body::Jsonl | Body::Lines => spans.extend(block.lines().map(|(_, span)| span)),
        Body::Csv(table) => table.each_row(block, |_, row| spans.push(row.span()))?,
        Body::Parquet(_) => return Err(cannot_pass(None, block)),
        Body::Whole | Body::Unreadable(_) => {
            let text = block.whole_text().map_err(|error| cannot_pass(Some(error), block))?;
            let record = serde_json::json!({ "id": block.input.source.to_string(), "text": text });
            return write_line(output, record.to_string().as_bytes(), line_break);
        }
    }
    let mut spans = spans.into_iter().zip(kept).filter(|&(_, &is_kept)| is_kept);
    spans.try_for_each(|(span, _)| write_line(output, &block.bytes[span], line_break))
}

fn write_line(output: &mut Output, line: &[u8], line_break: &[u8]) -> Result<()> {
    output.write_all(line).and_then(|()| output.write_all(line_break)).map_err(|error| output.error(&error))
}

/// The result is made inside the temporary folder, which is private, so that it gets the usual permissions.
const KEPT: &str = "kept";

fn folder_beside(path: &Path) -> io::Result<TempDir> {
    let path = std::path::absolute(path)?;
    tempfile::Builder::new().prefix(".nearopt-").tempdir_in(path.parent().unwrap_or(&path))
}

fn copy_into(unfinished: &mut Option<TempDir>, path: &Path, source: &Path, name: &Path) -> io::Result<()> {
    let folder = match unfinished {
        Some(folder) => folder,
        None => unfinished.insert(folder_beside(path)?),
    };
    let target = folder.path().join(KEPT).join(name);
    fs::create_dir_all(target.parent().unwrap_or(&target))?;
    // Two inputs with one name must not overwrite each other.
    File::create_new(&target)?;
    fs::copy(source, target).map(drop)
}

fn cannot_write(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::new(path.display(), format!("cannot write: {error}"))
}

fn cannot_pass(error: Option<Error>, block: &Block<'_>) -> Error {
    let error = error.unwrap_or_else(|| block.input.source.error("it changed while it was being read"));
    Error { cause: message!("{}; the whole file cannot be passed through", error.cause), ..error }
}
