//! A file of kept records, in the format of its inputs.

use std::io::Write;
use std::path::PathBuf;

use super::block::{Block, Body};
use super::partitions;
use super::reader::{Layout, Reader};
use crate::output::write_error;
use crate::parquet_file::{Copier, Partition, guarded};
use crate::{Error, Output, Result, message};

pub(super) enum Sink {
    Text(Box<TextSink>),
    Parquet { copier: Box<Copier<Output>>, path: PathBuf, partitions: Vec<String> },
}

pub(super) struct TextSink {
    output: Output,
    /// What stands before each record but the first, after each, and after all.
    marks: [&'static [u8]; 3],
    is_empty: bool,
}

impl Sink {
    /// For files of this layout. Only Parquet has `partitions`.
    pub fn new(mut output: Output, layout: &Layout, partitions: Vec<Partition>) -> Result<Self> {
        let (start, marks): (Vec<u8>, [&[u8]; 3]) = match layout {
            Layout::Parquet(batches) => {
                let (path, names) =
                    (output.name().to_owned(), partitions.iter().map(|column| column.name.clone()).collect());
                let copier = Copier::new(output, &batches.footer, partitions)
                    .map_err(|error| write_error(&path, &error))?;
                return Ok(Self::Parquet { copier: Box::new(copier), path, partitions: names });
            }
            Layout::Csv(table) => ([&table.header, table.line_break].concat(), [b"", table.line_break, b""]),
            Layout::JsonArray => (b"[\n".into(), [b",\n", b"", b"\n]\n"]),
            _ => (Vec::new(), [b"", b"\n", b""]),
        };
        output.write_all(&start).map_err(|error| output.error(&error))?;
        Ok(Self::Text(Box::new(TextSink { output, marks, is_empty: true })))
    }

    /// Copies the entries of a file that `keeps`, by their numbers from 0. Returns false if `goes_on`, which is told
    /// of each further number of entries done, stopped it.
    pub fn append(
        &mut self,
        mut reader: Reader<'_>,
        keeps: &dyn Fn(usize) -> bool,
        goes_on: &dyn Fn(usize) -> bool,
    ) -> Result<bool> {
        let source = &reader.input.source;
        match (self, &reader.layout) {
            (Self::Parquet { copier, path, partitions }, Layout::Parquet(batches)) => {
                let file = batches.file.try_clone().map_err(|error| source.error(error))?;
                let values = partitions::values(reader.input, partitions);
                let copy = || Ok::<_, Error>(copier.append((file, &batches.footer), &values, keeps, goes_on));
                guarded(&source.to_string(), copy)?
                    .map_err(|error| write_error(path, &format!("{error}, while copying {source}")))
            }
            (Self::Parquet { .. }, _) | (_, Layout::Parquet(_)) => {
                Err(source.error("it changed while it was being read"))
            }
            (Self::Text(sink), _) => {
                let (mut buffer, mut first) = (Vec::new(), 0);
                while let Some(block) = reader.next_block(&mut buffer)? {
                    let entries = sink.append(&block, &|entry| keeps(first + entry))?;
                    (buffer, first) = (block.bytes, first + entries);
                    if !goes_on(entries) {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Text(sink) => sink.output.fill(|output| output.write_all(sink.marks[2])),
            Self::Parquet { copier, path, .. } => {
                copier.finish().map_err(|error| write_error(&path, &error))?.finish()
            }
        }
    }
}

impl TextSink {
    /// Returns the number of the block's entries.
    fn append(&mut self, block: &Block<'_>, keeps: &dyn Fn(usize) -> bool) -> Result<usize> {
        let mut spans = Vec::new();
        match &block.body {
            Body::Jsonl | Body::JsonArray | Body::Lines => spans.extend(block.lines().map(|(_, span)| span)),
            Body::Csv(table) => table.each_row(block, |_, row| spans.push(row.span()))?,
            _ if keeps(0) => {
                let text = block.whole_text().map_err(cannot_pass)?;
                let record = serde_json::json!({ "id": block.input.source.to_string(), "text": text });
                return self.write(record.to_string().as_bytes()).map(|()| 1);
            }
            _ => return Ok(1),
        }
        for (_, span) in spans.iter().enumerate().filter(|&(entry, _)| keeps(entry)) {
            self.write(&block.bytes[span.clone()])?;
        }
        Ok(spans.len())
    }

    fn write(&mut self, record: &[u8]) -> Result<()> {
        let before = if std::mem::take(&mut self.is_empty) { b"" } else { self.marks[0] };
        let written = [before, record, self.marks[1]].iter().try_for_each(|part| self.output.write_all(part));
        written.map_err(|error| self.output.error(&error))
    }
}

pub(super) fn cannot_pass(error: Error) -> Error {
    Error { cause: message!("{}; the whole file cannot be passed through", error.cause), ..error }
}
