//! The steps that split a corpus into groups which different machines can decide on.
//!
//! Whether a document stays depends only on those that it is joined to by a chain of matches. So if no match
//! crosses from one group to another, a [`Deduplicator`](super::Deduplicator) for each gives the answer of one for
//! all. A document is known here by a 64-bit name. Two with the same name only end up in the same group.
//!
//! ```
//! use lsh::dedup::distributed::{Components, links, post};
//! use lsh::dedup::{Batch, Options, Plan};
//!
//! let (plan, mut postings) = (Plan::new(&Options::default())?, Vec::new());
//! for (name, shingles) in [(7, [1, 2, 3]), (8, [4, 5, 6]), (9, [3, 2, 1])] {
//!     post(&plan, name, &shingles, &mut Batch::default(), &mut postings);
//! }
//! let mut components = Components::default();
//! components.extend(links(postings));
//! assert_eq!(components.into_links(), [[7, 7], [9, 7]]);
//! # Ok::<(), lsh::dedup::Error>(())
//! ```

use foldhash::HashMap;
use rayon::prelude::*;

use lp_core::UnionFind;

use super::{Batch, Plan};

/// The key of a band, and the name of a document that has it.
pub type Posting = [u64; 2];

/// The name of a document, and that of the leader of a bucket or group that it is in.
pub type Link = [u64; 2];

/// Appends a posting for each band of a document, unless it has no shingles. `scratch` is reused between calls.
pub fn post(plan: &Plan, name: u64, shingles: &[u64], scratch: &mut Batch, postings: &mut Vec<Posting>) {
    if shingles.is_empty() {
        return;
    }
    scratch.sketches.clear();
    plan.sketch(shingles, scratch);
    postings.extend(plan.keys(&scratch.sketches).map(|key| [key, name]));
}

/// Which of so many shards takes all postings with this one's key.
pub fn shard_of([key, _]: Posting, shards: usize) -> usize {
    ((u128::from(key) * shards as u128) >> u64::BITS) as usize
}

/// Links each document of a bucket of two or more to the one with the least name, that one included.
///
/// So a bucket of n documents makes n links, not n² pairs. They come in order and once each.
pub fn links(mut postings: Vec<Posting>) -> Vec<Link> {
    postings.par_sort_unstable_by_key(|posting| posting[0]);
    let mut links = Vec::new();
    for bucket in postings.chunk_by(|a, b| a[0] == b[0]).filter(|bucket| bucket.len() > 1) {
        let leader = bucket.iter().fold(u64::MAX, |least, posting| least.min(posting[1]));
        links.extend(bucket.iter().map(|posting| [posting[1], leader]));
    }
    drop(postings);
    links.par_sort_unstable();
    links.dedup();
    links
}

/// The connected components of links, in memory for the names alone.
#[derive(Default)]
pub struct Components {
    numbers: HashMap<u64, u32>,
    sets: UnionFind,
}

impl Extend<Link> for Components {
    fn extend<I: IntoIterator<Item = Link>>(&mut self, links: I) {
        for link in links {
            let [a, b] = link.map(|name| *self.numbers.entry(name).or_insert_with(|| self.sets.push()));
            self.sets.union(a, b);
        }
    }
}

impl Components {
    /// Links each name to the least of its component, in order. The order of the links made no difference.
    pub fn into_links(mut self) -> Vec<Link> {
        let mut links: Vec<Link> =
            self.numbers.into_iter().map(|(name, number)| [name, number.into()]).collect();
        links.par_sort_unstable();
        let mut leaders = vec![None; links.len()];
        for [name, number] in &mut links {
            *number = *leaders[self.sets.find(*number as u32) as usize].get_or_insert(*name);
        }
        links
    }
}
