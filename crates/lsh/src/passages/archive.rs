//! The sources: their texts, and where each fingerprint occurs in them.

use std::ops::Range;

use rayon::prelude::*;

use super::postings::{Batch, Posting, Postings, cell_of};
use super::prose::Reader;
use super::winnow::Winnower;
use super::{Error, Result, refuse_long_texts};
use crate::entries::entry;
use crate::store::{self, Builder, Section, Store, ensure};

/// The most bytes of text in an archive, each text counting 16 more. Cells are numbered in 32 bits.
pub const LARGEST_ARCHIVE: u64 = 60 << 30;
/// A posting places its fingerprint to within a cell of this many bytes.
pub(super) const CELL: usize = 16;
/// The least and most bytes of text in a batch: enough batches for all threads, each with its postings in cache.
const BATCH_BYTES: Range<u64> = 1 << 17..1 << 21;

/// Sources that documents can be checked against, numbered from 0 in the order of their insertion.
///
/// It borrows the texts that it is given, and reads those of a saved archive only where a check needs them.
#[derive(Debug)]
pub struct Archive<'t> {
    /// Where each text starts among them all, and the last one ends.
    starts: Section<u64>,
    /// The first texts, joined.
    held: Section<u8>,
    /// The texts that follow them.
    borrowed: Vec<&'t str>,
    pub(super) postings: Postings,
}

impl<'t> Archive<'t> {
    /// An archive of these texts.
    pub fn of(texts: &[&'t str]) -> Result<Self> {
        let (starts, postings) = (vec![0].into(), Postings::merge(&[]));
        let mut archive = Self { starts, held: Section::default(), borrowed: Vec::new(), postings };
        archive.add(texts)?;
        Ok(archive)
    }

    /// The archive in a store. Only the table of its texts is read.
    pub fn open(store: &Store) -> store::Result<Self> {
        let (starts, held) = (store.section::<u64>("passages.starts")?, store.section("passages.texts")?);
        let all = starts.all()?;
        let are_lengths =
            all.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) <= text::LONGEST_TEXT as u64);
        ensure(all.first() == Some(&0) && all.last() == Some(&(held.len() as u64)) && are_lengths, "texts")?;
        let postings = Postings::open(store)?;
        ensure(postings.len() == 0 || !held.is_empty(), "postings and texts")?;
        Ok(Self { starts, held, borrowed: Vec::new(), postings })
    }

    /// Adds the archive to a store, under names that start with `passages.`.
    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) -> store::Result<()> {
        let held = self.held.all()?;
        builder.section("passages.starts", self.starts());
        builder.streamed("passages.texts", self.text_bytes() as usize, move |out| {
            out.write_all(held)?;
            self.borrowed.iter().try_for_each(|text| out.write_all(text.as_bytes()))
        });
        self.postings.store(builder)
    }

    /// Appends texts.
    pub fn add(&mut self, texts: &[&'t str]) -> Result<()> {
        refuse_long_texts(texts)?;
        let (first, added) = (self.len(), texts.iter().map(|text| text.len() as u64).sum::<u64>());
        if self.text_bytes() + added + ((first + texts.len()) * CELL) as u64 > LARGEST_ARCHIVE {
            return Err(Error::LargeArchive);
        }
        let mut starts = self.starts().to_vec();
        texts.iter().for_each(|text| starts.push(starts[starts.len() - 1] + text.len() as u64));

        let batch_bytes = (added / 64).clamp(BATCH_BYTES.start, BATCH_BYTES.end);
        let numbered: Vec<_> = (first..).zip(texts.iter().copied()).collect();
        let tasks: Vec<_> =
            numbered.chunk_by(|a, b| starts[a.0] / batch_bytes == starts[b.0] / batch_bytes).collect();
        let mut batches = vec![Batch::new(self.postings.all()?)];
        batches.par_extend(
            tasks.par_iter().map_init(Fingerprinter::default, |work, texts| work.batch(texts, &starts)),
        );
        if batches.iter().map(Batch::len).sum::<usize>() > u32::MAX as usize {
            return Err(Error::LargeArchive);
        }
        (self.postings, self.starts) = (Postings::merge(&batches), starts.into());
        self.borrowed.extend(texts);
        Ok(())
    }

    /// Keeps the texts whose entry in `keep` is true, and renumbers them.
    pub fn retain(&mut self, keep: &[bool]) -> store::Result<()> {
        ensure(keep.len() == self.len(), "texts")?;
        let kept = (0..self.len()).filter(|&source| keep[source]).map(|source| self.text(source));
        let kept = kept.collect::<store::Result<Vec<_>>>()?;
        let Archive { starts, postings, .. } = Archive::of(&kept).map_err(store::Error::damaged)?;
        *self = Self { starts, held: kept.concat().into_bytes().into(), borrowed: Vec::new(), postings };
        Ok(())
    }

    /// The number of texts.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there are no texts.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The size of all the texts.
    pub fn text_bytes(&self) -> u64 {
        self.starts()[self.len()]
    }

    /// The number of fingerprints.
    pub fn fingerprints(&self) -> usize {
        self.postings.len()
    }

    /// The text of a source. Panics if there is no such source.
    pub fn text(&self, source: usize) -> store::Result<&str> {
        self.excerpt(source, 0..usize::MAX)
    }

    /// The whole characters in these bytes of a source, as far as it has them.
    pub(super) fn excerpt(&self, source: usize, bytes: Range<usize>) -> store::Result<&str> {
        if let Some(borrowed) = source.checked_sub(self.len() - self.borrowed.len()) {
            let text = self.borrowed[borrowed];
            return Ok(&text[text.ceil_char_boundary(bytes.start)..text.ceil_char_boundary(bytes.end)]);
        }
        let [start, end] = [source, source + 1].map(|source| self.starts()[source] as usize);
        let boundary = |offset: usize| -> store::Result<usize> {
            let place = start + offset.min(end - start);
            let ahead = self.held.get(place..end.min(place + char::MAX_LEN_UTF8))?;
            Ok(place + ahead.iter().take_while(|&&byte| byte & 0xc0 == 0x80).count())
        };
        let bytes = self.held.get(boundary(bytes.start)?..boundary(bytes.end)?)?;
        str::from_utf8(bytes).map_err(|_| store::Error::damaged("a text is not UTF-8"))
    }

    /// The source that a cell belongs to. There must be a source.
    pub(super) fn source_of(&self, cell: u32) -> usize {
        let (starts, mut candidates) = (self.starts(), 0..self.len());
        while candidates.len() > 1 {
            let middle = candidates.start.midpoint(candidates.end);
            if first_cell(starts, middle) <= cell {
                candidates.start = middle
            } else {
                candidates.end = middle
            }
        }
        candidates.start
    }

    /// The cells of a source.
    pub(super) fn cells(&self, source: usize) -> Range<u32> {
        first_cell(self.starts(), source)..first_cell(self.starts(), source + 1)
    }

    /// Whether so many different sources have these postings.
    pub(super) fn spans_sources(&self, mut postings: &[Posting], sources: usize) -> bool {
        postings.len() >= sources
            && (0..sources).all(|_| {
                let Some(&first) = postings.first() else { return false };
                let end = self.cells(self.source_of(cell_of(first))).end;
                postings = &postings[postings.partition_point(|&posting| cell_of(posting) < end)..];
                true
            })
    }

    #[inline]
    fn starts(&self) -> &[u64] {
        self.starts.all().expect("checked on opening")
    }
}

/// Each text gets a spare cell, so that no two share one.
#[inline]
fn first_cell(starts: &[u64], source: usize) -> u32 {
    (starts[source] / CELL as u64 + source as u64) as u32
}

/// One thread's buffers.
#[derive(Default)]
struct Fingerprinter {
    reader: Reader,
    winnower: Winnower,
    postings: Vec<Posting>,
}

impl Fingerprinter {
    fn batch(&mut self, texts: &[(usize, &str)], starts: &[u64]) -> Batch {
        let Self { reader, winnower, postings } = self;
        postings.clear();
        for &(source, text) in texts {
            winnower.read(reader.hashes(text));
            winnower.winnow();
            let first = first_cell(starts, source);
            let chosen = winnower.chosen().iter().map(|&word| word as usize);
            let cells = reader.starts(chosen.clone()).map(|byte| first + (byte / CELL) as u32);
            postings.extend(chosen.zip(cells).map(|(word, cell)| entry(winnower.key(word), cell)));
        }
        Batch::new(postings)
    }
}
