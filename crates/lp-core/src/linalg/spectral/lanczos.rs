//! The largest eigenpairs of an operator.

use super::panel::{self, Square};
use super::{LANES, Operator, PanelRow};
use crate::linalg::{Eigenpairs, NoConvergence, symmetric_eigen};
use crate::random::{Stream, stream};
use crate::{Control, Dense, Progress};

/// Panels that are added between restarts, at least, if the operator is large enough. More converge in fewer
/// products, each with more to orthogonalise against.
const PANELS_PER_CYCLE: usize = 32;
/// About this many pairs converge with each product. A test decomposes the projected matrix, so the next is put off
/// until all could have.
const PAIRS_PER_PRODUCT: usize = 3;
/// Products before the first test, which also gives the operator's norm.
const FIRST_TEST: usize = 5;
/// How far from orthogonal the basis may drift. Up to about this, the eigenvalues keep their accuracy.
const MAX_DRIFT: f64 = 1e-8;
/// Far more restarts than a finite matrix needs.
const MAX_RESTARTS: usize = 2000;

/// When a pair has converged: its residual is at most the sum of these two parts. The eigenvalue's own error is about
/// the square of the residual.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accuracy {
    /// A share of the pair's own eigenvalue.
    pub tolerance: f64,
    /// The share of the largest eigenvalue that is lost in the rounding of a product.
    pub noise: f64,
}

impl Accuracy {
    /// Eigenvalues to about nine digits, from products in double precision.
    pub const DOUBLE: Self = Self { tolerance: 1e-5, noise: 1e-14 };
    /// What products in single precision allow.
    pub const SINGLE: Self = Self { noise: 1e-6, ..Self::DOUBLE };
}

/// The `count` largest eigenvalues, or all if there are fewer, with their vectors.
///
/// Block Lanczos with partial orthogonalisation (Simon, 1984) and thick restarts (Wu and Simon, 2000), in
/// O(`count` × size) memory.
/// A block finds only as many copies of a repeated eigenvalue as it has vectors, so it is widened when
/// it finds that many. If `control` stops the run, the pairs are the estimates so far. They are never bounds:
/// see [`verify_largest_eigenvalue`](super::verify_largest_eigenvalue).
///
/// ```
/// use lp_core::{Control, Dense, linalg::spectral::leading_eigenpairs};
///
/// let diagonal = Dense::from_fn(300, 300, |i, j| if i == j { i as f64 } else { 0.0 });
/// let pairs = leading_eigenpairs(&diagonal, 2, 0, &Control::new())?;
/// approx::assert_relative_eq!(pairs.values[..], [299.0, 298.0], max_relative = 1e-7);
/// # Ok::<(), lp_core::linalg::NoConvergence>(())
/// ```
pub fn leading_eigenpairs(
    operator: &dyn Operator,
    count: usize,
    seed: u64,
    control: &Control,
) -> Result<Eigenpairs, NoConvergence> {
    leading_eigenpairs_to(Accuracy::DOUBLE, operator, count, seed, control)
}

/// [`leading_eigenpairs`] to another accuracy.
pub fn leading_eigenpairs_to(
    accuracy: Accuracy,
    operator: &dyn Operator,
    count: usize,
    seed: u64,
    control: &Control,
) -> Result<Eigenpairs, NoConvergence> {
    let count = count.min(operator.size());
    let mut width = 1;
    loop {
        let kept = (count + count / 2).div_ceil(LANES) + width;
        let cycle = PANELS_PER_CYCLE.min(operator.size() / (4 * LANES)).min(8 + 2 * count);
        let most = kept + cycle.max(kept).max(8 * width);
        if count == 0 || (most + 2 * width) * LANES >= operator.size() {
            return by_full_decomposition(operator, count);
        }
        let pairs = Krylov::new(operator, accuracy, width, seed).converge(count, kept, most, control)?;
        if control.should_stop() || longest_repeat(&pairs.values, accuracy.noise) < width * LANES {
            return Ok(pairs);
        }
        width *= 2;
    }
}

/// The most copies of any value but the last, whose further copies are not wanted.
fn longest_repeat(values: &[f64], noise: f64) -> usize {
    let runs =
        values.chunk_by(|a, b| a - b <= Accuracy::DOUBLE.tolerance * a.abs() + noise * values[0].abs());
    runs.rev().skip(1).map(<[f64]>::len).max().unwrap_or(0)
}

fn by_full_decomposition(operator: &dyn Operator, count: usize) -> Result<Eigenpairs, NoConvergence> {
    let size = operator.size();
    let units = |first: usize| -> Vec<PanelRow> {
        (0..size).map(|row| std::array::from_fn(|lane| f64::from(row == first + lane))).collect()
    };
    let panels: Vec<_> = (0..size).step_by(LANES).map(|first| operator.apply(&units(first))).collect();
    let Eigenpairs { mut values, vectors } = symmetric_eigen(&as_rows(&panels, size, size))?;
    values.truncate(count);
    Ok(Eigenpairs { values, vectors: vectors.slice_rows(0..count).map(|entry| entry) })
}

fn as_rows(panels: &[Vec<PanelRow>], count: usize, size: usize) -> Dense<'static, f64> {
    Dense::from_fn(count, size, |vector, entry| panels[vector / LANES][entry][vector % LANES])
}

/// An orthonormal basis, and the operator's image of its first panels in terms of it.
struct Krylov<'a> {
    operator: &'a dyn Operator,
    accuracy: Accuracy,
    basis: Vec<Vec<PanelRow>>,
    /// `images[q][p]` is the share of panel p in the image of panel q. Panels past the end have no share.
    images: Vec<Vec<Square>>,
    /// An estimate of how far each of the last two panels is from orthogonal to the earlier ones.
    drift: [f64; 2],
    /// An estimate of the operator's norm, and infinite until there is one.
    norm: f64,
    stream: Stream,
}

impl<'a> Krylov<'a> {
    fn new(operator: &'a dyn Operator, accuracy: Accuracy, width: usize, seed: u64) -> Self {
        let stream = stream(seed, "lanczos", width as u64);
        let mut krylov = Self {
            operator,
            accuracy,
            basis: Vec::new(),
            images: Vec::new(),
            drift: [f64::EPSILON; 2],
            norm: f64::INFINITY,
            stream,
        };
        for _ in 0..width {
            let mut start = panel::random(operator.size(), &mut krylov.stream);
            panel::orthonormalise(&mut start, &krylov.basis, 0, f64::INFINITY, &mut krylov.stream);
            krylov.basis.push(start);
        }
        krylov
    }

    /// Grows the basis to `most` panels and cuts it back to `kept`, until `count` pairs have converged.
    fn converge(
        mut self,
        count: usize,
        kept: usize,
        most: usize,
        control: &Control,
    ) -> Result<Eigenpairs, NoConvergence> {
        let mut until_test = FIRST_TEST;
        for _ in 0..MAX_RESTARTS {
            let estimates = loop {
                self.grow();
                let (done, must_stop) = (self.images.len(), control.should_stop());
                until_test = until_test.saturating_sub(1);
                if done * LANES < count || !(must_stop || done == most || until_test == 0) {
                    continue;
                }
                let estimates = self.estimates()?;
                self.norm = estimates.values.iter().fold(0.0, |norm, value| value.abs().max(norm));
                let converged = (0..count).filter(|&rank| self.has_converged(&estimates, rank)).count();
                control.report(Progress::stage("eigenvectors").steps(converged, count));
                // A decomposition that costs as much as several products is worth repeating less often.
                until_test = ((count - converged) / PAIRS_PER_PRODUCT)
                    .max(1 + (done * LANES).pow(2) / self.operator.size());
                if converged == count || must_stop {
                    let panels = self.rotated(&estimates, count.div_ceil(LANES));
                    let vectors = as_rows(&panels, count, self.operator.size());
                    return Ok(Eigenpairs { values: estimates.values[..count].to_vec(), vectors });
                }
                if done == most {
                    break estimates;
                }
            };
            self.restart(&estimates, kept);
        }
        Err(NoConvergence)
    }

    fn grow(&mut self) {
        let next = self.images.len();
        let mut image = self.operator.apply(&self.basis[next]);
        let width = self.basis.len() - next;
        // A product magnifies the drift by about the norm, over the length of what is new in it. Clearing it takes
        // two full passes in a row, and a widened block always has them. So do products that are noisy.
        let magnified = self.norm * self.drift[0].max(self.drift[1]);
        let may_drift = width == 1 && self.accuracy.noise < MAX_DRIFT;
        let enough = if may_drift { magnified / MAX_DRIFT } else { f64::INFINITY };
        let shares = panel::orthonormalise(
            &mut image,
            &self.basis,
            next.saturating_sub(width),
            enough,
            &mut self.stream,
        );
        let new = panel::shortest(&shares[self.basis.len()]);
        self.drift = match (new > enough, self.drift[1] == f64::EPSILON) {
            (true, _) => [self.drift[1], (magnified / new).max(2.0 * f64::EPSILON)],
            (false, true) => [f64::EPSILON; 2],
            (false, false) => [f64::INFINITY, f64::EPSILON],
        };
        self.images.push(shares);
        self.basis.push(image);
    }

    /// The share of basis vector `row` in the image of basis vector `column`.
    fn entry(&self, row: usize, column: usize) -> f64 {
        self.images[column / LANES].get(row / LANES).map_or(0.0, |square| square[row % LANES][column % LANES])
    }

    /// The Ritz pairs, with vectors in terms of the basis.
    fn estimates(&self) -> Result<Eigenpairs, NoConvergence> {
        let size = self.images.len() * LANES;
        symmetric_eigen(&Dense::from_fn(size, size, |row, column| self.entry(row, column)))
    }

    /// The share of basis vector `row` in the image of a vector.
    fn image_entry(&self, row: usize, vector: &[f64]) -> f64 {
        vector.iter().enumerate().map(|(column, share)| share * self.entry(row, column)).sum()
    }

    fn has_converged(&self, estimates: &Eigenpairs, rank: usize) -> bool {
        let waiting = self.images.len() * LANES..self.basis.len() * LANES;
        let squares = waiting.map(|row| self.image_entry(row, estimates.vectors.row(rank)).powi(2));
        let Accuracy { tolerance, noise } = self.accuracy;
        squares.sum::<f64>().sqrt() <= tolerance * estimates.values[rank].abs() + noise * self.norm
    }

    /// The first panels of Ritz vectors.
    fn rotated(&self, estimates: &Eigenpairs, panels: usize) -> Vec<Vec<PanelRow>> {
        let rotate = |new: usize| {
            let square =
                |old: usize| square_of(|a, b| estimates.vectors.row(new * LANES + b)[old * LANES + a]);
            let squares: Vec<_> = (0..self.images.len()).map(square).collect();
            let mut rotated = vec![[0.0; LANES]; self.operator.size()];
            panel::add_combination(&mut rotated, 1.0, &self.basis, &squares);
            rotated
        };
        (0..panels).map(rotate).collect()
    }

    /// Keeps the best Ritz vectors and the panels that still wait for their product.
    fn restart(&mut self, estimates: &Eigenpairs, kept: usize) {
        let done = self.images.len();
        let image = |new: usize| -> Vec<Square> {
            let diagonal = square_of(|a, b| if a == b { estimates.values[new * LANES + a] } else { 0.0 });
            let within = (0..kept).map(|other| if other == new { diagonal } else { panel::ZERO });
            let waiting = (done..self.basis.len()).map(|old| {
                square_of(|a, b| self.image_entry(old * LANES + a, estimates.vectors.row(new * LANES + b)))
            });
            within.chain(waiting).collect()
        };
        let (images, rotated) = ((0..kept).map(image).collect(), self.rotated(estimates, kept));
        self.basis.splice(..done, rotated);
        self.images = images;
        // The next image has a share in every panel that was kept, and the drift of those is not known.
        self.drift = [f64::INFINITY; 2];
    }
}

fn square_of(entry: impl Fn(usize, usize) -> f64) -> Square {
    std::array::from_fn(|a| std::array::from_fn(|b| entry(a, b)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;

    /// Holds the pairs of a matrix with this spectrum, turned by a reflection, to their definition.
    fn check(spectrum: impl Fn(usize) -> f64, count: usize) {
        const SIZE: usize = 260;
        let mut rng = stream(1, "reflection", 0);
        let normal: Vec<f64> = (0..SIZE).map(|_| rng.random_range(-1.0..1.0)).collect();
        let square: f64 = normal.iter().map(|entry| entry * entry).sum();
        let mirror =
            Dense::from_fn(SIZE, SIZE, |i, j| f64::from(i == j) - 2.0 * normal[i] * normal[j] / square);
        let scaled = Dense::from_fn(SIZE, SIZE, |i, j| mirror.row(i)[j] * spectrum(j));
        let matrix = crate::linalg::product(scaled.factor(), mirror.factor());
        let pairs = leading_eigenpairs(&matrix, count, 0, &Control::new()).unwrap();
        let images = crate::linalg::product(pairs.vectors.factor(), matrix.factor());
        let overlaps = crate::linalg::product(pairs.vectors.factor(), pairs.vectors.factor().transpose());
        for rank in 0..count {
            let allowed = |share: f64| share * spectrum(rank).abs() + 1e-13 * spectrum(0);
            assert!(
                (pairs.values[rank] - spectrum(rank)).abs() <= allowed(1e-7),
                "{rank}: {:?}",
                pairs.values
            );
            for (image, entry) in images.row(rank).iter().zip(pairs.vectors.row(rank)) {
                assert!((image - spectrum(rank) * entry).abs() <= allowed(2e-5));
            }
            assert!(
                (0..count).all(|other| (overlaps.row(rank)[other] - f64::from(other == rank)).abs() < 1e-7)
            );
        }
    }

    #[test]
    fn flat_steep_and_indefinite_spectra_are_found() {
        check(|rank| 1.0 - rank as f64 / 300.0, 7);
        check(|rank| 1e30 * 0.2_f64.powi(rank as i32), 12);
        check(|rank| 10.0 - rank as f64, 3);
        check(|rank| 1.0 / (1 + rank) as f64, 200);
    }

    #[test]
    fn repeated_eigenvalues_are_all_found() {
        check(|rank| if rank < 9 { 2.0 } else { 1.0 / rank as f64 }, 11);
        check(|rank| if rank < 2 { 1.0 } else { 0.0 }, 6);
        check(|_| 0.0, 2);
    }
}
