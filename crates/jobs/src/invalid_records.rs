//! The records of a corpus that give no text, for the commands that may pass them through.

use formats::{Message, message};

use crate::phrase::count;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct InvalidRecords {
    pub count: usize,
    first: Option<formats::Error>,
}

impl InvalidRecords {
    pub fn add(&mut self, error: formats::Error) {
        self.count += 1;
        self.first.get_or_insert(error);
    }

    /// Adds a text in memory that is missing.
    pub fn add_missing(&mut self, place: usize) {
        self.add(formats::Error::new(format!("document {place}"), "it has no text"));
    }

    /// Takes over later ones, or fails unless they are to be kept.
    pub fn append(&mut self, later: &mut Self, are_kept: bool) -> Result<()> {
        let Self { count, first: Some(error) } = std::mem::take(later) else { return Ok(()) };
        if !are_kept {
            // A cause that has its own advice gives it after a semicolon.
            let cause = match error.cause {
                cause if cause.contains("; ") => cause,
                cause => message!("{}; <keep_invalid=true> passes such records through", cause),
            };
            return Err(formats::Error { cause, ..error }.into());
        }
        self.count += count;
        self.first.get_or_insert(error);
        Ok(())
    }

    /// The notice, if there are any. Fails if there is no document beside them, since the options are then wrong.
    pub fn notice(&self, documents: usize) -> Result<Option<Message>> {
        let Some(first) = &self.first else { return Ok(None) };
        if documents == 0 {
            return Err(Error::invalid(message!("no record has a text; the first: {}", first.message())));
        }
        Ok(Some(message!(
            "{} kept without being compared; the first: {}",
            count(self.count, "invalid record"),
            first.message()
        )))
    }
}

/// Fails at the first text in memory that is missing, unless such are to be kept.
pub(crate) fn require_texts(texts: &[Option<&str>], keep_invalid: bool) -> Result<()> {
    match texts.iter().position(Option::is_none).filter(|_| !keep_invalid) {
        Some(place) => Err(Error::invalid(message!(
            "document {} has no text; <keep_invalid=true> passes such records through",
            place
        ))),
        None => Ok(()),
    }
}
