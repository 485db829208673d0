//! The text of an OpenDocument text (ODF 1.3): its body, and then its notes.

use super::flow::{Flow, Style, Styles, names_quotation};
use super::package::{Node, Package, attribute, damaged, part, walk};
use super::{Budget, Fallible};

pub(super) const MEDIA_TYPE: &[u8] = b"application/vnd.oasis.opendocument.text";

pub(super) fn append(mut package: Package, flow: &mut Flow, budget: &mut Budget) -> Fallible<()> {
    let content = part(&mut package, "content.xml", budget)?.ok_or_else(|| damaged("it has no content"))?;
    let mut styles = Styles::default();
    add_styles(&part(&mut package, "styles.xml", budget)?.unwrap_or_default(), &mut styles)?;
    add_styles(&content, &mut styles)?;

    // A note stands in the middle of its sentence, so it is written to a second text.
    let (mut notes, mut paragraphs) = (String::new(), 0_usize);
    let is_skipped = |name: &str, _: &str| {
        matches!(
            name,
            "automatic-styles" | "tracked-changes" | "annotation" | "note-citation" | "binary-data"
        ) || matches!(name, "title" | "desc")
    };
    walk(&content, is_skipped, |node| {
        match node {
            Node::Open(name, tag) => {
                flow.open(styles.resolve(&attribute(tag, "style-name")));
                match name {
                    "p" | "h" => paragraphs += 1,
                    "s" => flow.push(" "),
                    "tab" => flow.push("\t"),
                    "line-break" => flow.text.push('\n'),
                    "note-body" => std::mem::swap(&mut flow.text, &mut notes),
                    "text-box" | "custom-shape" => flow.style = Style { is_shaded: true, ..Style::default() },
                    _ => {}
                }
                if matches!(name, "p" | "h") {
                    flow.end_line();
                }
            }
            Node::Close(name) => {
                flow.close();
                match name {
                    "p" | "h" => {
                        paragraphs -= 1;
                        flow.text.push('\n');
                    }
                    "note-body" => std::mem::swap(&mut flow.text, &mut notes),
                    _ => {}
                }
            }
            Node::Text(piece) if paragraphs > 0 => flow.push(&piece.replace(['\n', '\r'], " ")),
            Node::Text(_) => {}
        }
        Ok(())
    })?;
    flow.text.push_str(&notes);
    Ok(())
}

fn add_styles(xml: &[u8], styles: &mut Styles) -> Fallible<()> {
    let mut current = None;
    walk(
        xml,
        |name, _| name == "body",
        |node| {
            match (node, &mut current) {
                (Node::Open("style", tag), _) => {
                    let name = attribute(tag, "name").into_owned();
                    let is_quotation = attribute(tag, "family") == "paragraph" && names_quotation(&name);
                    let style = Style { is_quotation, ..Style::default() };
                    current = Some((name, (style, attribute(tag, "parent-style-name").into_owned())));
                }
                (Node::Open(name, tag), Some((_, (style, _)))) if name.ends_with("-properties") => {
                    for property in tag.attributes().with_checks(false).flatten() {
                        match property.key.as_ref().split_once(':') {
                            Some(("fo" | "text", name)) => style.set(name, &property.value),
                            Some(("draw", "fill")) => style.is_shaded |= property.value != "none",
                            _ => {}
                        }
                    }
                }
                (Node::Close("style"), _) => styles.0.extend(current.take()),
                _ => {}
            }
            Ok(())
        },
    )
}
