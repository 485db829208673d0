//! Splits documents into groups that no match crosses, without deciding on any.
//!
//! The groups are the connected components of the matches wherever those are cheap to find. A document with too
//! many candidates, such as one of a great many near-copies, is compared with none. It *floods* the common shingles
//! of its prefix instead, which joins all documents that have one of them in theirs, and so all that match it.

use std::io;

use foldhash::HashMap;

use lp_core::UnionFind;

use super::crowd::Crowd;
use super::prefixes::{Prefix, Prefixes};
use super::space::CROWD;
use super::spill::ListWindow;
use super::verifier::Verifier;
use super::{Result, Work, banding};

/// More comparisons for each document keep more groups apart, and take longer.
const MAX_CANDIDATES: usize = 16;
const REPORT_EVERY: u32 = 1 << 10;

/// For each document, the first of its group.
pub(super) fn find(work: &Work<'_>) -> Result<Vec<u32>> {
    let (pairs, crowded) = banding::pair_up(work)?;
    let prefixes = Prefixes::of(work, &crowded, &pairs)?;
    let (mut pairs, mut window, count) = (pairs.sorted()?, ListWindow::default(), work.documents.count());
    let mut grouper = Grouper {
        work,
        sets: UnionFind::default(),
        verifier: Verifier::default(),
        crowd: Crowd::new(work.plan.options.threshold),
        flooded: HashMap::default(),
    };
    for second in 0..count {
        if second % REPORT_EVERY == 0 {
            work.reached("grouping", second as usize, count as usize)?;
        }
        grouper.sets.push();
        while let Some(pair) = pairs.take_if(|pair| pair >> 32 == second.into())? {
            grouper.compare(pair as u32, second)?;
        }
        if let Some(prefix) = prefixes.get(second, &mut window)? {
            grouper.meet_crowd(second, &prefix)?;
        }
    }
    for document in 0..count {
        if let Some(prefix) = prefixes.get(document, &mut window)? {
            grouper.join_floods(document, &prefix);
        }
    }
    Ok((0..count).map(|document| grouper.sets.find(document)).collect())
}

struct Grouper<'a> {
    work: &'a Work<'a>,
    sets: UnionFind,
    verifier: Verifier,
    /// The crowded documents that flooded nothing.
    crowd: Crowd,
    /// The first document that flooded each key.
    flooded: HashMap<u64, u32>,
}

impl Grouper<'_> {
    fn compare(&mut self, first: u32, second: u32) -> io::Result<()> {
        if self.sets.find(first) != self.sets.find(second)
            && self.verifier.similarity(self.work, first, second)?.is_some()
        {
            self.sets.union(first, second);
        }
        Ok(())
    }

    fn meet_crowd(&mut self, second: u32, prefix: &Prefix<'_>) -> io::Result<()> {
        let candidates: Vec<u32> = self.crowd.candidates(prefix, 0).take(MAX_CANDIDATES + 1).collect();
        if candidates.len() > MAX_CANDIDATES || self.crowd.bytes() > self.work.space.share(CROWD) {
            for (key, _) in prefix.keys(self.work.plan.options.threshold) {
                self.flooded.entry(key).or_insert(second);
            }
            return Ok(());
        }
        self.crowd.insert(second, prefix);
        candidates.into_iter().try_for_each(|first| self.compare(first, second))
    }

    fn join_floods(&mut self, document: u32, prefix: &Prefix<'_>) {
        for (key, _) in prefix.keys(self.work.plan.options.threshold) {
            if let Some(&first) = self.flooded.get(&key) {
                self.sets.union(first, document);
            }
        }
    }
}
