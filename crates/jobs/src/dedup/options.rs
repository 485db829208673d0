//! The options, and how the memory is divided between reading and deciding.

use std::path::PathBuf;

use formats::documents::Pace;
use formats::options::{bytes, size};
use lsh::dedup::Space;
use serde::Deserialize;

use crate::{Error, Result};

/// The memory that a run keeps to unless it is told otherwise.
const DEFAULT_MEMORY: usize = 2 << 30;
/// A lower cap gives the same result, but the process outgrows it.
pub(super) const MIN_MEMORY: usize = 32 << 20;

/// What the code of the program and its libraries takes.
const PROGRAM: usize = 16 << 20;
/// With less than this for each, a thread's buffers for long documents would break the cap.
const MEMORY_PER_THREAD: usize = 8 << 20;
/// The part of the rest that is for files on their way in or out.
const FILE_PART: usize = 8;
/// A thread has up to three blocks in hand, and a block of very short records grows some 16 times.
const GROWTH: usize = 48;
/// Smaller blocks would cost more in turns than they save.
const MIN_BLOCK: usize = 1 << 13;

/// What counts as a duplicate, and what the run may use.
#[derive(Clone, Debug, PartialEq, Deserialize, clap::Args)]
#[serde(default)]
#[group(skip)]
pub struct Options {
    /// The least Jaccard similarity of duplicates, from 0.1 to 1
    #[arg(long, default_value_t = Options::default().threshold, value_name = "T")]
    pub threshold: f64,
    /// The number of words in a shingle [default: 5]
    #[arg(long, value_name = "N")]
    pub ngram: Option<usize>,
    /// Make shingles of characters, not words
    #[arg(long)]
    pub characters: bool,
    /// The accepted chance that a pair at the threshold is overlooked
    #[arg(long, default_value_t = Options::default().miss_probability, value_name = "P")]
    pub miss_probability: f64,
    /// The seed of all random choices.
    #[arg(from_global)]
    pub seed: u64,
    /// Whether to find every pair, and not just one for each removal.
    #[arg(skip)]
    #[serde(rename = "pairs")]
    pub all_pairs: bool,
    /// Also remove what this index holds (nearopt index build --metric jaccard)
    #[arg(long, value_name = "INDEX")]
    pub against: Option<PathBuf>,
    /// Pass malformed records and those with no text through to the output, and count them
    #[arg(long)]
    pub keep_invalid: bool,
    /// Keep to this much memory, such as 500M; the rest goes to temporary files [default: 2G]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    #[serde(deserialize_with = "bytes")]
    pub memory: Option<usize>,
    /// The folder for temporary files [default: the system's]
    #[arg(long, value_name = "FOLDER")]
    pub temp_dir: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        let lsh::dedup::Options { threshold, miss, seed, all_pairs } = Default::default();
        Self {
            threshold,
            miss_probability: miss,
            ngram: None,
            characters: false,
            seed,
            all_pairs,
            against: None,
            keep_invalid: false,
            memory: None,
            temp_dir: None,
        }
    }
}

impl Options {
    pub(crate) fn matching(&self) -> lsh::dedup::Options {
        let Self { threshold, miss_probability: miss, seed, all_pairs, .. } = *self;
        lsh::dedup::Options { threshold, miss, seed, all_pairs }
    }

    pub(super) fn temporary_folder(&self) -> PathBuf {
        self.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
    }

    pub(super) fn memory_for_files(&self) -> usize {
        self.usable_memory() / FILE_PART
    }

    pub(crate) fn space(&self) -> Space {
        let folder = self.temporary_folder();
        Space::capped(self.usable_memory() - self.memory_for_files(), move || tempfile::tempfile_in(&folder))
    }

    pub(super) fn pace(&self) -> Pace {
        let (usual, threads) = (Pace::default(), self.threads());
        let block_size = self.memory_for_files() / GROWTH / threads;
        Pace { threads, block_size: block_size.clamp(MIN_BLOCK, usual.block_size) }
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
        let memory = self.memory.unwrap_or(DEFAULT_MEMORY);
        memory.saturating_sub(PROGRAM).max(memory / 6)
    }
}
