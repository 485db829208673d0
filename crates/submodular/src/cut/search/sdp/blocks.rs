//! A partition of the vertices into blocks that are small enough to factorise.

use lp_core::{Control, Sparse};

/// Vertices in a block that is grown here. Larger blocks lose fewer edges, and cost more for each vertex.
const BLOCK: usize = 2048;

pub(super) struct Blocks {
    labels: Vec<u32>,
    /// The vertices by block, and in increasing order within each.
    members: Vec<u32>,
    starts: Vec<usize>,
    /// The place of each vertex in its block.
    places: Vec<u32>,
}

impl Blocks {
    /// The blocks of vertices that have the same label.
    pub fn of(labels: Vec<u32>) -> Self {
        let mut members: Vec<u32> = (0..labels.len() as u32).collect();
        members.sort_by_key(|&vertex| labels[vertex as usize]);
        let (mut starts, mut places) = (vec![0], vec![0; labels.len()]);
        for block in members.chunk_by(|&a, &b| labels[a as usize] == labels[b as usize]) {
            block.iter().enumerate().for_each(|(place, &vertex)| places[vertex as usize] = place as u32);
            starts.push(starts[starts.len() - 1] + block.len());
        }
        Self { labels, members, starts, places }
    }

    /// Fills each block breadth first, from the first vertex that is in none. `None` if `control` stops it.
    pub fn grow(graph: &Sparse<'_>, control: &Control) -> Option<Self> {
        const NONE: u32 = u32::MAX;
        let mut labels = vec![NONE; graph.rows()];
        let (mut label, mut queue, mut visited) = (0, Vec::with_capacity(BLOCK), 0);
        for seed in 0..graph.rows() {
            if labels[seed] != NONE {
                continue;
            }
            if queue.len() == BLOCK {
                (!control.should_stop()).then_some(())?;
                (label, visited) = (label + 1, 0);
                queue.clear();
            }
            labels[seed] = label;
            queue.push(seed);
            while visited < queue.len() && queue.len() < BLOCK {
                for &neighbour in graph.row(queue[visited]).0 {
                    if labels[neighbour as usize] == NONE && queue.len() < BLOCK {
                        labels[neighbour as usize] = label;
                        queue.push(neighbour as usize);
                    }
                }
                visited += 1;
            }
        }
        Some(Self::of(labels))
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn members(&self, block: usize) -> &[u32] {
        &self.members[self.starts[block]..self.starts[block + 1]]
    }

    pub fn into_labels(self) -> Vec<u32> {
        self.labels
    }

    /// The share of the edges that lie within a block.
    pub fn share_inside(&self, graph: &Sparse<'_>) -> f64 {
        let inside = graph.entries().filter(|&(u, v, _)| self.labels[u as usize] == self.labels[v as usize]);
        inside.count() as f64 / graph.indices().len() as f64
    }

    /// The edges within a block.
    pub fn subgraph(&self, graph: &Sparse<'_>, block: usize) -> Sparse<'static> {
        let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for &vertex in self.members(block) {
            let (neighbours, weights) = graph.row(vertex as usize);
            for (&neighbour, &weight) in neighbours.iter().zip(weights) {
                if self.labels[neighbour as usize] == self.labels[vertex as usize] {
                    indices.push(self.places[neighbour as usize]);
                    values.push(weight);
                }
            }
            starts.push(indices.len());
        }
        Sparse::new(starts.len() - 1, starts, indices, values).expect("places increase as vertices do")
    }
}
