//! Gset, DIMACS, MatrixMarket and edge lists.

#![no_main]

use formats::graph::{self, Format::*};
use fuzz::{Choices, content};

libfuzzer_sys::fuzz_target!(init: fuzz::initialise(), |input: &[u8]| run(input));

fn run(input: &[u8]) {
    let (mut choices, input) = Choices::split(input);
    let format = choices.of(&[None, Some(Gset), Some(Dimacs), Some(Mtx), Some(Edges)]);
    let (options, is_directed) =
        (graph::Options { format, header: choices.header() }, choices.of(&[false, true]));
    let Some(content) = content(input) else { return };
    let Ok(graph) = graph::read(&content, &options, is_directed) else { return };
    let is_vertex = |vertex: u32| (vertex as usize) < graph.vertices.count();
    assert!(graph.edges.iter().all(|&(u, v, weight)| is_vertex(u) && is_vertex(v) && weight.is_finite()));
    assert!(graph.vertex_weights.iter().all(|&(vertex, weight)| is_vertex(vertex) && weight.is_finite()));

    // `verify` reads the file again in the format that the report names.
    let again =
        graph::read(&content, &graph::Options { format: graph.format, ..options }, is_directed).unwrap();
    assert_eq!((again.edges, again.vertices), (graph.edges, graph.vertices));
}
