//! The rows of delimited text that is in memory.

use std::ops::Range;

use csv::ByteRecord;

use super::Dialect;
use crate::{Error, Message, Result};

/// Reads rows one at a time, and passes over those whose cells are all empty.
pub struct Rows<'a> {
    reader: csv::Reader<&'a [u8]>,
    offset: usize,
    separator: u8,
    row: Row<'a>,
}

/// One row. Cells are unquoted, and have no white space around them.
#[derive(Clone, Debug)]
pub struct Row<'a> {
    file: &'a str,
    text: &'a [u8],
    span: Range<usize>,
    record: ByteRecord,
}

impl<'a> Rows<'a> {
    pub(super) fn new(dialect: &Dialect, file: &'a str, text: &'a [u8], span: Range<usize>) -> Self {
        let row = Row { file, text, span: 0..0, record: ByteRecord::new() };
        Self { offset: span.start, reader: dialect.reader(&text[span]), separator: dialect.separator, row }
    }

    /// The next row, or `None` at the end.
    pub fn read(&mut self) -> Result<Option<&Row<'a>>> {
        let row = &mut self.row;
        loop {
            let start = self.offset + self.reader.position().byte() as usize;
            if !self.reader.read_byte_record(&mut row.record).map_err(|error| Error::new(row.file, error))? {
                return Ok(None);
            }
            let end = self.offset + self.reader.position().byte() as usize;
            let is_content = |byte: &u8| !matches!(byte, b'\r' | b'\n');
            let raw = &row.text[start..end];
            let last = raw.iter().rposition(is_content).map_or(0, |last| last + 1);
            row.span = start + raw.iter().position(is_content).unwrap_or(0)..start + last;
            if row.cells().any(|cell| !cell.is_empty()) {
                break;
            }
        }
        // The CSV reader lets an open quote swallow the rows up to the next one, or the rest of the file.
        let raw = &row.text[row.span.clone()];
        if memchr::memchr2(b'\n', b'\r', raw).is_some() && !closes_quotes(raw, self.separator) {
            return Err(row.error("a quotation mark is opened and never closed"));
        }
        if self.separator == b' ' {
            row.record = row.cells().filter(|cell| !cell.is_empty()).collect();
        }
        Ok(Some(row))
    }

    /// The next few rows, for a look at the table's layout.
    pub(crate) fn sample(mut self) -> Result<Vec<Row<'a>>> {
        /// Enough to rule out a fit by chance.
        const SAMPLE_ROWS: usize = 40;
        std::iter::from_fn(|| self.read().map(Option::<&Row<'a>>::cloned).transpose())
            .take(SAMPLE_ROWS)
            .collect()
    }
}

/// Whether each quotation that opens a cell of this row is closed where the cell ends.
fn closes_quotes(row: &[u8], separator: u8) -> bool {
    let mut quotes = memchr::memchr_iter(b'"', row).peekable();
    while let Some(open) = quotes.next() {
        if open > 0 && row[open - 1] != separator {
            continue;
        }
        let after = loop {
            let Some(quote) = quotes.next() else { return false };
            if quotes.next_if_eq(&(quote + 1)).is_none() {
                break &row[quote + 1..];
            }
        };
        if after
            .iter()
            .find(|&&byte| byte == separator || byte != b' ')
            .is_some_and(|&byte| byte != separator)
        {
            return false;
        }
    }
    true
}

impl Row<'_> {
    /// The number of cells.
    pub fn width(&self) -> usize {
        self.record.len()
    }

    /// The number of cells up to the last one that is not empty.
    pub fn filled_width(&self) -> usize {
        (0..self.width()).rfind(|&place| !self.cell(place).is_empty()).map_or(0, |last| last + 1)
    }

    /// A cell; past the end of the row it is empty.
    #[inline]
    pub fn cell(&self, place: usize) -> &[u8] {
        self.record.get(place).unwrap_or_default().trim_ascii()
    }

    /// A cell as a string.
    pub fn text(&self, place: usize) -> String {
        String::from_utf8_lossy(self.cell(place)).into_owned()
    }

    /// The cells in order.
    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.record.iter().map(<[u8]>::trim_ascii)
    }

    /// Where the row lies in the text, without its line break.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// Whether the first cell is in quotation marks.
    pub(crate) fn starts_quoted(&self) -> bool {
        self.text[self.span()].trim_ascii_start().starts_with(b"\"")
    }

    /// Fails if this is the sum that a spreadsheet puts under a table. As a record it would outweigh all others.
    #[inline]
    pub(crate) fn refuse_total(&self) -> Result<()> {
        const LABELS: [&str; 5] = ["total", "totals", "total:", "grand total", "sum"];
        if LABELS.iter().any(|label| self.cell(0).eq_ignore_ascii_case(label.as_bytes())) && self.is_last() {
            return Err(
                self.error("this looks like a row of totals; delete it, or rename it if it is a record")
            );
        }
        Ok(())
    }

    /// Whether no row with any content follows.
    pub fn is_last(&self) -> bool {
        self.text[self.span.end..].iter().all(|byte| b",;|\t\r\n ".contains(byte))
    }

    /// The line on which the row starts, from 1. It is counted anew each time, so keep it for messages.
    pub fn line(&self) -> u64 {
        self.error("").line.unwrap_or(1)
    }

    /// A fault of this row.
    pub fn error(&self, cause: impl Into<Message>) -> Error {
        Error::new(self.file, cause).at_offset(self.text, self.span.start)
    }
}

/// The length of the longest start of `text` that ends with a line break outside quotes.
pub(crate) fn whole_lines(text: &[u8]) -> usize {
    let mut quotes = memchr::memchr_iter(b'"', text).count();
    for place in memchr::memrchr2_iter(b'"', b'\n', text) {
        if text[place] == b'"' {
            quotes -= 1;
        } else if quotes.is_multiple_of(2) {
            return place + 1;
        }
    }
    0
}

/// Cuts `text` from `start` on into runs of whole lines, for threads to share.
pub(crate) fn pieces(text: &[u8], mut start: usize) -> Vec<Range<usize>> {
    /// Large enough to outweigh a task's overhead, small enough that its output stays in the cache.
    const PIECE: usize = 1 << 18;
    let (mut pieces, mut reach) = (Vec::new(), PIECE);
    while start + reach < text.len() {
        match whole_lines(&text[start..start + reach]) {
            0 => reach *= 2,
            length => {
                pieces.push(start..start + length);
                start += length;
            }
        }
    }
    pieces.push(start..text.len());
    pieces
}
