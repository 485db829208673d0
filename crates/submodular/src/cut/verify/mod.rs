//! The check of a cut and its certificate.

pub(super) mod case;
pub(super) mod cholesky;
pub(super) mod dual;
pub(super) mod enumeration;
#[cfg(test)]
mod tests;

use lp_core::rounding::{add_up, div_up, mul_up, sub_up, sum_up};

use super::{Certificate, Edge, Problem, Solution, Step};
use crate::error::ensure;
use crate::{Error, Result};
use case::Case;

/// The most cases that may be open at once, each of which holds a graph.
pub(super) const MAX_OPEN_CASES: usize = 64;

/// Refutes a solution unless its cut has its value and its certificate gives its certified bound.
pub fn verify(problem: &Problem<'_>, solution: &Solution) -> Result<()> {
    ensure!(solution.sides.len() == problem.vertices(), Refuted, "the cut does not give each vertex a side");
    let (value, bound) = (problem.value(&solution.sides), certified_bound(problem, &solution.certificate)?);
    ensure!(value == solution.value, Refuted, "the cut weighs {value}, not {}", solution.value);
    ensure!(bound <= solution.certified_bound, Refuted, "the certificate gives only the bound {bound}");
    Ok(())
}

/// The bound that a certificate proves, rounded to the safe side.
pub fn certified_bound(problem: &Problem<'_>, certificate: &Certificate) -> Result<f64> {
    let bound = match certificate {
        Certificate::PositiveWeights {} => positive_weight(problem),
        Certificate::Lp { shares } => {
            let is_well_formed = problem.is_directed()
                && shares.len() == problem.edges().len()
                && shares.iter().all(|share| (0.0..=1.0).contains(share));
            ensure!(
                is_well_formed,
                Refuted,
                "the certificate needs a share from 0 to 1 for each arc of a digraph"
            );
            shared_weight(problem, shares)
        }
        Certificate::Sdp(dual) => {
            let (vertices, edges) = undirected(problem, |weight| weight, add_up);
            div_up(dual::checked_bound(dual, vertices, &edges)?, problem.coupled_scale())
        }
        Certificate::Steps(steps) => follow(Case::of(problem), steps, enumeration::MAX_NODES_IN_ALL)?,
    };
    Ok(problem.tightened(bound))
}

/// The highest bound of the cases into which `steps` divide `whole`.
fn follow(whole: Case, steps: &[Step], mut nodes_left: u64) -> Result<f64> {
    let (mut open, mut bound) = (vec![whole], f64::NEG_INFINITY);
    for step in steps {
        let case = open.pop().ok_or_else(|| Error::Refuted("the proof goes on past its last case".into()))?;
        match step {
            Step::Reduce => open.push(case.reduced().0),
            &Step::Branch(u, v) => {
                let is_pair = u != v && (u.max(v) as usize) < case.vertices;
                ensure!(is_pair, Refuted, "the proof branches on {u} and {v}, which are not two vertices");
                ensure!(open.len() + 2 <= MAX_OPEN_CASES, Refuted, "the proof branches too deeply");
                open.extend([true, false].map(|are_opposite| case.tied([(u, v, are_opposite)]).0));
            }
            Step::Enumerate => {
                let best = enumeration::best_cut_and_nodes(&case, enumeration::MAX_NODES);
                let too_many = || Error::Refuted("the proof has too many cuts to try".into());
                let ((best, _), nodes) = best.ok_or_else(too_many)?;
                nodes_left = nodes_left.checked_sub(nodes as u64).ok_or_else(too_many)?;
                bound = bound.max(best);
            }
            Step::Close(relaxation) => bound = bound.max(case.bound(relaxation)?),
        }
    }
    ensure!(open.is_empty(), Refuted, "the proof leaves a case open");
    Ok(bound)
}

/// The number of vertices and the [`merged`] edges of an undirected graph with the problem's cuts.
///
/// A digraph gets one more vertex z, which is in S. Arc (u, v) becomes the edges uv, zv and zu, with the weights
/// w, w and −w, of which a cut takes 2w if the arc leaves S and nothing otherwise.
fn undirected<W: Weight>(
    problem: &Problem<'_>,
    convert: impl Fn(f64) -> W,
    add: impl Fn(W, W) -> W,
) -> (usize, Vec<(u32, u32, W)>) {
    let proper = problem.edges().iter().filter(|edge| edge.0 != edge.1);
    let mut edges: Vec<_> = proper.map(|&(u, v, weight)| (u, v, convert(weight))).collect();
    if problem.is_directed() {
        let mut balances = vec![W::default(); problem.vertices()];
        for &(tail, head, weight) in &edges {
            balances[head as usize] = add(balances[head as usize], weight);
            balances[tail as usize] = add(balances[tail as usize], -weight);
        }
        edges.extend((0..).zip(balances).map(|(v, balance)| (v, problem.vertices() as u32, balance)));
    }
    (problem.vertices() + usize::from(problem.is_directed()), merged(edges, add))
}

trait Weight: Copy + Default + PartialEq + std::ops::Neg<Output = Self> {}
impl Weight for f64 {}
impl Weight for i128 {}

/// One edge (u, v) with u < v for each pair whose weights do not add up to zero, in increasing order.
fn merged<W: Weight>(mut edges: Vec<(u32, u32, W)>, add: impl Fn(W, W) -> W) -> Vec<(u32, u32, W)> {
    edges.iter_mut().for_each(|(u, v, _)| (*u, *v) = (*u.min(v), *u.max(v)));
    edges.sort_by_key(|&(u, v, _)| u64::from(u) << 32 | u64::from(v));
    edges.dedup_by(|next, kept| {
        let is_repeat = (next.0, next.1) == (kept.0, kept.1);
        if is_repeat {
            kept.2 = add(kept.2, next.2);
        }
        is_repeat
    });
    edges.retain(|edge| edge.2 != W::default());
    edges
}

/// What an edge can give a cut.
pub(super) fn worth(&(u, v, weight): &Edge) -> f64 {
    if u == v { 0.0 } else { weight.max(0.0) }
}

pub(super) fn positive_weight(problem: &Problem<'_>) -> f64 {
    sum_up(problem.edges().iter().map(worth))
}

/// An arc that leaves S has its tail in S and its head outside, so each vertex collects in only one of those roles.
pub(super) fn shared_weight(problem: &Problem<'_>, shares: &[f64]) -> f64 {
    let mut roles = vec![(0.0, 0.0); problem.vertices()];
    for (arc, &share) in problem.edges().iter().zip(shares) {
        let (tail, head) = (arc.0 as usize, arc.1 as usize);
        roles[tail].0 = add_up(roles[tail].0, mul_up(share, worth(arc)));
        roles[head].1 = add_up(roles[head].1, mul_up(sub_up(1.0, share), worth(arc)));
    }
    sum_up(roles.into_iter().map(|(as_tail, as_head)| as_tail.max(as_head)))
}
