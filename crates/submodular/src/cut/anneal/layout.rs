//! A graph arranged for sweeps: integer weights, and vertices in batches that share no edge.

use std::ops::Range;

use lp_core::Control;
use rayon::prelude::*;

use crate::cut::couplings::{Couplings, for_each_until_stopped};

/// Steps in the median weight when weights must be rounded. More are truer; fewer fit narrower lanes.
const STEPS_IN_MEDIAN: f64 = 256.0;
/// Weights that are sampled for their median.
const SAMPLE: usize = 1001;
/// Links that one thread arranges at a time.
const LINKS_PER_TASK: usize = 1 << 16;

/// The narrowest integer that holds every gain of a vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Width {
    Bits8,
    Bits16,
    Bits32,
}

impl Width {
    fn of(load: i64) -> Self {
        match load {
            ..=0x7f => Self::Bits8,
            0x80..=0x7fff => Self::Bits16,
            _ => Self::Bits32,
        }
    }

    /// `number` repeated to fill 32 bits, which a load can broadcast with no shuffle.
    fn pattern(self, number: i32) -> i32 {
        match self {
            Self::Bits8 => (number & 0xff).wrapping_mul(0x0101_0101),
            Self::Bits16 => (number & 0xffff).wrapping_mul(0x0001_0001),
            Self::Bits32 => number,
        }
    }
}

/// A neighbour, and what it adds to a vertex's gain from joining S if it is in S, as a [`Width::pattern`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Link {
    pub neighbour: u32,
    pub term: i32,
}

/// A vertex's number of pairs of links, and its gain from joining an empty S, as a [`Width::pattern`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Row {
    pub pairs: u32,
    pub base: i32,
}

/// Vertices of one colour and width, which one thread updates together.
#[derive(Clone, Debug)]
pub(super) struct Batch {
    pub width: Width,
    pub rows: Range<usize>,
    pub pairs: Range<usize>,
}

/// Vertices are renumbered by colour, so that no update waits for the one before it, and then by degree, so that
/// the length of the inner loop is predictable.
#[derive(Debug)]
pub(in crate::cut) struct Layout {
    /// The new number of each vertex.
    pub(super) places: Vec<u32>,
    pub(super) rows: Vec<Row>,
    /// Links come in pairs for two independent sums; an odd row ends on one that adds nothing.
    pub(super) pairs: Vec<[Link; 2]>,
    /// The batches of each colour.
    pub(super) colours: Vec<Vec<Batch>>,
    /// For some of the vertices, the root of the sum of their squared integer weights, in increasing order.
    strengths: Vec<f64>,
}

/// Where a vertex belongs in the order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    colour: u32,
    width: Width,
    pairs: u32,
    vertex: u32,
}

impl Layout {
    /// `None` if `control` stops it.
    pub fn new(graph: &Couplings, control: &Control) -> Option<Self> {
        let scale = scale_of(graph);
        let steps = |weight: f64| (weight * scale + 0.5_f64.copysign(weight)) as i32;
        let mut keys = keys_of(graph, steps, control)?;
        keys.par_sort_unstable();
        let mut places = vec![0; keys.len()];
        keys.iter().enumerate().for_each(|(place, key)| places[key.vertex as usize] = place as u32);

        let colours = batches_of(&keys);
        let mut rows = vec![Row::default(); keys.len()];
        let mut pairs = vec![[Link::default(); 2]; keys.iter().map(|key| key.pairs as usize).sum()];
        let (mut rows_left, mut pairs_left) = (&mut rows[..], &mut pairs[..]);
        let parts = colours.iter().flatten().filter_map(|batch| {
            let rows = rows_left.split_off_mut(..batch.rows.len())?;
            Some((&keys[batch.rows.clone()], rows, pairs_left.split_off_mut(..batch.pairs.len())?))
        });
        parts.collect::<Vec<_>>().into_par_iter().try_for_each(|(keys, rows, mut pairs)| {
            for (key, row) in keys.iter().zip(rows) {
                let links = pairs.split_off_mut(..key.pairs as usize)?.as_flattened_mut();
                let mut base = 0;
                for (link, (neighbour, weight)) in links.iter_mut().zip(graph.neighbours(key.vertex as usize))
                {
                    let term = key.width.pattern(steps(weight).wrapping_mul(-2));
                    *link = Link { neighbour: places[neighbour], term };
                    base += steps(weight);
                }
                *row = Row { pairs: key.pairs, base: key.width.pattern(base) };
            }
            (!control.should_stop()).then_some(())
        })?;
        Some(Self { places, rows, pairs, colours, strengths: strengths_of(graph, steps) })
    }

    /// The strength that this share of the vertices lie below.
    pub(super) fn strength(&self, share: f64) -> f64 {
        self.strengths.get((share * self.strengths.len() as f64) as usize).copied().unwrap_or(1.0)
    }

    /// How far the strongest few vertices stand out from the strong ones. It is about 1 in a random graph.
    pub fn hub_ratio(&self) -> f64 {
        0.85 * self.strength(0.998) / self.strength(0.9)
    }

    /// The cost of a sweep, in links of the narrowest width.
    pub fn cost(&self) -> usize {
        /// The work on a vertex beside its links, in pairs of links.
        const PAIRS_PER_VERTEX: usize = 2;
        let cost = |batch: &Batch| {
            (2 * (batch.pairs.len() + PAIRS_PER_VERTEX * batch.rows.len())) << batch.width as u8
        };
        self.colours.iter().flatten().map(cost).sum()
    }
}

/// What to multiply the weights by before rounding them: as little as leaves them exact or nearly so.
fn scale_of(graph: &Couplings) -> f64 {
    let weights = graph.matrix().values();
    let mut sample: Vec<f64> = weights.iter().step_by(weights.len() / SAMPLE + 1).map(|w| w.abs()).collect();
    sample.sort_by(f64::total_cmp);
    let (Some(&least), Some(&median)) = (sample.first(), sample.get(sample.len() / 2)) else { return 1.0 };
    let fine = STEPS_IN_MEDIAN / median;
    let is_whole = |steps: f64| (steps.abs() + 1e-9) - ((steps.abs() + 1e-9) as i64) as f64 <= 2e-9;
    let is_exact = |scale: &f64| *scale < fine && weights.iter().all(|weight| is_whole(weight * scale));
    let exact = [1.0 / least, 1.0, 2.0].into_iter().filter(is_exact).reduce(f64::min);
    let heaviest = (0..graph.vertices()).map(|vertex| graph.load(vertex)).fold(0.0, f64::max);
    // Half the range is left for rounding, which can add half a step to each link.
    exact.unwrap_or(fine).min(f64::from(i32::MAX / 2) / heaviest).min(f64::MAX)
}

/// Colours greedily, in the order of the vertices.
fn keys_of(graph: &Couplings, steps: impl Fn(f64) -> i32, control: &Control) -> Option<Vec<Key>> {
    let (mut keys, mut colours) =
        (Vec::with_capacity(graph.vertices()), Vec::with_capacity(graph.vertices()));
    // The last vertex that had a neighbour of each colour.
    let mut seen_by: Vec<usize> = Vec::new();
    for_each_until_stopped(0..graph.vertices(), control, |vertex| {
        let neighbours = graph.neighbours(vertex);
        for (other, _) in neighbours.clone().take_while(|&(other, _)| other < vertex) {
            seen_by[colours[other] as usize] = vertex;
        }
        let colour = seen_by.iter().position(|&last| last != vertex).unwrap_or_else(|| {
            seen_by.push(vertex);
            seen_by.len() - 1
        }) as u32;
        let pairs = neighbours.len().div_ceil(2) as u32;
        let width = Width::of(neighbours.map(|(_, weight)| i64::from(steps(weight)).abs()).sum());
        colours.push(colour);
        keys.push(Key { colour, width, pairs, vertex: vertex as u32 });
    })?;
    Some(keys)
}

fn batches_of(keys: &[Key]) -> Vec<Vec<Batch>> {
    let (mut row, mut pair) = (0, 0);
    let of_colour = |keys: &[Key]| {
        let mut batches: Vec<Batch> = Vec::new();
        for key in keys {
            let (first_row, first_pair) = (row, pair);
            (row, pair) = (row + 1, pair + key.pairs as usize);
            match batches.last_mut() {
                Some(last) if last.width == key.width && 2 * last.pairs.len() < LINKS_PER_TASK => {
                    (last.rows.end, last.pairs.end) = (row, pair);
                }
                _ => batches.push(Batch { width: key.width, rows: first_row..row, pairs: first_pair..pair }),
            }
        }
        batches
    };
    keys.chunk_by(|a, b| a.colour == b.colour).map(of_colour).collect()
}

fn strengths_of(graph: &Couplings, steps: impl Fn(f64) -> i32) -> Vec<f64> {
    let strength =
        |vertex| graph.neighbours(vertex).map(|(_, w)| f64::from(steps(w)).powi(2)).sum::<f64>().sqrt();
    // An odd stride does not keep to one kind of vertex in a lattice.
    let sampled = (0..graph.vertices()).step_by((graph.vertices() / (4 * SAMPLE)) | 1);
    let mut strengths: Vec<f64> = sampled.map(strength).filter(|&strength| strength > 0.0).collect();
    strengths.sort_by(f64::total_cmp);
    strengths
}
