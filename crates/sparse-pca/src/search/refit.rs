//! Local search for the most adjusted variance in total.
//!
//! With VᵀAV = LDLᵀ, the total is the trace of D, and its gradient is 2·AV·L⁻ᵀL⁻¹. A step moves every column along
//! that and keeps its largest entries, which for one column is the truncated power method. Random changes of the
//! supports lead from one local maximum to the next.

use lp_core::distance::dot;
use lp_core::random::{Stream, stream};
use lp_core::{Control, Dense, Progress};
use rand::RngExt;
use rayon::prelude::*;

use crate::largest::largest;
use crate::problem::add_scaled;

/// Changed copies of the current columns that are tried together, and the rounds of that.
const TRIALS: usize = 16;
const MAX_ROUNDS: usize = 120;
/// Multiplications that all steps may take: about a second.
const MAX_WORK: usize = 1 << 31;
/// The most steps after a change, and the relative gain under which they end.
const ROUGH: (usize, f64) = (30, 1e-5);
/// The same for the first columns and the last.
const FINE: (usize, f64) = (1000, 1e-12);
/// The search goes on from columns that are this share worse than the best.
const DETOUR: f64 = 3e-3;
/// An adjusted variance under this share of the plain one is rounding error.
const NOISE: f64 = 1e-9;

/// A unit vector, as places and loadings.
pub(super) type Column = Vec<(usize, f64)>;

pub(super) struct Refit<'a> {
    pub matrix: Dense<'static, f64>,
    /// The most non-zeros of each column.
    pub limits: &'a [usize],
    pub control: &'a Control,
}

#[derive(Clone)]
struct Fit {
    columns: Vec<Column>,
    /// The rows of VᵀA.
    images: Dense<'static, f64>,
    /// The rows of L⁻¹, or zeros for a column that adds nothing.
    residuals: Dense<'static, f64>,
    adjusted: Vec<f64>,
    total: f64,
}

impl Refit<'_> {
    /// Columns that are no worse than `start`.
    pub fn search(&self, start: Vec<Column>, seed: u64) -> Vec<Column> {
        let step_cost = self.matrix.rows() * (self.limits.iter().sum::<usize>() + 2 * start.len().pow(2));
        let steps = MAX_WORK / step_cost;
        let fine = (FINE.0.min(steps / 4), FINE.1);
        let mut best = self.ascend(self.fit(start), fine);
        let mut current = best.clone();
        for round in
            (0..MAX_ROUNDS.min(steps / (TRIALS * ROUGH.0))).take_while(|_| !self.control.should_stop())
        {
            self.control.report(Progress::stage("refitting").steps(round, MAX_ROUNDS));
            let trial = |trial: usize| {
                let rng = &mut stream(seed, "refit", (round * TRIALS + trial) as u64);
                self.ascend(self.fit(self.changed(current.columns.clone(), rng)), ROUGH)
            };
            let found: Vec<Fit> = (0..TRIALS).into_par_iter().map(trial).collect();
            // Most trials only come back to where they left.
            let is_new = |fit: &Fit| (fit.total - current.total).abs() > 10.0 * ROUGH.1 * current.total;
            let next = found.into_iter().filter(is_new).max_by(|a, b| a.total.total_cmp(&b.total));
            if let Some(next) = next.filter(|next| next.total > (1.0 - DETOUR) * best.total) {
                current = next;
            }
            if current.total > best.total {
                best = current.clone();
            }
        }
        self.ascend(best, fine).columns
    }

    fn changed(&self, mut columns: Vec<Column>, rng: &mut Stream) -> Vec<Column> {
        for _ in 0..rng.random_range(1..4) {
            let [one, other] = [(); 2].map(|()| rng.random_range(0..columns.len()));
            let newcomer = rng.random_range(0..self.matrix.rows());
            match rng.random_range(0..3) {
                0 => {
                    columns[one] =
                        self.truncated(self.matrix.row(newcomer), one).unwrap_or(vec![(newcomer, 1.0)])
                }
                1 if columns[one].iter().all(|entry| entry.0 != newcomer) => {
                    let place = rng.random_range(0..columns[one].len());
                    columns[one][place].0 = newcomer;
                }
                _ => {
                    columns.swap(one, other);
                    for number in [one, other] {
                        let mut whole = vec![0.0; self.matrix.rows()];
                        columns[number].iter().for_each(|&(place, loading)| whole[place] = loading);
                        columns[number] = self.truncated(&whole, number).unwrap_or(vec![(newcomer, 1.0)]);
                    }
                }
            }
        }
        columns
    }

    /// The largest entries that the column with this number may have, at unit length.
    fn truncated(&self, whole: &[f64], number: usize) -> Option<Column> {
        let kept = largest(whole, self.limits[number]);
        let length = kept.iter().map(|entry| entry.size * entry.size).sum::<f64>().sqrt();
        length
            .is_normal()
            .then(|| kept.iter().map(|entry| (entry.place, whole[entry.place] / length)).collect())
    }

    fn fit(&self, columns: Vec<Column>) -> Fit {
        let count = columns.len();
        let (mut images, mut residuals) =
            (Dense::zeros(count, self.matrix.rows()), Dense::zeros(count, count));
        let mut adjusted = vec![0.0; count];
        for (number, column) in columns.iter().enumerate() {
            column
                .iter()
                .for_each(|&(at, loading)| add_scaled(images.row_mut(number), loading, self.matrix.row(at)));
            let with =
                |other: &Column| other.iter().map(|&(at, loading)| loading * images.row(number)[at]).sum();
            let covariances: Vec<f64> = columns.iter().map(with).collect();
            let mut residual = Vec::from_iter((0..count).map(|other| f64::from(other == number)));
            for earlier in (0..number).filter(|&earlier| adjusted[earlier] > 0.0) {
                let share = dot(residuals.row(earlier), &covariances) / adjusted[earlier];
                add_scaled(&mut residual, -share, residuals.row(earlier));
            }
            let variance = dot(&residual, &covariances);
            if variance > NOISE * covariances[number].abs() {
                adjusted[number] = variance;
                residuals.row_mut(number).copy_from_slice(&residual);
            }
        }
        Fit { columns, images, residuals, total: adjusted.iter().sum(), adjusted }
    }

    /// Steps for as long as they gain. Their length adapts.
    fn ascend(&self, mut best: Fit, (steps, least_gain): (usize, f64)) -> Fit {
        let mut length = 1.0_f64;
        for _ in (0..steps).take_while(|_| !self.control.should_stop()) {
            let next =
                self.fit((0..best.columns.len()).map(|number| self.moved(&best, number, length)).collect());
            let gain = next.total - best.total;
            length = if gain > 0.0 { (1.5 * length).min(1.0) } else { length / 2.0 };
            if gain > 0.0 {
                best = next;
            }
            if gain.abs() <= least_gain * best.total || length < 0.01 {
                break;
            }
        }
        best
    }

    fn moved(&self, fit: &Fit, number: usize, length: f64) -> Column {
        let mut whole = vec![0.0; self.matrix.rows()];
        for other in 0..fit.columns.len() {
            let weight: f64 = fit.residuals.iter_rows().map(|row| row[number] * row[other]).sum();
            add_scaled(&mut whole, length * weight, fit.images.row(other));
        }
        // The gradient's part along the column is its adjusted variance.
        let stay = (1.0 - length) * fit.adjusted[number];
        fit.columns[number].iter().for_each(|&(place, loading)| whole[place] += stay * loading);
        self.truncated(&whole, number).unwrap_or_else(|| fit.columns[number].clone())
    }
}
