//! Work as it is handed in: files, folders and zip archives of prose, or records.
//!
//! Unlike [`documents::read`], this strips HTML of its markup, opens archives, and says what each file holds
//! besides its text.

mod archive;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::documents::{self, Corpus, Document, Format, Options, Unreadable};
use crate::extract::{self, Extracted, Omission};
use crate::{Content, Encoding, Error, Message, Result, Source, excerpt, message};

pub use archive::{MAX_MEMBERS, MAX_RATIO};

/// Stands between the files of one submission. As a heading, it ends a list of references.
const SEPARATOR: &str = "\n\n###\n\n";
/// A file with such an ending is one document, even if it starts with a brace or a line that reads "Text".
const PROSE_ENDINGS: [&str; 11] =
    ["txt", "md", "markdown", "rst", "tex", "pdf", "docx", "odt", "html", "htm", "zip"];

/// What [`read`] found.
#[derive(Clone, Debug, Default)]
pub struct Submissions {
    /// The documents in order.
    pub documents: Vec<Document>,
    /// The files, folders and records that gave no text.
    pub unreadable: Vec<Unreadable>,
    /// By a document's id, what its files hold besides its text.
    pub omissions: HashMap<String, Vec<Omission>>,
    /// By the id of a folder that is one document, the files whose text it joins.
    pub parts: HashMap<String, Vec<String>>,
    /// Whether most files lie in folders at the top of the input, and one of these holds several.
    pub looks_per_folder: bool,
    /// What was passed over.
    pub notices: Vec<Message>,
}

/// A file, or a member of an archive, that is one document.
struct File {
    id: String,
    /// The length of the part of `id` that names the input, with its last separator.
    root: usize,
    read: Result<Extracted>,
}

impl File {
    fn new(content: &Content, root: usize) -> Self {
        Self { id: content.name().into(), root, read: extract::prose(content) }
    }

    /// The folder at the top of the input that it lies in.
    fn folder(&self) -> Option<&str> {
        Some(&self.id[..self.root + self.id[self.root..].find(std::path::is_separator)?])
    }
}

enum Entry {
    File(File),
    Records(documents::Collection),
}

/// Reads files, folders, archives and `-` on all threads. With `per_folder`, each folder or archive at the top of
/// a path is one document, with its path as id.
pub fn read(paths: &[PathBuf], options: &Options, per_folder: bool) -> Result<Submissions> {
    let mut all = Submissions::default();
    let mut entries = Vec::new();
    for path in paths {
        let corpus = Corpus::of_submissions(std::slice::from_ref(path), options)?;
        all.notices.extend_from_slice(corpus.notices());
        let read: Vec<_> = match path.is_dir() {
            true => {
                let (root, files) = (path.join("").to_string_lossy().len(), Vec::from_iter(corpus.files()));
                let encoding = Encoding::current();
                files
                    .par_iter()
                    .map(|file| encoding.scope(|| read_file(file, Some(root), options, per_folder)))
                    .collect()
            }
            false => vec![read_file(path, None, options, per_folder)],
        };
        entries.extend(read.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten());
    }

    // Moodle gives a student one folder for files, and another for text that was typed in.
    let student = |folder: &str| moodle_student(folder).unwrap_or(folder).to_owned();
    let (mut groups, mut places) = (Vec::<Vec<Entry>>::new(), HashMap::<String, (usize, usize)>::default());
    let count = entries.len();
    for entry in entries {
        let folder = if let Entry::File(file) = &entry { file.folder().map(student) } else { None };
        let known = folder.map(|folder| {
            places.entry(folder).and_modify(|(_, files)| *files += 1).or_insert((groups.len(), 1))
        });
        match known {
            Some(&mut (place, 2..)) if per_folder => groups[place].push(entry),
            _ => groups.push(vec![entry]),
        }
    }
    let in_folders: usize = places.values().map(|(_, files)| files).sum();
    all.looks_per_folder = places.len() > 1 && in_folders > places.len() && 2 * in_folders > count;
    for group in groups {
        let mut files = Vec::new();
        for entry in group {
            match entry {
                Entry::File(file) => files.push(file),
                Entry::Records(records) => {
                    all.documents.extend(records.documents);
                    all.unreadable.extend(records.unreadable);
                    all.notices.extend(records.notices);
                }
            }
        }
        match files.first().and_then(File::folder).filter(|_| per_folder) {
            Some(folder) => all.add_folder(folder.into(), files),
            None => files.into_iter().for_each(|file| all.add(file.id, file.read)),
        }
    }
    Ok(all)
}

/// What stands before `_assignsubmission_` in the path of a folder that Moodle has named: a student's name and number.
pub fn moodle_student(path: &str) -> Option<&str> {
    path.split_once("_assignsubmission_").map(|(student, _)| student)
}

/// `root` is that of the folder in which the file was found, if it was not named itself.
fn read_file(path: &Path, root: Option<usize>, options: &Options, per_folder: bool) -> Result<Vec<Entry>> {
    let source = Source::new(path);
    let id = source.to_string();
    let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_students = root.is_some_and(|root| per_folder && id[root..].contains(std::path::is_separator));
    let is_prose = root.is_some() && PROSE_ENDINGS.contains(&&*ending) || ending == "zip" || is_students;
    let is_regular = source.path().is_some_and(Path::is_file);
    let content = match options.format {
        // Opening a pipe that happens to lie in a folder would wait for ever.
        _ if root.is_some() && !is_regular => Err(source.error("not a readable file")),
        Some(Format::Text) => source.read(),
        None if is_prose => source.read(),
        None if is_regular
            && !documents::detect(&source, options).is_ok_and(|format| format != Format::Text) =>
        {
            source.read()
        }
        _ => return Ok(vec![Entry::Records(documents::read(&[path.into()], options)?)]),
    };
    let files = content.and_then(|content| match archive::open(&content) {
        Some(zip) => archive::read(zip, &content, root),
        None => Ok(vec![File::new(&content, root.unwrap_or(id.len()))]),
    });
    let files =
        files.unwrap_or_else(|error| vec![File { root: root.unwrap_or(id.len()), id, read: Err(error) }]);
    Ok(files.into_iter().map(Entry::File).collect())
}

impl Submissions {
    fn add(&mut self, id: String, read: Result<Extracted>) {
        match read {
            Ok(Extracted { text, .. }) if text.len() > text::LONGEST_TEXT => {
                let error = Error::new(&id, documents::too_long());
                self.unreadable.push(Unreadable { id, error });
            }
            Ok(Extracted { text, omissions }) => {
                if !omissions.is_empty() {
                    self.omissions.insert(id.clone(), omissions);
                }
                self.documents.push(Document { id, text });
            }
            Err(error) => self.unreadable.push(Unreadable { id, error }),
        }
    }

    fn add_folder(&mut self, id: String, files: Vec<File>) {
        let (mut joined, mut parts, mut first_fault) = (Extracted::default(), Vec::new(), None);
        for file in files {
            let name = file.id[file.folder().map_or(0, |folder| folder.len() + 1)..].to_owned();
            match file.read {
                Ok(Extracted { text, omissions }) => {
                    joined.text.extend([if parts.is_empty() { "" } else { SEPARATOR }, &text]);
                    joined.omissions.extend(omissions.into_iter().map(|omission| match omission {
                        Omission::Unread(cause) => Omission::Unread(format!("{name}, {cause}")),
                        other => other,
                    }));
                    parts.push(file.id);
                }
                Err(error) => {
                    joined.omissions.push(Omission::Unread(format!("{name}: {}", error.cause.with_flags())));
                    first_fault.get_or_insert(message!("{}: {}", name, error.cause));
                }
            }
        }
        match first_fault.filter(|_| parts.is_empty()) {
            Some(cause) => self.add(id.clone(), Err(Error::new(id, cause))),
            None => {
                self.parts.insert(id.clone(), parts);
                self.add(id, Ok(joined));
            }
        }
    }

    /// Fails with the first file, page or record that gave no text.
    pub fn complete(self) -> Result<Self> {
        let unread = self.unread().next();
        self.unreadable.first().map(|first| first.error.clone()).or(unread).map_or(Ok(self), Err)
    }

    /// The parts that could not be read of documents that gave some text.
    pub fn unread(&self) -> impl Iterator<Item = Error> {
        self.documents.iter().filter(|_| !self.omissions.is_empty()).flat_map(|Document { id, .. }| {
            let omissions = self.omissions.get(id).into_iter().flatten();
            let unread = omissions.filter(|omission| matches!(omission, Omission::Unread(_)));
            unread.map(move |omission| Error::new(id, omission))
        })
    }

    /// Fails if two documents have the same id. The error names `paths`.
    pub fn require_unique_ids(&self, paths: &[PathBuf]) -> Result<()> {
        let mut seen = HashSet::default();
        let Some(repeat) = self.documents.iter().find(|document| !seen.insert(&document.id)) else {
            return Ok(());
        };
        let names: Vec<_> = paths.iter().map(|path| Source::new(path).to_string()).collect();
        let cause =
            message!("the id {} is repeated; name a unique field with <id_field>", excerpt(&repeat.id));
        Err(Error::new(names.join(", "), cause))
    }
}
