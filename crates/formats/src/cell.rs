//! Users' text in the cells of CSV and TSV files.

use std::borrow::Cow;

/// `text` with an apostrophe in front if a spreadsheet would run it as a formula. Numbers are left alone.
///
/// ```
/// assert_eq!(formats::inert_cell("=1+1"), "'=1+1");
/// assert_eq!(formats::inert_cell("-1.5"), "-1.5");
/// ```
pub fn inert_cell(text: &str) -> Cow<'_, str> {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}").into() } else { text.into() }
}

/// `text` as an [inert](inert_cell) cell, in quotes if it holds the `separator`, a line break or a quote.
///
/// ```
/// assert_eq!(formats::quoted_cell("=a\t\"b\"", b'\t'), "\"'=a\t\"\"b\"\"\"");
/// ```
pub fn quoted_cell(text: &str, separator: u8) -> Cow<'_, str> {
    let cell = inert_cell(text);
    if cell.bytes().any(|byte| byte == separator || matches!(byte, b'\n' | b'\r' | b'"')) {
        return format!("\"{}\"", cell.replace('"', "\"\"")).into();
    }
    cell
}
