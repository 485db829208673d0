//! One set a line: its elements separated by blanks, perhaps after `name:`.

use lp_core::Lists;

use super::{Instance, Names};
use crate::names::Interner;
use crate::scanner::Scanner;
use crate::{Result, excerpt, message};

pub(super) fn read(file: &str, text: &[u8], is_hitting_set: bool) -> Result<Instance> {
    let mut scanner = Scanner::new(file, text);
    let (mut sets, mut elements, mut members) = (Interner::default(), Interner::default(), Lists::default());
    let (mut named, mut first_unnamed) = (0, None);
    while scanner.has_word() {
        let line = scanner.clone().rest_of_line();
        if is_comment(line) {
            scanner.skip(line.len());
            continue;
        }
        let colon = name_end(line);
        match colon.map(|end| line[..end].trim_ascii()).filter(|name| !name.is_empty()) {
            Some(name) => {
                (sets.count()..members.len())
                    .try_for_each(|set| name_set(&mut sets, &number(set), &scanner))?;
                name_set(&mut sets, name, &scanner)?;
                named += 1;
            }
            None => first_unnamed = first_unnamed.or(Some(line)),
        }
        scanner.skip(colon.map_or(0, |end| end + 1));
        members.push(std::iter::from_fn(|| {
            scanner.has_word_on_line().then(|| read_element(&mut scanner, &mut elements))
        }));
    }
    let (names, mut notices) = (Names::Numbered(members.len()), Vec::new());
    if named == 0 {
        return Ok(Instance::of_sets(members, names, elements.into(), is_hitting_set));
    }
    (sets.count()..members.len()).try_for_each(|set| name_set(&mut sets, &number(set), &scanner))?;
    if let Some(line) = first_unnamed {
        notices.push(message!(
            "lines with no name are sets too, and go by their numbers; the first is {}",
            excerpt(line)
        ));
    }
    Ok(Instance { notices, ..Instance::of_sets(members, sets.into(), elements.into(), is_hitting_set) })
}

/// `# remark`. An element such as `#tag` is none.
pub(super) fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#'] | [b'#', b' ' | b'\t' | b'#', ..])
}

/// The first colon that a blank or the line's end follows, or else the first colon.
fn name_end(line: &[u8]) -> Option<usize> {
    let mut colons = memchr::memchr_iter(b':', line).peekable();
    let first = *colons.peek()?;
    Some(colons.find(|&colon| line.get(colon + 1).is_none_or(u8::is_ascii_whitespace)).unwrap_or(first))
}

fn number(set: usize) -> Vec<u8> {
    (set + 1).to_string().into_bytes()
}

fn name_set(sets: &mut Interner, name: &[u8], scanner: &Scanner<'_>) -> Result<()> {
    let known = sets.count();
    if (sets.number(name) as usize) < known {
        let hint = "where elements have colons, start each line with a name, a colon and a blank";
        return Err(scanner.error(format!("two sets are called {}; {hint}", excerpt(name))));
    }
    Ok(())
}

#[inline(always)]
fn read_element(scanner: &mut Scanner<'_>, elements: &mut Interner) -> u32 {
    if let Some(element) = elements.decimal_word(scanner) {
        return element;
    }
    // People type "a, b, c".
    let word = scanner.word();
    elements.number(word.strip_suffix(b",").filter(|name| !name.is_empty()).unwrap_or(word))
}
