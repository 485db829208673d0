//! Reading a matrix a block of rows at a time.

use std::fs::File;
use std::io::{Cursor, Read};

use lp_core::{Matrix, Sparse};

use super::columns::choose;
use super::parts::Parts;
use super::{Format, Options, Table, check_sparse_shape, csv, market, npy, parquet, tenx, vecs};
use crate::delimited::whole_lines;
use crate::{Content, Error, Result, Source};

/// The bytes of input in a block: enough for all threads to share, and little beside the caller's memory.
const BLOCK_BYTES: usize = 4 << 20;
/// A record longer than this is taken for a file without line breaks.
const MAX_LINE_BYTES: usize = 256 << 20;

type Stream = Box<dyn Read + Send>;
/// Gives the next block, or `None` at the end.
type NextBlock = Box<dyn FnMut() -> Result<Option<Table<'static>>> + Send>;

/// A matrix that is read a block of rows at a time, in memory that does not grow with the number of rows.
///
/// That holds for CSV, npy in C order, fvecs, a Parquet file, and MatrixMarket coordinates in the order of their
/// rows. A folder comes a part at a time. Any other layout, or options that need all rows, give one block. Notices come with the first block.
pub struct Blocks {
    file: String,
    /// `None` where the blocks know their own.
    format: Option<Format>,
    next: Option<NextBlock>,
    rows_read: usize,
}

impl Blocks {
    /// Starts at the first row.
    pub fn open(source: &Source, options: &Options) -> Result<Self> {
        let (file, options) = (source.to_string(), options.clone());
        let needs_all = options.transpose || options.missing.is_some();
        let blocks = |format, next| Self { file: file.clone(), format, next: Some(next), rows_read: 0 };
        if let Some(files) = source.files()? {
            let is_joint = |file: &Source| {
                let mut head = Vec::new();
                read_up_to("", &mut file.stream().ok()?, 1 << 17, &mut head).ok()?;
                Some(options.format_of(&head) == Format::Libsvm || tenx::is_gene_list(&file.to_string()))
            };
            let source = source.clone();
            return Ok(match needs_all || files.iter().any(|file| is_joint(file) == Some(true)) {
                true => blocks(None, one_block(move || source.read(), options)),
                false => blocks(None, part_blocks(files, &options)),
            });
        }
        let (mut stream, mut head) = (source.stream()?, Vec::new());
        read_up_to(&file, &mut stream, BLOCK_BYTES, &mut head)?;
        let format = options.format_of(&head);
        let seekable = source.path().filter(|path| path.is_file() && source.compression().is_none());
        let in_row_order = match format {
            _ if needs_all => false,
            Format::Csv => crate::kinds::refuse_binary(&file, &head).map(|()| true)?,
            Format::Fvecs | Format::Ivecs | Format::Bvecs => true,
            Format::Npy => !npy::Header::read(&file, &mut &head[..])?.is_fortran,
            Format::Mtx => starts_in_row_order(&file, &head),
            Format::Parquet => seekable.is_some(),
            Format::Npz | Format::Xlsx | Format::Json | Format::Libsvm | Format::Word2vec => false,
        };
        let record = vecs::record_bytes(&head, format).unwrap_or(1);
        let mut stream: Stream = Box::new(Cursor::new(head).chain(stream));
        let next = match (format, seekable) {
            _ if !in_row_order => {
                let (file, mut bytes) = (file.clone(), Vec::new());
                let read = move || {
                    read_up_to(&file, &mut stream, usize::MAX, &mut bytes)
                        .and_then(|_| Content::from_bytes(file, bytes))
                };
                one_block(read, options)
            }
            (Format::Fvecs | Format::Ivecs | Format::Bvecs, _) => {
                let (file, mut bytes) = (file.clone(), Vec::new());
                Box::new(move || {
                    bytes.clear();
                    let is_over =
                        read_up_to(&file, &mut stream, BLOCK_BYTES.next_multiple_of(record), &mut bytes)?
                            == 0;
                    (!is_over)
                        .then(|| choose(&file, vecs::read(&file, &bytes, format)?.into(), &options))
                        .transpose()
                })
            }
            (Format::Parquet, Some(path)) => {
                let handle = File::open(path).map_err(|error| source.error(error))?;
                let mut reader =
                    parquet::Reader::new(&file, parquet::Batches::open(&file, handle)?, &options)?;
                Box::new(move || {
                    Ok(Some(reader.read(BLOCK_BYTES / 8)?).filter(|block| block.matrix.rows() > 0))
                })
            }
            (Format::Npy, _) => npy_blocks(file.clone(), stream, options)?,
            (Format::Mtx, _) => market_blocks(Lines::open(&file, stream)?, options)?,
            _ => csv_blocks(Lines::open(&file, stream)?, &options)?,
        };
        Ok(blocks(Some(format), next))
    }
}

impl Iterator for Blocks {
    type Item = Result<Table<'static>>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut next = self.next.take()?;
        let block = loop {
            match next().transpose() {
                Some(Ok(block)) if block.matrix.rows() == 0 => {}
                Some(block) => {
                    break block
                        .and_then(|block| block.finished(&self.file, &Options::default(), self.rows_read));
                }
                None => {
                    return (self.rows_read == 0).then(|| Err(Error::new(&self.file, "it holds no numbers")));
                }
            }
        };
        Some(block.map(|mut block| {
            block.format = self.format.or(block.format);
            block.notices.retain(|_| self.rows_read == 0);
            self.rows_read += block.matrix.rows();
            self.next = Some(next);
            block
        }))
    }
}

fn read_up_to(file: &str, stream: &mut dyn Read, bytes: usize, buffer: &mut Vec<u8>) -> Result<usize> {
    stream.take(bytes as u64).read_to_end(buffer).map_err(|error| Error::new(file, error))
}

fn starts_in_row_order(file: &str, head: &[u8]) -> bool {
    // Other bytes would shift the header's offsets. Reading the file whole names them.
    let Ok(text) = str::from_utf8(&head[..whole_lines(head)]) else { return false };
    market::Header::read(file, text).is_ok_and(|header| {
        let entries = header.read_entries(file, text.as_bytes(), header.start);
        // One column alone is in row order too, and says nothing of the rest.
        let is_ordered = |entries: Vec<market::Entry>| {
            entries.is_sorted_by_key(|entry| entry.0) && !entries.is_sorted_by_key(|entry| entry.1)
        };
        !header.is_array && header.mirror.is_none() && entries.is_ok_and(|runs| is_ordered(runs.concat()))
    })
}

fn one_block(read: impl FnOnce() -> Result<Content> + Send + 'static, options: Options) -> NextBlock {
    let mut read = Some(read);
    Box::new(move || read.take().map(|read| Ok(super::read(&read()?, &options)?.into_owned())).transpose())
}

fn part_blocks(files: Vec<Source>, options: &Options) -> NextBlock {
    let (mut parts, mut files) = (Parts::new(options, files.len()), files.into_iter());
    Box::new(move || {
        for file in &mut files {
            let content = file.read()?;
            if !content.bytes().is_empty()
                && let Some(table) = parts.read(&content)?
            {
                return Ok(Some(table.into_owned()));
            }
        }
        Ok(None)
    })
}

fn npy_blocks(file: String, mut stream: Stream, options: Options) -> Result<NextBlock> {
    let header = npy::Header::read(&file, &mut stream)?;
    let row_bytes = header.columns.saturating_mul(header.entry_bytes());
    let (mut rows_left, mut bytes) = (header.rows, Vec::new());
    Ok(Box::new(move || {
        if rows_left == 0 {
            return Ok(None);
        }
        let rows = (BLOCK_BYTES / row_bytes.max(1)).clamp(1, rows_left);
        rows_left -= rows;
        bytes.clear();
        // One byte more at the end shows whether anything follows the array.
        read_up_to(&file, &mut stream, rows * row_bytes + usize::from(rows_left == 0), &mut bytes)?;
        Ok(Some(choose(&file, header.decode(&file, rows, &bytes)?.into(), &options)?.into_owned()))
    }))
}

/// A window of whole lines that slides over a stream of text.
struct Lines {
    file: String,
    stream: Stream,
    buffer: Vec<u8>,
    /// The length of the window; what follows in the buffer is part of a line.
    length: usize,
    lines_before: u64,
}

impl Lines {
    fn open(file: &str, stream: Stream) -> Result<Self> {
        let stream = Box::new(crate::Encoding::current().decoding(stream));
        let mut lines = Self { file: file.into(), stream, buffer: Vec::new(), length: 0, lines_before: 0 };
        lines.advance()?;
        Ok(lines)
    }

    /// Empty at the end of the stream.
    fn window(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    fn advance(&mut self) -> Result<()> {
        self.lines_before += memchr::memchr_iter(b'\n', self.window()).count() as u64;
        self.buffer.drain(..std::mem::take(&mut self.length));
        while self.length == 0 {
            if self.buffer.len() > MAX_LINE_BYTES {
                let cause = format!("the line is longer than {} MiB", MAX_LINE_BYTES >> 20);
                return Err(Error::new(&self.file, cause).on_line(self.lines_before + 1));
            }
            let wanted = BLOCK_BYTES.max(self.buffer.len());
            if read_up_to(&self.file, &mut self.stream, wanted, &mut self.buffer)? < wanted {
                self.length = self.buffer.len();
                break;
            }
            self.length = whole_lines(&self.buffer);
        }
        Ok(())
    }

    /// Hands the window to `parse` and moves on. Gives `None` at the end.
    fn consume<T>(&mut self, parse: impl FnOnce(&str, &[u8]) -> Result<T>) -> Result<Option<T>> {
        if self.window().is_empty() {
            return Ok(None);
        }
        let parsed =
            parse(&self.file, self.window()).map_err(|error| error.after_lines(self.lines_before))?;
        self.advance()?;
        Ok(Some(parsed))
    }
}

fn csv_blocks(mut lines: Lines, options: &Options) -> Result<NextBlock> {
    let layout = csv::Layout::of(&lines.file, lines.window(), options)?;
    let mut start = layout.start;
    Ok(Box::new(move || lines.consume(|file, text| layout.read(file, text, std::mem::take(&mut start)))))
}

fn market_blocks(mut lines: Lines, options: Options) -> Result<NextBlock> {
    let header = market::Header::read(&lines.file, &String::from_utf8_lossy(lines.window()))?;
    let (mut start, mut first_row, mut found) = (header.start, 0, 0);
    // The entries of the last row seen wait here, since more of them may follow.
    let mut waiting = Vec::new();
    Ok(Box::new(move || {
        if first_row == header.rows {
            return Ok(None);
        }
        let more = lines.consume(|file, text| header.read_entries(file, text, std::mem::take(&mut start)))?;
        let file = &lines.file;
        let end_row = match more {
            Some(runs) => {
                found += runs.iter().map(Vec::len).sum::<usize>();
                waiting.extend(runs.into_iter().flatten());
                waiting.last().map_or(first_row, |entry| entry.0 as usize)
            }
            None => header.check_count(file, found).map(|()| header.rows)?,
        };
        // The header's shape was held only to the number of entries that it claims.
        check_sparse_shape(end_row, header.columns, found).map_err(|cause| Error::new(file, cause))?;
        if !waiting.is_sorted_by_key(|entry| entry.0) {
            return Err(Error::new(
                file,
                "to be streamed, its entries must all be in the order of their rows",
            ));
        }
        let complete = waiting.drain(..waiting.partition_point(|entry| (entry.0 as usize) < end_row));
        let entries: Vec<_> =
            complete.map(|(row, column, value)| (row - first_row as u32, column, value)).collect();
        let block = Sparse::from_entries(end_row - first_row, header.columns, &entries);
        first_row = end_row;
        choose(file, Matrix::Sparse(block.map_err(|error| Error::new(file, error))?).into(), &options)
            .map(Some)
    }))
}
