//! The checker never vouches for a bound that is false.

use lp_core::random::{Stream, stream};
use lp_core::{Control, Dense};
use rand::RngExt;
use sparse_pca::{
    Answer, Certificate, Component, Covariance, Deflation, Matrix, Method, Narrowing, Options, Preprocessing,
    Problem, Solution, solve, solve_joint, solve_several, verify,
};

use crate::instances::{Table, covariance, factored, given, noise, thinned};

/// The certificate with a claim that its answer cannot refute: one variable, and no tighter bound than it gives.
fn certified_bound(
    problem: &Problem,
    nonzeros: usize,
    certificate: Certificate,
    like: &Solution,
) -> Option<f64> {
    let (component, value) = (Component { indices: vec![0], loadings: vec![1.0] }, problem.variances()[0]);
    let answer = Answer { nonzeros, component };
    let claim = Solution { answer, value, certificate, certified_bound: f64::MAX, ..like.clone() };
    verify(problem, &claim).ok().map(|checked| checked.certified_bound)
}

fn alter(certificate: &mut Certificate, rng: &mut Stream) {
    let lower = 1.0 - 10_f64.powf(rng.random_range(-6.0..-1.0));
    match certificate {
        Certificate::Trace | Certificate::Joint { .. } => {}
        Certificate::Gershgorin { weights } => {
            let place = rng.random_range(0..weights.len());
            weights[place] *= [lower, 0.0, -1.0, f64::NAN, 1e300][rng.random_range(0..5)];
        }
        Certificate::Sdp(dual) => match rng.random_range(0..4) {
            0 => dual.limit *= lower,
            1 => dual.eigenvalue -= (1.0 - lower) * dual.limit,
            2 => dual.entries.iter_mut().for_each(|entry| *entry *= 2.0),
            _ => drop(dual.variables.pop()),
        },
        Certificate::Search { levels } => {
            levels.last_mut().unwrap().threshold *= lower;
            let place = rng.random_range(0..levels.len());
            let level = &mut levels[place];
            let byte = rng.random_range(0..level.tree.len());
            match rng.random_range(0..7) {
                0 => level.tree[byte] = rng.random_range(0..5),
                1 => level.tree.truncate(byte),
                2 => (level.core, level.narrowings, level.tree) = (Vec::new(), Vec::new(), vec![1]),
                5 => {
                    level.narrowings.push(Narrowing { share: rng.random(), kept: Vec::new() });
                    level.tree = vec![1];
                }
                3 => level.threshold *= lower,
                4 => drop(levels.drain(..place)),
                _ => {}
            }
        }
    }
}

fn instances() -> [(Table, usize); 3] {
    let mut rng = stream(0, "checker", 0);
    [(noise(&mut rng, 20, 30), 5), (factored(&mut rng, 25, 60, 5), 7), (factored(&mut rng, 30, 530, 40), 4)]
        .map(|(records, nonzeros)| (covariance(&records), nonzeros))
}

#[test]
fn an_altered_certificate_gives_a_true_bound_or_none() {
    let mut rng = stream(0, "alter", 0);
    for (matrix, nonzeros) in instances() {
        let problem = given(&matrix);
        let by = |method| {
            solve(&problem, nonzeros, &Options { method, ..Options::default() }, &Control::new()).unwrap()
        };
        let reached = by(Method::Auto).value;
        for solution in [Method::Auto, Method::Heuristic, Method::SdpRound].map(by) {
            assert!(certified_bound(&problem, nonzeros, solution.certificate.clone(), &solution).is_some());
            for _ in 0..40 {
                let mut certificate = solution.certificate.clone();
                alter(&mut certificate, &mut rng);
                assert!(
                    certified_bound(&problem, nonzeros, certificate, &solution)
                        .is_none_or(|bound| bound >= reached)
                );
            }
        }
    }
}

/// Whichever step or screen covers the planted support must fail.
#[test]
fn a_proof_does_not_carry_over_to_a_matrix_with_a_better_support() {
    let mut rng = stream(0, "plant", 0);
    for (matrix, nonzeros) in instances() {
        let solution = solve(&given(&matrix), nonzeros, &Options::default(), &Control::new()).unwrap();
        for _ in 0..40 {
            let support = Vec::from_iter((0..nonzeros).map(|_| rng.random_range(0..matrix.rows())));
            let inside = Vec::from_iter((0..matrix.rows()).filter(|index| support.contains(index)));
            let sum: f64 = inside
                .iter()
                .flat_map(|&i| inside.iter().map(move |&j| (i, j)))
                .map(|(i, j)| matrix.row(i)[j])
                .sum();
            let size = inside.len() as f64;
            let extra = (1.0001 * solution.value * size - sum) / (size * (size - 1.0));
            let is_planted = |i: usize, j: usize| i != j && inside.contains(&i) && inside.contains(&j);
            let planted = Dense::from_fn(matrix.rows(), matrix.rows(), |i, j| {
                matrix.row(i)[j] + extra * f64::from(is_planted(i, j))
            });
            assert_eq!(
                certified_bound(&given(&planted), nonzeros, solution.certificate.clone(), &solution),
                None
            );
        }
    }
}

#[test]
fn the_checkers_own_covariance_confirms_every_form_of_records() {
    let mut rng = stream(0, "own", 0);
    for (rows, columns, center, scale) in [(300, 12, true, true), (9, 30, true, false), (20, 25, false, true)]
    {
        let records = factored(&mut rng, rows, columns, 3);
        let mostly_full = thinned(&records.map(|entry| entry + 3.0), 1.0);
        for records in
            [Matrix::from(thinned(&records, 0.3)), mostly_full.into(), records.map(|x| x + 1e6).into()]
        {
            let how = Preprocessing { center, scale };
            let problem = Problem::from_records(&records, how).unwrap();
            for deflation in [Deflation::Schur, Deflation::Disjoint] {
                let options = Options { method: Method::Heuristic, ..Options::default() };
                let found = solve_several(&problem, &[3, 2], deflation, &options, &Control::new()).unwrap();
                Covariance::of(&records, Some(how)).unwrap().verify_several(&found, deflation).unwrap();
            }
        }
    }
}

/// With one non-zero each, two components are a pair of variables, and all pairs can be tried.
#[test]
fn a_joint_fit_finds_the_best_pair_and_no_altered_ceiling_goes_below_it() {
    let mut rng = stream(0, "joint", 0);
    for trial in 0..6 {
        let a = covariance(&factored(&mut rng, 8, 5, 1));
        let (problem, nonzeros) = (given(&a), if trial % 2 == 0 { [1, 1] } else { [5, 4] });
        let mut found = solve_joint(&problem, &nonzeros, &Options::default(), &Control::new()).unwrap();
        let pairs = (0..5).flat_map(|i| (0..5).map(move |j| (i, j)));
        let total = |(i, j): (usize, usize)| a.row(i)[i] + a.row(j)[j] - a.row(i)[j].powi(2) / a.row(i)[i];
        let best_pair = pairs.map(total).fold(0.0, f64::max);
        assert!(found.value >= best_pair - 1e-9 && (trial % 2 == 1 || found.value <= best_pair + 1e-9));
        Covariance::from(&problem).verify_joint(&found).unwrap();
        if trial % 2 == 1 {
            let Certificate::Joint { ceiling: Some(ceiling), .. } = &mut found.certificate else { panic!() };
            ceiling.level *= 0.99;
            assert!(Covariance::from(&problem).verify_joint(&found).is_err());
        }
    }
}

#[test]
fn the_trace_is_refused_for_a_matrix_that_was_given() {
    let problem = given(&Dense::new(2, 2, vec![1.0, 5.0, 5.0, 1.0]).unwrap());
    let solution = solve(&problem, 2, &Options::default(), &Control::new()).unwrap();
    assert!((solution.value - 6.0).abs() < 1e-12);
    assert_eq!(certified_bound(&problem, 2, Certificate::Trace, &solution), None);
}
