//! Telling the separator, and where the table starts.

use std::ops::Range;

use super::{SAMPLE_ROWS, is_number};
use crate::excerpt;

/// On a tie the earlier one wins: a comma beside a semicolon is a decimal mark. A blank stands for runs of them.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
/// Past this many bytes a few rows do, so that a very wide table is not read several times.
const SAMPLE_BYTES: usize = 1 << 15;
const MIN_SAMPLE_ROWS: usize = 4;

/// How a delimited file is laid out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    /// What separates cells. A blank stands for any run of blanks.
    pub separator: u8,
    /// The offset of the table's first row, which may be a header, after any title.
    pub start: usize,
    /// What to tell the user, if lines above the table are passed over.
    pub notice: Option<String>,
}

/// What the search for the table needs to know of a row.
struct Outline {
    span: Range<usize>,
    cells: usize,
    /// The cells up to the last one that is not empty.
    filled: usize,
    starts_with_text: bool,
    has_number: bool,
}

impl Dialect {
    /// The dialect of a file that starts with `head`, which is UTF-8 without a byte-order mark.
    pub fn of(head: &[u8]) -> Self {
        let mut best = (0, Self::separated_by(b','), Vec::new());
        for separator in SEPARATORS {
            // Blanks are in all prose, so they separate only where nothing else fits.
            let is_settled = separator == b' ' && 2 * best.0 > best.2.len();
            if is_settled || memchr::memchr(separator, &head[..head.len().min(SAMPLE_BYTES)]).is_none() {
                continue;
            }
            let dialect = Self::separated_by(separator);
            let outlines = dialect.outlines(head);
            let (width, agreeing) = usual_width(&outlines);
            if width > 1 && agreeing > best.0 {
                best = (agreeing, dialect, outlines);
            }
        }
        let (_, dialect, outlines) = best;
        dialect.after_title(head, &outlines)
    }

    /// The dialect of a table with no title.
    pub fn separated_by(separator: u8) -> Self {
        Self { separator, start: 0, notice: None }
    }

    fn outlines(&self, head: &[u8]) -> Vec<Outline> {
        let (mut rows, mut outlines) = (self.rows("", head, 0..head.len()), Vec::new());
        while let Ok(Some(row)) = rows.read() {
            outlines.push(Outline {
                span: row.span(),
                cells: row.width(),
                filled: row.filled_width(),
                starts_with_text: !row.cell(0).is_empty() && !is_number(row.cell(0)),
                has_number: row.cells().any(is_number),
            });
            let is_long = row.span().end > SAMPLE_BYTES && outlines.len() >= MIN_SAMPLE_ROWS;
            if is_long || outlines.len() == SAMPLE_ROWS {
                break;
            }
        }
        outlines
    }

    fn after_title(self, head: &[u8], outlines: &[Outline]) -> Self {
        let (width, _) = usual_width(outlines);
        let titles = (0..outlines.len())
            .take_while(|&place| starts_with_title(head, &outlines[place..], width))
            .count();
        if titles == 0 {
            return self;
        }
        let (first, lines) =
            (excerpt(&head[outlines[0].span.clone()]), if titles == 1 { "line" } else { "lines" });
        let notice = format!("passed over {titles} {lines} above the table, starting with {first}");
        Self { start: outlines[titles].span.start, notice: Some(notice), ..self }
    }
}

/// Whether the first of `rows` stands above a table of this width. In doubt it is a record, and fails as one.
fn starts_with_title(head: &[u8], rows: &[Outline], width: usize) -> bool {
    let [row, next, ..] = rows else { return false };
    let fits = row.filled == width || (row.cells == width && row.has_number);
    if fits || !row.starts_with_text {
        return false;
    }
    let line = &head[row.span.clone()];
    let is_directive = line.starts_with(b"#") || line.starts_with(b"sep=");
    // R leaves out the name of the first column, so a header can be one cell short.
    let is_short = row.filled == 1 || row.filled + 1 < width;
    let header_follows = rows[1..].iter().find(|row| row.cells == width).is_some_and(|row| !row.has_number);
    let blank_follows = memchr::memchr_iter(b'\n', &head[row.span.end..next.span.start]).count() > 1;
    is_directive
        || row.cells == 1
        || (is_short && header_follows)
        || (blank_follows && row.cells != width && row.cells + 1 != width)
}

/// The most common number of cells, and how many rows have it. A tie goes to the later row, past any title.
fn usual_width(outlines: &[Outline]) -> (usize, usize) {
    let agreeing = |width| outlines.iter().filter(|row| row.cells == width).count();
    outlines
        .iter()
        .map(|row| (row.cells, agreeing(row.cells)))
        .max_by_key(|&(_, count)| count)
        .unwrap_or((0, 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_separator_and_the_first_row_are_found() {
        for (text, separator, first) in [
            ("a,b\n1,2\n", b',', "a,b"),
            ("1,5;2,5\n3,5;4,5\n", b';', "1,5"),
            ("id,text\n1,a; b\n2,c; d\n", b',', "id"),
            ("  1  2\n  3  4\n", b' ', "  1"),
            ("sep=;\na;b\n1;2\n", b';', "a;b"),
            ("Sales, by region\n\na,b,c,d\n1,2,3,4\n5,6,7,8\n", b',', "a,b"),
            ("Sales,,\n,,\na,b,c\n1,2,3\n", b',', "a,b"),
            ("# made on Monday\n1\t2\n3\t4\n", b'\t', "1\t2"),
            // Records with cells missing are no titles.
            ("7\n1,2\n3,4\n", b',', "7"),
            ("ann,,\nbob,1,2\ncy,3,4\n", b',', "ann"),
            ("A,x,3\nA,y\nB,y\n", b',', "A,x"),
        ] {
            let dialect = Dialect::of(text.as_bytes());
            assert_eq!(dialect.separator, separator, "{text:?}");
            assert!(text[dialect.start..].starts_with(first), "{text:?}");
            assert_eq!(dialect.notice.is_some(), dialect.start > 0, "{text:?}");
        }
    }
}
