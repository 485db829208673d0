//! `submodular maximize` and `submodular minimize`.

use std::fmt;
use std::time::Duration;

use formats::Content;
use formats::options::{choice, default};
use lp_core::{Control, Sense};
use serde::{Deserialize, Serialize};
use submodular::minimize::{self, Bound, Orders};
use submodular::nonmonotone::{self, Method, Plane};
use submodular::{Oracle, cut};

use super::{Action, Function};
use crate::cut::{NAMES_SHOWN, check_repeats, void_guarantee};
use crate::phrase::{list, number};
use crate::saved::parse;
use crate::{Body, Claims, Error, Evidence, Result};

/// The arithmetic that each stage of a maximisation may do without a deadline: about half a second.
const WORK: usize = 1 << 29;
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

/// How to minimise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Minimizer {
    /// Maximum flow where it applies, and otherwise the minimum-norm point.
    #[default]
    Auto,
    /// The minimum-norm point, for any function.
    MinimumNorm,
    /// Maximum flow, for functions made of cuts, coverage and modular ones.
    MaxFlow,
}

/// The proof of a bound. It calls items by their numbers from 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Certificate {
    /// Above any function.
    Planes(Vec<Plane>),
    /// Above a cut plus a modular function.
    Cut(cut::Certificate),
    /// Below any function.
    MinimumNorm(Orders),
    /// Below a function made of cuts, coverage and modular ones: the flow along each edge.
    Flows(Vec<f64>),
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
    let (items, control) = (function.items.count(), &prepared(function, control)?);
    let network = if method == Method::Auto && k.is_none() { function.network()? } else { None };
    let (mut guarantee, mut notices) = (method.guarantee(), Vec::new());
    let found = if let Some(network) =
        network.filter(|network| network.edges() > 0 && !network.has_hidden_vertices())
    {
        nonmonotone::network::solve(&network, seed, control).map_err(Error::invalid)?.map(Certificate::Cut)
    } else {
        let (mut oracles, calls) = (function.oracles()?, WORK / function.root.cost(items));
        let options = nonmonotone::Options { method, most: k, repeats: repeats.unwrap_or(1), calls, seed };
        let found = nonmonotone::solve(&mut oracles, &options, control).map_err(Error::invalid)?;
        // Only a minimisation could show that f is never negative; these are the sets that the proofs lean on.
        let mut is_negative = |set: Vec<usize>| oracles[0].evaluate(&set) < -found.certified.margin;
        if let Some(share) = guarantee.take_if(|_| {
            [Vec::new(), (0..items).collect(), found.selected.clone()].into_iter().any(&mut is_negative)
        }) {
            notices.push(void_guarantee(share, "a function that is never negative, and this one can be"));
        }
        found.map(Certificate::Planes)
    };
    let optimum = Optimum {
        action: Action::Maximize,
        settings: Settings::Maximize { options: *options, guarantee },
        items,
        claims: Claims::new(evidence(Sense::Max, found.value, found.certified), found.bound, found.stopped),
        selected: function.items.names(&found.selected),
        certificate: found.certificate,
    };
    Ok((optimum, notices))
}

/// A set of least value.
pub fn minimize(function: &Function, method: Minimizer, control: &Control) -> Result<Optimum> {
    let control = &prepared(function, control)?;
    let network = if method == Minimizer::MinimumNorm { None } else { function.network()? };
    let (method, found) = match network {
        Some(network) => (Minimizer::MaxFlow, network.minimize(control).map(Certificate::Flows)),
        None if method == Minimizer::MaxFlow => return Err(Error::invalid(NO_NETWORK)),
        None => {
            let found = minimize::minimum_norm_point(&mut function.oracle()?, control);
            (Minimizer::MinimumNorm, found.map(Certificate::MinimumNorm))
        }
    };
    Ok(Optimum {
        action: Action::Minimize,
        settings: Settings::Minimize { method },
        items: function.items.count(),
        claims: Claims::new(
            evidence(Sense::Min, found.value, found.certified),
            found.certified.bound,
            found.stopped,
        ),
        selected: function.items.names(&found.selected),
        certificate: found.certificate,
    })
}

const NO_NETWORK: &str = "flows apply only to functions that are made of coverage, cuts and modular ones";

/// Refuses a function on which no bound would hold, and keeps back time for the report.
fn prepared(function: &Function, control: &Control) -> Result<Control> {
    if let Some(doubt) = &function.doubt {
        return Err(Error::invalid(format!(
            "{doubt}, so no bound would hold; `submodular check` looks for a reason"
        )));
    }
    /// A costly function's report is no longer than this one's.
    const MOST_COST: usize = 100;
    let items = function.items.count();
    let cost = items * function.root.cost(items).min(MOST_COST);
    Ok(control.reserving(Duration::from_secs_f64(SECONDS_PER_COST * cost as f64)))
}

fn evidence(sense: Sense, value: f64, Bound { bound, margin }: Bound) -> Evidence {
    Evidence { sense, value, certified_bound: bound, margin }
}

pub(super) fn verify(function: &Function, report: &Content) -> Result<Evidence> {
    #[derive(Deserialize)]
    struct Saved {
        action: Action,
        k: Option<usize>,
        items: usize,
        selected: Vec<String>,
        certificate: Certificate,
    }
    let Saved { action, k, items, selected, certificate } = parse(report)?;
    if items != function.items.count() {
        return Err(Error::refuted(format!(
            "the function has {} items, not {items}",
            function.items.count()
        )));
    }
    prepared(function, &Control::new()).map_err(Error::refuted)?;
    let selected = function.items.find_named(&selected).map_err(Error::refuted)?;
    if k.is_some_and(|k| selected.len() > k) {
        return Err(Error::refuted(format!("the set has {} items, which is more than k", selected.len())));
    }
    let network = || function.network()?.ok_or_else(|| Error::refuted(NO_NETWORK));
    let (sense, bound) = match (action, &certificate) {
        (Action::Maximize, Certificate::Planes(planes)) => {
            (Sense::Max, nonmonotone::certified_bound(&mut function.oracles()?, k, planes))
        }
        (Action::Maximize, Certificate::Cut(dual)) => {
            (Sense::Max, nonmonotone::network::certified_bound(&network()?, dual))
        }
        (Action::Minimize, Certificate::MinimumNorm(orders)) => {
            (Sense::Min, orders.certified_bound(&mut function.oracle()?))
        }
        (Action::Minimize, Certificate::Flows(flows)) => (Sense::Min, network()?.certified_bound(flows)),
        _ => return Err(Error::refuted("the certificate bounds the function from the wrong side")),
    };
    let value = if matches!(certificate, Certificate::Cut(_) | Certificate::Flows(_)) {
        let mut sides = vec![false; function.items.count()];
        selected.iter().for_each(|&item| sides[item] = true);
        network()?.value(&sides)
    } else {
        function.oracle()?.evaluate(&selected)
    };
    Ok(evidence(sense, value, bound.map_err(Error::refuted)?))
}

impl Body for Optimum {
    const COMMAND: &'static str = "submodular";
}

impl fmt::Display for Optimum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { claims, selected, items, .. } = self;
        let (extreme, side) =
            if claims.sense == Sense::Max { ("Highest", "above") } else { ("Lowest", "below") };
        writeln!(f, "{extreme} value {}, {claims}.", number(claims.value))?;
        if claims.status != lp_core::Status::Optimal {
            writeln!(f, "No set is {side} {}.", number(claims.bound))?;
        }
        write!(f, "The set has {} of the {items} items", selected.len())?;
        if selected.is_empty() { f.write_str(".") } else { write!(f, ": {}", list(selected, NAMES_SHOWN)) }
    }
}
