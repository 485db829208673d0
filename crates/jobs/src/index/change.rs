//! Adding, replacing and removing items. A change is checked in full before any of it is made.

use lp_core::Control;
use lsh::store::{self, Builder, Store, ensure};
use lsh::vectors::Batch;

use super::engine::Engine;
use super::{Data, Fault, Id, Ids, Index, ids};
use crate::{Error, Result};

/// Removed vectors are dropped once they are one in so many. Until then they cost memory, and some time in each query.
const ITEMS_PER_REMOVED: usize = 4;

/// Items to index, with their ids.
#[derive(Clone, Copy)]
pub struct Items<'a> {
    /// The items.
    pub data: Data<'a>,
    /// An id for each, in place of the data's own.
    pub ids: Option<&'a [Id]>,
    /// Whether an item takes the place of one with the same id. Otherwise it is refused.
    pub replace: bool,
}

impl<'a> From<Data<'a>> for Items<'a> {
    fn from(data: Data<'a>) -> Self {
        Self { data, ids: None, replace: false }
    }
}

impl Items<'_> {
    /// The ids of these `count` items after the `earlier` ones, unless they get the next numbers.
    pub(super) fn checked_ids(&self, count: usize, earlier: &Ids) -> Result<Option<Vec<Id>>> {
        let ids = self.ids.map(<[Id]>::to_vec).or_else(|| Some(earlier.of_names(self.data.names()?)));
        earlier.check(count, ids.as_deref()).map(|()| ids)
    }
}

/// A change that was checked against an index as it is now.
#[derive(Default)]
pub struct Change {
    pub(super) removed: Vec<u32>,
    pub(super) added: usize,
    ids: Option<Vec<Id>>,
    vectors: Option<Batch>,
    /// The names of the columns, if these are the first vectors.
    columns: Option<Vec<String>>,
}

impl Change {
    /// The change as an entry of a journal.
    pub(super) fn entry(&self) -> store::Result<Builder<'_>> {
        let mut builder = Builder::default();
        builder.section("change.removed", &self.removed);
        if let Some(ids) = &self.ids {
            ids::store_list(ids.iter().cloned().map(Ok), ids::has_names(ids), &mut builder)?;
        }
        self.vectors.iter().try_for_each(|vectors| vectors.store(&mut builder))?;
        Ok(builder)
    }

    pub(super) fn open(entry: &Store, index: &Index<'_>) -> store::Result<Self> {
        let Engine::Vectors(engine) = &index.engine else {
            return Err(store::Error::damaged("only an index of vectors has a journal"));
        };
        let vectors = entry.has("vectors.shape").then(|| Batch::open(entry, &engine.vectors)).transpose()?;
        let has_ids = entry.has("ids.kept") || entry.has("ids.names.ends");
        let ids = has_ids.then(|| Ids::open(entry)).transpose()?;
        let (removed, added) =
            (entry.section("change.removed")?.all()?.to_vec(), vectors.as_ref().map_or(0, Batch::count));
        let fits = ids.as_ref().is_none_or(|ids| ids.count() == added);
        ensure(fits && removed.iter().all(|&item| index.engine.contains(item)), "changes")?;
        let ids = ids.map(|ids| ids.iter().collect::<store::Result<Vec<Id>>>()).transpose()?;
        Ok(Self { removed, added, ids, vectors, columns: None })
    }
}

impl<'a> Index<'a> {
    /// The index with more items after its own.
    pub fn add(mut self, items: impl Into<Items<'a>>, control: &Control) -> Result<Self> {
        let items = items.into();
        let change = self.addition(items)?;
        self.add_documents(items.data, control)?;
        self.apply(change, control).map(|()| self)
    }

    /// The index without these ids, which it must all have.
    pub fn remove(mut self, unwanted: &[impl AsRef<str>], control: &Control) -> Result<Self> {
        let change = self.removal(&Vec::from_iter(unwanted.iter().map(|id| id.as_ref().into())))?;
        self.apply(change, control).map(|()| self)
    }

    /// Checks items that are to be added.
    pub fn addition(&self, items: Items<'_>) -> Result<Change> {
        let check = || {
            let (vectors, added, columns) = match &self.engine {
                Engine::Vectors(index) => {
                    let (table, is_first) = (items.data.table()?, self.ids.count() == 0);
                    let vectors = index.batch(table)?;
                    let added = vectors.count();
                    (Some(vectors), added, is_first.then(|| table.column_names.clone()).flatten())
                }
                _ => (None, items.data.texts()?.len(), None),
            };
            let (ids, mut removed) = (items.checked_ids(added, &self.ids)?, Vec::new());
            if let Some(ids) = ids.as_ref().filter(|_| self.items() > 0) {
                let find = self.finder()?;
                if let Some(id) = ids.iter().find(|&id| !items.replace && find(id).is_some()) {
                    Err(Error::invalid(format!("the id {} is already in the index", id.excerpt())))?;
                }
                removed.extend(ids.iter().filter_map(find));
            } else if items.replace && ids.is_none() {
                Err(Error::invalid("the rows have no ids, so they can replace nothing"))?;
            }
            Ok(Change { removed, added, ids, vectors, columns })
        };
        check().map_err(|fault: Fault| fault.in_index(&self.name))
    }

    /// Checks ids that are to be removed.
    pub fn removal(&self, unwanted: &[Id]) -> Result<Change> {
        let find = self.finder().map_err(|error| self.error(error))?;
        let absent =
            |id: &Id| Error::invalid(format!("no item has the id {}; nothing was removed", id.excerpt()));
        let mut removed =
            unwanted.iter().map(|id| find(id).ok_or_else(|| absent(id))).collect::<Result<Vec<_>>>()?;
        removed.sort_unstable();
        removed.dedup();
        Ok(Change { removed, ..Change::default() })
    }

    /// Makes the change that was checked last. For vectors that takes time only for the changed items, on average,
    /// and a failure changes nothing. Documents are added by [`add`](Self::add).
    pub fn apply(&mut self, change: Change, control: &Control) -> Result<()> {
        if self.engine.count() + change.vectors.as_ref().map_or(0, Batch::count)
            != self.ids.count() + change.added
        {
            return Err(Error::invalid("documents are added at once, and not as a change"));
        }
        self.make(change, Some(control)).map_err(|fault| fault.in_index(&self.name))?;
        match self.engine.removed() * ITEMS_PER_REMOVED > self.ids.count() {
            // The change is made, and the next one will try again.
            true => self
                .compact(control)
                .or_else(|error| if let Error::Interrupted = error { Ok(()) } else { Err(error) }),
            false => Ok(()),
        }
    }

    /// Indexes the vectors of a journal, which queries would otherwise scan.
    pub fn settle(&mut self, control: &Control) -> Result<()> {
        let Engine::Vectors(index) = &mut self.engine else { return Ok(()) };
        index.vectors.settle(control).map_err(|error| self.error(error))
    }

    /// Settles, and drops what removed items have left behind. Do this before saving.
    pub fn compact(&mut self, control: &Control) -> Result<()> {
        self.settle(control)?;
        let mut compact = || {
            if let (1.., Engine::Vectors(index)) = (self.engine.removed(), &mut self.engine) {
                let ids = self.ids.iter().collect::<store::Result<_>>()?;
                self.ids.retain(ids, &index.vectors.compact(control)?);
            }
            Ok(())
        };
        compact().map_err(|fault: Fault| fault.in_index(&self.name))
    }

    pub(super) fn add_documents(&mut self, data: Data<'a>, control: &Control) -> Result<()> {
        self.engine.add_documents(data, control).map_err(|fault| fault.in_index(&self.name))
    }

    /// Without a `control`, vectors are only appended.
    pub(super) fn make(
        &mut self,
        change: Change,
        control: Option<&Control>,
    ) -> std::result::Result<(), Fault> {
        if let (Engine::Vectors(index), Some(vectors)) = (&mut self.engine, &change.vectors) {
            match control {
                Some(control) => index.vectors.add_batch(vectors, control)?,
                None => index.vectors.append(vectors)?,
            }
            change.columns.iter().try_for_each(|names| index.name_columns(names))?;
        }
        if change.added > 0 {
            self.ids.extend(change.added, change.ids);
        }
        if let Some(keep) = self.engine.remove(&change.removed)? {
            self.ids.retain(self.ids.iter().collect::<store::Result<_>>()?, &keep);
        }
        Ok(())
    }
}
