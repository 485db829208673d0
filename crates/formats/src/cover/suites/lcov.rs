//! lcov's tracefiles, whose `TN:` lines name the tests.

use lp_core::Lists;

use crate::cover::Instance;
use crate::names::Interner;
use crate::scanner::Scanner;
use crate::{Result, excerpt};

/// Sets may be called TN and SF too, so it takes a record's contents to tell.
pub fn is_tracefile(text: &[u8]) -> bool {
    let mut scanner = Scanner::new("", text);
    let is_start =
        scanner.has_line(b"#") && matches!(scanner.word(), [b'T', b'N', b':', ..] | [b'S', b'F', b':', ..]);
    let has = |mark: &[u8]| memchr::memmem::find(text, mark).is_some();
    is_start && (has(b"end_of_record") || (has(b"SF:") && has(b"\nDA:")))
}

/// The sets are the tests, and the elements the lines and branches that they reach.
pub fn read(file: &str, text: &[u8], is_hitting_set: bool) -> Result<Instance> {
    let (mut tests, mut elements, mut pairs) = (Interner::default(), Interner::default(), Vec::new());
    let (mut last, mut has_unnamed) = ((&[][..], 0), false);
    each_hit(Scanner::new(file, text), |test, element| {
        if test.is_empty() {
            has_unnamed = true;
            return;
        }
        if test != last.0 {
            last = (test, tests.number(test));
        }
        pairs.push((last.1, elements.number(element)));
    })?;
    if pairs.is_empty() {
        let cause = "no named test reaches anything; capture each test with lcov --test-name, or put a file for \
                     each test in a folder";
        return Err(crate::Error::new(file, cause));
    }
    let members = Lists::grouped(tests.count(), pairs.iter().copied());
    let mut instance = Instance::of_sets(members, tests.into(), elements.into(), is_hitting_set);
    instance.notices.extend(has_unnamed.then(|| "the records with no test name are left out".into()));
    Ok(instance)
}

/// Calls `hit` with the test and the name of each line or branch that was reached: `FILE:LINE` or
/// `FILE:LINE,BLOCK,BRANCH`.
pub(super) fn each_hit<'a>(mut scanner: Scanner<'a>, mut hit: impl FnMut(&'a [u8], &[u8])) -> Result<()> {
    let (mut test, mut source, mut name) = (&[][..], None, Vec::new());
    while scanner.has_line(b"#") {
        let line = scanner.rest_of_line().trim_ascii_end();
        let (tag, rest) = split_at(line, memchr::memchr(b':', line));
        let (place, count) = match tag {
            // A checksum may follow the count.
            b"DA" => {
                let (place, rest) = split_at(rest, memchr::memchr(b',', rest));
                (place, split_at(rest, memchr::memchr(b',', rest)).0)
            }
            b"BRDA" => split_at(rest, memchr::memrchr(b',', rest)),
            _ => {
                match tag {
                    // lcov marks the records that `--diff` has changed with `,diff`.
                    b"TN" => test = rest.strip_suffix(b",diff").unwrap_or(rest).trim_ascii(),
                    b"SF" | b"KF" => source = Some(rest),
                    b"end_of_record" => source = None,
                    _ if tag.iter().all(u8::is_ascii_uppercase) => {}
                    _ => return Err(scanner.error(format!("{} is no line of a tracefile", excerpt(line)))),
                }
                continue;
            }
        };
        let source = source.ok_or_else(|| scanner.error("no SF: line names the source of this record"))?;
        let count: f64 = match count {
            b"-" => 0.0,
            _ => fast_float2::parse(count).map_err(|_| {
                scanner.error(format!("expected a place and a count, and found {}", excerpt(line)))
            })?,
        };
        if count > 0.0 {
            name.clear();
            [source, b":", place].into_iter().for_each(|part| name.extend_from_slice(part));
            hit(test, &name);
        }
    }
    match source {
        Some(_) => Err(scanner.error("the last record has no end_of_record; is the file cut short?")),
        None => Ok(()),
    }
}

/// What stands before and after the separator at `place`.
fn split_at(text: &[u8], place: Option<usize>) -> (&[u8], &[u8]) {
    place.map_or((text, &[]), |place| (&text[..place], &text[place + 1..]))
}
