//! A run of whole records from one file.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use super::corpus::Input;
use super::{Entry, NOT_UTF8, Options, Record, Unreadable, csv, json, parquet, too_long};
use crate::{Content, Error, Message, Result, extract, message};

pub(super) struct Block<'a> {
    pub input: &'a Input,
    pub first_line: u64,
    pub bytes: Vec<u8>,
    pub body: Body,
}

pub(super) enum Body {
    Jsonl,
    Lines,
    Csv(Arc<csv::Table>),
    Parquet(parquet::Batch),
    Whole,
    Unreadable(Error),
}

/// The id, if there is one, and the text of a record; or why it has none.
pub(super) type Fields<'a> = std::result::Result<(Option<&'a str>, &'a str), Message>;

impl<'a> Block<'a> {
    pub fn unreadable(input: &'a Input, error: Error) -> Self {
        Self { input, first_line: 1, bytes: Vec::new(), body: Body::Unreadable(error) }
    }

    /// Shows each record to `visit`. Fails only where it cannot tell where the records are.
    pub fn parse(
        &self,
        options: &Options,
        parser: &mut json::Parser,
        mut visit: impl FnMut(Entry<'_>),
    ) -> Result<()> {
        let (name, mut place) = (self.input.source.to_string(), String::new());
        let mut visit_record = |line: u64, fields: Fields<'_>| {
            let fields = fields.and_then(within_limit);
            if !matches!(fields, Ok((Some(_), _))) {
                place.clear();
                write!(place, "{name}:{line}").expect("a string takes any text");
            }
            visit(match fields {
                Ok((id, text)) => Ok(Record { id: id.unwrap_or(&place), text }),
                Err(cause) => Err(Unreadable { id: place.clone(), error: self.error(line, cause) }),
            })
        };
        match &self.body {
            Body::Jsonl => self
                .lines()
                .for_each(|(line, span)| visit_record(line, parser.parse(&self.bytes, span, options))),
            Body::Lines => self.lines().for_each(|(line, span)| {
                visit_record(line, utf8(self.bytes[span].trim_ascii_end()).map(|text| (None, text)))
            }),
            Body::Csv(table) => table.each_row(self, |line, row| visit_record(line, table.fields(row)))?,
            Body::Parquet(batch) => batch.each_row(|row, fields| visit_record(self.first_line + row, fields)),
            Body::Whole | Body::Unreadable(_) => match self.whole_text() {
                Ok(text) => visit(Ok(Record { id: &name, text: &text })),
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

    /// The number of entries that [`parse`](Self::parse) shows.
    pub fn entries(&self) -> Result<usize> {
        let mut count = 0;
        match &self.body {
            Body::Jsonl | Body::Lines => count = self.lines().count(),
            Body::Csv(table) => table.each_row(self, |_, _| count += 1)?,
            Body::Parquet(batch) => count = batch.rows.num_rows(),
            Body::Whole | Body::Unreadable(_) => count = 1,
        }
        Ok(count)
    }

    /// The text of a file that is one document.
    pub fn whole_text(&self) -> Result<String> {
        if let Body::Unreadable(error) = &self.body {
            return Err(error.clone());
        }
        let content = Content::from_bytes(self.input.source.to_string(), &self.bytes[..])?;
        let text = extract::text(&content)?;
        within_limit((None, &text)).map_err(|cause| content.error(cause))?;
        Ok(text)
    }

    fn error(&self, line: u64, cause: Message) -> Error {
        match self.body {
            Body::Parquet(_) => self.input.source.error(message!("row {}: {}", line, cause)),
            _ => self.input.source.error(cause).on_line(line),
        }
    }
}

fn within_limit<'a>((id, text): (Option<&'a str>, &'a str)) -> Fields<'a> {
    if text.len() > text::LONGEST_TEXT {
        Err(too_long().into())
    } else {
        Ok((id.filter(|id| !id.is_empty()), text))
    }
}

pub(super) fn utf8(bytes: &[u8]) -> std::result::Result<&str, Message> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| NOT_UTF8.into())
}
