//! The index of documents' shingles, for the Jaccard distance and for `dedup --against`.

use formats::message;
use lp_core::{Control, Progress};
use lsh::minhash::{MinHash, Search, SetIndex};
use lsh::store::{self, Builder, Store};
use lsh::{Bands, Goal, Neighbour, Wanted};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use text::{Shingler, Shingling, Unit};

use super::{Fault, Method, Options};
use crate::Error;

const DEFAULT_THRESHOLD: f64 = 0.8;
const DEFAULT_RECALL: f64 = 0.999;
/// Tables are shaped to shut out documents with this share of the threshold's similarity.
const FAR_SHARE: f64 = 0.25;

/// The names of the [`Settings`]. Release 0.2.0 knows only the first, and so refuses an index in which signs count.
const RECORDS: [&str; 2] = ["jaccard", "jaccard.signed"];

/// What is stored beside the sets.
#[derive(Serialize, Deserialize)]
struct Settings {
    ngram: usize,
    characters: bool,
    /// The similarity that tables are made for.
    threshold: f64,
}

/// The shingles of documents.
pub struct Index {
    shingling: Shingling,
    threshold: f64,
    sets: SetIndex,
}

impl Index {
    /// How its documents were cut into shingles.
    pub fn shingling(&self) -> Shingling {
        self.shingling
    }

    /// The shingles of each document.
    pub fn sets(&self) -> &store::Ragged<u64> {
        self.sets.sets()
    }

    fn shingles(&self, texts: &[&str], control: &Control) -> Result<Vec<Vec<u64>>, Error> {
        control.report(Progress::stage("making shingles"));
        let shingler = || Shingler::new(self.shingling);
        let shingles = texts.par_iter().map_init(shingler, |shingler, text| {
            require_usable(text, control).map(|()| shingler.shingles(text).to_vec())
        });
        shingles.collect()
    }
}

/// Runs of `ngram` words or characters, five by default.
pub(crate) fn shingling(
    ngram: Option<usize>,
    characters: bool,
    words_only: bool,
) -> Result<Shingling, Error> {
    let unit = match (characters, words_only) {
        (true, _) => Unit::Characters,
        (_, true) => Unit::Words,
        _ => Unit::SignedWords,
    };
    let length = ngram.unwrap_or(Shingling::default().length());
    let refusal =
        || Error::invalid(message!("<ngram> must be from 1 to {}, not {}", text::LONGEST_SHINGLE, length));
    Shingling::new(unit, length).ok_or_else(refusal)
}

/// Fails if the run is cancelled, or a text that did not come through a reader is too long.
pub(crate) fn require_usable(text: &str, control: &Control) -> Result<(), Error> {
    if text.len() > text::LONGEST_TEXT {
        return Err(Error::invalid(format!("a document may have at most {} MiB", text::LONGEST_TEXT >> 20)));
    }
    if control.is_cancelled() { Err(Error::Interrupted) } else { Ok(()) }
}

fn tables(threshold: f64, options: &Options, items: usize) -> Result<Search, Error> {
    let recall = options.recall.unwrap_or(DEFAULT_RECALL);
    if !(recall > 0.0 && recall < 1.0) {
        return Err(Error::invalid(message!(
            "tables need a <recall> above 0 and under 1; <method=auto> misses nothing"
        )));
    }
    let goal = Goal { near: 1.0 - threshold, far: 1.0 - FAR_SHARE * threshold, miss: 1.0 - recall, items };
    Ok(Search::Tables { bands: Bands::choose(&MinHash, &goal).map_err(Error::invalid)?, seed: options.seed })
}

fn slices(sets: &[Vec<u64>]) -> Vec<&[u64]> {
    sets.iter().map(Vec::as_slice).collect()
}

impl Index {
    pub fn build(texts: &[&str], options: &Options, control: &Control) -> Result<Self, Fault> {
        let threshold = options.threshold.unwrap_or(DEFAULT_THRESHOLD);
        if !(threshold > 0.0 && threshold <= 1.0) {
            Err(Error::invalid(message!("<threshold> must be above 0 and at most 1, not {}", threshold)))?;
        }
        let search = match options.method {
            Method::Auto => Search::Inverted,
            Method::Tables => tables(threshold, options, texts.len())?,
            Method::Exact => Search::Scan,
        };
        let shingling = shingling(options.ngram, options.characters, options.words_only)?;
        let mut index = Self { shingling, threshold, sets: SetIndex::new(search) };
        index.add(texts, control)?;
        Ok(index)
    }

    pub fn open(store: &Store) -> Result<Self, Fault> {
        let is_signed = store.has(RECORDS[1]);
        let Settings { ngram, characters, threshold } = store.record(RECORDS[usize::from(is_signed)])?;
        let shingling = shingling(Some(ngram), characters, !is_signed).map_err(store::Error::damaged)?;
        Ok(Self { shingling, threshold, sets: SetIndex::open(store)? })
    }

    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) -> Result<(), Fault> {
        let (ngram, characters) = (self.shingling.length(), self.shingling.unit() == Unit::Characters);
        let name = RECORDS[usize::from(self.shingling.unit() == Unit::SignedWords)];
        builder.record(name, &Settings { ngram, characters, threshold: self.threshold });
        Ok(self.sets.store(builder)?)
    }

    pub fn add(&mut self, texts: &[&str], control: &Control) -> Result<(), Fault> {
        let sets = self.shingles(texts, control)?;
        control.report(Progress::stage("indexing"));
        Ok(self.sets.insert(&slices(&sets))?)
    }

    pub fn retain(&mut self, keep: &[bool]) -> Result<(), Fault> {
        Ok(self.sets.retain(keep)?)
    }

    pub fn query(
        &self,
        texts: &[&str],
        wanted: &Wanted,
        control: &Control,
    ) -> Result<Vec<Vec<Neighbour>>, Fault> {
        Ok(self.sets.query(&slices(&self.shingles(texts, control)?), wanted)?)
    }

    pub fn details(&self) -> Map<String, Value> {
        let unit = self.shingling.unit().name();
        let mut details = vec![("ngram", json!(self.shingling.length())), ("shingles_of", json!(unit))];
        details.push(("words_only", json!(self.shingling.unit() == Unit::Words)));
        details.push(("shingles", json!(self.sets().total())));
        match self.sets.search() {
            Search::Tables { bands, .. } => details.extend([
                ("threshold", json!(self.threshold)),
                ("bands", json!(bands.bands)),
                ("rows", json!(bands.rows)),
                ("miss_probability", json!(bands.miss_probability(self.threshold))),
            ]),
            Search::Inverted | Search::Scan => details.push(("miss_probability", json!(0.0))),
        }
        details.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}
