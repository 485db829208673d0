//! The rows of delimited text that is in memory.

use std::ops::Range;

use csv::ByteRecord;

use super::Dialect;
use crate::{Error, Message, Result};

/// Reads rows one at a time, and passes over those whose cells are all empty.
pub(crate) struct Rows<'a> {
    reader: csv::Reader<&'a [u8]>,
    offset: usize,
    row: Row<'a>,
}

/// One row. Cells are unquoted, and have no white space around them.
#[derive(Clone, Debug)]
pub(crate) struct Row<'a> {
    file: &'a str,
    text: &'a [u8],
    separator: u8,
    span: Range<usize>,
    record: ByteRecord,
}

impl Dialect {
    /// The rows in `span` of `text`, which starts on a row. Errors name `file`.
    pub fn rows<'a>(&self, file: &'a str, text: &'a [u8], span: Range<usize>) -> Rows<'a> {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(self.separator).has_headers(false).flexible(true);
        let row = Row { file, text, separator: self.separator, span: 0..0, record: ByteRecord::new() };
        Rows { offset: span.start, reader: builder.from_reader(&text[span]), row }
    }
}

impl<'a> Rows<'a> {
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
        if memchr::memchr2(b'\n', b'\r', raw).is_some() && !closes_quotes(raw, row.separator) {
            return Err(row.error("a quotation mark is opened and never closed"));
        }
        if row.separator == b' ' {
            row.record = row.cells().filter(|cell| !cell.is_empty()).collect();
        }
        Ok(Some(row))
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

impl<'a> Row<'a> {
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
    pub fn starts_quoted(&self) -> bool {
        self.text[self.span()].trim_ascii_start().starts_with(b"\"")
    }

    /// Fails if this is the sum or the mean that a spreadsheet puts under a table.
    #[inline]
    pub fn refuse_total(&self) -> Result<()> {
        const LABELS: [&str; 12] = [
            "total",
            "subtotal",
            "grand total",
            "sum",
            "average",
            "avg",
            "mean",
            "median",
            "std",
            "stdev",
            "summe",
            "gesamt",
        ];
        if !self.is_last() {
            return Ok(());
        }
        let label = self.cells().find(|cell| !cell.is_empty()).unwrap_or_default();
        let word = String::from_utf8_lossy(label).to_lowercase();
        if !LABELS.contains(&word.trim_end_matches([':', '.', 's'])) {
            return Ok(());
        }
        let advice = format!("delete it, or rename {} if it is a record", crate::excerpt(label));
        Err(self.error(format!("this looks like a row of totals or averages; {advice}")))
    }

    /// Whether no row with any content follows.
    fn is_last(&self) -> bool {
        self.text[self.span.end..].iter().all(|byte| b",;|\t\r\n ".contains(byte))
    }

    /// All the rows that follow, however far.
    pub fn rows_below(&self) -> Rows<'a> {
        Dialect::separated_by(self.separator).rows(self.file, self.text, self.span.end..self.text.len())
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
    const PIECE_BYTES: usize = 1 << 18;
    let (mut pieces, mut reach) = (Vec::new(), PIECE_BYTES);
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
