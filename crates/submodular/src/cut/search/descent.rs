//! Limited-memory BFGS (Nocedal, 1980), which keeps its memory while the function changes a little between runs.

use lp_core::simd::add_scaled;
use std::collections::VecDeque;

use lp_core::Control;
use lp_core::distance::dot;

/// Steps that are remembered.
const MEMORY: usize = 4;
/// Times that a step may be shortened.
const BACKTRACKS: usize = 12;

/// A step, the change of the gradient over it, and their product.
type Secant = (Vec<f64>, Vec<f64>, f64);

#[derive(Default)]
pub(super) struct Descent(VecDeque<Secant>);

impl Descent {
    /// Takes up to so many steps. `evaluate` gives the value and writes the gradient; its last call is at `point`.
    pub fn run(
        &mut self,
        point: &mut [f64],
        steps: usize,
        mut evaluate: impl FnMut(&[f64], &mut [f64]) -> f64,
        control: &Control,
    ) {
        let mut gradient = vec![0.0; point.len()];
        let mut value = evaluate(point, &mut gradient);
        for _ in (0..steps).take_while(|_| !control.should_stop()) {
            let (mut step, mut change) = (self.direction(&gradient), gradient.clone());
            let (before, mut slope) = (value, dot(&step, &gradient));
            add_scaled(point, 1.0, &step);
            for _ in 0..BACKTRACKS {
                value = evaluate(point, &mut gradient);
                if value <= before + 1e-4 * slope + 1e-13 * before.abs() {
                    break;
                }
                add_scaled(point, -0.7, &step);
                step.iter_mut().for_each(|entry| *entry *= 0.3);
                slope *= 0.3;
            }
            change.iter_mut().zip(&gradient).for_each(|(old, new)| *old = new - *old);
            let curvature = dot(&step, &change);
            if curvature > 1e-20 {
                self.0.truncate(MEMORY - 1);
                self.0.push_front((step, change, curvature));
            }
        }
    }

    fn direction(&self, gradient: &[f64]) -> Vec<f64> {
        let mut direction = Vec::from_iter(gradient.iter().map(|entry| -entry));
        let mut shares = [0.0; MEMORY];
        for ((step, change, curvature), share) in self.0.iter().zip(&mut shares) {
            *share = dot(step, &direction) / curvature;
            add_scaled(&mut direction, -*share, change);
        }
        let length = self.0.front().map_or(0.1, |(_, change, curvature)| curvature / dot(change, change));
        direction.iter_mut().for_each(|entry| *entry *= length);
        for ((step, change, curvature), share) in self.0.iter().zip(&shares).rev() {
            let factor = share - dot(change, &direction) / curvature;
            add_scaled(&mut direction, factor, step);
        }
        direction
    }
}
