//! Maximising a submodular function that may fall when an item is added.
//!
//! Double greedy and the bounds follow a growing and a shrinking set at once, so they take two oracles of the same
//! function. For the cut of a graph, [`cut`](crate::cut) is far stronger.
//!
//! ```
//! use submodular::maximize::{self, Options};
//! use submodular::{Control, FromFn};
//!
//! // A concave benefit, less a price for each item.
//! let profit = |set: &[usize]| 4.0 * (set.len() as f64).sqrt() - set.len() as f64;
//! let mut oracles = [FromFn::new(9, profit), FromFn::new(9, profit)];
//! let solution = maximize::solve(&mut oracles, &Options::default(), &Control::new())?;
//! assert_eq!((solution.selected.len(), solution.value, solution.bound), (4, 4.0, 4.0));
//! let checked = maximize::certified_bound(&mut oracles, None, &solution.certificate)?;
//! assert_eq!(checked, solution.certified);
//! # Ok::<(), submodular::Error>(())
//! ```

mod anneal;
mod branch;
mod classical;
mod mixing;
pub mod network;
mod planes;
#[cfg(test)]
mod tests;

use lp_core::random::stream;
use lp_core::{Control, Progress, Stopped};
use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::{Constraints, Limits, Oracle, Quotas, Result, greedy, swap};
pub(crate) use classical::{best_draw, best_of};
pub use classical::{double_greedy, random_half, randomised_double_greedy};
pub use planes::{Bound, Plane, certified_bound};

/// Sweeps of the first annealing, for each item. Longer runs seldom gain on few items.
const SWEEPS_PER_ITEM: usize = 8;

/// The method that finds the set. All get the same certificate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Double greedy and annealing or, under a limit, greedy and swaps; then branch and bound.
    #[default]
    Auto,
    /// [`random_half`].
    RandomHalf,
    /// [`randomised_double_greedy`].
    DoubleGreedy,
    /// [`double_greedy`].
    DeterministicDoubleGreedy,
}

impl Method {
    /// The share of the optimum that one draw of a classical method reaches in expectation, if f ≥ 0.
    pub fn guarantee(self) -> Option<f64> {
        match self {
            Self::Auto => None,
            Self::RandomHalf => Some(0.25),
            Self::DoubleGreedy => Some(0.5),
            Self::DeterministicDoubleGreedy => Some(1.0 / 3.0),
        }
    }
}

/// How to maximise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The method.
    pub method: Method,
    /// The most items that the set may have. Only [`Method::Auto`] takes such a limit.
    pub most: Option<usize>,
    /// The draws of a classical method, of which the best is kept.
    pub repeats: usize,
    /// The oracle calls that each stage may make without a deadline. Lower it for a costly oracle.
    pub calls: usize,
    /// Seeds every random choice.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { method: Method::Auto, most: None, repeats: 1, calls: 10_000_000, seed: 0 }
    }
}

/// A set with its bounds.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution<C = Vec<Plane>> {
    /// The set, in increasing order.
    pub selected: Vec<usize>,
    /// Its value.
    pub value: f64,
    /// No set is better. It is below the certified bound only if an exact search has finished.
    pub bound: f64,
    /// What `certificate` gives.
    pub certified: Bound,
    /// The proof of `certified`.
    pub certificate: C,
    /// Why the solver returned.
    pub stopped: Stopped,
}

impl<C> Solution<C> {
    /// The same solution, with its certificate in another form.
    pub fn map<D>(self, convert: impl FnOnce(C) -> D) -> Solution<D> {
        let Self { selected, value, bound, certified, certificate, stopped } = self;
        Solution { selected, value, bound, certified, certificate: convert(certificate), stopped }
    }
}

/// The best set that `options` finds, with a bound that holds if the function is submodular.
pub fn solve(oracles: &mut [impl Oracle; 2], options: &Options, control: &Control) -> Result<Solution> {
    let &Options { method, most, calls, .. } = options;
    ensure!(oracles[0].items() == oracles[1].items(), Invalid, "the two oracles have different items");
    ensure!(
        most.is_none() || method == Method::Auto,
        Invalid,
        "only the method auto can limit the set's size"
    );
    control.report(Progress::stage("searching"));
    let mut best = first_set(oracles, options, &control.portion(0.4))?;
    control.report(Progress::stage("bounding"));
    let (certified, certificate) =
        mixing::lowest(oracles, most, (best.0, &best.1), calls, &control.portion(0.5));
    let is_certified = |value: f64| certified.bound <= value + certified.margin;
    let mut is_searched = false;
    // With a deadline the exact search and the annealing take turns, each time for twice as long.
    for round in (1..usize::BITS).take_while(|_| method == Method::Auto) {
        control.report(Progress::stage("branching").best(best.0, certified.bound));
        let calls = calls.saturating_mul(1 << (round - 1));
        is_searched = !is_certified(best.0) && branch::search(oracles, most, &mut best, calls, control);
        if is_searched || is_certified(best.0) || !control.has_deadline() || control.should_stop() {
            break;
        }
        if most.is_none() {
            let (sweeps, rng) =
                (calls / oracles[0].items(), &mut stream(options.seed, "anneal", round.into()));
            anneal::improve(&mut oracles[0], &mut best, sweeps, rng, control);
        }
    }
    let mut selected = best.1;
    selected.sort_unstable();
    // Starting afresh sheds the rounding that the search has gathered.
    oracles[0].evaluate(&[]);
    let value = oracles[0].evaluate(&selected);
    let bound = if is_searched && !is_certified(value) { value } else { certified.bound };
    let stopped = Stopped::of(value, if is_certified(value) { value } else { bound }, control);
    Ok(Solution { selected, value, bound, certified, certificate, stopped })
}

fn first_set(
    oracles: &mut [impl Oracle; 2],
    options: &Options,
    control: &Control,
) -> Result<(f64, Vec<usize>)> {
    let items = oracles[0].items();
    let is_auto = options.method == Method::Auto;
    let set = match options.most.filter(|&most| most < items) {
        Some(most) => {
            let quotas = Some(Quotas { groups: vec![0; items], limits: vec![most] });
            let constraints = Constraints::new(items, Limits { quotas, ..Limits::default() })?;
            let picks = greedy::lazy(&mut oracles[0], &constraints, control);
            swap::search(&mut oracles[0], &constraints, &picks, control)?
        }
        None if is_auto && oracles[0].is_monotone() => (0..items).collect(),
        None => best_draw(oracles, options.method, options.repeats, options.seed, control),
    };
    let mut best = (oracles[0].evaluate(&set), set);
    if is_auto && options.most.is_none_or(|most| most >= items) && !oracles[0].is_monotone() {
        let sweeps = (options.calls / items.max(1)).min(SWEEPS_PER_ITEM * items);
        anneal::improve(&mut oracles[0], &mut best, sweeps, &mut stream(options.seed, "anneal", 0), control);
    }
    Ok(best)
}
