//! The fields of a JSON Lines record.
//!
//! Nearly all bytes of a corpus lie in one string for each line, and general parsers spend their time on its
//! escapes. So only the strings that are wanted are decoded here; `serde_json` checks every other value
//! and words every error.
//!
//! With a `serde_json` visitor in its place, reading took 1.5 times as long and all of `dedup` 13% longer. That is
//! the best CPU time of seven runs on one thread with AVX2, on 75 MB of news with added accents and Cyrillic. With
//! those written as `\u` escapes, the figures were 1.35 times and 12%.

use std::ops::Range;

use lp_core::simd::OutputBuffer;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::Options;
use super::block::{Fields, Values, utf8};
use super::field::{Field, KeyMatch, Role, Step};
use super::json_string::decode;
use crate::{Message, excerpt, message};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// What Python writes for numbers that JSON lacks.
const NOT_FINITE: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

/// Whether the first line of `head` is an object with a text.
pub(super) fn starts_with_record(head: &[u8], options: &Options) -> bool {
    let end = memchr::memchr(b'\n', head).unwrap_or(head.len());
    head.starts_with(b"{") && Parser::new(options).parse(head, 0..end).is_ok()
}

/// The buffers of one thread.
pub(super) struct Parser {
    key: OutputBuffer<u8>,
    /// Each field, with the best match of a key so far and what it led to.
    slots: Vec<(Field, KeyMatch, Found)>,
    joined: Vec<u8>,
}

/// The values at the end of one path.
#[derive(Default)]
struct Found {
    /// Strings are decoded, and any other value is as it is written. They are joined by line breaks.
    bytes: OutputBuffer<u8>,
    scratch: OutputBuffer<u8>,
    count: usize,
    /// Whether the path exists, if only as a null or an empty list.
    is_present: bool,
    /// Where the first value that is no string starts.
    other: Option<usize>,
}

impl Parser {
    pub fn new(options: &Options) -> Self {
        let slots = options.fields().into_iter().map(|field| (field, KeyMatch::None, Found::default()));
        Self { key: OutputBuffer::default(), slots: slots.collect(), joined: Vec::new() }
    }

    /// The fields of the record at `line` in `bytes`.
    pub fn parse(&mut self, bytes: &[u8], line: Range<usize>) -> Fields<'_> {
        for (_, key_match, found) in &mut self.slots {
            *key_match = KeyMatch::None;
            found.clear();
        }
        if self.read_record(&mut Cursor { bytes, at: line.start, end: line.end }).is_none() {
            return Err(describe_fault(&bytes[line], None));
        }
        let (mut values, mut first, mut texts) = (Values::default(), &[][..], 0);
        for (field, _, found) in &self.slots {
            let value = found.bytes.as_slice();
            match (field.role, found.other) {
                _ if !found.is_present && field.is_required => {
                    return Err(describe_fault(&bytes[line], Some(field)));
                }
                _ if found.count == 0 => {}
                (Role::Id, _) => values.id = Some(utf8(value)?),
                (Role::Rank, _) => values.rank = Some(utf8(value)?),
                (Role::Text, Some(start)) if matches!(value[start], b'[' | b'{') => {
                    return Err(field.nested(&excerpt(&value[start..])));
                }
                (Role::Text, Some(start)) => return Err(not_a_string(field, &value[start..])),
                (Role::Text, None) if texts == 0 => (first, texts) = (value, 1),
                (Role::Text, None) => {
                    if texts == 1 {
                        first.clone_into(&mut self.joined);
                    }
                    self.joined.extend_from_slice(field.joint.as_bytes());
                    self.joined.extend_from_slice(value);
                    texts += 1;
                }
            }
        }
        values.text = match texts {
            0 => return Err(not_a_string(&self.slots[0].0, b"null")),
            1 => utf8(first)?,
            _ => utf8(&self.joined)?,
        };
        Ok(values)
    }

    fn read_record(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        // Files that were joined keep their byte-order marks.
        if cursor.rest().starts_with(BYTE_ORDER_MARK) {
            cursor.at += BYTE_ORDER_MARK.len();
        }
        cursor.each_item(b'{', b'}', |cursor| {
            cursor.take_key(&mut self.key)?;
            let start = cursor.at;
            for (field, best, found) in &mut self.slots {
                let (key_match, steps) = field.matches(self.key.as_slice());
                if key_match != KeyMatch::None && key_match >= *best {
                    (*best, cursor.at) = (key_match, start);
                    found.clear();
                    found.follow(steps, cursor)?;
                }
            }
            if cursor.at == start { cursor.take_value().map(drop) } else { Some(()) }
        })?;
        cursor.skip_blanks();
        (cursor.at == cursor.end).then_some(())
    }
}

impl Found {
    fn clear(&mut self) {
        self.bytes.clear();
        (self.count, self.is_present, self.other) = (0, false, None);
    }

    /// Takes a value, and adds what `steps` lead to in it.
    fn follow(&mut self, steps: &[Step], cursor: &mut Cursor<'_>) -> Option<()> {
        cursor.skip_blanks();
        match (steps, cursor.rest().first()?) {
            ([], b'"') => {
                let out = if self.count == 0 { &mut self.bytes } else { &mut self.scratch };
                cursor.at = decode(cursor.bytes, cursor.at + 1..cursor.end, out)?;
                if self.count > 0 {
                    self.bytes.extend_from_slice(b"\n");
                    self.bytes.extend_from_slice(self.scratch.as_slice());
                }
                (self.count, self.is_present) = (self.count + 1, true);
                Some(())
            }
            ([Step::Key(name), rest @ ..], b'{') => cursor.each_item(b'{', b'}', |cursor| {
                cursor.take_key(&mut self.scratch)?;
                let is_wanted = self.scratch.as_slice().eq_ignore_ascii_case(name.as_bytes());
                if is_wanted { self.follow(rest, cursor) } else { cursor.take_value().map(drop) }
            }),
            ([Step::Items(wanted), rest @ ..], b'[') => {
                let mut count = 0;
                cursor.each_item(b'[', b']', |cursor| {
                    count += 1;
                    let is_wanted = wanted.is_none_or(|wanted| wanted == count - 1);
                    if is_wanted { self.follow(rest, cursor) } else { cursor.take_value().map(drop) }
                })?;
                self.is_present |= count == 0;
                Some(())
            }
            _ => {
                let value = cursor.take_value()?;
                if matches!(value, b"null" | b"NaN") {
                    self.is_present = true;
                } else if steps.is_empty() {
                    self.bytes.extend_from_slice(&b"\n"[..self.count.min(1)]);
                    self.other.get_or_insert(self.bytes.count());
                    self.bytes.extend_from_slice(value);
                    (self.count, self.is_present) = (self.count + 1, true);
                }
                Some(())
            }
        }
    }
}

struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    end: usize,
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..self.end]
    }

    fn skip_blanks(&mut self) {
        while self.at < self.end && matches!(self.bytes[self.at], b' ' | b'\t' | b'\r') {
            self.at += 1;
        }
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        self.skip_blanks();
        (self.at < self.end && self.bytes[self.at] == byte).then(|| self.at += 1)
    }

    fn take_key(&mut self, key: &mut OutputBuffer<u8>) -> Option<()> {
        self.take(b'"')?;
        self.at = decode(self.bytes, self.at..self.end, key)?;
        self.take(b':')
    }

    /// Takes an object or an array, each of whose members `take_item` takes.
    #[inline]
    fn each_item(
        &mut self,
        open: u8,
        close: u8,
        mut take_item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.take(open)?;
        if self.take(close).is_some() {
            return Some(());
        }
        loop {
            take_item(self)?;
            if self.take(b',').is_none() {
                return self.take(close);
            }
        }
    }

    fn take_value(&mut self) -> Option<&'a [u8]> {
        let length_of = |bytes: &[u8]| {
            let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
            values.next()?.ok().map(|_| values.byte_offset())
        };
        self.skip_blanks();
        let rest = self.rest();
        let length =
            not_finite(rest).or_else(|| length_of(rest)).or_else(|| length_of(&with_finite_numbers(rest)))?;
        self.at += length;
        Some(&rest[..length])
    }
}

/// The length of the word among [`NOT_FINITE`] that `bytes` start with.
fn not_finite(bytes: &[u8]) -> Option<usize> {
    NOT_FINITE.iter().find(|word| bytes.starts_with(word)).map(|word| word.len())
}

/// The first object or array of `bytes`, with a zero and blanks for each of [`NOT_FINITE`].
fn with_finite_numbers(bytes: &[u8]) -> Vec<u8> {
    let (mut copy, mut depth, mut is_in_string) = (Vec::new(), 0, false);
    while let Some(rest @ [byte, ..]) = bytes.get(copy.len()..) {
        match (byte, not_finite(rest)) {
            (b'\\', _) => copy.extend(rest.iter().take(2)),
            (_, Some(length)) if !is_in_string => copy.extend(&b"0        "[..length]),
            _ => copy.push(*byte),
        }
        is_in_string ^= *byte == b'"';
        match byte {
            b'[' | b'{' if !is_in_string => depth += 1,
            b']' | b'}' if !is_in_string && depth <= 1 => break,
            b']' | b'}' if !is_in_string => depth -= 1,
            _ => {}
        }
    }
    copy
}

fn not_a_string(field: &Field, value: &[u8]) -> Message {
    message!("the field {} holds {}, not a string", excerpt(&field.name), excerpt(value))
}

/// Why a line is no object, or lacks the field that is `missing`.
#[cold]
fn describe_fault(line: &[u8], missing: Option<&Field>) -> Message {
    let finite = missing.map(|_| with_finite_numbers(line));
    match (serde_json::from_slice::<Map<String, Value>>(finite.as_deref().unwrap_or(line)), missing) {
        (object, Some(field)) => {
            field.missing(&object.unwrap_or_default().keys().cloned().collect::<Vec<_>>())
        }
        (Ok(_), None) => "this is not a JSON object".into(),
        (Err(error), None) => {
            let cause = error.to_string().replace(" at line 1 column", " at column");
            message!("this is not a JSON object on one line: {}", cause)
        }
    }
}
