//! Finds the test items whose words a text repeats: any run of n words of a long item, or all of a short one. This is
//! the n-gram overlap by which training corpora are decontaminated.
//!
//! Runs have several lengths, but each starts with [`SHORTEST_ITEM`] words, its *anchor*. A text is hashed at that one
//! length, and nearly all its places fail a filter that stays in the cache.
//!
//! ```
//! use lsh::ngrams::{Ngrams, Scanner};
//!
//! let ngrams = Ngrams::new(&["Who?", "How far is it to Rome?"], 13);
//! let mut scanner = Scanner::new(&ngrams);
//! assert_eq!(scanner.first_item("She asked: how far is it to ROME, then?"), Some(1));
//! assert_eq!(scanner.first_item("Who? How far is it to Paris?"), None);
//! assert_eq!([0, 1].map(|item| ngrams.has_leaked(item)), [None, Some(true)]);
//! ```

use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;
use lp_core::Lists;
use text::{LONGEST_SHINGLE, Words, extend_with_shingles};

/// Fewer words than these occur in innocent text.
pub const SHORTEST_ITEM: usize = 6;
/// One in so many places passes the filter by chance.
const BITS_PER_ANCHOR: usize = 64;

/// The runs of words of all test items, and which of them have been seen.
pub struct Ngrams {
    anchor: usize,
    filter: Vec<u64>,
    /// For each anchor, bit n − 1 is set if a run of n words starts with it.
    lengths: HashMap<u64, u64>,
    numbers: HashMap<u128, u32>,
    /// The first item with each different run, and whether a text had it.
    runs: Vec<(u32, AtomicBool)>,
    runs_of_items: Lists,
}

impl Ngrams {
    /// For runs of `length` words.
    ///
    /// # Panics
    /// If `length` is not from 1 to [`LONGEST_SHINGLE`], or there are 2³² runs.
    pub fn new(items: &[impl AsRef<str>], length: usize) -> Self {
        Self::with_several_texts(items.iter().map(|item| [item]), length)
    }

    /// As [`new`](Self::new), for items that leak with any of their texts.
    pub fn with_several_texts(
        items: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
        length: usize,
    ) -> Self {
        assert!((1..=LONGEST_SHINGLE).contains(&length), "a run has 1 to {LONGEST_SHINGLE} words");
        let (anchor, mut words, mut anchors) = (length.min(SHORTEST_ITEM), Words::default(), Vec::new());
        let (mut lengths, mut numbers) = (HashMap::<u64, u64>::default(), HashMap::default());
        let (mut runs, mut runs_of_items) = (Vec::new(), Lists::default());
        let mut own = Vec::new();
        for (item, texts) in (0..).zip(items) {
            for text in texts {
                let words = words.read(text.as_ref()).hashes();
                let length = words.len().clamp(anchor, length);
                anchors.clear();
                extend_with_shingles(words, anchor, &mut anchors);
                own.extend(words.windows(length).zip(&anchors).map(|(run, &start)| {
                    *lengths.entry(start).or_default() |= 1 << (length - 1);
                    *numbers.entry(hash(run)).or_insert_with(|| {
                        runs.push((item, AtomicBool::new(false)));
                        u32::try_from(runs.len() - 1).expect("there are fewer than 2³² runs")
                    })
                }));
            }
            runs_of_items.push(own.drain(..));
        }
        let mut filter = vec![0; (lengths.len() * BITS_PER_ANCHOR / 64).next_power_of_two()];
        for &start in lengths.keys() {
            let (word, bit) = place_in(&filter, start);
            filter[word] |= bit;
        }
        Self { anchor, filter, lengths, numbers, runs, runs_of_items }
    }

    /// Whether a text that was scanned had a run of this item. `None` if the item is too short to have any.
    pub fn has_leaked(&self, item: usize) -> Option<bool> {
        let runs = &self.runs_of_items[item as u32];
        (!runs.is_empty()).then(|| runs.iter().any(|&run| self.runs[run as usize].1.load(Ordering::Relaxed)))
    }
}

fn hash(run: &[u64]) -> u128 {
    twox_hash::XxHash3_128::oneshot(bytemuck::cast_slice(run))
}

#[inline(always)]
fn place_in(filter: &[u64], anchor: u64) -> (usize, u64) {
    ((anchor / 64) as usize & (filter.len() - 1), 1 << (anchor % 64))
}

/// The buffers of one thread.
pub struct Scanner<'a> {
    ngrams: &'a Ngrams,
    words: Words,
    anchors: Vec<u64>,
}

impl<'a> Scanner<'a> {
    /// One that looks for these runs.
    pub fn new(ngrams: &'a Ngrams) -> Self {
        Self { ngrams, words: Words::default(), anchors: Vec::new() }
    }

    /// The first item that shares a run with `text`. All that do count as leaked from now on.
    pub fn first_item(&mut self, text: &str) -> Option<u32> {
        let (Ngrams { anchor, filter, lengths, numbers, runs, .. }, mut first) = (self.ngrams, None::<u32>);
        let words = self.words.read(text).hashes();
        self.anchors.clear();
        extend_with_shingles(words, *anchor, &mut self.anchors);
        for (place, &start) in self.anchors.iter().enumerate() {
            let (word, bit) = place_in(filter, start);
            if filter[word] & bit == 0 {
                continue;
            }
            for length in lp_core::simd::set_bits(lengths.get(&start).copied().unwrap_or(0)) {
                if let Some(&run) = words[place..].get(..length + 1).and_then(|run| numbers.get(&hash(run))) {
                    let (item, is_seen) = &runs[run as usize];
                    is_seen.store(true, Ordering::Relaxed);
                    first = Some(first.map_or(*item, |first| first.min(*item)));
                }
            }
        }
        first
    }
}

#[test]
fn the_items_are_those_that_comparing_all_runs_finds() {
    let mut state = 1_u64;
    let mut text = |most: u64| {
        let mut next = || {
            state = crate::family::mix(state + 1);
            state
        };
        (0..next() % most).map(|_| ["a", "b", "c"][next() as usize % 3]).collect::<Vec<_>>()
    };
    for length in [4, 6, 8] {
        let (items, texts): (Vec<_>, Vec<_>) = (0..60).map(|_| (text(12), text(30))).unzip();
        let shares = |item: &[&str], text: &[&str]| {
            let run = item.len().min(length);
            run >= length.min(6)
                && item.windows(run).any(|ours| text.windows(run).any(|theirs| ours == theirs))
        };
        let ngrams = Ngrams::new(&items.iter().map(|item| item.join(" ")).collect::<Vec<_>>(), length);
        for text in &texts {
            let expected = items.iter().position(|item| shares(item, text)).map(|item| item as u32);
            assert_eq!(Scanner::new(&ngrams).first_item(&text.join(", ")), expected);
        }
        for (number, item) in items.iter().enumerate() {
            let expected = (item.len() >= length.min(6)).then(|| texts.iter().any(|text| shares(item, text)));
            assert_eq!(ngrams.has_leaked(number), expected);
        }
        assert!((0..items.len()).any(|item| ngrams.has_leaked(item) == Some(true)));
    }
}
