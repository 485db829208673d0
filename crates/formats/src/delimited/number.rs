//! Numbers in cells, with a decimal point or a decimal comma.

use serde::{Deserialize, Serialize};

use crate::excerpt;

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DecimalMark {
    /// 1.5
    Point,
    /// 1,5
    Comma,
}

impl DecimalMark {
    /// The mark that some cells of a file with this separator use, or `None` if they do not tell.
    ///
    /// Fails with the cause if all their marks could as well separate thousands, as in `1,234`.
    pub fn of<'a>(cells: impl IntoIterator<Item = &'a [u8]>, separator: u8) -> Result<Option<Self>, String> {
        let mut doubtful = None;
        for cell in cells {
            let Some(mark) = Self::in_cell(cell).filter(|_| is_number(cell)) else { continue };
            // Semicolons are how spreadsheets with a decimal comma save; all others use a point.
            let is_usual = (mark == Self::Comma) == (separator == b';');
            if !could_group_thousands(cell) || (is_usual && doubtful.is_none()) {
                return Ok(Some(mark));
            }
            doubtful = doubtful.or(Some(cell));
        }
        match doubtful {
            Some(cell) => {
                Err(format!("the mark in {} could be a decimal mark or separate thousands", excerpt(cell)))
            }
            None => Ok((separator == b',').then_some(Self::Point)),
        }
    }

    fn in_cell(cell: &[u8]) -> Option<Self> {
        cell.iter().find_map(|byte| match byte {
            b'.' => Some(Self::Point),
            b',' => Some(Self::Comma),
            _ => None,
        })
    }
}

fn could_group_thousands(cell: &[u8]) -> bool {
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    let Some(mark) = digits.len().checked_sub(4).filter(|mark| (1..=3).contains(mark)) else { return false };
    digits[0] != b'0'
        && digits.iter().enumerate().all(|(place, byte)| byte.is_ascii_digit() != (place == mark))
}

/// The finite number in a cell. With no `mark`, either is taken, unless it could separate thousands.
#[inline]
pub fn parse_number(cell: &[u8], mark: Option<DecimalMark>) -> Option<f64> {
    let number: f64 = match mark {
        Some(DecimalMark::Point) => fast_float2::parse(cell).ok()?,
        Some(DecimalMark::Comma) if cell.contains(&b'.') => return None,
        None if could_group_thousands(cell) => return None,
        Some(DecimalMark::Comma) | None => with_either_mark(cell)?,
    };
    number.is_finite().then_some(number)
}

fn with_either_mark(cell: &[u8]) -> Option<f64> {
    let Some(comma) = cell.iter().position(|&byte| byte == b',') else {
        return fast_float2::parse(cell).ok();
    };
    let mut pointed = cell.to_vec();
    pointed[comma] = b'.';
    fast_float2::parse(pointed).ok()
}

/// Appends the numbers of a cell such as `[0.5, 1]` or `[0.5 1]`, as pandas writes a list or an array.
pub(crate) fn parse_list(cell: &[u8], out: &mut Vec<f64>) -> Option<()> {
    let words = cell.strip_prefix(b"[")?.strip_suffix(b"]")?.split(|&byte| byte == b',' || byte <= b' ');
    words
        .filter(|word| !word.is_empty())
        .try_for_each(|word| fast_float2::parse(word).ok().map(|number| out.push(number)))
}

/// Whether a cell holds a finite number, with either mark.
pub(crate) fn is_number(cell: &[u8]) -> bool {
    with_either_mark(cell).is_some_and(f64::is_finite)
}

/// Whether a cell is empty, or says in one of the usual ways that it has no finite value.
pub(crate) fn is_missing(cell: &[u8]) -> bool {
    const SPELLINGS: [&str; 12] =
        ["", "na", "n/a", "#n/a", "null", "none", "?", "-", ".", "#div/0!", "#value!", "#num!"];
    SPELLINGS.iter().any(|spelling| cell.eq_ignore_ascii_case(spelling.as_bytes()))
        || with_either_mark(cell).is_some_and(|number| !number.is_finite())
}

/// Whether a cell holds text that could be a title: no number, and no mark of a missing one.
pub(crate) fn is_word(cell: &[u8]) -> bool {
    !is_number(cell) && !is_missing(cell)
}

pub(crate) fn is_whole_number(cell: &[u8]) -> bool {
    !cell.is_empty() && cell.iter().all(u8::is_ascii_digit)
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    #[test]
    fn a_mark_is_never_guessed_where_it_could_separate_thousands() {
        let mark =
            |cells: &[&str], separator| DecimalMark::of(cells.iter().map(|cell| cell.as_bytes()), separator);
        assert_eq!(mark(&["1,234", "2,5"], b'\t'), Ok(Some(Comma)));
        assert_eq!(mark(&["1.234", "0.954"], b';'), Ok(Some(Point)));
        assert_eq!(mark(&["1.234"], b','), Ok(Some(Point)));
        assert_eq!(mark(&["12"], b';'), Ok(None));
        assert!(mark(&["1,234", "12"], b'\t').is_err());
        assert!(mark(&["1.234", "12"], b';').is_err());
        assert_eq!(parse_number(b"1.234", Some(Comma)), None);
        assert_eq!(parse_number(b"1,234", None), None);
        assert_eq!(parse_number(b"-1,5e2", None), Some(-150.0));
    }
}
