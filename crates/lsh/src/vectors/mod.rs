//! A saved index of vectors, for the nearest neighbours by cosine, ℓ1 or Euclidean distance. Every distance
//! that it reports is exact; the methods differ in which items they measure.
//!
//! ```
//! use lsh::vectors::{Index, Metric, Options};
//! use lsh::{Control, Dense, Wanted};
//!
//! let items = Dense::from_fn(5000, 2, |row, column| [row / 100, row % 100][column] as f32);
//! let index = Index::build(items.into(), &Options::new(Metric::L1), &Control::new())?;
//!
//! let query = Dense::new(1, 2, vec![12.25_f32, 34.0])?;
//! let nearest = index.search(&query.into(), &Wanted::nearest(3), &Control::new())?.neighbours[0][0];
//! assert_eq!((nearest.item, nearest.distance), (1234, 0.25));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod codes;
mod cost;
pub mod duplicates;
mod error;
mod exact;
mod hashed;
mod options;
mod points;
mod ranking;
mod rows;
mod sample;
mod subset;
#[cfg(test)]
mod tests;

use lp_core::{Control, Matrix};

use crate::store::{self, Builder, Store};
use crate::{Bands, Neighbour, Wanted};
use codes::Codes;
pub use codes::{Coding, Level};
pub use error::{Error, Flaw, Result};
use exact::Items;
pub use hashed::Guarantee;
use hashed::Hashed;
pub use options::{Method, Metric, Options};
use points::Points;
use rows::Rows;
pub use rows::{Kind, Shape};
pub use subset::Subset;

/// The most vectors in an index.
pub const MAX_ITEMS: usize = 1 << 31;
/// The most dimensions of a dense vector.
pub const MAX_DIMENSIONS: usize = 1 << 20;

/// Vectors, numbered from 0 in the order of their insertion, and a way to find the near ones.
pub struct Index<'a> {
    options: Options,
    items: Items<'a>,
    finder: Finder,
}

enum Finder {
    Exact,
    Codes(Box<Codes>),
    Tables(Box<Hashed>),
}

/// What an index uses to find candidates.
#[derive(Clone, Debug, PartialEq)]
pub enum Structure {
    /// Every item is compared. `Auto` does this for few or sparse vectors, and for a recall near 1.
    Exact,
    /// Bit codes in cells.
    Codes(Coding),
    /// Hash tables.
    Tables {
        /// What they promise.
        guarantee: Guarantee,
        /// Their number, and the hashes in each key.
        bands: Bands,
    },
}

/// The answers to a batch of queries.
#[derive(Clone, Debug, PartialEq)]
pub struct Answers {
    /// For each query, its neighbours, nearest first.
    pub neighbours: Vec<Vec<Neighbour>>,
    /// How many of the queries were compared with every item.
    pub exact: usize,
}

impl<'a> Index<'a> {
    /// Indexes the rows of a matrix, which stay borrowed if they are. Sparse rows are made dense, except for cosine.
    pub fn build(vectors: Matrix<'a>, options: &Options, control: &Control) -> Result<Self> {
        options.check()?;
        if vectors.rows() == 0 || vectors.columns() == 0 {
            return Err(Error::Empty);
        }
        let kind = match Kind::of(&vectors) {
            Kind::Sparse if options.metric != Metric::Cosine => Kind::U8.holding(&vectors),
            // Text formats give doubles, also for pixels and counts.
            Kind::F64 if Kind::U8.holding(&vectors) == Kind::U8 => Kind::U8,
            kind => kind,
        };
        let items = Items::new(Points::new(options.metric, Rows::new(vectors, kind)?)?)?;
        Ok(Self { options: *options, finder: Finder::build(&items, options, control)?, items })
    }

    /// The index in a store. Its vectors, codes and tables are read as queries need them.
    pub fn open(store: &Store) -> Result<Self> {
        let options: Options = store.record("vectors.options")?;
        options.check().map_err(store::Error::damaged)?;
        let items = Items::open(store, options.metric)?;
        let finder = if store.has("vectors.codes") {
            Finder::Codes(Box::new(Codes::open(store, &items.points)?))
        } else if store.has("vectors.tables") {
            Finder::Tables(Box::new(Hashed::open(store, &items.points)?))
        } else {
            Finder::Exact
        };
        Ok(Self { options, items, finder })
    }

    /// Adds the index to a store.
    pub fn store<'b>(&'b self, builder: &mut Builder<'b>) -> store::Result<()> {
        builder.record("vectors.options", &self.options);
        match &self.finder {
            Finder::Exact => {}
            Finder::Codes(codes) => codes.store(builder)?,
            Finder::Tables(hashed) => hashed.store(builder)?,
        }
        self.items.store(builder)
    }

    /// What it was built with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The kind, number and dimension of its vectors.
    pub fn shape(&self) -> Shape {
        self.items.points.rows.shape()
    }

    /// What it uses to find candidates.
    pub fn structure(&self) -> Structure {
        match &self.finder {
            Finder::Exact => Structure::Exact,
            Finder::Codes(codes) => Structure::Codes(codes.coding()),
            Finder::Tables(hashed) => {
                Structure::Tables { guarantee: hashed.guarantee, bands: hashed.bands() }
            }
        }
    }

    /// The index with these vectors after its own. Nothing is rounded: if they need a wider kind, all get it.
    /// Takes time and memory for all the vectors, so add many at once.
    pub fn add(self, vectors: &Matrix<'_>, control: &Control) -> Result<Index<'static>> {
        let added = self.items.points.like(vectors)?;
        let items = Items::new(self.items.points.joined(&added)?)?;
        self.changed(items, Change::Added(&added), control)
    }

    /// The index with only the vectors whose entry in `keep` is true, renumbered. Panics unless each has one.
    pub fn retain(self, keep: &[bool], control: &Control) -> Result<Index<'static>> {
        assert_eq!(keep.len(), self.shape().count, "each vector needs an entry");
        let kept: Vec<usize> = (0..keep.len()).filter(|&item| keep[item]).collect();
        let items = Items::new(self.items.points.select(&kept)?)?;
        self.changed(items, Change::Kept(keep), control)
    }

    fn changed(self, items: Items<'static>, change: Change<'_>, control: &Control) -> Result<Index<'static>> {
        let Self { options, mut finder, items: before } = self;
        let count = items.points.count();
        let changes = count.abs_diff(before.points.count());
        match (&mut finder, change) {
            (Finder::Codes(codes), change) if codes.suits(count, changes) => {
                codes.update(&items, change, changes, &options, control)?;
            }
            (Finder::Tables(hashed), Change::Added(added)) if hashed.suits(count) => hashed.insert(added)?,
            (Finder::Tables(hashed), Change::Kept(keep)) if hashed.suits(count) => hashed.retain(keep)?,
            _ => finder = Finder::build(&items, &options, control)?,
        }
        Ok(Index { options, items, finder })
    }

    /// The wanted neighbours of each row of `queries`.
    pub fn search(&self, queries: &Matrix<'_>, wanted: &Wanted, control: &Control) -> Result<Answers> {
        if wanted.count == 0 || wanted.radius.is_nan() || wanted.radius < 0.0 {
            return Err(Error::Option(
                "a query asks for at least one neighbour, within a radius that is not negative",
            ));
        }
        let (points, queries) = (&self.items.points, &self.items.points.like(queries)?);
        let found = match &self.finder {
            Finder::Exact => vec![None; queries.count()],
            Finder::Codes(codes) => {
                codes.search(points, queries, wanted, self.options.recall, None, control)?
            }
            Finder::Tables(hashed) => hashed.search(&self.items, queries, wanted, control)?,
        };
        let left: Vec<usize> = (0..found.len()).filter(|&query| found[query].is_none()).collect();
        let mut exact = match left.len() {
            0 => Vec::new(),
            all if all == found.len() => self.items.search(queries, wanted, control)?,
            _ => self.items.search(&queries.select(&left)?, wanted, control)?,
        }
        .into_iter();
        let neighbours = found.into_iter().filter_map(|found| found.or_else(|| exact.next())).collect();
        Ok(Answers { neighbours, exact: left.len() })
    }

    /// About how many of its vectors so many queries read, to tell whether it pays to read the whole store first.
    pub fn vectors_read(&self, queries: usize, wanted: &Wanted) -> usize {
        let each = match &self.finder {
            Finder::Codes(codes) => codes.candidates(wanted).unwrap_or(self.shape().count),
            // Tables and inverted lists read what the queries lead them to.
            Finder::Tables(_) => 1,
            Finder::Exact if self.shape().kind == Kind::Sparse => 1,
            Finder::Exact => self.shape().count,
        };
        queries.saturating_mul(each)
    }
}

#[derive(Clone, Copy)]
enum Change<'a> {
    Added(&'a Points<'a>),
    Kept(&'a [bool]),
}

impl Finder {
    fn build(items: &Items<'_>, options: &Options, control: &Control) -> Result<Self> {
        Ok(match options.method {
            Method::Auto if Codes::are_useful(&items.points, options) => {
                Self::Codes(Box::new(Codes::build(items, options, control)?))
            }
            Method::Tables if items.points.count() > 0 => {
                Self::Tables(Box::new(Hashed::build(items, options, control)?))
            }
            _ => Self::Exact,
        })
    }
}
