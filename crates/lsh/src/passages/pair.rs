//! From the chains between a document and a source to the passages that are reported.

use std::ops::Range;
use std::sync::OnceLock;

use super::chain::Chain;
use super::counts::Counts;
use super::marks::Marks;
use super::prose::{IGNORED, Prose, Reader, inside, reaching, stretches};
use super::{Checked, Passage, Place};

/// What is left of a chain beside a better one is reported if it has this many matched words.
const SHORTEST_REMAINDER: usize = 6;

/// A document that is being checked. Most have no match, so what only a match needs is made on demand.
pub(super) struct Document<'t> {
    pub prose: Prose<'t>,
    /// The words that it takes from a template.
    ignored: Vec<Range<usize>>,
    marks: OnceLock<Marks>,
    counts: OnceLock<Counts>,
}

impl<'t> Document<'t> {
    pub fn new(prose: Prose<'t>) -> Self {
        let ignored = prose.words.iter().enumerate().filter(|&(_, &hash)| hash == IGNORED);
        let ignored = stretches(ignored.map(|(word, _)| word..word + 1), 1);
        Self { prose, ignored, marks: OnceLock::new(), counts: OnceLock::new() }
    }

    /// The number of its words that can match.
    pub fn own_words(&self) -> usize {
        self.prose.words.len() - self.ignored.iter().map(Range::len).sum::<usize>()
    }

    /// The share of the words that can match which lie in these places.
    pub fn share<'a>(&self, places: impl Iterator<Item = &'a Place>) -> f64 {
        let own = |words: &Range<usize>| words.len() - inside(&self.ignored, words);
        let covered: usize = stretches(places.map(|place| place.words.clone()), 1).iter().map(own).sum();
        covered as f64 / self.own_words().max(1) as f64
    }

    /// What is known of it before any comparison.
    pub fn checked(&self) -> Checked {
        Checked {
            words: self.prose.words.len(),
            template_words: self.prose.words.len() - self.own_words(),
            template: self.ignored.iter().map(|words| self.prose.bytes(words)).collect(),
            disguised: self.prose.disguised.iter().map(|&word| self.prose.bytes(&(word..word + 1))).collect(),
            ..Checked::default()
        }
    }

    /// The counts of all its words, a template's too.
    pub fn counts(&self) -> &Counts {
        self.counts.get_or_init(|| match self.ignored[..] {
            [] => Counts::of(&self.prose.words),
            _ => Counts::of(Reader::default().hashes(self.prose.text)),
        })
    }

    fn marks(&self) -> &Marks {
        self.marks.get_or_init(|| Marks::of(&self.prose))
    }

    /// The passages of `chains`, which are best first. `peer` is the source, if that is a document too.
    pub fn passages(
        &self,
        chains: Vec<Chain>,
        source: &Prose,
        peer: Option<&Self>,
        min_words: usize,
    ) -> Vec<Passage> {
        let chains = chains.into_iter().map(|chain| chain.without_strays(min_words));
        let pieces = without_overlaps(chains).into_iter().flat_map(|chain| self.cut_at_sections(chain));
        let passage = |chain: Chain| Passage {
            document: place(&self.prose, chain.runs.iter().map(|run| run.words.clone()), Some(self)),
            source: place(source, chain.runs.iter().map(|run| run.source.clone()), peer),
            matched_words: chain.matched(),
            group: None,
            chain,
        };
        pieces.flat_map(|chain| self.cut_at_quotations(chain, min_words)).map(passage).collect()
    }

    /// No passage holds a template's words, or reaches into or out of a bibliography.
    fn cut_at_sections(&self, chain: Chain) -> Vec<Chain> {
        let words = chain.words();
        let sections =
            [&self.ignored, &self.marks().bibliographies].into_iter().flat_map(|all| reaching(all, &words));
        let mut cuts: Vec<_> = sections.flat_map(|section| [section.start, section.end]).collect();
        if cuts.is_empty() {
            return vec![chain];
        }
        cuts.extend([words.start, words.end]);
        cuts.sort_unstable();
        // A chance word or two across a heading is no passage.
        let pieces = cuts.windows(2).filter_map(|cut| chain.within(&(cut[0]..cut[1])));
        pieces.filter(|piece| piece.matched() >= SHORTEST_REMAINDER / 2).collect()
    }

    /// A quotation that was fitted into borrowed text is a passage of its own. One that was copied along with
    /// the text around it lies inside a run, and stays there.
    fn cut_at_quotations(&self, chain: Chain, min_words: usize) -> Vec<Chain> {
        let is_quoted = |words: &Range<usize>| self.marks().is_quoted(words);
        let mut pieces: Vec<(bool, Chain)> = Vec::new();
        for runs in chain.runs.chunk_by(|a, b| is_quoted(&a.words) == is_quoted(&b.words)) {
            let piece = Chain { runs: runs.to_vec() };
            let stands_alone = is_quoted(&piece.words()) && piece.matched() >= min_words;
            match pieces.last_mut() {
                Some((false, earlier)) if !stands_alone => earlier.runs.extend(piece.runs),
                _ => pieces.push((stands_alone, piece)),
            }
        }
        let is_cut = pieces.len() > 1;
        pieces
            .into_iter()
            .map(|(_, piece)| piece)
            .filter(|piece| !is_cut || piece.matched() >= SHORTEST_REMAINDER)
            .collect()
    }
}

fn place(prose: &Prose, runs: impl Iterator<Item = Range<usize>>, examined: Option<&Document>) -> Place {
    let runs = stretches(runs, 1);
    let words = runs[0].start..runs[runs.len() - 1].end;
    Place {
        bytes: prose.bytes(&words),
        runs: runs.iter().map(|run| prose.bytes(run)).collect(),
        mark: examined.and_then(|document| document.marks().of_passage(prose, &words)),
        words,
    }
}

/// Gives each word of the document to the best chain that spans it. The result is in the document's order.
fn without_overlaps(chains: impl Iterator<Item = Chain>) -> Vec<Chain> {
    let (mut taken, mut kept): (Vec<Range<usize>>, Vec<Chain>) = Default::default();
    for chain in chains {
        let words = chain.words();
        let blocking = reaching(&taken, &words);
        let starts = std::iter::once(words.start).chain(blocking.iter().map(|other| other.end));
        let ends = blocking.iter().map(|other| other.start).chain([words.end]);
        let pieces = starts.zip(ends).filter_map(|(start, end)| chain.within(&(start..end)));
        for piece in pieces.filter(|piece| piece.matched() >= SHORTEST_REMAINDER).collect::<Vec<_>>() {
            taken.insert(taken.partition_point(|other| other.start < piece.words().start), piece.words());
            kept.push(piece);
        }
    }
    kept.sort_unstable_by_key(|chain| chain.words().start);
    kept
}
