//! Which source is a submission's own entry, and so no match for it.

use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;

use super::{Input, Sources};
use crate::Result;

/// An id that ends in a longer number is a student's or a document's own, and no count of records.
const MAX_COUNTER_DIGITS: usize = 4;

/// Tells the sources that bear a submission's name.
pub(super) struct Namesakes<'a> {
    input: &'a Input,
    /// For the submissions that are only numbered, their own entries.
    numbered: HashMap<usize, usize>,
}

impl<'a> Namesakes<'a> {
    /// Two collections may both count from 1, so such an id names an own entry only if the sources hold the
    /// submissions themselves.
    pub fn new(input: &'a Input, source_text: impl Fn(usize) -> Result<&'a str>) -> Result<Self> {
        let ids = input.submissions.iter().enumerate().map(|(place, document)| (&*document.id, place));
        let counters: HashMap<_, _> = ids.filter(|(id, _)| is_counter(id)).collect();
        let mut numbered = HashMap::default();
        for source in 0..input.sources.count().filter(|_| !counters.is_empty()).unwrap_or(0) {
            if let Some(&document) = counters.get(&*input.source_name(source)?)
                && source_text(source)? == input.submissions[document].text
            {
                numbered.entry(document).or_insert(source);
            }
        }
        let holds_submissions = match input.sources {
            Sources::Documents(_) if !input.files.is_empty() => input.shares_a_file,
            _ => numbered.len() > 1 && 2 * numbered.len() > counters.len(),
        };
        Ok(Self { input, numbered: if holds_submissions { numbered } else { HashMap::default() } })
    }

    pub fn contains(&self, document: usize, source: usize) -> bool {
        let id = &self.input.submissions[document].id;
        if is_counter(id) {
            return self.numbered.get(&document) == Some(&source);
        }
        let mut names = std::iter::once(id).chain(self.input.parts.get(id).into_iter().flatten());
        self.input
            .source_name(source)
            .map(identity)
            .is_ok_and(|source| names.any(|name| identity(name) == source))
    }
}

/// Whether an id is such as `7` or `essay-12`, and no path.
pub(super) fn is_counter(id: &str) -> bool {
    let stem = id.trim_end_matches(|character: char| character.is_ascii_digit());
    let is_plain = !stem.contains(|character: char| character.is_ascii_digit() || "/\\:".contains(character));
    is_plain && (1..=MAX_COUNTER_DIGITS).contains(&(id.len() - stem.len())) && !Path::new(id).is_file()
}

/// What two ids have in common if they are equal, or are paths to one file. Equal file names are not enough: two
/// students may both hand in `essay.pdf`.
pub(super) fn identity(id: impl AsRef<Path>) -> PathBuf {
    let id = id.as_ref();
    // The member of an archive has the archive's path before its own.
    let file = id.ancestors().find(|path| path.is_file());
    let resolved = file.and_then(|file| Some(file.canonicalize().ok()?.join(id.strip_prefix(file).ok()?)));
    resolved.unwrap_or_else(|| id.components().filter(|part| *part != Component::CurDir).collect())
}
