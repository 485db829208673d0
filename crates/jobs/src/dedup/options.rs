//! The options, and how the memory is divided between reading and deciding.

use std::path::PathBuf;

use formats::documents::Pace;
use formats::message;
use formats::options::{bytes, choice, default, one_or_more, size};
use lsh::dedup::{MIN_THRESHOLD, Space};
use serde::{Deserialize, Serialize};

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

/// Embeddings of unrelated texts often have a cosine of 0.8.
const DEFAULT_COSINE: f64 = 0.95;
/// The value of [`Options::keep_by`] that names no field.
const LENGTH: &str = "length";

/// What is compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// The shingles of documents.
    #[default]
    Jaccard,
    /// The rows of a matrix.
    Cosine,
}

/// What counts as a duplicate, and what the run may use.
#[derive(Clone, Debug, PartialEq, Deserialize, clap::Args)]
#[serde(default)]
#[group(skip)]
pub struct Options {
    /// The least similarity of duplicates, from 0.1 to 1 [default: 0.8, or 0.95 for cosine]
    #[arg(long, value_name = "T")]
    pub threshold: Option<f64>,
    /// With cosine, the input is a matrix of vectors such as embeddings
    #[arg(long, value_parser = choice::<Metric>(), default_value = default::<Metric>())]
    pub metric: Metric,
    /// For cosine, the columns that hold the vector: names, numbers from 1 or ranges, separated by commas
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    pub columns: Vec<String>,
    /// Keep the copy that is highest in this field, or in length, and not the first
    #[arg(long, value_name = "FIELD")]
    pub keep_by: Option<String>,
    /// Text that documents share and that is not to count, such as a prompt or a footer; may be repeated
    #[arg(long, value_name = "FILE")]
    #[serde(deserialize_with = "one_or_more")]
    pub template: Vec<PathBuf>,
    /// Templates that are in memory.
    #[arg(skip)]
    pub template_texts: Vec<String>,
    /// The number of words in a shingle [default: 5]
    #[arg(long, value_name = "N")]
    pub ngram: Option<usize>,
    /// Make shingles of characters, not words
    #[arg(long)]
    pub characters: bool,
    /// Ignore operators, signs, currency and emoji
    #[arg(long, conflicts_with = "characters")]
    pub words_only: bool,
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
    /// Also remove what this index holds (nearopt index build --metric jaccard); may be repeated
    #[arg(long, value_name = "INDEX")]
    #[serde(deserialize_with = "one_or_more")]
    pub against: Vec<PathBuf>,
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
        let lsh::dedup::Options { miss, seed, all_pairs, .. } = Default::default();
        Self {
            threshold: None,
            metric: Metric::Jaccard,
            columns: Vec::new(),
            keep_by: None,
            template: Vec::new(),
            template_texts: Vec::new(),
            words_only: false,
            miss_probability: miss,
            ngram: None,
            characters: false,
            seed,
            all_pairs,
            against: Vec::new(),
            keep_invalid: false,
            memory: None,
            temp_dir: None,
        }
    }
}

impl Options {
    /// The threshold, or its default.
    pub fn threshold(&self) -> f64 {
        self.threshold.unwrap_or(match self.metric {
            Metric::Jaccard => lsh::dedup::Options::default().threshold,
            Metric::Cosine => DEFAULT_COSINE,
        })
    }

    /// Fails if an option does not go with the metric.
    pub(super) fn check(&self) -> Result<()> {
        let Self { metric, columns, keep_by, threshold, seed, all_pairs, .. } = self.clone();
        let for_vectors = Self { metric, columns, keep_by, threshold, seed, all_pairs, ..Self::default() };
        let cause = match metric {
            Metric::Jaccard if !self.columns.is_empty() => message!("<columns> needs <metric=cosine>"),
            Metric::Cosine if *self != for_vectors => {
                message!(
                    "<metric=cosine> takes <threshold>, <columns> and <keep_by>, and no option for texts, indexes or memory"
                )
            }
            Metric::Cosine if !(MIN_THRESHOLD..=1.0).contains(&self.threshold()) => {
                return Err(lsh::dedup::Error::Threshold(self.threshold()).into());
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(cause))
    }

    /// The field of [`keep_by`](Self::keep_by), unless that is the length.
    pub(super) fn rank_field(&self) -> Option<String> {
        self.keep_by.clone().filter(|field| field != LENGTH)
    }

    pub(crate) fn matching(&self) -> lsh::dedup::Options {
        let Self { miss_probability: miss, seed, all_pairs, .. } = *self;
        lsh::dedup::Options { threshold: self.threshold(), miss, seed, all_pairs }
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
        Pace {
            threads,
            block_size: block_size.clamp(MIN_BLOCK, usual.block_size),
            read_ahead: self.memory_for_files() / 2,
        }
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
