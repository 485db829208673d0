//! The dual of the linear relaxation of a directed cut.
//!
//! With r = what a vertex has as a tail less what it has as a head, the bound is half the weight plus Σ|r|/2. The
//! shares that minimise Σr² also minimise Σ|r|, as a minimum-norm base does (Fujishige, 1980), and that problem is
//! smooth: coordinate descent solves it with one number for each arc and no network.

use lp_core::{Control, Progress};

use crate::cut::Problem;
use crate::cut::couplings::for_each_until_stopped;
use crate::cut::verify::worth;

/// How far past its own minimum each share is moved. Nearer 2 suits long paths, and nearer 1 dense graphs.
const OVER_RELAXATION: f64 = 1.5;
/// The descent ends when a group of passes gains less than this share of the bound.
const TOLERANCE: f64 = 1e-8;
const PASSES_PER_GROUP: usize = 8;
/// Arcs that all the passes may visit: a few seconds.
const MAX_WORK: usize = 200_000_000;
const MAX_GROUPS: usize = 250;
/// Shares are rounded to this many parts, which keeps a report short and costs the bound less than a millionth.
const PARTS: f64 = 1e7;

/// The tail's share of each arc. Any shares give a bound, so `control` may stop the descent anywhere.
pub(super) fn shares(problem: &Problem<'_>, control: &Control) -> Vec<f64> {
    control.report(Progress::stage("linear bound"));
    let arcs = problem.edges();
    let (mut shares, mut surpluses) = (vec![0.5; arcs.len()], vec![0.0; problem.vertices()]);
    let mut total = 0.0;
    for arc in arcs {
        surpluses[arc.0 as usize] += worth(arc) / 2.0;
        surpluses[arc.1 as usize] -= worth(arc) / 2.0;
        total += worth(arc);
    }
    let mut before = f64::INFINITY;
    for _ in 0..(MAX_WORK / PASSES_PER_GROUP / arcs.len().max(1)).clamp(1, MAX_GROUPS) {
        let mut pass = || {
            let useful = arcs.iter().zip(&mut shares).filter(|(arc, _)| worth(arc) > 0.0);
            for_each_until_stopped(useful, control, |(&(tail, head, weight), share)| {
                let surplus: f64 = surpluses[tail as usize] + surpluses[head as usize];
                let moved = (*share - surplus * (OVER_RELAXATION / 2.0) / weight).clamp(0.0, 1.0);
                let change = (moved - std::mem::replace(share, moved)) * weight;
                surpluses[tail as usize] += change;
                surpluses[head as usize] += change;
            })
        };
        let is_whole = (0..PASSES_PER_GROUP).all(|_| !control.should_stop() && pass().is_some());
        let doubled_bound = total + surpluses.iter().map(|surplus| surplus.abs()).sum::<f64>();
        if !is_whole || (before - doubled_bound).abs() <= TOLERANCE * doubled_bound {
            break;
        }
        before = doubled_bound;
    }
    shares.iter_mut().for_each(|share| *share = f64::from((*share * PARTS + 0.5) as u32) / PARTS);
    shares
}
