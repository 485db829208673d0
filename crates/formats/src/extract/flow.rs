//! Text under nested styles, sorted into what a reader sees and what is hidden.

use foldhash::HashMap;

use super::{Extracted, Fallible, Omission};

/// Text of fewer points is a speck.
const MIN_POINTS: f32 = 1.6;
/// A colour whose every component is at least this bright cannot be told from the paper.
const MIN_WHITE: f32 = 0.94;
/// Of styles that are based on one another. It also ends a circle.
const MAX_ANCESTORS: usize = 32;

/// What a style says of its text. What it leaves open is inherited.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Style {
    pub is_quotation: bool,
    /// Whether white text would show.
    pub is_shaded: bool,
    pub is_hidden: Option<bool>,
    pub is_tiny: Option<bool>,
    pub is_white: Option<bool>,
}

impl Style {
    pub fn over(self, outer: Self) -> Self {
        Self {
            is_quotation: self.is_quotation || outer.is_quotation,
            is_shaded: self.is_shaded || outer.is_shaded,
            is_hidden: self.is_hidden.or(outer.is_hidden),
            is_tiny: self.is_tiny.or(outer.is_tiny),
            is_white: self.is_white.or(outer.is_white),
        }
    }

    /// Takes in a property as CSS and ODF spell it.
    pub fn set(&mut self, property: &str, value: &str) {
        match property {
            "color" => self.is_white = Some(names_white(value)),
            "background" | "background-color" | "background-image" | "bgcolor" => {
                self.is_shaded |= is_shading(value);
            }
            "display" if value == "none" => self.is_hidden = Some(true),
            "visibility" => self.is_hidden = Some(value == "hidden"),
            "opacity" if value.parse() == Ok(0.0) => self.is_hidden = Some(true),
            "font-size" => {
                let (number, unit) = value.split_at(value.find(char::is_alphabetic).unwrap_or(value.len()));
                let points = match unit {
                    "" | "pt" => 1.0,
                    "px" => 0.75,
                    _ => 12.0,
                };
                self.is_tiny = Some(number.parse().is_ok_and(|size: f32| is_tiny(size * points)));
            }
            _ => {}
        }
    }
}

pub(super) fn is_tiny(points: f32) -> bool {
    points < MIN_POINTS
}

/// Of red, green and blue, or of grey, each from 0 to 1.
pub(super) fn is_white(mut components: impl Iterator<Item = f32>) -> bool {
    components.all(|component| component >= MIN_WHITE)
}

/// Whether a colour, by name, in hexadecimal or as `rgb(…)`, does not show on paper.
pub(super) fn names_white(colour: &str) -> bool {
    let digits = colour.trim_start_matches('#');
    let byte = |value: Option<u8>| f32::from(value.unwrap_or(0)) / 255.0;
    match (digits.len(), u32::from_str_radix(digits, 16), colour.split_once('(')) {
        (6, Ok(rgb), _) => is_white(rgb.to_be_bytes()[1..].iter().map(|&value| byte(Some(value)))),
        (3, Ok(rgb), _) => rgb == 0xfff,
        (.., Some(("rgb" | "rgba", values))) => {
            let values = values.split([',', ' ', ')']).filter(|value| !value.is_empty());
            is_white(values.take(3).map(|value| byte(value.parse().ok())))
        }
        _ => matches!(colour, "white" | "transparent"),
    }
}

pub(super) fn is_shading(colour: &str) -> bool {
    !matches!(colour, "" | "auto" | "none") && !names_white(colour)
}

/// Whether a paragraph style is for quotations. Word and LibreOffice store these names in English.
pub(super) fn names_quotation(style: &str) -> bool {
    let name = style.to_ascii_lowercase();
    name.contains("quot") || name == "block text"
}

/// Named styles, each with the name of the one that it is based on.
#[derive(Default)]
pub(super) struct Styles(pub HashMap<String, (Style, String)>);

impl Styles {
    pub fn resolve(&self, name: &str) -> Style {
        let ancestors = std::iter::successors(self.0.get(name), |(_, parent)| self.0.get(parent));
        ancestors.take(MAX_ANCESTORS).fold(Style::default(), |inner, (outer, _)| inner.over(*outer))
    }
}

/// The text so far.
#[derive(Default)]
pub(super) struct Flow {
    pub text: String,
    hidden: String,
    /// The length of the text when some was last hidden.
    hidden_at: usize,
    pub style: Style,
    outer_styles: Vec<Style>,
}

impl Flow {
    pub fn open(&mut self, style: Style) {
        self.outer_styles.push(self.style);
        self.style = style.over(self.style);
    }

    pub fn close(&mut self) {
        self.style = self.outer_styles.pop().unwrap_or_default();
    }

    pub fn push(&mut self, piece: &str) {
        let Style { is_quotation, is_shaded, is_hidden, is_tiny, is_white } = self.style;
        if is_hidden == Some(true) || is_tiny == Some(true) {
            self.hide(piece);
        } else if is_white == Some(true) && !is_shaded {
            // White letters take up room, and are used in place of blanks.
            self.text.push(' ');
            self.hide(piece);
        } else {
            if is_quotation && self.is_at_line_start() {
                self.text.push_str("> ");
            }
            self.text.push_str(piece);
        }
    }

    pub fn hide(&mut self, piece: &str) {
        if std::mem::replace(&mut self.hidden_at, self.text.len()) < self.text.len() {
            self.hidden.push(' ');
        }
        self.hidden.push_str(piece);
    }

    pub fn is_at_line_start(&self) -> bool {
        self.text.is_empty() || self.text.ends_with('\n')
    }

    pub fn end_line(&mut self) {
        if !self.is_at_line_start() {
            self.text.push('\n');
        }
    }

    pub fn finish(self) -> Fallible<Extracted> {
        let hidden = Some(self.hidden.trim()).filter(|hidden| !hidden.is_empty());
        if !self.text.chars().any(char::is_alphanumeric) {
            return Err(if hidden.is_some() { "all its text is hidden" } else { "it holds no text" }.into());
        }
        let omissions = Vec::from_iter(hidden.map(|hidden| Omission::Hidden(hidden.into())));
        Ok(Extracted { text: self.text, omissions })
    }
}
