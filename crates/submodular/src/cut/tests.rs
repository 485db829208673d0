use std::time::Duration;

use lp_core::random::Stream;
use lp_core::{Control, Stopped};
use rand::RngExt;

use super::*;
use crate::numeric::CompensatedSum;
use crate::tests::rng;

const METHODS: [Method; 5] = [
    Method::Auto,
    Method::RandomHalf,
    Method::DoubleGreedy,
    Method::DeterministicDoubleGreedy,
    Method::Hyperplane,
];

/// It has loops, repeated edges and isolated vertices, and weights that are whole or not, of one sign or both.
pub(super) fn random_graph(rng: &mut Stream, vertices: u32, edges: usize) -> Problem<'static> {
    let (lowest, is_whole) = (if rng.random() { 0.0 } else { -4.0 }, rng.random());
    let mut edge = || {
        let weight: f64 = rng.random_range(lowest..5.0);
        (
            rng.random_range(0..vertices),
            rng.random_range(0..vertices),
            if is_whole { weight.round() } else { weight },
        )
    };
    let edges: Vec<Edge> = (0..edges).map(|_| edge()).collect();
    Problem::new(vertices as usize, edges, rng.random()).unwrap()
}

fn naive_value(problem: &Problem<'_>, is_in: impl Fn(u32) -> bool) -> f64 {
    let leaves = |u, v| is_in(u) && !is_in(v);
    let counts = |&&(u, v, _): &&Edge| leaves(u, v) || (!problem.is_directed() && leaves(v, u));
    let mut sum = CompensatedSum::default();
    problem.edges().iter().filter(counts).for_each(|edge| sum.add(edge.2));
    sum.total()
}

pub(super) fn brute_force(problem: &Problem<'_>) -> f64 {
    (0..1_u32 << problem.vertices())
        .map(|set| naive_value(problem, |v| set >> v & 1 == 1))
        .fold(0.0, f64::max)
}

fn checked(problem: &Problem<'_>, method: Method, control: &Control) -> Solution {
    let solution = solve(problem, &Options { method, ..Options::default() }, control);
    verify(problem, &solution).unwrap();
    assert!((solution.value - naive_value(problem, |v| solution.sides[v as usize])).abs() < 1e-9);
    solution
}

/// A square torus with weights of ±1. With a checkerboard of squares that each have one negative edge and three
/// positive ones, the best cut is known: it is planted, and loses the least possible in every such square.
pub(super) fn planted_torus(side: u32, rng: &mut Stream) -> (Problem<'static>, f64) {
    let planted: Vec<bool> = (0..side * side).map(|_| rng.random()).collect();
    let mut edges = Vec::new();
    for (row, column) in
        (0..side * side).map(|cell| (cell / side, cell % side)).filter(|(r, c)| (r + c) % 2 == 0)
    {
        let corners =
            [(0, 0), (0, 1), (1, 1), (1, 0)].map(|(r, c)| (row + r) % side * side + (column + c) % side);
        let frustrated = rng.random_range(0..4);
        for place in 0..4 {
            let (u, v) = (corners[place], corners[(place + 1) % 4]);
            let is_cut = planted[u as usize] != planted[v as usize];
            edges.push((u, v, if is_cut != (place == frustrated) { 1.0 } else { -1.0 }));
        }
    }
    let problem = Problem::undirected(planted.len(), edges).unwrap();
    let optimum = problem.value(&planted);
    (problem, optimum)
}

#[test]
fn every_method_brackets_the_optimum_and_auto_finds_it() {
    for seed in 0..150 {
        let rng = &mut rng(seed);
        let (vertices, edges) = (rng.random_range(1..11), rng.random_range(0..30));
        let problem = random_graph(rng, vertices, edges);
        let optimum = brute_force(&problem);
        for method in METHODS {
            let Solution { value, bound, certified_bound, stopped, .. } =
                checked(&problem, method, &Control::new());
            assert!(method != Method::Auto || stopped == Stopped::Proved, "{seed}");
            assert!(
                value <= optimum + 1e-9 && optimum <= bound + 1e-9 && bound == certified_bound,
                "{seed} {method:?}"
            );
            let share = match method {
                Method::Auto => 1.0 - 1e-6,
                Method::DeterministicDoubleGreedy if !problem.has_negative_weight() => 1.0 / 3.0,
                Method::Hyperplane if !problem.has_negative_weight() => method.guarantee(&problem).unwrap(),
                _ => continue,
            };
            assert!(value >= share * optimum - 1e-9, "{seed} {method:?}");
        }
    }
}

/// Each part is small enough for brute force, and together they are far too many for trying every cut.
#[test]
fn annealing_finds_the_optimum_of_many_separate_parts() {
    for seed in 0..6 {
        let (rng, is_directed) = (&mut rng(seed), seed % 2 == 0);
        let (mut edges, mut optimum) = (Vec::new(), 0.0);
        for first in (0..120).step_by(10) {
            let part = Problem::new(10, random_graph(rng, 10, 40).edges().to_vec(), is_directed).unwrap();
            optimum += brute_force(&part);
            edges.extend(part.edges().iter().map(|&(u, v, weight)| (first + u, first + v, weight)));
        }
        let solution =
            checked(&Problem::new(120, edges, is_directed).unwrap(), Method::Auto, &Control::new());
        assert!((solution.value - optimum).abs() < 1e-9 && solution.bound >= optimum - 1e-9, "{seed}");
    }
}

#[test]
fn a_lattice_gets_its_planted_optimum_on_any_number_of_threads() {
    let (problem, optimum) = planted_torus(24, &mut rng(0));
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| checked(&problem, Method::Auto, &Control::new()))
    };
    let solution = on(1);
    assert_eq!(solution.value, optimum);
    assert_eq!(solution, on(3));
}

#[test]
fn the_linear_bound_proves_a_directed_path() {
    let path: Vec<Edge> = (0..99).map(|tail| (tail, tail + 1, 1.0)).collect();
    let solution = checked(&Problem::directed(100, path).unwrap(), Method::Auto, &Control::new());
    assert_eq!((solution.value, solution.certified_bound, solution.stopped), (50.0, 50.0, Stopped::Proved));
    assert!(matches!(solution.certificate, Certificate::Lp { .. }));
}

#[test]
fn a_run_that_is_stopped_at_any_time_has_a_valid_bound() {
    let (problem, optimum) = planted_torus(16, &mut rng(1));
    let directed = random_graph(&mut rng(2), 12, 60);
    let directed = Problem::directed(12, directed.edges()).unwrap();
    for (problem, optimum) in [(&problem, optimum), (&directed, brute_force(&directed))] {
        for (micros, method) in
            [0, 30, 300, 3000].into_iter().flat_map(|micros| METHODS.map(|method| (micros, method)))
        {
            let solution =
                checked(problem, method, &Control::new().with_time_limit(Duration::from_micros(micros)));
            assert!(solution.bound >= optimum - 1e-9);
        }
    }
}

#[test]
fn false_claims_and_broken_graphs_are_refused() {
    let (problem, _) = planted_torus(6, &mut rng(0));
    let honest = checked(&problem, Method::Hyperplane, &Control::new());
    let Certificate::Sdp(mut dual) = honest.certificate.clone() else { panic!() };
    dual.diagonal.iter_mut().for_each(|entry| *entry *= 0.99);
    for altered in [
        Solution { value: honest.value + 1.0, ..honest.clone() },
        Solution { certified_bound: honest.certified_bound - 1.0, ..honest.clone() },
        Solution { answer: Answer { sides: vec![true] }, ..honest.clone() },
        Solution { certificate: Certificate::Sdp(dual), ..honest.clone() },
        Solution {
            certificate: Certificate::Lp { shares: vec![0.5; problem.edges().len()] },
            ..honest.clone()
        },
    ] {
        assert!(verify(&problem, &altered).is_err());
    }
    assert!(Problem::undirected(2, vec![(0, 2, 1.0)]).is_err());
    assert!(Problem::undirected(2, vec![(0, 1, f64::NAN)]).is_err());
}

#[test]
fn weights_that_cancel_keep_the_value_exact() {
    let problem = Problem::undirected(2, vec![(0, 1, 1e17), (0, 1, -1.0), (0, 1, -1e17)]).unwrap();
    assert_eq!(problem.value(&[true, false]), -1.0);
}
