//! A column of costs or weights beside a table.

use formats::delimited::{DecimalMark, parse_number};
use formats::matrix::Format;
use formats::{Content, excerpt, message};

use crate::Result;

/// The numbers in the `cells` of `file`, of which none may be negative. `noun` is what an error calls one.
pub(crate) fn parse(
    noun: &str,
    file: &Content,
    cells: &[String],
    decimal: Option<DecimalMark>,
) -> Result<Vec<f64>> {
    // Beside semicolons, 12.000 is as likely to be twelve thousand.
    let head = &file.bytes()[..file.bytes().len().min(1024)];
    let separator = if Format::of(head) == Format::Csv && head.contains(&b';') { b';' } else { b'\n' };
    let mark = match decimal {
        Some(mark) => Some(mark),
        None => DecimalMark::of(cells.iter().map(String::as_bytes), separator)
            .map_err(|cause| file.error(message!("{}; say which with <decimal>", cause)))?,
    };
    let amount = |(row, cell): (usize, &String)| {
        parse_number(cell.as_bytes(), mark).filter(|&amount| amount >= 0.0).ok_or_else(|| {
            let (row, cell) = (row + 1, excerpt(cell));
            file.error(format!(
                "the {noun} of row {row} is {cell}, and must be a number that is not negative"
            ))
            .into()
        })
    };
    cells.iter().enumerate().map(amount).collect()
}
