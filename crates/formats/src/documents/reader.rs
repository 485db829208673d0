//! Tells a file's format and cuts it into blocks of whole records. Parsing them is left to other threads.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::mem::take;
use std::path::Path;
use std::sync::Arc;

use super::block::{Block, Body};
use super::corpus::{Input, temporary_copy};
use super::json_array::{ArrayLines, starts_array};
use super::{Format, Options, csv, json, parquet, too_long};
use crate::input::{NOT_TEXT, is_binary};
use crate::{Result, Source, excerpt, kinds, message, parquet_file, workbook};

/// The format is told from at most this many bytes.
const HEAD: u64 = 1 << 16;

/// The format that a regular file would be read in.
pub fn detect(source: &Source, options: &Options) -> Result<Format> {
    let input = Input::new(source.clone(), 0, None);
    Ok(Bytes::open(&input, options)?.1)
}

/// One open file.
pub(super) struct Reader<'a> {
    pub input: &'a Input,
    pub format: Format,
    pub layout: Layout,
    bytes: Bytes,
    block_size: usize,
    /// The line, or the Parquet row, on which the next block starts.
    line: u64,
    /// How many bytes have been handed out.
    pub offset: u64,
}

pub(super) enum Layout {
    Jsonl,
    JsonArray,
    Lines,
    Csv(Arc<csv::Table>),
    Parquet(Box<parquet::Batches>),
    Whole,
    Finished,
}

impl<'a> Reader<'a> {
    pub fn open(input: &'a Input, options: &Options, block_size: usize, temporary: &Path) -> Result<Self> {
        let ((mut bytes, format), mut line) = (Bytes::open(input, options)?, 1);
        if format == Format::Csv && input.is_workbook() {
            let sheet = workbook::sheet_text(&input.source.read()?, None)?;
            bytes =
                Bytes::of(Box::new(Cursor::new(sheet)), true).map_err(|error| input.source.error(error))?;
        }
        let layout = match format {
            Format::Text | Format::Lines if let Some(field) = &options.rank_field => {
                return Err(input
                    .source
                    .error(message!("plain text has no field {}; try <keep_by=length>", excerpt(field))));
            }
            Format::Json => Layout::JsonArray,
            Format::Jsonl | Format::Lines if has_only_returns(bytes.pending.trim_ascii()) => {
                let cause =
                    "its lines end with a carriage return alone; save it with Unix or Windows line ends";
                return Err(input.source.error(cause));
            }
            Format::Jsonl => Layout::Jsonl,
            Format::Lines => Layout::Lines,
            Format::Text => Layout::Whole,
            Format::Csv => {
                let table = csv::Table::of(&input.source, &bytes.pending, bytes.had_mark, options)?;
                line += line_breaks(&bytes.pending[..table.start]);
                bytes.pending.drain(..table.start);
                Layout::Csv(Arc::new(table))
            }
            Format::Parquet => {
                let file = bytes.seekable(input, temporary)?;
                Layout::Parquet(Box::new(parquet::Batches::open(&input.source, file, options, block_size)?))
            }
        };
        Ok(Self { input, format, layout, bytes, block_size, line, offset: 0 })
    }

    /// The next block, which takes over `buffer`.
    pub fn next_block(&mut self, buffer: &mut Vec<u8>) -> Result<Option<Block<'a>>> {
        let (source, first_line) = (&self.input.source, self.line);
        let whole_lines = |bytes: &[u8]| memchr::memrchr(b'\n', bytes).map_or(0, |last| last + 1);
        let mut cut = |whole: &dyn Fn(&[u8]) -> usize| {
            self.bytes.cut(buffer, self.block_size, whole).map_err(|error| source.error(error))
        };
        let at_line = |error: crate::Error| error.on_line(first_line);
        let body = match &mut self.layout {
            Layout::Finished => return Ok(None),
            Layout::Jsonl => cut(&whole_lines).map_err(at_line).map(|()| Body::Jsonl)?,
            Layout::JsonArray => cut(&whole_lines).map(|()| Body::JsonArray)?,
            Layout::Lines => cut(&whole_lines).map_err(at_line).map(|()| Body::Lines)?,
            Layout::Csv(table) => {
                cut(&|bytes| table.whole_rows(bytes)).map_err(at_line).map(|()| Body::Csv(table.clone()))?
            }
            Layout::Whole => {
                self.layout = Layout::Finished;
                return Ok(Some(match cut(&|_| 0) {
                    Ok(()) => Block { input: self.input, first_line, bytes: take(buffer), body: Body::Whole },
                    Err(error) => Block::unreadable(self.input, error),
                }));
            }
            Layout::Parquet(batches) => {
                let Some(batch) = batches.read(source)? else { return Ok(None) };
                self.line += batch.rows.num_rows() as u64;
                self.offset += batch.stored_size;
                let body = Body::Parquet(batch);
                return Ok(Some(Block { input: self.input, first_line, bytes: Vec::new(), body }));
            }
        };
        // Decoding has put this character for each fault.
        if !self.input.encoding.is_utf8()
            && let Some(place) = memchr::memmem::find(buffer, "\u{fffd}".as_bytes())
        {
            return Err(source
                .error(self.input.encoding.mismatch())
                .on_line(first_line + line_breaks(&buffer[..place])));
        }
        self.line += line_breaks(buffer);
        self.offset += buffer.len() as u64;
        Ok((!buffer.is_empty()).then(|| Block { input: self.input, first_line, bytes: take(buffer), body }))
    }
}

/// The format of the text that starts with `start`.
fn format(start: &[u8], input: &Input, options: &Options) -> Format {
    // A missing field to rank by must be refused, and not change the format.
    let options = &Options { rank_field: None, ..options.clone() };
    let (head, table) = (start.trim_ascii_start(), || csv::Table::of(&input.source, start, false, options));
    match (options.format, &*input.extension().0) {
        (Some(format), _) => format,
        _ if json::starts_with_record(head, options) => Format::Jsonl,
        (_, "json") if head.starts_with(b"[") => Format::Json,
        (_, "jsonl" | "ndjson") if starts_array(head) => Format::Json,
        (_, "jsonl" | "ndjson" | "json") => Format::Jsonl,
        (_, "csv" | "tsv" | "xlsx") => Format::Csv,
        (_, "parquet") => Format::Parquet,
        // An essay may well start with a brace, or with a line that reads "Text".
        (_, "txt" | "md" | "markdown" | "rst" | "tex") if input.depth > 0 => Format::Text,
        _ if head.strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\"")) => {
            Format::Jsonl
        }
        _ if starts_array(head) => Format::Json,
        (_, "") if head.is_empty() && input.stamp.is_none() => Format::Jsonl,
        (_, "") if input.depth == 0 && table().is_ok() => Format::Csv,
        (_, "" | "txt" | "dat" | "tab") if table().is_ok_and(|table| table.has_id()) => Format::Csv,
        _ => Format::Text,
    }
}

fn has_only_returns(head: &[u8]) -> bool {
    memchr::memchr(b'\n', head).is_none() && memchr::memchr(b'\r', head).is_some()
}

pub(super) fn line_breaks(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// A stream: of records in UTF-8, or else as it is.
struct Bytes {
    /// Read, and not yet handed out.
    pending: Vec<u8>,
    stream: Box<dyn Read + Send>,
    has_ended: bool,
    had_mark: bool,
}

impl Bytes {
    fn open(input: &Input, options: &Options) -> Result<(Self, Format)> {
        let failed = |error: io::Error| input.source.error(error);
        let raw = Self::of(Box::new(input.stream()?), false).map_err(failed)?;
        let format = match &raw.pending {
            head if head.starts_with(parquet_file::MAGIC) => options.format.unwrap_or(Format::Parquet),
            head => format(input.encoding.decode(head).0.as_bytes(), input, options),
        };
        if matches!(format, Format::Parquet | Format::Text) || input.is_workbook() {
            return Ok((raw, format));
        }
        // A spreadsheet takes a table for UTF-8 only by its mark, so one that was converted gets it too.
        let had_mark = encoding_rs::Encoding::for_bom(&raw.pending).is_some() || !input.encoding.is_utf8();
        if !had_mark && is_binary(&raw.pending) {
            kinds::refuse_binary(&input.source.to_string(), &raw.pending)?;
            return Err(input.source.error(NOT_TEXT));
        }
        let bytes = match (format, had_mark) {
            (Format::Json, _) => {
                let text = BufReader::with_capacity(HEAD as usize, input.encoding.decoding(raw.rewound()));
                Self::of(Box::new(ArrayLines::new(text)), had_mark)
            }
            (_, true) => Self::of(Box::new(input.encoding.decoding(raw.rewound())), had_mark),
            (_, false) => Ok(raw),
        };
        Ok((bytes.map_err(failed)?, format))
    }

    fn of(mut stream: Box<dyn Read + Send>, had_mark: bool) -> io::Result<Self> {
        let mut pending = Vec::new();
        let has_ended = stream.by_ref().take(HEAD).read_to_end(&mut pending)? < HEAD as usize;
        Ok(Self { pending, stream, has_ended, had_mark })
    }

    fn rewound(self) -> impl Read + Send {
        // A terminal would be asked again after its end.
        Cursor::new(self.pending).chain(self.stream.take(if self.has_ended { 0 } else { u64::MAX }))
    }

    /// Fills `block` with about `size` bytes, or more if `whole` finds no end of a record in those.
    fn cut(&mut self, block: &mut Vec<u8>, size: usize, whole: &dyn Fn(&[u8]) -> usize) -> io::Result<()> {
        let mut filled = self.pending.len();
        let mut wanted = if self.has_ended { filled } else { size.max(2 * filled) };
        // The buffer comes back nearly full, so this clears only a few bytes.
        block.resize(wanted, 0);
        block[..filled].copy_from_slice(&self.pending);
        let length = loop {
            while filled < wanted && !self.has_ended {
                match self.stream.read(&mut block[filled..]) {
                    Ok(0) => self.has_ended = true,
                    Ok(count) => filled += count,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(error),
                }
            }
            match if self.has_ended { filled } else { whole(block) } {
                0 if filled > text::LONGEST_TEXT => return Err(io::Error::other(too_long())),
                0 if !self.has_ended => wanted = (wanted + size.max(wanted / 4)).min(text::LONGEST_TEXT + 1),
                length => break length,
            }
            block.resize(wanted, 0);
        };
        self.pending.clear();
        self.pending.extend_from_slice(&block[length..filled]);
        block.truncate(length);
        Ok(())
    }

    /// The file itself, or a copy if it is compressed or a pipe.
    fn seekable(&mut self, input: &Input, temporary: &Path) -> Result<File> {
        if let Some(path) =
            input.source.path().filter(|_| input.stamp.is_some() && input.source.compression().is_none())
        {
            return File::open(path).map_err(|error| input.source.error(error));
        }
        temporary_copy(&input.source, Cursor::new(take(&mut self.pending)).chain(&mut self.stream), temporary)
    }
}
