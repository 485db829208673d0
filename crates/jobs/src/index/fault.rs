//! Why work on an index failed.

use lsh::{passages, store};

use crate::Error;

/// Why work on an index failed. The caller adds the name of the file to a fault of the store.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The stored index cannot be read.
    #[error(transparent)]
    Store(#[from] store::Error),
    /// Anything else.
    #[error(transparent)]
    Other(#[from] Error),
}

impl Fault {
    /// The error as the user should see it, where the index is the file of this name.
    pub(super) fn in_index(self, name: &str) -> Error {
        match self {
            Self::Store(error) => formats::Error::new(name, error).into(),
            Self::Other(error) => error,
        }
    }
}

impl From<passages::Error> for Fault {
    fn from(error: passages::Error) -> Self {
        match error {
            passages::Error::Store(error) => Self::Store(error),
            other => Self::Other(other.into()),
        }
    }
}
