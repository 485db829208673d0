//! Headers of small tables, with the index columns and made-up titles that pandas and R give them.

use super::{Row, is_whole_number, is_word};
use crate::Result;

/// Where a record of two names and perhaps a number has them: a set, an element and a cost, or an edge and its weight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Columns {
    pub names: [usize; 2],
    pub number: Option<usize>,
    /// The most cells that a row may have.
    pub width: usize,
}

impl Columns {
    /// The three in their usual order, from the column `first` on.
    pub const fn in_order(first: usize) -> Self {
        Self { names: [first, first + 1], number: Some(first + 2), width: first + 3 }
    }
}

/// The titles of a header, each in the place of its column.
pub(crate) struct Titles<'a> {
    pub header: Row<'a>,
    pub cells: Vec<Vec<u8>>,
    /// The place of the first column that is no index.
    pub first: usize,
}

impl<'a> Titles<'a> {
    /// The titles in `header`, which stands above `records`. The first few of those are enough.
    pub fn of(header: &Row<'a>, records: &[Row<'_>]) -> Result<Self> {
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
        Ok(Self { header: header.clone(), cells, first })
    }

    /// The place of the first title, past any index, that passes `test`.
    pub fn find(&self, test: impl Fn(&[u8]) -> bool) -> Option<usize> {
        (self.first..self.cells.len()).find(|&place| test(&self.cells[place]))
    }

    /// The places, past any index, that are not among `columns`.
    pub fn unused(&self, Columns { names, number, .. }: Columns) -> impl Iterator<Item = usize> {
        (self.first..self.cells.len()).filter(move |&place| !names.contains(&place) && Some(place) != number)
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

/// Whether this is what people, pandas or R call a column of row numbers or ids.
pub(crate) fn is_id_name(name: &str) -> bool {
    #[rustfmt::skip]
    const NAMES: &[&str] = &[
        "", "#", "id", "idx", "index", "no.", "nr.", "s.no", "row", "rowname", "rownames", "rownum", "row_number",
        "rowid", "objectid", "ogc_fid", "fid", "geoid", "uid", "__index_level_0__",
    ];
    let lower = name.to_lowercase();
    NAMES.contains(&lower.as_str())
        || ["unnamed: ", "id_", "objectid_"].iter().any(|start| lower.starts_with(start))
        || ["_id", " id", ".id", "-id"].iter().any(|ending| lower.ends_with(ending))
        || name
            .strip_suffix("Id")
            .or(name.strip_suffix("ID"))
            .is_some_and(|stem| stem.ends_with(char::is_lowercase))
}

/// The first of these cells, if they are whole numbers that rise by one.
pub(crate) fn count_start<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Option<u64> {
    let mut numbers = cells.map(|cell| str::from_utf8(cell).ok()?.parse::<u32>().ok().map(u64::from));
    let start = numbers.next()??;
    numbers.zip(start + 1..).all(|(number, expected)| number == Some(expected)).then_some(start)
}
