//! Graph cut and log-det: greedy on similarities that are computed as needed, then swaps.

use std::time::Instant;

use lp_core::Control;
use lp_core::random::stream;

use super::{Found, Proof, Task};
use crate::Result;
use crate::function::bound::Linear;
use crate::function::builtin::{GraphCut, LogDet};
use crate::function::extensions::prefix_values;
use crate::function::swap::Search;
use crate::function::{Oracle, Similarity, greedy};
use crate::select::search::tiles::Precision;
use crate::select::verify::{bounds, values};
use crate::select::{Certificate, Objective};

/// Swaps are sought among this many items for each pick, and this many more. An item costs graph cut n
/// similarities, and log-det only k.
const CUT_SHORTLIST: (usize, usize) = (1, 30);
const LOG_DET_SHORTLIST: (usize, usize) = (2, 50);
/// A swap costs log-det k³, so with more picks than this it makes none unless it is to search until a deadline.
const MAX_LOG_DET_SWAPPED: usize = 300;
/// At a prefix of the greedy picks, the mean of the k best gains is seldom under this share of the best gain.
const LIKELY_GAIN: f64 = 0.7;
/// The first temperature of annealing, as a share of a pick's average loss.
const TEMPERATURE: f64 = 0.01;
const SWEEPS: usize = 3;

pub(super) fn graph_cut(similarity: &Similarity, redundancy: f64, task: Task) -> Result<Found> {
    let task = Task { control: &before_degrees(similarity, task), ..task };
    let Task { constraints, control, .. } = task;
    let degrees = bounds::degree_bounds(similarity, Precision::Fastest, control);
    let mut oracle = GraphCut::new(similarity.clone(), redundancy)?.with_degree_bounds(degrees.clone());
    let start = task.greedy().run(&mut oracle, constraints, control);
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
    let picks = improve(&mut oracle, start, &proof, CUT_SHORTLIST, task);
    let gains = values::graph_cut_gains(similarity, redundancy, &picks, &oracle.degrees(&picks));
    Ok(Found { picks, trace: values::from_gains(gains), proof, cut_short: control.stop_reason() })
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
    let Task { constraints, control, .. } = task;
    let mut oracle = LogDet::new(similarity.clone());
    let prove = |oracle: &mut LogDet, anchor: &[usize]| Proof {
        certificate: Certificate::MarginalGains { anchor: anchor.to_vec() },
        linear: Linear::of_marginal_gains(oracle, anchor),
    };
    let mut proof = prove(&mut oracle, &[]);
    let mut picks = task.greedy().run(&mut oracle, constraints, control);
    if similarity.is_kernel() && !control.should_stop() {
        let (length, likely_bound) = best_anchor(&mut oracle, &picks);
        // The gains at an anchor take n similarities for each member, so they are computed only if they could help.
        if length > 0 && likely_bound <= proof.linear.bound(constraints).value {
            proof = proof.tighter(prove(&mut oracle, &picks[..length]), constraints);
        }
    }
    if picks.len() <= MAX_LOG_DET_SWAPPED || task.until_deadline {
        picks = improve(&mut oracle, picks, &proof, LOG_DET_SHORTLIST, task);
    }
    let trace = values::trace(&Objective::LogDet(similarity.clone()), &picks)?;
    Ok(Found { picks, trace, proof, cut_short: None })
}

/// The length of the prefix of the greedy `picks` whose gains promise the lowest bound, and about that bound. It pays
/// for the prefix and then for as many items again as there are picks, none of which gains more than the next pick did.
fn best_anchor(oracle: &mut impl Oracle, picks: &[usize]) -> (usize, f64) {
    let (values, count) = (prefix_values(oracle, picks), picks.len() as f64);
    let bound =
        |length: usize, share: f64| values[length] + share * count * (values[length + 1] - values[length]);
    let best = (0..picks.len()).min_by(|&a, &b| bound(a, 1.0).total_cmp(&bound(b, 1.0)));
    best.map_or((0, 0.0), |length| (length, bound(length, LIKELY_GAIN)))
}

/// Swaps with the items that would gain most, if the method allows, and anneals until any deadline.
fn improve(
    oracle: &mut impl Oracle,
    start: Vec<usize>,
    proof: &Proof,
    breadth: (usize, usize),
    task: Task,
) -> Vec<usize> {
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
    if picks == start { start } else { greedy::ordered(oracle, constraints, &picks, control) }
}
