//! What is to be picked, and what the picks are worth.

use lp_core::Sense;

use crate::error::{check_amounts, ensure};
pub(super) use crate::function::builtin::{Curve, Features};
pub(super) use crate::function::distances::EARTH_RADIUS;
pub(super) use crate::function::{Constraints, Distances, Limits, Metric, Similarity};
use crate::{Result, entries};

/// What a set of picks is worth. Clones share the data.
#[derive(Clone, Debug)]
pub enum Objective<'a> {
    /// Minimised: the sum over the targets of the distance to the nearest pick, plus any penalties of the picks.
    FacilityLocation(Distances<'a>),
    /// Maximised: coverage, concave over features, budget-additive or saturated coverage.
    Features(Features<'a>),
    /// Maximised: [`Features::saturated_coverage`], without its matrix of all similarities.
    SaturatedCoverage {
        /// How alike two items are.
        similarity: Similarity<'a>,
        /// The share of its similarity to all items that saturates an item.
        share: f64,
    },
    /// Maximised: see [`GraphCut`](crate::functions::GraphCut).
    GraphCut {
        /// How alike two items are.
        similarity: Similarity<'a>,
        /// The weight of the similarity among the picks.
        redundancy: f64,
    },
    /// Maximised: see [`LogDet`](crate::functions::LogDet).
    LogDet(Similarity<'a>),
}

impl Objective<'_> {
    /// The number of items to pick from.
    pub fn items(&self) -> usize {
        match self {
            Self::FacilityLocation(distances) => distances.candidates(),
            Self::Features(features) => features.items(),
            Self::SaturatedCoverage { similarity, .. }
            | Self::GraphCut { similarity, .. }
            | Self::LogDet(similarity) => similarity.items(),
        }
    }

    /// Whether it is minimised or maximised.
    pub fn sense(&self) -> Sense {
        if matches!(self, Self::FacilityLocation(_)) { Sense::Min } else { Sense::Max }
    }

    /// Turns a value into one that is maximised, or back.
    pub(crate) fn signed(&self, value: f64) -> f64 {
        if self.sense() == Sense::Min { 0.0 - value } else { value }
    }

    /// The fewest picks that have a value.
    pub(crate) fn least_picks(&self) -> usize {
        usize::from(self.sense() == Sense::Min)
    }

    /// Whether every value is known to be a whole number.
    pub(crate) fn is_whole(&self) -> bool {
        match self {
            Self::FacilityLocation(distances) => distances.is_whole(),
            Self::Features(Features { matrix, curve, caps }) => {
                caps.iter().all(|cap| cap.fract() == 0.0)
                    && (*curve == Curve::Covered || entries::is_whole(matrix))
            }
            Self::SaturatedCoverage { .. } | Self::GraphCut { .. } | Self::LogDet(_) => false,
        }
    }
}

/// An objective, and the limits on the picks.
#[derive(Clone, Debug)]
pub struct Problem<'a> {
    pub(crate) objective: Objective<'a>,
    pub(crate) constraints: Constraints,
}

impl<'a> Problem<'a> {
    /// Validates the two together. If no set meets the limits, the error is [`Infeasible`](crate::Error).
    pub fn new(objective: Objective<'a>, limits: Limits) -> Result<Self> {
        match &objective {
            &Objective::GraphCut { redundancy, .. } => check_amounts("the redundancy", [redundancy])?,
            &Objective::SaturatedCoverage { share, .. } => {
                ensure!(
                    share > 0.0 && share <= 1.0,
                    Invalid,
                    "the saturation must be above 0 and at most 1, not {share}"
                );
            }
            Objective::FacilityLocation(distances) if distances.penalties.is_some() => {
                ensure!(limits.count.is_some(), Invalid, "penalties need a number of picks");
            }
            _ => {}
        }
        ensure!(limits.count != Some(0), Invalid, "k must be at least 1");
        let constraints = Constraints::new(objective.items(), limits)?;
        ensure!(constraints.most_picks() > 0, Infeasible, "the budget and the quotas allow no pick at all");
        Ok(Self { objective, constraints })
    }

    /// The objective.
    pub fn objective(&self) -> &Objective<'a> {
        &self.objective
    }

    /// The constraints.
    pub fn constraints(&self) -> &Constraints {
        &self.constraints
    }
}
