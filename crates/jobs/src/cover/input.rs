//! From files and names to a numbered problem, and from its errors back to names.

use formats::cover::{self as files, Entries, Instance, Kind, Names};
use formats::{Content, excerpt};
use serde::{Deserialize, Serialize};
use set_cover::Problem;

use super::summary::Words;
use crate::{Error, FurtherInput, Result, phrase};

/// The names that a message lists before it counts the rest.
const NAMES_SHOWN: usize = 20;

/// What a cover has to do, beyond or short of covering everything once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "The problem")]
pub struct Constraints {
    /// Names that must be chosen, separated by commas
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub require: Vec<String>,
    /// Names that must not be chosen, separated by commas
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forbid: Vec<String>,
    /// Cover each element with N different sets [default: 1]
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub times: Option<u32>,
    /// Cover only this share of the elements, such as 0.95 or 95%
    #[arg(long, value_parser = share)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
}

fn share(text: &str) -> std::result::Result<f64, &'static str> {
    let share = match text.strip_suffix('%') {
        Some(percent) => format!("{}e-2", percent.trim()).parse(),
        None => text.parse(),
    };
    share.ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a share such as 0.95 or 95%")
}

/// How an input was read, so that `verify` can read it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The options of the reader, with the format that it found.
    #[serde(flatten)]
    pub layout: files::Options,
    /// The file that the costs came from, if not the instance's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub costs: Option<FurtherInput>,
    /// The file that the demands came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub demands: Option<FurtherInput>,
}

impl Origin {
    pub(super) fn read_again(&self, report: &Content, content: &Content) -> Result<Input> {
        let [costs, demands] =
            [&self.costs, &self.demands].map(|file| file.as_ref().map(|file| file.read(&[report, content])));
        Input::read(content, &self.layout, costs.transpose()?.as_ref(), demands.transpose()?.as_ref())
    }
}

/// An instance in memory.
#[derive(Clone, Debug)]
pub struct Input {
    /// The matrix, its names and its costs.
    pub instance: Instance,
    /// For each row, its own demand if it has one; or nothing.
    pub demands: Vec<Option<u32>>,
    /// Where all this came from.
    pub origin: Origin,
}

impl From<Instance> for Input {
    fn from(instance: Instance) -> Self {
        let hitting_set = instance.kind == Kind::HittingSet;
        let layout = files::Options { format: instance.format, hitting_set, header: None };
        Self { instance, demands: Vec::new(), origin: Origin { layout, ..Origin::default() } }
    }
}

impl Input {
    /// Reads an instance, and any files of costs and demands that go with it.
    pub fn read(
        content: &Content,
        layout: &files::Options,
        costs: Option<&Content>,
        demands: Option<&Content>,
    ) -> Result<Self> {
        let mut input = Self::from(files::read(content, layout)?);
        input.origin.layout.header = layout.header;
        input.read_beside(costs, demands)?;
        Ok(input)
    }

    /// Reads files of costs and demands for the instance.
    pub fn read_beside(&mut self, costs: Option<&Content>, demands: Option<&Content>) -> Result<()> {
        if let Some(costs) = costs {
            self.instance.costs = Some(files::read_costs(costs, &self.instance.columns)?);
            self.origin.costs = Some(FurtherInput::of(costs));
        }
        if let Some(demands) = demands {
            self.demands = files::read_demands(demands, &self.instance.rows)?;
            self.origin.demands = Some(FurtherInput::of(demands));
        }
        Ok(())
    }
}

/// A problem with the names of its rows and columns.
pub(super) struct Named {
    pub kind: Kind,
    pub problem: Problem,
    pub rows: Names,
    pub columns: Names,
}

impl Named {
    pub fn new(input: Input, constraints: &Constraints) -> Result<Self> {
        let Instance { kind, entries, rows, columns, costs, .. } = input.instance;
        let costs = costs.unwrap_or_else(|| vec![1.0; columns.count()]);
        let build = || {
            let problem = match entries {
                Entries::ByColumn(columns) => Problem::from_columns(costs, rows.count(), columns)?,
                Entries::ByRow(rows) => Problem::from_rows(costs, rows)?,
            };
            let demand = |row| input.demands.get(row).copied().flatten().or(constraints.times).unwrap_or(1);
            problem
                .with_demands((0..rows.count()).map(demand).collect())?
                .with_share(constraints.share.unwrap_or(1.0))
        };
        let named = Self { kind, problem: build().map_err(Error::invalid)?, rows, columns };
        let (required, forbidden) =
            (named.find_columns(&constraints.require)?, named.find_columns(&constraints.forbid)?);
        match named.problem.with_fixed(&required, &forbidden) {
            Ok(problem) => Ok(Self { problem, ..named }),
            Err(set_cover::Error::Contradiction(column)) => Err(Error::invalid(format!(
                "{} is both required and forbidden",
                excerpt(&*named.columns.get(column))
            ))),
            Err(other) => Err(Error::invalid(other)),
        }
    }

    pub fn find_columns(&self, names: &[String]) -> Result<Vec<usize>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let (find, noun) = (self.columns.finder(), Words::of(self.kind).column.one);
        let unknown = |name| Error::invalid(format!("the instance has no {noun} {}", excerpt(name)));
        names.iter().map(|name| find(name).ok_or_else(|| unknown(name))).collect()
    }

    pub fn uncovered(&self, selected: &[usize]) -> Vec<String> {
        self.problem.uncovered_rows(selected).into_iter().map(|row| self.rows.get(row).into_owned()).collect()
    }

    /// The solver's or the checker's error, in the user's words.
    pub fn explain(&self, error: set_cover::Error) -> Error {
        let Words { row, covered, .. } = Words::of(self.kind);
        match error {
            set_cover::Error::Infeasible { rows } => {
                let has_demands = rows.iter().any(|&row| self.problem.demands()[row] > 1);
                let often = if has_demands { " often enough" } else { "" };
                let names = phrase::list(rows.iter().map(|&row| self.rows.get(row)), NAMES_SHOWN);
                let allowed = match self.problem.rows() - self.problem.needed_rows() {
                    0 => String::new(),
                    spare => format!(", and only {spare} may be left out"),
                };
                Error::Infeasible(format!(
                    "infeasible: {} cannot be {covered}{often}{allowed}: {names}",
                    row.count(rows.len())
                ))
            }
            set_cover::Error::Uncovered(place) => Error::refuted(format!(
                "the {} {} is not {covered}",
                row.one,
                excerpt(&*self.rows.get(place))
            )),
            set_cover::Error::Refuted(fault) => Error::refuted(fault),
            other => Error::invalid(other),
        }
    }
}
