//! One set a line: its elements, perhaps after `name:`.

use lp_core::Lists;

use super::elements::{Separator, closing, split, unquoted, unwrapped};
use super::{Instance, Names, Options};
use crate::delimited::is_number;
use crate::names::Interner;
use crate::scanner::Scanner;
use crate::{Message, Result, excerpt, message};

/// A line, cut after the name.
struct Line<'a> {
    name: &'a [u8],
    list: &'a [u8],
    /// Whether the name could end elsewhere, or be the first element.
    is_doubtful: bool,
}

pub(super) fn read(file: &str, text: &[u8], options: &Options) -> Result<Instance> {
    // Text that was pasted from a page has no-break spaces.
    let plain = memchr::memmem::find(text, "\u{a0}".as_bytes())
        .map(|_| String::from_utf8_lossy(text).replace('\u{a0}', " "));
    let text = plain.as_ref().map_or(text, String::as_bytes);
    let mut scanner = Scanner::new(file, text);
    let is_declared = options.format.is_some();
    let separator = separator_of(scanner.clone(), text, is_declared)?;
    let is_plain = !has_marks(text);
    let (mut sets, mut elements, mut members) = (Interner::default(), Interner::default(), Lists::default());
    let (mut named, mut first_unnamed) = (0, None);
    // Most large files have only words, and then no line needs a look before it is read.
    if is_plain && memchr::memchr3(b':', b'=', b'>', text).is_none() {
        while scanner.has_word() {
            push_words(&mut scanner, &mut elements, &mut members);
        }
    }
    while let Some(whole) = next_line(&mut scanner) {
        let Line { name, list, is_doubtful } = cut(whole);
        if is_doubtful && !is_declared {
            let advice = "start each line with its name, a colon and a blank, and put a name with colons in quotation marks";
            return Err(scanner
                .error(message!("it is not clear where the name ends; {}, or give <format=sets>", advice)));
        }
        if name.starts_with(b"\"") && !name[1..].contains(&b'"') && !is_declared {
            return Err(scanner
                .error("a quotation mark runs past the name; save the lines without the marks around them"));
        }
        if name.is_empty() {
            first_unnamed.get_or_insert_with(|| (scanner.clone(), whole));
        } else {
            (sets.count()..members.len()).try_for_each(|set| name_set(&mut sets, &number(set), &scanner))?;
            name_set(&mut sets, name, &scanner)?;
            named += 1;
        }
        if is_plain || (separator != Separator::Comma && !has_marks(list)) {
            scanner.skip(whole.len() - list.len());
            push_words(&mut scanner, &mut elements, &mut members);
        } else {
            scanner.skip(whole.len());
            let names = split(bare(list), separator).map(|name| match separator {
                Separator::Blank => name.strip_suffix(b",").filter(|name| !name.is_empty()).unwrap_or(name),
                _ => name,
            });
            members.push(names.map(|name| elements.number(unquoted(name))));
        }
    }
    let (names, mut notices) = (Names::Numbered(members.len()), Vec::new());
    if named == 0 {
        return Ok(Instance::of_sets(members, names, elements.into(), options.hitting_set));
    }
    (sets.count()..members.len()).try_for_each(|set| name_set(&mut sets, &number(set), &scanner))?;
    if let Some((place, line)) = first_unnamed {
        if !is_declared {
            let cause = "has no name and colon, and other lines have; start a remark with \"# \"";
            return Err(place.error(message!(
                "{} {}, or give <format=sets> if it is a set",
                excerpt(line),
                cause
            )));
        }
        notices.push(message!(
            "lines with no name are sets too, and go by their numbers; the first is {}",
            excerpt(line)
        ));
    }
    Ok(Instance { notices, ..Instance::of_sets(members, sets.into(), elements.into(), options.hitting_set) })
}

/// Reads the rest of the line as one set.
fn push_words(scanner: &mut Scanner<'_>, elements: &mut Interner, members: &mut Lists) {
    members.push(std::iter::from_fn(|| {
        let mut read = |scanner: &mut Scanner<'_>| {
            elements.decimal_word(scanner).unwrap_or_else(|| elements.number(scanner.word()))
        };
        scanner.has_word_on_line().then(|| read(scanner))
    }));
}

/// `# remark`. An element such as `#tag` is none.
pub(super) fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#'] | [b'#', b' ' | b'\t' | b'#', ..])
}

/// Whether the line starts with a name that a mark ends, and so is no row of a table.
pub(super) fn has_name(line: &[u8]) -> bool {
    let Line { name, list, .. } = cut(line);
    let is_spaced = list.first().is_none_or(|next| next.is_ascii_whitespace() || b"{[".contains(next));
    let is_cell = split(name, Separator::Comma).nth(1).is_some() || name.contains(&b'|');
    !name.is_empty()
        && if is_spaced { !is_cell || name.contains(&b' ') } else { !is_cell && !list.contains(&b':') }
}

/// Moves to the next line that is no comment, and gives it without reading it.
fn next_line<'a>(scanner: &mut Scanner<'a>) -> Option<&'a [u8]> {
    while scanner.has_word() {
        let line = scanner.clone().rest_of_line();
        if !is_comment(line) && !line.iter().all(|byte| b",; \t".contains(byte)) {
            return Some(line);
        }
        scanner.skip(line.len());
    }
    None
}

/// Whether a text could hold more than words and blanks.
fn has_marks(text: &[u8]) -> bool {
    let marks = [*b",;#", *b"{[(", *b"\"''"];
    marks.into_iter().any(|[a, b, c]| memchr::memchr3(a, b, c, text).is_some())
}

/// The list without a remark after it, or brackets around it.
fn bare(list: &[u8]) -> &[u8] {
    unwrapped(&list[..memchr::memmem::find(list, b" # ").unwrap_or(list.len())])
}

/// Commas separate if any list has them, and blanks too unless they stand within what the commas separate.
fn separator_of(mut scanner: Scanner<'_>, text: &[u8], is_declared: bool) -> Result<Separator> {
    let mut separator = Separator::Blank;
    let end = memchr::memrchr2(b',', b';', text).unwrap_or(0);
    while let Some(line) = next_line(&mut scanner).filter(|_| scanner.place() < end) {
        let list = bare(cut(line).list);
        if memchr::memchr2(b',', b';', list).is_some() && split(list, Separator::Comma).nth(1).is_some() {
            let is_tight = list.contains(&b';') || !list.windows(2).any(|pair| pair == b", ");
            let is_phrase = |element: &&[u8]| {
                let mut words = split(element, Separator::Blank);
                split(element, Separator::Blank).nth(1).is_some() && (is_tight || !words.all(is_number))
            };
            match split(list, Separator::Comma).find(is_phrase) {
                None => separator = Separator::Either,
                Some(_) if !is_tight => return Ok(Separator::Comma),
                Some(_) if is_declared => return Ok(Separator::Blank),
                Some(phrase) => return Err(scanner.error(commas_or_blanks(phrase))),
            }
        }
        scanner.skip(line.len());
    }
    Ok(separator)
}

fn commas_or_blanks(phrase: &[u8]) -> Message {
    let advice = "put a blank after each comma that separates";
    message!(
        "{} could be one element or several; {}, or give <format=sets> if only blanks do",
        excerpt(phrase),
        advice
    )
}

/// The name ends at the first colon that a blank follows, outside brackets and quotation marks; or else at `=` or
/// `->` after one word; or else at the first colon.
fn cut(line: &[u8]) -> Line<'_> {
    let named = |end: usize, mark: usize, is_doubtful| Line {
        name: unquoted(line[..end].trim_ascii()),
        list: &line[end + mark..],
        is_doubtful,
    };
    let word = line.iter().position(|&byte| byte <= b' ' || byte == b'=').unwrap_or(line.len());
    let after_word = line[word..].trim_ascii_start();
    let Some(first) = memchr::memchr(b':', line).filter(|_| !after_word.starts_with(b"= ")) else {
        let mark = [&b"= "[..], b"={", b"=[", b"-> "].into_iter().find(|mark| after_word.starts_with(mark));
        return match mark {
            Some(mark) => named(line.len() - after_word.len(), mark.len() - 1, false),
            None => Line { name: b"", list: line, is_doubtful: false },
        };
    };
    let mut ends = spaced_colons(line);
    if let Some(end) = ends.next() {
        return named(
            end,
            1,
            ends.next().is_some_and(|next| memchr::memmem::find(&line[..next], b" # ").is_none()),
        );
    }
    let is_alike = |word: &[u8]| memchr::memchr_iter(b':', word).count();
    let mut colons = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).map(is_alike);
    let in_first = colons.next().unwrap_or(0);
    named(first, 1, line[first..].starts_with(b"::") || colons.any(|count| count >= in_first.max(1)))
}

fn spaced_colons(line: &[u8]) -> impl Iterator<Item = usize> {
    let quoted = line.strip_prefix(b"\"").and_then(|rest| memchr::memchr(b'"', rest));
    let (mut place, mut has_open_bracket) = (quoted.map_or(0, |end| end + 2), false);
    let is_spaced = |&colon: &usize| line.get(colon + 1).is_none_or(u8::is_ascii_whitespace);
    memchr::memchr_iter(b':', line).filter(is_spaced).filter(move |&colon| {
        while place < colon && !has_open_bracket {
            place += memchr::memchr3(b'(', b'[', b'{', &line[place..colon]).unwrap_or(colon - place);
            if place < colon {
                let length = closing(&line[place..]);
                has_open_bracket = length.is_none();
                place += length.unwrap_or(0) + 1;
            }
        }
        place <= colon
    })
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
