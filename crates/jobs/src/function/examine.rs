//! `submodular lovasz` and `submodular check`.

use std::fmt;

use serde::{Deserialize, Serialize};
use submodular::{Oracle, diminishing_returns, extensions};

use super::description::{Name, PerItem};
use super::{Action, Function};
use crate::cut::NAMES_SHOWN;
use crate::phrase::{list, number};
use crate::{Body, Error, Result};

/// The most samples of a check. `verify` draws them all again.
pub const MOST_SAMPLES: usize = 1_000_000;
/// The arithmetic that the samples take by default: a second or two.
const SAMPLING_WORK: usize = 1 << 30;
/// How far a figure may lie from its recomputed one, as a share of the largest of them.
const TOLERANCE: f64 = 1e-9;

/// A point of the unit cube.
#[derive(Clone, Debug, PartialEq)]
pub enum Point {
    /// A coordinate for each item in turn.
    List(Vec<f64>),
    /// Coordinates by name. The others are 0.
    Named(Vec<(String, f64)>),
}

/// The Lovász extension at a point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extension {
    /// [`Action::Lovasz`].
    pub action: Action,
    /// The coordinate of each item in turn.
    pub point: Vec<f64>,
    /// The extension's value.
    pub value: f64,
    /// For each item, its gain when the items join in decreasing order of their coordinates.
    pub subgradient: Vec<f64>,
    /// The set of least value among those that a threshold on the coordinates gives.
    pub rounded: Vec<String>,
    /// Its value, which is at most `value`.
    pub rounded_value: f64,
}

/// The Lovász extension at `point`, or at the description's own point.
pub fn lovasz(function: &Function, point: Option<Point>) -> Result<Extension> {
    let entries = match point {
        Some(Point::List(list)) => Some(PerItem::List(list)),
        Some(Point::Named(named)) => {
            Some(PerItem::Named(named.into_iter().map(|(name, x)| (Name::Text(name.into()), x)).collect()))
        }
        None => None,
    };
    let point = match entries {
        Some(entries) => {
            function.items.spread(entries).map_err(|fault| Error::invalid(format!("the point: {fault}")))?
        }
        None => function
            .point
            .clone()
            .ok_or_else(|| Error::invalid(formats::message!("give a point, by <point> or in the file")))?,
    };
    let at = extensions::lovasz(&mut function.oracle()?, &point).map_err(Error::invalid)?;
    let (rounded, rounded_value) = (function.items.names(&at.rounded), at.rounded_value);
    Ok(Extension {
        action: Action::Lovasz,
        point,
        value: at.value,
        subgradient: at.subgradient,
        rounded,
        rounded_value,
    })
}

pub(super) fn verify_extension(function: &Function, claimed: &Extension) -> Result<String> {
    let actual = lovasz(function, Some(Point::List(claimed.point.clone()))).map_err(Error::refuted)?;
    let rounded = function.items.find_named(&claimed.rounded).map_err(Error::refuted)?;
    let figures = |at: &Extension, rounded_value| {
        [&[at.value, at.rounded_value, rounded_value], &at.subgradient[..]].concat()
    };
    let of_rounded = function.oracle()?.evaluate(&rounded);
    let lowest = rounded.iter().map(|&item| claimed.point[item]).fold(f64::INFINITY, f64::min);
    let is_threshold_set = claimed.point.iter().filter(|&&x| x >= lowest).count() == rounded.len();
    if !is_threshold_set || !agree(&figures(claimed, of_rounded), &figures(&actual, actual.rounded_value)) {
        let (value, rounded) = (actual.value, actual.rounded_value);
        return Err(Error::refuted(format!(
            "the value is {value} and the rounded value {rounded}; the report differs in those, its subgradient or its set"
        )));
    }
    Ok(format!(
        "the extension has the value {}, with the subgradient and rounding given",
        number(actual.value)
    ))
}

/// What a check of diminishing returns found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// Returns diminish on every set.
    Submodular,
    /// Returns diminished in every sample.
    NotRefuted,
    /// There is a counterexample.
    Refuted,
}

/// An item that gains more after another has joined the set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counterexample {
    /// The smaller set.
    pub set: Vec<String>,
    /// What the larger set has besides.
    pub extra: String,
    /// The item whose gain rises.
    pub item: String,
    /// Its gain on the smaller set.
    pub gain_before: f64,
    /// Its gain on the larger set.
    pub gain_after: f64,
}

/// A check of diminishing returns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// [`Action::Check`].
    pub action: Action,
    /// The number of items.
    pub items: usize,
    /// The random sets that are tried if there are too many items to try them all.
    pub samples: usize,
    /// Seeds the samples.
    pub seed: u64,
    /// What was found.
    pub outcome: Outcome,
    /// The reason for [`Outcome::Refuted`].
    pub counterexample: Option<Counterexample>,
}

/// Looks for an item whose gain rises as the set grows. By default the samples suit the function's size.
pub fn check(function: &Function, samples: Option<usize>, seed: u64) -> Result<Check> {
    let items = function.items.count();
    let affordable = SAMPLING_WORK / function.root.cost(items).saturating_mul(items.max(1));
    let samples = samples.unwrap_or(affordable.clamp(10, 10_000));
    if !(1..=MOST_SAMPLES).contains(&samples) {
        return Err(Error::invalid(format!("the number of samples must be from 1 to {MOST_SAMPLES}")));
    }
    let found = diminishing_returns::check(&mut function.oracle()?, samples, seed);
    Ok(described(function, found, samples, seed))
}

/// Refuses a function whose returns are seen to rise in about 256 calls. Passing proves nothing on over 8 items.
pub fn spot_check(function: &Function) -> Result<()> {
    const MOST_EXHAUSTIVE: usize = 8;
    const SAMPLES: usize = 64;
    let mut oracle = function.oracle()?;
    let found = if oracle.items() <= MOST_EXHAUSTIVE {
        diminishing_returns::check(&mut oracle, SAMPLES, 0)
    } else {
        let found = diminishing_returns::sampled(&mut oracle, SAMPLES, 0);
        found.map_or(diminishing_returns::Outcome::NotRefuted, diminishing_returns::Outcome::Refuted)
    };
    match described(function, found, SAMPLES, 0) {
        check if check.outcome == Outcome::Refuted => {
            Err(Error::invalid(format!("no bound would hold, since {}", check.finding())))
        }
        _ => Ok(()),
    }
}

fn described(function: &Function, found: diminishing_returns::Outcome, samples: usize, seed: u64) -> Check {
    let (outcome, counterexample) = match found {
        diminishing_returns::Outcome::Submodular => (Outcome::Submodular, None),
        diminishing_returns::Outcome::NotRefuted => (Outcome::NotRefuted, None),
        diminishing_returns::Outcome::Refuted(found) => {
            let [extra, item] = [found.extra, found.item].map(|item| function.items.name(item));
            let (set, gain_before, gain_after) =
                (function.items.names(&found.set), found.gain_before, found.gain_after);
            (Outcome::Refuted, Some(Counterexample { set, extra, item, gain_before, gain_after }))
        }
    };
    Check { action: Action::Check, items: function.items.count(), samples, seed, outcome, counterexample }
}

pub(super) fn verify_check(function: &Function, claimed: &Check) -> Result<String> {
    let holds = match (claimed.outcome, &claimed.counterexample) {
        (Outcome::Refuted, Some(found)) => {
            claimed.items == function.items.count() && is_counterexample(function, found)?
        }
        (outcome, None) => {
            let again = check(function, Some(claimed.samples), claimed.seed).map_err(Error::refuted)?;
            outcome != Outcome::Refuted && again == *claimed
        }
        _ => false,
    };
    holds.then(|| claimed.finding()).ok_or_else(|| Error::refuted("the check does not have this outcome"))
}

fn is_counterexample(function: &Function, found: &Counterexample) -> Result<bool> {
    let names = [&found.set[..], &[found.extra.clone(), found.item.clone()]].concat();
    let all = function.items.find_named(&names).map_err(Error::refuted)?;
    let (set, extra, item) = (&all[..found.set.len()], all[found.set.len()], all[found.set.len() + 1]);
    let mut oracle = function.oracle()?;
    let corners =
        [&[][..], &[item], &[extra], &[item, extra]].map(|more| oracle.evaluate(&[set, more].concat()));
    let (before, after) = (corners[1] - corners[0], corners[3] - corners[2]);
    let beside_values = |gains: [f64; 2]| [&gains[..], &corners].concat();
    let has_the_gains =
        agree(&beside_values([found.gain_before, found.gain_after]), &beside_values([before, after]));
    Ok(has_the_gains
        && after > before
        && !agree(&beside_values([before, before]), &beside_values([before, after])))
}

fn agree(claimed: &[f64], actual: &[f64]) -> bool {
    let slack = TOLERANCE * actual.iter().fold(0.0, |most, figure| figure.abs().max(most));
    claimed.len() == actual.len() && claimed.iter().zip(actual).all(|(a, b)| (a - b).abs() <= slack)
}

impl Check {
    fn finding(&self) -> String {
        match (&self.counterexample, self.outcome) {
            (Some(Counterexample { set, extra, item, gain_before, gain_after }), _) => format!(
                "the function is not submodular: {item} adds {} to {{{}}}, and {} once {extra} has joined",
                number(*gain_before),
                list(set, NAMES_SHOWN),
                number(*gain_after),
            ),
            (None, Outcome::Submodular) => "the function is submodular: returns diminish on every set".into(),
            (None, _) => format!(
                "returns diminish in all {} samples; there are too many sets to try each",
                self.samples
            ),
        }
    }
}

impl Body for Extension {
    const COMMAND: &'static str = "submodular";
}

impl Body for Check {
    const COMMAND: &'static str = "submodular";
}

impl fmt::Display for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "The Lovász extension is {} at this point.", number(self.value))?;
        writeln!(f, "Subgradient: {}", list(self.subgradient.iter().map(|&gain| number(gain)), NAMES_SHOWN))?;
        let (set, value) = (list(&self.rounded, NAMES_SHOWN), number(self.rounded_value));
        write!(f, "The best threshold gives {{{set}}}, of value {value}.")
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Checked: {}.", self.finding())
    }
}
