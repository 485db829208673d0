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
//! assert!(answer.body.to_string().starts_with("3 sets of 3 elements\n1 of 3 sets; no cover has fewer"));
//! # Ok::<(), jobs::Error>(())
//! ```

mod input;
mod named;
mod sites;
mod summary;

use formats::cover::{Kind, Names};
use formats::options::{choice, default};
use formats::{Content, Message};
use lp_core::Control;
use serde::{Deserialize, Serialize};
pub use set_cover::Method;
use set_cover::{Certificate, Guarantee};

use crate::saved::{Findings, Given, parse};
use crate::{Claims, Error, Evidence, Result};
pub use input::{Constraints, Input, Origin};
use named::Named;
pub use sites::Sites;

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
    /// Whether to return the duals of the LP without upper bounds.
    #[arg(skip)]
    pub duals: bool,
    /// Whether to draw the coverage against the cost.
    #[arg(skip)]
    pub plot: bool,
    /// List first the choice that covers the most for its cost, and so on
    #[arg(long)]
    pub order: bool,
    /// The names of an answer to start from.
    #[arg(skip)]
    pub start: Vec<String>,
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
    /// Under a budget, the cost of what is chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// What a textbook method promises and what it gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guarantee: Option<Guarantee>,
    /// The names of the chosen columns, in the input's order unless [`Options::order`] is set.
    pub selected: Vec<String>,
    /// The names of the rows that a partial cover leaves.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<String>,
    /// The proof of the certified bound.
    pub certificate: Certificate,
    #[serde(skip)]
    has_unit_costs: bool,
    #[serde(skip)]
    is_partition: bool,
    /// Under a budget, the weight of all rows.
    #[serde(skip)]
    total_weight: f64,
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
    /// The rows' names with their prices, if those were asked for and found.
    pub duals: Option<(Names, Vec<f64>)>,
    /// An SVG image of the coverage against the cost, if it was asked for.
    pub plot: Option<String>,
    /// What was set aside or assumed on the way.
    pub notices: Vec<Message>,
}

/// Finds a cover and a lower bound. A problem with no cover is [`Error::Infeasible`].
pub fn run(mut input: Input, options: &Options, control: &Control) -> Result<Answer> {
    let mut notices = std::mem::take(&mut input.instance.notices);
    let named = Named::new(input, &options.constraints)?;
    let &Options { method, seed, fractional, .. } = options;
    let solver = set_cover::Options { method, seed, fractional, start: named.find_start(&options.start)? };
    let duals = options.duals.then(|| set_cover::duals(&named.problem, control)).transpose();
    let duals = duals.map_err(|error| named.explain(error))?;
    let solution =
        set_cover::solve(&named.problem, &solver, control).map_err(|error| named.explain(error))?;
    if fractional && solution.fractional.is_none() {
        notices
            .push("the run was stopped before the LP was solved, so there is no fractional solution".into());
    }
    if duals == Some(None) {
        notices.push("the run was stopped before the LP was solved, so there are no duals".into());
    }
    let stages =
        (options.order || options.plot).then(|| set_cover::order(&named.problem, &solution.selected));
    let plot = stages.as_ref().filter(|_| options.plot).map(|stages| named.plot(stages));
    let selected = match stages.filter(|_| options.order) {
        Some(stages) => stages.iter().map(|stage| stage.column).collect(),
        None => solution.selected.clone(),
    };
    let body = Body {
        problem: named.kind,
        origin: named.origin.clone(),
        constraints: options.constraints.clone(),
        method,
        seed,
        rows: named.rows.count(),
        columns: named.columns.count(),
        claims: Claims::of(&solution),
        cost: named.spent(&solution.selected),
        guarantee: solution.guarantee,
        selected: selected.iter().map(|&column| named.columns.get(column).into_owned()).collect(),
        uncovered: named.uncovered(&solution.selected),
        certificate: solution.certificate,
        has_unit_costs: named.problem.costs().iter().all(|&cost| cost == 1.0),
        is_partition: !named.problem.exact_rows().is_empty(),
        total_weight: named.total_weight(),
    };
    let fractional = solution.answer.fractional.map(|values| (named.columns, values));
    Ok(Answer { body, fractional, duals: duals.flatten().map(|values| (named.rows, values)), plot, notices })
}

/// What `verify` reads of a report, beyond the problem's definition.
#[derive(Deserialize)]
struct Saved {
    problem: Kind,
    rows: usize,
    columns: usize,
    cost: Option<f64>,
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
    let constraints: Constraints = parse(report)?;
    let named = Named::new(input, &constraints).map_err(Error::refuted)?;
    if (saved.problem, saved.rows, saved.columns) != (named.kind, named.rows.count(), named.columns.count()) {
        return Err(Error::refuted("the report is of a problem of another kind or size"));
    }
    let mut selected = named.find_columns(&saved.selected).map_err(Error::refuted)?;
    selected.sort_unstable();
    let value = set_cover::value_of(&named.problem, &selected).map_err(|error| named.explain(error))?;
    if saved.uncovered != named.uncovered(&selected) {
        return Err(Error::refuted("the list of what is left uncovered is not that of the answer"));
    }
    if saved.cost != named.spent(&selected) {
        return Err(Error::refuted("the cost is not that of the answer"));
    }
    let bound = set_cover::certified_bound(&named.problem, &saved.certificate).map_err(Error::refuted)?;
    // The checker rounds towards the safe side at every step, so its bound needs no margin.
    let evidence = Evidence { sense: named.problem.sense(), value, certified_bound: bound, margin: 0.0 };
    let mut findings = Findings::new(named.statement(&constraints), evidence);
    let guarantee = saved.guarantee.map(|_| "the method's guarantee and its cost before pruning".into());
    findings.open.not_checked.extend(guarantee);
    Ok(findings)
}
