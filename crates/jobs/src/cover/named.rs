//! From names to a numbered problem, and from its errors back to names.

use formats::cover::{Entries, Instance, Kind, Names, Rules};
use formats::{excerpt, message};
use set_cover::Problem;

use super::summary::Words;
use super::{Constraints, Input, Origin};
use crate::{Error, Result, phrase};

/// The names that a message lists before it counts the rest.
const NAMES_SHOWN: usize = 20;

/// A problem with the names of its rows and columns.
pub(super) struct Named {
    pub kind: Kind,
    pub origin: Origin,
    pub problem: Problem,
    pub rows: Names,
    pub columns: Names,
}

impl Constraints {
    fn refuse_misfits(&self, rules: &Rules, has_weights: bool) -> Result<()> {
        let is_partition = self.partition || rules.is_exact.contains(&true);
        let cause = match (self.budget, self.share) {
            (Some(budget), _) if !(0.0..=set_cover::LARGEST_COST).contains(&budget) => {
                message!("<budget> is {}, and must be a finite number that is not negative", budget)
            }
            (Some(_), Some(_)) => message!("give <budget> or <share>, and not both"),
            (Some(_), _) | (_, Some(_)) if is_partition => {
                message!("a partition covers everything, so it takes neither <budget> nor <share>")
            }
            (None, _) if has_weights => message!("weights count only with <budget>"),
            _ if self.times.is_some() && !rules.demands.is_empty() => {
                message!("the model has its own right-hand sides; leave out <times>")
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(cause))
    }
}

impl Named {
    pub fn new(input: Input, constraints: &Constraints) -> Result<Self> {
        let Instance { kind, entries, rows, columns, costs, rules, .. } = input.instance;
        constraints.refuse_misfits(&rules, input.weights.is_some())?;
        let is_exact = if constraints.partition { vec![true; rows.count()] } else { rules.is_exact };
        let costs = costs.unwrap_or_else(|| vec![1.0; columns.count()]);
        let build = || {
            let problem = match entries {
                Entries::ByColumn(columns) => Problem::from_columns(costs, rows.count(), columns)?,
                Entries::ByRow(rows) => Problem::from_rows(costs, rows)?,
            };
            let usual = |row| rules.demands.get(row).copied().or(constraints.times).unwrap_or(1);
            let demand = |row| input.demands.get(row).copied().flatten().unwrap_or_else(|| usual(row));
            let problem = problem.with_demands((0..rows.count()).map(demand).collect())?;
            match constraints.budget {
                Some(budget) => {
                    problem.with_budget(budget, input.weights.unwrap_or_else(|| vec![1.0; rows.count()]))
                }
                None if is_exact.contains(&true) => problem.with_exact_rows(is_exact),
                None => problem.with_share(constraints.share.unwrap_or(1.0)),
            }
        };
        let named =
            Self { kind, origin: input.origin, problem: build().map_err(Error::invalid)?, rows, columns };
        let required = [named.find_columns(&constraints.require)?, rules.required].concat();
        let forbidden = [named.find_columns(&constraints.forbid)?, rules.forbidden].concat();
        match named.problem.with_fixed(&required, &forbidden) {
            Ok(problem) => Ok(Self { problem, ..named }),
            Err(set_cover::Error::Contradiction(column)) => Err(Error::invalid(format!(
                "{} is both required and forbidden",
                excerpt(&*named.columns.get(column))
            ))),
            Err(other) => Err(Error::invalid(other)),
        }
    }

    pub fn words(&self) -> Words {
        Words::of(self.kind, &self.origin)
    }

    pub fn find_columns(&self, names: &[String]) -> Result<Vec<usize>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let (find, noun) = (self.columns.finder(), self.words().column.one);
        let unknown = |name| Error::invalid(format!("the instance has no {noun} {}", excerpt(name)));
        names.iter().map(|name| find(name).ok_or_else(|| unknown(name))).collect()
    }

    pub fn find_start(&self, names: &[String]) -> Result<Vec<usize>> {
        self.find_columns(names).map_err(|_| {
            let find = self.columns.finder();
            let unknown: Vec<_> = names.iter().filter(|name| find(name).is_none()).map(excerpt).collect();
            let (count, list) =
                (self.words().column.count(unknown.len()), phrase::list(unknown, NAMES_SHOWN));
            Error::invalid(message!("<start> names {} that the instance does not have: {}", count, list))
        })
    }

    /// The cost of the `selected` columns, where that is not the value.
    pub fn spent(&self, selected: &[usize]) -> Option<f64> {
        self.problem
            .budget()
            .map(|_| selected.iter().fold(0.0, |sum, &column| sum + self.problem.costs()[column]))
    }

    pub fn total_weight(&self) -> f64 {
        self.problem.budget().map_or(self.rows.count() as f64, |budget| budget.weights.iter().sum())
    }

    pub fn uncovered(&self, selected: &[usize]) -> Vec<String> {
        self.problem.uncovered_rows(selected).into_iter().map(|row| self.rows.get(row).into_owned()).collect()
    }

    /// The solver's or the checker's error, in the user's words.
    pub fn explain(&self, error: set_cover::Error) -> Error {
        let Words { row, covered, .. } = self.words();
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
            set_cover::Error::Overcovered(place) => Error::refuted(format!(
                "the {} {} is {covered} too often",
                row.one,
                excerpt(&*self.rows.get(place))
            )),
            set_cover::Error::NoPartition { is_proved: true } => Error::Infeasible(format!(
                "infeasible: no partition exists; each choice leaves some {} out or has it too often",
                row.one
            )),
            set_cover::Error::NoPartition { is_proved: false } => Error::Infeasible(
                "no partition was found, though one may exist; allow more time, or use the exact method"
                    .into(),
            ),
            error @ set_cover::Error::OverBudget { .. } => Error::Infeasible(format!("infeasible: {error}")),
            set_cover::Error::Refuted(fault) => Error::refuted(fault),
            other => Error::invalid(other),
        }
    }
}
