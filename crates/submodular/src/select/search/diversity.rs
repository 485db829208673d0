//! Graph cut and log-det: greedy on similarities that are computed as needed, then swaps.

use std::time::{Duration, Instant};

use lp_core::Control;
use lp_core::random::stream;
use rayon::prelude::*;

use super::{Found, Proof, Task, bounds, subspace};
use crate::Result;
use crate::function::bound::Linear;
use crate::function::builtin::{GraphCut, LogDet};
use crate::function::constraints::Tally;
use crate::function::greedy::Greedy;
use crate::function::swap::Search;
use crate::function::{Oracle, Similarity, greedy};
use crate::select::{Certificate, Objective, Trace, verify};

/// Swaps are sought among this many items for each pick, and this many more. An item costs graph cut n
/// similarities, and log-det only k.
const CUT_SHORTLIST: (usize, usize) = (1, 30);
const LOG_DET_SHORTLIST: (usize, usize) = (2, 50);
/// A swap costs log-det k³, so with more picks than this it makes none unless it is to search until a deadline.
const MAX_LOG_DET_SWAPPED: usize = 300;
/// A few swaps of log-det take as long as valuing the picks this many times.
const VALUINGS_PER_SWAP: u32 = 20;
/// The picks on which valuing is timed, and the number at which its products take as long as the rest.
const TRIAL_PICKS: usize = 256;
const PICKS_AT_PAR: f64 = 2500.0;
/// An entry of an item's row of the Cholesky factor, with the slack of a growing vector.
const BYTES_PER_ENTRY: usize = 16;
/// The first temperature of annealing, as a share of a pick's average loss.
const TEMPERATURE: f64 = 0.01;
const SWEEPS: usize = 3;

pub(super) fn graph_cut(similarity: &Similarity, redundancy: f64, task: Task) -> Result<Found> {
    let task = Task { control: &before_degrees(similarity, task), ..task };
    let Task { constraints, control, .. } = task;
    let degrees = bounds::degree_bounds(similarity, control);
    let mut oracle = GraphCut::new(similarity.clone(), redundancy)?.with_degree_bounds(degrees.clone());
    let clock = Instant::now();
    let start = task.greedy().run(&mut oracle, constraints, control);
    let ordering = clock.elapsed();
    let prove = |oracle: &mut GraphCut, anchor: Option<&[usize]>| {
        let exact = |items: &[usize]| (!control.should_stop()).then(|| oracle.degrees(items));
        let linear =
            bounds::of_graph_cut(similarity, redundancy, anchor, constraints, degrees.clone(), exact);
        let certificate = anchor.map_or(Certificate::MarginalGains { anchor: Vec::new() }, |anchor| {
            Certificate::Tangent { anchor: anchor.to_vec() }
        });
        Proof { certificate, linear }
    };
    let has_tangent = similarity.is_kernel() && !control.should_stop();
    let mut proof = prove(&mut oracle, has_tangent.then_some(&start));
    if has_tangent && !proof.meets(oracle.value(), false, constraints) {
        proof = proof.tighter(prove(&mut oracle, None), constraints);
    }
    let picks = improve(&mut oracle, start, &proof, CUT_SHORTLIST, ordering, task);
    let gain = |(place, (&pick, degree)): (usize, (&usize, f64))| {
        let to_earlier: f64 = picks[..place].iter().map(|&earlier| similarity.get(pick, earlier)).sum();
        degree - redundancy * (2.0 * to_earlier + similarity.get(pick, pick))
    };
    let mut values: Vec<f64> = picks.par_iter().zip(oracle.degrees(&picks)).enumerate().map(gain).collect();
    (1..values.len()).for_each(|place| values[place] += values[place - 1]);
    Ok(Found {
        picks,
        trace: Trace { values, represents: Vec::new() },
        proof,
        cut_short: control.stop_reason(),
    })
}

/// A control that ends soon enough to find the exact degree of every pick, without which they have no value.
fn before_degrees(similarity: &Similarity, Task { constraints, control, .. }: Task) -> Control {
    let clock = Instant::now();
    if control.has_deadline() {
        std::hint::black_box(similarity.degrees(&[0]));
    }
    control.reserving(clock.elapsed().mul_f64(constraints.most_picks() as f64))
}

pub(super) fn log_det(similarity: &Similarity, task: Task) -> Result<Found> {
    let (items, count) = (similarity.items(), task.constraints.most_picks());
    let data = 3 * similarity.distances.footprint() + 24 * count * count + 100 * items;
    let Some(room) = task.room_for(BYTES_PER_ENTRY * count, data, "log-det")?.filter(|&room| room < items)
    else {
        return log_det_on_all(similarity, task);
    };
    let (pool, constraints) = task.pool(room)?;
    let found = log_det_on_all(&similarity.restricted(&pool), Task { constraints: &constraints, ..task })?;
    let picks = Vec::from_iter(found.picks.iter().map(|&place| pool[place]));
    Ok(Found { proof: bound_log_det(similarity, &picks, task, !task.control.has_deadline()), picks, ..found })
}

/// Hadamard's inequality or, if there is time and that does better, a tangent in the picks' leading directions.
fn bound_log_det(similarity: &Similarity, picks: &[usize], task: Task, has_time: bool) -> Proof {
    let linear = Linear::of_marginal_gains(&mut LogDet::new(similarity.clone()), &[]);
    let plain = Proof { certificate: Certificate::MarginalGains { anchor: Vec::new() }, linear };
    let tangent =
        (has_time && similarity.is_kernel()).then(|| subspace::prove(similarity, picks, task.constraints));
    tangent.flatten().into_iter().fold(plain, |plain, tangent| plain.tighter(tangent, task.constraints))
}

fn log_det_on_all(similarity: &Similarity, task: Task) -> Result<Found> {
    let objective = Objective::LogDet(similarity.clone());
    let valuing = time_to_value(&objective, task);
    let task = Task { control: &task.control.reserving(valuing), ..task };
    let Task { constraints, control, .. } = task;
    let mut oracle = LogDet::new(similarity.clone());
    let clock = Instant::now();
    let (mut picks, _) = Greedy::best_ranking(constraints, |per_cost| {
        let mut tally = Tally::new(constraints);
        oracle.evaluate(tally.picks());
        // Each further member costs the oracle k², so after a stop it sees none.
        task.greedy().extend(&mut oracle, &mut tally, per_cost, control, &mut |_| control.should_stop());
        if control.should_stop() {
            tally.fill(task.shuffled(similarity.items()));
        }
        (tally.picks().to_vec(), oracle.value())
    });
    let (cut_short, greedy) = (control.stop_reason(), clock.elapsed());
    let mut trace = verify::trace(&objective, &picks)?;
    let has_time = |needed: Duration| !control.reserving(needed).should_stop();
    let proof = bound_log_det(similarity, &picks, task, has_time(greedy));
    let reserve = greedy + VALUINGS_PER_SWAP * valuing;
    if (picks.len() <= MAX_LOG_DET_SWAPPED || task.until_deadline) && has_time(reserve) {
        let better = improve(&mut oracle, picks.clone(), &proof, LOG_DET_SHORTLIST, reserve, task);
        if better != picks {
            (trace, picks) = (verify::trace(&objective, &better)?, better);
        }
    }
    Ok(Found { picks, trace, proof, cut_short })
}

/// If there is a deadline, about how long it takes to value the picks, from a trial on fewer.
fn time_to_value(objective: &Objective, task: Task) -> Duration {
    let count = task.constraints.most_picks();
    let trial = Vec::from_iter(0..count.min(TRIAL_PICKS));
    let time = |_| {
        let clock = Instant::now();
        _ = std::hint::black_box(verify::trace(objective, &trial));
        clock.elapsed()
    };
    let least = (0..2).filter(|_| task.control.has_deadline()).map(time).min().unwrap_or_default();
    // The similarities take k², and the products k³.
    least.mul_f64((count as f64 / trial.len().max(1) as f64).powi(2) * (1.2 + count as f64 / PICKS_AT_PAR))
}

/// Swaps with the items that would gain most, if the method allows, and anneals until `reserve` before any
/// deadline, which leaves time to put the picks in order.
fn improve(
    oracle: &mut impl Oracle,
    start: Vec<usize>,
    proof: &Proof,
    breadth: (usize, usize),
    reserve: Duration,
    task: Task,
) -> Vec<usize> {
    let task = Task { control: &task.control.reserving(reserve), ..task };
    let Task { constraints, control, .. } = task;
    let mut picks = start.clone();
    for (round, effort) in task.rounds().enumerate() {
        if !task.may_swap()
            || control.should_stop()
            || proof.meets(oracle.evaluate(&picks), false, constraints)
        {
            break;
        }
        let (others, mut gains) = (oracle.set().others(), vec![0.0; oracle.items()]);
        others.iter().zip(oracle.gain_bounds(&others)).for_each(|(&item, gain)| gains[item] = gain);
        let shortlist = constraints.promising(&gains, &picks, (breadth.0 + round.min(8), breadth.1));
        let mut search = Search::new(oracle, constraints, &picks, control);
        search.descend(&shortlist, SWEEPS);
        if round > 0 {
            search.anneal(
                &shortlist,
                effort * SWEEPS,
                TEMPERATURE,
                &mut stream(task.options.seed, "annealing", round as u64),
            );
        }
        picks = search.picks();
    }
    if picks == start { start } else { greedy::ordered(oracle, constraints, &picks, &Control::new()) }
}
