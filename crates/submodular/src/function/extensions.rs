//! Two continuous functions on the unit cube that agree with a set function at its corners.

use lp_core::random::stream;
use rand::RngExt;

use crate::Result;
use crate::error::ensure;
use crate::function::{Oracle, Subset};
use crate::numeric::agree;

/// The Lovász extension at a point.
#[derive(Clone, Debug, PartialEq)]
pub struct Lovasz {
    /// f̂(z) = E f({i : zᵢ ≥ θ}), for θ uniform in [0, 1].
    pub value: f64,
    /// A subgradient g of f̂ at z, with f̂(z) = f(∅) + g·z.
    pub subgradient: Vec<f64>,
    /// The set {i : zᵢ ≥ θ} of least value, over all thresholds θ.
    pub rounded: Vec<usize>,
    /// The value of `rounded`, which is at most `value`.
    pub rounded_value: f64,
}

/// The Lovász extension at `point`, which is convex exactly when f is submodular (Lovász 1983). Takes one sort
/// and n additions.
///
/// ```
/// use submodular::{extensions::lovasz, functions::Cut};
///
/// let at = lovasz(&mut Cut::undirected(2, &[(0, 1, 1.0)])?, &[0.75, 0.25])?;
/// assert_eq!((at.value, at.subgradient), (0.5, vec![1.0, -1.0]));
/// # Ok::<(), submodular::Error>(())
/// ```
pub fn lovasz(oracle: &mut impl Oracle, point: &[f64]) -> Result<Lovasz> {
    check_point(oracle.items(), point)?;
    let mut order: Vec<usize> = (0..point.len()).collect();
    order.sort_by(|&a, &b| point[b].total_cmp(&point[a]));
    let values = prefix_values(oracle, &order);
    let mut subgradient = vec![0.0; point.len()];
    let (mut value, mut lowest) = (values[0], 0);
    for (place, &item) in order.iter().enumerate() {
        subgradient[item] = values[place + 1] - values[place];
        value += subgradient[item] * point[item];
        let ends_level = order.get(place + 1).is_none_or(|&next| point[next] < point[item]);
        if ends_level && values[place + 1] < values[lowest] {
            lowest = place + 1;
        }
    }
    order.truncate(lowest);
    Ok(Lovasz { value, subgradient, rounded: order, rounded_value: values[lowest] })
}

/// Refutes `claimed` unless it is the Lovász extension at `point`, which it returns as recomputed.
pub fn verify_lovasz(oracle: &mut impl Oracle, point: &[f64], claimed: &Lovasz) -> Result<Lovasz> {
    let actual = lovasz(oracle, point)?;
    Subset::claimed(point.len(), &claimed.rounded)?;
    let figures = |at: &Lovasz, of_set| [&[at.value, at.rounded_value, of_set], &at.subgradient[..]].concat();
    oracle.evaluate(&[]);
    let of_set = oracle.evaluate(&claimed.rounded);
    let lowest = claimed.rounded.iter().map(|&item| point[item]).fold(f64::INFINITY, f64::min);
    let is_threshold_set = point.iter().filter(|&&x| x >= lowest).count() == claimed.rounded.len();
    ensure!(
        is_threshold_set && agree(&figures(claimed, of_set), &figures(&actual, actual.rounded_value)),
        Refuted,
        "the value is {} and the rounded value {}; the report differs in those, its subgradient or its set",
        actual.value,
        actual.rounded_value
    );
    Ok(actual)
}

/// f on each prefix of `order`, from the empty one to the whole. For an order of all items, the differences
/// are a vertex of the base polytope (Edmonds 1970).
pub(crate) fn prefix_values(oracle: &mut (impl Oracle + ?Sized), order: &[usize]) -> Vec<f64> {
    let mut values = vec![oracle.evaluate(&[])];
    for &item in order {
        oracle.add(item);
        values.push(oracle.value());
    }
    values
}

/// A mean of random samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// The estimated standard deviation of the mean.
    pub standard_error: f64,
}

/// The multilinear extension F(x) = E f(R), where R holds each item i independently with probability xᵢ,
/// estimated from two or more samples.
pub fn multilinear(oracle: &mut impl Oracle, point: &[f64], samples: usize, seed: u64) -> Result<Estimate> {
    check_point(oracle.items(), point)?;
    ensure!(samples >= 2, Invalid, "an estimate and its error need at least 2 samples");
    let mut rng = stream(seed, "multilinear", 0);
    // Welford's recurrence, which keeps a small variance beside a large mean.
    let (mut mean, mut squares) = (0.0, 0.0);
    for count in 1..=samples {
        let set: Vec<usize> = (0..point.len()).filter(|&item| rng.random_bool(point[item])).collect();
        let value = oracle.evaluate(&set);
        let surprise = value - mean;
        mean += surprise / count as f64;
        squares += surprise * (value - mean);
    }
    Ok(Estimate { mean, standard_error: (squares / (samples - 1) as f64 / samples as f64).sqrt() })
}

fn check_point(items: usize, point: &[f64]) -> Result<()> {
    ensure!(point.len() == items, Invalid, "the point has {} coordinates for {items} items", point.len());
    for (item, coordinate) in point.iter().enumerate() {
        ensure!(
            (0.0..=1.0).contains(coordinate),
            Invalid,
            "coordinate {item} is {coordinate}, not from 0 to 1"
        );
    }
    Ok(())
}
