//! The constraints, and the methods that work on any oracle.

use lp_core::Control;

use super::*;
use crate::function::{FromFn, Sieve, bound, greedy, swap};

const EPSILON: f64 = 1e-9;

fn monotone_cases(seeds: std::ops::Range<u64>) -> impl Iterator<Item = Case> {
    seeds.flat_map(cases).filter(|case| case.oracle.is_monotone())
}

#[test]
fn constraints_accept_exactly_the_allowed_sets_and_bound_their_scores() {
    let mut rng = rng(0);
    for _ in 0..1500 {
        let limits = random_limits(&mut rng, ITEMS);
        let allowed = allowed_sets(&limits, ITEMS);
        let constraints = Constraints::new(ITEMS, limits.clone());
        assert_eq!(constraints.is_ok(), !allowed.is_empty(), "{limits:?}");
        let Ok(constraints) = constraints else { continue };
        assert!(
            subsets(ITEMS).all(|set| constraints.check(&set).is_ok() == allowed.contains(&set)),
            "{limits:?}"
        );
        assert_eq!(Some(constraints.most_picks()), allowed.iter().map(Vec::len).max(), "{limits:?}");
        let scores: Vec<f64> = (0..ITEMS).map(|_| rng.random_range(-1.0..3.0)).collect();
        let (best, optimum) =
            (constraints.best(&scores), highest_value(&allowed, |set| set.iter().map(|&i| scores[i]).sum()));
        assert!(
            best.total >= optimum - 1e-14 && (limits.budget.is_some() || best.total <= optimum + EPSILON),
            "{limits:?}"
        );
        let reached: f64 = best.shares.iter().map(|&(item, share)| share * scores[item]).sum();
        assert!((best.total - reached).abs() < 1e-6, "{limits:?}");
    }
}

#[test]
fn lazy_greedy_makes_the_plain_greedy_choices() {
    for Case { name, mut oracle, naive } in cases(0) {
        let picks = greedy::lazy(&mut oracle, &Constraints::count(ITEMS, 4).unwrap(), &Control::new());
        for step in 0..4 {
            let with = |item| naive(&[&picks[..step], &[item]].concat());
            let mut others = (0..ITEMS).filter(|item| !picks[..step].contains(item));
            assert!(others.all(|item| with(item) <= with(picks[step]) + EPSILON), "{name}");
        }
    }
}

#[test]
fn every_method_keeps_to_any_constraints_and_stays_under_the_bound() {
    let (mut rng, stopped) = (rng(1), Control::new());
    stopped.cancel();
    for Case { name, mut oracle, naive } in (0..8).flat_map(cases) {
        let constraints = random_constraints(&mut rng, ITEMS);
        let allowed = allowed_sets(constraints.limits(), ITEMS);
        let lazy = greedy::lazy(&mut oracle, &constraints, &Control::new());
        let sampled = greedy::stochastic(&mut oracle, &constraints, 0.3, 0, &Control::new());
        let swapped = swap::search(&mut oracle, &constraints, &sampled, &Control::new()).unwrap();
        for picks in [&lazy, &sampled, &swapped, &greedy::lazy(&mut oracle, &constraints, &stopped)] {
            assert!(allowed.contains(&crate::numeric::union(&[picks])), "{name}: {picks:?} {constraints:?}");
            assert!(
                bound::marginal_gains(&mut oracle, &constraints, picks)
                    >= highest_value(&allowed, &*naive) - 1e-12,
                "{name}"
            );
        }
        let is_one_swap_away = |set: &&Vec<usize>| {
            set.len() == swapped.len() && set.iter().filter(|i| !swapped.contains(i)).count() == 1
        };
        assert!(
            allowed.iter().filter(is_one_swap_away).all(|set| naive(set) <= naive(&swapped) + 1e-5),
            "{name}"
        );
    }
}

#[test]
fn greedy_methods_meet_their_guarantees() {
    let (mut rng, control) = (rng(2), Control::new());
    for Case { name, mut oracle, naive } in monotone_cases(0..4) {
        let drawn = std::iter::repeat_with(|| random_limits(&mut rng, ITEMS))
            .find(|l| l.budget.is_some() && l.quotas.is_some())
            .unwrap();
        let saving = |set: &[usize]| naive(set) - naive(&[]);
        let best = |limits: &Limits| highest_value(&allowed_sets(limits, ITEMS), saving) - EPSILON;
        let three = Limits { count: Some(3), ..Limits::default() };
        for (limits, share) in [
            (three.clone(), 0.632),
            (Limits { budget: drawn.budget, ..Limits::default() }, 0.316),
            (Limits { quotas: drawn.quotas, ..Limits::default() }, 0.5),
        ] {
            let picks =
                greedy::lazy(&mut oracle, &Constraints::new(ITEMS, limits.clone()).unwrap(), &control);
            assert!(saving(&picks) >= share * best(&limits), "{name} {limits:?}");
        }
        let mut sieve = Sieve::new(3, 0.1);
        [&[0, 1, 2][..], &[3], &[4, 5, 6]].into_iter().for_each(|items| sieve.offer(&mut oracle, items));
        assert!(sieve.best().len() <= 3 && saving(sieve.best()) >= 0.4 * best(&three), "{name}");
        // The mean of 50 draws, where each alone is nearly always above the guarantee on the mean.
        let count = Constraints::count(ITEMS, 3).unwrap();
        let total: f64 =
            (0..50).map(|seed| saving(&greedy::stochastic(&mut oracle, &count, 0.3, seed, &control))).sum();
        assert!(total / 50.0 >= 0.332 * best(&three), "{name}");
    }
}

#[test]
fn a_budget_fools_neither_ranking() {
    let run = |values: &[f64], costs: &[f64]| {
        let limits =
            Limits { budget: Some(Budget { costs: costs.to_vec(), limit: 10.0 }), ..Limits::default() };
        let constraints = Constraints::new(values.len(), limits).unwrap();
        greedy::lazy(&mut Modular::new(values.to_vec()).unwrap(), &constraints, &Control::new())
    };
    assert_eq!(run(&[2.0, 10.0], &[1.0, 10.0]), [1]);
    assert_eq!(run(&[6.0, 6.0, 10.0], &[5.0, 5.0, 10.0]), [0, 1]);
}

#[test]
fn the_fewest_items_stop_at_the_value() {
    let mut total = FromFn::monotone(5, |set: &[usize]| set.iter().sum::<usize>() as f64);
    let free = Constraints::new(5, Limits::default()).unwrap();
    let mut fewest = |value| greedy::fewest(&mut total, &free, value, &Control::new());
    assert_eq!(
        [fewest(0.0), fewest(7.0), fewest(7.5), fewest(11.0)],
        [Some(vec![]), Some(vec![4, 3]), Some(vec![4, 3, 2]), None]
    );
}
