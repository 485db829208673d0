//! Putting proofs together. A proof for a part of an instance is in the part's own numbering.

use std::sync::Arc;

use super::instance::{Grain, Instance, Part};
use crate::{Multipliers, Step};

/// The precision of multipliers that must lose nothing.
pub(crate) const FULL_BITS: i32 = 30;

/// A bound on the covers of an instance, with the steps that prove it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Proof {
    pub steps: Vec<Step>,
    pub bound: f64,
}

impl Proof {
    /// Steps that prove `bound` once their own is rounded up to the grain.
    pub fn rounded(grain: Grain, mut steps: Vec<Step>, bound: f64) -> Self {
        steps.splice(..0, grain.step().map(Step::Round));
        Self { steps, bound }
    }

    /// For multipliers whose Lagrangian bound is `bound`.
    pub fn by_duality(grain: Grain, multipliers: Box<Multipliers>, bound: f64) -> Self {
        Self::rounded(grain, vec![Step::Close(multipliers)], grain.round_up(bound))
    }
}

/// A multiplier for each row, as a proof holds them.
pub(crate) fn multipliers(dual: &[f64], bits: i32) -> Box<Multipliers> {
    Multipliers::rounded((0..).zip(dual.iter().copied()), 0.0, bits)
}

/// Ends the `steps`, which leave these parts of the parent and no other open row, with the parts' proofs.
pub(crate) fn join<'a>(
    mut steps: Vec<Step>,
    parent: &Arc<Instance>,
    parts: impl IntoIterator<Item = (&'a Part, Vec<Step>)>,
) -> Vec<Step> {
    for (part, proof) in parts {
        if Arc::ptr_eq(&part.instance, parent) {
            steps.extend(proof);
            return steps;
        }
        steps.push(Step::Part { rows: part.rows.clone(), columns: part.columns.clone() });
        steps.extend(proof);
    }
    steps.push(Step::end());
    steps
}
