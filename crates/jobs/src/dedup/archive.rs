//! The documents of earlier batches, in a saved index.

use std::ops::Range;
use std::path::{Path, PathBuf};

use formats::{Message, message};
use lp_core::{Control, Progress};
use lsh::dedup::{Batch, Deduplicator, Names, Sieve};
use rayon::prelude::*;
use text::{Shingling, Unit};

use super::Options;
use super::template::Template;
use crate::index::{IndexFile, Metric, jaccard};
use crate::{Error, Result};

/// The documents that one thread sketches at a time.
const TASK: usize = 64;

pub(super) struct Archive {
    path: PathBuf,
    shingling: Shingling,
    /// The numbers of documents and of shingles.
    size: (usize, usize),
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let (_, index) = map(path)?;
        Ok(Self {
            path: path.into(),
            shingling: index.shingling(),
            size: (index.sets().len(), index.sets().total()),
        })
    }

    /// The index's shingling, unless the options ask for another, or the `first` index has another.
    pub fn shingling_for(&self, options: &Options, first: &Self) -> Result<Shingling> {
        let (length, unit) = (self.shingling.length(), self.shingling.unit());
        if self.shingling != first.shingling {
            return Err(self.error(format!(
                "its shingles differ from those of {}; build both alike",
                first.path.display()
            )));
        }
        if options.ngram.is_some_and(|ngram| ngram != length)
            || (options.characters && unit != Unit::Characters)
            || (options.words_only && unit != Unit::Words)
        {
            let signs = if unit == Unit::SignedWords { " with their signs" } else { "" };
            return Err(self.error(message!(
                "its shingles are of {} {}{}; leave out <ngram>, <words_only> and <characters>",
                length,
                unit.name(),
                signs
            )));
        }
        Ok(self.shingling)
    }

    /// Appends, as earlier documents, those that pass the `sieve`, and returns how many. Pages of the file count as memory
    /// while it is mapped, so it is mapped anew for each part of about `memory` bytes.
    pub fn add_suspects(
        &self,
        deduplicator: &mut Deduplicator,
        names: &mut Names,
        (sieve, template): (&Sieve, &Template),
        memory: usize,
        control: &Control,
    ) -> Result<usize> {
        let ((documents, shingles), mut added) = (self.size, 0);
        let part = (memory / size_of::<u64>() / (shingles / documents.max(1) + TASK)).max(1);
        for start in (0..documents).step_by(part) {
            control.report(Progress::stage("reading the index").steps(start, documents));
            if control.is_cancelled() {
                return Err(Error::Interrupted);
            }
            let (file, index) = map(&self.path)?;
            if (index.sets().len(), index.sets().total()) != self.size {
                return Err(self.error("it changed while it was being read"));
            }
            let end = documents.min(start + part);
            let tasks = (start..end).into_par_iter().step_by(TASK);
            let sifted =
                tasks.map(|first| sift(&file, &index, sieve, template, first..end.min(first + TASK)));
            for (mut batch, ids) in sifted.collect::<Result<Vec<_>>>()? {
                deduplicator.append_earlier(&mut batch)?;
                names.extend(ids.iter().map(String::as_str))?;
                added += ids.len();
            }
        }
        Ok(added)
    }

    fn error(&self, cause: impl Into<Message>) -> Error {
        formats::Error::new(self.path.display(), cause).into()
    }
}

fn map(path: &Path) -> Result<(IndexFile, jaccard::Index)> {
    let file = IndexFile::open(path)?;
    file.expect_metric(Metric::Jaccard)?;
    let index = jaccard::Index::open(file.store()).map_err(|fault| file.error(fault))?;
    Ok((file, index))
}

fn sift(
    file: &IndexFile,
    index: &jaccard::Index,
    sieve: &Sieve,
    template: &Template,
    items: Range<usize>,
) -> Result<(Batch, Vec<String>)> {
    let (mut batch, mut ids, mut own) = (Batch::default(), Vec::new(), Vec::new());
    for item in items {
        let shingles = index.sets().get(item).map_err(|error| file.error(error))?;
        if sieve.add(template.set_aside(shingles, &mut own), &mut batch) {
            ids.push(file.id(item as u32)?.to_string());
        }
    }
    Ok((batch, ids))
}
