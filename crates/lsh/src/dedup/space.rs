//! The memory that a run may use, how it is shared out, and the files that take what does not fit.

use std::io::{self, Read, Seek, Write};
use std::sync::Arc;

use memmap2::MmapMut;

// The shares of the memory, in percent. The first three are held throughout. The band buckets, the count-min sketch and the
// crowd index follow one another, and there are never more than two sorters or the like.
pub(super) const SHINGLES: usize = 34;
pub(super) const SKETCHES: usize = 12;
pub(super) const NAMES: usize = 6;
pub(super) const COUNTERS: usize = 18;
pub(super) const CROWD: usize = 18;
pub(super) const SORTER: usize = 10;
pub(super) const PREFIXES: usize = 4;
pub(super) const WAVE: usize = 2;

/// A temporary file, or anything that acts as one.
pub trait Spill: Read + Write + Seek + Send {}

impl<T: Read + Write + Seek + Send> Spill for T {}

type Maker = dyn Fn() -> io::Result<Box<dyn Spill>> + Send + Sync;

/// Where a run keeps its data.
#[derive(Clone)]
pub struct Space {
    memory: usize,
    make_file: Arc<Maker>,
}

impl Space {
    /// Everything stays in memory.
    pub fn unlimited() -> Self {
        Self::capped(usize::MAX, || Ok(io::Cursor::new(Vec::new())))
    }

    /// About `memory` bytes, and empty files from `make_file` for the rest. Three bits for each document, and a
    /// few times the longest document for each thread, come on top.
    pub fn capped<F: Spill + 'static>(
        memory: usize,
        make_file: impl Fn() -> io::Result<F> + Send + Sync + 'static,
    ) -> Self {
        Self { memory, make_file: Arc::new(move || Ok(Box::new(make_file()?))) }
    }

    pub(super) fn share(&self, percent: usize) -> usize {
        self.memory / 100 * percent
    }

    pub(super) fn file(&self) -> io::Result<Box<dyn Spill>> {
        (self.make_file)()
    }
}

/// Up to `size` bytes of zeroed memory straight from the system, to which it returns when dropped. Huge pages are asked for, since
/// faulting in small ones takes as long as making the shingles that fill them.
pub(super) fn pages(size: usize) -> io::Result<MmapMut> {
    const HUGE_PAGE: usize = 2 << 20;
    let pages = MmapMut::map_anon(if size > HUGE_PAGE { size / HUGE_PAGE * HUGE_PAGE } else { size })?;
    // A kernel without huge pages refuses, and is only slower.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    Ok(pages)
}
