//! Writing a store in one pass, with no seeking.

use std::borrow::Cow;
use std::io::{self, Write};

use bytemuck::Pod;
use serde::Serialize;

use super::journal::Head;
use super::{ALIGNMENT, BLOCK, Header, MAGIC, Preamble, VERSION, checksum, encode};

/// Bytes gathered before they are checksummed and written. Linux caches a file in pieces as large as its writes,
/// and pieces of this size cost a later query the fewest page faults.
const BUFFER: usize = 2 << 20;

type Fill<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

/// The records and sections of a store that is yet to be written. Sections are borrowed, not copied.
#[derive(Default)]
pub struct Builder<'a> {
    header: Header,
    sections: Vec<(usize, Fill<'a>)>,
    sections_size: usize,
}

impl<'a> Builder<'a> {
    /// Adds a small value. Panics if the name is taken.
    pub fn record(&mut self, name: &str, value: &impl Serialize) {
        let earlier = self.header.records.insert(name.into(), encode(value));
        assert!(earlier.is_none(), "two records are named {name}");
    }

    /// Adds a slice or vector of plain values. Panics if the name is taken.
    pub fn section<T: Pod>(&mut self, name: &str, values: impl Into<Cow<'a, [T]>>) {
        let values = values.into();
        self.streamed(name, size_of_val(&*values), move |out| out.write_all(bytemuck::cast_slice(&values)));
    }

    /// Adds a section of `size` bytes that `fill` writes when its turn comes. Panics if the name is taken.
    pub fn streamed(
        &mut self,
        name: &str,
        size: usize,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()> + 'a,
    ) {
        let earlier = self.header.sections.insert(name.into(), (self.sections_size as u64, size as u64));
        assert!(earlier.is_none(), "two sections are named {name}");
        self.sections.push((size, Box::new(fill)));
        self.sections_size += size.next_multiple_of(ALIGNMENT);
    }

    /// The size of the store in bytes.
    pub fn size(&self) -> usize {
        let body_size = self.body_size(&encode(&self.header));
        body_size + body_size.div_ceil(BLOCK) * size_of::<u64>() + size_of::<Head>()
    }

    fn body_size(&self, header: &[u8]) -> usize {
        (size_of::<Preamble>() + header.len()).next_multiple_of(ALIGNMENT) + self.sections_size
    }

    /// The whole store.
    pub fn into_bytes(self) -> Vec<u8> {
        // Growing would move the bytes off their huge pages.
        let mut bytes = Vec::with_capacity(self.size());
        self.write_to(&mut bytes).expect("every section has its stated size");
        bytes
    }

    /// Writes the whole store, and returns its size in bytes.
    pub fn write_to(self, out: &mut dyn Write) -> io::Result<u64> {
        let header = encode(&self.header);
        let (body_size, size) = (self.body_size(&header), self.size());
        let preamble = Preamble {
            magic: MAGIC,
            version: VERSION,
            header_size: header.len() as u64,
            body_size: body_size as u64,
        };
        let mut body = Body { out, buffer: Vec::new(), checksums: Vec::new() };
        body.write_all(bytemuck::bytes_of(&preamble))?;
        body.write_all(&header)?;
        body.align()?;
        for (size, fill) in self.sections {
            let start = body.size();
            fill(&mut body)?;
            if body.size() - start != size {
                return Err(io::Error::other("a section differs from its stated size"));
            }
            body.align()?;
        }
        body.drain()?;
        body.out.write_all(bytemuck::cast_slice(&body.checksums))?;
        body.out.write_all(bytemuck::bytes_of(&Head::new(0)))?;
        Ok(size as u64)
    }
}

/// Passes bytes on, and keeps the checksum of each block.
struct Body<'a> {
    out: &'a mut dyn Write,
    buffer: Vec<u8>,
    checksums: Vec<u64>,
}

impl Body<'_> {
    fn size(&self) -> usize {
        self.checksums.len() * BLOCK + self.buffer.len()
    }

    fn align(&mut self) -> io::Result<()> {
        self.write_all(&[0; ALIGNMENT][..self.size().next_multiple_of(ALIGNMENT) - self.size()])
    }

    fn drain(&mut self) -> io::Result<()> {
        let mut buffer = std::mem::take(&mut self.buffer);
        self.pass_on(&buffer)?;
        buffer.clear();
        self.buffer = buffer;
        Ok(())
    }

    /// Only the last call may end in part of a block.
    fn pass_on(&mut self, blocks: &[u8]) -> io::Result<()> {
        for block in blocks.chunks(BLOCK) {
            self.checksums.push(checksum(self.checksums.len(), block));
        }
        self.out.write_all(blocks)
    }
}

impl Write for Body<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() == BUFFER {
            self.drain()?;
        }
        let taken = &bytes[..bytes.len().min(BUFFER - self.buffer.len())];
        match taken.len() {
            BUFFER => self.pass_on(taken)?,
            _ => self.buffer.extend_from_slice(taken),
        }
        Ok(taken.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
