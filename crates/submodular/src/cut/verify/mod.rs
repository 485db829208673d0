//! The check of a cut and its certificate.

use lp_core::Control;
use lp_core::rounding::{add_up, div_up, mul_up, sub_up, sum_up};

use super::{Certificate, Edge, Problem, Solution};
use crate::error::ensure;
use crate::{Error, Result};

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
            let graph = problem.couplings(&Control::new()).expect("nothing can stop it");
            let bound = dual.verify(graph.matrix()).map_err(|fault| Error::Refuted(fault.to_string()))?;
            div_up(bound, problem.coupled_scale())
        }
    };
    Ok(problem.tightened(bound))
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
