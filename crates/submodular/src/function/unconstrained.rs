//! Random half and double greedy: the classical methods for maximising with no constraints.

use lp_core::Control;
use lp_core::random::{Stream, stream};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::function::Oracle;

/// Each item with probability ½. For a submodular f ≥ 0 this reaches ¼ of the optimum in expectation, and ½ if f
/// is symmetric (Feige, Mirrokni and Vondrák, 2011).
pub fn random_half(items: usize, rng: &mut Stream) -> Vec<usize> {
    (0..items).filter(|_| rng.random()).collect()
}

/// Grows one set from nothing and shrinks another from everything until they meet, giving each item to the side
/// that gains more. For a submodular f ≥ 0 this reaches ⅓ of the optimum (Buchbinder, Feldman, Naor and Schwartz,
/// 2012). It takes two oracles of the same function, and 2n gains.
///
/// ```
/// use submodular::{functions::Cut, maximize::double_greedy};
///
/// let star = Cut::directed(3, &[(1, 0, 1.0), (1, 2, 1.0)])?;
/// assert_eq!(double_greedy(&mut [star.clone(), star]), [1]);
/// # Ok::<(), submodular::Error>(())
/// ```
pub fn double_greedy(oracles: &mut [impl Oracle; 2]) -> Vec<usize> {
    meet(oracles, |adding, dropping| adding >= dropping)
}

/// [`double_greedy`] with each choice made at random, in proportion to the two gains. It reaches ½ of the optimum
/// in expectation, which no method with polynomially many queries can beat.
pub fn randomised_double_greedy(oracles: &mut [impl Oracle; 2], rng: &mut Stream) -> Vec<usize> {
    meet(oracles, |adding, dropping| rng.random::<f64>() < chance_of_adding(adding, dropping))
}

pub(crate) fn chance_of_adding(adding: f64, dropping: f64) -> f64 {
    if dropping > 0.0 { adding.max(0.0) / (adding.max(0.0) + dropping) } else { 1.0 }
}

pub(crate) fn meet([low, high]: &mut [impl Oracle; 2], mut adds: impl FnMut(f64, f64) -> bool) -> Vec<usize> {
    // In reverse, so that an oracle which keeps its members in order drops them from near the end.
    let everything: Vec<usize> = (0..low.items()).rev().collect();
    low.evaluate(&[]);
    high.evaluate(&everything);
    for item in 0..low.items() {
        if adds(low.gain(item), -high.loss(item)) { low.add(item) } else { high.remove(item) }
    }
    low.set().members().to_vec()
}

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

    /// The best set of so many draws. For `Auto` it is only the set to start from.
    pub(crate) fn best_draw(
        self,
        oracles: &mut [impl Oracle; 2],
        repeats: usize,
        seed: u64,
        control: &Control,
    ) -> Vec<usize> {
        best_of(if self == Self::DeterministicDoubleGreedy { 1 } else { repeats }, control, |repeat| {
            let rng = &mut stream(seed, "draw", repeat);
            let set = match self {
                Self::RandomHalf => random_half(oracles[0].items(), rng),
                Self::Auto | Self::DoubleGreedy => randomised_double_greedy(oracles, rng),
                Self::DeterministicDoubleGreedy => double_greedy(oracles),
            };
            (oracles[0].evaluate(&set), set)
        })
    }
}

/// The draw of highest value. The first is always made.
pub(crate) fn best_of<T>(repeats: usize, control: &Control, mut draw: impl FnMut(u64) -> (f64, T)) -> T {
    let first = draw(0);
    let others = (1..repeats as u64).take_while(|_| !control.should_stop()).map(draw);
    others.fold(first, |best, next| if next.0 > best.0 { next } else { best }).1
}
