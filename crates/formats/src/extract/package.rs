//! A document that is a zip archive of XML parts: DOCX or ODT.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Cursor;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::flow::Flow;
use super::{Budget, Extracted, Fallible, MAX_DEPTH, docx, odt, too_deep};

/// A zip archive with one of these at its top is a document of some program, and no folder of documents.
const PACKAGE_PARTS: [&str; 5] =
    ["[Content_Types].xml", "_rels/.rels", "word/document.xml", "mimetype", "Index/Document.iwa"];

pub(super) type Package<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// Whether a zip archive holds files of their own.
pub(crate) fn is_archive(zip: &Package) -> bool {
    PACKAGE_PARTS.iter().all(|name| zip.index_for_name(name).is_none())
}

pub(super) fn read(bytes: &[u8]) -> Fallible<Extracted> {
    let (mut package, mut flow, mut budget) = (open(bytes)?, Flow::default(), Budget::default());
    match part(&mut package, "mimetype", &mut budget)? {
        Some(kind) if kind.starts_with(odt::MEDIA_TYPE) => odt::append(package, &mut flow, &mut budget)?,
        _ => docx::append(package, &mut flow, &mut budget, 0)?,
    }
    flow.finish()
}

pub(super) fn open(bytes: &[u8]) -> Fallible<Package<'_>> {
    ZipArchive::new(Cursor::new(bytes)).map_err(damaged)
}

pub(super) fn part(package: &mut Package, name: &str, budget: &mut Budget) -> Fallible<Option<Vec<u8>>> {
    let Some(index) = package.index_for_name(name) else { return Ok(None) };
    budget.read(package.by_index(index).map_err(damaged)?)?.map(Some).map_err(damaged)
}

pub(super) fn damaged(error: impl Display) -> String {
    format!("the document is damaged: {error}")
}

/// A step through an XML part. Names are without their namespace.
pub(crate) enum Node<'a> {
    Open(&'a str, &'a BytesStart<'a>),
    Close(&'a str),
    Text(&'a str),
}

/// Shows `visit` each node but those in elements of which `is_skipped` holds, given their name and their parent's.
pub(crate) fn walk(
    xml: &[u8],
    is_skipped: impl Fn(&str, &str) -> bool,
    mut visit: impl FnMut(Node) -> Fallible<()>,
) -> Fallible<()> {
    let xml = encoding_rs::UTF_8.decode(xml).0;
    let mut reader = Reader::from_str(&xml);
    reader.config_mut().expand_empty_elements = true;
    // The open elements, and how many of them lie around the one that is being skipped.
    let (mut open, mut skipped_at) = (Vec::<BytesStart>::new(), None);
    loop {
        match reader.read_event().map_err(damaged)? {
            Event::Start(_) if open.len() == MAX_DEPTH => return Err(too_deep()),
            Event::Start(tag) => {
                let (name, parent) = (tag.local_name(), open.last().map(BytesStart::local_name));
                match skipped_at {
                    Some(_) => {}
                    None if is_skipped(name.as_ref(), parent.as_ref().map_or("", AsRef::as_ref)) => {
                        skipped_at = Some(open.len());
                    }
                    None => visit(Node::Open(name.as_ref(), &tag))?,
                }
                open.push(tag);
            }
            Event::End(tag) => {
                open.pop();
                match skipped_at {
                    Some(depth) => skipped_at = (depth < open.len()).then_some(depth),
                    None => visit(Node::Close(tag.local_name().as_ref()))?,
                }
            }
            Event::Eof if open.is_empty() => return Ok(()),
            Event::Eof => return Err(damaged("its text is cut short")),
            _ if skipped_at.is_some() => {}
            Event::Text(piece) => visit(Node::Text(&piece))?,
            Event::CData(piece) => visit(Node::Text(&piece))?,
            Event::GeneralRef(entity) => match entity.resolve_char_ref().map_err(damaged)? {
                Some(character) => visit(Node::Text(character.encode_utf8(&mut [0; 4])))?,
                None => {
                    visit(Node::Text(quick_xml::escape::resolve_xml_entity(&entity).unwrap_or_default()))?
                }
            },
            _ => {}
        }
    }
}

/// The value of an attribute in any namespace; empty if there is none.
pub(crate) fn attribute<'a>(tag: &'a BytesStart, name: &str) -> Cow<'a, str> {
    let mut attributes = tag.attributes();
    let found = attributes.with_checks(false).flatten().find(|found| found.key.local_name().as_ref() == name);
    found.map(|found| found.value).unwrap_or_default()
}
