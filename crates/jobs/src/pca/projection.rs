//! Scores: records in the coordinates of the components, whether or not they were among those analysed.

use std::fmt;

use foldhash::HashMap;
use formats::matrix::{self, Table};
use formats::{Content, excerpt};
use serde::{Deserialize, Serialize};
use sparse_pca::Standardisation;

use super::{Component, Names, Pca, Prepared, weighting};
use crate::phrase::count;
use crate::saved::{command_of, parse};
use crate::{Body, Error, Result};

/// How the columns that scores depend on were transformed. With tf-idf that is all of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Projection {
    /// The columns, in increasing order.
    pub indices: Vec<usize>,
    /// Their names, if they have any.
    pub names: Option<Names>,
    /// What tf-idf multiplied each by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idf: Option<Vec<f64>>,
    /// What was then subtracted from each.
    pub means: Vec<f64>,
    /// What each was then divided by.
    pub scales: Vec<f64>,
}

impl Prepared {
    pub(super) fn projection(&self, components: &[Component]) -> Option<Projection> {
        self.records?;
        let mut is_used = vec![self.inverse_frequencies.is_some(); self.moments.variables()];
        components.iter().flat_map(|component| &component.indices).for_each(|&index| is_used[index] = true);
        let indices: Vec<usize> = (0..is_used.len()).filter(|&index| is_used[index]).collect();
        let pick = |values: &[f64]| indices.iter().map(|&index| values[index]).collect();
        let Standardisation { means, scales } = self.moments.standardisation();
        Some(Projection {
            names: self.has_names.then(|| self.names.picked(&indices)),
            idf: self.inverse_frequencies.clone(),
            means: pick(means),
            scales: pick(scales),
            indices,
        })
    }
}

/// The part of a report that gives scores.
pub struct Model {
    variables: usize,
    projection: Projection,
    /// With indices among the projection's columns.
    components: Vec<sparse_pca::Component>,
    /// The options that the analysed table was read with.
    reading: matrix::Options,
}

impl Model {
    /// From a report in memory.
    pub fn of(report: &Pca) -> Result<Self> {
        let projection = report.projection.clone().ok_or_else(|| {
            Error::invalid(
                "the components come from a covariance matrix, which has no means to centre records by",
            )
        })?;
        let damaged = || Error::invalid("the components and their projection do not fit together");
        let Projection { indices, names, idf, means, scales } = &projection;
        let lengths = [
            names.as_ref().map(|names| names.len()),
            idf.as_ref().map(Vec::len),
            Some(means.len()),
            Some(scales.len()),
        ];
        let fits = lengths.into_iter().flatten().all(|length| length == indices.len())
            && indices.is_sorted_by(|a, b| a < b)
            && indices.last().is_some_and(|&last| last < report.variables)
            && scales.iter().all(|&scale| scale > 0.0);
        let renumber = |component: &Component| {
            let places = component.indices.iter().map(|index| indices.binary_search(index).ok());
            let (indices, loadings) = (places.collect::<Option<Vec<_>>>()?, component.loadings.clone());
            (fits && indices.len() == loadings.len()).then_some(sparse_pca::Component { indices, loadings })
        };
        let components = report
            .components
            .iter()
            .map(renumber)
            .collect::<Option<_>>()
            .filter(|_| fits)
            .ok_or_else(damaged)?;
        Ok(Self { variables: report.variables, projection, components, reading: report.reading.clone() })
    }

    /// From what `pca --json` wrote.
    pub fn read(report: &Content) -> Result<Self> {
        let command = command_of(report)?;
        if command != Pca::COMMAND {
            return Err(report.error(format!("this is a report of {}, not of pca", excerpt(command))).into());
        }
        Self::of(&parse(report)?).map_err(|error| error.in_file(report.name()))
    }

    /// How to read new records. Columns that are known only by their numbers are chosen as they were for the
    /// analysis, unless `given` makes a choice of its own.
    pub fn reading(&self, given: matrix::Options) -> matrix::Options {
        let mut names = self.projection.names.iter().flat_map(|names| names.iter());
        if given.columns.is_empty()
            && given.exclude.is_empty()
            && names.all(|name| name.parse::<usize>().is_ok())
        {
            let matrix::Options { columns, exclude, .. } = self.reading.clone();
            return matrix::Options { columns, exclude, ..given };
        }
        given
    }

    /// A row for each record of the table, and a column for each component.
    pub fn scores(&self, table: &Table<'_>) -> Result<Table<'static>> {
        let columns = self.columns_in(table)?;
        let is_whole = columns.iter().copied().eq(0..table.matrix.columns());
        let mut records = if is_whole { table.matrix.view() } else { table.matrix.select_columns(&columns) };
        let counts;
        if let Some(idf) = &self.projection.idf {
            counts = records;
            records = weighting::weighed(weighting::counts(&counts)?, idf).into();
        }
        let Projection { means, scales, .. } = self.projection.clone();
        let scores = sparse_pca::scores(&records, &Standardisation { means, scales }, &self.components)?;
        // Lists and nested records are set aside as labels too, but have no text to copy.
        let (asked, labels) = table.side_columns.split_at(table.side_columns.len() - table.label_names.len());
        let (mut side_columns, mut label_names) = (asked.to_vec(), Vec::new());
        for (name, cells) in table.label_names.iter().zip(labels) {
            if cells.iter().any(|cell| !cell.is_empty()) {
                side_columns.push(cells.clone());
                label_names.push(name.clone());
            }
        }
        Ok(Table {
            column_names: Some((1..=self.components.len()).map(|number| format!("pc{number}")).collect()),
            row_names: table.row_names.clone(),
            side_columns,
            label_names,
            ..lp_core::Matrix::from(scores).into()
        })
    }

    /// Where the table has the projection's columns: by name if both have names, and otherwise by place.
    fn columns_in(&self, table: &Table<'_>) -> Result<Vec<usize>> {
        let (indices, width) = (&self.projection.indices, table.matrix.columns());
        let (Some(wanted), Some(present)) = (&self.projection.names, &table.column_names) else {
            let cause = || {
                format!("the components are for {}, and this has {width}", count(self.variables, "column"))
            };
            return if width == self.variables { Ok(indices.clone()) } else { Err(Error::invalid(cause())) };
        };
        if width == self.variables
            && indices.iter().zip(wanted.iter()).all(|(&index, name)| present[index] == *name)
        {
            return Ok(indices.clone());
        }
        let mut places = HashMap::<String, Vec<usize>>::default();
        present
            .iter()
            .enumerate()
            .for_each(|(place, name)| places.entry(name.to_lowercase()).or_default().push(place));
        let find = |name: &String| {
            let alike = places.get(&name.to_lowercase()).map_or(&[][..], Vec::as_slice);
            let exact = Vec::from_iter(alike.iter().copied().filter(|&place| present[place] == *name));
            match if exact.is_empty() { alike } else { &exact } {
                [place] => Ok(*place),
                [] => Err(Error::invalid(format!("the components need a column {}", excerpt(name)))),
                _ => Err(Error::invalid(format!("several columns are called {}", excerpt(name)))),
            }
        };
        wanted.iter().map(find).collect()
    }
}

/// The report of giving scores by saved components.
#[derive(Clone, Debug, Serialize)]
pub struct Projected {
    /// The layout of the file.
    pub format: Option<matrix::Format>,
    /// The number of records.
    pub records: usize,
    /// The number of scores that each has.
    pub scores: usize,
}

impl Body for Projected {
    const COMMAND: &'static str = Pca::COMMAND;
}

impl fmt::Display for Projected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Projected {} on {}.", count(self.records, "record"), count(self.scores, "component"))
    }
}
