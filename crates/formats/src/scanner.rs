//! Words and integers in plain text, read fast, with errors that name the line.

use crate::{Error, Message, Result, excerpt};

/// A header may claim this many rows or columns beyond one for each byte of the file: real ones that the file
/// never mentions are far fewer.
const MAX_UNMENTIONED: usize = 1 << 22;

/// A place in a text whose words are separated by white space.
#[derive(Clone)]
pub(crate) struct Scanner<'a> {
    file: &'a str,
    text: &'a [u8],
    place: usize,
}

fn is_line_break(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

impl<'a> Scanner<'a> {
    pub fn new(file: &'a str, text: &'a [u8]) -> Self {
        Self { file, text, place: 0 }
    }

    /// The bytes read so far.
    pub fn place(&self) -> usize {
        self.place
    }

    /// The bytes still to read.
    pub fn left(&self) -> usize {
        self.text.len() - self.place
    }

    /// A fault on the present line; at the end of the text, on the last line that is not empty.
    pub fn error(&self, cause: impl Into<Message>) -> Error {
        Error::new(self.file, cause).at_offset(self.text, self.place.min(self.text.trim_ascii_end().len()))
    }

    /// Moves to the next word, on any line, and says whether there is one.
    #[inline(always)]
    pub fn has_word(&mut self) -> bool {
        while let Some(&byte) = self.text.get(self.place) {
            if byte > b' ' {
                return true;
            }
            self.place += 1;
        }
        false
    }

    /// Moves to the next word if it is on this line, and says whether it is.
    #[inline(always)]
    pub fn has_word_on_line(&mut self) -> bool {
        while let Some(&byte) = self.text.get(self.place) {
            if byte > b' ' || is_line_break(byte) {
                return byte > b' ';
            }
            self.place += 1;
        }
        false
    }

    /// Moves to the next line that has a word and does not start with one of the `comment` marks.
    #[inline]
    pub fn has_line(&mut self, comment: &[u8]) -> bool {
        while self.has_word() {
            if !comment.contains(&self.text[self.place]) {
                return true;
            }
            self.rest_of_line();
        }
        false
    }

    /// Reads up to the line break.
    pub fn rest_of_line(&mut self) -> &'a [u8] {
        let rest = &self.text[self.place..];
        let line = &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
        self.place += line.len();
        line
    }

    /// The next byte, or 0 at the end.
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.text.get(self.place).copied().unwrap_or(0)
    }

    /// Moves on by this many bytes.
    pub fn skip(&mut self, bytes: usize) {
        self.place = (self.place + bytes).min(self.text.len());
    }

    /// Reads the word that starts here.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let rest = &self.text[self.place..];
        let word = &rest[..rest.iter().position(|&byte| byte <= b' ').unwrap_or(rest.len())];
        self.place += word.len();
        word
    }

    /// Reads the word that starts here if it has up to seven digits and nothing else, all in one register.
    #[inline(always)]
    pub fn short_integer(&mut self) -> Option<u32> {
        let bytes = u64::from_le_bytes(*self.text[self.place..].first_chunk()?);
        let digits = bytes ^ 0x3030_3030_3030_3030;
        // The top bit of each byte above 9. A carry can only disturb the bytes after the first of those.
        let others = (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080;
        let bits = others.trailing_zeros() & !7;
        if bits == 0 || bits == 64 || (bytes >> bits) as u8 > b' ' {
            return None;
        }
        self.place += bits as usize / 8;
        let pairs = ((digits << (64 - bits)).wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32)
    }

    /// Reads the next word, on any line, as a whole number. `what` names it in an error.
    #[inline(always)]
    pub fn integer(&mut self, what: &str) -> Result<u32> {
        self.has_word();
        match self.short_integer() {
            Some(integer) => Ok(integer),
            None => self.parsed(what, |word| word.parse().ok()),
        }
    }

    /// Reads a count from a header, and refuses one that the rest of the file is far too short for.
    pub fn claimed_count(&mut self, what: &str) -> Result<usize> {
        let count = self.integer(what)? as usize;
        if count > self.left() + MAX_UNMENTIONED {
            return Err(
                self.error(format!("{what} is given as {count}, far more than a file of this size holds"))
            );
        }
        Ok(count)
    }

    /// Reads the next word as one of the numbers from 1 to `count`, and returns it counted from 0.
    #[inline(always)]
    pub fn index(&mut self, what: &str, count: usize) -> Result<u32> {
        let number = self.integer(what)?;
        if number.wrapping_sub(1) as usize >= count {
            return Err(self.out_of_range(what, number, count));
        }
        Ok(number - 1)
    }

    #[cold]
    fn out_of_range(&self, what: &str, number: u32, count: usize) -> Error {
        self.error(format!("expected {what} from 1 to {count}, and found {number}"))
    }

    /// Reads the next word as a finite number.
    #[inline(always)]
    pub fn number(&mut self, what: &str) -> Result<f64> {
        self.has_word();
        match self.short_integer() {
            Some(integer) => Ok(integer.into()),
            None => self.parsed(what, |word| word.parse().ok().filter(|number: &f64| number.is_finite())),
        }
    }

    #[cold]
    fn parsed<T>(&mut self, what: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let word = self.word();
        str::from_utf8(word).ok().and_then(parse).ok_or_else(|| match word {
            [] => self.error(format!("the file ends where {what} should be; is it cut short?")),
            _ => self.error(format!("expected {what}, and found {}", excerpt(word))),
        })
    }
}

#[test]
fn integers_of_every_length_are_those_of_the_standard_parser() {
    for word in ["0", "7", "42", "007", "1234567", "9999999", "12345678", "4294967295", "+5"] {
        for end in ["", "\r\n", " 1 2 3 4 5 6"] {
            let text = format!(" {word}{end}");
            assert_eq!(Scanner::new("", text.as_bytes()).integer("it").ok(), word.parse().ok(), "{text:?}");
        }
    }
    for word in ["12x", "1.5", "-1", "4294967296", "1é", "1:", "/1"] {
        assert!(Scanner::new("", format!("{word} 1 2 3 4 5").as_bytes()).integer("it").is_err(), "{word}");
    }
}
