//! A text as the words that are compared, with the place of each.

use std::ops::Range;

use super::joining::Joined;
use super::look_alikes::{has_mixed_word, unmask};

/// Stands for a word of a document that must match nothing. No real word is expected to have this hash.
pub(super) const IGNORED: u64 = 0;

/// Splits one text after another into mended words. Keep one for each thread: it reuses its buffers.
#[derive(Default)]
pub(super) struct Reader {
    joined: Joined,
    words: text::Words,
    /// The hashes of a text that has disguised words, and the places of these.
    unmasked: Vec<u64>,
    disguised: Vec<usize>,
}

impl Reader {
    pub fn read(&mut self, text: &str) -> &text::Words {
        self.words.read(self.joined.join(text))
    }

    /// Reads a text, and gives the hash of each word as it looks.
    pub fn hashes(&mut self, text: &str) -> &[u64] {
        self.read(text);
        self.disguised.clear();
        let joined = self.joined.last(text);
        if !self.joined.has_other_alphabets || !has_mixed_word(joined) {
            return self.words.hashes();
        }
        self.words.hashes().clone_into(&mut self.unmasked);
        let mut respelt = text::Words::default();
        for (place, word) in unmask(&Vec::from_iter(self.words.spans().map(|span| &joined[span]))) {
            if let [hash] = *respelt.read(&word).hashes() {
                self.unmasked[place] = hash;
                self.disguised.push(place);
            }
        }
        &self.unmasked
    }

    /// The bytes of the text last read that each word came from.
    fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        let mut origin = self.joined.origins();
        self.words.spans().map(move |span| origin(span.start)..origin(span.end - 1) + 1)
    }

    /// The first byte of each of these words, which are in rising order.
    pub fn starts(&self, words: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
        self.words.starts(words).map(self.joined.origins())
    }

    pub fn prose<'t>(&mut self, text: &'t str) -> Prose<'t> {
        let words = self.hashes(text).to_vec();
        Prose {
            text,
            words,
            disguised: self.disguised.clone(),
            spans: self.spans().map(|span| [span.start as u32, span.end as u32]).collect(),
        }
    }
}

/// A text with the hash and the place of each word.
pub(super) struct Prose<'t> {
    pub text: &'t str,
    pub words: Vec<u64>,
    /// The words that are spelt with look-alike letters.
    pub disguised: Vec<usize>,
    spans: Vec<[u32; 2]>,
}

impl<'t> Prose<'t> {
    /// The bytes from the first of these words to the last. There must be at least one.
    pub fn bytes(&self, words: &Range<usize>) -> Range<usize> {
        self.spans[words.start][0] as usize..self.spans[words.end - 1][1] as usize
    }

    /// The text of these words. There must be at least one.
    pub fn excerpt(&self, words: &Range<usize>) -> &'t str {
        &self.text[self.bytes(words)]
    }

    /// The words that start in these bytes.
    pub fn words_in(&self, bytes: &Range<usize>) -> Range<usize> {
        let before = |byte: usize| self.spans.partition_point(|span| (span[0] as usize) < byte);
        before(bytes.start)..before(bytes.end)
    }
}

/// The number of positions in both ranges.
pub(super) fn shared(a: &Range<usize>, b: &Range<usize>) -> usize {
    a.end.min(b.end).saturating_sub(a.start.max(b.start))
}

/// The number of positions in any of the ranges.
pub(super) fn covered(ranges: impl IntoIterator<Item = Range<usize>>) -> usize {
    stretches(ranges, 1).iter().map(Range::len).sum()
}

/// The longest stretches whose every position lies in at least `depth` of the ranges, in order.
pub(super) fn stretches(ranges: impl IntoIterator<Item = Range<usize>>, depth: usize) -> Vec<Range<usize>> {
    let mut edges: Vec<_> =
        ranges.into_iter().flat_map(|range| [(range.start, false), (range.end, true)]).collect();
    edges.sort_unstable();
    let (mut found, mut open, mut start) = (Vec::new(), 0, 0);
    for (position, is_end) in edges {
        if is_end && open == depth && start < position {
            found.push(start..position);
        }
        open = if is_end { open - 1 } else { open + 1 };
        if !is_end && open == depth {
            start = position;
        }
    }
    found
}

/// Those of the ordered, separate `stretches` that reach into `range`.
pub(super) fn reaching<'a>(stretches: &'a [Range<usize>], range: &Range<usize>) -> &'a [Range<usize>] {
    let later = &stretches[stretches.partition_point(|stretch| stretch.end <= range.start)..];
    &later[..later.partition_point(|stretch| stretch.start < range.end)]
}

/// The number of positions of `range` that lie in the ordered, separate `stretches`.
pub(super) fn inside(stretches: &[Range<usize>], range: &Range<usize>) -> usize {
    reaching(stretches, range).iter().map(|stretch| shared(stretch, range)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mended_words_point_into_the_original() {
        let text = "\u{feff}An ofﬁ-\n ce\u{200b} é\u{ad}té ½";
        let prose = Reader::default().prose(text);
        assert_eq!(prose.words, ["an", "office", "été", "1", "2"].map(text::hash_word));
        let spelt: Vec<_> = (0..5).map(|word| prose.excerpt(&(word..word + 1))).collect();
        assert_eq!(spelt, ["An", "ofﬁ-\n ce", "é\u{ad}té", "½", "½"]);
    }

    #[test]
    fn stretches_are_where_enough_ranges_overlap() {
        let ranges = [0..4, 2..6, 3..5, 6..8, 9..9];
        assert_eq!(stretches(ranges.clone(), 2), std::slice::from_ref(&(2..5)));
        assert_eq!(covered(ranges), 8);
        assert_eq!(inside(&[0..2, 4..6, 8..9], &(1..8)), 3);
    }
}
