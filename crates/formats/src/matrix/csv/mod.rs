//! Matrices in delimited text.

mod layout;

use std::io::{self, Write};
use std::ops::Range;

use lp_core::{Dense, Matrix};
use rayon::prelude::*;

pub(super) use self::layout::Layout;
use self::layout::truth;
use super::columns::describe;
use super::{Options, Table};
use crate::delimited::{DecimalMark, Row, is_missing, is_number, parse_number, pieces};
use crate::{Error, Result, excerpt, inert_cell, message};

pub(super) fn read(file: &str, text: &[u8], options: &Options) -> Result<Table<'static>> {
    let layout = Layout::of(file, text, options)?;
    layout.read(file, text, layout.start)
}

/// The records of a run of lines.
struct Piece {
    values: Vec<f64>,
    /// The row names, if any, and then each side column.
    texts: Vec<Vec<String>>,
}

impl Layout {
    /// The records of `text` from `start` on.
    pub(super) fn read(&self, file: &str, text: &[u8], start: usize) -> Result<Table<'static>> {
        let choice = &self.choice;
        let text_places: Vec<usize> = choice.row_names.iter().chain(&choice.side).copied().collect();
        let pieces: Vec<Result<Piece>> = pieces(text, start)
            .into_par_iter()
            .map(|span| self.read_piece(file, text, span, &text_places))
            .collect();
        let size = pieces.iter().flatten().map(|piece| piece.values.len()).sum();
        let (mut values, mut texts) = (Vec::with_capacity(size), vec![Vec::new(); text_places.len()]);
        for piece in pieces {
            let piece = piece?;
            values.extend(piece.values);
            texts.iter_mut().zip(piece.texts).for_each(|(column, cells)| column.extend(cells));
        }
        let columns = choice.matrix.len();
        let matrix = Dense::new(size / columns, columns, values).map_err(|error| Error::new(file, error))?;
        let chosen = |names: &Vec<String>| choice.matrix.iter().map(|&place| names[place].clone()).collect();
        Ok(Table {
            row_names: choice.row_names.map(|_| texts.remove(0)),
            column_names: self.names.as_ref().map(chosen),
            side_columns: texts,
            notices: choice.notices.clone(),
            ..Matrix::from(matrix).into()
        })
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
        if text_places.is_empty() && self.is_all_plain_numbers() {
            start += self.take_plain_lines(&text[span.clone()], &mut piece.values);
        }
        let mut rows = self.dialect.rows(file, text, start..span.end);
        while let Some(row) = rows.read()? {
            self.check_width(row)?;
            row.refuse_total()?;
            for &place in &self.choice.matrix {
                let cell = row.cell(place);
                let number = parse_number(cell, self.mark)
                    .or_else(|| truth(cell).filter(|_| self.truths.binary_search(&place).is_ok()));
                piece.values.push(number.ok_or_else(|| self.bad_cell(row, place))?);
            }
            piece.texts.iter_mut().zip(text_places).for_each(|(cells, &place)| cells.push(row.text(place)));
        }
        Ok(piece)
    }

    fn is_all_plain_numbers(&self) -> bool {
        self.mark == Some(DecimalMark::Point) && self.choice.matrix.iter().copied().eq(0..self.width)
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
            message!("the value is missing")
        } else if is_missing(cell) {
            message!("the value is missing or not finite ({})", excerpt(cell))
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
    file: &str,
    text: &[u8],
    options: &Options,
    chosen: &[usize],
    out: &mut dyn Write,
) -> io::Result<()> {
    let Layout { dialect, names, .. } = Layout::of(file, text, options)?;
    let (mut rows, mut lines) = (dialect.rows(file, text, dialect.start..text.len()), Vec::new());
    while let Some(row) = rows.read()? {
        lines.push(row.span());
    }
    let (header, records) = lines.split_at(usize::from(names.is_some()));
    let line_break: &[u8] = if text[lines[0].end..].starts_with(b"\r\n") { b"\r\n" } else { b"\n" };
    for line in header.iter().chain(chosen.iter().map(|&row| &records[row])) {
        out.write_all(&text[line.clone()])?;
        out.write_all(line_break)?;
    }
    Ok(())
}

/// Writes a table as CSV, with the names that it has. No name is taken for a formula by a spreadsheet.
pub fn write_csv(table: &Table<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut writer = ::csv::Writer::from_writer(out);
    if let Some(names) = &table.column_names {
        let corner = table.row_names.as_ref().map(|_| "name");
        let cells = corner.into_iter().chain(names.iter().map(String::as_str));
        writer.write_record(cells.map(|name| inert_cell(name).into_owned()))?;
    }
    let mut values = vec![0.0; table.matrix.columns()];
    for row in 0..table.matrix.rows() {
        if let Some(names) = &table.row_names {
            writer.write_field(inert_cell(&names[row]).as_bytes())?;
        }
        table.matrix.copy_row(row, &mut values);
        writer.serialize(&values)?;
    }
    writer.flush()
}
