//! The files of other tools, which say for themselves what they are.

use super::model::{lp, mps};
use super::suites::{coverage_py, folder, lcov};
use super::{Format, Instance, Options};
use crate::{Content, Result};

/// The instance, if the file has one of these formats or `options` names one.
pub(super) fn read(content: &Content, options: &Options) -> Result<Option<Instance>> {
    let (file, is_hitting_set) = (content.name(), options.hitting_set);
    let format = options.format.or(coverage_py::is_database(content.bytes()).then_some(Format::Coverage));
    let with_format = |format, instance| Some(Instance { format: Some(format), ..instance });
    if let Some(files) = content.files() {
        return Ok(with_format(Format::Folder, folder::read(content, files, is_hitting_set)?));
    }
    match format {
        Some(Format::Coverage) => {
            return Ok(with_format(Format::Coverage, coverage_py::read(content, is_hitting_set)?));
        }
        Some(Format::Folder) => return Err(content.error("it is no folder")),
        None | Some(Format::Lcov | Format::Mps | Format::Lp) => {}
        Some(_) => return Ok(None),
    }
    let Some(format) = format.or_else(|| recognise(content)) else { return Ok(None) };
    let text = content.text()?;
    let instance = match format {
        Format::Lcov => lcov::read(file, text.as_bytes(), is_hitting_set),
        Format::Mps => mps::read(file, text.as_bytes()),
        _ => lp::read(file, text.as_bytes()),
    };
    Ok(with_format(format, instance?))
}

fn recognise(content: &Content) -> Option<Format> {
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
