//! The submissions, their sources and templates, and the files among them that gave no text.

use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use formats::documents::{self, Document, Unreadable};
use formats::extract::Omission;
use formats::submissions::{self, Submissions};
use formats::{Message, message};
use lsh::passages::{self, Archive};
use serde::Serialize;

use super::identity::identity;
use crate::index::{IndexFile, Metric};
use crate::{Error, Result};

/// All that a check reads.
#[derive(Default)]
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
    /// By a submission's id, what its files hold besides its text.
    pub(super) omissions: HashMap<String, Vec<Omission>>,
    /// By the id of a submission that is a folder, the files that it joins.
    pub(super) parts: HashMap<String, Vec<String>>,
    /// The files and folders that were read.
    pub(super) files: Vec<PathBuf>,
    /// Those of the submissions.
    submission_paths: Vec<PathBuf>,
    /// Whether a file of submissions is among the sources too.
    pub(super) shares_a_file: bool,
}

/// What submissions are compared with.
#[derive(Default)]
pub enum Sources {
    /// Each other.
    #[default]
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

    pub(super) fn empty(document: &Document, role: Role) -> Self {
        Self { id: document.id.clone(), role, cause: "it holds no text".into() }
    }

    /// A name of it, with its role unless that is the usual one.
    pub(super) fn label(&self, name: &str) -> String {
        format!("{name}{}", if self.role == Role::Source { " (a source)" } else { "" })
    }
}

impl Input {
    /// Submissions that are compared with each other.
    pub fn new(submissions: Vec<Document>) -> Self {
        Self { submissions, ..Self::default() }
    }

    /// Reads files and folders. `sources` may be one saved index, or empty. A submission or source that cannot be
    /// read is noted and the rest go on; a template that cannot be read is an error. With `per_folder`, each folder at
    /// the top of the submissions is one.
    pub fn read(
        submissions: &[PathBuf],
        sources: &[PathBuf],
        templates: &[PathBuf],
        layout: &documents::Options,
        per_folder: bool,
    ) -> Result<Self> {
        let mut input = Self::default();
        input.read_templates(templates, layout)?;
        input.read_submissions(submissions, layout, per_folder)?;
        input.read_sources(sources, layout)?;
        Ok(input)
    }

    /// The first step of [`read`](Self::read).
    pub fn read_templates(&mut self, paths: &[PathBuf], layout: &documents::Options) -> Result<()> {
        let whole_files = documents::Options { format: None, ..layout.clone() };
        self.templates = submissions::read(paths, &whole_files, false)?.complete()?.documents;
        self.files.extend_from_slice(paths);
        Ok(())
    }

    /// The second step of [`read`](Self::read).
    pub fn read_submissions(
        &mut self,
        paths: &[PathBuf],
        layout: &documents::Options,
        per_folder: bool,
    ) -> Result<()> {
        let mut read = submissions::read(paths, layout, per_folder)?;
        read.require_unique_ids(paths)?;
        if read.looks_per_folder && !per_folder {
            self.notices.push(message!(
                "if each folder holds one student's files, give <per_folder=true>; as it is, a draft matches its own final version"
            ));
        }
        self.notices.extend(read.unread().map(|error| error.message()));
        self.take_notes(&mut read, paths, Role::Submission);
        (self.submissions, self.omissions, self.parts) = (read.documents, read.omissions, read.parts);
        self.submission_paths = paths.into();
        Ok(())
    }

    /// The third step of [`read`](Self::read).
    pub fn read_sources(&mut self, paths: &[PathBuf], layout: &documents::Options) -> Result<()> {
        self.sources = match (paths.iter().find(|path| IndexFile::is_index(path)), paths.len()) {
            (None, 0) => Sources::EachOther,
            (None, _) => Sources::Documents(self.read_source_documents(paths, layout)?),
            (Some(path), 1) => Sources::Index(Box::new(IndexFile::open(path)?)),
            (Some(path), _) => {
                let cause = "an index must be the only source; extend it with `nearopt index add`";
                return Err(formats::Error::new(path.display(), cause).into());
            }
        };
        self.files.extend_from_slice(paths);
        Ok(())
    }

    fn read_source_documents(
        &mut self,
        paths: &[PathBuf],
        layout: &documents::Options,
    ) -> Result<Vec<Document>> {
        let mut read = submissions::read(paths, layout, false)?;
        let unread =
            read.unread().map(|error| NotChecked { id: error.file, role: Role::Source, cause: error.cause });
        self.not_checked.extend(unread);
        self.take_notes(&mut read, &[], Role::Source);
        let empty = read.documents.iter().filter(|document| !has_words(&document.text));
        self.not_checked.extend(empty.map(|document| NotChecked::empty(document, Role::Source)));
        read.documents.retain(|document| has_words(&document.text));

        let resolved =
            |paths: &[PathBuf]| Vec::from_iter(paths.iter().filter_map(|path| path.canonicalize().ok()));
        let (ours, theirs) = (resolved(&self.submission_paths), resolved(paths));
        self.shares_a_file = ours.iter().any(|a| theirs.iter().any(|b| a.starts_with(b) || b.starts_with(a)));
        if self.shares_a_file && !self.parts.is_empty() {
            // A student's files are one source, as they are one submission.
            let owned: HashSet<_> = self.parts.values().flatten().map(identity).collect();
            let found = read.documents.extract_if(.., |source| owned.contains(&identity(&source.id)));
            let found: HashSet<_> = found.map(|source| identity(source.id)).collect();
            let is_source = |submission: &&Document| {
                self.parts
                    .get(&submission.id)
                    .into_iter()
                    .flatten()
                    .any(|part| found.contains(&identity(part)))
            };
            read.documents.extend(self.submissions.iter().filter(is_source).cloned());
        }
        Ok(read.documents)
    }

    fn take_notes(&mut self, read: &mut Submissions, paths: &[PathBuf], role: Role) {
        self.files.extend_from_slice(paths);
        self.notices.append(&mut read.notices);
        self.not_checked
            .extend(read.unreadable.drain(..).map(|unreadable| NotChecked::new(unreadable, role)));
    }

    /// A check of nothing, or against nothing, would read as a clean result.
    pub(super) fn validate(&self, archive: Option<&Archive>) -> Result<()> {
        const MAX_CAUSES: usize = 10;
        let refusal = |what: &str, role: Role, empty: &[Document]| {
            let empty = empty.iter().map(|document| NotChecked::empty(document, role));
            let files = self.not_checked.iter().filter(|file| file.role == role).cloned().chain(empty);
            let add = |all: Message, file: NotChecked| message!("{}; {}: {}", all, file.id, file.cause);
            Err(Error::invalid(files.take(MAX_CAUSES).fold(what.into(), add)))
        };
        if !self.submissions.iter().any(|document| has_words(&document.text)) {
            return refusal(
                "there are no submissions that can be checked",
                Role::Submission,
                &self.submissions,
            );
        }
        // A damaged index is left for the check to name.
        let is_empty = |archive: &Archive| {
            (0..archive.len()).all(|at| archive.text(at).is_ok_and(|text| !has_words(text)))
        };
        if archive.is_some_and(|archive| archive.fingerprints() == 0 && is_empty(archive)) {
            return refusal("there are no sources to compare with", Role::Source, &[]);
        }
        Ok(())
    }

    /// By id, the short names of the submissions, checked or not.
    pub(super) fn short_names(&self) -> HashMap<&str, &str> {
        let unchecked =
            self.not_checked.iter().filter(|file| file.role == Role::Submission).map(|file| &*file.id);
        super::names::short(self.submissions.iter().map(|document| &*document.id).chain(unchecked), false)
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

fn has_words(text: &str) -> bool {
    text.chars().any(char::is_alphanumeric)
}
