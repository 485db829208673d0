//! How to minimise.

use serde::{Deserialize, Serialize};

/// The method that finds the set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Maximum flow where it applies, and otherwise the minimum-norm point.
    #[default]
    Auto,
    /// The minimum-norm point, for any function.
    MinimumNorm,
    /// Maximum flow, for functions made of cuts, coverage and modular ones.
    MaxFlow,
}
