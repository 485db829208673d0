//! Covers that share a symmetry of the instance.
//!
//! On a highly regular instance the best covers tend to be regular too, and a local search seldom forms such a
//! pattern throughout. Choosing the columns by whole orbits of one random symmetry gives a much smaller instance, in
//! which it does. Any grouping of columns gives true covers, so the symmetries need not be checked.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use lp_core::random::Stream;
use rand::SeedableRng;
use rand::seq::IndexedRandom;

use super::effort::Effort;
use super::greedy;
use super::indices::{ABSENT, Lists, flags, indices_where, pick};
use super::instance::{Cover, Instance};
use super::weighting::{Policy, Search};

/// An instance is regular if colour refinement leaves at least this many columns for each colour.
const COLUMNS_PER_COLOUR: usize = 16;
/// The most columns that are singled out, and the most rounds of refinement after each.
const MAX_LEVELS: usize = 12;
const MAX_ROUNDS: usize = 24;
/// The symmetries that are tried for one cover, and each one's work for each entry of its smaller instance.
const DRAWS: usize = 8;
const SEARCH_WORK: usize = 2000;

/// The best cover that some random symmetries give, if the instance is plain and has any.
pub(crate) fn symmetric_cover(instance: &Instance, rng: &mut Stream, effort: &mut Effort) -> Option<Cover> {
    let mut start = Vec::from_iter(instance.costs.iter().map(|cost| cost.to_bits()));
    if !instance.is_plain() || refine(instance, &mut start, effort)? * COLUMNS_PER_COLOUR > start.len() {
        return None;
    }
    let reference = labelling(instance, start.clone(), rng, effort)?;
    let draw = |_| {
        // Two labellings with the same colours are carried into each other by a symmetry.
        let other = labelling(instance, start.clone(), rng, effort)?;
        let mut images = vec![0; other.len()];
        for (from, to) in reference.iter().zip(other) {
            images[from.1 as usize] = (from.0 == to.0).then_some(to.1)?;
        }
        Some(by_orbits(instance, &images, rng, effort))
    };
    (0..DRAWS).filter_map(draw).min_by(|a, b| a.cost.total_cmp(&b.cost))
}

/// The columns in the order of their colours, once random ones have been singled out until no two are alike.
fn labelling(
    instance: &Instance,
    mut colours: Vec<u64>,
    rng: &mut Stream,
    effort: &mut Effort,
) -> Option<Vec<(u64, u32)>> {
    for _ in 0..MAX_LEVELS {
        let mut sorted = Vec::from_iter(colours.iter().copied().zip(0..));
        sorted.sort_unstable();
        let largest = sorted.chunk_by(|a, b| a.0 == b.0).max_by_key(|class| class.len())?;
        if largest.len() == 1 {
            return Some(sorted);
        }
        colours[largest.choose(rng)?.1 as usize] ^= 1;
        refine(instance, &mut colours, effort)?;
    }
    None
}

/// Recolours each column by the colours in its rows until that tells no more apart, and returns how many there are.
fn refine(instance: &Instance, colours: &mut [u64], effort: &mut Effort) -> Option<usize> {
    let mixed = |list: &[u32], colours: &[u64], own: u64| {
        FixedState::default()
            .hash_one((own, list.iter().fold(0, |sum, &k| colours[k as usize].wrapping_add(sum))))
    };
    let mut count = 0;
    for _ in 0..MAX_ROUNDS {
        let of_rows = Vec::from_iter(instance.rows().iter().map(|columns| mixed(columns, colours, 0)));
        colours
            .iter_mut()
            .zip(instance.columns.iter())
            .for_each(|(own, rows)| *own = mixed(rows, &of_rows, *own));
        let before = std::mem::replace(&mut count, foldhash::HashSet::from_iter(colours.iter()).len());
        effort.spend(2 * instance.size() + 15 * colours.len());
        if count == before || count == colours.len() || !effort.is_left() {
            break;
        }
    }
    effort.is_left().then_some(count)
}

/// A good cover among those that hold the image of each of their columns, pruned.
fn by_orbits(instance: &Instance, images: &[u32], rng: &mut Stream, effort: &mut Effort) -> Cover {
    let (mut orbits, mut costs) = (vec![ABSENT; images.len()], Vec::new());
    for first in 0..images.len() {
        let (mut column, mut cost) = (first, 0.0);
        while orbits[column] == ABSENT {
            (orbits[column], cost) = (costs.len() as u32, cost + instance.costs[column]);
            column = images[column] as usize;
        }
        costs.extend((cost > 0.0).then_some(cost));
    }
    let mut rows = Vec::from_iter(instance.rows().iter().map(|columns| pick(&orbits, columns)));
    for row in &mut rows {
        row.sort_unstable();
        row.dedup();
    }
    rows.sort_unstable();
    rows.dedup();
    let rows = Lists::from_iter(rows);
    let columns = rows.transposed(&rows.counts(costs.len()));
    let small = Instance::new(costs, columns, rows.len());
    effort.spend(60 * instance.size());

    let (first, policy) = (greedy::complete(&small, Vec::new()), Policy::gentle(&small));
    let mut search =
        Search::new(&small, &first.columns, &policy.even_weights(&small), policy, Stream::from_rng(rng));
    let found = effort.part(SEARCH_WORK * small.size(), |effort| search.run(0.0, effort));
    let is_chosen = flags(&found.unwrap_or(first).columns, small.column_count());
    greedy::prune(instance, indices_where(orbits.len(), |column| is_chosen[orbits[column] as usize]), &[])
}

#[test]
fn a_ring_has_symmetric_covers_and_a_random_instance_has_none() {
    let mut rng = lp_core::random::stream(0, "symmetry", 0);
    let mut effort = Effort::new(usize::MAX, &lp_core::Control::new());
    let ring = (0..60).map(|place| [place, (place + 1) % 60, (place + 2) % 60]);
    let ring = crate::Problem::from_sets(vec![1.0; 60], ring).unwrap().whole;
    let cover = symmetric_cover(&ring, &mut rng, &mut effort).unwrap();
    assert!(cover.cost == 20.0 && ring.demands_after(&cover.columns).iter().all(|&left| left == 0));
    assert_eq!(
        symmetric_cover(&super::tests::random_problem(200, 200, 5, 1).whole, &mut rng, &mut effort),
        None
    );
}
