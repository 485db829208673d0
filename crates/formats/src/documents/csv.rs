//! Documents in the rows of a table with a header.

use super::Options;
use super::block::{Block, Fields, Values, utf8};
use super::field::{Column, Role};
use super::reader::line_breaks;
use crate::delimited::{Dialect, Row, Titles};
use crate::{Error, Result, Source, message};

#[derive(Debug)]
pub(super) struct Table {
    pub dialect: Dialect,
    pub names: Vec<String>,
    pub columns: Vec<Column>,
    /// Where the header ends.
    pub start: usize,
    /// The file up to there, with its byte-order mark.
    pub header: Vec<u8>,
    pub line_break: &'static [u8],
}

impl Table {
    /// The layout of the file that starts with `head`.
    pub fn of(source: &Source, head: &[u8], had_mark: bool, options: &Options) -> Result<Self> {
        let with = |dialect| Self::in_dialect(dialect, &source.to_string(), head, had_mark, options);
        // In a single column of prose, blanks and punctuation pass for separators.
        let plain = Dialect::separated_by(b',');
        match Dialect::of(head) {
            Dialect { separator: b' ', .. } => with(plain),
            dialect => with(dialect).or_else(|error| with(plain).map_err(|_| error)),
        }
    }

    fn in_dialect(
        dialect: Dialect,
        file: &str,
        head: &[u8],
        had_mark: bool,
        options: &Options,
    ) -> Result<Self> {
        let mut rows = dialect.rows(file, head, dialect.start..head.len());
        let row = rows.read()?.ok_or_else(|| Error::new(file, "it is empty; a table needs a header"))?;
        let mut names: Vec<_> = (0..row.width()).map(|place| row.text(place)).collect();
        // `head` may end within a record, so only the first two are looked at.
        let mut below = row.rows_below();
        let records: Vec<_> = std::iter::from_fn(|| below.read().ok()?.cloned()).take(2).collect();
        if Titles::of(row, &records)?.cells.len() > row.filled_width() {
            names.insert(0, String::new());
        }
        let columns = options.columns(&names).map_err(|cause| row.error(cause))?;
        if let Some(column) = columns.iter().find(|column| !column.steps.is_empty()) {
            return Err(row.error(column.field.missing(&names)));
        }
        let start = row.span().end;
        let header = [if had_mark { "\u{feff}".as_bytes() } else { b"" }, &head[..start]].concat();
        let line_break: &[u8] = if head[start..].starts_with(b"\r\n") { b"\r\n" } else { b"\n" };
        Ok(Self { dialect, names, columns, start, header, line_break })
    }

    /// The length of the longest start of `bytes` that ends with a row. Prose has stray quotation marks, so this
    /// follows the CSV reader's rule: only one at the start of a cell opens a quotation.
    pub fn whole_rows(&self, bytes: &[u8]) -> usize {
        let (mut whole, mut is_quoted, mut after_close) = (0, false, 0);
        for place in memchr::memchr3_iter(b'"', b'\n', b'\r', bytes) {
            if bytes[place] != b'"' {
                whole = if is_quoted { whole } else { place + 1 };
            } else if is_quoted {
                (is_quoted, after_close) = (false, place + 1);
            } else {
                is_quoted =
                    place == whole || place == after_close || bytes[place - 1] == self.dialect.separator;
            }
        }
        whole
    }

    /// Shows each row that is not empty to `visit`, with its line.
    pub fn each_row(&self, block: &Block<'_>, mut visit: impl FnMut(u64, &Row<'_>)) -> Result<()> {
        let file = block.input.source.to_string();
        let in_file = |error: Error| error.after_lines(block.first_line - 1);
        let mut rows = self.dialect.rows(&file, &block.bytes, 0..block.bytes.len());
        let (mut line, mut counted) = (block.first_line, 0);
        while let Some(row) = rows.read().map_err(in_file)? {
            line += line_breaks(&block.bytes[counted..row.span().start]);
            counted = row.span().start;
            visit(line, row);
        }
        Ok(())
    }

    pub fn has_id(&self) -> bool {
        self.columns.iter().any(|column| column.field.role == Role::Id)
    }

    /// Several texts are put together in `joined`.
    pub fn fields<'a>(&self, row: &'a Row<'_>, joined: &'a mut String) -> Fields<'a> {
        let (cells, names) = (row.width(), self.names.len());
        if row.filled_width() > names {
            return Err(message!(
                "it has {} cells and the header {}; put texts in quotation marks",
                cells,
                names
            ));
        }
        let (mut values, mut texts) = (Values::default(), 0);
        for column in &self.columns {
            let cell = utf8(row.cell(column.place))?;
            match column.field.role {
                Role::Id => values.id = Some(cell),
                Role::Rank => values.rank = Some(cell),
                Role::Text if cells <= column.place => {
                    return Err(message!(
                        "it has only {} of the header's {} cells, and no text",
                        cells,
                        names
                    ));
                }
                Role::Text if texts == 0 => (values.text, texts) = (cell, 1),
                Role::Text => {
                    if texts == 1 {
                        values.text.clone_into(joined);
                    }
                    joined.extend([column.field.joint, cell]);
                    texts += 1;
                }
            }
        }
        Ok(if texts > 1 { Values { text: joined, ..values } } else { values })
    }
}
