//! What is to be picked, and what the picks are worth.

use lp_core::Sense;

use crate::error::{check_amounts, ensure};
use crate::function::bound::{Bound, Linear};
use crate::function::builtin::{Curve, Features};
use crate::function::{Constraints, Distances, Limits, Similarity};
use crate::{Result, entries};

/// What a set of picks is worth. Clones share the data.
#[derive(Clone, Debug)]
pub enum Objective<'a> {
    /// Minimised: the sum over the targets of the distance to the nearest pick.
    FacilityLocation(Distances<'a>),
    /// Maximised: coverage, concave over features, budget-additive or saturated coverage.
    Features(Features<'a>),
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
            Self::GraphCut { similarity, .. } | Self::LogDet(similarity) => similarity.items(),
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
            Self::GraphCut { .. } | Self::LogDet(_) => false,
        }
    }

    /// The bound that `linear` gives, in the objective's own sense. It is rounded if all values are whole.
    pub(crate) fn bound(&self, linear: &Linear, is_whole: bool, constraints: &Constraints) -> Bound {
        let Bound { mut value, mut margin } = linear.bound(constraints);
        if is_whole {
            value = value.floor();
        }
        if let Self::FacilityLocation(distances) = self {
            value = value.min(0.0);
            margin += distances.error().absolute * distances.targets() as f64;
        }
        Bound { value: self.signed(value), margin }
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
        if let Objective::GraphCut { redundancy, .. } = objective {
            check_amounts("the redundancy", [redundancy])?;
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
