//! Cuts in graphs.

use lp_core::lists::WeightedLists;

use crate::Result;
use crate::error::{check_amounts, ensure};
use crate::function::{Oracle, Subset};

/// f(S) = the weight of the edges or arcs from S to the other vertices.
///
/// Weights are not negative. Repeated edges add up, and loops count for nothing. A gain takes constant time, and
/// a change takes time in the vertex's degree.
#[derive(Clone, Debug)]
pub struct Cut {
    /// For each vertex, how much less each neighbour gains once the vertex is in S.
    neighbours: WeightedLists<f64>,
    /// f(S + v) − f(S − v) for each vertex v.
    marginals: Vec<f64>,
    set: Subset,
    value: f64,
}

impl Cut {
    /// The cut function of a graph with `(u, v, weight)` edges.
    pub fn undirected(vertices: usize, edges: &[(usize, usize, f64)]) -> Result<Self> {
        Self::new(vertices, edges.iter().flat_map(|&(u, v, weight)| [(u, v, weight), (v, u, weight)]))
    }

    /// The cut function of a digraph with `(tail, head, weight)` arcs.
    pub fn directed(vertices: usize, arcs: &[(usize, usize, f64)]) -> Result<Self> {
        Self::new(vertices, arcs.iter().copied())
    }

    fn new(vertices: usize, arcs: impl Iterator<Item = (usize, usize, f64)> + Clone) -> Result<Self> {
        ensure!(vertices < u32::MAX as usize, Invalid, "a graph can have at most {} vertices", u32::MAX - 1);
        check_amounts("a weight in a cut function", arcs.clone().map(|arc| arc.2))?;
        let mut marginals = vec![0.0; vertices];
        for (tail, head, weight) in arcs.clone() {
            ensure!(
                tail.max(head) < vertices,
                Invalid,
                "edge ({tail}, {head}) is outside the {vertices} vertices"
            );
            marginals[tail] += if tail == head { 0.0 } else { weight };
        }
        let both_ways = arcs
            .filter(|arc| arc.0 != arc.1)
            .flat_map(|(tail, head, weight)| [(tail, head as u32, weight), (head, tail as u32, weight)]);
        Ok(Self {
            neighbours: WeightedLists::grouped(vertices, both_ways),
            marginals,
            set: Subset::empty(vertices),
            value: 0.0,
        })
    }

    fn shift(&mut self, vertex: usize, sign: f64) {
        self.value = self.set.value_or_zero(self.value + sign * self.marginals[vertex]);
        for (neighbour, weight) in self.neighbours.get(vertex).iter() {
            self.marginals[neighbour] -= sign * weight;
        }
    }
}

impl Oracle for Cut {
    fn set(&self) -> &Subset {
        &self.set
    }

    fn is_monotone(&self) -> bool {
        false
    }

    fn value(&self) -> f64 {
        self.value
    }

    fn gain(&mut self, item: usize) -> f64 {
        self.marginals[item]
    }

    fn loss(&mut self, item: usize) -> f64 {
        self.marginals[item]
    }

    fn add(&mut self, item: usize) {
        self.set.insert(item);
        self.shift(item, 1.0);
    }

    fn remove(&mut self, item: usize) {
        self.set.remove(item);
        self.shift(item, -1.0);
    }
}
