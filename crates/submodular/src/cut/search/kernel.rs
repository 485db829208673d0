//! Shrinking a graph without losing its best cut.

use lp_core::Control;

use super::contraction::{Contraction, Ties};
use crate::cut::couplings::{Couplings, for_each_until_stopped};

/// A round that frees less than this share of the vertices is not worth copying the graph for.
const SMALLEST_SAVING: f64 = 0.05;

/// What is left of a graph when its forced choices are made.
///
/// If one edge outweighs all the others at a vertex, some best cut gives that edge its way: cut if it is positive,
/// uncut if not. That removes every vertex of degree 1 or 2, and the sources and sinks of a digraph. Each vertex
/// follows one neighbour, so all such ties can be made at once.
pub(super) struct Kernel {
    pub graph: Couplings,
    rounds: Vec<Contraction>,
}

impl Kernel {
    /// `None` if `control` stops it.
    pub fn new(mut graph: Couplings, control: &Control) -> Option<Self> {
        let mut rounds = Vec::new();
        loop {
            let (ties, vertices) = (forced_ties(&graph, control)?, graph.vertices());
            if (vertices - ties.sets()) as f64 <= SMALLEST_SAVING * vertices as f64 {
                return Some(Self { graph, rounds });
            }
            let contraction = Contraction::new(ties);
            let crossings = contraction.between_groups(&graph, control)?;
            // The two graphs are never in memory together.
            drop(graph);
            graph = crossings.into_graph(control)?;
            rounds.push(contraction);
        }
    }

    /// The cut of the whole graph that a cut of the kernel stands for.
    pub fn expand(&self, sides: Vec<bool>) -> Vec<bool> {
        self.rounds.iter().rfold(sides, |sides, round| round.expand(|group| sides[group]))
    }
}

fn forced_ties(graph: &Couplings, control: &Control) -> Option<Ties> {
    let mut ties = Ties::new(graph.vertices());
    for_each_until_stopped(0..graph.vertices(), control, |vertex| {
        let heavier = |a: (usize, f64), b: (usize, f64)| if b.1.abs() > a.1.abs() { b } else { a };
        // A vertex with no edges may as well follow the first.
        let (leader, weight) = graph.neighbours(vertex).fold((0, 0.0), heavier);
        if 2.0 * weight.abs() >= graph.load(vertex) {
            ties.union_with_parity(vertex as u32, leader as u32, weight > 0.0);
        }
    })?;
    Some(ties)
}
