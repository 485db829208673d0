//! The relaxation by odd-cycle inequalities (Barahona and Mahjoub, 1986), for sparse graphs of any size.
//!
//! An edge wants to be cut if it is positive, and uncut if not. A cycle with an odd number of positive edges is
//! frustrated: every cut disappoints one of its edges. So the positive weight, less a packing of such cycles into the
//! weights' sizes, is a bound. The primal gives each edge a length, such that each frustrated cycle is at least 1 long.
//!
//! The method of multipliers solves both, by coordinate steps on a pool of cycles. Shortest paths refill the pool.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;
use lp_core::random::{Stream, stream};
use lp_core::{Control, Lists};
use rand::RngExt;

use super::contraction::{Contraction, Ties};
use crate::cut::{Edge, Inequality};

/// Passes over the pool in a round, and visits to each edge in its search for cycles.
const SWEEPS: usize = 15;
const SEARCH_PER_EDGE: usize = 16;
/// A toll on each edge makes for cycles with few edges, which pack better, but hides those with many.
const TOLLS: [f64; 4] = [0.03, 0.008, 0.002, 0.0005];
/// Longer cycles are admitted once a round adds no more than this share to the pool.
const LEAST_YIELD: f64 = 0.1;

/// A cycle's share of the packing, and its edges in order.
#[derive(Clone)]
struct Cycle {
    amount: f64,
    edges: Box<[u32]>,
}

/// An edge in the method of multipliers.
#[derive(Clone, Copy)]
struct Slot {
    /// `centre`, plus what the cycles put on the edge, less its capacity. Its positive part is the edge's length.
    level: f64,
    /// The length at the last update of the multipliers.
    centre: f64,
}

pub(super) struct Packing<'a> {
    edges: &'a [Edge],
    /// The edges at each vertex.
    links: Lists,
    slots: Vec<Slot>,
    pool: Vec<Cycle>,
    /// Multiplies the weights, and so is the length of the primal's step.
    step: f64,
    positive_weight: f64,
    ball: Ball,
    rng: Stream,
    rounds: usize,
    /// Only cycles up to this length are added. It rises as they run short, so that the best come first.
    longest: f64,
    /// The best packing so far, in the weights' own scale.
    best: Vec<Cycle>,
    /// Its bound on the cuts.
    pub bound: f64,
    /// Visits to an edge so far.
    pub work: usize,
}

impl<'a> Packing<'a> {
    /// The graph must have an edge.
    pub fn new(vertices: usize, edges: &'a [Edge], seed: u64) -> Self {
        let both_ways = |(&(u, v, _), edge): (&Edge, u32)| [(u, edge), (v, edge)];
        let mut sizes = Vec::from_iter(edges.iter().map(|edge| edge.2.abs()));
        let step = 1.0 / *sizes.select_nth_unstable_by(edges.len() / 2, f64::total_cmp).1;
        let positive_weight = edges.iter().map(|edge| edge.2.max(0.0)).sum();
        Self {
            edges,
            links: Lists::grouped(vertices, edges.iter().zip(0..).flat_map(both_ways)),
            slots: edges.iter().map(|edge| Slot { level: -step * edge.2.abs(), centre: 0.0 }).collect(),
            pool: Vec::new(),
            step,
            positive_weight,
            ball: Ball { marks: vec![Mark::default(); vertices], heap: BinaryHeap::new(), number: 0 },
            rng: stream(seed, "cycles", 0),
            rounds: 0,
            longest: 0.1,
            best: Vec::new(),
            bound: positive_weight,
            work: 0,
        }
    }

    /// Adds cycles that are too short, and improves the packing. It takes a few dozen passes over the graph.
    pub fn round(&mut self, control: &Control) {
        self.rounds += 1;
        self.separate(control);
        for _ in (0..SWEEPS).take_while(|_| !control.should_stop()) {
            for cycle in &mut self.pool {
                self.work += cycle.edges.len();
                cycle.adjust(&mut self.slots);
            }
            for slot in &mut self.slots {
                let length = slot.length();
                *slot = Slot { level: length + slot.excess(), centre: length };
            }
        }
        self.pool.retain(|cycle| cycle.amount > 0.0);
        self.keep_if_best();
    }

    /// Grows balls round random vertices, each until it holds a new cycle that is too short.
    fn separate(&mut self, control: &Control) {
        let mut known: HashSet<u64> = self.pool.iter().map(|cycle| fingerprint(&cycle.edges)).collect();
        let shortfall = |cycle: &Cycle| (1.0 - cycle.length(&self.slots)).abs();
        let noise = self.pool.iter().map(shortfall).sum::<f64>() / self.pool.len().max(1) as f64;
        let (longest, before) = (self.longest.min(1.0 - noise.clamp(1e-9, 0.5)), self.pool.len());
        let toll = TOLLS[self.rounds % TOLLS.len()];
        let end = self.work + SEARCH_PER_EDGE * self.edges.len();
        while self.work < end && !control.should_stop() {
            let root = self.rng.random_range(0..self.ball.marks.len() as u32);
            let is_new = |edges: &[u32]| known.insert(fingerprint(edges));
            if let Some(edges) = self.short_cycle(root, toll, longest, is_new) {
                let room =
                    edges.iter().map(|&edge| -self.slots[edge as usize].level).fold(f64::MAX, f64::min);
                let mut cycle = Cycle { amount: 0.0, edges };
                cycle.raise(room.max(0.0), &mut self.slots);
                cycle.adjust(&mut self.slots);
                self.pool.push(cycle);
            }
        }
        if (self.pool.len() - before) as f64 <= LEAST_YIELD * before as f64 {
            self.longest = (2.0 * self.longest).min(1.0);
        }
    }

    /// Dijkstra's search from `root`, until an edge closes a frustrated cycle of the tree that is short and new.
    fn short_cycle(
        &mut self,
        root: u32,
        toll: f64,
        longest: f64,
        mut is_new: impl FnMut(&[u32]) -> bool,
    ) -> Option<Box<[u32]>> {
        let Self { ball, edges, slots, links, work, .. } = self;
        ball.number += 1;
        ball.heap.clear();
        ball.reach(root, Mark { ball: ball.number, ..Mark::default() });
        *work += 1;
        while let Some(Reverse((distance, vertex))) = ball.heap.pop() {
            let here = ball.marks[vertex as usize];
            if distance != here.distance.to_bits() {
                continue;
            }
            for &edge in &links[vertex] {
                let (u, v, weight) = edges[edge as usize];
                let other = (u ^ v ^ vertex) as usize;
                *work += 1;
                let (there, length) = (ball.marks[other], slots[edge as usize].length());
                let next = Mark {
                    ball: here.ball,
                    distance: here.distance + (length + toll) as f32,
                    length: here.length + length,
                    parent: vertex,
                    edge,
                    is_odd: here.is_odd ^ (weight > 0.0),
                };
                let is_reached = there.ball == here.ball;
                if is_reached && next.is_odd != there.is_odd && length < longest {
                    let fork = ball.fork(vertex, other as u32, work);
                    if next.length + there.length - 2.0 * ball.marks[fork as usize].length < longest {
                        let mut cycle = Vec::from_iter(ball.path(vertex, fork));
                        cycle.reverse();
                        cycle.extend([edge].into_iter().chain(ball.path(other as u32, fork)));
                        if is_new(&cycle) {
                            return Some(cycle.into());
                        }
                    }
                }
                if (!is_reached || next.distance < there.distance) && next.length < longest / 2.0 {
                    ball.reach(other as u32, next);
                }
            }
        }
        None
    }

    /// The pool overfills some edges and leaves room on others. One pass mends that, on a copy.
    fn keep_if_best(&mut self) {
        let mut excesses = Vec::from_iter(self.slots.iter().map(Slot::excess));
        let mut amounts = Vec::from_iter(self.pool.iter().map(|cycle| cycle.amount));
        for _ in 0..2 {
            for (cycle, amount) in self.pool.iter().zip(&mut amounts) {
                let worst = cycle.edges.iter().map(|&edge| excesses[edge as usize]).fold(f64::MIN, f64::max);
                let change = -worst.min(*amount);
                cycle.edges.iter().for_each(|&edge| excesses[edge as usize] += change);
                *amount += change;
            }
        }
        let bound = self.positive_weight - amounts.iter().sum::<f64>() / self.step;
        if bound < self.bound {
            let mended =
                |(cycle, amount): (&Cycle, f64)| Cycle { amount: amount / self.step, ..cycle.clone() };
            self.best = self.pool.iter().zip(amounts).filter(|pair| pair.1 > 0.0).map(mended).collect();
            self.bound = bound;
        }
    }

    /// The cut that follows the clearest lengths first. It is optimal if all are 0 or 1.
    pub fn cut(&self) -> Vec<bool> {
        let mut order = Vec::from_iter(self.slots.iter().map(Slot::length).zip(self.edges));
        order.sort_by(|a, b| (b.0 - 0.5).abs().total_cmp(&(a.0 - 0.5).abs()));
        let mut ties = Ties::new(self.ball.marks.len());
        for (length, &(u, v, weight)) in order {
            ties.union_with_parity(u, v, (weight > 0.0) == (length < 0.5));
        }
        Contraction::new(ties).expand(|_| false)
    }

    /// The inequalities that give the [`bound`](Self::bound).
    pub fn into_inequalities(self) -> Vec<Inequality> {
        let inequality = |cycle: &Cycle| {
            let ends = |place: usize| self.edges[cycle.edges[place] as usize];
            let ((u, v, _), second) = (ends(0), ends(1));
            let mut literal = 2 * if u == second.0 || u == second.1 { v } else { u };
            let cross = |(u, v, weight): Edge| {
                let next = literal ^ (2 * (u ^ v)) ^ u32::from(weight > 0.0);
                std::mem::replace(&mut literal, next)
            };
            (cycle.amount, (0..cycle.edges.len()).map(ends).map(cross).collect())
        };
        self.best.iter().map(inequality).collect()
    }
}

impl Slot {
    fn length(&self) -> f64 {
        if self.level > 0.0 { self.level } else { 0.0 }
    }

    /// What the cycles put on the edge, less its capacity.
    fn excess(&self) -> f64 {
        self.level - self.centre
    }
}

impl Cycle {
    fn length(&self, slots: &[Slot]) -> f64 {
        self.edges.iter().map(|&edge| slots[edge as usize].length()).sum()
    }

    /// Changes the amount towards that at which the cycle is 1 long.
    fn adjust(&mut self, slots: &mut [Slot]) {
        let change = ((1.0 - self.length(slots)) / self.edges.len() as f64).max(-self.amount);
        if change != 0.0 {
            self.raise(change, slots);
        }
    }

    fn raise(&mut self, change: f64, slots: &mut [Slot]) {
        self.amount += change;
        self.edges.iter().for_each(|&edge| slots[edge as usize].level += change);
    }
}

/// The same for every order of the edges. A collision only loses a cycle.
fn fingerprint(edges: &[u32]) -> u64 {
    let mixed = |&edge: &u32| {
        let product = (u64::from(edge) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (product ^ product >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9)
    };
    edges.iter().map(mixed).fold(0, u64::wrapping_add)
}

/// A tree of shortest paths from a root.
struct Ball {
    marks: Vec<Mark>,
    /// Distances as bits, which sort alike.
    heap: BinaryHeap<Reverse<(u32, u32)>>,
    number: usize,
}

/// How a vertex was reached.
#[derive(Clone, Copy, Default)]
struct Mark {
    /// The number of the last ball that reached it.
    ball: usize,
    /// The path's length with its tolls, which rises strictly along it.
    distance: f32,
    length: f64,
    parent: u32,
    edge: u32,
    /// Whether the path has an odd number of positive edges.
    is_odd: bool,
}

impl Ball {
    fn reach(&mut self, vertex: u32, mark: Mark) {
        self.marks[vertex as usize] = mark;
        self.heap.push(Reverse((mark.distance.to_bits(), vertex)));
    }

    /// Where the paths to two vertices part.
    fn fork(&self, mut u: u32, mut v: u32, work: &mut usize) -> u32 {
        while u != v {
            let (at_u, at_v) = (&self.marks[u as usize], &self.marks[v as usize]);
            (u, v) = if at_u.distance > at_v.distance { (at_u.parent, v) } else { (u, at_v.parent) };
            *work += 1;
        }
        u
    }

    /// The edges from a vertex back to its ancestor.
    fn path(&self, mut vertex: u32, ancestor: u32) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let mark = (vertex != ancestor).then(|| self.marks[vertex as usize])?;
            vertex = mark.parent;
            Some(mark.edge)
        })
    }
}
