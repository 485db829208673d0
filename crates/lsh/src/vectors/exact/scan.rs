//! The full scan. Queries go through a filter on bytes that never rejects a wanted item, so only a few distances
//! are computed in full.

use std::ops::Range;

use bytemuck::Zeroable;
use lp_core::Control;
use lp_core::simd::{Kernel, set_bits};
use rayon::prelude::*;

use super::filter::{GROUP, Survivors, TILE, Words};
use super::quantiser::{Quantiser, Terms};
use super::tiles::{Scanned, TileCache, Tiler, Tiles, items_of, tile_length, turns};
use crate::neighbours::Best;
use crate::vectors::error::stop_if_asked;
use crate::vectors::points::{Point, Points};
use crate::vectors::{Kind, Metric, Result, Subset};
use crate::{Neighbour, Wanted, store};

/// With fewer queries, quantising an item costs more than measuring it against each.
pub const MIN_FILTERED_QUERIES: usize = 4;
/// With more dimensions the filter's sums could overflow.
const MAX_FILTERED_DIMENSIONS: usize = 1 << 15;
/// Queries that share one pass over the items. More share the quantising; fewer stay in cache.
const QUERIES_PER_PASS: usize = 2048;
/// Pairs of a query's and an item's coordinates that are worth waking another thread for.
const PAIRS_PER_STRIPE: usize = 1 << 21;

/// The neighbours of each query among those `items` whose places are in `marks`, if there are any.
pub fn search(
    items: Scanned<'_>,
    marks: Option<&Subset>,
    tile_cache: &TileCache,
    queries: &Points<'_>,
    wanted: &Wanted,
    control: &Control,
) -> Result<Vec<Vec<Neighbour>>> {
    let Scanned { points, list } = items;
    let can_filter = items.count() > 2 * TILE
        && points.dimension() <= MAX_FILTERED_DIMENSIONS
        && points.kind() != Kind::Sparse;
    let kept = if can_filter && list.is_none() { tile_cache.for_scan(points)? } else { None };
    let needs_fit = can_filter && kept.is_none() && queries.count() >= MIN_FILTERED_QUERIES;
    let fitted = needs_fit.then(|| Quantiser::fit(items)).transpose()?;
    let quantiser = kept.map(|kept| &kept.quantiser).or(fitted.as_ref());

    let queries: Vec<Point<'_>> =
        (0..queries.count()).map(|query| queries.get(query)).collect::<store::Result<_>>()?;
    let passes = queries.len().div_ceil(QUERIES_PER_PASS).max(1);
    let pairs = queries.len().saturating_mul(items.count() * points.dimension());
    // The answer is exact, so it does not depend on how the items are shared out.
    let stripes = (rayon::current_num_threads() / passes).min(pairs / PAIRS_PER_STRIPE).max(1);
    let pass = |queries: &[Point<'_>]| -> Result<Vec<Vec<Neighbour>>> {
        let stripe = |number: usize| {
            let [start, end] = [number, number + 1].map(|number| number * turns(items.count()) / stripes);
            let best = queries.iter().map(|_| Best::new(wanted)).collect();
            let mut scan = Scan { items, marks, queries, best, control };
            match quantiser {
                Some(quantiser) => scan.offer_survivors(start..end, quantiser, kept),
                None => scan.offer_all(start..end),
            }
            .map(|()| scan.best)
        };
        let mut found = vec![Vec::new(); queries.len()];
        for stripe in (0..stripes).into_par_iter().map(stripe).collect::<Result<Vec<_>>>()? {
            found.iter_mut().zip(stripe).for_each(|(found, best)| found.extend(best.into_neighbours()));
        }
        found.par_iter_mut().with_min_len(TILE).for_each(|found| wanted.select(found));
        Ok(found)
    };
    let passes = queries.par_chunks(queries.len().div_ceil(passes).max(1));
    Ok(passes.map(pass).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

struct Scan<'a> {
    items: Scanned<'a>,
    marks: Option<&'a Subset>,
    queries: &'a [Point<'a>],
    best: Vec<Best>,
    control: &'a Control,
}

impl Scan<'_> {
    /// The bits of those places of a tile that hold an item to be found.
    #[inline]
    fn occupied(&self, places: &Range<usize>) -> u64 {
        let all = u64::MAX.unbounded_shr((TILE - places.len()) as u32);
        self.marks.map_or(all, |marks| all & marks.word(places.start / TILE))
    }

    fn offer_all(&mut self, turns: Range<usize>) -> Result<()> {
        // The hardware follows neighbouring rows, and needs less warning of them.
        let (mut points, ahead) = (Vec::with_capacity(TILE), if self.items.list.is_some() { 4 } else { 2 });
        for numbers in items_of(turns, self.items.count()).filter(|numbers| !numbers.is_empty()) {
            stop_if_asked(self.control)?;
            points.clear();
            for place in set_bits(self.occupied(&numbers)).map(|bit| numbers.start + bit) {
                points.push((self.items.item(place), self.items.get(place)?));
            }
            points.iter().take(ahead).for_each(|first| first.1.prefetch());
            for (place, (item, point)) in points.iter().enumerate() {
                points.get(place + ahead).inspect(|later| later.1.prefetch());
                for (query, best) in self.queries.iter().zip(&mut self.best) {
                    best.offer(*item, self.items.points.metric.distance(point, query));
                }
            }
        }
        Ok(())
    }

    fn offer_survivors(
        &mut self,
        turns: Range<usize>,
        quantiser: &Quantiser,
        kept: Option<&Tiles>,
    ) -> Result<()> {
        let (mut filter, mut tiler) = (Filter::new(quantiser, self), Tiler::new(self.items, quantiser));
        let mut buffer =
            vec![Words::zeroed(); if kept.is_some() { 0 } else { tile_length(self.items.points) }];
        let turns = turns.clone().zip(items_of(turns, self.items.count()));
        for (turn, numbers) in turns.filter(|(_, numbers)| !numbers.is_empty()) {
            stop_if_asked(self.control)?;
            let tile = match kept {
                Some(kept) => kept.get(turn),
                None => tiler.fill(numbers.clone(), &mut buffer).map(|()| &buffer[..])?,
            };
            filter.offer_survivors(self, numbers, tile)?;
        }
        Ok(())
    }
}

/// The quantised queries of a scan.
struct Filter<'a> {
    quantiser: &'a Quantiser,
    terms: Vec<Terms>,
    groups: Vec<[i32; GROUP]>,
    floors: Vec<[i32; GROUP]>,
    masks: Vec<[u64; GROUP]>,
    /// The items of a tile that survive for any query, by place.
    points: [Option<Point<'a>>; TILE],
}

impl<'a> Filter<'a> {
    fn new(quantiser: &'a Quantiser, scan: &Scan<'_>) -> Self {
        let (dimension, group_count) = (scan.items.points.dimension(), scan.queries.len().div_ceil(GROUP));
        let mut words = vec![0; dimension.div_ceil(4)];
        let mut groups = vec![[0; GROUP]; group_count * words.len()];
        let mut floors = vec![[i32::MAX; GROUP]; group_count];
        let mut terms = Vec::new();
        for (number, query) in scan.queries.iter().enumerate() {
            terms.push(quantiser.query(query, &mut bytemuck::cast_slice_mut(&mut words)[..dimension]));
            floors.as_flattened_mut()[number] = quantiser.floor(&terms[number], scan.best[number].bound());
            for (group, &word) in groups[number / GROUP * words.len()..].iter_mut().zip(&words) {
                group[number % GROUP] = word;
            }
        }
        Self { quantiser, terms, groups, floors, masks: vec![[0; GROUP]; group_count], points: [None; TILE] }
    }

    #[inline]
    fn offer_survivors<'s: 'a>(
        &mut self,
        scan: &mut Scan<'s>,
        numbers: Range<usize>,
        tile: &[Words],
    ) -> store::Result<()> {
        let (Self { quantiser, terms, groups, floors, masks, points }, metric) =
            (self, scan.items.points.metric);
        let (takes_minima, is_single) = (metric == Metric::L1, scan.queries.len() == 1);
        Survivors { takes_minima, is_single, tile: &tile[1..], starts: &tile[0], groups, floors, masks }
            .dispatch();
        let (masks, occupied) = (&masks.as_flattened()[..scan.queries.len()], scan.occupied(&numbers));
        let survivors = masks.iter().fold(0, |all, mask| all | mask) & occupied;
        if survivors == 0 {
            return Ok(());
        }
        for place in set_bits(survivors) {
            points[place].insert(scan.items.get(numbers.start + place)?).prefetch();
        }
        for (number, &mask) in masks.iter().enumerate().filter(|(_, mask)| **mask != 0) {
            let (query, best) = (&scan.queries[number], &mut scan.best[number]);
            for place in set_bits(mask & occupied) {
                let point = points[place].as_ref().expect("every survivor was fetched");
                best.offer(scan.items.item(numbers.start + place), metric.distance(point, query));
            }
            floors.as_flattened_mut()[number] = quantiser.floor(&terms[number], best.bound());
        }
        Ok(())
    }
}
