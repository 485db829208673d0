//! Headers of small tables, with the index columns and made-up titles that pandas and R give them.

use super::{Row, is_whole_number, is_word};
use crate::Result;

/// The titles of a header, each in the place of its column.
pub(crate) struct Titles {
    pub cells: Vec<Vec<u8>>,
    /// The place of the first column that is no index.
    pub first: usize,
}

impl Titles {
    /// The titles in `header`, which stands above `records`. The first few of those are enough.
    pub fn of(header: &Row<'_>, records: &[Row<'_>]) -> Result<Self> {
        let mut cells: Vec<_> = header.cells().take(header.filled_width()).map(<[u8]>::to_vec).collect();
        // R gives the column of row numbers no cell in the header, and by default puts them in quotes.
        let has_extra_number =
            |row: &Row<'_>| row.filled_width() == cells.len() + 1 && is_whole_number(row.cell(0));
        if !records.is_empty()
            && records.iter().all(has_extra_number)
            && cells.iter().all(|cell| is_word(cell))
        {
            if records.iter().all(Row::starts_quoted) {
                cells.insert(0, Vec::new());
            } else if records.len() > 1 && count_start(records.iter().map(|row| row.cell(0))) == Some(1) {
                return Err(header.error(
                    "the header is one cell short, and the first column may count the rows; give each column a title",
                ));
            }
        }
        let first = cells.iter().take_while(|cell| cell.is_empty() || cell.starts_with(b"Unnamed: ")).count();
        Ok(Self { cells, first })
    }

    /// The place of the first title, past any index, that passes `test`.
    pub fn find(&self, test: impl Fn(&[u8]) -> bool) -> Option<usize> {
        (self.first..self.cells.len()).find(|&place| test(&self.cells[place]))
    }

    /// The number of columns past any index.
    pub fn count(&self) -> usize {
        self.cells.len() - self.first
    }
}

/// Whether two names are a pair such as `V1` and `V2`, `gene_a` and `gene_b` or `0` and `1`, and none of the
/// `others` is like them.
pub(crate) fn are_placeholders(pair: [&[u8]; 2], others: &[String]) -> bool {
    let [[stem @ .., first], [second_stem @ .., second]] = pair else { return false };
    let is_pair = match &[*first, *second].map(|last| last.to_ascii_lowercase()) {
        b"01" | b"uv" if stem.is_empty() => true,
        // R starts its titles with V or X. Other short stems are more often names: `a1` and `a2`.
        b"01" | b"12" | b"ab" | b"uv" | b"xy" => stem.len() > 2 || matches!(stem, b"V" | b"X"),
        _ => false,
    };
    let is_alike = |other: &[u8]| match stem {
        [] if first.is_ascii_digit() => is_whole_number(other),
        [] => other.eq_ignore_ascii_case(b"w"),
        _ => other.starts_with(stem),
    };
    is_pair
        && stem == second_stem
        && !others.is_empty()
        && !others.iter().any(|other| is_alike(other.as_bytes()))
}

/// The first of these cells, if they are whole numbers that rise by one.
pub(crate) fn count_start<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Option<u64> {
    let mut numbers = cells.map(|cell| str::from_utf8(cell).ok()?.parse::<u32>().ok().map(u64::from));
    let start = numbers.next()??;
    numbers.zip(start + 1..).all(|(number, expected)| number == Some(expected)).then_some(start)
}
