//! The classical detector: unit bag-of-words vectors in hyperplane tables (Charikar 2002). It finds documents
//! that were handed in again with the same words in any order, and nothing that is only partly copied.

use lp_core::Control;
use rayon::prelude::*;

use super::counts::Counts;
use super::pair::Document;
use super::template::TemplateReader;
use super::{Checked, Error, Findings, Match, Result, Sources, refuse_long_texts};
use crate::{Bands, Family, Goal, Hyperplanes, TableIndex, Vector};

/// Sources whose vectors are in memory at once.
const SOURCES_PER_ROUND: usize = 1024;

/// Which angles the tables tell apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options<'a> {
    /// Texts whose words are not counted where a document or source has them.
    pub templates: &'a [&'a str],
    /// Pairs within this many degrees are matches.
    pub near: f64,
    /// Pairs beyond this many degrees should cost no work.
    pub far: f64,
    /// The accepted chance that a match is missed.
    pub miss: f64,
    /// The seed of the hyperplanes.
    pub seed: u64,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { templates: &[], near: 1.0, far: 10.0, miss: 1e-4, seed: 0 }
    }
}

/// The tables that were chosen, and what they promise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guarantee {
    /// The chance that one hyperplane leaves a pair at the near angle on the same side.
    pub p1: f64,
    /// The same at the far angle.
    pub p2: f64,
    /// The tables, and the hyperplanes of each.
    pub bands: Bands,
    /// The chance that a pair at the near angle shares no table.
    pub miss_probability: f64,
    /// The chance that a pair at the far angle shares one, and has its angle computed in vain.
    pub far_probability: f64,
}

/// Finds the pairs within the near angle. Each angle is exact. A match has no passages, and its coverage is the
/// share of the words that the other text has too.
pub fn check(
    texts: &[&str],
    sources: &Sources,
    options: &Options,
    control: &Control,
) -> Result<(Findings, Guarantee)> {
    refuse_long_texts(texts)?;
    refuse_long_texts(options.templates)?;
    let guarantee = choose_tables(options, texts.len())?;
    let template = options.templates.join("\n");
    let bags_of = |texts: &[&str]| -> Vec<Bag> {
        texts
            .par_iter()
            .map_init(
                || TemplateReader::new(&template),
                |reader, text| Bag::of(&Document::new(reader.read(text))),
            )
            .collect()
    };
    // The tables hold the documents, so that an archive of any size can stream past them.
    let documents = bags_of(texts);
    let mut index = TableIndex::with_bands(&Hyperplanes::Sparse, guarantee.bands, options.seed);
    index.insert(&vectors(&documents))?;

    let near = |first: usize, sources: &[Bag], are_peers: bool| -> Result<Vec<Match>> {
        let candidates = index.candidates(&vectors(sources))?.into_par_iter().zip(sources).enumerate();
        let matches = candidates.flat_map_iter(|(place, (candidates, bag))| {
            let (source, documents) = (first + place, &documents);
            let others = candidates
                .into_iter()
                .map(|document| document as usize)
                .filter(move |&document| !are_peers || document > source);
            others
                .filter_map(move |document| documents[document].compare(document, source, bag, options.near))
        });
        Ok(matches.collect())
    };
    let mut matches = Vec::new();
    match *sources {
        Sources::EachOther => matches = near(0, &documents, true)?,
        Sources::Archive { archive, .. } => {
            for first in (0..archive.len()).step_by(SOURCES_PER_ROUND) {
                if control.is_cancelled() {
                    return Err(Error::Interrupted);
                }
                let round =
                    (first..archive.len().min(first + SOURCES_PER_ROUND)).map(|source| archive.text(source));
                matches.extend(near(
                    first,
                    &bags_of(&round.collect::<std::result::Result<Vec<_>, _>>()?),
                    false,
                )?);
            }
        }
    }
    Ok((sum_up(&documents, matches, sources), guarantee))
}

fn choose_tables(&Options { near, far, miss, .. }: &Options, items: usize) -> Result<Guarantee> {
    if !(0.0 <= near && near < far && far <= 90.0) {
        return Err(Error::Options(format!(
            "the angles must have 0 ≤ near < far ≤ 90, and are {near} and {far}"
        )));
    }
    if !(0.0 < miss && miss < 1.0) {
        return Err(Error::Options(format!("the chance of a miss must lie between 0 and 1, and is {miss}")));
    }
    let goal = Goal { near: near.to_radians(), far: far.to_radians(), miss, items };
    let bands =
        Bands::choose(&Hyperplanes::Sparse, &goal).map_err(|error| Error::Options(error.to_string()))?;
    let [p1, p2] = [goal.near, goal.far].map(|angle| Hyperplanes::Sparse.collision_probability(angle));
    Ok(Guarantee {
        p1,
        p2,
        bands,
        miss_probability: bands.miss_probability(p1),
        far_probability: 1.0 - bands.miss_probability(p2),
    })
}

fn sum_up(documents: &[Bag], mut matches: Vec<Match>, sources: &Sources) -> Findings {
    let mut checked: Vec<_> = documents.iter().map(|bag| bag.checked.clone()).collect();
    matches.sort_unstable_by_key(|found| (found.document, found.source));
    matches.retain(|found| {
        let mut sides = vec![(found.document, found.coverage)];
        match sources {
            Sources::Archive { are_namesakes, .. } if are_namesakes(found.document, found.source) => {
                checked[found.document].own_entry = Some(found.source);
                return false;
            }
            Sources::Archive { .. } => {}
            Sources::EachOther => sides.push((found.source, found.source_coverage)),
        }
        for (document, coverage) in sides {
            let coverage = coverage.max(checked[document].coverage);
            (checked[document].coverage, checked[document].unmarked_coverage) = (coverage, coverage);
        }
        true
    });
    Findings { documents: checked, matches, ..Findings::default() }
}

/// Word counts, both exact and as a sparse vector.
struct Bag {
    checked: Checked,
    counts: Counts,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Bag {
    fn of(document: &Document) -> Self {
        let counts = Counts::of(&document.prose.words);
        let mut entries: Vec<_> = counts.iter().map(|(word, count)| (word as u32, count)).collect();
        // A fixed order of summation keeps the hashes the same from run to run.
        entries.sort_unstable();
        let (columns, values) = entries.into_iter().map(|(column, count)| (column, f64::from(count))).unzip();
        Self { checked: document.checked(), counts, columns, values }
    }

    fn compare(&self, document: usize, source: usize, other: &Self, near: f64) -> Option<Match> {
        let angle = self.counts.angle(&other.counts);
        (angle <= near).then(|| {
            let shared = self.counts.shared(&other.counts) as f64;
            let [coverage, source_coverage] = [&self.checked, &other.checked]
                .map(|text| shared / (text.words - text.template_words).max(1) as f64);
            Match {
                document,
                source,
                coverage,
                source_coverage,
                angle,
                passages: Vec::new(),
                repeats: Vec::new(),
            }
        })
    }
}

fn vectors(bags: &[Bag]) -> Vec<Vector<'_>> {
    bags.iter().map(|bag| Vector::Sparse(&bag.columns, &bag.values)).collect()
}
