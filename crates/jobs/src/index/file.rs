//! A saved index, whatever it compares.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use formats::{Content, Source, message};
use lsh::store::{MAGIC, Store};

use super::{Fault, Id, Ids, Metric};
use crate::{Error, Result};

/// The name of the record that tells what an index compares.
pub(super) const METRIC: &str = "index.metric";

/// A saved index that is open for reading. Only its header has been read.
pub struct IndexFile {
    content: Arc<Content>,
    store: Store,
    metric: Metric,
    ids: Ids,
}

struct Bytes(Arc<Content>);

impl AsRef<[u8]> for Bytes {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

impl IndexFile {
    /// Whether `path` is a file that starts as an index does.
    pub(crate) fn is_index(path: &Path) -> bool {
        let mut start = [0; MAGIC.len()];
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == MAGIC
    }

    /// Maps the index at `path`. Writers replace the file or append to it, so a reader needs no lock.
    pub fn open(path: &Path) -> Result<Self> {
        let source = Source::new(path);
        let content = source.read()?;
        // An entry that is appended between mapping the file and reading its journal's size makes it look truncated.
        let size = content.bytes().len() as u64;
        let has_grown = || Self::is_index(path) && path.metadata().is_ok_and(|now| now.len() > size);
        Self::from_content(content).or_else(|error| if has_grown() { Self::open(path) } else { Err(error) })
    }

    /// Reads the index at `path` into memory and checks it, so that nothing that happens to the file matters.
    pub fn read(path: &Path) -> Result<Self> {
        let file = if Self::is_index(path) {
            let bytes = std::fs::read(path).map_err(|error| Source::new(path).error(error))?;
            Self::from_content(Content::from_bytes(path.display().to_string(), bytes)?)?
        } else {
            // What is compressed is unpacked into memory.
            Self::open(path)?
        };
        file.check().map(|()| file)
    }

    /// Opens an index that is already mapped or in memory.
    pub fn from_content(content: Content) -> Result<Self> {
        Self::of(content.into())
    }

    /// The same index. No data is copied.
    pub fn shared(&self) -> Result<Self> {
        Self::of(self.content.clone())
    }

    fn of(content: Arc<Content>) -> Result<Self> {
        let open = || {
            let store = Store::open(Bytes(content.clone()))?;
            Ok(Self {
                content: content.clone(),
                metric: store.record(METRIC)?,
                ids: Ids::open(&store)?,
                store,
            })
        };
        open().map_err(|error: lsh::store::Error| content.error(error).into())
    }

    /// The whole file, decompressed.
    pub fn bytes(&self) -> &[u8] {
        self.content.bytes()
    }

    /// The file, as the user named it.
    pub fn name(&self) -> &str {
        self.content.name()
    }

    /// What it compares.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// Fails unless it was built with this metric.
    pub(crate) fn expect_metric(&self, metric: Metric) -> Result<()> {
        let cause =
            || message!("the index was built with <metric> {}, and this needs {}", self.metric, metric);
        if self.metric == metric { Ok(()) } else { Err(self.content.error(cause()).into()) }
    }

    /// Its records and sections.
    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    /// Reads the whole file, and checks every block.
    pub fn check(&self) -> Result<()> {
        self.store.check_all().map_err(|error| self.error(error))
    }

    /// The number of items, without the changes in a journal. An index of documents has none.
    pub fn items(&self) -> usize {
        self.ids.count()
    }

    /// The id of one of those items.
    pub fn id(&self, item: u32) -> Result<Id> {
        self.ids.get(item).map_err(|error| self.error(error))
    }

    /// A fault as the user should see it: one of the store names this file.
    pub(crate) fn error(&self, fault: impl Into<Fault>) -> Error {
        fault.into().in_index(self.name())
    }
}
