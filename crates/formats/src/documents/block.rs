//! A run of whole records from one file.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use super::corpus::Input;
use super::{Entry, Record, Unreadable, csv, json, parquet, too_long};
use crate::{Content, Encoding, Error, Message, Result, extract, message};

pub(super) struct Block<'a> {
    pub input: &'a Input,
    pub first_line: u64,
    pub bytes: Vec<u8>,
    pub body: Body,
}

pub(super) enum Body {
    Jsonl,
    /// The records of an array, one on each line.
    JsonArray,
    Lines,
    Csv(Arc<csv::Table>),
    Parquet(parquet::Batch),
    Whole,
    Unreadable(Error),
}

/// What is read of a record, or why it has no text.
pub(super) type Fields<'a> = std::result::Result<Values<'a>, Message>;

#[derive(Default)]
pub(super) struct Values<'a> {
    pub id: Option<&'a str>,
    pub rank: Option<&'a str>,
    pub text: &'a str,
}

impl<'a> Block<'a> {
    pub fn unreadable(input: &'a Input, error: Error) -> Self {
        Self { input, first_line: 1, bytes: Vec::new(), body: Body::Unreadable(error) }
    }

    /// Shows each record to `visit`. Fails only where it cannot tell where the records are.
    pub fn parse(&self, parser: &mut json::Parser, mut visit: impl FnMut(Entry<'_>)) -> Result<()> {
        let (name, mut place) = (self.input.source.to_string(), String::new());
        let mut visit_record = |line: u64, fields: Fields<'_>| {
            let fields = fields.and_then(within_limit);
            if !matches!(fields, Ok(Values { id: Some(_), .. })) {
                place.clear();
                write!(place, "{name}:{line}").expect("a string takes any text");
            }
            visit(match fields {
                Ok(Values { id, rank, text }) => Ok(Record { id: id.unwrap_or(&place), text, rank }),
                Err(cause) => Err(Unreadable { id: place.clone(), error: self.error(line, cause) }),
            })
        };
        match &self.body {
            Body::Jsonl | Body::JsonArray => {
                self.lines().for_each(|(line, span)| visit_record(line, parser.parse(&self.bytes, span)))
            }
            Body::Lines => self.lines().for_each(|(line, span)| {
                visit_record(
                    line,
                    utf8(self.bytes[span].trim_ascii_end()).map(|text| Values { text, ..Values::default() }),
                )
            }),
            Body::Csv(table) => {
                let mut joined = String::new();
                table.each_row(self, |line, row| visit_record(line, table.fields(row, &mut joined)))?;
            }
            Body::Parquet(batch) => batch.each_row(|row, fields| visit_record(self.first_line + row, fields)),
            Body::Whole | Body::Unreadable(_) => match self.whole_text() {
                Ok(text) => visit(Ok(Record { id: &name, text: &text, rank: None })),
                Err(error) => visit(Err(Unreadable { id: name, error })),
            },
        }
        Ok(())
    }

    /// The number and the bytes of each line that is not blank, without its line feed.
    pub fn lines(&self) -> impl Iterator<Item = (u64, Range<usize>)> {
        let mut start = 0;
        let ends = memchr::memchr_iter(b'\n', &self.bytes).chain([self.bytes.len()]);
        let spans = ends.map(move |end| std::mem::replace(&mut start, end + 1)..end);
        (self.first_line..)
            .zip(spans)
            .filter(|(_, span)| !self.bytes[span.clone()].trim_ascii_start().is_empty())
    }

    /// The text of a file that is one document.
    pub fn whole_text(&self) -> Result<String> {
        if let Body::Unreadable(error) = &self.body {
            return Err(error.clone());
        }
        let content = Content::from_bytes(self.input.source.to_string(), &self.bytes[..])?;
        let text = self.input.encoding.scope(|| extract::text(&content))?;
        within_limit(Values { text: &text, ..Values::default() }).map_err(|cause| content.error(cause))?;
        Ok(text)
    }

    fn error(&self, line: u64, cause: Message) -> Error {
        match self.body {
            Body::Parquet(_) => self.input.source.error(message!("row {}: {}", line, cause)),
            Body::JsonArray => self.input.source.error(message!("record {}: {}", line, cause)),
            _ => self.input.source.error(cause).on_line(line),
        }
    }
}

fn within_limit(values: Values<'_>) -> Fields<'_> {
    if values.text.len() > text::LONGEST_TEXT {
        return Err(too_long().into());
    }
    Ok(Values { id: values.id.filter(|id| !id.is_empty()), ..values })
}

pub(super) fn utf8(bytes: &[u8]) -> std::result::Result<&str, Message> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| Encoding::UTF_8.mismatch())
}
