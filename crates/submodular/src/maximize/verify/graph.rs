//! A cut plus a modular function as the maximum cut of a graph with one more vertex, which stands for the items
//! outside S. That finds better sets than any oracle method, and has the semidefinite bound.

use crate::Result;
use crate::cut::Problem;
use crate::error::ensure;
use crate::function::verify::{Ball, Linear, Link, Plain};

/// The extra vertex comes last. With it outside S, the constant plus the cut of S is the function, or just above it.
pub fn as_graph(function: Plain<'_>) -> Result<(Ball, Problem<'static>)> {
    let (items, mut edges) = (function.items, Vec::new());
    let Linear { constant, scores } = function.linearised(|Link { tail, head, forward, backward }| {
        // An arc is half an edge, half a gain for its tail and half a loss for its head.
        let half = if forward == backward { Ball::ZERO } else { (forward - backward) * 0.5.into() };
        edges.push((tail as u32, head as u32, (forward - half).upper()));
        half
    })?;
    ensure!(scores.len() == items, Refuted, "a network with hidden vertices is no cut to maximise");
    edges.extend((0..).zip(scores).map(|(item, score)| (item, items as u32, score.upper())));
    Ok((constant, Problem::undirected(items + 1, edges)?))
}
