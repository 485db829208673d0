//! Quick leading principal directions, for filters and indexes that need a good subspace but not the best one.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::{product, symmetric_eigen};
use crate::Dense;
use crate::distance::dot;
use crate::random::{Stream, stream};

/// Directions carried beyond those asked for. More make the last ones more accurate, and every step slower.
const SPARE_DIRECTIONS: usize = 16;
/// Multiplications by the covariance. Each costs two passes over the sample.
const POWER_STEPS: usize = 2;
/// A row that shrinks below this share when its predecessors are taken out of it is only rounding error.
const SMALLEST_REMAINDER: f64 = 1e-5;

/// An affine subspace in which a sample varies most.
#[derive(Clone, Debug, PartialEq)]
pub struct Subspace {
    /// The mean of the sample.
    pub mean: Vec<f32>,
    /// Orthonormal rows, in decreasing order of variance.
    pub directions: Dense<'static, f32>,
    /// The mean squared deviation along each direction.
    pub variances: Vec<f64>,
    /// The mean squared distance from the mean, in all dimensions.
    pub total_variance: f64,
}

/// Finds `count` directions, or as many as there are columns, by randomised subspace iteration (Halko,
/// Martinsson and Tropp 2011). Takes O(rows · columns · count). The entries must be finite.
///
/// The directions are orthonormal to single precision even where the sample has a lower rank.
///
/// ```
/// use lp_core::{Dense, linalg::subspace::leading_directions};
///
/// let line = Dense::from_fn(10, 2, |row, column| [3.0, 4.0][column] * row as f32);
/// let subspace = leading_directions(&line, 1, 0);
/// assert!((subspace.directions.row(0)[0].abs() - 0.6).abs() < 1e-6);
/// ```
pub fn leading_directions(sample: &Dense<'_, f32>, count: usize, seed: u64) -> Subspace {
    let (columns, count) = (sample.columns(), count.min(sample.columns()));
    let (deviations, mean, scale) = standardised(sample);
    let x = deviations.factor();
    let mut random = stream(seed, "subspace", 0);
    let carried = count + SPARE_DIRECTIONS;
    let basis = if 2 * carried >= columns {
        Dense::from_fn(columns, columns, |row, column| f32::from(row == column))
    } else {
        let start = Dense::from_fn(carried, columns, |_, _| random.random::<f32>() - 0.5);
        (0..POWER_STEPS).fold(start, |basis, _| {
            let mut next = product(product(x, basis.factor().transpose()).factor().transpose(), x);
            orthonormalise(&mut next, &mut random);
            next
        })
    };
    let scores = product(x, basis.factor().transpose());
    let scatter = product(scores.factor().transpose(), scores.factor()).map(f64::from);
    let axes = symmetric_eigen(&scatter).expect("the entries are scaled to at most one");
    let rotation = axes.vectors.slice_rows(0..count).map(|entry| entry as f32);
    let to_variance = |scatter: f64| scatter.max(0.0) * scale * scale / sample.rows().max(1) as f64;
    Subspace {
        mean,
        directions: product(rotation.factor(), basis.factor()),
        variances: axes.values[..count].iter().copied().map(to_variance).collect(),
        total_variance: to_variance(deviations.iter_rows().map(|row| dot(row, row)).sum()),
    }
}

/// A uniformly random orthogonal matrix. Takes O(size³).
pub fn random_rotation(size: usize, random: &mut Stream) -> Dense<'static, f32> {
    let mut rotation = Dense::from_fn(size, size, |_, _| random.sample(StandardNormal));
    orthonormalise(&mut rotation, random);
    rotation
}

/// The deviations from the mean, divided by a scale that keeps their products in range; the mean; the scale.
pub(super) fn standardised(points: &Dense<'_, f32>) -> (Dense<'static, f32>, Vec<f32>, f64) {
    let mut sums = vec![0.0; points.columns()];
    for row in points.iter_rows() {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    let mean: Vec<f32> = sums.iter().map(|sum| (sum / points.rows().max(1) as f64) as f32).collect();
    // The bits of a float's size order as the size does, and their maximum vectorises.
    let largest = points.values().iter().fold(0, |largest, value| value.abs().to_bits().max(largest));
    let shrink = 0.5 / f32::from_bits(largest).max(f32::MIN_POSITIVE);
    let mut deviations = Dense::zeros(points.rows(), points.columns());
    for (number, row) in points.iter_rows().enumerate() {
        for ((place, value), mean) in deviations.row_mut(number).iter_mut().zip(row).zip(&mean) {
            *place = value * shrink - mean * shrink;
        }
    }
    (deviations, mean, 1.0 / f64::from(shrink))
}

/// Gram–Schmidt, run twice over each row. A row that depends on its predecessors is replaced by a random one.
fn orthonormalise(rows: &mut Dense<'_, f32>, random: &mut Stream) {
    let columns = rows.columns();
    for number in 0..rows.rows() {
        let (done, row) = rows.values_mut()[..(number + 1) * columns].split_at_mut(number * columns);
        loop {
            let before = dot(row, row).sqrt();
            for earlier in done.chunks_exact(columns).cycle().take(2 * number) {
                let share = dot(row, earlier) as f32;
                row.iter_mut().zip(earlier).for_each(|(value, earlier)| *value -= share * earlier);
            }
            let length = dot(row, row).sqrt();
            if length > SMALLEST_REMAINDER * before {
                row.iter_mut().for_each(|value| *value = (f64::from(*value) / length) as f32);
                break;
            }
            row.fill_with(|| random.sample(StandardNormal));
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    fn assert_orthonormal(rows: &Dense<'_, f32>) {
        for (i, a) in rows.iter_rows().enumerate() {
            for (j, b) in rows.iter_rows().enumerate() {
                assert_relative_eq!(dot(a, b), f64::from(i == j), epsilon = 1e-5);
            }
        }
    }

    #[test]
    fn planted_directions_are_found_in_order() {
        for columns in [8, 100] {
            // Rows ±2⁻ʲ eⱼ around the point of fives have variance 4⁻ʲ / columns along axis j.
            let sample = Dense::from_fn(2 * columns, columns, |row, column| {
                let size = if row / 2 == column { 0.5_f32.powi(column as i32) } else { 0.0 };
                5.0 + [size, -size][row % 2]
            });
            let found = leading_directions(&sample, 4, 1);
            for axis in 0..4 {
                assert_relative_eq!(found.directions.row(axis)[axis].abs(), 1.0, epsilon = 1e-3);
                let variance = 0.25_f64.powi(axis as i32) / columns as f64;
                assert_relative_eq!(found.variances[axis], variance, max_relative = 1e-3);
            }
            assert_relative_eq!(found.total_variance, 4.0 / 3.0 / columns as f64, max_relative = 1e-3);
        }
    }

    #[test]
    fn directions_are_orthonormal_for_samples_of_low_rank_or_extreme_size() {
        for (rows, size) in [(0, 1.0), (1, 1.0), (3, 0.0), (3, 1e36), (3, 1e-36)] {
            let sample = Dense::from_fn(rows, 90, |row, column| size * ((row * column) % 7) as f32);
            let directions = leading_directions(&sample, 10, 0).directions;
            assert_eq!(directions.rows(), 10);
            assert_orthonormal(&directions);
        }
        assert_orthonormal(&random_rotation(50, &mut stream(0, "test", 0)));
    }
}
