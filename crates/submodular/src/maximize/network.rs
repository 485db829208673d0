//! Maximising a cut plus a modular function as the maximum cut of a graph with one more vertex, which stands for
//! the items outside S. That finds better sets than any oracle method, and has the semidefinite bound.

use lp_core::Control;
use lp_core::rounding::{add_up, gamma};

use super::{Bound, Solution};
use crate::Result;
use crate::cut::{self, Certificate, Problem};
use crate::minimize::Network;

/// The best set that [`cut::solve`] finds.
pub fn solve(network: &Network, seed: u64, control: &Control) -> Result<Solution<Certificate>> {
    let (graph, constant) = network.as_graph()?;
    let found = cut::solve(&graph, &cut::Options { seed, ..cut::Options::default() }, control);
    let mut sides = found.sides;
    if sides.pop() == Some(true) {
        sides.iter_mut().for_each(|side| *side ^= true);
    }
    let (value, certified) =
        (network.value(&sides), shifted(found.certified_bound, network, &graph, constant));
    Ok(Solution {
        selected: (0..sides.len()).filter(|&item| sides[item]).collect(),
        value,
        bound: if found.bound < found.certified_bound { value } else { certified.bound },
        certified,
        certificate: found.certificate,
        stopped: found.stopped,
    })
}

/// The upper bound that a certificate for that graph gives.
pub fn certified_bound(network: &Network, certificate: &Certificate) -> Result<Bound> {
    let (graph, constant) = network.as_graph()?;
    Ok(shifted(cut::certified_bound(&graph, certificate)?, network, &graph, constant))
}

/// Adds the constant, and an allowance for the rounding in making the graph.
fn shifted(cut_bound: f64, network: &Network, graph: &Problem<'_>, constant: f64) -> Bound {
    let size: f64 = graph.edges().iter().map(|edge| edge.2.abs()).sum();
    let allowance = network.margin() + gamma(graph.edges().len() + 64) * size;
    Bound { bound: add_up(add_up(cut_bound, constant), allowance), margin: 2.0 * allowance }
}
