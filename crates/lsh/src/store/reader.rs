//! Opening a store, and checking its blocks as they are first read.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::Pod;
use lp_core::simd::{prefetch_all, prefetch_slice};
use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::journal::Head;
use super::{
    ALIGNMENT, BLOCK, Error, Header, MAGIC, Preamble, Result, Section, VERSION, checksum, decode, ensure,
};

/// Blocks that one thread checks at a time when a long range is read.
const BLOCKS_PER_TASK: usize = 512;

/// An opened store. Opening reads only the header, so pass a mapped file and the rest is read on demand.
pub struct Store {
    pub(super) blocks: Arc<Blocks>,
    header: Header,
    sections_start: usize,
    size: usize,
    /// Version 1 has none.
    pub(super) journal: Option<Range<usize>>,
}

impl Store {
    /// Checks the magic number, the version, the size and the header.
    pub fn open(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        let (preamble, size, journal) = read_frame(bytes.as_ref())?;
        let blocks = Blocks::new(Box::new(bytes), preamble.body_size as usize);
        let header_end = size_of::<Preamble>() + preamble.header_size as usize;
        let header = decode(&blocks.checked(0..header_end)?[size_of::<Preamble>()..])?;
        let sections_start = header_end.next_multiple_of(ALIGNMENT);
        Ok(Self { blocks: Arc::new(blocks), header, sections_start, size, journal })
    }

    /// The format version that it was written in.
    pub fn version(&self) -> u32 {
        bytemuck::pod_read_unaligned(&self.blocks.bytes()[MAGIC.len()..][..size_of::<u32>()])
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Whether it has a record or section of this name.
    pub fn has(&self, name: &str) -> bool {
        self.header.records.contains_key(name) || self.header.sections.contains_key(name)
    }

    /// The record of this name.
    pub fn record<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        decode(self.header.records.get(name).ok_or_else(|| missing(name))?)
    }

    /// The section of this name. None of it is read yet. `T` may need an alignment of at most 8.
    pub fn section<T: Pod>(&self, name: &str) -> Result<Section<T>> {
        const { assert!(align_of::<T>() <= align_of::<u64>()) };
        let &(offset, size) = self.header.sections.get(name).ok_or_else(|| missing(name))?;
        let start = offset.saturating_add(self.sections_start as u64);
        let is_whole = start.is_multiple_of(ALIGNMENT as u64) && size.is_multiple_of(size_of::<T>() as u64);
        ensure(is_whole && start.saturating_add(size) <= self.blocks.body_size as u64, "sections")?;
        Ok(Section::stored(self.blocks.clone(), start as usize, size as usize / size_of::<T>()))
    }

    /// Reads and checks every block. After this, reading any of them costs no check.
    pub fn check_all(&self) -> Result<()> {
        self.blocks.checked(0..self.blocks.body_size)?;
        self.blocks.are_all_sound.store(true, Ordering::Relaxed);
        Ok(())
    }
}

fn missing(name: &str) -> Error {
    Error::damaged(format!("it has no part named {name}"))
}

/// The preamble, the store's size and the place of its journal, if they fit the size of the file.
fn read_frame(bytes: &[u8]) -> Result<(Preamble, usize, Option<Range<usize>>)> {
    let found = bytes.len() as u64;
    if bytes.is_empty() || !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
        return Err(Error::NotAnIndex);
    }
    let start = size_of::<Preamble>() as u64;
    let preamble = bytes.get(..start as usize).ok_or(Error::Truncated { found, expected: start })?;
    let preamble @ Preamble { version, header_size, body_size, .. } = bytemuck::pod_read_unaligned(preamble);
    if version > VERSION {
        return Err(Error::Newer(version));
    }
    let within = |expected: u64| {
        if found < expected { Err(Error::Truncated { found, expected }) } else { Ok(expected as usize) }
    };
    let end = within(body_size.saturating_add(body_size.div_ceil(BLOCK as u64) * size_of::<u64>() as u64))?;
    ensure((version > 1 || end == bytes.len()) && header_size.saturating_add(start) <= body_size, "sizes")?;
    if version <= 1 {
        return Ok((preamble, end, None));
    }
    let first = within((end + size_of::<Head>()) as u64)?;
    let size = within((first + bytemuck::pod_read_unaligned::<Head>(&bytes[end..first]).size()?) as u64)?;
    Ok((preamble, size, Some(first..size)))
}

type Bytes = Box<dyn AsRef<[u8]> + Send + Sync>;

/// The bytes of a store, and which of its blocks are known to be sound.
pub(super) struct Blocks {
    bytes: Bytes,
    body_size: usize,
    is_sound: Vec<AtomicBool>,
    are_all_sound: AtomicBool,
}

impl Blocks {
    fn new(bytes: Bytes, body_size: usize) -> Self {
        let is_aligned = (*bytes).as_ref().as_ptr().cast::<u64>().is_aligned();
        let bytes =
            if is_aligned { bytes } else { Box::new(Words(bytemuck::pod_collect_to_vec((*bytes).as_ref()))) };
        let is_sound = (0..body_size.div_ceil(BLOCK)).map(|_| false.into()).collect();
        Self { bytes, body_size, is_sound, are_all_sound: false.into() }
    }

    /// All the bytes, checked or not.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    /// A range of the body, after checking the blocks that it lies in.
    #[inline]
    pub fn checked(&self, range: Range<usize>) -> Result<&[u8]> {
        let numbers = range.start / BLOCK..range.end.div_ceil(BLOCK);
        let is_set = |flag: &AtomicBool| flag.load(Ordering::Relaxed);
        if !is_set(&self.are_all_sound) && !self.is_sound[numbers.clone()].iter().all(is_set) {
            self.check(numbers)?;
        }
        Ok(&self.bytes()[range])
    }

    /// Starts to fetch what a check of the block with this byte reads, unless it was checked.
    #[inline]
    pub fn prefetch(&self, byte: usize) {
        let number = byte / BLOCK;
        if self.is_sound.get(number).is_some_and(|is_sound| !is_sound.load(Ordering::Relaxed)) {
            let (block, checksum) = self.block(number);
            prefetch_all(checksum);
            prefetch_all(block);
        }
    }

    /// A block, and its stored checksum.
    #[inline]
    fn block(&self, number: usize) -> (&[u8], &[u8; size_of::<u64>()]) {
        let (body, checksums) = self.bytes().split_at(self.body_size);
        (&body[number * BLOCK..body.len().min((number + 1) * BLOCK)], &checksums.as_chunks().0[number])
    }

    #[cold]
    fn check(&self, mut numbers: Range<usize>) -> Result<()> {
        let end = numbers.end;
        let fails = |&number: &usize| {
            // The hardware does not fetch ahead across pages.
            if number + 3 < end {
                prefetch_slice(self.block(number + 2).0);
            }
            !self.passes(number)
        };
        let failure = if numbers.len() <= BLOCKS_PER_TASK {
            numbers.find(fails)
        } else {
            numbers.into_par_iter().with_min_len(BLOCKS_PER_TASK).find_first(fails)
        };
        failure.map_or(Ok(()), |number| {
            Err(Error::damaged(format!("the block at byte {} fails its checksum", number * BLOCK)))
        })
    }

    fn passes(&self, number: usize) -> bool {
        self.is_sound[number].load(Ordering::Relaxed) || {
            let (block, stored) = self.block(number);
            let passes = checksum(number, block).to_le_bytes() == *stored;
            self.is_sound[number].store(passes, Ordering::Relaxed);
            passes
        }
    }
}

/// An aligned copy of bytes that were not aligned.
struct Words(Vec<u64>);

impl AsRef<[u8]> for Words {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}
