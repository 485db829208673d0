//! Trying every cut of a small graph.

use crate::cut::couplings::Couplings;

/// Up to this many vertices, trying all cuts is quicker than annealing.
pub(super) const LARGEST: usize = 12;

/// The best cut of a graph of under 32 vertices. Takes 2ⁿ⁻¹ steps of a Gray code, each moving one vertex.
pub(super) fn best_cut(graph: &Couplings) -> Vec<bool> {
    let (mut sides, mut value, mut best) = (0_u32, 0.0, (0, 0.0));
    for step in 1..1_u32 << graph.vertices().saturating_sub(1) {
        let vertex = step.trailing_zeros();
        value += graph.gain(vertex as usize, |other| sides >> other & 1 == 1);
        sides ^= 1 << vertex;
        if value > best.1 {
            best = (sides, value);
        }
    }
    (0..graph.vertices()).map(|vertex| best.0 >> vertex & 1 == 1).collect()
}
