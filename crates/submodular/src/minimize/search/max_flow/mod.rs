//! Maximum flow by incremental breadth-first search (Goldberg, Hed, Kaplan, Tarjan and Werneck, 2011), which takes
//! O(n²m) at worst and near O(m) on images.
//!
//! Where most paths are short and stay among neighbouring items, stripes of items are first solved apart, each in
//! the cache of one thread. Their trees then grow on across the seams (Liu and Sun, 2010).

mod residual;
mod trees;

use lp_core::Control;
use rayon::prelude::*;

use crate::function::Network;
use residual::Residual;
use trees::Trees;

/// Items in a stripe. Fewer fit the cache better, and leave more seams. Unit tests get seams on small networks.
const STRIPE: usize = if cfg!(test) { 64 } else { 1 << 15 };
/// Stripes are used if at most one edge in this many joins two of them.
const EDGES_PER_SEAM: usize = if cfg!(test) { 2 } else { 8 };

/// The source's side of the minimum cut that has the fewest items there, and the flow along each edge. An item of
/// negative weight hangs from the source. If `control` stops the run, the flow is still feasible.
pub(super) fn maximum_flow(network: &Network<'_>, control: &Control) -> (Vec<bool>, Vec<f64>) {
    let (graph, seams) = Residual::with_closed_seams(network);
    let items = network.vertices();
    let terminals = network.weights.iter().filter(|&&weight| weight != 0.0).count();
    let has_short_paths = 2 * terminals >= items && EDGES_PER_SEAM * seams <= network.edges();
    let mut depths = None;
    if has_short_paths {
        let solve =
            |first: usize| Trees::from_roots(&graph, first..items.min(first + STRIPE), control).close();
        let stripes: Option<Vec<_>> = (0..items).into_par_iter().step_by(STRIPE).map(solve).collect();
        depths = stripes.map(|stripes| stripes.iter().fold([1, 1], |a, b| [a[0].max(b[0]), a[1].max(b[1])]));
    }
    let ends = graph.open_seams(network);
    // Joined trees are not breadth first, and can be slow to repair. So they get less work than fresh ones need.
    let is_solved =
        depths.and_then(|depths| Trees::resume(&graph, depths, ends, items, control).close()).is_some();
    let is_cut_short = has_short_paths && control.should_stop();
    if !is_solved && !is_cut_short {
        Trees::from_roots(&graph, 0..items, control).close();
    }
    graph.into_cut_and_flows(network)
}
