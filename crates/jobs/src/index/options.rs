//! The options of building and querying, with their defaults.

use formats::message;
use lp_core::Control;
use lsh::{Wanted, vectors};
use serde::Deserialize;

use super::{Data, DocumentOptions, Index, Method, Metric};
use crate::{Error, Result};

const DEFAULT_NEIGHBOURS: usize = 10;

/// How to build an index. What is `None` takes the default of the metric.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Options {
    /// What is compared.
    pub metric: Metric,
    /// How candidates are found.
    pub method: Method,
    /// The least share of true neighbours to find.
    pub recall: Option<f64>,
    /// The distance that tables of vectors are made for.
    pub radius: Option<f64>,
    /// The similarity that tables of documents are made for.
    pub threshold: Option<f64>,
    /// The length of a shingle.
    pub ngram: Option<usize>,
    /// Whether shingles are made of characters, not words.
    pub characters: bool,
    /// The seed of all random choices.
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
            threshold: None,
            ngram: None,
            characters: false,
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
            _ => vectors::Metric::Cosine,
        };
        if self.threshold.is_some() || self.ngram.is_some() || self.characters {
            return Err(Error::invalid(message!(
                "<threshold>, <ngram> and <characters> need <metric=jaccard>"
            )));
        }
        let (usual, &Self { method, radius, seed, .. }) = (vectors::Options::new(metric), self);
        Ok(vectors::Options { metric, method, recall: self.recall.unwrap_or(usual.recall), radius, seed })
    }

    pub(super) fn for_documents(&self) -> Result<DocumentOptions> {
        if self.radius.is_some() {
            return Err(Error::invalid(message!(
                "<radius> is for tables of vectors; those of documents take <threshold>"
            )));
        }
        let &Self { method, recall, threshold, ngram, characters, seed, .. } = self;
        Ok(DocumentOptions { method, recall, threshold, ngram, characters, seed })
    }
}

/// Which neighbours to return. With neither field, it is the ten nearest.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Query {
    /// The most neighbours for each query.
    pub k: Option<usize>,
    /// The greatest distance, inclusive.
    pub radius: Option<f64>,
}

impl Query {
    pub(super) fn count(&self) -> Option<usize> {
        self.k.or(self.radius.is_none().then_some(DEFAULT_NEIGHBOURS))
    }

    pub(super) fn wanted(&self) -> Result<Wanted> {
        if self.k == Some(0) {
            return Err(Error::invalid(message!("<k> must be at least 1")));
        }
        if let Some(radius) = self.radius.filter(|radius| !(*radius >= 0.0 && radius.is_finite())) {
            return Err(Error::invalid(message!(
                "<radius> must be a number that is not negative, not {}",
                radius
            )));
        }
        Ok(Wanted { count: self.count().unwrap_or(usize::MAX), radius: self.radius.unwrap_or(f64::INFINITY) })
    }
}
