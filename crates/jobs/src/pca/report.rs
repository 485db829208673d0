//! The report of `pca`.

use std::sync::Arc;

use formats::matrix;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sparse_pca::{Certificate, Deflation, Method};

use super::{Input, Projection};
use crate::{Body, Claims};

/// The components of a table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pca {
    /// What the input is.
    pub input: Input,
    /// Whether records were centred.
    pub center: bool,
    /// How sparse components were found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    /// How sparse components were kept apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deflation: Option<Deflation>,
    /// The most non-zeros of each component, if they were fitted together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nonzeros: Option<Vec<usize>>,
    /// The seed.
    pub seed: u64,
    /// The layout of the file, if there was one.
    pub format: Option<matrix::Format>,
    /// The options that it was read with.
    pub reading: matrix::Options,
    /// The number of records, unless the input is a covariance.
    pub records: Option<usize>,
    /// The number of columns that were used.
    pub variables: usize,
    /// The sum of their variances.
    pub total_variance: f64,
    /// The components in order.
    pub components: Vec<Component>,
    /// The best first component for each of some numbers of non-zeros, in increasing order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub curve: Vec<Component>,
    /// How good the first component is, if it is sparse; or all are, if they were fitted together.
    #[serde(flatten, skip_deserializing)]
    pub proof: Option<Proof>,
    /// What is needed to give scores to other records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub projection: Option<Projection>,
}

impl Body for Pca {
    const COMMAND: &'static str = "pca";
}

impl Pca {
    /// The proof of the component with this number from 0.
    pub(super) fn proof_of(&self, number: usize) -> Option<&Proof> {
        if number == 0 { self.proof.as_ref() } else { self.components.get(number)?.proof.as_ref() }
    }
}

/// One component.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Component {
    /// The variance of its scores.
    pub variance: f64,
    /// The part of that which the earlier components' scores do not predict.
    pub adjusted_variance: f64,
    /// The adjusted variance as a share of the total.
    pub explained: f64,
    /// Its columns, from 0 among those that were used.
    pub indices: Vec<usize>,
    /// Their names, or their numbers from 1.
    pub names: Names,
    /// Their loadings.
    pub loadings: Vec<f64>,
    /// How good a later sparse component is, given those before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
}

impl Component {
    pub(super) fn direction(&self) -> sparse_pca::Component {
        sparse_pca::Component { indices: self.indices.clone(), loadings: self.loadings.clone() }
    }

    /// The names and values of the `count` loadings that are largest in size, largest first.
    pub fn largest(&self, count: usize) -> Vec<(&str, f64)> {
        let places = sparse_pca::Component {
            indices: (0..self.loadings.len()).collect(),
            loadings: self.loadings.clone(),
        };
        places
            .largest_entries(count)
            .into_iter()
            .map(|(place, loading)| (&*self.names[place], loading))
            .collect()
    }
}

/// How good a sparse component is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    /// The most non-zeros that it may have.
    pub k: usize,
    /// Its value and bounds.
    #[serde(flatten)]
    pub claims: Claims,
    /// The evidence for `certified_bound`.
    pub certificate: Certificate,
}

/// A list of names that plain components share, since each has them all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Names(Arc<[String]>);

impl Names {
    /// The names at these increasing places.
    pub(super) fn picked(&self, places: &[usize]) -> Self {
        if places.len() == self.len() {
            self.clone()
        } else {
            Self(places.iter().map(|&p| self[p].clone()).collect())
        }
    }
}

impl From<Vec<String>> for Names {
    fn from(names: Vec<String>) -> Self {
        Self(names.into())
    }
}

impl std::ops::Deref for Names {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl Serialize for Names {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0[..].serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from)
    }
}
