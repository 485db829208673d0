//! Why vectors cannot be indexed or searched.

use super::rows::MAX_EXPANDED;
use super::{MAX_DIMENSIONS, MAX_ITEMS};
use crate::{Unreachable, store};

/// The result of work on a vector index.
pub type Result<T> = std::result::Result<T, Error>;

/// Why vectors cannot be indexed or searched.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The stored index cannot be read.
    #[error(transparent)]
    Store(#[from] store::Error),
    /// One of the given vectors has no distance to others.
    #[error("row {row} (counting from 0) {flaw}")]
    Vector {
        /// Its row, from 0.
        row: usize,
        /// What is wrong with it.
        flaw: Flaw,
    },
    /// The given vectors do not have the index's dimension.
    #[error("the vectors have {found} dimensions, and those in the index have {expected}")]
    Dimension {
        /// That of the given vectors.
        found: usize,
        /// That of the index.
        expected: usize,
    },
    /// The vectors have no entries.
    #[error("the vectors have no dimensions")]
    Empty,
    /// A limit of size is exceeded.
    #[error(
        "an index holds at most {MAX_ITEMS} vectors, and dense ones have at most {MAX_DIMENSIONS} dimensions"
    )]
    TooLarge,
    /// Sparse vectors would have to be made dense, and are too many.
    #[error(
        "only a cosine index keeps vectors sparse, and these have over {MAX_EXPANDED} entries with their zeros"
    )]
    TooSparse,
    /// An option is out of range, or does not go with the others.
    #[error("{0}")]
    Option(&'static str),
    /// No tables give the recall at the radius.
    #[error(transparent)]
    Unreachable(#[from] Unreachable),
    /// The control asked to stop.
    #[error("interrupted")]
    Interrupted,
}

/// What is wrong with a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    /// An entry is NaN or infinite.
    #[error("has an entry that is NaN or infinite")]
    NotFinite,
    /// It has no direction.
    #[error("is a zero vector, which has no cosine with any other")]
    Zero,
    /// Products of lengths would overflow or vanish.
    #[error("has a length outside the range from 1e-75 to 1e75")]
    Extreme,
    /// Its scale would not fit single precision.
    #[error("is too long or too short to be rounded")]
    Unroundable,
}

pub(super) fn stop_if_asked(control: &lp_core::Control) -> Result<()> {
    if control.should_stop() { Err(Error::Interrupted) } else { Ok(()) }
}
