//! A row for each submission, for a spreadsheet.

use std::io::{self, Write};
use std::path::Path;

use foldhash::HashMap;
use formats::inert_cell;

use super::{Overlap, Role, names};
use crate::{Error, Result};

const HEADER: [&str; 8] =
    ["id", "name", "status", "coverage", "unmarked_coverage", "words", "most_with", "notes"];

/// The separator that the file's name asks for.
pub(super) fn separator(path: &Path) -> Result<u8> {
    match path
        .extension()
        .map(|ending| ending.to_ascii_lowercase())
        .as_ref()
        .and_then(|ending| ending.to_str())
    {
        Some("tsv") => Ok(b'\t'),
        Some("csv") | None => Ok(b','),
        Some(_) => {
            Err(Error::invalid(format!("{}: the table's name must end in .csv or .tsv", path.display())))
        }
    }
}

/// Writes the rows in the order of their names. A submission that was not checked has no shares, not shares of 0.
pub(super) fn write(report: &Overlap, separator: u8, out: impl Write) -> io::Result<()> {
    let unchecked = report.not_checked.iter().filter(|file| file.role == Role::Submission);
    let ids = report.documents.iter().map(|one| &*one.id).chain(unchecked.clone().map(|file| &*file.id));
    let names = names::short(ids, false);
    let mut most_with = HashMap::<&str, (f64, &str)>::default();
    for found in &report.matches {
        let reversed =
            report.sources.is_none().then_some((&found.source, found.source_coverage, &found.document));
        for (id, share, other) in
            [(&found.document, found.coverage, &found.source)].into_iter().chain(reversed)
        {
            let most = most_with.entry(id).or_insert((share, other));
            *most = if share > most.0 { (share, other) } else { *most };
        }
    }

    let mut rows: Vec<[String; 8]> = Vec::new();
    for one in &report.documents {
        let other = most_with.get(&*one.id).map_or("", |&(_, other)| other);
        let other = names.get(other).filter(|_| report.sources.is_none()).unwrap_or(&other);
        let notes = Vec::from_iter(one.flags.iter().map(|flag| &*flag.detail)).join("; ");
        // A short passage in a thesis must not round to none.
        let [all, unmarked] = [one.coverage, one.unmarked_coverage].map(|share| (share * 1e6).round() / 1e6);
        let (id, name, status) = (one.id.clone(), names[&*one.id].into(), one.status.to_string());
        rows.push([
            id,
            name,
            status,
            all.to_string(),
            unmarked.to_string(),
            one.words.to_string(),
            other.to_string(),
            notes,
        ]);
    }
    for file in unchecked {
        let cells = [&*file.id, names[&*file.id], "not-checked", "", "", "", "", &file.cause.with_flags()];
        rows.push(cells.map(String::from));
    }
    rows.sort_by_cached_key(|[_, name, ..]| (name.parse::<u64>().ok(), name.to_lowercase()));

    let mut table = csv::WriterBuilder::new().delimiter(separator).from_writer(out);
    table.write_record(HEADER)?;
    for row in rows {
        table.write_record(row.iter().map(|cell| inert_cell(cell).into_owned()))?;
    }
    table.flush()
}
