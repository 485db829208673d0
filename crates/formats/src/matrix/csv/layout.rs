//! What the first rows of a CSV say of the rest: whether there is a header, and what each column holds.

use crate::delimited::{
    DecimalMark, Dialect, FirstRow, Row, Table, count_start, is_missing, is_number, parse_list,
};
use crate::matrix::Options;
use crate::matrix::columns::{Choice, Kind, are_distinct};
use crate::{Error, Result, message};

const SAMPLE_ROWS: usize = 200;
/// A first column that counts up is a row number from this length on. In a small example it is often a variable.
const MIN_COUNTED_ROWS: usize = 10;

/// How to read the records of one file.
pub(in crate::matrix) struct Layout {
    pub dialect: Dialect,
    /// The offset of the first record.
    pub start: usize,
    /// The number of cells in a record.
    pub width: usize,
    /// The same, without empty columns at the end.
    pub filled_width: usize,
    /// The columns that hold nothing.
    pub empty: Vec<usize>,
    /// The columns that hold `True` and `False`.
    pub truths: Vec<usize>,
    pub names: Option<Vec<String>>,
    pub mark: Option<DecimalMark>,
    pub choice: Choice,
    /// How many numbers a record has in each chosen column.
    pub widths: Vec<usize>,
    pub allows_missing: bool,
    /// All that stands above the first record.
    heading: Vec<u8>,
}

impl Layout {
    /// The layout of a file that starts with the whole lines in `head`.
    pub fn of(file: &str, head: &[u8], options: &Options) -> Result<Self> {
        if options.format.is_none() {
            crate::kinds::refuse_textual(file, head)?;
        }
        let mut table = Table::open(file, head, Dialect::of(head), SAMPLE_ROWS)?;
        table.find_header(options.header, "a record", |first, rest| Ok(judge_first_row(first, rest)))?;
        let Table { dialect, header, sample: records, notices, .. } = table;
        let first_record = records.first().ok_or_else(|| match &header {
            Some(header) => header.error("there is a header and no record"),
            None => Error::new(file, "it is empty"),
        })?;
        let width = first_record.width();
        let names = header.map(|header| names(&header, first_record)).transpose()?;

        let mut kinds = Vec::new();
        for place in 0..width {
            let leads = place == 0 || kinds == [Kind::RowNumber];
            kinds.push(kind(&records, place, names.as_deref(), leads && (place == 0 || names.is_some())));
        }
        let mut choice = Choice::new(file, names.as_deref(), &kinds, options)?;
        choice.notices.extend(notices);
        let cells = records.iter().flat_map(|row| choice.matrix.iter().map(|&place| row.cell(place)));
        let mark = match options.decimal {
            Some(mark) => Some(mark),
            None => DecimalMark::of(cells, dialect.separator).map_err(|cause| {
                Error::new(
                    file,
                    message!("{}; give <decimal=point> or <decimal=comma>, or save plain numbers", cause),
                )
            })?,
        };
        let filled_width = kinds.iter().rposition(|&kind| kind != Kind::Empty).map_or(0, |last| last + 1);
        let [empty, truths] =
            [Kind::Empty, Kind::Truth].map(|kind| (0..width).filter(|&place| kinds[place] == kind).collect());
        Ok(Self {
            start: first_record.span().start,
            heading: head[..first_record.span().start].trim_ascii_end().into(),
            widths: choice
                .matrix
                .iter()
                .map(|&place| if let Kind::Vector(width) = kinds[place] { width } else { 1 })
                .collect(),
            allows_missing: options.missing.is_some(),
            dialect,
            width,
            filled_width,
            empty,
            truths,
            names,
            mark,
            choice,
        })
    }

    /// The offset of the first record in any part of the same matrix.
    pub fn start_in(&self, file: &str, text: &[u8]) -> Result<usize> {
        let rest = text.strip_prefix(&self.heading[..]);
        match rest.filter(|rest| self.heading.is_empty() || rest.first().is_none_or(u8::is_ascii_whitespace))
        {
            Some(_) => Ok(self.heading.len()),
            None => Err(Error::new(file, "its header is not that of the first part").on_line(1)),
        }
    }
}

/// The length of the list of numbers in a cell, if it holds one.
fn list_width(cell: &[u8]) -> Option<usize> {
    let mut numbers = Vec::new();
    parse_list(cell, &mut numbers).map(|()| numbers.len()).filter(|&width| width > 1)
}

fn names(header: &Row<'_>, record: &Row<'_>) -> Result<Vec<String>> {
    let mut names: Vec<String> = (0..header.width()).map(|place| header.text(place)).collect();
    if names.len() + 1 == record.width() && !record.cell(names.len()).is_empty() {
        // R gives the column of row names no cell in the header.
        names.insert(0, String::new());
    } else if let Some(name) = names[0].strip_prefix("# ") {
        // NumPy writes its header as a comment.
        names[0] = name.to_owned();
    }
    if header.filled_width() > record.width() || record.filled_width() > names.len() {
        return Err(record.error(format!(
            "there are {} cells under a header of {}",
            record.width(),
            header.width()
        )));
    }
    names.resize(record.width(), String::new());
    Ok(names)
}

/// Whether a cell was meant as a number, perhaps with a unit or separators that make it unreadable.
fn looks_numeric(cell: &[u8]) -> bool {
    if is_number(cell) || list_width(cell).is_some() {
        return true;
    }
    let text = String::from_utf8_lossy(cell);
    let is_date =
        text.split('.').count() == 3 && text.split('.').nth(1).is_some_and(|month| month.len() <= 2);
    let digits =
        text.trim_start_matches(['-', '−', '+', '(', '$', '€', '£', '¥']).trim_end_matches([')', '-']);
    let belongs = |c: char| c.is_ascii_digit() || c.is_whitespace() || ",.'’%$€£¥".contains(c);
    !is_date && digits.chars().all(belongs) && digits.contains(|c: char| c.is_ascii_digit())
}

/// Whether at least half of the column's values look numeric. The others are then faults, and are reported.
fn holds_numbers(records: &[Row<'_>], place: usize) -> bool {
    let cells = records.iter().map(|row| row.cell(place));
    // Row names, which come first, can start out as numbers. In other columns two numbers settle it.
    if place > 0 && cells.clone().take(2).all(is_number) {
        return true;
    }
    cells.filter(|cell| !is_missing(cell)).map(|cell| if looks_numeric(cell) { 1 } else { -1 }).sum::<i32>()
        >= 0
}

/// 1 or 0 for a truth value as pandas, R and spreadsheets write it.
pub(super) fn truth(cell: &[u8]) -> Option<f64> {
    let is = |word: &[u8]| cell.eq_ignore_ascii_case(word);
    (is(b"true") || is(b"false")).then(|| f64::from(is(b"true")))
}

fn holds_truths(records: &[Row<'_>], place: usize) -> bool {
    records.iter().all(|row| truth(row.cell(place)).is_some())
}

/// A column `leads` if it is the first, or follows an index under a header. Only there is a count taken for one.
fn kind(records: &[Row<'_>], place: usize, names: Option<&[String]>, leads: bool) -> Kind {
    let cells = || records.iter().map(|row| row.cell(place));
    let name = names.map(|names| names[place].as_str());
    if name.is_none_or(str::is_empty) && place > 0 && cells().all(<[u8]>::is_empty) {
        return Kind::Empty;
    }
    if holds_truths(records, place) {
        return Kind::Truth;
    }
    if let Some(width) = cells().find(|cell| !is_missing(cell)).and_then(list_width) {
        let are_tags =
            cells().all(|cell| !cell.contains(&b'.')) && cells().any(|cell| list_width(cell) != Some(width));
        return if are_tags { Kind::Label } else { Kind::Vector(width) };
    }
    if !holds_numbers(records, place) {
        return if are_distinct(cells()) { Kind::Name } else { Kind::Label };
    }
    // pandas and R leave only the index without a title.
    if place == 0 && name == Some("") && names.is_some_and(|names| names.len() > 1) {
        return Kind::RowNumber;
    }
    let first = |rows| cells().take(rows).map(|cell| str::from_utf8(cell).ok()?.parse().ok()).collect();
    let is_named_id =
        name.is_some_and(|name| !name.is_empty() && Kind::of_whole_numbers(name, first) == Kind::RowNumber);
    let is_code = |cell: &[u8]| !cell.is_empty() && !cell.contains(&b'.') && !cell.contains(&b',');
    if (!leads && !is_named_id) || !cells().all(is_code) {
        return Kind::Number;
    }
    let has_leading_zero = cells().any(|cell| matches!(cell, [b'0', b'0'..=b'9', ..]));
    let counts_rows = records.len() >= MIN_COUNTED_ROWS && matches!(count_start(cells()), Some(0 | 1));
    if is_named_id || (are_distinct(cells()) && (has_leading_zero || (counts_rows && !is_symmetric(records))))
    {
        Kind::RowNumber
    } else {
        Kind::Number
    }
}

/// Whether the first row starts as the first column does, as in a matrix of distances.
fn is_symmetric(rows: &[Row<'_>]) -> bool {
    rows.iter().enumerate().all(|(place, row)| row.cell(0) == rows[0].cell(place))
}

fn is_title(cell: &[u8]) -> bool {
    !is_missing(cell) && truth(cell).is_none()
}

fn judge_first_row(first: &Row<'_>, rest: &[Row<'_>]) -> FirstRow {
    let Some(second) = rest.first() else { return FirstRow::header_if(!first.cells().any(is_number)) };
    let has_number_titles = second.width() > 1 && first.cells().skip(1).all(is_number);
    let header = if has_number_titles { FirstRow::LikelyHeader } else { FirstRow::Header };
    let heads_truths = |place| holds_truths(rest, place) && is_title(first.cell(place));
    if (0..first.width()).any(heads_truths)
        && (0..first.width()).all(|place| heads_truths(place) || !is_number(first.cell(place)))
    {
        return header;
    }
    let numeric: Vec<usize> = (0..second.width()).filter(|&place| holds_numbers(rest, place)).collect();
    let above = || numeric.iter().map(|&place| first.cell(place));
    let numbers = above().filter(|cell| looks_numeric(cell)).count();
    let words = above().filter(|cell| !looks_numeric(cell) && !is_missing(cell)).count();
    if words > numbers {
        return header;
    }
    let ambiguous = |why| FirstRow::Ambiguous(format!("this line {why}, so it may be a header"));

    // Columns can be named by numbers: pandas counts them from 0, and tables of years count too.
    let has_corner = !is_number(first.cell(0));
    let counted = first.width() - usize::from(has_corner);
    let start = count_start(first.cells().skip(usize::from(has_corner)));
    let has_unnamed_index = first.cell(0).is_empty() || first.width() + 1 == second.width();
    if start.is_some() && (has_unnamed_index || (words == 1 && has_corner && counted > 1)) {
        return header;
    }
    if words > 0 || (first.cell(0).is_empty() && numeric.first() != Some(&0)) {
        return ambiguous("has both names and numbers");
    }
    let has_fraction =
        |row: &Row<'_>| numeric.iter().any(|&place| row.cell(place).iter().any(|b| b".,".contains(b)));
    // `0,1` is a likely record too, but not above many that all have fractions.
    if start == Some(0)
        && !has_corner
        && counted <= 2
        && rest.len() >= MIN_COUNTED_ROWS
        && rest.iter().all(has_fraction)
    {
        return ambiguous("counts up");
    }
    let looks_counted =
        matches!((start, counted), (Some(0 | 1800..=2200), 3..) | (Some(1), MIN_COUNTED_ROWS..));
    if !looks_counted || rest.iter().enumerate().all(|(place, row)| row.cell(0) == first.cell(place + 1)) {
        return FirstRow::Record;
    }
    if rest.iter().all(has_fraction) { header } else { ambiguous("counts up") }
}
