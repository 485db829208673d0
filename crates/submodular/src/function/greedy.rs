//! Greedy maximisation of any oracle.
//!
//! The guarantees are for a monotone submodular f, and are about f(S) − f(∅). Each function returns the picks
//! in order, starting with those already chosen, and leaves the oracle at that set. When `control` says stop,
//! the set is completed from the gains last seen.

use std::collections::BinaryHeap;

use lp_core::random::{Stream, stream};
use lp_core::{Control, Progress};
use rand::RngExt;

use crate::function::constraints::Tally;
use crate::function::{Constraints, Oracle};

/// Lazy greedy (Minoux 1978): the plain greedy sequence, with a gain recomputed only when it could be the
/// largest. Ties go to the lower item.
///
/// It reaches 1 − 1/e of the optimum for a count (Nemhauser, Wolsey and Fisher 1978) and ½ under quotas. With a
/// budget it returns the better of greedy by gain per cost and greedy by gain, which starts with the best single
/// item, and reaches ½(1 − 1/e) (Leskovec and others 2007).
pub fn lazy(oracle: &mut impl Oracle, constraints: &Constraints, control: &Control) -> Vec<usize> {
    Greedy::Lazy.run(oracle, constraints, control)
}

/// Stochastic greedy (Mirzasoleiman and others 2015): each pick is the best of (n/k)·ln(1/ε) random items. For a
/// count it reaches 1 − 1/e − ε of the optimum in expectation, with n·ln(1/ε) gains in all.
pub fn stochastic(
    oracle: &mut impl Oracle,
    constraints: &Constraints,
    epsilon: f64,
    seed: u64,
    control: &Control,
) -> Vec<usize> {
    Greedy::Stochastic { epsilon, seed }.run(oracle, constraints, control)
}

/// The greedy sequence until f reaches `value`, or `None` if it never does within the constraints. For an
/// integer f, its length is within a factor 1 + ln maxᵢ f({i}) of the fewest items that reach f(N) (Wolsey 1982).
pub fn fewest(
    oracle: &mut impl Oracle,
    constraints: &Constraints,
    value: f64,
    control: &Control,
) -> Option<Vec<usize>> {
    let mut tally = Tally::new(constraints);
    oracle.evaluate(tally.picks());
    Greedy::Lazy.extend(oracle, &mut tally, false, control, &mut |oracle| oracle.value() >= value);
    (oracle.value() >= value).then(|| tally.picks().to_vec())
}

/// `picks` in the order in which greedy would take them.
pub(crate) fn ordered(
    oracle: &mut impl Oracle,
    constraints: &Constraints,
    picks: &[usize],
    control: &Control,
) -> Vec<usize> {
    lazy(oracle, &constraints.ordering(picks), control)
}

/// Which greedy method to run.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Greedy {
    Lazy,
    Stochastic { epsilon: f64, seed: u64 },
}

/// Asked before each pick; `true` ends the run.
type IsDone<'a, O> = &'a mut dyn FnMut(&O) -> bool;

impl Greedy {
    pub fn run(self, oracle: &mut impl Oracle, constraints: &Constraints, control: &Control) -> Vec<usize> {
        let (picks, _) = Self::best_ranking(constraints, |per_cost| {
            let mut tally = Tally::new(constraints);
            oracle.evaluate(&[]);
            oracle.evaluate(tally.picks());
            self.extend(oracle, &mut tally, per_cost, control, &mut |_| false);
            (tally.picks().to_vec(), oracle.value())
        });
        oracle.evaluate(&picks);
        picks
    }

    /// Calls `run` to rank by gain and, if there is a budget, by gain per cost; keeps the higher value.
    pub fn best_ranking<T>(constraints: &Constraints, mut run: impl FnMut(bool) -> (T, f64)) -> (T, f64) {
        let per_cost = constraints.limits().budget.as_ref().map(|_| run(true));
        let plain = run(false);
        per_cost.filter(|other| other.1 >= plain.1).unwrap_or(plain)
    }

    /// Adds to `tally` and `oracle`, which hold the same set.
    pub fn extend<O: Oracle>(
        self,
        oracle: &mut O,
        tally: &mut Tally,
        per_cost: bool,
        control: &Control,
        is_done: IsDone<O>,
    ) {
        let most = tally.constraints().most_picks();
        let mut run = Run { oracle, tally, per_cost, control, is_done, most };
        match self {
            Self::Lazy => run.lazy(),
            Self::Stochastic { epsilon, seed } => {
                let rng = stream(seed, "stochastic greedy", run.tally.picks().len() as u64);
                run.stochastic(epsilon, rng);
            }
        }
    }
}

/// An item, and a bound on its gain or gain per cost that was found when the set had some size. It is packed so
/// that one comparison of integers orders by the bound, and then by the lower item.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ranked(u128);

impl Ranked {
    fn new(key: f64, item: usize, age: usize, is_exact: bool) -> Self {
        let ordered = if key >= 0.0 { key.to_bits() | 1 << 63 } else { !key.to_bits() };
        let rest = u64::from(!(item as u32)) << 32 | u64::from((age as u32) << 1 | u32::from(is_exact));
        Self(u128::from(ordered) << 64 | u128::from(rest))
    }

    fn is_positive(self) -> bool {
        self.0 >> 64 > 1 << 63
    }

    fn item(self) -> usize {
        !((self.0 >> 32) as u32) as usize
    }

    fn has_age(self, age: usize) -> bool {
        self.0 as u32 >> 1 == (age as u32) << 1 >> 1
    }

    fn is_exact(self) -> bool {
        self.0 & 1 == 1
    }
}

struct Run<'a, 'c, O> {
    oracle: &'a mut O,
    tally: &'a mut Tally<'c>,
    per_cost: bool,
    control: &'a Control,
    is_done: IsDone<'a, O>,
    most: usize,
}

impl<O: Oracle> Run<'_, '_, O> {
    fn admitted(&self) -> Vec<usize> {
        (0..self.oracle.items()).filter(|&item| self.tally.admits(item)).collect()
    }

    fn rank(&self, item: usize, gain: f64, is_exact: bool) -> Ranked {
        let cost = if self.per_cost { self.tally.constraints().cost(item) } else { 1.0 };
        Ranked::new(gain / cost.max(f64::MIN_POSITIVE), item, self.tally.picks().len(), is_exact)
    }

    fn rank_by_bounds(&mut self, items: &[usize]) -> Vec<Ranked> {
        let bounds = self.oracle.gain_bounds(items);
        items.iter().zip(bounds).map(|(&item, bound)| self.rank(item, bound, false)).collect()
    }

    fn wants_more(&mut self) -> bool {
        !self.tally.is_full() && !(self.is_done)(self.oracle)
    }

    fn is_worth_taking(&self, ranked: Ranked) -> bool {
        ranked.is_positive() || self.tally.has_count()
    }

    fn take(&mut self, ranked: Ranked) {
        if self.tally.try_add(ranked.item()) {
            self.oracle.add(ranked.item());
            self.control.report(Progress::stage("greedy").steps(self.tally.picks().len(), self.most));
        }
    }

    fn lazy(&mut self) {
        if !self.wants_more() {
            return;
        }
        let mut queue = self.rank_by_bounds(&self.admitted()).into();
        while let Some(best) = self.pop_best(&mut queue).filter(|&best| self.is_worth_taking(best)) {
            self.take(best);
            if !self.wants_more() {
                break;
            }
        }
    }

    /// Refreshes the top of the queue, first to a new bound and then to the gain itself, until the top is exact.
    fn pop_best(&mut self, queue: &mut BinaryHeap<Ranked>) -> Option<Ranked> {
        let age = self.tally.picks().len();
        let mut stale = Vec::new();
        loop {
            let top = queue.pop()?;
            if (top.has_age(age) && top.is_exact()) || self.control.should_stop() {
                return Some(top);
            }
            if top.has_age(age) {
                let gain = self.oracle.gain(top.item());
                queue.push(self.rank(top.item(), gain, true));
                continue;
            }
            stale.clear();
            stale.push(top.item());
            while stale.len() < self.oracle.batch() && queue.peek().is_some_and(|next| !next.has_age(age)) {
                stale.extend(queue.pop().map(|next| next.item()));
            }
            stale.retain(|&item| self.tally.admits(item));
            queue.extend(self.rank_by_bounds(&stale));
        }
    }

    fn stochastic(&mut self, epsilon: f64, mut rng: Stream) {
        let mut pool = self.admitted();
        let size = (pool.len() as f64 / self.most.max(1) as f64 * -epsilon.ln()).ceil().max(1.0) as usize;
        while !pool.is_empty() && self.wants_more() {
            let size = if self.control.should_stop() { 1 } else { size };
            let mut sample = Vec::new();
            while sample.len() < size && !pool.is_empty() {
                let item = pool.swap_remove(rng.random_range(0..pool.len()));
                sample.extend(self.tally.admits(item).then_some(item));
            }
            let mut ranked: BinaryHeap<Ranked> = self.rank_by_bounds(&sample).into();
            match self.pop_best(&mut ranked).filter(|&best| self.is_worth_taking(best)) {
                Some(best) => self.take(best),
                None => ranked.clear(),
            }
            pool.extend(ranked.into_iter().map(|ranked| ranked.item()));
        }
    }
}
