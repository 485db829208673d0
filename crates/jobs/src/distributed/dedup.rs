//! The steps of a distributed `dedup`. [`lsh::dedup::distributed`] says why they give one machine's answer.

use lp_core::Control;
pub use lsh::dedup::distributed::{Components, Link, Posting, links};
use lsh::dedup::distributed::{post, shard_of};
use lsh::dedup::{Batch, Deduplicator, Match, Plan};
use rayon::prelude::*;
use serde::Deserialize;
use text::{Shingler, Shingling};

use crate::Result;
use crate::dedup::{Comparison, Options, Summary};
use crate::index::jaccard::{require_usable, shingling};

/// The documents that a thread takes at a time.
const TASK: usize = 256;

/// The numbers of documents that the caller has counted.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Counts {
    documents: usize,
    removed: usize,
    invalid: usize,
    empty: usize,
}

/// What every task of a run knows.
#[derive(Clone)]
pub struct Steps {
    options: Options,
    shingling: Shingling,
    plan: Plan,
}

impl Steps {
    /// Refuses options that are out of range.
    pub fn new(options: Options) -> Result<Self> {
        let shingling = shingling(options.ngram, options.characters, options.words_only)?;
        Ok(Self { shingling, plan: Plan::new(&options.matching())?, options })
    }

    /// The postings that each document makes.
    pub fn bands(&self) -> usize {
        self.plan.bands().bands
    }

    /// The postings of documents with these names and texts, and how many of the texts are empty.
    pub fn postings(
        &self,
        names: &[u64],
        texts: &[Option<&str>],
        control: &Control,
    ) -> Result<(Vec<Posting>, usize)> {
        let add = |(room, postings): &mut (Batch, Vec<_>), place: usize, shingles: &[u64]| {
            post(&self.plan, names[place], shingles, room, postings);
        };
        let parts: Vec<_> = self.shingle(texts, control, add)?.into_iter().map(|part| part.1).collect();
        Ok((parts.concat(), texts.iter().flatten().filter(|text| text.trim_start().is_empty()).count()))
    }

    /// An empty share of the documents.
    pub fn share(&self) -> Result<Share> {
        let deduplicator = Deduplicator::new(&self.options.matching(), self.options.space())?;
        Ok(Share { steps: self.clone(), deduplicator, count: 0 })
    }

    /// The body of the report, and its notices.
    pub fn summary(&self, counts: Counts) -> (Summary, Vec<formats::Message>) {
        let Counts { documents, removed, invalid, empty } = counts;
        let usual = Summary::new(&self.options, Comparison::shingles(self.shingling, &self.plan));
        let summary = Summary { documents, kept: documents - removed, removed, invalid, empty, ..usual };
        let notices = [
            (invalid > 0).then(|| format!("rows with no text, kept without being compared: {invalid}")),
            (empty > 1).then(|| format!("{empty} documents have an empty text, and count as copies")),
        ];
        (summary, notices.into_iter().flatten().map(Into::into).collect())
    }

    /// Folds the place and the shingles of each text into one result for each run of texts, on all threads.
    /// A missing text has no shingles, and so matches nothing.
    fn shingle<T: Default + Send>(
        &self,
        texts: &[Option<&str>],
        control: &Control,
        add: impl Fn(&mut T, usize, &[u64]) + Sync,
    ) -> Result<Vec<T>> {
        let shingler = || Shingler::new(self.shingling);
        let run = |shingler: &mut Shingler, (task, texts): (usize, &[Option<&str>])| {
            let mut result = T::default();
            for (place, text) in (task * TASK..).zip(texts) {
                require_usable(text.unwrap_or_default(), control)?;
                add(&mut result, place, text.map_or(&[], |text| shingler.shingles(text)));
            }
            Ok(result)
        };
        texts.par_chunks(TASK).enumerate().map_init(shingler, run).collect()
    }
}

/// The postings for each of so many shards.
pub fn deal(postings: &[Posting], shards: usize) -> Vec<Vec<Posting>> {
    let mut dealt = vec![Vec::new(); shards];
    postings.iter().for_each(|&posting| dealt[shard_of(posting, shards)].push(posting));
    dealt
}

/// The documents that one task has been sent. What outgrows the memory goes to temporary files.
pub struct Share {
    steps: Steps,
    deduplicator: Deduplicator,
    count: usize,
}

impl Share {
    /// Appends documents, which are numbered from 0.
    pub fn extend(&mut self, texts: &[Option<&str>], control: &Control) -> Result<()> {
        self.count += texts.len();
        for wave in texts.chunks(TASK * rayon::current_num_threads()) {
            let add = |batch: &mut Batch, _, shingles: &[u64]| self.steps.plan.add(shingles, batch);
            for mut batch in self.steps.shingle(wave, control, add)? {
                self.deduplicator.append(&mut batch)?;
            }
        }
        Ok(())
    }

    /// Links each document that is not alone in its group to the group's first. No match crosses groups.
    pub fn links(self, names: &[u64], control: &Control) -> Result<Vec<Link>> {
        let firsts = self.deduplicator.groups(control)?;
        let mut has_company = vec![false; firsts.len()];
        (0..).zip(&firsts).for_each(|(number, &first)| has_company[first as usize] |= first != number);
        let linked = names.iter().zip(firsts).filter(|(_, first)| has_company[*first as usize]);
        Ok(linked.map(|(&name, first)| [name, names[first as usize]]).collect())
    }

    /// The match that removes each document, if the share holds whole groups in the order of the corpus. With
    /// `ranks`, one for each document, the highest stay.
    pub fn removals(mut self, ranks: Option<&[f64]>, control: &Control) -> Result<Vec<Match>> {
        if ranks.is_some_and(|ranks| ranks.len() != self.count) {
            return Err(crate::Error::invalid("there must be one rank for each document"));
        }
        ranks.into_iter().for_each(|ranks| self.deduplicator.rank_by(ranks));
        let mut removals = Vec::new();
        self.deduplicator.solve(control, |found| {
            removals.push(found);
            Ok::<_, crate::Error>(())
        })?;
        Ok(removals)
    }
}
