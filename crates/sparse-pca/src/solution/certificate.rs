//! The evidence for a bound. `docs/certificates.md` specifies each kind.

use serde::{Deserialize, Serialize};

/// The most variables of a search or of a Cholesky test, whose block of the covariance is held in memory.
pub(crate) const MAX_CORE: usize = 2048;

/// Evidence that no unit vector with k non-zeros has more than some variance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Certificate {
    /// The sum of the k largest variances. It holds only for a matrix that was computed from records.
    Trace,
    /// The largest over i of aᵢᵢ + (the sum of the k − 1 largest |aᵢⱼ|·wⱼ, j ≠ i) / wᵢ.
    ///
    /// With a `factor` L this is taken of A + LLᵀ. With `floors` θ, a term is no more than aᵢⱼ²/θⱼ and no less than θᵢ.
    Gershgorin {
        /// w: a positive number for each variable.
        weights: Vec<f64>,
        /// θ: a number from zero up for each variable, or none for all zeros.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        floors: Vec<f64>,
        /// L: a row for each variable, less any zeros at its end, or no rows.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        factor: Vec<Vec<f64>>,
    },
    /// λmax(A − U) + k·max|Uᵢⱼ|.
    Sdp(Dual),
    /// Finished searches.
    Search {
        /// One for each number of non-zeros up to k. The first may be for any number from 2 on.
        levels: Vec<Level>,
    },
    /// For the total adjusted variance of several components.
    Joint {
        /// One for a single component of each different number of non-zeros, in increasing order.
        singles: Vec<Certificate>,
        /// What limits the components that have many non-zeros.
        ceiling: Option<Ceiling>,
    },
}

/// A matrix μI + WᵀW that lies above A.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ceiling {
    /// μ.
    pub level: f64,
    /// The rows of W.
    pub factor: Vec<Vec<f64>>,
}

/// A symmetric U. Its diagonal is `limit`, and the entries that are not listed are A's, clipped to ±`limit`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dual {
    /// The largest size of an entry.
    pub limit: f64,
    /// The variables whose entries are listed, in increasing order.
    pub variables: Vec<usize>,
    /// Their entries below the diagonal, row after row.
    pub entries: Vec<f64>,
    /// A number above λmax(A − U).
    pub eigenvalue: f64,
}

/// A search that found no support of one size whose variance reaches `threshold`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Level {
    /// The variance that is not reached.
    pub threshold: f64,
    /// The variables that the level before does not rule out, in increasing order.
    pub core: Vec<usize>,
    /// Ever smaller parts of the core. The last is what was searched.
    pub narrowings: Vec<Narrowing>,
    /// The steps of each node, depth first. Serialised as Base64.
    #[serde(with = "as_base64")]
    pub tree: Vec<u8>,
}

impl Level {
    /// The variables of the tree.
    pub(crate) fn searched(&self) -> &[usize] {
        self.narrowings.last().map_or(&self.core, |last| &last.kept)
    }
}

/// Rules out variables by a mixture of the level before and Gershgorin's bound for one non-zero fewer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Narrowing {
    /// The share of Gershgorin's bound, from 0 to 1.
    pub share: f64,
    /// The variables that are left, in increasing order.
    pub kept: Vec<usize>,
}

/// The first byte of each step in a [`Level::tree`].
pub(crate) mod step {
    /// Weights follow, by which every row passes. Ends the node.
    pub const DOMINANT: u8 = 0;
    /// What is left is positive definite as a whole. Ends the node.
    pub const DEFINITE: u8 = 1;
    /// A place follows. A child includes that variable, and the node goes on without it.
    pub const BRANCH: u8 = 2;
    /// Weights for one non-zero fewer follow, and the variables that they rule out.
    pub const DROP: u8 = 3;
}

/// The bits of the smallest weight, 2⁻³¹, as an `f32`.
const LIGHTEST: u32 = 96 << 23;

/// The weight that two bytes of a tree stand for: five bits of exponent and eleven of fraction.
#[inline]
pub(crate) fn weight_of(code: u16) -> f32 {
    f32::from_bits(LIGHTEST + (u32::from(code) << 12))
}

/// The code of the nearest weight that is no larger, for a weight from 2⁻³¹ to 1.
#[inline]
pub(crate) fn code_of(weight: f32) -> u16 {
    (weight.to_bits().saturating_sub(LIGHTEST) >> 12) as u16
}

mod as_base64 {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

#[test]
fn a_code_is_the_weight_that_the_manual_states() {
    for code in [0, 1, 2047, 2048, 40_000, u16::MAX] {
        let stated = (1.0 + f32::from(code % 2048) / 2048.0) * 2_f32.powi(i32::from(code / 2048) - 31);
        assert_eq!(weight_of(code), stated);
        assert_eq!(code_of(stated), code);
    }
}
