//! The fonts of a PDF, with their widths in the forms that `pdf-extract` reads correctly. A wrong width puts
//! blanks inside words, or none between them.

use foldhash::HashMap;
use pdf_extract::{Dictionary, Document, Object};

use super::Fallible;
use super::pdf_maps::check_maps;

/// A composite font has at most this many glyphs.
const MAX_GLYPHS: usize = 1 << 16;

/// Every font used so far, under a name of its own.
#[derive(Default)]
pub(super) struct Fonts {
    numbers: HashMap<String, usize>,
    fonts: Vec<Object>,
}

impl Fonts {
    /// Fails if a new font passes a limit.
    pub fn name_of(&mut self, document: &Document, font: &Object) -> Fallible<Object> {
        let number = *self.numbers.entry(format!("{font:?}")).or_insert(self.fonts.len());
        if number == self.fonts.len() {
            self.fonts.push(font.clone());
            if let Ok((_, Object::Dictionary(font))) = document.dereference(font) {
                check_maps(document, font)?;
            }
        }
        Ok(Object::Name(format!("F{number}").into()))
    }

    /// The fonts under their names, mended where that is needed.
    pub fn dictionary(&self, document: &Document) -> Dictionary {
        let entry = |(number, font): (usize, &Object)| {
            (format!("F{number}"), repaired(document, font).map_or_else(|| font.clone(), Object::from))
        };
        self.fonts.iter().enumerate().map(entry).collect()
    }
}

fn repaired(document: &Document, font: &Object) -> Option<Dictionary> {
    let array = |dictionary: &Dictionary, key: &[u8]| {
        dictionary.get_deref(key, document).and_then(Object::as_array).ok().cloned()
    };
    let mut font = document.dereference(font).ok()?.1.as_dict().ok()?.clone();
    if let Some(matrix) = array(&font, b"FontMatrix") {
        // The widths of a Type 3 font are in its own units, and are taken for thousandths.
        let scale = 1000.0 * matrix.first()?.as_float().ok()?;
        let scaled = |width: &Object| Object::Real(width.as_float().unwrap_or(0.0) * scale);
        font.set("Widths", array(&font, b"Widths")?.iter().map(scaled).collect::<Vec<_>>());
        return Some(font);
    }
    let descendants = array(&font, b"DescendantFonts")?;
    let mut glyphs = document.dereference(descendants.first()?).ok()?.1.as_dict().ok()?.clone();
    if let Ok(&Object::Real(width)) = glyphs.get(b"DW") {
        glyphs.set("DW", width.round() as i64);
    }
    if let Some(widths) = array(&glyphs, b"W") {
        glyphs.set("W", without_ranges(&widths)?);
    }
    font.set("DescendantFonts", vec![glyphs.into()]);
    Some(font)
}

/// Spells each `first last width` out as `first [width width ...]`.
fn without_ranges(mut widths: &[Object]) -> Option<Vec<Object>> {
    let (mut lists, mut glyphs_left) = (Vec::new(), MAX_GLYPHS);
    loop {
        widths = match widths {
            [first @ Object::Integer(start), Object::Integer(end), width, rest @ ..] => {
                let count = usize::try_from(end.saturating_sub(*start)).ok()? + 1;
                glyphs_left = glyphs_left.checked_sub(count)?;
                lists.extend([first.clone(), vec![width.clone(); count].into()]);
                rest
            }
            [first, list, rest @ ..] => {
                lists.extend([first.clone(), list.clone()]);
                rest
            }
            _ => return Some(lists),
        };
    }
}
