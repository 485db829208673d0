//! Operators, signs, currency and emoji, which change a text's meaning as punctuation does not.
//!
//! Each is mixed into the hash of the word after it, so blanks around it make no difference and the text is split only
//! once. Saved indexes hold these hashes, so the signs are fixed ranges, and not a class that grows with Unicode.

use lp_core::simd::{BLOCK, Instructions, first_padded, set_bits};

use crate::hash::scramble;

/// Mixes the signs of the normalised `text` into the hashes of its `words`, which have one more place for the signs
/// after the last. Returns how many places are in use.
#[inline(always)]
pub(super) fn mix_in(simd: impl Instructions, text: &str, bounds: &[[u32; 2]], words: &mut [u64]) -> usize {
    words[bounds.len()] = 0;
    let (bytes, mut before, mut spare) = (text.as_bytes(), 0, [0; BLOCK]);
    for start in (0..bytes.len()).step_by(BLOCK) {
        let block = first_padded(&bytes[start..], &mut spare);
        let mut places = simd.matching(block, may_start_sign);
        // Only the first two of a run count, so the length of a ruled line does not, and costs nothing.
        if places & places << 1 & places << 2 != 0 {
            for ruler in [b'-', b'=', b'~', b'*'] {
                let run = simd.matching(block, |byte| byte == ruler);
                places &= !(run & run << 1 & run << 2);
            }
        }
        // Where words start in the block, which in ASCII its letters tell sooner than the bounds do, and the places
        // at which a sign counts with no further look.
        let (starts, certain) = if simd.top_bits(*block) == 0 {
            let letters =
                simd.matching(block, |byte| (byte.wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10));
            let is_in_word = before > 0 && bounds[before - 1][1] as usize > start;
            places &= !(simd.matching(block, |byte| byte == b'-') & letters << 1);
            let starts = letters & !(letters << 1 | u64::from(is_in_word));
            (starts, !simd.matching(block, |byte| byte == b'!') & u64::MAX << 2)
        } else {
            let offsets = bounds[before..].iter().map(|bounds| bounds[0] as usize - start);
            (offsets.take_while(|&offset| offset < BLOCK).fold(0, |starts, offset| starts | 1 << offset), 0)
        };
        for offset in set_bits(places) {
            let (place, next) =
                (start + offset, before + (starts & !(u64::MAX << offset)).count_ones() as usize);
            let sign = if certain >> offset & 1 == 1 {
                Some(block[offset].into())
            } else {
                sign_at(text, place, next > 0 && bounds[next - 1][1] as usize == place)
            };
            if let Some(sign) = sign {
                words[next] = scramble(words[next].wrapping_add(sign.into()));
            }
        }
        before += starts.count_ones() as usize;
    }
    bounds.len() + usize::from(words[bounds.len()] != 0)
}

#[inline(always)]
fn may_start_sign(byte: u8) -> bool {
    let is = |wanted: u8| byte == wanted;
    let within = |first: u8, last: u8| byte.wrapping_sub(first) <= last - first;
    let ascii = is(b'!') | within(b'#', b'&') | within(b'*', b'+') | is(b'-') | is(b'/') | within(b'<', b'>');
    ascii | is(b'^') | is(b'|') | is(b'~') | within(0xc2, 0xc3) | is(0xe2) | is(0xf0)
}

/// The sign that starts at `place`, if one does and it counts.
#[inline(always)]
pub(super) fn sign_at(text: &str, place: usize, follows_word: bool) -> Option<char> {
    let (before, mut rest) = (&text.as_bytes()[..place], text[place..].chars());
    let character = rest.next()?;
    let after = rest.as_str().as_bytes().first().copied().unwrap_or(b' ');
    match character {
        '-' | '=' | '~' | '*' if before.ends_with(&[character as u8; 2]) => None,
        // A hyphen in a word, or at the end of a line.
        '-' => (!follows_word).then_some('-'),
        '\u{2212}' => Some('-'),
        '\u{2013}' => (!follows_word && after.is_ascii_digit()).then_some('-'),
        '!' => (after == b'=' || (!follows_word && (after.is_ascii_alphabetic() || after == b'(')))
            .then_some('!'),
        '#'..='&' | '*' | '+' | '/' | '<'..='>' | '^' | '|' | '~' => Some(character),
        '¢'..='¥' | '¬' | '°' | '±' | '×' | '÷' | '‰' | '\u{2044}' => Some(character),
        // Currency; arrows, operators and technical signs; shapes, symbols and dingbats but for quotation marks and
        // brackets; emoji.
        '\u{20a0}'..='\u{20cf}'
        | '\u{2190}'..='\u{23ff}'
        | '\u{25a0}'..='\u{275a}'
        | '\u{2763}'..='\u{2767}'
        | '\u{2794}'..='\u{27e5}'
        | '\u{27f0}'..='\u{27ff}'
        | '\u{2900}'..='\u{2982}'
        | '\u{2999}'..='\u{2bff}'
        | '\u{1f000}'..='\u{1faff}' => Some(character),
        _ => None,
    }
}
