//! Building, opening and saving an index whose items have ids.

use std::path::PathBuf;

use formats::documents::{self, Document};
use formats::matrix::Table;
use formats::{Message, Output, message};
use lp_core::Control;
use lsh::store::{self, Builder, VERSION, ensure};

use super::engine::Engine;
use super::file::METRIC;
use super::{Action, Change, Description, Fault, Id, Ids, IndexFile, Items, Metric, Options};
use crate::{Error, Result};

/// Items to index, or queries.
#[derive(Clone, Copy)]
pub enum Data<'a> {
    /// One vector in each row.
    Vectors(&'a Table<'a>),
    /// Texts with their ids.
    Documents(&'a [Document]),
    /// Texts, with an id for each or else numbered as rows are.
    Texts(&'a [&'a str], Option<&'a [String]>),
}

impl<'a> Data<'a> {
    pub(super) fn table(self) -> Result<&'a Table<'a>> {
        match self {
            Self::Vectors(table) => Ok(table),
            _ => Err(Error::invalid("this metric compares vectors, not documents")),
        }
    }

    pub(super) fn texts(self) -> Result<Vec<&'a str>> {
        match self {
            Self::Vectors(_) => Err(Error::invalid("this metric compares documents, not vectors")),
            Self::Documents(documents) => Ok(documents.iter().map(|document| &*document.text).collect()),
            Self::Texts(texts, _) => Ok(texts.to_vec()),
        }
    }

    pub(super) fn names(self) -> Option<Vec<&'a str>> {
        match self {
            Self::Vectors(table) => Some(table.row_names.as_ref()?.iter().map(String::as_str).collect()),
            Self::Documents(documents) => Some(documents.iter().map(|document| &*document.id).collect()),
            Self::Texts(_, ids) => Some(ids?.iter().map(String::as_str).collect()),
        }
    }

    pub(super) fn count(self) -> usize {
        match self {
            Self::Vectors(table) => table.matrix.rows(),
            Self::Documents(documents) => documents.len(),
            Self::Texts(texts, _) => texts.len(),
        }
    }
}

/// The documents in files and folders, and the notices of reading them. What gives no text is an error or, with `skip_invalid`, a notice.
pub fn read_documents(
    paths: &[PathBuf],
    layout: &documents::Options,
    metric: Metric,
    skip_invalid: bool,
) -> Result<(Vec<Document>, Vec<Message>)> {
    let (documents, unreadable, mut notices) = if metric == Metric::Passages {
        // An archive is read as the submissions that are checked against it will be.
        let read = formats::submissions::read(paths, layout, false)?;
        let mut read = if skip_invalid { read } else { read.complete()? };
        read.notices.extend(Vec::from_iter(read.unread().map(|error| error.message())));
        (read.documents, read.unreadable, read.notices)
    } else {
        let read = documents::read(paths, layout)?;
        let read = if skip_invalid { read } else { read.complete()? };
        (read.documents, read.unreadable, read.notices)
    };
    notices
        .extend(unreadable.iter().map(|unreadable| message!("passed over {}", unreadable.error.message())));
    Ok((documents, notices))
}

/// An index that is new or was opened. It may borrow the data that it was given.
pub struct Index<'a> {
    /// What errors call it.
    pub(super) name: String,
    pub(super) metric: Metric,
    pub(super) ids: Ids,
    pub(super) engine: Engine<'a>,
    /// The entries in the journal that it was opened with.
    pub(super) replayed: usize,
}

impl<'a> Index<'a> {
    /// An index of these items, of which there may be none.
    pub fn build(items: impl Into<Items<'a>>, options: &Options, control: &Control) -> Result<Self> {
        const NAME: &str = "the new index";
        let (items, mut ids): (Items<'a>, _) = (items.into(), Ids::default());
        ids.extend(items.data.count(), items.checked_ids(items.data.count(), &ids)?);
        let engine = Engine::build(items.data, options, control).map_err(|fault| fault.in_index(NAME))?;
        Ok(Self { name: NAME.into(), metric: options.metric, ids, engine, replayed: 0 })
    }

    /// The index in a file, of which little but the journal is read yet.
    pub fn open(file: &IndexFile) -> Result<Self> {
        let open = || {
            let (ids, engine) = (Ids::open(file.store())?, Engine::open(file.store(), file.metric())?);
            ensure(engine.count() == ids.count(), "ids")?;
            let journal = file.store().journal()?;
            let mut index = Self {
                name: file.name().into(),
                metric: file.metric(),
                ids,
                engine,
                replayed: journal.len(),
            };
            for entry in &journal {
                index.make(Change::open(entry, &index)?, None)?;
            }
            Ok(index)
        };
        open().map_err(|fault: Fault| file.error(fault))
    }

    /// The same index with its own copy of the vectors, or `None` for one of documents.
    pub fn with_own_vectors(self) -> Option<Index<'static>> {
        let Self { name, metric, ids, engine: Engine::Vectors(index), replayed } = self else { return None };
        Some(Index { name, metric, ids, engine: Engine::Vectors(index.into_owned().into()), replayed })
    }

    /// What it compares.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The number of items.
    #[inline]
    pub fn items(&self) -> usize {
        self.ids.count() - self.engine.removed()
    }

    /// Whether any id may be a name, and not a number.
    pub fn has_names(&self) -> bool {
        self.ids.has_names()
    }

    /// An id in the form in which the index has it, if it does.
    pub fn find(&self, id: &Id) -> Result<Option<Id>> {
        let find = || self.finder()?(id).map(|item| self.ids.get(item)).transpose();
        find().map_err(|error| self.error(error))
    }

    /// A function from an id to its item.
    pub(super) fn finder(&self) -> store::Result<impl Fn(&Id) -> Option<u32>> {
        let (find, has_removed) = (self.ids.finder()?, self.engine.removed() > 0);
        Ok(move |id: &Id| find(id).filter(|&item| !has_removed || self.engine.contains(item)))
    }

    pub(super) fn error(&self, fault: impl Into<Fault>) -> Error {
        fault.into().in_index(&self.name)
    }

    /// What is assumed in adding or querying `data`, for the user to see.
    pub fn notice(&self, data: Data<'_>) -> Option<Message> {
        let (Engine::Vectors(index), Data::Vectors(table)) = (&self.engine, data) else { return None };
        index.notice(table)
    }

    /// Writes the index, which takes the output's name only once it is whole. Returns the report of the action.
    pub fn save(&self, mut output: Output, action: Action) -> Result<Description> {
        let size = self.builder()?.write_to(&mut output).map_err(|error| output.error(&error))?;
        output.finish()?;
        Ok(self.describe(action, size, VERSION))
    }

    /// What [`save`](Self::save) would write.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.builder()?.into_bytes())
    }

    fn builder(&self) -> Result<Builder<'_>> {
        let mut builder = Builder::default();
        builder.record(METRIC, &self.metric);
        let stored =
            self.ids.store(&mut builder).map_err(Fault::from).and_then(|()| self.engine.store(&mut builder));
        stored.map_err(|fault| fault.in_index(&self.name))?;
        Ok(builder)
    }

    /// The report of `info` on the `file` that it came from, or else on the one that it would be saved as. With `check`,
    /// every block is read and checked.
    pub fn info<'f>(&self, file: impl Into<Option<&'f IndexFile>>, check: bool) -> Result<Description> {
        let Some(file) = file.into() else {
            return Ok(self.describe(
                Action::Info { checked: check },
                self.builder()?.size() as u64,
                VERSION,
            ));
        };
        if check {
            file.check()?;
        }
        Ok(self.describe(Action::Info { checked: check }, file.store().size() as u64, file.store().version()))
    }

    /// The report of an action after which the file has this size and format version.
    pub fn describe(&self, action: Action, bytes: u64, version: u32) -> Description {
        Description {
            action,
            metric: self.metric,
            items: self.items(),
            bytes,
            version,
            details: self.engine.details(),
        }
    }
}
