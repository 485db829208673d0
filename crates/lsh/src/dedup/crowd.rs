//! An index from the common shingles of prefixes to the kept documents that have them.
//!
//! Near-copies are removed and never enter it, so it stays small for them. Documents that share only a template
//! are too large for each other's [reach](Prefix::keys), so their lists are skipped whole. The postings that are
//! left are filtered by their [`Outline`].

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use foldhash::HashMap;
use lp_core::simd::{Simd, WithSimd};

use super::prefixes::{Outline, Prefix};

/// What a list takes at worst, just as the table doubles.
const BYTES_PER_LIST: usize = 4 * size_of::<(u64, List)>() + 4 * size_of::<Posting>();
/// The postings of one list that are filtered at a time. More save heap operations, and delay an early match.
const STRIDE: usize = 256;

#[derive(Clone, Copy)]
struct Posting {
    member: u32,
    reach: u32,
}

struct List {
    min_size: u32,
    max_reach: u32,
    /// In the order of the corpus.
    postings: Vec<Posting>,
}

pub(super) struct Crowd {
    threshold: f64,
    /// The place and the outline of each member.
    documents: Vec<u32>,
    outlines: Vec<Outline>,
    /// The postings whose reach is under their document's size, and the others. A match needs each document's size
    /// to be within the other's reach, which cannot hold if both reaches are under their own sizes.
    lists: [HashMap<u64, List>; 2],
    bytes: usize,
}

impl Crowd {
    pub fn new(threshold: f64) -> Self {
        Self { threshold, documents: Vec::new(), outlines: Vec::new(), lists: Default::default(), bytes: 0 }
    }

    /// About how much memory it takes, with room for its vectors to double.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds a document that comes after all the others.
    pub fn insert(&mut self, document: u32, prefix: &Prefix<'_>) {
        let (member, size) = (self.documents.len() as u32, prefix.outline.size);
        self.documents.push(document);
        self.outlines.push(prefix.outline);
        self.bytes += 2 * size_of::<(u32, Outline)>();
        for (key, reach) in prefix.keys(self.threshold) {
            let list = self.lists[usize::from(reach >= size)].entry(key).or_insert_with(|| {
                self.bytes += BYTES_PER_LIST;
                List { min_size: size, max_reach: reach, postings: Vec::new() }
            });
            list.min_size = list.min_size.min(size);
            list.max_reach = list.max_reach.max(reach);
            list.postings.push(Posting { member, reach });
            self.bytes += 2 * size_of::<Posting>();
        }
    }

    /// The documents from `start` on that may be similar to the one with this prefix, each once and in order. They
    /// are found as they are asked for, so that an early match ends the work.
    pub fn candidates(&self, prefix: &Prefix<'_>, start: u32) -> impl Iterator<Item = u32> {
        let first =
            if start == 0 { 0 } else { self.documents.partition_point(|&document| document < start) as u32 };
        let (size, mut cursors) = (prefix.outline.size, Vec::new());
        for (key, reach) in prefix.keys(self.threshold) {
            for list in self.lists[usize::from(reach < size)..].iter().filter_map(|lists| lists.get(&key)) {
                if list.min_size <= reach && size <= list.max_reach {
                    cursors.extend(list.starting_at(first).map(|rest| Cursor { reach, rest }));
                }
            }
        }
        let heads =
            cursors.iter().enumerate().map(|(number, cursor)| Reverse((cursor.rest[0].member, number)));
        let tolerance = (1.0 - self.threshold) / (1.0 + self.threshold);
        Candidates {
            crowd: self,
            outline: prefix.outline,
            tolerance,
            heads: heads.collect(),
            cursors,
            last: None,
        }
    }
}

impl List {
    fn starting_at(&self, first: u32) -> Option<&[Posting]> {
        let is_before = |posting: &Posting| posting.member < first;
        if self.postings.last().is_none_or(is_before) {
            return None;
        }
        Some(&self.postings[if first == 0 { 0 } else { self.postings.partition_point(is_before) }..])
    }
}

/// What is left of a list, and the reach of its shingle in the document that is looked up.
struct Cursor<'a> {
    reach: u32,
    rest: &'a [Posting],
}

struct Candidates<'a> {
    crowd: &'a Crowd,
    outline: Outline,
    tolerance: f64,
    cursors: Vec<Cursor<'a>>,
    /// The next member of each cursor.
    heads: BinaryHeap<Reverse<(u32, usize)>>,
    last: Option<u32>,
}

impl Iterator for Candidates<'_> {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        // Not for vectors, but for the instruction that counts bits.
        lp_core::simd::arch().dispatch(self)
    }
}

impl WithSimd for &mut Candidates<'_> {
    type Output = Option<u32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Option<u32> {
        let (ours, tolerance, outlines) = (self.outline, self.tolerance, &self.crowd.outlines[..]);
        loop {
            let mut head = self.heads.peek_mut()?;
            let Reverse((member, number)) = *head;
            let Cursor { reach, rest } = self.cursors[number];
            let mut rejected = 0;
            for posting in &rest[..rest.len().min(STRIDE)] {
                let theirs = &outlines[posting.member as usize];
                if ours.may_match(theirs, tolerance) && theirs.size <= reach && ours.size <= posting.reach {
                    break;
                }
                rejected += 1;
            }
            let rest = &rest[rejected.max(1)..];
            self.cursors[number].rest = rest;
            match rest.first() {
                Some(next) => head.0.0 = next.member,
                None => drop(PeekMut::pop(head)),
            }
            if rejected == 0 && self.last.replace(member) != Some(member) {
                return Some(self.crowd.documents[member as usize]);
            }
        }
    }
}
