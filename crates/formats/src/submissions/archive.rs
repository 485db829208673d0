//! A zip archive of submissions, as learning platforms make them. Nothing is unpacked onto the disk.

use std::io::{Cursor, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use zip::ZipArchive;

use super::{File, moodle_student};
use crate::extract::{MAX_EXPANDED_BYTES, is_archive};
use crate::{Content, Encoding, Error, Result};

/// The most files in an archive.
pub const MAX_MEMBERS: usize = 100_000;
/// An archive's files and their texts may take so many times its size, and [`MAX_EXPANDED_BYTES`] in any case.
pub const MAX_RATIO: u64 = 200;
/// An archive of the class may hold one of each student, which may hold one more.
const MAX_NESTING: usize = 3;
/// What each member costs of the budget, so that nested archives cannot hold files without end.
const MEMBER_COST: u64 = 1 << 10;
const RECORD_ENDINGS: [&str; 3] = [".jsonl", ".ndjson", ".parquet"];

type Zip<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// The archive that `content` is, unless it is a document or damaged.
pub(super) fn open(content: &Content) -> Option<Zip<'_>> {
    let bytes = Some(content.bytes()).filter(|bytes| bytes.starts_with(b"PK\x03\x04"))?;
    ZipArchive::new(Cursor::new(bytes)).ok().filter(is_archive)
}

/// The members, each with the archive's path and its own as id. `root` is `None` if the archive is the input.
pub(super) fn read(zip: Zip, content: &Content, root: Option<usize>) -> Result<Vec<File>> {
    let budget = SharedBudget {
        spent: 0.into(),
        limit: MAX_EXPANDED_BYTES.max(MAX_RATIO * content.bytes().len() as u64),
    };
    let mut files = members(zip, content.name(), &budget, 1)?;
    if !budget.spend(0) {
        return Err(content.error(format!("it expands more than {MAX_RATIO} times; unpack it")));
    }
    files.iter_mut().for_each(|file| file.root = root.unwrap_or(content.name().len() + 1));
    // Compressing a folder puts that folder at the top of the archive.
    let wrapper = files.first().and_then(File::folder).filter(|_| root.is_none());
    if let Some(wrapper) = wrapper.filter(|&first| files.iter().all(|file| file.folder() == Some(first))) {
        let root = wrapper.len() + 1;
        // Moodle's folder is one student's, even if nobody else has handed in.
        if moodle_student(&wrapper[content.name().len()..]).is_none() {
            files.iter_mut().for_each(|file| file.root = root);
        }
    }
    Ok(files)
}

struct SharedBudget {
    spent: AtomicU64,
    limit: u64,
}

impl SharedBudget {
    fn spend(&self, bytes: u64) -> bool {
        self.spent.fetch_add(bytes, Ordering::Relaxed) + bytes <= self.limit
    }
}

fn members(zip: Zip, name: &str, budget: &SharedBudget, depth: usize) -> Result<Vec<File>> {
    if zip.len() > MAX_MEMBERS || depth > MAX_NESTING {
        let cause =
            format!("it has more than {MAX_MEMBERS} files, or archives nested over {MAX_NESTING} deep");
        return Err(Error::new(name, cause));
    }
    let is_hidden = |part: &str| part.starts_with('.') && !matches!(part, "." | "..") || part == "__MACOSX";
    let path = |index: usize| Some(zip.name_for_index(index)?.ok()?.replace('\\', "/"));
    let mut paths: Vec<_> =
        (0..zip.len()).map(|index| (path(index).unwrap_or(index.to_string()), index)).collect();
    paths.retain(|(path, _)| !path.ends_with('/') && !path.split('/').any(is_hidden));
    paths.sort_unstable();
    if paths.is_empty() {
        return Err(Error::new(name, "the archive holds no files"));
    }

    let read = |zip: &mut Zip, (path, index): &(String, usize)| {
        let id = format!("{name}/{}", path.trim_start_matches("./").trim_start_matches('/'));
        let files = expand(zip, *index, &id, budget).and_then(|content| match open(&content) {
            Some(inner) => members(inner, &id, budget, depth + 1),
            None => {
                let file = File::new(&content, 0);
                // Plain text has been paid for.
                let length = file.read.as_ref().map_or(0, |read| read.text.len());
                budget.spend(length.saturating_sub(content.bytes().len()) as u64);
                Ok(vec![file])
            }
        });
        files.unwrap_or_else(|error| vec![File { id, root: 0, read: Err(error) }])
    };
    let encoding = Encoding::current();
    Ok(paths
        .par_iter()
        .map_init(|| zip.clone(), |zip, path| encoding.scope(|| read(zip, path)))
        .flatten()
        .collect())
}

fn expand(zip: &mut Zip, index: usize, id: &str, budget: &SharedBudget) -> Result<Content> {
    let fault = |cause: &dyn std::fmt::Display| Error::new(id, format!("cannot unpack it: {cause}"));
    if RECORD_ENDINGS.iter().any(|ending| id.ends_with(ending)) {
        return Err(Error::new(id, "records are not read inside a zip archive; unpack it"));
    }
    let member = zip.by_index(index).map_err(|error| fault(&error))?;
    let (size, mut bytes) = (member.size(), Vec::new());
    if size > MAX_EXPANDED_BYTES || !budget.spend(size + MEMBER_COST) {
        return Err(fault(&format!("it has more than {} MiB", MAX_EXPANDED_BYTES >> 20)));
    }
    if member.take(size + 1).read_to_end(&mut bytes).map_err(|error| fault(&error))? as u64 != size {
        return Err(fault(&"its size is not as stated"));
    }
    let content = Content::from_bytes(id, bytes)?;
    budget.spend((content.bytes().len() as u64).saturating_sub(size));
    Ok(content)
}
