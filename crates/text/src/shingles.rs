//! Shingles: the hashes of all runs of n words, or of n characters.

use lp_core::simd::{self, Simd, WithSimd, array_at};

use crate::Words;
use crate::hash::{hash_long, scramble};

/// The most units in a shingle. Past it, two places in a shingle would be rotated alike.
pub const LONGEST_SHINGLE: usize = 64;

/// Odd, so that each of 64 places in a shingle has its own rotation.
const ROTATION: u32 = 23;

/// Shingles that are built together, in registers.
const GROUP: usize = 16;

/// What a shingle is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// Words; punctuation is ignored.
    #[default]
    Words,
    /// Words, each with the operators, signs, currency and emoji before it; punctuation is ignored.
    SignedWords,
    /// Characters of the normalised text, in which each run of white space counts as one blank.
    Characters,
}

impl Unit {
    /// `words` or `characters`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Words | Self::SignedWords => "words",
            Self::Characters => "characters",
        }
    }
}

/// How a text becomes a set of shingles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shingling {
    unit: Unit,
    length: usize,
}

impl Shingling {
    /// Runs of `length` units, unless that is not from 1 to [`LONGEST_SHINGLE`].
    pub fn new(unit: Unit, length: usize) -> Option<Self> {
        (1..=LONGEST_SHINGLE).contains(&length).then_some(Self { unit, length })
    }

    /// What a shingle is made of.
    pub fn unit(self) -> Unit {
        self.unit
    }

    /// The number of units in a shingle.
    pub fn length(self) -> usize {
        self.length
    }
}

impl Default for Shingling {
    /// Five words.
    fn default() -> Self {
        Self { unit: Unit::Words, length: 5 }
    }
}

/// Turns one text after another into shingles. Keep one for each thread: it reuses its buffers.
///
/// ```
/// use text::{Shingler, Shingling};
///
/// let mut shingler = Shingler::new(Shingling::default());
/// assert_eq!(shingler.shingles("one two three four five six").len(), 2);
///
/// // A text that is shorter than a shingle has one, for which punctuation counts.
/// let short = shingler.shingles("I like C++").to_vec();
/// assert_eq!(shingler.shingles(" i  LIKE c++\n"), short);
/// assert_ne!(shingler.shingles("I like C#"), short);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Shingler {
    shingling: Shingling,
    words: Words,
    spaced: String,
    characters: Vec<u64>,
    shingles: Vec<u64>,
}

impl Shingler {
    /// One that makes shingles of this kind.
    pub fn new(shingling: Shingling) -> Self {
        Self { shingling, ..Self::default() }
    }

    /// The shingles of `text` in order, repeats included. There is always at least one.
    ///
    /// # Panics
    /// If `text` is longer than [`LONGEST_TEXT`](crate::LONGEST_TEXT).
    pub fn shingles(&mut self, text: &str) -> &[u64] {
        self.shingles.clear();
        let units = match self.shingling.unit {
            Unit::Words => self.words.read(text).hashes(),
            Unit::SignedWords => self.words.hashes_with_signs(text),
            Unit::Characters => {
                self.words.read(text);
                self.collapse_white_space();
                self.characters.clear();
                self.characters.extend(self.spaced.chars().map(|character| scramble(character.into())));
                &self.characters
            }
        };
        extend_with_shingles(units, self.shingling.length, &mut self.shingles);
        if self.shingles.is_empty() {
            self.collapse_white_space();
            self.shingles.push(hash_long(self.spaced.as_bytes()));
        }
        &self.shingles
    }

    fn collapse_white_space(&mut self) {
        self.spaced.clear();
        self.spaced.extend(self.words.normalised().split_whitespace().flat_map(|piece| [piece, " "]));
        self.spaced.pop();
    }
}

/// Appends the hash of each run of `length` hashes of `units`, in order; nothing if there are fewer.
///
/// # Panics
/// If `length` is not from 1 to [`LONGEST_SHINGLE`].
pub fn extend_with_shingles(units: &[u64], length: usize, shingles: &mut Vec<u64>) {
    assert!((1..=LONGEST_SHINGLE).contains(&length), "a shingle has 1 to {LONGEST_SHINGLE} units");
    let count = (units.len() + 1).saturating_sub(length);
    if count < GROUP {
        return shingles.extend(units.windows(length).map(|window| combine::<1>(window)[0]));
    }
    let before = shingles.len();
    shingles.resize(before + count, 0);
    simd::arch().dispatch(Combining { units, length, shingles: &mut shingles[before..] });
}

struct Combining<'a> {
    units: &'a [u64],
    length: usize,
    shingles: &'a mut [u64],
}

impl WithSimd for Combining<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let last = self.shingles.len() - GROUP;
        for group in 0..self.shingles.len().div_ceil(GROUP) {
            // The last group overlaps the one before.
            let start = last.min(group * GROUP);
            *array_at(self.shingles, start) =
                combine::<GROUP>(&self.units[start..start + GROUP + self.length - 1]);
        }
    }
}

/// The `N` shingles that together span `units`. The units are well mixed, so rotating and adding is enough.
#[inline(always)]
fn combine<const N: usize>(units: &[u64]) -> [u64; N] {
    let mut shingles = [0_u64; N];
    for window in units.array_windows::<N>() {
        for (shingle, &unit) in shingles.iter_mut().zip(window) {
            *shingle = shingle.rotate_left(ROTATION).wrapping_add(unit);
        }
    }
    shingles
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::hash_word;

    #[test]
    fn a_shingle_depends_only_on_its_own_words_on_every_instruction_set() {
        let units: Vec<u64> = (0..100).map(|word| hash_word(&word.to_string())).collect();
        for (length, count) in [1, 5, 64].into_iter().flat_map(|n| (0..100).map(move |count| (n, count))) {
            let (units, mut together, mut singly) = (&units[..count], Vec::new(), Vec::new());
            extend_with_shingles(units, length, &mut together);
            units.windows(length).for_each(|window| extend_with_shingles(window, length, &mut singly));
            assert_eq!(together, singly);
            for arch in simd::available().into_iter().filter(|_| singly.len() >= GROUP) {
                together.fill(0);
                arch.dispatch(Combining { units, length, shingles: &mut together });
                assert_eq!(together, singly);
            }
        }
    }

    /// Saved indexes hold these. The values come from a transcription of the formulas into Python.
    #[test]
    fn hashes_never_change() {
        assert_eq!(
            [hash_word("café"), hash_word("sixteen-byte-key")],
            [0x6d06_8a19_8fc1_71d2, 0x90ad_bc03_ff90_c579]
        );
        assert_eq!(Shingler::new(Shingling::default()).shingles("a b c d e"), [0x8e5d_2b36_8476_494a]);
    }

    /// By chance, a million 64-bit hashes collide once in thirty million tries.
    #[test]
    fn all_orders_of_similar_words_have_their_own_hash() {
        let words: Vec<u64> = (0..16).map(|word| hash_word(&format!("w{word}"))).collect();
        let shingle = |code: usize| combine::<1>(&[0, 4, 8, 12, 16].map(|shift| words[code >> shift & 15]));
        assert_eq!((0..1 << 20).map(shingle).collect::<HashSet<_>>().len(), 1 << 20);
    }

    #[test]
    fn signs_count_and_punctuation_does_not() {
        let mut shingler = Shingler::new(Shingling::new(Unit::SignedWords, 2).unwrap());
        let mut are_alike = |[a, b]: [&str; 2]| {
            let [a, b] = [a, b].map(|text| shingler.shingles(&format!("it is {text}")).to_vec());
            a == b
        };
        let different = [
            ["-500 $", "+500 $"],
            ["500 $", "500 €"],
            ["-5", "5"],
            ["a + b", "a - b"],
            ["👍", "👎"],
            ["C++ now", "C# now"],
            ["a != b", "a = b"],
            ["!a", "a"],
            ["a <= b", "a =< b"],
        ];
        let alike = [
            ["well-known", "well known"],
            ["\"so\", (yes)!", "“so” — yes…"],
            ["a+b", "a + b"],
            ["−5", "-5"],
            ["a ==== b", "a ======== b"],
        ];
        assert!(!different.into_iter().any(&mut are_alike) && alike.into_iter().all(&mut are_alike));
        assert_eq!(
            shingler.shingles("a b"),
            Shingler::new(Shingling::new(Unit::Words, 2).unwrap()).shingles("a b")
        );
    }

    #[test]
    fn character_shingles_keep_punctuation_and_collapse_white_space() {
        let mut shingler = Shingler::new(Shingling::new(Unit::Characters, 3).unwrap());
        let shingles = shingler.shingles("a+É b").to_vec();
        assert_eq!(shingles.len(), 3);
        assert_eq!(shingler.shingles("\tA+e\u{301} \n b "), shingles);
        assert_eq!(shingler.shingles("a-é b")[2], shingles[2]);
        assert_ne!(shingler.shingles("a-é b")[1], shingles[1]);
    }
}
