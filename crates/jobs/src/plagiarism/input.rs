//! The submissions, their sources and templates, and the files among them that gave no text.

use std::path::{Component, Path, PathBuf};

use formats::documents::{self, Document, Unreadable};
use formats::{Message, message};
use lsh::passages::{self, Archive};
use serde::Serialize;

use crate::index::{IndexFile, Metric};
use crate::{Error, Result};

/// All that a check reads.
pub struct Input {
    /// The documents to check. Their ids should differ.
    pub submissions: Vec<Document>,
    /// What they are compared with.
    pub sources: Sources,
    /// Texts that every submission may contain.
    pub templates: Vec<Document>,
    /// The submissions and sources that gave no text.
    pub not_checked: Vec<NotChecked>,
    /// What was passed over in reading.
    pub notices: Vec<Message>,
}

/// What submissions are compared with.
pub enum Sources {
    /// Each other.
    EachOther,
    /// Documents in memory.
    Documents(Vec<Document>),
    /// A saved index of passages.
    Index(Box<IndexFile>),
    /// Texts that stay where the caller has them. A copy would take half as long as the check.
    Borrowed(Box<dyn TextList>),
}

/// Texts with ids, in the caller's own form.
pub trait TextList: Send + Sync {
    /// Their number.
    fn count(&self) -> usize;

    /// The texts in order.
    fn texts(&self) -> Result<Vec<&str>>;

    /// The id of the one at this place, from 0.
    fn id(&self, place: usize) -> String;
}

/// A file or record that gave no text. Nothing is known of its overlap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NotChecked {
    /// Its path, or `file:line`.
    pub id: String,
    /// What it was given as.
    pub role: Role,
    /// Why it gave no text.
    pub cause: Message,
}

/// What a document was given as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// To be checked.
    Submission,
    /// To be compared with.
    Source,
}

impl NotChecked {
    fn new(Unreadable { id, error }: Unreadable, role: Role) -> Self {
        let line = error.line.filter(|_| id == error.file).map(|line| format!("line {line}: "));
        Self { id, role, cause: message!("{}{}", line.unwrap_or_default(), error.cause) }
    }

    /// Its id, with its role unless that is the usual one.
    pub(super) fn label(&self) -> String {
        format!("{}{}", self.id, if self.role == Role::Source { " (a source)" } else { "" })
    }
}

impl Input {
    /// Submissions that are compared with each other.
    pub fn new(submissions: Vec<Document>) -> Self {
        Self {
            submissions,
            sources: Sources::EachOther,
            templates: Vec::new(),
            not_checked: Vec::new(),
            notices: Vec::new(),
        }
    }

    /// Reads files and folders. `sources` may be one saved index, or empty. A submission or source that cannot be
    /// read is noted and the rest go on; a template that cannot be read is an error.
    pub fn read(
        submissions: &[PathBuf],
        sources: &[PathBuf],
        templates: &[PathBuf],
        layout: &documents::Options,
    ) -> Result<Self> {
        let mut input = Self::new(Vec::new());
        input.read_templates(templates, layout)?;
        input.read_submissions(submissions, layout)?;
        input.read_sources(sources, layout)?;
        Ok(input)
    }

    /// The first step of [`read`](Self::read).
    pub fn read_templates(&mut self, paths: &[PathBuf], layout: &documents::Options) -> Result<()> {
        let whole_files = documents::Options { format: None, ..layout.clone() };
        if !paths.is_empty() {
            self.templates = documents::read(paths, &whole_files)?.complete()?.documents;
        }
        Ok(())
    }

    /// The second step of [`read`](Self::read).
    pub fn read_submissions(&mut self, paths: &[PathBuf], layout: &documents::Options) -> Result<()> {
        self.submissions = self.read_documents(paths, Role::Submission, layout)?;
        Ok(())
    }

    /// The third step of [`read`](Self::read).
    pub fn read_sources(&mut self, paths: &[PathBuf], layout: &documents::Options) -> Result<()> {
        self.sources = match (paths.iter().find(|path| IndexFile::is_index(path)), paths.len()) {
            (None, 0) => Sources::EachOther,
            (None, _) => Sources::Documents(self.read_documents(paths, Role::Source, layout)?),
            (Some(path), 1) => Sources::Index(Box::new(IndexFile::open(path)?)),
            (Some(path), _) => {
                let cause = "an index must be the only source; extend it with `nearopt index add`";
                return Err(formats::Error::new(path.display(), cause).into());
            }
        };
        Ok(())
    }

    fn read_documents(
        &mut self,
        paths: &[PathBuf],
        role: Role,
        layout: &documents::Options,
    ) -> Result<Vec<Document>> {
        let read = documents::read(paths, layout)?;
        if role == Role::Submission {
            read.require_unique_ids()?;
        }
        self.notices.extend(read.notices);
        self.not_checked
            .extend(read.unreadable.into_iter().map(|unreadable| NotChecked::new(unreadable, role)));
        Ok(read.documents)
    }

    /// A check of nothing, or against nothing, would read as a clean result.
    pub(super) fn validate(&self) -> Result<()> {
        let first_unreadable = |role: Role| self.not_checked.iter().find(|file| file.role == role);
        if self.submissions.is_empty() && first_unreadable(Role::Submission).is_none() {
            return Err(Error::invalid("there are no submissions to check"));
        }
        if self.sources.count() == Some(0) {
            let cause =
                first_unreadable(Role::Source).map(|file| message!("; {}: {}", &file.id, file.cause.clone()));
            return Err(Error::invalid(message!(
                "there are no sources to compare with{}",
                cause.unwrap_or_default()
            )));
        }
        Ok(())
    }

    pub(super) fn source_name(&self, source: usize) -> Result<String> {
        Ok(match &self.sources {
            Sources::EachOther => self.submissions[source].id.clone(),
            Sources::Documents(documents) => documents[source].id.clone(),
            Sources::Index(index) => index.id(source as u32)?.to_string(),
            Sources::Borrowed(list) => list.id(source),
        })
    }
}

impl Sources {
    pub(super) fn count(&self) -> Option<usize> {
        match self {
            Self::EachOther => None,
            Self::Documents(documents) => Some(documents.len()),
            Self::Index(index) => Some(index.items()),
            Self::Borrowed(list) => Some(list.count()),
        }
    }

    pub(super) fn archive(&self) -> Result<Option<Archive<'_>>> {
        Ok(Some(match self {
            Self::EachOther => return Ok(None),
            Self::Documents(documents) => Archive::of(&texts(documents))?,
            Self::Borrowed(list) => Archive::of(&list.texts()?)?,
            Self::Index(index) => {
                index.expect_metric(Metric::Passages)?;
                let archive = Archive::open(index.store()).map_err(|error| index.error(error))?;
                lsh::store::ensure(archive.len() == index.items(), "ids and texts")
                    .map_err(|error| index.error(error))?;
                archive
            }
        }))
    }

    /// An error as the user should see it: a fault of a saved index names its file.
    pub(super) fn error(&self, error: passages::Error) -> Error {
        match (self, error) {
            (Self::Index(index), passages::Error::Store(error)) => index.error(error),
            (_, error) => error.into(),
        }
    }
}

pub(super) fn texts(documents: &[Document]) -> Vec<&str> {
    documents.iter().map(|document| &*document.text).collect()
}

/// Whether two ids are equal, or are paths to one file. Equal file names are not enough: two students may both
/// hand in `essay.pdf`.
pub(super) fn are_one_name(a: &str, b: &str) -> bool {
    let parts = |id| Path::new(id).components().filter(|part| *part != Component::CurDir);
    let file = |id| std::fs::canonicalize(id).ok().filter(|path| path.is_file());
    parts(a).eq(parts(b)) || file(a).is_some_and(|first| Some(first) == file(b))
}
