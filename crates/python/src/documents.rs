//! Documents in memory or in files, as `nearopt._documents.Documents` holds them.

use std::path::{Path, PathBuf};

use formats::Output;
use formats::documents::{Corpus, Document, Format, Options};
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
        let (Parsed::<Option<Format>>(format), text_field, id_field) = object.getattr("layout")?.extract()?;
        Ok(Self::Files(object.getattr("paths")?.extract()?, Options { format, text_field, id_field }))
    }
}

/// Copies of texts, for the commands that own their documents. Those with no ids go by their places from 0.
pub fn owned(texts: &Texts, ids: Option<Vec<String>>) -> Result<Vec<Document>> {
    let texts = texts.all()?;
    let ids = ids.unwrap_or_else(|| (0..texts.len()).map(|place| place.to_string()).collect());
    if ids.len() != texts.len() {
        return Err(Error::invalid(format!("there are {} ids for {} texts", ids.len(), texts.len())));
    }
    Ok(ids.into_par_iter().zip(texts).map(|(id, text)| Document { id, text: text.into() }).collect())
}

/// Opens an output, unless it is one of the files that the inputs name.
pub fn output_beside(inputs: &[PathBuf], path: Option<&Path>) -> Result<Option<Output>> {
    let Some(path) = path else { return Ok(None) };
    formats::refuse_overwrite(Corpus::open(inputs, &Options::default())?.files(), [path])?;
    Ok(Some(Output::create(path)?))
}

impl Documents {
    /// The files and folders, if any.
    pub fn paths(&self) -> &[PathBuf] {
        if let Self::Files(paths, _) = self { paths } else { &[] }
    }
}
