//! Documents: JSON Lines and arrays, CSV, Parquet, and files and folders of text, PDF and DOCX.
//!
//! [`read`] brings them all into memory. [`Corpus::scan`] streams them through all threads, and
//! [`Corpus::copy_kept`] then copies some of them in their own format.
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("a.jsonl"), r#"{"id": 7, "text": "first"}"#)?;
//! std::fs::write(folder.path().join("b.csv"), "ID;Text\nx;second\n")?;
//! let found = formats::documents::read(&[folder.path().into()], &Default::default())?.complete()?;
//! assert_eq!((&*found.documents[0].id, &*found.documents[1].text), ("7", "second"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod collection;
mod corpus;
mod csv;
mod field;
mod json;
mod json_array;
mod json_string;
mod kept;
mod parquet;
mod partitions;
mod reader;
mod scan;
mod sink;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use collection::{Collection, Document, read};
pub use corpus::{Corpus, refuse_overwrite};
pub use kept::Destination;
pub use reader::detect;
pub use scan::{Pace, Scanned};

use crate::options::{choice, one_or_more};
use crate::{Error, Message};
use field::{Column, Field, Role};

/// Stands between the texts of several fields, with [`Options::marks_fields`]. It ends in ASCII's unit separator.
pub const FIELD_MARK: &str = "\n\u{1f}";

/// How a file holds its documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// One JSON object on each line.
    Jsonl,
    /// One JSON array of objects.
    Json,
    /// A table with a header and any usual separator.
    Csv,
    /// One document in each row.
    Parquet,
    /// Plain text with one document on each line. It is never chosen unasked.
    Lines,
    /// The whole file is one document: plain text, Markdown, PDF or DOCX.
    Text,
}

/// How to find the documents in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Reading the documents")]
pub struct Options {
    /// The format of all documents; with lines, each line is one [default: told from the content]
    // A command that also reads matrices gives this another flag, by its id.
    #[arg(id = "document_format", long = "format", value_name = "FORMAT", value_parser = choice::<Format>())]
    pub format: Option<Format>,
    /// The field or column that holds the text, or a path such as messages[].content; repeat it to join several
    /// [default: text]
    #[arg(long, value_name = "NAME")]
    #[serde(default, deserialize_with = "one_or_more")]
    pub text_field: Vec<String>,
    /// The field or column that holds the id [default: id, or else file:line]
    #[arg(long, value_name = "NAME")]
    pub id_field: Option<String>,
    /// The field that gives [`Record::rank`].
    #[arg(skip)]
    #[serde(skip)]
    pub rank_field: Option<String>,
    /// Whether several text fields are joined by [`FIELD_MARK`], and not by a line break.
    #[arg(skip)]
    #[serde(skip)]
    pub marks_fields: bool,
}

impl Options {
    /// All that is read of a record, the texts first.
    fn fields(&self) -> Vec<Field> {
        let texts =
            self.text_field.iter().map(String::as_str).chain(self.text_field.is_empty().then_some("text"));
        let id = Field::new(self.id_field.as_deref().unwrap_or("id"), Role::Id, self.id_field.is_some());
        let rank = self.rank_field.as_deref().map(|name| Field::new(name, Role::Rank, true));
        let joint = if self.marks_fields { FIELD_MARK } else { "\n" };
        texts.map(|name| Field::new(name, Role::Text, true).after(joint)).chain([id]).chain(rank).collect()
    }

    /// The places of the fields among `names`, or the cause if one that is needed is missing.
    fn columns(&self, names: &[String]) -> Result<Vec<Column>, Message> {
        self.fields().iter().filter_map(|field| field.locate(names).transpose()).collect()
    }
}

/// A document while it is being streamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    /// Its id field; without one `file:line`; for a whole file, the path.
    pub id: &'a str,
    /// At most [`text::LONGEST_TEXT`] bytes.
    pub text: &'a str,
    /// The value of [`Options::rank_field`] as it is written, unless it is null.
    pub rank: Option<&'a str>,
}

/// A file or a record that gave no text. The documents around it are not affected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable {
    /// The path, or `file:line`.
    pub id: String,
    /// What is wrong with it.
    pub error: Error,
}

/// What stands at one place in a corpus.
pub type Entry<'a> = Result<Record<'a>, Unreadable>;

pub(crate) fn too_long() -> String {
    format!("a document may have at most {} MiB", text::LONGEST_TEXT >> 20)
}
