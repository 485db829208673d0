//! Cut plus modular functions, which sums and wrappers keep in that form.

use std::borrow::Cow;

use lp_core::rounding::{add_down, mul_down, sum_down};

use super::builtin::{Curve, Features};
use super::{Node, Subset};
use crate::Result;
use crate::error::{LARGEST_NUMBER, check_amounts, ensure};
use crate::numeric::CompensatedSum;

/// Two vertices, numbered from 0, and a weight. An arc runs from the first to the second.
pub type Edge = (u32, u32, f64);

/// The most vertices, and the most edges. Twice as many links are then still counted in 32 bits.
pub(crate) const LARGEST_GRAPH: usize = 1 << 29;

/// An edge or an arc, with what it gives when only its tail is in S, and when only its head is.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub tail: usize,
    pub head: usize,
    pub forward: f64,
    pub backward: f64,
}

impl Link {
    #[inline(always)]
    fn new((tail, head, weight): Edge, is_directed: bool) -> Self {
        let forward = if tail == head { 0.0 } else { weight };
        Self {
            tail: tail as usize,
            head: head as usize,
            forward,
            backward: if is_directed { 0.0 } else { forward },
        }
    }
}

/// f(S) = a constant + the weights of the items in S + the weights of the edges and arcs that leave S.
///
/// It may also have hidden vertices, which are no items: each joins S if that lowers the value. No edge has two.
///
/// Whatever combines weights rounds downwards, so that a lower bound on this function holds for the exact one.
///
/// ```
/// use submodular::{Control, minimize::Network};
///
/// // Item 0 pays to be in, item 2 to be out, and item 1 is tied more closely to item 0.
/// let mut network = Network::modular(vec![-5.0, 0.0, 5.0], 0.0)?;
/// network.add(Network::cut(3, vec![(0, 1, 2.0), (1, 2, 1.0)], false)?)?;
/// let solution = network.minimize(&Control::new());
/// assert_eq!((&solution.selected[..], solution.value), (&[0, 1][..], -4.0));
/// assert_eq!(network.certified_bound(&solution.certificate)?.value, -4.0);
/// # Ok::<(), submodular::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Network<'a> {
    pub(crate) constant: f64,
    items: usize,
    /// For the items, and then for the hidden vertices.
    pub(crate) weights: Vec<f64>,
    /// Lists of edges, each with whether they are arcs. They are copied only if a wrapper changes them.
    parts: Vec<(Cow<'a, [Edge]>, bool)>,
}

impl<'a> Network<'a> {
    /// `constant` plus the weights of the items in S.
    pub fn modular(weights: Vec<f64>, constant: f64) -> Result<Self> {
        ensure!(weights.len() <= LARGEST_GRAPH, Invalid, "a network may have {LARGEST_GRAPH} items at most");
        let is_small = |weight: &f64| weight.abs() <= LARGEST_NUMBER;
        ensure!(
            weights.iter().chain([&constant]).all(is_small),
            Invalid,
            "a weight must be from -1e100 to 1e100"
        );
        Ok(Self { constant, items: weights.len(), weights, parts: Vec::new() })
    }

    /// The weight of the edges or arcs that leave S. No weight may be negative.
    pub fn cut(items: usize, edges: impl Into<Cow<'a, [Edge]>>, is_directed: bool) -> Result<Self> {
        let edges = edges.into();
        let size = items.max(edges.len());
        ensure!(size <= LARGEST_GRAPH, Invalid, "a network may have {LARGEST_GRAPH} items and edges at most");
        for &(u, v, weight) in edges.iter() {
            ensure!((u.max(v) as usize) < items, Invalid, "edge ({u}, {v}) is outside the {items} items");
            check_amounts("a weight in a cut function", [weight])?;
        }
        Ok(Self { constant: 0.0, items, weights: vec![0.0; items], parts: vec![(edges, is_directed)] })
    }

    /// A weighted coverage function. Each column is a hidden vertex of its weight, and has an arc of that weight
    /// from each row that covers it (Rhys 1970). The arcs count by rows, and within a row by columns.
    pub fn coverage(coverage: &Features) -> Result<Self> {
        ensure!(coverage.curve == Curve::Covered, Invalid, "of all features only coverage is a network");
        let (items, mut arcs) = (coverage.items(), Vec::new());
        for item in 0..items {
            coverage.for_each_amount(item, |column, weight| {
                arcs.push((item as u32, (items + column) as u32, weight))
            });
        }
        let mut network = Self::cut(items + coverage.caps.len(), arcs, true)?;
        network.weights[items..].copy_from_slice(&coverage.caps);
        Ok(Self { items, ..network })
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.items
    }

    fn has_hidden_vertices(&self) -> bool {
        self.vertices() > self.items
    }

    pub(crate) fn vertices(&self) -> usize {
        self.weights.len()
    }

    pub(crate) fn edges(&self) -> usize {
        self.parts.iter().map(|(edges, _)| edges.len()).sum()
    }

    /// Calls `visit` with each edge's number and the edge. A loop has no weight.
    #[inline(always)]
    pub(crate) fn for_each_link(&self, mut visit: impl FnMut(usize, Link)) {
        let mut number = 0;
        for (edges, is_directed) in &self.parts {
            for &edge in edges.iter() {
                visit(number, Link::new(edge, *is_directed));
                number += 1;
            }
        }
    }

    /// Adds another function of the same items. Its edges come after these.
    pub fn add(&mut self, mut other: Self) -> Result<()> {
        ensure!(self.items() == other.items(), Invalid, "the terms of a sum have different items");
        let (items, hidden) = (self.items, self.vertices() - self.items);
        let size = (self.edges() + other.edges()).max(hidden + other.vertices());
        ensure!(
            size <= LARGEST_GRAPH,
            Invalid,
            "a network may have {LARGEST_GRAPH} vertices and edges at most"
        );
        if hidden > 0 && other.has_hidden_vertices() {
            let moved = |vertex: u32| if (vertex as usize) < items { vertex } else { vertex + hidden as u32 };
            let edges = other.parts.iter_mut().flat_map(|(edges, _)| edges.to_mut());
            edges.for_each(|edge| *edge = (moved(edge.0), moved(edge.1), edge.2));
        }
        self.weights.extend(other.weights.drain(items..));
        self.constant = add_down(self.constant, other.constant);
        self.weights
            .iter_mut()
            .zip(other.weights)
            .for_each(|(weight, more)| *weight = add_down(*weight, more));
        self.parts.extend(other.parts);
        Ok(())
    }

    /// Multiplies the function by a factor that is not negative.
    pub fn scale(&mut self, factor: f64) -> Result<()> {
        check_amounts("a factor", [factor])?;
        for weight in self.weights.iter_mut().chain([&mut self.constant]) {
            *weight = mul_down(*weight, factor);
        }
        for (edges, _) in &mut self.parts {
            edges.to_mut().iter_mut().for_each(|edge| edge.2 = mul_down(edge.2, factor).max(0.0));
        }
        Ok(())
    }

    /// Makes this f(N ∖ S). Arcs and edges turn round.
    pub fn complement(&mut self) {
        self.constant = sum_down(self.weights.iter().copied().chain([self.constant]));
        self.weights.iter_mut().for_each(|weight| *weight = -*weight);
        for (edges, _) in &mut self.parts {
            edges.to_mut().iter_mut().for_each(|edge| *edge = (edge.1, edge.0, edge.2));
        }
    }

    /// Makes this f(S ∪ A), if `is_in`, or f(S ∖ A). Edges at the items of A keep their places, with no weight.
    pub fn pin(&mut self, pinned: &Subset, is_in: bool) {
        let is_pinned = |vertex: usize| vertex < self.items && pinned.contains(vertex);
        for (edges, is_directed) in &mut self.parts {
            for edge in edges.to_mut() {
                let Link { tail, head, forward, backward } = Link::new(*edge, *is_directed);
                // The free end, what the link gives when only that is in S, and when only the pinned end is.
                let (free, alone, other) = match (is_pinned(tail), is_pinned(head)) {
                    (false, false) => continue,
                    (false, true) => (tail, forward, backward),
                    (true, false) => (head, backward, forward),
                    (true, true) => (tail, 0.0, 0.0),
                };
                self.weights[free] = add_down(self.weights[free], if is_in { -other } else { alone });
                self.constant = add_down(self.constant, if is_in { other } else { 0.0 });
                edge.2 = 0.0;
            }
        }
        for &item in pinned.members() {
            self.constant =
                add_down(self.constant, f64::from(is_in) * std::mem::take(&mut self.weights[item]));
        }
    }

    /// f(S), given for each item whether it is in S.
    pub fn value(&self, sides: &[bool]) -> f64 {
        let (sides, mut sum) = (self.with_hidden(sides), CompensatedSum::default());
        sum.add(self.constant);
        self.weights.iter().zip(&*sides).filter(|(_, side)| **side).for_each(|(&weight, _)| sum.add(weight));
        self.for_each_link(|_, link| {
            if sides[link.tail] != sides[link.head] {
                sum.add(if sides[link.tail] { link.forward } else { link.backward });
            }
        });
        sum.total()
    }

    /// The sides of the items, and then the better side of each hidden vertex.
    fn with_hidden<'s>(&self, sides: &'s [bool]) -> Cow<'s, [bool]> {
        if !self.has_hidden_vertices() {
            return sides.into();
        }
        let mut gains = self.weights[self.items..].to_vec();
        self.for_each_link(|_, Link { tail, head, forward, backward }| {
            for (vertex, other, out, into) in
                [(tail, head, forward, backward), (head, tail, backward, forward)]
            {
                if let Some(hidden) = vertex.checked_sub(self.items) {
                    gains[hidden] += if sides[other] { -into } else { out };
                }
            }
        });
        sides[..self.items].iter().copied().chain(gains.iter().map(|&gain| gain < 0.0)).collect()
    }

    /// The network as a described function, in which the hidden vertices are items too.
    pub(crate) fn described(&self) -> Node {
        let modular = Node::Modular { weights: self.weights.clone(), constant: self.constant };
        let cuts = self
            .parts
            .iter()
            .map(|(edges, is_directed)| Node::Cut { edges: edges.to_vec(), is_directed: *is_directed });
        Node::Sum(cuts.chain([modular]).map(|term| (1.0, term)).collect())
    }
}
