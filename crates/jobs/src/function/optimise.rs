//! `submodular maximize` and `submodular minimize`.

use std::fmt;
use std::time::Duration;

use formats::Content;
use formats::options::{choice, default};
use lp_core::{Control, Outcome, Sense};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use submodular::function::bound::Bound;
use submodular::{maximize, minimize};

use super::{Action, Function, Method, Minimizer};
use crate::cut::{NAMES_SHOWN, check_repeats, void_guarantee};
use crate::phrase::{list, number};
use crate::saved::parse;
use crate::{Body, Claims, Error, Evidence, Result};

/// Time that is kept back for writing the report, for each unit of the function's cost over all its items.
const SECONDS_PER_COST: f64 = 1e-8;

/// How to maximise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct MaximizeOptions {
    /// How to find the set
    #[arg(long, value_parser = choice::<Method>(), default_value = default::<Method>())]
    pub method: Method,
    /// Choose at most this many items
    #[arg(short)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub k: Option<usize>,
    /// Keep the best of this many draws of a classical method [default: 1]
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<usize>,
    /// The seed of all random choices.
    #[arg(from_global)]
    pub seed: u64,
}

/// The proof of a bound. It calls items by their numbers from 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Certificate {
    /// Of a maximum.
    Upper(maximize::Certificate),
    /// Of a minimum.
    Lower(minimize::Certificate),
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(untagged)]
enum Settings {
    Maximize {
        #[serde(flatten)]
        options: MaximizeOptions,
        guarantee: Option<f64>,
    },
    Minimize {
        method: Minimizer,
    },
}

/// A best set, with the proof of its bound.
#[derive(Clone, Debug, Serialize)]
pub struct Optimum {
    /// Whether it is a maximum or a minimum.
    pub action: Action,
    #[serde(flatten)]
    settings: Settings,
    /// The number of items.
    pub items: usize,
    /// The value and the bounds.
    #[serde(flatten)]
    pub claims: Claims,
    /// The names of the items in the set.
    pub selected: Vec<String>,
    /// The proof of the certified bound.
    pub certificate: Certificate,
}

/// The best set that `options` finds, and the notices that go with it.
pub fn maximize(
    function: &Function,
    options: &MaximizeOptions,
    control: &Control,
) -> Result<(Optimum, Vec<formats::Message>)> {
    let &MaximizeOptions { method, k, repeats, seed } = options;
    check_repeats(repeats, matches!(method, Method::RandomHalf | Method::DoubleGreedy))?;
    let repeats = repeats.unwrap_or(1);
    let for_solver =
        maximize::Options { method, most: k, repeats, seed, ..maximize::Options::for_function(function) };
    let found = maximize::solve_function(function, &for_solver, &prepared(function, control)?)?;
    let voided = method.guarantee().filter(|_| found.guarantee.is_none());
    let notice =
        voided.map(|share| void_guarantee(share, "a function that is never negative, and this one can be"));
    let settings = Settings::Maximize { options: *options, guarantee: found.guarantee };
    let found = found.map(|answer, proof| (answer.selected, Certificate::Upper(proof)));
    Ok((Optimum::new(function, Action::Maximize, settings, found), notice.into_iter().collect()))
}

/// A set of least value.
pub fn minimize(function: &Function, method: Minimizer, control: &Control) -> Result<Optimum> {
    let found = minimize::solve(function, method, &prepared(function, control)?)?;
    let method = match found.certificate {
        minimize::Certificate::Flows(_) => Minimizer::MaxFlow,
        minimize::Certificate::MinimumNorm(_) | minimize::Certificate::Stages(_) => Minimizer::MinimumNorm,
    };
    let found = found.map(|answer, proof| (answer.selected, Certificate::Lower(proof)));
    Ok(Optimum::new(function, Action::Minimize, Settings::Minimize { method }, found))
}

/// Refuses a function on which no bound would hold, and keeps back time for the report.
fn prepared(function: &Function, control: &Control) -> Result<Control> {
    /// A costly function's report is no longer than this one's.
    const MAX_COST: usize = 100;
    let with_advice = |error| Error::invalid(format!("{error}; `submodular check` looks for a reason"));
    function.check_tables().map_err(with_advice)?;
    let cost = function.items().count() * function.cost().min(MAX_COST);
    Ok(control.reserving(Duration::from_secs_f64(SECONDS_PER_COST * cost as f64)))
}

impl Optimum {
    fn new(
        function: &Function,
        action: Action,
        settings: Settings,
        found: Outcome<Vec<usize>, Certificate>,
    ) -> Self {
        let claims = Claims::of(&found);
        let (items, selected) = (function.items().count(), function.items().names(&found.answer));
        Self { action, settings, items, claims, selected, certificate: found.certificate }
    }
}

pub(super) fn verify(function: &Function, action: Action, report: &Content) -> Result<Evidence> {
    let (sense, recomputed) = if action == Action::Maximize {
        let (saved, selected) = Saved::read::<minimize::Certificate>(function, report)?;
        (Sense::Max, maximize::recompute(function, saved.k, &selected, &saved.certificate))
    } else {
        let (saved, selected) = Saved::read::<maximize::Certificate>(function, report)?;
        if saved.k.is_some() {
            return Err(Error::refuted("a minimum has no limit k"));
        }
        (Sense::Min, minimize::recompute(function, &selected, &saved.certificate))
    };
    let (value, Bound { value: certified_bound, margin }) = recomputed.map_err(Error::refuted)?;
    Ok(Evidence { sense, value, certified_bound, margin })
}

/// What a report with the certificate `C` says of its problem and answer.
#[derive(Deserialize)]
struct Saved<C> {
    k: Option<usize>,
    items: usize,
    selected: Vec<String>,
    certificate: C,
}

impl<C: DeserializeOwned> Saved<C> {
    /// The report, and the numbers of its items.
    fn read<Opposite: DeserializeOwned>(function: &Function, report: &Content) -> Result<(Self, Vec<usize>)> {
        let wrong_side = |_| Error::refuted("the certificate bounds the function from the wrong side");
        let saved: Self =
            parse(report).map_err(|error| parse::<Saved<Opposite>>(report).map_or(error, wrong_side))?;
        let items = function.items();
        if saved.items != items.count() {
            return Err(Error::refuted(format!(
                "the function has {} items, not {}",
                items.count(),
                saved.items
            )));
        }
        let selected = items.find(&saved.selected).map_err(Error::refuted)?;
        Ok((saved, selected))
    }
}

impl Body for Optimum {
    const COMMAND: &'static str = "submodular";
}

impl fmt::Display for Optimum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { claims, selected, items, .. } = self;
        let (extreme, side) =
            if claims.sense == Sense::Max { ("Highest", "above") } else { ("Lowest", "below") };
        writeln!(f, "A function of {}", crate::phrase::count(*items, "item"))?;
        writeln!(f, "{extreme} value {}, {claims}.", number(claims.value))?;
        if claims.status != lp_core::Status::Optimal {
            writeln!(f, "No set is {side} {}.", number(claims.bound))?;
        }
        write!(f, "The set has {} of the {items} items", selected.len())?;
        if selected.is_empty() { f.write_str(".") } else { write!(f, ": {}", list(selected, NAMES_SHOWN)) }
    }
}
