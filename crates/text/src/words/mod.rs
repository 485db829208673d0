//! The words of a text: their hashes, their normalised spelling and their place in the original.

mod signs;
mod splitter;
#[cfg(test)]
mod tests;

use std::ops::Range;

use lp_core::simd::{Extension, Instructions, Kernel, OutputBuffer};

use crate::hash::{SHORT_WORD, hash_words};
use splitter::Splitter;

/// The most bytes in one text. Normalisation can make a text eleven times longer, and offsets have 32 bits.
pub const LONGEST_TEXT: usize = 256 << 20;

/// Words that are hashed in one loop: enough to outweigh its ends, few enough for the first-level cache.
const HASHED_TOGETHER: usize = 256;

/// Splits one text after another into words. Keep one for each thread: it reuses its buffers.
#[derive(Clone, Debug, Default)]
pub struct Words {
    splitter: Splitter,
    windows: Vec<[u64; 2]>,
    hashes: OutputBuffer<u64>,
}

impl Words {
    /// Replaces the words by those of `text`.
    ///
    /// # Panics
    /// If `text` is longer than [`LONGEST_TEXT`].
    pub fn read(&mut self, text: &str) -> &Self {
        Reading { words: self, text, has_signs: false }.dispatch();
        self
    }

    /// The hashes of the words of `text`, each mixed with the operators, signs, currency and emoji before it.
    pub(crate) fn hashes_with_signs(&mut self, text: &str) -> &[u64] {
        Reading { words: self, text, has_signs: true }.dispatch();
        self.hashes()
    }

    /// The number of words.
    pub fn len(&self) -> usize {
        self.hashes.count()
    }

    /// Whether the text has no word.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The [hash](crate::hash_word) of each word.
    pub fn hashes(&self) -> &[u64] {
        self.hashes.as_slice()
    }

    /// The whole text in NFKC and lower case, with its punctuation and white space.
    pub fn normalised(&self) -> &str {
        self.splitter.text()
    }

    /// The normalised spelling of the word at `index`.
    #[inline]
    pub fn word(&self, index: usize) -> &str {
        let [start, end] = self.bounds()[index];
        &self.normalised()[start as usize..end as usize]
    }

    /// The normalised spelling of each word.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len()).map(|index| self.word(index))
    }

    /// The bytes of the original text that each word came from. Words that came from one character, as the two
    /// of `½` do, share its bytes.
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        let mut origins = self.splitter.origins();
        self.bounds().iter().map(move |&[start, end]| origins.of(start).start..origins.of(end - 1).end)
    }

    /// Where in the original text each of `words` starts. Their numbers must rise.
    pub fn starts(&self, words: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
        let mut origins = self.splitter.origins();
        words.map(move |word| origins.of(self.bounds()[word][0]).start)
    }

    #[inline]
    fn bounds(&self) -> &[[u32; 2]] {
        self.splitter.edges.as_slice().as_chunks().0
    }
}

struct Reading<'a> {
    words: &'a mut Words,
    text: &'a str,
    has_signs: bool,
}

impl Kernel for Reading<'_> {
    type Output = ();
    const EXTENSION: Option<Extension> = Some(Extension::Vbmi2);

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) {
        assert!(self.text.len() <= LONGEST_TEXT, "a text may have at most {LONGEST_TEXT} bytes");
        let Words { splitter, windows, hashes } = self.words;
        windows.resize(HASHED_TOGETHER, [0; 2]);
        splitter.split(simd, self.text);
        let normalised = splitter.normalised.padded::<SHORT_WORD>();
        let bounds = splitter.edges.as_slice().as_chunks().0;
        hashes.clear();
        let words = hashes.spare(bounds.len() + 1);
        hash_words(normalised, bounds, windows, &mut words[..bounds.len()]);
        let count =
            if self.has_signs { signs::mix_in(simd, splitter.text(), bounds, words) } else { bounds.len() };
        hashes.keep(count);
    }
}
