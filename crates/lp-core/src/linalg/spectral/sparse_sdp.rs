//! The semidefinite relaxation of sparse PCA (d'Aspremont, El Ghaoui, Jordan and Lanckriet, 2007):
//! maximise tr(AX) over X ⪰ 0 with tr X = 1 and Σ|Xᵢⱼ| ≤ k.
//!
//! Any symmetric U gives the bound λmax(A − U) + k·max|Uᵢⱼ|.
//!
//! ```
//! use lp_core::{Control, Dense, linalg::spectral::sparse_sdp};
//!
//! // On the matrix of ones, tr(AX) is the sum of X's entries, so the optimum is k.
//! let ones = Dense::from_fn(6, 6, |_, _| 1.0);
//! let found = sparse_sdp::solve(&ones, 3.0, &Control::new())?;
//! assert!((2.99..3.000001).contains(&found.primal.values().iter().sum::<f64>()));
//! # Ok::<(), lp_core::linalg::NoConvergence>(())
//! ```

use super::{leading_eigenpairs, verify_largest_eigenvalue};
use crate::linalg::{NoConvergence, product, symmetric_eigen};
use crate::rounding::add_up;
use crate::{Control, Dense, Progress};

/// The relative gap between a feasible X and the dual that is good enough.
const TOLERANCE: f64 = 1e-3;
/// The most steps. Each decomposes a matrix of A's size.
const MAX_STEPS: usize = 400;
/// Over-relaxation of each step. Anything under 2 converges; this takes about two thirds as many steps as 1.
const RELAXATION: f64 = 1.6;
/// Steps between two evaluations of the dual, each of which needs one more eigenvalue.
const STEPS_PER_TEST: usize = 5;
/// The penalty changes when one residual is this many times the other. Lower adapts sooner and can oscillate.
const IMBALANCE: f64 = 3.0;
/// The first room that is left above an estimated eigenvalue, as a share of the matrix's size.
const HEADROOM: f64 = 1e-7;

type Square = Dense<'static, f64>;

/// The best points that were found of the relaxation and of its dual.
#[derive(Clone, Debug, PartialEq)]
pub struct PrimalDual {
    /// A feasible X.
    pub primal: Square,
    /// The dual's U. Its diagonal entries are all equal, and no entry is larger in size.
    pub dual: Square,
}

/// Solves the relaxation for a symmetric `matrix` and `k` ≥ 1, by the alternating direction method of
/// multipliers: X stays on the spectraplex and its copy Y in the ℓ1 ball. A step takes O(d³).
pub fn solve(matrix: &Dense<'_, f64>, k: f64, control: &Control) -> Result<PrimalDual, NoConvergence> {
    let unit = largest_size(matrix.values()).max(f64::MIN_POSITIVE);
    let mut admm = Admm::new(matrix.map(|entry| entry / unit), k);
    let (mut primal, mut value) = (Dense::zeros(0, 0), f64::NEG_INFINITY);
    let (mut dual, mut estimate) = (Dense::zeros(0, 0), f64::INFINITY);
    let mut iterations = 0;
    loop {
        let point = feasible(admm.step()?, k);
        iterations += 1;
        let objective = point.values().iter().zip(matrix.values()).map(|(x, a)| x * a).sum();
        if objective > value {
            (primal, value) = (point, objective);
        }
        let is_last = iterations >= MAX_STEPS || control.should_stop();
        if is_last || iterations.is_multiple_of(STEPS_PER_TEST) {
            let multipliers = admm.multipliers(unit);
            let largest = largest_size(multipliers.values());
            let objective = largest_eigenvalue(&difference(matrix, &multipliers), control)? + k * largest;
            if objective < estimate {
                (dual, estimate) = (multipliers, objective);
            }
            control.report(Progress::stage("relaxation").best(value, estimate));
            if is_last || estimate - value <= TOLERANCE * value.abs() {
                return Ok(PrimalDual { primal, dual });
            }
        }
    }
}

/// A number just above the largest eigenvalue that [`verify_largest_eigenvalue`] confirms with room to spare,
/// and the bound that it then gives.
pub fn confirmed_eigenvalue(matrix: &Dense<'_, f64>, control: &Control) -> Result<(f64, f64), NoConvergence> {
    let estimate = largest_eigenvalue(matrix, control)?;
    let mut room = HEADROOM * estimate.abs().max(largest_size(matrix.values())).max(1e-290);
    while room.is_finite() {
        // Half of the room is kept, so that another CPU's rounding confirms the claim too.
        if let Some(bound) = verify_largest_eigenvalue(matrix.view(), estimate + room / 2.0) {
            return Ok((estimate + room, add_up(bound, room)));
        }
        room *= 100.0;
    }
    Err(NoConvergence)
}

fn largest_eigenvalue(matrix: &Dense<'_, f64>, control: &Control) -> Result<f64, NoConvergence> {
    Ok(leading_eigenpairs(matrix, 1, 0, control)?.values[0])
}

struct Admm {
    matrix: Square,
    k: f64,
    penalty: f64,
    /// Y, the copy of X in the ℓ1 ball.
    copy: Square,
    /// The multipliers of X = Y, divided by the penalty.
    scaled: Square,
}

impl Admm {
    fn new(matrix: Square, k: f64) -> Self {
        let zeros = Dense::zeros(matrix.rows(), matrix.rows());
        // X has entries of about 1/k where A's are about 1.
        Self { matrix, k, penalty: k, copy: zeros.clone(), scaled: zeros }
    }

    /// One step, which returns X.
    fn step(&mut self) -> Result<Square, NoConvergence> {
        let mut target = difference(&self.copy, &self.scaled);
        target.values_mut().iter_mut().zip(self.matrix.values()).for_each(|(t, a)| *t += a / self.penalty);
        let point = onto_spectraplex(&target)?;
        let (copy, scaled) = (self.copy.values_mut(), self.scaled.values_mut());
        for ((u, x), y) in scaled.iter_mut().zip(point.values()).zip(copy.iter()) {
            *u += RELAXATION * x + (1.0 - RELAXATION) * y;
        }
        let threshold = water_level(scaled.iter().map(|u| u.abs()).collect(), self.k).max(0.0);
        let (mut apart, mut moved) = (0.0, 0.0);
        for ((u, x), y) in scaled.iter_mut().zip(point.values()).zip(copy) {
            let clipped = u.clamp(-threshold, threshold);
            let new = *u - clipped;
            apart += (x - new).powi(2);
            moved += (new - *y).powi(2);
            (*u, *y) = (clipped, new);
        }
        self.balance(apart.sqrt(), moved.sqrt());
        Ok(point)
    }

    fn balance(&mut self, apart: f64, moved: f64) {
        let factor = match (apart > IMBALANCE * moved, moved > IMBALANCE * apart) {
            (true, _) => 2.0,
            (_, true) => 0.5,
            _ => return,
        };
        if (1e-4..1e4).contains(&(self.penalty * factor / self.k)) {
            self.penalty *= factor;
            self.scaled.values_mut().iter_mut().for_each(|u| *u /= factor);
        }
    }

    /// U in the units of A. Raising its diagonal to the largest entry costs nothing and lowers λmax(A − U).
    fn multipliers(&self, unit: f64) -> Square {
        let (size, largest) = (self.scaled.rows(), largest_size(self.scaled.values()));
        let entry = |i: usize, j: usize| if i == j { largest } else { self.scaled.row(i.max(j))[i.min(j)] };
        Dense::from_fn(size, size, |i, j| entry(i, j) * self.penalty * unit)
    }
}

/// The nearest positive semidefinite matrix of trace one.
fn onto_spectraplex(matrix: &Square) -> Result<Square, NoConvergence> {
    let pairs = symmetric_eigen(matrix)?;
    let level = water_level(pairs.values.clone(), 1.0);
    let roots: Vec<f64> =
        pairs.values.iter().filter(|&&value| value > level).map(|v| (v - level).sqrt()).collect();
    let factor =
        Dense::from_fn(roots.len(), matrix.rows(), |rank, i| roots[rank] * pairs.vectors.row(rank)[i]);
    Ok(product(factor.factor().transpose(), factor.factor()))
}

/// The level above which the values have `volume` in all (Michelot, 1986).
fn water_level(mut values: Vec<f64>, volume: f64) -> f64 {
    loop {
        let count = values.len();
        let level = (values.iter().sum::<f64>() - volume) / count as f64;
        values.retain(|&value| value > level);
        if values.len() == count || values.is_empty() {
            return level;
        }
    }
}

/// Moves a point of the spectraplex towards its own diagonal until it is in the ℓ1 ball.
fn feasible(mut point: Square, k: f64) -> Square {
    let total: f64 = point.values().iter().map(|entry| entry.abs()).sum();
    if total > k {
        let (size, share) = (point.rows(), (k - 1.0) / (total - 1.0));
        let off_diagonal =
            point.values_mut().iter_mut().enumerate().filter(|(place, _)| place % (size + 1) != 0);
        off_diagonal.for_each(|(_, entry)| *entry *= share);
    }
    point
}

fn difference(left: &Dense<'_, f64>, right: &Square) -> Square {
    let mut out = left.map(|entry| entry);
    out.values_mut().iter_mut().zip(right.values()).for_each(|(entry, other)| *entry -= other);
    out
}

fn largest_size(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;

    /// A feasible point and a dual with nearly the same objective are both nearly optimal.
    #[test]
    fn the_primal_is_feasible_and_meets_the_dual_at_any_scale() {
        let mut rng = crate::random::stream(0, "sdp", 0);
        for (k, scale) in [(1.0, 1.0), (3.0, 1e-12), (8.0, 1e12), (30.0, 1.0)] {
            let records = Dense::from_fn(12, 25, |_, _| scale * rng.random_range(-1.0..1.0));
            let matrix = product(records.factor().transpose(), records.factor());
            let PrimalDual { primal, dual } = solve(&matrix, k, &Control::new()).unwrap();
            let spectrum = symmetric_eigen(&primal).unwrap().values;
            assert!(spectrum[24] > -1e-12 && (spectrum.iter().sum::<f64>() - 1.0).abs() < 1e-9);
            assert!(primal.values().iter().map(|entry| entry.abs()).sum::<f64>() <= k + 1e-9);
            let eigenvalue = symmetric_eigen(&difference(&matrix, &dual)).unwrap().values[0];
            let bound = eigenvalue + k * largest_size(dual.values());
            let value = crate::distance::dot(primal.values(), matrix.values());
            assert!(
                value <= bound * (1.0 + 1e-12) && bound <= 1.00101 * value,
                "k = {k}: {value} to {bound}"
            );
        }
    }
}
