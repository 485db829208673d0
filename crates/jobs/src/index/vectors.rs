//! An index of vectors that knows the names of its columns.

use foldhash::{HashMap, HashSet};
use formats::matrix::Table;
use formats::{Message, excerpt};
use lp_core::{Control, Dense, Matrix, match_matrix};
use lsh::Wanted;
use lsh::store::{self, Builder, Ragged, Store, ensure};
use lsh::vectors::{self, Answers, Batch, Scope, Structure};
use serde_json::{Map, Value, json};

use super::Fault;
use crate::Error;

const COLUMNS: &str = "index.columns";
/// Reading a vector on demand costs about as much as reading this many bytes in order.
const BYTES_PER_VISIT: usize = 16 << 10;

pub struct Index<'a> {
    pub vectors: vectors::Index<'a>,
    /// A name for each column, or none.
    columns: Ragged<u8>,
}

impl<'a> Index<'a> {
    pub fn build(table: &'a Table<'_>, options: &vectors::Options, control: &Control) -> Result<Self, Fault> {
        let vectors = vectors::Index::build(table.matrix.view(), options, control);
        let mut index =
            Self { vectors: vectors.map_err(|error| in_table(error, table))?, columns: Ragged::default() };
        table.column_names.iter().try_for_each(|names| index.name_columns(names))?;
        Ok(index)
    }

    /// Gives the columns these names, unless they have some.
    pub fn name_columns(&mut self, names: &[String]) -> store::Result<()> {
        let are_wanted = self.columns.is_empty() && names.len() == self.vectors.shape().dimension;
        names.iter().filter(|_| are_wanted).try_for_each(|name| self.columns.push(name.as_bytes()))
    }

    pub fn into_owned(self) -> Index<'static> {
        Index { vectors: self.vectors.into_owned(), columns: self.columns }
    }

    pub fn open(store: &Store) -> Result<Self, Fault> {
        let index = Self { vectors: vectors::Index::open(store)?, columns: Ragged::open(store, COLUMNS)? };
        ensure([0, index.vectors.shape().dimension].contains(&index.columns.len()), "columns")?;
        Ok(index)
    }

    pub fn store<'b>(&'b self, builder: &mut Builder<'b>) -> Result<(), Fault> {
        self.columns.store(builder, COLUMNS)?;
        Ok(self.vectors.store(builder)?)
    }

    /// The rows of a table, with its columns in the order of the index's.
    pub fn aligned<'t>(&self, table: &'t Table<'_>) -> Result<Matrix<'t>, Fault> {
        let (matrix, dimension) = (&table.matrix, self.vectors.shape().dimension);
        if (matrix.rows(), matrix.columns()) == (dimension, 1) && dimension > 1 && table.row_names.is_none() {
            // A one-dimensional array is read as a column.
            return Ok(match_matrix!(matrix, m => Dense::transposed(m).into(), m => m.transposed().into()));
        }
        let Some(names) = self.comparable_names(table).filter(|_| self.notice(table).is_none()) else {
            return Ok(matrix.view());
        };
        let mut places: HashMap<String, Vec<usize>> = HashMap::default();
        names
            .iter()
            .enumerate()
            .rev()
            .for_each(|(place, name)| places.entry(name.to_lowercase()).or_default().push(place));
        let mut order = Vec::new();
        for column in 0..dimension {
            let name = String::from_utf8_lossy(self.columns.get(column)?);
            let missing =
                || Error::invalid(format!("the index has a column {}, and this has none", excerpt(&*name)));
            order.push(places.get_mut(&name.to_lowercase()).and_then(Vec::pop).ok_or_else(missing)?);
        }
        Ok(if order.is_sorted() { matrix.view() } else { matrix.select_columns(&order) })
    }

    fn comparable_names<'t>(&self, table: &'t Table<'_>) -> Option<&'t [String]> {
        table.column_names.as_deref().filter(|names| names.len() == self.columns.len())
    }

    /// Says so if a table names its columns in another scheme altogether. They are then matched by position.
    pub fn notice(&self, table: &Table<'_>) -> Option<Message> {
        let names: HashSet<String> =
            self.comparable_names(table)?.iter().map(|name| name.to_lowercase()).collect();
        let mut own = (0..self.columns.len()).filter_map(|column| self.columns.get(column).ok());
        let shares_one = own.any(|name| names.contains(&String::from_utf8_lossy(name).to_lowercase()));
        (!shares_one)
            .then(|| "no column has a name that the index has, so they are matched by position".into())
    }

    pub fn batch(&self, table: &Table<'_>) -> Result<Batch, Fault> {
        let is_unnamed = table.row_names.is_none() && table.column_names.is_none();
        let is_column = table.format.is_some() && is_unnamed && table.matrix.columns() == 1;
        if is_column && table.matrix.rows() > 1 && self.vectors.shape().dimension == 0 {
            return Err(Error::invalid(
                "one column could be one vector or many of one dimension, and the index has no dimension yet; \
                 give the first vector as a row, or build the index from the column",
            )
            .into());
        }
        self.vectors.batch(&self.aligned(table)?).map_err(|error| in_table(error, table))
    }

    pub fn search(
        &self,
        table: &Table<'_>,
        wanted: &Wanted,
        scope: &Scope<'_>,
        control: &Control,
    ) -> Result<Answers, Fault> {
        self.vectors
            .search_in(&self.aligned(table)?, wanted, scope, control)
            .map_err(|error| in_table(error, table))
    }

    /// Whether so many queries take longer to read what they need than to read all of a store of this size.
    pub fn reads_most(&self, queries: usize, wanted: &Wanted, size: usize) -> bool {
        self.vectors.vectors_read(queries, wanted).saturating_mul(BYTES_PER_VISIT) >= size
    }

    /// The radius of its tables, if it has any.
    pub fn radius(&self) -> Option<f64> {
        match self.vectors.structure() {
            Structure::Tables { guarantee, .. } => Some(guarantee.radius),
            _ => None,
        }
    }

    pub fn details(&self) -> Map<String, Value> {
        let (options, shape) = (self.vectors.options(), self.vectors.shape());
        let common = json!({"dimension": shape.dimension, "values": shape.kind, "method": options.method, "seed": options.seed});
        let particular = match self.vectors.structure() {
            Structure::Exact => json!({"structure": "exact", "recall": 1.0}),
            Structure::Codes(coding) => json!({
                "structure": "codes", "recall": options.recall, "bits": coding.bits, "cells": coding.cells,
                "sample": coding.sample, "calibration": coding.levels,
            }),
            Structure::Tables { guarantee, bands } => json!({
                "structure": "tables", "recall": options.recall, "radius": guarantee.radius,
                "miss_probability": guarantee.miss_probability, "bands": bands.bands, "rows": bands.rows,
            }),
        };
        [common, particular].iter().filter_map(Value::as_object).flat_map(Map::clone).collect()
    }
}

/// Names a faulty vector as the readers of tables do.
fn in_table(error: vectors::Error, table: &Table<'_>) -> Fault {
    let vectors::Error::Vector { row, flaw } = error else { return error.into() };
    let name = table.row_names.as_ref().and_then(|names| names.get(row));
    let name = name.map(|name| format!(" ({})", excerpt(name))).unwrap_or_default();
    Error::invalid(format!("row {}{name} {flaw}", row + 1)).into()
}

impl From<vectors::Error> for Fault {
    fn from(error: vectors::Error) -> Self {
        match error {
            vectors::Error::Store(error) => Self::Store(error),
            vectors::Error::Interrupted => Error::Interrupted.into(),
            _ => Error::invalid(error).into(),
        }
    }
}
