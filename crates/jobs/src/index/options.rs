//! The options of building and querying, with their defaults.

use formats::message;
use formats::options::{choice, default};
use lp_core::Control;
use lsh::{Wanted, vectors};
use serde::Deserialize;

use super::{Data, Index, Method, Metric, Values};
use crate::{Error, Result};

const DEFAULT_NEIGHBOURS: usize = 10;

/// How to build an index. What is `None` takes the default of the metric.
#[derive(Clone, Debug, PartialEq, Deserialize, clap::Args)]
#[group(skip)]
pub struct Options {
    /// What is compared: documents by jaccard and passages, and vectors by the others
    #[arg(long, value_parser = choice::<Metric>())]
    pub metric: Metric,
    /// The fastest way to the recall, classical hash tables, or a full scan
    #[arg(long, value_parser = choice::<Method>(), default_value = default::<Method>())]
    pub method: Method,
    /// The least share of true neighbours to find [default: 0.9 for vectors, 0.999 for documents]
    #[arg(long, value_name = "SHARE")]
    pub recall: Option<f64>,
    /// The distance that tables of vectors serve [default: ten neighbours of most rows]
    #[arg(long, value_name = "R")]
    pub radius: Option<f64>,
    /// Store the vectors rounded, in a half or a quarter of single precision's size
    #[arg(long, value_parser = choice::<Values>())]
    pub values: Option<Values>,
    /// The similarity that tables serve [default: 0.8]
    #[arg(long, value_name = "SIMILARITY", help_heading = "Metric jaccard")]
    pub threshold: Option<f64>,
    /// The words or characters in a shingle [default: 5]
    #[arg(long, value_name = "N", help_heading = "Metric jaccard")]
    pub ngram: Option<usize>,
    /// Make shingles of characters, not words
    #[arg(long, help_heading = "Metric jaccard")]
    pub characters: bool,
    /// Ignore operators, signs, currency and emoji
    #[arg(long, help_heading = "Metric jaccard", conflicts_with = "characters")]
    #[serde(default)]
    pub words_only: bool,
    /// The seed of all random choices.
    #[arg(from_global)]
    pub seed: u64,
}

impl Options {
    /// The defaults for a metric.
    pub fn new(metric: Metric) -> Self {
        let method = Method::Auto;
        Self {
            metric,
            method,
            recall: None,
            radius: None,
            values: None,
            threshold: None,
            ngram: None,
            characters: false,
            words_only: false,
            seed: 0,
        }
    }

    /// Fails if an option is out of range or does not go with the others, so that no input is read in vain.
    pub fn check(&self) -> Result<()> {
        if self.metric.takes_documents() {
            Index::build(Data::Documents(&[]), self, &Control::new()).map(drop)
        } else {
            self.for_vectors()?.check().map_err(Error::invalid)
        }
    }

    pub(super) fn for_vectors(&self) -> Result<vectors::Options> {
        let metric = match self.metric {
            Metric::L1 => vectors::Metric::L1,
            Metric::L2 => vectors::Metric::L2,
            Metric::Dot => vectors::Metric::Dot,
            _ => vectors::Metric::Cosine,
        };
        if self.threshold.is_some() || self.ngram.is_some() || self.characters || self.words_only {
            return Err(Error::invalid(message!(
                "<threshold>, <ngram>, <words_only> and <characters> need <metric=jaccard>"
            )));
        }
        let (usual, &Self { method, radius, seed, values, .. }) = (vectors::Options::new(metric), self);
        Ok(vectors::Options {
            metric,
            method,
            recall: self.recall.unwrap_or(usual.recall),
            radius,
            seed,
            values,
        })
    }

    pub(super) fn for_documents(&self) -> Result<&Self> {
        if self.radius.is_some() {
            return Err(Error::invalid(message!(
                "<radius> is for tables of vectors; those of documents take <threshold>"
            )));
        }
        if self.values.is_some() {
            return Err(Error::invalid(message!("<values> is for vectors")));
        }
        Ok(self)
    }
}

/// Which neighbours to return.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, clap::Args)]
pub struct Query {
    /// The most neighbours for each query [default: 10, or all within --radius]
    #[arg(short, value_name = "N")]
    pub k: Option<usize>,
    /// Only neighbours within this distance
    #[arg(long, value_name = "R")]
    pub radius: Option<f64>,
    /// The least share of true neighbours to find among vectors [default: the index's own]
    #[arg(long, value_name = "SHARE")]
    pub recall: Option<f64>,
}

impl Query {
    pub(super) fn count(&self) -> Option<usize> {
        self.k.or(self.radius.is_none().then_some(DEFAULT_NEIGHBOURS))
    }

    pub(super) fn wanted(&self, metric: Metric) -> Result<Wanted> {
        if self.k == Some(0) {
            return Err(Error::invalid(message!("<k> must be at least 1")));
        }
        if let Some(recall) = self.recall.filter(|&recall| !(recall > 0.0 && recall <= 1.0)) {
            return Err(Error::invalid(message!("<recall> must be above 0 and at most 1, not {}", recall)));
        }
        let least = if metric == Metric::Dot { f64::MIN } else { 0.0 };
        if let Some(radius) = self.radius.filter(|radius| !(least..=f64::MAX).contains(radius)) {
            return Err(Error::invalid(message!(
                "<radius> must be a number that is not negative, not {}",
                radius
            )));
        }
        Ok(Wanted { count: self.count().unwrap_or(usize::MAX), radius: self.radius.unwrap_or(f64::INFINITY) })
    }
}
