//! The last pass: the picks' true value, and a bound on all rows.

use lp_core::{Matrix, Sense};
use serde::{Deserialize, Serialize};

use super::{Proof, checked};
use crate::bound::{Bound, Linear};
use crate::error::ensure;
use crate::select::search::assign;
use crate::stream::MakeObjective;
use crate::verify::{bounds, values};
use crate::{Certificate, Constraints, Distances, Error, Objective, Result, Trace};

/// The root's picks, which wait to see all rows. Each machine makes one, and they are then joined.
pub struct Valuer {
    picks: Matrix<'static>,
    /// The objective on the picks alone.
    objective: Objective<'static>,
    proof: Proof,
    tally: Tally,
}

/// What some rows add to the value and the bound.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    rows: usize,
    has_fractions: bool,
    /// For facility location, the rows' cost under each prefix of the picks, and how many each pick stands for.
    costs: Vec<f64>,
    represents: Vec<usize>,
    /// For an objective over columns, the rows' highest scores under the multipliers, one for each pick.
    scores: Vec<f64>,
}

/// What the picks are worth on all rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// Whether the objective is minimised or maximised.
    pub sense: Sense,
    /// What each pick adds.
    pub trace: Trace,
    /// The objective of the picks.
    pub value: f64,
    /// No other picks, as many, are better than this.
    pub bound: f64,
    /// How much of the bound is allowance for rounding.
    pub margin: f64,
    /// What gives the bound. That of facility location has a multiplier for each row, and is not gathered.
    pub certificate: Option<Certificate>,
}

impl Valuer {
    /// Takes the picks' rows and the proof from the root's digest.
    pub fn new(make: MakeObjective, picks: Matrix<'static>, proof: Proof) -> Result<Self> {
        Ok(Self { objective: checked(make(picks.clone())?)?, picks, proof, tally: Tally::default() })
    }

    /// Shows it some rows.
    pub fn offer(&mut self, make: MakeObjective, rows: Matrix<'static>) -> Result<()> {
        let mut tally = Tally { rows: rows.rows(), ..Tally::default() };
        if tally.rows == 0 {
            return Ok(());
        }
        if let Objective::FacilityLocation(among) = &self.objective {
            let distances = Distances::between(self.picks.view(), rows, among.metric())?;
            let trace = assign(&distances, &self.places()).trace();
            (tally.costs, tally.represents) = (trace.values, trace.represents);
        } else {
            let objective = make(rows)?;
            (tally.scores, tally.has_fractions) = (self.linear(&objective)?.scores, !objective.is_whole());
        }
        self.join(tally);
        Ok(())
    }

    /// What it has seen so far.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// Adds what another has seen.
    pub fn join(&mut self, other: Tally) {
        let (ours, count) = (&mut self.tally, self.picks.rows());
        ours.rows += other.rows;
        ours.has_fractions |= other.has_fractions;
        ours.costs.resize(count, 0.0);
        ours.costs.iter_mut().zip(other.costs).for_each(|(ours, theirs)| *ours += theirs);
        ours.represents.resize(count, 0);
        ours.represents.iter_mut().zip(other.represents).for_each(|(ours, theirs)| *ours += theirs);
        ours.scores.extend(other.scores);
        ours.scores.sort_unstable_by(|a, b| b.total_cmp(a));
        ours.scores.truncate(count);
    }

    /// The outcome, once it has seen all of so many rows.
    pub fn finish(&self, rows: usize) -> Result<Outcome> {
        let Tally { rows: seen, has_fractions, costs, represents, scores } = self.tally.clone();
        ensure!(seen == rows, Invalid, "the first pass saw {rows} rows and the last {seen}");
        let (trace, Bound { value: bound, margin }) = match self.objective {
            Objective::FacilityLocation(_) => {
                (Trace { values: costs, represents }, Bound { value: self.proof.least_cost, margin: 0.0 })
            }
            _ => {
                let constraints = Constraints::count(scores.len(), self.picks.rows())?;
                let linear = Linear { scores, ..self.linear(&self.objective)? };
                let bound = self.objective.bound(&linear, !has_fractions, &constraints);
                (values::trace(&self.objective, &self.places())?, bound)
            }
        };
        let (sense, certificate) = (self.objective.sense(), self.proof.certificate.clone());
        Ok(Outcome { sense, value: trace.value(), trace, bound, margin, certificate })
    }

    fn places(&self) -> Vec<usize> {
        (0..self.picks.rows()).collect()
    }

    fn linear(&self, objective: &Objective) -> Result<Linear> {
        let missing = || Error::Invalid("this is not the proof of a root".into());
        linear(objective, self.proof.certificate.as_ref().ok_or_else(missing)?)
    }
}

/// The constant and the scores of an objective over columns, which do not depend on the constraints.
pub(super) fn linear(objective: &Objective, certificate: &Certificate) -> Result<Linear> {
    bounds::linear(objective, &Constraints::count(objective.items(), 1)?, certificate)
}
