//! The bound that a [`Dual`] gives, and its check.

use lp_core::Sparse;
use lp_core::rounding::{add_up, mul_up, sum_up};
use rayon::prelude::*;

use super::cholesky::{Plan, margin};
use crate::cut::{Dual, Edge};
use crate::error::ensure;
use crate::{Error, Result};

/// The bound on the cuts of a graph, if the dual is sound. Each pair has at most one edge, (u, v) with u < v.
pub(in crate::cut) fn checked_bound(dual: &Dual, vertices: usize, edges: &[Edge]) -> Result<f64> {
    let is_well_formed = dual.diagonal.len() == vertices
        && dual.blocks.as_ref().is_none_or(|blocks| blocks.len() == vertices)
        && dual.diagonal.iter().all(|entry| (0.0..=1e200).contains(entry));
    ensure!(
        is_well_formed,
        Refuted,
        "the dual needs a number from 0 to 1e200 for each vertex, and as many blocks"
    );

    let mut members: Vec<u32> = (0..vertices as u32).collect();
    members.sort_by_key(|&vertex| block(dual, vertex));
    let blocks: Vec<&[u32]> = members.chunk_by(|&u, &v| block(dual, u) == block(dual, v)).collect();
    let mut places = vec![(0, 0); vertices];
    for (number, members) in blocks.iter().enumerate() {
        (0..).zip(*members).for_each(|(place, &vertex)| places[vertex as usize] = (number, place));
    }
    let mut lower_triangles = vec![Vec::new(); blocks.len()];
    for &(u, v, weight) in edges {
        let ((block, column), (other_block, row)) = (places[u as usize], places[v as usize]);
        if block == other_block {
            lower_triangles[block].push((row, column, weight));
        }
    }
    blocks.into_par_iter().zip(lower_triangles).try_for_each(|(members, entries)| {
        require_definite(entries, &Vec::from_iter(members.iter().map(|&v| dual.diagonal[v as usize])))
    })?;
    Ok(bound(dual, edges.iter().copied()))
}

/// The bound of a dual that is known to be sound, rounded upwards and with the margin of its factorisation.
pub(in crate::cut) fn bound(dual: &Dual, edges: impl Iterator<Item = Edge>) -> f64 {
    let is_used = |vertex: u32| dual.diagonal[vertex as usize] > 0.0;
    let doubled = edges.map(|(u, v, weight)| {
        let takes_part = block(dual, u) == block(dual, v) && is_used(u) && is_used(v);
        if takes_part { weight } else { 2.0 * weight.max(0.0) }
    });
    let (size, trace) = (largest_block(dual), sum_up(dual.diagonal.iter().copied()));
    let underflow = dual.diagonal.len() as f64 * (size as f64).powi(2) * f64::MIN_POSITIVE;
    let trace = sum_up([trace, mul_up(trace, margin(size)), underflow]);
    add_up(mul_up(sum_up(doubled), 0.5), mul_up(trace, 0.25))
}

fn block(dual: &Dual, vertex: u32) -> u32 {
    dual.blocks.as_ref().map_or(0, |blocks| blocks[vertex as usize])
}

fn largest_block(dual: &Dual) -> usize {
    let Some(mut labels) = dual.blocks.clone() else { return dual.diagonal.len() };
    labels.sort_unstable();
    labels.chunk_by(|a, b| a == b).map(<[u32]>::len).max().unwrap_or(0)
}

fn require_definite(lower_triangle: Vec<Edge>, diagonal: &[f64]) -> Result<()> {
    if diagonal.iter().all(|&entry| entry == 0.0) {
        return Ok(());
    }
    let graph = Sparse::from_entries(diagonal.len(), diagonal.len(), &lower_triangle).expect("it is a graph");
    drop(lower_triangle);
    let too_large = || Error::Refuted("a block of the dual is too large to factorise".into());
    let factorises = Plan::new(&graph).ok_or_else(too_large)?.test(&graph, diagonal);
    ensure!(factorises(), Refuted, "the dual's matrix is not positive definite");
    Ok(())
}
