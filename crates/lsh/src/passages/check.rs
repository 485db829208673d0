//! The whole check: screen each document, align each source that remains, and sum up.

use std::sync::atomic::{AtomicUsize, Ordering};

use lp_core::{Control, Progress};
use rayon::prelude::*;

use super::chain::{Aligner, Chain};
use super::common::Common;
use super::counts::Counts;
use super::pair::Document;
use super::prose::{Prose, covered};
use super::screen::screen;
use super::template::TemplateReader;
use super::{
    Archive, Checked, Error, Findings, Match, Options, Place, Result, Sources, groups, refuse_long_texts,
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
        let screened = screen(&document.prose, archive, are_peers.then_some(number), options)?;
        Ok((document, screened))
    };
    let screened = (0..texts.len()).into_par_iter().map_init(|| TemplateReader::new(&template), screen_one);
    let (documents, (candidates, common)): (Vec<_>, (Vec<_>, Vec<_>)) = screened.collect::<Result<_>>()?;

    let comparison = Comparison { documents: &documents, common: &common, archive, sources, options };
    let (mut matches, own_entries) = comparison.align_all(&pairs(&candidates, are_peers), control)?;
    let mut checked = sum_up(&documents, &matches, are_peers);
    own_entries.into_iter().for_each(|(document, source)| checked[document].own_entry = Some(source));
    let groups = groups::gather(&mut matches, &documents, are_peers, options);
    Ok(Findings { documents: checked, matches, groups })
}

/// The pairs of a source and a document, each once and in order.
fn pairs(candidates: &[Vec<usize>], are_peers: bool) -> Vec<(usize, usize)> {
    let ordered = |source: usize, document: usize| {
        if are_peers && source > document { (document, source) } else { (source, document) }
    };
    let of_document = |(document, sources): (usize, &Vec<usize>)| {
        sources.iter().map(|&source| ordered(source, document)).collect::<Vec<_>>()
    };
    let mut pairs: Vec<_> = candidates.iter().enumerate().flat_map(of_document).collect();
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

struct Comparison<'a> {
    documents: &'a [Document<'a>],
    common: &'a [Common],
    archive: &'a Archive<'a>,
    sources: &'a Sources<'a>,
    options: &'a Options<'a>,
}

/// The matches, and the pairs of a document and its own entry.
type Outcome = (Vec<Match>, Vec<(usize, usize)>);

impl Comparison<'_> {
    fn align_all(&self, pairs: &[(usize, usize)], control: &Control) -> Result<Outcome> {
        /// A source is read again for every so many documents, so that threads share the work on a popular one.
        const DOCUMENTS_PER_TASK: usize = 32;
        let tasks: Vec<_> =
            pairs.chunk_by(|a, b| a.0 == b.0).flat_map(|same| same.chunks(DOCUMENTS_PER_TASK)).collect();
        let steps = Steps::new("aligning", tasks.len(), control);
        let outcomes = tasks.par_iter().map_init(Aligner::default, |aligner, pairs| {
            steps.take().and_then(|()| self.align(aligner, pairs))
        });
        let (matches, own_entries): (Vec<_>, Vec<_>) = outcomes.collect::<Result<_>>()?;
        let mut matches: Vec<_> = matches.into_iter().flatten().collect();
        matches.sort_unstable_by_key(|found| (found.document, found.source));
        Ok((matches, own_entries.concat()))
    }

    /// Aligns pairs that have one source.
    fn align(&self, aligner: &mut Aligner, pairs: &[(usize, usize)]) -> Result<Outcome> {
        let source = pairs[0].0;
        let prose = aligner.source(self.archive.text(source)?);
        let (mut outcome, mut counts) = (Outcome::default(), None);
        for &(_, number) in pairs {
            let document = &self.documents[number];
            let found =
                aligner.align(&document.prose, 0..document.prose.words.len(), &prose, self.options.min_words);
            if self.is_own_entry(number, source, &found) {
                outcome.1.push((number, source));
                continue;
            }
            let mut chains = Vec::new();
            for chain in found {
                if self.common[number].accepts(&chain, &document.prose.words, self.archive, self.options)? {
                    chains.push(chain);
                }
            }
            if !chains.is_empty() {
                let angle = document.counts().angle(counts.get_or_insert_with(|| Counts::of(&prose.words)));
                outcome.0.extend(self.describe(number, source, &prose, chains, angle));
            }
        }
        Ok(outcome)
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
    ) -> Option<Match> {
        let peer = matches!(self.sources, Sources::EachOther).then(|| &self.documents[source]);
        let checked = &self.documents[document];
        let passages = checked.passages(chains, prose, peer, self.options.min_words);
        let coverage = share(passages.iter().map(|passage| &passage.document), &checked.prose);
        let source_coverage = share(passages.iter().map(|passage| &passage.source), prose);
        (!passages.is_empty()).then_some(Match {
            document,
            source,
            coverage,
            source_coverage,
            angle,
            passages,
        })
    }
}

fn share<'a>(places: impl Iterator<Item = &'a Place>, text: &Prose) -> f64 {
    covered(places.map(|place| place.words.clone())) as f64 / text.words.len().max(1) as f64
}

/// Among peers nobody knows who copied, so a passage counts for both sides.
fn sum_up(documents: &[Document], matches: &[Match], are_peers: bool) -> Vec<Checked> {
    let mut places = vec![Vec::new(); documents.len()];
    for found in matches {
        places[found.document].extend(found.passages.iter().map(|passage| &passage.document));
        if are_peers {
            places[found.source].extend(found.passages.iter().map(|passage| &passage.source));
        }
    }
    let sum_up = |(Document { prose, .. }, places): (&Document, Vec<&Place>)| Checked {
        words: prose.words.len(),
        coverage: share(places.iter().copied(), prose),
        unmarked_coverage: share(places.into_iter().filter(|place| place.mark.is_none()), prose),
        own_entry: None,
    };
    documents.par_iter().zip(places).map(sum_up).collect()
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
