use lp_core::random::Stream;
use rand::RngExt;

use super::cycles::Packing;
use super::proof::Goal;
use super::*;
use crate::cut::tests::{brute_force, planted_torus, random_graph};
use crate::cut::verify::case::Case;
use crate::cut::{Edge, Relaxation, Step, certified_bound};
use crate::tests::rng;

/// The bound of a packing after so many rounds, as the checker sees it.
fn packed(problem: &Problem<'_>, rounds: usize) -> f64 {
    let case = Case::of(problem);
    let edges = case.weighted_edges();
    let mut packing = Packing::new(case.vertices, &edges, 0);
    (0..rounds).for_each(|_| packing.round(&Control::new()));
    let expected = case.objective_of_weight(packing.bound * (1.0 + 1e-9));
    let relaxation = Relaxation { cycles: packing.into_inequalities(), ..Relaxation::default() };
    let bound = certified_bound(problem, &Certificate::Steps(vec![Step::Close(relaxation)])).unwrap();
    assert!(bound <= expected, "{bound} {expected}");
    bound
}

#[test]
fn cycles_prove_a_planted_lattice_and_never_pass_the_optimum() {
    let (lattice, optimum) = planted_torus(10, &mut rng(0));
    assert_eq!(packed(&lattice, 20), optimum);
    for seed in 0..30 {
        let problem = random_graph(&mut rng(seed), 9, 25);
        assert!(packed(&problem, 5) >= brute_force(&problem) - 1e-9, "{seed}");
    }
}

/// Disjoint graphs of 11 vertices, and the sum of their optima.
fn two_parts(rng: &mut Stream, is_directed: bool) -> (Problem<'static>, f64) {
    let (mut edges, mut optimum) = (Vec::<Edge>::new(), 0.0);
    for first in [0, 11] {
        let pairs = (0..11).flat_map(|u| (0..u).map(move |v| if (u + v) % 2 == 0 { (u, v) } else { (v, u) }));
        let part = Vec::from_iter(pairs.map(|(u, v)| (u, v, f64::from(rng.random_range(-1..4)))));
        optimum += brute_force(&Problem::new(11, &part, is_directed).unwrap());
        edges.extend(part.iter().map(|&(u, v, weight)| (first + u, first + v, weight)));
    }
    (Problem::new(22, edges, is_directed).unwrap(), optimum)
}

#[test]
fn cliques_and_branches_end_at_the_optimum_with_steps_that_pass() {
    for (seed, is_directed) in [(0, false), (1, true)] {
        let (problem, optimum) = two_parts(&mut rng(seed), is_directed);
        // A goal below the optimum cannot be met, which forces branches.
        for value in [optimum, optimum - 2.0] {
            let (bound, steps) =
                branch::prove(&Case::of(&problem), Goal { value }, seed, &Control::new()).unwrap();
            assert!(value == optimum || steps.len() > 1);
            assert_eq!(
                (bound, certified_bound(&problem, &Certificate::Steps(steps))),
                (optimum, Ok(optimum))
            );
        }
    }
}
