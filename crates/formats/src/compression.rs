//! The kinds of compression: how each is told, read and written.

use std::io::{self, BufRead, Read, Write};
use std::path::Path;

use flate2::{Compress, Crc, FlushCompress};
use rayon::prelude::*;

/// The first bytes that tell a kind.
pub(crate) const SIGNATURE_BYTES: u64 = 10;
/// What one thread compresses at a time. Smaller pieces compress less well, and larger ones take memory.
const PIECE: usize = 1 << 19;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
    Brotli,
}

impl Compression {
    /// That of content which starts with `head`. Brotli has no signature, so the file's name must tell.
    pub fn of(head: &[u8], path: Option<&Path>) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second is a skippable frame, which parallel compressors put first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // Text could start with the first four; a block or the end of the stream follows them.
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Some(Self::Bzip2)
            }
            _ => path.and_then(Self::of_name).filter(|&kind| kind == Self::Brotli),
        }
    }

    pub fn of_name(path: &Path) -> Option<Self> {
        Some(match &*last_extension(path) {
            "gz" | "gzip" => Self::Gzip,
            "zst" | "zstd" => Self::Zstd,
            "xz" => Self::Xz,
            "bz2" => Self::Bzip2,
            "br" => Self::Brotli,
            _ => return None,
        })
    }

    pub fn decoder<'a>(self, packed: impl BufRead + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
        /// The window of `zstd --long=31`, the largest that it has.
        const MAX_WINDOW_LOG: u32 = 31;
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                decoder.window_log_max(MAX_WINDOW_LOG)?;
                Box::new(decoder)
            }
            Self::Xz => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(packed)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Brotli => Box::new(brotli::Decompressor::new(packed, 1 << 16)),
        })
    }
}

/// The extension in lower case, under that of any compression, and whether there was such a one.
pub(crate) fn extension(path: &Path) -> (String, bool) {
    match Compression::of_name(path) {
        Some(_) => (last_extension(&path.with_extension("")), true),
        None => (last_extension(path), false),
    }
}

fn last_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(crate) type Sink = Box<dyn Write + Send>;

/// Compresses into one member or frame, since some readers stop silently after the first. The bytes do not depend on
/// the number of threads.
pub(crate) enum Encoder {
    Plain(Sink),
    Gzip(Gzip),
    Zstd(zstd::Encoder<'static, Sink>),
    Xz(liblzma::write::XzEncoder<Sink>),
    Bzip2(bzip2::write::BzEncoder<Sink>),
    Brotli(Box<brotli::CompressorWriter<Sink>>),
}

impl Encoder {
    /// The levels favour speed. gzip and zstd use `threads`.
    pub fn new(kind: Option<Compression>, mut sink: Sink, threads: usize) -> io::Result<Self> {
        Ok(match kind {
            None => Self::Plain(sink),
            Some(Compression::Gzip) => {
                sink.write_all(&Gzip::HEADER)?;
                Self::Gzip(Gzip { sink, pending: Vec::new(), wave: threads * PIECE, checksum: Crc::new() })
            }
            Some(Compression::Zstd) => {
                let mut encoder = zstd::Encoder::new(sink, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.multithread(threads as u32)?;
                encoder.set_parameter(zstd::zstd_safe::CParameter::JobSize(2 * PIECE as u32))?;
                Self::Zstd(encoder)
            }
            Some(Compression::Xz) => Self::Xz(liblzma::write::XzEncoder::new(sink, 1)),
            Some(Compression::Bzip2) => Self::Bzip2(bzip2::write::BzEncoder::new(sink, Default::default())),
            Some(Compression::Brotli) => {
                Self::Brotli(Box::new(brotli::CompressorWriter::new(sink, 1 << 16, 4, 22)))
            }
        })
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Plain(sink) => sink.write_all(bytes),
            Self::Gzip(encoder) => encoder.write_all(bytes),
            Self::Zstd(encoder) => encoder.write_all(bytes),
            Self::Xz(encoder) => encoder.write_all(bytes),
            Self::Bzip2(encoder) => encoder.write_all(bytes),
            Self::Brotli(encoder) => encoder.write_all(bytes),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Plain(sink) => sink,
            Self::Gzip(encoder) => encoder.finish()?,
            Self::Zstd(encoder) => encoder.finish()?,
            Self::Xz(encoder) => encoder.finish()?,
            Self::Bzip2(encoder) => encoder.finish()?,
            Self::Brotli(mut encoder) => {
                // The library hides a failure to write its last bytes, so they are collected and written here.
                encoder.flush()?;
                let tail = Shared::default();
                let mut sink = std::mem::replace(encoder.get_mut(), Box::new(tail.clone()));
                drop(encoder);
                sink.write_all(&tail.0.lock().expect("nothing panics with the lock"))?;
                sink
            }
        }
        .flush()
    }
}

#[derive(Clone, Default)]
struct Shared(std::sync::Arc<std::sync::Mutex<Vec<u8>>>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().expect("nothing panics with the lock").write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Deflates pieces side by side. Each ends on a whole byte, so together they are one stream (RFC 1951, 1952).
pub(crate) struct Gzip {
    sink: Sink,
    pending: Vec<u8>,
    /// The bytes that are gathered for the threads.
    wave: usize,
    checksum: Crc,
}

impl Gzip {
    const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
    const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];
    const LEVEL: u32 = 3;

    fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some((first, rest)) = bytes.split_at_checked(self.wave - self.pending.len()) {
            self.pending.extend_from_slice(first);
            self.write_pending()?;
            bytes = rest;
        }
        self.pending.extend_from_slice(bytes);
        Ok(())
    }

    fn write_pending(&mut self) -> io::Result<()> {
        let deflate = |piece: &[u8]| {
            // Deflate adds at most an eighth, and a few bytes for each block.
            let mut packed = Vec::with_capacity(piece.len() + piece.len() / 4 + 1024);
            let mut deflater = Compress::new(flate2::Compression::new(Self::LEVEL), false);
            deflater.compress_vec(piece, &mut packed, FlushCompress::Sync)?;
            assert!(deflater.total_in() == piece.len() as u64 && packed.len() < packed.capacity());
            Ok(packed)
        };
        let pieces: Vec<_> = match self.pending.len() {
            ..=PIECE => vec![deflate(&self.pending)?],
            _ => self.pending.par_chunks(PIECE).map(deflate).collect::<io::Result<_>>()?,
        };
        self.checksum.update(&self.pending);
        self.pending.clear();
        pieces.iter().try_for_each(|piece| self.sink.write_all(piece))
    }

    fn finish(mut self) -> io::Result<Sink> {
        if !self.pending.is_empty() {
            self.write_pending()?;
        }
        let (sum, length) = (self.checksum.sum().to_le_bytes(), self.checksum.amount().to_le_bytes());
        self.sink.write_all(&[&Self::EMPTY_LAST_BLOCK[..], &sum, &length].concat())?;
        Ok(self.sink)
    }
}

#[test]
fn each_kind_gives_back_what_was_written_and_the_same_bytes_on_any_threads() {
    use Compression::*;
    let long: Vec<u8> = (0..5 * PIECE as u64 / 2).map(|place| ((place * place) >> 9) as u8 % 7).collect();
    for (kind, size) in
        [(Gzip, long.len()), (Gzip, 2 * PIECE), (Zstd, long.len()), (Xz, 99), (Bzip2, 99), (Brotli, 99)]
            .into_iter()
            .flat_map(|(kind, size)| [(kind, size), (kind, 0)])
    {
        let [packed, again] = [1, 2].map(|threads| {
            let sink = Shared::default();
            let mut encoder = Encoder::new(Some(kind), Box::new(sink.clone()), threads).unwrap();
            long[..size].chunks(100_000).for_each(|chunk| encoder.write_all(chunk).unwrap());
            encoder.finish().unwrap();
            sink.0.lock().unwrap().clone()
        });
        let mut unpacked = Vec::new();
        kind.decoder(&packed[..]).unwrap().read_to_end(&mut unpacked).unwrap();
        assert!(unpacked == long[..size] && packed == again, "{kind:?}");
        assert_eq!(Compression::of(&packed, Some(Path::new("a.br"))), Some(kind));
    }
}
