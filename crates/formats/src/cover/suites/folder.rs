//! A folder with a file for each set, as `afl-showmap` writes.

use std::path::Path;

use lp_core::Lists;

use super::lcov;
use crate::cover::{Instance, Names};
use crate::names::Interner;
use crate::scanner::Scanner;
use crate::{Content, Result};

/// A set goes by its file's path in the folder. Its elements are the file's lines, or what a tracefile of lcov
/// has reached.
pub fn read(folder: &Content, is_hitting_set: bool) -> Result<Instance> {
    let files = folder.files().ok_or_else(|| folder.error("it is no folder"))?;
    let (mut sets, mut elements, mut members) = (Vec::new(), Interner::default(), Lists::default());
    let (mut has_one_line_each, mut has_blank) = (true, false);
    for content in files {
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
        let path = Path::new(content.name());
        sets.push(path.strip_prefix(folder.name()).unwrap_or(path).to_string_lossy().into_owned());
    }
    if has_one_line_each && has_blank {
        return Err(
            folder.error("each file has a single line of several words; put each element on its own line")
        );
    }
    Ok(Instance::of_sets(members, Names::Given(sets), elements.into(), is_hitting_set))
}
