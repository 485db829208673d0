//! The greedy method, and the pruning of redundant columns.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::indices::flags;
use super::instance::{Cover, Instance};

/// Prices that agree in their exponent and first four bits, so to about 6%, share a bucket.
const BUCKET_SHIFT: u32 = 48;
/// The price of a column that covers nothing new.
const USELESS: u64 = u64::MAX;
/// The last bits of a price, which may break ties instead.
const TIE_BITS: u64 = (1 << 20) - 1;
/// Columns that are fetched together, and that one thread prices at a time.
const BATCH: usize = 64;
const COLUMNS_PER_TASK: usize = 1 << 13;

/// Adds to `start` the column of least cost per row still to be covered, until it is a cover.
///
/// From an empty start the cost is at most H(d) times the LP's optimum, for the longest column d (Chvátal 1979;
/// Dobson 1982 for demands). For a partial cover with unit demands it is at most H(d) times the best cover's
/// (Slavík 1997).
///
/// A column's price only rises. So columns wait in buckets under an old price, and are priced again and put in
/// exact order only when their bucket is the lowest. That reads memory mostly in order, which one heap does not.
pub(crate) fn extend(instance: &Instance, start: Vec<u32>) -> Vec<u32> {
    extend_with(instance, start, false)
}

/// A cover to start a search from. Among many columns many tie, and taking first those whose rows have few other
/// columns then saves some hundredths of the cost.
pub(crate) fn first_cover(instance: &Instance) -> Cover {
    prune(instance, extend_with(instance, Vec::new(), instance.is_wide()), &[])
}

fn extend_with(instance: &Instance, start: Vec<u32>, prefers_rare_rows: bool) -> Vec<u32> {
    let demands = instance.demands_after(&start);
    let needed = demands.iter().filter(|&&demand| demand > 0).count().saturating_sub(instance.spare);
    if needed == 0 {
        return start;
    }
    let is_taken = flags(&start, instance.column_count());
    let least = instance.costs.iter().map(|&cost| price(cost, instance.row_count())).min().unwrap_or(0);
    let (buckets, first) = (Vec::new(), least >> BUCKET_SHIFT);
    let mut greedy = Greedy { instance, demands, needed, cover: start, buckets, first, prefers_rare_rows };
    for (column, (rows, &cost)) in (0..).zip(instance.columns.iter().zip(&instance.costs)) {
        if !rows.is_empty() && !is_taken[column as usize] {
            greedy.postpone(price(cost, rows.len()), column);
        }
    }
    let mut bucket = 0;
    while greedy.needed > 0 {
        greedy.empty_bucket(bucket);
        bucket += 1;
    }
    greedy.cover
}

/// Floats that are not negative are ordered as their bits are.
fn price(cost: f64, gain: usize) -> u64 {
    (cost / gain as f64).to_bits()
}

struct Greedy<'a> {
    instance: &'a Instance,
    demands: Vec<u32>,
    /// The rows that are still to be covered.
    needed: usize,
    cover: Vec<u32>,
    buckets: Vec<Vec<u32>>,
    /// The leading bits of the prices in the first bucket.
    first: u64,
    prefers_rare_rows: bool,
}

impl Greedy<'_> {
    fn bucket_of(&self, price: u64) -> usize {
        ((price >> BUCKET_SHIFT) - self.first) as usize
    }

    fn postpone(&mut self, price: u64, column: u32) {
        let bucket = self.bucket_of(price);
        if bucket >= self.buckets.len() {
            self.buckets.resize(bucket + 1, Vec::new());
        }
        self.buckets[bucket].push(column);
    }

    /// The column's present price, or `USELESS`.
    fn price_of(&self, column: u32) -> u64 {
        let open =
            self.instance.columns[column].iter().filter(|&&row| self.demands[row as usize] > 0).count();
        if open == 0 { USELESS } else { price(self.instance.costs[column as usize], open.min(self.needed)) }
    }

    /// A useful column's price, ending on the mean length of its open rows, in eighths, if rare rows come first.
    fn ranked(&self, price: u64, column: u32) -> u64 {
        if !self.prefers_rare_rows {
            return price;
        }
        let (mut open, mut lengths) = (0, 0);
        for row in self.instance.columns[column].iter().map(|&row| row as usize) {
            let is_open = u64::from(self.demands[row] > 0);
            (open, lengths) = (open + is_open, lengths + is_open * u64::from(self.instance.row_lengths[row]));
        }
        price & !TIE_BITS | (8 * lengths / open).min(TIE_BITS)
    }

    fn prices_of(&self, columns: &[u32]) -> Vec<(u64, u32)> {
        let Instance { costs, columns: lists, .. } = self.instance;
        let touch = |&column: &u32| u64::from(lists[column][0]) ^ costs[column as usize].to_bits();
        let mut prices = Vec::with_capacity(columns.len());
        for batch in columns.chunks(BATCH) {
            // This loop has no branch to mispredict, so its cache misses overlap.
            std::hint::black_box(batch.iter().map(touch).fold(0, |a, b| a ^ b));
            prices.extend(batch.iter().map(|&column| (self.price_of(column), column)));
        }
        prices
    }

    /// Whether the entry belongs in `bucket`. If not, it is postponed or dropped.
    fn stays(&mut self, bucket: usize, (price, column): (u64, u32)) -> bool {
        let stays = self.bucket_of(price) == bucket;
        if !stays && price != USELESS {
            self.postpone(price, column);
        }
        stays
    }

    fn empty_bucket(&mut self, bucket: usize) {
        let waiting = std::mem::take(&mut self.buckets[bucket]);
        let priced: Vec<_> =
            waiting.par_chunks(COLUMNS_PER_TASK).map(|columns| self.prices_of(columns)).collect();
        let mut sorted: Vec<_> =
            priced.into_iter().flatten().filter(|&entry| self.stays(bucket, entry)).collect();
        sorted.iter_mut().for_each(|(price, column)| *price = self.ranked(*price, *column));
        sorted.sort();
        // Columns whose price has risen since the sort, and is still in this bucket.
        let (mut sorted, mut risen) = (sorted.into_iter().peekable(), BinaryHeap::new());
        while self.needed > 0 {
            let next = sorted.next_if(|&entry| risen.peek().is_none_or(|&Reverse(top)| entry < top));
            let Some(entry @ (_, column)) = next.or_else(|| risen.pop().map(|Reverse(top)| top)) else {
                return;
            };
            let price = self.price_of(column);
            if self.stays(bucket, (price, column)) {
                let fresh = (self.ranked(price, column), column);
                if fresh == entry { self.take(column) } else { risen.push(Reverse(fresh)) }
            }
        }
    }

    fn take(&mut self, column: u32) {
        self.cover.push(column);
        for &row in &self.instance.columns[column] {
            let demand = &mut self.demands[row as usize];
            self.needed = self.needed.saturating_sub(usize::from(*demand == 1));
            *demand = demand.saturating_sub(1);
        }
    }
}

/// The cover without the columns that it can spare, dearest first and then latest first. `kept` ones, which are
/// in rising order, stay.
pub(crate) fn prune(instance: &Instance, mut cover: Vec<u32>, kept: &[u32]) -> Cover {
    let mut surplus: Vec<i64> = instance.demands.iter().map(|&demand| -i64::from(demand)).collect();
    cover.iter().flat_map(|&column| &instance.columns[column]).for_each(|&row| surplus[row as usize] += 1);
    let mut spare = instance.spare - surplus.iter().filter(|&&surplus| surplus < 0).count();
    cover.reverse();
    cover.sort_by_key(|&column| Reverse(instance.costs[column as usize].to_bits()));
    cover.retain(|&column| {
        let rows = &instance.columns[column];
        let lost = rows.iter().filter(|&&row| surplus[row as usize] == 0).count();
        if lost > spare || kept.binary_search(&column).is_ok() {
            return true;
        }
        spare -= lost;
        rows.iter().for_each(|&row| surplus[row as usize] -= 1);
        false
    });
    instance.cover(cover)
}

/// A cover with no redundant column that is built greedily on `start`.
pub(crate) fn complete(instance: &Instance, start: Vec<u32>) -> Cover {
    prune(instance, extend(instance, start), &[])
}

/// The factor that [`extend`] guarantees, where one is known.
pub(crate) fn factor(instance: &Instance) -> Option<f64> {
    let longest = instance.columns.iter().map(<[u32]>::len).max().unwrap_or(0).max(1);
    let is_known = instance.spare == 0 || instance.demands.iter().all(|&demand| demand == 1);
    is_known.then(|| (1..=longest).map(|k| 1.0 / k as f64).sum())
}

#[test]
fn the_choices_are_those_of_a_scan_over_all_columns() {
    for (length, dearest) in [(4, 1), (6, 1000), (90, 3)] {
        let instance = super::tests::random_problem(300, 500, length, dearest).whole;
        let (mut is_open, mut expected) = (vec![true; 300], Vec::new());
        while is_open.contains(&true) {
            let gain =
                |column: u32| instance.columns[column].iter().filter(|&&row| is_open[row as usize]).count();
            let price = |column: u32| instance.costs[column as usize] / gain(column) as f64;
            let cheapest = (0..500).min_by(|&a, &b| price(a).total_cmp(&price(b))).unwrap();
            instance.columns[cheapest].iter().for_each(|&row| is_open[row as usize] = false);
            expected.push(cheapest);
        }
        assert_eq!(extend(&instance, Vec::new()), expected);
    }
}

#[test]
fn of_columns_that_tie_the_first_cover_takes_those_with_rare_rows() {
    // Taking the first column would leave the rows 0 and 3, which no column has both of.
    let sets = [vec![1, 2], vec![0, 1], vec![2, 3]].into_iter().chain(std::iter::repeat_n(vec![1, 2], 10));
    let mut columns = lp_core::Lists::default();
    sets.for_each(|set| columns.push(set));
    let instance = Instance::new(vec![1.0; 13], columns, 4);
    assert_eq!(extend(&instance, Vec::new()), [0, 1, 2]);
    assert_eq!(extend_with(&instance, Vec::new(), instance.is_wide()), [1, 2]);
}
