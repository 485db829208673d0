//! The header of an edge list, and the columns that it names.

use crate::delimited::{Columns, FirstRow, Row, Titles, is_number, is_whole_number, is_word};
use crate::{Message, Result, excerpt, message};

/// What headers call each column, in lower case and with only their letters and digits.
const TAILS: [&str; 12] = [
    "source",
    "from",
    "src",
    "tail",
    "node1",
    "vertex1",
    "id1",
    "fromnodeid",
    "start",
    "origin",
    "sourceid",
    "nodea",
];
const HEADS: [&str; 13] = [
    "target",
    "to",
    "dst",
    "head",
    "node2",
    "vertex2",
    "id2",
    "tonodeid",
    "end",
    "destination",
    "targetid",
    "nodeb",
    "dest",
];
const WEIGHTS: [&str; 5] = ["weight", "w", "value", "cost", "capacity"];
/// Titles of numbers that are no weights, and of those that may or may not be.
const LABELS: [&str; 12] =
    ["ts", "date", "datetime", "year", "epoch", "id", "edgeid", "key", "type", "label", "layer", "relation"];
const DOUBTFUL: [&str; 2] = ["time", "t"];

/// By the header's words where they are known, and otherwise in order, after any index column.
pub(super) fn columns_under(titles: &Titles<'_>, notices: &mut Vec<Message>) -> Result<Columns> {
    let [tail, head, weight] =
        [&TAILS[..], &HEADS, &WEIGHTS].map(|known| titles.find(|title| is_one_of(title, known)));
    let in_order = Columns::in_order(titles.first);
    let (tail, head) = match tail.zip(head) {
        Some(named) => named,
        None if weight.is_some_and(|place| Some(place) != in_order.number) || titles.count() > 3 => {
            return Err(titles
                .header
                .error("the columns are not clear; call them source, target and weight"));
        }
        None => in_order.names.into(),
    };
    let third = in_order.number.filter(|_| titles.count() <= 3 && tail.max(head) == in_order.names[1]);
    let title = third.and_then(|place| titles.cells.get(place)).map_or(&[][..], Vec::as_slice);
    if is_one_of(title, &DOUBTFUL) {
        let cause =
            format!("the column {} could hold weights or dates; call it weight or timestamp", excerpt(title));
        return Err(titles.header.error(cause));
    }
    let lower = String::from_utf8_lossy(title).to_lowercase();
    let is_label = is_one_of(title, &LABELS)
        || lower.contains("stamp")
        || lower.contains("unix")
        || lower.ends_with("_at");
    let number = weight.or(third.filter(|_| !is_label));
    let columns = Columns { names: [tail, head], number, width: titles.cells.len().max(in_order.width) };
    let unused = titles.unused(columns).map(|place| excerpt(&titles.cells[place]));
    notices.extend(unused.map(|title| message!("the column {} is not used", title)));
    Ok(columns)
}

/// A header has the usual words, or words where all the `records` have numbers, or nothing above an index.
/// It needs no notice if it has the usual words for both ends, and no record has a vertex of those names.
pub(super) fn judge_first_row(first: &Row<'_>, records: &[Row<'_>]) -> FirstRow {
    let width = first.filled_width();
    let place_of = |known: &[&str]| first.cells().position(|title| is_one_of(title, known));
    let ends =
        place_of(&TAILS).zip(place_of(&HEADS)).map(|(tail, head)| [first.cell(tail), first.cell(head)]);
    let is_vertex = |title: &&[u8]| records.iter().any(|row| row.cells().any(|cell| cell == *title));
    if ends.is_some_and(|titles| !titles.iter().any(is_vertex)) && !first.cells().any(is_number) {
        return FirstRow::Header;
    }
    let has_known_titles = ends.is_some() || (place_of(&WEIGHTS) >= Some(2) && !first.cells().any(is_number));
    let all = |test: fn(&Row<'_>) -> bool| !records.is_empty() && records.iter().all(test);
    let is_numbered = all(|row| is_whole_number(row.cell(0)));
    let heads_numbers = (is_numbered && all(|row| is_whole_number(row.cell(1)) || row.starts_quoted()))
        || (width == 3 && all(|row| is_number(row.cell(2))));
    let is_header = has_known_titles
        || (heads_numbers && width >= 2 && first.cells().take(width).all(is_word))
        || (is_numbered && width >= 3 && first.cell(0).is_empty());
    if is_header { FirstRow::LikelyHeader } else { FirstRow::Record }
}

fn is_one_of(title: &[u8], known: &[&str]) -> bool {
    let plain = title.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase);
    known.iter().any(|word| plain.clone().eq(word.bytes()))
}
