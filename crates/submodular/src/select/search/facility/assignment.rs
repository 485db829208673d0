//! Which pick each target is nearest to, and what that costs.

use serde::{Deserialize, Serialize};

use crate::select::Trace;

/// Some targets' nearest picks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Assignment {
    /// For each target in order, the distance to its nearest pick, and that pick's place.
    pub nearest: Vec<(f64, usize)>,
    /// For each pick, by how much it lowers the cost of those before it; 0 for the first.
    savings: Vec<f64>,
    represents: Vec<usize>,
    pub cost: f64,
}

impl Assignment {
    pub fn empty(picks: usize) -> Self {
        Self { nearest: Vec::new(), savings: vec![0.0; picks], represents: vec![0; picks], cost: 0.0 }
    }

    /// Notes that the pick at `place` is at `distance` from a target, whose nearest so far is `best`.
    #[inline]
    pub fn offer(&mut self, best: &mut (f64, usize), place: usize, distance: f64, weight: f64) {
        if distance < best.0 {
            self.savings[place] += if place == 0 { 0.0 } else { weight * (best.0 - distance) };
            *best = (distance, place);
        }
    }

    /// Ends a target, which has been offered every pick that could be its nearest.
    pub fn close(&mut self, (distance, place): (f64, usize), weight: f64) {
        self.nearest.push((distance, place));
        self.represents[place] += 1;
        self.cost += weight * distance;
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
