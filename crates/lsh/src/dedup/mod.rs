//! Near-duplicate removal in bounded memory.
//!
//! Two documents *match* if their MinHash sketches share a band and agree closely enough, and the exact Jaccard
//! similarity of their shingles reaches the threshold. A document is removed for the earliest kept one that it
//! matches. Whether two documents match depends on nothing but them and the options, so neither does the result
//! depend on the memory or the threads.
//!
//! ```
//! use lsh::dedup::{Batch, Deduplicator, Error, Options, Space};
//! use lsh::{Control, Shingler};
//!
//! let mut deduplicator = Deduplicator::new(&Options::default(), Space::unlimited())?;
//! let (mut shingler, mut batch) = (Shingler::default(), Batch::default());
//! for text in ["The cat sat on the mat.", "The dog sat on the log.", "the cat sat on the mat"] {
//!     deduplicator.plan().add(shingler.shingles(text), &mut batch);
//! }
//! deduplicator.append(&mut batch)?;
//! let removed = deduplicator.solve(&Control::new(), |found| {
//!     assert_eq!((found.first, found.second, found.similarity), (0, 2, 1.0));
//!     Ok::<_, Error>(())
//! })?;
//! assert!(removed.contains(2) && removed.count() == 1);
//! # Ok::<(), Error>(())
//! ```
//!
//! | Step | Module | |
//! |---|---|---|
//! | 1 | `documents` | Keeps the shingles and the sketch of each document, in memory or in files |
//! | 2 | `banding` | Puts the documents into `buckets` by their band keys. A small bucket gives pairs; a large one marks its documents as crowded |
//! | 3 | `prefixes` | Finds the rarest shingles of each crowded document. Those that few have give pairs |
//! | 4 | `greedy` | Decides in order. Candidates are those pairs, and what `crowd` finds through the commoner shingles; `verifier` compares them |
//!
//! For a corpus on many machines, see [`distributed`].

mod banding;
mod bits;
mod buckets;
mod count_min;
mod crowd;
pub mod distributed;
mod documents;
mod error;
mod greedy;
mod groups;
mod names;
mod outline;
mod pairs;
mod plan;
mod prefixes;
mod sorter;
mod space;
mod spill;
#[cfg(test)]
mod tests;
mod verifier;
mod work;

use lp_core::Control;

pub use banding::Sieve;
pub use bits::Bits;
pub use documents::Batch;
use documents::Documents;
pub use error::{Error, Result};
pub use names::{NameReader, Names, Repeats};
pub use plan::{MIN_THRESHOLD, Options, Plan};
pub use space::{Space, Spill};
use work::Work;

/// Two documents that match.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    /// The one that comes first in the corpus. Documents are numbered from 0 in the order in which they were
    /// appended, those of [`append_earlier`](Deduplicator::append_earlier) too.
    pub first: u32,
    /// The other one.
    pub second: u32,
    /// Their exact Jaccard similarity.
    pub similarity: f64,
    /// Whether `second` is removed for `first`.
    pub removes: bool,
}

/// Takes documents, and then tells which to remove.
pub struct Deduplicator {
    plan: Plan,
    space: Space,
    documents: Documents,
}

impl Deduplicator {
    /// One with no documents.
    pub fn new(options: &Options, space: Space) -> Result<Self> {
        let plan = Plan::new(options)?;
        Ok(Self { documents: Documents::new(&plan, &space), plan, space })
    }

    /// What prepares batches. Clone it for other threads.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Appends the documents of `batch`, and empties it.
    ///
    /// # Panics
    /// After [`append_earlier`](Self::append_earlier).
    pub fn append(&mut self, batch: &mut Batch) -> Result<()> {
        self.documents.append(batch, false)
    }

    /// Appends documents that count as kept before all those of [`append`](Self::append), and empties `batch`.
    /// They are not compared with each other.
    pub fn append_earlier(&mut self, batch: &mut Batch) -> Result<()> {
        self.documents.append(batch, true)
    }

    /// Decides in [falling order](falling_order) of `ranks`, so that of two that match the higher stays.
    /// "First" and "earlier" then refer to this order.
    ///
    /// # Panics
    /// Unless each document of [`append`](Self::append) has one rank.
    pub fn rank_by(&mut self, ranks: &[f64]) {
        assert_eq!(
            ranks.len(),
            (self.documents.count() - self.documents.earlier) as usize,
            "each document has a rank"
        );
        self.documents.order = falling_order(ranks);
    }

    /// What picks, out of a large archive, the few earlier documents that may match one of those so far.
    pub fn sieve(&self, control: &Control) -> Result<Sieve> {
        Sieve::new(&self.work(control))
    }

    /// Returns the documents to remove. `found` gets the match that removes each or, with
    /// [`Options::all_pairs`], every match, in the order of `second` and then of `first` in the corpus.
    pub fn solve<E: From<Error>>(
        self,
        control: &Control,
        found: impl FnMut(Match) -> std::result::Result<(), E>,
    ) -> std::result::Result<Bits, E> {
        let work = self.work(control);
        let (pairs, crowded) = banding::pair_up(&work)?;
        let prefixes = prefixes::Prefixes::of(&work, &crowded, &pairs)?;
        let removed = greedy::decide(&work, pairs, &crowded, &prefixes, found)?;
        if rayon::current_num_threads() > 1 {
            // Giving the memory back takes a while, and the caller need not wait for it.
            rayon::spawn(move || drop(self));
        }
        Ok(removed)
    }

    /// Splits the documents into groups that no match crosses, and gives for each the number of its group's first.
    /// Documents that are merely alike mostly get groups of their own.
    ///
    /// # Panics
    /// After [`append_earlier`](Self::append_earlier).
    pub fn groups(&self, control: &Control) -> Result<Vec<u32>> {
        assert!(self.documents.earlier == 0, "earlier documents are not compared with each other");
        groups::find(&self.work(control))
    }

    fn work<'a>(&'a self, control: &'a Control) -> Work<'a> {
        Work { plan: &self.plan, space: &self.space, documents: &self.documents, control }
    }
}

/// The places of `ranks` from the highest down. Equal ones keep their order, and NaN comes last.
///
/// ```
/// assert_eq!(lsh::dedup::falling_order(&[f64::NAN, -0.0, 7.0, 0.0]), [2, 1, 3, 0]);
/// ```
pub fn falling_order(ranks: &[f64]) -> Vec<u32> {
    let rank = |place: &u32| Some(ranks[*place as usize]).filter(|rank| !rank.is_nan());
    let mut order: Vec<u32> = (0..ranks.len() as u32).collect();
    order.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).expect("neither is NaN"));
    order
}
