//! `decontaminate`: removes each document that repeats a run of words of a test item.
//!
//! ```
//! use formats::documents::Document;
//! use jobs::decontaminate::{Options, Tests};
//!
//! let item = Document { id: "q1".into(), text: "How far is it to Rome?".into() };
//! let tests = Tests::new(vec![("quiz".into(), vec![item])], &Options::default())?;
//! let (items, summary, _) = tests.of_texts(&[Some("So how far is it to Rome"), Some("Far")], &Default::default())?;
//! assert_eq!((items, summary.tests[0].leaked), (vec![Some(0), None], 1));
//! # Ok::<(), jobs::Error>(())
//! ```

mod report;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use formats::documents::{self, Corpus, Document, Entry, FIELD_MARK, Format, Pace};
use formats::extract::without_markup;
use formats::options::{choice, one_or_more};
use formats::{Message, Source, message};
use lp_core::{Control, Progress};
use lsh::ngrams::{Ngrams, SHORTEST_ITEM, Scanner};
use rayon::prelude::*;
use serde::Deserialize;

pub use report::{Summary, TestSet};

use crate::dedup::{destination, write_kept};
use crate::index::jaccard::{require_usable, shingling};
use crate::invalid_records::{InvalidRecords, require_texts};
use crate::{Error, Host, Result, Seconds};

/// What counts as a leak, and how files of tests are read.
#[derive(Clone, Debug, PartialEq, Deserialize, clap::Args)]
#[serde(default)]
#[group(skip)]
pub struct Options {
    /// The words in a row that a document must share with a test item; a shorter item must be there whole
    #[arg(long, default_value_t = Options::default().ngram, value_name = "N")]
    pub ngram: usize,
    /// The field that holds a test item's text, as --text-field; several count together and each by itself [default: that of the corpus]
    #[arg(long, value_name = "NAME")]
    #[serde(deserialize_with = "one_or_more")]
    pub test_field: Vec<String>,
    /// The format of the tests; with lines, each line is an item [default: told from the content]
    #[arg(long, value_name = "FORMAT", value_parser = choice::<Format>())]
    pub test_format: Option<Format>,
    /// Pass malformed records and those with no text through to the output, and count them
    #[arg(long)]
    pub keep_invalid: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { ngram: 13, test_field: Vec::new(), test_format: None, keep_invalid: false }
    }
}

impl Options {
    /// The items of one test set in files, for a corpus with this `layout`.
    pub fn read_set(&self, paths: &[PathBuf], layout: &documents::Options) -> Result<Vec<Document>> {
        let text_field =
            if self.test_field.is_empty() { &layout.text_field } else { &self.test_field }.clone();
        let read = documents::read(
            paths,
            &documents::Options {
                format: self.test_format,
                text_field,
                marks_fields: true,
                ..Default::default()
            },
        )?;
        let advised = |error: formats::Error| formats::Error {
            cause: message!("{}, or for the tests alone <test_field>", error.cause),
            ..error
        };
        let read = read
            .complete()
            .map_err(|error| if error.cause.contains("no field") { advised(error) } else { error })?;
        // As one item, a list of short questions would protect none of them.
        if let ([Format::Text], [only], None) = (&read.formats[..], &read.documents[..], self.test_format)
            && only.text.trim().contains('\n')
        {
            let cause = message!(
                "say whether each line is a test item, with <test_format=lines>, or all is one, with <test_format=text>"
            );
            return Err(formats::Error::new(&only.id, cause).into());
        }
        Ok(read.documents)
    }
}

/// The test sets, which remember what of them has leaked.
pub struct Tests {
    options: Options,
    /// The name of each set, and its number of items.
    sets: Vec<(String, usize)>,
    ids: Vec<String>,
    ngrams: Ngrams,
}

/// A document that goes.
#[derive(Clone, Copy, Debug)]
pub struct Removal<'a> {
    /// Its place in the input, from 0.
    pub place: usize,
    /// Its id.
    pub id: &'a str,
    /// The first test item that it repeats, counted from 0 through all sets.
    pub item: u32,
}

/// What one thread makes of a run of entries.
#[derive(Default)]
struct Scanned {
    entries: usize,
    removals: Vec<(usize, String, u32)>,
    invalid: InvalidRecords,
}

/// The first item that a text repeats, as it stands or without its HTML.
fn first_item(scanner: &mut Scanner<'_>, text: &str) -> Option<u32> {
    let plain = without_markup(text).and_then(|plain| scanner.first_item(&plain));
    scanner.first_item(text).into_iter().chain(plain).min()
}

/// The texts with which an item leaks: the whole and each of several fields, as they stand and without their HTML.
fn wordings(item: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let fields = item.split(FIELD_MARK).filter(|field| field.len() < item.len());
    fields
        .chain([item])
        .flat_map(|text| without_markup(text).map(Cow::Owned).into_iter().chain([text.into()]))
}

impl Tests {
    /// From the name and the items of each set. The parts of an item between [`FIELD_MARK`]s also count by themselves.
    pub fn new(sets: Vec<(String, Vec<Document>)>, options: &Options) -> Result<Self> {
        shingling(Some(options.ngram), false, true)?;
        let texts: Vec<&str> = sets.iter().flat_map(|(_, items)| items).map(|item| &*item.text).collect();
        texts.iter().try_for_each(|text| require_usable(text, &Control::new()))?;
        let ngrams = Ngrams::with_several_texts(texts.iter().copied().map(wordings), options.ngram);
        if (0..texts.len()).all(|item| ngrams.has_leaked(item).is_none()) {
            return Err(Error::invalid(format!(
                "no test item has {} words or more",
                options.ngram.min(SHORTEST_ITEM)
            )));
        }
        let mut owners = HashMap::default();
        let mut all = sets
            .iter()
            .enumerate()
            .flat_map(|(set, (_, items))| items.iter().map(move |item| (set, &item.id)));
        let share_ids = all.any(|(set, id)| *owners.entry(id).or_insert(set) != set);
        let id = |set: &str, item: &Document| {
            if share_ids { format!("{set}:{}", item.id) } else { item.id.clone() }
        };
        let ids = sets.iter().flat_map(|(name, items)| items.iter().map(|item| id(name, item))).collect();
        let sets = sets.iter().map(|(name, items)| (name.clone(), items.len())).collect();
        Ok(Self { options: options.clone(), sets, ids, ngrams })
    }

    /// Each file or folder is a set.
    pub fn read(paths: &[PathBuf], layout: &documents::Options, options: &Options) -> Result<Self> {
        let set =
            |path| Ok((Source::new(path).to_string(), options.read_set(std::slice::from_ref(path), layout)?));
        Self::new(paths.iter().map(set).collect::<Result<_>>()?, options)
    }

    /// The id of each item, after its set's name if two sets have the same id.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    /// The items that have leaked so far.
    pub fn leaked(&self) -> Vec<u32> {
        (0..self.ids.len() as u32)
            .filter(|&item| self.ngrams.has_leaked(item as usize) == Some(true))
            .collect()
    }

    /// For each text, the first item that it repeats.
    pub fn first_items(&self, texts: &[Option<&str>], control: &Control) -> Result<Vec<Option<u32>>> {
        let scan = |scanner: &mut Scanner<'_>, text: &Option<&str>| {
            let text = text.unwrap_or_default();
            require_usable(text, control).map(|()| first_item(scanner, text))
        };
        texts.par_iter().map_init(|| Scanner::new(&self.ngrams), scan).collect()
    }

    /// [`first_items`](Self::first_items), with the body of the report and its notices.
    pub fn of_texts(
        &self,
        texts: &[Option<&str>],
        control: &Control,
    ) -> Result<(Vec<Option<u32>>, Summary, Vec<Message>)> {
        require_texts(texts, self.options.keep_invalid)?;
        let (items, mut invalid) = (self.first_items(texts, control)?, InvalidRecords::default());
        (0..texts.len()).filter(|&place| texts[place].is_none()).for_each(|place| invalid.add_missing(place));
        let summary =
            self.summary(texts.len(), invalid.count, items.iter().flatten().count(), &self.leaked());
        let notices = invalid.notice(summary.documents)?.into_iter().collect();
        Ok((items, summary, notices))
    }

    /// Streams a corpus, shows each removal to `found`, and writes the kept records to `output`. Returns the body of the
    /// report, its notices and the time before the writing.
    pub fn execute(
        &self,
        mut corpus: Corpus,
        output: Option<&Path>,
        host: &mut impl Host,
        mut found: impl FnMut(Removal<'_>) -> Result<()> + Send,
    ) -> Result<(Summary, Vec<Message>, Seconds)> {
        let (destination, control) = (destination(&mut corpus, output, host)?, host.control());
        let (mut entries, mut removed, mut invalid) = (0, 0, InvalidRecords::default());
        // The removed places, only if they are needed for the writing.
        let mut bits = Vec::<u64>::new();
        let worker = || {
            let mut scanner = Scanner::new(&self.ngrams);
            move |entry: Entry<'_>, batch: &mut Scanned| {
                match entry {
                    Ok(record) => batch.removals.extend(
                        first_item(&mut scanner, record.text)
                            .map(|item| (batch.entries, record.id.into(), item)),
                    ),
                    Err(unreadable) => batch.invalid.add(unreadable.error),
                }
                batch.entries += 1;
            }
        };
        let consume = |batch: &mut Scanned, done: f64| {
            control.report(Progress { done: (done > 0.0).then_some(done), ..Progress::stage("reading") });
            invalid.append(&mut batch.invalid, self.options.keep_invalid)?;
            for (offset, id, item) in batch.removals.drain(..) {
                let place = entries + offset;
                if output.is_some() {
                    bits.resize(place / 64 + 1, 0);
                    bits[place / 64] |= 1 << (place % 64);
                }
                removed += 1;
                found(Removal { place, id: &id, item })?;
            }
            entries += std::mem::take(&mut batch.entries);
            if control.is_cancelled() { Err(Error::Interrupted) } else { Ok(()) }
        };
        let scanned = host.without_partial_answer(|| corpus.scan(Pace::default(), worker, consume))?;
        let summary = Summary {
            formats: scanned.formats.clone(),
            ..self.summary(entries, invalid.count, removed, &self.leaked())
        };
        let (notice, seconds) = (invalid.notice(summary.documents)?, host.seconds());
        let keeps = |place: usize| bits.get(place / 64).is_none_or(|bits| bits >> (place % 64) & 1 == 0);
        write_kept(&corpus, destination, &scanned, &control, keeps)?;
        Ok((summary, scanned.notices.into_iter().chain(notice).collect(), seconds))
    }

    /// The body of the report for so many entries, if these items have `leaked`.
    pub fn summary(&self, entries: usize, invalid: usize, removed: usize, leaked: &[u32]) -> Summary {
        let (leaked, mut end): (HashSet<usize>, _) = (leaked.iter().map(|&item| item as usize).collect(), 0);
        let set = |(name, items): &(String, usize)| {
            end += items;
            let too_short = (end - items..end).filter(|&item| self.ngrams.has_leaked(item).is_none()).count();
            let leaked = (end - items..end).filter(|item| leaked.contains(item)).count();
            TestSet { name: name.clone(), items: *items, too_short, leaked }
        };
        let (documents, tests) = (entries - invalid, self.sets.iter().map(set).collect());
        Summary {
            formats: Vec::new(),
            ngram: self.options.ngram,
            documents,
            kept: documents - removed,
            removed,
            invalid,
            tests,
        }
    }
}
