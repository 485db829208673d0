//! Matrices in delimited text.

mod layout;

use std::io::{self, Write};
use std::ops::Range;

use lp_core::Dense;
use rayon::prelude::*;

pub(super) use self::layout::Layout;
use self::layout::truth;
use super::columns::describe;
use super::{Missing, Options, Table};
use crate::delimited::{DecimalMark, Row, is_missing, is_number, parse_list, parse_number, pieces};
use crate::{Content, Error, Result, excerpt, inert_cell, message};

/// The records of a run of lines.
struct Piece {
    values: Vec<f64>,
    /// The row names, if any, and then each side column.
    texts: Vec<Vec<String>>,
}

impl Layout {
    /// The records of `text` from `start` on.
    pub(super) fn read(&self, file: &str, text: &[u8], start: usize) -> Result<Table<'static>> {
        let text_places = self.choice.text_columns();
        let pieces: Vec<Result<Piece>> = pieces(text, start)
            .into_par_iter()
            .map(|span| self.read_piece(file, text, span, &text_places))
            .collect();
        let size = pieces.iter().flatten().map(|piece| piece.values.len()).sum();
        let (mut values, mut texts) = (Vec::new(), vec![Vec::new(); text_places.len()]);
        values.try_reserve_exact(size).map_err(|_| Error::out_of_memory(file, 8 * size))?;
        for piece in pieces {
            let piece = piece?;
            values.extend(piece.values);
            texts.iter_mut().zip(piece.texts).for_each(|(column, cells)| column.extend(cells));
        }
        let columns = self.widths.iter().sum::<usize>();
        let matrix = Dense::new(size / columns, columns, values).map_err(|error| Error::new(file, error))?;
        Ok(self.choice.table(matrix.into(), texts, self.names.as_deref(), &self.widths))
    }

    fn read_piece(
        &self,
        file: &str,
        text: &[u8],
        span: Range<usize>,
        text_places: &[usize],
    ) -> Result<Piece> {
        let mut piece = Piece { values: Vec::new(), texts: vec![Vec::new(); text_places.len()] };
        let mut start = span.start;
        start += text[span.clone()].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        if text_places.is_empty() && self.is_all_plain_numbers() {
            start += self.take_plain_lines(&text[span.clone()], &mut piece.values);
        }
        let mut rows = self.dialect.rows(file, text, start..span.end);
        while let Some(row) = rows.read()? {
            self.check_width(row)?;
            row.refuse_total()?;
            for (&place, &width) in self.choice.matrix.iter().zip(&self.widths) {
                match parse_number(row.cell(place), self.mark) {
                    Some(number) if width == 1 => piece.values.push(number),
                    _ => self.read_other(row, place, width, &mut piece.values)?,
                }
            }
            piece.texts.iter_mut().zip(text_places).for_each(|(cells, &place)| cells.push(row.text(place)));
        }
        Ok(piece)
    }

    /// Reads a cell that is no plain number: a list, a truth value or a missing one.
    fn read_other(&self, row: &Row<'_>, place: usize, width: usize, values: &mut Vec<f64>) -> Result<()> {
        let (cell, end) = (row.cell(place), values.len() + width);
        if self.allows_missing && is_missing(cell) {
            values.resize(end, f64::NAN);
        } else if width == 1 {
            let number = truth(cell).filter(|_| self.truths.binary_search(&place).is_ok());
            values.push(number.ok_or_else(|| self.bad_cell(row, place))?);
        } else if parse_list(cell, values).is_none() || values.len() != end {
            let cause =
                format!("{}: expected a list of {width} numbers", describe(self.names.as_deref(), place));
            return Err(if is_missing(cell) { self.bad_cell(row, place) } else { row.error(cause) });
        }
        Ok(())
    }

    fn is_all_plain_numbers(&self) -> bool {
        self.mark == Some(DecimalMark::Point)
            && self.widths.iter().all(|&width| width == 1)
            && self.choice.matrix.iter().copied().eq(0..self.width)
    }

    /// Reads lines of bare numbers without first splitting them into cells, which takes as long as parsing does.
    /// Gives the offset of the first line of any other kind, which is left to the general reader.
    fn take_plain_lines(&self, text: &[u8], values: &mut Vec<f64>) -> usize {
        let mut rest = text;
        loop {
            let (line, length) = (rest, values.len());
            for left in (0..self.width).rev() {
                let number =
                    fast_float2::parse_partial::<f64, _>(rest).ok().filter(|(number, _)| number.is_finite());
                let after = number.and_then(|(number, used)| {
                    values.push(number);
                    match &rest[used..] {
                        [separator, after @ ..] if left > 0 && *separator == self.dialect.separator => {
                            Some(after)
                        }
                        [b'\n', after @ ..] | [b'\r', b'\n', after @ ..] if left == 0 => Some(after),
                        _ => None,
                    }
                });
                let Some(after) = after else {
                    values.truncate(length);
                    return text.len() - line.len();
                };
                rest = after;
            }
        }
    }

    /// Empty cells at the end of a line may come and go.
    fn check_width(&self, row: &Row<'_>) -> Result<()> {
        if row.filled_width() > self.width || row.width() < self.filled_width {
            return Err(row.error(format!(
                "the number of cells is {}, and in the first record {}",
                row.width(),
                self.width
            )));
        }
        if self.empty.iter().any(|&place| !row.cell(place).is_empty()) {
            return Err(row.error("there is a value in a column that has no name and starts out empty"));
        }
        Ok(())
    }

    #[cold]
    fn bad_cell(&self, row: &Row<'_>, place: usize) -> Error {
        let cell = row.cell(place);
        let fault = if cell.is_empty() {
            message!("the value is missing; {}", Missing::advice())
        } else if is_missing(cell) {
            message!("the value is missing or not finite ({}); {}", excerpt(cell), Missing::advice())
        } else if is_number(cell) {
            message!(
                "the mark in {} may separate thousands; see <decimal>, or save plain numbers",
                excerpt(cell)
            )
        } else {
            message!("{} is not a plain number; <exclude> leaves a column out", excerpt(cell))
        };
        row.error(message!("{}: {}", describe(self.names.as_deref(), place), fault))
    }
}

/// Copies the header and the chosen lines as they are.
pub(super) fn write_rows(
    files: &[&Content],
    options: &Options,
    chosen: &[usize],
    out: &mut dyn Write,
) -> io::Result<()> {
    let texts: Vec<_> = files.iter().map(|file| file.text()).collect::<Result<_>>()?;
    let mut parts = files.iter().zip(&texts).map(|(file, text)| (file.name(), text.as_bytes()));
    // Earlier parts may have only a header.
    let found =
        parts.clone().find_map(|(file, text)| Some((Layout::of(file, text, options).ok()?, file, text)));
    let (layout, file, text) = found.ok_or(io::ErrorKind::InvalidData)?;
    let mut above = layout.dialect.rows(file, text, layout.dialect.start..text.len());
    let first = above.read()?.map_or(0..0, Row::span);
    let line_break: &[u8] = if text[first.end..].starts_with(b"\r\n") { b"\r\n" } else { b"\n" };
    let mut records = Vec::new();
    parts.try_for_each(|(file, text)| -> Result<()> {
        let mut rows = layout.dialect.rows(file, text, layout.start_in(file, text)?..text.len());
        while let Some(row) = rows.read()? {
            records.push(&text[row.span()]);
        }
        Ok(())
    })?;
    let header = layout.names.as_ref().map(|_| &text[first]);
    for line in header.into_iter().chain(chosen.iter().map(|&row| records[row])) {
        out.write_all(line)?;
        out.write_all(line_break)?;
    }
    Ok(())
}

/// Writes a table as CSV, with the names that it has. No name is taken for a formula by a spreadsheet.
/// The side columns come before the numbers, and are called `side_names` and then as the labels are.
pub fn write_csv(table: &Table<'_>, side_names: &[String], out: &mut dyn Write) -> io::Result<()> {
    let mut writer = ::csv::Writer::from_writer(out);
    if let Some(names) = &table.column_names {
        let corner = table.row_names.as_ref().map(|_| "name");
        let cells = corner
            .into_iter()
            .chain(side_names.iter().chain(&table.label_names).chain(names).map(String::as_str));
        writer.write_record(cells.map(|name| inert_cell(name).into_owned()))?;
    }
    let mut values = vec![0.0; table.matrix.columns()];
    for row in 0..table.matrix.rows() {
        for names in table.row_names.iter().chain(&table.side_columns) {
            writer.write_field(inert_cell(&names[row]).as_bytes())?;
        }
        table.matrix.copy_row(row, &mut values);
        writer.serialize(&values)?;
    }
    writer.flush()
}
