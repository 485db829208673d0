//! The table reader of all commands. It passes over titles and settles the header; each command says only what
//! its own headers look like.

use super::{Dialect, Row, Rows, Titles};
use crate::{Error, Message, Result, message};

/// Enough to rule out a fit by chance.
pub(crate) const SAMPLE_ROWS: usize = 40;
/// Past this many bytes [`MIN_SAMPLE_RECORDS`] do, so that a very wide table is not read twice.
const SAMPLE_BYTES: usize = 1 << 16;
const MIN_SAMPLE_RECORDS: usize = 10;

/// What a table's first row is, judged by its content.
pub(crate) enum FirstRow {
    Record,
    Header,
    /// A header, with a notice that says so.
    LikelyHeader,
    /// It could be either, for this reason, so the file is refused.
    Ambiguous(String),
}

/// A delimited text, with its first rows.
pub(crate) struct Table<'a> {
    file: &'a str,
    text: &'a [u8],
    pub dialect: Dialect,
    pub header: Option<Row<'a>>,
    /// The first rows, without the header once that is found.
    pub sample: Vec<Row<'a>>,
    pub notices: Vec<Message>,
}

impl<'a> Table<'a> {
    /// Samples up to `max_rows` rows below any title.
    pub fn open(file: &'a str, text: &'a [u8], dialect: Dialect, max_rows: usize) -> Result<Self> {
        let (mut rows, mut sample) = (dialect.rows(file, text, dialect.start..text.len()), Vec::new());
        while let Some(row) = rows.read()? {
            sample.push(row.clone());
            let is_long = sample.len() > MIN_SAMPLE_RECORDS && row.span().end > dialect.start + SAMPLE_BYTES;
            if is_long || sample.len() == max_rows {
                break;
            }
        }
        let notices = Vec::from_iter(dialect.notice.as_ref().map(Message::from));
        Ok(Self { file, text, notices, dialect, header: None, sample })
    }

    /// Takes the first row for the header if the user has `declared` so, or else if `judge` finds so from it and the
    /// sampled rows below. `record` is what a notice calls any other row.
    pub fn find_header(
        &mut self,
        declared: Option<bool>,
        record: &str,
        judge: impl FnOnce(&Row<'a>, &[Row<'a>]) -> Result<FirstRow>,
    ) -> Result<()> {
        let Some((first, rest)) = self.sample.split_first() else { return Ok(()) };
        match declared.map_or_else(|| judge(first, rest), |is_header| Ok(FirstRow::header_if(is_header)))? {
            FirstRow::Record => return Ok(()),
            FirstRow::Header => {}
            FirstRow::LikelyHeader => self.notices.push(message!(
                "line {} is taken for a header; <header=false> reads it as {}",
                first.line(),
                record
            )),
            FirstRow::Ambiguous(cause) => return Err(ambiguous_header(first, &cause)),
        }
        self.header = Some(self.sample.remove(0));
        Ok(())
    }

    /// The header's titles, each in the place of its column.
    pub fn titles(&self) -> Result<Option<Titles<'a>>> {
        self.header.as_ref().map(|header| Titles::of(header, &self.sample)).transpose()
    }

    /// The offset from which only records follow.
    pub fn start(&self) -> usize {
        self.header.as_ref().map_or(self.dialect.start, |header| header.span().end)
    }

    /// All rows below the header.
    pub fn records(&self) -> Rows<'a> {
        self.dialect.rows(self.file, self.text, self.start()..self.text.len())
    }
}

impl FirstRow {
    pub fn header_if(is_header: bool) -> Self {
        if is_header { Self::Header } else { Self::Record }
    }
}

/// The refusal of a first row that could be a header or a record.
pub(crate) fn ambiguous_header(first: &Row<'_>, cause: &str) -> Error {
    first.error(message!("{}; give <header=true> or <header=false>", cause))
}

#[test]
fn records_follow_the_title_and_the_header() -> Result<()> {
    let text = b"Prices in March\n\nitem;cost\n;\n\"nuts; salted\";1,5\n";
    let mut table = Table::open("prices.csv", text, Dialect::of(text), SAMPLE_ROWS)?;
    table.find_header(Some(true), "a price", |_, _| Ok(FirstRow::Record))?;
    assert_eq!(table.titles()?.unwrap().cells[1], b"cost");
    let row = table.records().read()?.unwrap().clone();
    assert_eq!((row.cell(0), row.line()), (&b"nuts; salted"[..], 5));
    Ok(())
}
