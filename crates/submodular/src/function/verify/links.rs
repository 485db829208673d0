//! A described function as a network: a linear part, and the links that leave S.

use super::formula::{pinned, scaled};
use super::{Ball, Plain};
use crate::function::Node;
use crate::{Error, Result};

/// An edge or an arc, with what it gives when only its tail is in S, and when only its head is.
#[derive(Clone, Copy)]
pub struct Link {
    pub tail: usize,
    pub head: usize,
    pub forward: Ball,
    pub backward: Ball,
}

/// A constant, plus a score for each vertex in S. Hidden vertices follow the items.
#[derive(Clone)]
pub struct Linear {
    pub constant: Ball,
    pub scores: Vec<Ball>,
}

impl Linear {
    /// The least value of any set.
    pub fn lowest(&self) -> Ball {
        self.constant + self.scores.iter().map(|score| score.min(Ball::ZERO)).sum()
    }
}

impl Plain<'_> {
    /// The number of links.
    pub fn links(self) -> usize {
        match self.root {
            Node::Modular { .. } | Node::Other { .. } => 0,
            Node::Cut { edges, .. } => edges.len(),
            Node::Coverage(_, columns) => columns.rows.iter().map(Vec::len).sum(),
            Node::Sum(terms) => terms.iter().map(|(_, root)| Plain { root, ..self }.links()).sum(),
            Node::Pinned { inner, .. } | Node::Complement(inner) => Plain { root: inner, ..self }.links(),
        }
    }

    /// The function with each link in turn replaced by its `flow`: that much if only the tail is in S, and minus that
    /// much if only the head is.
    pub fn linearised(self, flow: impl FnMut(Link) -> Ball) -> Result<Linear> {
        let linear = Linear { constant: Ball::ZERO, scores: vec![Ball::ZERO; self.items] };
        let mut walk = Walk { items: self.items, linear, flow };
        walk.node(self.root, &View { factor: 1.0.into(), is_flipped: false, pins: Vec::new() })?;
        Ok(walk.linear)
    }
}

/// What the wrappers around a term do to it.
#[derive(Clone)]
struct View {
    factor: Ball,
    /// Whether it sees the complement of S.
    is_flipped: bool,
    /// For each item, or for none, whether the term always sees it inside or always outside.
    pins: Vec<Option<bool>>,
}

impl View {
    fn pin(&self, vertex: usize) -> Option<bool> {
        self.pins.get(vertex).copied().flatten()
    }
}

struct Walk<F> {
    items: usize,
    linear: Linear,
    flow: F,
}

impl<F: FnMut(Link) -> Ball> Walk<F> {
    fn node(&mut self, node: &Node, view: &View) -> Result<()> {
        let weigh = |weight: f64| scaled(view.factor, weight.into());
        match node {
            Node::Modular { weights, constant } => {
                self.linear.constant += weigh(*constant);
                weights.iter().enumerate().for_each(|(item, &weight)| self.add(view, item, weigh(weight)));
            }
            Node::Cut { edges, is_directed } => {
                for &(tail, head, weight) in edges {
                    let (tail, head, forward) = (tail as usize, head as usize, weigh(weight));
                    let backward = if *is_directed { Ball::ZERO } else { forward };
                    self.link(view, Link { tail, head, forward, backward });
                }
            }
            Node::Coverage(_, columns) => {
                let first = self.linear.scores.len();
                self.linear.scores.resize(first + columns.caps.len(), Ball::ZERO);
                (first..)
                    .zip(&columns.caps)
                    .for_each(|(vertex, &weight)| self.add(view, vertex, weigh(weight)));
                for (tail, row) in columns.rows.iter().enumerate() {
                    for &(column, weight) in row {
                        let (head, forward) = (first + column, weigh(weight));
                        self.link(view, Link { tail, head, forward, backward: Ball::ZERO });
                    }
                }
            }
            Node::Other { .. } => return Err(Error::Refuted("the function is no network".into())),
            Node::Sum(terms) => {
                for (by, term) in terms {
                    self.node(term, &View { factor: weigh(*by), ..view.clone() })?;
                }
            }
            Node::Pinned { inner, with, is_union } => {
                let is_pinned = pinned(self.items, with, *is_union);
                let pin = |item: usize| is_pinned[item].then_some(*is_union).or(view.pin(item));
                self.node(inner, &View { pins: (0..self.items).map(pin).collect(), ..*view })?;
            }
            Node::Complement(inner) => {
                let pins = view.pins.iter().map(|pin| pin.map(|inside| !inside)).collect();
                self.node(inner, &View { is_flipped: !view.is_flipped, pins, ..*view })?;
            }
        }
        Ok(())
    }

    /// Adds what the term gives if it sees `vertex` inside.
    #[inline(always)]
    fn add(&mut self, view: &View, vertex: usize, weight: Ball) {
        let Linear { constant, scores } = &mut self.linear;
        match (view.pin(vertex), view.is_flipped) {
            (Some(false), _) => {}
            (Some(true), _) => *constant += weight,
            (None, false) => scores[vertex] += weight,
            (None, true) => (*constant, scores[vertex]) = (*constant + weight, scores[vertex] - weight),
        }
    }

    #[inline(always)]
    fn link(&mut self, view: &View, mut link: Link) {
        let Link { tail, head, forward, backward } = link;
        // A link with a pinned end is linear already. It keeps its place, with no weight.
        let runs_forward = view.pin(tail).or(view.pin(head).map(|inside| !inside));
        if let Some(runs_forward) = runs_forward.filter(|_| tail != head) {
            let flow = if runs_forward { forward } else { -backward };
            self.add(view, tail, flow);
            self.add(view, head, -flow);
        }
        if runs_forward.is_some() || tail == head {
            (link.forward, link.backward) = (Ball::ZERO, Ball::ZERO);
        }
        if view.is_flipped {
            (link.tail, link.head) = (head, tail);
        }
        let flow = (self.flow)(link);
        if flow != Ball::ZERO {
            self.linear.scores[link.tail] += flow;
            self.linear.scores[link.head] += -flow;
        }
    }
}
