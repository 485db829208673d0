//! The parts of a document that declare themselves as borrowed: quotations and the bibliography.

use std::ops::Range;

use serde::Serialize;

use super::prose::{Prose, Reader, inside, stretches};

/// Quotation marks farther apart than this many bytes do not belong together.
const LONGEST_QUOTATION: usize = 4000;
/// After more bytes than this, an apostrophe as in `the students' view` ends no quotation.
const LONGEST_PHRASE: usize = 120;
/// Words that start with an apostrophe, besides years as in `'90s`.
const ELISIONS: [&str; 10] = ["tis", "twas", "til", "till", "em", "n", "t", "s", "cause", "bout"];
/// The most bytes in a line that can be a heading.
const LONGEST_HEADING: usize = 48;
/// A list of references has a year or a link for at most this many words; prose under such a heading has fewer.
const WORDS_PER_REFERENCE: usize = 50;
/// The share of a run that must be inside quotation marks. A run may spill over them by a chance word or two.
const QUOTED_SHARE: f64 = 0.8;

/// Headings, without their numbers, blanks and punctuation.
const BIBLIOGRAPHY_HEADINGS: &str = "bibliography selectedbibliography references referencelist listofreferences \
    referencescited workscited worksconsulted literaturecited literature sources literatur literaturverzeichnis \
    quellenverzeichnis bibliographie références référencesbibliographiques bibliografía bibliografia referencias \
    referências literatuur списоклитературы литература 参考文献";
/// The first words of the headings that follow a bibliography, or its entry in the table of contents.
const OTHER_HEADINGS: &str = "appendix appendices annex annexe anhang anexo chapter introduction abstract \
    acknowledgements acknowledgments declaration glossary";

/// How a document presents a passage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    /// Inside quotation marks or a Markdown block quote.
    Quoted,
    /// In a list of references.
    Bibliography,
}

/// The marked words of one document.
pub(super) struct Marks {
    quoted: Vec<Range<usize>>,
    pub bibliographies: Vec<Range<usize>>,
}

impl Marks {
    pub fn of(document: &Prose) -> Self {
        let words =
            |bytes: Vec<Range<usize>>| stretches(bytes.iter().map(|bytes| document.words_in(bytes)), 1);
        let mut quoted = quotations(document.text);
        quoted.extend(
            lines(document.text)
                .filter(|(_, line)| line.trim_start().starts_with('>'))
                .map(|(bytes, _)| bytes),
        );
        Self { quoted: words(quoted), bibliographies: words(bibliographies(document.text)) }
    }

    pub fn is_quoted(&self, words: &Range<usize>) -> bool {
        inside(&self.quoted, words) as f64 >= QUOTED_SHARE * words.len() as f64
    }

    /// The mark of a passage of `document`, which lies wholly inside or outside each bibliography.
    pub fn of_passage(&self, document: &Prose, words: &Range<usize>) -> Option<Mark> {
        let is_listed = 2 * inside(&self.bibliographies, words) > words.len();
        if is_listed && references(document.excerpt(words)) >= words.len() / WORDS_PER_REFERENCE {
            Some(Mark::Bibliography)
        } else {
            self.is_quoted(words).then_some(Mark::Quoted)
        }
    }
}

fn lines(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut end = 0;
    text.split_inclusive(['\n', '\r']).map(move |line| {
        end += line.len();
        (end - line.len()..end, line)
    })
}

/// The bytes between each opening mark and its closing one. A mark that is never closed quotes nothing.
fn quotations(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    // For each family its opening mark, and where the quotation and its last paragraph start.
    let mut open: [Option<(char, usize, usize)>; 4] = [None; 4];
    let marks = text.char_indices().filter_map(|(place, mark)| Some((place, mark, family(mark)?)));
    for (place, mark, family) in marks {
        let (earlier, later) = (&text[..place], &text[place + mark.len_utf8()..]);
        let (before, after) = (earlier.chars().next_back(), later.chars().next());
        let is_word = |character: Option<char>| character.is_some_and(char::is_alphanumeric);
        let is_blank = |character: Option<char>| character.is_none_or(char::is_whitespace);
        let opener = open[family].filter(|&(.., paragraph)| place - paragraph <= LONGEST_QUOTATION);
        let closes = opener.is_some_and(|(opener, start, _)| match (opener, mark) {
            (_, '\'' | '’') if place - start > LONGEST_PHRASE && ends_a_word(earlier, later) => false,
            ('“', '”') | ('„', '“' | '”') | ('«', '»') | ('»', '«') | ('「', '」') | ('『', '』') => {
                true
            }
            (_, '"' | '\'' | '’' | '”') | ('‚', '‘') => !is_blank(before) && !is_word(after),
            _ => false,
        });
        if let (true, Some((_, start, _))) = (closes, opener) {
            found.push(start..place);
            open[family] = None;
        } else if match mark {
            '\'' | '‘' if starts_an_elision(later) => false,
            '"' | '\'' | '”' | '»' => !is_word(before) && !is_blank(after),
            '’' | '」' | '』' => false,
            _ => true,
        } {
            // Each paragraph of a long quotation is opened, and only the last is closed.
            let continued = opener.filter(|&(opener, ..)| opener == mark && starts_a_paragraph(earlier));
            open[family] = Some((mark, continued.map_or(place, |(_, start, _)| start), place));
        }
    }
    found
}

/// Whether an apostrophe between these texts is part of its word, as in `students' view` and `goin' home`.
fn ends_a_word(earlier: &str, later: &str) -> bool {
    (earlier.ends_with('s') || earlier.ends_with("in")) && later.trim_start().starts_with(char::is_alphabetic)
}

fn starts_an_elision(later: &str) -> bool {
    let word = later.split(|character: char| !character.is_alphanumeric()).next().unwrap_or_default();
    let is_year = matches!(word.as_bytes(), [b'0'..=b'9', b'0'..=b'9'] | [b'0'..=b'9', b'0', b's']);
    is_year || ELISIONS.iter().any(|elision| elision.eq_ignore_ascii_case(word))
}

fn starts_a_paragraph(earlier: &str) -> bool {
    let sentence = earlier.trim_end();
    earlier[sentence.len()..].contains(['\n', '\r'])
        && sentence.ends_with(['.', '!', '?', ':', '…', ')', '。'])
}

/// Marks of different families nest.
fn family(mark: char) -> Option<usize> {
    match mark {
        '"' | '“' | '”' | '„' => Some(0),
        '\'' | '‘' | '’' | '‚' => Some(1),
        '«' | '»' | '「' | '」' => Some(2),
        '『' | '』' => Some(3),
        _ => None,
    }
}

/// The bytes from each heading of a bibliography to the next other heading.
fn bibliographies(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut start, mut reader) = (Vec::new(), None, Reader::default());
    let is_among = |headings: &str, words: &str| headings.split_whitespace().any(|heading| heading == words);
    let is_short = |line: &str| (1..=LONGEST_HEADING).contains(&line.trim().len());
    for (bytes, line) in lines(text).filter(|(_, line)| is_short(line)) {
        // A word with a full stop is the end of a sentence that was wrapped.
        if line.trim_end().ends_with(['.', ',']) {
            continue;
        }
        let is_number = |word: &&str| word.chars().all(|digit| digit.is_numeric() || "ivx".contains(digit));
        let words: Vec<_> = reader.read(line).iter().skip_while(is_number).collect();
        if is_among(BIBLIOGRAPHY_HEADINGS, &words.concat()) {
            start.get_or_insert(bytes.start);
        } else if start.is_some()
            && (line.starts_with('#') || words.first().is_some_and(|word| is_among(OTHER_HEADINGS, word)))
        {
            found.extend(start.take().map(|start| start..bytes.start));
        }
    }
    found.extend(start.map(|start| start..text.len()));
    found
}

/// The years and links in a text.
fn references(text: &str) -> usize {
    let is_year = |number: &&str| number.len() == 4 && ("1500".."2100").contains(number);
    text.split(|character: char| !character.is_ascii_digit()).filter(is_year).count()
        + text.matches("://").count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quoted(text: &str) -> Vec<String> {
        let document = Reader::default().prose(text);
        Marks::of(&document).quoted.iter().map(|words| document.excerpt(words).into()).collect()
    }

    #[test]
    fn quotations_are_found_in_every_style() {
        for style in
            ["\"{}\"", "“{}”", "„{}“", "« {} »", "»{}«", "”{}”", "'{}'", "‘{}’", "「{}」", "\n> {}\n"]
        {
            let text = format!("It's said: {} and so on.", style.replace("{}", "they don't, can’t know."));
            assert_eq!(quoted(&text), ["they don't, can’t know"], "{text}");
        }
    }

    #[test]
    fn a_stray_mark_quotes_nothing() {
        assert_eq!(quoted("A 5\" nail and the boys' \"open mark, then \"this\" only."), ["this"]);
        assert!(quoted(&format!("“never {} closed”", "far ".repeat(2000))).is_empty());
    }

    #[test]
    fn apostrophes_quote_nothing() {
        let copied = "copied words ".repeat(20);
        for (first, second) in [
            ("the '90s", "the boys'."),
            ("the ‘80s", "boys’ view"),
            ("'Tis", "so'."),
            ("'open", "boys' view"),
        ] {
            assert!(quoted(&format!("In {first} {copied} {second}")).is_empty(), "{first}");
        }
        assert_eq!(
            quoted(&format!("The 'boys' say '{copied}boys' view' (Lee)")),
            ["boys".into(), copied + "boys' view"]
        );
    }

    #[test]
    fn a_quotation_runs_on_through_paragraphs_that_open_it_again() {
        assert_eq!(quoted("So: “one.\n\n“two.\n“three.” No."), ["one.\n\n“two.\n“three"]);
        assert_eq!(quoted("So: \"one.\n\"two.\" No."), ["one.\n\"two"]);
        assert_eq!(quoted("So: “one.\n\n“two, and a wrapped\n“line” here"), ["line"]);
    }

    #[test]
    fn a_bibliography_runs_from_its_heading_to_the_next() {
        let text = "See the\nreferences.\nBody\n## 7. Works Cited:\nA (1999)\nAppendix B\nMore";
        let found: Vec<_> = bibliographies(text).into_iter().map(|bytes| &text[bytes]).collect();
        assert_eq!(found, ["## 7. Works Cited:\nA (1999)\n"]);
    }

    #[test]
    fn prose_under_such_a_heading_is_no_bibliography() {
        let text = format!("References\n{}", "plain words of a copied chapter ".repeat(20));
        let document = Reader::default().prose(&text);
        assert_eq!(Marks::of(&document).of_passage(&document, &(1..121)), None);
    }
}
