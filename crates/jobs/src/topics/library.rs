//! The input of `topics`: documents, or a matrix of their word counts.

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use formats::documents::{self, Collection};
use formats::matrix::{self, Table};
use formats::{Message, Source, message};
use serde::Serialize;

use crate::pca::names_or_numbers;
use crate::{Error, Result};

/// Enough of a file to tell a matrix format by.
const HEAD: u64 = 256;

/// What is to be grouped.
pub enum Library<'a> {
    /// Texts.
    Documents(Collection),
    /// A row for each document and a column for each word.
    Counts(Table<'a>),
}

/// How to read a library from files.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(mut_arg("document_format", |format| format.long("documents")))]
pub struct Reading {
    /// The word of each column of a count matrix, one a line
    #[arg(long, value_name = "VOCABULARY", help_heading = None)]
    pub names: Option<PathBuf>,
    /// For documents. Anything but the defaults says that the input is documents.
    #[command(flatten)]
    pub documents: documents::Options,
    /// For a count matrix. Anything but the defaults says that the input is one, as does `names`.
    #[command(flatten)]
    pub matrix: matrix::Options,
}

impl Reading {
    /// Every file that reading these paths would open.
    pub fn files(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let corpus = documents::Corpus::open(paths, &self.documents)?;
        Ok(corpus.files().map(PathBuf::from).chain(self.names.clone()).collect())
    }
}

impl<'a> Library<'a> {
    /// Reads files and folders. A table is documents if it has a text column, and otherwise counts.
    pub fn read(paths: &[PathBuf], reading: &Reading) -> Result<Self> {
        let says_documents = reading.documents != documents::Options::default();
        let says_counts = reading.matrix != matrix::Options::default() || reading.names.is_some();
        let as_documents = || {
            let found = documents::read(paths, &reading.documents)?;
            // A few unreadable files are a notice. If there is nothing else, the first is the error.
            Ok(Self::Documents(if found.documents.is_empty() { found.complete()? } else { found }))
        };
        let source = match paths {
            [path] if !says_documents && (says_counts || !path.is_dir()) => Source::new(path),
            _ if says_counts => {
                return Err(Error::invalid(
                    "the options for a count matrix need one file, and no option for documents",
                ));
            }
            _ => return as_documents(),
        };
        if says_counts || is_matrix_only(&source)? {
            return Self::read_counts(&source, reading);
        }
        as_documents().or_else(|error| {
            let format = source
                .path()
                .filter(|path| path.is_file())
                .map(|_| documents::detect(&source, &reading.documents));
            let Some(Ok(documents::Format::Csv | documents::Format::Parquet)) = format else {
                return Err(error);
            };
            let both = |other: Error| {
                Error::invalid(message!(
                    "neither documents nor counts:\n  {}\n  {}",
                    error.message(),
                    other.message()
                ))
            };
            Self::read_counts(&source, reading).map_err(both)
        })
    }

    fn read_counts(source: &Source, reading: &Reading) -> Result<Self> {
        Self::of_counts(
            matrix::read(&source.read()?, &reading.matrix)?.into_owned(),
            reading.names.as_deref(),
        )
    }

    /// Counts, whose words may be in the file `names`.
    pub fn of_counts(mut table: Table<'a>, names: Option<&Path>) -> Result<Self> {
        if let Some(path) = names {
            table.column_names = Some(read_names(path, table.matrix.columns())?);
        }
        Ok(Self::Counts(table))
    }

    /// What the readers set aside, and each file or record that gave no text.
    pub(super) fn notices(&self) -> Vec<Message> {
        match self {
            Self::Counts(table) => table.notices.clone(),
            Self::Documents(collection) => {
                let unreadable = collection
                    .unreadable
                    .iter()
                    .map(|unreadable| message!("not grouped: {}", unreadable.error.message()));
                collection.notices.iter().cloned().chain(unreadable).collect()
            }
        }
    }

    pub(super) fn ids(&self) -> Vec<String> {
        match self {
            Self::Counts(table) => names_or_numbers(table.row_names.as_deref(), table.matrix.rows()),
            Self::Documents(collection) => {
                collection.documents.iter().map(|document| document.id.clone()).collect()
            }
        }
    }

    pub(super) fn formats(&self) -> Vec<String> {
        fn name(format: impl Serialize) -> Option<String> {
            Some(serde_json::to_value(format).ok()?.as_str()?.into())
        }
        match self {
            Self::Counts(table) => table.format.into_iter().filter_map(name).collect(),
            Self::Documents(collection) => collection.formats.iter().filter_map(name).collect(),
        }
    }
}

/// Whether the input starts in a format that holds no documents. A pipe is not consumed.
fn is_matrix_only(source: &Source) -> Result<bool> {
    let mut head = Vec::new();
    match source.path() {
        None => head.extend(std::io::stdin().lock().fill_buf().map_err(|error| source.error(error))?),
        Some(path) if path.is_file() => {
            source.stream()?.take(HEAD).read_to_end(&mut head).map_err(|error| source.error(error))?;
        }
        Some(_) => {}
    }
    Ok(match matrix::Format::of(&head) {
        matrix::Format::Npy | matrix::Format::Mtx => true,
        // A DOCX file is a zip archive too, but its first member is no array.
        matrix::Format::Npz => head.windows(4).any(|four| four == b".npy"),
        matrix::Format::Libsvm | matrix::Format::Xlsx => true,
        _ => false,
    })
}

fn read_names(path: &Path, columns: usize) -> Result<Vec<String>> {
    let content = Source::new(path).read()?;
    let text = content.text()?.replace("\r\n", "\n");
    let lines = Vec::from_iter(text.trim_end().split(['\n', '\r']).map(str::trim));
    let words = Vec::from_iter(lines.iter().copied().filter(|line| !line.is_empty()));
    // An empty line is a word only if the count needs it.
    let names = [words.clone(), lines].into_iter().find(|names| names.len() == columns).ok_or_else(|| {
        content.error(format!("there are {} words, one a line, for {columns} columns", words.len()))
    })?;
    Ok(names.into_iter().map(String::from).collect())
}
