//! Building, changing and querying an index whose items have ids.

use std::path::{Path, PathBuf};

use formats::documents::{self, Document};
use formats::matrix::Table;
use formats::{Message, Output, message};
use lp_core::Control;
use lsh::Neighbour;
use lsh::store::{Builder, VERSION, ensure};

use super::engine::Engine;
use super::file::METRIC;
use super::{Action, Description, Fault, Found, Hit, Ids, IndexFile, Lock, Metric, Options, Query};
use crate::phrase::number;
use crate::{Error, Host, Report, Result};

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

    fn names(self) -> Option<Vec<&'a str>> {
        match self {
            Self::Vectors(table) => Some(table.row_names.as_ref()?.iter().map(String::as_str).collect()),
            Self::Documents(documents) => Some(documents.iter().map(|document| &*document.id).collect()),
            Self::Texts(_, ids) => Some(ids?.iter().map(String::as_str).collect()),
        }
    }

    fn count(self) -> usize {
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
    name: String,
    metric: Metric,
    ids: Ids,
    engine: Engine<'a>,
}

impl<'a> Index<'a> {
    /// An index of `data`.
    pub fn build(data: Data<'a>, options: &Options, control: &Control) -> Result<Self> {
        const NAME: &str = "the new index";
        let build = || {
            let names = data.names();
            let mut ids = Ids::new(names.is_some());
            ids.extend(data.count(), names.as_deref())?;
            Ok(Self {
                name: NAME.into(),
                metric: options.metric,
                ids,
                engine: Engine::build(data, options, control)?,
            })
        };
        build().map_err(|fault: Fault| fault.in_index(NAME))
    }

    /// The index in a file, of which little is read yet.
    pub fn open(file: &IndexFile) -> Result<Self> {
        let open = || {
            let (ids, engine) = (Ids::open(file.store())?, Engine::open(file.store(), file.metric())?);
            ensure(engine.count() == ids.count(), "ids")?;
            Ok(Self { name: file.name().into(), metric: file.metric(), ids, engine })
        };
        open().map_err(|fault: Fault| file.error(fault))
    }

    /// The index at `path`, once no other writer has it. Keep the lock until the changed index is saved.
    pub fn open_to_change(path: &Path, control: &Control) -> Result<(Lock, Self)> {
        let lock = Lock::acquire(path, control)?;
        let file = IndexFile::open(path)?;
        file.check()?;
        Ok((lock, Self::open(&file)?))
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.ids.count()
    }

    /// What is assumed in adding or querying `data`, for the user to see.
    pub fn notice(&self, data: Data<'_>) -> Option<Message> {
        let (Engine::Vectors(index), Data::Vectors(table)) = (&self.engine, data) else { return None };
        index.notice(table)
    }

    /// The index with `data` after its own items. An id that it already has is refused.
    pub fn add(self, data: Data<'a>, control: &Control) -> Result<Self> {
        self.change(|ids, engine| {
            ids.extend(engine.count_in(data)?, data.names().as_deref())?;
            engine.add(data, control)
        })
    }

    /// The index without these ids, which it must all have.
    pub fn remove(self, unwanted: &[impl AsRef<str>], control: &Control) -> Result<Self> {
        self.change(|ids, engine| engine.retain(&ids.remove(unwanted)?, control))
    }

    fn change(
        mut self,
        change: impl FnOnce(&mut Ids, Engine<'a>) -> std::result::Result<Engine<'a>, Fault>,
    ) -> Result<Self> {
        self.engine = change(&mut self.ids, self.engine).map_err(|fault| fault.in_index(&self.name))?;
        Ok(self)
    }

    /// Fails if it cannot answer such a query, whatever the queries are.
    pub fn check(&self, query: &Query) -> Result<()> {
        let wanted = query.wanted()?;
        if self.metric.takes_documents() {
            self.engine
                .query(Data::Documents(&[]), &wanted, &Control::new())
                .map_err(|fault| fault.in_index(&self.name))?;
        }
        Ok(())
    }

    /// Reads and checks the whole of the `file` that it came from, if these queries would read most of it anyway.
    fn read_ahead(&self, file: &IndexFile, queries: Data<'_>, query: &Query) -> Result<()> {
        // Queries that do not fit the index are refused by `query`.
        let (Engine::Vectors(index), Ok(count)) = (&self.engine, self.engine.count_in(queries)) else {
            return Ok(());
        };
        if index.reads_most(count, &query.wanted()?, file.store().size()) { file.check() } else { Ok(()) }
    }

    /// The whole of `index query`, on the index that came from `file`.
    pub fn execute(
        &self,
        file: &IndexFile,
        queries: Data<'_>,
        query: &Query,
        host: &mut impl Host,
    ) -> Result<Report<Found>> {
        host.read(|| self.read_ahead(file, queries, query))?;
        let mut found = host.without_partial_answer(|| self.query(queries, query, &host.control()))?;
        let notice = found.notice.take();
        Ok(host.report(found, self.notice(queries)).with_notices(notice))
    }

    /// The neighbours of each of the `queries`.
    pub fn query(&self, queries: Data<'_>, query: &Query, control: &Control) -> Result<Found> {
        let in_index = |fault: Fault| fault.in_index(&self.name);
        let answers = self.engine.query(queries, &query.wanted()?, control).map_err(in_index)?;
        let named = |neighbours: Vec<Neighbour>| {
            let mut hits = Vec::with_capacity(neighbours.len());
            for Neighbour { item, distance } in neighbours {
                hits.push(Hit { id: self.ids.get(item).map_err(|error| in_index(error.into()))?, distance });
            }
            Ok(hits)
        };
        let radius = if let Engine::Vectors(index) = &self.engine { index.radius() } else { None };
        let notice = radius.filter(|_| 2 * answers.exact > answers.neighbours.len()).map(|radius| {
            let radius = number(radius);
            message!("most queries took a full scan, because that was faster or their answers reach beyond the tables' radius of {}", radius)
        });
        Ok(Found {
            action: Action::Query,
            metric: self.metric,
            k: query.count(),
            radius: query.radius,
            items: self.items(),
            queries: queries.names().map(|names| names.into_iter().map(String::from).collect()),
            neighbours: answers.neighbours.into_iter().map(named).collect::<Result<_>>()?,
            notice,
        })
    }

    /// Writes the index, which takes the output's name only once it is whole. Returns the report of the action.
    pub fn save(&self, mut output: Output, action: Action) -> Result<Description> {
        let size = self.builder()?.write_to(&mut output).map_err(|error| output.error(&error))?;
        output.finish()?;
        Ok(self.describe(action, size, VERSION))
    }

    /// What [`save`](Self::save) would write.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let builder = self.builder()?;
        // With room for the header and the checksums. Growing would move the bytes off their huge pages.
        let mut bytes = Vec::with_capacity(builder.sections_size() * 65 / 64 + (1 << 16));
        builder.write_to(&mut bytes).map_err(Error::invalid)?;
        Ok(bytes)
    }

    fn builder(&self) -> Result<Builder<'_>> {
        let mut builder = Builder::default();
        builder.record(METRIC, &self.metric);
        let stored =
            self.ids.store(&mut builder).map_err(Fault::from).and_then(|()| self.engine.store(&mut builder));
        stored.map_err(|fault| fault.in_index(&self.name))?;
        Ok(builder)
    }

    /// The report of `info` on the `file` that it came from. With `check`, every block is read and checked.
    pub fn info(&self, file: &IndexFile, check: bool) -> Result<Description> {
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
