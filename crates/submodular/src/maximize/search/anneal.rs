//! Simulated annealing for any oracle, by moving one item in or out.

use lp_core::Control;
use lp_core::random::Stream;
use rand::RngExt;

use crate::function::Oracle;

/// The first and last temperatures, as shares of the typical loss of a move from the starting set.
const HOT: f64 = 0.5;
const COLD: f64 = 0.02;
/// The last sweeps take no losses, and so end at a local maximum or very near one.
const FROZEN_SWEEPS: usize = 4;

/// Anneals from the set `best`, and replaces it by any better set that a sweep ends on.
pub(super) fn improve(
    oracle: &mut impl Oracle,
    best: &mut Vec<usize>,
    sweeps: usize,
    rng: &mut Stream,
    control: &Control,
) {
    let (mut highest, mut losses, mut scale) = (oracle.evaluate(best), Vec::new(), 0.0);
    // The first sweep takes no losses either, and measures them.
    for sweep in 0..=sweeps + FROZEN_SWEEPS {
        let cooling = HOT * (COLD / HOT).powf(sweep as f64 / sweeps.max(1) as f64);
        let temperature = if (1..=sweeps).contains(&sweep) { scale * cooling } else { 0.0 };
        for item in (0..oracle.items()).take_while(|item| item % 16 != 0 || !control.should_stop()) {
            let is_member = oracle.set().contains(item);
            let gain = if is_member { -oracle.loss(item) } else { oracle.gain(item) };
            if sweep == 0 {
                losses.push(gain.abs());
            }
            if gain > 0.0 || (temperature > 0.0 && rng.random::<f64>() < (gain / temperature).exp()) {
                if is_member { oracle.remove(item) } else { oracle.add(item) }
            }
        }
        if sweep == 0 {
            scale = typical(&mut losses);
        }
        if oracle.value() > highest {
            (highest, *best) = (oracle.value(), oracle.set().members().to_vec());
        }
        if control.should_stop() {
            break;
        }
    }
}

/// The mean, without the huge losses that stand for hard constraints.
fn typical(losses: &mut [f64]) -> f64 {
    const HUGE: f64 = 1e3;
    losses.sort_by(f64::total_cmp);
    let positive = &losses[losses.partition_point(|&loss| loss == 0.0)..];
    let limit = positive.get(positive.len() / 4).map_or(0.0, |quartile| HUGE * quartile);
    let ordinary = &losses[..losses.partition_point(|&loss| loss <= limit)];
    ordinary.iter().sum::<f64>() / ordinary.len().max(1) as f64
}
