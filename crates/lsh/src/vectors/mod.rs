//! A saved index of vectors, for the nearest neighbours by cosine, inner product, ℓ1 or Euclidean distance. Every distance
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

mod change;
mod codes;
mod cost;
pub mod duplicates;
mod error;
mod exact;
mod hashed;
mod options;
mod points;
mod ranking;
pub(crate) mod rounded;
mod rows;
mod sample;
mod search;
mod subset;
#[cfg(test)]
mod tests;

use lp_core::{Control, Matrix};

use crate::Bands;
use crate::store::{self, Builder, Store, ensure};
pub use change::Batch;
use change::Change;
use codes::Codes;
pub use codes::{Coding, Level};
pub use error::{Error, Flaw, Result};
use exact::Items;
pub use hashed::Guarantee;
use hashed::Hashed;
pub use options::{Method, Metric, Options, Values};
use points::Points;
pub use rows::{Kind, Shape};
pub use search::{Answers, Scope};
pub use subset::Subset;

/// The most vectors in an index.
pub const MAX_ITEMS: usize = 1 << 31;
/// The most dimensions of a dense vector.
pub const MAX_DIMENSIONS: usize = 1 << 20;

/// Vectors, numbered from 0 in the order of their insertion, and a way to find the near ones.
pub struct Index<'a> {
    options: Options,
    /// The items that the finder knows.
    items: Items<'a>,
    finder: Finder,
    /// The items after those, which every query scans. Their kind holds the values of all.
    recent: Items<'static>,
    /// The items that were not removed, if any was.
    live: Option<Subset>,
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

impl<'a> Index<'a> {
    /// Indexes the rows of a matrix, which stay borrowed if they are. Sparse rows are made dense, except for cosine.
    /// There may be no rows, and then no columns either: the first vectors to be added decide.
    pub fn build(vectors: Matrix<'a>, options: &Options, control: &Control) -> Result<Self> {
        options.check()?;
        let kind = options.kind_for(&vectors);
        let items = Items::new(Points::of_items(vectors, kind, options)?)?;
        Self::of(*options, Finder::build(&items, options, control)?, items)
    }

    fn of(options: Options, finder: Finder, items: Items<'a>) -> Result<Self> {
        Ok(Self { options, recent: Items::scanned(items.points.kept(0..0)?), items, finder, live: None })
    }

    /// The same index, with its own copy of what it borrows.
    pub fn into_owned(self) -> Index<'static> {
        let Self { options, items, finder, recent, live } = self;
        Index { options, items: items.into_owned(), finder, recent, live }
    }

    /// The index in a store. Its vectors, codes and tables are read as queries need them.
    pub fn open(store: &Store) -> Result<Self> {
        let mut options: Options = store.record("vectors.options")?;
        options.check().map_err(store::Error::damaged)?;
        let items = Items::open(store, options.metric)?;
        options.values = items.points.kind().rounding();
        let finder = if store.has("vectors.codes") {
            Finder::Codes(Box::new(Codes::open(store, &items.points)?))
        } else if store.has("vectors.tables") {
            Finder::Tables(Box::new(Hashed::open(store, &items.points)?))
        } else {
            Finder::Exact
        };
        let mut index = Self::of(options, finder, items)?;
        if store.has("vectors.recent") {
            let recent = Store::open(store.section::<u8>("vectors.recent")?.all()?.to_vec())?;
            index.append(&Batch::open(&recent, &index)?)?;
        }
        if store.has("vectors.removed") {
            for &item in store.section::<u32>("vectors.removed")?.all()? {
                ensure(index.contains(item), "items")?;
                index.remove(item);
            }
        }
        Ok(index)
    }

    /// Adds the index to a store, with any removed vectors that [`compact`](Self::compact) has not dropped.
    pub fn store<'b>(&'b self, builder: &mut Builder<'b>) -> store::Result<()> {
        builder.record("vectors.options", &self.options);
        match &self.finder {
            Finder::Exact => {}
            Finder::Codes(codes) => codes.store(builder)?,
            Finder::Tables(hashed) => hashed.store(builder)?,
        }
        if self.recent.points.count() > 0 {
            let mut recent = Builder::default();
            self.recent.points.store(&mut recent)?;
            builder.section("vectors.recent", recent.into_bytes());
        }
        if self.removed() > 0 {
            let removed = (0..self.shape().count as u32).filter(|&item| !self.contains(item));
            builder.section("vectors.removed", Vec::from_iter(removed));
        }
        self.items.store(builder)
    }

    /// What it was built with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The kind, number and dimension of its vectors, with the [removed](Self::removed) ones.
    #[inline]
    pub fn shape(&self) -> Shape {
        let recent = self.recent.points.rows.shape();
        Shape { count: self.items.points.count() + recent.count, ..recent }
    }

    /// What it uses to find candidates.
    pub fn structure(&self) -> Structure {
        match &self.finder {
            Finder::Exact => Structure::Exact,
            Finder::Codes(codes) => Structure::Codes(codes.coding(self.options.recall)),
            Finder::Tables(hashed) => {
                Structure::Tables { guarantee: hashed.guarantee, bands: hashed.bands() }
            }
        }
    }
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
