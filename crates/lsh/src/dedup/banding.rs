//! The documents that share a band.

use std::ops::Range;

use super::buckets::{Buckets, PairSink};
use super::count_min::CountMin;
use super::pairs::Pairs;
use super::space::COUNTERS;
use super::spill::Window;
use super::{Batch, Bits, Plan, Result, Work};

/// Past this many documents, the pairs of a bucket cost more than the prefixes of its documents.
const LARGEST_BUCKET: u8 = 32;

/// The pairs that share a small bucket in some band, and the documents that are in a large one. Pairs of two such
/// crowded documents are left to the prefix filter, which tells them apart far better.
pub(super) fn pair_up(work: &Work<'_>) -> Result<(Pairs, Bits)> {
    let (bands, count) = (work.plan.bands().bands, work.documents.count());
    let mut buckets = Buckets::new(work, bands * count as usize, work.space.share(COUNTERS));
    each_key(work, |document, keys| Ok(buckets.add(document, keys)?))?;
    let (pairs, crowded) = (Pairs::new(work), Bits::with_capacity(count));
    let is_wanted = |first, second| !(crowded.contains(first) && crowded.contains(second));
    let sink = PairSink { largest: LARGEST_BUCKET, crowded: &crowded, is_wanted, pairs: &pairs };
    buckets.pair_up(work, sink)?;
    // Documents were still being marked while those pairs were made.
    let pairs = if crowded.count() > 0 { pairs.filtered(work, is_wanted)? } else { pairs };
    Ok((pairs, crowded))
}

/// Shows the band keys of each document to `visit`.
fn each_key(work: &Work<'_>, mut visit: impl FnMut(u32, &[u64]) -> Result<()>) -> Result<()> {
    let bands = work.plan.bands().bands;
    let keys = |documents: Range<u32>| {
        let (mut window, mut keys) = (Window::default(), Vec::with_capacity(documents.len() * bands));
        for document in documents.clone() {
            keys.extend(work.plan.keys(work.documents.sketch(document, &mut window)?));
        }
        Ok((documents, keys))
    };
    work.in_waves("filling buckets", bands * size_of::<u64>(), keys, |(documents, keys)| {
        documents.zip(keys.chunks_exact(bands)).try_for_each(|(document, keys)| visit(document, keys))
    })
}

/// Filters out the documents that share no band with any of a corpus, and so match none.
pub struct Sieve {
    plan: Plan,
    counts: CountMin,
}

impl Sieve {
    pub(super) fn new(work: &Work<'_>) -> Result<Self> {
        /// An unrelated document passes if any of its bands collides, so the counters must be nearly empty.
        const COUNTERS_PER_KEY: usize = 64;
        let keys = work.plan.bands().bands * work.documents.count() as usize;
        let mut counts = CountMin::new(work.space, COUNTERS_PER_KEY * keys)?;
        each_key(work, |_, keys| {
            counts.add(keys);
            Ok(())
        })?;
        Ok(Self { plan: work.plan.clone(), counts })
    }

    /// Adds the document to `batch` if it may match, and says whether it did.
    pub fn add(&self, shingles: &[u64], batch: &mut Batch) -> bool {
        let start = batch.sketches.len();
        self.plan.sketch(shingles, batch);
        let may_match = self.plan.keys(&batch.sketches[start..]).any(|key| self.counts.count(key) > 0);
        if may_match {
            batch.shingles.push(shingles);
        } else {
            batch.sketches.truncate(start);
        }
        may_match
    }
}
