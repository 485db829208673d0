//! MPS and LP files whose model is one of covering or partitioning. Any other model is refused.

pub(super) mod lp;
pub(super) mod mps;
#[cfg(test)]
mod tests;

use lp_core::Lists;

use super::{Entries, Instance, Kind, Names, checked_cost};
use crate::names::Interner;
use crate::{Error, Result, excerpt};

/// What a model asks beyond its matrix and costs. Other inputs leave it all empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    /// How many columns each row needs.
    pub demands: Vec<u32>,
    /// For each row, whether it may not have more.
    pub is_exact: Vec<bool>,
    /// The columns that are fixed at 1.
    pub required: Vec<usize>,
    /// The columns that are fixed at 0.
    pub forbidden: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    AtLeast,
    AtMost,
    Equal,
}

/// Each `place` is where the row or column first appears in the text.
struct Row {
    relation: Relation,
    side: f64,
    is_ranged: bool,
    place: usize,
}

struct Column {
    cost: f64,
    lower: f64,
    upper: f64,
    is_integer: bool,
    place: usize,
}

/// A linear model, as the file has it.
#[derive(Default)]
struct Model {
    is_maximised: bool,
    row_names: Interner,
    column_names: Interner,
    rows: Vec<Row>,
    columns: Vec<Column>,
    /// Row, column and coefficient.
    entries: Vec<(u32, u32, f64)>,
}

fn not_covering(cause: impl std::fmt::Display) -> String {
    format!("this is no covering or partitioning model: {cause}")
}

impl Model {
    /// The column's number. A new one is continuous, costs nothing, and lies between 0 and infinity.
    fn column(&mut self, name: &[u8], place: usize) -> u32 {
        let number = self.column_names.number(name);
        if number as usize == self.columns.len() {
            self.columns.push(Column {
                cost: 0.0,
                lower: 0.0,
                upper: f64::INFINITY,
                is_integer: false,
                place,
            });
        }
        number
    }

    /// The number of a new row.
    fn add_row(&mut self, name: &[u8], relation: Relation, place: usize) -> std::result::Result<u32, String> {
        let number = self.row_names.number(name);
        if (number as usize) < self.rows.len() {
            return Err(format!("two rows are called {}", excerpt(name)));
        }
        self.rows.push(Row { relation, side: 0.0, is_ranged: false, place });
        Ok(number)
    }

    /// The instance, or else the first row or column that does not belong in one.
    fn into_instance(self, file: &str, text: &[u8]) -> Result<Instance> {
        let (rows, columns): (Names, Names) = (self.row_names.into(), self.column_names.into());
        let refuse = |noun: &str, name: &str, place: usize, cause: String| {
            Error::new(file, not_covering(format!("the {noun} {} {cause}", excerpt(name))))
                .at_offset(text, place)
        };
        let mut rules = Rules::default();
        let by_row =
            Lists::grouped(rows.count(), (0..).zip(&self.entries).map(|(entry, &(row, ..))| (row, entry)));
        let (mut members, mut last_row) = (Lists::default(), vec![usize::MAX; columns.count()]);
        for (number, (row, entries)) in self.rows.iter().zip(by_row.iter()).enumerate() {
            let entries =
                entries.iter().map(|&entry| self.entries[entry as usize]).filter(|entry| entry.2 != 0.0);
            let refuse = |cause| refuse("row", &rows.get(number), row.place, cause);
            // Multiplying a row by −1 changes nothing.
            let is_negated = row.relation != Relation::AtLeast && row.side < 0.0;
            let sign = if is_negated { -1.0 } else { 1.0 };
            for (_, column, value) in entries.clone() {
                let name = || excerpt(&*columns.get(column as usize));
                if value != sign {
                    return Err(refuse(format!("has {} with the coefficient {value}, not {sign}", name())));
                }
                if std::mem::replace(&mut last_row[column as usize], number) == number {
                    return Err(refuse(format!("has {} twice", name())));
                }
            }
            let demand = sign * row.side;
            if row.is_ranged || (row.relation == Relation::AtMost && !is_negated) {
                return Err(refuse("has an upper limit, and is no equation".into()));
            }
            if demand != f64::from(demand as u32) {
                return Err(refuse(format!("has the right-hand side {}, which is no count", row.side)));
            }
            members.push(entries.map(|(_, column, _)| column));
            rules.demands.push(demand as u32);
            rules.is_exact.push(row.relation == Relation::Equal);
        }
        let mut is_wanted_twice = vec![false; columns.count()];
        for (list, _) in members.iter().zip(&rules.demands).filter(|&(_, &demand)| demand > 1) {
            list.iter().for_each(|&column| is_wanted_twice[column as usize] = true);
        }
        let mut costs = Vec::new();
        for (number, column) in self.columns.iter().enumerate() {
            let refuse = |cause| refuse("column", &columns.get(number), column.place, cause);
            let (lower, upper) = (column.lower, column.upper);
            let cost = if self.is_maximised { -column.cost } else { column.cost };
            if !column.is_integer && lower != upper {
                return Err(refuse("is continuous; declare it binary".into()));
            }
            // Where no row needs two columns, an optimum takes none twice.
            let is_binary = upper >= 1.0 && (upper < 2.0 || !is_wanted_twice[number]);
            match (lower, upper) {
                (0.0, 0.0) => rules.forbidden.push(number),
                (0.0, _) if is_binary => {}
                (1.0, _) if is_binary => rules.required.push(number),
                _ => return Err(refuse(format!("lies between {lower} and {upper}, not between 0 and 1"))),
            }
            if cost < 0.0 {
                return Err(refuse(format!("earns {}, and a cover's columns can only cost", -cost)));
            }
            costs.push(checked_cost(cost).map_err(|cause| refuse(format!("is too dear: {cause}")))?);
        }
        let instance = Instance::new(Kind::SetCover, Entries::ByRow(members), rows, columns);
        let notices = self.is_maximised.then(|| "the objective is negated, so that it is a cost".into());
        Ok(Instance { costs: Some(costs), rules, notices: notices.into_iter().collect(), ..instance })
    }
}
