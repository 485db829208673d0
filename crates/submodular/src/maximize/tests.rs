use std::time::Duration;

use lp_core::Control;

use super::*;
use crate::function::builtin::Cut;
use crate::function::unconstrained::{chance_of_adding, meet};
use crate::function::{FromFn, Oracle};
use crate::minimize::tests::random_function;
use crate::tests::{rng, subsets};

const ITEMS: usize = 7;

/// The values of a random submodular function, raised so that the least is 0.
fn non_negative_table(seed: u64) -> Vec<f64> {
    let mut oracle = random_function(&mut rng(seed), ITEMS);
    let values: Vec<f64> = subsets(ITEMS).map(|set| oracle.evaluate(&set)).collect();
    let least = values.iter().copied().fold(f64::MAX, f64::min);
    values.iter().map(|value| value - least).collect()
}

fn bits(set: &[usize]) -> usize {
    set.iter().map(|item| 1 << item).sum()
}

fn pair(table: &[f64]) -> [impl Oracle; 2] {
    [(); 2].map(|()| FromFn::new(ITEMS, |set: &[usize]| table[bits(set)]))
}

fn highest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::MIN, f64::max)
}

#[test]
fn random_half_expects_a_quarter_of_the_optimum() {
    for table in (0..300).map(non_negative_table) {
        let expectation = table.iter().sum::<f64>() / table.len() as f64;
        assert!(expectation >= highest(table) / 4.0);
    }
}

#[test]
fn a_quarter_is_tight_when_all_arcs_run_from_one_side_to_the_other() {
    let arcs: Vec<_> = (0..3).flat_map(|tail| (3..ITEMS).map(move |head| (tail, head, 1.0))).collect();
    let mut cut = Cut::directed(ITEMS, &arcs).unwrap();
    let values: Vec<f64> = subsets(ITEMS).map(|set| cut.evaluate(&set)).collect();
    assert_eq!((values.iter().sum::<f64>() / values.len() as f64, highest(values)), (3.0, 12.0));
}

/// So the means above are its expectations. A fair draw passes 63 on 15 degrees of freedom once in ten million.
#[test]
fn random_half_draws_all_sets_equally_often() {
    let (mut counts, rng) = ([0.0_f64; 16], &mut rng(0));
    (0..16_000).for_each(|_| counts[bits(&random_half(4, rng))] += 1.0);
    assert!(counts.iter().map(|count| (count - 1000.0).powi(2) / 1000.0).sum::<f64>() < 63.0);
}

#[test]
fn double_greedy_reaches_a_third_and_when_randomised_expects_a_half() {
    for table in (0..100).map(non_negative_table) {
        let (mut oracles, optimum) = (pair(&table), highest(table.clone()));
        assert!(table[bits(&double_greedy(&mut oracles))] >= optimum / 3.0 - 1e-9);
        // Each set is the end of one sequence of choices, whose probability is exact.
        let mut expectation = 0.0;
        for (set, value) in table.iter().enumerate() {
            let (mut probability, mut turns) = (1.0, 0..);
            meet(&mut oracles, |adding, dropping| {
                let (adds, chance) =
                    (set >> turns.next().unwrap() & 1 == 1, chance_of_adding(adding, dropping));
                probability *= if adds { chance } else { 1.0 - chance };
                adds
            });
            expectation += probability * value;
        }
        assert!(expectation >= optimum / 2.0 - 1e-9);
    }
}

#[test]
fn auto_finds_the_optimum_and_every_bound_holds() {
    for seed in 0..200 {
        let mut oracles = [(); 2].map(|()| random_function(&mut rng(seed), ITEMS));
        let most = (seed % 2 == 0).then_some(seed as usize / 2 % 9);
        let allowed = subsets(ITEMS).filter(|set| set.len() <= most.unwrap_or(ITEMS));
        let optimum = highest(allowed.map(|set| oracles[0].evaluate(&set)));
        for control in [Control::new(), Control::new().with_time_limit(Duration::from_micros(seed))] {
            let solution =
                solve(&mut oracles, &Options { most, seed, ..Options::default() }, &control).unwrap();
            assert!(solution.selected.len() <= most.unwrap_or(ITEMS));
            assert!(
                solution.bound >= optimum - 1e-8 && solution.certified_bound >= optimum - 1e-12,
                "{seed}"
            );
            assert!(control.has_deadline() || (solution.value - optimum).abs() < 1e-8, "{seed}");
            let again = certified_bound(&mut oracles, most, &solution.certificate).unwrap();
            assert!((again.value - solution.certified_bound).abs() <= again.margin, "{seed}");
        }
    }
}

#[test]
fn any_plane_lies_above_the_function() {
    use rand::seq::SliceRandom;
    for seed in 0..300 {
        let (table, rng) = (non_negative_table(seed), &mut rng(seed));
        let mut plane = Plane { weight: 0.5, order: (0..ITEMS).collect(), set: random_half(ITEMS, rng) };
        plane.order.shuffle(rng);
        let bound = |plane| certified_bound(&mut pair(&table), None, &Certificate::Planes(vec![plane]));
        assert!(bound(plane.clone()).unwrap().value >= highest(table.clone()) - 1e-13);
        plane.order.pop();
        assert!(bound(plane).is_err());
    }
}
