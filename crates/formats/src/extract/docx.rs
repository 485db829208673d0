//! The text of a Word document (ECMA-376): its body, footnotes and endnotes, as a reader sees them.

use std::fmt::Display;
use std::io::Cursor;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::{Budget, Fallible};

/// A table in a table, ten times over, takes about forty levels.
const MAX_DEPTH: usize = 1024;

pub(super) fn text(bytes: &[u8]) -> Fallible<String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    // Word for the web has called its main part document2.xml.
    let body =
        ["word/document.xml", "word/document2.xml"].iter().find_map(|name| archive.index_for_name(name));
    let body =
        body.ok_or("it is a zip archive but no Word document; unpack it, or save it as DOCX or PDF")?;
    let notes = ["word/footnotes.xml", "word/endnotes.xml"].map(|name| archive.index_for_name(name));

    let (mut text, mut budget) = (String::new(), Budget::new());
    for part in std::iter::once(body).chain(notes.into_iter().flatten()) {
        let xml = budget.read(archive.by_index(part).map_err(damaged)?)?.map_err(damaged)?;
        append_text(&encoding_rs::UTF_8.decode(&xml).0, &mut text)?;
    }
    if !text.chars().any(char::is_alphanumeric) {
        return Err("the document holds no text".into());
    }
    Ok(text)
}

fn damaged(error: impl Display) -> String {
    format!("the DOCX is damaged: {error}")
}

fn append_text(xml: &str, text: &mut String) -> Fallible<()> {
    let mut reader = Reader::from_str(xml);
    let (mut in_text, mut run_is_hidden) = (false, false);
    // The depth of the element that is being passed over, if any.
    let (mut depth, mut passed_over) = (0, None);
    loop {
        let (event, is_shown) = (reader.read_event().map_err(damaged)?, in_text && !run_is_hidden);
        depth = depth + usize::from(matches!(event, Event::Start(_)))
            - usize::from(matches!(event, Event::End(_)));
        match event {
            _ if depth > MAX_DEPTH => {
                return Err(format!("its elements are nested more than {MAX_DEPTH} deep"));
            }
            Event::Eof if depth > 0 => return Err(damaged("its text is cut short")),
            _ if passed_over.is_some() => passed_over = passed_over.filter(|&start| depth >= start),
            Event::Start(tag) => match tag.local_name().as_ref() {
                "t" => in_text = true,
                "r" => run_is_hidden = false,
                // Tab stops, the second copy of a text box, and tracked changes that are no longer in the text.
                "pPr" | "Fallback" | "moveFrom" | "del" | "rPrChange" => passed_over = Some(depth),
                "txbxContent" => text.push('\n'),
                _ => text.extend(character_of(&tag)),
            },
            Event::Empty(tag) if tag.local_name().as_ref() == "vanish" => run_is_hidden = is_on(&tag),
            Event::Empty(tag) => text.extend(character_of(&tag)),
            Event::End(tag) => match tag.local_name().as_ref() {
                "t" => in_text = false,
                "p" => text.push('\n'),
                _ => {}
            },
            Event::Text(piece) if is_shown => text.push_str(&piece),
            Event::CData(piece) if is_shown => text.push_str(&piece),
            Event::GeneralRef(entity) if is_shown => match entity.resolve_char_ref().map_err(damaged)? {
                Some(character) => text.push(character),
                None => text.extend(quick_xml::escape::resolve_xml_entity(&entity)),
            },
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

/// The character that an element stands for.
fn character_of(tag: &BytesStart) -> Option<char> {
    match tag.local_name().as_ref() {
        "tab" | "ptab" => Some('\t'),
        "br" | "cr" => Some('\n'),
        "noBreakHyphen" => Some('\u{2011}'),
        _ => None,
    }
}

/// A switch is on unless its value says otherwise.
fn is_on(tag: &BytesStart) -> bool {
    !tag.attributes().flatten().any(|attribute| matches!(attribute.value.as_ref(), "0" | "false" | "off"))
}
