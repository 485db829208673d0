//! The checker never vouches for a bound that is false.

use lp_core::random::{Stream, stream};
use lp_core::{Control, Dense};
use rand::RngExt;
use sparse_pca::{
    Answer, Certificate, Component, Covariance, Deflation, Matrix, Method, Narrowing, Options, Preprocessing,
    Problem, Solution, solve, solve_joint, solve_several, verify, verify_several,
};

use crate::instances::{Table, brute_force, covariance, factored, given, noise, small_matrix, thinned};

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
        Certificate::Gershgorin { weights, floors, factor } => {
            let change = [lower, 0.0, -1.0, f64::NAN, 1e300, 2.0][rng.random_range(0..6)];
            let place = rng.random_range(0..weights.len());
            match rng.random_range(0..if floors.is_empty() { 1 } else { 6 }) {
                0 => weights[place] *= change,
                1 => floors[place] *= change,
                2 => floors.iter_mut().for_each(|floor| *floor *= change),
                3 => factor.iter_mut().flatten().for_each(|entry| *entry *= change),
                4 => factor[place].truncate(3),
                _ => floors.truncate(place),
            }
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
    let (mut rng, mut with_floors) = (stream(0, "alter", 0), 0);
    for (matrix, nonzeros) in instances() {
        let problem = given(&matrix);
        let by = |method| {
            solve(&problem, nonzeros, &Options { method, ..Options::default() }, &Control::new()).unwrap()
        };
        let reached = by(Method::Auto).value;
        let [search, weights, dual] = [Method::Auto, Method::Heuristic, Method::SdpRound].map(by);
        let unsearched =
            solve(&problem, nonzeros, &Options { effort: 0.0, ..Options::default() }, &Control::new());
        for solution in [search, weights, dual, unsearched.unwrap()] {
            assert!(certified_bound(&problem, nonzeros, solution.certificate.clone(), &solution).is_some());
            with_floors += u8::from(
                matches!(&solution.certificate, Certificate::Gershgorin { floors, .. } if !floors.is_empty()),
            );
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
    assert!(with_floors > 0);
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

/// Any weights, floors and factor are a certificate, however they were chosen.
#[test]
fn arbitrary_floors_and_factors_never_give_less_than_the_optimum() {
    for case in 0..300 {
        let mut rng = stream(0, "floors", case);
        let (matrix, nonzeros) = (small_matrix(&mut rng, 6), rng.random_range(2..=6));
        let (problem, optimum) = (given(&matrix), brute_force(&matrix, nonzeros));
        let like = solve(&problem, nonzeros, &Options::default(), &Control::new()).unwrap();
        let mut draw = |count: usize, range: std::ops::Range<f64>| {
            Vec::from_iter((0..count).map(|_| rng.random_range(range.clone())))
        };
        let unit = optimum / nonzeros as f64;
        let certificate = Certificate::Gershgorin {
            weights: draw(6, 0.7..1.0),
            floors: draw(6, 0.0..unit),
            factor: (0..6).map(|row| draw(row % 3, -0.2 * unit.sqrt()..0.2 * unit.sqrt())).collect(),
        };
        assert!(certified_bound(&problem, nonzeros, certificate, &like).unwrap() >= optimum);
    }
}

/// The first column is used up, and the others' covariances underflow when they are multiplied by a small weight.
#[test]
fn tiny_weights_do_not_hide_tiny_entries() {
    let matrix = Dense::from_fn(4, 4, |i, j| if i * j > 0 { 1e-300 } else { f64::from(i == j) });
    let (problem, options) = (given(&matrix), Options { method: Method::Heuristic, ..Options::default() });
    let first = solve(&problem, 1, &options, &Control::new()).unwrap();
    let forged = Solution {
        answer: Answer { nonzeros: 3, component: Component { indices: vec![1], loadings: vec![1.0] } },
        value: 1e-300,
        certified_bound: 2e-300,
        certificate: Certificate::Gershgorin {
            weights: vec![1e-30; 3],
            floors: Vec::new(),
            factor: Vec::new(),
        },
        ..first.clone()
    };
    let refusal = verify_several(&problem, &[first, forged], Deflation::Disjoint).unwrap_err();
    assert!(refusal.to_string().contains("the certificate gives"), "{refusal}");
}

/// The squares of the second column underflow, so that it would pass for a constant, or overflow.
#[test]
fn the_checker_refuses_numbers_that_it_cannot_square() {
    for (size, scale) in [(1e-170, true), (1e170, true), (1e170, false)] {
        let records = Dense::from_fn(3, 2, |i, j| i as f64 * [1.0, size][j]).into();
        assert!(Covariance::of(&records, Some(Preprocessing { center: true, scale })).is_err());
    }
    assert!(Covariance::of(&Dense::from_fn(2, 2, |_, _| 1e308).into(), None).is_err());
}
