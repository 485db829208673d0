//! The functions, the wrappers and the extensions.

use approx::assert_abs_diff_eq;

use super::*;
use crate::function::FromFn;
use crate::function::diminishing_returns::{Outcome, check};
use crate::function::extensions::{lovasz, multilinear};

const EPSILON: f64 = 1e-9;

fn all_cases() -> impl Iterator<Item = Case> {
    (0..4).flat_map(cases)
}

/// E f(R), where R holds each item independently with its probability.
fn expectation(function: &Naive, point: &[f64]) -> f64 {
    let chance = |set: &[usize]| {
        (0..ITEMS).map(|i| if set.contains(&i) { point[i] } else { 1.0 - point[i] }).product::<f64>()
    };
    subsets(ITEMS).map(|set| chance(&set) * function(&set)).sum()
}

#[test]
fn every_function_and_wrapper_is_submodular_and_knows_if_it_is_monotone() {
    for Case { name, mut oracle, naive } in all_cases() {
        assert_eq!(check(&mut oracle, 0, 0), Outcome::Submodular, "{name}");
        let values: Vec<f64> = subsets(ITEMS).map(|set| naive(&set)).collect();
        for (a, b) in (0..values.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            assert!(values[a] + values[b] >= values[a | b] + values[a & b] - EPSILON, "{name}");
            assert!(!oracle.is_monotone() || values[a | b] >= values[a & b] - EPSILON, "{name}");
        }
    }
}

#[test]
fn gains_losses_and_exchanges_equal_differences_of_values() {
    let mut rng = rng(1);
    for Case { name, mut oracle, naive } in all_cases() {
        for _ in 0..40 {
            let (item, set) = (rng.random_range(0..ITEMS), oracle.set().members().to_vec());
            let without = |member| set.iter().copied().filter(|&other| other != member).collect::<Vec<_>>();
            let near =
                |a: f64, b: f64| assert!((a - b).abs() < EPSILON, "{name}: {a} and {b} on {set:?}, {item}");
            near(oracle.value(), naive(&set));
            if set.contains(&item) {
                near(oracle.loss(item), naive(&set) - naive(&without(item)));
                oracle.remove(item);
                continue;
            }
            let (gain, mut overlaps) = (naive(&[&set[..], &[item]].concat()) - naive(&set), Vec::new());
            near(oracle.gain(item), gain);
            near(oracle.gain_bounds(&[item])[0], gain);
            near(oracle.overlaps(item, &mut overlaps), gain);
            for &member in &set {
                let overlap: f64 = overlaps.iter().filter(|pair| pair.0 == member).map(|pair| pair.1).sum();
                near(
                    gain - oracle.loss(member) + overlap,
                    naive(&[without(member), vec![item]].concat()) - naive(&set),
                );
            }
            oracle.add(item);
        }
    }
}

#[test]
fn the_lovasz_extension_agrees_on_sets_and_is_convex() {
    let mut rng = rng(2);
    for Case { name, mut oracle, naive } in all_cases() {
        let set = members(rng.random_range(0..1 << ITEMS));
        let corner: Vec<f64> = (0..ITEMS).map(|item| f64::from(set.contains(&item))).collect();
        assert_abs_diff_eq!(lovasz(&mut oracle, &corner).unwrap().value, naive(&set), epsilon = EPSILON);
        // In tenths, so that coordinates tie and the mean over thresholds is a finite sum.
        let mut tenths =
            || (0..ITEMS).map(|_| f64::from(rng.random_range(0..=10)) / 10.0).collect::<Vec<_>>();
        let (x, y) = (tenths(), tenths());
        let level = |theta: f64| naive(&(0..ITEMS).filter(|&item| x[item] >= theta).collect::<Vec<_>>());
        let middle: Vec<f64> = x.iter().zip(&y).map(|(x, y)| 0.3 * x + 0.7 * y).collect();
        let [at_x, at_y, at_middle] = [&x, &y, &middle].map(|point| lovasz(&mut oracle, point).unwrap());
        let mean = (0..10).map(|step| level(0.05 + f64::from(step) / 10.0)).sum::<f64>() / 10.0;
        assert_abs_diff_eq!(at_x.value, mean, epsilon = EPSILON);
        assert!(at_middle.value <= 0.3 * at_x.value + 0.7 * at_y.value + EPSILON, "{name}");
        let rise: f64 = (0..ITEMS).map(|item| at_x.subgradient[item] * (y[item] - x[item])).sum();
        assert!(at_y.value >= at_x.value + rise - EPSILON, "{name}");
        assert_abs_diff_eq!(at_x.rounded_value, naive(&at_x.rounded), epsilon = EPSILON);
        assert!(at_x.rounded_value <= at_x.value + EPSILON, "{name}");
    }
}

#[test]
fn keeping_each_item_with_probability_p_keeps_that_share_of_the_value() {
    let mut rng = rng(3);
    for Case { name, mut oracle, .. } in all_cases() {
        let (a, p) = (members(rng.random_range(0..1 << ITEMS)), rng.random::<f64>());
        let expected = subsets(a.len()).map(|kept| {
            let chance = p.powi(kept.len() as i32) * (1.0 - p).powi((a.len() - kept.len()) as i32);
            chance * oracle.evaluate(&kept.iter().map(|&place| a[place]).collect::<Vec<_>>())
        });
        let expected: f64 = expected.sum();
        assert!(expected >= (1.0 - p) * oracle.evaluate(&[]) + p * oracle.evaluate(&a) - EPSILON, "{name}");
    }
}

/// Five standard errors on fifty functions: a right estimator fails for about one seed in 30,000.
#[test]
fn the_sampled_multilinear_extension_is_near_the_exact_one() {
    let mut rng = rng(4);
    for Case { name, mut oracle, naive } in cases(0) {
        let point: Vec<f64> = (0..ITEMS).map(|_| rng.random_range(0.2..0.8)).collect();
        let estimate = multilinear(&mut oracle, &point, 2000, 0).unwrap();
        assert!(
            (estimate.mean - expectation(&naive, &point)).abs() <= 5.0 * estimate.standard_error + EPSILON,
            "{name}"
        );
        assert!(estimate.standard_error < 0.5, "{name}");
    }
}

#[test]
fn a_counterexample_is_a_true_one_on_small_and_large_ground_sets() {
    let pair_bonus = |set: &[usize]| {
        (set.len() as f64).sqrt() + f64::from(set.iter().filter(|&&item| item < 5).count() > 1)
    };
    for items in [6, 60] {
        let Outcome::Refuted(found) = check(&mut FromFn::new(items, pair_bonus), 5000, 0) else {
            panic!("{items}")
        };
        let value = |added: &[usize]| pair_bonus(&[&found.set[..], added].concat());
        assert_eq!(found.gain_before, value(&[found.item]) - value(&[]));
        assert_eq!(found.gain_after, value(&[found.extra, found.item]) - value(&[found.extra]));
        assert!(found.gain_after > found.gain_before);
    }
    assert_eq!(
        check(&mut FromFn::new(60, |set: &[usize]| (set.len() as f64).sqrt()), 500, 0),
        Outcome::NotRefuted
    );
}

#[test]
fn data_that_would_break_submodularity_is_refused() {
    let negative = || Matrix::F64(Dense::new(1, 2, vec![1.0, -2.0]).unwrap());
    let message = Features::square_root(negative()).unwrap_err().to_string();
    assert_eq!(
        message,
        "row 1, column 2 is -2.0, and the features objective needs entries that are not negative"
    );
    assert!(FacilityLocation::new(&negative()).is_err());
    assert!(Features::coverage(Matrix::F64(Dense::new(1, 1, vec![f64::NAN]).unwrap())).is_err());
    assert!(Cut::directed(2, &[(0, 1, -1.0)]).is_err());
    assert!(Sum::new(vec![(-1.0, Modular::new(vec![1.0]).unwrap())]).is_err());
    let lopsided = Matrix::F64(Dense::new(2, 2, vec![1.0, 0.2, 0.7, 1.0]).unwrap());
    assert!(Similarity::new(lopsided, Metric::Precomputed, None).is_err());
}
