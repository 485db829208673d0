//! Projected gradient ascent of vᵀAv over ‖v‖₂ ≤ 1 and ‖v‖₁ ≤ √k. The problem is not convex, so the result is
//! only a stationary point.

use lp_core::linalg::spectral::{LANES, Operator, PanelRow, leading_eigenpairs};
use lp_core::{Control, Progress};

use crate::{Component, Problem, Result};

/// The most steps, each of which is one product with A.
const MAX_STEPS: usize = 300;
/// The ascent ends when no entry moves further than this.
const SETTLED: f64 = 1e-5;
/// The step length, in units of 1/λmax. The objective is convex, so every length ascends; long ones get there sooner.
const STEP: f64 = 64.0;
/// Halvings of the interval that holds the projection's threshold.
const HALVINGS: usize = 50;

/// The points that the ascent reaches from each of the first few principal components.
pub(crate) fn stationary_points(
    problem: &Problem,
    nonzeros: usize,
    seed: u64,
    control: &Control,
) -> Result<Vec<Component>> {
    let pairs = leading_eigenpairs(problem, LANES, seed, &control.portion(0.5))?;
    let (radius, step) = ((nonzeros as f64).sqrt(), STEP / pairs.values[0].abs().max(f64::MIN_POSITIVE));
    let mut points: Vec<Vec<f64>> =
        pairs.vectors.iter_rows().map(|start| project(start.to_vec(), radius)).collect();
    control.report(Progress::stage("relaxation"));
    for _ in (0..MAX_STEPS).take_while(|_| !control.should_stop()) {
        let entries =
            |index: usize| std::array::from_fn(|lane| points.get(lane).map_or(0.0, |point| point[index]));
        let gradients = problem.apply(&(0..problem.variables()).map(entries).collect::<Vec<PanelRow>>());
        let mut moved = 0.0_f64;
        for (lane, point) in points.iter_mut().enumerate() {
            let next =
                project(point.iter().zip(&gradients).map(|(v, g)| v + step * g[lane]).collect(), radius);
            moved =
                next.iter().zip(point.iter()).fold(moved, |moved, (new, old)| moved.max((new - old).abs()));
            *point = next;
        }
        if moved < SETTLED {
            break;
        }
    }
    let sparse =
        |point: Vec<f64>| Component::new(point.into_iter().enumerate().filter(|(_, entry)| *entry != 0.0));
    Ok(points.into_iter().map(sparse).filter(|point| !point.indices.is_empty()).collect())
}

/// The nearest point in both balls: the least soft threshold after which the vector, shortened to unit length if
/// it is longer, is in the ℓ1 ball.
fn project(mut vector: Vec<f64>, radius: f64) -> Vec<f64> {
    let norms = |sizes: &[f64], threshold: f64| {
        let kept = sizes.iter().map(|size| (size - threshold).max(0.0));
        let (sum, squares) =
            kept.fold((0.0, 0.0), |(sum, squares), size| (sum + size, squares + size * size));
        (sum, f64::sqrt(squares).max(1.0))
    };
    let mut sizes: Vec<f64> = vector.iter().map(|entry| entry.abs()).collect();
    let (mut low, mut high) = (0.0, sizes.iter().copied().fold(0.0, f64::max));
    for _ in 0..HALVINGS {
        let middle = (low + high) / 2.0;
        let (sum, length) = norms(&sizes, middle);
        if sum > radius * length {
            low = middle;
            sizes.retain(|&size| size > low);
        } else {
            high = middle;
        }
    }
    let (_, length) = norms(&sizes, high);
    vector.iter_mut().for_each(|entry| *entry = (entry.abs() - high).max(0.0).copysign(*entry) / length);
    vector
}

#[test]
fn projections_match_closed_forms() {
    let expect = |vector: &[f64], radius: f64, expected: &[f64]| {
        approx::assert_relative_eq!(project(vector.to_vec(), radius)[..], expected, epsilon = 1e-6);
    };
    expect(&[0.3, -0.4], 2.0, &[0.3, -0.4]);
    expect(&[3.0, -4.0], 2.0, &[0.6, -0.8]);
    expect(&[0.9, -0.5, 0.1], 1.0, &[0.7, -0.3, 0.0]);
    expect(&[5.0, -6.0, 1.0], 1.4, &[0.6, -0.8, 0.0]);
}
