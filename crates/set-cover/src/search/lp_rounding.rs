//! The textbook roundings of the LP's optimum (Williamson and Shmoys 2011, sections 1.3 and 1.7).

use lp_core::{Control, random};
use rand::RngExt;

use super::fractional::Fractional;
use super::greedy;
use super::indices::indices_where;
use super::instance::Instance;

/// HiGHS meets constraints to about this, and x = (⅓, ⅓, ⅓) lies exactly on the threshold.
const TOLERANCE: f64 = 1e-6;
/// Accepted draws to choose from.
const DRAWS_KEPT: usize = 8;
/// All of these draws fail with a chance under (¾)²⁰⁰ < 1e-24, where the guarantee applies.
const MAX_DRAWS: u64 = 200;

/// A method's own cover, before pruning, and the factor that it is guaranteed to be within.
pub(crate) struct Rounded {
    pub columns: Vec<u32>,
    pub factor: Option<f64>,
}

/// Takes every column with xⱼ ≥ 1/f, for the longest row f, at a cost of at most f·LP (Hochbaum 1982).
///
/// A row with demand b has at least b such columns, since xⱼ ≤ 1. The LP of a partial cover can cover rows by
/// halves, so there the cover is finished greedily and has no guarantee.
pub(crate) fn by_threshold(instance: &Instance, lp: &Fractional) -> Rounded {
    let longest = f64::from(instance.row_lengths.iter().copied().max().unwrap_or(1));
    let taken = indices_where(lp.primal.len(), |column| lp.primal[column] * longest >= 1.0 - TOLERANCE);
    let count = taken.len();
    let columns = greedy::extend(instance, taken);
    Rounded { factor: (instance.spare == 0 && columns.len() == count).then_some(longest), columns }
}

/// The cheapest of several accepted draws. A draw is accepted if it covers and costs at most 4t·LP, for
/// t = max(1, ln 2m).
///
/// A row is missed with a chance of at most e⁻ᵗ, so a draw covers with a chance of at least ½. Its expected cost
/// is at most t·LP, so by Markov's inequality it is accepted with a chance of at least ¼. With demands or spare
/// rows no draw need be accepted; then one is finished greedily, with no guarantee.
pub(crate) fn by_draws(instance: &Instance, lp: &Fractional, seed: u64, control: &Control) -> Rounded {
    let factor = 4.0 * repeats(instance);
    let is_accepted = |columns: &Vec<u32>| {
        let uncovered = instance.demands_after(columns).iter().filter(|&&demand| demand > 0).count();
        uncovered <= instance.spare && instance.cost_of(columns) <= factor * lp.value
    };
    let numbers = (0..MAX_DRAWS).take_while(|&number| number == 0 || !control.should_stop());
    let accepted = numbers.map(|number| draw(instance, &lp.primal, seed, number)).filter(is_accepted);
    match accepted.take(DRAWS_KEPT).min_by(|a, b| instance.cost_of(a).total_cmp(&instance.cost_of(b))) {
        Some(columns) => Rounded { columns, factor: Some(factor) },
        None => {
            Rounded { columns: greedy::extend(instance, draw(instance, &lp.primal, seed, 0)), factor: None }
        }
    }
}

fn repeats(instance: &Instance) -> f64 {
    (2.0 * instance.row_count() as f64).ln().max(1.0)
}

/// Takes column j with the chance 1 − (1 − xⱼ)ᵗ.
fn draw(instance: &Instance, primal: &[f64], seed: u64, number: u64) -> Vec<u32> {
    let (mut rng, repeats) = (random::stream(seed, "lp-random", number), repeats(instance));
    indices_where(primal.len(), |j| {
        primal[j] > 0.0 && rng.random::<f64>() < 1.0 - (1.0 - primal[j]).powf(repeats)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Lists;

    /// Disjoint rows of 40 columns at 1/40 each come close to the worst case, e⁻ᵗ for each row.
    ///
    /// By Hoeffding's inequality each of the two comparisons fails by chance less often than 1e-8.
    #[test]
    fn draws_cover_and_cost_as_the_theory_says() {
        const DRAWS: u64 = 4000;
        let (rows, width) = (10, 40);
        let columns: Lists = (0..rows * width).map(|column| [column / width]).collect();
        let instance = Instance::new(vec![1.0; columns.len()], columns, rows as usize);
        let primal = vec![1.0 / f64::from(width); instance.column_count()];
        let draws: Vec<_> = (0..DRAWS).map(|number| draw(&instance, &primal, 3, number)).collect();

        let covering = draws.iter().filter(|draw| instance.demands_after(draw).iter().all(|&left| left == 0));
        let share = covering.count() as f64 / DRAWS as f64;
        let t = 20f64.ln();
        let exact = (1.0 - (1.0 - primal[0]).powf(40.0 * t)).powi(10);
        assert!(exact > 0.5 && (share - exact).abs() < 0.05, "{share} against {exact}");

        let taken = draws.iter().map(Vec::len).sum::<usize>() as f64 / (DRAWS as f64 * 400.0);
        let chance = 1.0 - (1.0 - primal[0]).powf(t);
        assert!(chance <= t * primal[0] && (taken - chance).abs() < 0.0025, "{taken} against {chance}");
    }
}
