//! Whether two documents match.

use std::io;

use super::Work;
use super::spill::{ListWindow, Window};
use crate::minhash::Comparer;

/// An earlier document that matches, with the similarity.
pub(super) type Found = (u32, f64);

/// The buffers of one thread.
#[derive(Default)]
pub(super) struct Verifier {
    sketches: [Window<u16>; 2],
    shingles: [ListWindow<u64>; 2],
    comparer: Comparer,
    /// The document whose shingles the comparer holds.
    prepared: Option<u32>,
}

impl Verifier {
    /// Adds to `found` those of the `candidates`, which are in order, that match `second`. Unless all pairs are
    /// wanted, it goes no further than the first match that is known to be kept, as all before `settled` are.
    pub fn add_matches(
        &mut self,
        work: &Work<'_>,
        second: u32,
        candidates: impl Iterator<Item = u32>,
        settled: u32,
        found: &mut Vec<Found>,
    ) -> io::Result<()> {
        let is_final = |first: &u32| *first < settled && !work.plan.options.all_pairs;
        let end = found.iter().map(|found| found.0).filter(is_final).min().unwrap_or(second);
        for first in candidates.take_while(|&first| first < end) {
            if let Some(similarity) = self.similarity(work, first, second)? {
                found.push((first, similarity));
                if is_final(&first) {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The similarity of the two, if they match.
    pub fn similarity(&mut self, work: &Work<'_>, first: u32, second: u32) -> io::Result<Option<f64>> {
        let (documents, [theirs, ours]) = (work.documents, &mut self.sketches);
        if !work.plan.admits(documents.sketch(first, theirs)?, documents.sketch(second, ours)?) {
            return Ok(None);
        }
        let [theirs, ours] = &mut self.shingles;
        let (theirs, ours) = (documents.shingles(first, theirs)?, documents.shingles(second, ours)?);
        if theirs == ours {
            return Ok((!ours.is_empty()).then_some(1.0));
        }
        let is_prepared = self.prepared.replace(second) == Some(second);
        let mut ours = if is_prepared { self.comparer.again(ours) } else { self.comparer.of(ours) };
        Ok(Some(ours.overlap(theirs).similarity())
            .filter(|&similarity| similarity >= work.plan.options.threshold))
    }
}
