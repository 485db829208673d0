//! What every report has.

use std::fmt::Display;
use std::path::Path;
use std::time::{Duration, Instant};

use formats::{Content, Encoding, Message, Source};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The version of the reports' layout. It rises only when a field changes its meaning or goes.
pub const SCHEMA: u32 = 1;

/// The part of a report that is particular to its command. `Display` gives the summary for a person.
pub trait Body: Serialize + Display {
    /// The command's name.
    const COMMAND: &'static str;
}

/// The answer of a command.
#[derive(Clone, Debug, Serialize)]
pub struct Report<B> {
    /// [`SCHEMA`].
    pub schema: u32,
    /// [`Body::COMMAND`].
    pub command: &'static str,
    /// The options that define the problem, and the answer.
    #[serde(flatten)]
    pub body: B,
    /// That of the text inputs, so that `verify` reads them alike.
    #[serde(skip_serializing_if = "Encoding::is_utf8")]
    pub encoding: Encoding,
    /// What was set aside or assumed on the way.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Message>,
    /// Where the time went.
    pub seconds: Seconds,
}

impl<B: Body> Report<B> {
    /// A report with no notices.
    pub fn new(body: B, seconds: Seconds) -> Self {
        Self {
            schema: SCHEMA,
            command: B::COMMAND,
            body,
            encoding: Encoding::current(),
            notices: Vec::new(),
            seconds,
        }
    }

    /// Adds notices.
    pub fn with_notices(mut self, notices: impl IntoIterator<Item = Message>) -> Self {
        self.notices.extend(notices);
        self
    }
}

/// Where the time went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Seconds {
    /// Getting the input into memory.
    pub read: f64,
    /// All the work from there until the answer was ready.
    pub solve: f64,
}

/// Splits the time since its start into reading and solving.
#[derive(Clone, Copy, Debug)]
pub struct Stopwatch {
    start: Instant,
    read: Duration,
}

impl Stopwatch {
    /// Starts now.
    pub fn start() -> Self {
        Self { start: Instant::now(), read: Duration::ZERO }
    }

    /// Counts the time that `read` takes as reading.
    pub fn reading<T>(&mut self, read: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = read();
        self.read += start.elapsed();
        result
    }

    /// The time so far; what was not reading was solving.
    pub fn seconds(&self) -> Seconds {
        Seconds { read: self.read.as_secs_f64(), solve: (self.start.elapsed() - self.read).as_secs_f64() }
    }
}

/// A file beside the main input that defines the problem, recorded so that `verify` reads the same one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FurtherInput {
    /// The path, as the user gave it.
    pub path: String,
    /// [`Content::hash`].
    pub hash: String,
}

impl FurtherInput {
    /// The record of a file that was read.
    pub fn of(content: &Content) -> Self {
        Self { path: content.name().into(), hash: content.hash() }
    }

    /// Reads the file again, and refuses it if it has changed. It is looked for at its path, and then in the folder
    /// of each file in `beside`, by its path and by its name alone.
    pub fn read(&self, beside: &[&Content]) -> Result<Content> {
        let path = Path::new(&self.path);
        let folders = beside.iter().filter_map(|file| Path::new(file.name()).parent());
        let nearby =
            folders.flat_map(|folder| [folder.join(path), folder.join(path.file_name().unwrap_or_default())]);
        let is_same = |content: &Content| content.hash() == self.hash;
        let source = Source::new(path);
        // A pipe or a device might never end.
        let is_stream = source.path().is_none() || (path.exists() && !path.is_file() && !path.is_dir());
        let named = if is_stream {
            Err(source.error("it is no file, so it cannot be read again"))
        } else {
            source.read()
        };
        if named.as_ref().is_ok_and(is_same) {
            return Ok(named?);
        }
        let mut others =
            nearby.filter(|path| path.is_file()).filter_map(|path| Source::new(path).read().ok()).peekable();
        let has_namesake = others.peek().is_some();
        match (others.find(is_same), named) {
            (Some(content), _) => Ok(content),
            (None, Err(error)) if !has_namesake => Err(error.into()),
            _ => Err(Error::refuted(format!("{} is not the file that the report was made from", self.path))),
        }
    }
}
