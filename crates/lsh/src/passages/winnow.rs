//! Winnowing (Schleimer, Wilkerson and Aiken 2003): of every [`WINDOW`] consecutive phrases of [`GRAM`] words,
//! the one with the least hash is a fingerprint. The choice depends on the window alone, so two texts that
//! share a window share its fingerprint. Saved archives depend on every detail here.

use lp_core::simd::{BLOCK, Extension, Instructions, Kernel, OutputBuffer};

/// The words in a fingerprint. Longer ones are rarer, and rewording leaves fewer of them whole.
pub const GRAM: usize = 4;
/// The phrases in a window; about 2 in `WINDOW + 1` become fingerprints.
pub const WINDOW: usize = 7;
/// A shared run of this many words has two shared fingerprints with no word in common: its first window ends
/// [`GRAM`] phrases before its last one starts.
pub const SURE_RUN: usize = 2 * (WINDOW + GRAM - 1);

/// The phrases of one text after another. It reuses its buffers.
#[derive(Default)]
pub(super) struct Winnower {
    phrases: Vec<u64>,
    ranks: Vec<u32>,
    least: Vec<u32>,
    chosen: OutputBuffer<u32>,
}

impl Winnower {
    /// Takes the next text, and returns the number of its phrases.
    pub fn read(&mut self, words: &[u64]) -> usize {
        self.phrases.clear();
        text::extend_with_shingles(words, GRAM, &mut self.phrases);
        self.phrases.len()
    }

    /// The key of the phrase that starts at `word`. It is independent of the rank, so keys are uniform.
    #[inline]
    pub fn key(&self, word: usize) -> u32 {
        self.phrases[word] as u32
    }

    /// Chooses the fingerprints.
    pub fn winnow(&mut self) {
        self.dispatch();
    }

    /// The first word of each fingerprint, in order. Phrases that tie are all chosen.
    pub fn chosen(&self) -> &[u32] {
        self.chosen.as_slice()
    }
}

impl Kernel for &mut Winnower {
    type Output = ();
    const EXTENSION: Option<Extension> = Some(Extension::Vbmi2);

    /// A phrase is least in some window exactly if it equals the greatest of the minima of its windows.
    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) {
        const REACH: usize = WINDOW - 1;
        let Winnower { phrases, ranks, least, chosen } = self;
        let padded = phrases.len().next_multiple_of(BLOCK);
        // Rank 0 is for padding: a window that reaches past either end has a minimum that no phrase equals.
        ranks.resize(padded + 2 * REACH, 0);
        for (rank, phrase) in ranks[REACH..].iter_mut().zip(&*phrases) {
            *rank = (phrase >> 32) as u32 | 1;
        }
        ranks[REACH + phrases.len()..].fill(0);
        least.resize(padded + REACH, 0);
        fold_windows(ranks, least, u32::min);

        chosen.clear();
        for start in (0..padded).step_by(BLOCK) {
            let (mut greatest, mut flags) = ([0; BLOCK], [0; BLOCK]);
            fold_windows(&least[start..], &mut greatest, u32::max);
            for ((flag, greatest), &rank) in
                flags.iter_mut().zip(greatest).zip(&ranks[REACH + start..][..BLOCK])
            {
                *flag = if (rank == greatest) & (rank != 0) { 0xff } else { 0 };
            }
            let mask = simd.top_bits(flags);
            simd.positions(mask, start as u32, chosen.spare_array());
            chosen.keep(mask.count_ones() as usize);
        }
    }
}

/// Fills `folded` with a fold of each window of `values`.
#[inline(always)]
fn fold_windows(values: &[u32], folded: &mut [u32], combine: impl Fn(u32, u32) -> u32) {
    let values = &values[..folded.len() + WINDOW - 1];
    for (folded, window) in folded.iter_mut().zip(values.array_windows::<WINDOW>()) {
        *folded = window[1..].iter().fold(window[0], |so_far, &value| combine(so_far, value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fingerprints_are_the_least_phrases_of_all_windows() {
        let mut winnower = Winnower::default();
        for (length, vocabulary) in (0..200).flat_map(|length| [(length, 2), (length, 1000)]) {
            let word =
                |place: u64| text::hash_word(&(text::hash_word(&place.to_string()) % vocabulary).to_string());
            winnower.read(&(0..length).map(word).collect::<Vec<_>>());
            let ranks: Vec<_> = winnower.phrases.iter().map(|phrase| phrase >> 32 | 1).collect();
            let mut expected = std::collections::BTreeSet::new();
            for (start, window) in ranks.windows(WINDOW).enumerate() {
                let least = window.iter().min().unwrap();
                expected.extend((start..start + WINDOW).filter(|&word| ranks[word] == *least));
            }
            winnower.winnow();
            assert!(winnower.chosen().iter().map(|&word| word as usize).eq(expected), "{length} words");
        }
    }
}
