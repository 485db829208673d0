//! A cut plus a modular function as the maximum cut of a graph with one more vertex, which stands for the items
//! outside S. That finds better sets than any oracle method, and has the semidefinite bound.

use lp_core::rounding::{add_up, gamma};

use crate::error::ensure;
use crate::function::bound::Bound;
use crate::function::network::{Link, Network};
use crate::{Result, cut};

/// The extra vertex comes last. With it outside S, the network's constant plus the cut of S is the function.
pub(super) fn as_graph(network: &Network) -> Result<cut::Problem<'static>> {
    ensure!(!network.has_hidden_vertices(), Invalid, "a network with hidden vertices is no cut to maximise");
    let (items, mut weights) = (network.items(), network.weights.clone());
    let mut edges = Vec::with_capacity(network.edges() + items);
    network.for_each_link(|_, Link { tail, head, forward, backward }| {
        // An arc is half an edge, half a gain for its tail and half a loss for its head.
        let half = (forward - backward) / 2.0;
        weights[tail] += half;
        weights[head] -= half;
        edges.push((tail as u32, head as u32, forward - half));
    });
    edges.extend((0..).zip(weights).map(|(item, weight)| (item, items as u32, weight)));
    cut::Problem::undirected(items + 1, edges)
}

/// Adds the constant to a bound on that graph's cuts, and an allowance for the rounding in making the graph.
pub(super) fn network_bound(network: &Network, graph: &cut::Problem<'_>, cut_bound: f64) -> Bound {
    let size: f64 = graph.edges().iter().map(|edge| edge.2.abs()).sum();
    let allowance = network.margin() + gamma(graph.edges().len() + 64) * size;
    Bound { value: add_up(add_up(cut_bound, network.constant), allowance), margin: 2.0 * allowance }
}
