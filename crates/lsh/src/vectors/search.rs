//! Answering queries: by the finder where it can, and otherwise by a scan.

use std::borrow::Cow;

use lp_core::{Control, Matrix, Progress};

use super::points::Points;
use super::subset::Among;
use super::{Error, Finder, Index, Kind, Metric, Result, Subset};
use crate::{Neighbour, Wanted};

/// With more items than this for each allowed one, the allowed are scanned, and no step takes time for the others.
const ITEMS_PER_LISTED: usize = 512;
/// The items whose neighbours are found at a time.
const ITEMS_PER_ROUND: usize = 1 << 15;

/// Where a search looks, and how well.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scope<'a> {
    /// The least share of true neighbours to find, in place of the index's own.
    pub recall: Option<f64>,
    /// The only items that may be found, in any order.
    pub allow: Option<&'a [u32]>,
}

/// The answers to a batch of queries.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answers {
    /// For each query, its neighbours, nearest first.
    pub neighbours: Vec<Vec<Neighbour>>,
    /// How many of the queries were compared with every item.
    pub exact: usize,
}

impl Index<'_> {
    /// The wanted neighbours of each row of `queries`.
    pub fn search(&self, queries: &Matrix<'_>, wanted: &Wanted, control: &Control) -> Result<Answers> {
        self.search_in(queries, wanted, &Scope::default(), control)
    }

    /// [`search`](Self::search), with another recall or among only some items.
    pub fn search_in(
        &self,
        queries: &Matrix<'_>,
        wanted: &Wanted,
        scope: &Scope<'_>,
        control: &Control,
    ) -> Result<Answers> {
        let recall = self.checked_recall(wanted, scope)?;
        if self.shape().dimension == 0 {
            return Ok(Answers { neighbours: vec![Vec::new(); queries.rows()], exact: 0 });
        }
        // The recent items are of the widest kind.
        self.answer(&self.recent.points.like(queries)?, wanted, recall, &self.findable(scope.allow), control)
    }

    /// The wanted neighbours of each item that was not removed, among the others.
    pub fn search_items(&self, wanted: &Wanted, scope: &Scope<'_>, control: &Control) -> Result<Answers> {
        let (mut recall, among) = (self.checked_recall(wanted, scope)?, self.findable(scope.allow));
        if let Finder::Codes(_) = self.finder {
            // Each finds itself with no effort, which must not count. A radius may hold only one other.
            let others = if wanted.radius.is_finite() { 1.0 } else { wanted.count as f64 };
            recall = (recall * others + 1.0) / (others + 1.0);
        }
        let with_own = Wanted { count: wanted.count.saturating_add(1), ..*wanted };
        let items: Vec<u32> = (0..self.shape().count as u32).filter(|&item| self.contains(item)).collect();
        let (mut all, indexed) = (Answers::default(), self.items.points.count());
        for round in items.chunks(ITEMS_PER_ROUND) {
            control.report(Progress::stage("searching").steps(all.neighbours.len(), items.len()));
            let vectors = round.iter().map(|&item| match (item as usize).checked_sub(indexed) {
                None => self.items.points.rows.get(item as usize),
                Some(place) => self.recent.points.rows.get(place),
            });
            let answers =
                self.answer(&self.recent.points.as_queries(vectors)?, &with_own, recall, &among, control)?;
            all.exact += answers.exact;
            for (mut found, &item) in answers.neighbours.into_iter().zip(round) {
                found.retain(|neighbour| neighbour.item != item);
                found.truncate(wanted.count);
                all.neighbours.push(found);
            }
        }
        Ok(all)
    }

    /// About how many of its vectors so many queries read, to tell whether it pays to read the whole store first.
    pub fn vectors_read(&self, queries: usize, wanted: &Wanted) -> usize {
        let each = match &self.finder {
            Finder::Codes(codes) => codes.candidates(wanted).unwrap_or(self.shape().count),
            // Tables and inverted lists read what the queries lead them to.
            Finder::Tables(_) => 1,
            Finder::Exact if self.shape().kind == Kind::Sparse => 1,
            Finder::Exact => self.shape().count,
        };
        queries.saturating_mul(each)
    }

    fn checked_recall(&self, wanted: &Wanted, scope: &Scope<'_>) -> Result<f64> {
        let is_negative = wanted.radius < 0.0 && self.options.metric != Metric::Dot;
        if wanted.count == 0 || wanted.radius.is_nan() || is_negative {
            return Err(Error::Option(
                "a query asks for at least one neighbour, within a radius that is not negative",
            ));
        }
        super::options::checked_recall(scope.recall.unwrap_or(self.options.recall))
    }

    fn findable(&self, allow: Option<&[u32]>) -> Among<'_> {
        let Some(allow) = allow else {
            return self.live.as_ref().map_or(Among::All, |live| Among::Marked(Cow::Borrowed(live)));
        };
        let count = self.shape().count;
        if allow.len().saturating_mul(ITEMS_PER_LISTED) < count {
            let mut items: Vec<u32> = allow.iter().copied().filter(|&item| self.contains(item)).collect();
            items.sort_unstable();
            items.dedup();
            return Among::Listed(items);
        }
        Among::Marked(Cow::Owned(Subset::of(allow, count, self.live.as_ref())))
    }

    fn answer(
        &self,
        queries: &Points<'_>,
        wanted: &Wanted,
        recall: f64,
        among: &Among<'_>,
        control: &Control,
    ) -> Result<Answers> {
        if self.recent.points.count() == 0 {
            return self.answer_indexed(queries, wanted, recall, among, control);
        }
        let indexed = self.items.points.count() as u32;
        let (among, among_recent) = among.split_at(indexed);
        let mut answers = self.answer_indexed(queries, wanted, recall, &among, control)?;
        let recent = self.recent.search_among(queries, wanted, &among_recent, control)?;
        for (found, recent) in answers.neighbours.iter_mut().zip(recent) {
            found.extend(recent.iter().map(|near| Neighbour { item: indexed + near.item, ..*near }));
            wanted.select(found);
        }
        Ok(answers)
    }

    fn answer_indexed(
        &self,
        queries: &Points<'_>,
        wanted: &Wanted,
        recall: f64,
        among: &Among<'_>,
        control: &Control,
    ) -> Result<Answers> {
        let found = match (&self.finder, among) {
            (Finder::Codes(codes), Among::All | Among::Marked(_)) => {
                codes.search(&self.items.points, queries, wanted, recall, among.marks(), control)?
            }
            (Finder::Tables(hashed), Among::All | Among::Marked(_))
                if recall <= self.options.recall.max(1.0 - hashed.guarantee.miss_probability)
                    && recall < 1.0 =>
            {
                hashed.search(&self.items, queries, wanted, among.marks(), control)?
            }
            _ => vec![None; queries.count()],
        };
        let left: Vec<usize> = (0..found.len()).filter(|&query| found[query].is_none()).collect();
        let mut exact = match left.len() {
            0 => Vec::new(),
            all if all == found.len() => self.items.search_among(queries, wanted, among, control)?,
            _ => self.items.search_among(&queries.select(&left)?, wanted, among, control)?,
        }
        .into_iter();
        // This reuses the memory of `found`.
        let neighbours =
            found.into_iter().map(|found| found.or_else(|| exact.next()).unwrap_or_default()).collect();
        Ok(Answers { neighbours, exact: left.len() })
    }
}
