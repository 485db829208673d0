//! Text with a vector on each line: libsvm's `label index:value …`, and word2vec's `word number …`.

use std::io::{self, Write};

use lp_core::{Dense, Matrix, Sparse};
use rayon::prelude::*;

use super::{Options, Table, check_sparse_shape, columns};
use crate::delimited::{DecimalMark, is_number, parse_number};
use crate::{Content, Error, Result, excerpt, message};

/// Fewer numbers after a word are read as any other table.
const MIN_WORD_VECTOR: usize = 25;
const TASK_LINES: usize = 1024;

fn words(line: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    line.split_ascii_whitespace()
}

fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r')).filter(|line| !line.trim_ascii().is_empty())
}

fn fault(file: &str, text: &str, line: &str, cause: String) -> Error {
    Error::new(file, cause).at_offset(text.as_bytes(), line.as_ptr().addr() - text.as_ptr().addr())
}

fn libsvm_lines(text: &str) -> impl Iterator<Item = &str> {
    filled_lines(text).filter(|line| !line.trim_ascii_start().starts_with('#'))
}

/// A line's label, which may be empty, and its words of the form `index:value`.
fn libsvm_words(line: &str) -> (&str, impl Iterator<Item = &str>) {
    let mut words = words(line.split('#').next().unwrap_or_default()).peekable();
    (
        words.next_if(|word| !word.contains(':')).unwrap_or_default(),
        words.filter(|word| !word.starts_with("qid:")),
    )
}

fn libsvm_entry(word: &str) -> Option<(u32, f64)> {
    let (index, value) = word.split_once(':')?;
    Some((index.parse().ok()?, parse_number(value.as_bytes(), Some(DecimalMark::Point))?))
}

pub(super) fn is_libsvm(head: &str) -> bool {
    let mut firsts = libsvm_lines(head).take(10).map(|line| {
        let (label, mut entries) = libsvm_words(line);
        (label, entries.next(), entries.next())
    });
    // A time of day is no entry: its number has two digits, and what follows it has no colon.
    let is_entry =
        |word: &str| libsvm_entry(word).is_some() && !word.starts_with("0") || word.starts_with("0:");
    let found = firsts.find(|(_, first, _)| first.is_some());
    found.is_some_and(|(label, first, second)| {
        label.split(',').all(|label| label.is_empty() || is_number(label.as_bytes()))
            && first.is_some_and(is_entry)
            && second.is_none_or(|word| word.contains(':') || head.ends_with(word))
    })
}

/// The files are read together, since only all of them tell the number of columns and whether they count from 0.
pub(super) fn read_libsvm(name: &str, files: &[&Content], options: &Options) -> Result<Table<'static>> {
    let (mut entries, mut labels) = (Vec::new(), Vec::new());
    for file in files {
        let text = file.text()?;
        let (lines, first_row) = (Vec::from_iter(libsvm_lines(&text)), labels.len());
        let read = |(task, lines): (usize, &[&str])| {
            let mut entries = Vec::new();
            for (row, line) in (first_row + task * TASK_LINES..).zip(lines) {
                for word in libsvm_words(line).1 {
                    let expected =
                        || format!("expected index:value as in libsvm, and found {}", excerpt(word));
                    let (column, value) =
                        libsvm_entry(word).ok_or_else(|| fault(file.name(), &text, line, expected()))?;
                    entries.push((row as u32, column, value));
                }
            }
            Ok(entries)
        };
        for run in lines.par_chunks(TASK_LINES).enumerate().map(read).collect::<Vec<Result<_>>>() {
            entries.push(run?);
        }
        labels.extend(lines.iter().map(|line| libsvm_words(line).0.to_owned()));
    }
    let entries = entries.iter().flatten();
    let base = u32::from(entries.clone().all(|entry| entry.1 > 0));
    let width = entries.clone().map(|entry| (entry.1 - base) as usize + 1).max().unwrap_or(0);
    check_sparse_shape(labels.len(), width, entries.clone().count())
        .map_err(|cause| Error::new(name, cause))?;
    let matrix = Sparse::from_entry_iter(
        labels.len(),
        width,
        entries.map(|&(row, column, value)| (row, column - base, value)),
    );
    let is_label = |wanted: &&String| wanted.eq_ignore_ascii_case("label");
    let others = options.side_columns.iter().filter(|wanted| !is_label(wanted)).cloned().collect();
    let matrix = Matrix::from(matrix.map_err(|error| Error::new(name, error))?);
    let mut table =
        columns::choose(name, matrix.into(), &Options { side_columns: others, ..options.clone() })?;
    for (place, _) in options.side_columns.iter().enumerate().filter(|(_, wanted)| is_label(wanted)) {
        table.side_columns.insert(place, labels.clone());
    }
    table.notices.push(message!("libsvm's labels are not part of the matrix"));
    Ok(table)
}

pub(super) fn write_libsvm(files: &[&Content], rows: &[usize], out: &mut dyn Write) -> io::Result<()> {
    let texts: Vec<_> = files.iter().map(|file| file.text()).collect::<Result<_>>()?;
    let lines: Vec<&str> = texts.iter().flat_map(|text| libsvm_lines(text)).collect();
    rows.iter().try_for_each(|&row| writeln!(out, "{}", lines[row]))
}

/// The numbers of words and dimensions.
fn word2vec_header(line: &str) -> Option<[usize; 2]> {
    words(line).take(3).map(|word| word.parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// With a header, or as GloVe's files are: without one, and with a quotation mark as a word, which no CSV has.
pub(super) fn is_word2vec(head: &str) -> bool {
    let width = |line: &str| {
        words(line).skip(1).all(|word| is_number(word.as_bytes())).then(|| words(line).count() - 1)
    };
    let mut lines = filled_lines(head);
    let Some((first, second)) = lines.next().zip(lines.next()) else { return false };
    match word2vec_header(first) {
        Some([_, dimensions]) => {
            let is_named = words(second).next().is_some_and(|word| !is_number(word.as_bytes()));
            width(second) == Some(dimensions) && dimensions > 1 && (is_named || dimensions >= MIN_WORD_VECTOR)
        }
        None => {
            head.contains("\n\" ") && width(first) >= Some(MIN_WORD_VECTOR) && width(first) == width(second)
        }
    }
}

fn word2vec_lines(text: &str) -> (Option<[usize; 2]>, Vec<&str>) {
    let header = filled_lines(text).next().and_then(word2vec_header);
    (header, filled_lines(text).skip(usize::from(header.is_some())).collect())
}

pub(super) fn read_word2vec(file: &str, text: &str) -> Result<Table<'static>> {
    let (header, lines) = word2vec_lines(text);
    let width = lines.first().map_or(0, |line| words(line).count() - 1);
    if width == 0
        || header.is_some_and(|header| header != [lines.len(), width])
        || lines.len() * width > text.len()
    {
        let cause = format!("it has {} words, the first with {width} numbers", lines.len());
        return Err(Error::new(
            file,
            format!("{cause}, which its header or its length belies; is it cut short?"),
        ));
    }
    let mut matrix = Dense::<f32>::zeros(lines.len(), width);
    // From the right, since a few words have blanks in them.
    let read = |(line, out): (&&str, &mut [f32])| {
        let mut rest = *line;
        for number in out.iter_mut().rev() {
            let (before, word) = rest.trim_ascii_end().rsplit_once([' ', '\t'])?;
            (rest, *number) = (before, fast_float2::parse(word).ok()?);
        }
        let has_extra =
            words(rest).skip(1).last().is_some_and(|word| word.contains('.') && is_number(word.as_bytes()));
        (!has_extra).then(|| rest.trim_ascii().to_owned())
    };
    let names: Vec<_> = lines.par_iter().zip(matrix.values_mut().par_chunks_mut(width)).map(read).collect();
    let named = |(name, line): (Option<String>, &&str)| {
        name.ok_or_else(|| fault(file, text, line, format!("expected a word and {width} numbers")))
    };
    let row_names = Some(names.into_iter().zip(&lines).map(named).collect::<Result<_>>()?);
    Ok(Table { row_names, ..Matrix::from(matrix).into() })
}

pub(super) fn write_word2vec(text: &str, rows: &[usize], out: &mut dyn Write) -> io::Result<()> {
    let (header, lines) = word2vec_lines(text);
    header.iter().try_for_each(|[_, width]| writeln!(out, "{} {width}", rows.len()))?;
    rows.iter().try_for_each(|&row| writeln!(out, "{}", lines[row]))
}
