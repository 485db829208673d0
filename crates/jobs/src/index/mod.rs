//! `index`: saved indexes for similarity search.
//!
//! ```
//! use formats::matrix::Table;
//! use jobs::index::{Data, Id, Index, Metric, Options, Query};
//! use lp_core::{Control, Dense, Matrix};
//!
//! let table = Table::from(Matrix::from(Dense::new(3, 2, vec![0_u8, 0, 3, 4, 9, 9])?));
//! let index = Index::build(Data::Vectors(&table), &Options::new(Metric::L2), &Control::new())?;
//! let found = index.query(Data::Vectors(&table), &Query { k: Some(2), ..Query::default() }, &Control::new())?;
//! assert_eq!((&found.neighbours[0][1].id, found.neighbours[0][1].distance), (&Id::Number(1), 5.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod change;
mod edit;
mod engine;
mod fault;
mod file;
mod ids;
pub(crate) mod jaccard;
mod job;
mod list;
mod lock;
mod options;
mod passages;
mod query;
mod report;
mod vectors;

use serde::{Deserialize, Serialize};

pub use change::{Change, Items};
pub use edit::Edit;
use fault::Fault;
pub use file::IndexFile;
pub use ids::Id;
use ids::Ids;
pub use job::{Data, Index, read_documents};
pub use list::read_ids;
pub use lock::Lock;
pub use lsh::vectors::{Method, Values};
pub use options::{Options, Query};
pub use query::Search;
pub use report::{Action, Description, Found, Hit};

/// What an index compares. The order of the variants is stored, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// 1 − the cosine of the angle between vectors.
    Cosine,
    /// The sum of absolute differences between vectors.
    L1,
    /// Euclidean distance between vectors.
    L2,
    /// 1 − the Jaccard similarity of documents' shingles.
    Jaccard,
    /// Passages that documents share.
    Passages,
    /// 1 − the inner product of vectors.
    Dot,
}

impl Metric {
    /// Whether it compares documents, and not vectors.
    pub fn takes_documents(self) -> bool {
        matches!(self, Self::Jaccard | Self::Passages)
    }
}

impl std::fmt::Display for Metric {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
