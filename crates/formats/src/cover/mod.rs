//! Set cover and hitting set instances, in the layouts of OR-Library, PACE and DIMACS, and as named sets.
//!
//! ```
//! use formats::{Content, cover};
//!
//! let content = Content::from_bytes("tests.txt", "login: a b\nlogout: b c\n")?;
//! let instance = cover::read(&content, &cover::Options::default())?;
//! assert_eq!(instance.format, Some(cover::Format::Sets));
//! assert_eq!((instance.columns.get(1), instance.rows.count()), ("logout".into(), 3));
//! # Ok::<(), formats::Error>(())
//! ```

mod cells;
mod csv;
mod detect;
mod elements;
mod graph;
mod json;
mod model;
mod mtx;
mod or_library;
mod sets;
mod side_files;
mod suites;
#[cfg(test)]
mod tests;
mod tools;

use std::io::{self, Write};

use lp_core::Lists;
use serde::{Deserialize, Serialize};

pub use crate::names::Names;
use crate::options::{HeaderSwitches, choice};
use crate::scanner::Scanner;
use crate::{Content, Error, Message, Result, excerpt};
pub use model::Rules;
pub use side_files::{read_costs, read_demands, read_names, read_weights};

/// Longer files could hold more entries than 32 bits can count.
const MAX_FILE_BYTES: usize = u32::MAX as usize;
/// The solver's limit, checked here so that the message can name the line.
const MAX_COST: f64 = 1e100;

/// The layout of an instance's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// OR-Library: `m n`, the costs, then each row's columns.
    Scp,
    /// OR-Library: `m n`, then each column's cost and rows.
    Rail,
    /// PACE hitting set.
    Hgr,
    /// PACE dominating set.
    DominatingSet,
    /// A DIMACS graph or an edge list.
    VertexCover,
    /// One set a line.
    Sets,
    /// One set a row, with an element in each cell.
    Baskets,
    /// One set a row: its name, then an element in each cell or word.
    Named,
    /// Gene sets: a name, a description and the elements, separated by tabs.
    Gmt,
    /// A table of 0 and 1, with a row for each set and a column for each element.
    Grid,
    /// Rows of set, element and perhaps cost.
    Csv,
    /// Named sets with costs.
    Json,
    /// A MatrixMarket matrix whose rows are to be covered.
    Mtx,
    /// coverage.py's database.
    Coverage,
    /// A tracefile of lcov.
    Lcov,
    /// A folder with a file for each set.
    Folder,
    /// A model in MPS.
    Mps,
    /// A model in CPLEX's LP format.
    Lp,
}

/// What the rows and columns are to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Sets are chosen, to cover elements.
    SetCover,
    /// Elements are chosen, to hit sets.
    HittingSet,
    /// Vertices are chosen, to cover edges.
    VertexCover,
    /// Vertices are chosen, to cover themselves and their neighbours.
    DominatingSet,
}

/// How to read an instance. A report records this, so that `verify` reads the same one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[group(skip)]
#[command(next_help_heading = "Reading the input")]
#[command(no_header = "The first line of the CSV is a set and its element")]
pub struct Options {
    /// The input's format [default: told from the content]
    #[arg(long, value_parser = choice::<Format>())]
    pub format: Option<Format>,
    /// Choose elements so that each set holds one, instead of choosing sets
    #[arg(long)]
    pub hitting_set: bool,
    /// The first line of the CSV names the columns
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<bool>,
}

/// The 0/1 matrix, in the direction in which the file gives it. A list may have repeats.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entries {
    /// For each column, the rows that it covers.
    ByColumn(Lists),
    /// For each row, the columns that cover it.
    ByRow(Lists),
}

/// Rows to cover and columns to choose from, with their names.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    /// What the rows and columns are.
    pub kind: Kind,
    /// Which column covers which row.
    pub entries: Entries,
    /// The names of what is to be covered.
    pub rows: Names,
    /// The names of what can be chosen.
    pub columns: Names,
    /// The cost of each column, unless all cost 1.
    pub costs: Option<Vec<f64>>,
    /// What a model asks beyond that.
    pub rules: Rules,
    /// The layout that was read, if this came from a file.
    pub format: Option<Format>,
    /// What the reader set aside or assumed, for the user to see.
    pub notices: Vec<Message>,
}

impl Instance {
    /// An instance with unit costs.
    pub fn new(kind: Kind, entries: Entries, rows: Names, columns: Names) -> Self {
        Self {
            kind,
            entries,
            rows,
            columns,
            costs: None,
            rules: Rules::default(),
            format: None,
            notices: Vec::new(),
        }
    }

    /// Set cover or hitting set, with unit costs, from each set's elements.
    pub fn of_sets(members: Lists, sets: Names, elements: Names, is_hitting_set: bool) -> Self {
        if is_hitting_set {
            Self::new(Kind::HittingSet, Entries::ByRow(members), sets, elements)
        } else {
            Self::new(Kind::SetCover, Entries::ByColumn(members), elements, sets)
        }
    }
}

/// Reads a whole instance.
pub fn read(content: &Content, options: &Options) -> Result<Instance> {
    if content.bytes().len() > MAX_FILE_BYTES {
        return Err(content.error("an instance's file may have 4 GiB at most"));
    }
    if let Some(instance) = tools::read(content, options)? {
        return Ok(instance);
    }
    let text = crate::workbook::table_text(content)?;
    let (file, text) = (content.name(), text.as_bytes());
    let scanner = Scanner::new(file, text);
    let read_as = |format| {
        let instance = match format {
            Format::Scp => or_library::read_scp(&mut scanner.clone()),
            Format::Rail => or_library::read_rail(&mut scanner.clone()),
            Format::Hgr => graph::read_hypergraph(scanner.clone()),
            Format::DominatingSet | Format::VertexCover => {
                graph::read(content, scanner.clone(), format, options.header)
            }
            Format::Sets => sets::read(file, text, options),
            Format::Baskets | Format::Named | Format::Gmt => cells::read(file, text, format, options),
            Format::Grid => mtx::read_grid(content, options),
            Format::Csv => csv::read(file, text, options),
            Format::Json => json::read(file, text, options.hitting_set),
            Format::Mtx => mtx::read(content),
            Format::Coverage | Format::Lcov | Format::Folder | Format::Mps | Format::Lp => {
                unreachable!("read above")
            }
        };
        instance.map(|instance| Instance { format: Some(format), ..instance })
    };
    let mut instance = match options.format {
        Some(format) => read_as(format)?,
        None => match detect::detect(file, text)? {
            detect::Found::Format(format) => detect::confirmed(file, text, read_as(format)?, options)?,
            detect::Found::Instance(instance) => *instance,
        },
    };
    if options.hitting_set && instance.kind == Kind::SetCover {
        instance.kind = Kind::HittingSet;
    }
    // The reader of graphs looks through their names itself.
    if matches!(instance.kind, Kind::SetCover | Kind::HittingSet) {
        instance.notices.extend(
            [&instance.columns, &instance.rows].into_iter().filter_map(Names::look_alikes).map(Message::from),
        );
    }
    Ok(instance)
}

/// Writes the chosen names, one a line; in PACE's solution format, after their number.
pub fn write_selection(names: &[String], is_pace: bool, out: &mut dyn Write) -> io::Result<()> {
    if let Some(name) = names.iter().find(|name| name.contains(['\n', '\r'])) {
        return Err(io::Error::other(format!("the name {} has a line break; use --json", excerpt(name))));
    }
    if is_pace {
        writeln!(out, "{}", names.len())?;
    }
    names.iter().try_for_each(|name| writeln!(out, "{name}"))
}

/// Writes a value for each name as CSV, under the header `name,value`. Values keep 14 digits, since
/// the rest is a solver's rounding.
pub fn write_values(names: &Names, values: &[f64], out: &mut dyn Write) -> io::Result<()> {
    let mut writer = ::csv::Writer::from_writer(out);
    writer.write_record(["name", "value"])?;
    for (column, value) in values.iter().enumerate() {
        let rounded = format!("{value:.13e}").parse().unwrap_or(*value);
        writer.write_record([&*crate::inert_cell(&names.get(column)), &rounded.to_string()])?;
    }
    writer.flush()
}

/// The cost, or why it cannot be one.
fn checked_cost(cost: f64) -> std::result::Result<f64, String> {
    match cost {
        ..0.0 => Err(format!("the cost {cost} is negative")),
        // Adding zero turns −0 into 0.
        ..=MAX_COST => Ok(cost + 0.0),
        _ => Err(format!("the cost {cost:e} is above the limit of {MAX_COST:e}")),
    }
}

/// The costs of all the columns, unless one has none.
fn all_costs(file: &str, given: Vec<Option<f64>>, columns: &Names) -> Result<Vec<f64>> {
    let missing = |column| Error::new(file, format!("{} has no cost", excerpt(&*columns.get(column))));
    (0..columns.count())
        .map(|column| given.get(column).copied().flatten().ok_or_else(|| missing(column)))
        .collect()
}
