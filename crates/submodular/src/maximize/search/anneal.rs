//! Simulated annealing for any oracle, by moving one item in or out.

use lp_core::Control;
use lp_core::random::Stream;
use rand::RngExt;

use crate::function::Oracle;

/// The first and last temperatures, as shares of the mean loss of a move from the starting set.
const HOT: f64 = 0.5;
const COLD: f64 = 0.02;
/// The last sweeps take no losses, and so end at a local maximum or very near one.
const FROZEN_SWEEPS: usize = 4;

/// Anneals from `best`, a value and its set, and replaces it by any better set that a sweep ends on.
pub(super) fn improve(
    oracle: &mut impl Oracle,
    best: &mut (f64, Vec<usize>),
    sweeps: usize,
    rng: &mut Stream,
    control: &Control,
) {
    oracle.evaluate(&best.1);
    let mut scale = 0.0;
    // The first sweep takes no losses either, and measures them.
    for sweep in 0..=sweeps + FROZEN_SWEEPS {
        let cooling = HOT * (COLD / HOT).powf(sweep as f64 / sweeps.max(1) as f64);
        let temperature = if (1..=sweeps).contains(&sweep) { scale * cooling } else { 0.0 };
        for item in (0..oracle.items()).take_while(|item| item % 16 != 0 || !control.should_stop()) {
            let is_member = oracle.set().contains(item);
            let gain = if is_member { -oracle.loss(item) } else { oracle.gain(item) };
            if sweep == 0 {
                scale += gain.abs() / oracle.items() as f64;
            }
            if gain > 0.0 || (temperature > 0.0 && rng.random::<f64>() < (gain / temperature).exp()) {
                if is_member { oracle.remove(item) } else { oracle.add(item) }
            }
        }
        if oracle.value() > best.0 {
            *best = (oracle.value(), oracle.set().members().to_vec());
        }
        if control.should_stop() {
            break;
        }
    }
}
