//! Runs the operators of a page, and notes where each glyph lands and what lies behind it.

use std::rc::Rc;

use foldhash::HashMap;
use hayro_syntax::content::UntypedIter;
use hayro_syntax::object::{self, Array, Dict, Name, Object, Stream};
use hayro_syntax::page::{Page, Resources};

use super::damaged;
use super::font::{Font, Fonts, plain};
use super::stream::expand;
use crate::extract::flow::{is_tiny, is_white};
use crate::extract::{Budget, Fallible};

/// Of forms; real files nest three or four.
const MAX_FORM_DEPTH: usize = 24;
/// Of glyphs on a page, and of saved states. A page of small print has 20,000 glyphs.
const MAX_ITEMS: usize = 1 << 20;
/// What each use of a form costs of the budget, so that empty forms cannot be drawn without end.
const FORM_COST: u64 = 256;
/// A page with more coloured shapes is a picture, in front of which any text may show.
const MAX_SHAPES: usize = 512;
/// The parser stops at a fault without a word, so this operator is appended, and must be reached.
const LAST_OPERATOR: &[u8] = b"Finished";

pub(super) type Point = [f32; 2];

/// An affine map, in the order of PDF's operands.
#[derive(Clone, Copy)]
struct Matrix([f32; 6]);

impl Matrix {
    const IDENTITY: Self = Self::translation([0.0; 2]);

    const fn translation([x, y]: Point) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y])
    }

    fn turn(self, [x, y]: Point) -> Point {
        [x * self.0[0] + y * self.0[2], x * self.0[1] + y * self.0[3]]
    }

    fn apply(self, point: Point) -> Point {
        let [x, y] = self.turn(point);
        [x + self.0[4], y + self.0[5]]
    }

    fn then(self, outer: Self) -> Self {
        let [a, b, c, d, e, f] = self.0;
        let ([a, b], [c, d], [e, f]) = (outer.turn([a, b]), outer.turn([c, d]), outer.apply([e, f]));
        Self([a, b, c, d, e, f])
    }
}

/// The least and the greatest corner of a box.
type Bounds = [Point; 2];
const EVERYWHERE: Bounds = [[f32::MIN; 2], [f32::MAX; 2]];
const NOWHERE: Bounds = [[f32::MAX; 2], [f32::MIN; 2]];

/// A glyph on the page. Lengths are in points.
pub(super) struct Placed {
    /// `None` if the font does not say.
    pub text: Option<Rc<str>>,
    pub origin: Point,
    /// The unit vector along its line.
    pub direction: Point,
    pub width: f32,
    pub size: f32,
    /// White, or not painted at all as the text over a scan is.
    needs_backdrop: bool,
}

/// What a page shows, in the order of drawing.
#[derive(Default)]
pub(super) struct Drawn {
    pub glyphs: Vec<Placed>,
    /// Pictures, and shapes that are not white.
    backdrops: Vec<Bounds>,
    has_image: bool,
}

impl Drawn {
    pub fn undecoded(&self) -> usize {
        self.glyphs.iter().filter(|glyph| glyph.text.is_none()).count()
    }

    /// Letters that were converted to outlines count as a picture.
    pub fn has_picture(&self) -> bool {
        self.has_image || self.backdrops.len() > MAX_SHAPES
    }

    pub fn is_visible(&self, glyph: &Placed) -> bool {
        let holds =
            |[low, high]: &Bounds| (0..2).all(|axis| (low[axis]..=high[axis]).contains(&glyph.origin[axis]));
        !is_tiny(glyph.size)
            && (!glyph.needs_backdrop
                || self.backdrops.len() > MAX_SHAPES
                || self.backdrops.iter().any(holds))
    }
}

/// The graphics state, as far as text depends on it.
#[derive(Clone)]
struct State {
    matrix: Matrix,
    font: Rc<Font>,
    size: f32,
    letter_spacing: f32,
    word_spacing: f32,
    stretch: f32,
    leading: f32,
    render_mode: u8,
    /// Whether the fill's colour space is grey or RGB, where 1 is no ink.
    is_additive: bool,
    is_white: bool,
    is_transparent: bool,
}

pub(super) fn draw(page: &Page, fonts: &mut Fonts, budget: &mut Budget) -> Fallible<Drawn> {
    let mut operators = Vec::new();
    let parts: Vec<Option<Stream>> = match page.raw().get("Contents") {
        Some(Object::Array(parts)) => {
            let mut resolved = parts.flex_iter();
            parts.raw_iter().map(|_| resolved.next()).collect()
        }
        None if page.raw().get_ref("Contents").is_none() => Vec::new(),
        part => vec![part.and_then(Object::into_stream)],
    };
    for part in parts {
        budget.spend(FORM_COST)?;
        operators.extend(expand(&part.ok_or_else(|| damaged("the page's content is missing"))?, budget)?);
        operators.push(b'\n');
    }
    let state = State {
        matrix: Matrix::IDENTITY,
        font: fonts.get(&Dict::empty(), budget),
        size: 12.0,
        letter_spacing: 0.0,
        word_spacing: 0.0,
        stretch: 1.0,
        leading: 0.0,
        render_mode: 0,
        is_additive: true,
        is_white: false,
        is_transparent: false,
    };
    let (line, drawn) = (Matrix::IDENTITY, Drawn::default());
    let mut pen = Pen { fonts, budget, drawn, state, line, cursor: line, path: NOWHERE };
    pen.run(operators, &[page.resources()])?;

    // What was typed into a form's fields, or onto the page.
    for note in page.raw().get::<Array>("Annots").iter().flat_map(Array::filter_iter::<Dict>) {
        let is_typed =
            note.get::<Name>("Subtype").is_some_and(|kind| matches!(&*kind, b"Widget" | b"FreeText"));
        let form = note.get::<Dict>("AP").filter(|_| is_typed).and_then(|looks| looks.get::<Stream>("N"));
        if let (Some(form), Some([x, y, ..])) = (form, note.get::<[f32; 4]>("Rect")) {
            pen.state.matrix = Matrix::translation([x, y]);
            pen.draw_object(&form, &[page.resources()])?;
        }
    }
    Ok(pen.drawn)
}

struct Pen<'a> {
    fonts: &'a mut Fonts,
    budget: &'a mut Budget,
    drawn: Drawn,
    state: State,
    /// Where the line of text started, and where its next glyph goes.
    line: Matrix,
    cursor: Matrix,
    path: Bounds,
}

impl Pen<'_> {
    /// Names are looked up in `resources` in order: those of a form, then those around it.
    fn run(&mut self, mut operators: Vec<u8>, resources: &[&Resources]) -> Fallible<()> {
        operators.push(b'\n');
        operators.extend(LAST_OPERATOR);
        let (mut instructions, first_state) = (UntypedIter::new(&operators), self.state.clone());
        let (mut saved, mut spans, mut numbers) = (Vec::new(), Vec::new(), Vec::new());
        let mut fonts = HashMap::<Vec<u8>, Rc<Font>>::default();
        while let Some(instruction) = instructions.next() {
            numbers.clear();
            let (mut name, mut last) = (None, None);
            for operand in instruction.operands() {
                match operand {
                    Object::Number(number) => numbers.push(number.as_f32()),
                    Object::Name(operand) => name = Some(operand),
                    _ => last = Some(operand),
                }
            }
            match (&**instruction.operator, name, last) {
                (LAST_OPERATOR, ..) => {
                    self.state = first_state;
                    return Ok(());
                }
                (b"q", ..) => saved.push(self.state.clone()),
                (b"Q", ..) => _ = saved.pop().map(|state| self.state = state),
                (b"Tf", Some(name), _) => {
                    if !fonts.contains_key(&**name) {
                        let font = resources.iter().find_map(|resources| resources.get_font(name));
                        fonts.insert(name.to_vec(), self.fonts.get(&font.unwrap_or_default(), self.budget));
                    }
                    (self.state.font, self.state.size) =
                        (fonts[&**name].clone(), *numbers.first().unwrap_or(&0.0));
                }
                (b"Tj" | b"TJ", _, Some(text)) => self.show(text),
                (b"'" | b"\"", _, Some(text)) => {
                    if let [words, letters] = numbers[..] {
                        (self.state.word_spacing, self.state.letter_spacing) = (words, letters);
                    }
                    self.start_line([0.0, -self.state.leading]);
                    self.show(text);
                }
                (b"Do", Some(name), _) => {
                    let object = resources.iter().find_map(|resources| resources.get_x_object(name));
                    object.map_or(Ok(()), |object| self.draw_object(&object, resources))?;
                }
                (b"gs", Some(name), _) => {
                    let opacity =
                        resources.iter().find_map(|all| all.get_ext_g_state(name)?.get::<f32>("ca"));
                    self.state.is_transparent =
                        opacity.map_or(self.state.is_transparent, |alpha| alpha < 0.03);
                }
                (b"cs", Some(name), _) => {
                    let space = resources.iter().find_map(|all| all.get_color_space(name)?.into_array());
                    let family = space.and_then(|space| space.iter::<Name>().next());
                    let family = family.as_ref().unwrap_or(name).as_str();
                    self.state.is_additive =
                        family == "ICCBased" || family.ends_with("Gray") || family.ends_with("RGB");
                    self.state.is_white = false;
                }
                (b"BMC" | b"BDC", ..) => spans.push((self.drawn.glyphs.len(), last.and_then(actual_text))),
                (b"EMC", ..) => {
                    if let Some((start, Some(text))) = spans.pop() {
                        let mut text = Some(text);
                        let glyphs = &mut self.drawn.glyphs[start..];
                        self.budget.spend(glyphs.len() as u64)?;
                        glyphs
                            .iter_mut()
                            .for_each(|glyph| glyph.text = Some(text.take().unwrap_or_default()));
                    }
                }
                (operator, ..) => self.apply(operator, &numbers),
            }
            if self.drawn.glyphs.len().max(saved.len()).max(spans.len()) > MAX_ITEMS {
                return Err(format!("it has more than {MAX_ITEMS} glyphs or nested groups"));
            }
        }
        Err(damaged("the page's content breaks off"))
    }

    /// The operators that take only numbers.
    fn apply(&mut self, operator: &[u8], numbers: &[f32]) {
        let state = &mut self.state;
        match (operator, numbers) {
            (b"cm", &[a, b, c, d, e, f]) => state.matrix = Matrix([a, b, c, d, e, f]).then(state.matrix),
            (b"BT", _) => (self.line, self.cursor) = (Matrix::IDENTITY, Matrix::IDENTITY),
            (b"Tm", &[a, b, c, d, e, f]) => [self.line, self.cursor] = [Matrix([a, b, c, d, e, f]); 2],
            (b"Td", &[x, y]) => self.start_line([x, y]),
            (b"TD", &[x, y]) => {
                state.leading = -y;
                self.start_line([x, y]);
            }
            (b"T*", _) => self.start_line([0.0, -self.state.leading]),
            (b"Tc", &[spacing]) => state.letter_spacing = spacing,
            (b"Tw", &[spacing]) => state.word_spacing = spacing,
            (b"Tz", &[percent]) => state.stretch = percent / 100.0,
            (b"TL", &[leading]) => state.leading = leading,
            (b"Tr", &[mode]) => state.render_mode = mode as u8,
            (b"k" | b"sc" | b"scn", [_, _, _, _]) => {
                state.is_white = is_white(numbers.iter().map(|ink| 1.0 - ink))
            }
            (b"g" | b"rg" | b"sc" | b"scn", _) => {
                state.is_additive |= operator.ends_with(b"g");
                state.is_white =
                    state.is_additive && !numbers.is_empty() && is_white(numbers.iter().copied());
            }
            (b"m" | b"l" | b"c" | b"v" | b"y", &[.., x, y]) => self.reach([x, y]),
            (b"re", &[x, y, width, height]) => {
                for corner in [[x, y], [x + width, y], [x, y + height], [x + width, y + height]] {
                    self.reach(corner);
                }
            }
            (b"f" | b"F" | b"f*" | b"B" | b"B*" | b"b" | b"b*", _) if !state.is_white => self.fill(),
            (b"f" | b"F" | b"f*" | b"B" | b"B*" | b"b" | b"b*" | b"S" | b"s" | b"n", _) => {
                self.path = NOWHERE
            }
            (b"sh", _) => {
                self.path = EVERYWHERE;
                self.fill();
            }
            (b"BI", _) => self.draw_image(),
            _ => {}
        }
    }

    fn reach(&mut self, point: Point) {
        let ([low, high], [x, y]) = (self.path, self.state.matrix.apply(point));
        self.path = [[low[0].min(x), low[1].min(y)], [high[0].max(x), high[1].max(y)]];
    }

    fn fill(&mut self) {
        let path = std::mem::replace(&mut self.path, NOWHERE);
        if self.drawn.backdrops.len() <= MAX_SHAPES {
            self.drawn.backdrops.push(path);
        }
    }

    fn draw_image(&mut self) {
        self.drawn.has_image = true;
        self.apply(b"re", &[0.0, 0.0, 1.0, 1.0]);
        self.fill();
    }

    fn draw_object(&mut self, object: &Stream, resources: &[&Resources]) -> Fallible<()> {
        self.budget.spend(FORM_COST)?;
        if object.dict().get::<Name>("Subtype").is_some_and(|kind| &*kind == b"Image") {
            self.draw_image();
            return Ok(());
        }
        if resources.len() > MAX_FORM_DEPTH {
            return Err(format!("its forms are nested more than {MAX_FORM_DEPTH} deep"));
        }
        let own = Resources::new(object.dict().get("Resources").unwrap_or_default());
        let resources: Vec<_> = std::iter::once(&own).chain(resources.iter().copied()).collect();
        let (operators, outer) = (expand(object, self.budget)?, self.state.matrix);
        self.state.matrix = object.dict().get("Matrix").map_or(Matrix::IDENTITY, Matrix).then(outer);
        self.run(operators, &resources)?;
        self.state.matrix = outer;
        Ok(())
    }

    fn start_line(&mut self, offset: Point) {
        self.line = Matrix::translation(offset).then(self.line);
        self.cursor = self.line;
    }

    /// Shows a string, or an array of strings and the gaps between them.
    fn show(&mut self, text: &Object) {
        let State { ref font, size, letter_spacing, word_spacing, stretch, render_mode, .. } = self.state;
        let (forward, upward) =
            if font.is_vertical { ([0.0, -1.0], [1.0, 0.0]) } else { ([stretch, 0.0], [0.0, 1.0]) };
        let matrix = self.cursor.then(self.state.matrix);
        let (step, [x, y]) = (matrix.turn(forward), matrix.apply([0.0; 2]));
        let [length, height] = [step, matrix.turn(upward)].map(|[x, y]| x.hypot(y));
        let direction = step.map(|part| part / length.copysign(size));
        let is_unseen = self.state.is_white || self.state.is_transparent;
        let needs_backdrop = matches!(render_mode, 3 | 7) || matches!(render_mode, 0 | 4) && is_unseen;

        let mut advance = 0.0;
        let mut show = |piece: &Object| match piece {
            Object::Number(gap) => {
                advance += gap.as_f32() / 1000.0 * if font.is_vertical { size } else { -size }
            }
            Object::String(string) => {
                let mut rest = string.as_bytes();
                // Some writers space out the last letter of a word and the first of the next, in place of a blank.
                let tracking = if rest.len() > 3 { letter_spacing } else { 0.0 };
                while let Some(glyph) = font.next(&mut rest).filter(|_| self.drawn.glyphs.len() <= MAX_ITEMS)
                {
                    self.drawn.glyphs.push(Placed {
                        text: glyph.text,
                        origin: [x + advance * step[0], y + advance * step[1]],
                        direction,
                        width: ((glyph.width * size + tracking) * length).abs(),
                        size: (font.em * size * height).abs(),
                        needs_backdrop,
                    });
                    advance +=
                        glyph.width * size + letter_spacing + if glyph.is_blank { word_spacing } else { 0.0 };
                }
            }
            _ => {}
        };
        match text {
            Object::Array(pieces) => pieces.iter().for_each(|piece| show(&piece)),
            _ => show(text),
        }
        self.cursor = Matrix::translation(forward.map(|part| part * advance)).then(self.cursor);
    }
}

/// The text that the glyphs of a marked span stand for, such as a ligature or a letter with its marks.
fn actual_text(properties: &Object) -> Option<Rc<str>> {
    let Object::Dict(properties) = properties else { return None };
    let text = properties.get::<object::String>("ActualText")?;
    // A byte-order mark overrides the encoding, which is near enough to PDF's own.
    Some(plain(&encoding_rs::WINDOWS_1252.decode(text.as_bytes()).0))
}
