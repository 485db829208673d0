//! The best cut of a small graph, by trying all but those that cannot be better.
//!
//! The graphs on the last vertices are solved first, from the smallest up, and each bounds what those vertices can
//! add among themselves: Russian doll search (Verfaillie, Lemaître and Schiex, 1996).

use super::case::Case;

/// The most vertices of a graph.
pub(in crate::cut) const LARGEST: usize = 32;
/// The most nodes of one enumeration. It is enough for any graph of 22 vertices.
pub(in crate::cut) const MAX_NODES: usize = 1 << 23;
/// The most of all those in a proof, which take some minutes.
pub(super) const MAX_NODES_IN_ALL: u64 = 1 << 33;

/// The highest objective in a case, and the sides that give it. `None` if that takes more than `nodes`.
pub(in crate::cut) fn best_cut(case: &Case, nodes: usize) -> Option<(f64, Vec<bool>)> {
    best_cut_and_nodes(case, nodes).map(|(best, _)| best)
}

/// The same, with the nodes that it took.
pub(super) fn best_cut_and_nodes(case: &Case, nodes: usize) -> Option<((f64, Vec<bool>), usize)> {
    let size = Some(case.vertices).filter(|&size| size <= LARGEST)?;
    let mut tree = Tree {
        weights: vec![vec![0; size]; size],
        gains: vec![vec![0; size]; size + 1],
        best_from: vec![0; size + 1],
        best: (0, 0),
        nodes_left: nodes,
    };
    case.edges.iter().for_each(|&(u, v, units)| tree.weights[u as usize][v as usize] = units);
    for first in (0..size).rev() {
        // A cut and its mirror image weigh the same, so the first vertex stays outside.
        tree.gains[first + 1] = tree.weights[first].clone();
        tree.best = (0, 0);
        tree.visit(first + 1, 0, 0)?;
        tree.best_from[first] = tree.best.0;
    }
    let (units, set) = tree.best;
    let sides = (0..size).map(|vertex| set >> vertex & 1 == 1).collect();
    Some(((case.objective(units), sides), nodes - tree.nodes_left))
}

struct Tree {
    /// The upper triangle.
    weights: Vec<Vec<i128>>,
    /// At each depth, what each later vertex gains from the earlier ones by joining S.
    gains: Vec<Vec<i128>>,
    /// The best cut of the graph on the vertices from each one on.
    best_from: Vec<i128>,
    /// The best weight so far, and its S as bits.
    best: (i128, u32),
    nodes_left: usize,
}

impl Tree {
    /// Decides the vertices from `vertex` on. `set` holds the earlier ones that are in S, and its cut weighs `value`.
    fn visit(&mut self, vertex: usize, value: i128, set: u32) -> Option<()> {
        self.nodes_left = self.nodes_left.checked_sub(1)?;
        if value > self.best.0 {
            self.best = (value, set);
        }
        let from_earlier: i128 = self.gains[vertex][vertex..].iter().map(|&gain| gain.max(0)).sum();
        if value + from_earlier + self.best_from[vertex] <= self.best.0 {
            return Some(());
        }
        let gain = self.gains[vertex][vertex];
        for joins in [gain > 0, gain <= 0] {
            let mut value = if joins { value + gain } else { value };
            for later in vertex + 1..self.weights.len() {
                let weight = self.weights[vertex][later];
                self.gains[vertex + 1][later] =
                    self.gains[vertex][later] + if joins { -weight } else { weight };
                value += if joins { weight } else { 0 };
            }
            self.visit(vertex + 1, value, set | u32::from(joins) << vertex)?;
        }
        Some(())
    }
}
