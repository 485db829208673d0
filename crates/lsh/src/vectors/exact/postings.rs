//! Exact cosine search among sparse vectors, through the list of items in each column.
//!
//! Short lists are summed first. The long lists of common columns can add no more to a cosine than the product of
//! the query's and the item's lengths in those columns. Once that rules out all but a few items, those few are
//! measured and the lists are skipped, as in MaxScore (Turtle and Flood 1995).

use bytemuck::{Pod, Zeroable};
use lp_core::Control;
use rayon::prelude::*;

use crate::neighbours::Best;
use crate::store::{self, Builder, Ragged, Section, Store, ensure};
use crate::vectors::error::stop_if_asked;
use crate::vectors::points::{Point, Points};
use crate::vectors::ranking::rank;
use crate::vectors::{Metric, Result, Subset};
use crate::{Neighbour, Wanted};

/// Computing the exact distance to one item takes about as long as summing this many postings.
const POSTINGS_PER_MEASURE: usize = 150;
/// A column is common if more than one item in so many has it. With more common columns, more lists can be
/// skipped and the bound on them is looser. Stored lengths depend on this.
const ITEMS_PER_COMMON: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Posting {
    item: u32,
    /// The item's entry, once it has unit length.
    weight: f32,
}

pub struct Postings {
    /// The columns that occur, in increasing order.
    columns: Section<u32>,
    lists: Ragged<Posting>,
    /// The length of each item's part in the common columns.
    common: Section<f32>,
}

impl Postings {
    pub fn new(items: &Points<'_>) -> store::Result<Self> {
        let mut entries = Vec::new();
        for item in 0..items.count() as u32 {
            let point = items.get(item as usize)?;
            let shrink = point.shrink();
            point.vector.for_each(|column, value| {
                entries.push((column as u32, Posting { item, weight: (value * shrink) as f32 }))
            });
        }
        entries.par_sort_by_key(|entry| entry.0);
        let (mut columns, mut lists, mut list) = (Vec::new(), Ragged::default(), Vec::new());
        let mut squares = vec![0.0; items.count()];
        for run in entries.chunk_by(|a, b| a.0 == b.0) {
            columns.push(run[0].0);
            list.clear();
            list.extend(run.iter().map(|entry| entry.1));
            lists.push(&list)?;
            if is_common(&list, items) {
                list.iter()
                    .for_each(|posting| squares[posting.item as usize] += f64::from(posting.weight).powi(2));
            }
        }
        let common: Vec<f32> = squares.iter().map(|square| square.sqrt() as f32).collect();
        Ok(Self { columns: columns.into(), lists, common: common.into() })
    }

    pub fn open(store: &Store) -> store::Result<Self> {
        let (columns, common) = (store.section("postings.columns")?, store.section("postings.common")?);
        Ok(Self { columns, lists: Ragged::open(store, "postings")?, common })
    }

    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) -> store::Result<()> {
        builder.section("postings.columns", self.columns.all()?);
        builder.section("postings.common", self.common.all()?);
        self.lists.store(builder, "postings")
    }

    pub fn search(
        &self,
        items: &Points<'_>,
        queries: &Points<'_>,
        wanted: &Wanted,
        among: Option<&Subset>,
        control: &Control,
    ) -> Result<Vec<Vec<Neighbour>>> {
        let answer = |scores: &mut Scores, query: usize| {
            stop_if_asked(control)?;
            let query = queries.get(query)?;
            let terms = self.terms(&query)?;
            let rounding = (terms.len() + 8) as f64 * f64::from(f32::EPSILON);
            Ok(Search { items, common: &self.common, query, wanted, among, rounding, scores }.run(terms)?)
        };
        let scores = || Scores { sums: vec![0.0; items.count()], touched: Vec::new() };
        (0..queries.count()).into_par_iter().map_init(scores, answer).collect()
    }

    /// The items that could be measured in the time that all the lists of a query take.
    pub fn measures(&self, query: &Point<'_>) -> store::Result<usize> {
        Ok(self.terms(query)?.iter().map(|(_, list)| list.len()).sum::<usize>() / POSTINGS_PER_MEASURE)
    }

    /// The query's weight and the list, for each of its columns that has one.
    fn terms(&self, query: &Point<'_>) -> store::Result<Vec<(f32, &[Posting])>> {
        let (columns, shrink, mut found) = (self.columns.all()?, query.shrink(), Vec::new());
        query.vector.for_each(|column, value| {
            found.extend(columns.binary_search(&(column as u32)).map(|list| ((value * shrink) as f32, list)));
        });
        found.into_iter().map(|(weight, list)| Ok((weight, self.lists.get(list)?))).collect()
    }
}

fn is_common(list: &[Posting], items: &Points<'_>) -> bool {
    list.len() > items.count() / ITEMS_PER_COMMON
}

/// Each item's cosine over the lists so far, in single precision. All are zero between queries.
struct Scores {
    sums: Vec<f32>,
    /// The items that may be found and whose sum is not zero. One whose sum passed through zero comes twice.
    touched: Vec<u32>,
}

struct Search<'a> {
    items: &'a Points<'a>,
    common: &'a Section<f32>,
    query: Point<'a>,
    wanted: &'a Wanted,
    among: Option<&'a Subset>,
    /// The most that a sum differs from the exact one.
    rounding: f64,
    scores: &'a mut Scores,
}

impl Search<'_> {
    fn run(mut self, terms: Vec<(f32, &[Posting])>) -> store::Result<Vec<Neighbour>> {
        let found = self.find(terms);
        let Scores { sums, touched } = self.scores;
        touched.drain(..).for_each(|item| sums[item as usize] = 0.0);
        found
    }

    fn find(&mut self, mut terms: Vec<(f32, &[Posting])>) -> store::Result<Vec<Neighbour>> {
        terms.sort_by_key(|(_, list)| list.len());
        let rare = terms.partition_point(|(_, list)| !is_common(list, self.items));
        terms[..rare].iter().try_for_each(|&(weight, list)| self.add(weight, list))?;
        let mut bound = self.bound()?;
        for (done, &(weight, list)) in terms.iter().enumerate().skip(rare) {
            if let Some(candidates) = self.few_candidates(bound, &terms[done..])? {
                return rank(self.items, &self.query, &candidates, self.wanted);
            }
            self.add(weight, list)?;
            // A new bound costs a pass over the touched items, which is little while they are few.
            if self.scores.touched.len() < 2 * list.len() || done + 1 == terms.len() {
                bound = self.bound()?;
            }
        }
        match self.few_candidates(bound, &[])? {
            Some(candidates) => rank(self.items, &self.query, &candidates, self.wanted),
            None => self.offer_all(),
        }
    }

    fn add(&mut self, weight: f32, list: &[Posting]) -> store::Result<()> {
        let Scores { sums, touched } = &mut *self.scores;
        let mut count = touched.len();
        touched.resize(count + list.len(), 0);
        for posting in
            list.iter().filter(|posting| self.among.is_none_or(|among| among.contains(posting.item)))
        {
            let Some(sum) = sums.get_mut(posting.item as usize) else { return ensure(false, "postings") };
            touched[count] = posting.item;
            count += usize::from(*sum == 0.0);
            *sum += weight * posting.weight;
        }
        touched.truncate(count);
        Ok(())
    }

    /// The items that could be wanted whatever the `skipped` lists hold, if measuring them is the cheaper way.
    fn few_candidates(&self, bound: f64, skipped: &[(f32, &[Posting])]) -> store::Result<Option<Vec<u32>>> {
        let unknown = skipped.iter().map(|&(weight, _)| f64::from(weight).powi(2)).sum::<f64>().sqrt() as f32;
        let floor = (1.0 - bound - self.rounding) as f32;
        if unknown >= floor {
            return Ok(None);
        }
        let Scores { sums, touched } = &*self.scores;
        let mut candidates = Vec::new();
        for &item in touched {
            let sum = sums[item as usize];
            if sum + unknown >= floor && sum + unknown * self.common.at(item as usize)? >= floor {
                candidates.push(item);
            }
        }
        let postings: usize = skipped.iter().map(|(_, list)| list.len()).sum();
        if !skipped.is_empty() && candidates.len() * POSTINGS_PER_MEASURE > postings {
            return Ok(None);
        }
        candidates.sort_unstable();
        candidates.dedup();
        Ok(Some(candidates))
    }

    /// A distance within which all wanted items lie, from measuring those with the greatest sums.
    fn bound(&self) -> store::Result<f64> {
        let Scores { sums, touched } = &*self.scores;
        if touched.len() < self.wanted.count {
            return Ok(self.wanted.radius);
        }
        let mut leaders = Best::new(&Wanted::nearest(self.wanted.count));
        for &item in touched {
            let shortfall = f64::from(2.0 - sums[item as usize]);
            if shortfall < leaders.bound() {
                leaders.offer(item as usize, shortfall);
            }
        }
        let mut leaders: Vec<u32> = leaders.into_neighbours().map(|leader| leader.item).collect();
        leaders.sort_unstable();
        leaders.dedup();
        let measured = rank(self.items, &self.query, &leaders, self.wanted)?;
        Ok(measured.get(self.wanted.count - 1).map_or(self.wanted.radius, |last| last.distance))
    }

    /// For a query that wants even items with which it shares no column.
    fn offer_all(&self) -> store::Result<Vec<Neighbour>> {
        let mut best = Best::new(self.wanted);
        for (item, &sum) in self.scores.sums.iter().enumerate() {
            // All such items tie at distance 1.
            let loses_tie = sum == 0.0 && best.is_full() && best.bound() <= 1.0;
            let is_findable = self.among.is_none_or(|among| among.contains(item as u32));
            if is_findable && !loses_tie && 1.0 - f64::from(sum) - self.rounding <= best.bound() {
                best.offer(item, Metric::Cosine.distance(&self.items.get(item)?, &self.query));
            }
        }
        Ok(best.into_sorted())
    }
}
