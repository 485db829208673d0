//! The whole check: screen each document, align each source that remains, and sum up.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use lp_core::{Control, Progress};
use rayon::prelude::*;

use super::chain::{Aligner, Chain};
use super::common;
use super::counts::Counts;
use super::pair::Document;
use super::prose::{Prose, covered, inside, stretches};
use super::screen::{Screened, screen};
use super::template::TemplateReader;
use super::{
    Archive, Checked, Error, Findings, Match, Options, Passage, Place, Result, Sources, groups,
    refuse_long_texts,
};

/// Finds the passages that each document shares with the sources.
///
/// Every verbatim run of [`Options::sure_run`] words is found, unless it is a template's, or is short and in
/// many sources, or is made of phrases that occur again and again: see `docs/plagiarism.md`. The result does
/// not depend on the number of threads, nor on whether the archive was saved.
pub fn check(texts: &[&str], sources: &Sources, options: &Options, control: &Control) -> Result<Findings> {
    options.validate()?;
    refuse_long_texts(texts)?;
    let peers;
    let archive = match *sources {
        Sources::Archive { archive, .. } => archive,
        Sources::EachOther => {
            peers = Archive::of(texts)?;
            &peers
        }
    };
    let are_peers = matches!(sources, Sources::EachOther);
    let template = options.templates.join("\n");

    let steps = Steps::new("screening", texts.len(), control);
    let screen_one = |reader: &mut TemplateReader, number: usize| -> Result<_> {
        steps.take()?;
        let document = Document::new(reader.read(texts[number]));
        let may_be_itself = |source: usize| match sources {
            Sources::Archive { are_namesakes, .. } => are_namesakes(number, source),
            Sources::EachOther => source == number,
        };
        let screened = screen(&document, archive, are_peers.then_some(number), &may_be_itself, options)?;
        Ok((document, screened))
    };
    let screened = (0..texts.len()).into_par_iter().map_init(|| TemplateReader::new(&template), screen_one);
    let (documents, screened): (Vec<_>, Vec<_>) = screened.collect::<Result<_>>()?;

    let comparison = Comparison { documents: &documents, screened: &screened, archive, sources, options };
    let Aligned { mut matches, own_entries, discounted } =
        comparison.align_all(&pairs(&screened, are_peers), control)?;
    let places = places(documents.len(), &matches, are_peers);
    let mut checked: Vec<_> = documents.par_iter().zip(&places).map(sum_up).collect();
    own_entries.into_iter().for_each(|(document, source)| checked[document].own_entry = Some(source));

    let mut uncounted: Vec<_> = screened.into_iter().map(|screened| screened.discounted).collect();
    discounted.into_iter().for_each(|(document, words)| uncounted[document].push(words));
    for (uncounted, places) in uncounted.iter_mut().zip(places).filter(|(words, _)| !words.is_empty()) {
        let counted = stretches(places.iter().map(|place| place.words.clone()), 1);
        *uncounted = stretches(uncounted.drain(..), 1);
        uncounted.retain(|words| words.len() - inside(&counted, words) >= options.min_words / 2);
    }
    let groups = groups::gather(&mut matches, &documents, are_peers, options);
    Ok(Findings { documents: checked, matches, groups, common: common::gather(uncounted, &documents) })
}

/// The pairs of a source and a document, each once and in order.
fn pairs(candidates: &[Screened], are_peers: bool) -> Vec<(usize, usize)> {
    let ordered = |source: usize, document: usize| {
        if are_peers && source > document { (document, source) } else { (source, document) }
    };
    let of_document = |(document, Screened { sources, .. }): (usize, &Screened)| {
        sources.iter().map(|&source| ordered(source, document)).collect::<Vec<_>>()
    };
    let mut pairs: Vec<_> = candidates.iter().enumerate().flat_map(of_document).collect();
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

struct Comparison<'a> {
    documents: &'a [Document<'a>],
    screened: &'a [Screened],
    archive: &'a Archive<'a>,
    sources: &'a Sources<'a>,
    options: &'a Options<'a>,
}

#[derive(Default)]
struct Aligned {
    matches: Vec<Match>,
    /// Pairs of a document and its own entry.
    own_entries: Vec<(usize, usize)>,
    /// Documents with words that would be a passage if they were not common.
    discounted: Vec<(usize, Range<usize>)>,
}

impl Comparison<'_> {
    fn align_all(&self, pairs: &[(usize, usize)], control: &Control) -> Result<Aligned> {
        /// A source is read again for every so many documents, so that threads share the work on a popular one.
        const DOCUMENTS_PER_TASK: usize = 32;
        let tasks: Vec<_> =
            pairs.chunk_by(|a, b| a.0 == b.0).flat_map(|same| same.chunks(DOCUMENTS_PER_TASK)).collect();
        let steps = Steps::new("aligning", tasks.len(), control);
        let outcomes = tasks.par_iter().map_init(Aligner::default, |aligner, pairs| {
            steps.take().and_then(|()| self.align(aligner, pairs))
        });
        let mut all = Aligned::default();
        for outcome in outcomes.collect::<Result<Vec<_>>>()? {
            all.matches.extend(outcome.matches);
            all.own_entries.extend(outcome.own_entries);
            all.discounted.extend(outcome.discounted);
        }
        all.matches.sort_unstable_by_key(|found| (found.document, found.source));
        Ok(all)
    }

    /// Aligns pairs that have one source.
    fn align(&self, aligner: &mut Aligner, pairs: &[(usize, usize)]) -> Result<Aligned> {
        let source = pairs[0].0;
        let prose = aligner.source(self.archive.text(source)?);
        let (mut outcome, mut counts, mut reverse) = (Aligned::default(), None, Aligner::default());
        for &(_, number) in pairs {
            let document = &self.documents[number];
            let found =
                aligner.align(&document.prose, 0..document.prose.words.len(), &prose, self.options.min_words);
            if self.is_own_entry(number, source, &found) {
                outcome.own_entries.push((number, source));
                continue;
            }
            let mut chains = Vec::new();
            let counts_all = self.peer(source).is_some() && self.screened[source].common.is_most;
            let common = &self.screened[number].common;
            for chain in found {
                if counts_all || common.accepts(&chain, &document.prose.words, self.archive, self.options)? {
                    chains.push(chain);
                } else {
                    outcome.discounted.push((number, chain.words()));
                }
            }
            if !chains.is_empty() {
                let angle = document.counts().angle(counts.get_or_insert_with(|| Counts::of(&prose.words)));
                outcome.matches.extend(self.describe(number, source, &prose, chains, angle, &mut reverse)?);
            }
        }
        Ok(outcome)
    }

    /// The source, if it is a document too.
    fn peer(&self, source: usize) -> Option<&Document<'_>> {
        matches!(self.sources, Sources::EachOther).then(|| &self.documents[source])
    }

    /// A name alone is not enough: two collections may both number their documents from 1.
    fn is_own_entry(&self, document: usize, source: usize, chains: &[Chain]) -> bool {
        let Sources::Archive { are_namesakes, .. } = self.sources else { return false };
        2 * covered(chains.iter().map(Chain::words)) >= self.documents[document].own_words()
            && are_namesakes(document, source)
    }

    fn describe(
        &self,
        document: usize,
        source: usize,
        prose: &Prose,
        chains: Vec<Chain>,
        angle: f64,
        reverse: &mut Aligner,
    ) -> Result<Option<Match>> {
        let (checked, peer) = (&self.documents[document], self.peer(source));
        let passages = checked.passages(chains, prose, peer, self.options.min_words);
        let coverage = checked.share(passages.iter().map(|passage| &passage.document));
        let repeats = self.repeats(document, source, &passages, reverse)?;
        let in_source = passages.iter().map(|passage| &passage.source).chain(&repeats);
        let source_coverage = match peer {
            Some(peer) => peer.share(in_source),
            None => {
                covered(in_source.map(|place| place.words.clone())) as f64 / prose.words.len().max(1) as f64
            }
        };
        Ok((!passages.is_empty()).then_some(Match {
            document,
            source,
            coverage,
            source_coverage,
            angle,
            passages,
            repeats,
        }))
    }

    /// Where else a peer has the `passages`. Each has only one place in it, so the rest of it is aligned in turn.
    fn repeats(
        &self,
        document: usize,
        source: usize,
        passages: &[Passage],
        aligner: &mut Aligner,
    ) -> Result<Vec<Place>> {
        let Some(peer) = self.peer(source) else { return Ok(Vec::new()) };
        let side = |place: fn(&Passage) -> &Place| {
            stretches(passages.iter().map(|passage| place(passage).words.clone()), 1)
        };
        let (here, there) = (side(|passage| &passage.document), side(|passage| &passage.source));
        let (checked, min_words) = (&self.documents[document], self.options.min_words);
        let starts = std::iter::once(0).chain(there.iter().map(|words| words.end));
        let ends = there.iter().map(|words| words.start).chain([peer.prose.words.len()]);
        let (mut chains, counts_all) = (Vec::new(), self.screened[document].common.is_most);
        aligner.aim_at(&checked.prose);
        for (start, end) in starts.zip(ends).filter(|(start, end)| end - start >= min_words) {
            for chain in aligner.align(&peer.prose, start..end, &checked.prose, min_words) {
                let is_repeat = chain.runs.iter().any(|run| inside(&here, &run.source) > 0);
                let common = &self.screened[source].common;
                if is_repeat
                    && (counts_all
                        || common.accepts(&chain, &peer.prose.words, self.archive, self.options)?)
                {
                    chains.push(chain);
                }
            }
        }
        let repeats = peer.passages(chains, &checked.prose, None, min_words);
        Ok(repeats.into_iter().map(|repeat| repeat.document).collect())
    }
}

/// The passages of each document. Among peers nobody knows who copied, so a passage counts for both sides.
fn places(documents: usize, matches: &[Match], are_peers: bool) -> Vec<Vec<&Place>> {
    let mut places = vec![Vec::new(); documents];
    for found in matches {
        places[found.document].extend(found.passages.iter().map(|passage| &passage.document));
        if are_peers {
            places[found.source]
                .extend(found.passages.iter().map(|passage| &passage.source).chain(&found.repeats));
        }
    }
    places
}

fn sum_up((document, places): (&Document, &Vec<&Place>)) -> Checked {
    Checked {
        coverage: document.share(places.iter().copied()),
        unmarked_coverage: document.share(places.iter().copied().filter(|place| place.mark.is_none())),
        ..document.checked()
    }
}

/// Counts the steps of a stage that runs on several threads.
struct Steps<'a> {
    progress: Progress,
    done: AtomicUsize,
    total: usize,
    control: &'a Control,
}

impl<'a> Steps<'a> {
    fn new(stage: &'static str, total: usize, control: &'a Control) -> Self {
        Self { progress: Progress::stage(stage), done: AtomicUsize::new(0), total, control }
    }

    fn take(&self) -> Result<()> {
        self.control.report(self.progress.steps(self.done.fetch_add(1, Ordering::Relaxed), self.total));
        if self.control.is_cancelled() { Err(Error::Interrupted) } else { Ok(()) }
    }
}
