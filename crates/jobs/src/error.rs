//! Why a command gave no answer.

use std::fmt::Display;

use formats::Message;

/// The result of a command.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a command gave no answer. A front end maps each kind to an exit code or an exception.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error(transparent)]
    File(#[from] formats::Error),
    /// The data or the options make no problem that can be solved.
    #[error("{}", .0.with_flags())]
    Invalid(Message),
    /// The problem is well formed and has no answer.
    #[error("{0}")]
    Infeasible(String),
    /// A report makes a false claim.
    #[error("not verified: {}", .0.with_flags())]
    Refuted(Message),
    /// The run was cancelled before it had anything to show.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// An [`Invalid`](Self::Invalid) error.
    pub fn invalid(cause: impl Into<Message>) -> Self {
        Self::Invalid(cause.into())
    }

    /// A [`Refuted`](Self::Refuted) error.
    pub fn refuted(cause: impl Into<Message>) -> Self {
        Self::Refuted(cause.into())
    }

    /// What `Display` says, with its options as data.
    pub fn message(self) -> Message {
        match self {
            Self::File(error) => error.message(),
            Self::Invalid(cause) => cause,
            other => other.into(),
        }
    }

    /// Names the file that [`Invalid`](Self::Invalid) data came from.
    pub fn in_file(self, file: impl Display) -> Self {
        match self {
            Self::Invalid(cause) => formats::Error::new(file, cause).into(),
            other => other,
        }
    }
}
