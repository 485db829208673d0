//! Changing a saved index: by appending to its journal while that is small, and otherwise by writing it again.

use std::fs::File;
use std::path::Path;

use formats::Output;
use lsh::store::{MAGIC, VERSION};

use super::{Action, Change, Description, Id, Index, IndexFile, Items, Lock};
use crate::{Host, Report, Result};

/// A smaller file is written again about as fast as it is appended to.
const MIN_JOURNALED_BYTES: usize = 1 << 20;
/// The most of a file that is journal, as one part in so many. Every query reads the journal and scans its vectors.
const BYTES_PER_JOURNALED: usize = 64;
const MAX_JOURNAL_BYTES: usize = 1 << 30;
/// The most entries, each of which takes a few microseconds to open.
const MAX_ENTRIES: usize = 1000;
/// The most removed items in a file, as one in so many.
const ITEMS_PER_REMOVED: usize = 16;

/// What to do to a saved index.
#[derive(Clone, Copy)]
pub enum Edit<'a> {
    /// Append or replace these items.
    Add(Items<'a>),
    /// Drop the items with these ids, which must all be there.
    Remove(&'a [Id]),
}

impl Edit<'_> {
    /// The whole of `index add` or `index remove`. With `rewrite` the file is written again however small the change,
    /// and keeps nothing of removed items.
    pub fn execute(self, path: &Path, rewrite: bool, host: &impl Host) -> Result<Report<Description>> {
        let control = host.control();
        let lock = Lock::acquire(path, &control)?;
        let file = IndexFile::open(path)?;
        let mut index = Index::open(&file)?;
        let (change, notice) = match self {
            Self::Add(items) => (index.addition(items)?, index.notice(items.data)),
            Self::Remove(ids) => (index.removal(ids).map_err(|error| error.in_file(path.display()))?, None),
        };
        let action = match self {
            Self::Add(_) => Action::Add { added: change.added, replaced: change.removed.len() },
            Self::Remove(_) => Action::Remove { removed: change.removed.len() },
        };
        if !rewrite
            && let Some(entry) = small_entry(&change, &index, &file)?
            && let Some(handle) = appendable(path)
            && lock.holds(&handle)
        {
            index.make(change, None).map_err(|fault| file.error(fault))?;
            let (seconds, size) = (host.seconds(), file.store().append_to(&handle, &entry));
            let size =
                size.map_err(|error| formats::Error::new(path.display(), format!("cannot write: {error}")))?;
            return Ok(Report::new(index.describe(action, size, VERSION), seconds).with_notices(notice));
        }
        let output = Output::create(path)?;
        file.check()?;
        if let Self::Add(items) = self {
            index.add_documents(items.data, &control)?;
        }
        index.apply(change, &control)?;
        index.compact(&control)?;
        let seconds = host.seconds();
        Ok(Report::new(index.save(output, action)?, seconds).with_notices(notice))
    }
}

/// The change as an entry, if the journal has room for it.
fn small_entry(change: &Change, index: &Index<'_>, file: &IndexFile) -> Result<Option<Vec<u8>>> {
    let (size, Some(journal)) = (file.store().size(), file.store().journal_size()) else { return Ok(None) };
    let entry = change.entry().map_err(|error| file.error(error))?;
    let has_room = !file.metric().takes_documents()
        && size >= MIN_JOURNALED_BYTES
        && index.replayed < MAX_ENTRIES
        && journal + entry.size() <= MAX_JOURNAL_BYTES.min(size / BYTES_PER_JOURNALED)
        && (index.engine.removed() + change.removed.len()) * ITEMS_PER_REMOVED <= index.engine.count();
    Ok(has_room.then(|| entry.into_bytes()))
}

/// The file, unless it is compressed, may only be replaced, or has another name, which may be a backup.
fn appendable(path: &Path) -> Option<File> {
    let (mut file, mut start) = (File::options().read(true).write(true).open(path).ok()?, [0; MAGIC.len()]);
    std::io::Read::read_exact(&mut file, &mut start).ok()?;
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&file.metadata().ok()?) > 1 {
        return None;
    }
    (start == MAGIC).then_some(file)
}
