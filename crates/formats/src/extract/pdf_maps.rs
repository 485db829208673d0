//! Limits on the character maps of a PDF's fonts. Their parsers recurse into brackets and spell ranges out.

use memchr::memmem;
use pdf_extract::{Dictionary, Document, Object};

use super::Fallible;

/// The same limit as for the PDF's own objects; real maps nest two deep.
const MAX_DEPTH: usize = 100;
/// Sixteen times the glyphs that a font can have.
const MAX_CODES: u64 = 1 << 20;

/// Fails if a map of this font, or the encoding in its Type 1 program, passes a limit.
pub(super) fn check_maps(document: &Document, font: &Dictionary) -> Fallible<()> {
    let descriptor = document.get_dict_in_dict(font, b"FontDescriptor").unwrap_or(font);
    for (owner, key) in [(font, "ToUnicode"), (font, "Encoding"), (descriptor, "FontFile")] {
        let Ok(stream) = owner.get_deref(key.as_bytes(), document).and_then(Object::as_stream) else {
            continue;
        };
        let map = stream.decompressed_content().unwrap_or_else(|_| stream.content.clone());
        // The rest of a Type 1 program is encrypted.
        let map = &map[..memmem::find(&map, b"eexec").filter(|_| key == "FontFile").unwrap_or(map.len())];
        if depth(map) > MAX_DEPTH {
            return Err(format!("a font is nested more than {MAX_DEPTH} deep"));
        }
        if codes_in_ranges(map) > MAX_CODES {
            return Err(format!("a font claims more than {MAX_CODES} characters"));
        }
    }
    Ok(())
}

/// The most brackets that are open at once in PostScript.
fn depth(program: &[u8]) -> usize {
    let (mut open, mut in_string, mut deepest) = (0_usize, 0_usize, 0);
    let mut bytes = program.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'(' => in_string += 1,
            b')' => in_string = in_string.saturating_sub(1),
            b'\\' if in_string > 0 => _ = bytes.next(),
            _ if in_string > 0 => {}
            b'%' => _ = bytes.find(|byte| b"\r\n".contains(byte)),
            b'[' | b'{' | b'<' => open += 1,
            b']' | b'}' | b'>' => open = open.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(open + in_string);
    }
    deepest
}

/// The codes that the map's entries of the form `<first> <last> <start>` stand for.
fn codes_in_ranges(map: &[u8]) -> u64 {
    let start = memmem::find(map, b"beginbfrange").unwrap_or(map.len());
    let (mut codes, mut operands, mut in_ranges, mut in_list) = (0_u64, Vec::new(), false, false);
    for piece in map[start..].split_inclusive(|byte| b"<>[]".contains(byte)) {
        let last = |word: &[u8]| memmem::rfind(piece, word);
        if last(b"bfrange").is_some() {
            (in_ranges, operands) = (last(b"beginbfrange") > last(b"endbfrange"), Vec::new());
        }
        match piece.last() {
            Some(b'[') => (in_list, operands) = (true, Vec::new()),
            Some(b']') => in_list = false,
            Some(b'>') if in_ranges && !in_list => {
                let digits = piece.iter().filter_map(|&digit| char::from(digit).to_digit(16));
                operands.push(digits.fold(0_u32, |code, digit| code << 4 | digit));
            }
            _ => {}
        }
        if let [first, last, _] = operands[..] {
            codes += u64::from(last.saturating_sub(first));
            operands.clear();
        }
    }
    codes
}

#[test]
fn ranges_and_brackets_are_counted() {
    let map = b"1 begincodespacerange <00> <FF> endcodespacerange 2 beginbfrange <01> <02> [<61> <62>] \
        <0010> <0020> <0061> endbfrange 1 beginbfchar <01> <FFFF> <02> <03> endbfchar % [[[[\n (a(b\\)))";
    assert_eq!((codes_in_ranges(map), depth(map)), (16, 2));
}
