//! `dedup` of the rows of a matrix, by their cosines.

use std::path::{Path, PathBuf};

use formats::matrix::{self, Table};
use formats::{Source, documents, excerpt, message};
use lp_core::Control;
use lsh::dedup::{Bits, falling_order};
use lsh::vectors::{self, duplicates};

use super::overview::Overview;
use super::report::{Comparison, Recall};
use super::{Answer, Options, Pair, Summary, parse_rank};
use crate::{Error, Host, Result, Seconds};

/// Reads the matrix, decides, and writes the kept rows to `output`. Also returns the time before the writing.
pub(super) fn execute(
    paths: &[PathBuf],
    layout: &documents::Options,
    options: &Options,
    output: Option<&Path>,
    host: &mut impl Host,
    found: impl FnMut(Pair<'_>) -> Result<()>,
) -> Result<(Answer, Seconds)> {
    let ([path], true) = (paths, layout.format.is_none() && layout.text_field.is_empty()) else {
        return Err(Error::invalid(message!(
            "<metric=cosine> takes one matrix, and no <format> or <text_field>"
        )));
    };
    if output.is_some_and(|path| path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)) {
        return Err(Error::invalid(message!("with <metric=cosine>, <output> is one file and not a folder")));
    }
    let side_columns = layout.id_field.iter().chain(&options.keep_by).cloned().collect();
    let reading = matrix::Options { columns: options.columns.clone(), side_columns, ..Default::default() };
    let (output, control) = (host.output(output)?, host.control());
    let content = host.read(|| Source::new(path).read())?;
    let mut table = host.read(|| matrix::read(&content, &reading))?;
    let cells = options.keep_by.as_ref().and_then(|_| table.side_columns.pop());
    let rank = |(row, cell): (usize, &String)| {
        parse_rank(cell).ok_or_else(|| {
            content.error(message!("row {}: <keep_by> needs a number, not {}", row + 1, excerpt(cell)))
        })
    };
    let ranks = cells
        .map(|cells| cells.iter().enumerate().map(rank).collect::<formats::Result<Vec<_>>>())
        .transpose()?;
    table.row_names = table.side_columns.pop().or(table.row_names);
    let answer = host.without_partial_answer(|| solve(&table, ranks.as_deref(), options, &control, found));
    let (answer, seconds) = (answer.map_err(|error| error.in_file(content.name()))?, host.seconds());
    if let Some(output) = output {
        let rows: Vec<usize> = (0..table.matrix.rows()).filter(|&row| answer.keeps(row as u32)).collect();
        output.fill(|out| matrix::write_rows(&content, &reading, &rows, out))?;
    }
    Ok((answer, seconds))
}

/// Decides on the rows of a table, in falling order of any `ranks`. Rows without a name have their number from 0 as id.
pub fn solve(
    table: &Table<'_>,
    ranks: Option<&[f64]>,
    options: &Options,
    control: &Control,
    mut found: impl FnMut(Pair<'_>) -> Result<()>,
) -> Result<Answer> {
    options.check()?;
    let rows = table.matrix.rows();
    let order = match ranks {
        Some(ranks) if ranks.len() != rows => {
            return Err(Error::invalid(message!("<keep_by> has {} numbers for {} rows", ranks.len(), rows)));
        }
        Some(ranks) => falling_order(ranks),
        None => (0..rows as u32).collect(),
    };
    let duplicates = duplicates::find(&table.matrix, &order, &options.matching(), control).map_err(
        |error| match error {
            vectors::Error::Interrupted => Error::Interrupted,
            vectors::Error::Vector { row, flaw } => Error::invalid(format!("row {} {flaw}", row + 1)),
            error => Error::invalid(error),
        },
    )?;
    let (removed, mut overview) = (Bits::with_capacity(rows as u32), Overview::new(options));
    for &lsh::dedup::Match { first, second, similarity, removes } in &duplicates.matches {
        let id = |row: u32| {
            table.row_names.as_ref().map_or_else(|| row.to_string(), |names| names[row as usize].clone())
        };
        let pair =
            Pair { first: &id(first), second: &id(second), places: [first, second], similarity, removes };
        if removes {
            removed.insert(second);
        }
        overview.add(pair);
        found(pair)?;
    }
    let recall = duplicates.recall.map(|(found, pairs)| Recall { found, pairs });
    let mut summary = Summary {
        documents: rows,
        kept: rows - removed.count(),
        removed: removed.count(),
        pairs: options.all_pairs.then_some(duplicates.matches.len() as u64),
        ..Summary::new(options, Comparison::vectors(table.matrix.columns(), recall))
    };
    overview.finish(&mut summary);
    Ok(Answer { summary, notices: table.notices.clone(), page: None, removed, overview })
}
