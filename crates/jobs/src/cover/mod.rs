//! `cover`: set cover and its relatives, by name.
//!
//! ```
//! use formats::{Content, cover as files};
//! use jobs::cover::{self, Input, Options};
//!
//! let content = Content::from_bytes("tests.txt", "login: a b\nlogout: b c\nsession: a b c\n")?;
//! let input = Input::from(files::read(&content, &files::Options::default())?);
//! let answer = cover::run(input, &Options::default(), &lp_core::Control::new())?;
//! assert_eq!(answer.body.selected, ["session"]);
//! assert!(answer.body.to_string().starts_with("1 of 3 sets; no cover has fewer"));
//! # Ok::<(), jobs::Error>(())
//! ```

mod input;
mod summary;

use formats::cover::{Kind, Names};
use formats::options::{choice, default};
use formats::{Content, Message};
use lp_core::{Control, Sense};
use serde::{Deserialize, Serialize};
pub use set_cover::Method;
use set_cover::{Certificate, Guarantee};

use crate::saved::{Findings, Given, parse};
use crate::{Claims, Error, Evidence, Result};
use input::Named;
pub use input::{Constraints, Input, Origin};

/// What to solve for, and how.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, clap::Args)]
#[serde(default)]
#[group(skip)]
pub struct Options {
    /// The algorithm; exact goes on until the optimum is proved
    #[arg(long, value_parser = choice::<Method>(), default_value = default::<Method>())]
    pub method: Method,
    /// The seed of all random choices.
    #[arg(from_global)]
    pub seed: u64,
    /// Whether to return the LP's solution too.
    #[arg(skip)]
    pub fractional: bool,
    /// What a cover has to do.
    #[command(flatten)]
    pub constraints: Constraints,
}

/// The report of `cover`.
#[derive(Clone, Debug, Serialize)]
pub struct Body {
    /// What the rows and columns are.
    pub problem: Kind,
    /// How the input was read.
    #[serde(flatten)]
    pub origin: Origin,
    /// What a cover has to do.
    #[serde(flatten)]
    pub constraints: Constraints,
    /// The algorithm.
    pub method: Method,
    /// The seed of all random choices.
    pub seed: u64,
    /// The number of things to cover.
    pub rows: usize,
    /// The number of things to choose from.
    pub columns: usize,
    /// The cost, the bound and the gap.
    #[serde(flatten)]
    pub claims: Claims,
    /// What a textbook method promises and what it gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guarantee: Option<Guarantee>,
    /// The names of the chosen columns, in the input's order.
    pub selected: Vec<String>,
    /// The names of the rows that a partial cover leaves.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<String>,
    /// The proof of the certified bound.
    pub certificate: Certificate,
    #[serde(skip)]
    has_unit_costs: bool,
}

impl crate::Body for Body {
    const COMMAND: &'static str = "cover";
}

/// The report's body, and what goes beside it.
#[derive(Clone, Debug)]
pub struct Answer {
    /// The report's body.
    pub body: Body,
    /// The columns' names with their values in the LP's optimum, if that was asked for and found.
    pub fractional: Option<(Names, Vec<f64>)>,
    /// What was set aside or assumed on the way.
    pub notices: Vec<Message>,
}

/// Finds a cover and a lower bound. A problem with no cover is [`Error::Infeasible`].
pub fn run(mut input: Input, options: &Options, control: &Control) -> Result<Answer> {
    let (origin, mut notices) = (input.origin.clone(), std::mem::take(&mut input.instance.notices));
    let named = Named::new(input, &options.constraints)?;
    let &Options { method, seed, fractional, .. } = options;
    let solution =
        set_cover::solve(&named.problem, &set_cover::Options { method, seed, fractional }, control)
            .map_err(|error| named.explain(error))?;
    if fractional && solution.fractional.is_none() {
        notices
            .push("the run was stopped before the LP was solved, so there is no fractional solution".into());
    }
    let body = Body {
        problem: named.kind,
        origin,
        constraints: options.constraints.clone(),
        method,
        seed,
        rows: named.rows.count(),
        columns: named.columns.count(),
        claims: Claims::of(&solution),
        guarantee: solution.guarantee,
        selected: solution.selected.iter().map(|&column| named.columns.get(column).into_owned()).collect(),
        uncovered: named.uncovered(&solution.selected),
        certificate: solution.certificate,
        has_unit_costs: named.problem.costs().iter().all(|&cost| cost == 1.0),
    };
    Ok(Answer { body, fractional: solution.answer.fractional.map(|values| (named.columns, values)), notices })
}

/// What `verify` reads of a report, beyond the problem's definition.
#[derive(Deserialize)]
struct Saved {
    problem: Kind,
    rows: usize,
    columns: usize,
    guarantee: Option<Guarantee>,
    selected: Vec<String>,
    #[serde(default)]
    uncovered: Vec<String>,
    certificate: Certificate,
}

pub(crate) fn verify(report: &Content, input: Given<'_, Input>) -> Result<Findings> {
    let saved: Saved = parse(report)?;
    let input = match input {
        Given::Memory(input) => input.clone(),
        Given::File(file) => parse::<Origin>(report)?.read_again(report, file)?,
    };
    let (constraints, origin): (Constraints, _) = (parse(report)?, input.origin.clone());
    let named = Named::new(input, &constraints).map_err(Error::refuted)?;
    if (saved.problem, saved.rows, saved.columns) != (named.kind, named.rows.count(), named.columns.count()) {
        return Err(Error::refuted("the report is of a problem of another kind or size"));
    }
    let mut selected = named.find_columns(&saved.selected).map_err(Error::refuted)?;
    selected.sort_unstable();
    let value = set_cover::cost_of_cover(&named.problem, &selected).map_err(|error| named.explain(error))?;
    if saved.uncovered != named.uncovered(&selected) {
        return Err(Error::refuted("the list of what is left uncovered is not that of the answer"));
    }
    let bound = set_cover::certified_bound(&named.problem, &saved.certificate).map_err(Error::refuted)?;
    // The checker rounds towards the safe side at every step, so its bound needs no margin.
    let evidence = Evidence { sense: Sense::Min, value, certified_bound: bound, margin: 0.0 };
    let mut findings = Findings::new(named.statement(&constraints, &origin), evidence);
    let guarantee = saved.guarantee.map(|_| "the method's guarantee and its cost before pruning".into());
    findings.open.not_checked.extend(guarantee);
    Ok(findings)
}
