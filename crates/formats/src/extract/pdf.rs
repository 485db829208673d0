//! The text of a PDF (ISO 32000). `pdf-extract` decodes the fonts and places the words; this module keeps it
//! from panicking out loud, from expanding without limit and from passing off a scan as a short text.

use std::fmt::Display;

use flate2::bufread::DeflateDecoder;
use memchr::memmem;
use pdf_extract::{Document, Object, PlainTextOutput, Stream, dictionary};

use super::pdf_fonts::Fonts;
use super::pdf_pages::Sheet;
use super::{Budget, Fallible};
use crate::guard::contain_panic;

/// Pages are gathered up to this many bytes of operators: more saves parsing fonts again, and takes memory.
const SHEET_BYTES: usize = 1 << 18;
/// How far before a stream its dictionary is looked for.
const DICTIONARY_BYTES: usize = 4096;
/// LZW expands at most about 1,400 times, so this much stays near the budget.
const MAX_LZW_BYTES: usize = 1 << 18;

pub(super) fn text(bytes: &[u8]) -> Fallible<String> {
    let text = contain_panic(|| extract(bytes))
        .map_err(|_| "the PDF is damaged, or has a font that cannot be decoded; print it to a new PDF")??;
    let letters = text.chars().filter(|character| character.is_alphanumeric()).count();
    if letters == 0 {
        return Err("the PDF holds no text; if it is a scan, run text recognition (OCR) on it".into());
    }
    if 4 * letters < text.chars().filter(|character| !character.is_whitespace()).count() {
        return Err(
            "the PDF's fonts do not say which letters they show; run text recognition (OCR) on it".into()
        );
    }
    Ok(text)
}

fn extract(bytes: &[u8]) -> Fallible<String> {
    let mut document = load(bytes)?;
    let pages: Vec<_> = document.page_iter().collect();
    let (mut text, mut fonts, mut budget) = (String::new(), Fonts::default(), Budget::new());
    let (mut sheet, mut scanned) = (Sheet::default(), 0);
    for (number, &page) in (1..).zip(&pages) {
        let shown = sheet.add_page(&document, page, &mut fonts, &mut budget);
        scanned += usize::from(shown.map_err(|cause| format!("page {number}: {cause}"))?.is_scan());
        if sheet.operators.len() >= SHEET_BYTES || number == pages.len() {
            append_text(&mut document, std::mem::take(&mut sheet), &fonts, &mut text)?;
        }
    }
    if 2 * scanned >= pages.len().max(1) {
        let pages = pages.len();
        return Err(format!(
            "it is a scan, with no text on {scanned} of {pages} pages; run text recognition (OCR) on it"
        ));
    }
    Ok(text.trim_start().to_owned())
}

fn load(bytes: &[u8]) -> Fallible<Document> {
    check_structure_streams(bytes)?;
    let document = Document::load_mem(bytes).map_err(damaged)?;
    // Loading has already tried the empty password.
    if document.is_encrypted() {
        return Err("the PDF is protected by a password".into());
    }
    let mut budget = Budget::new();
    for stream in document.objects.values().filter_map(|object| object.as_stream().ok()) {
        if !is_image(stream) {
            check_stream(stream, &mut budget)?;
        }
    }
    Ok(document)
}

/// Loading expands the streams of objects and cross-references, so they are measured in the raw file.
fn check_structure_streams(bytes: &[u8]) -> Fallible<()> {
    let mut budget = Budget::new();
    for keyword in memmem::find_iter(bytes, b"stream") {
        let before = &bytes[keyword.saturating_sub(DICTIONARY_BYTES)..keyword];
        let dictionary = &before[memmem::rfind(before, b"obj").unwrap_or(0)..];
        if ["/ObjStm", "/XRef"].iter().any(|name| memmem::find(dictionary, name.as_bytes()).is_some()) {
            // Only the size matters here: the stream need not be compressed at all.
            let mut layer = budget.read(inflate(bytes[keyword + b"stream".len()..].trim_ascii_start()))?;
            // Filters can be stacked. Each layer spends some of the budget, so this ends.
            while let Ok(packed @ [_, ..]) = layer.as_deref() {
                layer = budget.read(inflate(packed))?;
            }
        }
    }
    Ok(())
}

/// Fails if the stream is cut short or expands past the budget.
fn check_stream(stream: &Stream, budget: &mut Budget) -> Fallible<()> {
    let mut content = stream.content.clone();
    for filter in stream.filters().unwrap_or_default() {
        content = match filter {
            _ if content.is_empty() => break,
            b"FlateDecode" => budget.read(inflate(&content))?.map_err(damaged)?,
            b"LZWDecode" if content.len() > MAX_LZW_BYTES => {
                return Err("it has too large a stream in the old LZW compression; save it again".into());
            }
            _ => {
                let stage = Stream::new(dictionary! { "Filter" => Object::Name(filter.to_vec()) }, content);
                let content = stage.decompressed_content().unwrap_or_default();
                budget.spend(content.len() as u64)?;
                content
            }
        };
    }
    Ok(())
}

/// Skips zlib's header and with it the checksum, which PDF writers often get wrong.
fn inflate(zlib: &[u8]) -> DeflateDecoder<&[u8]> {
    DeflateDecoder::new(zlib.get(2..).unwrap_or_default())
}

pub(super) fn is_image(stream: &Stream) -> bool {
    stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|name| name == b"Image")
}

/// Makes the sheet the document's only page, and reads that.
fn append_text(document: &mut Document, sheet: Sheet, fonts: &Fonts, text: &mut String) -> Fallible<()> {
    let fonts = fonts.dictionary(document);
    let contents = document.add_object(Stream::new(dictionary! {}, sheet.operators));
    let page = document.add_object(dictionary! {
        "Type" => "Page",
        "MediaBox" => vec![Object::Integer(0); 4],
        "Resources" => dictionary! { "Font" => fonts },
        "Contents" => contents,
    });
    let pages = document.add_object(dictionary! { "Type" => "Pages", "Kids" => vec![page.into()] });
    let catalogue = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => pages });
    document.trailer.set("Root", catalogue);
    pdf_extract::output_doc(document, &mut PlainTextOutput::new(&mut *text)).map_err(damaged)?;
    document.objects.remove(&contents);
    document.objects.remove(&page);
    text.push('\n');
    Ok(())
}

pub(super) fn damaged(error: impl Display) -> String {
    format!("the PDF is damaged: {error}")
}
