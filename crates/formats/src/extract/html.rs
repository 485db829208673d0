//! The text of a web page. Of its style sheets, only the rules for one element or one class are followed.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use foldhash::HashMap;
use html5gum::{DefaultEmitter, EndTag, StartTag, Token, Tokenizer};

use super::flow::{Flow, Style};
use super::{Extracted, Fallible, MAX_DEPTH, too_deep};
use crate::{Content, Result};

/// A page declares its encoding within so many bytes; Word's come later than the standard's 1,024.
const HEAD: usize = 4096;

pub(super) fn starts_a_page(bytes: &[u8]) -> bool {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start();
    let starts =
        |tag: &&str| bytes.get(..tag.len()).is_some_and(|at| at.eq_ignore_ascii_case(tag.as_bytes()));
    ["<!doctype html", "<html"].iter().any(starts)
}

pub(super) fn read(content: &Content) -> Result<Extracted> {
    let page = match declared_encoding(content.bytes()) {
        Some(_) => decode(content.bytes()),
        None => content.text()?,
    };
    let mut flow = Flow::default();
    append(&page, &mut flow).and_then(|()| flow.finish()).map_err(|cause| content.error(cause))
}

/// All that stands between the tags of a text, seen or not. `None` unless it has an end tag, a `<br` or a character
/// reference, since code and formulas have angle brackets too.
pub fn without_markup(text: &str) -> Option<String> {
    /// The letters of the longest references that are in common use.
    const LONGEST_NAME: usize = 8;
    let is_markup = |place: usize| match &text.as_bytes()[place..] {
        [b'<', b'/', letter, ..] => letter.is_ascii_alphabetic(),
        [b'<', b'b' | b'B', b'r' | b'R', after, ..] => !after.is_ascii_alphabetic(),
        [b'&', rest @ ..] => {
            let name = rest
                .iter()
                .take(LONGEST_NAME)
                .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'#');
            matches!(name.count(), length @ 2.. if rest.get(length) == Some(&b';'))
        }
        _ => false,
    };
    memchr::memchr2_iter(b'<', b'&', text.as_bytes()).find(|&place| is_markup(place))?;
    let mut plain = String::new();
    for token in Tokenizer::new(text).flatten() {
        match &token {
            Token::String(piece) => plain += &String::from_utf8_lossy(piece),
            Token::StartTag(StartTag { name, .. }) | Token::EndTag(EndTag { name, .. })
                if is_block(name) || name[..] == *b"br" =>
            {
                plain.push('\n')
            }
            _ => {}
        }
    }
    Some(plain).filter(|plain| plain.len() <= text::LONGEST_TEXT)
}

pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    declared_encoding(bytes).unwrap_or(UTF_8).decode(bytes).0
}

fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD)]).to_ascii_lowercase();
    let label = head.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    let label = label.split(['"', '\'', ';', '>', '/', ' ']).next()?;
    // Bytes in which the declaration can be read are not UTF-16, whatever it says.
    Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
}

/// The page in a web archive (RFC 2557), which is how some editors export to DOCX.
pub(super) fn append_mhtml(archive: &str, flow: &mut Flow) -> Fallible<()> {
    let archive = archive.replace("\r\n", "\n");
    let mut parts = archive.split("\n--").filter_map(|part| part.split_once("\n\n"));
    let (headers, body) = parts
        .find(|(headers, _)| headers.contains("text/html") && !headers.contains("multipart/"))
        .filter(|(headers, _)| !headers.contains("base64"))
        .ok_or("a part is a web archive that cannot be read; save it again in Word")?;
    if !headers.contains("quoted-printable") {
        return append(body, flow);
    }
    let mut pieces = body.split('=');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match (piece.get(..2).map(|digits| u8::from_str_radix(digits, 16)), piece.strip_prefix('\n')) {
            (Some(Ok(byte)), _) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            (_, Some(rest)) => bytes.extend(rest.bytes()),
            _ => bytes.extend("=".bytes().chain(piece.bytes())),
        }
    }
    append(&decode(&bytes), flow)
}

pub(super) fn append(page: &str, flow: &mut Flow) -> Fallible<()> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let (mut open, mut sheet) = (Vec::<Vec<u8>>::new(), Sheet::default());
    let close_from = |place: Option<usize>, open: &mut Vec<Vec<u8>>, flow: &mut Flow| {
        open.drain(place.unwrap_or(open.len())..).for_each(|_| flow.close());
    };
    for token in Tokenizer::new_with_emitter(page, emitter).flatten() {
        match token {
            Token::StartTag(tag) => {
                let name = &tag.name[..];
                if name == b"br" {
                    flow.text.push('\n');
                } else if is_block(name) {
                    flow.end_line();
                    // These need no end tag: a block ends a paragraph, and an item ends the item before.
                    for ended in [&b"p"[..], if is_item(name) { name } else { b"p" }] {
                        let block = open.iter().rposition(|other| is_block(other));
                        close_from(block.filter(|&place| open[place] == ended), &mut open, flow);
                    }
                }
                if !is_void(name) && !tag.self_closing {
                    flow.open(sheet.style_of(&tag));
                    open.push(name.into());
                }
                if open.len() > MAX_DEPTH {
                    return Err(too_deep());
                }
            }
            Token::EndTag(tag) => {
                close_from(open.iter().rposition(|other| other[..] == tag.name[..]), &mut open, flow);
                if is_block(&tag.name) {
                    flow.end_line();
                }
            }
            Token::String(piece) => {
                let piece = String::from_utf8_lossy(&piece);
                match open.last().map_or(&[][..], Vec::as_slice) {
                    b"style" => sheet.add(&piece),
                    b"script" | b"title" | b"noscript" | b"iframe" | b"option" => {}
                    _ if open.iter().any(|name| name == b"pre") => flow.push(&piece),
                    _ => push_collapsed(&piece, flow),
                }
            }
            _ => {}
        }
    }
    close_from(Some(0), &mut open, flow);
    flow.end_line();
    Ok(())
}

fn push_collapsed(piece: &str, flow: &mut Flow) {
    let mut collapsed = String::with_capacity(piece.len());
    let mut is_after_blank = flow.is_at_line_start() || flow.text.ends_with(' ');
    for character in piece.chars() {
        match (character.is_ascii_whitespace(), is_after_blank) {
            (true, true) => {}
            (true, false) => collapsed.push(' '),
            (false, _) => collapsed.push(character),
        }
        is_after_blank = character.is_ascii_whitespace();
    }
    if !collapsed.is_empty() {
        flow.push(&collapsed);
    }
}

#[rustfmt::skip]
fn is_block(name: &[u8]) -> bool {
    is_item(name) || matches!(name,
        b"address" | b"article" | b"aside" | b"blockquote" | b"body" | b"caption" | b"center" | b"details" | b"div"
        | b"dl" | b"figcaption" | b"figure" | b"footer" | b"form" | [b'h', b'1'..=b'6'] | b"header" | b"hr"
        | b"main" | b"nav" | b"ol" | b"p" | b"pre" | b"section" | b"summary" | b"table" | b"ul")
}

fn is_item(name: &[u8]) -> bool {
    matches!(name, b"li" | b"dd" | b"dt" | b"td" | b"th" | b"tr")
}

#[rustfmt::skip]
fn is_void(name: &[u8]) -> bool {
    matches!(name, b"area" | b"base" | b"br" | b"col" | b"embed" | b"hr" | b"img" | b"input" | b"link" | b"meta"
        | b"source" | b"track" | b"wbr")
}

/// The styles of selectors such as `p`, `.note` and `p.note`.
#[derive(Default)]
struct Sheet {
    rules: HashMap<String, Style>,
    /// Whether a rule that is not followed may put a colour behind any text.
    may_shade: bool,
}

impl Sheet {
    fn add(&mut self, css: &str) {
        let mut depth = 0_usize;
        for rule in css.split_inclusive('}') {
            let braces = rule.matches('{').count();
            let (selectors, declarations) = rule.trim_end_matches('}').rsplit_once('{').unwrap_or_default();
            let style = declared(declarations);
            for selector in selectors.split(',').map(str::trim) {
                let is_simple =
                    selector.chars().all(|letter| letter.is_alphanumeric() || "._-".contains(letter));
                // Deeper rules hold only under a condition, as those of `@media` do.
                if depth + braces == 1 && is_simple {
                    let known = self.rules.entry(selector.into()).or_default();
                    *known = style.over(*known);
                } else {
                    self.may_shade |= style.is_shaded;
                }
            }
            depth = (depth + braces).saturating_sub(1);
        }
    }

    fn style_of(&self, tag: &StartTag<()>) -> Style {
        let attribute =
            |name: &str| tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value));
        let name = String::from_utf8_lossy(&tag.name);
        let is_hidden = (attribute("hidden").is_some() || name == "template").then_some(true);
        let mut style = Style {
            is_quotation: name == "blockquote",
            is_shaded: self.may_shade,
            is_hidden,
            ..Style::default()
        };
        for property in ["color", "bgcolor"] {
            attribute(property).inspect(|value| style.set(property, &value.to_ascii_lowercase()));
        }
        let classes = attribute("class").unwrap_or_default();
        style.is_quotation |= classes.contains("MsoQuote") || classes.contains("MsoIntenseQuote");
        let of_classes =
            classes.split_whitespace().flat_map(|class| [format!(".{class}"), format!("{name}.{class}")]);
        let rules = std::iter::once(name.to_string())
            .chain(of_classes)
            .filter_map(|selector| self.rules.get(&selector));
        declared(&attribute("style").unwrap_or_default())
            .over(rules.fold(style, |outer, rule| rule.over(outer)))
    }
}

fn declared(declarations: &str) -> Style {
    let mut style = Style::default();
    for (property, value) in
        declarations.to_ascii_lowercase().split(';').filter_map(|one| one.split_once(':'))
    {
        style.set(property.trim(), value.trim().trim_end_matches("!important").trim_end());
    }
    style
}
