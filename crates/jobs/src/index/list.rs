//! A file of ids.

use std::path::Path;

use formats::Source;

use super::{Id, Index};
use crate::Result;

/// The ids in a file that has one on each line. A line that is no id of the index as it stands may be one in quotation
/// marks, among spaces, before empty cells, or with a spreadsheet's `.0`.
pub fn read_ids(path: &Path, index: &Index<'_>) -> Result<Vec<Id>> {
    const PADDING: [char; 5] = [' ', '\t', '\u{a0}', ',', ';'];
    let content = Source::new(path).read()?;
    let (text, find) = (content.text()?, index.finder().map_err(|error| index.error(error))?);
    let id = |line: &str| {
        let cell = line.trim_matches(PADDING);
        let quoted = cell
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .map(|inner| inner.replace("\"\"", "\""));
        let bare = quoted.as_deref().unwrap_or(cell);
        let forms = [line, line.trim(), cell, bare, bare.strip_suffix(".0").unwrap_or(bare)];
        forms
            .into_iter()
            .map(Id::from)
            .find(|id| find(id).is_some())
            .or_else(|| (!bare.is_empty()).then(|| line.trim().into()))
    };
    Ok(text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).filter_map(id).collect())
}
