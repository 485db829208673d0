//! The files of other tools, which say for themselves what they are.

use super::model::{lp, mps};
use super::suites::{coverage_py, folder, lcov};
use super::{Format, Instance, Options};
use crate::{Content, Result};

/// The instance, if the file has one of these formats or `options` names one.
pub(super) fn read(content: &Content, options: &Options) -> Result<Option<Instance>> {
    let (file, is_hitting_set) = (content.name(), options.hitting_set);
    let format = if content.files().is_some() {
        Some(Format::Folder)
    } else {
        options.format.or_else(|| recognise(content))
    };
    let instance = match format {
        Some(Format::Folder) => folder::read(content, is_hitting_set),
        Some(Format::Coverage) => coverage_py::read(content, is_hitting_set),
        Some(Format::Lcov) => lcov::read(file, content.text()?.as_bytes(), is_hitting_set),
        Some(Format::Mps) => mps::read(file, content.text()?.as_bytes()),
        Some(Format::Lp) => lp::read(file, content.text()?.as_bytes()),
        _ => return Ok(None),
    };
    Ok(Some(Instance { format, ..instance? }))
}

fn recognise(content: &Content) -> Option<Format> {
    if coverage_py::is_database(content.bytes()) {
        return Some(Format::Coverage);
    }
    let text = content.text().ok()?;
    let tests = [
        (lcov::is_tracefile as fn(&[u8]) -> bool, Format::Lcov),
        (mps::is_model, Format::Mps),
        (lp::is_model, Format::Lp),
    ];
    let name = content.name().to_lowercase();
    let by_ending =
        [(".mps", Format::Mps), (".lp", Format::Lp)].into_iter().find(|(ending, _)| name.ends_with(ending));
    let by_content = tests.into_iter().find(|(is_format, _)| is_format(text.as_bytes()));
    by_content.map(|(_, format)| format).or(by_ending.map(|(_, format)| format))
}
