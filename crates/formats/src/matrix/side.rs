//! A file beside a matrix with one entry for each of its rows, such as a cost or a group.

use std::borrow::Cow;

use super::{Format, Options, Table};
use crate::delimited::{Dialect, Row, count_start, is_number};
use crate::spelling::look_alikes;
use crate::{Content, Error, Message, Result, composed, excerpt, message};

/// An entry for each row of `table`, which gets any notices. The file is an array, or has one entry a line, perhaps
/// under a heading and perhaps after the row's name or number.
pub fn read_side_column(content: &Content, table: &mut Table<'_>) -> Result<Vec<String>> {
    let mut cells = if matches!(Format::of(content.bytes()), Format::Csv | Format::Xlsx | Format::Libsvm) {
        let text = crate::workbook::table_text(content)?;
        labelled(content.name(), text.as_bytes(), table)?.map_or_else(|| lines(content, &text, table), Ok)?
    } else {
        array(content)?
    };
    let (rows, found) = (table.input_rows(), cells.len());
    if found != rows {
        return Err(content.error(format!(
            "it must be one column with an entry for each of the input's {rows} rows, and has {found}"
        )));
    }
    let mut row = 0..;
    cells.retain(|_| row.next().is_some_and(|row| table.dropped.binary_search(&row).is_err()));
    unify(&mut cells, &mut table.notices);
    Ok(cells)
}

impl Table<'_> {
    fn input_rows(&self) -> usize {
        self.matrix.rows() + self.dropped.len()
    }
}

/// Brings labels into one normal form, and notes those that still look alike.
pub(super) fn unify(cells: &mut [String], notices: &mut Vec<Message>) {
    for cell in cells.iter_mut() {
        if let Cow::Owned(normal) = composed(cell) {
            *cell = normal;
        }
    }
    notices.extend(look_alikes(cells).map(Message::from));
}

fn array(content: &Content) -> Result<Vec<String>> {
    let array = super::read(content, &Options::default())?.matrix;
    if array.rows().min(array.columns()) > 1 {
        return Err(content.error(format!("it must be one column, and has {}", array.columns())));
    }
    let mut entries = vec![0.0; array.rows() * array.columns()];
    entries.chunks_mut(array.columns()).enumerate().for_each(|(row, out)| array.copy_row(row, out));
    Ok(entries.iter().map(f64::to_string).collect())
}

/// The lines that are not empty, after a heading if there is one more than the table has rows.
fn lines(content: &Content, text: &str, table: &mut Table<'_>) -> Result<Vec<String>> {
    let lines = text.trim().lines().flat_map(|line| line.split('\r'));
    let lines: Vec<&str> = lines.map(|line| line.trim_matches([' ', '\t', ',', ';', '"'])).collect();
    let mut cells: Vec<String> =
        lines.iter().filter(|line| !line.is_empty()).map(|&line| line.into()).collect();
    let rows = table.input_rows();
    let Some(heading) = cells.first().filter(|cell| !is_number(cell.as_bytes())).map(excerpt) else {
        return Ok(cells);
    };
    if cells.len() == rows + 1 {
        cells.remove(0);
        table.notices.push(message!(
            "{}: the first line, {}, was taken for a heading",
            content.name(),
            heading
        ));
    } else if cells.len() == rows && lines.len() == rows + 1 {
        let cause =
            format!("the line is empty; fill it in if {heading} is a heading, and otherwise delete it");
        let blank_lines = text[..text.len() - text.trim_start().len()].matches('\n').count();
        let line = blank_lines + lines.iter().take_while(|line| !line.is_empty()).count() + 1;
        return Err(content.error(cause).on_line(line as u64));
    }
    Ok(cells)
}

/// The second column, if the file is a table whose first has the rows' names or numbers in order.
fn labelled(file: &str, text: &[u8], table: &Table<'_>) -> Result<Option<Vec<String>>> {
    let dialect = Dialect::of(text);
    let mut reader = dialect.rows(file, text, dialect.start..text.len());
    let mut rows = Vec::new();
    // A single column may hold any text, so a fault only says that this is no table.
    while let Ok(Some(row)) = reader.read() {
        if row.width() < 2 || (dialect.separator == b' ' && !row.starts_quoted()) {
            return Ok(None);
        }
        rows.push(row.clone());
    }
    let (header, records) = match &rows[..] {
        all if all.len() == table.input_rows() => (None, all),
        [header, records @ ..] if records.len() == table.input_rows() && !is_number(header.cell(0)) => {
            (Some(header).filter(|header| header.filled_width() > 1), records)
        }
        _ => return Ok(None),
    };
    let are_decimals = header.is_none() && records.iter().all(|row| is_number(&text[row.span()]));
    let is_labelled = records.iter().all(|row| row.filled_width() <= 2) && are_in_order(records, table);
    match (header, is_labelled) {
        (Some(header), false) => Err(header
            .error("it has several columns; keep only one, perhaps after the rows' names or numbers in the input's order")),
        (None, true) if are_decimals && dialect.start == 0 && records.len() > 2 => Err(Error::new(
            file,
            "each line could be a row's number and its entry, or a number with a decimal comma; add a heading",
        )),
        (_, true) if !are_decimals && records.iter().any(|row| row.filled_width() == 2) => {
            let entry = |row: &Row<'_>| {
                Some(row.text(1)).filter(|cell| !cell.is_empty()).ok_or_else(|| row.error("the entry is missing"))
            };
            records.iter().map(entry).collect::<Result<_>>().map(Some)
        }
        _ => Ok(None),
    }
}

fn are_in_order(records: &[Row<'_>], table: &Table<'_>) -> bool {
    let labels = || records.iter().map(|row| row.cell(0));
    let kept = labels().enumerate().filter(|(row, _)| table.dropped.binary_search(row).is_err());
    matches!(count_start(labels()), Some(0 | 1))
        || table
            .row_names
            .as_ref()
            .is_some_and(|names| kept.map(|(_, label)| label).eq(names.iter().map(String::as_bytes)))
}
