//! One set a row, with an element in each cell: baskets, rows that start with a name, and GMT.

use lp_core::Lists;

use super::csv::is_known_header;
use super::{Format, Instance, Names, Options};
use crate::delimited::{Dialect, Row, is_word};
use crate::names::Interner;
use crate::{Result, excerpt};

/// Rows of any length leave nothing to count, so the separator is the first of these that occurs.
const SEPARATORS: &[u8] = b"\t;,|";
const SAMPLE_BYTES: usize = 1 << 15;

pub(super) fn dialect_of(text: &[u8]) -> Dialect {
    let head = &text[..text.len().min(SAMPLE_BYTES)];
    let count = |separator: u8| memchr::memchr_iter(separator, head).count();
    let most = SEPARATORS.iter().map(|&separator| count(separator)).max().unwrap_or(0);
    // A stray one within a name does not decide.
    let found = SEPARATORS.iter().copied().find(|&separator| most > 0 && 2 * count(separator) >= most);
    Dialect::separated_by(found.unwrap_or(b' '))
}

pub(super) fn read(file: &str, text: &[u8], format: Format, options: &Options) -> Result<Instance> {
    let (dialect, first_element) = match format {
        // The second cell describes the set.
        Format::Gmt => (Dialect::separated_by(b'\t'), 2),
        _ => (dialect_of(text), usize::from(format == Format::Named)),
    };
    let mut rows = dialect.rows(file, text, 0..text.len());
    if options.header == Some(true) {
        rows.read()?;
    }
    let (mut sets, mut elements, mut members) = (Interner::default(), Interner::default(), Lists::default());
    while let Some(row) = rows.read()? {
        if super::sets::is_comment(&text[row.span()]) || text[row.span()].starts_with(b"sep=") {
            continue;
        }
        if first_element > 0 && (sets.number(row.cell(0)) as usize) < members.len() {
            return Err(row.error(format!("two sets are called {}", excerpt(row.cell(0)))));
        }
        let cells = row.cells().skip(first_element).filter(|cell| !cell.is_empty());
        members.push(cells.map(|cell| elements.number(cell)));
    }
    let sets = if first_element > 0 { sets.into() } else { Names::Numbered(members.len()) };
    Ok(Instance::of_sets(members, sets, elements.into(), options.hitting_set))
}

/// Whether each row has a name, then a link or no description, then elements.
pub(super) fn is_gmt(lines: &[&[u8]]) -> bool {
    lines.iter().all(|line| {
        let mut cells = line.split(|&byte| byte == b'\t').skip(1);
        let is_description =
            |cell: &[u8]| cell.is_empty() || cell.starts_with(b"http") || cell.eq_ignore_ascii_case(b"na");
        cells.next().is_some_and(is_description) && cells.next().is_some() && !line.contains(&b'"')
    })
}

/// Whether the rows differ too much in length to be a set, an element and a cost.
pub(super) fn are_baskets(rows: &[Row<'_>]) -> bool {
    let titles = rows.iter().take_while(|row| row.filled_width() == 1).count();
    let [first, rest @ ..] = &rows[titles..] else { return false };
    let widths = std::collections::BTreeSet::from_iter(rows[titles..].iter().map(Row::filled_width));
    let wide = rest.iter().filter(|row| row.filled_width() > 2);
    let misfits = wide.clone().filter(|row| row.filled_width() > 3 || is_word(row.cell(2))).count();
    let has_header = rows.iter().take(5).any(|row| is_known_header(&row.cells().collect::<Vec<_>>()));
    widths.len() > 2 && 2 * misfits > wide.count() && !has_header && !first.cell(0).is_empty()
}

/// Whether all cells are 0 or 1, but for a header and a first column of names.
pub(super) fn is_grid(rows: &[Row<'_>]) -> bool {
    let is_bit = |cell: &[u8]| {
        [&b"0"[..], b"1", b"0.0", b"1.0", b"true", b"false"].iter().any(|bit| cell.eq_ignore_ascii_case(bit))
    };
    let [first, rest @ ..] = rows else { return false };
    let is_record =
        |row: &Row<'_>| row.width() > 2 && row.width() == rest[0].width() && row.cells().skip(1).all(is_bit);
    (rest.len() > 1 || (rest.len() == 1 && first.width() == rest[0].width()))
        && rest.iter().all(is_record)
        && (first.width() == rest[0].width() || first.cells().all(is_word))
        && (first.width() > 3 || !is_known_header(&first.cells().collect::<Vec<_>>()))
}
