//! A folder as 10x Genomics' Cell Ranger writes it: a matrix with a row for each gene, and the names beside it.

use foldhash::HashMap;

use super::{Format, Table, market};
use crate::{Content, Result, message};

/// Whether the file's name ends so, before any `.gz`. Archives put the sample's name in front.
fn is_called(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending))
}

pub(super) fn is_gene_list(name: &str) -> bool {
    is_called(name, &["features.tsv", "genes.tsv"])
}

/// The cells' counts, if this is such a folder.
pub(super) fn read(folder: &Content) -> Result<Option<Table<'static>>> {
    let find = |test: fn(&str) -> bool| {
        Vec::from_iter(folder.files().into_iter().flatten().filter(|file| test(file.name())))
    };
    let found = [
        find(|name| is_called(name, &["matrix.mtx"])),
        find(is_gene_list),
        find(|name| is_called(name, &["barcodes.tsv"])),
    ];
    let (counts, genes, cells) = match found.each_ref().map(Vec::as_slice) {
        [[], ..] | [_, [], []] => return Ok(None),
        [[counts], [genes], [cells]] => (counts, genes, cells),
        _ => {
            return Err(
                folder.error("a 10x folder has one matrix.mtx, one features.tsv and one barcodes.tsv")
            );
        }
    };
    let matrix = super::reshape::transposed(&market::read(counts.name(), &counts.text()?)?);
    let lines = |file: &Content, count: usize| {
        let lines = Vec::from_iter(file.text()?.lines().filter(|line| !line.is_empty()).map(String::from));
        let found = lines.len();
        if found == count {
            Ok(lines)
        } else {
            Err(file.error(format!("it has {found} names, and the matrix needs {count}")))
        }
    };
    let (genes, row_names) = (lines(genes, matrix.columns())?, Some(lines(cells, matrix.rows())?));
    let is_gene =
        |&place: &usize| genes[place].split('\t').nth(2).is_none_or(|kind| kind == "Gene Expression");
    let mut kept = Vec::from_iter((0..genes.len()).filter(is_gene));
    if kept.is_empty() {
        kept.extend(0..genes.len());
    }
    let mut seen = HashMap::default();
    let symbol = |&place: &usize| {
        let symbol = genes[place].split('\t').take(2).last().unwrap_or_default();
        match seen.entry(symbol).and_modify(|repeats| *repeats += 1).or_insert(0) {
            0 => symbol.to_owned(),
            repeats => format!("{symbol}-{repeats}"),
        }
    };
    let (column_names, others) = (Some(kept.iter().map(symbol).collect()), genes.len() - kept.len());
    let notices =
        Vec::from_iter((others > 0).then(|| message!("{} features that are no genes are set aside", others)));
    let matrix = if others > 0 { matrix.select_columns(&kept) } else { matrix };
    Ok(Some(Table { row_names, column_names, notices, format: Some(Format::Mtx), ..matrix.into() }))
}
