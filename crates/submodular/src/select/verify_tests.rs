//! The checker: honest answers pass it, and no certificate takes it past the truth.

use lp_core::random::Stream;
use lp_core::{Control, Dense, Matrix, Status};
use rand::RngExt;

use super::stream::{MakeObjective, Picker};
use super::tests::{METHODS, METRICS, ROWS, cost_on, distance_table, objectives, solved};
use super::*;
use crate::Error;
use crate::function::builtin::{Features, LogDet};
use crate::function::{Distances, Limits, Metric, Oracle, Similarity};
use crate::tests::{
    Naive, allowed_sets, as_sparse, highest_value, members, over_columns, random_constraints, random_rows,
    rng,
};

fn picking(objective: Objective<'static>, count: usize) -> Problem<'static> {
    Problem::new(objective, Limits { count: Some(count), ..Limits::default() }).unwrap()
}

fn any_size(rng: &mut Stream) -> f64 {
    10_f64.powi([-12, -6, 0, 0, 0, 6, 15][rng.random_range(0..7)]) * rng.random_range(0.5..2.0)
}

/// Objectives whose weights run from 1e-12 to 1e15.
fn wide_objectives(rng: &mut Stream) -> Vec<(Objective<'static>, Naive)> {
    let (rows, metric) = (random_rows(rng, ROWS, 6, 0.3), METRICS[rng.random_range(0..3)]);
    let weights: Vec<f64> = (0..ROWS).map(|_| any_size(rng)).collect();
    let table = distance_table(&rows, &rows, metric);
    let weighted = Dense::from_fn(ROWS, ROWS, |from, to| table.row(from)[to] * weights[to]);
    let distances = Distances::new(rows.clone().into(), metric).unwrap().with_weights(weights.clone());
    let given = Dense::from_fn(ROWS, 12, |_, _| any_size(rng));
    let covering = Features::weighted_coverage(rows.clone().into(), weights[..6].to_vec());
    let covered = over_columns(&rows, move |column, entries| {
        weights[column] * f64::from(entries.iter().any(|&entry| entry != 0.0))
    });
    vec![
        (Objective::FacilityLocation(distances.unwrap()), cost_on(weighted)),
        (
            Objective::FacilityLocation(Distances::new(given.clone().into(), Metric::Precomputed).unwrap()),
            cost_on(given),
        ),
        (Objective::Features(covering.unwrap()), std::rc::Rc::new(covered)),
    ]
}

#[test]
fn no_margin_hides_a_difference_between_weights_of_any_size() {
    let (mut rng, mut runs, mut found) = (rng(10), 0, 0);
    for _ in 0..150 {
        for (objective, naive) in wide_objectives(&mut rng) {
            let limits = random_constraints(&mut rng, ROWS).limits().clone();
            let Ok(problem) = Problem::new(objective.clone(), limits.clone()) else { continue };
            let best = highest_value(&allowed_sets(&limits, ROWS), |set| objective.signed(naive(set)));
            for method in METHODS {
                let solution = solved(&problem, Options { method, ..Options::default() });
                let is_best = lp_core::gap(objective.signed(solution.value), best) <= 1e-6;
                assert!(
                    objective.signed(solution.bound) >= best - 1e-11 * best.abs(),
                    "{problem:?} {solution:?}"
                );
                assert!(is_best || solution.status() == Status::Feasible, "{problem:?} {solution:?}");
                if method == Method::Auto {
                    (runs, found) = (runs + 1, found + usize::from(is_best));
                }
            }
        }
    }
    assert!(found * 100 >= runs * 90, "{found} of {runs} are optimal");
}

#[test]
fn no_certificate_proves_more_than_is_true() {
    let mut rng = rng(2);
    for _ in 0..40 {
        for (objective, naive) in [objectives(&mut rng), wide_objectives(&mut rng)].concat() {
            let limits = random_constraints(&mut rng, ROWS).limits().clone();
            let Ok(problem) = Problem::new(objective, limits.clone()) else { continue };
            let sets = allowed_sets(&limits, ROWS);
            let best = highest_value(&sets, |set| problem.objective.signed(naive(set)));
            let scale = [0.3, 3.0, 1e18, 1e200][rng.random_range(0..4)];
            let anchor = members(rng.random_range(0..1 << (ROWS + 1)));
            let mut certificates = vec![
                Certificate::Batches { rows: rng.random_range(0..12), batches: 5 },
                Certificate::Tangent { anchor: anchor.clone() },
                Certificate::Probes {
                    weights: (0..3)
                        .map(|_| anchor.iter().map(|_| scale * rng.random_range(-1.0..1.0)).collect())
                        .collect(),
                    anchor: anchor.clone(),
                },
                Certificate::Subspace {
                    weights: (0..3)
                        .map(|_| anchor.iter().map(|_| scale * rng.random_range(-1.0..1.0)).collect())
                        .collect(),
                    levels: (0..3).map(|_| rng.random_range(0.9..6.0)).collect(),
                    anchor: anchor.clone(),
                },
                Certificate::MarginalGains { anchor },
            ];
            certificates.extend([4, 6, ROWS, 12].map(|count| Certificate::Multipliers {
                multipliers: (0..count).map(|_| scale * rng.random_range(-0.01..1.0)).collect(),
            }));
            // A tight certificate leaves the least room for a fault.
            if let Certificate::Multipliers { multipliers } = solved(&problem, Options::default()).certificate
            {
                certificates.extend([1e-9, 1e-3, 0.5].map(|change| {
                    Certificate::Multipliers {
                        multipliers: multipliers
                            .iter()
                            .map(|own| own * (1.0 + rng.random_range(-change..change)))
                            .collect(),
                    }
                }));
            }
            for certificate in certificates {
                match verify::recompute(&problem, &sets[rng.random_range(0..sets.len())], &certificate) {
                    Ok(found) => assert!(
                        problem.objective.signed(found.bound) >= best - 1e-12 * best.abs() - 1e-15,
                        "{best} {found:?} {problem:?} {certificate:?}"
                    ),
                    Err(error) => assert!(matches!(error, Error::Refuted(_))),
                }
            }
        }
    }
}

#[test]
fn nearly_parallel_rows_keep_their_gap_and_verify() {
    for (seed, angle) in [(1, 1e-7), (2, 1e-9), (3, 0.0)] {
        let mut rng = rng(seed);
        let rows = Dense::from_fn(8400, 3, |row, column| {
            (1 + row % 7) as f64 * (1.0 + column as f64 + angle * rng.random::<f64>())
        });
        let make: MakeObjective =
            &|rows| Ok(Objective::FacilityLocation(Distances::new(rows, Metric::Cosine)?));
        let (matrix, mut picker) = (Matrix::F64(rows), Picker::new(make, 200, Options::default()).unwrap());
        picker.offer(&matrix).unwrap();
        let mut evaluator = picker.finish(&Control::new()).unwrap();
        evaluator.offer(&matrix).unwrap();
        let (solution, problem) = (evaluator.finish().unwrap(), picking(make(matrix).unwrap(), 200));
        assert_eq!(verify(&problem, &solution), Ok(()), "{angle}");
        let found = verify::recompute(&problem, &solution.picks, &solution.certificate).unwrap();
        assert!(lp_core::gap(found.margin, solution.margin) < 1e-9, "{angle}");
        assert!(
            found
                .represents
                .iter()
                .zip(&solution.trace.represents)
                .all(|(range, count)| range.contains(count))
        );
        assert_eq!(solution.status() == Status::Optimal, angle == 0.0, "{angle}");
    }
}

#[test]
fn distances_on_the_globe_are_those_of_the_haversine_formula() {
    let mut rng = rng(11);
    let mut places = Dense::from_fn(500, 2, |_, column| rng.random_range(-90.0..90.0) * (1 + column) as f64);
    places.values_mut()[..8].copy_from_slice(&[90.0, 0.0, -90.0, 0.0, 0.0, 180.0, 0.0, -180.0]);
    let kilometres = Dense::from_fn(500, 500, |a, b| {
        let [[north, east], [other_north, other_east]] =
            [a, b].map(|row| [0, 1].map(|column| places.row(row)[column].to_radians()));
        let haversine = |angle: f64| (angle / 2.0).sin().powi(2);
        let sum =
            haversine(north - other_north) + north.cos() * other_north.cos() * haversine(east - other_east);
        2.0 * 6371.0088 * sum.sqrt().min(1.0).asin()
    });
    let distances = Distances::new(places.into(), Metric::Haversine).unwrap();
    let near = within_radius(&distances, 1500.0, usize::MAX, &Control::new()).unwrap();
    for (list, row) in near.iter().zip(kilometres.iter_rows()) {
        assert_eq!(list, Vec::from_iter((0..500).filter(|&other| row[other as usize] <= 1500.0)));
    }
    for count in [1, 2, 12] {
        let solution =
            solved(&picking(Objective::FacilityLocation(distances.clone()), count), Options::default());
        assert!(lp_core::gap(solution.value, cost_on(kilometres.clone())(&solution.picks)) < 1e-9);
        assert!(solution.gap() < 0.02, "{count}: {}", solution.gap());
    }
}

#[test]
fn the_checker_agrees_with_the_search_across_its_blocks() {
    let rows = random_rows(&mut rng(12), 500, 40, 0.85);
    for (metric, stored) in
        METRICS.into_iter().flat_map(|metric| [(metric, rows.clone().into()), (metric, as_sparse(&rows))])
    {
        let similarity = Similarity::new(stored.clone(), metric, None).unwrap();
        for (objective, count) in [
            (Objective::FacilityLocation(Distances::new(stored, metric).unwrap()), 400),
            (Objective::GraphCut { similarity: similarity.clone(), redundancy: 4.0 }, 20),
            (Objective::SaturatedCoverage { similarity: similarity.clone(), share: 0.02 }, 10),
            (Objective::LogDet(similarity.clone()), 110),
        ] {
            let problem = picking(objective, count);
            let solution = solved(&problem, Options { method: Method::Greedy, ..Options::default() });
            let found = verify::recompute(&problem, &solution.picks, &solution.certificate).unwrap();
            assert!(
                lp_core::gap(found.bound, solution.bound) < 1e-8,
                "{metric:?}: {} {}",
                found.bound,
                solution.bound
            );
            if let Objective::LogDet(_) = problem.objective {
                assert!(
                    lp_core::gap(solution.value, LogDet::new(similarity.clone()).evaluate(&solution.picks))
                        < 1e-9
                );
            }
        }
    }
}

#[test]
fn log_det_is_right_or_refused_however_large_the_similarities() {
    let problem = |entry: &dyn Fn(usize, usize) -> f64| {
        let similarity = Similarity::new(Dense::from_fn(4, 4, entry).into(), Metric::Precomputed, None);
        picking(Objective::LogDet(similarity.unwrap()), 4)
    };
    let value = |problem: &Problem| {
        let hadamard = Certificate::MarginalGains { anchor: Vec::new() };
        verify::recompute(problem, &[0, 1, 2, 3], &hadamard).map(|found| found.trace.value())
    };
    for size in [1e-14, 1.0, 3e7, 3e11, 3e15, 1e90] {
        let (equal, apart) = (problem(&|_, _| size), problem(&|a, b| size * f64::from(a == b)));
        assert_eq!(value(&equal).is_ok(), size < 1e10, "{size}");
        assert_eq!(solve(&equal, &Options::default(), &Control::new()).is_ok(), size < 1e10, "{size}");
        assert!(value(&equal).into_iter().all(|value| lp_core::gap(value, (4.0 * size).ln_1p()) < 1e-6));
        assert!(lp_core::gap(value(&apart).unwrap(), 4.0 * size.ln_1p()) < 1e-12);
    }
}

#[test]
fn log_det_on_few_columns_has_a_close_bound_and_its_anchor_a_limit() {
    let rows = random_rows(&mut rng(3), 700, 3, 0.0);
    let problem =
        picking(Objective::LogDet(Similarity::new(rows.into(), Metric::Sqeuclidean, None).unwrap()), 60);
    let solution = solved(&problem, Options::default());
    assert!(solution.bound < 1.12 * solution.value, "{} {}", solution.bound, solution.value);
    let all = Certificate::MarginalGains { anchor: Vec::from_iter(0..700) };
    assert!(matches!(verify::recompute(&problem, &solution.picks, &all), Err(Error::Refuted(_))));
}
