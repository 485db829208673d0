//! The text of PDF and DOCX files. A file whose text cannot be had in full is an error, never a short text.

mod docx;
mod pdf;
mod pdf_fonts;
mod pdf_maps;
mod pdf_pages;

use std::io::{self, Read};
use std::path::Path;

use crate::{Content, Result};

/// The most bytes that the text-bearing parts of one file may expand to. A thesis of 1,000 pages takes a tenth.
const MAX_EXPANDED_BYTES: u64 = 256 << 20;

/// Text may have one stray null byte in this many. UTF-16 has more: at least one for each blank.
const BYTES_PER_NULL: usize = 50;

/// The text of a file that is one document: a PDF or DOCX, told by its first bytes or else its name, or plain
/// text.
///
/// The text is in reading order, with a line break after each line of a PDF or paragraph of a DOCX.
pub fn text(content: &Content) -> Result<String> {
    let bytes = content.bytes();
    let is_named =
        |kind: &str| Path::new(content.name()).extension().is_some_and(|end| end.eq_ignore_ascii_case(kind));
    match bytes.trim_ascii_start() {
        [b'%', b'P', b'D', b'F', b'-', ..] => pdf::text(bytes),
        [b'P', b'K', 3, 4, ..] => docx::text(bytes),
        [0xd0, 0xcf, 0x11, 0xe0, ..] | [b'{', b'\\', b'r', b't', b'f', ..] => {
            Err("it is RTF, an old Word file or protected by a password; save it as DOCX or PDF".into())
        }
        _ if is_named("pdf") => pdf::text(bytes),
        _ if is_named("docx") => docx::text(bytes),
        _ => match content.text()? {
            // Such as UTF-16 with no byte-order mark, every letter of which would pass for a word.
            text if memchr::memchr_iter(0, text.as_bytes()).count() > text.len() / BYTES_PER_NULL + 1 => {
                Err("it is full of null bytes, so it is not UTF-8 text".into())
            }
            text => Ok(text.into_owned()),
        },
    }
    .map_err(|cause| content.error(cause))
}

/// A result whose error is the cause, as the user should read it.
type Fallible<T> = std::result::Result<T, String>;

/// What is left of [`MAX_EXPANDED_BYTES`].
struct Budget(u64);

impl Budget {
    fn new() -> Self {
        Self(MAX_EXPANDED_BYTES)
    }

    fn spend(&mut self, bytes: u64) -> Fallible<()> {
        let left = self.0.checked_sub(bytes);
        self.0 =
            left.ok_or_else(|| format!("it expands past the limit of {} MiB", MAX_EXPANDED_BYTES >> 20))?;
        Ok(())
    }

    /// All that `decoder` yields, if that is within the budget.
    fn read(&mut self, decoder: impl Read) -> Fallible<io::Result<Vec<u8>>> {
        let mut bytes = Vec::new();
        let ending = decoder.take(self.0 + 1).read_to_end(&mut bytes);
        self.spend(bytes.len() as u64)?;
        Ok(ending.map(|_| bytes))
    }
}

#[cfg(test)]
mod tests;
