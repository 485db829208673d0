//! The text of PDF, DOCX, ODT and HTML files, as a reader sees it. Text that could not be had is always named,
//! so that a part never passes for the whole.

mod docx;
mod flow;
mod html;
mod odt;
pub(crate) mod package;
mod pdf;
#[cfg(test)]
pub(crate) mod tests;

use std::fmt;
use std::io::{self, Read};
use std::path::Path;

use crate::{Content, Result};

pub use html::without_markup;
pub(crate) use package::is_archive;

/// The most bytes that the text-bearing parts of one file may expand to. A thesis of 1,000 pages takes a tenth.
pub const MAX_EXPANDED_BYTES: u64 = 256 << 20;

/// Of elements. A table in a table, ten times over, takes about forty levels.
const MAX_DEPTH: usize = 1024;

/// Text may have a stray null byte in so many. UTF-16 has one at every blank at least.
const BYTES_PER_NULL: usize = 50;

/// What a reader sees of a document, and what else they should know.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extracted {
    /// The text in reading order, with a line break after each line of a PDF or paragraph of another format.
    /// A paragraph that is styled as a quotation starts with `> `, as in Markdown.
    pub text: String,
    /// What the file holds besides.
    pub omissions: Vec<Omission>,
}

/// A part of a document that is not in its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Omission {
    /// Text that is white on white, tiny or marked as hidden.
    Hidden(String),
    /// Pages with a picture and next to no text, numbered from 1. They may be figures, or scans.
    Pictures(Vec<usize>),
    /// Text that could not be decoded: where, and why.
    Unread(String),
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hidden(text) => {
                let count = text.chars().filter(|character| !character.is_whitespace()).count();
                let start = text.split_whitespace().take(12).collect::<Vec<_>>().join(" ");
                let plural = if count == 1 { "" } else { "s" };
                write!(f, "{count} hidden character{plural} left out: {}", crate::excerpt(&start))
            }
            Self::Pictures(pages) => write!(f, "only a picture on {}", pdf::name_pages(pages)),
            Self::Unread(cause) => write!(f, "not read: {cause}"),
        }
    }
}

/// The whole text of a file that is one document: a PDF, DOCX or ODT, told by its first bytes or else its
/// name, or plain text. HTML keeps its markup. Fails if any of the text cannot be decoded.
pub fn text(content: &Content) -> Result<String> {
    let Extracted { text, omissions } = extract(content)?;
    match omissions.into_iter().find(|omission| matches!(omission, Omission::Unread(_))) {
        Some(unread) => Err(content.error(unread.to_string())),
        None => Ok(text),
    }
}

/// Like [`text()`], but HTML loses its markup, and a PDF of which most pages can be read gives those.
pub fn prose(content: &Content) -> Result<Extracted> {
    let is_html = ["html", "htm", "xhtml"].iter().any(|kind| is_named(content, kind));
    if is_html || html::starts_a_page(content.bytes()) { html::read(content) } else { extract(content) }
}

fn is_named(content: &Content, kind: &str) -> bool {
    Path::new(content.name()).extension().is_some_and(|end| end.eq_ignore_ascii_case(kind))
}

fn extract(content: &Content) -> Result<Extracted> {
    let bytes = content.bytes();
    match bytes.trim_ascii_start() {
        [b'%', b'P', b'D', b'F', b'-', ..] => pdf::read(bytes),
        [b'P', b'K', 3, 4, ..] => package::read(bytes),
        [0xd0, 0xcf, 0x11, 0xe0, ..] | [b'{', b'\\', b'r', b't', b'f', ..] => {
            Err("it is RTF, an old Word file or protected by a password; save it as DOCX or PDF".into())
        }
        _ if is_named(content, "pdf") => pdf::read(bytes),
        _ if is_named(content, "docx") || is_named(content, "odt") => package::read(bytes),
        _ => match content.text()? {
            // Such as UTF-16 with no byte-order mark, every letter of which would pass for a word.
            text if memchr::memchr_iter(0, text.as_bytes()).count() > text.len() / BYTES_PER_NULL + 1 => {
                Err("it is full of null bytes, so it is not UTF-8 text".into())
            }
            text => Ok(Extracted { text: text.into_owned(), omissions: Vec::new() }),
        },
    }
    .map_err(|cause| content.error(cause))
}

/// A result whose error is the cause, as the user should read it.
type Fallible<T> = std::result::Result<T, String>;

fn too_deep() -> String {
    format!("its elements are nested more than {MAX_DEPTH} deep")
}

/// What has been spent of [`MAX_EXPANDED_BYTES`].
#[derive(Default)]
struct Budget(u64);

impl Budget {
    /// Once this has failed, it always does.
    fn spend(&mut self, bytes: u64) -> Fallible<()> {
        self.0 = self.0.saturating_add(bytes);
        match self.0 {
            ..=MAX_EXPANDED_BYTES => Ok(()),
            _ => Err(format!("it expands past the limit of {} MiB", MAX_EXPANDED_BYTES >> 20)),
        }
    }

    /// All that `decoder` yields, if that is within the budget.
    fn read(&mut self, decoder: impl Read) -> Fallible<io::Result<Vec<u8>>> {
        let mut bytes = Vec::new();
        let ending = decoder.take(MAX_EXPANDED_BYTES.saturating_sub(self.0) + 1).read_to_end(&mut bytes);
        self.spend(bytes.len() as u64)?;
        Ok(ending.map(|_| bytes))
    }
}
