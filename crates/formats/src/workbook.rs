//! A sheet of an Excel workbook as comma-separated text, so that it is read by the rules of every other table.

use std::borrow::Cow;
use std::io::{self, Cursor};

use foldhash::HashMap;
use quick_xml::events::BytesStart;
use zip::ZipArchive;

use crate::extract::package;
use crate::input::expand;
use crate::{Content, Result, excerpt, kinds, message};

/// The rows times the columns that are in use. A few stray cells could otherwise span billions.
const MAX_CELLS: usize = 1 << 28;

/// Whether a zip archive that starts with `head` is a workbook.
pub(crate) fn is_workbook(head: &[u8]) -> bool {
    let names_part = || memchr::memmem::find(&head[..head.len().min(1 << 16)], b"xl/work").is_some();
    head.starts_with(b"PK\x03\x04")
        && ZipArchive::new(Cursor::new(head))
            .map_or_else(|_| names_part(), |zip| zip.index_for_name("xl/workbook.xml").is_some())
}

/// The text of a file that holds a table, or the only sheet of a workbook. Any other binary file is refused.
pub(crate) fn table_text(content: &Content) -> Result<Cow<'_, str>> {
    if is_workbook(content.bytes()) {
        return sheet_text(content, None).map(Cow::Owned);
    }
    kinds::refuse_binary(content.name(), content.bytes())?;
    content.text()
}

/// The sheet of this name, or else the only visible one that has cells. A line's number is its row's.
pub(crate) fn sheet_text(content: &Content, wanted: Option<&str>) -> Result<String> {
    let damaged = |error: io::Error| content.error(format!("cannot read it as a workbook: {error}"));
    let mut book = Workbook::open(content.bytes()).map_err(damaged)?;
    let sheets = std::mem::take(&mut book.sheets);
    let is_wanted = |sheet: &&Sheet| {
        wanted.map_or(sheet.is_visible, |name| name.to_lowercase() == sheet.name.to_lowercase())
    };
    let mut filled = Vec::new();
    for sheet in sheets.iter().filter(is_wanted) {
        filled.extend(Some(book.text_of(&sheet.path).map_err(damaged)?).filter(|text| !text.is_empty()));
        if filled.len() > 1 {
            break;
        }
    }
    let names = sheets.iter().map(|sheet| excerpt(&sheet.name)).collect::<Vec<_>>().join(", ");
    match (filled.pop(), filled.is_empty()) {
        (Some(text), true) => Ok(text),
        (Some(_), false) => Err(content.error(message!(
            "it has the sheets {}; save one as CSV or, for a matrix, name it with <sheet>",
            names
        ))),
        (None, _) => Err(content.error(format!("no such sheet has any cells; the sheets are {names}"))),
    }
}

struct Sheet {
    name: String,
    path: String,
    is_visible: bool,
}

struct Workbook<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    size: u64,
    sheets: Vec<Sheet>,
    strings: Vec<String>,
    /// For each style, whether it shows a number as a date.
    is_date: Vec<bool>,
    /// The number that stands for 1 January 1970.
    epoch: f64,
}

enum Node<'a> {
    Open(&'a str, &'a BytesStart<'a>),
    /// The end of an element, with the text since the last start of one.
    Close(&'a str, &'a str),
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> String {
    quick_xml::escape::unescape(&package::attribute(tag, name)).map(Cow::into_owned).unwrap_or_default()
}

impl<'a> Workbook<'a> {
    fn open(bytes: &'a [u8]) -> io::Result<Self> {
        let (zip, size) = (ZipArchive::new(Cursor::new(bytes))?, bytes.len() as u64);
        let mut book = Self { zip, size, sheets: vec![], strings: vec![], is_date: vec![], epoch: 25569.0 };
        let (mut paths, mut sheets, mut epoch) = (HashMap::default(), Vec::new(), book.epoch);
        book.walk("xl/_rels/workbook.xml.rels", |node| {
            if let Node::Open("Relationship", tag) = node {
                let target = attribute(tag, "Target");
                paths.insert(
                    attribute(tag, "Id"),
                    target.strip_prefix('/').map_or(format!("xl/{target}"), String::from),
                );
            }
        })?;
        book.walk("xl/workbook.xml", |node| match node {
            Node::Open("sheet", tag) => sheets.push(Sheet {
                name: attribute(tag, "name"),
                path: paths.remove(&attribute(tag, "id")).unwrap_or_default(),
                is_visible: matches!(&*attribute(tag, "state"), "" | "visible"),
            }),
            Node::Open("workbookPr", tag) if matches!(&*attribute(tag, "date1904"), "1" | "true") => {
                epoch = 24107.0
            }
            _ => {}
        })?;
        let (mut strings, mut string, mut is_phonetic) = (Vec::new(), String::new(), false);
        book.walk("xl/sharedStrings.xml", |node| match node {
            Node::Open("rPh", _) | Node::Close("rPh", _) => is_phonetic = !is_phonetic,
            Node::Close("t", text) if !is_phonetic => string.push_str(text),
            Node::Close("si", _) => strings.push(std::mem::take(&mut string)),
            _ => {}
        })?;
        let (mut custom, mut is_date, mut in_cell_styles) = (HashMap::default(), Vec::new(), false);
        book.walk("xl/styles.xml", |node| match node {
            Node::Open("numFmt", tag) => {
                _ = custom.insert(attribute(tag, "numFmtId"), shows_date(&attribute(tag, "formatCode")))
            }
            Node::Open("cellXfs", _) | Node::Close("cellXfs", _) => in_cell_styles = !in_cell_styles,
            Node::Open("xf", tag) if in_cell_styles => {
                let id = attribute(tag, "numFmtId");
                let is_built_in = matches!(id.parse(), Ok(14..=22 | 27..=36 | 45..=47 | 50..=58));
                is_date.push(custom.get(&id).copied().unwrap_or(is_built_in));
            }
            _ => {}
        })?;
        Ok(Self { sheets, strings, is_date, epoch, ..book })
    }

    /// Shows `visit` the nodes of a part, if there is one of this name.
    fn walk(&mut self, part: &str, mut visit: impl FnMut(Node<'_>)) -> io::Result<()> {
        let Some(index) = self.zip.index_for_name(part) else { return Ok(()) };
        let xml = expand(self.zip.by_index(index)?, self.size)?;
        let mut text = String::new();
        let pass_on = |node: package::Node<'_>| {
            match node {
                package::Node::Open(name, tag) => {
                    text.clear();
                    visit(Node::Open(name, tag));
                }
                package::Node::Close(name) => visit(Node::Close(name, &text)),
                package::Node::Text(piece) => text.push_str(piece),
            }
            Ok(())
        };
        package::walk(&xml, |_, _| false, pass_on).map_err(io::Error::other)
    }

    fn text_of(&mut self, path: &str) -> io::Result<String> {
        let (mut cells, mut row, mut column) =
            (Vec::<(usize, usize, String, String, usize)>::new(), 0_usize, 0_usize);
        let (mut kind, mut style, mut value) = (String::new(), 0, String::new());
        self.walk(path, |node| match node {
            Node::Open("row", tag) => {
                (row, column) = (attribute(tag, "r").parse().unwrap_or(row.saturating_add(1)), 0)
            }
            Node::Open("c", tag) => {
                let place = attribute(tag, "r");
                let letters = place.bytes().take_while(u8::is_ascii_uppercase).take(3);
                column = letters.fold(0, |sum, letter| 26 * sum + usize::from(letter - b'@')).max(column + 1);
                (kind, style) = (attribute(tag, "t"), attribute(tag, "s").parse().unwrap_or(0));
            }
            Node::Close("v" | "t", text) => value.push_str(text),
            Node::Close("c", _) if !value.is_empty() => {
                cells.push((row, column, std::mem::take(&mut value), std::mem::take(&mut kind), style));
            }
            _ => {}
        })?;
        let columns = || cells.iter().map(|cell| cell.1);
        let (Some(first), Some(last), Some(&(rows, ..))) = (columns().min(), columns().max(), cells.last())
        else {
            return Ok(String::new());
        };
        if rows.saturating_mul(last + 1 - first) > MAX_CELLS
            || !cells.is_sorted_by(|a, b| (a.0, a.1) < (b.0, b.1))
        {
            return Err(io::Error::other("its cells are out of order, or too far apart"));
        }
        let (mut text, mut cells) = (String::new(), cells.iter().filter(|cell| cell.0 > 0).peekable());
        for (row, column) in (1..=rows).flat_map(|row| (first..=last).map(move |column| (row, column))) {
            if let Some((.., value, kind, style)) = cells.next_if(|cell| (cell.0, cell.1) == (row, column)) {
                let shown =
                    self.shown(value, kind, *style).ok_or_else(|| io::Error::other("a cell is damaged"))?;
                match shown.contains([',', '"', '\n', '\r', ' ', ';', '\t', '|']) {
                    true => text.extend(["\"", &shown.replace('"', "\"\""), "\""]),
                    false => text.push_str(&shown),
                }
            }
            // Many cells can share one long string.
            if text.len() > 4 * MAX_CELLS {
                return Err(io::Error::other("its text is longer than 1 GiB"));
            }
            text.push(if column == last { '\n' } else { ',' });
        }
        Ok(text)
    }

    fn shown<'v>(&'v self, value: &'v str, kind: &str, style: usize) -> Option<Cow<'v, str>> {
        Some(match kind {
            "s" => self.strings.get(value.parse::<usize>().ok()?)?.into(),
            "b" => (value == "1").to_string().into(),
            "" | "n" if self.is_date.get(style) == Some(&true) => {
                let seconds = ((value.parse::<f64>().ok()? - self.epoch) * 86400.0).round() as i64;
                let time = arrow_array::temporal_conversions::timestamp_s_to_datetime(seconds)?.to_string();
                time.trim_end_matches(" 00:00:00").to_owned().into()
            }
            _ => value.into(),
        })
    }
}

/// Whether a number format has a code for days, years or hours, outside its literal text and its brackets.
fn shows_date(format: &str) -> bool {
    let parts = format.split('"').step_by(2).flat_map(|part| part.split(['[', ']']).step_by(2));
    let mut codes = parts.flat_map(str::chars);
    while let Some(code) = codes.next() {
        match code {
            // The next character is shown as it is, gives a blank its width, or fills the cell.
            '\\' | '_' | '*' => _ = codes.next(),
            'd' | 'y' | 'h' | 'D' | 'Y' | 'H' => return true,
            _ => {}
        }
    }
    false
}

#[test]
fn the_padding_for_a_currency_is_no_code_of_a_date() {
    assert!(!shows_date(r"_-* #,##0.00\ _D_M_-") && !shows_date(r"0\h") && shows_date(r"[$-409]d\-mmm;@"));
}
