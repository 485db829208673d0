//! Local search by exchanging one pick for one other item, on any oracle.

use lp_core::Control;
use lp_core::random::Stream;
use rand::RngExt;

use crate::Result;
use crate::function::constraints::Tally;
use crate::function::{Constraints, Oracle};

/// A move must gain this share of a pick's average loss, so that rounding errors cause none.
const LEAST_IMPROVEMENT: f64 = 1e-7;
/// The last temperature of an annealing run, as a share of the first.
const COOLING: f64 = 0.1;
/// A sweep in which more than this share of the items move is little but a costly random walk, as happens when many
/// are nearly alike. The temperature then falls in proportion, at most by the second factor.
const BUSY_SHARE: f64 = 0.15;
const FASTEST_COOLING: f64 = 0.25;
/// A move that loses this many temperatures is as good as never drawn, so no noise is made for it.
const HOPELESS: f64 = 10.0;

/// Improves `picks` until no allowed exchange, addition or removal of one item does, and returns the new set.
///
/// A move is made as soon as it is found, as in FasterPAM (Schubert and Rousseeuw 2021). For a monotone
/// submodular f under a count or quotas, the result has at least ½ of the optimum (Fisher, Nemhauser and
/// Wolsey 1978).
///
/// ```
/// use submodular::{Constraints, Control, functions::Modular, swap};
///
/// let mut worth = Modular::new(vec![1.0, 5.0, 2.0])?;
/// assert_eq!(swap::search(&mut worth, &Constraints::count(3, 1)?, &[0], &Control::new())?, [1]);
/// # Ok::<(), submodular::Error>(())
/// ```
pub fn search(
    oracle: &mut impl Oracle,
    constraints: &Constraints,
    picks: &[usize],
    control: &Control,
) -> Result<Vec<usize>> {
    constraints.check(picks)?;
    let items: Vec<usize> = (0..oracle.items()).collect();
    let mut search = Search::new(oracle, constraints, picks, control);
    search.descend(&items, usize::MAX);
    Ok(search.picks())
}

/// The best way to bring an item in.
#[derive(Clone, Copy)]
struct Move {
    leaving: Option<usize>,
    change: f64,
}

/// A set that meets the constraints, and what each member contributes.
pub(crate) struct Search<'a, O> {
    oracle: &'a mut O,
    tally: Tally<'a>,
    control: &'a Control,
    /// By item; up to date for members.
    losses: Vec<f64>,
    mean_loss: f64,
    /// The member that may leave and has the least loss.
    weakest: Option<usize>,
    overlaps: Vec<(usize, f64)>,
    /// By item, the change that its best move would have made when it was last tried.
    changes: Vec<f64>,
}

impl<'a, O: Oracle> Search<'a, O> {
    pub fn new(
        oracle: &'a mut O,
        constraints: &'a Constraints,
        picks: &[usize],
        control: &'a Control,
    ) -> Self {
        let items = oracle.items();
        let (losses, changes) = (vec![0.0; items], vec![f64::MIN; items]);
        let (tally, overlaps) = (Tally::of(constraints, picks), Vec::new());
        let mut search =
            Self { oracle, tally, control, losses, mean_loss: 0.0, weakest: None, overlaps, changes };
        search.restart(picks);
        search
    }

    /// Moves to another set that meets the constraints.
    pub fn restart(&mut self, picks: &[usize]) {
        self.tally = Tally::of(self.tally.constraints(), picks);
        self.oracle.evaluate(picks);
        self.refresh();
    }

    pub fn picks(&self) -> Vec<usize> {
        self.tally.picks().to_vec()
    }

    pub fn value(&self) -> f64 {
        self.oracle.value()
    }

    /// For each item, the change that its best move would have made when it was last tried.
    pub fn changes(&self) -> &[f64] {
        &self.changes
    }

    fn refresh(&mut self) {
        let (mut total, mut least) = (0.0, f64::INFINITY);
        self.weakest = None;
        for &member in self.tally.picks() {
            let loss = self.oracle.loss(member);
            self.losses[member] = loss;
            total += loss.abs();
            if loss < least && !self.tally.constraints().is_chosen(member) {
                (least, self.weakest) = (loss, Some(member));
            }
        }
        self.mean_loss = total / self.tally.picks().len().max(1) as f64;
    }

    /// The best move for `item`, after `noise` has been applied to the change of each.
    fn best_move(&mut self, item: usize, mut noise: impl FnMut(f64) -> f64) -> Option<(Move, f64)> {
        self.overlaps.clear();
        let gain = self.oracle.overlaps(item, &mut self.overlaps);
        // Of the members with no overlap only the weakest matters, unless the constraints keep it in.
        match self.weakest {
            Some(weakest) if self.tally.admits_swap(weakest, item) => self.overlaps.push((weakest, 0.0)),
            _ => self.overlaps.extend(self.tally.picks().iter().map(|&member| (member, 0.0))),
        }
        let mut best = self.tally.admits(item).then(|| (Move { leaving: None, change: gain }, noise(gain)));
        for &(member, overlap) in &self.overlaps {
            let change = gain + overlap - self.losses[member];
            let score = noise(change);
            let is_better = best.is_none_or(|best| score > best.1 + self.least_improvement());
            if is_better && self.tally.admits_swap(member, item) {
                best = Some((Move { leaving: Some(member), change }, score));
            }
        }
        best
    }

    fn least_improvement(&self) -> f64 {
        LEAST_IMPROVEMENT * self.mean_loss + 1e-13 * self.oracle.value().abs()
    }

    /// Makes the best move for `item` if its change, with `noise`, exceeds `threshold`, and says whether it did.
    fn try_item(&mut self, item: usize, threshold: f64, mut noise: impl FnMut(f64) -> f64) -> bool {
        let (found, joining) = if !self.tally.set().contains(item) {
            (self.best_move(item, noise), Some(item))
        } else if self.tally.has_count()
            || self.tally.constraints().is_chosen(item)
            || self.oracle.is_monotone()
        {
            return false;
        } else {
            let change = -self.losses[item];
            (Some((Move { leaving: Some(item), change }, noise(change))), None)
        };
        self.changes[item] = found.map_or(f64::MIN, |found| found.0.change);
        let Some((Move { leaving, .. }, _)) = found.filter(|found| found.1 > threshold) else { return false };
        self.tally.exchange(leaving, joining);
        leaving.into_iter().for_each(|member| self.oracle.remove(member));
        joining.into_iter().for_each(|item| self.oracle.add(item));
        self.refresh();
        true
    }

    /// Whether to stop at this step. The clock is read only now and then.
    fn must_stop(&self, step: usize) -> bool {
        step.is_multiple_of(8) && self.control.should_stop()
    }

    /// Goes round `items` until none of them improves the set, at most `most_sweeps` times.
    pub fn descend(&mut self, items: &[usize], most_sweeps: usize) {
        let mut unchanged = 0;
        for (step, &item) in items.iter().cycle().take(most_sweeps.saturating_mul(items.len())).enumerate() {
            if unchanged == items.len() || self.must_stop(step) {
                break;
            }
            unchanged = if self.try_item(item, self.least_improvement(), |change| change) {
                0
            } else {
                unchanged + 1
            };
        }
    }

    /// Simulated annealing on `items`, which never ends worse than it began. The first temperature is `heat`
    /// times a pick's average loss.
    pub fn anneal(&mut self, items: &[usize], sweeps: usize, heat: f64, rng: &mut Stream) {
        let (start, start_value) = (self.picks(), self.value() + self.least_improvement());
        let mut first = heat * self.mean_loss;
        for sweep in (0..sweeps).take_while(|_| !self.control.should_stop()) {
            let temperature = first * COOLING.powf(sweep as f64 / sweeps as f64);
            let mut moves = 0;
            for (step, &item) in items.iter().enumerate() {
                if self.must_stop(step) {
                    break;
                }
                // Gumbel noise on staying and on every move draws one of them with odds of exp(change / T). The best
                // move alone would always be to replace the same near twin.
                let mut gumbel = || -temperature * (-rng.random::<f64>().ln()).ln();
                let (threshold, hopeless) = (gumbel(), -HOPELESS * temperature);
                let noise = |change| if change < hopeless { f64::MIN } else { change + gumbel() };
                moves += usize::from(self.try_item(item, threshold, noise));
            }
            first *= (BUSY_SHARE * items.len() as f64 / moves as f64).clamp(FASTEST_COOLING, 1.0);
        }
        self.descend(items, sweeps);
        if self.value() <= start_value {
            self.restart(&start);
        }
    }
}
