//! The one error of this crate.

use std::fmt;

use crate::{Message, message};

/// As the standard library says it too.
const OUT_OF_MEMORY: &str = "out of memory";

/// The result of reading or writing.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a file could not be read or written, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.message().with_flags())]
pub struct Error {
    /// The file, as the user named it.
    pub file: String,
    /// The line, from 1, where the format has lines and one is at fault.
    pub line: Option<u64>,
    /// What is wrong, and how to mend it where that is known.
    pub cause: Message,
}

impl Error {
    /// A fault of the whole file.
    pub fn new(file: impl fmt::Display, cause: impl Into<Message>) -> Self {
        Self { file: file.to_string(), line: None, cause: cause.into() }
    }

    /// A fault in the syntax of a JSON file.
    pub(crate) fn not_json(file: &str, error: &serde_json::Error) -> Self {
        let text = error.to_string();
        let cause = text.split(" at line ").next().unwrap_or_default();
        Self::new(file, format!("not JSON: {cause}")).on_line(error.line() as u64)
    }

    /// The system's refusal of the memory that the file's numbers need.
    pub fn out_of_memory(file: &str, bytes: usize) -> Self {
        Self::new(file, format!("{OUT_OF_MEMORY}: it needs at least {} MiB", bytes.div_ceil(1 << 20)))
    }

    /// Whether the fault is a lack of memory.
    pub fn is_out_of_memory(&self) -> bool {
        self.cause.with_flags().starts_with(OUT_OF_MEMORY)
    }

    /// The file, the line and the cause. Unlike `Display`, this keeps the cause's options as data.
    pub fn message(&self) -> Message {
        match self.line {
            Some(line) => message!("{}, line {}: {}", &self.file, line, self.cause.clone()),
            None => message!("{}: {}", &self.file, self.cause.clone()),
        }
    }

    /// The same fault, on a line that is counted from 1.
    pub fn on_line(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    /// The same fault, found in a piece of the file that has `lines` before it.
    pub(crate) fn after_lines(self, lines: u64) -> Self {
        Self { line: self.line.map(|line| line + lines), ..self }
    }

    /// The same fault, on the line of `text` that holds the byte at `offset`.
    pub(crate) fn at_offset(self, text: &[u8], offset: usize) -> Self {
        // Excel for the Mac ends lines with a carriage return alone.
        let line_break = if memchr::memchr(b'\n', text).is_some() { b'\n' } else { b'\r' };
        self.on_line(memchr::memchr_iter(line_break, &text[..offset.min(text.len())]).count() as u64 + 1)
    }
}

impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}
