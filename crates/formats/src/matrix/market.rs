//! MatrixMarket: coordinates or arrays; real, integer or pattern; general, symmetric or skew-symmetric.

use std::io::{self, Write};
use std::ops::Range;

use lp_core::{Dense, Matrix, Sparse};
use rayon::prelude::*;

use super::check_sparse_shape;
use crate::delimited::pieces;
use crate::{Error, Result, excerpt};

const BANNER: &str = "matrixmarket";

/// Row and column from 0, and value.
pub(crate) type Entry = (u32, u32, f64);

pub(super) fn has_banner(head: &str) -> bool {
    // The Network Repository writes one percent sign, where the standard has two.
    let words = head.trim_start().strip_prefix('%').unwrap_or_default().trim_start_matches(['%', ' ']);
    words.get(..BANNER.len()).is_some_and(|start| start.eq_ignore_ascii_case(BANNER))
}

/// The banner and the line of sizes.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub rows: usize,
    pub columns: usize,
    /// The number of lines of entries.
    pub entries: usize,
    pub is_array: bool,
    /// The sign of the mirror image of an entry, if only one triangle is written.
    pub mirror: Option<f64>,
    has_values: bool,
    /// The offset of the first entry.
    pub start: usize,
}

impl Header {
    pub fn read(file: &str, text: &str) -> Result<Self> {
        let mut lines = text.split_inclusive(['\n', '\r']).scan(0, |end, line| {
            *end += line.len();
            Some((line.trim(), *end))
        });
        let fault = |end: usize, cause: &str| {
            Error::new(file, cause).at_offset(text.as_bytes(), end.saturating_sub(1))
        };
        let (banner, end) = lines.find(|(line, _)| !line.is_empty()).unwrap_or_default();
        let banner = banner.trim_start_matches('%').to_lowercase();
        let [BANNER, "matrix", layout @ ("coordinate" | "array"), field, symmetry] =
            banner.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return Err(fault(
                end,
                "expected a banner such as \"%%MatrixMarket matrix coordinate real general\"",
            ));
        };
        let is_array = layout == "array";
        let has_values = match field {
            "real" | "double" | "integer" | "unsigned-integer" => true,
            "pattern" if !is_array => false,
            _ => return Err(fault(end, &format!("the entries are {}, not real numbers", excerpt(field)))),
        };
        let mirror = match symmetry {
            "general" => None,
            "symmetric" | "hermitian" => Some(1.0),
            "skew-symmetric" => Some(-1.0),
            _ => return Err(fault(end, &format!("the symmetry {} is not known", excerpt(symmetry)))),
        };

        let (sizes, start) =
            lines.find(|(line, _)| !line.is_empty() && !line.starts_with('%')).unwrap_or(("", end));
        let sizes: Option<Vec<usize>> = sizes.split_whitespace().map(|size| size.parse().ok()).collect();
        let (rows, columns, entries) = match (sizes.as_deref(), is_array, mirror) {
            (Some(&[rows, columns, entries]), false, _) => (rows, columns, entries),
            (Some(&[rows, columns]), true, None) => (rows, columns, rows.saturating_mul(columns)),
            (Some(&[rows, columns]), true, Some(sign)) => {
                (rows, columns, rows.saturating_mul(rows.saturating_add_signed(sign as isize)) / 2)
            }
            (_, true, _) => return Err(fault(start, "expected the numbers of rows and columns")),
            (_, false, _) => return Err(fault(start, "expected the numbers of rows, columns and entries")),
        };
        if mirror.is_some() && rows != columns {
            return Err(fault(start, "a symmetric matrix must be square"));
        }
        check_sparse_shape(rows, columns, entries).map_err(|cause| fault(start, &cause))?;
        Ok(Self { rows, columns, entries, is_array, mirror, has_values, start })
    }

    /// The entries in `text` from `start` on, in runs. Those of an array have no coordinates yet.
    pub fn read_entries(&self, file: &str, text: &[u8], start: usize) -> Result<Vec<Vec<Entry>>> {
        let runs: Vec<_> =
            pieces(text, start).into_par_iter().map(|span| self.read_piece(file, text, span)).collect();
        // Collected in order, so that the first fault is the one reported.
        runs.into_iter().collect()
    }

    /// Refuses a file with another number of entries than it announced.
    pub fn check_count(&self, file: &str, found: usize) -> Result<()> {
        if found == self.entries {
            return Ok(());
        }
        Err(Error::new(file, format!("the header announces {} entries, and there are {found}", self.entries)))
    }

    fn read_piece(&self, file: &str, text: &[u8], span: Range<usize>) -> Result<Vec<Entry>> {
        let (mut rest, mut entries) = (&text[span.clone()], Vec::with_capacity(span.len() / 12));
        loop {
            rest = rest.trim_ascii_start();
            let line = rest;
            let whole_line = || &line[..memchr::memchr2(b'\n', b'\r', line).unwrap_or(line.len())];
            match rest.first() {
                None => return Ok(entries),
                Some(b'%') => rest = &rest[whole_line().len()..],
                Some(_) => entries.push(self.take_entry(&mut rest).ok_or_else(|| {
                    let cause = format!(
                        "expected {}, not {}",
                        self.expectation(),
                        excerpt(whole_line().trim_ascii())
                    );
                    Error::new(file, cause).at_offset(text, span.end - line.len())
                })?),
            }
        }
    }

    #[inline]
    fn take_entry(&self, rest: &mut &[u8]) -> Option<Entry> {
        let (row, column) = if self.is_array {
            (0, 0)
        } else {
            (take_index(rest, self.rows)?, take_index(rest, self.columns)?)
        };
        let (value, length) =
            if self.has_values { fast_float2::parse_partial(*rest).ok()? } else { (1.0, 0) };
        *rest = skip_blanks(&rest[length..]);
        (f64::is_finite(value) && matches!(rest.first(), None | Some(b'\n' | b'\r')))
            .then_some((row, column, value))
    }

    fn expectation(&self) -> String {
        let coordinates = format!("a row from 1 to {} and a column from 1 to {}", self.rows, self.columns);
        match (self.is_array, self.has_values) {
            (true, _) => "one finite number".to_owned(),
            (false, true) => format!("{coordinates}, then a finite number"),
            (false, false) => coordinates,
        }
    }

    /// An array is written column after column, from the diagonal down if it is mirrored.
    fn fill_array(&self, entries: impl Iterator<Item = Entry>) -> Dense<'static, f64> {
        let mut matrix = Dense::zeros(self.rows, self.columns);
        let first_row = |column| self.mirror.map_or(0, |sign| column + usize::from(sign < 0.0));
        let places =
            (0..self.columns).flat_map(|column| (first_row(column)..self.rows).map(move |row| (row, column)));
        for ((row, column), (.., value)) in places.zip(entries) {
            if let Some(sign) = self.mirror {
                matrix.row_mut(column)[row] = sign * value;
            }
            matrix.row_mut(row)[column] = value;
        }
        matrix
    }
}

#[inline]
fn skip_blanks(mut rest: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', after @ ..] = rest {
        rest = after;
    }
    rest
}

/// A number from 1 to `count` and the blanks after it, as an index from 0.
#[inline]
fn take_index(rest: &mut &[u8], count: usize) -> Option<u32> {
    let mut number = 0_u64;
    while let [digit @ b'0'..=b'9', after @ ..] = *rest {
        number = (number * 10 + u64::from(digit - b'0')).min(1 << 40);
        *rest = after;
    }
    let is_whole = rest.first().is_none_or(u8::is_ascii_whitespace);
    *rest = skip_blanks(rest);
    (is_whole && (1..=count as u64).contains(&number)).then(|| (number - 1) as u32)
}

pub(super) fn read(file: &str, text: &str) -> Result<Matrix<'static>> {
    let header = Header::read(file, text)?;
    let runs = header.read_entries(file, text.as_bytes(), header.start)?;
    header.check_count(file, runs.iter().map(Vec::len).sum())?;
    let entries = runs.iter().flatten().copied();
    if header.is_array {
        return Ok(header.fill_array(entries).into());
    }
    let matrix = match header.mirror {
        None => Sparse::from_entry_iter(header.rows, header.columns, entries),
        Some(_) if entries.clone().any(|e| e.0 < e.1) && entries.clone().any(|e| e.0 > e.1) => {
            return Err(Error::new(
                file,
                "it is called symmetric, and has entries on both sides of the diagonal",
            ));
        }
        Some(sign) => {
            let images = entries.clone().filter(|e| e.0 != e.1).map(move |e| (e.1, e.0, sign * e.2));
            Sparse::from_entry_iter(header.rows, header.columns, entries.chain(images))
        }
    };
    Ok(matrix.map_err(|error| Error::new(file, error))?.into())
}

pub(super) fn write(matrix: &Matrix<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (rows, columns) = (matrix.rows(), matrix.columns());
    lp_core::match_matrix!(
        matrix,
        dense => {
            writeln!(out, "%%MatrixMarket matrix array real general\n{rows} {columns}")?;
            dense.transposed().values().iter().try_for_each(|value| writeln!(out, "{value:?}"))
        },
        sparse => {
            let entries = sparse.values().len();
            writeln!(out, "%%MatrixMarket matrix coordinate real general\n{rows} {columns} {entries}")?;
            sparse.entries().try_for_each(|(row, column, value)| writeln!(out, "{} {} {value:?}", row + 1, column + 1))
        },
    )
}
