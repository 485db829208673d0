//! A graph whose heaviest cut is wanted.

use std::borrow::Cow;

use crate::Result;
use crate::error::{LARGEST_NUMBER, ensure};
use crate::function::network::{Edge, LARGEST_GRAPH};
use crate::numeric::CompensatedSum;

/// Choose a set S of vertices so that the weight that leaves it is greatest.
///
/// Weights may have either sign. Repeated edges add up, and loops count for nothing.
#[derive(Clone, Debug)]
pub struct Problem<'a> {
    vertices: usize,
    edges: Cow<'a, [Edge]>,
    is_directed: bool,
    is_integral: bool,
    has_negative_weight: bool,
}

impl<'a> Problem<'a> {
    /// An edge counts if exactly one of its ends is in S.
    pub fn undirected(vertices: usize, edges: impl Into<Cow<'a, [Edge]>>) -> Result<Self> {
        Self::new(vertices, edges, false)
    }

    /// An arc counts if its tail is in S and its head is not.
    pub fn directed(vertices: usize, arcs: impl Into<Cow<'a, [Edge]>>) -> Result<Self> {
        Self::new(vertices, arcs, true)
    }

    /// A graph of either kind.
    pub fn new(vertices: usize, edges: impl Into<Cow<'a, [Edge]>>, is_directed: bool) -> Result<Self> {
        let edges = edges.into();
        let size = vertices.max(edges.len());
        ensure!(
            size <= LARGEST_GRAPH,
            Invalid,
            "a graph may have {LARGEST_GRAPH} vertices and edges at most"
        );
        let (mut is_integral, mut has_negative_weight) = (true, false);
        for (number, &(u, v, weight)) in edges.iter().enumerate() {
            let is_inside = (u.max(v) as usize) < vertices;
            ensure!(is_inside, Invalid, "edge {number} joins {u} and {v}, in a graph of {vertices} vertices");
            ensure!(
                weight.abs() <= LARGEST_NUMBER,
                Invalid,
                "edge {number} weighs {weight:?}; the limit is 1e100"
            );
            is_integral &= u == v || weight as i64 as f64 == weight;
            has_negative_weight |= u != v && weight < 0.0;
        }
        Ok(Self { vertices, edges, is_directed, is_integral, has_negative_weight })
    }

    /// The number of vertices.
    pub fn vertices(&self) -> usize {
        self.vertices
    }

    /// The edges, as they were given.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// Whether the edges are arcs.
    pub fn is_directed(&self) -> bool {
        self.is_directed
    }

    /// Whether the objective may fail to be submodular, so that the classical methods guarantee nothing.
    pub fn has_negative_weight(&self) -> bool {
        self.has_negative_weight
    }

    /// The weight that leaves S, given for each vertex whether it is in S.
    pub fn value(&self, sides: &[bool]) -> f64 {
        let counted = |&(u, v, weight): &Edge| {
            let (u, v) = (sides[u as usize], sides[v as usize]);
            f64::from((u != v) & (u | !self.is_directed)) * weight
        };
        let mut sum = CompensatedSum::default();
        self.edges.iter().for_each(|edge| sum.add(counted(edge)));
        sum.total()
    }

    /// With whole weights every cut is whole, and a bound can be rounded down.
    pub(super) fn tightened(&self, bound: f64) -> f64 {
        if self.is_integral { bound.floor() } else { bound }
    }

    /// What a cut of its undirected form weighs for each unit of the objective.
    pub(super) fn coupled_scale(&self) -> f64 {
        if self.is_directed { 2.0 } else { 1.0 }
    }

    /// S, from a cut of its undirected form.
    pub(super) fn uncoupled(&self, mut sides: Vec<bool>) -> Vec<bool> {
        if self.is_directed && sides.pop() == Some(false) {
            sides.iter_mut().for_each(|side| *side ^= true);
        }
        sides
    }
}
