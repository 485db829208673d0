//! Every method against brute force, on small random problems of every kind.

use std::time::Duration;

use lp_core::random::{Stream, stream};
use rand::RngExt;

use super::{effort, fractional, indices, reduce, regions, relaxation, weighting};
use crate::*;

const METHODS: [Method; 5] = [Method::Auto, Method::Greedy, Method::LpRound, Method::LpRandom, Method::Exact];

/// A problem as plain data, which brute force reads without any of the crate's code.
#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub costs: Vec<f64>,
    pub rows: Vec<Vec<u32>>,
    pub demands: Vec<u32>,
    pub needed: usize,
    pub required: Vec<usize>,
    pub forbidden: Vec<usize>,
}

impl Case {
    /// Rows are short, so that there are graphs, folds and dominated columns among them.
    pub fn plain(rng: &mut Stream) -> Self {
        let (columns, rows, longest) =
            (rng.random_range(1..13), rng.random_range(0..26), rng.random_range(2..6));
        let kind = rng.random_range(0..8);
        let cost = |_| match kind {
            0 => f64::from(rng.random_range(0..4)),
            1 => f64::from(rng.random_range(1..400)) / 20.0,
            2 => 10f64.powf(rng.random_range(-6.0..6.0)),
            3 => rng.random_range(1.0..2.0),
            4 => 10f64.powf(rng.random_range(-12.0..15.0)),
            5 => [1e-12, 1.0, 2.0, 9e14, 1e15][rng.random_range(0..5)],
            _ => 1.0,
        };
        let costs = (0..columns).map(cost).collect();
        let row = |_| (0..rng.random_range(2..=longest)).map(|_| rng.random_range(0..columns)).collect();
        let (demands, rows) = (vec![1; rows], (0..rows).map(row).collect::<Vec<_>>());
        Self { costs, needed: rows.len(), rows, demands, required: Vec::new(), forbidden: Vec::new() }
    }

    pub fn constrained(rng: &mut Stream) -> Self {
        let mut case = Self::plain(rng);
        if rng.random_bool(0.5) {
            case.demands
                .iter_mut()
                .for_each(|demand| *demand = [0, 1, 1, 2, 2, 3][rng.random_range(0..5 + case.needed % 2)]);
        }
        if rng.random_bool(0.5) {
            case.needed = rng.random_range(0..=case.needed);
        }
        for column in 0..case.costs.len() {
            match rng.random_range(0..16) {
                0 => case.required.push(column),
                1 => case.forbidden.push(column),
                _ => {}
            }
        }
        case
    }

    pub fn problem(&self) -> Problem {
        let share = self.needed as f64 / self.rows.len().max(1) as f64;
        let problem = Problem::hitting_set(self.costs.clone(), self.rows.clone()).unwrap();
        let problem = problem.with_demands(self.demands.clone()).unwrap().with_share(share).unwrap();
        problem.with_fixed(&self.required, &self.forbidden).unwrap()
    }

    /// The cost of the columns whose bits are set, if they are a cover.
    pub fn cost(&self, chosen: u32) -> Option<f64> {
        let count =
            |row: &[u32]| (row.iter().fold(0, |bits, column| bits | 1 << column) & chosen).count_ones();
        let covered =
            self.rows.iter().zip(&self.demands).filter(|&(row, &demand)| count(row) >= demand).count();
        let has = |column: &usize| chosen >> column & 1 == 1;
        let is_cover =
            covered >= self.needed && self.required.iter().all(has) && !self.forbidden.iter().any(has);
        is_cover.then(|| (0..self.costs.len()).filter(has).fold(0.0, |sum, column| sum + self.costs[column]))
    }

    pub fn optimum(&self) -> Option<f64> {
        (0..1 << self.costs.len()).filter_map(|chosen| self.cost(chosen)).min_by(f64::total_cmp)
    }

    fn check(&self, method: Method, optimum: Option<f64>, control: &Control) {
        let problem = self.problem();
        let outcome = solve(&problem, &Options { method, seed: 1, ..Options::default() }, control);
        let Some(optimum) = optimum else {
            return assert!(matches!(outcome, Err(Error::Infeasible { .. })), "{self:?}");
        };
        let solution = outcome.unwrap_or_else(|error| panic!("{method:?} {self:?}: {error}"));
        let context = format!("{method:?} {self:?} {solution:?}, optimum {optimum}");
        let chosen = solution.selected.iter().fold(0, |bits, column| bits | 1 << column);
        assert_eq!(self.cost(chosen), Some(solution.value), "{context}");
        assert!(
            solution.certified_bound <= solution.bound && solution.bound <= optimum * (1.0 + 1e-11),
            "{context}"
        );
        assert_eq!(verify(&problem, &solution), Ok(()), "{context}");
        if matches!(method, Method::Auto | Method::Exact) && !control.should_stop() {
            assert!(
                solution.value <= optimum * (1.0 + 1e-11) && solution.stopped == Stopped::Proved,
                "{context}"
            );
            assert!(solution.certified_bound >= optimum * (1.0 - 1e-8), "{context}");
        }
        if let Some(Guarantee { factor, before_pruning, after_pruning, lp_value }) = solution.guarantee {
            let reference = lp_value.unwrap_or(optimum) * (1.0 + 1e-6);
            assert!(
                after_pruning <= before_pruning * (1.0 + 1e-12) && reference <= optimum * (1.0 + 2e-6),
                "{context}"
            );
            assert!(factor.is_none_or(|factor| before_pruning <= factor * reference), "{context}");
            assert!(factor.is_some() || !problem.whole.is_plain() || control.should_stop(), "{context}");
        }
    }
}

fn check_all(cases: u64, make: fn(&mut Stream) -> Case, control: &Control) {
    for number in 0..cases {
        let case = make(&mut stream(0, "cases", number));
        let optimum = case.optimum();
        METHODS.into_iter().for_each(|method| case.check(method, optimum, control));
    }
}

/// A random problem that is too hard for a proof.
pub(crate) fn random_problem(rows: u32, columns: usize, length: usize, dearest: u32) -> Problem {
    let mut rng = stream(0, "problem", 0);
    let costs = (0..columns).map(|_| f64::from(rng.random_range(1..=dearest))).collect();
    let set =
        |column| (1..length).map(|_| rng.random_range(0..rows)).chain([column % rows]).collect::<Vec<_>>();
    Problem::from_sets(costs, (0..columns as u32).map(set)).unwrap()
}

#[test]
fn plain_problems_lie_between_the_bound_and_brute_force() {
    check_all(600, Case::plain, &Control::new());
}

#[test]
fn so_do_those_with_demands_shares_and_fixed_columns() {
    check_all(900, Case::constrained, &Control::new());
}

#[test]
fn a_run_with_no_time_still_gives_a_cover_and_a_bound() {
    check_all(200, Case::constrained, &Control::new().with_time_limit(Duration::ZERO));
}

#[test]
fn a_run_that_is_cancelled_at_any_stage_verifies() {
    for problem in [random_problem(150, 900, 8, 20), random_problem(300, 300, 5, 1)] {
        for reports in 0..6 {
            let (control, seen) = (Control::new(), std::sync::atomic::AtomicUsize::new(0));
            let switch = control.clone();
            let control = control.with_progress(move |_| {
                if seen.fetch_add(1, std::sync::atomic::Ordering::Relaxed) == reports {
                    switch.cancel();
                }
            });
            let solution = solve(&problem, &Options::default(), &control).unwrap();
            assert_eq!(verify(&problem, &solution), Ok(()));
            assert!(solution.stopped != Stopped::Finished && solution.certified_bound > 0.0);
        }
    }
}

#[test]
fn the_answer_is_the_same_on_any_number_of_threads() {
    for problem in
        [random_problem(200, 1000, 6, 2), random_problem(300, 300, 5, 1), random_problem(300, 400, 5, 3)]
    {
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                solve(&problem, &Options { seed: 5, ..Options::default() }, &Control::new()).unwrap()
            })
        };
        assert_eq!(on(1), on(3));
    }
}

/// Medium problems reach the searches and the tree, which the small ones never need.
#[test]
fn the_default_finds_and_proves_what_highs_does() {
    let weighted = || random_problem(60, 400, 6, 30);
    let problems = [
        weighted(),
        random_problem(70, 70, 4, 1),
        weighted().with_demands(vec![2; 60]).unwrap(),
        weighted().with_share(0.8).unwrap(),
    ];
    for problem in problems {
        let mip = fractional::program(&problem.whole, 1.0).solve_mip(f64::INFINITY, &Control::new()).unwrap();
        for method in [Method::Auto, Method::Exact] {
            let solution =
                solve(&problem, &Options { method, ..Options::default() }, &Control::new()).unwrap();
            assert_eq!(solution.value, mip.bound.round());
            assert!(method == Method::Auto || solution.bound == solution.value);
            assert_eq!(verify(&problem, &solution), Ok(()));
        }
    }
}

#[test]
fn cliques_prove_what_the_lp_cannot() {
    // Two complete graphs on five vertices: the LP gives 5, and each needs 4.
    let edges = (0..10).flat_map(|a| (0..a).filter(move |b| a / 5 == b / 5).map(move |b| [a, b]));
    let problem = Problem::hitting_set(vec![1.0; 10], edges).unwrap();
    let solution = solve(&problem, &Options::default(), &Control::new()).unwrap();
    assert_eq!((solution.value, solution.certified_bound), (8.0, 8.0));

    let claim = |columns: &[u32]| {
        let cliques = vec![Clique { columns: columns.into(), multiplier: 1.0 }];
        certified_bound(&problem, &Certificate { dual: vec![0.0; 20], cliques, ..Default::default() })
    };
    assert_eq!(claim(&[0, 1, 2]), Ok(2.0));
    for false_clique in [&[0, 1, 5][..], &[0, 0], &[0], &[], &[0, 99]] {
        assert!(claim(false_clique).is_err(), "{false_clique:?}");
    }
}

#[test]
fn greedy_pays_its_harmonic_factor_on_the_textbook_trap() {
    // Element k alone costs 1/k, and all together 1.01.
    let (costs, sets) = (1..=8)
        .map(|k| (1.0 / f64::from(k), vec![k - 1]))
        .chain([(1.01, (0..8).collect())])
        .unzip::<_, _, _, Vec<_>>();
    let options = Options { method: Method::Greedy, ..Options::default() };
    let solution = solve(&Problem::from_sets(costs, sets).unwrap(), &options, &Control::new()).unwrap();
    approx::assert_relative_eq!(solution.value, 761.0 / 280.0);
    approx::assert_relative_eq!(solution.guarantee.unwrap().factor.unwrap(), 761.0 / 280.0);
}

#[test]
fn rounding_takes_the_columns_that_lie_exactly_on_the_threshold() {
    // Each three of four columns form a row, so the LP's only optimum is a third of each.
    let problem = Problem::hitting_set(vec![1.0; 4], [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]).unwrap();
    let options = Options { method: Method::LpRound, fractional: true, ..Options::default() };
    let solution = solve(&problem, &options, &Control::new()).unwrap();
    let Guarantee { factor, before_pruning, after_pruning, .. } = solution.guarantee.unwrap();
    assert_eq!((factor, before_pruning, after_pruning), (Some(3.0), 4.0, 2.0));
    approx::assert_relative_eq!(
        &solution.answer.fractional.unwrap()[..],
        &[1.0 / 3.0; 4][..],
        epsilon = 1e-9
    );
}

#[test]
fn rounding_keeps_its_guarantee_beside_huge_costs() {
    let problem = Problem::from_sets(vec![1.0, 9e30, 1e30], [[0]; 3]).unwrap().with_demands(vec![2]).unwrap();
    let options = Options { method: Method::LpRound, ..Options::default() };
    let solution = solve(&problem, &options, &Control::new()).unwrap();
    assert_eq!(solution.selected, [0, 2]);
    approx::assert_relative_eq!(solution.guarantee.unwrap().lp_value.unwrap(), 1e30, max_relative = 1e-9);
}

#[test]
fn bad_problems_are_refused() {
    for cost in [-1.0, f64::NAN, f64::INFINITY, 1e101] {
        assert!(matches!(
            Problem::from_sets(vec![1.0, cost], [[0], [0]]),
            Err(Error::Cost { column: 1, .. })
        ));
    }
    assert!(Problem::from_sets(vec![1.0], [[0], [0]]).is_err());
    assert!(Problem::hitting_set(vec![1.0], [[1]]).is_err());
    let problem = Problem::from_sets(vec![1.0; 2], [[0], [2]]).unwrap();
    assert_eq!(problem.clone().with_fixed(&[1], &[1]).unwrap_err(), Error::Contradiction(1));
    assert_eq!(
        solve(&problem, &Options::default(), &Control::new()),
        Err(Error::Infeasible { rows: vec![1] })
    );
}

#[test]
fn reductions_and_folds_keep_the_optimum() {
    let mut folded = 0;
    for number in 0..1500 {
        let case = Case::plain(&mut stream(0, "kernels", number));
        let whole = case.problem().whole;
        let [plain, kernel] =
            [false, true].map(|may_fold| reduce::Kernel::of(&whole, may_fold, &Control::new()));
        folded += usize::from(kernel.part.columns.len() < plain.part.columns.len());
        let rest = &kernel.part.instance;
        let columns =
            |chosen: u32| indices::indices_where(rest.column_count(), |column| chosen >> column & 1 == 1);
        let covers = (0..1 << rest.column_count())
            .map(columns)
            .filter(|cover| rest.demands_after(cover).iter().all(|&left| left == 0));
        let best = covers.min_by(|a, b| rest.cost_of(a).total_cmp(&rest.cost_of(b))).unwrap();
        let cost =
            case.cost(kernel.lift(&whole, &best).iter().fold(0, |bits, column| bits | 1 << column)).unwrap();
        approx::assert_relative_eq!(cost, case.optimum().unwrap(), max_relative = 1e-12);
        approx::assert_relative_eq!(cost, kernel.offset(&whole) + rest.cost_of(&best), max_relative = 1e-12);
    }
    assert!(folded > 10);
}

#[test]
fn reductions_under_demands_and_shares_keep_the_optimum_and_the_bound() {
    let mut reduced = [0, 0];
    for number in 0..1500 {
        let rng = &mut stream(0, "constrained kernels", number);
        let case = Case { required: Vec::new(), forbidden: Vec::new(), ..Case::constrained(rng) };
        let whole = case.problem().whole;
        let Some(base) = whole.part(&Vec::from_iter(0..case.costs.len() as u32), Vec::new()) else {
            continue;
        };
        let (parent, kernel) = (&base.instance, reduce::Kernel::of(&base.instance, false, &Control::new()));
        let (rest, offset) = (&kernel.part.instance, kernel.offset(parent));
        if !parent.is_plain() && rest.size() < parent.size() {
            reduced[usize::from(parent.spare > 0)] += 1;
        }
        let covers = (0..1 << rest.column_count())
            .map(|chosen: u32| {
                indices::indices_where(rest.column_count(), |column| chosen >> column & 1 == 1)
            })
            .filter(|cover| rest.demands_after(cover).iter().filter(|&&left| left > 0).count() <= rest.spare);
        let least = covers.map(|cover| rest.cost_of(&cover)).fold(f64::MAX, f64::min);
        approx::assert_relative_eq!(offset + least, case.optimum().unwrap(), max_relative = 1e-12);

        let dual = Vec::from_iter((0..rest.row_count()).map(|_| rng.random_range(0.0..2.0)));
        let lifted = relaxation::pricing::bound(parent, &kernel.lift_dual(parent, &dual));
        let dearest = case.costs.iter().copied().fold(0.0, f64::max);
        assert!(
            lifted >= (offset + relaxation::pricing::bound(rest, &dual)) - 1e-6 - 1e-14 * dearest,
            "{case:?}"
        );
    }
    assert!(reduced.iter().all(|&count| count > 100), "{reduced:?}");
}

#[test]
fn sweeps_of_regions_improve_a_long_ring_and_keep_it_covered() {
    // Each of 30,000 places on a ring is served by itself or a neighbour, so a third of them are enough.
    let places = 30_000;
    let ring = (0..places).map(|place| [place, (place + 1) % places, (place + 2) % places]);
    let whole = Problem::from_sets(vec![1.0; places as usize], ring).unwrap().whole;
    let (mut rng, halves) = (stream(0, "ring", 0), whole.cover((0..places).step_by(2).collect()));
    let map = regions::Regions::of(&whole, &mut rng).expect("a ring is spread out");
    let mut effort = effort::Effort::new(usize::MAX, &Control::new());
    let swept = map.sweep(&halves, weighting::Policy::gentle(&whole), &mut rng, &mut effort);
    assert!(whole.demands_after(&swept.columns).iter().all(|&left| left == 0));
    assert!((10_000.0..11_000.0).contains(&swept.cost), "{}", swept.cost);
    assert!(regions::Regions::of(&random_problem(30_000, 30_000, 5, 1).whole, &mut rng).is_none());
}
