//! Decides on the documents in order: each is removed for the earliest kept one that it matches.
//!
//! All threads first compare a round of documents with those before the round. One thread then settles the round
//! in order, and has only the crowded documents within it left to compare.

use std::io;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::crowd::Crowd;
use super::pairs::{Pair, Pairs, pair};
use super::prefixes::Prefixes;
use super::sorter::{Sorted, Sorter};
use super::space::{CROWD, WAVE};
use super::spill::ListWindow;
use super::verifier::{Found, Verifier};
use super::work::concurrently;
use super::{Bits, Error, Match, Result, Work};

/// The documents in the first round, and in any. Longer rounds keep the threads busier, and leave more to one.
const ROUND: (usize, usize) = (128, 2048);

pub(super) fn decide<E: From<Error>>(
    work: &Work<'_>,
    pairs: Pairs,
    crowded: &Bits,
    prefixes: &Prefixes,
    mut report: impl FnMut(Match) -> std::result::Result<(), E>,
) -> std::result::Result<Bits, E> {
    let mut greedy = Greedy::new(*work, pairs, crowded, prefixes)?;
    let (mut start, mut matches) = (0, Vec::new());
    while start < work.documents.count() {
        work.reached("comparing", start as usize, work.documents.count() as usize)?;
        let round = greedy.take_round(start).map_err(Error::from)?;
        let compared =
            concurrently(|| greedy.compare(&round), || matches.drain(..).try_for_each(&mut report))?;
        greedy.settle_round(&round, compared?, &mut matches).map_err(Error::from)?;
        start = round.end;
        if greedy.crowd.bytes() > work.space.share(CROWD) {
            greedy.empty_crowd(start)?;
        }
    }
    matches.into_iter().try_for_each(report)?;
    Ok(greedy.removed)
}

struct Greedy<'a> {
    work: Work<'a>,
    crowded: &'a Bits,
    prefixes: &'a Prefixes,
    pairs: Sorted<Pair>,
    crowd: Crowd,
    /// By the documents' numbers, which differ from their places if there are earlier ones.
    removed: Bits,
    /// The most documents in the next round.
    length: usize,
    /// One for each thread.
    buffers: Vec<Mutex<Buffers>>,
}

#[derive(Default)]
struct Buffers {
    verifier: Verifier,
    prefix: ListWindow<u64>,
}

/// The documents from `start` to `end` that have anything to be compared with.
#[derive(Default)]
struct Round {
    start: u32,
    end: u32,
    /// Each with its part of `candidates`.
    members: Vec<(u32, Range<usize>)>,
    candidates: Vec<u32>,
}

impl<'a> Greedy<'a> {
    fn new(work: Work<'a>, pairs: Pairs, crowded: &'a Bits, prefixes: &'a Prefixes) -> Result<Self> {
        Ok(Self {
            work,
            crowded,
            prefixes,
            pairs: pairs.sorted()?,
            crowd: Crowd::new(work.plan.options.threshold),
            removed: Bits::with_capacity(work.documents.count()),
            length: ROUND.0,
            buffers: (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect(),
        })
    }

    fn is_removed(&self, document: u32) -> bool {
        self.removed.contains(self.work.documents.number(document))
    }

    /// Whether later documents are to be compared with this one.
    fn is_compared(&self, document: u32) -> bool {
        self.work.plan.options.all_pairs || !self.is_removed(document)
    }

    fn take_round(&mut self, start: u32) -> io::Result<Round> {
        let mut round = Round { start, end: start, ..Round::default() };
        while round.end < self.work.documents.count()
            && round.members.len() < self.length
            && size_of_val(&*round.candidates) <= self.work.space.share(WAVE)
        {
            let (second, before) = (round.end, round.candidates.len());
            while let Some(pair) = self.pairs.take_if(|pair| pair >> 32 == second.into())? {
                round.candidates.extend(Some(pair as u32).filter(|&first| self.is_compared(first)));
            }
            if round.candidates.len() > before || self.crowded.contains(second) {
                round.members.push((second, before..round.candidates.len()));
            }
            round.end += 1;
        }
        Ok(round)
    }

    fn with_buffers<T>(&self, work: impl FnOnce(&mut Buffers) -> T) -> T {
        let buffers = &self.buffers[rayon::current_thread_index().unwrap_or(0) % self.buffers.len()];
        work(&mut buffers.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn compare(&self, round: &Round) -> Result<Vec<Vec<Found>>> {
        let compare = |second: u32, candidates: &[u32], buffers: &mut Buffers| {
            let mut found = Vec::new();
            buffers.verifier.add_matches(
                &self.work,
                second,
                candidates.iter().copied(),
                round.start,
                &mut found,
            )?;
            self.add_from_crowd(second, 0..round.start, &mut found, buffers)?;
            Ok(found)
        };
        let members = round.members.par_iter().with_max_len(ROUND.0);
        members
            .map(|(second, part)| {
                self.with_buffers(|buffers| compare(*second, &round.candidates[part.clone()], buffers))
            })
            .collect()
    }

    /// Adds the matches among the documents of the crowd index that lie in `settled`.
    fn add_from_crowd(
        &self,
        second: u32,
        settled: Range<u32>,
        found: &mut Vec<Found>,
        buffers: &mut Buffers,
    ) -> io::Result<()> {
        let is_over = !self.work.plan.options.all_pairs && found.iter().any(|found| found.0 < settled.start);
        if is_over || second < self.work.documents.earlier || !self.crowded.contains(second) {
            return Ok(());
        }
        let Some(prefix) = self.prefixes.get(second, &mut buffers.prefix)? else { return Ok(()) };
        let candidates = self.crowd.candidates(&prefix, settled.start);
        buffers.verifier.add_matches(&self.work, second, candidates, settled.end, found)
    }

    /// Decides on the members in order, and adds what is to be reported to `matches`.
    fn settle_round(
        &mut self,
        round: &Round,
        compared: Vec<Vec<Found>>,
        matches: &mut Vec<Match>,
    ) -> io::Result<()> {
        let (work, mut buffers, mut max_bytes) = (self.work, Buffers::default(), 1);
        for (&(second, _), mut found) in round.members.iter().zip(compared) {
            let bytes_before = self.crowd.bytes();
            let survivor = self.settle(second, round.start, &mut found, &mut buffers)?;
            max_bytes = max_bytes.max(found.len() * size_of::<Match>() + self.crowd.bytes() - bytes_before);
            let all = found.into_iter().map(|(first, similarity)| Match {
                first: work.documents.number(first),
                second: work.documents.number(second),
                similarity,
                removes: survivor == Some(first),
            });
            matches.extend(all.filter(|found| found.removes || work.plan.options.all_pairs));
        }
        self.length = (2 * self.length).min(work.space.share(WAVE) / max_bytes).clamp(1, ROUND.1);
        Ok(())
    }

    /// Completes the matches of `second`, and returns the document that it is removed for.
    fn settle(
        &mut self,
        second: u32,
        round: u32,
        found: &mut Vec<Found>,
        buffers: &mut Buffers,
    ) -> io::Result<Option<u32>> {
        found.retain(|found| self.is_compared(found.0));
        self.add_from_crowd(second, round..second, found, buffers)?;
        found.sort_unstable_by_key(|found| found.0);
        found.dedup_by_key(|found| found.0);
        let survivor = found.iter().map(|found| found.0).find(|&first| !self.is_removed(first));
        if survivor.is_some() {
            self.removed.insert(self.work.documents.number(second));
        }
        if self.is_compared(second)
            && self.crowded.contains(second)
            && let Some(prefix) = self.prefixes.get(second, &mut buffers.prefix)?
        {
            self.crowd.insert(second, &prefix);
        }
        Ok(survivor)
    }

    /// Frees the crowd index, after turning its matches with all documents from `start` on into pairs.
    fn empty_crowd(&mut self, start: u32) -> Result<()> {
        let mut pairs = Sorter::new(self.work.space);
        while let Some(pair) = self.pairs.take_if(|_| true)? {
            pairs.push(pair)?;
        }
        let matches = |documents: Range<u32>| {
            let (mut pairs, mut found) = (Vec::new(), Vec::new());
            for second in documents.start.max(start)..documents.end {
                self.with_buffers(|buffers| self.add_from_crowd(second, 0..start, &mut found, buffers))?;
                pairs.extend(found.drain(..).map(|(first, _)| pair(first, second)));
            }
            Ok(pairs)
        };
        self.work.in_waves(
            "comparing ahead",
            size_of::<Pair>(),
            matches,
            |found| Ok(pairs.extend(found)?),
        )?;
        (self.pairs, self.crowd) = (pairs.finish()?, Crowd::new(self.work.plan.options.threshold));
        Ok(())
    }
}
