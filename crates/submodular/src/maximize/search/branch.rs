//! Branch and bound over the sets between a lower and an upper one, with the preservation rules of Goldengorin,
//! Sierksma, Tijssen and Tso (1999).

use lp_core::Control;

use crate::function::Oracle;
use crate::maximize::verify::planes::best_items;

/// The search recurses once for each item that it takes, and has no hope on more than these.
const MAX_ITEMS: usize = 1000;
/// A branch must promise this share more than the best set, so that ties are not all explored.
const SMALLEST_GAIN: f64 = 1e-10;

/// Improves `best`, a value and its set. Returns whether it is then known to be optimal.
pub(super) fn search<O: Oracle>(
    oracles: &mut [O; 2],
    most: Option<usize>,
    best: &mut (f64, Vec<usize>),
    calls: usize,
    control: &Control,
) -> bool {
    let [low, high] = oracles;
    if low.items() > MAX_ITEMS || control.should_stop() {
        return false;
    }
    let free: Vec<usize> = (0..low.items()).collect();
    low.evaluate(&[]);
    high.evaluate(&free);
    Tree { low, high, most: most.unwrap_or(usize::MAX), best, calls, control }.explore(free).is_some()
}

struct Tree<'a, O> {
    low: &'a mut O,
    high: &'a mut O,
    most: usize,
    best: &'a mut (f64, Vec<usize>),
    calls: usize,
    control: &'a Control,
}

impl<O: Oracle> Tree<'_, O> {
    /// Tries the sets that add some of `free` to the lower one. `None` if work or time runs out.
    fn explore(&mut self, mut free: Vec<usize>) -> Option<()> {
        if self.low.value() > self.best.0 {
            *self.best = (self.low.value(), self.low.set().members().to_vec());
        }
        let room = self.most - self.low.set().members().len();
        if room == 0 {
            return Some(());
        }
        let mut gains: Vec<f64> = free.iter().map(|&item| self.low.gain(item)).collect();
        let mut dropped = Vec::new();
        // An item that gains nothing now never will.
        while let Some(place) = gains.iter().position(|&gain| gain <= 0.0) {
            gains.swap_remove(place);
            dropped.push(free.swap_remove(place));
        }
        dropped.iter().for_each(|&item| self.high.remove(item));
        while !free.is_empty() {
            self.calls =
                self.calls.checked_sub(2 * free.len() + 4).filter(|_| !self.control.should_stop())?;
            let losses: Vec<f64> = free.iter().map(|&item| self.high.loss(item)).collect();
            if self.upper_bound(&gains, &losses, room) <= self.best.0 + SMALLEST_GAIN * self.best.0.abs() {
                break;
            }
            // An item that gains even beside all the others belongs in the set, if there is room for them all.
            let forced = losses.iter().position(|&loss| loss >= 0.0).filter(|_| room >= free.len());
            let place = forced.or((0..free.len()).max_by(|&a, &b| gains[a].total_cmp(&gains[b])))?;
            gains.swap_remove(place);
            let item = free.swap_remove(place);
            self.low.add(item);
            self.explore(free.clone())?;
            self.low.remove(item);
            if forced.is_some() {
                break;
            }
            self.high.remove(item);
            dropped.push(item);
        }
        dropped.into_iter().for_each(|item| self.high.add(item));
        Some(())
    }

    /// The least of the planes at the lower set and at the upper one, and their mean.
    fn upper_bound(&self, gains: &[f64], losses: &[f64], room: usize) -> f64 {
        let upper_constant = self.high.value() - losses.iter().sum::<f64>();
        let mixed = |share: f64| {
            let mix = |lower: f64, upper: f64| share * lower + (1.0 - share) * upper;
            let scores: Vec<f64> = gains.iter().zip(losses).map(|(&gain, &loss)| mix(gain, loss)).collect();
            let best = best_items(&scores, Some(room)).into_iter().map(|item| scores[item]);
            mix(self.low.value(), upper_constant) + best.sum::<f64>()
        };
        mixed(1.0).min(mixed(0.5)).min(mixed(0.0))
    }
}
