//! The ways in which editors, spreadsheets, pandas and R save a file.

use crate::support::gzip;

type Encoding = fn(&str) -> Vec<u8>;

/// What can happen to any text.
pub const ENCODINGS: [(&str, Encoding); 12] = [
    ("it is", |text| text.into()),
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("no last line break", |text| text.trim_end().into()),
    ("blank lines", |text| format!("\n{}", text.replace('\n', " \n\n")).into()),
    ("a byte-order mark", |text| format!("\u{feff}{text}").into()),
    ("UTF-16 LE", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ("UTF-16 BE", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()),
    ("Windows-1252", |text| text.chars().map(|letter| letter as u8).collect()),
    ("mixed normal forms", |text| {
        text.rsplit_once('é').map_or(text.into(), |(a, b)| format!("{a}e\u{301}{b}").into())
    }),
    ("gzip in members", |text| text.as_bytes().chunks(7).flat_map(gzip).collect()),
    ("zstd in frames", |text| {
        text.as_bytes().chunks(7).flat_map(|part| zstd::encode_all(part, 1).unwrap()).collect()
    }),
];

/// How a program lays out a table.
pub struct Layout {
    separator: &'static str,
    decimal_mark: &'static str,
    quotes: fn(&str) -> bool,
    title: fn(&str) -> String,
    /// The header's cell above the row numbers, with its separator, and the first of them.
    index: Option<(&'static str, usize)>,
    above: &'static str,
    line_end: &'static str,
}

const PLAIN: Layout = Layout {
    separator: ",",
    decimal_mark: ".",
    quotes: |_| false,
    title: str::to_owned,
    index: None,
    above: "",
    line_end: "\n",
};
const GERMAN: Layout = Layout { separator: ";", decimal_mark: ",", line_end: "\r\n", ..PLAIN };
const R: Layout = Layout { quotes: |cell| cell.starts_with('0') || cell.parse::<f64>().is_err(), ..PLAIN };

pub const LAYOUTS: [(&str, Layout); 13] = [
    ("tabs", Layout { separator: "\t", ..PLAIN }),
    ("blanks after commas", Layout { separator: ", ", ..PLAIN }),
    ("semicolons and decimal commas", GERMAN),
    ("Excel's sep=", Layout { above: "sep=;\r\n", ..GERMAN }),
    ("empty rows and columns", Layout { line_end: ";;\r\n;;;;\r\n", ..GERMAN }),
    ("quoted fields", Layout { quotes: |_| true, ..PLAIN }),
    ("a title", Layout { above: "Results of the second survey\n\n", ..PLAIN }),
    ("capitals", Layout { title: str::to_uppercase, ..PLAIN }),
    ("pandas", Layout { index: Some((",", 0)), ..PLAIN }),
    ("pandas, with an old index", Layout { index: Some(("Unnamed: 0,", 0)), ..PLAIN }),
    ("R's write.csv", Layout { index: Some(("\"\",", 1)), ..R }),
    ("R's write.csv2", Layout { index: Some(("\"\";", 1)), separator: ";", decimal_mark: ",", ..R }),
    ("R's write.table", Layout { index: Some(("", 1)), separator: "\t", ..R }),
];

impl Layout {
    /// A table that is given with commas and a header.
    pub fn save(&self, clean: &str) -> String {
        let mut text = self.above.to_owned();
        for (line, cells) in clean.lines().enumerate() {
            text += &match self.index {
                None => String::new(),
                Some((corner, _)) if line == 0 => corner.into(),
                Some((_, 0)) => format!("{}{}", line - 1, self.separator),
                Some(_) => format!("\"{line}\"{}", self.separator),
            };
            let cells = cells.split(',').map(|cell| {
                let written =
                    if line == 0 { (self.title)(cell) } else { cell.replace('.', self.decimal_mark) };
                if (self.quotes)(cell) { format!("\"{written}\"") } else { written }
            });
            text += &(cells.collect::<Vec<_>>().join(self.separator) + self.line_end);
        }
        text
    }
}
