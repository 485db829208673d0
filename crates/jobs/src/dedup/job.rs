//! One run, from the documents to the decision.

use std::fmt::Write;

use formats::documents::{Corpus, Entry, Format, Unreadable};
use formats::{Message, excerpt, message};
use lp_core::{Control, Progress};
use lsh::dedup::{Batch, Deduplicator, Names, Plan};
use rayon::prelude::*;
use text::{Shingler, Shingling};

use super::archive::Archive;
use super::options::MIN_MEMORY;
use super::{Answer, Options, Pair, Summary};
use crate::index::jaccard::{require_usable, shingling};
use crate::phrase::count;
use crate::{Error, Result};

fn with_advice(cause: Message) -> Message {
    message!("{}; <keep_invalid=true> passes such records through", cause)
}

/// Documents that have been read, and are yet to be decided on.
pub struct Job {
    options: Options,
    shingling: Shingling,
    archive: Option<Archive>,
    deduplicator: Deduplicator,
    names: Names,
    summary: Summary,
    first_invalid: Option<formats::Error>,
    notices: Vec<Message>,
}

/// What one thread makes of a run of entries.
#[derive(Default)]
struct Prepared {
    batch: Batch,
    ids: String,
    id_ends: Vec<usize>,
    empty: usize,
    invalid: usize,
    first_invalid: Option<formats::Error>,
}

impl Prepared {
    fn add(&mut self, plan: &Plan, id: &str, shingles: &[u64]) {
        plan.add(shingles, &mut self.batch);
        self.ids.push_str(id);
        self.id_ends.push(self.ids.len());
    }

    fn add_text(&mut self, plan: &Plan, shingler: &mut Shingler, id: &str, text: &str) {
        self.empty += usize::from(text.trim_start().is_empty());
        self.add(plan, id, shingler.shingles(text));
    }

    /// An entry with no text keeps its place, as a document that matches nothing.
    fn add_entry(&mut self, plan: &Plan, shingler: &mut Shingler, entry: Entry<'_>) {
        match entry {
            Ok(record) => self.add_text(plan, shingler, record.id, record.text),
            Err(unreadable) => {
                self.add(plan, &unreadable.id, &[]);
                self.invalid += 1;
                self.first_invalid.get_or_insert(unreadable.error);
            }
        }
    }
}

impl Job {
    /// Streams a corpus through all threads.
    pub(super) fn read(corpus: &Corpus, options: &Options, control: &Control) -> Result<Self> {
        let mut job = Self::new(options)?;
        let (plan, shingler) = (job.deduplicator.plan().clone(), job.shingler());
        let worker = || {
            let (plan, mut shingler) = (&plan, shingler.clone());
            move |entry: Entry<'_>, prepared: &mut Prepared| prepared.add_entry(plan, &mut shingler, entry)
        };
        let scanned =
            corpus.scan(options.pace(), worker, |prepared, done| job.append(prepared, done, control))?;
        job.notices.extend(scanned.notices);
        if scanned.formats == [Format::Text] && job.summary.documents == 1 {
            job.notices
                .push(message!("the input was read as one document; <format> says how it holds several"));
        }
        job.summary.formats = scanned.formats;
        Ok(job)
    }

    /// Takes texts whose ids are their places from 0. One that is missing is an invalid record.
    pub fn of_texts(texts: &[Option<&str>], options: &Options, control: &Control) -> Result<Self> {
        if let Some(place) = texts.iter().position(Option::is_none).filter(|_| !options.keep_invalid) {
            return Err(Error::invalid(with_advice(message!("document {} has no text", place))));
        }
        /// Enough to outweigh a task's overhead, and few enough that the results of all threads stay in cache.
        const TASK: usize = 64;
        let (mut job, count) = (Self::new(options)?, texts.len());
        let mut workers: Vec<_> =
            (0..4 * rayon::current_num_threads()).map(|_| (job.shingler(), Prepared::default())).collect();
        for wave in (0..count).step_by(TASK * workers.len()) {
            let plan = job.deduplicator.plan();
            workers.par_iter_mut().enumerate().try_for_each(|(task, (shingler, prepared))| {
                let mut id = String::new();
                for place in (wave + task * TASK..count).take(TASK) {
                    id.clear();
                    write!(id, "{place}").expect("a string takes any text");
                    match texts[place] {
                        Some(text) => {
                            require_usable(text, control)?;
                            prepared.add_text(plan, shingler, &id, text);
                        }
                        None => {
                            let error = formats::Error::new(format!("document {id}"), "it has no text");
                            prepared.add_entry(plan, shingler, Err(Unreadable { id: id.clone(), error }));
                        }
                    }
                }
                Ok::<_, Error>(())
            })?;
            let done = wave as f64 / count as f64;
            workers.iter_mut().try_for_each(|(_, prepared)| job.append(prepared, done, control))?;
        }
        Ok(job)
    }

    /// Decides. `found` gets each removal or, with [`Options::all_pairs`], each pair, in the order of the later
    /// document and then of the earlier.
    pub fn solve(
        self,
        control: &Control,
        found: impl FnMut(Pair<'_>) -> Result<()> + Send,
    ) -> Result<Answer> {
        self.options.clone().on_threads(|| self.decide(control, found))
    }

    fn decide(mut self, control: &Control, mut found: impl FnMut(Pair<'_>) -> Result<()>) -> Result<Answer> {
        self.add_notices()?;
        let Self { mut deduplicator, mut names, mut summary, options, .. } = self;
        let entries = summary.documents + summary.invalid;
        if let Some(archive) = &self.archive {
            archive.add_suspects(&mut deduplicator, &mut names, options.memory_for_files(), control)?;
        }
        let (mut firsts, mut seconds, mut pairs, mut in_index) = (names.reader(), names.reader(), 0, 0);
        let removed = deduplicator.solve(control, |pair| {
            pairs += 1;
            in_index += usize::from(pair.removes && pair.first as usize >= entries);
            let (first, second) = (firsts.get(pair.first)?, seconds.get(pair.second)?);
            found(Pair {
                first,
                second,
                places: [pair.first, pair.second],
                similarity: pair.similarity,
                removes: pair.removes,
            })
        })?;
        summary.removed = removed.count();
        summary.kept = summary.documents - summary.removed;
        summary.pairs = options.all_pairs.then_some(pairs);
        summary.removed_by_index = self.archive.is_some().then_some(in_index);
        Ok(Answer { summary, notices: self.notices, removed, write_buffer: options.memory_for_files() })
    }

    fn new(options: &Options) -> Result<Self> {
        let archive = options.against.as_deref().map(Archive::open).transpose()?;
        let shingling = match &archive {
            Some(archive) => archive.shingling_for(options)?,
            None => shingling(options.ngram, options.characters)?,
        };
        let deduplicator = Deduplicator::new(&options.matching(), options.space())?;
        Ok(Self {
            summary: Summary::new(options, shingling, deduplicator.plan()),
            options: options.clone(),
            shingling,
            archive,
            deduplicator,
            names: Names::new(&options.space()),
            first_invalid: None,
            notices: Vec::new(),
        })
    }

    fn shingler(&self) -> Shingler {
        Shingler::new(self.shingling)
    }

    fn append(&mut self, prepared: &mut Prepared, done: f64, control: &Control) -> Result<()> {
        control.report(Progress { done: (done > 0.0).then_some(done), ..Progress::stage("reading") });
        if control.is_cancelled() {
            return Err(Error::Interrupted);
        }
        if let Some(error) = prepared.first_invalid.take() {
            if !self.options.keep_invalid {
                // A cause that has its own advice gives it after a semicolon.
                let cause = if error.cause.contains("; ") { error.cause } else { with_advice(error.cause) };
                return Err(formats::Error { cause, ..error }.into());
            }
            self.first_invalid.get_or_insert(error);
        }
        self.summary.documents += prepared.id_ends.len() - prepared.invalid;
        self.summary.invalid += std::mem::take(&mut prepared.invalid);
        self.summary.empty += std::mem::take(&mut prepared.empty);
        let mut start = 0;
        self.names.extend(
            prepared.id_ends.drain(..).map(|end| &prepared.ids[std::mem::replace(&mut start, end)..end]),
        )?;
        prepared.ids.clear();
        Ok(self.deduplicator.append(&mut prepared.batch)?)
    }

    fn add_notices(&mut self) -> Result<()> {
        if let Some(first) = &self.first_invalid {
            let records = count(self.summary.invalid, "invalid record");
            self.notices.push(message!(
                "{} kept without being compared; the first: {}",
                records,
                first.message()
            ));
        }
        if self.summary.empty > 1 {
            self.notices
                .push(message!("{} documents have an empty text, and count as copies", self.summary.empty));
        }
        if let Some(repeats) = self.names.repeats()? {
            self.summary.repeated_ids = repeats.count;
            self.notices.push(message!("{} with a repeated id, the first {}; texts alone decide, but such ids are ambiguous in the lists",
                count(repeats.count, "document"),
                excerpt(repeats.first)
            ));
        }
        if self.options.memory.is_some_and(|memory| memory < MIN_MEMORY) {
            self.notices.push(message!("the program needs up to {}M, more than <memory>", MIN_MEMORY >> 20));
        }
        Ok(())
    }
}
