//! What the first rows of a CSV say of the rest: whether there is a header, and what each column holds.

use crate::delimited::{DecimalMark, Dialect, Row, count_start, is_missing, is_number};
use crate::matrix::Options;
use crate::matrix::columns::{Choice, Kind, are_distinct, is_id_name};
use crate::{Error, Message, Result, message};

const SAMPLE_ROWS: usize = 200;
/// Past this many bytes [`SHORTEST_COUNT`] rows do, so that a very wide table is not read twice.
const SAMPLE_BYTES: usize = 1 << 16;
/// A first column that counts up is a row number from this length on. In a small example it is often a variable.
const SHORTEST_COUNT: usize = 10;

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
}

impl Layout {
    /// The layout of a file that starts with the whole lines in `head`.
    pub fn of(file: &str, head: &[u8], options: &Options) -> Result<Self> {
        if head[..head.len().min(SAMPLE_BYTES)].contains(&0) {
            return Err(Error::new(file, "this is not CSV, npy, npz, MatrixMarket or Parquet"));
        }
        let dialect = Dialect::of(head);
        let sample = sample(&dialect, file, head)?;
        let (first, rest) = sample.split_first().ok_or_else(|| Error::new(file, "it is empty"))?;
        let has_header = options.header.map_or_else(|| is_header(first, rest), Ok)?;
        let records = if has_header { rest } else { &sample };
        let first_record = records.first().ok_or_else(|| first.error("there is a header and no record"))?;
        let width = first_record.width();
        let names = has_header.then(|| names(first, first_record)).transpose()?;

        let kinds: Vec<Kind> = (0..width).map(|place| kind(records, place, names.as_deref())).collect();
        let mut choice = Choice::new(file, names.as_deref(), &kinds, options)?;
        choice.notices.extend(dialect.notice.as_ref().map(Message::from));
        if has_header && options.header.is_none() && first.cells().skip(1).all(is_number) && width > 1 {
            choice.notices.push(message!(
                "line {} is taken for a header; <header=false> makes it a record",
                first.line()
            ));
        }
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
}

fn sample<'a>(dialect: &Dialect, file: &'a str, head: &'a [u8]) -> Result<Vec<Row<'a>>> {
    let (mut rows, mut sample) = (dialect.rows(file, head, dialect.start..head.len()), Vec::new());
    while let Some(row) = rows.read()? {
        sample.push(row.clone());
        if sample.len() == SAMPLE_ROWS || (sample.len() > SHORTEST_COUNT && row.span().end > SAMPLE_BYTES) {
            break;
        }
    }
    Ok(sample)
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
    if is_number(cell) {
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

fn kind(records: &[Row<'_>], place: usize, names: Option<&[String]>) -> Kind {
    let cells = || records.iter().map(|row| row.cell(place));
    let name = names.map(|names| names[place].as_str());
    if name.is_none_or(str::is_empty) && place > 0 && cells().all(<[u8]>::is_empty) {
        return Kind::Empty;
    }
    if holds_truths(records, place) {
        return Kind::Truth;
    }
    if !holds_numbers(records, place) {
        return if are_distinct(cells()) { Kind::Name } else { Kind::Label };
    }
    let is_named_id = name.is_some_and(|name| is_id_name(name) && (place == 0 || !name.is_empty()));
    let is_code = |cell: &[u8]| !cell.is_empty() && !cell.contains(&b'.') && !cell.contains(&b',');
    if (place > 0 && !is_named_id) || !cells().all(is_code) {
        return Kind::Number;
    }
    let has_leading_zero = cells().any(|cell| matches!(cell, [b'0', b'0'..=b'9', ..]));
    let counts_rows = records.len() >= SHORTEST_COUNT && matches!(count_start(cells()), Some(0 | 1));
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

fn is_header(first: &Row<'_>, rest: &[Row<'_>]) -> Result<bool> {
    let Some(second) = rest.first() else { return Ok(!first.cells().any(is_number)) };
    let heads_truths = |place| holds_truths(rest, place) && is_title(first.cell(place));
    if (0..first.width()).any(heads_truths)
        && (0..first.width()).all(|place| heads_truths(place) || !is_number(first.cell(place)))
    {
        return Ok(true);
    }
    let numeric: Vec<usize> = (0..second.width()).filter(|&place| holds_numbers(rest, place)).collect();
    let above = || numeric.iter().map(|&place| first.cell(place));
    let numbers = above().filter(|cell| looks_numeric(cell)).count();
    let words = above().filter(|cell| !looks_numeric(cell) && !is_missing(cell)).count();
    if words > numbers {
        return Ok(true);
    }
    let doubt = |why| {
        Err(first.error(message!(
            "this line {}, so it may be a header; give <header=true> or <header=false>",
            why
        )))
    };

    // Columns can be named by numbers: pandas counts them from 0, and tables of years count too.
    let has_corner = !is_number(first.cell(0));
    let counted = first.width() - usize::from(has_corner);
    let start = count_start(first.cells().skip(usize::from(has_corner)));
    let has_unnamed_index = first.cell(0).is_empty() || first.width() + 1 == second.width();
    if start.is_some() && (has_unnamed_index || (words == 1 && has_corner && counted > 1)) {
        return Ok(true);
    }
    if words > 0 || (first.cell(0).is_empty() && numeric.first() != Some(&0)) {
        return doubt("has both names and numbers");
    }
    let has_fraction =
        |row: &Row<'_>| numeric.iter().any(|&place| row.cell(place).iter().any(|b| b".,".contains(b)));
    // `0,1` is a likely record too, but not above many that all have fractions.
    if start == Some(0)
        && !has_corner
        && counted <= 2
        && rest.len() >= SHORTEST_COUNT
        && rest.iter().all(has_fraction)
    {
        return doubt("counts up");
    }
    let looks_counted =
        matches!((start, counted), (Some(0 | 1800..=2200), 3..) | (Some(1), SHORTEST_COUNT..));
    if !looks_counted || rest.iter().enumerate().all(|(place, row)| row.cell(0) == first.cell(place + 1)) {
        return Ok(false);
    }
    if rest.iter().all(has_fraction) { Ok(true) } else { doubt("counts up") }
}
