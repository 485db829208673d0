//! An index from the common shingles of prefixes to the kept documents that have them.
//!
//! Near-copies are removed and never enter it, so it stays small for them. Documents that share only a template
//! are too large for each other's [reach](Prefix::keys), so their lists are skipped whole. The postings that are
//! left are filtered by their [outlines](outline). Form letters have no rare shingles, so each is in many long lists; going
//! once through all outlines is then far quicker.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;

use foldhash::HashMap;
use lp_core::simd::{Simd, WithSimd};

use super::outline::{self, Coarse};
use super::prefixes::Prefix;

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

struct Member {
    document: u32,
    size: u32,
    parity: Range<usize>,
}

#[derive(Default)]
pub(super) struct Crowd {
    threshold: f64,
    members: Vec<Member>,
    /// What the first test needs of each member lies together.
    coarse: Vec<Coarse>,
    allowances: Vec<i32>,
    parities: Vec<u64>,
    /// The postings whose reach is under their document's size, and the others. A match needs each document's size
    /// to be within the other's reach, which cannot hold if both reaches are under their own sizes.
    lists: [HashMap<u64, List>; 2],
    bytes: usize,
}

impl Crowd {
    pub fn new(threshold: f64) -> Self {
        Self { threshold, ..Self::default() }
    }

    /// About how much memory it takes, with room for its vectors to double.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds a document that comes after all the others.
    pub fn insert(&mut self, document: u32, prefix: &Prefix<'_>) {
        let (member, size, start) = (self.members.len() as u32, prefix.outline.size, self.parities.len());
        self.parities.extend(prefix.outline.parity);
        self.members.push(Member { document, size, parity: start..self.parities.len() });
        self.coarse.push(prefix.outline.coarse());
        self.allowances.push(prefix.outline.allowance(self.threshold));
        self.bytes += 2 * (size_of::<(Member, Coarse, i32)>() + size_of_val(prefix.outline.parity));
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
    pub fn candidates<'a>(&'a self, prefix: &Prefix<'a>, start: u32) -> impl Iterator<Item = u32> {
        let first = if start == 0 {
            0
        } else {
            self.members.partition_point(|member| member.document < start) as u32
        };
        let (size, mut cursors) = (prefix.outline.size, Vec::new());
        for (key, reach) in prefix.keys(self.threshold) {
            for list in self.lists[usize::from(reach < size)..].iter().filter_map(|lists| lists.get(&key)) {
                if list.min_size <= reach && size <= list.max_reach {
                    cursors.extend(list.starting_at(first).map(|rest| Cursor { reach, rest }));
                }
            }
        }
        let mut unseen = first as usize..self.members.len();
        if cursors.iter().map(|cursor| cursor.rest.len()).sum::<usize>() > unseen.len() {
            cursors.clear();
        } else {
            unseen = 0..0;
        }
        let heads =
            cursors.iter().enumerate().map(|(number, cursor)| Reverse((cursor.rest[0].member, number)));
        let outline = prefix.outline;
        let probe = Probe {
            crowd: self,
            outline,
            coarse: outline.coarse(),
            allowance: outline.allowance(self.threshold),
        };
        Candidates { probe, unseen, heads: heads.collect(), cursors, last: None }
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

/// The document that is looked up.
#[derive(Clone, Copy)]
struct Probe<'a> {
    crowd: &'a Crowd,
    outline: outline::Outline<'a>,
    coarse: Coarse,
    allowance: i32,
}

impl Probe<'_> {
    #[inline(always)]
    fn is_near(&self, coarse: &Coarse, allowance: i32) -> bool {
        outline::distance(&self.coarse, coarse) <= self.allowance + allowance
    }

    #[inline(always)]
    fn may_match(&self, member: usize) -> bool {
        let Crowd { members, coarse, allowances, parities, .. } = self.crowd;
        self.is_near(&coarse[member], allowances[member])
            && outline::distance(self.outline.parity, &parities[members[member].parity.clone()])
                <= self.allowance + allowances[member]
    }
}

struct Candidates<'a> {
    probe: Probe<'a>,
    /// The members still to be gone through, if that takes the place of the cursors.
    unseen: Range<usize>,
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
        let (probe, Crowd { members, coarse, allowances, .. }) = (self.probe, self.probe.crowd);
        let outlines = coarse[self.unseen.clone()].iter().zip(&allowances[self.unseen.clone()]);
        for (member, (coarse, &allowance)) in self.unseen.clone().zip(outlines) {
            if probe.is_near(coarse, allowance) && probe.may_match(member) {
                self.unseen.start = member + 1;
                return Some(members[member].document);
            }
        }
        self.unseen = 0..0;
        loop {
            let mut head = self.heads.peek_mut()?;
            let Reverse((member, number)) = *head;
            let Cursor { reach, rest } = self.cursors[number];
            let mut rejected = 0;
            for posting in &rest[..rest.len().min(STRIDE)] {
                let member = posting.member as usize;
                if probe.may_match(member)
                    && members[member].size <= reach
                    && probe.outline.size <= posting.reach
                {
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
                return Some(members[member as usize].document);
            }
        }
    }
}
