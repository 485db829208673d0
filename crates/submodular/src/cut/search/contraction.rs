//! Tying vertices together, on the same side or on opposite sides, and the smaller graph that this leaves.

use lp_core::{Control, UnionFind};

use crate::cut::Edge;
use crate::cut::couplings::{Couplings, negated_if};

/// Groups of vertices that move together. The parity of two is whether they are on opposite sides.
pub(super) type Ties = UnionFind<bool>;

/// Each vertex's group, and whether it takes the side opposite its group's.
#[derive(Debug)]
pub(super) struct Contraction {
    group_of: Vec<u32>,
    is_opposite: Vec<bool>,
    groups: usize,
}

impl Contraction {
    pub fn new(ties: Ties) -> Self {
        let (groups, (group_of, is_opposite)) = (ties.sets(), ties.into_labels());
        Self { group_of, is_opposite, groups }
    }

    /// The edges between the groups, which make a graph whose cuts differ by a constant from those that they
    /// [`expand`](Self::expand) to.
    pub fn between_groups(&self, graph: &Couplings, control: &Control) -> Option<Crossings> {
        let runs = graph.edges_where(control, |u, v, weight| {
            let (u_group, v_group) = (self.group_of[u], self.group_of[v]);
            (
                u_group != v_group,
                (u_group, v_group, negated_if(self.is_opposite[u] != self.is_opposite[v], weight)),
            )
        })?;
        Some(Crossings { groups: self.groups, runs })
    }

    /// The sides of the vertices, given those of the groups.
    pub fn expand(&self, side_of: impl Fn(usize) -> bool) -> Vec<bool> {
        let sides = self.group_of.iter().zip(&self.is_opposite);
        sides.map(|(&group, &is_opposite)| side_of(group as usize) ^ is_opposite).collect()
    }
}

/// The edges between groups, before those that join the same two are added up.
pub(super) struct Crossings {
    groups: usize,
    runs: Vec<Vec<Edge>>,
}

impl Crossings {
    pub fn count(&self) -> usize {
        self.runs.iter().map(Vec::len).sum()
    }

    pub fn into_graph(self, control: &Control) -> Option<Couplings> {
        Couplings::new(self.groups, self.runs.iter().flatten().copied(), control)
    }
}
