//! The report of `select`, its summary and its plot.

use std::fmt;

use formats::matrix::Format;
use lp_core::Sense;
use render::value_curve::ValueCurve;
use serde::{Deserialize, Serialize};
use submodular::{Certificate, Trace};

use super::{Data, Files, Method, Objective, Question};
use crate::phrase::{count, number, percent};
use crate::{Body, Claims};

/// The picks that a summary lists.
const MAX_SHOWN: usize = 20;
const MAX_CELL_CHARS: usize = 40;

/// The picks, and how good they are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    /// The options that define the problem.
    #[serde(flatten)]
    pub question: Question,
    /// How the data was read, if it came from files.
    #[serde(flatten)]
    pub files: Files,
    /// The way they were picked.
    pub method: Method,
    /// The input's format.
    pub format: Option<Format>,
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// Their names, for the summary, if they have any and are few.
    #[serde(skip)]
    pub column_names: Option<String>,
    /// The value and its bound. With `reach`, the value is the number of picks.
    #[serde(flatten)]
    pub claims: Claims,
    /// A bound from a random sample. It is no certificate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub likely_bound: Option<f64>,
    /// The least chance that it holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// The picked rows, from 0.
    pub selected: Vec<usize>,
    /// More about each, in the same order.
    pub picks: Vec<Pick>,
    /// What the bound is recomputed from.
    pub certificate: Certificate,
}

/// One picked row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    /// Its number, from 0.
    pub row: usize,
    /// Its name, if the input has names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// By how much it improves on the picks before it. Facility location's first pick has nothing to improve on.
    pub gain: Option<f64>,
    /// The objective of the picks up to this one.
    pub value: f64,
    /// For facility location, how many rows have it as their nearest pick.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub represents: Option<usize>,
    /// Its cost, if there are costs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// Its group, if there are groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

impl Pick {
    /// The picks with what each adds; `describe` fills in what the input says of one.
    pub(crate) fn list(
        rows: &[usize],
        trace: &Trace,
        objective: Objective,
        describe: impl Fn(&mut Self),
    ) -> Vec<Self> {
        let pick = |(place, (&row, &value)): (usize, (&usize, &f64))| {
            let before = place.checked_sub(1).map(|earlier| trace.values[earlier]);
            let gain = match objective {
                Objective::FacilityLocation => before.map(|before| before - value),
                _ => Some(value - before.unwrap_or(0.0)),
            };
            let mut pick = Self {
                row,
                gain,
                value,
                represents: trace.represents.get(place).copied(),
                ..Self::default()
            };
            describe(&mut pick);
            pick
        };
        rows.iter().zip(&trace.values).enumerate().map(pick).collect()
    }

    pub(super) fn describe(&mut self, data: &Data) {
        self.name = data.table.row_names.as_ref().and_then(|names| names.get(self.row).cloned());
        self.cost = data.costs.as_ref().map(|costs| costs[self.row]);
        self.group = data.groups.as_ref().map(|groups| groups[self.row].clone());
    }
}

/// The names of a table's columns in a line, unless they are many or only numbers.
pub(super) fn few_names(table: &formats::matrix::Table<'_>) -> Option<String> {
    const MAX_NAMES: usize = 8;
    let names = table.column_names.as_ref().filter(|names| names.len() <= MAX_NAMES)?;
    names.iter().any(|name| name.parse::<usize>().is_err()).then(|| names.join(", "))
}

impl Selection {
    /// An SVG of the value of the first k picks against k.
    pub fn plot(&self) -> String {
        let mark = match self.question.reach {
            Some(value) => ("to reach", value),
            None => self.likely_bound.map_or(("bound", self.claims.bound), |likely| ("likely bound", likely)),
        };
        let quantity = self.question.objective.quantity();
        let values: Vec<f64> = self.picks.iter().map(|pick| pick.value).collect();
        let title = format!("The {quantity} of the first k picks");
        ValueCurve {
            title: &title,
            quantity,
            values: &values,
            mark: (&format!("{}: {}", mark.0, number(mark.1)), mark.1),
        }
        .to_svg()
    }

    fn write_headline(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (claims, quantity) = (&self.claims, self.question.objective.quantity());
        let value = number(self.picks.last().map_or(0.0, |pick| pick.value));
        write!(
            f,
            "Picked {} of {}, with a {quantity} of {value}",
            self.picks.len(),
            count(self.rows, "row")
        )?;
        if let Some(budget) = self.question.budget {
            let spent = self.picks.iter().filter_map(|pick| pick.cost).fold(0.0, |sum, cost| sum + cost);
            write!(f, ", spending {} of {}", number(spent), number(budget))?;
        }
        write_bounds(f, claims, self.question.reach, self.likely_bound.zip(self.confidence))?;
        writeln!(f)
    }

    /// The columns of the table of picks that have something to show, each under its heading.
    fn table(&self) -> Vec<(bool, Vec<String>)> {
        type Cell = fn(&Pick) -> Option<String>;
        let columns: [(&str, bool, Cell); 6] = [
            ("row", false, |pick| Some(pick.row.to_string())),
            ("name", true, |pick| pick.name.clone()),
            ("group", true, |pick| pick.group.clone()),
            ("cost", false, |pick| pick.cost.map(number)),
            ("gain", false, |pick| pick.gain.map(number)),
            ("stands for", false, |pick| pick.represents.map(|rows| rows.to_string())),
        ];
        let shown = &self.picks[..self.picks.len().min(MAX_SHOWN)];
        let one_line = |cell: String| {
            cell.chars().take(MAX_CELL_CHARS).map(|c| if c.is_whitespace() { ' ' } else { c }).collect()
        };
        let filled = columns.into_iter().filter(|(.., cell)| shown.iter().any(|pick| cell(pick).is_some()));
        let cells = |heading: &str, cell: Cell| {
            std::iter::once(heading.to_owned())
                .chain(shown.iter().map(|pick| one_line(cell(pick).unwrap_or_default())))
                .collect()
        };
        filled.map(|(heading, is_text, cell)| (is_text, cells(heading, cell))).collect()
    }
}

/// Ends a sentence, and says how good the picks are. `likely` has the likely bound and its confidence.
pub(crate) fn write_bounds(
    f: &mut fmt::Formatter<'_>,
    claims: &Claims,
    reach: Option<f64>,
    likely: Option<(f64, f64)>,
) -> fmt::Result {
    if let Some((likely, confidence)) = likely.filter(|likely| likely.0 > claims.bound) {
        let (gap, confidence) = (percent(lp_core::gap(claims.value, likely)), number(100.0 * confidence));
        write!(
            f,
            ".\nWith {confidence}% confidence, no such picks cost less than {}: within {gap} of the optimum",
            number(likely)
        )?;
        if claims.bound == 0.0 {
            return write!(f, ".");
        }
    }
    let bound = number(claims.bound);
    match (reach, claims.sense) {
        (Some(reach), _) => write!(f, ".\nReaching {} takes at least {bound}: {claims}.", number(reach)),
        (None, Sense::Min) => write!(f, ".\nNo such picks cost less than {bound}: {claims}."),
        (None, Sense::Max) => write!(f, ".\nNo such picks reach more than {bound}: {claims}."),
    }
}

impl Body for Selection {
    const COMMAND: &'static str = "select";
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.column_names.clone().unwrap_or_else(|| count(self.columns, "column"));
        writeln!(f, "{} of {columns}", count(self.rows, "row"))?;
        self.write_headline(f)?;
        let table = self.table();
        for line in 0..table.first().map_or(0, |column| column.1.len()) {
            writeln!(f)?;
            for (is_text, cells) in &table {
                let (cell, width) =
                    (&cells[line], cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0));
                if *is_text { write!(f, "  {cell:<width$}") } else { write!(f, "  {cell:>width$}") }?;
            }
        }
        match self.picks.len().saturating_sub(MAX_SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more; --json lists them all, and -o writes their rows"),
        }
    }
}
