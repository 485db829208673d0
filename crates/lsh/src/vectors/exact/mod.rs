//! Exact search: a full scan for dense vectors, and inverted lists for sparse ones.

mod filter;
mod postings;
mod quantiser;
mod scan;
mod tiles;

use lp_core::Control;

use super::points::{Point, Points};
use super::{Kind, Result, cost};
use crate::store::{self, Builder, Store};
use crate::{Neighbour, Wanted};
use postings::Postings;
use tiles::TileCache;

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
        match &self.postings {
            Some(postings) => postings.search(&self.points, queries, wanted, control),
            None => scan::search(&self.points, &self.tile_cache, queries, wanted, control),
        }
    }
}
