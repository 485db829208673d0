//! The report of `dedup`.

use std::fmt;

use formats::documents::Format;
use lsh::dedup::Plan;
use serde::Serialize;
use text::Shingling;

use super::Options;
use crate::Body;
use crate::phrase::{count, percent};

/// What was compared, how, and what stays.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    /// Each format that the input had.
    pub formats: Vec<Format>,
    /// The least similarity of duplicates.
    pub threshold: f64,
    /// The length of a shingle.
    pub ngram: usize,
    /// `words` or `characters`.
    pub shingles_of: &'static str,
    /// The seed of the hashes.
    pub seed: u64,
    /// The index of earlier documents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<String>,
    /// The documents that were compared.
    pub documents: usize,
    /// Those that stay.
    pub kept: usize,
    /// Those that go.
    pub removed: usize,
    /// Those that go for a document of the index.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed_by_index: Option<usize>,
    /// The pairs at or above the threshold, if all were looked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pairs: Option<u64>,
    /// The records that gave no text, and were passed through. They are not among the documents.
    pub invalid: usize,
    /// The documents that hold nothing but white space.
    pub empty: usize,
    /// The documents whose id an earlier one has.
    pub repeated_ids: usize,
    /// The number of MinHash bands.
    pub bands: usize,
    /// The hashes in each.
    pub rows: usize,
    /// At most this is the chance that a pair at the threshold is overlooked, all filters included.
    pub miss_probability: f64,
}

impl Summary {
    pub(crate) fn new(options: &Options, shingling: Shingling, plan: &Plan) -> Self {
        Self {
            threshold: options.threshold,
            ngram: shingling.length(),
            shingles_of: shingling.unit().name(),
            seed: options.seed,
            against: options.against.as_ref().map(|path| path.display().to_string()),
            bands: plan.bands().bands,
            rows: plan.bands().rows,
            miss_probability: plan.miss_probability(),
            ..Self::default()
        }
    }
}

impl Body for Summary {
    const COMMAND: &'static str = "dedup";
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kept, removed, threshold, ngram, shingles_of, .. } = self;
        let share = percent(*removed as f64 / self.documents.max(1) as f64);
        writeln!(f, "Kept {kept} of {}; removed {removed} ({share}).", count(self.documents, "document"))?;
        if let (Some(index), Some(removed)) = (&self.against, self.removed_by_index) {
            writeln!(f, "Already in {index}: {removed}.")?;
        }
        if let Some(pairs) = self.pairs {
            writeln!(f, "Listed {}.", count(pairs as usize, "pair"))?;
        }
        if self.invalid > 0 {
            writeln!(f, "Passed {} through.", count(self.invalid, "invalid record"))?;
        }
        writeln!(
            f,
            "Each removal is verified: similarity {threshold} or more to a kept document, on runs of {ngram} {shingles_of}."
        )?;
        if self.miss_probability > 0.0 {
            writeln!(
                f,
                "A pair at the threshold is overlooked at most once in {:.0}.",
                self.miss_probability.recip().floor()
            )?;
        }
        Ok(())
    }
}
