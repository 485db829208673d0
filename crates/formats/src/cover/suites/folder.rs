//! A folder with a file for each set, as `afl-showmap` writes.

use std::path::Path;

use lp_core::Lists;
use walkdir::WalkDir;

use super::lcov;
use crate::cover::{Format, Instance, Names};
use crate::names::Interner;
use crate::scanner::Scanner;
use crate::{Error, Result, Source};

/// A set goes by its file's path in the folder. Its elements are the file's lines, or what a tracefile of lcov
/// has reached. Hidden files are no sets.
pub fn read(folder: &Path, is_hitting_set: bool) -> Result<Instance> {
    let fault = |cause: String| Error::new(folder.display(), cause);
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let (mut sets, mut elements, mut members) = (Vec::new(), Interner::default(), Lists::default());
    let (mut has_one_line_each, mut has_blank) = (true, false);
    for entry in
        WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown)
    {
        let entry = entry.map_err(|error| fault(error.to_string()))?;
        if !entry.file_type().is_file() {
            continue;
        }
        let content = Source::new(entry.path()).read()?;
        let (text, mut set) = (content.text()?, Vec::new());
        if lcov::is_tracefile(text.as_bytes()) {
            let scanner = Scanner::new(content.name(), text.as_bytes());
            lcov::each_hit(scanner, |_, element| set.push(elements.number(element)))?;
        } else {
            let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
            set.extend(lines.map(|line| elements.number(line.as_bytes())));
        }
        has_one_line_each &= set.len() <= 1;
        has_blank |= has_one_line_each && text.trim().contains([' ', '\t', ',']);
        members.push(set);
        sets.push(entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_string_lossy().into_owned());
    }
    if has_one_line_each && has_blank {
        return Err(fault(
            "each file has a single line of several words; put each element on its own line".into(),
        ));
    }
    if sets.is_empty() {
        return Err(fault("the folder holds no files".into()));
    }
    let instance = Instance::of_sets(members, Names::Given(sets), elements.into(), is_hitting_set);
    Ok(Instance { format: Some(Format::Folder), ..instance })
}
