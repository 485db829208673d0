//! Every method's value and bound against the true optimum.

use std::sync::atomic::{AtomicUsize, Ordering};

use approx::assert_relative_eq;
use lp_core::random::stream;
use lp_core::{Control, Dense, Matrix, Status, Stopped};
use rand::RngExt;
use sparse_pca::{Answer, Certificate, Deflation, Method, Options, Preprocessing, Problem, Solution};
use sparse_pca::{adjusted_variances, solve, solve_several, verify, verify_several};

use crate::instances::{Table, brute_force, covariance, factored, given, noise, small_matrix, thinned};

const METHODS: [Method; 4] = [Method::Auto, Method::Heuristic, Method::SdpRound, Method::L1Round];

#[track_caller]
fn assert_brackets(problem: &Problem, solution: &Solution, optimum: f64) {
    let checked = verify(problem, solution).unwrap();
    assert!(solution.value <= optimum * (1.0 + 1e-10), "{} is above {optimum}", solution.value);
    assert!(
        solution.bound.min(checked.certified_bound) >= optimum * (1.0 - 1e-13),
        "{solution:?} for {optimum}"
    );
}

#[track_caller]
fn proved(problem: &Problem, nonzeros: usize) -> Solution {
    let solution = solve(problem, nonzeros, &Options::default(), &Control::new()).unwrap();
    assert_eq!((solution.status(), solution.stopped), (Status::Optimal, Stopped::Proved), "k = {nonzeros}");
    assert!(verify(problem, &solution).unwrap().certified_bound <= solution.value * (1.0 + 1e-6));
    solution
}

fn of_records(records: impl Into<Matrix<'static>>) -> Problem {
    Problem::from_records(&records.into(), Preprocessing::default()).unwrap()
}

#[test]
fn the_search_proves_the_optimum_of_small_matrices() {
    for case in 0..1500 {
        let mut rng = stream(0, "small", case);
        let size = rng.random_range(1..=12);
        let (matrix, nonzeros) = (small_matrix(&mut rng, size), rng.random_range(1..=size + 1));
        let problem = given(&matrix);
        assert_brackets(&problem, &proved(&problem, nonzeros), brute_force(&matrix, nonzeros));
    }
}

/// Large enough for variables to be ruled out inside the search, and for the heuristic to miss.
#[test]
fn the_search_proves_the_optimum_of_wider_matrices() {
    for case in 0..30 {
        let mut rng = stream(0, "wider", case);
        let (size, nonzeros) = [(21, 5), (30, 4), (60, 3)][case as usize % 3];
        let matrix = small_matrix(&mut rng, size);
        let problem = given(&matrix);
        assert_brackets(&problem, &proved(&problem, nonzeros), brute_force(&matrix, nonzeros));
    }
}

#[test]
fn every_method_holds_the_optimum_between_its_value_and_its_bound() {
    for case in 0..240 {
        let mut rng = stream(0, "methods", case);
        let size = rng.random_range(2..=11);
        let (matrix, nonzeros) = (small_matrix(&mut rng, size), rng.random_range(1..=size));
        let (problem, options) = (
            given(&matrix),
            Options { method: METHODS[case as usize % 4], effort: 0.0, ..Options::default() },
        );
        assert_brackets(
            &problem,
            &solve(&problem, nonzeros, &options, &Control::new()).unwrap(),
            brute_force(&matrix, nonzeros),
        );
    }
}

/// The effort is too little for the exact search, whose full result is the reference.
#[test]
fn an_unfinished_search_ends_on_a_pairwise_bound_near_the_optimum() {
    let problem = of_records(factored(&mut stream(0, "pairwise", 0), 20, 60, 2));
    let optimum = proved(&problem, 20).value;
    let by =
        |method| solve(&problem, 20, &Options { method, effort: 0.0, ..Options::default() }, &Control::new());
    let (pairwise, plain) = (by(Method::Auto).unwrap(), by(Method::Heuristic).unwrap());
    assert_brackets(&problem, &pairwise, optimum);
    assert!(matches!(&pairwise.certificate, Certificate::Gershgorin { floors, .. } if !floors.is_empty()));
    assert!(pairwise.certified_bound - optimum < (plain.certified_bound - optimum) / 2.0);
}

#[test]
fn many_ties_are_proved_without_going_through_them() {
    let equal = Dense::from_fn(300, 300, |i, j| if i == j { 1.0 } else { 0.5 });
    let identity = Dense::from_fn(600, 600, |i, j| f64::from(i == j));
    for nonzeros in [10, 40] {
        assert_relative_eq!(
            proved(&given(&equal), nonzeros).value,
            0.5 + 0.5 * nonzeros as f64,
            max_relative = 1e-9
        );
        assert_relative_eq!(proved(&given(&identity), nonzeros).value, 1.0);
    }
}

/// The ladder screens the variables, so the optimum is known from a matrix that is small enough to need none.
#[test]
fn wide_records_have_the_same_optimum_in_every_form() {
    let mut rng = stream(0, "wide", 0);
    let sparse = thinned(&factored(&mut rng, 120, 900, 60), 0.9);
    let matrix = covariance(&sparse.to_dense());
    let problems = [given(&matrix), of_records(sparse.to_dense()), of_records(sparse)];
    let pair = |i: usize, j: usize| {
        let (a, b, shared) = (matrix.row(i)[i], matrix.row(j)[j], matrix.row(i)[j]);
        (a + b) / 2.0 + ((a - b) / 2.0).hypot(shared)
    };
    let best_pair = (0..900).flat_map(|i| (0..i).map(move |j| pair(i, j))).fold(0.0, f64::max);
    let best_six = proved(&problems[0], 6).value;
    for problem in &problems {
        assert_brackets(problem, &proved(problem, 2), best_pair);
        let solution = proved(problem, 6);
        assert!(
            matches!(&solution.certificate, Certificate::Search { levels } if levels.len() == 5 && levels[4].core.len() < 900)
        );
        assert_relative_eq!(solution.value, best_six, max_relative = 1e-6);
        for method in &METHODS[1..] {
            let options = Options { method: *method, ..Options::default() };
            assert_brackets(problem, &solve(problem, 6, &options, &Control::new()).unwrap(), best_six);
        }
    }
}

#[test]
fn units_and_offsets_change_nothing() {
    let records = factored(&mut stream(0, "units", 0), 40, 10, 3).map(|entry| (entry * 1024.0).round());
    let optimum = brute_force(&covariance(&records), 4);
    for (scale, offset) in [(1e-12, 0.0), (1e12, 0.0), (1.0, 1e9), (1.0, 1e15)] {
        let changed = records.map(|entry| entry * scale + offset);
        for problem in [of_records(thinned(&changed, f64::MIN)), of_records(changed)] {
            assert_relative_eq!(
                proved(&problem, 4).value,
                optimum * scale * scale,
                max_relative = 1e-9,
                epsilon = 0.0
            );
        }
    }
}

#[test]
fn the_answer_does_not_depend_on_the_threads() {
    let problem = of_records(noise(&mut stream(0, "threads", 0), 200, 75));
    for effort in [1.0, 2e-4] {
        let on = |threads: usize| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                solve(&problem, 9, &Options { effort, ..Options::default() }, &Control::new()).unwrap()
            })
        };
        let alone = on(1);
        assert_eq!(alone.stopped, if effort < 1.0 { Stopped::Finished } else { Stopped::Proved });
        assert!(alone == on(2) && alone == on(8));
    }
}

#[test]
fn a_run_that_is_cancelled_at_any_step_has_a_valid_bound() {
    let records = factored(&mut stream(0, "cancel", 0), 12, 22, 4);
    let (optimum, problem) = (brute_force(&covariance(&records), 4), of_records(records));
    for (method, step) in METHODS.into_iter().flat_map(|method| (0..12).map(move |step| (method, step))) {
        let (stopper, steps) = (Control::new(), AtomicUsize::new(0));
        let control = stopper.clone().with_progress(move |_| {
            if steps.fetch_add(1, Ordering::Relaxed) == step {
                stopper.cancel();
            }
        });
        assert_brackets(
            &problem,
            &solve(&problem, 4, &Options { method, ..Options::default() }, &control).unwrap(),
            optimum,
        );
    }
}

#[test]
fn each_later_component_is_the_optimum_of_what_is_left() {
    for case in 0..40 {
        let records = factored(&mut stream(0, "several", case), if case < 20 { 7 } else { 30 }, 10, 3);
        let deflation = if case % 2 == 0 { Deflation::Schur } else { Deflation::Disjoint };
        let (mut left, problem) = (covariance(&records), of_records(records));
        let solutions =
            solve_several(&problem, &[4, 3, 2], deflation, &Options::default(), &Control::new()).unwrap();
        assert_eq!(verify_several(&problem, &solutions, deflation).unwrap().len(), 3);
        let adjusted = adjusted_variances(&problem, solutions.iter().map(|solution| &solution.component));
        let mut unexplained = left.clone();
        for (Solution { answer: Answer { component, nonzeros }, value, .. }, adjusted) in
            solutions.iter().zip(adjusted)
        {
            assert_relative_eq!(*value, brute_force(&left, *nonzeros), max_relative = 1e-6);
            let image = Vec::from_iter(
                unexplained.iter_rows().map(|row| component.entries().map(|(j, v)| v * row[j]).sum::<f64>()),
            );
            assert_relative_eq!(
                adjusted,
                component.entries().map(|(i, v)| v * image[i]).sum(),
                max_relative = 1e-9
            );
            unexplained =
                Dense::from_fn(10, 10, |i, j| unexplained.row(i)[j] - image[i] * image[j] / adjusted);
            let is_free = |index: usize| !component.indices.contains(&index);
            let emptied: Table =
                Dense::from_fn(10, 10, |i, j| left.row(i)[j] * f64::from(is_free(i) && is_free(j)));
            left = if deflation == Deflation::Schur { unexplained.clone() } else { emptied };
        }
    }
}

#[test]
fn components_end_with_the_variance_or_the_variables() {
    let problem = of_records(noise(&mut stream(0, "rank", 0), 4, 8));
    for (deflation, expected) in [(Deflation::Schur, 3), (Deflation::Disjoint, 2)] {
        let solutions =
            solve_several(&problem, &[4; 6], deflation, &Options::default(), &Control::new()).unwrap();
        assert_eq!(verify_several(&problem, &solutions, deflation).unwrap().len(), expected);
    }
}
