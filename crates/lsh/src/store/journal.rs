//! Changes that are appended to a store in place of writing it again. Each entry is a small store itself.
//!
//! An entry is first written after the end, where it means nothing, and counts once the [`Head`] takes it in. So a
//! kill leaves the old state or the new, and a file that lacks a part of an entry is known to be truncated.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::reader::Blocks;
use super::{Result, Store, ensure};

/// The size of the journal that follows. It is one aligned word, which a disk writes whole.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Head {
    size: u32,
    complement: u32,
}

impl Head {
    pub fn new(size: u32) -> Self {
        Self { size, complement: !size }
    }

    pub fn size(self) -> Result<usize> {
        ensure(self.complement == !self.size, "sizes").map(|()| self.size as usize)
    }
}

struct Entry(Arc<Blocks>, std::ops::Range<usize>);

impl AsRef<[u8]> for Entry {
    fn as_ref(&self) -> &[u8] {
        &self.0.bytes()[self.1.clone()]
    }
}

impl Store {
    /// The bytes in its journal, unless its version has none.
    pub fn journal_size(&self) -> Option<usize> {
        self.journal.as_ref().map(|journal| journal.len())
    }

    /// The entries of its journal in their order, with all their blocks checked.
    pub fn journal(&self) -> Result<Vec<Self>> {
        let (mut entries, mut rest) = (Vec::new(), self.journal.clone().unwrap_or_default());
        while !rest.is_empty() {
            let entry = Self::open(Entry(self.blocks.clone(), rest.clone()));
            let entry = entry.and_then(|entry| entry.check_all().map(|()| entry)).map_err(|_| {
                super::Error::damaged(format!("the change at byte {} fails its checksum", rest.start))
            })?;
            rest.start += entry.size();
            entries.push(entry);
        }
        Ok(entries)
    }

    /// Appends an entry to the `file` that this store was opened from, which nobody may have changed since. Returns the
    /// new size. Readers that have the file open go on with the old state.
    pub fn append_to(&self, mut file: &File, entry: &[u8]) -> io::Result<u64> {
        let journal = self.journal.as_ref().ok_or(io::ErrorKind::Unsupported)?;
        let size = u32::try_from(journal.len() + entry.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
        let (cut, end) = (file, journal.end as u64);
        let mut write_at = |place: usize, bytes: &[u8]| {
            file.seek(SeekFrom::Start(place as u64))?;
            file.write_all(bytes)?;
            file.sync_data()
        };
        // An earlier writer may have been killed in the middle of its entry.
        cut.set_len(end)?;
        write_at(journal.end, entry).inspect_err(|_| drop(cut.set_len(end)))?;
        write_at(journal.start - size_of::<Head>(), bytemuck::bytes_of(&Head::new(size)))?;
        Ok(end + entry.len() as u64)
    }
}
