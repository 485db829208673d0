//! Joins runs that lie near each other in both texts, as local sequence alignment joins its anchors.

use std::cmp::Reverse;
use std::ops::Range;

use super::GRAM;
use super::prose::{Prose, Reader, covered, reaching, shared, stretches};
use super::runs::{Run, Trigrams};

/// The most words between two runs of a chain, in either text.
const LONGEST_GAP: usize = 30;
/// How far back in the source the next run may start, so that sentences can change places.
const LONGEST_RETURN: usize = 2 * LONGEST_GAP;
/// A matched word makes up for this many words of gap. More finds heavier rewording, and more coincidences.
const WORD_SCORE: isize = 8;
/// The share of a passage's words that its score must reach, so that scattered trigrams make no passage.
const MIN_SCORE: f64 = 0.6;
/// A short run at the end of a chain is dropped if the gap beside it is this many times as long.
const STRAY_GAP: usize = 2;
/// Runs are filed by where they end in the source, in bins of this many words.
const BIN: usize = 32;
/// The most words in a gap whose letters are compared.
const LONGEST_RESPELT: usize = 6;
const NONE: u32 = u32::MAX;

/// Runs in the order of the document, which do not overlap there. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Chain {
    pub runs: Vec<Run>,
}

impl Chain {
    pub fn of(runs: impl IntoIterator<Item = Run>) -> Option<Self> {
        Some(Self { runs: runs.into_iter().collect() }).filter(|chain| !chain.runs.is_empty())
    }

    /// Its words in the document, gaps included.
    pub fn words(&self) -> Range<usize> {
        self.runs[0].words.start..self.runs[self.runs.len() - 1].words.end
    }

    /// The words in its runs.
    pub fn matched(&self) -> usize {
        self.runs.iter().map(|run| run.words.len()).sum()
    }

    /// The words of the source in its runs: a phrase that the document repeats counts once.
    fn matched_in_source(&self) -> usize {
        covered(self.runs.iter().map(|run| run.source.clone()))
    }

    /// The part whose words of the document lie in `words`.
    pub fn within(&self, words: &Range<usize>) -> Option<Self> {
        Self::of(self.runs.iter().filter_map(|run| run.within(words)))
    }

    /// Drops short runs that lie far out at either end, which are mostly chance, while `min_words` remain.
    pub fn without_strays(self, min_words: usize) -> Self {
        let (mut kept, mut matched) = (&self.runs[..], self.matched());
        let mut drops = |run: &Run, gap: usize| {
            let length = run.words.len();
            let drops = length <= GRAM && gap > STRAY_GAP * length && matched >= min_words + length;
            matched -= if drops { length } else { 0 };
            drops
        };
        while let [first, next, ..] = kept
            && drops(first, next.words.start - first.words.end)
        {
            kept = &kept[1..];
        }
        while let [.., previous, last] = kept
            && drops(last, last.words.start - previous.words.end)
        {
            kept = &kept[..kept.len() - 1];
        }
        Self { runs: kept.to_vec() }
    }

    /// Makes a run of each gap in which the texts have the same letters, as "well known" and "wellknown" do.
    fn close_respelt_gaps(&mut self, document: &Prose, source: &Prose, reader: &mut Reader) {
        let mut letters = |prose: &Prose, words: &Range<usize>| {
            reader.read(prose.excerpt(words)).iter().collect::<String>()
        };
        self.insert_between(|run, next| {
            let gap =
                Run { words: run.words.end..next.words.start, source: run.source.end..next.source.start };
            let lengths = [gap.words.len(), gap.source.len()];
            let is_same = lengths[0] != lengths[1]
                && lengths.iter().all(|length| (1..=LONGEST_RESPELT).contains(length))
                && letters(document, &gap.words) == letters(source, &gap.source);
            is_same.then_some(gap)
        });
    }

    /// Inserts runs between each run and the next for as long as `find` has one.
    fn insert_between(&mut self, mut find: impl FnMut(&Run, &Run) -> Option<Run>) {
        let mut filled: Vec<Run> = Vec::with_capacity(self.runs.len());
        for next in self.runs.drain(..) {
            while let Some(found) = filled.last().and_then(|run| find(run, &next)) {
                filled.push(found);
            }
            filled.push(next);
        }
        self.runs = filled;
    }
}

/// The first pair of words in the gap of both texts. Pairs are too common to start a chain, but inside one they
/// are what rewording has left.
fn pair_between(run: &Run, next: &Run, document: &[u64], source: &[u64]) -> Option<Run> {
    let gap = source.get(run.source.end..next.source.start)?;
    (run.words.end..).zip(document[run.words.end..next.words.start].windows(2)).find_map(|(word, pair)| {
        let place = run.source.end + gap.windows(2).position(|other| other == pair)?;
        Some(Run { words: word..word + 2, source: place..place + 2 })
    })
}

/// The best chain that ends in a run.
#[derive(Clone, Copy)]
struct Link {
    score: isize,
    previous: u32,
    next_in_bin: u32,
}

/// The chains that score well enough to have `min_words`, best first. No run is in two, but chains may overlap.
///
/// `runs` are in the order of their first word. The time is linear in their number, for ordinary text.
fn chains(runs: &[Run], source_words: usize, min_words: usize) -> Vec<Chain> {
    let links = link(runs, source_words);
    let min_score = (MIN_SCORE * min_words as f64) as isize * WORD_SCORE;
    let mut ends: Vec<usize> = (0..runs.len()).filter(|&run| links[run].score >= min_score).collect();
    ends.sort_by_key(|&run| Reverse(links[run].score));

    let mut is_used = vec![false; runs.len()];
    let chain_to = |end: usize| {
        let members = std::iter::successors(Some(end as u32), |&run| {
            Some(links[run as usize].previous).filter(|&run| run != NONE)
        });
        let members: Vec<_> =
            members.take_while(|&run| !std::mem::replace(&mut is_used[run as usize], true)).collect();
        let mut reached = 0;
        Chain::of(members.iter().rev().filter_map(|&run| {
            let run = &runs[run as usize];
            run.within(&(std::mem::replace(&mut reached, run.words.end)..usize::MAX))
        }))
    };
    ends.into_iter().filter_map(chain_to).collect()
}

fn link(runs: &[Run], source_words: usize) -> Vec<Link> {
    let mut bins = vec![NONE; source_words / BIN + 1];
    let mut links: Vec<Link> = Vec::with_capacity(runs.len());
    for run in runs {
        let mut best = (run.words.len() as isize * WORD_SCORE, NONE);
        let last_bin = ((run.source.start + LONGEST_RETURN) / BIN).min(bins.len() - 1);
        for head in &mut bins[run.source.start.saturating_sub(LONGEST_GAP) / BIN..=last_bin] {
            let (mut kept, mut current) = (NONE, *head);
            while current != NONE {
                let (earlier, Link { score, next_in_bin, .. }) =
                    (&runs[current as usize], links[current as usize]);
                if earlier.words.end + LONGEST_GAP >= run.words.start {
                    if let Some(gain) = gain(earlier, run).filter(|gain| score + gain > best.0) {
                        best = (score + gain, current);
                    }
                    kept = current;
                } else if kept == NONE {
                    // Too far behind for this run, and so for all later ones.
                    *head = next_in_bin;
                } else {
                    links[kept as usize].next_in_bin = next_in_bin;
                }
                current = next_in_bin;
            }
        }
        let next_in_bin = std::mem::replace(&mut bins[run.source.end / BIN], links.len() as u32);
        links.push(Link { score: best.0, previous: best.1, next_in_bin });
    }
    links
}

/// What `run` adds to the score of a chain that ends in `earlier`, if it may follow.
#[inline]
fn gain(earlier: &Run, run: &Run) -> Option<isize> {
    let gap = run.words.start as isize - earlier.words.end as isize;
    let source_gap = run.source.start as isize - earlier.source.end as isize;
    let repeated = (-gap).max(shared(&earlier.source, &run.source) as isize);
    let new_words = run.words.len() as isize - repeated;
    let is_near = (-(LONGEST_RETURN as isize)..=LONGEST_GAP as isize).contains(&source_gap);
    (is_near && new_words > 0).then(|| new_words * WORD_SCORE - gap.max(source_gap.abs()))
}

/// Aligns documents with one source after another. Keep one for each thread: it reuses its buffers.
#[derive(Default)]
pub(super) struct Aligner {
    pub reader: Reader,
    trigrams: Trigrams,
}

impl Aligner {
    /// Reads the source of the next alignments.
    pub fn source<'t>(&mut self, text: &'t str) -> Prose<'t> {
        let source = self.reader.prose(text);
        self.aim_at(&source);
        source
    }

    /// The same for a text that has been read.
    pub fn aim_at(&mut self, source: &Prose) {
        self.trigrams.read(&source.words);
    }

    /// The chains of `min_words` or more between the words `within` of `document` and `source`, best first.
    pub fn align(
        &mut self,
        document: &Prose,
        within: Range<usize>,
        source: &Prose,
        min_words: usize,
    ) -> Vec<Chain> {
        let mut runs = self.trigrams.runs(&source.words, &document.words, within);
        let chain = |runs: &[Run]| chains(runs, source.words.len(), min_words);
        // Weighing a run costs more than chaining it, so only those within a chain are weighed.
        let chained = stretches(chain(&runs).iter().map(Chain::words), 1);
        runs.retain(|run| !reaching(&chained, &run.words).is_empty() && run.is_significant(&document.words));
        let mut chains = chain(&runs);
        chains.retain_mut(|chain| {
            chain.close_respelt_gaps(document, source, &mut self.reader);
            chain.insert_between(|run, next| pair_between(run, next, &document.words, &source.words));
            chain.matched_in_source() >= min_words
        });
        chains
    }
}
