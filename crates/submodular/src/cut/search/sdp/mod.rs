//! The semidefinite relaxation of maximum cut (Goemans and Williamson, 1995), with a dual that can be checked.
//!
//! A graph is its symmetric matrix J of weights, with an empty diagonal. The relaxation gives each vertex a unit
//! vector and maximises Σ Jᵤᵥ·(1 − u·v)/2 over the edges. If Diag(d) + J is positive semidefinite, no cut exceeds
//! half the total weight plus Σd/4.

mod blocks;
mod mixing;
mod shift;
#[cfg(test)]
mod tests;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use lp_core::{Control, Dense, Progress, Sparse};
use rayon::prelude::*;

use crate::cut::Dual;
use crate::cut::verify::cholesky::{self, Plan};
use blocks::Blocks;
use mixing::Mixing;

/// The relative distance from the relaxation's optimum at which a large graph's dual is good enough. The work grows
/// about as its inverse root.
const TOLERANCE: f64 = 2e-4;
/// Small graphs can afford a tolerance of this much for each link, which may be what proves a cut optimal.
const TOLERANCE_PER_LINK: f64 = 4e-9;
/// Splitting a graph loses about a hundredth, so its blocks need not be solved closely.
const BLOCK_TOLERANCE: f64 = 4e-3;
/// Graphs with up to this many links are ordered for factorising whatever their shape, which takes under a second.
const ALWAYS_ORDERED: usize = 400_000;
/// A larger one is ordered only if its blocks hold this share of its edges, so that it has small separators.
const SHARE_IN_BLOCKS: f64 = 0.85;
/// Factorisations that may fail before the dual is given up.
const ATTEMPTS: usize = 5;

/// A factorisation cannot be interrupted, so it starts only if it would end in time on a slow core.
const SECONDS_PER_PRODUCT: f64 = 8e-11;
const SECONDS_PER_ENTRY: f64 = 1e-8;
const SECONDS_PER_ORDERED_LINK: f64 = 6e-7;
/// A factorisation that may take longer than this gets a thread of its own, which a cancelled run leaves behind.
const LONGEST_AWAITED: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_millis(10);

/// What to solve for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Options {
    /// Chooses the starting vectors.
    pub seed: u64,
    /// A bound that is known already. The solver gives up once the relaxation is seen to be no better.
    pub ceiling: f64,
    /// Whether a graph that is too large to factorise may be split into blocks.
    pub may_split: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { seed: 0, ceiling: f64::INFINITY, may_split: true }
    }
}

/// A dual that has passed the checker's factorisation, or `None` if none could be had within the limits.
pub(super) fn solve(graph: &Sparse<'_>, options: &Options, control: &Control) -> Option<Dual> {
    control.report(Progress::stage("semidefinite bound"));
    let links = graph.indices().len();
    let is_promising = links <= ALWAYS_ORDERED || graph.rows() <= cholesky::LARGEST_DENSE;
    let split = || if options.may_split { Blocks::grow(graph, control) } else { None };
    let blocks = if is_promising { None } else { split() };
    if is_promising || blocks.as_ref().is_some_and(|blocks| blocks.share_inside(graph) >= SHARE_IN_BLOCKS) {
        let plan = fits(ordering_time(graph), control).then(|| Plan::new(graph)).flatten();
        if let Some(plan) = plan.filter(|plan| fits(2 * time(plan), control)) {
            let tolerance = TOLERANCE.min(TOLERANCE_PER_LINK * links as f64);
            return Some(Dual {
                diagonal: diagonal(graph, &plan, tolerance, options, control)?,
                blocks: None,
            });
        }
    }
    Some(by_blocks(graph, blocks.or_else(split)?, options.seed, control))
}

/// A unit vector for each vertex, in its row, that together nearly maximise the relaxation.
pub(super) fn vectors(graph: &Sparse<'_>, seed: u64, control: &Control) -> Dense<'static, f32> {
    /// Above this many vertices the vectors are short, to save memory.
    const MAX_AT_FULL_RANK: usize = 1 << 20;
    fn of_rank<const RANK: usize>(graph: &Sparse<'_>, seed: u64, control: &Control) -> Dense<'static, f32> {
        let mut mixing = Mixing::<RANK>::new(graph, seed);
        while mixing.run(control).is_some_and(|progress| progress > TOLERANCE) {}
        mixing.into_vectors()
    }
    control.report(Progress::stage("semidefinite relaxation"));
    match graph.rows() {
        ..=MAX_AT_FULL_RANK => of_rank::<{ mixing::FULL_RANK }>(graph, seed, control),
        _ => of_rank::<8>(graph, seed, control),
    }
}

/// The longest that making a plan should take.
fn ordering_time(graph: &Sparse<'_>) -> Duration {
    let links = if cholesky::is_dense(graph) { 0 } else { graph.indices().len() };
    Duration::from_secs_f64(SECONDS_PER_ORDERED_LINK * links as f64)
}

/// The longest that a factorisation should take.
fn time(plan: &Plan) -> Duration {
    Duration::from_secs_f64(SECONDS_PER_PRODUCT * plan.products + SECONDS_PER_ENTRY * plan.entries)
}

/// Whether Diag(d) + J factorises, or `None` as soon as the run is cancelled.
fn factorises(plan: &Plan, graph: &Sparse<'_>, diagonal: &[f64], control: &Control) -> Option<bool> {
    let test = plan.test(graph, diagonal);
    if time(plan) <= LONGEST_AWAITED {
        return Some(test());
    }
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(test())).ok()?;
    loop {
        match receiver.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) if !control.is_cancelled() => {}
            outcome => return outcome.ok(),
        }
    }
}

/// Whether a stage that cannot be interrupted, and takes so long, may start.
pub(super) fn fits(time: Duration, control: &Control) -> bool {
    !control.is_cancelled() && control.remaining().is_none_or(|left| time < left)
}

/// Solves each block alone. One that is not reached in time keeps a zero diagonal.
fn by_blocks(graph: &Sparse<'_>, blocks: Blocks, seed: u64, control: &Control) -> Dual {
    /// A block with fewer links for each vertex is nearly a tree, of which every edge can be cut.
    const MIN_LINKS: f64 = 2.2;
    let options = Options { seed, ..Options::default() };
    let solve = |block: usize| {
        let part = (!control.should_stop()).then(|| blocks.subgraph(graph, block))?;
        (part.indices().len() as f64 >= MIN_LINKS * part.rows() as f64).then_some(())?;
        diagonal(&part, &Plan::new(&part)?, BLOCK_TOLERANCE, &options, control)
    };
    let mut diagonal = vec![0.0; graph.rows()];
    for (block, entries) in
        (0..blocks.count()).into_par_iter().map(solve).collect::<Vec<_>>().iter().enumerate()
    {
        for (&vertex, &entry) in blocks.members(block).iter().zip(entries.iter().flatten()) {
            diagonal[vertex as usize] = entry;
        }
    }
    Dual { diagonal, blocks: Some(blocks.into_labels()) }
}

/// A diagonal that makes the matrix positive definite, with room to spare for another CPU's rounding.
fn diagonal(
    graph: &Sparse<'_>,
    plan: &Plan,
    tolerance: f64,
    options: &Options,
    control: &Control,
) -> Option<Vec<f64>> {
    let before_factorising = control.reserving(time(plan));
    let (iterating, estimating) = (before_factorising.portion(0.7), before_factorising);
    let mut mixing = Mixing::<{ mixing::FULL_RANK }>::new(graph, options.seed);
    let (multipliers, mut shift) = loop {
        let progress = mixing.run(&iterating);
        if mixing.value() >= options.ceiling {
            return None;
        }
        if progress.is_some_and(|progress| progress > tolerance) {
            continue;
        }
        let multipliers = mixing.multipliers();
        let shift = shift::estimate(graph, &multipliers, mixing.sweeps(), &estimating);
        let excess = shift * multipliers.iter().sum::<f64>() / 4.0;
        if progress.is_none() || excess <= tolerance * mixing.value() {
            break (multipliers, shift);
        }
    };
    for _ in 0..ATTEMPTS {
        fits(time(plan) / 2, control).then_some(())?;
        // The estimate lies below the truth, by a share that the next attempt takes to be larger.
        shift = 1.2 * shift + tolerance / 4.0;
        let diagonal: Vec<f64> = multipliers.iter().map(|multiplier| multiplier * (1.0 + shift)).collect();
        if factorises(plan, graph, &diagonal, control)? {
            let room = 2.0 * cholesky::margin(graph.rows());
            return Some(
                diagonal.iter().map(|entry| shorten(entry * (1.0 + room), tolerance / 16.0)).collect(),
            );
        }
        shift *= 2.5;
    }
    None
}

/// Raises `number` by at most `share` to one that is short in decimal, since a report holds one for each vertex.
pub(super) fn shorten(number: f64, share: f64) -> f64 {
    let scale = 10_f64.powf(-(number * share).log10().floor());
    if (1.0..=1e22).contains(&scale) { number.max((number * scale).ceil() / scale) } else { number }
}
