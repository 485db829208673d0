//! The two layouts of OR-Library. Both are only numbers, and their line breaks mean nothing.

use lp_core::Lists;

use super::{Entries, Format, Instance, Kind, Names, checked_cost};
use crate::scanner::Scanner;
use crate::{Result, excerpt};

/// `m n`, n costs, then for each row a count and its columns.
pub(super) fn read_scp(scanner: &mut Scanner<'_>) -> Result<Instance> {
    let (rows, columns) = read_sizes(scanner)?;
    let costs = (0..columns).map(|_| read_cost(scanner)).collect::<Result<_>>()?;
    let mut lists = Lists::default();
    for _ in 0..rows {
        read_list(scanner, "a column", columns, &mut lists)?;
    }
    finish(scanner, Format::Scp, Entries::ByRow(lists), rows, costs)
}

/// `m n`, then for each column its cost, a count and its rows.
pub(super) fn read_rail(scanner: &mut Scanner<'_>) -> Result<Instance> {
    let (rows, columns) = read_sizes(scanner)?;
    let (mut costs, mut lists) = (Vec::new(), Lists::default());
    for _ in 0..columns {
        costs.push(read_cost(scanner)?);
        read_list(scanner, "a row", rows, &mut lists)?;
    }
    finish(scanner, Format::Rail, Entries::ByColumn(lists), rows, costs)
}

fn read_sizes(scanner: &mut Scanner<'_>) -> Result<(usize, usize)> {
    Ok((scanner.claimed_count("the number of rows")?, scanner.claimed_count("the number of columns")?))
}

#[inline]
fn read_cost(scanner: &mut Scanner<'_>) -> Result<f64> {
    checked_cost(scanner.number("a finite cost")?).map_err(|cause| scanner.error(cause))
}

#[inline]
fn read_list(scanner: &mut Scanner<'_>, what: &str, range: usize, lists: &mut Lists) -> Result<()> {
    lists.try_push((0..scanner.integer("a count")?).map(|_| scanner.index(what, range)))
}

fn finish(
    scanner: &mut Scanner<'_>,
    format: Format,
    entries: Entries,
    rows: usize,
    costs: Vec<f64>,
) -> Result<Instance> {
    if scanner.has_word() {
        let word = excerpt(scanner.word());
        return Err(scanner.error(format!("{word} follows the last list that the header announces")));
    }
    let instance =
        Instance::new(Kind::SetCover, entries, Names::Numbered(rows), Names::Numbered(costs.len()));
    Ok(Instance { costs: Some(costs), format: Some(format), ..instance })
}
