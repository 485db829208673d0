//! Partitions and budgets against brute force.

use std::time::Duration;

use lp_core::random::{Stream, stream};
use rand::RngExt;

use crate::search::tests::Case;
use crate::*;

/// The columns of each row among those whose bits are set.
fn counts(case: &Case, chosen: u32) -> impl Iterator<Item = u32> {
    case.rows
        .iter()
        .map(move |row| (row.iter().fold(0, |bits, column| bits | 1 << column) & chosen).count_ones())
}

fn bits(columns: &[usize]) -> u32 {
    columns.iter().fold(0, |bits, column| bits | 1 << column)
}

/// Holds the solver to the best of `value` over all choices, from a random start, with time and without.
fn check(problem: &Problem, value: impl Fn(u32) -> Option<f64>, rng: &mut Stream) -> bool {
    let (sense, columns) = (problem.sense(), problem.costs().len());
    let optimum = (0..1 << columns).filter_map(&value).max_by(|&a, &b| sense.advantage(a, b).total_cmp(&0.0));
    let start = Vec::from_iter((0..columns).filter(|_| rng.random_bool(0.2)));
    let options = Options { start: start.clone(), ..Options::default() };
    let outcome = solve(problem, &options, &Control::new());
    let context = format!("{problem:?} from {start:?}: {outcome:?}, optimum {optimum:?}");
    let Some(optimum) = optimum else {
        let is_refused = matches!(
            outcome,
            Err(Error::NoPartition { is_proved: true } | Error::Infeasible { .. } | Error::OverBudget { .. })
        );
        assert!(is_refused, "{context}");
        return false;
    };
    let solution = outcome.expect(&context);
    assert_eq!(value(bits(&solution.selected)), Some(solution.value), "{context}");
    assert_eq!(verify(problem, &solution), Ok(()), "{context}");
    assert!(sense.advantage(optimum, solution.bound) <= 1e-11 * optimum, "{context}");
    assert!(solution.status() == Status::Optimal && solution.bound == solution.certified_bound, "{context}");

    let options = Options { start: solution.answer.selected, ..Options::default() };
    let stopped = solve(problem, &options, &Control::new().with_time_limit(Duration::ZERO)).expect(&context);
    assert!(sense.advantage(solution.value, stopped.value) <= 1e-11 * optimum, "{context}");
    assert!(sense.advantage(optimum, stopped.bound) <= 1e-11 * optimum, "{context}");
    true
}

#[test]
fn a_partition_is_the_cheapest_or_there_is_none() {
    let (mut rng, mut feasible) = (stream(0, "partitions", 0), 0);
    for _ in 0..600 {
        let mut case = Case::constrained(&mut rng);
        case.rows.truncate(rng.random_range(1..7));
        case.demands.truncate(case.rows.len());
        case.needed = case.rows.len();
        let is_exact = Vec::from_iter((0..case.needed).map(|row| row == 0 || rng.random_bool(0.8)));
        let value = |chosen| {
            let mut rows = counts(&case, chosen).zip(&case.demands).zip(&is_exact);
            case.cost(chosen)
                .filter(|_| rows.all(|((count, &demand), &is_exact)| count == demand || !is_exact))
        };
        if case.needed > 0 {
            feasible +=
                u32::from(check(&case.problem().with_exact_rows(is_exact.clone()).unwrap(), value, &mut rng));
        }
    }
    assert!((200..550).contains(&feasible), "{feasible}");
}

#[test]
fn a_budget_covers_the_most_weight() {
    let mut rng = stream(0, "budgets", 0);
    for _ in 0..400 {
        let mut case = Case::constrained(&mut rng);
        case.demands.iter_mut().for_each(|demand| *demand = (*demand).min(1));
        case.needed = case.rows.len();
        let kind = rng.random_range(0..4);
        let weight = |_| {
            [1.0, f64::from(rng.random_range(0..9)), rng.random(), 10f64.powf(rng.random_range(-3.0..6.0))]
                [kind]
        };
        let weights = Vec::from_iter((0..case.needed).map(weight));
        let amount = case.costs.iter().filter(|_| rng.random_bool(0.3)).fold(0.0, |sum, cost| sum + cost);
        let problem = case.problem().with_budget(amount, weights.clone()).unwrap();
        case.needed = 0;
        let value = |chosen| {
            let covered = counts(&case, chosen)
                .zip(&case.demands)
                .zip(&weights)
                .filter(|&((count, &demand), _)| count >= demand);
            case.cost(chosen).filter(|&cost| cost <= amount * (1.0 + 1e-12))?;
            Some(covered.fold(0.0, |sum, (_, weight)| sum + weight))
        };
        check(&problem, value, &mut rng);
    }
}

#[test]
fn a_huge_weight_out_of_reach_hides_no_other() {
    let problem = Problem::from_sets(vec![100.0, 2.0, 1.0], [vec![0], vec![1, 2, 3], vec![1, 4]]).unwrap();
    let problem = problem.with_budget(2.0, vec![1e18, 1.0, 1.0, 1.0, 1.0]).unwrap();
    let solution = solve(&problem, &Options::default(), &Control::new()).unwrap();
    assert_eq!((solution.value, solution.certified_bound), (3.0, 3.0));
    assert_eq!(certified_bound(&problem, &solution.certificate), Ok(3.0));
}

#[test]
fn the_duals_of_an_odd_cycle_are_halves_and_those_of_a_partition_may_be_negative() {
    let cycle = Problem::from_sets(vec![1.0; 5], (0..5).map(|set| [set, (set + 1) % 5])).unwrap();
    assert!(duals(&cycle, &Control::new()).unwrap().unwrap().iter().all(|y| (y - 0.5).abs() < 1e-9));
    // The only partition costs 6, and row 1 is what keeps the two cheap sets apart.
    let path = Problem::from_sets(vec![1.0, 1.0, 5.0], [vec![0, 1], vec![1, 2], vec![2]]).unwrap();
    let y = duals(&path.with_exact_rows(vec![true; 3]).unwrap(), &Control::new()).unwrap().unwrap();
    assert!((y.iter().sum::<f64>() - 6.0).abs() < 1e-9 && y[1] + y[2] <= 1.0 + 1e-9 && y[1] < 0.0, "{y:?}");
}
