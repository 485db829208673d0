use lp_core::random::Stream;
use lp_core::{Control, Stopped};
use rand::RngExt;

use super::*;
use crate::cut::tests::{brute_force, random_graph};
use crate::cut::{Dual, Inequality, Options, Relaxation, solve};
use crate::tests::rng;

/// Weights from 1e-12 to 1e15 in size. Some of the largest cancel exactly.
fn wide_graph(rng: &mut Stream, vertices: u32) -> Problem<'static> {
    let share_positive = rng.random_range(0.1..0.9);
    let edge = |_| {
        let size = if rng.random_bool(0.1) { 1e15 } else { 10_f64.powf(rng.random_range(-12.0..15.0)) };
        let weight = if rng.random_bool(share_positive) { size } else { -size };
        (rng.random_range(0..vertices), rng.random_range(0..vertices), weight)
    };
    let edges = Vec::from_iter((0..4 * vertices).map(edge));
    Problem::new(vertices as usize, edges, rng.random()).unwrap()
}

#[test]
fn weights_of_every_size_give_the_proved_optimum() {
    for seed in 0..300 {
        let problem = wide_graph(&mut rng(seed), 2 + seed as u32 % 8);
        let (optimum, solution) =
            (brute_force(&problem), solve(&problem, &Options::default(), &Control::new()));
        verify(&problem, &solution).unwrap();
        assert!(solution.certified_bound >= optimum && solution.value >= optimum * (1.0 - 1e-6), "{seed}");
        assert_eq!(solution.stopped, Stopped::Proved, "{seed}");
    }
}

#[test]
fn forbidden_edges_leave_the_others_their_say() {
    // A ring of triangles, too many to enumerate. Each is two edges of 1 and one that must stay uncut.
    let triangle = |u: u32| [(u, u + 1, 1.0), (u + 1, u + 2, 1.0), (u, u + 2, -1e15)];
    let tie = |u: u32| [(u, (u + 3) % 120, -1e15), (u + 2, (u + 5) % 120, -1e15)];
    let starts = (0..120).step_by(3);
    let edges = Vec::from_iter(starts.clone().flat_map(triangle).chain(starts.flat_map(tie)));
    let solution = solve(&Problem::undirected(120, edges).unwrap(), &Options::default(), &Control::new());
    assert_eq!((solution.value, solution.certified_bound), (80.0, 80.0));
}

/// Steps for a case of about so many vertices. Most are well formed, and none is chosen with any care.
fn random_steps(rng: &mut Stream, vertices: u32, steps: &mut Vec<Step>) {
    let inequalities = |rng: &mut Stream| -> Vec<Inequality> {
        let inequality = |rng: &mut Stream| {
            let literals =
                Vec::from_iter((0..rng.random_range(1..7)).map(|_| rng.random_range(0..2 * vertices)));
            (rng.random_range(-0.02..2.0), literals)
        };
        (0..rng.random_range(0..3)).map(|_| inequality(rng)).collect()
    };
    match rng.random_range(0..7) {
        0 | 1 if vertices > 2 => {
            steps.push(Step::Branch(rng.random_range(0..vertices), rng.random_range(0..vertices)));
            (0..2).for_each(|_| random_steps(rng, vertices - 1, steps));
        }
        2 => steps.extend([Step::Reduce, Step::Enumerate]),
        3 => steps.push(Step::Enumerate),
        _ => {
            let diagonal = (0..vertices).map(|_| rng.random_range(-2.0..12.0_f64).max(0.0)).collect();
            let dual = rng.random_bool(0.4).then_some(Dual { diagonal, blocks: None });
            steps.push(Step::Close(Relaxation {
                cycles: inequalities(rng),
                cliques: inequalities(rng),
                dual,
            }));
        }
    }
}

#[test]
fn no_steps_that_pass_are_below_the_optimum() {
    let (mut passed, mut tight) = (0, 0);
    for seed in 0..150 {
        let rng = &mut rng(seed);
        let vertices = rng.random_range(2..7);
        let problem = if seed % 4 == 0 { wide_graph(rng, vertices) } else { random_graph(rng, vertices, 8) };
        let optimum = brute_force(&problem);
        for _ in 0..40 {
            let mut steps = Vec::new();
            random_steps(rng, vertices + u32::from(problem.is_directed()), &mut steps);
            if rng.random_bool(0.2) {
                steps.remove(rng.random_range(0..steps.len()));
            }
            if let Ok(bound) = certified_bound(&problem, &Certificate::Steps(steps.clone())) {
                assert!(bound >= optimum, "{seed} {steps:?}");
                (passed, tight) = (passed + 1, tight + usize::from(bound <= optimum + 1e-9));
            }
        }
    }
    assert!((2000..5500).contains(&passed) && tight > 1000, "{passed} {tight}");
}

#[test]
fn inequalities_give_their_closed_forms_and_broken_steps_are_refused() {
    let complete = |size: u32| {
        let edges = Vec::from_iter((0..size).flat_map(|u| (0..u).map(move |v| (u, v, 1.0))));
        Problem::undirected(size as usize, edges).unwrap()
    };
    let bound =
        |size, steps: &[Step]| certified_bound(&complete(size), &Certificate::Steps(steps.to_vec())).ok();
    let close = |cycles, cliques| Step::Close(Relaxation { cycles, cliques, dual: None });
    assert_eq!(bound(3, &[close(vec![(1.0, vec![0, 3, 4])], vec![])]), Some(2.0));
    assert_eq!(bound(5, &[close(vec![], vec![(1.0, vec![0, 2, 4, 6, 8])])]), Some(6.0));
    assert_eq!(bound(14, &[Step::Enumerate]), Some(49.0));
    for broken in [
        vec![],
        vec![Step::Reduce],
        vec![Step::Enumerate; 2],
        vec![Step::Branch(0, 1), Step::Enumerate],
        vec![Step::Branch(0, 5), Step::Enumerate, Step::Enumerate],
        vec![close(vec![(1.0, vec![])], vec![])],
        vec![close(vec![(1.0, vec![10])], vec![])],
        vec![close(vec![(-1.0, vec![0, 2])], vec![])],
        vec![close(vec![], vec![(1e300, vec![0, 2, 4])])],
        vec![close(vec![], vec![(f64::NAN, vec![0, 2, 4])])],
    ] {
        assert_eq!(bound(5, &broken), None, "{broken:?}");
    }
    assert_eq!(bound(33, &[Step::Enumerate]), None);
}

#[test]
fn the_enumerations_of_a_proof_share_one_limit() {
    let edges = Vec::from_iter((0..10).flat_map(|u| (0..u).map(move |v| (u, v, 1.0))));
    let whole = super::Case::of(&Problem::undirected(10, edges).unwrap());
    let nodes = |are_opposite| {
        super::enumeration::best_cut_and_nodes(&whole.tied([(0, 1, are_opposite)]).0, 1 << 20).unwrap().1
            as u64
    };
    let steps = [Step::Branch(0, 1), Step::Enumerate, Step::Enumerate];
    let bound = |limit| super::follow(whole.clone(), &steps, limit).ok();
    assert_eq!([0, 1].map(|short| bound(nodes(false) + nodes(true) - short)), [Some(25.0), None]);
}
