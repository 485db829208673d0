//! Fonts: how a string falls into glyphs, how wide each is, and what text it stands for.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use hayro_cmap::{BfString, CMap, CMapName, CidFamily, WritingMode, load_embedded};
use hayro_syntax::object::{self, Array, Dict, Name, Object, Stream};
use pdf_base14_metrics::Base14Font;
use unicode_normalization::UnicodeNormalization;

use super::encoding::{Encoding, descriptor, standard_font, text_of_name, texts_of_glyphs};
use super::stream::expand;
use crate::extract::Budget;

/// What each font costs of the budget besides its streams, which bounds their number at 16,384.
const FONT_COST: u64 = 1 << 14;
/// A letter is about half an em wide.
const USUAL_WIDTH: f32 = 0.5;

/// The fonts of a document, by the bytes of their dictionaries.
#[derive(Default)]
pub(super) struct Fonts(HashMap<Vec<u8>, Rc<Font>>);

impl Fonts {
    pub fn get(&mut self, font: &Dict, budget: &mut Budget) -> Rc<Font> {
        if let Some(known) = self.0.get(font.data()) {
            return known.clone();
        }
        // Running out is noticed after the page.
        let font = if budget.spend(FONT_COST).is_ok() { font } else { &Dict::empty() };
        self.0.entry(font.data().into()).or_insert(Rc::new(Font::new(font, budget))).clone()
    }
}

#[derive(Clone)]
pub(super) struct Glyph {
    /// `None` if the font does not say.
    pub text: Option<Rc<str>>,
    /// In units of the font's size.
    pub width: f32,
    /// Whether word spacing applies.
    pub is_blank: bool,
}

/// A font that cannot be read gives glyphs without text, so that the rest of the page is not lost.
#[derive(Default)]
pub(super) struct Font {
    kind: Kind,
    to_unicode: Option<CMap>,
    /// The first and last code, or CID, of each width, in order.
    widths: Vec<(u32, u32, f32)>,
    default_width: f32,
    /// The height of its letters in units of its size, which only a Type 3 font may choose.
    pub em: f32,
    pub is_vertical: bool,
    known: RefCell<HashMap<u32, Glyph>>,
}

#[derive(Default)]
enum Kind {
    #[default]
    Unknown,
    Simple(Encoding, Option<Base14Font>),
    Composite(Box<Composite>),
}

/// A font whose codes may have several bytes, and stand for character identifiers (CIDs).
struct Composite {
    cids: CMap,
    /// From the CIDs of one of Adobe's Chinese, Japanese and Korean collections to Unicode.
    collection: Option<CMap>,
    /// Two bytes for each CID; empty if the glyphs are numbered as the CIDs are.
    glyph_of_cid: Vec<u8>,
    text_of_glyph: HashMap<u16, String>,
}

impl Font {
    fn new(font: &Dict, budget: &mut Budget) -> Self {
        let to_unicode = cmap(font, "ToUnicode", budget);
        let mut new = Self { to_unicode, default_width: USUAL_WIDTH, em: 1.0, ..Self::default() };
        match font.get::<Array>("DescendantFonts") {
            Some(fonts) => {
                _ = fonts.iter().next().and_then(|glyphs| new.read_composite(font, &glyphs, budget))
            }
            None if font.is_empty() || font.get::<Name>("Subtype").is_some_and(|kind| &*kind == b"Type0") => {
            }
            None => new.read_simple(font, budget),
        }
        new
    }

    fn read_simple(&mut self, font: &Dict, budget: &mut Budget) {
        self.kind = Kind::Simple(Encoding::of(font, self.to_unicode.is_none(), budget), standard_font(font));
        let matrix = font.get::<[f32; 6]>("FontMatrix").filter(|_| font.contains_key("CharProcs"));
        let (unit, widths) = (matrix.map_or(0.001, |matrix| matrix[0]), font.get::<Array>("Widths"));
        let codes = font.get::<u32>("FirstChar").unwrap_or(0)..=u8::MAX.into();
        let widths = widths.iter().flat_map(Array::iter::<f32>);
        self.widths = codes.zip(widths).map(|(code, width)| (code, code, width * unit)).collect();
        let used: Vec<_> =
            self.widths.iter().map(|(.., width)| width.abs()).filter(|&width| width > 0.0).collect();
        if matrix.is_some() && !used.is_empty() {
            self.em = used.iter().sum::<f32>() / used.len() as f32 / USUAL_WIDTH;
        }
    }

    fn read_composite(&mut self, font: &Dict, glyphs: &Dict, budget: &mut Budget) -> Option<()> {
        let cids = cmap(font, "Encoding", budget)?;
        self.is_vertical = cids.metadata().writing_mode == Some(WritingMode::Vertical);
        self.default_width = glyphs.get::<f32>("DW").unwrap_or(1000.0) / 1000.0;
        self.widths = glyphs.get("W").map(|widths| cid_widths(&widths)).unwrap_or_default();
        budget.spend(size_of_val(&self.widths[..]) as u64).ok()?;
        let mut composite =
            Composite { cids, collection: None, glyph_of_cid: Vec::new(), text_of_glyph: HashMap::default() };
        if self.to_unicode.is_none() {
            let system = glyphs.get::<Dict>("CIDSystemInfo").unwrap_or_default();
            let ordering = system.get::<object::String>("Ordering");
            let family =
                ordering.map(|ordering| CidFamily::from_registry_ordering(b"Adobe", ordering.as_bytes()));
            composite.collection = family.and_then(|family| predefined(family.ucs2_cmap()?, budget));
            if composite.collection.is_none() {
                let map = glyphs.get::<Stream>("CIDToGIDMap").map(|map| expand(&map, budget));
                composite.glyph_of_cid = map.transpose().ok()?.unwrap_or_default();
                composite.text_of_glyph = texts_of_glyphs(&descriptor(glyphs), budget).unwrap_or_default();
            }
        }
        self.kind = Kind::Composite(Box::new(composite));
        Some(())
    }

    /// Takes the next glyph off a string.
    pub fn next(&self, string: &mut &[u8]) -> Option<Glyph> {
        let code_of = |bytes: &[u8]| bytes.iter().fold(0, |code, &byte| code << 8 | u32::from(byte));
        let (length, cid) = match &self.kind {
            Kind::Composite(composite) => (1..=string.len().min(4))
                .find_map(|length| {
                    Some((length, composite.cids.lookup_cid_code(code_of(&string[..length]), length as u8)?))
                })
                .unwrap_or((string.len().clamp(1, 2), 0)),
            _ => (1, u32::from(*string.first()?)),
        };
        let code = code_of(string.split_off(..length)?);
        let mut known = self.known.borrow_mut();
        Some(known.entry(code).or_insert_with(|| self.glyph(code, cid, (code, length) == (32, 1))).clone())
    }

    fn glyph(&self, code: u32, cid: u32, is_blank: bool) -> Glyph {
        let own = || match &self.kind {
            Kind::Unknown => None,
            Kind::Simple(encoding, _) => encoding.text(code as u8),
            Kind::Composite(composite) => composite.text(cid),
        };
        let is_text = |text: &String| !text.chars().any(has_no_meaning);
        let mapped = self.to_unicode.as_ref().and_then(|map| mapped_text(map, code));
        let text = mapped.filter(is_text).or_else(own).filter(is_text);

        let listed = self.widths[..self.widths.partition_point(|&(first, ..)| first <= cid)].last();
        let width = match (listed.filter(|(_, last, _)| cid <= *last), &self.kind) {
            _ if self.is_vertical => Some(1.0),
            (Some(&(.., width)), _) => Some(width),
            (None, Kind::Simple(_, Some(standard))) => {
                let mut glyphs = standard.metrics().character_metrics.iter();
                glyphs.find(|glyph| text_of_name(&glyph.name) == text).map(|glyph| glyph.width_x / 1000.0)
            }
            _ => None,
        };
        Glyph { text: text.map(|text| plain(&text)), width: width.unwrap_or(self.default_width), is_blank }
    }
}

impl Composite {
    fn text(&self, cid: u32) -> Option<String> {
        if let Some(collection) = &self.collection {
            return mapped_text(collection, cid);
        }
        let glyph = match self.glyph_of_cid.as_chunks().0 {
            [] => u16::try_from(cid).ok()?,
            glyphs => u16::from_be_bytes(*glyphs.get(cid as usize)?),
        };
        self.text_of_glyph.get(&glyph).cloned()
    }
}

/// Control characters, those for private use, and the replacement character.
fn has_no_meaning(character: char) -> bool {
    character.is_control() && !character.is_whitespace()
        || matches!(character, '\u{e000}'..='\u{f8ff}' | '\u{fffd}'..='\u{ffff}' | '\u{f0000}'..)
}

/// With ligatures and the joined forms of Arabic as their letters, and with blanks of one kind.
pub(super) fn plain(text: &str) -> Rc<str> {
    match text.chars().next() {
        Some('\u{fb00}'..='\u{fefc}') => text.nfkc().collect::<String>().into(),
        Some(_) if text.trim().is_empty() => " ".into(),
        _ => text.into(),
    }
}

fn mapped_text(map: &CMap, code: u32) -> Option<String> {
    match map.lookup_bf_string(code) {
        Some(BfString::Char(character)) => Some(character.into()),
        Some(BfString::String(text)) => Some(text),
        // Some writers give the identity, or another map of CIDs, in place of a map to Unicode.
        None => char::from_u32(map.lookup_cid_code(code, 2)?).map(String::from),
    }
}

fn cmap(font: &Dict, key: &str, budget: &mut Budget) -> Option<CMap> {
    match font.get(key)? {
        Object::Name(name) if &*name == b"Identity-H" => Some(CMap::identity_h()),
        Object::Name(name) => predefined(CMapName::from_bytes(&name), budget),
        Object::Stream(map) => CMap::parse(&expand(&map, budget).ok()?, load_embedded),
        _ => None,
    }
}

fn predefined(name: CMapName, budget: &mut Budget) -> Option<CMap> {
    let map = load_embedded(name)?;
    budget.spend(map.len() as u64).ok()?;
    CMap::parse(map, load_embedded)
}

/// From entries of the forms `first [width width …]` and `first last width`.
fn cid_widths(entries: &Array) -> Vec<(u32, u32, f32)> {
    let (mut widths, mut entries) = (Vec::new(), entries.iter::<Object>());
    while let Some(Object::Number(first)) = entries.next().filter(|_| widths.len() <= u16::MAX.into()) {
        let first = first.as_i64() as u32;
        match entries.next() {
            Some(Object::Array(list)) => {
                let listed = (first..=u16::MAX.into()).zip(list.iter::<f32>());
                widths.extend(listed.map(|(cid, width)| (cid, cid, width / 1000.0)));
            }
            Some(Object::Number(last)) => {
                let width = entries.next().and_then(Object::into_f32);
                widths.extend(width.map(|width| (first, last.as_i64() as u32, width / 1000.0)));
            }
            _ => break,
        }
    }
    widths.sort_by_key(|&(first, ..)| first);
    widths
}
