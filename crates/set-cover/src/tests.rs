//! No certificate proves more than brute force finds, however it is made up or altered.

use std::collections::HashSet;
use std::mem::discriminant;

use lp_core::random::{Stream, stream};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::search::tests::{Case, random_problem};
use crate::solution::encoding::{decode, encode};
use crate::*;

/// A problem of any kind, with the best objective by brute force; infinite if it has no answer.
fn any_problem(rng: &mut Stream) -> (Problem, f64) {
    let mut case = if rng.random_bool(0.5) { Case::plain(rng) } else { Case::constrained(rng) };
    let kind = rng.random_range(0..4);
    case.rows.truncate(rng.random_range(2..14));
    case.demands.truncate(case.rows.len());
    case.needed = if kind < 2 { case.needed.min(case.rows.len()) } else { case.rows.len() };
    let count = |row: usize, chosen: u32| {
        (case.rows[row].iter().fold(0, |bits, j| bits | 1 << j) & chosen).count_ones()
    };
    let (rows, choices) = (0..case.rows.len(), 0..1 << case.costs.len());
    match kind {
        0 | 1 => (case.problem(), case.optimum().unwrap_or(f64::INFINITY)),
        2 => {
            let is_exact = Vec::from_iter(rows.clone().map(|_| rng.random_bool(0.4)));
            let fits =
                |&chosen: &u32| rows.clone().all(|i| !is_exact[i] || count(i, chosen) == case.demands[i]);
            let least =
                choices.filter(fits).filter_map(|chosen| case.cost(chosen)).fold(f64::INFINITY, f64::min);
            (case.problem().with_exact_rows(is_exact).unwrap(), least)
        }
        _ => {
            let weights = Vec::from_iter(rows.clone().map(|_| f64::from(rng.random_range(0..9)) / 2.0));
            let amount = case.costs.iter().filter(|_| rng.random_bool(0.3)).sum::<f64>();
            let free = Case { needed: 0, ..case.clone() };
            let fits = |&chosen: &u32| free.cost(chosen).is_some_and(|cost| cost <= amount * (1.0 + 1e-12));
            let weight = |chosen| {
                rows.clone().filter(|&i| count(i, chosen) >= case.demands[i]).map(|i| weights[i]).sum()
            };
            let most = choices.filter(fits).map(weight).fold(f64::NEG_INFINITY, f64::max);
            (case.problem().with_budget(amount, weights).unwrap(), most)
        }
    }
}

fn with_proof(problem: &Problem, proof: Vec<Step>) -> Result<f64> {
    certified_bound(problem, &Certificate { dual: vec![0.0; problem.rows()], proof, ..Default::default() })
}

fn is_valid(problem: &Problem, bound: f64, optimum: f64) -> bool {
    bound == optimum || problem.sense().advantage(optimum, bound) <= 1e-14 * optimum.abs()
}

/// What follows the steps of `path` in a proof that tries both sides of every free column from `first` on, and so
/// gives the optimum of what is left. The path leaves `pending` branches open.
fn exhaustive(problem: &Problem, mut path: Vec<Step>, first: u32, pending: usize) -> Vec<Step> {
    let mut steps = Vec::new();
    for column in first..problem.costs().len() as u32 {
        let with = [&path[..], &[Step::Branch(column)]].concat();
        if with_proof(problem, [&with[..], &vec![Step::end(); pending + 2]].concat()).is_ok() {
            steps.push(Step::Branch(column));
            steps.extend(exhaustive(problem, with, column + 1, pending + 1));
            path.extend([Step::Branch(column), Step::end()]);
        }
    }
    steps.push(Step::end());
    steps
}

/// Follows the steps with an exhaustive proof, which hides nothing that they overstate.
fn assert_sound(problem: &Problem, steps: &[Step], optimum: f64) {
    let bound = with_proof(problem, [steps, &exhaustive(problem, steps.into(), 0, 0)].concat()).unwrap();
    assert!(is_valid(problem, bound, optimum), "{problem:?} {steps:?}: {bound}, {optimum}");
}

fn any_step(problem: &Problem, rng: &mut Stream) -> Vec<Step> {
    let (rows, columns) = (problem.rows() as u32, problem.costs().len() as u32);
    let some = |rng: &mut Stream, count: u32, chance: f64| {
        Vec::from_iter((0..count).filter(|_| rng.random_bool(chance)))
    };
    let [v, u, w] = [(); 3].map(|()| rng.random_range(0..columns));
    let scale = problem.costs()[v as usize].clamp(1e-12, 1e15);
    let least = if problem.exact_rows().is_empty() { 0.0 } else { -0.05 };
    let dual = Vec::from_iter((0..rows).map(|row| (row, scale * rng.random_range(least..0.6))));
    let mut multipliers = Multipliers::rounded(dual.into_iter(), rng.random_range(0.0..3.0) / scale, 10);
    multipliers
        .cliques
        .extend(rng.random_bool(0.2).then(|| Clique { columns: vec![v, u, w], multiplier: scale }));
    match rng.random_range(0..12) {
        0 => vec![Step::Branch(v), Step::Close(multipliers)],
        1 => {
            vec![Step::Fix { multipliers, dropped: some(rng, columns, 0.2), taken: some(rng, columns, 0.1) }]
        }
        2 => {
            let row = rng.random_range(0..rows.max(1));
            let is_listed = |&j: &u32| problem.columns()[j].contains(&row) != rng.random_bool(0.1);
            let columns = (0..columns).filter(is_listed).collect();
            vec![Step::Part { rows: vec![row; 1 + usize::from(v == u)], columns }, Step::Close(multipliers)]
        }
        3 => vec![Step::Take(vec![v])],
        4 => vec![Step::Waive(some(rng, rows, 0.3))],
        5 | 6 => vec![Step::Drop { column: v, rivals: [u, w][..rng.random_range(0..3)].into() }],
        7 => vec![Step::Round(*[scale, 0.5, 1.0, 2.0, 0.05].choose(rng).unwrap())],
        8 => vec![Step::Branch(v), Step::Enumerate(rng.random_range(0..5))],
        _ => vec![Step::Fold([v, u, w])],
    }
}

#[test]
fn no_accepted_step_overstates_the_optimum() {
    let mut accepted = HashSet::new();
    for number in 0..1500 {
        let rng = &mut stream(0, "steps", number);
        let (problem, optimum) = any_problem(rng);
        if problem.costs().len() > 7 {
            continue;
        }
        let bound = with_proof(&problem, exhaustive(&problem, Vec::new(), 0, 0)).unwrap();
        assert!(bound == optimum || lp_core::gap(bound, optimum) < 1e-14, "{problem:?}: {bound}, {optimum}");

        // Few folds are sound, so all are tried.
        let count = problem.costs().len() as u32;
        for fold in (0..count.pow(3)).map(|k| Step::Fold([k % count, k / count % count, k / count / count])) {
            if with_proof(&problem, vec![fold.clone(), Step::end()]).is_ok() {
                accepted.insert(discriminant(&fold));
                assert_sound(&problem, &[fold], optimum);
            }
        }
        let mut proof = Vec::new();
        for _ in 0..60 {
            let steps = any_step(&problem, rng);
            let is_weak =
                matches!(steps[0], Step::Branch(_) | Step::Fix { .. } | Step::Part { .. } | Step::Waive(_));
            if (is_weak && rng.random_bool(0.8))
                || with_proof(&problem, [&proof[..], &steps, &[Step::end()]].concat()).is_err()
            {
                continue;
            }
            accepted.extend(steps.iter().map(discriminant));
            proof.extend(steps);
            assert_sound(&problem, &proof, optimum);
            if proof.len() > 4 {
                break;
            }
        }
    }
    assert_eq!(accepted.len(), 10, "each kind of step but `Tabulate`, which has its own test, was accepted");
}

#[test]
fn no_multipliers_overstate_the_optimum() {
    for number in 0..3000 {
        let rng = &mut stream(0, "multipliers", number);
        let (problem, optimum) = any_problem(rng);
        let mut best = (f64::NAN, Certificate { dual: vec![0.0; problem.rows()], ..Default::default() });
        // Climbing brings the multipliers near the best, where a fault would show.
        for _ in 0..100 {
            let mut next = best.1.clone();
            let change = problem.costs().choose(rng).unwrap() * rng.random_range(-1.0..1.0);
            match rng.random_range(0..problem.rows() + 2) {
                row if row < problem.rows() && problem.budget().is_some() => {
                    next.dual[row] = rng.random_range(0.0..4.0)
                }
                row if row < problem.rows() => next.dual[row] += change,
                _ if problem.budget().is_some() => next.price = 1.0 / change.abs(),
                _ => {
                    let columns = (0..3).map(|_| rng.random_range(0..problem.costs().len() as u32)).collect();
                    next.cliques.push(Clique { columns, multiplier: change });
                }
            }
            let Ok(bound) = certified_bound(&problem, &next) else { continue };
            assert!(is_valid(&problem, bound, optimum), "{problem:?} {next:?}: {bound}, {optimum}");
            if best.0.is_nan() || problem.sense().advantage(best.0, bound) >= 0.0 {
                best = (bound, next);
            }
        }
    }
}

/// An honest proof is tight, so any gain is a fault. It is altered in its bytes, or held against a cheaper problem.
#[test]
fn altered_proofs_never_prove_more() {
    let (mut proofs, mut passed) = (0, 0);
    for number in 0..1500 {
        let rng = &mut stream(0, "proofs", number);
        let mut case = if number % 2 == 0 { Case::plain(rng) } else { Case::constrained(rng) };
        let Some(optimum) = case.optimum() else { continue };
        let problem = case.problem();
        let honest = solve(&problem, &Options::default(), &Control::new()).unwrap().certificate.proof;
        if honest.is_empty() {
            continue;
        }
        proofs += 1;
        let bytes = encode(&honest);
        assert_eq!(decode(&bytes).as_ref(), Some(&honest));
        for _ in 0..200 {
            let (mut altered, place) = (bytes.clone(), rng.random_range(0..bytes.len()));
            match rng.random_range(0..4) {
                0 => _ = altered.remove(place),
                1 => altered[place] = rng.random_range(0..12),
                _ => altered[place] ^= 1 << rng.random_range(0..8),
            }
            let Some(Ok(bound)) = decode(&altered).map(|proof| with_proof(&problem, proof)) else { continue };
            assert!(is_valid(&problem, bound, optimum), "{case:?} {:?}", decode(&altered));
            passed += 1;
        }
        for _ in 0..4 {
            let (row, column) = (rng.random_range(0..case.rows.len()), rng.random_range(0..case.costs.len()));
            if rng.random_bool(0.5) {
                case.rows[row].push(column as u32)
            } else {
                case.costs[column] *= 0.5
            }
            let (problem, optimum) = (case.problem(), case.optimum().unwrap());
            assert!(
                is_valid(&problem, with_proof(&problem, honest.clone()).unwrap_or(0.0), optimum),
                "{case:?}"
            );
        }
    }
    assert!(proofs > 100 && passed > 5000, "{proofs} proofs, of which {passed} alterations passed");
}

#[test]
fn a_proof_that_nests_too_deep_is_refused() {
    let problem = Problem::from_sets(vec![1.0], [[0]]).unwrap();
    let nested = |depth| with_proof(&problem, [vec![Step::Round(1.0); depth], vec![Step::end()]].concat());
    assert_eq!(nested(MAX_DEPTH), Ok(0.0));
    assert!(nested(100_000).is_err());
}

#[test]
fn enumeration_accepts_exactly_the_counts_that_are_too_few() {
    for number in 0..300 {
        let rng = &mut stream(0, "enumeration", number);
        let mut case = Case::plain(rng);
        case.costs.fill(1.0);
        // Past 64 rows, so that their bits take several words.
        let columns = case.costs.len() as u32;
        let row = |_| (0..6).map(|_| rng.random_range(0..columns)).collect();
        case.rows.extend((0..number % 2 * 100).map(row));
        (case.demands, case.needed) = (vec![1; case.rows.len()], case.rows.len());
        let (problem, optimum) = (case.problem(), case.optimum().unwrap());
        for count in 0..=columns {
            let expected = (f64::from(count) < optimum).then_some(f64::from(count + 1));
            assert_eq!(with_proof(&problem, vec![Step::Enumerate(count)]).ok(), expected, "{case:?}");
        }
    }
}

/// The highest whole bound that the moves are accepted for.
fn tabulated(problem: &Problem, moves: &[Move]) -> f64 {
    let claim =
        |bound: u32| with_proof(problem, vec![Step::Tabulate { moves: moves.into(), bound: bound.into() }]);
    (0..).map_while(|bound| claim(bound).ok()).last().expect("the moves are sound")
}

#[test]
fn tables_give_the_optimum_in_any_order_and_no_more_with_relaxed_rows() {
    for number in 0..400 {
        let rng = &mut stream(0, "tables", number);
        let mut case = Case::plain(rng);
        case.costs.iter_mut().for_each(|cost| *cost = f64::from(rng.random_range(1..2 + number as u32 % 4)));
        let (problem, optimum) = (case.problem(), case.optimum().unwrap());
        let (mut groups, mut moves) = (Vec::from_iter(0..case.costs.len() as u32), Vec::new());
        while groups.len() > 1 {
            let joined = groups.swap_remove(rng.random_range(0..groups.len()));
            moves.push(Move::Join(*groups.choose(rng).unwrap(), joined));
        }
        assert!(tabulated(&problem, &moves) == optimum || moves.is_empty(), "{case:?} {moves:?}");
        for _ in 0..6 {
            let relax = Move::Relax { row: rng.random_range(0..26), percent: rng.random_range(0..130) };
            let mut relaxed = moves.clone();
            relaxed.insert(rng.random_range(0..=moves.len()), relax);
            if with_proof(&problem, vec![Step::Tabulate { moves: relaxed.clone(), bound: 0.0 }]).is_ok() {
                moves = relaxed;
                assert!(tabulated(&problem, &moves) <= optimum, "{case:?} {moves:?}");
            }
        }
    }
}

/// A strip of 4 × n cells needs n to dominate it, from n = 10 on (Jacobson and Kinch 1983).
#[test]
fn a_long_strip_is_proved_by_tables() {
    let around = |cell: u32| {
        let is_near = move |other: &u32| (other / 4).abs_diff(cell / 4) + (other % 4).abs_diff(cell % 4) <= 1;
        (0..1200).filter(is_near)
    };
    let problem = Problem::from_sets(vec![1.0; 1200], (0..1200).map(around)).unwrap();
    let solution = solve(&problem, &Options::default(), &Control::new()).unwrap();
    assert!(solution.certificate.proof.iter().any(|step| matches!(step, Step::Tabulate { .. })));
    assert_eq!(decode(&encode(&solution.certificate.proof)).as_ref(), Some(&solution.certificate.proof));
    assert_eq!((solution.value, certified_bound(&problem, &solution.certificate)), (300.0, Ok(300.0)));
}

#[test]
fn a_dense_problem_is_proved_by_enumeration() {
    let problem = random_problem(120, 130, 50, 1);
    let solution = solve(&problem, &Options::default(), &Control::new()).unwrap();
    assert!(solution.certificate.proof.iter().any(|step| matches!(step, Step::Enumerate(_))));
    assert_eq!(certified_bound(&problem, &solution.certificate), Ok(solution.value));
}
