//! Adding and removing items in time for those items only.
//!
//! A removed item is marked, and keeps its number until the index is compacted. An added one waits among the recent
//! items, which every query scans, where the finder could take it in only by being made again.

use lp_core::{Control, Matrix};

use super::exact::Items;
use super::points::Points;
use super::{Error, Finder, Index, Kind, MAX_ITEMS, Result, Subset};
use crate::store::{self, Builder, Store, ensure};

/// Tables and inverted lists take in the recent items once there is one for so many others. A greater number makes
/// queries faster and additions slower.
const ITEMS_PER_RECENT: usize = 64;
/// Among fewer items for each change, an exact index is copied, so that it can be interrupted while it makes codes.
const ITEMS_PER_CHANGE: usize = 4;

/// Vectors that were checked for an index, as it would keep them.
pub struct Batch(Points<'static>);

impl Batch {
    /// The number of vectors.
    pub fn count(&self) -> usize {
        self.0.count()
    }

    /// Adds the vectors to a store.
    pub fn store<'b>(&'b self, builder: &mut Builder<'b>) -> store::Result<()> {
        self.0.store(builder)
    }

    /// The vectors in a store, which must suit this index.
    pub fn open(store: &Store, index: &Index<'_>) -> store::Result<Self> {
        let (points, recent) = (Points::open(store, index.options.metric)?, &index.recent.points);
        let holds = points.kind() == recent.kind() || (recent.kind()..=Kind::F64).contains(&points.kind());
        ensure(holds && points.dimension() == recent.dimension(), "vectors").map(|()| Self(points))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Change<'a> {
    Added(&'a Points<'a>),
    Kept(&'a [bool]),
}

impl<'a> Index<'a> {
    /// Appends vectors. Unless the index rounds, all get a wider kind if these need it. If it fails, nothing changes.
    pub fn add(&mut self, vectors: &Matrix<'_>, control: &Control) -> Result<()> {
        self.add_batch(&self.batch(vectors)?, control)
    }

    /// Checks vectors that are to be added next.
    pub fn batch(&self, vectors: &Matrix<'_>) -> Result<Batch> {
        let recent = &self.recent.points;
        if recent.dimension() != 0 || vectors.columns() == 0 {
            recent.require_dimension(vectors)?;
        }
        if self.shape().count + vectors.rows() > MAX_ITEMS {
            return Err(Error::TooLarge);
        }
        let kind = if self.shape().count == 0 {
            self.options.kind_for(vectors)
        } else {
            recent.kind().holding(vectors)
        };
        Ok(Batch(Points::of_items(vectors.view(), kind, &self.options)?.into_owned()))
    }

    /// [`add`](Self::add), for vectors that were checked.
    pub fn add_batch(&mut self, batch: &Batch, control: &Control) -> Result<()> {
        let is_linear = match self.finder {
            Finder::Tables(_) => true,
            _ => self.items.points.kind() == Kind::Sparse,
        };
        if is_linear
            && (self.recent.points.count() + batch.count()) * ITEMS_PER_RECENT < self.items.points.count()
        {
            return self.append(batch);
        }
        let before = self.shape().count;
        match self.recent.points.count() {
            0 => self.take_in(&batch.0, control),
            _ => self.take_in(&self.recent.points.joined(&batch.0)?, control),
        }?;
        self.mark_live(before);
        Ok(())
    }

    /// Appends vectors and only copies them. Every query scans them until [`settle`](Self::settle).
    pub fn append(&mut self, batch: &Batch) -> Result<()> {
        let before = self.shape().count;
        if before == 0 {
            return self.add_batch(batch, &Control::new());
        }
        if batch.0.kind() == self.recent.points.kind() {
            self.recent.extend(&batch.0)?;
        } else {
            self.recent = Items::scanned(self.recent.points.joined(&batch.0)?);
        }
        self.mark_live(before);
        Ok(())
    }

    /// Indexes the vectors that were only appended.
    pub fn settle(&mut self, control: &Control) -> Result<()> {
        match self.recent.points.count() {
            0 => Ok(()),
            count => self.take_in(&self.recent.points.kept(0..count)?, control),
        }
    }

    /// Whether there is such an item, and it was not removed.
    #[inline]
    pub fn contains(&self, item: u32) -> bool {
        self.live.as_ref().map_or((item as usize) < self.shape().count, |live| live.contains(item))
    }

    /// Hides an item from every query. It keeps its number and its room until [`compact`](Self::compact).
    pub fn remove(&mut self, item: u32) {
        let count = self.shape().count;
        self.live.get_or_insert_with(|| Subset::below(count)).set(item, false);
    }

    /// The number of items that were removed and still take room.
    pub fn removed(&self) -> usize {
        self.live.as_ref().map_or(0, |live| self.shape().count - live.count())
    }

    /// Drops the removed items, and renumbers the others. Returns for each former item whether it is kept.
    pub fn compact(&mut self, control: &Control) -> Result<Vec<bool>> {
        let keep: Vec<bool> = (0..self.shape().count as u32).map(|item| self.contains(item)).collect();
        self.settle(control)?;
        let changes = self.removed();
        if changes > 0 {
            let items = Items::new(self.items.points.kept((0..keep.len()).filter(|&item| keep[item]))?)?;
            if self.finder.suits(items.points.count(), changes) {
                self.items = items;
                self.live = None;
                self.follow(Change::Kept(&keep), changes);
            } else {
                (self.finder, self.items, self.live) =
                    (Finder::build(&items, &self.options, control)?, items, None);
            }
        }
        Ok(keep)
    }

    /// Puts `fresh`, which start with the recent items, among the items of the finder.
    fn take_in(&mut self, fresh: &Points<'_>, control: &Control) -> Result<()> {
        let (points, changes) = (&self.items.points, fresh.count());
        let recent = Items::scanned(fresh.kept(0..0)?);
        if self.finder.suits(points.count() + changes, changes) {
            if fresh.kind() == points.kind() {
                self.items.extend(fresh)?;
            } else {
                self.items = Items::new(points.joined(fresh)?)?;
            }
            self.recent = recent;
            self.follow(Change::Added(fresh), changes);
            return Ok(());
        }
        let items = Items::new(points.joined(fresh)?)?;
        (self.finder, self.items, self.recent) =
            (Finder::build(&items, &self.options, control)?, items, recent);
        Ok(())
    }

    /// Updates the finder in place, which can neither be interrupted nor fail: the items have changed already. A finder
    /// that is corrupted is made again. If the vectors are, whatever reads them says so.
    fn follow(&mut self, change: Change<'_>, changes: usize) {
        let control = &Control::new();
        let is_done = match (&mut self.finder, change) {
            (Finder::Codes(codes), _) => codes.update(self.items.points.count(), change, changes).is_ok(),
            (Finder::Tables(hashed), Change::Added(added)) => hashed.insert(added).is_ok(),
            (Finder::Tables(hashed), Change::Kept(keep)) => hashed.retain(keep).is_ok(),
            (Finder::Exact, _) => false,
        };
        if !is_done {
            self.finder = Finder::build(&self.items, &self.options, control).unwrap_or(Finder::Exact);
        }
    }

    fn mark_live(&mut self, first: usize) {
        let added = first as u32..self.shape().count as u32;
        if let Some(live) = &mut self.live {
            added.for_each(|item| live.set(item, true));
        }
    }
}

impl Finder {
    /// Whether it can follow so many changes, which leave so many items.
    fn suits(&self, items: usize, changes: usize) -> bool {
        match self {
            Self::Exact => changes * ITEMS_PER_CHANGE < items,
            Self::Codes(codes) => codes.suits(items, changes),
            Self::Tables(hashed) => hashed.suits(items),
        }
    }
}
