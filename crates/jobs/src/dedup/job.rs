//! One run, from the documents to the decision.

use std::fmt::Write;
use std::sync::Arc;

use formats::documents::{Corpus, Entry, Format, Scanned};
use formats::{Message, excerpt, message};
use lp_core::{Control, Progress};
use lsh::dedup::{Batch, Deduplicator, Match, Names, Plan};
use rayon::prelude::*;
use text::{Shingler, Shingling};

use super::archive::Archive;
use super::options::MIN_MEMORY;
use super::overview::Overview;
use super::template::Template;
use super::{Answer, Comparison, Options, Pair, Summary, parse_rank};
use crate::index::jaccard::{require_usable, shingling};
use crate::invalid_records::{InvalidRecords, require_texts};
use crate::phrase::count;
use crate::{Error, Result};

/// Documents that have been read, and are yet to be decided on.
pub struct Job {
    options: Options,
    shingling: Shingling,
    template: Arc<Template>,
    archives: Vec<Archive>,
    deduplicator: Deduplicator,
    names: Names,
    summary: Summary,
    ranks: Vec<f64>,
    invalid: InvalidRecords,
    notices: Vec<Message>,
}

/// What one thread makes of a run of entries.
#[derive(Default)]
struct Prepared {
    batch: Batch,
    ids: String,
    id_ends: Vec<usize>,
    empty: usize,
    ranks: Vec<f64>,
    invalid: InvalidRecords,
}

/// What one thread needs to prepare entries.
struct Worker {
    plan: Plan,
    template: Arc<Template>,
    shingler: Shingler,
    own_shingles: Vec<u64>,
    is_ranked: bool,
    has_rank_field: bool,
}

impl Worker {
    /// An entry with no text keeps its place, as a document that matches nothing. Without a `rank`, its length is that.
    fn add(&mut self, id: &str, text: Option<&str>, rank: Option<f64>, prepared: &mut Prepared) {
        let shingles = text.map_or(&[][..], |text| self.shingler.shingles(text));
        self.plan.add(self.template.set_aside(shingles, &mut self.own_shingles), &mut prepared.batch);
        prepared.empty += usize::from(text.is_some_and(|text| text.trim_start().is_empty()));
        prepared.ids.push_str(id);
        prepared.id_ends.push(prepared.ids.len());
        if self.is_ranked {
            prepared.ranks.push(rank.unwrap_or_else(|| text.unwrap_or_default().chars().count() as f64));
        }
    }

    fn add_entry(&mut self, entry: Entry<'_>, prepared: &mut Prepared) {
        let (id, error) = match entry {
            Ok(record) => match self.has_rank_field.then(|| parse_rank(record.rank.unwrap_or_default())) {
                Some(None) => {
                    let cause = message!(
                        "<keep_by> needs a number, not {}",
                        excerpt(record.rank.unwrap_or_default())
                    );
                    (
                        record.id.to_owned(),
                        formats::Error::new(format!("document {}", excerpt(record.id)), cause),
                    )
                }
                rank => return self.add(record.id, Some(record.text), rank.flatten(), prepared),
            },
            Err(unreadable) => (unreadable.id, unreadable.error),
        };
        self.add(&id, None, None, prepared);
        prepared.invalid.add(error);
    }
}

impl Job {
    /// Streams a corpus, whose texts are in these fields, through all threads.
    pub(super) fn read(
        corpus: &Corpus,
        text_field: &[String],
        options: &Options,
        control: &Control,
    ) -> Result<(Self, Scanned)> {
        let mut job = Self::new(options, text_field)?;
        let new_worker = job.workers();
        let worker = || {
            let mut worker = new_worker();
            move |entry: Entry<'_>, prepared: &mut Prepared| worker.add_entry(entry, prepared)
        };
        let scanned =
            corpus.scan(options.pace(), worker, |prepared, done| job.append(prepared, done, control))?;
        job.notices.extend(scanned.notices.clone());
        if scanned.formats == [Format::Text] && job.summary.documents == 1 {
            job.notices
                .push(message!("the input was read as one document; <format> says how it holds several"));
        }
        job.summary.formats = scanned.formats.clone();
        Ok((job, scanned))
    }

    /// Takes texts whose ids are their places from 0. One that is missing is an invalid record.
    pub fn of_texts(texts: &[Option<&str>], options: &Options, control: &Control) -> Result<Self> {
        Self::of_ranked_texts(texts, None, options, control)
    }

    /// As [`of_texts`](Self::of_texts), with each text's value in the field of [`Options::keep_by`].
    pub fn of_ranked_texts(
        texts: &[Option<&str>],
        ranks: Option<&[f64]>,
        options: &Options,
        control: &Control,
    ) -> Result<Self> {
        require_texts(texts, options.keep_invalid)?;
        if ranks.map_or(options.rank_field().is_some(), |ranks| ranks.len() != texts.len()) {
            return Err(Error::invalid(message!(
                "<keep_by> needs a number for each of the {} texts",
                texts.len()
            )));
        }
        /// Enough to outweigh a task's overhead, and few enough that the results of all threads stay in cache.
        const TASK: usize = 64;
        let (mut job, count) = (Self::new(options, &[])?, texts.len());
        let new_worker = job.workers();
        let mut workers: Vec<_> =
            (0..4 * rayon::current_num_threads()).map(|_| (new_worker(), Prepared::default())).collect();
        for wave in (0..count).step_by(TASK * workers.len()) {
            workers.par_iter_mut().enumerate().try_for_each(|(task, (worker, prepared))| {
                let mut id = String::new();
                for place in (wave + task * TASK..count).take(TASK) {
                    id.clear();
                    write!(id, "{place}").expect("a string takes any text");
                    match texts[place] {
                        Some(text) => require_usable(text, control)?,
                        None => prepared.invalid.add_missing(place),
                    }
                    worker.add(&id, texts[place], ranks.map(|ranks| ranks[place]), prepared);
                }
                Ok::<_, Error>(())
            })?;
            let done = wave as f64 / count as f64;
            workers.iter_mut().try_for_each(|(_, prepared)| job.append(prepared, done, control))?;
        }
        Ok(job)
    }

    /// Gives the texts these ids, one each, in place of their places.
    pub fn rename(&mut self, ids: &[String]) -> Result<()> {
        if ids.len() != self.summary.documents + self.summary.invalid {
            return Err(Error::invalid("there must be one id for each text"));
        }
        self.names = Names::new(&self.options.space());
        Ok(self.names.extend(ids.iter().map(String::as_str))?)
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
        if options.keep_by.is_some() {
            deduplicator.rank_by(&std::mem::take(&mut self.ranks));
        }
        // The number of the first document of each index, and the end.
        let mut starts = vec![summary.documents + summary.invalid];
        if !self.archives.is_empty() {
            let filters = (&deduplicator.sieve(control)?, &*self.template);
            for archive in &self.archives {
                let added = archive.add_suspects(
                    &mut deduplicator,
                    &mut names,
                    filters,
                    options.memory_for_files(),
                    control,
                )?;
                starts.push(starts[starts.len() - 1] + added);
            }
        }
        let (mut firsts, mut seconds, mut pairs, mut overview) =
            (names.reader(), names.reader(), 0, Overview::new(&options));
        let removed = deduplicator.solve(control, |Match { first, second, similarity, removes }| {
            pairs += 1;
            if let Some(index) = starts.iter().rposition(|&start| start <= first as usize) {
                summary.indexes[index].removed += usize::from(removes);
            }
            let pair = Pair {
                first: firsts.get(first)?,
                second: seconds.get(second)?,
                places: [first, second],
                similarity,
                removes,
            };
            overview.add(pair);
            found(pair)
        })?;
        summary.removed = removed.count();
        summary.kept = summary.documents - summary.removed;
        summary.pairs = options.all_pairs.then_some(pairs);
        summary.removed_by_index =
            summary.indexes.iter().map(|index| index.removed).reduce(|all, more| all + more);
        overview.finish(&mut summary);
        Ok(Answer { summary, notices: self.notices, page: None, removed, overview })
    }

    fn new(options: &Options, text_field: &[String]) -> Result<Self> {
        options.check()?;
        let archives = options.against.iter().map(|path| Archive::open(path)).collect::<Result<Vec<_>>>()?;
        let mut shingling = shingling(options.ngram, options.characters, options.words_only)?;
        for archive in &archives {
            shingling = archive.shingling_for(options, &archives[0])?;
        }
        let deduplicator = Deduplicator::new(&options.matching(), options.space())?;
        Ok(Self {
            summary: Summary::new(options, Comparison::shingles(shingling, deduplicator.plan())),
            options: options.clone(),
            shingling,
            template: Template::read(options, text_field, shingling)?.into(),
            archives,
            deduplicator,
            names: Names::new(&options.space()),
            ranks: Vec::new(),
            invalid: InvalidRecords::default(),
            notices: Vec::new(),
        })
    }

    /// Makes a worker for each thread.
    fn workers(&self) -> impl Fn() -> Worker + Sync + use<> {
        let (plan, template, shingling) =
            (self.deduplicator.plan().clone(), self.template.clone(), self.shingling);
        let (is_ranked, has_rank_field) =
            (self.options.keep_by.is_some(), self.options.rank_field().is_some());
        move || Worker {
            plan: plan.clone(),
            template: template.clone(),
            shingler: Shingler::new(shingling),
            own_shingles: Vec::new(),
            is_ranked,
            has_rank_field,
        }
    }

    fn append(&mut self, prepared: &mut Prepared, done: f64, control: &Control) -> Result<()> {
        control.report(Progress { done: (done > 0.0).then_some(done), ..Progress::stage("reading") });
        if control.is_cancelled() {
            return Err(Error::Interrupted);
        }
        self.summary.documents += prepared.id_ends.len() - prepared.invalid.count;
        self.invalid.append(&mut prepared.invalid, self.options.keep_invalid)?;
        self.summary.invalid = self.invalid.count;
        self.ranks.append(&mut prepared.ranks);
        self.summary.empty += std::mem::take(&mut prepared.empty);
        let mut start = 0;
        self.names.extend(
            prepared.id_ends.drain(..).map(|end| &prepared.ids[std::mem::replace(&mut start, end)..end]),
        )?;
        prepared.ids.clear();
        Ok(self.deduplicator.append(&mut prepared.batch)?)
    }

    fn add_notices(&mut self) -> Result<()> {
        self.notices.extend(self.invalid.notice(self.summary.documents)?);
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
