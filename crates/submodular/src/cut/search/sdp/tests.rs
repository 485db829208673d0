use std::f64::consts::PI;

use approx::assert_relative_eq;
use lp_core::random::stream;
use rand::RngExt;

use super::*;
use crate::cut::verify::dual::checked_bound;

fn graph(vertices: usize, edges: impl IntoIterator<Item = (usize, usize, f64)>) -> Sparse<'static> {
    let both_ways = |(u, v, weight)| [(u as u32, v as u32, weight), (v as u32, u as u32, weight)];
    Sparse::from_entries(vertices, vertices, &edges.into_iter().flat_map(both_ways).collect::<Vec<_>>())
        .unwrap()
}

fn cycle(length: usize, weight: f64) -> Sparse<'static> {
    graph(length, (0..length).map(|vertex| (vertex, (vertex + 1) % length, weight)))
}

/// The relaxation of an odd cycle of unit weights.
fn cycle_optimum(length: usize) -> f64 {
    length as f64 * (1.0 + (PI / length as f64).cos()) / 2.0
}

fn verify(dual: &Dual, graph: &Sparse<'_>) -> Option<f64> {
    checked_bound(dual, graph.rows(), &Vec::from_iter(graph.entries().filter(|(u, v, _)| u < v))).ok()
}

fn solved(graph: &Sparse<'_>) -> Dual {
    solve(graph, &Options::default(), &Control::new()).unwrap()
}

#[test]
fn the_bound_lies_just_above_optima_that_have_a_closed_form() {
    let complete = graph(30, (0..30).flat_map(|u| (0..u).map(move |v| (u, v, 1.0))));
    for (graph, optimum) in [
        (cycle(5, 1.0), cycle_optimum(5)),
        (cycle(7, 1e-90), 1e-90 * cycle_optimum(7)),
        (cycle(7, 1e90), 1e90 * cycle_optimum(7)),
        (cycle(101, 2.0), 2.0 * cycle_optimum(101)),
        (complete, 225.0),
    ] {
        let bound = verify(&solved(&graph), &graph).unwrap();
        assert!(bound >= optimum);
        assert_relative_eq!(bound, optimum, epsilon = 0.0, max_relative = 1e-4);
    }
}

#[test]
fn a_diagonal_just_too_small_is_refused_by_both_factorisations() {
    for length in [5, 101] {
        let least = 2.0 * (PI / length as f64).cos();
        let verify =
            |entry| verify(&Dual { diagonal: vec![entry; length], blocks: None }, &cycle(length, 1.0));
        assert_eq!(verify(least * (1.0 - 1e-9)), None);
        assert_relative_eq!(
            verify(least * (1.0 + 1e-9)).unwrap(),
            cycle_optimum(length),
            max_relative = 1e-8
        );
        assert_eq!(verify(0.0).map(f64::floor), Some(length as f64));
        assert_eq!(verify(-1.0), None);
        assert_eq!(verify(f64::MAX), None);
    }
}

#[test]
fn no_dual_that_passes_is_below_a_cut() {
    let mut rng = stream(0, "duals", 0);
    let mut passed = 0;
    for _ in 0..300 {
        let pairs = (0..8).flat_map(|u| (0..u).map(move |v| (u, v)));
        let edges: Vec<_> = pairs.map(|(u, v)| (u, v, rng.random_range(-1.0..2.0))).collect();
        let cut = |set: u32| edges.iter().map(|&(u, v, w)| w * f64::from((set >> u ^ set >> v) & 1)).sum();
        let (best, graph) = ((0..256).map(cut).fold(0.0, f64::max), graph(8, edges.clone()));
        let mut dual = solved(&graph);
        assert!(verify(&dual, &graph).unwrap() >= best);
        dual.diagonal[rng.random_range(0..8)] *= f64::from(rng.random_range(0..3)) / 2.0;
        dual.blocks = rng.random_bool(0.5).then(|| (0..8).map(|_| rng.random_range(0..2)).collect());
        if let Some(bound) = verify(&dual, &graph) {
            assert!(bound >= best);
            passed += 1;
        }
    }
    assert!((50..290).contains(&passed), "{passed}");
}

#[test]
fn blocks_lose_little_on_a_graph_with_small_separators() {
    // A ring of triangles that share corners; the relaxation gives each 9/4.
    const TRIANGLES: usize = 3000;
    let corners = |first: usize| [first, first + 1, (first + 2) % (2 * TRIANGLES)];
    let sides = |[a, b, c]: [usize; 3]| [(a, b, 1.0), (b, c, 1.0), (a, c, 1.0)];
    let ring = graph(2 * TRIANGLES, (0..TRIANGLES).map(|number| corners(2 * number)).flat_map(sides));
    let blocks = Blocks::grow(&ring, &Control::new()).unwrap();
    assert_eq!(blocks.count(), 3);
    let bound = verify(&by_blocks(&ring, blocks, 0, &Control::new()), &ring).unwrap();
    assert!((2.25..2.28).contains(&(bound / TRIANGLES as f64)), "{bound}");
}

#[test]
fn the_vectors_of_a_triangle_are_spread_evenly() {
    let vectors = vectors(&cycle(3, 1.0), 0, &Control::new());
    for (u, v) in [(0, 1), (1, 2), (0, 2)] {
        assert_relative_eq!(lp_core::distance::dot(vectors.row(u), vectors.row(v)), -0.5, epsilon = 1e-2);
    }
}
