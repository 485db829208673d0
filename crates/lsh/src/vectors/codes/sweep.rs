//! From queries to their best candidates by estimate. Queries that visit the same cell scan it one after
//! another, so that its codes come from memory once.

use lp_core::lists::counting_sort;
use lp_core::simd::{Extension, Instructions, Kernel, LANES, prefetch_slice};
use lp_core::{Control, Dense};
use rayon::prelude::*;

use super::cells::{Probe, route};
use super::estimates::Offset;
use super::layout::Cell;
use super::shortlist::Shortlist;
use super::{Codes, Effort};
use crate::store;
use crate::vectors::Result;
use crate::vectors::error::stop_if_asked;
use crate::vectors::points::Points;

/// Queries that are projected and routed at a time.
const ROUTED_TOGETHER: usize = 96;
/// The most candidates that the queries of one sweep over the cells hold. More queries share each cell's codes;
/// fewer keep their lists in cache.
const CANDIDATES_PER_SWEEP: usize = 1 << 17;
/// The most queries that are routed before any is answered, which bounds the memory.
const QUERIES_PER_ROUND: usize = 1 << 15;
/// With fewer visits than one for so many cells, they are sorted by comparison.
const CELLS_PER_COMPARED: usize = 4;

/// A few queries, projected, with the cells that they visit.
struct Located {
    projections: Dense<'static, f32>,
    probes: Vec<Probe>,
    /// Where each query's probes start, and the last one's end.
    starts: Vec<usize>,
}

/// A query on its way through the cells.
struct Routed<'a> {
    query: usize,
    projection: &'a [f32],
    /// The nearest comes first.
    probes: &'a [Probe],
}

/// A probe of one of the queries of a sweep.
#[derive(Clone, Copy)]
struct Visit {
    probe: Probe,
    member: u32,
}

impl Codes {
    /// Calls `finish` with each of these queries and its candidates, and returns the results in no order.
    pub(super) fn with_candidates<T: Send>(
        &self,
        queries: &Points<'_>,
        numbers: &[usize],
        effort: &Effort,
        control: &Control,
        finish: impl Fn(usize, &[u32]) -> store::Result<T> + Sync,
    ) -> Result<Vec<(usize, T)>> {
        let answer = |routed: &[Routed<'_>]| -> Result<Vec<(usize, T)>> {
            let (mut items, mut starts) = (Vec::with_capacity(routed.len() * effort.candidates), vec![0]);
            for list in self.sweep(routed, effort.candidates, control)? {
                list.finish(effort.in_order, &self.layout, &mut items)?;
                starts.push(items.len());
            }
            let finish = |(routed, span): (&Routed<'_>, &[usize])| {
                Ok((routed.query, finish(routed.query, &items[span[0]..span[1]])?))
            };
            routed.iter().zip(starts.windows(2)).map(finish).collect()
        };
        let mut results = Vec::with_capacity(numbers.len());
        for numbers in numbers.chunks(QUERIES_PER_ROUND) {
            let located =
                numbers.par_chunks(ROUTED_TOGETHER).map(|numbers| self.locate(queries, numbers, effort));
            let located = located.collect::<store::Result<Vec<_>>>()?;
            let routes = located.iter().flat_map(|part| {
                part.projections
                    .iter_rows()
                    .zip(part.starts.windows(2).map(|span| &part.probes[span[0]..span[1]]))
            });
            let mut routed: Vec<_> = numbers
                .iter()
                .zip(routes)
                .map(|(&query, (projection, probes))| Routed { query, projection, probes })
                .collect();
            routed.sort_by_cached_key(|routed| routed.probes.first().map(|probe| probe.cell));
            // A shortlist is the best of all that was scanned, so it does not depend on how queries are grouped.
            let together = routed
                .len()
                .div_ceil(rayon::current_num_threads())
                .min(CANDIDATES_PER_SWEEP.div_ceil(effort.candidates));
            results.extend(
                routed.par_chunks(together).map(answer).collect::<Result<Vec<_>>>()?.into_iter().flatten(),
            );
        }
        Ok(results)
    }

    fn locate(&self, queries: &Points<'_>, numbers: &[usize], effort: &Effort) -> store::Result<Located> {
        let projections = self.embedding.project(queries, numbers, |_, _| ())?;
        let (mut probes, mut starts) = (Vec::new(), vec![0]);
        for distances in self.cells.distances(&projections).iter_rows() {
            route(distances, effort, &self.layout, &mut probes);
            starts.push(probes.len());
        }
        Ok(Located { projections, probes, starts })
    }

    /// Scans each query's nearest cell, which sets a tight limit, and then its other cells.
    fn sweep(&self, routed: &[Routed<'_>], length: usize, control: &Control) -> Result<Vec<Shortlist>> {
        let mut lists: Vec<Shortlist> = routed.iter().map(|_| Shortlist::new(length)).collect();
        let (mut offset, mut estimates) = (Offset::new(self.embedding.width()), Vec::new());
        for stage in [0..1, 1..usize::MAX] {
            let visits = routed.iter().zip(0..).flat_map(|(routed, member)| {
                routed
                    .probes
                    .iter()
                    .take(stage.end)
                    .skip(stage.start)
                    .map(move |&probe| Visit { probe, member })
            });
            for visits in
                by_cell(visits.collect(), self.cells.count()).chunk_by(|a, b| a.probe.cell == b.probe.cell)
            {
                stop_if_asked(control)?;
                let number = visits[0].probe.cell;
                let (cell, centre) = (self.layout.cell(number)?, self.cells.centres().row(number as usize));
                estimates.resize(cell.terms.len(), [0.0; LANES]);
                let (lists, offset, estimates) = (&mut lists, &mut offset, &mut estimates);
                Scan { cell, centre, visits, routed, lists, offset, estimates }.dispatch();
            }
        }
        Ok(lists)
    }
}

/// Sorts by counting, unless the visits are too few for a pass over the cells to pay.
fn by_cell(mut visits: Vec<Visit>, cells: usize) -> Vec<Visit> {
    if visits.len() < cells / CELLS_PER_COMPARED {
        visits.sort_unstable_by_key(|visit| visit.probe.cell);
        return visits;
    }
    let mut sorted = visits.clone();
    counting_sort(&visits, &mut sorted, &mut vec![0; cells + 1], |visit| visit.probe.cell as usize);
    sorted
}

/// The visits of several queries to one cell.
struct Scan<'a> {
    cell: Cell<'a>,
    centre: &'a [f32],
    visits: &'a [Visit],
    routed: &'a [Routed<'a>],
    lists: &'a mut [Shortlist],
    offset: &'a mut Offset,
    estimates: &'a mut [[f32; LANES]],
}

impl Kernel for Scan<'_> {
    type Output = ();
    const EXTENSION: Option<Extension> = Some(Extension::Vnni);

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) {
        for (place, &Visit { probe, member }) in self.visits.iter().enumerate() {
            self.offset.set(simd, self.routed[member as usize].projection, self.centre, probe.distance);
            if let Some(next) = self.visits.get(place + 1) {
                prefetch_slice(self.routed[next.member as usize].projection);
            }
            self.offset.estimate(simd, &self.cell, self.estimates);
            self.lists[member as usize].offer(simd, self.cell.first, self.estimates.as_flattened());
        }
    }
}
