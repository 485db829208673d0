//! All documents of a corpus in memory.

use std::path::PathBuf;

use super::{Corpus, Entry, Format, Options, Pace, Unreadable};
use crate::{Error, Message, Result};

/// A text with its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    /// Its id field; without one `file:line`; for a whole file, the path.
    pub id: String,
    /// At most [`text::LONGEST_TEXT`] bytes.
    pub text: String,
}

/// What [`read`] found.
#[derive(Clone, Debug, Default)]
pub struct Collection {
    /// The documents in order.
    pub documents: Vec<Document>,
    /// The files and records that gave no text.
    pub unreadable: Vec<Unreadable>,
    /// Each format that was met.
    pub formats: Vec<Format>,
    /// What was passed over.
    pub notices: Vec<Message>,
}

/// Reads files, folders and `-` on all threads.
pub fn read(paths: &[PathBuf], options: &Options) -> Result<Collection> {
    let mut all = Collection::default();
    let own = |entry: Entry<'_>, batch: &mut Collection| match entry {
        Ok(record) => batch.documents.push(Document { id: record.id.into(), text: record.text.into() }),
        Err(unreadable) => batch.unreadable.push(unreadable),
    };
    let gather = |batch: &mut Collection, _| {
        all.documents.append(&mut batch.documents);
        all.unreadable.append(&mut batch.unreadable);
        Ok::<_, Error>(())
    };
    let scanned = Corpus::open(paths, options)?.scan(Pace::default(), || own, gather)?;
    Ok(Collection { formats: scanned.formats, notices: scanned.notices, ..all })
}

impl Collection {
    /// Fails with the first file or record that gave no text.
    pub fn complete(self) -> Result<Self> {
        match self.unreadable.first() {
            Some(unreadable) => Err(unreadable.error.clone()),
            None => Ok(self),
        }
    }
}
