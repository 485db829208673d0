//! The one container of every saved index: small named records, then named flat sections that are checksummed
//! by block and checked only when they are read.
//!
//! ```
//! use lsh::store::{Builder, Store};
//!
//! let mut builder = Builder::default();
//! builder.record("width", &2.5_f64);
//! builder.section("items", vec![7_u32, 8, 9]);
//! let mut file = Vec::new();
//! builder.write_to(&mut file)?;
//!
//! let store = Store::open(file)?;
//! assert_eq!(store.record::<f64>("width")?, 2.5);
//! assert_eq!(store.section::<u32>("items")?.get(1..3)?, [8, 9]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A checksum finds accidents, not forgeries, so code that reads a store still checks what it indexes with.

mod builder;
mod encoding;
mod journal;
mod ragged;
mod reader;
mod section;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

pub use builder::Builder;
pub use encoding::{decode, encode};
pub use ragged::Ragged;
pub use reader::Store;
pub use section::Section;
#[cfg(test)]
pub(crate) use tests::forgeries;

/// The first bytes of every index. The line ends show a transfer in text mode.
pub const MAGIC: [u8; 12] = *b"\x89NEAROPT\r\n\x1a\n";
/// The format that this release writes. It reads this one and all earlier ones.
pub const VERSION: u32 = 2;

/// The bytes under one checksum: a page, so that checking reads nothing that the query would not.
const BLOCK: usize = 4096;
/// Sections start on a cache line.
const ALIGNMENT: usize = 64;

const _: () = assert!(cfg!(target_endian = "little"), "sections are little-endian and are read in place");

/// The result of reading a store.
pub type Result<T> = std::result::Result<T, Error>;

/// Why bytes are not an index that this release can read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The magic number is missing.
    #[error("this is not a nearopt index")]
    NotAnIndex,
    /// A later release wrote it.
    #[error("the index has format version {0}, and this release reads up to {VERSION}; use a newer nearopt")]
    Newer(u32),
    /// The end is missing.
    #[error("the index is truncated: it has {found} bytes of at least {expected}")]
    Truncated {
        /// The size that it has.
        found: u64,
        /// The size that it needs.
        expected: u64,
    },
    /// A checksum fails, or the parts do not fit together.
    #[error("the index is corrupted: {0}")]
    Damaged(String),
}

impl Error {
    /// A [`Damaged`](Self::Damaged) error.
    pub fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

/// Fails unless a condition on what was read `holds`. `parts` names what it is about, in the plural.
pub fn ensure(holds: bool, parts: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::damaged(format!("its {parts} do not fit together"))) }
}

/// The start of the file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Preamble {
    magic: [u8; 12],
    version: u32,
    /// The size of the encoded [`Header`], which follows.
    header_size: u64,
    /// The size of everything before the checksums.
    body_size: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Header {
    /// Each record is encoded on its own, so that a reader decodes only those that it knows.
    records: BTreeMap<String, Vec<u8>>,
    /// Each section's offset from the first one, and its size, in bytes.
    sections: BTreeMap<String, (u64, u64)>,
}

/// The number takes part so that a block in the wrong place fails.
fn checksum(number: usize, block: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot(block).wrapping_add(number as u64)
}
