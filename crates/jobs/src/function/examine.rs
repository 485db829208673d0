//! `submodular lovasz` and `submodular check`.

use std::fmt;

use serde::{Deserialize, Serialize};
use submodular::diminishing_returns::{self, Counterexample};
use submodular::extensions::{self, Lovasz};

use super::{Action, Function, Point};
use crate::cut::NAMES_SHOWN;
use crate::phrase::{list, number};
use crate::{Body, Error, Result};

/// The most samples of a check. `verify` draws them all again.
const MAX_SAMPLES: usize = 1_000_000;
/// The arithmetic that the samples take by default: a second or two.
const SAMPLING_WORK: usize = 1 << 30;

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
    let point = function.coordinates(point)?;
    let point =
        point.ok_or_else(|| Error::invalid(formats::message!("give a point, by <point> or in the file")))?;
    let Lovasz { value, subgradient, rounded, rounded_value } =
        extensions::lovasz(&mut function.oracle()?, &point)?;
    let rounded = function.items().names(&rounded);
    Ok(Extension { action: Action::Lovasz, point, value, subgradient, rounded, rounded_value })
}

pub(super) fn verify_extension(function: &Function, claimed: Extension) -> Result<String> {
    let Extension { point, value, subgradient, rounded, rounded_value, .. } = claimed;
    let rounded = function.items().find(&rounded).map_err(Error::refuted)?;
    let claimed = Lovasz { value, subgradient, rounded, rounded_value };
    let actual =
        extensions::verify_lovasz(&mut function.oracle()?, &point, &claimed).map_err(Error::refuted)?;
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
    pub counterexample: Option<Counterexample<String>>,
}

/// Looks for an item whose gain rises as the set grows. By default the samples suit the function's size.
pub fn check(function: &Function, samples: Option<usize>, seed: u64) -> Result<Check> {
    let items = function.items().count();
    let affordable = SAMPLING_WORK / function.cost().saturating_mul(items.max(1));
    let samples = samples.unwrap_or(affordable.clamp(10, 10_000));
    if !(1..=MAX_SAMPLES).contains(&samples) {
        return Err(Error::invalid(format!("the number of samples must be from 1 to {MAX_SAMPLES}")));
    }
    let (outcome, counterexample) = match diminishing_returns::check(&mut function.oracle()?, samples, seed) {
        diminishing_returns::Outcome::Submodular => (Outcome::Submodular, None),
        diminishing_returns::Outcome::NotRefuted => (Outcome::NotRefuted, None),
        diminishing_returns::Outcome::Refuted(found) => (Outcome::Refuted, Some(named(function, found))),
    };
    Ok(Check { action: Action::Check, items, samples, seed, outcome, counterexample })
}

/// Refuses a function whose returns are seen to rise in about 256 calls. Passing proves nothing on over 8 items.
pub fn spot_check(function: &Function) -> Result<()> {
    let Some(found) = diminishing_returns::spot_check(&mut function.oracle()?) else { return Ok(()) };
    Err(Error::invalid(format!("no bound would hold, since {}", refutation(&named(function, found)))))
}

fn named(function: &Function, found: Counterexample) -> Counterexample<String> {
    let (Counterexample { set, extra, item, gain_before, gain_after }, items) = (found, function.items());
    let [extra, item] = [extra, item].map(|item| items.name(item));
    Counterexample { set: items.names(&set), extra, item, gain_before, gain_after }
}

pub(super) fn verify_check(function: &Function, claimed: &Check) -> Result<String> {
    let holds = match (claimed.outcome, &claimed.counterexample) {
        (Outcome::Refuted, Some(found)) => {
            claimed.items == function.items().count() && is_counterexample(function, found)?
        }
        (outcome, None) => {
            let again = check(function, Some(claimed.samples), claimed.seed).map_err(Error::refuted)?;
            outcome != Outcome::Refuted && again == *claimed
        }
        _ => false,
    };
    holds.then(|| claimed.finding()).ok_or_else(|| Error::refuted("the check does not have this outcome"))
}

fn is_counterexample(function: &Function, found: &Counterexample<String>) -> Result<bool> {
    let Counterexample { set, extra, item, gain_before, gain_after } = found.clone();
    let mut set = function.items().find(&[set, vec![extra, item]].concat()).map_err(Error::refuted)?;
    let pair = set.split_off(set.len() - 2);
    let found = Counterexample { set, extra: pair[0], item: pair[1], gain_before, gain_after };
    Ok(found.holds(&mut function.oracle()?))
}

fn refutation(found: &Counterexample<String>) -> String {
    let Counterexample { set, extra, item, gain_before, gain_after } = found;
    let (set, before, after) = (list(set, NAMES_SHOWN), number(*gain_before), number(*gain_after));
    format!(
        "the function is not submodular: {item} adds {before} to {{{set}}}, and {after} once {extra} has joined"
    )
}

impl Check {
    fn finding(&self) -> String {
        match (&self.counterexample, self.outcome) {
            (Some(found), _) => refutation(found),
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
