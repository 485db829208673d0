//! The page of `dedup`: how similar the removed documents were, and sample pairs with their differences marked.

use askama::Template;

/// Differences are looked for in at most this many words, from the first on.
const MAX_COMPARED: usize = 2000;
/// The unchanged words that are shown on each side of a difference.
const CONTEXT: usize = 12;
/// A sample ends after about this many bytes.
const MAX_SHOWN: usize = 2500;

/// The whole page.
#[derive(Template)]
#[template(path = "duplicates.html")]
pub struct Page {
    /// The summary, a sentence for each paragraph.
    pub scope: Vec<String>,
    /// From the least similar up.
    pub bands: Vec<Band>,
}

/// The removals in one range of similarities.
pub struct Band {
    /// Such as `0.8 to 0.85`.
    pub range: String,
    /// Their number.
    pub count: usize,
    /// A few of them.
    pub samples: Vec<Sample>,
}

/// One removal.
pub struct Sample {
    /// The ids of the kept and of the removed document.
    pub ids: [String; 2],
    /// Their similarity.
    pub similarity: f64,
    /// Their texts, if they are at hand.
    pub texts: Option<[String; 2]>,
}

/// A stretch of the two texts as one.
#[derive(Debug, PartialEq)]
enum Piece {
    Both(String),
    Kept(String),
    Removed(String),
    Omitted(usize),
}

impl Page {
    /// The HTML.
    pub fn html(&self) -> String {
        self.render().expect("a string takes any text")
    }

    fn width(&self, band: &Band) -> usize {
        (100 * band.count).div_ceil(self.bands.iter().map(|band| band.count).max().unwrap_or(0).max(1))
    }

    fn count_from(&self, place: &usize) -> usize {
        self.bands[*place..].iter().map(|band| band.count).sum()
    }
}

impl Sample {
    fn pieces(&self) -> Vec<Piece> {
        let Some([kept, removed]) = self.texts.as_ref().map(|texts| texts.each_ref().map(|text| words(text)))
        else {
            return Vec::new();
        };
        let (marked, mut pieces, mut shown) = (marked(&kept, &removed), Vec::new(), 0);
        let mut left = kept.len().max(removed.len());
        for run in marked.chunk_by(|a, b| a.0 == b.0) {
            let text = |words: &[(Side, &str)]| words.iter().map(|word| word.1).collect::<String>();
            let run = &run[..if run[0].0 == Side::Both { run.len() } else { run.len().min(MAX_SHOWN / 10) }];
            match run[0].0 {
                Side::Kept => pieces.push(Piece::Kept(text(run))),
                Side::Removed => pieces.push(Piece::Removed(text(run))),
                Side::Both if run.len() <= 3 * CONTEXT => pieces.push(Piece::Both(text(run))),
                Side::Both => pieces.extend([
                    Piece::Both(text(&run[..CONTEXT])),
                    Piece::Omitted(run.len() - 2 * CONTEXT),
                    Piece::Both(text(&run[run.len() - CONTEXT..])),
                ]),
            }
            shown += text(&run[..run.len().min(3 * CONTEXT)]).len();
            left = left.saturating_sub(if run[0].0 == Side::Removed { 0 } else { run.len() });
            if shown > MAX_SHOWN {
                pieces.extend((left > 0).then_some(Piece::Omitted(left)));
                break;
            }
        }
        pieces
    }
}

/// The words with the white space after them. Scripts without spaces are cut into characters.
fn words(text: &str) -> Vec<&str> {
    let mut words: Vec<&str> = Vec::new();
    let mut start = 0;
    for piece in text.split_inclusive(|character: char| {
        character.is_whitespace() || matches!(character, '\u{e00}'..='\u{eff}' | '\u{3000}'..='\u{9fff}')
    }) {
        match words.last_mut().filter(|_| piece.trim().is_empty()) {
            Some(last) => *last = &text[start - last.len()..start + piece.len()],
            None => words.push(piece),
        }
        start += piece.len();
    }
    words
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Both,
    Kept,
    Removed,
}

/// The words of both, each with the text that has it, by a longest common subsequence.
fn marked<'a>(kept: &[&'a str], removed: &[&'a str]) -> Vec<(Side, &'a str)> {
    let same = |a: &str, b: &str| a.trim_end() == b.trim_end();
    let start = kept.iter().zip(removed).take_while(|(a, b)| same(a, b)).count();
    let mut marked: Vec<_> = kept[..start].iter().map(|&word| (Side::Both, word)).collect();
    let is_cut = kept.len().max(removed.len()) > start + MAX_COMPARED;
    let [kept, removed] = [kept, removed].map(|words| &words[start..words.len().min(start + MAX_COMPARED)]);
    // The length of the common subsequence of what follows each pair of places.
    let mut common = vec![vec![0_u16; removed.len() + 1]; kept.len() + 1];
    for (a, b) in (0..kept.len()).rev().flat_map(|a| (0..removed.len()).rev().map(move |b| (a, b))) {
        common[a][b] = if same(kept[a], removed[b]) {
            common[a + 1][b + 1] + 1
        } else {
            common[a + 1][b].max(common[a][b + 1])
        };
    }
    let (mut a, mut b) = (0, 0);
    // Where the texts were cut, what is left over of one is no difference.
    while if is_cut { a < kept.len() && b < removed.len() } else { a < kept.len() || b < removed.len() } {
        let side = match (kept.get(a), removed.get(b)) {
            (Some(ours), Some(theirs)) if same(ours, theirs) => Side::Both,
            (Some(_), Some(_)) if common[a + 1][b] < common[a][b + 1] => Side::Removed,
            (Some(_), _) => Side::Kept,
            (None, _) => Side::Removed,
        };
        marked.push((side, if side == Side::Removed { removed[b] } else { kept[a] }));
        (a, b) = (a + usize::from(side != Side::Removed), b + usize::from(side != Side::Kept));
    }
    marked
}

#[test]
fn differences_are_marked_and_text_stays_text() {
    let texts = Some(["one <b> three  four".into(), "one two three four five".into()]);
    let sample = Sample { ids: ["<i>".into(), "b".into()], similarity: 0.8, texts };
    let expected = [Piece::Both("one ".into()), Piece::Kept("<b> ".into()), Piece::Removed("two ".into())];
    assert_eq!(sample.pieces()[..3], expected);
    assert_eq!(sample.pieces()[3..], [Piece::Both("three  four".into()), Piece::Removed("five".into())]);
    let html = Page {
        scope: Vec::new(),
        bands: vec![Band { range: "0.8".into(), count: 1, samples: vec![sample] }],
    }
    .html();
    assert!(html.contains("<ins>two </ins>") && !html.contains("<b>") && !html.contains("<i>"));
}
