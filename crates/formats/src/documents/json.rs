//! The id and the text of a JSON Lines record.
//!
//! Nearly all bytes of a corpus lie in one string for each line, and general parsers spend their time on its
//! escapes. So only the strings of the outermost object are decoded here; `serde_json` checks every other value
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
use super::block::{Fields, utf8};
use super::json_string::decode;
use crate::{Message, excerpt, message};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Whether the first line of `head` is an object with a text.
pub(super) fn starts_with_record(head: &[u8], options: &Options) -> bool {
    let end = memchr::memchr(b'\n', head).unwrap_or(head.len());
    head.starts_with(b"{") && Parser::default().parse(head, 0..end, options).is_ok()
}

/// The buffers of one thread.
#[derive(Default)]
pub(super) struct Parser {
    key: OutputBuffer<u8>,
    id: Field,
    text: Field,
}

#[derive(Default)]
struct Field {
    value: OutputBuffer<u8>,
    found: KeyMatch,
    is_string: bool,
}

/// How well a key matches a name. A better match replaces a worse one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum KeyMatch {
    #[default]
    None,
    IgnoringCase,
    Exact,
}

impl Field {
    fn claims(&mut self, key: &[u8], name: &str) -> bool {
        let key_match = if key == name.as_bytes() { KeyMatch::Exact } else { KeyMatch::IgnoringCase };
        let claims = key.eq_ignore_ascii_case(name.as_bytes()) && key_match >= self.found;
        if claims {
            self.found = key_match;
        }
        claims
    }
}

impl Parser {
    /// The fields of the record at `line` in `bytes`.
    pub fn parse(&mut self, bytes: &[u8], line: Range<usize>, options: &Options) -> Fields<'_> {
        (self.id.found, self.text.found) = (KeyMatch::None, KeyMatch::None);
        let is_object =
            self.read_object(&mut Cursor { bytes, at: line.start, end: line.end }, options).is_some();
        let has_id = self.id.found != KeyMatch::None;
        if !is_object || self.text.found == KeyMatch::None || (!has_id && options.id_field.is_some()) {
            return Err(describe_fault(&bytes[line], options));
        }
        let (id, text) = (self.id.value.as_slice(), self.text.value.as_slice());
        if !self.text.is_string {
            return Err(message!(
                "the field {} holds {}, not a string",
                excerpt(options.text_field()),
                excerpt(text)
            ));
        }
        let id = (has_id && (self.id.is_string || id != b"null")).then(|| utf8(id)).transpose()?;
        Ok((id, utf8(text)?))
    }

    fn read_object(&mut self, cursor: &mut Cursor<'_>, options: &Options) -> Option<()> {
        // Files that were joined keep their byte-order marks.
        cursor.at += if cursor.bytes[cursor.at..cursor.end].starts_with(BYTE_ORDER_MARK) {
            BYTE_ORDER_MARK.len()
        } else {
            0
        };
        cursor.take(b'{')?;
        loop {
            cursor.take(b'"')?;
            cursor.at = decode(cursor.bytes, cursor.at..cursor.end, &mut self.key)?;
            cursor.take(b':')?;
            let is_text = self.text.claims(self.key.as_slice(), options.text_field());
            let is_id = self.id.claims(self.key.as_slice(), options.id_field());
            if is_id {
                self.id.read(&mut cursor.clone())?;
            }
            if is_text {
                self.text.read(cursor)?;
            } else {
                cursor.take_value()?;
            }
            if cursor.take(b',').is_none() {
                cursor.take(b'}')?;
                cursor.skip_blanks();
                return (cursor.at == cursor.end).then_some(());
            }
        }
    }
}

impl Field {
    /// Reads a string decoded, and any other value as it is written.
    fn read(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        self.is_string = cursor.take(b'"').is_some();
        if self.is_string {
            cursor.at = decode(cursor.bytes, cursor.at..cursor.end, &mut self.value)?;
        } else {
            self.value.clear();
            self.value.extend_from_slice(cursor.take_value()?);
        }
        Some(())
    }
}

#[derive(Clone)]
struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    end: usize,
}

impl<'a> Cursor<'a> {
    fn skip_blanks(&mut self) {
        while self.at < self.end && matches!(self.bytes[self.at], b' ' | b'\t' | b'\r') {
            self.at += 1;
        }
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        self.skip_blanks();
        (self.at < self.end && self.bytes[self.at] == byte).then(|| self.at += 1)
    }

    fn take_value(&mut self) -> Option<&'a [u8]> {
        let rest = &self.bytes[self.at..self.end];
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        self.at += values.byte_offset();
        Some(&rest[..values.byte_offset()])
    }
}

#[cold]
fn describe_fault(line: &[u8], options: &Options) -> Message {
    if line.trim_ascii_start().starts_with(b"[") {
        return "this is a JSON array, not one object on each line; jq -c '.[]' converts it".into();
    }
    match serde_json::from_slice::<Map<String, Value>>(line) {
        Ok(object) => {
            let names: Vec<_> = object.into_iter().map(|(name, _)| name).collect();
            options.columns(&names).err().unwrap_or_else(|| "this is not a JSON object".into())
        }
        Err(error) => {
            let cause = error.to_string().replace(" at line 1 column", " at column");
            message!("this is not a JSON object on one line: {}", cause)
        }
    }
}
