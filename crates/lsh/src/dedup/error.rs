//! Why deduplication gave no answer.

use super::MIN_THRESHOLD;

/// The result of deduplication.
pub type Result<T> = std::result::Result<T, Error>;

/// Why deduplication gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The threshold is out of range.
    #[error("the threshold must be from {MIN_THRESHOLD} to 1, not {0}")]
    Threshold(f64),
    /// The miss probability is out of range.
    #[error("the miss probability must be from 1e-12 to 0.5, not {0}")]
    Miss(f64),
    /// Documents are numbered with 32 bits.
    #[error("one run takes at most {} documents", u32::MAX)]
    TooMany,
    /// Memory or a temporary file failed.
    #[error("cannot use temporary space: {0}")]
    Space(#[from] std::io::Error),
    /// The run was cancelled.
    #[error("interrupted")]
    Interrupted,
}
