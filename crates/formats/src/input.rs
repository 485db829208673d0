//! From a path or standard input to bytes and text, through any compression.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use memmap2::Mmap;

use crate::compression::{Compression, SIGNATURE_BYTES};
use crate::{Encoding, Error, Message, Result};

/// Any compressed input may grow to this size in memory; past it, by at most [`MAX_EXPANSION`].
pub(crate) const ALWAYS_ALLOWED_BYTES: u64 = 256 << 20;
/// Real tables shrink 3 to 100 times; a compression bomb, a thousand times or more.
const MAX_EXPANSION: u64 = 200;
/// A stream costs time and no memory, so it may expand more. A corpus full of copies does.
pub(crate) const MAX_STREAMED_EXPANSION: u64 = 500;
/// Under this size, reading a file costs less than mapping it.
const MIN_MAPPED_BYTES: u64 = 1 << 16;
const STREAM_BUFFER: usize = 1 << 16;

/// A file to read, or standard input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    path: PathBuf,
}

impl Source {
    /// The file at `path`, or standard input for `-`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// The path, unless this is standard input.
    pub fn path(&self) -> Option<&Path> {
        (self.path != Path::new("-")).then_some(&self.path)
    }

    /// A fault of this file.
    pub fn error(&self, cause: impl Into<Message>) -> Error {
        Error::new(self, cause)
    }

    /// The decompressed bytes as a stream, for inputs that need not fit in memory.
    pub fn stream(&self) -> Result<Box<dyn BufRead + Send>> {
        let open = || -> io::Result<Box<dyn BufRead + Send>> {
            let mut raw: Box<dyn Read + Send> = match self.path() {
                Some(path) => Box::new(File::open(path)?),
                None => Box::new(io::stdin()),
            };
            let mut head = Vec::new();
            raw.by_ref().take(SIGNATURE_BYTES).read_to_end(&mut head)?;
            let compression = Compression::of(&head, self.path());
            if let Some(kind) = compression {
                kind.refuse_bomb(&mut raw, &mut head)?;
            }
            let whole = Cursor::new(head).chain(raw);
            let Some(kind) = compression else {
                return Ok(Box::new(BufReader::with_capacity(STREAM_BUFFER, whole)));
            };
            let packed = Arc::<AtomicU64>::default();
            let decoder =
                kind.decoder(BufReader::with_capacity(STREAM_BUFFER, Counted(whole, packed.clone())))?;
            Ok(Box::new(BufReader::with_capacity(STREAM_BUFFER, Unpacking { decoder, packed, unpacked: 0 })))
        };
        open().map_err(|error| self.error(error))
    }

    /// How a regular file is compressed, if it is.
    pub(crate) fn compression(&self) -> Option<Compression> {
        let mut head = Vec::new();
        File::open(self.path()?).ok()?.take(SIGNATURE_BYTES).read_to_end(&mut head).ok()?;
        Compression::of(&head, self.path())
    }

    /// The data files in order, if this is a folder.
    pub(crate) fn files(&self) -> Result<Option<Vec<Self>>> {
        let Some(folder) = self.path().filter(|path| path.is_dir()) else { return Ok(None) };
        Ok(Some(crate::parts::of_folder(folder)?.into_iter().map(Self::new).collect()))
    }

    /// All the decompressed bytes, or a folder's [files](Content::files). A plain file is mapped, not copied.
    pub fn read(&self) -> Result<Content> {
        if let Some(files) = self.files()? {
            let files = Some(files.iter().map(Self::read).collect::<Result<_>>()?);
            return Ok(Content { name: self.to_string(), bytes: Bytes::new(), files });
        }
        let bytes = self.read_raw().map_err(|error| self.error(error))?;
        Content { name: self.to_string(), bytes, files: None }.decompressed(self.path())
    }

    fn read_raw(&self) -> io::Result<Bytes> {
        let mut bytes = Vec::new();
        let Some(path) = self.path() else {
            io::stdin().read_to_end(&mut bytes)?;
            return Ok(bytes.into());
        };
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() && metadata.len() >= MIN_MAPPED_BYTES {
            // SAFETY: the mapping is only read, and `Output` replaces files without writing into them. As with
            // any mapped input, another program must not change the file during the run.
            return unsafe { Mmap::map(&file) }.map(Bytes::from_owner);
        }
        file.read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path() {
            Some(path) => path.display().fmt(f),
            None => f.write_str("standard input"),
        }
    }
}

impl Compression {
    /// Refuses a stream that starts as a bomb, since parsing up to the limit takes far longer than unpacking. What
    /// is read is added to `head`.
    fn refuse_bomb(self, raw: &mut dyn Read, head: &mut Vec<u8>) -> io::Result<()> {
        /// Ordinary files stop at this first trial, which is too short to cost anything.
        const FIRST_TRIAL: (u64, u64) = (2 << 10, 256 << 10);
        for (packed, unpacked) in
            [FIRST_TRIAL, (ALWAYS_ALLOWED_BYTES / MAX_STREAMED_EXPANSION, ALWAYS_ALLOWED_BYTES)]
        {
            raw.take(packed - head.len() as u64).read_to_end(head)?;
            // The trial ends in the middle of the stream, so a fault says nothing.
            if io::copy(&mut self.decoder(&head[..])?.take(unpacked + 1), &mut io::sink()).unwrap_or(0)
                <= unpacked
            {
                return Ok(());
            }
        }
        Err(expands_more_than(MAX_STREAMED_EXPANSION))
    }
}

/// All that `decoder` yields, unless that is implausibly much for `packed_size` compressed bytes.
pub(crate) fn expand(decoder: impl Read, packed_size: u64) -> io::Result<Vec<u8>> {
    let limit = ALWAYS_ALLOWED_BYTES.max(packed_size.saturating_mul(MAX_EXPANSION));
    let mut bytes = Vec::new();
    decoder.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(expands_more_than(MAX_EXPANSION));
    }
    Ok(bytes)
}

fn expands_more_than(factor: u64) -> io::Error {
    io::Error::other(format!("it expands more than {factor} times; if that is intended, unpack it first"))
}

/// Counts the bytes that a decoder takes.
struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// A stream that fails once it has yielded implausibly much for the `packed` bytes taken so far.
struct Unpacking {
    decoder: Box<dyn Read + Send>,
    packed: Arc<AtomicU64>,
    unpacked: u64,
}

impl Read for Unpacking {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unpacked
            > ALWAYS_ALLOWED_BYTES.max(self.packed.load(Ordering::Relaxed) * MAX_STREAMED_EXPANSION)
        {
            return Err(expands_more_than(MAX_STREAMED_EXPANSION));
        }
        let count = self.decoder.read(buffer)?;
        self.unpacked += count as u64;
        Ok(count)
    }
}

pub(crate) const NOT_TEXT: &str = "this is a binary file of a kind that is not read here";

/// Whether no encoding would make text of what starts with `bytes`.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(1 << 12)];
    let is_control = |byte: &&u8| matches!(byte, 0..=8 | 0x0e..=0x19 | 0x1c..=0x1f);
    // UTF-16 of Latin text has a null in every other byte.
    let is_utf16 =
        |parity| head.iter().skip(parity).step_by(2).filter(|&&byte| byte == 0).count() * 5 > head.len() * 2;
    head.iter().filter(is_control).count() > head.len() / 100 && is_utf16(0) == is_utf16(1)
}

/// The whole of one input, decompressed.
#[derive(Debug)]
pub struct Content {
    name: String,
    bytes: Bytes,
    files: Option<Vec<Content>>,
}

impl Content {
    /// Bytes that are already in memory, with the name that errors should use.
    pub fn from_bytes(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self { name: name.into(), bytes: Bytes::from(bytes.into()), files: None }.decompressed(None)
    }

    /// The file, as the user named it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The data files in the order of their paths, if this is a folder. A folder has no bytes of its own.
    pub fn files(&self) -> Option<&[Self]> {
        self.files.as_deref()
    }

    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes, for a library that wants to keep them. Nothing is copied.
    pub(crate) fn shared(&self) -> Bytes {
        self.bytes.clone()
    }

    /// The text, in the [current encoding](Encoding::current) or that of a byte-order mark. UTF-8 is not copied.
    pub fn text(&self) -> Result<Cow<'_, str>> {
        if self.files.is_some() {
            return Err(self.error("this is a folder, and a file is needed"));
        }
        let (text, is_malformed) = Encoding::current().decode(self.bytes());
        if is_malformed && is_binary(self.bytes()) {
            crate::kinds::refuse_binary(&self.name, self.bytes())?;
            return Err(self.error(NOT_TEXT));
        }
        if is_malformed {
            let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            let error = self.error(Encoding::current().mismatch());
            return Err(error.at_offset(text.as_bytes(), offset));
        }
        Ok(text)
    }

    /// A 128-bit XXH3 hash of the bytes, in hexadecimal, by which a report knows a file again.
    pub fn hash(&self) -> String {
        let of_file = |file: &Self| {
            format!("{} {}\n", file.hash(), file.name[self.name.len()..].trim_start_matches('/'))
        };
        let listing: Option<String> = self.files().map(|files| files.iter().map(of_file).collect());
        format!(
            "{:032x}",
            twox_hash::XxHash3_128::oneshot(listing.as_ref().map_or(self.bytes(), String::as_bytes))
        )
    }

    /// A fault of this file.
    pub fn error(&self, cause: impl Into<Message>) -> Error {
        Error::new(&self.name, cause)
    }

    fn decompressed(self, path: Option<&Path>) -> Result<Self> {
        let packed = self.bytes();
        let Some(compression) = Compression::of(packed, path) else { return Ok(self) };
        let bytes = compression
            .decoder(packed)
            .and_then(|decoder| expand(decoder, packed.len() as u64))
            .map_err(|error| self.error(format!("cannot decompress: {error}")))?;
        Ok(Self { bytes: bytes.into(), ..self })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn every_member_of_a_compressed_file_is_read_whole_or_as_a_stream() {
        let zstd = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
        for packed in [[gzip(b"one "), gzip(b"two")], [zstd(b"one "), zstd(b"two")]] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, packed.concat()).unwrap();
            let source = Source::new(file.path());
            assert_eq!(source.read().unwrap().bytes(), b"one two");
            assert_eq!(io::read_to_string(source.stream().unwrap()).unwrap(), "one two");
        }
    }

    #[test]
    fn a_long_window_is_read_and_a_binary_file_is_not_called_text() {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.window_log(31).unwrap();
        encoder.write_all(b"far").and_then(|()| encoder.flush()).unwrap();
        assert_eq!(Content::from_bytes("long.zst", encoder.finish().unwrap()).unwrap().bytes(), b"far");
        let binary = Content::from_bytes("a.bin", (0..=255).collect::<Vec<u8>>()).unwrap();
        assert!(!binary.text().unwrap_err().to_string().contains("UTF-8"));
    }

    #[test]
    fn a_truncated_archive_and_a_bomb_are_refused() {
        let packed = gzip(&[7; 1000]);
        let error = Content::from_bytes("cut.gz", &packed[..packed.len() - 5]).unwrap_err();
        assert!(error.to_string().starts_with("cut.gz: cannot decompress"));

        let bomb = zstd::encode_all(&vec![0; 1 << 24][..], 1).unwrap().repeat(1000);
        assert!(Content::from_bytes("bomb.zst", bomb).unwrap_err().cause.contains("expands more than"));
    }

    #[test]
    fn a_byte_order_mark_chooses_the_encoding() {
        for bytes in [&b"\xef\xbb\xbf\xc3\xa9"[..], b"\xff\xfe\xe9\x00", b"\xfe\xff\x00\xe9"] {
            assert_eq!(Content::from_bytes("name", bytes).unwrap().text().unwrap(), "é");
        }
    }
}
