//! A check that a function is submodular.

use lp_core::random::stream;
use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::function::{Oracle, Subset};
use crate::numeric::agree;

/// Up to this many items every set is tried; each further item would double the time.
pub const LARGEST_EXHAUSTIVE: usize = 16;
/// A rise in gain below this share of the values involved is put down to rounding.
const TOLERANCE: f64 = 1e-9;

/// What the check found.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// Returns diminish on every set.
    Submodular,
    /// Returns diminished in every sample, which proves nothing about other sets.
    NotRefuted,
    /// The function is not submodular.
    Refuted(Counterexample),
}

/// An item that gains more after another has joined the set. Items are numbers, or in a report names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counterexample<Item = usize> {
    /// The smaller set, S.
    pub set: Vec<Item>,
    /// The larger set is S with this.
    pub extra: Item,
    /// The item whose gain rises.
    pub item: Item,
    /// f(S + item) − f(S).
    pub gain_before: f64,
    /// f(S + extra + item) − f(S + extra).
    pub gain_after: f64,
}

impl Counterexample {
    /// Whether the function has these two gains, and the second exceeds the first by more than rounding.
    pub fn holds(&self, oracle: &mut impl Oracle) -> bool {
        let &Self { ref set, extra, item, gain_before, gain_after } = self;
        if Subset::of(oracle.items(), &[set, &[extra, item][..]].concat()).is_err() {
            return false;
        }
        let values = corners(oracle, set, extra, item);
        let (before, after) = (values[1] - values[0], values[3] - values[2]);
        let figures = |gains: [f64; 2]| [&gains[..], &values].concat();
        let are_actual = |gains| agree(&figures(gains), &figures([before, after]));
        are_actual([gain_before, gain_after]) && after > before && !are_actual([before, before])
    }
}

/// Tests f(S + a) − f(S) ≥ f(S + b + a) − f(S + b), which for all S, a and b is submodularity: exhaustively on
/// up to [`LARGEST_EXHAUSTIVE`] items, and otherwise on `samples` random triples. It relies on values alone.
///
/// ```
/// use submodular::FromFn;
/// use submodular::diminishing_returns::{Outcome, check};
///
/// let mut square = FromFn::new(3, |set: &[usize]| set.len().pow(2) as f64);
/// let Outcome::Refuted(found) = check(&mut square, 0, 0) else { panic!() };
/// assert_eq!((found.gain_before, found.gain_after), (1.0, 3.0));
/// ```
pub fn check(oracle: &mut impl Oracle, samples: usize, seed: u64) -> Outcome {
    if oracle.items() <= LARGEST_EXHAUSTIVE {
        exhaustive(oracle).map_or(Outcome::Submodular, Outcome::Refuted)
    } else {
        sampled(oracle, samples, seed).map_or(Outcome::NotRefuted, Outcome::Refuted)
    }
}

fn exhaustive(oracle: &mut impl Oracle) -> Option<Counterexample> {
    let items = oracle.items();
    let members = |bits: usize| (0..items).filter(|item| bits >> item & 1 == 1).collect::<Vec<_>>();
    let values: Vec<f64> = (0..1 << items).map(|bits| oracle.evaluate(&members(bits))).collect();
    let scale = values.iter().fold(0.0, |most, value| value.abs().max(most));
    (0..values.len()).find_map(|set| {
        let outside = members(!set);
        let mut pairs =
            outside.iter().enumerate().flat_map(|(at, &a)| outside[..at].iter().map(move |&b| (a, b)));
        pairs.find_map(|(item, extra)| {
            let corners = [0, 1 << item, 1 << extra, 1 << item | 1 << extra].map(|added| values[set | added]);
            violation(corners, scale, || members(set), extra, item)
        })
    })
}

/// The same test in about 256 calls, for a costly oracle. Finding nothing proves nothing on over 8 items.
pub fn spot_check(oracle: &mut impl Oracle) -> Option<Counterexample> {
    if oracle.items() <= 8 { exhaustive(oracle) } else { sampled(oracle, 64, 0) }
}

/// There must be at least two items.
fn sampled(oracle: &mut impl Oracle, samples: usize, seed: u64) -> Option<Counterexample> {
    let mut rng = stream(seed, "diminishing returns", 0);
    let mut order: Vec<usize> = (0..oracle.items()).collect();
    let mut scale = 0.0_f64;
    (0..samples).find_map(|_| {
        // Sizes are uniform in their logarithm, because many functions are flat on large sets.
        let size = ((order.len() - 1) as f64).powf(rng.random()).round() as usize - 1;
        let (drawn, _) = order.partial_shuffle(&mut rng, size + 2);
        let (item, extra, set) = (drawn[0], drawn[1], &drawn[2..]);
        let corners = corners(oracle, set, extra, item);
        scale = corners.iter().fold(scale, |most, value| value.abs().max(most));
        violation(corners, scale, || set.to_vec(), extra, item)
    })
}

/// f on `set` alone, with the item, with the extra one, and with both.
fn corners(oracle: &mut impl Oracle, set: &[usize], extra: usize, item: usize) -> [f64; 4] {
    [&[][..], &[item], &[extra], &[item, extra]].map(|added| oracle.evaluate(&[set, added].concat()))
}

fn violation(
    [neither, with_item, with_extra, both]: [f64; 4],
    scale: f64,
    set: impl FnOnce() -> Vec<usize>,
    extra: usize,
    item: usize,
) -> Option<Counterexample> {
    let (gain_before, gain_after) = (with_item - neither, both - with_extra);
    let diminishes = gain_after <= gain_before + TOLERANCE * scale;
    (!diminishes).then(|| Counterexample { set: set(), extra, item, gain_before, gain_after })
}
