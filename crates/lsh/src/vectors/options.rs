//! What an index compares, and how. These types are stored, so their fields and variants keep their order.

use lp_core::Matrix;
use serde::{Deserialize, Serialize};

use super::{Error, Kind, Result};

/// The distance between two vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Metric {
    /// 1 − the cosine of their angle.
    Cosine,
    /// The sum of absolute differences.
    L1,
    /// Euclidean distance.
    L2,
    /// 1 − their inner product, which can be negative.
    Dot,
}

/// What an index rounds its vectors to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Values {
    /// Half precision, with a scale for each vector.
    F16,
    /// Signed bytes, with a scale for each vector.
    I8,
}

impl Values {
    pub(super) fn kind(self) -> Kind {
        match self {
            Self::F16 => Kind::F16,
            Self::I8 => Kind::I8,
        }
    }
}

/// How an index finds the candidates that it then ranks exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// The fastest way known to reach the recall.
    #[default]
    Auto,
    /// Classical hash tables, which find each neighbour with a stated probability.
    Tables,
    /// Comparing with every item.
    Exact,
}

/// How to build an index.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// The distance.
    pub metric: Metric,
    /// How candidates are found.
    pub method: Method,
    /// The least share of true neighbours to find. For `Auto` it is a mean over queries; for
    /// `Tables` it is the chance for each neighbour of any query.
    pub recall: f64,
    /// The distance up to which `Tables` serve queries. By default it takes in the ten nearest neighbours of
    /// most items.
    pub radius: Option<f64>,
    /// The seed of all random choices.
    pub seed: u64,
    /// By default nothing is rounded. The kind of the stored vectors records this.
    #[serde(skip)]
    pub values: Option<Values>,
}

impl Options {
    /// `Auto` at recall 0.9.
    pub fn new(metric: Metric) -> Self {
        Self { metric, method: Method::Auto, recall: 0.9, radius: None, seed: 0, values: None }
    }

    /// Fails if an option is out of range or does not go with the others.
    pub fn check(&self) -> Result<()> {
        let is_tables = self.method == Method::Tables;
        checked_recall(self.recall)?;
        let cause = if is_tables && self.metric == Metric::Dot {
            "no tables serve the inner product; use the auto or the exact method"
        } else if is_tables && self.recall == 1.0 {
            "tables cannot promise a recall of 1; use the exact method"
        } else if self.radius.is_some() && !is_tables {
            "only tables are built for a radius; the other methods take it with each query"
        } else if self.radius.is_some_and(|radius| !(radius >= 0.0 && radius.is_finite())) {
            "the radius must be a number that is not negative"
        } else {
            return Ok(());
        };
        Err(Error::Option(cause))
    }

    /// The kind in which an index's first vectors are checked, before any rounding.
    pub(super) fn kind_for(&self, vectors: &Matrix<'_>) -> Kind {
        match Kind::of(vectors) {
            Kind::Sparse if self.metric != Metric::Cosine || self.values.is_some() => {
                Kind::U8.holding(vectors)
            }
            // Text formats give doubles, also for pixels and counts.
            Kind::F64 if Kind::U8.holding(vectors) == Kind::U8 => Kind::U8,
            kind => kind,
        }
    }
}

pub(super) fn checked_recall(recall: f64) -> Result<f64> {
    if recall > 0.0 && recall <= 1.0 {
        Ok(recall)
    } else {
        Err(Error::Option("the recall must be above 0 and at most 1"))
    }
}
