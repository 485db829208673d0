//! Prefix filtering for crowded documents (Bayardo, Ma and Srikant 2007; Xiao, Wang, Lin and Yu 2008).
//!
//! Put all shingles in one order, the rarest first. If two documents are similar, the first shingle that they share
//! comes early in both, in their *prefixes*. A shared template comes last, and so makes no candidates. The filter
//! is exact: it loses no pair.

use std::io;
use std::ops::Range;

use lp_core::top_k;

use super::buckets::{Buckets, PairSink};
use super::count_min::CountMin;
use super::outline::{self, Outline};
use super::pairs::Pairs;
use super::space::{PREFIXES, SORTER};
use super::spill::{ListBuffer, ListWindow, SpillLists};
use super::{Bits, Result, Work};
use crate::family::mix;
use crate::minhash::Comparer;

/// A shingle in at most so many documents is rare, and pairs them directly. Near-copies share many such shingles,
/// so the limit is lower than that of a band's bucket.
const RARE: u8 = 4;
/// Keeps rounding from making a prefix or a reach too short.
const SLACK: f64 = 1e-6;

/// For each crowded document, the shingles of its prefix that are not rare, then its outline's parity and two sizes.
pub(super) struct Prefixes {
    lists: SpillLists<u64>,
    threshold: f64,
}

/// One document's prefix, less the rare shingles at its start.
pub(super) struct Prefix<'a> {
    pub outline: Outline<'a>,
    keys: &'a [u64],
}

impl Prefix<'_> {
    /// Each key with its *reach*: the largest size of a similar document whose first shared shingle this is.
    ///
    /// Sizes a and b need an overlap of t(a + b)/(1 + t), and no more than the shingles from here on are shared.
    pub fn keys(&self, threshold: f64) -> impl Iterator<Item = (u64, u32)> {
        let (size, stretch) = (f64::from(self.outline.size), (1.0 + threshold) / threshold);
        let reach = move |place: u32| ((size - f64::from(place)) * stretch - size + SLACK) as u32;
        self.keys.iter().copied().zip((self.outline.rare..).map(reach))
    }
}

impl Prefixes {
    /// Also adds the pairs whose prefixes share a rare shingle.
    pub fn of(work: &Work<'_>, crowded: &Bits, pairs: &Pairs) -> Result<Self> {
        let mut lists = SpillLists::new(work.space, work.space.share(PREFIXES));
        let threshold = work.plan.options.threshold;
        if crowded.count() == 0 {
            return Ok(Self { lists, threshold });
        }
        let (counts, shingles) = count_shingles(work, crowded)?;
        let rare = counts.allowing_for_noise(RARE);
        let entries = crowded.count() + ((1.0 - threshold) * shingles as f64) as usize;
        let mut buckets = Buckets::new(work, entries, work.space.share(SORTER));
        let split = |documents: Range<u32>| {
            let (mut window, mut finder) = (ListWindow::default(), PrefixFinder::default());
            let (mut common, mut shared) = (ListBuffer::default(), Vec::new());
            for document in documents {
                if crowded.contains(document) {
                    finder.rank(work.documents.shingles(document, &mut window)?, &counts);
                    let (keys, rest) = finder.split(threshold, rare);
                    shared.extend((!keys.is_empty()).then(|| (document, keys.to_vec())));
                    common.push(rest);
                } else {
                    common.push(&[]);
                }
            }
            Ok((common, shared))
        };
        let bytes = (work.documents.mean_length() + 1) * size_of::<u64>();
        work.in_waves("finding rare shingles", bytes, split, |(mut common, shared)| {
            lists.append(&mut common)?;
            Ok(shared.iter().try_for_each(|(document, keys)| buckets.add(*document, keys))?)
        })?;
        drop(counts);
        // Counts saturate at this limit, so no bucket is too large to give its pairs.
        buckets.pair_up(work, PairSink { largest: u8::MAX, crowded, is_wanted: |_, _| true, pairs })?;
        Ok(Self { lists, threshold })
    }

    /// The prefix of a document, unless it is not crowded or all of its prefix is rare.
    pub fn get<'a>(
        &'a self,
        document: u32,
        window: &'a mut ListWindow<u64>,
    ) -> io::Result<Option<Prefix<'a>>> {
        if self.lists.total() == 0 {
            return Ok(None);
        }
        Ok(self.lists.get(document as usize, window)?.split_last().map(|(&sizes, rest)| {
            let (size, rare) = ((sizes >> 32) as u32, sizes as u32);
            let (keys, parity) = rest.split_at(rest.len() - outline::width(size as usize, self.threshold));
            Prefix { outline: Outline { size, rare, parity }, keys }
        }))
    }
}

/// The counts of the crowded documents' shingles, and their total.
fn count_shingles(work: &Work<'_>, crowded: &Bits) -> Result<(CountMin, usize)> {
    let members = |documents: Range<u32>| documents.filter(|&document| crowded.contains(document));
    let mut window = ListWindow::default();
    let lengths =
        members(0..work.documents.count()).map(|document| work.documents.length(document, &mut window));
    let total = lengths.sum::<io::Result<usize>>()?;
    // Most shingles of a crowd are repeats, so one counter for each is plenty.
    let mut counts = CountMin::new(work.space, total)?;
    let keys = |documents| {
        let (mut window, mut keys) = (ListWindow::default(), Vec::new());
        for document in members(documents) {
            keys.extend(work.documents.shingles(document, &mut window)?.iter().map(|&shingle| mix(shingle)));
        }
        Ok(keys)
    };
    work.in_waves("counting shingles", work.documents.mean_length() * size_of::<u64>(), keys, |keys| {
        counts.add(&keys);
        Ok(())
    })?;
    Ok((counts, total))
}

#[derive(Default)]
struct PrefixFinder {
    comparer: Comparer,
    /// A key is a shingle's count above 56 bits of its hash, so keys sort by rarity.
    keys: Vec<u64>,
    parity: Vec<u64>,
}

impl PrefixFinder {
    /// Makes the key of each different shingle.
    fn rank(&mut self, shingles: &[u64], counts: &CountMin) {
        self.keys.clear();
        self.comparer.of(shingles).distinct(&mut self.keys);
        for shingle in &mut self.keys {
            let hash = mix(*shingle);
            *shingle = u64::from(counts.count(hash)) << 56 | hash >> 8;
        }
    }

    /// The keys of the prefix that are rare but not unique, and the common ones as [`Prefixes`] holds them.
    fn split(&mut self, threshold: f64, max_rare_count: u8) -> (&[u64], &[u64]) {
        let (size, is_common) = (self.keys.len(), |key: &u64| key >> 56 > max_rare_count.into());
        self.parity.clear();
        self.parity.resize(outline::width(size, threshold), 0);
        self.keys.iter().filter(|key| is_common(key)).for_each(|&key| outline::flip(&mut self.parity, key));
        let length = size + 1 - (threshold * size as f64 - SLACK).ceil() as usize;
        top_k::keep_first_sorted(&mut self.keys, length, u64::cmp);
        let rare = self.keys.partition_point(|key| !is_common(key));
        let unique = self.keys.partition_point(|key| key >> 56 <= 1);
        if rare < self.keys.len() {
            self.keys.extend(self.parity.iter().chain([&((size as u64) << 32 | rare as u64)]));
        }
        (&self.keys[unique..rare], &self.keys[rare..])
    }
}
