//! The pairwise bound, for a k that is too large for the exact search.
//!
//! It is Gershgorin's bound with two more freedoms, which `verify::gershgorin` justifies. A row pays for only its k − 1
//! largest terms, so it can take any term up to its *floor* for nothing, and relieve the other row of that entry. And any
//! LLᵀ may be added to A first, which lets entries of mixed signs cancel. Together they are the dual of the relaxation with
//! X ⪰ 0, Xᵢⱼ² ≤ Yᵢⱼ·Yⱼᵢ, Yᵢⱼ ≤ Xᵢᵢ and Σⱼ Yᵢⱼ ≤ k·Xᵢᵢ, where Yᵢⱼ stands for vᵢ² if j is in the support.
//!
//! Only a working set is optimised. The other variables are so light that they bear all of their entries with it.

mod descent;
mod rows;

use lp_core::top_k::{ranked, sum_of_largest};
use rayon::prelude::*;

use super::Bound;
use super::exact::Search;
use super::heuristic::{Candidate, Heuristic};
use super::neighbours::Row;
use crate::largest::largest;
use crate::solution::certificate::MAX_CORE;
use crate::verify::Gershgorin;
use crate::{Certificate, Result};
use descent::{Descent, Point};

/// The most steps of each round, and its share of the time and work that are left. The short ones find the working set.
const ROUNDS: [(usize, f64); 3] = [(100, 0.1), (300, 0.2), (10_000, 1.0)];
/// The steps of a round, however little work is left.
const MIN_STEPS: usize = 100;
/// A row outside the working set joins it when it reaches this share of the best value.
const NEAR: f64 = 0.97;
/// Up to this size the next highest rows join too, since the products with L cost more than they do.
const MIN_WORKING: usize = 224;
/// The weight of a row outside.
const WEIGHTLESS: f64 = 1e-30;
/// The most variables with a row of L. A step takes time in the square of this.
const MAX_SHIFTED: usize = 320;
/// A variable needs a row of L if its multiplier is this share of the largest.
const HEAVY: f64 = 3e-3;

/// The best bound of the rounds, unless too many variables matter. Their multipliers also lead to supports for `best`.
/// `known` is the bound so far, and each round starts from Gershgorin's weights.
pub(crate) fn bound(
    search: &Search<'_>,
    best: &mut Candidate,
    (known, first_weights): (f64, &[f64]),
    mut work: f64,
    seed: u64,
) -> Result<Option<Bound>> {
    let &Search { problem, nonzeros, control, .. } = search;
    let size = problem.variables();
    let pull = Vec::from_iter(problem.times(&best.component).iter().map(|entry| entry.abs()));
    let (mut variables, mut shifted) = (ranked(&pull, 3 * nonzeros), 3 * nonzeros);
    let mut outside = outside_sums(search, &vec![0.0; size]);
    let mut lowest: Option<Bound> = None;
    for (steps, share) in ROUNDS {
        variables.iter().for_each(|&variable| outside[variable] = f64::MIN);
        let near = outside.iter().filter(|&&sum| sum > NEAR * best.value).count();
        variables.extend(ranked(&outside, near.max(MIN_WORKING.min(size).saturating_sub(variables.len()))));
        if variables.len() > MAX_CORE || best.value <= 0.0 || control.should_stop() {
            break;
        }
        let block = problem.block(&variables);
        let descent = Descent::new(&block, nonzeros, best.value, shifted.min(MAX_SHIFTED));
        let steps = match control.has_deadline() {
            true => steps,
            false => steps.min((share * work / descent.work()) as usize).max(MIN_STEPS),
        };
        work -= steps as f64 * descent.work();
        let start = Vec::from_iter(variables.iter().map(|&variable| first_weights[variable]));
        let Point { weights, floors, factor, multipliers } =
            descent.run(&start, steps, known / best.value - 1.0, seed, &control.portion(share));

        let local = Gershgorin::new(&weights, &floors, &factor);
        let row_sum = |place: usize| {
            local.row_sum(place, block.row(place)[place], &mut block.row(place).to_vec(), nonzeros)
        };
        let inside: Vec<f64> = (0..variables.len()).into_par_iter().map(row_sum).collect();
        // The checker's entries differ from these by their rounding, which a low floor magnifies.
        let margin = local.margin(problem, nonzeros) + 1e4 * problem.rounding_margin(nonzeros);
        let floors = spread(&variables, floors, vec![0.0; size]);
        outside = outside_sums(search, &floors);
        variables.iter().for_each(|&variable| outside[variable] = f64::MIN);
        let value = inside.iter().chain(&outside).copied().fold(0.0, f64::max) * (1.0 + 1e-10) + margin;
        if lowest.as_ref().is_none_or(|lowest| value < lowest.value) {
            let weights = spread(&variables, weights, vec![WEIGHTLESS; size]);
            let factor = spread(&variables, factor, vec![Vec::new(); size]);
            lowest = Some(Bound::certified(value, Certificate::Gershgorin { weights, floors, factor }));
        }

        let order = ranked(&multipliers, variables.len());
        let heavy = order.partition_point(|&place| multipliers[place] >= HEAVY * multipliers[order[0]]);
        (variables, shifted) =
            (order.iter().map(|&place| variables[place]).collect(), (heavy * 3 / 2).max(3 * nonzeros));
        let heaviest = Candidate::on(problem, variables[..nonzeros].to_vec())?;
        *best = best.clone().or_better(Heuristic { problem, nonzeros, control }.improve(heaviest)?);
    }
    Ok(lowest)
}

/// `all`, with the items at the places of their variables.
fn spread<T>(variables: &[usize], items: Vec<T>, mut all: Vec<T>) -> Vec<T> {
    variables.iter().zip(items).for_each(|(&variable, item)| all[variable] = item);
    all
}

/// For each variable, a bound on its row's sum if it is outside the working set, whose members have floors above zero.
fn outside_sums(&Search { problem, nonzeros, neighbours, .. }: &Search<'_>, floors: &[f64]) -> Vec<f64> {
    let lowest = Vec::from_iter(floors.iter().map(|&floor| if floor > 0.0 { floor.recip() } else { 0.0 }));
    let lowest = largest(&lowest, nonzeros);
    let term = |size: f64, floor: f64| if floor > 0.0 { size * (size / floor) } else { size };
    let sum = |terms: &mut Vec<f64>, (Row { entries, tail }, variance): (&Row, &f64)| {
        terms.clear();
        terms.extend(entries.iter().map(|entry| term(entry.size, floors[entry.place])));
        // Any of the variables with the lowest floors may be among those that are not listed.
        terms.extend(lowest.iter().map(|low| term(*tail, floors[low.place]).max(*tail)));
        terms.resize(entries.len() + nonzeros, *tail);
        variance + sum_of_largest(terms, nonzeros - 1)
    };
    neighbours.rows.par_iter().zip(problem.variances()).with_min_len(256).map_init(Vec::new, sum).collect()
}
