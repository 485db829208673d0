//! The kinds of index behind one type. Items have numbers here; ids are the caller's concern.

use lp_core::{Control, Progress};
use lsh::Wanted;
use lsh::passages::Archive;
use lsh::store::{Builder, Store};
use lsh::vectors::Answers;
use serde_json::{Map, Value};

use super::{Data, Fault, Metric, Options, jaccard, passages, vectors};

pub enum Engine<'a> {
    Vectors(Box<vectors::Index<'a>>),
    Jaccard(Box<jaccard::Index>),
    Passages(Box<Archive<'a>>),
}

impl<'a> Engine<'a> {
    pub fn build(data: Data<'a>, options: &Options, control: &Control) -> Result<Self, Fault> {
        Ok(match options.metric {
            Metric::Cosine | Metric::L1 | Metric::L2 => {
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
            Metric::Cosine | Metric::L1 | Metric::L2 => Self::Vectors(vectors::Index::open(store)?.into()),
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

    pub fn count(&self) -> usize {
        match self {
            Self::Vectors(index) => index.count(),
            Self::Jaccard(index) => index.sets().len(),
            Self::Passages(archive) => archive.len(),
        }
    }

    /// The number of items that `data` adds.
    pub fn count_in(&self, data: Data<'_>) -> Result<usize, Fault> {
        match self {
            Self::Vectors(index) => Ok(index.aligned(data.table()?)?.rows()),
            _ => Ok(data.texts()?.len()),
        }
    }

    pub fn add(self, data: Data<'a>, control: &Control) -> Result<Self, Fault> {
        match self {
            Self::Vectors(index) => Ok(Self::Vectors(index.add(data.table()?, control)?.into())),
            Self::Jaccard(mut index) => index.add(&data.texts()?, control).map(|()| Self::Jaccard(index)),
            Self::Passages(mut archive) => {
                control.report(Progress::stage("fingerprinting"));
                archive.add(&data.texts()?)?;
                Ok(Self::Passages(archive))
            }
        }
    }

    pub fn retain(self, keep: &[bool], control: &Control) -> Result<Self, Fault> {
        match self {
            Self::Vectors(index) => Ok(Self::Vectors(index.retain(keep, control)?.into())),
            Self::Jaccard(mut index) => index.retain(keep).map(|()| Self::Jaccard(index)),
            Self::Passages(mut archive) => Ok(archive.retain(keep).map(|()| Self::Passages(archive))?),
        }
    }

    pub fn query(&self, data: Data<'_>, wanted: &Wanted, control: &Control) -> Result<Answers, Fault> {
        match self {
            Self::Vectors(index) => index.query(data.table()?, wanted, control),
            Self::Jaccard(index) => {
                Ok(Answers { neighbours: index.query(&data.texts()?, wanted, control)?, exact: 0 })
            }
            Self::Passages(_) => Err(crate::Error::invalid(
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
