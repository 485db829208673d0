use std::time::Duration;

use lp_core::random::Stream;
use lp_core::{Control, Stopped};
use rand::RngExt;

use super::*;
use crate::function::Edge;
use crate::function::bound::Bound;
use crate::function::builtin::{Cut, FacilityLocation, Features, LogDet, Modular};
use crate::function::unconstrained::random_half;
use crate::function::wrappers::{Complement, Pinned, Sum};
use crate::function::{Metric, Oracle, Similarity, Subset};
use crate::tests::{random_rows, rng, subsets};

type AnyOracle = Box<dyn Oracle>;

/// Whole numbers half of the time, so that there are ties.
fn random_numbers(rng: &mut Stream, count: usize, range: std::ops::Range<f64>) -> Vec<f64> {
    let is_whole = rng.random();
    (0..count)
        .map(|_| rng.random_range(range.clone()))
        .map(|x| if is_whole { x.round() } else { x })
        .collect()
}

fn cut_in_both_forms(items: usize, edges: &[Edge], is_directed: bool) -> (Network<'static>, AnyOracle) {
    let wide: Vec<_> = edges.iter().map(|&(u, v, weight)| (u as usize, v as usize, weight)).collect();
    let oracle = if is_directed { Cut::directed(items, &wide) } else { Cut::undirected(items, &wide) };
    (Network::cut(items, edges.to_vec(), is_directed).unwrap(), Box::new(oracle.unwrap()))
}

fn plus_modular(
    (mut network, oracle): (Network<'static>, AnyOracle),
    weights: Vec<f64>,
) -> (Network<'static>, AnyOracle) {
    network.add(Network::modular(weights.clone(), 0.0).unwrap()).unwrap();
    let terms: Vec<(f64, AnyOracle)> = vec![(1.0, oracle), (1.0, Box::new(Modular::new(weights).unwrap()))];
    (network, Box::new(Sum::new(terms).unwrap()))
}

/// A cut plus a modular function within some wrappers, and the same function as an oracle.
fn random_network(rng: &mut Stream, items: usize) -> (Network<'static>, AnyOracle) {
    let weights = random_numbers(rng, 2 * items, 0.0..2.0);
    let mut end = || rng.random_range(0..items as u32);
    let edges: Vec<Edge> = weights.into_iter().map(|weight| (end(), end(), weight)).collect();
    let cut = cut_in_both_forms(items, &edges, rng.random());
    let both = plus_modular(cut, random_numbers(rng, items, -3.0..3.0));
    wrapped(rng, both)
}

fn wrapped(
    rng: &mut Stream,
    (mut network, mut oracle): (Network<'static>, AnyOracle),
) -> (Network<'static>, AnyOracle) {
    let items = network.items();
    for _ in 0..rng.random_range(0..3) {
        let half = Subset::of(items, &random_half(items, rng)).unwrap();
        oracle = match rng.random_range(0..4) {
            0 => (network.complement(), Box::new(Complement::new(oracle)) as AnyOracle).1,
            1 => (network.scale(0.3).unwrap(), Box::new(Sum::new(vec![(0.3, oracle)]).unwrap())).1,
            2 => (network.pin(&half, true), Box::new(Pinned::union(oracle, half.members()).unwrap())).1,
            _ => {
                (network.pin(&half, false), Box::new(Pinned::intersection(oracle, &half.others()).unwrap())).1
            }
        };
    }
    (network, oracle)
}

/// A sum of built-in functions, less prices that leave neither the empty set nor the whole one best.
pub(crate) fn random_function(rng: &mut Stream, items: usize) -> AnyOracle {
    let mut terms: Vec<(f64, AnyOracle)> = vec![(rng.random_range(0.0..1.0), random_network(rng, items).1)];
    for _ in 0..rng.random_range(1..4) {
        let rows = random_rows(rng, items, 5, 0.6).into();
        let term: AnyOracle = match rng.random_range(0..5) {
            0 => Box::new(Features::coverage(rows).unwrap().oracle()),
            1 => Box::new(Features::square_root(rows).unwrap().oracle()),
            2 => Box::new(Features::budget_additive(rows, 3.0).unwrap().oracle()),
            3 => Box::new(FacilityLocation::new(&rows).unwrap()),
            _ => Box::new(LogDet::new(Similarity::new(rows, Metric::Cosine, None).unwrap())),
        };
        terms.push((1.0, if rng.random_bool(0.2) { Box::new(Complement::new(term)) } else { term }));
    }
    let mut worth = Sum::new(terms).unwrap();
    // A price near an item's gain on some set leaves it open whether the item pays.
    let mut price = |item: usize| {
        let others: Vec<_> = random_half(items, rng).into_iter().filter(|&other| other != item).collect();
        worth.evaluate(&others);
        rng.random_range(-1.0..1.0) - worth.gain(item)
    };
    let prices = Modular::new((0..items).map(&mut price).collect()).unwrap();
    Box::new(Sum::new(vec![(1.0, Box::new(worth) as AnyOracle), (1.0, Box::new(prices))]).unwrap())
}

fn brute_force(oracle: &mut impl Oracle) -> f64 {
    subsets(oracle.items()).map(|set| oracle.evaluate(&set)).fold(f64::MAX, f64::min)
}

#[test]
fn the_minimum_norm_point_agrees_with_brute_force_on_a_thousand_functions() {
    let mut proper = 0;
    for seed in 0..1000 {
        let items = 3 + seed as usize % 9;
        let mut oracle = random_function(&mut rng(seed), items);
        let (optimum, solution) =
            (brute_force(&mut oracle), minimum_norm_point(&mut oracle, &Control::new()));
        assert!((oracle.evaluate(&solution.selected) - optimum).abs() < 1e-9, "{seed}");
        let Bound { value: bound, margin } = solution.certificate.certified_bound(&mut oracle).unwrap();
        assert!(
            bound <= optimum + 1e-12 && optimum - bound <= 1e-9 && margin <= 1e-9,
            "{seed}: {bound}, {optimum}"
        );
        assert_eq!(solution.stopped, Stopped::Proved, "{seed}");
        proper += usize::from((1..items).contains(&solution.selected.len()));
    }
    assert!(proper > 300, "only {proper} minimisers were neither empty nor everything");
}

#[test]
fn maximum_flow_finds_the_smallest_minimiser_of_a_thousand_networks() {
    for seed in 0..1000 {
        let items = 1 + seed as usize % 9;
        let (network, mut oracle) = random_network(&mut rng(seed), items);
        let (optimum, solution) = (brute_force(&mut oracle), network.minimize(&Control::new()));
        assert!((solution.value - optimum).abs() < 1e-9 && solution.stopped == Stopped::Proved, "{seed}");
        assert!((oracle.evaluate(&solution.selected) - optimum).abs() < 1e-9, "{seed}");
        assert_eq!(network.certified_bound(&solution.certificate).unwrap().value, solution.certified_bound);
        // Weights that were scaled are rounded, and may break a tie either way.
        if solution.certificate.iter().all(|flow| flow.fract() == 0.0) && optimum.fract() == 0.0 {
            let mut minimisers = subsets(items).filter(|set| oracle.evaluate(set) == optimum);
            assert!(minimisers.all(|set| solution.selected.iter().all(|item| set.contains(item))), "{seed}");
        }
    }
}

#[test]
fn coverage_within_sums_and_wrappers_is_a_network() {
    for seed in 0..500 {
        let (rng, items) = (&mut rng(seed), 1 + seed as usize % 7);
        let mut both = random_network(rng, items);
        for _ in 0..2 {
            let (rows, weights) = (random_rows(rng, items, 5, 0.6), random_numbers(rng, 5, 0.0..3.0));
            let coverage = Features::weighted_coverage(rows.into(), weights).unwrap();
            let (mut network, oracle) =
                wrapped(rng, (Network::coverage(&coverage).unwrap(), Box::new(coverage.oracle())));
            network.add(both.0).unwrap();
            both = wrapped(rng, (network, Box::new(Sum::new(vec![(1.0, oracle), (1.0, both.1)]).unwrap())));
        }
        let (network, mut oracle) = both;
        for set in subsets(items) {
            let sides: Vec<bool> = (0..items).map(|item| set.contains(&item)).collect();
            assert!((network.value(&sides) - oracle.evaluate(&set)).abs() < 1e-9, "{seed}");
        }
        let (optimum, solution) = (brute_force(&mut oracle), network.minimize(&Control::new()));
        assert!((oracle.evaluate(&solution.selected) - optimum).abs() < 1e-9, "{seed}");
        assert!((solution.value - optimum).abs() < 1e-9 && solution.stopped == Stopped::Proved, "{seed}");
        assert!(
            (network.certified_bound(&solution.certificate).unwrap().value - optimum).abs() < 1e-9,
            "{seed}"
        );
    }
}

/// Strong edges and few terminals make long paths and deep trees.
#[test]
fn both_methods_agree_on_grids() {
    const SIDE: u32 = 12;
    for seed in 0..12 {
        let (rng, items) = (&mut rng(seed), (SIDE * SIDE) as usize);
        let steps = (0..SIDE * SIDE)
            .flat_map(|cell| [1, SIDE, SIDE * SIDE - 1].map(|step| (cell, (cell + step) % (SIDE * SIDE))));
        let edges: Vec<Edge> =
            steps.zip(random_numbers(rng, 3 * items, 0.0..4.0)).map(|((u, v), w)| (u, v, w)).collect();
        let weights = random_numbers(rng, items, -30.0..30.0)
            .iter()
            .map(|w| w * f64::from(rng.random_bool(0.2)))
            .collect();
        let (network, mut oracle) = plus_modular(cut_in_both_forms(items, &edges, seed % 2 == 0), weights);
        let (by_flow, by_norm) =
            (network.minimize(&Control::new()), minimum_norm_point(&mut oracle, &Control::new()));
        assert_eq!([by_flow.stopped, by_norm.stopped], [Stopped::Proved; 2], "{seed}");
        assert!((by_flow.value - by_norm.value).abs() < 1e-8, "{seed}");

        let hurried = minimum_norm_point(
            &mut oracle,
            &Control::new().with_time_limit(Duration::from_micros(100 * seed)),
        );
        assert!(hurried.certificate.certified_bound(&mut oracle).unwrap().value <= by_flow.value);
    }
}

/// The bound comes from the flows alone, so a proof shows that both are right.
#[test]
fn networks_with_hubs_are_proved() {
    for seed in 0..200 {
        let rng = &mut rng(seed);
        let weights = random_numbers(rng, 400, 0.0..3.0);
        let mut end = || (100.0 * rng.random::<f64>().powi(3)) as u32;
        let edges: Vec<Edge> = weights.into_iter().map(|weight| (end(), end(), weight)).collect();
        let (network, _) =
            plus_modular(cut_in_both_forms(100, &edges, seed % 2 == 0), random_numbers(rng, 100, -3.0..3.0));
        assert_eq!(network.minimize(&Control::new()).stopped, Stopped::Proved, "{seed}");
    }
}

/// From edges too weak to matter, where joining the stripes is all that is left, to ones so strong that it fails.
#[test]
fn images_in_stripes_are_proved_alike_on_any_number_of_threads() {
    const WIDTH: u32 = 8;
    let pools = [1, 3].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    for seed in 0..300 {
        let (rng, strength) = (&mut rng(seed), 1.0 + (seed % 30) as f64);
        let pairs = (0..600 - WIDTH).flat_map(|cell| [(cell, cell + 1), (cell + WIDTH, cell)]);
        let edges: Vec<Edge> =
            pairs.zip(random_numbers(rng, 1200, 0.0..strength)).map(|((u, v), w)| (u, v, w)).collect();
        let (network, _) =
            plus_modular(cut_in_both_forms(600, &edges, seed % 4 == 0), random_numbers(rng, 600, -5.0..5.0));
        let [alone, shared] = pools.each_ref().map(|pool| pool.install(|| network.minimize(&Control::new())));
        assert!(alone.stopped == Stopped::Proved && alone == shared, "{seed}");

        let hurried = network.minimize(&Control::new().with_time_limit(Duration::from_micros(seed)));
        assert!(network.certified_bound(&hurried.certificate).unwrap().value <= alone.value + 1e-9, "{seed}");
    }
}

#[test]
fn a_minimum_of_zero_is_proved_within_the_margin() {
    let ring: Vec<Edge> = (0..60).map(|item| (item, (item + 1) % 60, 0.1 + f64::from(item) / 7.0)).collect();
    let solution = minimum_norm_point(&mut cut_in_both_forms(60, &ring, false).1, &Control::new());
    assert!(solution.value.abs() < 1e-12 && solution.stopped == Stopped::Proved);
}

#[test]
fn broken_certificates_are_refused() {
    let (network, mut oracle) = cut_in_both_forms(2, &[(0, 1, 1.0)], true);
    for flows in [&[][..], &[f64::NAN]] {
        assert!(network.certified_bound(flows).is_err());
    }
    assert_eq!(network.certified_bound(&[1.5]), network.certified_bound(&[1.0]));
    for (order, weights) in
        [(vec![0], vec![1.0]), (vec![0, 0], vec![1.0]), (vec![0, 1], vec![-1.0]), (vec![0, 1], vec![])]
    {
        assert!(Orders { orders: vec![order], weights }.certified_bound(&mut oracle).is_err());
    }
}
