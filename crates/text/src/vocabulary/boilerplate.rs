//! Passages that many texts share, such as a licence or a footer.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

/// A shorter line or sentence, in bytes, can recur by chance. It goes with the longer one before it.
const MIN_LENGTH: usize = 30;
/// A passage is shared if it is in this many texts, and in one of every `ONE_IN`.
const MIN_TEXTS: usize = 3;
const ONE_IN: usize = 50;

/// The lines and sentences that many of some texts have.
#[derive(Clone, Debug, Default)]
pub struct Boilerplate(HashSet<u64>);

/// Each line or sentence, with its hash if it is long enough.
fn pieces(text: &str) -> impl Iterator<Item = (&str, Option<u64>)> {
    text.split_inclusive(['\n', '.', '!', '?']).map(|piece| {
        (piece, (piece.trim().len() >= MIN_LENGTH).then(|| FixedState::default().hash_one(piece.trim())))
    })
}

impl Boilerplate {
    /// Finds them on all threads.
    pub fn of(texts: &[&str]) -> Self {
        let distinct = |text: &&str| HashSet::from_iter(pieces(text).filter_map(|piece| piece.1));
        let mut counts = HashMap::<u64, usize>::default();
        for hash in texts.par_iter().flat_map_iter(distinct).collect::<Vec<u64>>() {
            *counts.entry(hash).or_default() += 1;
        }
        let least = MIN_TEXTS.max(texts.len() / ONE_IN);
        Self(counts.into_iter().filter(|&(_, count)| count >= least).map(|(hash, _)| hash).collect())
    }

    /// The text without them. `None` if it has none of them, or no passage of its own.
    pub fn strip(&self, text: &str) -> Option<String> {
        let (mut kept, mut is_shared, mut has_own) = (String::new(), false, false);
        for (piece, hash) in pieces(text).take_while(|_| !self.0.is_empty()) {
            is_shared = hash.map_or(is_shared, |hash| self.0.contains(&hash));
            has_own |= hash.is_some() && !is_shared;
            kept += if is_shared { "" } else { piece };
        }
        (has_own && kept.len() < text.len()).then_some(kept)
    }
}

#[test]
fn a_shared_passage_goes_unless_it_is_the_whole_text() {
    let licence = "This etext may be copied by anyone at no cost.\nSee 1.E.8.\n";
    let own = |number: usize| format!("The story number {number} is about other things. Yes.");
    let texts = [0, 1, 2].map(|number| licence.to_owned() + &own(number));
    let shared = Boilerplate::of(&texts.each_ref().map(String::as_str));
    assert_eq!([&*texts[1], licence, &own(7)].map(|text| shared.strip(text)), [Some(own(1)), None, None]);
}
