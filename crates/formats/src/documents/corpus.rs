//! The files that make up a corpus.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Format, Options};
use crate::compression::extension;
use crate::{Encoding, Error, Message, Result, Source, message, parts};

/// Files of documents, in the order in which they are read.
#[derive(Debug)]
pub struct Corpus {
    pub(super) inputs: Vec<Input>,
    pub(super) options: Options,
    pub(super) notices: Vec<Message>,
    pub(super) temporary_folder: PathBuf,
    pub(super) has_one_root: bool,
}

#[derive(Debug)]
pub(super) struct Input {
    pub source: Source,
    /// How many parts of the path lie below the folder that was named; 0 for a file that was named itself.
    pub depth: usize,
    /// The size and age of a regular file when it was listed.
    pub stamp: Option<(u64, Option<SystemTime>)>,
    /// That of the thread that listed it, since others read it.
    pub encoding: Encoding,
    /// A copy of what can be read only once.
    copy: Option<File>,
}

impl Corpus {
    /// Lists files, folders and `-`. A folder is read in the order of its names, without its hidden files and
    /// the bookkeeping of a data set.
    pub fn open(paths: &[PathBuf], options: &Options) -> Result<Self> {
        Self::list(paths, options, usize::MAX)
    }

    /// As [`open`](Self::open), but a README in a subfolder is a student's work, whatever lies beside it.
    pub(crate) fn of_submissions(paths: &[PathBuf], options: &Options) -> Result<Self> {
        Self::list(paths, options, 1)
    }

    /// Only a file at most `description_depth` below its folder may describe a data set.
    fn list(paths: &[PathBuf], options: &Options, description_depth: usize) -> Result<Self> {
        let (options, temporary_folder) = (options.clone(), std::env::temp_dir());
        let has_one_root = paths.len() == 1;
        let mut corpus =
            Self { inputs: Vec::new(), options, notices: Vec::new(), temporary_folder, has_one_root };
        for source in paths.iter().map(Source::new) {
            let metadata =
                source.path().map(fs::metadata).transpose().map_err(|error| source.error(error))?;
            match source.path().filter(|_| metadata.as_ref().is_some_and(Metadata::is_dir)) {
                Some(folder) => corpus.add_folder(folder, description_depth)?,
                None => corpus.inputs.push(Input::new(source, 0, metadata)),
            }
        }
        Ok(corpus)
    }

    /// Puts copies of pipes there, and not in the system's folder. They have no name, so they never stay behind.
    pub fn with_temporary_folder(self, temporary_folder: PathBuf) -> Self {
        Self { temporary_folder, ..self }
    }

    /// The paths of all files, and `-`, for [`refuse_overwrite`](crate::refuse_overwrite).
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.inputs.iter().map(|input| input.source.path().unwrap_or(Path::new("-")))
    }

    /// What was passed over in listing them.
    pub fn notices(&self) -> &[Message] {
        &self.notices
    }

    /// Copies standard input and pipes to temporary files, so that the corpus can be read twice.
    pub fn make_rereadable(&mut self) -> Result<()> {
        for input in self
            .inputs
            .iter_mut()
            .filter(|input| input.stamp.is_none() && input.depth == 0 && input.copy.is_none())
        {
            input.copy = Some(temporary_copy(&input.source, input.stream()?, &self.temporary_folder)?);
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path, description_depth: usize) -> Result<()> {
        let (mut passed_over, start) = (Vec::new(), self.inputs.len());
        for entry in parts::walk(folder, |path| passed_over.push(path.to_owned()))? {
            match entry {
                Ok(entry) => self.inputs.push(Input::new(
                    Source::new(entry.path()),
                    entry.depth(),
                    entry.metadata().ok(),
                )),
                // Reading it fails again, and is then reported in its place among the documents.
                Err(error) => match error.path().filter(|_| error.depth() > 0) {
                    Some(path) => self.inputs.push(Input::new(Source::new(path), error.depth(), None)),
                    None => return Err(Error::new(folder.display(), error)),
                },
            }
        }
        let (hidden, mut bookkeeping): (Vec<_>, _) =
            passed_over.into_iter().partition(|path| parts::is_hidden(path));
        let is_description = |input: &Input| {
            input.depth <= description_depth && input.source.path().is_some_and(parts::is_description)
        };
        let mut others = self.inputs[start..].iter().filter(|input| !is_description(input)).peekable();
        if others.peek().is_some()
            && (self.options.format.is_some_and(|format| format != Format::Text)
                || others.all(Input::is_part))
        {
            let descriptions = self.inputs.extract_if(start.., |input| is_description(input));
            bookkeeping.extend(descriptions.filter_map(|input| input.source.path().map(Path::to_owned)));
        }
        for (paths, kind) in [(hidden, "hidden"), (bookkeeping, "data set's")] {
            let Some((first, rest)) = paths.split_first() else { continue };
            let others = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            self.notices.push(message!("passed over the {} {}{}", kind, first.display(), others));
        }
        Ok(())
    }
}

impl Input {
    pub fn new(source: Source, depth: usize, metadata: Option<Metadata>) -> Self {
        Self { source, depth, stamp: metadata.and_then(stamp), encoding: Encoding::current(), copy: None }
    }

    /// The decompressed bytes from the start.
    pub fn stream(&self) -> Result<Box<dyn BufRead + Send>> {
        if let Some(copy) = &self.copy {
            let copy = copy.try_clone().and_then(rewound).map_err(|error| self.source.error(error))?;
            return Ok(Box::new(BufReader::new(copy)));
        }
        if let Some(path) = self.source.path().filter(|_| self.depth > 0 && self.stamp.is_none()) {
            // Opening a pipe that happens to lie in a folder would wait for ever.
            let cause =
                fs::metadata(path).map_or_else(|error| error.to_string(), |_| "not a readable file".into());
            return Err(self.source.error(cause));
        }
        self.source.stream()
    }

    /// Fails if the file is no longer as it was when it was listed.
    pub fn require_unchanged(&self) -> Result<()> {
        let now = self.source.path().and_then(|path| fs::metadata(path).ok()).and_then(stamp);
        if now == self.stamp { Ok(()) } else { Err(self.source.error("it changed while it was being read")) }
    }

    /// Whether its name is that of a file of records.
    fn is_part(&self) -> bool {
        let name = self.source.path().and_then(Path::file_name).unwrap_or_default();
        matches!(&*self.extension().0, "jsonl" | "ndjson" | "json" | "csv" | "tsv" | "parquet")
            || name.as_encoded_bytes().starts_with(b"part-")
    }

    /// A workbook is read as the CSV of its sheet.
    pub fn is_workbook(&self) -> bool {
        self.extension().0 == "xlsx"
    }

    /// The extension in lower case, under that of any compression, and whether there was such a one.
    pub fn extension(&self) -> (String, bool) {
        self.source.path().map(extension).unwrap_or_default()
    }
}

/// Fails if one of the `outputs` would replace a file that is at or under one of the `paths`, or another output.
pub fn refuse_overwrite<'a>(paths: &[PathBuf], outputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    match Vec::from_iter(outputs) {
        outputs if outputs.is_empty() => Ok(()),
        outputs => crate::refuse_overwrite(Corpus::open(paths, &Options::default())?.files(), outputs),
    }
}

pub(super) fn temporary_copy(source: &Source, mut stream: impl Read, folder: &Path) -> Result<File> {
    tempfile::tempfile_in(folder)
        .and_then(|mut copy| io::copy(&mut stream, &mut copy).and_then(|_| rewound(copy)))
        .map_err(|error| source.error(format!("cannot copy it into {}: {error}", folder.display())))
}

fn stamp(metadata: Metadata) -> Option<(u64, Option<SystemTime>)> {
    metadata.is_file().then(|| (metadata.len(), metadata.modified().ok()))
}

fn rewound(mut file: File) -> io::Result<File> {
    file.rewind().map(|()| file)
}
