//! The kinds of index behind one type. Items have numbers here; ids are the caller's concern.

use formats::message;
use lp_core::{Control, Progress};
use lsh::Wanted;
use lsh::passages::Archive;
use lsh::store::{Builder, Store};
use lsh::vectors::{Answers, Scope};
use serde_json::{Map, Value};

use super::{Data, Fault, Metric, Options, jaccard, passages, vectors};
use crate::Error;

pub enum Engine<'a> {
    Vectors(Box<vectors::Index<'a>>),
    Jaccard(Box<jaccard::Index>),
    Passages(Box<Archive<'a>>),
}

impl<'a> Engine<'a> {
    pub fn build(data: Data<'a>, options: &Options, control: &Control) -> Result<Self, Fault> {
        Ok(match options.metric {
            Metric::Cosine | Metric::L1 | Metric::L2 | Metric::Dot => {
                Self::Vectors(vectors::Index::build(data.table()?, &options.for_vectors()?, control)?.into())
            }
            Metric::Jaccard => Self::Jaccard(
                jaccard::Index::build(&data.texts()?, options.for_documents()?, control)?.into(),
            ),
            Metric::Passages => {
                Self::Passages(passages::build(&data.texts()?, options.for_documents()?, control)?.into())
            }
        })
    }

    pub fn open(store: &Store, metric: Metric) -> Result<Self, Fault> {
        Ok(match metric {
            Metric::Cosine | Metric::L1 | Metric::L2 | Metric::Dot => {
                Self::Vectors(vectors::Index::open(store)?.into())
            }
            Metric::Jaccard => Self::Jaccard(jaccard::Index::open(store)?.into()),
            Metric::Passages => Self::Passages(Archive::open(store)?.into()),
        })
    }

    pub fn store<'b>(&'b self, builder: &mut Builder<'b>) -> Result<(), Fault> {
        match self {
            Self::Vectors(index) => index.store(builder),
            Self::Jaccard(index) => index.store(builder),
            Self::Passages(archive) => Ok(archive.store(builder)?),
        }
    }

    /// The number of items, with the removed ones that still have a place.
    pub fn count(&self) -> usize {
        match self {
            Self::Vectors(index) => index.vectors.shape().count,
            Self::Jaccard(index) => index.sets().len(),
            Self::Passages(archive) => archive.len(),
        }
    }

    /// The number of removed items that still have a place.
    #[inline]
    pub fn removed(&self) -> usize {
        if let Self::Vectors(index) = self { index.vectors.removed() } else { 0 }
    }

    #[inline]
    pub fn contains(&self, item: u32) -> bool {
        if let Self::Vectors(index) = self {
            index.vectors.contains(item)
        } else {
            (item as usize) < self.count()
        }
    }

    /// Does nothing for vectors.
    pub fn add_documents(&mut self, data: Data<'a>, control: &Control) -> Result<(), Fault> {
        match self {
            Self::Vectors(_) => Ok(()),
            Self::Jaccard(index) => index.add(&data.texts()?, control),
            Self::Passages(archive) => {
                control.report(Progress::stage("fingerprinting"));
                Ok(archive.add(&data.texts()?)?)
            }
        }
    }

    /// If that renumbers the others, returns for each former item whether it is kept.
    pub fn remove(&mut self, items: &[u32]) -> Result<Option<Vec<bool>>, Fault> {
        let keep = |count| {
            let mut keep = vec![true; count];
            items.iter().for_each(|&item| keep[item as usize] = false);
            keep
        };
        let keep = (!items.is_empty() && !matches!(self, Self::Vectors(_))).then(|| keep(self.count()));
        match (self, &keep) {
            (Self::Vectors(index), _) => items.iter().for_each(|&item| index.vectors.remove(item)),
            (Self::Jaccard(index), Some(keep)) => index.retain(keep)?,
            (Self::Passages(archive), Some(keep)) => archive.retain(keep)?,
            (_, None) => {}
        }
        Ok(keep)
    }

    pub fn search(
        &self,
        queries: Option<Data<'_>>,
        wanted: &Wanted,
        scope: &Scope<'_>,
        control: &Control,
    ) -> Result<Answers, Fault> {
        match (self, queries) {
            (Self::Vectors(index), Some(queries)) => index.search(queries.table()?, wanted, scope, control),
            (Self::Vectors(index), None) => Ok(index.vectors.search_items(wanted, scope, control)?),
            (Self::Jaccard(_), _) if scope.recall.is_some() => {
                Err(Error::invalid(message!("an index of documents takes <recall> only when it is built")))?
            }
            (Self::Jaccard(index), Some(queries)) => {
                Ok(Answers { neighbours: index.query(&queries.texts()?, wanted, control)?, exact: 0 })
            }
            (Self::Jaccard(_), None) => Err(Error::invalid(
                "only vectors give each item's neighbours; dedup finds the similar pairs of documents",
            ))?,
            (Self::Passages(_), _) => Err(Error::invalid(
                "an index of passages is searched with `nearopt plagiarism DOCUMENT --sources INDEX`",
            ))?,
        }
    }

    pub fn details(&self) -> Map<String, Value> {
        match self {
            Self::Vectors(index) => index.details(),
            Self::Jaccard(index) => index.details(),
            Self::Passages(archive) => passages::details(archive),
        }
    }
}
