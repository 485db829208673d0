//! Whole problems: every answer lies between its bound and brute force, and passes the checker.

use lp_core::random::Stream;
use lp_core::{Control, Dense, Matrix, Sense};
use rand::RngExt;

use super::stream::{MakeObjective, Picker};
use super::*;
use crate::Error;
use crate::function::builtin::Features;
use crate::function::{Distances, Limits, Metric, Similarity};
use crate::tests::{
    Naive, allowed_sets, as_sparse, highest_value, naive_distance, naive_graph_cut, naive_kernel,
    naive_log_det, over_columns, random_constraints, random_rows, rng,
};

pub(super) const ROWS: usize = 9;
pub(super) const METHODS: [Method; 3] = [Method::Auto, Method::Greedy, Method::Stochastic { epsilon: 0.2 }];
pub(super) const METRICS: [Metric; 3] = [Metric::Sqeuclidean, Metric::Euclidean, Metric::Cosine];

pub(super) fn cost_on(table: Dense<'static, f64>) -> Naive {
    std::rc::Rc::new(over_columns(&table, |_, distances| distances.into_iter().fold(f64::INFINITY, f64::min)))
}

pub(super) fn distance_table(rows: &Dense<f64>, targets: &Dense<f64>, metric: Metric) -> Dense<'static, f64> {
    Dense::from_fn(rows.rows(), targets.rows(), |a, b| naive_distance(metric, rows.row(a), targets.row(b)))
}

/// Every objective on a few rows, two of which are equal.
pub(super) fn objectives(rng: &mut Stream) -> Vec<(Objective<'static>, Naive)> {
    let mut rows = random_rows(rng, ROWS, 6, 0.7);
    if rng.random() {
        rows = rows.map(f64::round);
    }
    rows.values_mut().copy_within(0..6, 6);
    let stored = if rng.random() { Matrix::F64(rows.clone()) } else { as_sparse(&rows) };
    let (metric, targets, given) =
        (METRICS[rng.random_range(0..3)], random_rows(rng, 4, 6, 0.2), random_rows(rng, ROWS, 12, 0.1));
    let (kernel, redundancy) = (naive_kernel(&rows, metric), rng.random_range(0.0..2.0));
    let similarity = match rng.random() {
        true => Similarity::new(stored.clone(), metric, None).unwrap(),
        false => Similarity::new(kernel.clone().into(), Metric::Precomputed, None).unwrap(),
    };
    let facilities = |distances: crate::Result<_>, table| {
        (Objective::FacilityLocation(distances.unwrap()), cost_on(table))
    };
    let features = |features: crate::Result<_>,
                    rows: &Dense<'static, f64>,
                    worth: Box<dyn Fn(usize, f64) -> f64>|
     -> (_, Naive) {
        (
            Objective::Features(features.unwrap()),
            std::rc::Rc::new(over_columns(rows, move |column, entries| worth(column, entries.iter().sum()))),
        )
    };
    let for_cut = kernel.clone();
    let caps: Vec<f64> = kernel.iter_rows().map(|row| 0.3 * row.iter().sum::<f64>()).collect();
    let saturated = features(
        Features::saturated_coverage(&similarity, 0.3),
        &kernel,
        Box::new(move |item, total| total.min(caps[item])),
    );
    let (penalties, unpenalised) = (random_rows(rng, 1, ROWS, 0.3).into_values(), cost_on(given.clone()));
    let penalised =
        Distances::new(given.clone().into(), Metric::Precomputed).unwrap().with_penalties(penalties.clone());
    let near = random_rows(rng, ROWS, 12, 0.7);
    let farthest = near.values().iter().fold(0.0, |most, &entry| entry.max(most));
    vec![
        (Objective::SaturatedCoverage { similarity: similarity.clone(), share: 0.3 }, saturated.1.clone()),
        saturated,
        (
            Objective::FacilityLocation(penalised.unwrap()),
            std::rc::Rc::new(move |set| {
                unpenalised(set) + set.iter().map(|&row| penalties[row]).sum::<f64>()
            }),
        ),
        facilities(
            Distances::new(as_sparse(&near), Metric::Precomputed),
            near.map(|entry| if entry == 0.0 { farthest } else { entry }),
        ),
        facilities(Distances::new(stored.clone(), metric), distance_table(&rows, &rows, metric)),
        facilities(
            Distances::between(stored.clone(), targets.clone().into(), metric),
            distance_table(&rows, &targets, metric),
        ),
        facilities(Distances::new(given.clone().into(), Metric::Precomputed), given),
        features(Features::coverage(stored.clone()), &rows, Box::new(|_, total| f64::from(total > 0.0))),
        features(Features::square_root(stored.clone()), &rows, Box::new(|_, total| total.sqrt())),
        features(Features::budget_additive(stored, 2.0), &rows, Box::new(|_, total| total.min(2.0))),
        (
            Objective::GraphCut { similarity: similarity.clone(), redundancy },
            std::rc::Rc::new(move |set| naive_graph_cut(&for_cut, redundancy, set)),
        ),
        (Objective::LogDet(similarity), std::rc::Rc::new(move |set| naive_log_det(&kernel, set))),
    ]
}

/// A control that cancels itself at its nth report of progress.
fn stopping_after(reports: usize) -> Control {
    let (control, seen) = (Control::new(), std::sync::atomic::AtomicUsize::new(0));
    let handle = control.clone();
    if reports == 0 {
        control.cancel();
    }
    control.with_progress(move |_| {
        if seen.fetch_add(1, std::sync::atomic::Ordering::Relaxed) + 1 >= reports {
            handle.cancel();
        }
    })
}

fn facilities(rows: &Dense<'static, f64>, metric: Metric, count: usize) -> Problem<'static> {
    let objective = Objective::FacilityLocation(Distances::new(rows.clone().into(), metric).unwrap());
    Problem::new(objective, Limits { count: Some(count), ..Limits::default() }).unwrap()
}

pub(super) fn solved(problem: &Problem, options: Options) -> Solution {
    let solution = solve(problem, &options, &Control::new()).unwrap();
    verify(problem, &solution).unwrap();
    solution
}

#[test]
fn every_answer_lies_between_its_bound_and_brute_force_even_if_stopped() {
    let (mut rng, mut runs, mut optimal) = (rng(0), 0, 0);
    for _ in 0..60 {
        for (objective, naive) in objectives(&mut rng) {
            let limits = random_constraints(&mut rng, ROWS).limits().clone();
            let Ok(problem) = Problem::new(objective.clone(), limits.clone()) else { continue };
            let sign = if objective.sense() == Sense::Max { 1.0 } else { -1.0 };
            let best = highest_value(&allowed_sets(&limits, ROWS), |set| sign * naive(set));
            let controls = [Control::new(), stopping_after(rng.random_range(0..12))];
            for (method, control) in
                METHODS.iter().flat_map(|&method| controls.iter().map(move |control| (method, control)))
            {
                let solution = solve(&problem, &Options { method, ..Options::default() }, control).unwrap();
                let context = format!("{method:?} {limits:?} {objective:?} {solution:?}");
                assert_eq!(verify(&problem, &solution), Ok(()), "{context}");
                assert!(solution.picks.starts_with(&limits.chosen), "{context}");
                assert!(sign * solution.bound >= best - 1e-12, "{context}");
                for (place, value) in solution.trace.values.iter().enumerate() {
                    assert!((value - naive(&solution.picks[..=place])).abs() < 1e-9, "{context}");
                }
                if method == Method::Auto && std::ptr::eq(control, &controls[0]) {
                    (runs, optimal) = (runs + 1, optimal + usize::from(sign * solution.value >= best - 1e-6));
                }
            }
        }
    }
    assert!(optimal * 100 >= runs * 93, "{optimal} of {runs} are optimal");
}

#[test]
fn the_fewest_picks_reach_the_value_and_no_fewer_than_the_bound_do() {
    let mut rng = rng(1);
    for _ in 0..25 {
        for (objective, naive) in objectives(&mut rng) {
            let limits = Limits { count: None, ..random_constraints(&mut rng, ROWS).limits().clone() };
            let Ok(problem) = Problem::new(objective.clone(), limits.clone()) else { continue };
            let sets: Vec<_> =
                allowed_sets(&limits, ROWS).into_iter().filter(|set| naive(set).is_finite()).collect();
            let sign = if objective.sense() == Sense::Max { 1.0 } else { -1.0 };
            let value = naive(&sets[rng.random_range(0..sets.len())]) - sign * 1e-6;
            let least =
                sets.iter().filter(|set| sign * naive(set) >= sign * value).map(Vec::len).min().unwrap();
            match fewest(&problem, value, &Options::default(), &Control::new()) {
                Ok(found) => {
                    let least_count = found.bound as usize;
                    assert_eq!(found.value, found.picks.len() as f64);
                    assert!(least_count <= least && sign * naive(&found.picks) >= sign * value);
                    let shown =
                        verify::recompute_fewest(&problem, value, &found.picks, &found.certificate).unwrap();
                    assert!((least_count..=least).contains(&(shown.bound as usize)));
                }
                // A heuristic may miss the one set that reaches the value, but must not call that a proof.
                Err(error) => assert!(error.to_string().starts_with("no picks were found"), "{error}"),
            }
        }
    }
}

#[test]
fn greedy_is_the_exact_sequence_when_tiles_only_bound_the_gains() {
    let rows = random_rows(&mut rng(3), 700, 60, 0.0);
    for metric in METRICS {
        let table = distance_table(&rows, &rows, metric);
        let (mut nearest, mut picks) = (vec![f64::INFINITY; 700], Vec::new());
        for _ in 0..40 {
            let cost =
                |row: &usize| table.row(*row).iter().zip(&nearest).map(|(a, b)| a.min(*b)).sum::<f64>();
            picks.extend(
                (0..700).map(|row| (cost(&row), row)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1),
            );
            nearest.iter_mut().zip(table.row(picks[picks.len() - 1])).for_each(|(a, b)| *a = a.min(*b));
        }
        assert_eq!(
            solved(&facilities(&rows, metric, 40), Options { method: Method::Greedy, ..Options::default() })
                .picks,
            picks
        );
    }
}

#[test]
fn threads_and_an_offset_change_no_pick() {
    let rows = random_rows(&mut rng(4), 2500, 20, 0.0);
    for metric in [Metric::Sqeuclidean, Metric::Euclidean] {
        let on_threads = |threads, rows: &Dense<'static, f64>| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| solved(&facilities(rows, metric, 25), Options::default()))
        };
        let solution = on_threads(1, &rows);
        assert!(solution.bound > 0.97 * solution.value);
        assert_eq!(on_threads(3, &rows), solution);
        assert_eq!(on_threads(2, &rows.map(|entry| entry + 1e6)).picks, solution.picks);
    }
}

#[test]
fn too_little_memory_for_the_pairs_costs_little_quality() {
    let problem = facilities(&random_rows(&mut rng(5), 4000, 8, 0.0), Metric::Sqeuclidean, 5);
    let within = |megabytes: usize| Options { memory: Some(megabytes << 20), ..Options::default() };
    let (ample, tight) = (solved(&problem, Options::default()), solved(&problem, within(28)));
    assert!(
        tight.value < 1.02 * ample.value && tight.bound > 0.97 * ample.bound,
        "{} {}",
        tight.value,
        tight.bound
    );
    assert!(matches!(solve(&problem, &within(10), &Control::new()), Err(Error::Invalid(_))));
}

#[test]
fn the_gains_fall_even_if_the_search_is_stopped() {
    let given = random_rows(&mut rng(8), 300, 400, 0.9);
    let objectives = [
        Objective::FacilityLocation(
            Distances::new(given.map(|entry| f64::from(entry == 0.0)).into(), Metric::Precomputed).unwrap(),
        ),
        Objective::Features(Features::coverage(given.into()).unwrap()),
    ];
    for objective in objectives {
        let problem =
            Problem::new(objective.clone(), Limits { count: Some(15), ..Limits::default() }).unwrap();
        let control = stopping_after(40).with_time_limit(std::time::Duration::from_secs(3600));
        let values = solve(&problem, &Options::default(), &control).unwrap().answer.trace.values;
        let gains = values.windows(2).map(|pair| objective.signed(pair[1] - pair[0]));
        assert!(gains.is_sorted_by(|a, b| a >= b), "{values:?}");
    }
}

#[test]
fn picks_beyond_the_targets_go_on_resembling_them() {
    let rows = Dense::from_fn(600, 1, |row, _| row as f64);
    let distances = Distances::between(
        rows.into(),
        Dense::new(2, 1, vec![300.1, 500.1]).unwrap().into(),
        Metric::Euclidean,
    );
    let problem = Problem::new(
        Objective::FacilityLocation(distances.unwrap()),
        Limits { count: Some(6), ..Limits::default() },
    );
    for method in METHODS.into_iter().take(2) {
        let picks = solved(problem.as_ref().unwrap(), Options { method, ..Options::default() }).answer.picks;
        assert_eq!(crate::numeric::union(&[&picks]), [299, 300, 301, 499, 500, 501]);
    }
}

#[test]
fn log_det_and_saturated_coverage_pick_among_the_rows_that_fit_in_memory() {
    let similarity =
        Similarity::new(random_rows(&mut rng(9), 1500, 5, 0.0).into(), Metric::Sqeuclidean, None).unwrap();
    let saturated = Objective::SaturatedCoverage { similarity: similarity.clone(), share: 0.01 };
    for (objective, kilobytes) in [(Objective::LogDet(similarity), 16_760), (saturated, 24_000)] {
        let problem =
            Problem::new(objective, Limits { count: Some(12), chosen: vec![1400], ..Limits::default() })
                .unwrap();
        let within = |kilobytes: usize| Options { memory: Some(kilobytes << 10), ..Options::default() };
        let (ample, tight) = (solved(&problem, Options::default()), solved(&problem, within(kilobytes)));
        assert!(tight.picks != ample.picks && tight.value > 0.95 * ample.value && tight.bound >= ample.value);
        assert!(matches!(solve(&problem, &within(16_400), &Control::new()), Err(Error::Invalid(_))));
    }
}

#[test]
fn the_fast_method_is_close_to_the_default_and_its_likely_bound_is_under_it() {
    let fast = Options { method: Method::Fast, ..Options::default() };
    let rows = random_rows(&mut rng(10), 6000, 6, 0.0);
    for (metric, count) in METRICS.into_iter().zip([2, 150, 500]) {
        let problem = facilities(&rows, metric, count);
        let (quick, best) = (solved(&problem, fast), solved(&problem, Options::default()));
        let likely = quick.likely_bound.unwrap();
        assert!(quick.value < 1.08 * best.value, "{count}: {} {}", quick.value, best.value);
        assert!((0.2 * best.value..best.value).contains(&likely), "{count}: {likely} {}", best.value);
        assert_eq!(verify(&problem, &solve(&problem, &fast, &stopping_after(count / 20)).unwrap()), Ok(()));
    }
    let copies = Dense::from_fn(6000, 2, |row, _| (row % 3) as f64);
    for count in [5, 300] {
        assert_eq!(solved(&facilities(&copies, Metric::Sqeuclidean, count), fast).value, 0.0);
    }
}

#[test]
fn equal_rows_are_never_picked_twice_and_a_lone_far_row_is_found() {
    let mut rows = Dense::from_fn(3000, 3, |row, column| f64::from(row % 3 == column));
    rows.row_mut(1234).fill(50.0);
    for (method, count) in METHODS.into_iter().flat_map(|method| [(method, 4), (method, 30)]) {
        let solution =
            solved(&facilities(&rows, Metric::Sqeuclidean, count), Options { method, ..Options::default() });
        assert!(
            solution.value == 0.0 || matches!(method, Method::Stochastic { .. }),
            "{method:?} {}",
            solution.value
        );
    }
}

#[test]
fn a_stream_gives_a_true_answer_however_it_is_cut() {
    let rows = random_rows(&mut rng(6), 13_000, 30, 0.9);
    let targets = Matrix::F64(random_rows(&mut rng(7), 50, 30, 0.5));
    let makers: [MakeObjective; 4] = [
        &|rows| Ok(Objective::FacilityLocation(Distances::new(rows, Metric::Sqeuclidean)?)),
        &|rows| Ok(Objective::FacilityLocation(Distances::between(rows, targets.clone(), Metric::Cosine)?)),
        &|rows| Ok(Objective::Features(Features::square_root(rows)?)),
        &|rows| Ok(Objective::LogDet(Similarity::new(rows, Metric::Euclidean, Some(100.0))?)),
    ];
    for make in makers {
        let streamed = |size: usize| {
            let blocks = || {
                (0..13_000)
                    .step_by(size)
                    .map(|first| Matrix::F64(rows.slice_rows(first..13_000.min(first + size))))
            };
            let mut picker = Picker::new(make, 12, Options::default()).unwrap();
            blocks().for_each(|block| picker.offer(&block).unwrap());
            while picker.wants_another_pass(&Control::new()).unwrap() {
                blocks().for_each(|block| picker.offer(&block).unwrap());
            }
            let mut evaluator = picker.finish(&Control::new()).unwrap();
            blocks().for_each(|block| evaluator.offer(&block).unwrap());
            evaluator.finish().unwrap()
        };
        let problem =
            Problem::new(make(rows.clone().into()).unwrap(), Limits { count: Some(12), ..Limits::default() })
                .unwrap();
        let (solution, whole) = (streamed(1700), solved(&problem, Options::default()));
        assert_eq!(solution, streamed(13_000));
        assert!(
            solution.likely_bound.is_none_or(|likely| (0.8 * whole.value..whole.value).contains(&likely)),
            "{:?} {}",
            solution.likely_bound,
            whole.value
        );
        let recomputed = verify::recompute(&problem, &solution.picks, &solution.certificate).unwrap();
        assert!(
            lp_core::gap(recomputed.trace.value(), solution.value) < 1e-9
                && lp_core::gap(recomputed.bound, solution.bound) < 1e-9
        );
        assert!(lp_core::gap(solution.value, whole.value) < 0.05, "{} {}", solution.value, whole.value);
        assert!(problem.objective.sense().advantage(solution.bound, whole.value) >= 0.0);
    }
}
