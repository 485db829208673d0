//! Documents in memory or in files, as `nearopt._documents.Documents` holds them.

use std::path::PathBuf;

use formats::documents::{Document, Options};
use jobs::plagiarism::TextList;
use jobs::{Error, Result};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::objects::Parsed;
use crate::texts::Texts;

/// Texts with their ids.
pub enum Documents {
    /// Texts, and an id for each if they have any.
    Memory(Texts, Option<Vec<String>>),
    /// Files and folders, and how to read them.
    Files(Vec<PathBuf>, Options),
}

impl FromPyObject<'_, '_> for Documents {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let texts = object.getattr("texts")?;
        if !texts.is_none() {
            return Ok(Self::Memory(texts.extract()?, object.getattr("names")?.extract()?));
        }
        let Parsed(layout) = object.getattr("layout")?.extract()?;
        Ok(Self::Files(object.getattr("paths")?.extract()?, layout))
    }
}

/// Texts in memory with their ids.
pub struct Named {
    texts: Texts,
    ids: Option<Vec<String>>,
    /// Without ids, texts go by their places from 0: as `list[3]` if their list has a name.
    list: Option<&'static str>,
}

impl Named {
    /// Fails unless there is an id for each text, or none at all.
    pub fn new(texts: Texts, ids: Option<Vec<String>>, list: Option<&'static str>) -> Result<Self> {
        match ids.as_ref().map(Vec::len).filter(|&ids| ids != texts.count()) {
            Some(ids) => Err(Error::invalid(format!("there are {ids} ids for {} texts", texts.count()))),
            None => Ok(Self { texts, ids, list }),
        }
    }

    /// Copies, for the commands that own their documents.
    pub fn copied(&self) -> Result<Vec<Document>> {
        let texts = self.texts()?.into_par_iter().enumerate();
        Ok(texts.map(|(place, text)| Document { id: self.id(place), text: text.into() }).collect())
    }
}

impl TextList for Named {
    fn count(&self) -> usize {
        self.texts.count()
    }

    fn texts(&self) -> Result<Vec<&str>> {
        self.texts.all()
    }

    fn id(&self, place: usize) -> String {
        match (&self.ids, self.list) {
            (Some(ids), _) => ids[place].clone(),
            (None, Some(list)) => format!("{list}[{place}]"),
            (None, None) => place.to_string(),
        }
    }
}

impl Documents {
    /// The files and folders, if any.
    pub fn paths(&self) -> &[PathBuf] {
        if let Self::Files(paths, _) = self { paths } else { &[] }
    }
}
