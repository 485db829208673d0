//! The report of `dedup`.

use std::fmt;

use formats::documents::Format;
use formats::excerpt;
use lsh::dedup::Plan;
use serde::Serialize;
use text::{Shingling, Unit};

use super::{Metric, Options};
use crate::Body;
use crate::phrase::{count, percent};

/// What was compared, how, and what stays.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// Each format that the documents had.
    pub formats: Vec<Format>,
    /// What was compared.
    pub metric: Metric,
    /// The least similarity of duplicates.
    pub threshold: f64,
    /// How pairs were found.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// The seed of the hashes.
    pub seed: u64,
    /// What decided which copy stays, if not the order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_by: Option<String>,
    /// The first index of earlier documents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<String>,
    /// Each index, with the documents that go for one of its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<Indexed>,
    /// The documents that were compared.
    pub documents: usize,
    /// Those that stay.
    pub kept: usize,
    /// Those that go.
    pub removed: usize,
    /// Those that go for a document of any index.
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
    /// The kept documents for which the most others go.
    pub largest_groups: Vec<Group>,
    /// Whether there were too many groups to count them all, so that one may be larger than it says.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub groups_are_least: bool,
}

/// How pairs were found, and how many may have been overlooked.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Comparison {
    /// By MinHash.
    Shingles {
        /// The length of a shingle.
        ngram: usize,
        /// `words` or `characters`.
        shingles_of: &'static str,
        /// Whether operators, signs, currency and emoji were ignored.
        words_only: bool,
        /// The number of bands.
        bands: usize,
        /// The hashes in each.
        rows: usize,
        /// At most this is the chance that a pair at the threshold is overlooked, all filters included.
        miss_probability: f64,
    },
    /// By the index of vectors.
    Vectors {
        /// The length of a vector.
        dimension: usize,
        /// The share of the pairs that the index finds: 1 if all rows were compared, and none if the sample had no pair.
        recall: Option<f64>,
        /// What the recall was measured on, unless all rows were compared.
        #[serde(skip_serializing_if = "Option::is_none")]
        sample: Option<Recall>,
    },
}

/// The pairs at or above the threshold that a sample of rows is in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Recall {
    /// Those that the index finds.
    pub found: usize,
    /// Those that a full scan finds.
    pub pairs: usize,
}

/// A kept document with its duplicates.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Group {
    /// Its id.
    pub kept: String,
    /// How many go for it.
    pub removed: usize,
}

/// An index of earlier documents.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Indexed {
    /// Its path.
    pub path: String,
    /// How many documents go for one of its own.
    pub removed: usize,
}

impl Comparison {
    pub(crate) fn shingles(shingling: Shingling, plan: &Plan) -> Self {
        Self::Shingles {
            ngram: shingling.length(),
            shingles_of: shingling.unit().name(),
            words_only: shingling.unit() == Unit::Words,
            bands: plan.bands().bands,
            rows: plan.bands().rows,
            miss_probability: plan.miss_probability(),
        }
    }

    pub(super) fn vectors(dimension: usize, sample: Option<Recall>) -> Self {
        let recall = sample
            .map_or(Some(1.0), |Recall { found, pairs }| (pairs > 0).then(|| found as f64 / pairs as f64));
        Self::Vectors { dimension, recall, sample }
    }
}

impl Summary {
    /// One with no documents yet.
    pub(crate) fn new(options: &Options, comparison: Comparison) -> Self {
        let indexes: Vec<_> = options
            .against
            .iter()
            .map(|path| Indexed { path: path.display().to_string(), removed: 0 })
            .collect();
        Self {
            formats: Vec::new(),
            metric: options.metric,
            threshold: options.threshold(),
            comparison,
            seed: options.seed,
            keep_by: options.keep_by.clone(),
            against: indexes.first().map(|index| index.path.clone()),
            indexes,
            documents: 0,
            kept: 0,
            removed: 0,
            removed_by_index: None,
            pairs: None,
            invalid: 0,
            empty: 0,
            repeated_ids: 0,
            largest_groups: Vec::new(),
            groups_are_least: false,
        }
    }
}

impl Body for Summary {
    const COMMAND: &'static str = "dedup";
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const GROUPS_SHOWN: usize = 3;
        let Self { kept, removed, threshold, .. } = self;
        let input = match self.comparison {
            Comparison::Shingles { .. } => count(self.documents, "document"),
            Comparison::Vectors { dimension, .. } => {
                format!("{} of {}", count(self.documents, "vector"), count(dimension, "dimension"))
            }
        };
        writeln!(
            f,
            "Kept {kept} of {input}; removed {removed} ({}).",
            percent(*removed as f64 / self.documents.max(1) as f64)
        )?;
        if let Some(field) = &self.keep_by {
            writeln!(f, "Of each group, the highest in {} stays.", excerpt(field))?;
        }
        for Indexed { path, removed } in &self.indexes {
            writeln!(f, "Already in {path}: {removed}.")?;
        }
        let large = self.largest_groups.iter().filter(|group| group.removed > 1).take(GROUPS_SHOWN);
        let row = if matches!(self.comparison, Comparison::Vectors { .. }) { "row " } else { "" };
        let large =
            Vec::from_iter(large.map(|group| format!("{} for {row}{:.200}", group.removed, group.kept)));
        if !large.is_empty() {
            writeln!(
                f,
                "Largest groups: removed {}{}.",
                if self.groups_are_least { "at least " } else { "" },
                large.join(", ")
            )?;
        }
        if let Some(pairs) = self.pairs {
            writeln!(f, "Listed {}.", count(pairs as usize, "pair"))?;
        }
        if self.invalid > 0 {
            writeln!(f, "Passed {} through.", count(self.invalid, "invalid record"))?;
        }
        match self.comparison {
            Comparison::Shingles { ngram, shingles_of, miss_probability, .. } => {
                writeln!(
                    f,
                    "Each removal is verified: similarity {threshold} or more to a kept document, on runs of {ngram} {shingles_of}."
                )?;
                if miss_probability > 0.0 {
                    writeln!(
                        f,
                        "A pair at the threshold is overlooked at most once in {:.0}.",
                        miss_probability.recip().floor()
                    )?;
                }
                Ok(())
            }
            Comparison::Vectors { sample, .. } => {
                writeln!(f, "Each removal is verified: cosine {threshold} or more with a kept vector.")?;
                match sample {
                    None => writeln!(f, "All pairs were compared."),
                    Some(Recall { pairs: 0, .. }) => {
                        writeln!(f, "A sample of rows had no such pair, so the recall is not known.")
                    }
                    Some(Recall { found, pairs }) => {
                        let share = percent(found as f64 / pairs as f64);
                        writeln!(
                            f,
                            "Measured recall {share}: the index finds {found} of the {} that a sample of rows is in.",
                            count(pairs, "pair")
                        )
                    }
                }
            }
        }
    }
}
