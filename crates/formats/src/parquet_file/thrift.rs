//! A walk over Thrift's compact protocol, in which Parquet writes its footer and the headers of its pages. The
//! Parquet library keeps its own private, and acts on their sizes before anyone can look at them.

use std::io::{self, Read};

/// Parquet's own structures nest under ten deep.
const MAX_DEPTH: usize = 32;

/// Reads one structure, and returns its size. `visit` gets each integer, and the length of each string, with the
/// numbers of the fields that lead to it.
pub(super) fn walk(stream: impl Read, visit: impl FnMut(&[i64], i64)) -> io::Result<u64> {
    let mut walk = Walk { stream: stream.take(u64::MAX), visit, path: Vec::new() };
    walk.structure(0)?;
    Ok(u64::MAX - walk.stream.limit())
}

/// Reads a number that is written seven bits to a byte, lowest first.
pub(super) fn varint(stream: &mut impl Read) -> io::Result<u64> {
    let (mut value, mut byte) = (0, [0]);
    for shift in (0..u64::BITS).step_by(7) {
        stream.read_exact(&mut byte).map_err(|_| malformed())?;
        value |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            return Ok(value);
        }
    }
    Err(malformed())
}

struct Walk<R, V> {
    stream: io::Take<R>,
    visit: V,
    path: Vec<i64>,
}

mod kind {
    pub const TRUE: u8 = 1;
    pub const FALSE: u8 = 2;
    pub const BYTE: u8 = 3;
    pub const I16: u8 = 4;
    pub const I64: u8 = 6;
    pub const DOUBLE: u8 = 7;
    pub const STRING: u8 = 8;
    pub const LIST: u8 = 9;
    pub const SET: u8 = 10;
    pub const MAP: u8 = 11;
    pub const STRUCTURE: u8 = 12;
    pub const UUID: u8 = 13;
}

fn malformed() -> io::Error {
    io::Error::other("its footer or the header of a page is damaged")
}

impl<R: Read, V: FnMut(&[i64], i64)> Walk<R, V> {
    fn structure(&mut self, depth: usize) -> io::Result<()> {
        let mut field = 0_i64;
        loop {
            let (step, kind) = self.nibbles()?;
            if kind == 0 {
                return Ok(());
            }
            field = if step == 0 { self.signed()? } else { field.wrapping_add(step.into()) };
            // A field's kind is the whole of a truth value.
            if !matches!(kind, kind::TRUE | kind::FALSE) {
                self.path.push(field);
                self.value(kind, depth + 1)?;
                self.path.pop();
            }
        }
    }

    /// Each value takes at least a byte, so a false count ends with the stream.
    fn value(&mut self, kind: u8, depth: usize) -> io::Result<()> {
        match kind {
            _ if depth > MAX_DEPTH => Err(malformed()),
            kind::TRUE | kind::FALSE | kind::BYTE => self.skip(1),
            kind::I16..=kind::I64 => self.signed().map(|integer| (self.visit)(&self.path, integer)),
            kind::DOUBLE => self.skip(8),
            kind::UUID => self.skip(16),
            kind::STRING => {
                let length = self.unsigned()?;
                self.skip(length).map(|()| (self.visit)(&self.path, length as i64))
            }
            kind::LIST | kind::SET => {
                let (short_count, kind) = self.nibbles()?;
                let count = if short_count == 15 { self.unsigned()? } else { short_count.into() };
                (0..count).try_for_each(|_| self.value(kind, depth + 1))
            }
            kind::MAP => {
                let count = self.unsigned()?;
                let (key, value) = if count > 0 { self.nibbles()? } else { (0, 0) };
                (0..count)
                    .try_for_each(|_| self.value(key, depth + 1).and_then(|()| self.value(value, depth + 1)))
            }
            kind::STRUCTURE => self.structure(depth),
            _ => Err(malformed()),
        }
    }

    fn byte(&mut self) -> io::Result<u8> {
        let mut byte = [0];
        self.stream.read_exact(&mut byte).map_err(|_| malformed())?;
        Ok(byte[0])
    }

    fn nibbles(&mut self) -> io::Result<(u8, u8)> {
        self.byte().map(|byte| (byte >> 4, byte & 15))
    }

    fn unsigned(&mut self) -> io::Result<u64> {
        varint(&mut self.stream)
    }

    fn signed(&mut self) -> io::Result<i64> {
        self.unsigned().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn skip(&mut self, bytes: u64) -> io::Result<()> {
        let skipped = io::copy(&mut self.stream.by_ref().take(bytes), &mut io::sink())?;
        if skipped == bytes { Ok(()) } else { Err(malformed()) }
    }
}
