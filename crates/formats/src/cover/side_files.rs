//! Small files beside an instance: costs, demands, and lists of names.

use super::Names;
use super::csv::{COST_WORDS, NumberReader, is_one_of};
use super::suites::junit;
use crate::delimited::{Dialect, FirstRow, Row, SAMPLE_ROWS, Table, Titles, is_word};
use crate::{Content, Message, Result, excerpt};

/// Rows of `name,cost`, one for each of the `columns`; or the tests' times in JUnit's XML.
pub fn read_costs(content: &Content, columns: &Names, notices: &mut Vec<Message>) -> Result<Vec<f64>> {
    if junit::is_report(&content.text()?) {
        return junit::read(content, columns, notices);
    }
    super::all_costs(content.name(), read_values(content, columns, NumberReader::cost)?, columns)
}

/// Rows of `name,weight`, for any of the `rows`. The others weigh 1.
pub fn read_weights(content: &Content, rows: &Names) -> Result<Vec<f64>> {
    let weights = read_values(content, rows, |reader, cell| {
        reader.cost(cell).map_err(|_| format!("expected a weight of 0 or more, and found {}", excerpt(cell)))
    })?;
    Ok(weights.into_iter().map(|weight| weight.unwrap_or(1.0)).collect())
}

/// Rows of `name,times`, for any of the `rows`.
pub fn read_demands(content: &Content, rows: &Names) -> Result<Vec<Option<u32>>> {
    read_values(content, rows, |reader, cell| {
        let times = reader.cost(cell).ok().filter(|&times| times == f64::from(times as u32));
        times
            .map(|times| times as u32)
            .ok_or_else(|| format!("expected a whole number, and found {}", excerpt(cell)))
    })
}

/// One name a line.
pub fn read_names(content: &Content) -> Result<Vec<String>> {
    let text = content.text()?;
    Ok(text.split(['\n', '\r']).map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect())
}

/// Where the name and the number are in a row.
struct Layout {
    name: usize,
    value: usize,
    width: usize,
}

impl Layout {
    const PLAIN: Self = Self { name: 0, value: 1, width: 2 };

    /// If the header has a word for the numbers, the names are in the first other column that is no index.
    fn from_header(titles: Titles<'_>) -> Self {
        let (first, width) = (titles.first, titles.cells.len());
        match titles.find(|title| is_one_of(title, &COST_WORDS) || is_one_of(title, &["demand"])) {
            Some(value) => {
                let name = (first..width).find(|&place| place != value && !titles.cells[place].is_empty());
                Self { name: name.unwrap_or(usize::from(value == 0)), value, width: width.max(2) }
            }
            None if titles.count() == 2 => Self { name: first, value: first + 1, width },
            None => Self::PLAIN,
        }
    }
}

fn read_values<T: Clone>(
    content: &Content,
    names: &Names,
    parse: impl Fn(&mut NumberReader, &[u8]) -> std::result::Result<T, String>,
) -> Result<Vec<Option<T>>> {
    let text = crate::workbook::table_text(content)?;
    let (file, text, find) = (content.name(), text.as_bytes(), names.finder());
    let mut table = Table::open(file, text, Dialect::of(text), SAMPLE_ROWS)?;
    let is_record = |row: &Row<'_>| find(&row.text(0)).is_some();
    // A name whose number is missing is no title. R's heading for a lone column is "x", which may be a name too.
    let mut title = table.dialect.rows(file, text, 0..table.start());
    while let Some(row) = title.read()? {
        if is_record(row) && !row.starts_quoted() {
            return Err(row.error(format!("expected a number after {}", excerpt(row.cell(0)))));
        }
    }
    table.find_header(None, "a name and its number", |first, _| {
        let has_titles = first.cells().skip(1).all(|cell| cell.is_empty() || is_word(cell));
        Ok(FirstRow::header_if((has_titles || first.cell(0).is_empty()) && !is_record(first)))
    })?;
    let layout = table.titles()?.map_or(Layout::PLAIN, Layout::from_header);
    let (mut values, mut reader) = (vec![None; names.count()], NumberReader::new(&table.dialect));
    let mut rows = table.records();
    while let Some(row) = rows.read()? {
        if row.filled_width() > layout.width {
            let cause = format!("expected a name and a number, and found {} cells", row.filled_width());
            return Err(row.error(format!("{cause}; in a wider table, call the column cost or times")));
        }
        let (name, cell, place) =
            (excerpt(row.cell(layout.name)), row.cell(layout.value), find(&row.text(layout.name)));
        let place = place.ok_or_else(|| row.error(format!("the instance has no {name}")))?;
        if values[place].replace(parse(&mut reader, cell).map_err(|cause| row.error(cause))?).is_some() {
            return Err(row.error(format!("{name} is listed twice")));
        }
    }
    Ok(values)
}
