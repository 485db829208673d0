//! The text of a PDF (ISO 32000). `hayro-syntax` finds and decrypts the objects; [`page`] places the glyphs,
//! [`font`] says what they stand for, and [`lines`] makes words of them.

mod encoding;
mod font;
mod lines;
mod page;
mod stream;
#[cfg(test)]
mod tests;

use hayro_syntax::object::Dict;
use hayro_syntax::{LoadPdfError, Pdf};

use super::flow::Flow;
use super::{Budget, Extracted, Fallible, Omission};
use crate::guard::contain_panic;
use font::Fonts;

/// A page with a picture and fewer glyphs has no text of its own, only a page number or a scanner's stamp.
const MIN_GLYPHS: usize = 64;
/// So many glyphs without a meaning are text if they are also a tenth of the page. Fewer are bullets, arrows
/// and the pieces of large brackets.
const MIN_UNDECODED: usize = 40;
const USE_OCR: &str = "run text recognition (OCR) on it";

pub(super) fn read(bytes: &[u8]) -> Fallible<Extracted> {
    stream::check_structure(bytes)?;
    contain_panic(|| read_pages(&open(bytes)?)).map_err(|_| damaged("it cannot be parsed"))?
}

fn open(bytes: &[u8]) -> Fallible<Pdf> {
    let pdf = Pdf::new(bytes.to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(_) => "the PDF is protected by a password".into(),
        LoadPdfError::Invalid => damaged("its pages cannot be found"),
    })?;
    // The parser makes do with the pages that it finds, as in a download that was cut short.
    let tree = pdf.xref().get::<Dict>(pdf.xref().root_id()).and_then(|root| root.get::<Dict>("Pages"));
    match tree.map(|tree| tree.get::<usize>("Count").unwrap_or(0)) {
        Some(count) if count <= pdf.pages().len() => Ok(pdf),
        _ => Err(damaged("pages are missing")),
    }
}

fn read_pages(pdf: &Pdf) -> Fallible<Extracted> {
    let (mut flow, mut fonts, mut budget) = (Flow::default(), Fonts::default(), Budget::default());
    let (mut pictures, mut unread, mut first_cause) = (Vec::new(), Vec::new(), None);
    for (number, page) in (1..).zip(pdf.pages().iter()) {
        let drawn = page::draw(page, &mut fonts, &mut budget);
        budget.spend(0)?;
        let fault = drawn.map(|drawn| {
            let (glyphs, undecoded) = (drawn.glyphs.len(), drawn.undecoded());
            pictures.extend((drawn.has_picture() && glyphs < MIN_GLYPHS).then_some(number));
            lines::append(drawn, &mut flow);
            let is_undecoded = 2 * undecoded > glyphs || undecoded >= MIN_UNDECODED.max(glyphs / 10);
            is_undecoded.then(|| format!("a font does not say which letters it shows; {USE_OCR}"))
        });
        if let Ok(Some(cause)) | Err(cause) = fault {
            unread.push(number);
            first_cause.get_or_insert(cause);
        }
    }

    let pages = pdf.pages().len();
    let unread =
        first_cause.map(|cause| (unread.len(), format!("{} of {pages}: {cause}", name_pages(&unread))));
    let has_letters = flow.text.chars().any(char::is_alphanumeric);
    match unread {
        Some((count, cause)) if count == pages || !has_letters => return Err(cause),
        _ if 2 * pictures.len() > pages => {
            return Err(format!(
                "it is a scan, with no text on {} of {pages} pages; {USE_OCR}",
                pictures.len()
            ));
        }
        _ => {}
    }
    let letters = flow.text.chars().filter(|character| character.is_alphanumeric()).count();
    if 4 * letters < flow.text.chars().filter(|character| !character.is_whitespace()).count() {
        return Err(format!("the PDF's fonts do not say which letters they show; {USE_OCR}"));
    }
    let mut extracted = flow.finish()?;
    extracted.omissions.extend(unread.map(|(_, cause)| Omission::Unread(cause)));
    extracted.omissions.extend((!pictures.is_empty()).then_some(Omission::Pictures(pictures)));
    Ok(extracted)
}

/// Such as "pages 2, 5-7".
pub(super) fn name_pages(pages: &[usize]) -> String {
    let name = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs: Vec<_> = pages.chunk_by(|page, next| page + 1 == *next).map(name).collect();
    format!("page{} {}", if pages.len() == 1 { "" } else { "s" }, runs.join(", "))
}

fn damaged(cause: &str) -> String {
    format!("the PDF is damaged: {cause}")
}
