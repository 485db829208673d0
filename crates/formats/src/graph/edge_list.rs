//! Edge lists: two names and perhaps a weight on each line, with any usual separator and perhaps a header.

use super::edge_header::{columns_under, judge_first_row};
use super::konect::{Banner, part_sides};
use super::{COMMENT, Edge, Graph, Names, Options, checked_weight, words};
use crate::delimited::{
    Columns, DecimalMark, Dialect, Row, SAMPLE_ROWS, Table, ambiguous_header, are_placeholders, is_number,
    is_whole_number, parse_number,
};
use crate::names::Interner;
use crate::scanner::Scanner;
use crate::{Message, Result, excerpt, message};

pub(super) fn read(file: &str, text: &[u8], options: &Options) -> Result<Graph> {
    let mut scanner = Scanner::new(file, text);
    scanner.has_line(COMMENT);
    let mut table = Table::open(file, text, dialect_of(scanner.clone(), text), SAMPLE_ROWS)?;
    table.sample.retain(|row| !is_comment(row));
    table.find_header(options.header, "an edge", |first, rest| Ok(judge_first_row(first, rest)))?;
    let banner = Banner::of(text);
    let plain = Columns { width: 3 + usize::from(banner.is_some()), ..Columns::in_order(0) };
    let columns = table.titles()?.map_or(Ok(plain), |titles| columns_under(&titles, &mut table.notices))?;
    let (mut start, Table { dialect, header, sample, notices, .. }) = (table.start(), table);
    let (separator, names) = (dialect.separator, Interner::default());
    let mut list = EdgeList { separator, columns, names, edges: Vec::new(), notices, weighted: 0 };
    if matches!(separator, b' ' | b'\t') && columns == plain {
        scanner.skip(start - scanner.place());
        while scanner.has_line(COMMENT) && list.read_plain_line(&mut scanner) {}
        start = scanner.place();
    }
    let mut rows = dialect.rows(file, text, start..text.len());
    while let Some(row) = rows.read()? {
        list.read_row(row, text)?;
    }
    let first = sample.first().filter(|_| header.is_none() && options.header.is_none() && banner.is_none());
    if let Some(first) = first.filter(|_| options.format.is_none()) {
        list.check_first_row(first)?;
    }
    if (1..list.edges.len()).contains(&list.weighted) {
        list.notices
            .push(message!("{} of the edges have no weight, and weigh 1", list.edges.len() - list.weighted));
    }
    let mut vertices = Names::from(list.names);
    if banner == Some(Banner::Bipartite) {
        vertices = part_sides(&vertices, &mut list.edges);
        list.notices.push(
            "the graph is bipartite, so the two columns' vertices are called L1, L2, … and R1, R2, …".into(),
        );
    }
    if let Some(first) = first {
        list.notices.extend(check_first_edge(first, &vertices, &list.edges)?);
    }
    let doubts = [odd_name(&vertices), vertices.look_alikes(), edge_like_comment(text)];
    list.notices.extend(doubts.into_iter().flatten().map(Message::from));
    list.notices.extend(list.edges.is_empty().then(|| "the file has no edges".into()));
    Ok(Graph { notices: list.notices, ..Graph::new(vertices, list.edges) })
}

/// A notice or an error if the first row names two vertices that no other row has, as an unknown header would.
fn check_first_edge(first: &Row<'_>, vertices: &Names, edges: &[Edge]) -> Result<Option<Message>> {
    let (Names::Given(names), [(0, 1, _), others @ ..]) = (vertices, edges) else { return Ok(None) };
    if others.is_empty() || others.iter().any(|&(u, v, _)| u.min(v) < 2) {
        return Ok(None);
    }
    if are_placeholders([first.cell(0), first.cell(1)], &names[2..]) {
        return Err(ambiguous_header(first, "this line could be a header or an edge"));
    }
    let line = first.line();
    Ok(Some(message!("line {} is an edge that meets no other; if it is a header, use <header=true>", line)))
}

/// A notice if a few names, such as `NaN` or `7.0`, stand among many whole numbers.
fn odd_name(vertices: &Names) -> Option<String> {
    let Names::Given(names) = vertices else { return None };
    let mut odd = names.iter().filter(|name| !is_whole_number(name.as_bytes()));
    let first = excerpt(odd.next()?);
    (4 * (odd.count() + 1) <= names.len())
        .then(|| format!("most vertices are whole numbers, and {first} is read as a name"))
}

/// A notice if a comment could be an edge whose first name starts with `#`.
fn edge_like_comment(text: &[u8]) -> Option<String> {
    let starts = memchr::memchr_iter(b'#', text).filter(|&place| place == 0 || text[place - 1] == b'\n');
    let mut lines = starts.filter_map(|start| text[start..].split(|&byte| byte == b'\n').next());
    let cells =
        |line: &[u8]| line.split(|byte| b" \t\r,;|".contains(byte)).filter(|cell| !cell.is_empty()).count();
    let line = lines
        .find(|line| line.get(1).is_some_and(u8::is_ascii_alphanumeric) && (2..=3).contains(&cells(line)))?;
    Some(format!("{} is a comment; a name that starts with # needs quotes", excerpt(line.trim_ascii())))
}

/// The dialect of the text from the scanner on.
fn dialect_of(mut scanner: Scanner<'_>, text: &[u8]) -> Dialect {
    let start = scanner.place();
    let lines = std::iter::from_fn(|| scanner.has_line(COMMENT).then(|| scanner.rest_of_line()));
    // A decimal comma in the third word, or a tab among blanks, must not be taken for the separator.
    let is_plain = |line: &[u8]| {
        let words: Vec<_> = words(line).take(4).collect();
        let is_name = |word: &&[u8]| !word.iter().any(|byte| b",;|\"".contains(byte));
        words.len() >= 2
            && words[..2].iter().all(is_name)
            && words.len() <= 3
            && words[2..].iter().all(|word| is_number(word))
    };
    let sample: Vec<_> = lines.take(SAMPLE_ROWS).collect();
    let has_one_separator = |line: &&[u8]| {
        line.contains(&b'\t') && line.split(|&byte| byte == b'\t').count() == words(line).count()
    };
    if sample.iter().all(|line| is_plain(line)) && !sample.iter().all(has_one_separator) {
        return Dialect { separator: b' ', start, notice: None };
    }
    let dialect = Dialect::of(&text[start..]);
    Dialect { start: start + dialect.start, ..dialect }
}

struct EdgeList {
    separator: u8,
    columns: Columns,
    names: Interner,
    edges: Vec<Edge>,
    /// The edges whose weight was given.
    weighted: usize,
    notices: Vec<Message>,
}

impl EdgeList {
    /// Reads a line of two small whole numbers and perhaps a weight, several times faster than a row. Any other
    /// line is left unread.
    #[inline]
    fn read_plain_line(&mut self, scanner: &mut Scanner<'_>) -> bool {
        let mut ahead = scanner.clone();
        if ahead.short_integer().is_none() || !ahead.has_word_on_line() || ahead.short_integer().is_none() {
            return false;
        }
        let is_weighted = ahead.has_word_on_line();
        let Ok(weight) = (if is_weighted { super::read_last_weight(&mut ahead) } else { Ok(1.0) }) else {
            return false;
        };
        let mut vertex = || {
            scanner.has_word();
            self.names.decimal_word(scanner).unwrap_or_else(|| self.names.number(scanner.word()))
        };
        self.edges.push((vertex(), vertex(), weight));
        self.weighted += usize::from(is_weighted);
        *scanner = ahead;
        true
    }

    fn read_row(&mut self, row: &Row<'_>, text: &[u8]) -> Result<()> {
        if is_comment(row) {
            return Ok(());
        }
        let line = &text[row.span()];
        // Tabs and blanks are often mixed in one file.
        let is_loose = (self.separator == b' ' || row.width() == 1) && !line.contains(&b'"');
        let edge = match is_loose {
            true => self.edge_of(words(line)),
            false => self.edge_of(row.cells().take(row.filled_width())),
        };
        let edge = edge.map_err(|cause| {
            let expected =
                || format!("expected two vertices and perhaps a weight, and found {}", excerpt(line));
            row.error(cause.unwrap_or_else(expected))
        })?;
        self.edges.push(edge);
        Ok(())
    }

    /// The error is `None` for a row of the wrong shape.
    fn edge_of<'a>(
        &mut self,
        cells: impl Iterator<Item = &'a [u8]>,
    ) -> std::result::Result<Edge, Option<String>> {
        let Columns { names: [tail, head], number: weight, width } = self.columns;
        let mut parts: [&[u8]; 3] = [b""; 3];
        // NetworkX writes an edge's data as `{}` or `{'weight': 2.5}`.
        let cells = cells.filter(|&cell| cell != b"{}" && cell != b"{'weight':");
        for (place, cell) in
            cells.enumerate().take_while(|&(place, cell)| place < width || !cell.starts_with(b"#"))
        {
            (place < width).then_some(()).ok_or(None)?;
            if let Some(part) =
                [Some(tail), Some(head), weight].iter().position(|&column| column == Some(place))
            {
                parts[part] = cell;
            }
        }
        let [tail, head, weight] = parts;
        (!tail.is_empty() && !head.is_empty()).then_some(()).ok_or(None)?;
        self.weighted += usize::from(!weight.is_empty());
        let weight = if weight.is_empty() {
            1.0
        } else {
            self.weight_of(weight.strip_suffix(b"}").unwrap_or(weight))?
        };
        Ok((self.names.number(tail), self.names.number(head), weight))
    }

    /// The mark that is unusual with this separator is taken too, unless it could separate thousands.
    fn weight_of(&self, cell: &[u8]) -> std::result::Result<f64, String> {
        let mark = match (self.separator == b';', cell.contains(&b',')) {
            (true, true) => Some(DecimalMark::Comma),
            (false, false) => Some(DecimalMark::Point),
            _ => None,
        };
        match parse_number(cell, mark) {
            None if is_number(cell) => {
                Err(format!("the mark in {} could be a decimal mark or separate thousands", excerpt(cell)))
            }
            number => checked_weight(cell, number),
        }
    }

    /// Warns or fails if the first row, which was read as an edge, could be the numbers of vertices and edges.
    fn check_first_row(&mut self, first: &Row<'_>) -> Result<()> {
        let others = self.edges.len().saturating_sub(1);
        // From 1989 to 2033, in seconds or milliseconds.
        let is_time = |&(.., weight): &Edge| (6e8..2e9).contains(&weight) || (6e11..2e12).contains(&weight);
        if others > 0 && self.edges.iter().all(is_time) {
            let advice = "add the header \"source target timestamp\" or \"source target weight\"";
            return Err(first.error(format!("the third column could hold times or weights; {advice}")));
        }
        let is_two_numbers = first.filled_width() == 2 && first.cells().take(2).all(is_whole_number);
        if is_two_numbers && others > 0 && self.weighted == others {
            return Err(first.error(message!("this looks like a Gset header, which needs blanks between the numbers; if it is an edge, use <format=edges>")));
        }
        if is_two_numbers && (others == 0 || first.text(1) == others.to_string()) {
            self.notices.push(message!(
                "line {} is an edge; if it counts the vertices and edges, use <header=true>",
                first.line()
            ));
        }
        Ok(())
    }
}

fn is_comment(row: &Row<'_>) -> bool {
    row.cell(0).first().is_some_and(|byte| COMMENT.contains(byte)) && !row.starts_quoted()
}
