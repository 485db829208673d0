//! `select`: the rows that best stand for, cover or diversify a table.

mod assignments;
mod command;
mod files;
mod question;
mod report;
mod stream;
mod verify;

use formats::matrix::Table;
use formats::message;
use formats::options::{bytes, choice, default, size};
use lp_core::Control;
use serde::{Deserialize, Serialize};

pub use command::{Input, Outputs, Rows, execute};
pub use files::{Files, Further};
pub use question::{LIMITS, Objective, Question};
pub(crate) use report::write_bounds;
pub use report::{Pick, Selection};
use stream::{refuse_extras, run_stream};
pub use submodular::Metric;
use submodular::select::CONFIDENCE;
pub(crate) use verify::verify;

use crate::{Claims, Error, Result};

/// Stochastic greedy's ε unless another is given: within 1% of greedy's guarantee, for 4.6 gains a row.
const EPSILON: f64 = 0.01;

/// The way to pick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// A start that is improved by swaps, and the tightest bound.
    #[default]
    Auto,
    /// The exact greedy sequence.
    Greedy,
    /// Greedy on random samples.
    Stochastic,
    /// Facility location in time that is linear in the rows, with a likely bound in place of a certificate.
    Fast,
    /// A few passes, in memory that does not grow with the number of rows.
    Stream,
}

/// How to solve; none of this changes the problem.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, clap::Args)]
#[serde(default)]
#[group(skip)]
pub struct Options {
    /// The way to pick
    #[arg(long, value_parser = choice::<Method>(), default_value = default::<Method>())]
    pub method: Method,
    /// Stochastic greedy samples (n/k)·ln(1/ε) rows for each pick [default: 0.01]
    #[arg(long, value_name = "E")]
    pub epsilon: Option<f64>,
    /// The seed of all random choices.
    #[arg(from_global)]
    pub seed: u64,
    /// The most memory for facility location, log-det or saturated coverage, the matrix included, such as 500M [default: the data and 1200M]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    #[serde(deserialize_with = "bytes")]
    pub memory: Option<usize>,
}

impl Options {
    fn for_solver(&self) -> Result<submodular::Options> {
        let method = match (self.method, self.epsilon) {
            (Method::Stochastic, epsilon) => {
                submodular::Method::Stochastic { epsilon: epsilon.unwrap_or(EPSILON) }
            }
            (_, Some(_)) => {
                return Err(Error::invalid(message!("<epsilon> applies only to <method=stochastic>")));
            }
            (Method::Fast, None) => submodular::Method::Fast,
            (Method::Greedy, None) => submodular::Method::Greedy,
            (Method::Auto | Method::Stream, None) => submodular::Method::Auto,
        };
        Ok(submodular::Options { method, seed: self.seed, memory: self.memory })
    }
}

/// The rows to pick from, and what else is known about them.
#[derive(Clone, Debug)]
pub struct Data<'a> {
    /// The rows. Its notices are all that reading has to tell.
    pub table: Table<'a>,
    /// For facility location, other rows that the picks are to stand for.
    pub target: Option<Table<'a>>,
    /// The cost of each row.
    pub costs: Option<Vec<f64>>,
    /// The group of each row.
    pub groups: Option<Vec<String>>,
    /// For facility location, how many times each row to stand for counts.
    pub weights: Option<Vec<f64>>,
    /// For facility location, what picking each row adds to the cost.
    pub penalties: Option<Vec<f64>>,
}

impl<'a> From<Table<'a>> for Data<'a> {
    fn from(table: Table<'a>) -> Self {
        Self { table, target: None, costs: None, groups: None, weights: None, penalties: None }
    }
}

/// Picks rows that are in memory.
pub fn run(data: &Data, question: &Question, options: &Options, control: &Control) -> Result<Selection> {
    if options.method == Method::Stream {
        refuse_extras(data.weights.is_some() || data.penalties.is_some())?;
        let mut replay = |visit: &mut dyn FnMut(&Table) -> Result<()>| visit(&data.table);
        return run_stream(
            &mut replay,
            data.target.as_ref().map(|target| &target.matrix),
            question,
            options,
            control,
        );
    }
    let (problem, question) = question.pose(data)?;
    let solution = match question.reach {
        None => submodular::solve(&problem, &options.for_solver()?, control)?,
        Some(value) => submodular::fewest(&problem, value, &options.for_solver()?, control)?,
    };
    let (claims, certificate) = (Claims::of(&solution), solution.certificate);
    let submodular::select::Answer { picks, trace, likely_bound } = solution.answer;
    let (rows, columns) = (data.table.matrix.rows(), data.table.matrix.columns());
    let details = Pick::list(&picks, &trace, question.objective, |pick| pick.describe(data));
    let (method, format, files) = (options.method, data.table.format, Files::default());
    Ok(Selection {
        question,
        files,
        method,
        format,
        rows,
        columns,
        column_names: report::few_names(&data.table),
        claims,
        likely_bound,
        confidence: likely_bound.map(|_| CONFIDENCE),
        selected: picks,
        picks: details,
        certificate,
    })
}

impl From<submodular::Error> for Error {
    fn from(error: submodular::Error) -> Self {
        match error {
            submodular::Error::Invalid(cause) => Self::invalid(cause),
            submodular::Error::Infeasible(cause) => Self::Infeasible(cause),
            submodular::Error::Refuted(cause) => Self::refuted(cause),
        }
    }
}
