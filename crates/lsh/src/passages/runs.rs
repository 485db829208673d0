//! The verbatim runs that a document shares with one source.

use std::ops::Range;

use super::SURE_RUN;

/// The words of the shortest run.
const TRIGRAM: usize = 3;
/// The places in the source that one trigram of the document is tried at. This bounds the work on tables of
/// numbers; a run at a later place is still found through any rarer trigram in it.
const MAX_PLACES: usize = 4;
/// The entries of a slot that are looked at, since a rare trigram may share its slot with a frequent one.
const MAX_STEPS: usize = 32;
/// The inside of a run with more words than this still to come is not searched again.
const LONG_RUN: usize = 20;
/// The bits of the filter for each trigram; about one absent trigram in so many passes it.
const FILTER_BITS: usize = 16;
/// The trigrams of the document that are filtered at a time.
const BATCH: usize = 512;
/// A word's frequency is estimated from this many words on each side of a run, and is at least [`MIN_FREQUENCY`].
const SURROUNDINGS: usize = 32;
const MIN_FREQUENCY: f64 = 0.005;
/// A chain looks for its next run at about 2,000 pairs of places, so likelier runs would join up by chance.
const MAX_CHANCE: f64 = 2.5e-5;
const NONE: u32 = u32::MAX;

/// Words of a document, and the words of a source that are the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub words: Range<usize>,
    /// As many as `words`, unless the two texts split the same letters into words differently.
    pub source: Range<usize>,
}

impl Run {
    /// The part whose words of the document lie in `words`.
    pub fn within(&self, words: &Range<usize>) -> Option<Self> {
        let words = self.words.start.max(words.start)..self.words.end.min(words.end);
        if self.words.len() != self.source.len() {
            // Words that are split differently correspond only as a whole.
            return (words == self.words).then(|| self.clone());
        }
        let in_source = |word: usize| word - self.words.start + self.source.start;
        (!words.is_empty()).then(|| Self { source: in_source(words.start)..in_source(words.end), words })
    }

    /// Whether the run is too long, or its words too rare around it, to be chance. In a table of digits a short
    /// run is neither.
    pub fn is_significant(&self, document: &[u64]) -> bool {
        let Range { start, end } = self.words;
        let around = [
            &document[start.saturating_sub(SURROUNDINGS)..start],
            &document[end..document.len().min(end + SURROUNDINGS)],
        ];
        let frequency = |word: &u64| {
            let count = around.iter().copied().flatten().filter(|&other| other == word).count();
            (count as f64 / (2 * SURROUNDINGS) as f64).max(MIN_FREQUENCY)
        };
        end - start >= SURE_RUN || document[start..end].iter().map(frequency).product::<f64>() <= MAX_CHANCE
    }

    /// The same run with the texts exchanged.
    pub fn reversed(&self) -> Self {
        Self { words: self.source.clone(), source: self.words.clone() }
    }
}

/// The places of a source's trigrams. It reuses its buffers.
#[derive(Default)]
pub(super) struct Trigrams {
    hashes: Vec<u64>,
    /// A bit for each trigram, which turns most others away without a branch.
    filter: Vec<u64>,
    /// For each slot its first trigram, and for each trigram the next one in its slot.
    first: Vec<u32>,
    next: Vec<u32>,
}

impl Trigrams {
    pub fn read(&mut self, source: &[u64]) {
        self.hashes.clear();
        text::extend_with_shingles(source, TRIGRAM, &mut self.hashes);
        let slots = (2 * self.hashes.len()).next_power_of_two();
        self.filter.clear();
        self.filter.resize((slots * FILTER_BITS / 2).div_ceil(64), 0);
        self.first.clear();
        self.first.resize(slots, NONE);
        self.next.resize(self.hashes.len(), NONE);
        for (place, (&hash, next)) in self.hashes.iter().zip(&mut self.next).enumerate().rev() {
            *next = std::mem::replace(&mut self.first[hash as usize & (slots - 1)], place as u32);
            let (word, bit) = filter_place(hash, &self.filter);
            self.filter[word] |= bit;
        }
    }

    fn places(&self, hash: u64) -> impl Iterator<Item = usize> {
        let known = |place: u32| (place != NONE).then_some(place as usize);
        let first = self.first[hash as usize & (self.first.len() - 1)];
        std::iter::successors(known(first), move |&place| known(self.next[place]))
            .take(MAX_STEPS)
            .filter(move |&place| self.hashes[place] == hash)
            .take(MAX_PLACES)
    }

    /// Calls `visit` with the first word and the hash of each trigram that passes the filter.
    #[inline]
    fn for_each_likely(&self, document: &[u64], within: Range<usize>, mut visit: impl FnMut(usize, u64)) {
        let (mut hashes, mut likely) = (Vec::with_capacity(BATCH), [0_u16; BATCH]);
        for start in within.clone().step_by(BATCH) {
            hashes.clear();
            let words = &document[start..within.end.min(start + BATCH + TRIGRAM - 1)];
            text::extend_with_shingles(words, TRIGRAM, &mut hashes);
            let mut count = 0;
            for (offset, &hash) in (0..).zip(&hashes) {
                let (word, bit) = filter_place(hash, &self.filter);
                likely[count] = offset;
                count += usize::from(self.filter[word] & bit != 0);
            }
            likely[..count]
                .iter()
                .for_each(|&offset| visit(start + usize::from(offset), hashes[usize::from(offset)]));
        }
    }

    /// The runs between the words `within` of `document` and the `source` that was read, by their first word.
    pub fn runs(&self, source: &[u64], document: &[u64], within: Range<usize>) -> Vec<Run> {
        // The runs that may hold later trigrams too.
        let (mut runs, mut open): (Vec<Run>, Vec<Run>) = Default::default();
        let mut resumed = within.start;
        self.for_each_likely(document, within.clone(), |word, hash| {
            if word < resumed {
                return;
            }
            let floor = resumed.saturating_sub(LONG_RUN).max(within.start);
            open.retain(|run| run.words.end >= word + TRIGRAM);
            for place in self.places(hash) {
                if open.iter().any(|run| run.words.start + place == run.source.start + word) {
                    continue;
                }
                let back = common_length(document[floor..word].iter().rev(), source[..place].iter().rev());
                let ahead = TRIGRAM
                    + common_length(&document[word + TRIGRAM..within.end], &source[place + TRIGRAM..]);
                let run = Run { words: word - back..word + ahead, source: place - back..place + ahead };
                if ahead > TRIGRAM {
                    open.push(run.clone());
                }
                if ahead > LONG_RUN {
                    resumed = resumed.max(word + ahead - (TRIGRAM - 1));
                }
                let later = runs.iter().rev().take_while(|other| other.words.start > run.words.start).count();
                runs.insert(runs.len() - later, run);
            }
        });
        runs
    }
}

#[inline]
fn filter_place(hash: u64, filter: &[u64]) -> (usize, u64) {
    ((hash >> 32) as usize & (filter.len() - 1), 1 << (hash >> 58))
}

fn common_length<'a>(a: impl IntoIterator<Item = &'a u64>, b: impl IntoIterator<Item = &'a u64>) -> usize {
    a.into_iter().zip(b).take_while(|(a, b)| a == b).count()
}
