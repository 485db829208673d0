//! Exact search: a full scan for dense vectors, and inverted lists for sparse ones.

mod filter;
mod postings;
mod quantiser;
mod scan;
mod tiles;

use lp_core::Control;

use super::points::{Point, Points};
use super::subset::Among;
use super::{Kind, Result, cost};
use crate::store::{self, Builder, Store};
use crate::{Neighbour, Wanted};
use postings::Postings;
use tiles::{Scanned, TileCache};

/// A scan passes over the unmarked items while there are at most so many items for each marked one, and otherwise lists the
/// marked: for a batch, and for a few queries, which then lose the tiles that are kept.
const ITEMS_PER_MARKED: (usize, usize) = (2, 8);
/// The same for inverted lists.
const SPARSE_ITEMS_PER_MARKED: usize = 64;

/// The vectors of an index, with what exact search needs beside them.
pub struct Items<'a> {
    pub points: Points<'a>,
    postings: Option<Postings>,
    tile_cache: TileCache,
}

impl<'a> Items<'a> {
    pub fn new(points: Points<'a>) -> store::Result<Self> {
        let postings = (points.kind() == Kind::Sparse).then(|| Postings::new(&points)).transpose()?;
        Ok(Self { points, postings, tile_cache: TileCache::default() })
    }

    /// Items without inverted lists, which would have to be made again for each addition.
    pub fn scanned(points: Points<'a>) -> Self {
        Self { points, postings: None, tile_cache: TileCache::default() }
    }

    /// Appends points of the same kind.
    pub fn extend(&mut self, added: &Points<'_>) -> store::Result<()> {
        self.points.extend(added)?;
        self.tile_cache = TileCache::default();
        // Lists fail only for vectors that cannot be read, and a scan then says so.
        self.postings = self.postings.take().and_then(|_| Postings::new(&self.points).ok());
        Ok(())
    }

    pub fn into_owned(self) -> Items<'static> {
        Items { points: self.points.into_owned(), postings: self.postings, tile_cache: self.tile_cache }
    }

    pub fn open(store: &Store, metric: super::Metric) -> store::Result<Self> {
        let points = Points::open(store, metric)?;
        let postings = (points.kind() == Kind::Sparse).then(|| Postings::open(store)).transpose()?;
        Ok(Self { points, postings, tile_cache: TileCache::default() })
    }

    pub fn store<'b>(&'b self, builder: &mut Builder<'b>) -> store::Result<()> {
        self.postings.iter().try_for_each(|postings| postings.store(builder))?;
        self.points.store(builder)
    }

    /// The [time](cost) to find so many neighbours of one query in a batch of this size.
    pub fn cost(&self, query: &Point<'_>, neighbours: usize, batch: usize) -> store::Result<f64> {
        let (points, each) = (&self.points, cost::ranking(&self.points));
        Ok(match &self.postings {
            Some(postings) => postings.measures(query)? as f64 * each,
            None => cost::scanning(points, neighbours) + points.count() as f64 * each / batch as f64,
        })
    }

    /// The true neighbours of each query.
    pub fn search(
        &self,
        queries: &Points<'_>,
        wanted: &Wanted,
        control: &Control,
    ) -> Result<Vec<Vec<Neighbour>>> {
        self.search_among(queries, wanted, &Among::All, control)
    }

    /// The true neighbours of each query among some of the items.
    pub(super) fn search_among(
        &self,
        queries: &Points<'_>,
        wanted: &Wanted,
        among: &Among<'_>,
        control: &Control,
    ) -> Result<Vec<Vec<Neighbour>>> {
        let items_per_marked = match self.postings {
            Some(_) => SPARSE_ITEMS_PER_MARKED,
            None if queries.count() >= scan::MIN_FILTERED_QUERIES => ITEMS_PER_MARKED.0,
            None => ITEMS_PER_MARKED.1,
        };
        let points = &self.points;
        let listed: Vec<u32>;
        let (list, marks) = match among {
            Among::Listed(list) => (Some(&list[..]), None),
            Among::Marked(marks) if marks.count() * items_per_marked < points.count() => {
                listed = marks.iter().collect();
                (Some(&listed[..]), None)
            }
            _ => (None, among.marks()),
        };
        match (&self.postings, list) {
            (Some(postings), None) => postings.search(points, queries, wanted, marks, control),
            _ => scan::search(Scanned { points, list }, marks, &self.tile_cache, queries, wanted, control),
        }
    }
}
