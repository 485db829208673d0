//! Clique inequalities. Where each two columns of Q form a row on their own, as the ends of an edge do in vertex
//! cover, a cover holds all of Q but one at most. The plain LP sets every vertex to ½ and sees none of this.

use std::collections::HashSet;

use super::effort::Effort;
use super::indices::{Lists, indices_where};
use super::instance::Instance;
use super::proof::{self, FULL_BITS};
use super::relaxation::{Goal, Relaxation};
use crate::{Clique, Multipliers};

/// Rounds of finding violated cliques and solving the LP again.
const ROUNDS: usize = 4;
/// A clique counts as violated if the LP leaves out this much of it. At 1 rounding errors would count.
const VIOLATED: f32 = 1.05;

/// Multipliers with cliques, and their bound, if that beats the plain instance's relaxation.
pub(crate) fn strengthen(
    instance: &Instance,
    relaxation: &Relaxation,
    goal: Goal,
    effort: &mut Effort,
) -> Option<(Box<Multipliers>, f64)> {
    let edges = indices_where(instance.row_count(), |row| instance.row_lengths[row] == 2);
    if edges.len() < 3 {
        return None;
    }
    let mut graph = Graph::new(instance, &edges);
    let (mut cliques, mut best) = (Lists::default(), None);
    let (mut primal, mut dual, mut multipliers) =
        (relaxation.primal.clone(), relaxation.dual.clone(), Vec::new());
    for _ in 0..ROUNDS {
        let known = cliques.len();
        effort.part(effort.left() / 3, |effort| graph.find_cliques(&primal, &mut cliques, effort));
        if cliques.len() == known {
            break;
        }
        // An edge within a clique is implied by it.
        let implied = graph.edges_within(&cliques, instance.row_count());
        let rows = indices_where(instance.row_count(), |row| !implied[row]);
        multipliers.resize(cliques.len(), 0.0);
        let start = rows.iter().map(|&row| dual[row as usize]).chain(multipliers).collect();
        let mut lp = Relaxation::from_point(primal, start);
        let extended = with_cliques(instance, &rows, &cliques);
        effort.part(effort.left() * 2 / 3, |effort| lp.improve_on_all(&extended, goal, effort));

        (primal, multipliers) = (lp.primal, lp.dual.split_off(rows.len()));
        dual.fill(0.0);
        rows.iter().zip(lp.dual).for_each(|(&row, y)| dual[row as usize] = y);
        if lp.bound > best.as_ref().map_or(relaxation.bound * (1.0 + goal.tolerance), |&(_, bound)| bound) {
            let used = cliques.iter().zip(&multipliers).filter(|&(_, &multiplier)| multiplier > 0.0);
            let mut written = proof::multipliers(&dual, FULL_BITS);
            written.cliques =
                used.map(|(columns, &multiplier)| Clique { columns: columns.into(), multiplier }).collect();
            best = Some((written, lp.bound));
        } else {
            break;
        }
        if lp.bound > goal.limit {
            break;
        }
    }
    best
}

/// These rows of the instance, and then each clique as a row that demands all its columns but one.
fn with_cliques(instance: &Instance, rows: &[u32], cliques: &Lists) -> Instance {
    let lists = rows.iter().map(|&row| &instance.rows()[row]).chain(cliques.iter());
    let lists: Lists = lists.map(|list| list.iter().copied()).collect();
    let columns = lists.transposed(&lists.counts(instance.column_count()));
    let mut extended = Instance::new(instance.costs.clone(), columns, lists.len());
    for (demand, clique) in extended.demands[rows.len()..].iter_mut().zip(cliques.iter()) {
        *demand = clique.len() as u32 - 1;
    }
    extended
}

/// The columns as vertices, and the rows of two as edges.
struct Graph {
    neighbours: Lists,
    /// Each vertex's edges as (neighbour, row), in rising order. Several rows can be the same edge.
    edges: Vec<Vec<(u32, u32)>>,
    known: HashSet<Vec<u32>, foldhash::fast::RandomState>,
    /// While a clique grows: whether a vertex is joined to all its members.
    is_candidate: Vec<bool>,
}

impl Graph {
    fn new(instance: &Instance, rows: &[u32]) -> Self {
        let mut edges = vec![Vec::new(); instance.column_count()];
        for &row in rows {
            let &[a, b] = &instance.rows()[row] else { continue };
            edges[a as usize].push((b, row));
            edges[b as usize].push((a, row));
        }
        let neighbours = edges.iter_mut().map(|edges| {
            edges.sort_unstable();
            edges.chunk_by(|a, b| a.0 == b.0).map(|repeats| repeats[0].0)
        });
        let neighbours = neighbours.collect();
        Self {
            neighbours,
            edges,
            known: HashSet::default(),
            is_candidate: vec![false; instance.column_count()],
        }
    }

    /// Adds the new violated cliques that grow from each vertex, first from those that are in none of them yet.
    fn find_cliques(&mut self, primal: &[f32], cliques: &mut Lists, effort: &mut Effort) {
        let mut is_used = vec![false; primal.len()];
        let mut is_tried = vec![false; primal.len()];
        for may_repeat in [false, true] {
            for vertex in 0..primal.len() {
                if !effort.is_left() {
                    return;
                }
                if is_tried[vertex]
                    || (is_used[vertex] && !may_repeat)
                    || self.neighbours[vertex as u32].len() < 2
                {
                    continue;
                }
                is_tried[vertex] = true;
                let clique = self.grow(vertex as u32, primal, effort);
                let left_out: f32 = clique.iter().map(|&member| 1.0 - primal[member as usize]).sum();
                if clique.len() > 2 && left_out > VIOLATED && self.known.insert(clique.clone()) {
                    clique.iter().for_each(|&member| is_used[member as usize] = true);
                    cliques.push(clique);
                }
            }
        }
    }

    /// A maximal clique. The next member is the candidate that, with its neighbours among the candidates, the LP
    /// leaves out most.
    fn grow(&mut self, vertex: u32, primal: &[f32], effort: &mut Effort) -> Vec<u32> {
        // Even a vertex that the LP takes is worth a little: it makes the clique maximal.
        let worth = |vertex: u32| 1.05 - primal[vertex as usize];
        let (mut clique, mut candidates) = (vec![vertex], self.neighbours[vertex].to_vec());
        while !candidates.is_empty() {
            candidates.iter().for_each(|&candidate| self.is_candidate[candidate as usize] = true);
            let is_candidate = |vertex: &u32| self.is_candidate[*vertex as usize];
            let mut best = (0.0, vertex);
            for &candidate in &candidates {
                let around = self.neighbours[candidate].iter().copied().filter(is_candidate).map(worth);
                let promise = 2.0 * worth(candidate) + around.sum::<f32>();
                if promise > best.0 {
                    best = (promise, candidate);
                }
                effort.spend(10 + 2 * self.neighbours[candidate].len());
            }
            clique.push(best.1);
            let next = self.neighbours[best.1].iter().copied().filter(is_candidate).collect();
            std::mem::replace(&mut candidates, next)
                .into_iter()
                .for_each(|old| self.is_candidate[old as usize] = false);
        }
        clique.sort_unstable();
        clique
    }

    /// For each row, whether it is an edge within one of the cliques.
    fn edges_within(&self, cliques: &Lists, rows: usize) -> Vec<bool> {
        let mut is_within = vec![false; rows];
        for clique in cliques.iter() {
            for (place, &a) in clique.iter().enumerate() {
                for &b in &clique[..place] {
                    let edges = &self.edges[a as usize];
                    let repeats = edges[edges.partition_point(|edge| edge.0 < b)..]
                        .iter()
                        .take_while(|edge| edge.0 == b);
                    repeats.for_each(|&(_, row)| is_within[row as usize] = true);
                }
            }
        }
        is_within
    }
}
