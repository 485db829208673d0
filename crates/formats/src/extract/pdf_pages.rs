//! Pages of a PDF, reduced to the operators that place text.
//!
//! `pdf-extract` drops the text of the `'` and `"` operators, confuses fonts of one name in different forms,
//! follows forms that contain themselves, and panics on many colours and images. It sees none of these here.

use memchr::memmem;
use pdf_extract::content::{Content, Operation};
use pdf_extract::{Dictionary, Document, Object, ObjectId, Stream};

use super::pdf::{damaged, is_image};
use super::pdf_fonts::Fonts;
use super::{Budget, Fallible};

/// The nesting limit of forms and of the page tree; real files nest three or four deep.
const MAX_DEPTH: usize = 24;
/// The operators of one page or form take about fifty times their size in memory.
const MAX_DRAWING_BYTES: usize = 16 << 20;
/// What each use of a form costs of the budget, so that empty forms cannot be drawn without end.
const FORM_COST: u64 = 256;
/// A page with a picture and fewer bytes of text is a scan; the text is a page number or a scanner's stamp.
const MIN_TEXT_BYTES: usize = 64;
/// Pages lie this many points below each other, so that each starts a new line.
const PAGE_PITCH: i64 = 20_000;

/// What a page shows.
#[derive(Default)]
pub(super) struct Shown {
    text_bytes: usize,
    has_picture: bool,
}

impl Shown {
    pub fn is_scan(&self) -> bool {
        self.has_picture && self.text_bytes < MIN_TEXT_BYTES
    }
}

/// The text operators of several pages, as one content stream.
#[derive(Default)]
pub(super) struct Sheet {
    pub operators: Vec<u8>,
    pages: i64,
}

impl Sheet {
    pub fn add_page(
        &mut self,
        document: &Document,
        page: ObjectId,
        fonts: &mut Fonts,
        budget: &mut Budget,
    ) -> Fallible<Shown> {
        let mut drawing = Vec::new();
        for part in document.get_page_contents(page) {
            let part = content_of(document.get_object(part).and_then(Object::as_stream).map_err(damaged)?)?;
            budget.spend(part.len() as u64)?;
            drawing.extend(part);
            drawing.push(b'\n');
        }
        let resources = resources_of(document, page);

        let mut walk = Walk { document, fonts, budget, kept: Vec::new(), shown: Shown::default() };
        let placement = [1, 0, 0, 1, 0, -PAGE_PITCH * self.pages].map(Object::Integer);
        walk.draw(&drawing, &placement, &resources, 0)?;
        self.operators.extend(Content { operations: walk.kept }.encode().map_err(damaged)?);
        self.operators.push(b'\n');
        self.pages += 1;
        Ok(walk.shown)
    }
}

/// The resources of a page and of its ancestors, nearest first.
fn resources_of(document: &Document, page: ObjectId) -> Vec<&Dictionary> {
    std::iter::successors(document.get_dictionary(page).ok(), |node| {
        document.get_dict_in_dict(node, b"Parent").ok()
    })
    .take(MAX_DEPTH)
    .filter_map(|node| document.get_dict_in_dict(node, b"Resources").ok())
    .collect()
}

fn content_of(stream: &Stream) -> Fallible<Vec<u8>> {
    if is_image(stream) {
        return Err(damaged("a picture stands in place of a page"));
    }
    stream.decompressed_content().map_err(damaged)
}

/// The lenient parser would stop at a fault without a word. The strict one trips over lines of comment.
fn operations_of(drawing: &[u8]) -> Fallible<Vec<Operation>> {
    let content = Content::decode_strict(drawing).or_else(|_| {
        let lines = drawing.split_inclusive(|&byte| byte == b'\n');
        let lines: Vec<_> = lines.filter(|line| !line.trim_ascii_start().starts_with(b"%")).collect();
        Content::decode_strict(&lines.concat())
    });
    Ok(content.map_err(damaged)?.operations)
}

struct Walk<'a> {
    document: &'a Document,
    fonts: &'a mut Fonts,
    budget: &'a mut Budget,
    kept: Vec<Operation>,
    shown: Shown,
}

impl<'a> Walk<'a> {
    /// Keeps the text of a page or form, placed by `matrix`. Names are looked up in `resources` in order.
    fn draw(
        &mut self,
        drawing: &[u8],
        matrix: &[Object],
        resources: &[&'a Dictionary],
        depth: usize,
    ) -> Fallible<()> {
        if ["BT", "Do", "BI"].iter().all(|operator| memmem::find(drawing, operator.as_bytes()).is_none()) {
            return Ok(());
        }
        if drawing.len() > MAX_DRAWING_BYTES || depth > MAX_DEPTH {
            let megabytes = MAX_DRAWING_BYTES >> 20;
            return Err(format!("a drawing is over {megabytes} MiB or nested more than {MAX_DEPTH} deep"));
        }
        self.keep("q", &[]);
        self.keep("cm", matrix);
        let mut saved_states = 1;
        for mut operation in operations_of(drawing)? {
            match (operation.operator.as_str(), &mut operation.operands[..]) {
                ("q", _) => saved_states += 1,
                ("Q", _) if saved_states > 1 => saved_states -= 1,
                ("BT" | "ET" | "cm" | "Tc" | "Tw" | "Tz" | "TL" | "Ts" | "Tm" | "Td" | "TD" | "T*", _) => {}
                ("Tj" | "TJ", [text]) => self.shown.text_bytes += text_bytes(text),
                ("'" | "\"", [.., text]) => {
                    self.shown.text_bytes += text_bytes(text);
                    self.keep("T*", &[]);
                    operation = Operation::new("Tj", vec![text.clone()]);
                }
                ("Tf", [name, _]) => match self.look_up(resources, b"Font", name) {
                    Some(font) => *name = self.fonts.name_of(self.document, font)?,
                    None => return Err(damaged("a font is missing")),
                },
                (operator, operands) => {
                    self.shown.has_picture |= operator == "BI";
                    if let ("Do", [name]) = (operator, operands) {
                        self.draw_object(name, resources, depth)?;
                    }
                    continue;
                }
            }
            self.kept.push(operation);
        }
        (0..saved_states).for_each(|_| self.keep("Q", &[]));
        Ok(())
    }

    fn draw_object(&mut self, name: &Object, resources: &[&'a Dictionary], depth: usize) -> Fallible<()> {
        let document = self.document;
        let object =
            self.look_up(resources, b"XObject", name).and_then(|object| document.dereference(object).ok());
        let Some((_, Object::Stream(form))) = object else { return Ok(()) };
        if is_image(form) {
            self.shown.has_picture = true;
            return Ok(());
        }
        let drawing = content_of(form)?;
        self.budget.spend(FORM_COST + drawing.len() as u64)?;
        let identity = [1, 0, 0, 1, 0, 0].map(Object::Integer);
        let matrix = form.dict.get(b"Matrix").and_then(Object::as_array).map_or(&identity[..], Vec::as_slice);
        let own = document.get_dict_in_dict(&form.dict, b"Resources").ok();
        self.draw(&drawing, matrix, &[own.as_slice(), resources].concat(), depth + 1)
    }

    fn look_up(&self, resources: &[&'a Dictionary], kind: &[u8], name: &Object) -> Option<&'a Object> {
        let (document, name) = (self.document, name.as_name().ok()?);
        resources
            .iter()
            .find_map(|&resources| document.get_dict_in_dict(resources, kind).ok()?.get(name).ok())
    }

    fn keep(&mut self, operator: &str, operands: &[Object]) {
        self.kept.push(Operation::new(operator, operands.to_vec()));
    }
}

fn text_bytes(text: &Object) -> usize {
    match text {
        Object::String(bytes, _) => bytes.len(),
        Object::Array(pieces) => pieces.iter().map(text_bytes).sum(),
        _ => 0,
    }
}
