//! Nearest sets by Jaccard distance. Every distance is exact; only [`Search::Tables`] can miss a neighbour.
//!
//! Each way of searching gives candidates with a bound on their overlap. They are compared in the order of those
//! bounds, until none can be among the nearest.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::postings::{Postings, item};
use super::{Comparer, MinHash, Overlap, Permutations};
use crate::neighbours::Best;
use crate::store::{self, Builder, Ragged, Section, Store, ensure};
use crate::{Bands, Neighbour, TableIndex, Tables, Wanted};

/// A list that is longer than this costs more to count than it saves in comparisons.
const LONG_LIST: usize = 256;
/// Lists that are counted beyond the n that a radius needs: 0.25·n + 4. Each costs a lookup, and tightens the
/// bound on every overlap by one element.
const EXTRA_LISTS: (f64, usize) = (0.25, 4);
/// Elements are looked up in this many interleaved rounds, since neighbouring shingles are in the same sets.
const ROUNDS: usize = 4;
/// Sets whose repeated elements are dropped at a time. More keep the threads busier; fewer stay in cache until they are copied.
const SETS_PER_ROUND: usize = 512;

/// How a [`SetIndex`] finds candidates. The order of the variants is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Search {
    /// Counts shared elements through an inverted index. It finds faint likenesses, which no sketch can see.
    Inverted,
    /// MinHash tables.
    Tables {
        /// Their shape.
        bands: Bands,
        /// The seed of their permutations.
        seed: u64,
    },
    /// Compares with every set whose size allows it.
    Scan,
}

enum Finder {
    Inverted(Postings),
    Tables(TableIndex<MinHash>),
    Scan,
}

/// Sets that are numbered from 0 in the order of their insertion.
///
/// ```
/// use lsh::Wanted;
/// use lsh::minhash::{Search, SetIndex};
///
/// let mut index = SetIndex::new(Search::Inverted);
/// index.insert(&[&[1, 2, 3], &[7, 8, 9]])?;
/// let nearest = index.query(&[&[6, 7, 8, 9]], &Wanted::nearest(1))?[0][0];
/// assert_eq!((nearest.item, nearest.distance), (1, 0.25));
/// # Ok::<(), lsh::store::Error>(())
/// ```
pub struct SetIndex {
    search: Search,
    /// Without repeats, in their first order.
    sets: Ragged<u64>,
    /// Kept apart from the sets, so that a bound on an overlap reads and checks none of them.
    sizes: Section<u32>,
    finder: Finder,
}

#[derive(Default)]
struct Buffers {
    comparer: Comparer,
    distinct: Vec<u64>,
    /// Zero between queries.
    counts: Vec<u32>,
}

impl SetIndex {
    /// An index with no sets.
    pub fn new(search: Search) -> Self {
        let finder = match search {
            Search::Inverted => Finder::Inverted(Postings::new()),
            Search::Tables { bands, seed } => Finder::Tables(TableIndex::with_bands(&MinHash, bands, seed)),
            Search::Scan => Finder::Scan,
        };
        Self { search, sets: Ragged::default(), sizes: Section::default(), finder }
    }

    /// The index that was stored. None of its sets is read yet.
    pub fn open(store: &Store) -> store::Result<Self> {
        let (search, sets) = (store.record("sets.search")?, Ragged::open(store, "sets")?);
        let sizes = store.section("sets.sizes")?;
        ensure(sizes.len() == sets.len(), "sets")?;
        let finder = match search {
            Search::Inverted => Finder::Inverted(Postings::open(store)?),
            Search::Tables { bands, seed } => {
                let tables = Tables::open(store)?;
                ensure(tables.bands() == bands && tables.len() == sets.len(), "tables")?;
                Finder::Tables(TableIndex::from_parts(Permutations::new(bands.functions(), seed), tables))
            }
            Search::Scan => Finder::Scan,
        };
        Ok(Self { search, sets, sizes, finder })
    }

    /// Adds the index to a store.
    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) -> store::Result<()> {
        builder.record("sets.search", &self.search);
        builder.section("sets.sizes", self.sizes.all()?);
        self.sets.store(builder, "sets")?;
        match &self.finder {
            Finder::Inverted(postings) => postings.store(builder),
            Finder::Tables(index) => index.tables().store(builder),
            Finder::Scan => Ok(()),
        }
    }

    /// How it finds candidates.
    pub fn search(&self) -> Search {
        self.search
    }

    /// The sets, without repeated elements.
    pub fn sets(&self) -> &Ragged<u64> {
        &self.sets
    }

    /// Appends sets. Takes time for all that the index holds, so insert many at once.
    pub fn insert<'s>(&mut self, sets: &[&'s [u64]]) -> store::Result<()> {
        let first = self.sets.len();
        self.sets.reserve(sets.iter().map(|set| set.len()).sum())?;
        let distinct = |comparer: &mut Comparer, set: &&'s [u64]| {
            let prepared = comparer.of(set);
            if prepared.size() == set.len() {
                return Cow::Borrowed(*set);
            }
            let mut distinct = Vec::with_capacity(prepared.size());
            prepared.distinct(&mut distinct);
            Cow::Owned(distinct)
        };
        for sets in sets.chunks(SETS_PER_ROUND) {
            for set in sets.par_iter().map_init(Comparer::default, distinct).collect::<Vec<_>>() {
                self.sets.push(&set)?;
                self.sizes.to_mut()?.push(set.len() as u32);
            }
        }
        let added =
            (first..self.sets.len()).map(|item| self.sets.get(item)).collect::<store::Result<Vec<_>>>()?;
        match &mut self.finder {
            Finder::Inverted(postings) => postings.insert(first, &added),
            Finder::Tables(index) => index.insert(&added),
            Finder::Scan => Ok(()),
        }
    }

    /// Keeps the sets whose entry in `keep` is true, and renumbers them.
    pub fn retain(&mut self, keep: &[bool]) -> store::Result<()> {
        self.sets.retain(keep)?;
        let mut kept = keep.iter();
        self.sizes.to_mut()?.retain(|_| kept.next() == Some(&true));
        match &mut self.finder {
            Finder::Inverted(postings) => postings.retain(keep),
            Finder::Tables(index) => index.retain(keep),
            Finder::Scan => Ok(()),
        }
    }

    /// The neighbours of each set, nearest first, on all threads. Ties go to the earlier item.
    pub fn query(&self, sets: &[&[u64]], wanted: &Wanted) -> store::Result<Vec<Vec<Neighbour>>> {
        sets.par_iter()
            .map_init(Buffers::default, |buffers, set| self.nearest(set, wanted, buffers))
            .collect()
    }

    fn nearest(&self, set: &[u64], wanted: &Wanted, buffers: &mut Buffers) -> store::Result<Vec<Neighbour>> {
        let Buffers { comparer, distinct, counts } = buffers;
        let mut query = comparer.of(set);
        distinct.clear();
        query.distinct(distinct);
        let size = distinct.len();
        let distance = |item: usize, shared: usize| -> store::Result<f64> {
            let other = self.sizes.at(item)? as usize;
            let shared = shared.min(size).min(other);
            Ok(Overlap { shared, union: size + other - shared }.distance())
        };
        let mut lower_bounds = Vec::new();
        for (item, max_shared) in self.candidates(distinct, wanted, counts)? {
            let bound = distance(item, max_shared)?;
            lower_bounds.extend((bound <= wanted.radius).then_some(Reverse(Neighbour::key(item, bound))));
        }
        let (mut lower_bounds, mut best) = (BinaryHeap::from(lower_bounds), Best::new(wanted));
        while let Some(Reverse(key)) = lower_bounds.pop().filter(|key| best.would_keep(key.0)) {
            let item = Neighbour::from_key(key).item as usize;
            best.offer(item, distance(item, query.shared(self.sets.get(item)?))?);
        }
        Ok(best.into_sorted())
    }

    /// Items, each with the most elements that it can share with `set`.
    fn candidates(
        &self,
        set: &[u64],
        wanted: &Wanted,
        counts: &mut Vec<u32>,
    ) -> store::Result<Vec<(usize, usize)>> {
        Ok(match &self.finder {
            Finder::Inverted(postings) => self.count_shared(postings, set, wanted, counts)?,
            Finder::Tables(index) => {
                let items = index.tables().candidates(&index.keys(&[set]))?;
                items.into_iter().map(|item| (item as usize, set.len())).collect()
            }
            Finder::Scan => (0..self.sets.len()).map(|item| (item, set.len())).collect(),
        })
    }

    fn count_shared(
        &self,
        postings: &Postings,
        set: &[u64],
        wanted: &Wanted,
        counts: &mut Vec<u32>,
    ) -> store::Result<Vec<(usize, usize)>> {
        let (lists, skipped) = lists_to_count(postings, set, wanted.radius)?;
        if counts.is_empty() {
            *counts = vec![0; self.sets.len()];
        }
        let mut met = Vec::new();
        for item in lists.into_iter().flatten().map(|&entry| item(entry)) {
            let count =
                counts.get_mut(item).ok_or_else(|| store::Error::damaged("its postings do not fit"))?;
            met.extend((*count == 0).then_some(item));
            *count = count.saturating_add(1);
        }
        if wanted.radius >= 1.0 {
            met.extend((0..counts.len().min(wanted.count)).filter(|&item| counts[item] == 0));
        }
        Ok(met.into_iter().map(|item| (item, std::mem::take(&mut counts[item]) as usize + skipped)).collect())
    }
}

/// Lists of elements of `set` that name every set within the radius, and the number of elements that were left out.
fn lists_to_count<'a>(
    postings: &'a Postings,
    set: &[u64],
    radius: f64,
) -> store::Result<(Vec<&'a [u64]>, usize)> {
    // A set within the radius shares more elements than this, so it is in one of the other lists too.
    let spare = (((1.0 - radius) * set.len() as f64) as usize).min(set.len()).saturating_sub(1);
    let needed = set.len() - spare;
    let enough = needed + (EXTRA_LISTS.0 * needed as f64) as usize + EXTRA_LISTS.1;
    let mut elements = (0..ROUNDS).flat_map(|round| set.iter().copied().skip(round).step_by(ROUNDS));
    let (mut lists, mut long) = (Vec::new(), Vec::new());
    while lists.len() < enough && lists.len() + long.len() < set.len() {
        for list in postings.lists(elements.by_ref().take(enough - lists.len()))? {
            if list.len() > LONG_LIST { long.push(list) } else { lists.push(list) }
        }
    }
    long.sort_unstable_by_key(|list| list.len());
    lists.extend(long.into_iter().take(needed.saturating_sub(lists.len())));
    let skipped = set.len() - lists.len();
    Ok((lists, skipped))
}
