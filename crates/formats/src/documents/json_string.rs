//! Decodes a JSON string a block at a time. The common escapes cost no branch.

use std::ops::Range;

use lp_core::simd::{
    BLOCK, Extension, Instructions, Kernel, OutputBuffer, array_at, block_from_fn, first_padded,
};

/// Decodes into `out` the string whose content starts `span` of `bytes`, and returns the place after its closing
/// quotation mark. `None` means that it is malformed, or does not end within `span`.
pub(super) fn decode(bytes: &[u8], span: Range<usize>, out: &mut OutputBuffer<u8>) -> Option<usize> {
    out.clear();
    Decoding { bytes, span, out }.dispatch()
}

struct Decoding<'a> {
    bytes: &'a [u8],
    span: Range<usize>,
    out: &'a mut OutputBuffer<u8>,
}

impl Kernel for Decoding<'_> {
    type Output = Option<usize>;
    const EXTENSION: Option<Extension> = Some(Extension::Vbmi2);

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) -> Option<usize> {
        let Self { bytes, span: Range { start: mut at, end }, out } = self;
        while at < end {
            at += decode_common(simd, &bytes[at..], out);
            loop {
                let (meaning, length) = match bytes.get(at..end)? {
                    [b'"', ..] => return Some(at + 1),
                    [b'\\', b'\\', ..] => ('\\', 2),
                    [b'\\', b'b', ..] => ('\x08', 2),
                    [b'\\', b'f', ..] => ('\x0c', 2),
                    [b'\\', name, ..] if common_escape(*name) != 0 => break,
                    rest @ [b'\\' | ..b' ', ..] => unicode_escape(rest)?,
                    _ => break,
                };
                let encoded = meaning.encode_utf8(out.spare_array::<4>()).len();
                out.keep(encoded);
                at += length;
            }
        }
        None
    }
}

/// What a backslash and `name` stand for, or zero if that is rare. A second backslash must count as rare.
#[inline(always)]
fn common_escape(name: u8) -> u8 {
    let when = |wanted: u8, meaning: u8| if name == wanted { meaning } else { 0 };
    when(b'n', b'\n') | when(b't', b'\t') | when(b'r', b'\r') | when(b'"', b'"') | when(b'/', b'/')
}

/// Decodes plain bytes and common escapes from the start of `bytes`, and returns how many it took.
#[inline(always)]
fn decode_common(simd: impl Instructions, bytes: &[u8], out: &mut OutputBuffer<u8>) -> usize {
    /// The bytes for which room is made at once.
    const STRETCH: usize = 32 * BLOCK;
    let (room, mut spare) = (out.spare(STRETCH), [0; BLOCK + 1]);
    let (mut at, mut written, mut starts_with_name) = (0, 0, 0);
    while at < STRETCH {
        let ahead = first_padded(&bytes[at..], &mut spare);
        let block = ahead.first_chunk().expect("a block and one more byte");
        let meanings = block_from_fn(|place| common_escape(ahead[place + 1]));
        let decoded =
            block_from_fn(|place| if block[place] == b'\\' { meanings[place] } else { block[place] });
        let backslashes = simd.matching(block, |byte| byte == b'\\');
        let names = backslashes << 1 | starts_with_name;
        let ends = simd.matching(block, |byte| (byte == b'"') | (byte < b' ')) & !names;
        let stops = ends | simd.matching(&decoded, |byte| byte == 0);
        simd.compact(&decoded, names, array_at(room, written));
        if stops != 0 {
            let taken = stops.trailing_zeros();
            out.keep(written + (!names & ((1 << taken) - 1)).count_ones() as usize);
            return at + taken as usize;
        }
        (at, written, starts_with_name) =
            (at + BLOCK, written + names.count_zeros() as usize, backslashes >> 63);
    }
    out.keep(written);
    at + starts_with_name as usize
}

/// The meaning and the length of the `\u` escape that starts `bytes`. Half a surrogate pair, which JSON allows and
/// scraped text has, becomes the replacement character.
#[inline]
fn unicode_escape(bytes: &[u8]) -> Option<(char, usize)> {
    let first = code_unit(bytes)?;
    if let Some(character) = char::from_u32(first.into()) {
        return Some((character, 6));
    }
    let pair = code_unit(&bytes[6..]).and_then(|second| char::decode_utf16([first, second]).next()?.ok());
    Some(pair.map_or((char::REPLACEMENT_CHARACTER, 6), |character| (character, 12)))
}

#[inline]
fn code_unit(bytes: &[u8]) -> Option<u16> {
    let [b'\\', b'u', digits @ ..] = bytes.first_chunk::<6>()? else { return None };
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}
