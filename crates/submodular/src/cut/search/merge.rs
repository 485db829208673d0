//! Putting the best parts of several cuts together: genetic renormalisation (Houdayer and Martin, 1999).
//!
//! Neighbours on which all the parents agree are tied together. The graph that is left holds every parent among its
//! cuts, and one move in it turns a whole cluster. On lattices and other graphs with small separators it is many
//! times smaller than the original, and its best cut far better than any parent.

use lp_core::Control;
use lp_core::random::{Stream, stream};
use rand::Rng;
use rayon::prelude::*;

use super::contraction::{Contraction, Ties};
use super::exhaustive;
use super::kernel::Kernel;
use super::rounds::is_large;
use crate::cut::anneal::{Layout, Population, Schedule, anneal};
use crate::cut::couplings::{Couplings, for_each_until_stopped};

/// Cuts that are merged at a time. More leave more clusters; fewer leave too few ways to combine them.
pub(super) const FAMILY: usize = 8;
/// The most of the time left that annealing one family may take, so that all nine have their turn.
const SHARE_PER_FAMILY: f64 = 0.07;

/// Merges the cuts of a graph.
#[derive(Clone, Copy)]
pub(super) struct Merger<'a> {
    pub graph: &'a Couplings,
    /// The most sweeps for annealing the clusters of a family.
    pub sweeps: usize,
    pub control: &'a Control,
}

impl Merger<'_> {
    /// Merges cuts in families, and their children in turn, until one is left. It is no worse than any of them.
    pub fn tournament(self, mut population: Population, rng: &mut Stream) -> Vec<bool> {
        while population.ranking.len() > 1 {
            let seed = rng.next_u64();
            let families: Vec<_> = population.ranking.chunks(FAMILY).zip(0..).collect();
            let child = |&(parents, number): &(&[u32], u64)| {
                self.child(&population.words, parents, &mut stream(seed, "merge", number))
            };
            // A large graph has memory for one family at a time, whose threads share its sweeps.
            let children: Vec<_> = match is_large(self.graph) {
                true => families.iter().map_while(child).collect(),
                false => families.par_iter().filter_map(child).collect(),
            };
            if children.is_empty() {
                break;
            }
            population = side_by_side(&children);
        }
        population.best()
    }

    /// The best cut that is found among the clusters of `parents`, or the first parent if that is no better.
    fn child(self, words: &[u64], parents: &[u32], rng: &mut Stream) -> Option<Scored> {
        let Self { graph, control, .. } = self;
        (!control.should_stop()).then_some(())?;
        let contraction = clusters(graph, words, parents, control)?;
        let crossings = contraction.between_groups(graph, control)?;
        // With over half the edges left, the clusters would take nearly the time and memory of the whole.
        if is_large(graph) && crossings.count() > graph.links() / 4 {
            return None;
        }
        let kernel = Kernel::new(crossings.into_graph(control)?, control)?;
        let sides = kernel.expand(self.solve_clusters(&kernel.graph, rng)?);
        let child = Scored::new(graph, contraction.expand(|cluster| sides[cluster]));
        let first = Scored::new(graph, words.iter().map(|word| word >> parents[0] & 1 == 1).collect());
        Some(if child.value > first.value { child } else { first })
    }

    fn solve_clusters(self, graph: &Couplings, rng: &mut Stream) -> Option<Vec<bool>> {
        if graph.vertices() <= exhaustive::LARGEST {
            return Some(exhaustive::best_cut(graph));
        }
        let schedule = Schedule { sweeps: self.sweeps.min(4 * graph.vertices()), replaced: 8, heat: 1.0 };
        let layout = Layout::new(graph, self.control)?;
        Some(anneal(&layout, schedule, rng, &self.control.portion(SHARE_PER_FAMILY)).best())
    }
}

/// Ties the neighbours on which these cuts agree.
fn clusters(graph: &Couplings, words: &[u64], parents: &[u32], control: &Control) -> Option<Contraction> {
    let mask = parents.iter().fold(0, |mask, parent| mask | 1 << parent);
    let agreed = graph.edges_where(control, |u, v, _| {
        let differences = (words[u] ^ words[v]) & mask;
        ((differences == 0) | (differences == mask), (u as u32, v as u32, differences != 0))
    })?;
    let mut ties = Ties::new(graph.vertices());
    for_each_until_stopped(agreed.into_iter().flatten(), control, |(u, v, are_opposite)| {
        ties.union_with_parity(u, v, are_opposite);
    })?;
    Some(Contraction::new(ties))
}

/// A cut with its value.
#[derive(Clone, Debug)]
pub(super) struct Scored {
    pub sides: Vec<bool>,
    pub value: f64,
}

impl Scored {
    pub fn new(graph: &Couplings, sides: Vec<bool>) -> Self {
        Self { value: graph.value(&sides), sides }
    }
}

/// From 1 to 64 cuts as a population.
pub(super) fn side_by_side(cuts: &[Scored]) -> Population {
    let mut words = vec![0; cuts[0].sides.len()];
    for (number, cut) in cuts.iter().enumerate() {
        words.iter_mut().zip(&cut.sides).for_each(|(word, &side)| *word |= u64::from(side) << number);
    }
    let mut ranking: Vec<u32> = (0..cuts.len() as u32).collect();
    ranking.sort_by(|&a, &b| cuts[b as usize].value.total_cmp(&cuts[a as usize].value));
    Population { words, ranking }
}
