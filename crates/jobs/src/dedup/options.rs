//! The options, and how the memory is divided between reading and deciding.

use std::path::PathBuf;

use formats::documents::Pace;
use lsh::dedup::Space;
use serde::Deserialize;

use crate::{Error, Result};

/// The memory that a run keeps to unless it is told otherwise.
pub const DEFAULT_MEMORY: usize = 2 << 30;
/// A lower cap gives the same result, but the process outgrows it.
pub(super) const LEAST_MEMORY: usize = 32 << 20;

/// What the code of the program and its libraries takes.
const PROGRAM: usize = 16 << 20;
/// With less than this for each, a thread's buffers for long documents would break the cap.
const MEMORY_PER_THREAD: usize = 8 << 20;
/// The part of the rest that is for files on their way in or out.
const FILE_PART: usize = 8;
/// A thread has up to three blocks in hand, and a block of very short records grows some 16 times.
const GROWTH: usize = 48;
/// Smaller blocks would cost more in turns than they save.
const SMALLEST_BLOCK: usize = 1 << 13;

/// What counts as a duplicate, and what the run may use.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The least Jaccard similarity of duplicates.
    pub threshold: f64,
    /// The accepted chance that a pair at the threshold is overlooked.
    pub miss: f64,
    /// The length of a shingle. By default it is that of the index, or else 5.
    pub ngram: Option<usize>,
    /// Whether shingles are made of characters, not words.
    pub characters: bool,
    /// The seed of the hashes.
    pub seed: u64,
    /// Whether to find every pair, and not just one for each removal.
    pub all_pairs: bool,
    /// A `jaccard` index, whose documents count as kept before all others.
    pub against: Option<PathBuf>,
    /// Whether a record that gives no text is kept and counted. Otherwise it stops the run.
    pub keep_invalid: bool,
    /// The bytes of memory to keep to.
    pub memory: usize,
    /// Where the rest goes, in files that have no name and so never stay behind.
    pub temporary_folder: PathBuf,
}

impl Default for Options {
    fn default() -> Self {
        let lsh::dedup::Options { threshold, miss, seed, all_pairs } = Default::default();
        Self {
            threshold,
            miss,
            ngram: None,
            characters: false,
            seed,
            all_pairs,
            against: None,
            keep_invalid: false,
            memory: DEFAULT_MEMORY,
            temporary_folder: std::env::temp_dir(),
        }
    }
}

impl Options {
    pub(crate) fn matching(&self) -> lsh::dedup::Options {
        let Self { threshold, miss, seed, all_pairs, .. } = *self;
        lsh::dedup::Options { threshold, miss, seed, all_pairs }
    }

    pub(super) fn memory_for_files(&self) -> usize {
        self.usable_memory() / FILE_PART
    }

    pub(crate) fn space(&self) -> Space {
        let folder = self.temporary_folder.clone();
        Space::capped(self.usable_memory() - self.memory_for_files(), move || tempfile::tempfile_in(&folder))
    }

    pub(super) fn pace(&self) -> Pace {
        let (usual, threads) = (Pace::default(), self.threads());
        let block_size = self.memory_for_files() / GROWTH / threads;
        Pace { threads, block_size: block_size.clamp(SMALLEST_BLOCK, usual.block_size) }
    }

    /// Runs `work` on as many threads as the memory allows.
    pub(super) fn on_threads<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if self.threads() == rayon::current_num_threads() {
            return work();
        }
        rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads())
            .build()
            .map_err(Error::invalid)?
            .install(work)
    }

    fn threads(&self) -> usize {
        (self.usable_memory() / MEMORY_PER_THREAD).clamp(1, rayon::current_num_threads())
    }

    fn usable_memory(&self) -> usize {
        self.memory.saturating_sub(PROGRAM).max(self.memory / 6)
    }
}
