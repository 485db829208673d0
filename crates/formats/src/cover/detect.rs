//! Telling an instance's format from its content. A file that could be two problems is refused, not guessed at.

use std::collections::BTreeSet;

use super::{Entries, Format, Instance, Kind, Names, Options, cells, csv, graph, or_library, sets};
use crate::compression::extension;
use crate::delimited::{Dialect, SAMPLE_ROWS, Table, is_number};
use crate::scanner::Scanner;
use crate::{Error, Result, excerpt, kinds, matrix, message};

/// Lines looked at: enough to outnumber a title, and to rule out a fit by chance.
const SAMPLE_LINES: usize = 20;

pub(super) enum Found {
    Format(Format),
    /// Telling the format took reading the file.
    Instance(Box<Instance>),
}

pub(super) fn detect(file: &str, text: &[u8]) -> Result<Found> {
    let (scanner, (ending, _)) = (Scanner::new(file, text), extension(file.as_ref()));
    let lines = sample(scanner.clone());
    let Some(&first) = lines.first() else { return Err(Error::new(file, "the file is empty")) };
    kinds::refuse_textual(file, text)?;
    let words: Vec<&[u8]> = words(first).take(3).collect();
    let is_all_numbers = words.iter().all(|word| word.iter().all(u8::is_ascii_digit));
    let first_rows =
        |dialect| Table::open(file, text, dialect, SAMPLE_ROWS).map_or(Vec::new(), |table| table.sample);
    let format = if matrix::Format::of(text) == matrix::Format::Mtx {
        Format::Mtx
    } else if kinds::is_json(text) || ending == "json" {
        Format::Json
    } else if let Some(word) = graph::problem_word(scanner.clone()) {
        let cause =
            || message!("the header names the problem {}, not hs, ds or edge; give <format>", excerpt(word));
        graph::format_of(word).ok_or_else(|| Error::new(file, cause()))?
    } else if ending == "gmt" || cells::is_gmt(&lines) {
        Format::Gmt
    } else if 2 * lines.iter().filter(|line| sets::has_name(line)).count() > lines.len()
        && !has_header(&lines)
    {
        Format::Sets
    } else if cells::is_grid(&first_rows(Dialect::of(text))) {
        let cause = "this is a grid of 0 and 1, in which the rows or the columns could be the sets";
        let advice = message!(
            "<format=grid> chooses rows to cover the columns, and with <hitting_set> columns to cover the rows"
        );
        return Err(Error::new(file, message!("{}; {}", cause, advice)));
    } else if matches!(&*ending, "csv" | "tsv") || is_table(file, &lines)? {
        if cells::are_baskets(&first_rows(cells::dialect_of(text))) { Format::Baskets } else { Format::Csv }
    } else if is_all_numbers && words.len() == 2 {
        return read_or_library(&scanner, &lines)
            .map(|instance| Found::Instance(instance.into()))
            .map_err(with_other_formats);
    } else if let Some(Ok(mut instance)) = is_all_numbers.then(|| read_or_library(&scanner, &lines)) {
        instance
            .notices
            .push(message!("the numbers fit OR-Library's layout; for one set a line, give <format=sets>"));
        return Ok(Found::Instance(instance.into()));
    } else {
        Format::Sets
    };
    Ok(Found::Format(format))
}

/// Refuses sets without names whose first line or first cells look like anything but elements.
pub(super) fn confirmed(file: &str, text: &[u8], instance: Instance, options: &Options) -> Result<Instance> {
    /// From this many lines on, first numbers that count are no chance.
    const MIN_COUNTED: usize = 10;
    let (Entries::ByColumn(lists) | Entries::ByRow(lists)) = &instance.entries;
    let (sets, elements) = match instance.kind {
        Kind::HittingSet => (&instance.rows, &instance.columns),
        _ => (&instance.columns, &instance.rows),
    };
    let declare = match (instance.format, sets) {
        (Some(Format::Sets), Names::Numbered(2..)) => message!("<format=sets>"),
        (Some(Format::Baskets), Names::Numbered(2..)) => message!("<format=baskets>"),
        _ => return Ok(instance),
    };
    let mut uses = vec![0_u8; elements.count()];
    lists.pairs().for_each(|(_, element)| uses[element as usize] = uses[element as usize].saturating_add(1));
    let is_private = |element: &u32| uses[*element as usize] == 1;
    let first_number = |list: &[u32]| elements.get(*list.first()? as usize).parse::<usize>().ok();
    let counts = |expected: &dyn Fn(usize, &[u32]) -> usize| {
        lists.len() >= MIN_COUNTED
            && lists.iter().enumerate().all(|(set, list)| first_number(list) == Some(expected(set, list)))
    };
    let is_fraction = |element: &usize| {
        elements.get(*element).contains('.') && is_number(elements.get(*element).as_bytes())
    };
    let sampled = elements.count().min(SAMPLE_ROWS);
    let has_names = lists.iter().all(|list| list.first().is_some_and(is_private))
        && lists.iter().any(|list| list.len() > 1);
    let first = lists.iter().next().unwrap_or_default();
    let doubt = if 2 * (0..sampled).filter(is_fraction).count() > sampled {
        message!("these look like measurements, not elements")
    } else if first.iter().all(is_private) && starts_apart(text) {
        message!("the first line could be a title, which must be deleted")
    } else if has_names || counts(&|set, _| set) || counts(&|set, _| set + 1) {
        message!("each line could start with its set's name, which <format=named> reads")
    } else if counts(&|_, list| list.len().saturating_sub(1)) {
        message!("each line could start with the number of its elements, which must be deleted")
    } else if instance.format == Some(Format::Baskets)
        && options.header.is_none()
        && first.iter().all(is_private)
        && lists.iter().all(|list| list.len() <= first.len())
    {
        message!("the first line could be a header, which <header=true> passes over")
    } else {
        return Ok(instance);
    };
    Err(Error::new(file, message!("{}; if all are elements, give {}", doubt, declare)))
}

/// Whether an empty line follows the first line, and none the second.
fn starts_apart(text: &[u8]) -> bool {
    let lines = text.trim_ascii_start().split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let mut is_empty =
        lines.skip_while(|line| line.is_empty() || sets::is_comment(line)).map(<[u8]>::is_empty);
    is_empty.nth(1) == Some(true) && is_empty.skip_while(|&is_empty| is_empty).nth(1) == Some(false)
}

/// The first lines that are neither empty nor comments.
fn sample<'a>(mut scanner: Scanner<'a>) -> Vec<&'a [u8]> {
    let lines = std::iter::from_fn(|| scanner.has_word().then(|| scanner.rest_of_line().trim_ascii()));
    lines.filter(|line| !sets::is_comment(line)).take(SAMPLE_LINES).collect()
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

fn has_header(lines: &[&[u8]]) -> bool {
    let is_header =
        |line: &&[u8]| csv::is_known_header(&line.split(|byte| b"\t,;|".contains(byte)).collect::<Vec<_>>());
    lines.iter().take(5).any(is_header)
}

/// Whether most lines have cells. Tabs separate the elements of a set just as well.
fn is_table(file: &str, lines: &[&[u8]]) -> Result<bool> {
    let most =
        |test: &dyn Fn(&[u8]) -> bool| 2 * lines.iter().filter(|line| test(line)).count() > lines.len();
    let has_cells = |line: &[u8], separators: &[u8]| {
        !line.starts_with(b"{")
            && !line.starts_with(b"[")
            && line.iter().any(|byte| separators.contains(byte))
    };
    if has_header(lines) || most(&|line| has_cells(line, b",;|")) {
        return Ok(true);
    }
    let tabs = |line: &[u8]| memchr::memchr_iter(b'\t', line).count();
    let is_like_first = |line: &&[u8]| has_cells(line, b"\t") && tabs(line) == tabs(lines[0]);
    let has_phrases = |line: &[u8]| has_cells(line, b"\t") && line.contains(&b' ');
    if most(&has_phrases) && lines.iter().any(|line| tabs(line) > 2) {
        let cause = "tabs separate cells that have blanks in them";
        return Err(Error::new(file, message!("{}; give <format> baskets, named, gmt or sets", cause)));
    }
    if lines.len() > 2 && tabs(lines[0]) <= 2 && lines.iter().all(is_like_first) {
        let cause = "each line could be a set and its element, a whole set, or an edge";
        return Err(Error::new(file, message!("{}; give <format> csv, sets or vertex-cover", cause)));
    }
    Ok(false)
}

/// Reads the file as `scp` and as `rail`, and takes the one that fits.
fn read_or_library(scanner: &Scanner<'_>, lines: &[&[u8]]) -> Result<Instance> {
    let is_column = |line: &&[u8]| {
        let count = words(line).nth(1).and_then(|word| str::from_utf8(word).ok()?.parse::<usize>().ok());
        count.is_some_and(|count| words(line).count() - 2 == count)
    };
    let (mut as_scp, mut as_rail) = (scanner.clone(), scanner.clone());
    let rail = or_library::read_rail(&mut as_rail);
    // A large rail file goes a long way as scp, and a damaged one might even fit.
    if lines.len() == SAMPLE_LINES && lines[1..].iter().all(is_column) {
        return rail;
    }
    match (or_library::read_scp(&mut as_scp), rail) {
        (Ok(scp), Ok(rail)) if scp.costs == rail.costs && ones(&scp) == ones(&rail) => Ok(scp),
        (Ok(_), Ok(_)) => Err(scanner.error(message!("the numbers fit both scp and rail; give <format>"))),
        (Ok(instance), Err(_)) | (Err(_), Ok(instance)) => Ok(instance),
        (Err(scp), Err(rail)) => Err(if as_rail.place() > as_scp.place() { rail } else { scp }),
    }
}

fn ones(instance: &Instance) -> BTreeSet<(u32, u32)> {
    match &instance.entries {
        Entries::ByRow(rows) => rows.pairs().collect(),
        Entries::ByColumn(columns) => columns.pairs().map(|(column, row)| (row, column)).collect(),
    }
}

fn with_other_formats(error: Error) -> Error {
    let rule = "a file that starts with two integers is read as scp or rail";
    Error {
        cause: message!("{} ({}; for others give <format> sets or vertex-cover)", error.cause, rule),
        ..error
    }
}
