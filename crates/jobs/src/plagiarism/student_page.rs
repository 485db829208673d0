//! A page for each student: their own text with its passages marked, and no name or word of anyone else's.

use std::fs;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use formats::{Message, Output, message};
use rayon::prelude::*;
use render::overlap::{Highlight, Kind, StudentPage};
use twox_hash::XxHash3_64;

use super::page::Partner;
use super::{Input, Outcome, names};
use crate::Result;
use crate::phrase::{count, list};

/// Where each submission's page goes.
pub(super) fn paths(folder: &Path, input: &Input) -> Vec<PathBuf> {
    let short = input.short_names();
    let files = names::files(input.submissions.iter().map(|document| short[&*document.id]));
    files.into_iter().map(|file| folder.join(file)).collect()
}

/// The last line of a page, by which a later run knows that nobody has changed or renamed it.
fn seal(path: &Path, page: &[u8]) -> String {
    let name = XxHash3_64::oneshot(path.file_name().unwrap_or_default().as_encoded_bytes());
    format!("\n<!-- nearopt {:016x} -->\n", XxHash3_64::oneshot_with_seed(name, page))
}

/// Whether a file is a student's page as it was written. `None` if it does not even look like one.
fn is_untouched(path: &Path) -> Option<bool> {
    let is_file = path.extension()? == "html" && path.symlink_metadata().ok()?.is_file();
    let bytes = is_file.then(|| fs::read(path))?.ok()?;
    let (page, end) = bytes.split_at_checked(bytes.len().wrapping_sub(seal(path, &[]).len()))?;
    StudentPage::is_one(&String::from_utf8_lossy(page)).then(|| end == seal(path, page).as_bytes())
}

impl Outcome<'_> {
    /// Makes the folder, and removes the pages of earlier runs that this one will not replace. Returns the notices.
    pub(super) fn clear_student_pages(&self, folder: &Path, paths: &[PathBuf]) -> Result<Vec<Message>> {
        /// The files that a notice names.
        const SHOWN: usize = 5;
        let fault = |error| formats::Error::new(folder.display(), format!("cannot write: {error}"));
        let new: HashSet<_> = self.ranking().into_iter().map(|document| &paths[document]).collect();
        let (mut stale, mut changed) = (Vec::new(), Vec::new());
        for entry in fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder)).map_err(fault)? {
            let path = entry.map_err(fault)?.path();
            if !new.contains(&path)
                && let Some(is_untouched) = is_untouched(&path)
            {
                if is_untouched { &mut stale } else { &mut changed }.push(path);
            }
        }
        formats::documents::refuse_overwrite(&self.input.files, stale.iter().map(PathBuf::as_path))?;
        stale.iter().try_for_each(fs::remove_file).map_err(fault)?;
        let notice = |(mut pages, fate): (Vec<PathBuf>, &str)| {
            pages.sort();
            let names = list(pages.iter().map(|page| page.display().to_string()), SHOWN);
            (!pages.is_empty())
                .then(|| message!("{} of an earlier run {}: {}", count(pages.len(), "page"), fate, names))
        };
        let fates = [(stale, "removed"), (changed, "left in the folder, since someone may have edited it")];
        Ok(fates.into_iter().filter_map(notice).collect())
    }

    /// Writes the page of each submission that was checked to its place in `paths`.
    pub(super) fn write_student_pages(&self, paths: &[PathBuf]) -> Result<()> {
        let (short, partners) = (self.input.short_names(), self.partners()?);
        let mut common = vec![Vec::new(); paths.len()];
        for member in self.findings.common.iter().flat_map(|phrase| &phrase.members) {
            common[member.document].push(member.bytes.clone());
        }
        self.ranking().into_par_iter().try_for_each(|document| {
            let (submission, checked) =
                (&self.input.submissions[document], &self.findings.documents[document]);
            let uncounted = [(Kind::Template, &checked.template), (Kind::Common, &common[document])];
            let uncounted =
                uncounted.into_iter().flat_map(|(kind, all)| all.iter().map(move |bytes| (bytes, kind)));
            let (highlights, sources) = highlights(submission.text.len(), uncounted, &partners[document]);
            let page = StudentPage {
                name: short[&*submission.id],
                text: &submission.text,
                words: checked.words - checked.template_words,
                coverage: checked.coverage,
                unmarked_coverage: checked.unmarked_coverage,
                flags: self.flags(document).into_iter().map(|flag| flag.detail).collect(),
                source_noun: if self.archive.is_none() { "another submission" } else { "another document" },
                sources,
                highlights,
            };
            let (path, mut bytes) = (&paths[document], Vec::new());
            Ok(Output::create(path)?.fill(|out| {
                page.write(&mut bytes)?;
                [&bytes, seal(path, &bytes).as_bytes()].iter().try_for_each(|part| out.write_all(part))
            })?)
        })
    }
}

/// Gives each byte to the first partner that has it unmarked, or else to the first that has it. Also gives the
/// coverage of each partner that is left with any, by which they are numbered.
fn highlights<'a>(
    length: usize,
    uncounted: impl Iterator<Item = (&'a Range<usize>, Kind)>,
    partners: &[Partner],
) -> (Vec<Highlight>, Vec<f64>) {
    let mut layers: Vec<_> = uncounted.map(|(bytes, kind)| (bytes.clone(), kind, None)).collect();
    for is_marked in [true, false] {
        for (number, partner) in partners.iter().enumerate().rev() {
            let kind = if is_marked { Kind::Marked } else { Kind::Unmarked };
            let places = partner.places().filter(|place| place.mark.is_some() == is_marked);
            layers.extend(places.map(|place| (place.bytes.clone(), kind, Some(number))));
        }
    }
    let mut top = vec![u32::MAX; length];
    (0..).zip(&layers).for_each(|(layer, (bytes, ..))| top[bytes.clone()].fill(layer));

    let (mut highlights, mut start) = (Vec::new(), 0);
    for stretch in top.chunk_by(|a, b| a == b) {
        let bytes = start..start + stretch.len();
        start = bytes.end;
        highlights.extend(layers.get(stretch[0] as usize).map(|&(_, kind, source)| Highlight {
            bytes,
            kind,
            source,
        }));
    }
    // Without passages, as for the angle method, every partner is listed.
    let mut shown: Vec<_> = highlights.iter().filter_map(|highlight| highlight.source).collect();
    shown.extend((0..partners.len()).filter(|&number| partners[number].found.passages.is_empty()));
    shown.sort_unstable();
    shown.dedup();
    for highlight in &mut highlights {
        highlight.source = highlight.source.and_then(|number| shown.binary_search(&number).ok());
    }
    (highlights, shown.into_iter().map(|number| partners[number].coverage()).collect())
}
