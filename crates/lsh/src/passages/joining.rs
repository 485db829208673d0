//! Mends the words that hyphenation at line ends and invisible characters have cut in two.

use std::ops::Range;

use lp_core::simd::{BLOCK, Instructions, Kernel, first_padded, set_bits};

use super::look_alikes::FIRST_BYTES;

/// A text without its invisible characters and line-end hyphens. It reuses its buffers.
#[derive(Default)]
pub(super) struct Joined {
    /// The bytes of the original that are left out, in order.
    cuts: Vec<Range<usize>>,
    text: String,
    /// Whether the text has letters that can be taken for Latin ones.
    pub has_other_alphabets: bool,
}

impl Joined {
    /// `original` with its words mended; most texts need no copy.
    pub fn join<'a>(&'a mut self, original: &'a str) -> &'a str {
        self.cuts.clear();
        self.has_other_alphabets = FindCuts { original, cuts: &mut self.cuts }.dispatch();
        if self.cuts.is_empty() {
            return original;
        }
        self.text.clear();
        let mut kept_from = 0;
        for cut in &self.cuts {
            self.text.push_str(&original[kept_from..cut.start]);
            kept_from = cut.end;
        }
        self.text.push_str(&original[kept_from..]);
        &self.text
    }

    /// The text that [`join`](Self::join) last made of `original`.
    pub fn last<'a>(&'a self, original: &'a str) -> &'a str {
        if self.cuts.is_empty() { original } else { &self.text }
    }

    /// Traces bytes of the joined text, in rising order, back to the original.
    pub fn origins(&self) -> impl FnMut(usize) -> usize {
        let (mut ahead, mut shift) = (&self.cuts[..], 0);
        move |byte| {
            while let [cut, later @ ..] = ahead
                && cut.start <= byte + shift
            {
                shift += cut.len();
                ahead = later;
            }
            byte + shift
        }
    }
}

struct FindCuts<'a> {
    original: &'a str,
    cuts: &'a mut Vec<Range<usize>>,
}

impl Kernel for FindCuts<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) -> bool {
        let mut has_other_alphabets = false;
        let bytes = self.original.as_bytes();
        for start in (0..bytes.len()).step_by(BLOCK) {
            let block = *first_padded(&bytes[start..], &mut [0; BLOCK]);
            let before_blank = simd.matching(&block, |byte| byte <= b' ') >> 1 | 1 << 63;
            let mut places = simd.matching(&block, |byte| byte == b'-') & before_blank;
            if simd.top_bits(block) != 0 {
                has_other_alphabets |= simd.matching(&block, |byte| FIRST_BYTES.contains(&byte)) != 0;
                // The first bytes of all the invisible characters and other hyphens.
                places |= simd.matching(&block, |byte| {
                    (byte == 0xc2)
                        | (byte == 0xcd)
                        | (byte == 0xd8)
                        | (byte.wrapping_sub(0xe1) < 3)
                        | (byte >= 0xef)
                });
            }
            for place in set_bits(places).map(|bit| start + bit) {
                if self.cuts.last().is_none_or(|cut| cut.end <= place) {
                    self.cuts.extend(cut_at(self.original, place));
                }
            }
        }
        has_other_alphabets
    }
}

fn cut_at(text: &str, place: usize) -> Option<Range<usize>> {
    let character = text[place..].chars().next()?;
    let end = place + character.len_utf8();
    if matches!(character, '-' | '\u{ad}' | '\u{2010}' | '\u{2011}')
        && let Some(resumption) = word_resumes(&text[..place], &text[end..])
    {
        return Some(place..end + resumption);
    }
    is_invisible(character).then_some(place..end)
}

/// Where in `after` the word that ends `before` goes on, if it does so on a later line.
fn word_resumes(before: &str, after: &str) -> Option<usize> {
    /// Bounds the search, so that a text of nothing but soft hyphens takes linear time.
    const FARTHEST: usize = 200;
    let last = before.chars().rev().take(FARTHEST).find(|&character| !is_invisible(character))?;
    if !last.is_alphabetic() && !matches!(last, '\u{300}'..='\u{36f}') {
        return None;
    }
    let mut following = after.char_indices().take(FARTHEST);
    let (resumption, next) = following.find(|&(_, next)| !next.is_whitespace() && !is_invisible(next))?;
    let breaks_line = after[..resumption].contains(['\n', '\r', '\x0b', '\x0c', '\u{2028}']);
    (breaks_line && next.is_alphabetic()).then_some(resumption)
}

/// Unicode's default ignorable code points.
fn is_invisible(character: char) -> bool {
    matches!(u32::from(character),
        0xad | 0x34f | 0x61c | 0x115f..=0x1160 | 0x17b4..=0x17b5 | 0x180b..=0x180f | 0x200b..=0x200f
        | 0x202a..=0x202e | 0x2060..=0x206f | 0x3164 | 0xfe00..=0xfe0f | 0xfeff | 0xffa0 | 0xfff0..=0xfff8
        | 0x1bca0..=0x1bca3 | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_broken_words_are_joined_wherever_the_block_ends() {
        let broken = "hy-\nphen hy- \r\n\r\n  phen hy\u{ad}\nphen hy\u{2010}\nphen h\u{200b}y\u{ad}phen";
        let whole = "well-known, a - \nb, pre- and post-war, 1914-\n1918, last-\n";
        for indent in (0..BLOCK).map(|width| " ".repeat(width)) {
            let expected = format!("{indent}{}{whole}", "hyphen ".repeat(5));
            assert_eq!(Joined::default().join(&format!("{indent}{broken} {whole}")), expected);
        }
    }

    #[test]
    fn the_scan_reaches_every_invisible_character() {
        let text: String = ('\0'..=char::MAX).filter(|&c| is_invisible(c)).flat_map(|c| ['a', c]).collect();
        assert!(Joined::default().join(&text).bytes().all(|byte| byte == b'a'));
    }
}
