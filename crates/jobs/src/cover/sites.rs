//! A table of points, each of which is a demand and a site that reaches those within a radius.

use foldhash::HashMap;
use formats::cover::{Entries, Instance, Kind, Names};
use formats::delimited::DecimalMark;
use formats::matrix::{self, Table};
use formats::options::choice;
use formats::{Content, message};
use lp_core::Control;
use serde::{Deserialize, Serialize};
use submodular::{Distances, Metric};

use super::Input;
use crate::{Error, Result, amounts, places};

/// The most pairs of points within the radius. The solver needs about 30 bytes for each.
const MAX_PAIRS: usize = 300_000_000;

/// How a table of points becomes an instance. Without a radius, the input is no such table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Sites")]
pub struct Sites {
    /// The input is a table of points; choose sites among them, each of which reaches this far
    #[arg(long, value_name = "DISTANCE")]
    pub radius: Option<f64>,
    /// The distance; haversine is in kilometres, by latitude and longitude [default: euclidean]
    #[arg(long, value_parser = choice::<Metric>())]
    pub metric: Option<Metric>,
    /// The columns of coordinates, separated by commas [default: all with numbers]
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    pub columns: Vec<String>,
    /// Leave out these columns
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    pub exclude: Vec<String>,
    /// The decimal mark of the table [default: told from the content]
    #[arg(long, value_parser = choice::<DecimalMark>(), value_name = "MARK")]
    pub decimal: Option<DecimalMark>,
    /// For --budget: the table's column of weights
    #[arg(long, value_name = "COLUMN")]
    pub weight_column: Option<String>,
    /// The names of the coordinates that were found, for the summary.
    #[arg(skip)]
    #[serde(skip)]
    pub axes: Vec<String>,
}

impl Sites {
    pub(super) fn is_unused(&self) -> bool {
        *self == Self::default()
    }

    fn layout(&self, header: Option<bool>) -> matrix::Options {
        let (columns, exclude) = (self.columns.clone(), self.exclude.clone());
        let side_columns = self.weight_column.iter().cloned().collect();
        matrix::Options {
            header,
            decimal: self.decimal,
            columns,
            exclude,
            side_columns,
            ..Default::default()
        }
    }

    fn checked_radius(&self) -> Result<f64> {
        match self.radius {
            Some(radius) if (0.0..f64::INFINITY).contains(&radius) => Ok(radius),
            Some(radius) => Err(Error::invalid(message!("<radius> is {}, and must be a distance", radius))),
            None => Err(Error::invalid(message!(
                "<metric>, <columns>, <exclude>, <decimal> and <weight_column> are for a table of points; give <radius>"
            ))),
        }
    }

    /// Reads the table, with its weights if it has a column of them.
    pub(super) fn read(&self, content: &Content, header: Option<bool>) -> Result<Input> {
        self.checked_radius()?;
        let mut table = matrix::read(content, &self.layout(header))?;
        let weights =
            table.side_columns.pop().map(|cells| amounts::parse("weight", content, &cells, self.decimal));
        let input = self.input(table).map_err(|error| error.in_file(content.name()))?;
        Ok(Input { weights: weights.transpose()?, ..input })
    }

    /// The instance of a table that holds only coordinates.
    pub fn input(&self, mut table: Table<'_>) -> Result<Input> {
        let radius = self.checked_radius()?;
        places::arrange(&mut table, self.metric, &self.layout(None))?;
        let Table { matrix, row_names, column_names, mut notices, .. } = table;
        let distances =
            Distances::new(matrix, self.metric.unwrap_or(Metric::Euclidean)).map_err(Error::invalid)?;
        if distances.candidates() != distances.targets() {
            return Err(Error::invalid("a matrix of distances between the points must be square"));
        }
        let lists = submodular::select::within_radius(&distances, radius, MAX_PAIRS, &Control::new());
        let lists = lists.ok_or_else(|| {
            Error::invalid(message!(
                "over {} pairs of points lie within <radius>; merge points that are close",
                MAX_PAIRS
            ))
        })?;
        let names = row_names.map_or(Names::Numbered(lists.len()), |mut names| {
            notices.extend(
                tell_apart(&mut names).then(|| "points with the same name have their row added to it".into()),
            );
            Names::Given(names)
        });
        let instance = Instance::new(Kind::SetCover, Entries::ByColumn(lists), names.clone(), names);
        let mut input = Input::from(Instance { notices, ..instance });
        input.origin.sites = Self { axes: column_names.unwrap_or_default(), ..self.clone() };
        Ok(input)
    }
}

/// Adds the row's number to each name that several rows have, and says whether there were any.
fn tell_apart(names: &mut [String]) -> bool {
    let mut counts = HashMap::<String, usize>::default();
    names.iter().for_each(|name| *counts.entry(name.clone()).or_default() += 1);
    for (row, name) in (1..).zip(names.iter_mut()).filter(|(_, name)| counts[&**name] > 1) {
        *name += &format!(" (row {row})");
    }
    counts.len() < names.len()
}
