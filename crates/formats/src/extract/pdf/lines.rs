//! From placed glyphs to lines of words.
//!
//! Lines keep the order in which they were drawn. Word processors, browsers and TeX draw in reading order, one
//! column after the other, and no guess from the geometry does as well.

use std::rc::Rc;

use unicode_bidi::{BidiClass, BidiInfo, Level, ParagraphBidiInfo, bidi_class};
use unicode_normalization::UnicodeNormalization;

use super::page::{Drawn, Placed, Point};
use crate::extract::flow::Flow;

/// A gap of more ems is a blank. TeX's tightest blank is 0.22, and its widest kern 0.11.
const MAX_KERN: f32 = 0.15;
/// A glyph that is more ems off the line starts a new one. Superscripts rise 0.4.
const MAX_RISE: f32 = 0.7;

/// A glyph, with its place along the line.
#[derive(Clone)]
struct Letter {
    text: Rc<str>,
    start: f32,
    end: f32,
    size: f32,
}

impl Letter {
    fn middle(&self) -> f32 {
        self.start.midpoint(self.end)
    }

    fn first(&self) -> char {
        self.text.chars().next().unwrap_or('\u{200b}')
    }
}

/// Appends the lines of a page.
pub(super) fn append(mut page: Drawn, flow: &mut Flow) {
    let dot = |a: Point, b: Point| a[0] * b[0] + a[1] * b[1];
    let (mut line, mut first, mut hidden_end) = (Vec::new(), None::<(Point, f32, f32)>, 0.0);
    for glyph in std::mem::take(&mut page.glyphs) {
        let is_visible = page.is_visible(&glyph);
        let Placed { text, origin, direction, width, size, .. } = glyph;
        let (start, offset) = (dot(origin, direction), dot(origin, [-direction[1], direction[0]]));
        let text = text.unwrap_or_else(|| "\u{fffd}".into());
        if !is_visible {
            let is_apart =
                (start - std::mem::replace(&mut hidden_end, start + width)).abs() > MAX_KERN * size;
            flow.hide(if is_apart { " " } else { "" });
            flow.hide(&text);
            continue;
        }
        let continues = first.is_some_and(|(line_direction, line_offset, line_size)| {
            dot(direction, line_direction) > 0.99
                && (offset - line_offset).abs() <= MAX_RISE * size.max(line_size)
        });
        if !continues {
            append_line(&mut line, flow);
            first = Some((direction, offset, size));
        }
        add(&mut line, Letter { text, start, end: start + width, size });
    }
    append_line(&mut line, flow);
}

fn add(line: &mut Vec<Letter>, letter: Letter) {
    let Some(last) = line.last_mut().filter(|last| letter.middle() < last.end && last.middle() < letter.end)
    else {
        return line.push(letter);
    };
    // The two lie on each other: TeX builds accented letters so, and some writers print twice for bold.
    match (combining(&last.text), combining(&letter.text)) {
        (Some(accent), None) => *last = Letter { text: accented(&letter.text, accent), ..letter },
        (None, Some(accent)) => last.text = accented(&last.text, accent),
        _ if last.text == letter.text && (last.start - letter.start).abs() < 0.1 * letter.size => {}
        _ => line.push(letter),
    }
}

/// The combining form of an accent that stands alone.
fn combining(accent: &str) -> Option<char> {
    match accent {
        "`" => Some('\u{300}'),
        "ˆ" | "^" => Some('\u{302}'),
        "~" => Some('\u{303}'),
        "ˉ" => Some('\u{304}'),
        "ˇ" => Some('\u{30c}'),
        "´" | "¨" | "¯" | "¸" | "˘" | "˙" | "˚" | "˛" | "˜" | "˝" => accent.nfkd().last(),
        _ => None,
    }
}

fn accented(base: &str, accent: char) -> Rc<str> {
    let base = base.chars().map(|letter| match letter {
        'ı' => 'i',
        'ȷ' => 'j',
        other => other,
    });
    base.chain([accent]).nfc().collect::<String>().into()
}

fn append_line(line: &mut Vec<Letter>, flow: &mut Flow) {
    let class =
        |letter: &Letter| if letter.text.is_ascii() { None } else { Some(bidi_class(letter.first())) };
    let right_to_left =
        line.iter().filter(|letter| matches!(class(letter), Some(BidiClass::R | BidiClass::AL))).count();
    if right_to_left == 0 {
        for_each_with_blanks(line, |text| flow.text.push_str(text));
    } else {
        // Such text is drawn in either order, but always placed as it is seen. Unicode's algorithm, which turns
        // reading order into that, also turns it back.
        let left_to_right = line.iter().filter(|letter| bidi_class(letter.first()) == BidiClass::L).count();
        let level = if right_to_left >= left_to_right { Level::rtl() } else { Level::ltr() };
        line.sort_by(|a, b| a.middle().total_cmp(&b.middle()));
        let mut texts = Vec::new();
        for_each_with_blanks(line, |text| texts.push(text));
        // A mark has the direction of its letter, which lies to its right.
        let stand_in = |text: &&str| text.chars().next().filter(|&first| bidi_class(first) != BidiClass::NSM);
        let seen: String = texts.iter().map(|text| stand_in(text).unwrap_or('א')).collect();
        let levels = ParagraphBidiInfo::new(&seen, Some(level)).reordered_levels_per_char(0..seen.len());
        flow.text.extend(BidiInfo::reorder_visual(&levels).into_iter().map(|place| texts[place]));
    }
    line.clear();
    flow.end_line();
}

/// Visits each text that is not empty, and a blank for each gap that has none.
fn for_each_with_blanks<'a>(line: &'a [Letter], mut visit: impl FnMut(&'a str)) {
    let (mut reached, mut is_after_blank) = (f32::MIN, true);
    for letter in line {
        let gap = letter.start - reached;
        let jumps_back = gap < -2.0 * letter.size;
        let is_blank = &*letter.text == " ";
        if (is_blank || jumps_back || gap > MAX_KERN * letter.size) && !is_after_blank {
            visit(" ");
            is_after_blank = true;
        }
        if !is_blank && !letter.text.is_empty() {
            visit(&letter.text);
            is_after_blank = false;
        }
        reached = if jumps_back { letter.end } else { reached.max(letter.end) };
    }
}
