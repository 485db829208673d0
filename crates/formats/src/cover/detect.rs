//! Telling an instance's format from its content. A file that could be two problems is refused, not guessed at.

use std::collections::BTreeSet;

use super::{Entries, Format, Instance, csv, graph, or_library, sets};
use crate::scanner::Scanner;
use crate::{Error, Result, excerpt, message};

/// Lines looked at: enough to outnumber a title, and to rule out a fit by chance.
const SAMPLE_LINES: usize = 20;

pub(super) enum Found {
    Format(Format),
    /// Telling the format took reading the file.
    Instance(Instance),
}

pub(super) fn detect(file: &str, text: &[u8]) -> Result<Found> {
    let scanner = Scanner::new(file, text);
    let lines = sample(scanner.clone());
    let Some(&first) = lines.first() else { return Err(Error::new(file, "the file is empty")) };
    let words: Vec<&[u8]> = words(first).take(3).collect();
    let is_all_numbers = words.iter().all(|word| word.iter().all(u8::is_ascii_digit));
    let format = if first.to_ascii_lowercase().starts_with(b"%%matrixmarket") {
        Format::Mtx
    } else if is_json(text) || has_extension(file, &[".json"]) {
        Format::Json
    } else if let Some(word) = graph::problem_word(scanner.clone()) {
        let cause =
            || message!("the header names the problem {}, not hs, ds or edge; give <format>", excerpt(word));
        graph::format_of(word).ok_or_else(|| Error::new(file, cause()))?
    } else if has_extension(file, &[".csv", ".tsv"]) || is_table(file, &lines)? {
        Format::Csv
    } else if is_all_numbers && words.len() == 2 {
        return read_or_library(&scanner, &lines).map(Found::Instance).map_err(with_other_formats);
    } else if let Some(Ok(mut instance)) = is_all_numbers.then(|| read_or_library(&scanner, &lines)) {
        instance
            .notices
            .push(message!("the numbers fit OR-Library's layout; for one set a line, give <format=sets>"));
        return Ok(Found::Instance(instance));
    } else {
        Format::Sets
    };
    Ok(Found::Format(format))
}

/// The first lines that are neither empty nor comments.
fn sample<'a>(mut scanner: Scanner<'a>) -> Vec<&'a [u8]> {
    let lines = std::iter::from_fn(|| scanner.has_word().then(|| scanner.rest_of_line().trim_ascii()));
    lines.filter(|line| !sets::is_comment(line)).take(SAMPLE_LINES).collect()
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// A name such as `[slow] login:` starts like JSON, and does not go on like it.
fn is_json(text: &[u8]) -> bool {
    let Some((open, rest)) = text.trim_ascii_start().split_first() else { return false };
    b"[{".contains(open) && rest.trim_ascii_start().first().is_none_or(|next| b"\"[]{}".contains(next))
}

fn has_extension(file: &str, extensions: &[&str]) -> bool {
    let name = file.to_lowercase();
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    extensions.iter().any(|extension| name.ends_with(extension))
}

/// Whether most lines have cells, and are not named sets. Tabs separate the elements of a set just as well.
fn is_table(file: &str, lines: &[&[u8]]) -> Result<bool> {
    let most =
        |test: &dyn Fn(&[u8]) -> bool| 2 * lines.iter().filter(|line| test(line)).count() > lines.len();
    let has_cells = |line: &[u8], separators: &[u8]| {
        let has_name = line.windows(2).any(|pair| pair == b": " || pair == b":\t") || line.ends_with(b":");
        !has_name && line.iter().any(|byte| separators.contains(byte))
    };
    let is_header =
        |line: &&[u8]| csv::is_known_header(&line.split(|byte| b"\t,;|".contains(byte)).collect::<Vec<_>>());
    if lines.iter().take(5).any(is_header) || most(&|line| has_cells(line, b",;|")) {
        return Ok(true);
    }
    let tabs = |line: &[u8]| memchr::memchr_iter(b'\t', line).count();
    let is_like_first = |line: &&[u8]| has_cells(line, b"\t") && tabs(line) == tabs(lines[0]);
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
