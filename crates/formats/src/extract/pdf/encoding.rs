//! What the codes of a font stand for where it has no map to Unicode: by its encoding, or by its program.

use foldhash::HashMap;
use hayro_syntax::object::{Array, Dict, Name, Object, Stream};
use pdf_base14_metrics::Base14Font;
use pdf_encoding::{ForwardMap, MACROMAN, STANDARD, SYMBOL, WINANSI, ZDINGBAT};

use super::stream::expand;
use crate::extract::Budget;

/// The flag of a font whose letters are not those of the standard encoding.
const SYMBOLIC: u32 = 1 << 2;
/// What searching a program for every character costs of the budget.
const SEARCH_COST: u64 = 1 << 18;

/// The encoding of a font with one byte for each glyph.
pub(super) struct Encoding {
    /// The names of glyphs, which go before `base`.
    names: HashMap<u8, String>,
    base: Option<&'static ForwardMap>,
}

impl Encoding {
    /// The font's program is read only if `is_needed`, and the dictionary leaves the encoding to it.
    pub fn of(font: &Dict, is_needed: bool, budget: &mut Budget) -> Self {
        let (details, descriptor) = (font.get::<Dict>("Encoding"), descriptor(font));
        let named = font.get::<Name>("Encoding").or_else(|| details.as_ref()?.get("BaseEncoding"));
        let is_symbolic = descriptor.get::<u32>("Flags").is_some_and(|flags| flags & SYMBOLIC != 0);
        let is_bitmap = font.contains_key("CharProcs");
        let base = match (named.as_ref().map(Name::as_str), standard_font(font)) {
            (_, Some(Base14Font::Symbol)) => Some(&SYMBOL),
            (_, Some(Base14Font::ZapfDingbats)) => Some(&ZDINGBAT),
            (Some("WinAnsiEncoding"), _) => Some(&WINANSI),
            (Some("MacRomanEncoding"), _) => Some(&MACROMAN),
            _ if is_bitmap => None,
            _ if is_symbolic && descriptor.contains_key("FontFile2") => Some(&WINANSI),
            _ => Some(&STANDARD),
        };
        let mut names = HashMap::default();
        if named.is_none() && is_needed {
            names = built_in_names(&descriptor, budget).unwrap_or_default();
        }
        let differences = details.and_then(|details| details.get::<Array>("Differences"));
        let mut code = 0;
        for entry in differences.iter().flat_map(Array::iter::<Object>) {
            match entry {
                Object::Number(number) => code = number.as_i64(),
                Object::Name(name) => {
                    names.extend(u8::try_from(code).map(|code| (code, name.as_str().into())));
                    code = code.saturating_add(1);
                }
                _ => {}
            }
        }
        if is_bitmap {
            for (&code, name) in names.iter_mut().filter(|(code, name)| **name == format!("a{code}")) {
                *name =
                    tex_letter(code).map(|letter| format!("u{:04X}", u32::from(letter))).unwrap_or_default();
            }
        }
        Self { names, base }
    }

    pub fn text(&self, code: u8) -> Option<String> {
        match (self.names.get(&code), code) {
            (Some(name), _) => text_of_name(name),
            // The tables have the no-break space and the soft hyphen in these places.
            (None, b' ' | b'-') => self.base.map(|_| char::from(code).into()),
            (None, _) => self.base?.get(code).map(String::from),
        }
    }
}

pub(super) fn descriptor<'a>(font: &Dict<'a>) -> Dict<'a> {
    font.get("FontDescriptor").unwrap_or_default()
}

/// One of the fonts that a PDF may use without embedding it or giving its widths.
pub(super) fn standard_font(font: &Dict) -> Option<Base14Font> {
    let name = font.get::<Name>("BaseFont")?;
    Base14Font::ALL.into_iter().find(|standard| standard.pdf_base_name() == name.as_str())
}

/// By the rules of the Adobe Glyph List.
pub(super) fn text_of_name(name: &str) -> Option<String> {
    let character =
        |digits: &[u8]| char::from_u32(u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?);
    let text_of = |part: &str| match (pdf_encoding::glyphname_to_unicode(part), part.as_bytes()) {
        (Some(text), _) => Some(text.to_owned()),
        (None, [b'u', b'n', b'i', digits @ ..]) => digits.chunks(4).map(character).collect(),
        (None, [b'u', digits @ ..]) if digits.len() >= 4 => character(digits).map(String::from),
        _ => None,
    };
    name.split('.').next()?.split('_').map(text_of).collect()
}

/// pdfTeX names the glyphs of a bitmap font by their codes. These are the letters of its T1 and OT1 encodings.
fn tex_letter(code: u8) -> Option<char> {
    match code {
        11..=15 => "ﬀﬁﬂﬃﬄ".chars().nth(usize::from(code - 11)),
        16..=18 | 21 | 22 => "“”„  –—".chars().nth(usize::from(code - 16)),
        27..=31 => "ﬀﬁﬂﬃﬄ".chars().nth(usize::from(code - 27)),
        127 => Some('-'),
        255 => Some('ß'),
        32..=126 | 192.. => Some(code.into()),
        _ => None,
    }
}

/// The encoding in a Type 1 or CFF program.
fn built_in_names(descriptor: &Dict, budget: &mut Budget) -> Option<HashMap<u8, String>> {
    if let Some(program) = descriptor.get::<Stream>("FontFile3") {
        let program = expand(&program, budget).ok()?;
        let table = ttf_parser::cff::Table::parse(&program)?;
        let name = |code: u8| Some((code, table.glyph_name(table.glyph_index(code)?)?.into()));
        return Some((0..=u8::MAX).filter_map(name).collect());
    }
    let program = expand(&descriptor.get("FontFile")?, budget).ok()?;
    // The rest of the program is encrypted. The encoding reads `dup 65 /A put`.
    let clear = String::from_utf8_lossy(&program[..memchr::memmem::find(&program, b"eexec")?]);
    let entries = clear.split("dup ").filter_map(|entry| {
        let (code, rest) = entry.split_once('/')?;
        Some((code.trim().parse().ok()?, rest.split_whitespace().next()?.into()))
    });
    Some(entries.collect())
}

/// What each glyph of a TrueType program stands for: by its own map of characters, or else by its name.
pub(super) fn texts_of_glyphs(descriptor: &Dict, budget: &mut Budget) -> Option<HashMap<u16, String>> {
    let program = descriptor.get::<Stream>("FontFile2").or_else(|| descriptor.get("FontFile3"))?;
    let program = expand(&program, budget).ok()?;
    budget.spend(SEARCH_COST).ok()?;
    let face = ttf_parser::Face::parse(&program, 0).ok()?;
    let mut texts = HashMap::default();
    for character in (' '..='\u{ffff}').rev() {
        texts.extend(face.glyph_index(character).map(|glyph| (glyph.0, character.to_string())));
    }
    if let Some(names) = face.tables().post {
        // Finding a name takes time in proportion to its place, so those of a large font are left alone.
        let unknown: Vec<_> =
            (1..face.number_of_glyphs().min(4096)).filter(|id| !texts.contains_key(id)).collect();
        let named = |id: u16| Some((id, text_of_name(names.glyph_name(ttf_parser::GlyphId(id))?)?));
        texts.extend(unknown.into_iter().filter_map(named));
    }
    Some(texts)
}
