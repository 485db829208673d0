//! An undirected graph as a symmetric matrix, the form in which every method sees its problem.

use std::ops::Range;

use lp_core::rounding::add_up;
use lp_core::{Control, Sparse};
use rayon::prelude::*;

use super::{Edge, Problem};

/// Edges handled between two looks at the clock.
const EDGES_PER_CHECK: usize = 1 << 16;
/// Each thread reads all the edges to fill its own rows, which pays only on this many or more.
const MIN_SHARED: usize = 1 << 18;
/// A move must gain this share of the weight at its vertex, so that rounding cannot make the descent cycle.
const SMALLEST_GAIN: f64 = 1e-12;

/// The weight between each pair of vertices, with no loops and no zeros.
#[derive(Clone, Debug)]
pub(super) struct Couplings(Sparse<'static>);

impl Couplings {
    /// The undirected form of a problem, with no weight below `floor`. `None` if `control` stops its making.
    ///
    /// A digraph gets the checker's extra vertex, whose edges weigh what comes in less what goes out.
    pub fn of(problem: &Problem<'_>, floor: f64, control: &Control) -> Option<Self> {
        let edges = problem.edges().iter().map(|&(u, v, weight)| (u, v, weight.max(floor)));
        let vertices = problem.vertices();
        if !problem.is_directed() {
            return Self::new(vertices, edges, control);
        }
        let mut balances = vec![0.0; vertices];
        let arcs = edges.clone().filter(|arc| arc.0 != arc.1);
        for_each_until_stopped(arcs, control, |(tail, head, weight)| {
            balances[head as usize] = add_up(balances[head as usize], weight);
            balances[tail as usize] = add_up(balances[tail as usize], -weight);
        })?;
        let to_extra = (0..).zip(&balances).map(|(vertex, &balance)| (vertex, vertices as u32, balance));
        Self::new(vertices + 1, edges.chain(to_extra), control)
    }

    /// Adds up repeated edges, rounding upwards so that no cut gets lighter. `None` if `control` stops it.
    pub fn new(
        vertices: usize,
        edges: impl Iterator<Item = Edge> + Clone + Sync,
        control: &Control,
    ) -> Option<Self> {
        let edges = edges.filter(|&(u, v, weight)| u != v && weight != 0.0);
        let mut starts = vec![0; vertices + 1];
        for_each_until_stopped(edges.clone(), control, |(u, v, _)| {
            starts[u as usize + 1] += 1;
            starts[v as usize + 1] += 1;
        })?;
        for vertex in 0..vertices {
            starts[vertex + 1] += starts[vertex];
        }
        let (mut indices, mut values) = (vec![0; starts[vertices]], vec![0.0; starts[vertices]]);
        let stripes = Stripe::split(&starts, &mut indices, &mut values).into_par_iter();
        let lengths: Vec<_> =
            stripes.map(|stripe| stripe.fill(&starts, edges.clone(), control)).collect::<Option<_>>()?;

        let mut kept = 0;
        for (start, length) in starts.iter_mut().zip(lengths.into_iter().flatten().chain([0])) {
            let row = *start..*start + length as usize;
            if row.start != kept {
                indices.copy_within(row.clone(), kept);
                values.copy_within(row.clone(), kept);
            }
            *start = kept;
            kept += row.len();
        }
        indices.truncate(kept);
        values.truncate(kept);
        Some(Self(Sparse::new(vertices, starts, indices, values).expect("each row is sorted and merged")))
    }

    pub fn matrix(&self) -> &Sparse<'static> {
        &self.0
    }

    pub fn vertices(&self) -> usize {
        self.0.rows()
    }

    /// Twice the number of edges.
    pub fn links(&self) -> usize {
        self.0.indices().len()
    }

    /// The neighbours of a vertex, each with the weight between them.
    #[inline]
    pub fn neighbours(&self, vertex: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone {
        let (indices, values) = self.0.row(vertex);
        indices.iter().zip(values).map(|(&neighbour, &weight)| (neighbour as usize, weight))
    }

    /// The edges that `map` keeps, each once and as it maps them, in runs. `None` if `control` stops it.
    ///
    /// Which edges are kept is as good as random, so each is written whether or not it stays, with no branch.
    pub fn edges_where<T: Copy + Default + Send>(
        &self,
        control: &Control,
        map: impl Fn(usize, usize, f64) -> (bool, T) + Sync,
    ) -> Option<Vec<Vec<T>>> {
        let run = |rows: Range<usize>| {
            (!control.should_stop()).then_some(())?;
            let links = self.0.starts()[rows.end] - self.0.starts()[rows.start];
            let (mut kept, mut count) = (vec![T::default(); links], 0);
            for u in rows {
                for (v, weight) in self.neighbours(u) {
                    let (keeps, edge) = map(u, v, weight);
                    kept[count] = edge;
                    count += usize::from(keeps & (u < v));
                }
            }
            Some(kept[..count].to_vec())
        };
        self.runs_of_rows().map(run).collect()
    }

    /// Runs that do not depend on the number of threads.
    fn runs_of_rows(&self) -> impl IndexedParallelIterator<Item = Range<usize>> {
        let (vertices, runs) = (self.vertices(), self.links() / EDGES_PER_CHECK + 1);
        (0..runs).into_par_iter().map(move |run| vertices * run / runs..vertices * (run + 1) / runs)
    }

    /// The weight between the two sides.
    pub fn value(&self, sides: &[bool]) -> f64 {
        let leaving = |u: usize| -> f64 {
            let mask = |v: usize| u64::from(sides[u] != sides[v]).wrapping_neg();
            self.neighbours(u).map(|(v, weight)| f64::from_bits(weight.to_bits() & mask(v))).sum()
        };
        let sums: Vec<f64> = self.runs_of_rows().map(|rows| rows.map(leaving).sum()).collect();
        sums.iter().sum::<f64>() / 2.0
    }

    /// What the cut gains if `vertex` changes sides.
    #[inline]
    pub fn gain(&self, vertex: usize, side_of: impl Fn(usize) -> bool) -> f64 {
        let side = side_of(vertex);
        self.neighbours(vertex).map(|(other, weight)| negated_if(side_of(other) != side, weight)).sum()
    }

    /// The sum of the weights at a vertex, without their signs.
    pub fn load(&self, vertex: usize) -> f64 {
        self.neighbours(vertex).map(|(_, weight)| weight.abs()).sum()
    }

    /// Moves single vertices for as long as that gains.
    pub fn descend(&self, sides: &mut [bool], control: &Control) {
        let mut is_waiting = vec![true; sides.len()];
        while is_waiting.contains(&true) {
            for vertex in 0..sides.len() {
                if vertex % (EDGES_PER_CHECK / 16) == 0 && control.should_stop() {
                    return;
                }
                if !std::mem::take(&mut is_waiting[vertex]) {
                    continue;
                }
                let gain = self.gain(vertex, |other| sides[other]);
                if gain > 0.0 && gain > SMALLEST_GAIN * self.load(vertex) {
                    sides[vertex] ^= true;
                    self.neighbours(vertex).for_each(|(other, _)| is_waiting[other] = true);
                }
            }
        }
    }
}

/// With no branch, since sides cannot be predicted.
#[inline(always)]
pub(super) fn negated_if(is_negated: bool, weight: f64) -> f64 {
    f64::from_bits(weight.to_bits() ^ u64::from(is_negated) << 63)
}

/// Visits `items` in turn. `None` if `control` stops it before the end.
#[inline]
pub(super) fn for_each_until_stopped<T>(
    items: impl Iterator<Item = T>,
    control: &Control,
    mut visit: impl FnMut(T),
) -> Option<()> {
    items.enumerate().try_for_each(|(count, item)| {
        visit(item);
        (count % EDGES_PER_CHECK != EDGES_PER_CHECK - 1 || !control.should_stop()).then_some(())
    })
}

/// The rows that one thread fills.
struct Stripe<'a> {
    rows: Range<usize>,
    indices: &'a mut [u32],
    values: &'a mut [f64],
}

impl<'a> Stripe<'a> {
    fn split(starts: &[usize], mut indices: &'a mut [u32], mut values: &'a mut [f64]) -> Vec<Self> {
        let (vertices, links) = (starts.len() - 1, indices.len());
        let count = (links / MIN_SHARED).clamp(1, rayon::current_num_threads());
        let boundary = |stripe: usize| match stripe == count {
            true => vertices,
            false => starts.partition_point(|&start| start < links / count * stripe),
        };
        let stripe = |number: usize| {
            let rows = boundary(number)..boundary(number + 1);
            let length = starts[rows.end] - starts[rows.start];
            Some(Self {
                rows,
                indices: indices.split_off_mut(..length)?,
                values: values.split_off_mut(..length)?,
            })
        };
        (0..count).filter_map(stripe).collect()
    }

    /// Returns the length of each row once its repeats are merged.
    fn fill(
        self,
        starts: &[usize],
        edges: impl Iterator<Item = Edge>,
        control: &Control,
    ) -> Option<Vec<u32>> {
        let Self { rows, indices, values } = self;
        let offset = starts[rows.start];
        let mut next: Vec<u32> = starts[rows.clone()].iter().map(|start| (start - offset) as u32).collect();
        for_each_until_stopped(edges, control, |(u, v, weight)| {
            for (row, column) in [(u, v), (v, u)] {
                if let Some(place) = next.get_mut((row as usize).wrapping_sub(rows.start)) {
                    (indices[*place as usize], values[*place as usize]) = (column, weight);
                    *place += 1;
                }
            }
        })?;
        let (mut lengths, mut entries, mut checked) = (next, Vec::new(), 0);
        for (row, length) in rows.zip(&mut lengths) {
            let span = starts[row] - offset..starts[row + 1] - offset;
            if span.end > checked + EDGES_PER_CHECK {
                checked = (!control.should_stop()).then_some(span.end)?;
            }
            *length = merge_row(&mut indices[span.clone()], &mut values[span], &mut entries) as u32;
        }
        Some(lengths)
    }
}

/// Sorts a row and adds up its repeats. They stay in order, so both ends of an edge get the same sum.
fn merge_row(indices: &mut [u32], values: &mut [f64], entries: &mut Vec<(u32, f64)>) -> usize {
    if indices.is_sorted_by(|a, b| a < b) {
        return indices.len();
    }
    entries.clear();
    entries.extend(indices.iter().copied().zip(values.iter().copied()));
    entries.sort_by_key(|entry| entry.0);
    let mut length = 0;
    for run in entries.chunk_by(|a, b| a.0 == b.0) {
        let weight = run[1..].iter().fold(run[0].1, |sum, entry| add_up(sum, entry.1));
        (indices[length], values[length]) = (run[0].0, weight);
        length += usize::from(weight != 0.0);
    }
    length
}
