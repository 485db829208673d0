//! Greedy for items that are seen once.

use std::collections::BTreeMap;

use crate::function::Oracle;
use crate::numeric::union;

/// Sieve streaming (Badanidiyuru and others 2014, with the pruning of Kazemi and others 2019). It keeps one set
/// for each guess at the gain that a good pick has. For a monotone submodular f and at most k picks, the best of
/// them reaches ½ − ε of the optimum of f(S) − f(∅), and they hold O(k/ε) items together.
///
/// ```
/// use submodular::{Sieve, functions::Modular};
///
/// let mut worth = Modular::new(vec![1.0, 9.0, 1.0, 8.0])?;
/// let mut sieve = Sieve::new(2, 0.1);
/// sieve.offer(&mut worth, &[0, 1]);
/// sieve.offer(&mut worth, &[2, 3]);
/// assert_eq!(sieve.best(), [1, 3]);
/// # Ok::<(), submodular::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sieve {
    count: usize,
    ratio: f64,
    best_single: f64,
    /// The level numbered t takes items that gain at least ratioᵗ.
    levels: BTreeMap<i32, Level>,
}

#[derive(Clone, Debug, Default)]
struct Level {
    picks: Vec<usize>,
    gain: f64,
}

impl Sieve {
    /// A sieve for at most `count` picks. `epsilon` is held between 0.001 and 1.
    pub fn new(count: usize, epsilon: f64) -> Self {
        Self { count, ratio: 1.0 + epsilon.clamp(1e-3, 1.0), best_single: 0.0, levels: BTreeMap::new() }
    }

    /// Shows the sieve further items. The oracle needs to know only these and the [`held`](Self::held) ones.
    pub fn offer(&mut self, oracle: &mut impl Oracle, items: &[usize]) {
        let empty = oracle.evaluate(&[]);
        let singles: Vec<f64> = items.iter().map(|&item| oracle.gain(item)).collect();
        self.best_single = singles.iter().fold(self.best_single, |best, &gain| best.max(gain));
        self.update_levels();
        for (&number, level) in self.levels.iter_mut().filter(|(_, level)| level.picks.len() < self.count) {
            let threshold = self.ratio.powi(number);
            oracle.evaluate(&[]);
            oracle.evaluate(&level.picks);
            for (&item, _) in items.iter().zip(&singles).filter(|(_, single)| **single >= threshold) {
                if level.picks.len() < self.count && oracle.gain(item) >= threshold {
                    oracle.add(item);
                    level.picks.push(item);
                }
            }
            level.gain = oracle.value() - empty;
        }
    }

    /// Keeps the levels that can lie just under (the optimum) / 2k, and the best one so far.
    fn update_levels(&mut self) {
        if !self.best_single.is_normal() || self.count == 0 {
            return;
        }
        let reached = self.levels.values().fold(0.0, |best, level| level.gain.max(best));
        let number = |gain: f64| gain.log(self.ratio).floor() as i32;
        let wanted =
            number(reached.max(self.best_single) / (2.0 * self.count as f64))..=number(self.best_single);
        let best = self.best_level().map(|(&number, _)| number);
        self.levels.retain(|number, _| wanted.contains(number) || Some(*number) == best);
        wanted.for_each(|number| _ = self.levels.entry(number).or_default());
    }

    fn best_level(&self) -> Option<(&i32, &Level)> {
        self.levels.iter().max_by(|a, b| a.1.gain.total_cmp(&b.1.gain))
    }

    /// The best set so far. It may have fewer than `count` items.
    pub fn best(&self) -> &[usize] {
        self.best_level().map_or(&[], |(_, level)| &level.picks)
    }

    /// The items that the sieve may still return, in increasing order. All others can be forgotten.
    pub fn held(&self) -> Vec<usize> {
        union(&self.levels.values().map(|level| &level.picks[..]).collect::<Vec<_>>())
    }

    /// Gives the held items the numbers that the next oracle will have for them.
    pub fn renumber(&mut self, new_number: impl Fn(usize) -> usize) {
        self.levels
            .values_mut()
            .flat_map(|level| &mut level.picks)
            .for_each(|item| *item = new_number(*item));
    }
}
