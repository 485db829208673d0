//! Each objective, written out from its definition.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::ensure;
use crate::function::builtin::Features;
use crate::function::{Distances, Similarity};
use crate::numeric::sum_pairs;
use crate::select::{Objective, Trace};

/// Targets that one thread takes at a time.
const TARGETS_PER_TASK: usize = 64;

/// The value of each prefix of `picks`, which are distinct items.
pub(crate) fn trace(objective: &Objective, picks: &[usize]) -> Result<Trace> {
    let gains = match objective {
        Objective::FacilityLocation(distances) => return Ok(assign(distances, picks).trace()),
        Objective::Features(features) => feature_gains(features, picks),
        Objective::GraphCut { similarity, redundancy } => {
            graph_cut_gains(similarity, *redundancy, picks, &similarity.degrees(picks))
        }
        Objective::LogDet(similarity) => log_det_gains(similarity, picks)?,
    };
    Ok(from_gains(gains))
}

pub(crate) fn from_gains(mut gains: Vec<f64>) -> Trace {
    (1..gains.len()).for_each(|place| gains[place] += gains[place - 1]);
    Trace { values: gains, represents: Vec::new() }
}

/// Some targets' nearest picks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Assignment {
    /// For each target in order, the distance to its nearest pick.
    pub nearest: Vec<f64>,
    /// For each pick, by how much it lowers the cost of those before it; 0 for the first.
    savings: Vec<f64>,
    represents: Vec<usize>,
    cost: f64,
}

impl Assignment {
    pub fn empty(picks: usize) -> Self {
        Self { nearest: Vec::new(), savings: vec![0.0; picks], represents: vec![0; picks], cost: 0.0 }
    }

    /// Notes that the pick at `place` is at `distance` from a target, whose nearest so far is `best`.
    #[inline]
    pub fn offer(&mut self, best: &mut (f64, usize), place: usize, distance: f64) {
        if distance < best.0 {
            self.savings[place] += if place == 0 { 0.0 } else { best.0 - distance };
            *best = (distance, place);
        }
    }

    /// Ends a target, which has been offered every pick that could be its nearest.
    pub fn close(&mut self, (distance, place): (f64, usize)) {
        self.nearest.push(distance);
        self.represents[place] += 1;
        self.cost += distance;
    }

    /// Appends further targets.
    pub fn join(mut self, other: Self) -> Self {
        self.nearest.extend(other.nearest);
        self.savings.iter_mut().zip(other.savings).for_each(|(ours, theirs)| *ours += theirs);
        self.represents.iter_mut().zip(other.represents).for_each(|(ours, theirs)| *ours += theirs);
        self.cost += other.cost;
        self
    }

    /// Summed from the last pick back, so that no large cost is subtracted from another.
    pub fn trace(self) -> Trace {
        let mut values = vec![self.cost; self.savings.len()];
        (1..values.len()).rev().for_each(|place| values[place - 1] = values[place] + self.savings[place]);
        Trace { values, represents: self.represents }
    }
}

pub(crate) fn assign(distances: &Distances, picks: &[usize]) -> Assignment {
    let targets: Vec<usize> = (0..distances.targets()).collect();
    let assign_some = |targets: &[usize]| {
        let mut part = Assignment::empty(picks.len());
        for &target in targets {
            let mut best = (f64::INFINITY, 0);
            picks
                .iter()
                .enumerate()
                .for_each(|(place, &pick)| part.offer(&mut best, place, distances.get(pick, target)));
            part.close(best);
        }
        part
    };
    let parts: Vec<Assignment> =
        targets.par_chunks(TARGETS_PER_TASK.max(picks.len())).map(assign_some).collect();
    parts.into_iter().fold(Assignment::empty(picks.len()), Assignment::join)
}

fn feature_gains(features: &Features, picks: &[usize]) -> Vec<f64> {
    let mut totals = vec![0.0; features.caps.len()];
    let gain = |&pick: &usize| {
        let mut gain = 0.0;
        features.for_each_amount(pick, |column, amount| {
            gain += features.worth(column, totals[column] + amount) - features.worth(column, totals[column]);
            totals[column] += amount;
        });
        gain
    };
    picks.iter().map(gain).collect()
}

/// `degrees` has each pick's similarity to all items.
pub(crate) fn graph_cut_gains(
    similarity: &Similarity,
    redundancy: f64,
    picks: &[usize],
    degrees: &[f64],
) -> Vec<f64> {
    let gain = |(place, (&pick, degree)): (usize, (&usize, &f64))| {
        let to_earlier: f64 = picks[..place].iter().map(|&earlier| similarity.get(pick, earlier)).sum();
        degree - redundancy * (2.0 * to_earlier + similarity.get(pick, pick))
    };
    picks.par_iter().zip(degrees).enumerate().map(gain).collect()
}

/// The logarithms of the pivots of a Cholesky factorisation of I + K.
fn log_det_gains(similarity: &Similarity, picks: &[usize]) -> Result<Vec<f64>> {
    let (mut factor, mut gains) = (Vec::<Vec<f64>>::new(), Vec::new());
    for &pick in picks {
        let mut row = Vec::new();
        for (&earlier, theirs) in picks.iter().zip(&factor) {
            let (left, diagonal) = theirs.split_at(row.len());
            row.push((similarity.get(pick, earlier) - sum_pairs(&row, left, |a, b| a * b)) / diagonal[0]);
        }
        let pivot = 1.0 + similarity.get(pick, pick) - sum_pairs(&row, &row, |a, _| a * a);
        ensure!(
            pivot > 0.0,
            Invalid,
            "log-det needs similarities that are positive semidefinite, and these are not"
        );
        row.push(pivot.sqrt());
        factor.push(row);
        gains.push(pivot.ln());
    }
    Ok(gains)
}
