//! The text of a Word document (ECMA-376): its body, footnotes and endnotes.

use quick_xml::events::BytesStart;

use super::flow::{Flow, Style, Styles, is_shading, is_tiny, names_quotation, names_white};
use super::package::{self, Node, Package, attribute, damaged, part, walk};
use super::{Budget, Fallible, html};

/// Of documents that are embedded in one another.
const MAX_EMBEDDINGS: usize = 4;
/// What each embedded part costs of the budget, so that empty ones cannot be included without end.
const CHUNK_COST: u64 = 1 << 14;
const NO_DOCUMENT: &str = "it is a zip archive but no text document; unpack it, or save it as DOCX or PDF";

/// A link from one part to another.
struct Relationship {
    id: String,
    /// The last word of its type.
    kind: String,
    target: String,
}

struct Document<'a, 'b> {
    package: Package<'a>,
    relationships: Vec<Relationship>,
    /// Read when the first is used, since they often take more room than the text.
    styles: Option<Styles>,
    flow: &'b mut Flow,
    budget: &'b mut Budget,
    embeddings: usize,
}

pub(super) fn append(
    mut package: Package,
    flow: &mut Flow,
    budget: &mut Budget,
    embeddings: usize,
) -> Fallible<()> {
    let main = relationships(&mut package, "", budget)?.into_iter().find(|to| to.kind == "officeDocument");
    let main = main.map_or("word/document.xml".into(), |main| main.target);
    let body = part(&mut package, &main, budget)?.ok_or(NO_DOCUMENT)?;
    let relationships = relationships(&mut package, &main, budget)?;
    let mut document = Document { package, relationships, styles: None, flow, budget, embeddings };
    document.append(&body)?;
    for kind in ["footnotes", "endnotes"] {
        let notes = document.related(|to| to.kind == kind)?;
        document.append(&notes.unwrap_or_default())?;
    }
    Ok(())
}

/// Those of the part `name`, or of the package if that is empty.
fn relationships(package: &mut Package, name: &str, budget: &mut Budget) -> Fallible<Vec<Relationship>> {
    let (folder, file) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
    let xml = part(package, &format!("{folder}_rels/{file}.rels"), budget)?.unwrap_or_default();
    let mut found = Vec::new();
    walk(
        &xml,
        |_, _| false,
        |node| {
            if let Node::Open("Relationship", tag) = node {
                let (target, mut path) = (attribute(tag, "Target"), Vec::new());
                let start = if target.starts_with('/') { "" } else { folder };
                for step in start.split('/').chain(target.split('/')) {
                    match step {
                        "" | "." => {}
                        ".." => _ = path.pop(),
                        _ => path.push(step),
                    }
                }
                let kind = attribute(tag, "Type").rsplit('/').next().unwrap_or_default().into();
                found.push(Relationship { id: attribute(tag, "Id").into(), kind, target: path.join("/") });
            }
            Ok(())
        },
    )?;
    Ok(found)
}

impl Document<'_, '_> {
    fn related(&mut self, is_wanted: impl Fn(&Relationship) -> bool) -> Fallible<Option<Vec<u8>>> {
        match self.relationships.iter().find(|to| is_wanted(to)) {
            Some(to) => part(&mut self.package, &to.target, self.budget),
            None => Ok(None),
        }
    }

    fn append(&mut self, xml: &[u8]) -> Fallible<()> {
        let mut in_text = false;
        walk(xml, is_skipped, |node| {
            match node {
                Node::Open("workbook" | "presentation", _) => {
                    return Err("it is a spreadsheet or a presentation; save it as PDF".into());
                }
                Node::Open("t", _) => in_text = true,
                Node::Close("t") => in_text = false,
                Node::Text(piece) if in_text => self.flow.push(piece),
                Node::Open("p" | "r" | "tc" | "tbl", _) => self.flow.open(Style::default()),
                Node::Open("txbxContent", _) => {
                    self.flow.end_line();
                    self.flow.open(Style::default());
                    // A text box takes nothing from the run that anchors it, and its fill is not known here.
                    self.flow.style = Style { is_shaded: true, ..Style::default() };
                }
                Node::Close("r" | "tc" | "tbl" | "txbxContent") => self.flow.close(),
                Node::Close("p") => {
                    self.flow.close();
                    self.flow.text.push('\n');
                }
                Node::Open("br" | "cr", _) => self.flow.text.push('\n'),
                Node::Open("tab" | "ptab", _) => self.flow.push("\t"),
                Node::Open("noBreakHyphen", _) => self.flow.push("\u{2011}"),
                Node::Open("altChunk", tag) => self.append_chunk(&attribute(tag, "id"))?,
                Node::Open(kind @ ("pStyle" | "rStyle" | "tblStyle"), tag) => {
                    let named = self.style(&attribute(tag, "val"))?;
                    let style = match kind {
                        "pStyle" => named,
                        "rStyle" => Style { is_quotation: false, ..named },
                        _ => Style { is_shaded: named.is_shaded, ..Style::default() },
                    };
                    self.flow.style = style.over(self.flow.style);
                }
                Node::Open(name, tag) => set_property(&mut self.flow.style, name, tag),
                Node::Close(_) | Node::Text(_) => {}
            }
            Ok(())
        })
    }

    /// A part in another format, which Word converts when it opens the document.
    fn append_chunk(&mut self, id: &str) -> Fallible<()> {
        self.budget.spend(CHUNK_COST + self.relationships.len() as u64)?;
        let chunk = self.related(|to| to.id == id)?.ok_or_else(|| damaged("an embedded part is missing"))?;
        let text = encoding_rs::UTF_8.decode(&chunk).0;
        match text.trim_start() {
            _ if chunk.starts_with(b"PK\x03\x04") && self.embeddings < MAX_EMBEDDINGS => {
                append(package::open(&chunk)?, self.flow, self.budget, self.embeddings + 1)?;
            }
            _ if chunk.starts_with(b"PK\x03\x04") => {
                return Err(format!("its documents are nested more than {MAX_EMBEDDINGS} deep"));
            }
            text if text.starts_with("{\\rtf") => return Err("a part is RTF; save it again in Word".into()),
            text if text.starts_with("MIME-Version:") => html::append_mhtml(text, self.flow)?,
            text if text.contains("</") => html::append(&html::decode(&chunk), self.flow)?,
            text => self.flow.push(text),
        }
        self.flow.end_line();
        Ok(())
    }

    fn style(&mut self, id: &str) -> Fallible<Style> {
        let styles = match self.styles.take() {
            Some(styles) => styles,
            None => styles(&self.related(|to| to.kind == "styles")?.unwrap_or_default())?,
        };
        Ok(self.styles.insert(styles).resolve(id))
    }
}

/// Tab stops, properties that are not the text's, the second copy of a text box, and tracked changes that are no
/// longer in the text.
fn is_skipped(name: &str, parent: &str) -> bool {
    matches!(name, "tabs" | "Fallback" | "moveFrom" | "del" | "rPrChange" | "pPrChange" | "latentStyles")
        || name == "rPr" && !matches!(parent, "r" | "style")
}

fn set_property(style: &mut Style, name: &str, tag: &BytesStart) {
    let value = || attribute(tag, "val");
    match name {
        "vanish" => style.is_hidden = Some(!matches!(&*value(), "0" | "false" | "off")),
        "color" => style.is_white = Some(names_white(&value())),
        "sz" => style.is_tiny = value().parse().ok().map(|half_points: f32| is_tiny(half_points / 2.0)),
        "highlight" => style.is_shaded |= is_shading(&value()),
        "shd" => style.is_shaded |= is_shading(&attribute(tag, "fill")),
        "background" => style.is_shaded |= is_shading(&attribute(tag, "color")),
        _ => {}
    }
}

fn styles(xml: &[u8]) -> Fallible<Styles> {
    let (mut styles, mut id, mut style, mut parent) =
        (Styles::default(), String::new(), Style::default(), None);
    walk(xml, is_skipped, |node| {
        match node {
            Node::Open("style", tag) => (id, style) = (attribute(tag, "styleId").into(), Style::default()),
            Node::Open("name", tag) => style.is_quotation = names_quotation(&attribute(tag, "val")),
            Node::Open("basedOn", tag) => parent = Some(attribute(tag, "val").into()),
            Node::Open(name, tag) => set_property(&mut style, name, tag),
            Node::Close("style") => {
                _ = styles.0.insert(id.clone(), (style, parent.take().unwrap_or_default()))
            }
            Node::Close(_) | Node::Text(_) => {}
        }
        Ok(())
    })?;
    Ok(styles)
}
